#include "webhook/telemetry/health.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, watched_thread) threads;

void health_enlist(watched_thread *thread, const char *name)
{
    thread->name = name;
    pulse_of_thread = &thread->pulse;
    pulse_beat();
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&threads, thread, in_process);
    pthread_mutex_unlock(&lock);
}

void health_leave(watched_thread *thread)
{
    pulse_of_thread = NULL;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(thread, in_process);
    pthread_mutex_unlock(&lock);
}

const char *health_find_stalled(int64_t patience_ns)
{
    const char *stalled = NULL;
    int64_t now_ns = budget_now();
    const watched_thread *thread;
    pthread_mutex_lock(&lock);
    LIST_FOREACH(thread, &threads, in_process)
        if (now_ns - thread->pulse > patience_ns)
            stalled = thread->name;
    pthread_mutex_unlock(&lock);
    return stalled;
}
