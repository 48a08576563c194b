#include "rego/base/budget.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS_BETWEEN_CLOCK_READS = 8192, EXIT_CANNOT_CONTINUE = 2 };

typedef struct budget {
    struct budget *outer;
    budget_limits limits;
    size_t memory_used;
    budget_status status;
    jmp_buf escape;
} budget;

static _Thread_local budget *current;
_Thread_local int64_t budget_steps_left;

/* Apart from budget_run(), so that `run` is no local of the function that calls setjmp. */
__attribute__((noinline)) static void run_guarded(budget *run, void (*work)(void *context), void *context)
{
    if (_setjmp(run->escape) == 0)
        work(context);
}

budget_status budget_run(budget_limits limits, void (*work)(void *context), void *context)
{
    budget run;
    run.outer = current;
    run.limits = limits;
    if (current && !limits.account)
        run.limits.account = current->limits.account;
    run.memory_used = 0;
    run.status = BUDGET_OK;
    current = &run;
    budget_steps_left = STEPS_BETWEEN_CLOCK_READS;
    run_guarded(&run, work, context);
    current = run.outer;
    if (current)
        current->memory_used += run.memory_used;
    return run.status;
}

_Noreturn void budget_fail(budget_status status)
{
    if (!current) {
        (void)fprintf(stderr, "fatal: %s\n", budget_describe(status));
        _Exit(EXIT_CANNOT_CONTINUE);
    }
    current->status = status;
    _longjmp(current->escape, 1);
}

_Noreturn void budget_leave(void)
{
    budget_fail(BUDGET_OK);
}

const char *budget_describe(budget_status status)
{
    static const char *const descriptions[] = {
        [BUDGET_OK] = "within budget",
        [BUDGET_TIME] = "the time budget is spent",
        [BUDGET_MEMORY] = "the memory budget is spent",
        [BUDGET_DEPTH] = "values or calls are nested too deeply",
    };
    return descriptions[status];
}

int64_t budget_now(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* Fails only for a clock that does not exist. */
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void budget_check_clock(void)
{
    budget_steps_left = STEPS_BETWEEN_CLOCK_READS;
    int64_t now = 0;
    for (budget *run = current; run; run = run->outer) {
        budget_limits *limits = &run->limits;
        if (!limits->deadline_ns && !limits->duration_ns)
            continue;
        if (!now)
            now = budget_now();
        if (limits->duration_ns) {
            if (!limits->deadline_ns || limits->duration_ns < limits->deadline_ns - now)
                limits->deadline_ns = now + limits->duration_ns;
            limits->duration_ns = 0;
        }
        if (now > limits->deadline_ns)
            budget_fail(BUDGET_TIME);
    }
}

void budget_charge(size_t bytes)
{
    if (!current)
        return;
    size_t limit = current->limits.memory_bytes;
    if (limit && (bytes > limit || current->memory_used > limit - bytes))
        budget_fail(BUDGET_MEMORY);
    budget_account *account = current->limits.account;
    if (account) {
        size_t room = account->granted - account->used;
        if (bytes > room && !account->extend(account, bytes - room))
            budget_fail(BUDGET_MEMORY);
        account->used += bytes;
    }
    current->memory_used += bytes;
}

void budget_refund(size_t bytes)
{
    if (!current)
        return;
    current->memory_used -= size_min(bytes, current->memory_used);
    budget_account *account = current->limits.account;
    if (account)
        account->used -= size_min(bytes, account->used);
}

static void *require_block(void *block)
{
    if (!block)
        budget_fail(BUDGET_MEMORY);
    return block;
}

void *heap_allocate(size_t count, size_t size)
{
    return require_block(calloc(size_max(count, 1), size_max(size, 1)));
}

void *heap_resize(void *block, size_t count, size_t size)
{
    return require_block(reallocarray(block, size_max(count, 1), size_max(size, 1)));
}

char *heap_string(const char *string)
{
    return require_block(strdup(string));
}

char *heap_format(const char *format, ...)
{
    char *result = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    return require_block(length < 0 ? NULL : result);
}
