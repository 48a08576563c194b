#include "engine/policy/exemption.h"

/* Matching. */

bool exempted_policy_names(const exempted_policy *policy, const policy_rule *rule)
{
    const policy_resource *owner = rule->owner;
    if (!rule_can_be_exempted(rule) || !text_is(policy->kind, owner->kind_name) ||
        !text_is(policy->name, owner->name))
        return false;
    rego_text home = owner->kind->is_namespaced ? object_metadata(owner->object, "namespace") : TEXT("");
    return (!home.length || text_equal(home, policy->namespace_name)) &&
           (!policy->rule.length || !rule_part(rule).length || text_equal(policy->rule, rule_part(rule)));
}

/* A namespaced policy sees only its own namespace, so the object says where the policy is, even when the
 * policy's file does not. */
static bool names_violation(const exempted_policy *policy, const exemption_case *violation)
{
    if (policy->namespace_name.length &&
        (violation->is_unplaced || !text_equal(policy->namespace_name, violation->facts.namespace_name)))
        return false;
    return !policy->rule.length || rule_part(violation->rule).length ||
           texts_include(&policy->forms, value_text(value_field(violation->details, "rule")));
}

static match_result test_scope(const rule_scope *scope, const exemption_case *violation)
{
    const match_facts *facts = &violation->facts;
    bool names_namespaces = scope->namespaces.count || scope->excluded_namespaces.count ||
                            value_is_defined(scope->namespace_labels.written);
    if (names_namespaces && !facts->in_namespace)
        return MISS_SCOPE;
    if (violation->is_unplaced && scope_tells_namespaces_apart(scope))
        return MISS_NAMESPACES;
    if (facts->labels_unknown && scope->labels.terms.count)
        return MISS_LABEL_SELECTOR;
    return scope_test(scope, facts);
}

/* The index. Its namespaces lead to shelves, whose entries are filed by the stem of their `name`. */

/* It stands for any namespace, and is no namespace's name. */
#define ANYWHERE "*"

/* An exemption with more policies and more namespaces than this is filed under ANYWHERE, so that the index
 * does not grow with their product. */
enum { MOST_CROSSED = 16 };

enum { LONGEST_STEM = 63 };

typedef struct {
    const policy_exemption *exemption;
    const exempted_policy *policy;
} index_entry;

typedef VECTOR(index_entry) entry_vector;

typedef struct {
    rego_table stems;
    uint64_t stem_lengths; /* A bit for each. */
} index_shelf;

/* What every name that the glob matches starts with. */
static rego_text stem_of(rego_text glob)
{
    size_t star = text_find(glob, TEXT("*"), 0);
    return text_slice(glob, 0, size_min(star == TEXT_NOT_FOUND ? glob.length : star, LONGEST_STEM));
}

static void file_under(exemption_index *index, rego_text namespace_name, index_entry entry)
{
    rego_arena *arena = index->namespaces.arena;
    void **slot = table_slot(&index->namespaces, namespace_name);
    index_shelf *shelf = *slot = *slot ? *slot : ARENA_NEW(arena, index_shelf);
    shelf->stems.arena = arena;
    rego_text stem = stem_of(entry.exemption->scope.name);
    slot = table_slot(&shelf->stems, stem);
    entry_vector *entries = *slot = *slot ? *slot : ARENA_NEW(arena, entry_vector);
    VECTOR_PUSH(arena, entries, entry);
    shelf->stem_lengths |= UINT64_C(1) << stem.length;
}

static void add_entry(exemption_index *index, index_entry entry)
{
    const policy_exemption *exemption = entry.exemption;
    if (!index->all.count || index->all.items[index->all.count - 1] != exemption)
        VECTOR_PUSH(index->namespaces.arena, &index->all, exemption);
    index->selects_namespaces |= value_is_defined(exemption->scope.namespace_labels.written);
    const text_vector *names = &exemption->scope.namespaces;
    bool is_exact = names->count && size_min(names->count, exemption->policies.count) <= MOST_CROSSED;
    for (size_t i = 0; is_exact && i < names->count; i++)
        is_exact = !text_contains(names->items[i], "*");
    if (!is_exact)
        file_under(index, TEXT(ANYWHERE), entry);
    for (size_t i = 0; is_exact && i < names->count; i++)
        file_under(index, names->items[i], entry);
}

typedef VECTOR(size_t) position_vector;

const exemption_index **exemptions_index(rego_arena *arena, const exemption_vector *exemptions,
                                         const rule_vector *rules)
{
    SCRATCH_ARENA(scratch);
    rego_table by_owner = {.arena = scratch};
    for (size_t i = 0; i < rules->count; i++) {
        void **slot = table_slot(&by_owner, text_of(rules->items[i]->owner->name));
        position_vector *positions = *slot = *slot ? *slot : ARENA_NEW(scratch, position_vector);
        VECTOR_PUSH(scratch, positions, i);
    }
    exemption_index **indexes = ARENA_ZEROED(arena, exemption_index *, rules->count);
    VECTOR_EACH(exemption, exemptions) {
        VECTOR_EACH(policy, &(*exemption)->policies) {
            const position_vector *positions = table_get(&by_owner, policy->name);
            for (size_t i = 0; positions && i < positions->count; i++) {
                size_t at = positions->items[i];
                if (!exempted_policy_names(policy, rules->items[at]))
                    continue;
                indexes[at] = indexes[at] ? indexes[at] : ARENA_NEW(arena, exemption_index);
                indexes[at]->namespaces.arena = arena;
                add_entry(indexes[at], (index_entry){*exemption, policy});
            }
        }
    }
    return (const exemption_index **)indexes;
}

static bool outlasts(const policy_exemption *exemption, const policy_exemption *other)
{
    if (!other || exemption->end != other->end)
        return !other || exemption->end > other->end;
    return strcmp(exemption->resource.name, other->resource.name) < 0;
}

static void consider(index_entry entry, const exemption_case *violation, int64_t now,
                     exemption_choice *choice)
{
    const policy_exemption *exemption = entry.exemption;
    bool has_expired = exemption_has_expired(exemption, now);
    const policy_exemption **best = has_expired ? &choice->expired : &choice->covering;
    if (!outlasts(exemption, *best) || !names_violation(entry.policy, violation))
        return;
    if (exemption->users.count &&
        !(violation->user.length && match_any_glob(&exemption->users, violation->user)))
        return;
    match_result result = test_scope(&exemption->scope, violation);
    choice->needs_namespace |= result == MATCH_NEEDS_NAMESPACE && !has_expired;
    if (result == MATCH_HIT)
        *best = exemption;
}

static void search_shelf(const index_shelf *shelf, const exemption_case *violation, int64_t now,
                         exemption_choice *choice)
{
    rego_text name = violation->facts.name.length ? violation->facts.name : violation->facts.generate_name;
    for (uint64_t rest = shelf ? shelf->stem_lengths : 0; rest; rest &= rest - 1) {
        size_t length = (size_t)__builtin_ctzll(rest);
        const entry_vector *entries =
            length <= name.length ? table_get(&shelf->stems, text_slice(name, 0, length)) : NULL;
        for (size_t j = 0; entries && j < entries->count; j++)
            consider(entries->items[j], violation, now, choice);
    }
}

exemption_choice exemptions_choose(const exemption_index *index, const exemption_case *violation, int64_t now)
{
    exemption_choice choice = {0};
    search_shelf(table_get(&index->namespaces, violation->facts.namespace_name), violation, now, &choice);
    search_shelf(table_get(&index->namespaces, TEXT(ANYWHERE)), violation, now, &choice);
    return choice;
}
