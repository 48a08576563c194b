/* What the program that is trained gets in place of all that would differ between two runs: the linker's
 * --wrap sends its calls here. With equal counts, two builds give equal programs. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PAGE_BYTES = 4096, TICK_NS = 1000, NS_PER_SECOND = 1000000000 };

#define WRAPPER(name) __asm__("__wrap_" #name)

int steady_clock(clockid_t clock, struct timespec *now) WRAPPER(clock_gettime);
ssize_t steady_random(void *bytes, size_t count, unsigned flags) WRAPPER(getrandom);
int steady_cores(pid_t process, size_t size, cpu_set_t *allowed) WRAPPER(sched_getaffinity);
void *steady_block(size_t size) WRAPPER(malloc);

int steady_clock(clockid_t clock, struct timespec *now)
{
    static long long elapsed_ns;
    (void)clock;
    elapsed_ns += TICK_NS;
    *now = (struct timespec){1 + elapsed_ns / NS_PER_SECOND, elapsed_ns % NS_PER_SECOND};
    return 0;
}

ssize_t steady_random(void *bytes, size_t count, unsigned flags)
{
    (void)flags;
    memset(bytes, 1, count);
    return (ssize_t)count;
}

/* Then there is one thread at work. */
int steady_cores(pid_t process, size_t size, cpu_set_t *allowed)
{
    (void)process, (void)size, (void)allowed;
    errno = ENOSYS;
    return -1;
}

/* The evaluator's memo hashes the place of a value within its page. */
void *steady_block(size_t size)
{
    void *block;
    return posix_memalign(&block, PAGE_BYTES, size) == 0 ? block : NULL;
}
