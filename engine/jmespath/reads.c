/* What an expression can read. The analysis runs backwards: from what is wanted of a node's result, it finds
 * what is needed of the value that the node is applied to. Trees are shared here, so none is ever changed. */
#include "engine/jmespath/functions_private.h"

/* Each of `a || b | c || d | ...` doubles the tree. Past this much memory, the rest is read whole. */
enum { ANALYSIS_BYTES = 4 << 20 };

/* A value's kind, and all of a scalar. */
static const rego_paths kind_only = {0};

/* Also which members or items there are, and so whether it is true. */
static const rego_paths keys_only = {.each = (rego_paths *)&kind_only};

static const rego_paths *find_needs(rego_arena *arena, const jmespath_node *node, const rego_paths *wanted);

static const rego_paths *unite(rego_arena *arena, const rego_paths *left, const rego_paths *right)
{
    if (!left || !right)
        return left ? left : right;
    if (arena_size(arena) > ANALYSIS_BYTES)
        return &paths_everything;
    return paths_merge(arena, paths_merge(arena, NULL, left), right);
}

static const rego_paths *at_least_kind(const rego_paths *paths)
{
    return paths ? paths : &kind_only;
}

static const rego_paths *under_each(rego_arena *arena, const rego_paths *paths)
{
    rego_paths *outer = ARENA_NEW(arena, rego_paths);
    outer->each = (rego_paths *)at_least_kind(paths);
    return outer;
}

static const rego_paths *under_field(rego_arena *arena, rego_text name, const rego_paths *paths)
{
    rego_paths *outer = ARENA_NEW(arena, rego_paths);
    VECTOR_PUSH(arena, &outer->fields, {name, (rego_paths *)paths});
    return outer;
}

static const rego_paths *wanted_of_items(const rego_paths *wanted)
{
    return wanted->whole ? &paths_everything : at_least_kind(wanted->each);
}

/* What a comparison for equality with `other` reads. */
static const rego_paths *wanted_beside(const jmespath_node *other)
{
    if (other->kind != JMESPATH_LITERAL || value_count(other->value))
        return &paths_everything;
    return value_is_collection(other->value) ? &keys_only : &kind_only;
}

/* What a call's reference, if it has one, needs of each item. */
static const rego_paths *find_reference_needs(rego_arena *arena, const jmespath_node *call,
                                              const rego_paths *wanted)
{
    VECTOR_EACH(argument, &call->operands)
        if ((*argument)->kind == JMESPATH_REFERENCE)
            return find_needs(arena, jmespath_operand(*argument, 0), wanted);
    return NULL;
}

static const rego_paths *wanted_of_arguments(rego_arena *arena, const jmespath_node *call,
                                             const rego_paths *wanted)
{
    switch (call->function->reads) {
    case READS_KIND:
        return &kind_only;
    case READS_KEYS:
        return &keys_only;
    case READS_AS_RESULT:
        return wanted;
    case READS_SAME_ITEMS:
        wanted = wanted_of_items(wanted);
        /* Falls through. */
    case READS_ONE_ITEM:
        return under_each(arena, unite(arena, wanted, find_reference_needs(arena, call, &kind_only)));
    case READS_MAPPED_ITEMS:
        return under_each(arena, find_reference_needs(arena, call, wanted_of_items(wanted)));
    case READS_WHOLE:
        break;
    }
    return &paths_everything;
}

/* For the nodes whose operands are all applied to the same value. */
static const rego_paths *wanted_of_operand(rego_arena *arena, const jmespath_node *node, size_t index,
                                           const rego_paths *wanted)
{
    switch (node->kind) {
    case JMESPATH_FLATTEN:
        wanted = wanted_of_items(wanted);
        return under_each(arena, unite(arena, wanted, under_each(arena, wanted)));
    case JMESPATH_OR:
    case JMESPATH_AND:
        return index + 1 < node->operands.count ? unite(arena, wanted, &keys_only) : wanted;
    case JMESPATH_NOT:
        return &keys_only;
    case JMESPATH_EQUAL:
    case JMESPATH_NOT_EQUAL:
        return wanted_beside(jmespath_operand(node, 1 - index));
    case JMESPATH_LIST:
        return wanted_of_items(wanted);
    case JMESPATH_HASH:
        return wanted->whole ? &paths_everything
                             : paths_named(wanted, value_text(jmespath_operand(node, index / 2 * 2)->value));
    case JMESPATH_CALL: /* The caller has worked it out, once for all the arguments. */
        return wanted;
    default: /* Only numbers have an order. */
        return &kind_only;
    }
}

static const rego_paths *find_operand_needs(rego_arena *arena, const jmespath_node *node,
                                            const rego_paths *wanted)
{
    const rego_paths *needs = NULL;
    for (size_t i = 0; i < node->operands.count; i++)
        needs =
            unite(arena, needs,
                  find_needs(arena, jmespath_operand(node, i), wanted_of_operand(arena, node, i, wanted)));
    return needs;
}

/* Every item is needed even if no result is wanted, since any may fail. */
static const rego_paths *find_projection_needs(rego_arena *arena, const jmespath_node *node,
                                               const rego_paths *wanted)
{
    const rego_paths *of_item = find_needs(arena, jmespath_last_operand(node), wanted_of_items(wanted));
    if (node->kind == JMESPATH_FILTER)
        of_item = unite(arena, of_item, find_needs(arena, jmespath_operand(node, 1), &keys_only));
    return find_needs(arena, jmespath_operand(node, 0), under_each(arena, of_item));
}

/* NULL for nothing. */
static const rego_paths *find_needs(rego_arena *arena, const jmespath_node *node, const rego_paths *wanted)
{
    budget_tick(1);
    wanted = at_least_kind(wanted);
    switch (node->kind) {
    case JMESPATH_CURRENT:
        return wanted;
    case JMESPATH_LITERAL:
    case JMESPATH_REFERENCE:
        return NULL;
    case JMESPATH_FIELD:
        return under_field(arena, value_text(node->value), wanted);
    case JMESPATH_INDEX:
        return under_each(arena, wanted);
    case JMESPATH_SLICE:
        return under_each(arena, wanted_of_items(wanted));
    case JMESPATH_CHAIN:
    case JMESPATH_PIPE:
        for (size_t i = node->operands.count; i--;)
            wanted = find_needs(arena, jmespath_operand(node, i), wanted);
        return wanted;
    case JMESPATH_EACH_ITEM:
    case JMESPATH_EACH_VALUE:
    case JMESPATH_FILTER:
        return find_projection_needs(arena, node, wanted);
    case JMESPATH_LIST:
    case JMESPATH_HASH: /* Of null they give null. */
        return at_least_kind(find_operand_needs(arena, node, wanted));
    case JMESPATH_CALL:
        return find_operand_needs(arena, node, wanted_of_arguments(arena, node, wanted));
    default:
        return find_operand_needs(arena, node, wanted);
    }
}

rego_paths *jmespath_add_reads(rego_arena *arena, rego_paths *into, const jmespath *expression,
                               const rego_paths *wanted)
{
    SCRATCH_ARENA(scratch);
    return paths_merge(arena, into, find_needs(scratch, expression->tree, wanted));
}
