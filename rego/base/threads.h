/* rego/base/threads.h: threads whose stacks are big enough for any value, and a loop over all cores. */
#ifndef REGO_BASE_THREADS_H
#define REGO_BASE_THREADS_H
#include "rego/base/budget.h"

#include <pthread.h>

/* pthread_create() with a stack of REGO_STACK_BYTES. Returns 0 or an errno. The caller joins or detaches. */
MUST_USE int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

/* The cores that this process may use, by its affinity and its container's CPU quota. At least 1. */
size_t thread_core_count(void);

/* `worker` is below the loop's `worker_count`, and no two threads share one, so it can index an array of
 * arenas and other private state. */
typedef void parallel_work(void *context, size_t worker, size_t index);

/* Calls `work` once for each index below `count`, in no fixed order, and returns when all are done. The
 * calling thread is worker 0, and does the share of any thread that cannot be started. Each worker runs
 * inside a budget_run() of its own; if one fails, the others stop early and the failure is returned. */
MUST_USE budget_status parallel_for(size_t worker_count, size_t count, parallel_work *work, void *context);
#endif
