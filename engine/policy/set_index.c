/* A set's rules by the kind that they match, and what reviewing each kind can read. */
#include "engine/policy/set_private.h"

typedef struct {
    rego_paths *object;
    rego_paths *old_object;
    rego_paths *options;
} request_paths;

/* Trees are grown only in request_paths, so nothing writes through this. */
#define EVERYTHING ((rego_paths *)&paths_everything)

/* In the order in which an API server writes them, which makes the decoder's search for each one short. */
static const char *const typed_fields[] = {
    "uid",  "kind",      "resource",  "subResource", "requestKind", "requestResource", "requestSubResource",
    "name", "namespace", "operation", "userInfo",    "dryRun"};

static const char *const matched_fields[] = {
    "apiVersion",      "kind",        "metadata.name", "metadata.generateName", "metadata.namespace",
    "metadata.labels", "metadata.uid"};

static void add_field(rego_arena *arena, rego_paths *parent, const char *name, rego_paths *paths)
{
    if (paths)
        VECTOR_PUSH(arena, &parent->fields, {text_of(name), paths});
}

static const rego_paths *wrap_as_admission(rego_arena *arena, const request_paths *paths)
{
    rego_paths *request = ARENA_NEW(arena, rego_paths);
    add_field(arena, request, "object", paths->object);
    add_field(arena, request, "oldObject", paths->old_object);
    add_field(arena, request, "options", paths->options);
    for (size_t i = 0; i < COUNT_OF(typed_fields); i++)
        add_field(arena, request, typed_fields[i], EVERYTHING);
    rego_paths *review = ARENA_NEW(arena, rego_paths);
    add_field(arena, review, "kind", EVERYTHING);
    add_field(arena, review, "apiVersion", EVERYTHING);
    add_field(arena, review, "request", request);
    return review;
}

static void cover(rego_arena *arena, request_paths *paths, const policy_rule *rule)
{
    const rego_paths *object = paths_member(rule->reads.request, TEXT("object"));
    paths->object = paths_merge(arena, paths->object, object);
    paths->old_object =
        paths_merge(arena, paths->old_object, paths_member(rule->reads.request, TEXT("oldObject")));
    if (rule_allows_existing(rule))
        paths->old_object = paths_merge(arena, paths->old_object, object);
    paths->options = paths_merge(arena, paths->options, paths_member(rule->reads.request, TEXT("options")));
}

static request_paths start_paths(rego_arena *arena, const rego_paths *matched)
{
    return (request_paths){paths_merge(arena, NULL, matched), paths_merge(arena, NULL, matched), NULL};
}

static bool applies_to_kind(const policy_expansion *expansion, rego_text kind)
{
    VECTOR_EACH(target, &expansion->apply_to)
        if (texts_include(&target->kinds, kind))
            return true;
    return false;
}

static void cover_expansion(rego_arena *arena, request_paths *paths, const policy_expansion *expansion)
{
    paths->object = paths_add(arena, paths->object, expansion->source);
    paths->old_object = paths_add(arena, paths->old_object, expansion->source);
}

static rego_text find_usual_group(const policy_set *set, const policy_kind *kind, rego_text name)
{
    VECTOR_EACH(index, &kind->rules)
        VECTOR_EACH(entry, &set->parts.rules.items[*index]->scope.kinds)
            if (entry->groups.count && texts_include(&entry->kinds, name))
                return entry->groups.items[0];
    return TEXT("");
}

static void prepare_shortcut(policy_set *set, policy_kind *kind, rego_text name)
{
    kind->usual_group = find_usual_group(set, kind, name);
    match_shortcut *shortcuts = ARENA_ARRAY(&set->arena, match_shortcut, kind->rules.count);
    const rule_scope *previous = NULL;
    for (uint32_t i = 0; i < kind->rules.count; i++) {
        const rule_scope *scope = &set->parts.rules.items[kind->rules.items[i]]->scope;
        shortcuts[i] = (match_shortcut){.covers_usual_group = scope_has_kind(scope, kind->usual_group, name),
                                        .first_alike = previous && scopes_agree_beyond_kind(previous, scope)
                                                           ? shortcuts[i - 1].first_alike
                                                           : i};
        previous = scope;
    }
    kind->shortcuts = shortcuts;
}

static void index_scopes(policy_set *set, policy_kind *kind)
{
    SCRATCH_ARENA(scratch);
    rule_scope *scopes = ARENA_ARRAY(scratch, rule_scope, kind->rules.count);
    for (size_t i = 0; i < kind->rules.count; i++) {
        const policy_rule *rule = set->parts.rules.items[kind->rules.items[i]];
        scopes[i] = rule->scope;
        kind->selects_labels |= rule->scope.labels.terms.count > 0;
        /* Without CREATE it may be skipped before its code runs, and a skip is counted. */
        if (rule->tested_namespace_labels.terms.count &&
            scope_has_operation(&rule->scope, OPERATION_CREATE, 0)) {
            scopes[i].namespace_labels = rule->tested_namespace_labels;
            kind->tests_namespace_labels = true;
        }
    }
    kind->rule_scopes = scope_index_new(&set->arena, scopes, kind->rules.count);
}

static void finish_kind(policy_set *set, policy_kind *kind, rego_text name, const rego_paths *matched)
{
    request_paths paths = start_paths(&set->arena, matched);
    VECTOR_EACH(index, &kind->rules)
        cover(&set->arena, &paths, set->parts.rules.items[*index]);
    VECTOR_EACH(expansion, &set->parts.expansions) {
        if (applies_to_kind(*expansion, name)) {
            kind->expands = true;
            cover_expansion(&set->arena, &paths, *expansion);
        }
    }
    prepare_shortcut(set, kind, name);
    index_scopes(set, kind);
    rego_paths *mutated = paths_merge(&set->arena, set_list_mutators(set, kind, name), matched);
    kind->object_paths = kind->mutators.count
                             ? paths_merge(&set->arena, paths_merge(&set->arena, NULL, mutated), paths.object)
                             : paths.object;
    /* The annotations are for noting what was done. */
    mutated = paths_add(&set->arena, mutated, "metadata.annotations");
    kind->mutation_paths = wrap_as_admission(&set->arena, &(request_paths){mutated, mutated, NULL});
    if (kind->workload)
        paths.object =
            paths_add(&set->arena, paths_merge(&set->arena, NULL, paths.object), kind->workload->source);
    kind->admission_paths = wrap_as_admission(&set->arena, &paths);
}

static void add_kinds(policy_set *set, const text_vector *names)
{
    VECTOR_EACH(name, names) {
        void **slot = table_slot(&set->kinds, *name);
        if (!*slot)
            *slot = ARENA_NEW(&set->arena, policy_kind);
    }
}

static void list_under(rego_arena *arena, policy_kind *kind, uint32_t index)
{
    if (!kind->rules.count || kind->rules.items[kind->rules.count - 1] != index)
        VECTOR_PUSH(arena, &kind->rules, index);
}

static void list_rule(policy_set *set, uint32_t index)
{
    const rule_scope *match = &set->parts.rules.items[index]->scope;
    bool every_kind = !match->kinds.count;
    VECTOR_EACH(entry, &match->kinds) {
        every_kind |= !entry->kinds.count;
        VECTOR_EACH(name, &entry->kinds)
            list_under(&set->arena, table_get(&set->kinds, *name), index);
    }
    if (!every_kind)
        return;
    list_under(&set->arena, &set->other_kinds, index);
    TABLE_EACH(entry, &set->kinds)
        list_under(&set->arena, entry->value, index);
}

static void find_general_paths(policy_set *set, const rego_paths *matched)
{
    request_paths paths = start_paths(&set->arena, matched);
    rego_paths *inventory = NULL;
    VECTOR_EACH(rule, &set->parts.rules) {
        cover(&set->arena, &paths, *rule);
        set->has_native_rules |= rule_is_native(*rule);
        set->asks_api_paths |= (*rule)->reads.api_paths;
        set->asks_providers |= (*rule)->reads.providers;
        inventory = paths_merge(&set->arena, inventory, (*rule)->reads.inventory);
    }
    VECTOR_EACH(expansion, &set->parts.expansions)
        cover_expansion(&set->arena, &paths, *expansion);
    VECTOR_EACH(workload, &set->workloads)
        cover_expansion(&set->arena, &paths, *workload);
    /* On DELETE the old object stands in for the object. */
    paths.old_object = paths_merge(&set->arena, paths.old_object, paths.object);
    set->admission_paths = wrap_as_admission(&set->arena, &paths);
    set->inventory_paths = inventory;
}

void set_build_index(policy_set *set)
{
    set->kinds.arena = &set->arena;
    VECTOR_EACH(rule, &set->parts.rules)
        VECTOR_EACH(entry, &(*rule)->scope.kinds)
            add_kinds(set, &entry->kinds);
    VECTOR_EACH(expansion, &set->parts.expansions)
        VECTOR_EACH(target, &(*expansion)->apply_to)
            add_kinds(set, &target->kinds);
    VECTOR_EACH(mutator, &set->parts.mutators) {
        /* A Namespace's own labels are what a namespaceSelector sees, so it gets an index of its own. */
        if (mutator_added_label(*mutator).length)
            add_kinds(set, &(text_vector){&TEXT("Namespace"), 1, 0});
        VECTOR_EACH(target, &(*mutator)->apply_to)
            add_kinds(set, &target->types.kinds);
    }
    VECTOR_EACH(workload, &set->workloads) {
        const text_vector *names = &(*workload)->apply_to.items[0].kinds;
        add_kinds(set, names);
        ((policy_kind *)table_get(&set->kinds, names->items[0]))->workload = *workload;
    }
    for (uint32_t index = 0; index < set->parts.rules.count; index++)
        list_rule(set, index);

    rego_paths *matched = NULL;
    for (size_t i = 0; i < COUNT_OF(matched_fields); i++)
        matched = paths_add(&set->arena, matched, matched_fields[i]);
    TABLE_EACH(entry, &set->kinds)
        finish_kind(set, entry->value, entry->key, matched);
    /* No list of kinds holds a star, so it stands for any name that none holds. */
    finish_kind(set, &set->other_kinds, TEXT("*"), matched);
    find_general_paths(set, matched);
}
