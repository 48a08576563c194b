/* A scope makes demands, such as its `namespaces` or one term of a selector. Each demand is a list of keys,
 * of which a matching object has at least one. The scope is filed under the keys of the demand that the
 * fewest others share, and a search looks up each key that the object has. */
#include "engine/policy/scope_index.h"

enum {
    FEWEST_FILED = 8, /* A search costs about as much as trying this many scopes. */
    LONGEST_STEM = 63,
    LONGEST_NAME = 253, /* A longer one is not searched for stems, so that no name makes a search slow. */
    MOST_KEYS_TO_REFILE = 4,
};

typedef enum { FACET_NAMESPACE, FACET_NAME, FACET_LABELS, FACET_NAMESPACE_LABELS, FACET_COUNT } scope_facet;

/* Where in a name the key's text is. A label is either there with any value, or there with an exact one. */
typedef enum { FORM_EXACT, FORM_START, FORM_END, FORM_INSIDE, FORM_ANY_VALUE, FORM_COUNT } key_form;

typedef struct {
    position_vector positions;
    const scope_index *finer; /* May be NULL. The same scopes, by a second demand. */
} index_pile;

struct scope_index {
    rego_table piles;                          /* By key. */
    uint64_t lengths[FACET_COUNT][FORM_COUNT]; /* A bit for each length of stem. */
    position_vector unfiled;
    position_vector filed[FACET_COUNT]; /* For an object of which that facet is not known. */
    position_vector outside_namespaces; /* Filed by namespace, which is not asked of what has none. */
};

static rego_text spell_key(rego_buffer *key, scope_facet facet, key_form form, rego_text text,
                           rego_text value)
{
    key->length = 0;
    buffer_append_byte(key, (char)(facet * FORM_COUNT + form));
    buffer_append(key, text);
    buffer_append_byte(key, '=');
    buffer_append(key, value);
    return buffer_text(key);
}

static bool is_of_namespace(scope_facet facet)
{
    return facet == FACET_NAMESPACE || facet == FACET_NAMESPACE_LABELS;
}

/* Building. */

typedef struct {
    rego_text spelling;
    key_form form;
    size_t stem_length;
} demand_key;

typedef struct {
    scope_facet facet;
    VECTOR(demand_key) keys;
} scope_demand;

typedef struct {
    VECTOR(scope_demand) demands;
    const scope_demand *first_choice;
} scope_demands;

typedef struct {
    rego_arena *arena;
    rego_arena *scratch;
    const rule_scope *scopes;
    scope_demands *demands; /* For each of the scopes. */
} index_builder;

static void add_key(rego_arena *arena, scope_demand *demand, key_form form, rego_text text, rego_text value)
{
    rego_buffer key = {.arena = arena};
    VECTOR_PUSH(
        arena, &demand->keys,
        {spell_key(&key, demand->facet, form, text, value), form, size_min(text.length, LONGEST_STEM)});
}

/* As match_glob() reads them. */
static void demand_globs(rego_arena *arena, scope_demands *all, scope_facet facet, const rego_text *globs,
                         size_t count)
{
    scope_demand demand = {.facet = facet};
    for (size_t i = 0; i < count; i++) {
        rego_text stem = globs[i];
        bool open_start = text_take_prefix(&stem, TEXT("*")), open_end = text_ends_with(stem, TEXT("*"));
        stem.length -= open_end;
        if (!stem.length)
            return;
        key_form form = open_start ? (open_end ? FORM_INSIDE : FORM_END) : open_end ? FORM_START : FORM_EXACT;
        size_t kept = form == FORM_EXACT ? stem.length : size_min(stem.length, LONGEST_STEM);
        size_t start = form == FORM_END ? stem.length - kept : 0;
        add_key(arena, &demand, form, text_slice(stem, start, start + kept), TEXT(""));
    }
    if (count)
        VECTOR_PUSH(arena, &all->demands, demand);
}

static void demand_labels(rego_arena *arena, scope_demands *all, scope_facet facet,
                          const label_selector *selector)
{
    VECTOR_EACH(term, &selector->terms) {
        if (term->test != SELECT_IN && term->test != SELECT_EXISTS)
            continue;
        scope_demand demand = {.facet = facet};
        VECTOR_EACH(value, &term->values)
            add_key(arena, &demand, FORM_EXACT, term->key, *value);
        if (!term->values.count)
            add_key(arena, &demand, FORM_ANY_VALUE, term->key, TEXT(""));
        VECTOR_PUSH(arena, &all->demands, demand);
    }
}

static scope_demands find_demands(rego_arena *arena, const rule_scope *scope)
{
    scope_demands all = {0};
    demand_globs(arena, &all, FACET_NAMESPACE, scope->namespaces.items, scope->namespaces.count);
    demand_labels(arena, &all, FACET_LABELS, &scope->labels);
    /* A missing Namespace is an error whatever the name. */
    if (value_is_defined(scope->namespace_labels.written))
        demand_labels(arena, &all, FACET_NAMESPACE_LABELS, &scope->namespace_labels);
    else
        demand_globs(arena, &all, FACET_NAME, &scope->name, 1);
    return all;
}

/* For each key, a size_t: how many of these scopes' demands have it. */
static rego_table count_sharers(const index_builder *builder, const position_vector *positions)
{
    rego_table sharers = {.arena = builder->scratch};
    VECTOR_EACH(position, positions)
        VECTOR_EACH(demand, &builder->demands[*position].demands)
            VECTOR_EACH(key, &demand->keys) {
                void **slot = table_slot(&sharers, key->spelling);
                size_t *count = *slot = *slot ? *slot : ARENA_NEW(builder->scratch, size_t);
                ++*count;
            }
    return sharers;
}

/* NULL if it has none, besides any that it is filed by already. */
static const scope_demand *choose_demand(const scope_demands *all, const rego_table *sharers)
{
    /* It is refiled in each of its piles, which must not multiply one long list by another. */
    if (all->first_choice && all->first_choice->keys.count > MOST_KEYS_TO_REFILE)
        return NULL;
    const scope_demand *rarest = NULL;
    size_t fewest = SIZE_MAX;
    VECTOR_EACH(demand, &all->demands) {
        size_t most = 0;
        VECTOR_EACH(key, &demand->keys)
            most = size_max(most, *(const size_t *)table_get(sharers, key->spelling));
        if (most < fewest && demand != all->first_choice) {
            fewest = most;
            rarest = demand;
        }
    }
    return rarest;
}

static void file_scope(const index_builder *builder, scope_index *index, uint32_t position,
                       const scope_demand *demand)
{
    rego_arena *arena = builder->arena;
    VECTOR_PUSH(arena, &index->filed[demand->facet], position);
    if (is_of_namespace(demand->facet) && builder->scopes[position].level != SCOPE_NAMESPACED)
        VECTOR_PUSH(arena, &index->outside_namespaces, position);
    VECTOR_EACH(key, &demand->keys) {
        index->lengths[demand->facet][key->form] |= UINT64_C(1) << key->stem_length;
        void **slot = table_slot(&index->piles, key->spelling);
        index_pile *pile = *slot = *slot ? *slot : ARENA_NEW(arena, index_pile);
        if (!pile->positions.count || pile->positions.items[pile->positions.count - 1] != position)
            VECTOR_PUSH(arena, &pile->positions, position);
    }
}

static scope_index *build(const index_builder *builder, const position_vector *positions, bool is_first)
{
    if (positions->count < FEWEST_FILED)
        return NULL;
    rego_table sharers = count_sharers(builder, positions);
    const scope_demand **chosen = ARENA_ARRAY(builder->scratch, const scope_demand *, positions->count);
    size_t filed_count = 0;
    for (size_t i = 0; i < positions->count; i++) {
        scope_demands *all = &builder->demands[positions->items[i]];
        chosen[i] = choose_demand(all, &sharers);
        filed_count += chosen[i] != NULL;
        if (is_first)
            all->first_choice = chosen[i];
    }
    if (filed_count < FEWEST_FILED)
        return NULL;
    scope_index *index = ARENA_NEW(builder->arena, scope_index);
    index->piles.arena = builder->arena;
    for (size_t i = 0; i < positions->count; i++) {
        if (chosen[i])
            file_scope(builder, index, positions->items[i], chosen[i]);
        else
            VECTOR_PUSH(builder->arena, &index->unfiled, positions->items[i]);
    }
    return index;
}

const scope_index *scope_index_new(rego_arena *arena, const rule_scope *scopes, size_t count)
{
    if (count < FEWEST_FILED)
        return NULL;
    SCRATCH_ARENA(scratch);
    index_builder builder = {arena, scratch, scopes, ARENA_ARRAY(scratch, scope_demands, count)};
    position_vector all = {0};
    for (uint32_t position = 0; position < count; position++) {
        builder.demands[position] = find_demands(scratch, &scopes[position]);
        VECTOR_PUSH(scratch, &all, position);
    }
    scope_index *index = build(&builder, &all, true);
    if (!index)
        return NULL;
    TABLE_EACH(entry, &index->piles) {
        index_pile *pile = entry->value;
        pile->finer = build(&builder, &pile->positions, false);
    }
    return index;
}

/* Searching. */

typedef struct {
    const match_facts *facts;
    rego_buffer key;
    position_vector found; /* In any order, some of them more than once. */
} index_search;

static void search_filed(index_search *search, const scope_index *index);

static void take(index_search *search, const position_vector *positions)
{
    VECTOR_EACH(position, positions)
        VECTOR_PUSH(search->key.arena, &search->found, *position);
}

static void look_up(index_search *search, const scope_index *index, scope_facet facet, key_form form,
                    rego_text text, rego_text value)
{
    const index_pile *pile = index->lengths[facet][form]
                                 ? table_get(&index->piles, spell_key(&search->key, facet, form, text, value))
                                 : NULL;
    if (pile)
        take(search, pile->finer ? &pile->finer->unfiled : &pile->positions);
    if (pile && pile->finer)
        search_filed(search, pile->finer);
}

static void search_name(index_search *search, const scope_index *index, scope_facet facet, rego_text name)
{
    if (name.length > LONGEST_NAME) {
        take(search, &index->filed[facet]);
        return;
    }
    look_up(search, index, facet, FORM_EXACT, name, TEXT(""));
    for (key_form form = FORM_START; form <= FORM_INSIDE; form++) {
        for (uint64_t rest = index->lengths[facet][form]; rest; rest &= rest - 1) {
            size_t length = (size_t)__builtin_ctzll(rest);
            if (length > name.length)
                break;
            size_t last = form == FORM_START ? 0 : name.length - length;
            for (size_t start = form == FORM_END ? last : 0; start <= last; start++)
                look_up(search, index, facet, form, text_slice(name, start, start + length), TEXT(""));
        }
    }
}

static void search_labels(index_search *search, const scope_index *index, scope_facet facet,
                          rego_value labels)
{
    for (size_t i = 0; labels.kind == VALUE_OBJECT && i < labels.length; i++) {
        const rego_member *label = &labels.members[i];
        look_up(search, index, facet, FORM_EXACT, value_text(label->key), value_text(label->value));
        look_up(search, index, facet, FORM_ANY_VALUE, value_text(label->key), TEXT(""));
    }
}

static void search_filed(index_search *search, const scope_index *index)
{
    const match_facts *facts = search->facts;
    search_name(search, index, FACET_NAME, facts->name);
    search_name(search, index, FACET_NAME, facts->generate_name);
    if (facts->labels_unknown)
        take(search, &index->filed[FACET_LABELS]);
    else
        search_labels(search, index, FACET_LABELS, facts->labels);
    if (!facts->in_namespace && !facts->is_namespace) {
        take(search, &index->outside_namespaces);
        return;
    }
    search_name(search, index, FACET_NAMESPACE, facts->namespace_name);
    if (facts->namespace_known)
        search_labels(search, index, FACET_NAMESPACE_LABELS, facts->namespace_labels);
    else
        take(search, &index->filed[FACET_NAMESPACE_LABELS]);
}

static int compare_positions(const uint32_t *left, const uint32_t *right)
{
    return (*left > *right) - (*left < *right);
}

static void sort_positions(rego_arena *arena, uint32_t records[], size_t count);
DEFINE_SORT(sort_positions, uint32_t, compare_positions)

position_vector scope_index_search(const scope_index *index, rego_arena *arena, const match_facts *facts,
                                   size_t fact_count)
{
    index_search search = {.key.arena = arena};
    for (search.facts = facts; search.facts < facts + fact_count; search.facts++)
        search_filed(&search, index);
    if (!search.found.count)
        return index->unfiled;
    take(&search, &index->unfiled);
    position_vector found = search.found;
    sort_positions(arena, found.items, found.count);
    found.count = 1;
    VECTOR_EACH(position, &search.found)
        if (*position != found.items[found.count - 1])
            found.items[found.count++] = *position;
    return found;
}
