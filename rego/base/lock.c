#include "rego/base/lock.h"

static void unlock(budget_guard *guard)
{
    pthread_mutex_unlock(((held_lock *)guard)->mutex);
}

void lock_begin(held_lock *held, pthread_mutex_t *mutex)
{
    held->mutex = mutex;
    pthread_mutex_lock(mutex);
    budget_guard_begin(&held->guard, unlock);
}

void lock_end(held_lock *held)
{
    budget_guard_end(&held->guard);
    unlock(&held->guard);
}
