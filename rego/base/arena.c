#include "rego/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer, free space and a gap after each block are poisoned, as malloc's would be. */
#ifdef ARENA_POISONS
#include <sanitizer/asan_interface.h>
enum { GAP = ARENA_ALIGNMENT };
#define POISON(start, size) ASAN_POISON_MEMORY_REGION(start, size)
#define UNPOISON(start, size) ASAN_UNPOISON_MEMORY_REGION(start, size)
#else
enum { GAP = 0 };
#define POISON(start, size) ((void)0)
#define UNPOISON(start, size) ((void)0)
#endif

/* Chunks double in size, so that the many small arenas stay small and the large ones call malloc rarely. */
enum { FIRST_CHUNK = 1024 };

struct arena_chunk {
    arena_chunk *previous;
    size_t size;
    char bytes[];
};

struct arena_cleanup {
    arena_cleanup *previous;
    void (*release)(void *resource);
    void *resource;
};

static void add_chunk(rego_arena *arena, size_t needed)
{
    arena_chunk *chunk = arena->spare;
    if (chunk && chunk->size >= needed) {
        budget_charge(chunk->size);
        arena->spare = chunk->previous;
    } else {
        size_t size = arena->chunk ? size_min(arena->chunk->size, ARENA_LARGEST_CHUNK / 2) * 2 : FIRST_CHUNK;
        size = size_max(size, needed);
        budget_charge(size);
        chunk = malloc(sizeof(arena_chunk) + size);
        if (!chunk)
            budget_fail(BUDGET_MEMORY);
        chunk->size = size;
        POISON(chunk->bytes, size);
    }
    chunk->previous = arena->chunk;
    arena->chunk = chunk;
    arena->next = chunk->bytes;
    arena->room = chunk->size;
}

void *arena_allocate_slowly(rego_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4)
        budget_fail(BUDGET_MEMORY);
    size_t padded = (size + GAP + ARENA_ALIGNMENT - 1) & ~(size_t)(ARENA_ALIGNMENT - 1);
    if (!arena->chunk || padded > arena->room) {
        /* Filling memory takes time, so whatever allocates much is held to the clock as well. */
        budget_tick(size_min(padded, ARENA_LARGEST_CHUNK) / 16);
        add_chunk(arena, padded);
    }
    void *block = arena->next;
    arena->next += padded;
    arena->room -= padded;
    UNPOISON(block, size);
    return block;
}

void *arena_allocate_zeroed(rego_arena *arena, size_t count, size_t size)
{
    void *block = arena_allocate_array(arena, count, size);
    return memset(block, 0, count * size);
}

void *arena_copy(rego_arena *arena, const void *source, size_t count, size_t size)
{
    void *block = arena_allocate_array(arena, count, size);
    return count ? memcpy(block, source, count * size) : block;
}

char *arena_format_list(rego_arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        budget_fail(BUDGET_MEMORY);
    char *result = arena_allocate(arena, (size_t)length + 1);
    (void)vsnprintf(result, (size_t)length + 1, format, arguments);
    return result;
}

char *arena_format(rego_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *result = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return result;
}

void **arena_defer(rego_arena *arena, void (*release)(void *resource))
{
    arena_cleanup *cleanup = arena_allocate(arena, sizeof *cleanup);
    *cleanup = (arena_cleanup){arena->cleanups, release, NULL};
    arena->cleanups = cleanup;
    return &cleanup->resource;
}

static void free_adopted(void *arena)
{
    arena_free(arena);
}

void arena_adopt(rego_arena *arena, rego_arena *other)
{
    *arena_defer(arena, free_adopted) = other;
}

static void retire_chunk(rego_arena *arena, arena_chunk *chunk)
{
    budget_refund(chunk->size);
    size_t spare_bytes = chunk->size;
    for (const arena_chunk *spare = arena->spare; spare; spare = spare->previous)
        spare_bytes += spare->size;
    if (spare_bytes > ARENA_LARGEST_CHUNK) {
        free(chunk);
        return;
    }
    POISON(chunk->bytes, chunk->size);
    chunk->previous = arena->spare;
    arena->spare = chunk;
}

void arena_rewind(rego_arena *arena, arena_mark mark)
{
    while (arena->cleanups != mark.cleanups) {
        arena_cleanup *cleanup = arena->cleanups;
        assert(cleanup && "the mark is this arena's, and has not been rewound past");
        arena->cleanups = cleanup->previous;
        if (cleanup->resource)
            cleanup->release(cleanup->resource);
    }
    while (arena->chunk != mark.chunk) {
        arena_chunk *chunk = arena->chunk;
        assert(chunk && "the mark is this arena's, and has not been rewound past");
        arena->chunk = chunk->previous;
        retire_chunk(arena, chunk);
    }
    arena->next = mark.next;
    arena->room = mark.room;
    POISON(mark.next, mark.room);
}

void arena_reset(rego_arena *arena)
{
    arena_rewind(arena, (arena_mark){0});
}

void arena_free(rego_arena *arena)
{
    arena_reset(arena);
    while (arena->spare) {
        arena_chunk *chunk = arena->spare;
        arena->spare = chunk->previous;
        free(chunk);
    }
}

static void abandon_block(budget_guard *guard)
{
    arena_free(&((scratch_block *)guard)->arena);
}

rego_arena *scratch_begin(scratch_block *block)
{
    block->arena = (rego_arena){0};
    budget_guard_begin(&block->guard, abandon_block);
    return &block->arena;
}

void scratch_end(scratch_block *block)
{
    budget_guard_end(&block->guard);
    arena_free(&block->arena);
}

size_t arena_size(const rego_arena *arena)
{
    size_t total = 0;
    for (const arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->previous)
        total += chunk->size;
    return total;
}
