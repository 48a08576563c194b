/* rego/base/arena.h: memory with one owner and one end. An arena belongs to one thread at a time.
 *
 * A zeroed rego_arena is empty and ready. Allocation never returns NULL: see budget.h. */
#ifndef REGO_BASE_ARENA_H
#define REGO_BASE_ARENA_H
#include "rego/base/budget.h"

#include <stdarg.h>

#ifdef __SANITIZE_ADDRESS__
#define ARENA_POISONS 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ARENA_POISONS 1
#endif
#endif

enum { ARENA_ALIGNMENT = 8, ARENA_LARGEST_CHUNK = 256 * 1024 };

typedef struct arena_chunk arena_chunk;
typedef struct arena_cleanup arena_cleanup;

typedef struct {
    char *next;
    size_t room;
    arena_chunk *chunk; /* The newest. */
    arena_chunk *spare; /* Kept from a rewind, so that steady work never calls malloc. */
    arena_cleanup *cleanups;
} rego_arena;

typedef struct {
    char *next;
    size_t room;
    arena_chunk *chunk;
    arena_cleanup *cleanups;
} arena_mark;

void *arena_allocate_slowly(rego_arena *arena, size_t size);

/* Uninitialised, and aligned to ARENA_ALIGNMENT. */
static inline void *arena_allocate(rego_arena *arena, size_t size)
{
#ifndef ARENA_POISONS
    if (LIKELY(size < arena->room)) {
        size_t padded = (size + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
        void *block = arena->next;
        arena->next += padded;
        arena->room -= padded;
        return block;
    }
#endif
    return arena_allocate_slowly(arena, size);
}

static inline void *arena_allocate_array(rego_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        budget_fail(BUDGET_MEMORY);
    return arena_allocate(arena, total);
}

void *arena_allocate_zeroed(rego_arena *arena, size_t count, size_t size);
void *arena_copy(rego_arena *arena, const void *source, size_t count, size_t size);

#define ARENA_NEW(arena, type) ((type *)arena_allocate_zeroed(arena, 1, sizeof(type)))
#define ARENA_ZEROED(arena, type, count) ((type *)arena_allocate_zeroed(arena, count, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate_array(arena, count, sizeof(type)))

char *arena_format(rego_arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_format_list(rego_arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Ties a library's resource to the arena. Returns a slot holding NULL: acquire the resource into it.
 * When this part of the arena ends, `release` gets what the slot then holds, unless that is NULL. */
void **arena_defer(rego_arena *arena, void (*release)(void *resource));

/* Frees `other` when this part of the arena ends. */
void arena_adopt(rego_arena *arena, rego_arena *other);

static inline arena_mark arena_save(const rego_arena *arena)
{
    return (arena_mark){arena->next, arena->room, arena->chunk, arena->cleanups};
}

/* Ends everything allocated since `mark`. */
void arena_rewind(rego_arena *arena, arena_mark mark);

/* Ends everything, but keeps a little memory for the next use. */
void arena_reset(rego_arena *arena);

/* Ends everything, and leaves the arena empty and usable. */
void arena_free(rego_arena *arena);

typedef struct {
    budget_guard guard;
    rego_arena arena;
} scratch_block;

rego_arena *scratch_begin(scratch_block *block);
void scratch_end(scratch_block *block);

/* Declares `name` as a pointer to an arena that is freed when the block ends, even by a failed budget. */
#define SCRATCH_ARENA(name)                                              \
    scratch_block name##_in_block __attribute__((cleanup(scratch_end))); \
    rego_arena *const name = scratch_begin(&name##_in_block)

/* The bytes of the chunks in use. */
size_t arena_size(const rego_arena *arena);
#endif
