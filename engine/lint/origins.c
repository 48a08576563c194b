/* Operations on the possible origins of values. */
#include "engine/lint/flow_private.h"
#include "rego/builtins/builtin.h"

enum { STEP_LIMIT = 2000000, LONG_LIST = 32 };

void follower_spend(rego_follower *follower, size_t steps)
{
    follower->steps += steps;
    if (follower->steps > STEP_LIMIT)
        budget_fail(BUDGET_TIME);
}

origin_list origins_unknown(void)
{
    static const value_origin unknown = {.kind = ORIGIN_UNKNOWN};
    static const value_origin *only[] = {&unknown};
    return (origin_list){only, 1, 1};
}

origin_list origins_of(rego_follower *follower, value_origin origin)
{
    const value_origin **only = ARENA_ARRAY(follower->arena, const value_origin *, 1);
    *only = arena_copy(follower->arena, &origin, 1, sizeof origin);
    return (origin_list){only, 1, 1};
}

origin_list origins_typed(rego_follower *follower, unsigned kinds)
{
    if (!kinds || kinds == T_ANY)
        return origins_unknown();
    return origins_of(follower, (value_origin){.kind = ORIGIN_UNKNOWN, .kinds = kinds});
}

unsigned origin_kinds(const value_origin *origin)
{
    if (origin->place)
        return place_kinds(origin->place);
    if (origin->kind == ORIGIN_UNKNOWN)
        return origin->kinds ? origin->kinds : T_ANY;
    return origin->value.kind ? 1U << origin->value.kind : T_ANY;
}

unsigned origins_kinds(origin_list origins)
{
    unsigned kinds = 0;
    VECTOR_EACH(origin, &origins)
        kinds |= origin_kinds(*origin);
    return kinds;
}

const void *origin_identity(const value_origin *origin)
{
    if (origin->place)
        return origin->place;
    /* Unknown values of one type are alike, so a function need be followed only once for them all. */
    static const char by_kinds[T_ANY + 1];
    if (origin->kind == ORIGIN_UNKNOWN && !origin->filler && !origin->trimmed)
        return origin->letter_case ? origin->letter_case : &by_kinds[origin->kinds];
    return origin->kind == ORIGIN_CONSTANT && origin->term ? (const void *)origin->term : origin;
}

void origins_note_type_test(rego_follower *follower, origin_list tested)
{
    VECTOR_EACH(origin, &tested) {
        const void *identity = origin_identity(*origin);
        if ((*origin)->place)
            (*origin)->place->is_type_tested = true;
        *table_slot(&follower->flow.type_tested, (rego_text){(const char *)&identity, sizeof identity}) =
            follower;
    }
}

bool origin_is_type_tested(const template_flow *flow, const value_origin *origin)
{
    const void *identity = origin_identity(origin);
    return table_get(&flow->type_tested, (rego_text){(const char *)&identity, sizeof identity}) != NULL;
}

void origins_use(rego_follower *follower, typed_use use, bool is_required)
{
    if (follower->frame.is_stalled || !use.left.count)
        return;
    follower_spend(follower, use.left.count * use.right.count / 8);
    use.is_essential = is_required && reads_are_essential(follower);
    VECTOR_PUSH(follower->arena, &follower->flow.typed, use);
}

static bool enter_identity(rego_table *identities, const value_origin *origin)
{
    const void *identity = origin_identity(origin);
    void **slot = table_slot(identities, (rego_text){(const char *)&identity, sizeof identity});
    bool is_new = !*slot;
    *slot = identities;
    return is_new;
}

static bool is_new_to(rego_follower *follower, origin_set *set, const value_origin *origin)
{
    if (set->list.count < LONG_LIST) {
        VECTOR_EACH(known, &set->list)
            if (origin_identity(*known) == origin_identity(origin))
                return false;
        return true;
    }
    set->identities.arena = follower->arena;
    for (size_t i = set->identities.count; i < set->list.count; i++)
        (void)enter_identity(&set->identities, set->list.items[i]);
    return enter_identity(&set->identities, origin);
}

void origins_merge(rego_follower *follower, origin_set *into, origin_list more)
{
    follower_spend(follower, more.count);
    VECTOR_EACH(origin, &more)
        if (is_new_to(follower, into, *origin))
            VECTOR_PUSH(follower->arena, &into->list, *origin);
}

static key_use *use_of(rego_follower *follower, const ast_term *term)
{
    void **slot = table_slot(&follower->keys, term_key(&term));
    if (!*slot) {
        key_use *use = *slot = ARENA_NEW(follower->arena, key_use);
        use->term = term;
        VECTOR_PUSH(follower->arena, &follower->flow.keys, use);
    }
    return *slot;
}

/* `place` is NULL where the collection is no part of the input. */
static void note_use(rego_follower *follower, const ast_term *term, const ast_term *literal,
                     const input_place *place, bool is_indirect)
{
    if (!place || !place->is_missing) {
        VECTOR_PUSH(follower->arena, &follower->found_keys, term);
        return;
    }
    key_use *use = use_of(follower, term);
    if (!use->place || (place->owner && !use->place->owner)) {
        use->place = place;
        use->literal = literal;
        use->is_indirect = is_indirect;
        use->is_optional = follower->frame.has_alternatives;
        use->is_in_library =
            follower->frame.module != follower->flow.places.linted->template->modules.items[0];
    }
}

void origins_settle_keys(rego_follower *follower)
{
    if (follower->flow.keys.count)
        VECTOR_EACH(term, &follower->found_keys)
            use_of(follower, *term)->is_found = true;
}

static void note_lookup(rego_follower *follower, const ast_term *site, const value_origin *key,
                        const input_place *place)
{
    const ast_term *literal = key->kind == ORIGIN_CONSTANT && key->term ? key->term : site;
    if (site)
        note_use(follower, site, literal, place, false);
    if (literal != site)
        note_use(follower, literal, literal, place, true);
}

static origin_list look_up_place(rego_follower *follower, input_place *parent, const value_origin *key,
                                 const ast_term *site)
{
    place_tree *tree = &follower->flow.places;
    bool is_named = key->kind == ORIGIN_CONSTANT && key->value.kind == VALUE_STRING;
    input_place *place =
        is_named ? place_member(tree, parent, value_text(key->value)) : place_each(tree, parent);
    if (!place->first_read.source && site)
        place->first_read = site->span;
    note_lookup(follower, site, key, place);
    if (!place->shapes.count)
        return (origin_list){0};
    return origins_of(follower, (value_origin){.kind = ORIGIN_PLACE, .place = place});
}

static bool may_equal(origin_list left, const value_origin *right)
{
    VECTOR_EACH(origin, &left)
        if ((*origin)->kind != ORIGIN_CONSTANT || right->kind != ORIGIN_CONSTANT ||
            value_equal((*origin)->value, right->value))
            return true;
    return false;
}

static origin_list look_up(rego_follower *follower, const value_origin *collection, const value_origin *key,
                           const ast_term *site)
{
    if (collection->kind == ORIGIN_PLACE)
        return look_up_place(follower, collection->place, key, site);
    if (collection->kind == ORIGIN_UNKNOWN) {
        note_lookup(follower, site, key, NULL);
        return origins_unknown();
    }
    origin_set found = {0};
    follower_spend(follower, collection->entries.count);
    VECTOR_EACH(entry, &collection->entries) {
        if (key->kind == ORIGIN_PLACE)
            origins_compare(follower, (origin_list){&key, 1, 1}, entry->key);
        if (may_equal(entry->key, key)) {
            note_lookup(follower, site, key, NULL);
            origins_merge(follower, &found, entry->value);
        }
    }
    return found.list;
}

origin_list origins_look_up(rego_follower *follower, origin_list collection, origin_list key,
                            const ast_term *site)
{
    origin_set found = {0};
    follower_spend(follower, collection.count * key.count);
    VECTOR_EACH(outer, &collection)
        VECTOR_EACH(each, &key)
            origins_merge(follower, &found, look_up(follower, *outer, *each, site));
    return found.list;
}

static unsigned key_kinds(const value_origin *collection)
{
    unsigned kinds = origin_kinds(collection);
    if ((kinds & T_SET) || ((kinds & T_OBJECT) && !collection->place))
        return T_ANY;
    return (kinds & T_ARRAY ? T_NUMBER : 0) | (kinds & T_OBJECT ? T_STRING : 0);
}

origin_list origins_keys(rego_follower *follower, origin_list collection)
{
    origin_set keys = {0};
    VECTOR_EACH(origin, &collection) {
        if ((*origin)->kind != ORIGIN_COLLECTION)
            origins_merge(follower, &keys, origins_typed(follower, key_kinds(*origin)));
        VECTOR_EACH(entry, &(*origin)->entries)
            origins_merge(follower, &keys, entry->key);
    }
    return keys.list;
}

static void note_compared(rego_follower *follower, origin_list subjects, origin_list others)
{
    VECTOR_EACH(subject, &subjects) {
        input_place *place = (*subject)->place;
        follower_spend(follower, place ? others.count : 1);
        for (size_t i = 0; place && i < others.count; i++) {
            if (others.items[i]->kind == ORIGIN_CONSTANT) {
                VECTOR_PUSH(follower->arena, &place->compared, others.items[i]->value);
                place->compared_kinds |= 1U << others.items[i]->value.kind;
            } else {
                place->is_compared_freely = true;
            }
        }
    }
}

void origins_compare(rego_follower *follower, origin_list left, origin_list right)
{
    note_compared(follower, left, right);
    note_compared(follower, right, left);
}

static void note_obstacle(rego_follower *follower, rego_span span)
{
    if (!follower->frame.obstacle.source)
        follower->frame.obstacle = span;
}

/* In an audit, the operation is the empty string. */
static bool demands_operation(const rego_follower *follower, origin_list subject, origin_list wanted)
{
    if (subject.count != 1 || !subject.items[0]->place ||
        subject.items[0]->place != place_find(follower->flow.places.input, "review.operation"))
        return false;
    VECTOR_EACH(origin, &wanted)
        if ((*origin)->kind != ORIGIN_CONSTANT || !value_text((*origin)->value).length ||
            (operation_parse(value_text((*origin)->value)) & follower->operations))
            return false;
    return wanted.count > 0;
}

void origins_need_equal(rego_follower *follower, origin_list left, origin_list right, rego_span span)
{
    if (demands_operation(follower, left, right) || demands_operation(follower, right, left))
        note_obstacle(follower, span);
}

void origins_need_defined(rego_follower *follower, origin_list value, rego_span span)
{
    VECTOR_EACH(origin, &value)
        if (!(*origin)->place || !(*origin)->place->is_absent_in_audit)
            return;
    if (value.count && !follower->operations)
        note_obstacle(follower, span);
}

void origins_need_members(rego_follower *follower, origin_list collection)
{
    reads_need_filled(follower, collection);
    if (collection.count == 1)
        note_obstacle(follower, collection.items[0]->obstacle);
}
