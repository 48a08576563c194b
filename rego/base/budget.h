/* rego/base/budget.h: bounds on time, memory and nesting, for one thread.
 *
 * Work runs inside budget_run(). When it overspends, or malloc fails, control jumps straight back
 * there, so allocation never returns NULL and no caller can forget a check. The price is one rule:
 * while it may allocate or tick, code holds no lock, and nothing that needs freeing except through an
 * arena (see arena_defer and SCRATCH_ARENA) or through something that the caller of budget_run() frees.
 * Outside any budget_run() there are no limits, and a failure ends the process with exit code 2. */
#ifndef REGO_BASE_BUDGET_H
#define REGO_BASE_BUDGET_H
#include "rego/base/common.h"

/* Code may recurse once per level of a value (see VALUE_DEPTH_LIMIT), so every thread that handles
 * values gets a stack of this size. It is address space: only the pages in use are resident. */
#define REGO_STACK_BYTES ((size_t)64 << 20)

typedef enum { BUDGET_OK, BUDGET_TIME, BUDGET_MEMORY, BUDGET_DEPTH } budget_status;

/* Lets the owner of runs on many threads share memory and cores between them. An account serves one thread.
 * Its functions may wait for other threads, but not past `deadline_ns`, which is 0 if there is none. */
typedef struct budget_account budget_account;
struct budget_account {
    size_t used;
    size_t granted;
    bool gives_way; /* See budget_give_way(). */

    /* Adds to `granted`, or refuses. */
    bool (*extend)(budget_account *account, size_t shortfall, int64_t deadline_ns);

    /* Called at each look at the clock by a run that has a deadline. Anything but BUDGET_OK ends that run. */
    budget_status (*pause)(budget_account *account, int64_t now_ns, int64_t deadline_ns);

    /* Gives up the core, until the next pause has waited for one. */
    void (*step_aside)(budget_account *account);
};

/* Zero means no limit. A nested run is also held to the limits of the runs around it. */
typedef struct {
    int64_t deadline_ns;     /* On the clock of budget_now(). */
    int64_t duration_ns;     /* Counted from the first look at the clock, so short runs never read it. */
    size_t memory_bytes;     /* What arenas may grow by. */
    budget_account *account; /* Also pays for that growth, and for that of nested runs. */
    bool overdraws;          /* The account cannot refuse this run's own growth, only that of nested runs. */
} budget_limits;

MUST_USE budget_status budget_run(budget_limits limits, void (*work)(void *context), void *context);
_Noreturn void budget_fail(budget_status status);

/* Ends the current run at once with BUDGET_OK, for work that has recorded an error of its own. */
_Noreturn void budget_leave(void);

/* Has `release` called if a failure jumps out of the code between the two calls. Guards nest. */
typedef struct budget_guard {
    struct budget_guard *outer;
    void (*release)(struct budget_guard *guard);
} budget_guard;

void budget_guard_begin(budget_guard *guard, void (*release)(budget_guard *guard));
void budget_guard_end(const budget_guard *guard);

/* "the time budget is spent", and so on. */
const char *budget_describe(budget_status status);

/* Monotonic nanoseconds. */
int64_t budget_now(void);

/* Counts memory against the current run, or gives it back. Arenas do this themselves. */
void budget_charge(size_t bytes);
void budget_refund(size_t bytes);

/* From now on the current account's work matters less than that of any other. */
void budget_give_way(void);

/* For library calls, which cannot be interrupted: see child.h for those that cannot be afforded. */

/* Whether a call that takes at most this time and memory may simply be made. */
bool budget_affords(double duration_ns, double bytes);

/* INT64_MAX if there is no deadline. */
int64_t budget_time_left(void);

/* Call it before one that is known to be long, so that other threads do not wait for this one. The next look
 * at the clock may wait for them. */
void budget_step_aside(void);

/* Looks at the clock without jumping, for a library's callback. Fail the budget after the library call. */
MUST_USE budget_status budget_poll(void);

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
