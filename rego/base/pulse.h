/* rego/base/pulse.h: lets another thread see that this one is still getting on with its work. */
#ifndef REGO_BASE_PULSE_H
#define REGO_BASE_PULSE_H
#include "rego/base/common.h"

/* When progress was last made, on the clock of budget_now(). */
typedef _Atomic int64_t thread_pulse;

/* Where this thread's beats go; NULL for nowhere. The workers of parallel_for() share their caller's. */
extern _Thread_local thread_pulse *pulse_of_thread;

/* Call it after each piece of work that is sure to end. Work under a deadline beats by itself. */
void pulse_beat(void);

/* Before a wait that lasts no longer than this. */
void pulse_rest(int64_t duration_ns);
#endif
