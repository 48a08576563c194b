/* Counting RE2's memory. It reports none, and fills caches as it searches, so the program's `new` and
 * `delete` are replaced with ones that keep a tally. RE2 is the only C++ in the program. */
#include "rego/library/re2_bridge.h"

#include <cstdlib>
#include <malloc.h>
#include <new>
#include <utility>

static thread_local ptrdiff_t growth;

ptrdiff_t bridge_take_growth(void)
{
    return std::exchange(growth, 0);
}

void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    void *block = std::malloc(size ? size : 1);
    growth += static_cast<ptrdiff_t>(malloc_usable_size(block));
    return block;
}

void *operator new(size_t size)
{
    void *block = operator new(size, std::nothrow);
    if (!block)
        throw std::bad_alloc();
    return block;
}

void operator delete(void *block) noexcept
{
    growth -= static_cast<ptrdiff_t>(malloc_usable_size(block));
    std::free(block);
}

/* The C++ library would pass these on by itself, but a sanitizer's versions of them do not. */
/* clang-format off */
void *operator new[](size_t size) { return operator new(size); }
void *operator new[](size_t size, const std::nothrow_t &tag) noexcept { return operator new(size, tag); }
void operator delete(void *block, size_t) noexcept { operator delete(block); }
void operator delete[](void *block) noexcept { operator delete(block); }
void operator delete[](void *block, size_t) noexcept { operator delete(block); }
/* clang-format on */
