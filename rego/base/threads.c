#include "rego/base/threads.h"

#include "rego/base/pulse.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    error = pthread_attr_setstacksize(&attributes, REGO_STACK_BYTES);
    if (!error)
        error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    return error;
}

/* The cgroup's CPU quota in cores, rounded up. The file holds "QUOTA PERIOD", or "max PERIOD" for none. */
static size_t quota_in_cores(void)
{
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return SIZE_MAX;
    char line[64];
    bool has_line = fgets(line, sizeof line, file) != NULL;
    (void)fclose(file);
    if (!has_line)
        return SIZE_MAX;
    char *rest;
    unsigned long quota = strtoul(line, &rest, 10);
    unsigned long period = strtoul(rest, NULL, 10);
    return quota && period ? (quota - 1) / period + 1 : SIZE_MAX;
}

size_t thread_core_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return size_max(1, size_min((size_t)CPU_COUNT(&allowed), quota_in_cores()));
}

typedef struct {
    parallel_work *work;
    void *context;
    size_t count;
    thread_pulse *pulse;
    atomic_size_t next;
    _Atomic budget_status status;
} parallel_loop;

typedef struct {
    parallel_loop *loop;
    size_t number;
    pthread_t thread;
} parallel_worker;

static void take_turns(void *context)
{
    const parallel_worker *worker = context;
    parallel_loop *loop = worker->loop;
    while (atomic_load_explicit(&loop->status, memory_order_relaxed) == BUDGET_OK) {
        size_t index = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed);
        if (index >= loop->count)
            return;
        loop->work(loop->context, worker->number, index);
        pulse_beat();
    }
}

static void *run_worker(void *context)
{
    parallel_worker *worker = context;
    pulse_of_thread = worker->loop->pulse;
    budget_status status = budget_run((budget_limits){0}, take_turns, worker);
    if (status != BUDGET_OK)
        atomic_store(&worker->loop->status, status);
    return NULL;
}

budget_status parallel_for(size_t worker_count, size_t count, parallel_work *work, void *context)
{
    parallel_loop loop = {.work = work, .context = context, .count = count, .pulse = pulse_of_thread};
    size_t wanted = size_max(1, size_min(worker_count, count));
    parallel_worker *workers = heap_allocate(wanted, sizeof *workers);
    for (size_t i = 0; i < wanted; i++)
        workers[i] = (parallel_worker){.loop = &loop, .number = i};

    size_t started = 1;
    while (started < wanted && thread_start(&workers[started].thread, run_worker, &workers[started]) == 0)
        started++;
    run_worker(&workers[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
    return atomic_load(&loop.status);
}
