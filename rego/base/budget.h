/* rego/base/budget.h: bounds on time, memory and nesting, for one thread.
 *
 * Work runs inside budget_run(). When it overspends, or malloc fails, control jumps straight back
 * there, so allocation never returns NULL and no caller can forget a check. The price is one rule:
 * while it may allocate or tick, code holds no lock, and nothing that needs freeing except through an
 * arena (see arena_defer) or through something that the caller of budget_run() frees.
 * Outside any budget_run() there are no limits, and a failure ends the process with exit code 2. */
#ifndef REGO_BASE_BUDGET_H
#define REGO_BASE_BUDGET_H
#include "rego/base/common.h"

/* Code may recurse once per level of a value (see VALUE_DEPTH_LIMIT), so every thread that handles
 * values gets a stack of this size. It is address space: only the pages in use are resident. */
#define REGO_STACK_BYTES ((size_t)64 << 20)

typedef enum { BUDGET_OK, BUDGET_TIME, BUDGET_MEMORY, BUDGET_DEPTH } budget_status;

/* Lets the owner of runs on many threads bound their memory together. */
typedef struct budget_account {
    size_t used;
    size_t granted;
    bool (*extend)(struct budget_account *account, size_t shortfall); /* Adds to `granted`, or refuses. */
} budget_account;

/* Zero means no limit. A nested run is also held to the deadline of the run around it. */
typedef struct {
    int64_t deadline_ns;     /* On the clock of budget_now(). */
    int64_t duration_ns;     /* Counted from the first look at the clock, so short runs never read it. */
    size_t memory_bytes;     /* What arenas may grow by. */
    budget_account *account; /* Also pays for that growth, and for that of nested runs. */
} budget_limits;

MUST_USE budget_status budget_run(budget_limits limits, void (*work)(void *context), void *context);
_Noreturn void budget_fail(budget_status status);

/* Ends the current run at once with BUDGET_OK, for work that has recorded an error of its own. */
_Noreturn void budget_leave(void);

/* "the time budget is spent", and so on. */
const char *budget_describe(budget_status status);

/* Monotonic nanoseconds. */
int64_t budget_now(void);

/* Counts memory against the current run, or gives it back. Arenas do this themselves. */
void budget_charge(size_t bytes);
void budget_refund(size_t bytes);

extern _Thread_local int64_t budget_steps_left;
void budget_check_clock(void);

/* Reports work done; a step is some nanoseconds. Call it in any loop that input can make long. */
static inline void budget_tick(size_t steps)
{
    budget_steps_left -= (int64_t)steps;
    if (UNLIKELY(budget_steps_left < 0))
        budget_check_clock();
}

/* malloc and friends for what outlives an arena. They never return NULL; release with free(). */
void *heap_allocate(size_t count, size_t size); /* Zeroed. */
void *heap_resize(void *block, size_t count, size_t size);
char *heap_string(const char *string);
char *heap_format(const char *format, ...) PRINTF_LIKE(1, 2);
#endif
