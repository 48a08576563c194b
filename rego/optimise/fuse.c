/* Loop fusion: consecutive loops over one collection become one loop, as a template's rules over containers
 * do. Their common lookups are then made once for each item: see reuse.c.
 *
 * The loops' iterations then alternate, so each loop must run to its end and have no effect but adding
 * members to sets. */
#include "rego/optimise/draft.h"

typedef struct {
    rego_program *draft;
    rego_arena *arena;
    uint32_t *writers;
    uint32_t *first_source; /* By instruction: the earliest that jumps to it. */
    register_id *renamed;
} fuser;

static uint32_t skip_removed(const fuser *f, uint32_t at)
{
    while (at < f->draft->code.count && f->draft->code.items[at].op == OP_NOTHING)
        at++;
    return at;
}

static bool may_take_turns(const fuser *f, const instruction *at, uint32_t next)
{
    switch (at->op) {
    case OP_COLLECT:
        return at->mode == COLLECT_SET || f->writers[at->left] > next;
    case OP_YIELD:
    case OP_RETURN_HELD:
    case OP_RETURN:
    case OP_RETURN_VALUE:
        return false;
    default:
        return !instruction_is(at, OP_FAILS) || at->otherwise >= next;
    }
}

/* The end of the body of the loop at `next`, if that NEXT is the only way in and out; or else 0. */
static uint32_t fusable_end(const fuser *f, uint32_t next)
{
    uint32_t last = next + 1;
    for (uint32_t i = next + 1; i <= last; i++) {
        const instruction *at = &f->draft->code.items[i];
        budget_tick(1);
        if (f->first_source[i] <= next || !may_take_turns(f, at, next))
            return 0;
        if (instruction_is(at, OP_FAILS) && at->otherwise > last)
            last = at->otherwise;
        if (!instruction_is(at, OP_ENDS) && i == last)
            last++;
    }
    return last + 1;
}

/* The NEXT of a loop over the same collection that starts at `end`, where only `ended` leads; or else 0. */
static uint32_t twin_after(const fuser *f, uint32_t ended, uint32_t end)
{
    const instruction *code = f->draft->code.items;
    uint32_t start = skip_removed(f, end);
    if (code[ended].otherwise != start || code[start].op != OP_LOOP)
        return 0;
    uint32_t next = skip_removed(f, start + 1);
    for (uint32_t i = end; i <= next; i++)
        if (f->first_source[i] < ended)
            return 0;
    bool is_twin = code[next].op == OP_NEXT && code[next].left == code[ended].left &&
                   f->writers[code[next].left] != MANY_WRITERS;
    return is_twin ? next : 0;
}

static void redirect(const fuser *f, uint32_t start, uint32_t end, uint32_t from, uint32_t to)
{
    for (instruction *at = &f->draft->code.items[start]; at != &f->draft->code.items[end]; at++) {
        if (instruction_is(at, OP_FAILS) && at->otherwise == from)
            at->otherwise = to;
        draft_rename(f->draft, f->arena, at, f->renamed);
    }
}

/* Returns the last loop that it took into the one at `first`, or else `first`. */
static uint32_t fuse_from(const fuser *f, uint32_t first)
{
    instruction *code = f->draft->code.items;
    uint32_t last = first;
    for (uint32_t end = fusable_end(f, first); end;) {
        uint32_t twin = twin_after(f, last, end);
        uint32_t twin_end = twin ? fusable_end(f, twin) : 0;
        if (!twin_end)
            break;
        f->renamed[code[twin].result] = code[first].result;
        f->renamed[code[twin].index] = code[first].index;
        redirect(f, last + 1, end, first, twin + 1);
        redirect(f, twin + 1, twin_end, twin, first);
        code[first].otherwise = code[twin].otherwise;
        code[skip_removed(f, end)].op = OP_NOTHING;
        code[twin].op = OP_NOTHING;
        last = twin;
        end = twin_end;
    }
    return last;
}

bool fuse_loops(rego_program *draft, rego_arena *arena)
{
    fuser f = {.draft = draft,
               .arena = arena,
               .writers = ARENA_ARRAY(arena, uint32_t, draft->register_count),
               .first_source = ARENA_ARRAY(arena, uint32_t, draft->code.count),
               .renamed = draft_identity(draft, arena)};
    draft_find_writers(draft, f.writers);
    for (size_t i = 0; i < draft->code.count; i++)
        f.first_source[i] = UINT32_MAX;
    for (uint32_t i = (uint32_t)draft->code.count; i-- > 0;)
        if (instruction_is(&draft->code.items[i], OP_FAILS))
            f.first_source[draft->code.items[i].otherwise] = i;

    bool changed = false;
    for (uint32_t i = 0; i < draft->code.count; i++) {
        uint32_t last = draft->code.items[i].op == OP_NEXT ? fuse_from(&f, i) : i;
        changed |= last != i;
        i = last; /* The loops between have new ways in, and wait for the next call. */
    }
    return changed;
}
