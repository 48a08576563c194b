/* rego/base/lock.h: holding a mutex while allocating, which budget.h otherwise forbids. */
#ifndef REGO_BASE_LOCK_H
#define REGO_BASE_LOCK_H
#include "rego/base/budget.h"

#include <pthread.h>

typedef struct {
    budget_guard guard;
    pthread_mutex_t *mutex;
} held_lock;

void lock_begin(held_lock *held, pthread_mutex_t *mutex);
void lock_end(held_lock *held);

/* Holds the mutex until the block ends, even by a failed budget. */
#define HOLD_LOCK(mutex)                                        \
    held_lock lock_in_block __attribute__((cleanup(lock_end))); \
    lock_begin(&lock_in_block, mutex)
#endif
