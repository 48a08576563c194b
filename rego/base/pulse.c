#include "rego/base/pulse.h"

#include "rego/base/budget.h"

#include <stdatomic.h>

_Thread_local thread_pulse *pulse_of_thread;

void pulse_rest(int64_t duration_ns)
{
    if (pulse_of_thread)
        atomic_store_explicit(pulse_of_thread, budget_now() + duration_ns, memory_order_relaxed);
}

void pulse_beat(void)
{
    pulse_rest(0);
}
