#include "rego/base/budget.h"

#include "rego/base/pulse.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS_BETWEEN_CLOCK_READS = 8192, EXIT_CANNOT_CONTINUE = 2 };

/* What a library call may take unseen: always, and where an account shares the machine between threads. */
enum { TRIFLING_NS = 1000000, TRIFLING_BYTES = 256 << 10, SHARED_NS = 100000000, SHARED_BYTES = 4 << 20 };

typedef struct budget {
    struct budget *outer;
    budget_limits limits;
    bool is_timed; /* It has a limit on time, or a run around it has. */
    size_t memory_used;
    budget_status status;
    budget_guard *guards; /* The innermost. */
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

static size_t memory_left(void)
{
    size_t limit = current ? current->limits.memory_bytes : 0;
    return limit ? limit - size_min(limit, current->memory_used) : SIZE_MAX;
}

budget_status budget_run(budget_limits limits, void (*work)(void *context), void *context)
{
    budget run;
    run.outer = current;
    run.limits = limits;
    if (current && !limits.account)
        run.limits.account = current->limits.account;
    if (current && current->limits.memory_bytes)
        run.limits.memory_bytes =
            size_max(1, size_min(memory_left(), limits.memory_bytes ? limits.memory_bytes : SIZE_MAX));
    /* Under a deadline the count carries on, or a loop of short runs would never look at the clock. */
    bool outer_is_timed = current && current->is_timed;
    if (!outer_is_timed)
        budget_steps_left = STEPS_BETWEEN_CLOCK_READS;
    run.is_timed = outer_is_timed || limits.deadline_ns || limits.duration_ns;
    run.memory_used = 0;
    run.status = BUDGET_OK;
    run.guards = NULL;
    current = &run;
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
    for (budget_guard *guard; (guard = current->guards);) {
        current->guards = guard->outer;
        guard->release(guard);
    }
    _longjmp(current->escape, 1);
}

_Noreturn void budget_leave(void)
{
    budget_fail(BUDGET_OK);
}

void budget_guard_begin(budget_guard *guard, void (*release)(budget_guard *guard))
{
    *guard = (budget_guard){current ? current->guards : NULL, release};
    if (current)
        current->guards = guard;
}

void budget_guard_end(const budget_guard *guard)
{
    if (!current)
        return;
    assert(current->guards == guard);
    current->guards = guard->outer;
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

/* The earliest deadline of the current runs, which must be timed. It starts the durations. */
static int64_t find_deadline(int64_t now)
{
    int64_t earliest = INT64_MAX;
    for (budget *run = current; run; run = run->outer) {
        budget_limits *limits = &run->limits;
        if (limits->duration_ns) {
            int64_t latest = limits->deadline_ns ? limits->deadline_ns : INT64_MAX;
            limits->deadline_ns = limits->duration_ns < latest - now ? now + limits->duration_ns : latest;
            limits->duration_ns = 0;
        }
        if (limits->deadline_ns && limits->deadline_ns < earliest)
            earliest = limits->deadline_ns;
    }
    return earliest;
}

budget_status budget_poll(void)
{
    budget_steps_left = STEPS_BETWEEN_CLOCK_READS;
    if (!current || !current->is_timed)
        return BUDGET_OK;
    int64_t now = budget_now();
    int64_t deadline = find_deadline(now);
    pulse_beat();
    budget_account *account = current->limits.account;
    budget_status status = now > deadline ? BUDGET_TIME
                           : account      ? account->pause(account, now, deadline)
                                          : BUDGET_OK;
    /* The deadline may be that of a run further out, which then learns of it at its next step. */
    if (status != BUDGET_OK)
        budget_steps_left = 0;
    return status;
}

void budget_check_clock(void)
{
    budget_status status = budget_poll();
    if (status != BUDGET_OK)
        budget_fail(status);
}

int64_t budget_time_left(void)
{
    if (!current || !current->is_timed)
        return INT64_MAX;
    int64_t now = budget_now();
    return find_deadline(now) - now;
}

bool budget_affords(double duration_ns, double bytes)
{
    if (duration_ns <= TRIFLING_NS && bytes <= TRIFLING_BYTES)
        return true;
    if (current && current->limits.account && (duration_ns > SHARED_NS || bytes > SHARED_BYTES))
        return false;
    return bytes <= (double)memory_left() && duration_ns <= (double)budget_time_left();
}

void budget_step_aside(void)
{
    if (current && current->limits.account)
        current->limits.account->step_aside(current->limits.account);
}

void budget_give_way(void)
{
    if (current && current->limits.account)
        current->limits.account->gives_way = true;
}

void budget_charge(size_t bytes)
{
    if (!current)
        return;
    if (bytes > memory_left())
        budget_fail(BUDGET_MEMORY);
    budget_account *account = current->limits.account;
    if (account) {
        size_t wanted = account->used + bytes;
        if (wanted > account->granted && !current->limits.overdraws &&
            !account->extend(account, wanted - account->granted,
                             current->is_timed ? find_deadline(budget_now()) : 0))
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
