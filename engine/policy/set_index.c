#include "engine/policy/set_private.h"

typedef struct {
    rego_paths *object;
    rego_paths *old_object;
    rego_paths *options;
} request_paths;

/* Never written to: trees are grown only in request_paths, and this is only pointed at. */
static rego_paths everything = {.whole = true};

/* In the order in which an API server writes them, which makes the decoder's search for each one short. */
static const char *const typed_fields[] = {
    "uid",  "kind",      "resource",  "subResource", "requestKind", "requestResource", "requestSubResource",
    "name", "namespace", "operation", "userInfo",    "dryRun"};

static const char *const matched_fields[] = {
    "apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace", "metadata.labels"};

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
        add_field(arena, request, typed_fields[i], &everything);
    rego_paths *review = ARENA_NEW(arena, rego_paths);
    add_field(arena, review, "kind", &everything);
    add_field(arena, review, "apiVersion", &everything);
    add_field(arena, review, "request", request);
    return review;
}

static void cover(rego_arena *arena, request_paths *paths, const policy_constraint *constraint)
{
    const rego_paths *object = paths_member(constraint->review_paths, TEXT("object"));
    paths->object = paths_merge(arena, paths->object, object);
    paths->old_object =
        paths_merge(arena, paths->old_object, paths_member(constraint->review_paths, TEXT("oldObject")));
    if (constraint->existing == EXISTING_ALLOWED)
        paths->old_object = paths_merge(arena, paths->old_object, object);
    paths->options =
        paths_merge(arena, paths->options, paths_member(constraint->review_paths, TEXT("options")));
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
    const char *source = text_to_string(arena, expansion->source);
    paths->object = paths_add(arena, paths->object, source);
    paths->old_object = paths_add(arena, paths->old_object, source);
}

static rego_text find_usual_group(const policy_set *set, const policy_kind *kind, rego_text name)
{
    VECTOR_EACH(index, &kind->constraints)
        VECTOR_EACH(entry, &set->parts.constraints.items[*index]->match.kinds)
            if (entry->groups.count && texts_include(&entry->kinds, name))
                return entry->groups.items[0];
    return TEXT("");
}

static void prepare_shortcut(policy_set *set, policy_kind *kind, rego_text name)
{
    kind->usual_group = find_usual_group(set, kind, name);
    bool *covers = ARENA_ARRAY(&set->arena, bool, kind->constraints.count);
    for (size_t i = 0; i < kind->constraints.count; i++) {
        const policy_match *match = &set->parts.constraints.items[kind->constraints.items[i]]->match;
        covers[i] = match_covers_kind(match, kind->usual_group, name);
    }
    kind->covers_usual_group = covers;
}

static void finish_kind(policy_set *set, policy_kind *kind, rego_text name, const rego_paths *matched)
{
    request_paths paths = start_paths(&set->arena, matched);
    VECTOR_EACH(index, &kind->constraints)
        cover(&set->arena, &paths, set->parts.constraints.items[*index]);
    VECTOR_EACH(expansion, &set->parts.expansions) {
        if (applies_to_kind(*expansion, name)) {
            kind->expands = true;
            cover_expansion(&set->arena, &paths, *expansion);
        }
    }
    prepare_shortcut(set, kind, name);
    kind->object_paths = paths.object;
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
    if (!kind->constraints.count || kind->constraints.items[kind->constraints.count - 1] != index)
        VECTOR_PUSH(arena, &kind->constraints, index);
}

static void list_constraint(policy_set *set, uint32_t index)
{
    const policy_match *match = &set->parts.constraints.items[index]->match;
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
    VECTOR_EACH(constraint, &set->parts.constraints) {
        cover(&set->arena, &paths, *constraint);
        inventory = paths_merge(&set->arena, inventory, (*constraint)->inventory_paths);
    }
    VECTOR_EACH(expansion, &set->parts.expansions)
        cover_expansion(&set->arena, &paths, *expansion);
    /* On DELETE the old object stands in for the object. */
    paths.old_object = paths_merge(&set->arena, paths.old_object, paths.object);
    set->admission_paths = wrap_as_admission(&set->arena, &paths);
    set->inventory_paths = inventory;
}

void set_build_index(policy_set *set)
{
    set->kinds.arena = &set->arena;
    VECTOR_EACH(constraint, &set->parts.constraints)
        VECTOR_EACH(entry, &(*constraint)->match.kinds)
            add_kinds(set, &entry->kinds);
    VECTOR_EACH(expansion, &set->parts.expansions)
        VECTOR_EACH(target, &(*expansion)->apply_to)
            add_kinds(set, &target->kinds);
    for (uint32_t index = 0; index < set->parts.constraints.count; index++)
        list_constraint(set, index);

    rego_paths *matched = NULL;
    for (size_t i = 0; i < COUNT_OF(matched_fields); i++)
        matched = paths_add(&set->arena, matched, matched_fields[i]);
    TABLE_EACH(entry, &set->kinds)
        finish_kind(set, entry->value, entry->key, matched);
    /* No list of kinds holds a star, so it stands for any name that none holds. */
    finish_kind(set, &set->other_kinds, TEXT("*"), matched);
    find_general_paths(set, matched);
}
