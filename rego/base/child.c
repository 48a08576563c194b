/* The parent lets the child run for a slice at a time. While the child is stopped, the parent reads its size
 * and looks at the clock, where it may have to wait for other threads. */
#include "rego/base/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLICE_MICROSECONDS = 1000, BYTES_PER_KIB = 1024 };

typedef struct {
    void *start;
    size_t size;
} shared_memory;

static void unmap(void *resource)
{
    const shared_memory *memory = resource;
    (void)munmap(memory->start, memory->size);
}

void *child_shared_memory(rego_arena *arena, size_t size)
{
    shared_memory *memory = ARENA_NEW(arena, shared_memory);
    void **slot = arena_defer(arena, unmap);
    *memory = (shared_memory){
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), size};
    if (memory->start == MAP_FAILED)
        budget_fail(BUDGET_MEMORY);
    *slot = memory;
    return memory->start;
}

typedef struct {
    pid_t id; /* 0 once it has ended. */
    size_t charged;
} child_process;

/* Waits until it has stopped or ended, and returns the most that it has had resident. */
static size_t await_halt(child_process *child)
{
    int status = 0;
    struct rusage usage = {0};
    bool is_known = TEMP_FAILURE_RETRY(wait4(child->id, &status, WUNTRACED, &usage)) == child->id;
    if (!is_known || !WIFSTOPPED(status)) {
        child->id = 0;
        /* Nothing but the kernel, short of memory, has a reason to kill it. */
        if (!is_known || !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_SUCCESS)
            budget_fail(BUDGET_MEMORY);
    }
    return (size_t)usage.ru_maxrss * BYTES_PER_KIB;
}

static void supervise(void *context)
{
    child_process *child = context;
    size_t highest = await_halt(child);
    while (child->id) {
        budget_check_clock();
        (void)kill(child->id, SIGCONT);
        (void)usleep(SLICE_MICROSECONDS);
        (void)kill(child->id, SIGSTOP);
        size_t growth = size_max(await_halt(child), highest) - highest;
        budget_charge(growth);
        child->charged += growth;
        highest += growth;
    }
}

static _Noreturn void be_child(pid_t parent, void (*work)(void *context), void *context)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    (void)close_range(0, ~0U, 0); /* Or a connection that the parent closes would stay open meanwhile. */
    (void)raise(SIGSTOP);
    work(context);
    _exit(EXIT_SUCCESS);
}

size_t child_run(void (*work)(void *context), void *context)
{
    /* Whoever started us may have left it ignored, and then no child could be waited for. */
    (void)signal(SIGCHLD, SIG_DFL);
    budget_step_aside();
    budget_check_clock(); /* Forking slows every thread, so it waits its turn. */
    pid_t parent = getpid();
    child_process child = {.id = fork()};
    if (child.id < 0)
        budget_fail(BUDGET_MEMORY);
    if (!child.id)
        be_child(parent, work, context);
    budget_status status = budget_run((budget_limits){0}, supervise, &child);
    if (child.id) {
        (void)kill(child.id, SIGKILL);
        (void)TEMP_FAILURE_RETRY(waitpid(child.id, NULL, 0));
    }
    budget_refund(child.charged);
    if (status != BUDGET_OK)
        budget_fail(status);
    return child.charged;
}
