#include "engine/files/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The handler can take no lock, so entries are never freed, only used again. */
struct file_mapping {
    file_mapping *next;
    atomic_bool in_use;
    _Atomic(char *) start; /* NULL unless it is mapped. */
    atomic_size_t length;
    atomic_bool lost_pages;
    int file;
    struct timespec modified;
};

static _Atomic(file_mapping *) mappings;
static struct sigaction earlier_action;
static size_t page_size;

/* Puts zeros in place of the mapping, from the page at `address` on. False if it is not this mapping's. */
static bool replace_lost_pages(file_mapping *mapping, const void *address)
{
    char *start = mapping->start;
    size_t length = mapping->length;
    size_t offset = (uintptr_t)address - (uintptr_t)start;
    if (!start || offset >= length || mapping->start != start)
        return false;
    offset -= offset % page_size;
    mapping->lost_pages = true;
    return mmap(start + offset, length - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

/* When it returns, the read that faulted is tried again. */
static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    (void)context;
    int saved = errno;
    bool was_sent = fault->si_code <= 0;
    file_mapping *mapping = was_sent ? NULL : mappings;
    while (mapping && !replace_lost_pages(mapping, fault->si_addr))
        mapping = mapping->next;
    if (!mapping)
        (void)sigaction(number, &earlier_action, NULL);
    if (was_sent)
        (void)raise(number);
    errno = saved;
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    (void)sigaction(SIGBUS, &action, &earlier_action); /* It fails only for a wrong argument. */
}

static file_mapping *claim_entry(void)
{
    for (file_mapping *entry = mappings; entry; entry = entry->next)
        if (!atomic_exchange(&entry->in_use, true))
            return entry;
    file_mapping *added = heap_allocate(1, sizeof *added);
    added->in_use = true;
    added->next = mappings;
    while (!atomic_compare_exchange_weak(&mappings, &added->next, added))
        continue;
    return added;
}

file_mapping *mapping_open(int file, rego_text *bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    file_mapping *mapping = claim_entry();
    mapping->file = fcntl(file, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    char *start = mapping->file >= 0 && fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    if (start == MAP_FAILED) {
        int reason = errno;
        mapping_close(mapping);
        errno = reason;
        return NULL;
    }
    mapping->modified = status.st_mtim;
    mapping->lost_pages = false;
    mapping->length = (size_t)status.st_size;
    mapping->start = start;
    *bytes = (rego_text){start, (size_t)status.st_size};
    return mapping;
}

bool mapping_has_lost_pages(const file_mapping *mapping)
{
    return mapping->lost_pages;
}

bool mapping_is_intact(const file_mapping *mapping)
{
    struct stat status;
    return !mapping->lost_pages && fstat(mapping->file, &status) == 0 &&
           (size_t)status.st_size == mapping->length && status.st_mtim.tv_sec == mapping->modified.tv_sec &&
           status.st_mtim.tv_nsec == mapping->modified.tv_nsec;
}

void mapping_give_back(const file_mapping *mapping, size_t offset, size_t length)
{
    /* A fault maps the pages around it too, but never beyond a block of this size. */
    const size_t block = 2 << 20;
    size_t start = offset < block ? 0 : (offset / block - 1) * block;
    size_t end = size_min(offset + length + block, mapping->length);
    (void)madvise(mapping->start + start, end - start, MADV_DONTNEED); /* Only advice. */
}

void mapping_close(file_mapping *mapping)
{
    char *start = atomic_exchange(&mapping->start, NULL);
    if (start)
        (void)munmap(start, mapping->length);
    if (mapping->file >= 0)
        (void)close(mapping->file);
    mapping->in_use = false;
}
