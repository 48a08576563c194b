#include "engine/lint/static_types.h"

#include "rego/runtime.h"

#include <stdlib.h>

/* A wider union admits anything, as does what is nested deeper, which can only hide a finding. */
enum { MOST_CHOICES = 16, DEEPEST = 12 };

enum { MOST_STEPS = 50000000, DESCRIBED_DEPTH = 2, DESCRIBED_PARTS = 4 };

const static_type any_type = {.keys = &any_type, .values = &any_type};

void algebra_spend(type_algebra *algebra, size_t steps)
{
    budget_tick(steps);
    algebra->steps += steps;
    if (algebra->steps > MOST_STEPS)
        budget_fail(BUDGET_DEPTH);
}

/* Making types. */

const static_type *type_of_scalar(value_kind kind)
{
    static const static_type scalars[] = {[VALUE_NULL] = {.kind = VALUE_NULL},
                                          [VALUE_BOOLEAN] = {.kind = VALUE_BOOLEAN},
                                          [VALUE_NUMBER] = {.kind = VALUE_NUMBER},
                                          [VALUE_STRING] = {.kind = VALUE_STRING}};
    return &scalars[kind];
}

static int compare_parts(const void *left, const void *right)
{
    return value_compare(((const type_part *)left)->key, ((const type_part *)right)->key);
}

const static_type *type_of_collection(type_algebra *algebra, value_kind kind, part_vector parts,
                                      const static_type *other_keys, const static_type *other_values)
{
    if (kind != VALUE_OBJECT && other_values)
        other_keys = kind == VALUE_SET ? other_values : type_of_scalar(VALUE_NUMBER);
    if (kind == VALUE_OBJECT && parts.count)
        qsort(parts.items, parts.count, sizeof(type_part), compare_parts);
    static_type type = {kind, parts, other_keys, other_values, other_keys, other_values};
    VECTOR_EACH(part, &parts) {
        type.keys = type_union(algebra, type.keys, type_of_scalar(part->key.kind));
        type.values = type_union(algebra, type.values, part->type);
    }
    return arena_copy(algebra->arena, &type, 1, sizeof type);
}

static const static_type *collection_of(type_algebra *algebra, value_kind kind, const static_type *items)
{
    return type_of_collection(algebra, kind, (part_vector){0}, &any_type, items);
}

const static_type *type_of_kinds(type_algebra *algebra, unsigned kinds)
{
    if (!(kinds & T_ANY) || (kinds & T_ANY) == T_ANY)
        return &any_type;
    const static_type *type = NULL, *items = type_of_kinds(algebra, kinds / T_OF(1U));
    for (value_kind kind = VALUE_NULL; 1U << kind <= T_ANY; kind++)
        if (kinds & 1U << kind)
            type = type_union(algebra, type,
                              T_COLLECTION & 1U << kind ? collection_of(algebra, kind, items)
                                                        : type_of_scalar(kind));
    return type;
}

static const static_type *tuple_of(type_algebra *algebra, const unsigned *kinds)
{
    part_vector items = {0};
    for (int64_t i = 0; kinds[i]; i++)
        VECTOR_PUSH(algebra->arena, &items, {value_integer(i), type_of_kinds(algebra, kinds[i])});
    return type_of_collection(algebra, VALUE_ARRAY, items, NULL, NULL);
}

const static_type *type_of_result(type_algebra *algebra, const rego_builtin *builtin)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } declared[] = {
        {"indexof_n", T_ARRAY | T_OF(T_NUMBER)},
        {"net.cidr_expand", T_SET | T_OF(T_STRING)},
        {"net.cidr_merge", T_SET | T_OF(T_STRING)},
        {"numbers.range", T_ARRAY | T_OF(T_NUMBER)},
        {"numbers.range_step", T_ARRAY | T_OF(T_NUMBER)},
        {"regex.find_all_string_submatch_n", T_ARRAY | T_OF(T_ARRAY)},
        {"regex.find_n", T_ARRAY | T_OF(T_STRING)},
        {"regex.split", T_ARRAY | T_OF(T_STRING)},
        {"split", T_ARRAY | T_OF(T_STRING)},
    };
    static const struct {
        const char *name;
        unsigned kinds[7]; /* Of each item, and then 0. */
    } tuples[] = {
        {"time.clock", {T_NUMBER, T_NUMBER, T_NUMBER}},
        {"time.date", {T_NUMBER, T_NUMBER, T_NUMBER}},
        {"time.diff", {T_NUMBER, T_NUMBER, T_NUMBER, T_NUMBER, T_NUMBER, T_NUMBER}},
        {"walk", {T_ARRAY, T_ANY}},
    };
    bool is_collection = builtin->result & T_COLLECTION;
    for (size_t i = 0; is_collection && i < COUNT_OF(declared); i++)
        if (!strcmp(builtin->name, declared[i].name))
            return type_of_kinds(algebra, declared[i].kinds);
    for (size_t i = 0; is_collection && i < COUNT_OF(tuples); i++)
        if (!strcmp(builtin->name, tuples[i].name))
            return tuple_of(algebra, tuples[i].kinds);
    return type_of_kinds(algebra, builtin->result);
}

/* Unions. */

static bool are_same(type_algebra *algebra, const static_type *left, const static_type *right, size_t depth)
{
    if (left == right)
        return true;
    if (!left || !right || left->kind != right->kind || left->parts.count != right->parts.count ||
        depth > DEEPEST)
        return false;
    algebra_spend(algebra, 1 + left->parts.count);
    for (size_t i = 0; i < left->parts.count; i++) {
        const type_part *own = &left->parts.items[i], *other = &right->parts.items[i];
        if ((left->kind && !value_equal(own->key, other->key)) ||
            !are_same(algebra, own->type, other->type, depth + 1))
            return false;
    }
    return (left->kind != VALUE_OBJECT ||
            are_same(algebra, left->other_keys, right->other_keys, depth + 1)) &&
           are_same(algebra, left->other_values, right->other_values, depth + 1);
}

static const static_type *with_choice(type_algebra *algebra, const static_type *type,
                                      const static_type *choice)
{
    type_part alone = {.type = type};
    part_vector known = type->kind ? (part_vector){&alone, 1, 1} : type->parts;
    VECTOR_EACH(part, &known)
        if (are_same(algebra, part->type, choice, 0))
            return type;
    if (known.count == MOST_CHOICES)
        return &any_type;
    algebra_spend(algebra, MOST_CHOICES);
    static_type wider = {.keys = type_union(algebra, type->keys, choice->keys),
                         .values = type_union(algebra, type->values, choice->values)};
    VECTOR_EACH(part, &known)
        VECTOR_PUSH(algebra->arena, &wider.parts, *part);
    VECTOR_PUSH(algebra->arena, &wider.parts, {.type = choice});
    return arena_copy(algebra->arena, &wider, 1, sizeof wider);
}

const static_type *type_union(type_algebra *algebra, const static_type *left, const static_type *right)
{
    if (!left || left == right || right == &any_type)
        return right;
    if (!right || left == &any_type)
        return left;
    if (right->kind)
        return with_choice(algebra, left, right);
    VECTOR_EACH(choice, &right->parts)
        left = type_union(algebra, left, choice->type);
    return left;
}

const static_type *type_merge(type_algebra *algebra, const static_type *left, const static_type *right)
{
    if (!left || left->kind != right->kind || (left->kind != VALUE_SET && left->kind != VALUE_OBJECT) ||
        left->parts.count || right->parts.count || !left->values || !right->values)
        return type_union(algebra, left, right);
    return type_of_collection(algebra, left->kind, (part_vector){0},
                              type_union(algebra, left->keys, right->keys),
                              left->kind == VALUE_SET ? type_union(algebra, left->values, right->values)
                                                      : type_merge(algebra, left->values, right->values));
}

/* Questions. */

/* An array's index is an integer as it is spelt, so 1.0 is none. */
static bool is_index(type_algebra *algebra, rego_value key)
{
    rego_text digits = json_encode(algebra->arena, key);
    return text_span(digits, 0, "0123456789") == digits.length;
}

static const static_type *find_part(const static_type *type, rego_value key)
{
    const type_part *part = type->parts.count ? bsearch(&(type_part){.key = key}, type->parts.items,
                                                        type->parts.count, sizeof(type_part), compare_parts)
                                              : NULL;
    return part ? part->type : NULL;
}

const static_type *type_select(type_algebra *algebra, const static_type *type, rego_value key)
{
    const static_type *found = NULL, *own = type_of_scalar(key.kind);
    if (type == &any_type)
        return type;
    if (!type->kind) {
        VECTOR_EACH(choice, &type->parts)
            found = type_union(algebra, found, type_select(algebra, choice->type, key));
        return found;
    }
    if (type->kind == VALUE_ARRAY && (key.kind != VALUE_NUMBER || !is_index(algebra, key)))
        return NULL;
    found = find_part(type, key);
    if (found || !type->other_keys || !types_overlap(algebra, type->other_keys, own))
        return found;
    return type->kind == VALUE_SET ? own : type->other_values;
}

static bool overlap(type_algebra *algebra, const static_type *left, const static_type *right, size_t depth);

static bool has_parts_of(type_algebra *algebra, const static_type *type, const static_type *literal,
                         size_t depth)
{
    VECTOR_EACH(part, &literal->parts) {
        const static_type *own = type_select(algebra, type, part->key);
        if (!own || !overlap(algebra, own, part->type, depth))
            return false;
    }
    return true;
}

static bool overlap(type_algebra *algebra, const static_type *left, const static_type *right, size_t depth)
{
    if (left == right || left == &any_type || right == &any_type || depth++ > DEEPEST)
        return true;
    algebra_spend(algebra, 1);
    if (!left->kind || !right->kind) {
        const static_type *choices = left->kind ? right : left, *other = left->kind ? left : right;
        VECTOR_EACH(choice, &choices->parts)
            if (overlap(algebra, choice->type, other, depth))
                return true;
        return false;
    }
    if (left->kind == VALUE_SET && (!left->values || !right->values))
        return false;
    return left->kind == right->kind && has_parts_of(algebra, left, right, depth) &&
           has_parts_of(algebra, right, left, depth) &&
           (!left->other_values || !right->other_values ||
            overlap(algebra, left->other_values, right->other_values, depth));
}

bool types_overlap(type_algebra *algebra, const static_type *left, const static_type *right)
{
    return overlap(algebra, left, right, 0);
}

static void describe(rego_buffer *out, const static_type *type, size_t depth)
{
    if (type == &any_type) {
        buffer_append_string(out, "any");
        return;
    }
    bool is_spelt_out = !type->kind || (type->parts.count && depth < DESCRIBED_DEPTH);
    if (type->kind)
        buffer_append_string(out, builtin_describe_kinds(out->arena, 1U << type->kind));
    if (type->kind == VALUE_SET && !type->values)
        buffer_append_string(out, " of an argument that no earlier line uses");
    if (!is_spelt_out) {
        if (depth < DESCRIBED_DEPTH && type->values && type->values != &any_type) {
            buffer_append_string(out, " of ");
            describe(out, type->values, depth + 1);
        }
        return;
    }
    buffer_append_string(out, !type->kind ? "" : type->kind == VALUE_ARRAY ? " [" : " {");
    for (size_t i = 0; i < size_min(type->parts.count, DESCRIBED_PARTS); i++) {
        buffer_append_string(out, !i ? "" : type->kind ? ", " : " or ");
        if (type->kind == VALUE_OBJECT)
            buffer_format(out, "%.*s: ", TEXT_ARGUMENTS(json_encode(out->arena, type->parts.items[i].key)));
        describe(out, type->parts.items[i].type, depth + (type->kind != VALUE_UNDEFINED));
    }
    buffer_append_string(out, type->parts.count > DESCRIBED_PARTS ? ", ..." : "");
    buffer_append_string(out, !type->kind ? "" : type->kind == VALUE_ARRAY ? "]" : "}");
}

const char *type_describe(rego_arena *arena, const static_type *type)
{
    rego_buffer text = {.arena = arena};
    describe(&text, type, 0);
    return buffer_string(&text);
}
