/* Matches that nothing can meet. */
#include "engine/lint/facts.h"
#include "rego/runtime.h"

#include <ctype.h>

static bool admits(const text_vector *list, rego_text text)
{
    return !list->count || texts_include(list, text);
}

static const known_kind *find_kind(const policy_linter *linter, const text_vector *groups, rego_text name)
{
    const known_kind *found = NULL;
    VECTOR_EACH(kind, &linter->kinds)
        if (text_equal(kind->name, name) && admits(groups, kind->group) &&
            (!found || found->traits & KIND_RETIRED))
            found = kind;
    return found;
}

static bool is_built_in_group(const policy_linter *linter, rego_text group)
{
    VECTOR_EACH(kind, &linter->kinds)
        if (!(kind->traits & KIND_CUSTOM) && text_equal(kind->group, group))
            return true;
    return false;
}

bool may_be_custom_group(const policy_linter *linter, rego_text group)
{
    for (size_t i = 0; i < group.length; i++)
        if (!islower((unsigned char)group.bytes[i]) && !isdigit((unsigned char)group.bytes[i]) &&
            group.bytes[i] != '.' && group.bytes[i] != '-')
            return false;
    return text_contains(group, ".") && !is_built_in_group(linter, group);
}

static bool has_custom_group(const policy_linter *linter, const text_vector *groups)
{
    VECTOR_EACH(group, groups)
        if (may_be_custom_group(linter, *group))
            return true;
    return false;
}

static bool has_built_in_group(const policy_linter *linter, const text_vector *groups)
{
    VECTOR_EACH(group, groups)
        if (is_built_in_group(linter, *group))
            return true;
    return false;
}

bool match_names_unknown_kind(const policy_linter *linter, const match_kinds *entry)
{
    VECTOR_EACH(name, &entry->kinds) {
        if (!find_kind(linter, &entry->groups, *name))
            return true;
        VECTOR_EACH(group, &entry->groups)
            if (may_be_custom_group(linter, *group) && !find_kind(linter, &(text_vector){group, 1, 1}, *name))
                return true;
    }
    return !entry->kinds.count && has_custom_group(linter, &entry->groups);
}

static bool equal_but_for_case(rego_text left, rego_text right)
{
    return left.length && text_equal_ignoring_case(left, right);
}

/* The kind that "pods" or "pod" stands for. */
static const known_kind *find_respelt(const policy_linter *linter, const text_vector *groups, rego_text name)
{
    VECTOR_EACH(kind, &linter->kinds)
        if (admits(groups, kind->group) &&
            (equal_but_for_case(kind->name, name) || equal_but_for_case(kind->plural, name)))
            return kind;
    return NULL;
}

static const known_kind *find_near(const policy_linter *linter, const text_vector *groups, rego_text name)
{
    text_suggestion near = {.wanted = name};
    VECTOR_EACH(kind, &linter->kinds)
        if (admits(groups, kind->group))
            text_suggest(&near, kind->name);
    return near.best.length ? find_kind(linter, groups, near.best) : NULL;
}

static const char *hint_at_kind(policy_linter *linter, const text_vector *groups, const known_kind *meant)
{
    if (!meant)
        return NULL;
    if (admits(groups, meant->group))
        return linter_hint(linter, meant->name);
    return arena_format(linter->arena, "did you mean `{apiGroups: [\"%.*s\"], kinds: [%.*s]}`?",
                        TEXT_ARGUMENTS(meant->group), TEXT_ARGUMENTS(meant->name));
}

typedef struct {
    policy_linter *linter;
    const rule_scope *match;
    const text_vector *groups;
    const document_node *groups_node;
} entry_check;

static const char *show_groups(const entry_check *check)
{
    return render_to_text(check->linter->arena, node_value(check->groups_node)).bytes;
}

static bool is_near_group(const text_vector *groups, rego_text group)
{
    VECTOR_EACH(written, groups) {
        text_suggestion near = {.wanted = *written};
        text_suggest(&near, group);
        if (near.best.length && near.distance == 1)
            return true;
    }
    return false;
}

/* The kind exists, but in none of the entry's groups. */
static void report_wrong_group(const entry_check *check, const document_node *node, const known_kind *kind)
{
    policy_linter *linter = check->linter;
    if (scope_has_kind(check->match, kind->group, kind->name))
        return;
    bool is_certain = !has_custom_group(linter, check->groups);
    if (!is_certain && !is_near_group(check->groups, kind->group))
        return;
    const char *hint = hint_at_kind(linter, check->groups, kind);
    const document_node *blamed =
        has_built_in_group(linter, check->groups) ? node : node_at(check->groups_node, 0);
    linter_add(linter,
               is_certain ? LINT_ERROR(IMPOSSIBLE_MATCH, node_location(blamed), .fix = hint)
                          : LINT_WARNING(UNKNOWN_KIND, node_location(blamed), .fix = hint),
               "%.*s is in the API group \"%.*s\", not in %s, so none is matched", TEXT_ARGUMENTS(kind->name),
               TEXT_ARGUMENTS(kind->group), show_groups(check));
}

static void check_unknown_kind(const entry_check *check, const document_node *node)
{
    policy_linter *linter = check->linter;
    rego_text name = value_text(node->value);
    const text_vector *groups = check->groups;
    bool may_be_custom = has_custom_group(linter, groups);
    const text_vector *searched = may_be_custom ? groups : &(text_vector){0};
    const known_kind *meant = find_respelt(linter, searched, name);
    bool is_no_name = !name.length || !isalpha((unsigned char)name.bytes[0]) || text_contains(name, "*") ||
                      text_contains(name, "/");
    bool is_certain = meant || is_no_name;
    if (!meant)
        meant = find_near(linter, searched, name);
    if (groups->count && !may_be_custom)
        is_certain |= meant || !has_built_in_group(linter, groups) || !isupper((unsigned char)name.bytes[0]);
    const char *hint = hint_at_kind(linter, groups, meant);
    if (is_certain)
        linter_add(linter, LINT_ERROR(IMPOSSIBLE_MATCH, node_location(node), .fix = hint),
                   "nothing has the kind \"%.*s\"%s%s", TEXT_ARGUMENTS(name),
                   groups->count ? " in the API groups " : "", groups->count ? show_groups(check) : "");
    else if (meant || (groups->count && !may_be_custom))
        linter_add(linter, LINT_WARNING(UNKNOWN_KIND, node_location(node), .fix = hint),
                   "\"%.*s\" is no kind that Kubernetes %s serves by default, and no CRD among the inputs "
                   "defines it",
                   TEXT_ARGUMENTS(name), known_kinds_release());
}

static void report_retired(const entry_check *check, const document_node *node, const known_kind *kind,
                           const known_kind *successor)
{
    if (successor && scope_has_kind(check->match, successor->group, successor->name))
        return;
    const char *hint = hint_at_kind(check->linter, check->groups, successor);
    linter_add(check->linter, LINT_WARNING(UNKNOWN_KIND, node_location(node), .fix = hint),
               "Kubernetes no longer serves %.*s in the API group \"%.*s\"", TEXT_ARGUMENTS(kind->name),
               TEXT_ARGUMENTS(kind->group));
}

static void check_kind(const entry_check *check, const document_node *node)
{
    policy_linter *linter = check->linter;
    rego_text name = value_text(node->value);
    const known_kind *here = find_kind(linter, check->groups, name);
    const known_kind *anywhere = find_kind(linter, &(text_vector){0}, name);
    if (!anywhere)
        check_unknown_kind(check, node);
    else if (!here)
        report_wrong_group(check, node, anywhere);
    else if (here->traits & KIND_RETIRED && !has_custom_group(linter, check->groups))
        report_retired(check, node, here, anywhere->traits & KIND_RETIRED ? NULL : anywhere);
}

/* For an entry that matches every kind of its groups. */
static void check_groups(const entry_check *check)
{
    policy_linter *linter = check->linter;
    for (size_t i = 0; i < check->groups->count; i++) {
        rego_text group = check->groups->items[i];
        if (!is_built_in_group(linter, group) && !may_be_custom_group(linter, group))
            linter_add(linter,
                       LINT_ERROR(IMPOSSIBLE_MATCH, node_location(node_at(check->groups_node, i)),
                                  .fix = "the core group is \"\", and a group has no version"),
                       "nothing is in the API group \"%.*s\"", TEXT_ARGUMENTS(group));
    }
}

/* KIND_NAMESPACED and KIND_CLUSTER, as far as the match's kinds may have them. */
static unsigned possible_scopes(const policy_linter *linter, const rule_scope *match)
{
    const unsigned both = KIND_NAMESPACED | KIND_CLUSTER;
    VECTOR_EACH(entry, &match->kinds)
        if (!entry->groups.count || !entry->kinds.count || match_names_unknown_kind(linter, entry))
            return both;
    unsigned scopes = 0;
    VECTOR_EACH(kind, &linter->kinds)
        if (scope_has_kind(match, kind->group, kind->name))
            scopes |= kind->traits & both;
    return scopes;
}

static void check_scope(policy_linter *linter, const rule_scope *match, const document_node *node)
{
    rego_text scope = value_text(node_value(node));
    if (match->level != SCOPE_ANY) {
        bool is_cluster = match->level == SCOPE_CLUSTER;
        if (!(possible_scopes(linter, match) & (is_cluster ? KIND_CLUSTER : KIND_NAMESPACED)))
            linter_add(linter, LINT_ERROR(IMPOSSIBLE_MATCH, node_location(node), .fix = "remove `scope`"),
                       "the scope is %.*s, but every kind that is matched is %s", TEXT_ARGUMENTS(scope),
                       is_cluster ? "namespaced" : "cluster-scoped");
    } else if (scope.length && !text_is(scope, "*")) {
        text_suggestion near = {.wanted = scope};
        text_suggest(&near, TEXT("Cluster"));
        text_suggest(&near, TEXT("Namespaced"));
        linter_add(linter,
                   LINT_ERROR(INVALID_SCOPE, node_location(node), .fix = linter_hint(linter, near.best)),
                   "\"%.*s\" is no scope, so it restricts nothing", TEXT_ARGUMENTS(scope));
    }
}

bool is_namespace_name(rego_text text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!islower((unsigned char)text.bytes[i]) && !isdigit((unsigned char)text.bytes[i]) &&
            text.bytes[i] != '-')
            return false;
    return text.length > 0;
}

static bool may_match_a_namespace(rego_text glob)
{
    bool is_open = text_take_prefix(&glob, TEXT("*"));
    glob.length -= text_ends_with(glob, TEXT("*")) ? 1 : 0;
    return glob.length ? is_namespace_name(glob) : is_open;
}

/* The lists of namespaces let any cluster-scoped object through. */
static void check_namespaces(policy_linter *linter, const rule_scope *match, const document_node *node)
{
    if (!match->namespaces.count && !texts_include(&match->excluded_namespaces, TEXT("*")))
        return;
    const document_node *names = node_field(node, "namespaces");
    bool has_live = false, has_name = false;
    VECTOR_EACH(name, &match->namespaces) {
        has_name |= may_match_a_namespace(*name);
        has_live |= may_match_a_namespace(*name) && !match_any_glob(&match->excluded_namespaces, *name);
    }
    bool is_certain = !has_live && possible_scopes(linter, match) == KIND_NAMESPACED;
    for (size_t i = 0; i < match->namespaces.count; i++)
        if (!may_match_a_namespace(match->namespaces.items[i]))
            linter_add(
                linter,
                (lint_remark){LINT_IMPOSSIBLE_MATCH, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
                              node_location(node_at(names, i)), .is_urgent = true,
                              .fix = "name one namespace in each item, or remove `namespaces` to match all"},
                "no namespace can be called \"%.*s\"", TEXT_ARGUMENTS(match->namespaces.items[i]));
    if (is_certain && has_name)
        linter_add(linter,
                   LINT_ERROR(IMPOSSIBLE_MATCH, node_key_location(names),
                              .fix = "take them out of one of the lists"),
                   "all of these namespaces are in excludedNamespaces too");
    else if (is_certain && !match->namespaces.count)
        linter_add(linter,
                   LINT_WARNING(IMPOSSIBLE_MATCH, node_key_location(node_field(node, "excludedNamespaces")),
                                .fix = "name the namespaces to leave out"),
                   "every namespace is excluded, and every kind that is matched is namespaced");
}

/* What the terms so far leave possible for one label. */
typedef struct {
    bool is_needed;
    bool is_forbidden;
    const text_vector *choices; /* Those of its first In, or NULL. */
    size_t in_count;
    rego_table votes; /* By value, a size_t: how many of the Ins have it, or SIZE_MAX if a NotIn has. */
} label_demands;

static void add_demand(label_demands *demands, const selector_term *term)
{
    demands->is_needed |= term->test == SELECT_IN || term->test == SELECT_EXISTS;
    demands->is_forbidden |= term->test == SELECT_DOES_NOT_EXIST;
    VECTOR_EACH(value, &term->values) {
        void **slot = table_slot(&demands->votes, *value);
        size_t *votes = *slot = *slot ? *slot : ARENA_NEW(demands->votes.arena, size_t);
        *votes = term->test == SELECT_NOT_IN ? SIZE_MAX : *votes + (*votes == demands->in_count);
    }
    if (term->test == SELECT_IN && !demands->in_count++)
        demands->choices = &term->values;
}

static bool can_be_met(const label_demands *demands)
{
    if (demands->is_forbidden || !demands->choices)
        return !(demands->is_forbidden && demands->is_needed);
    VECTOR_EACH(value, demands->choices)
        if (*(const size_t *)table_get(&demands->votes, *value) == demands->in_count)
            return true;
    return false;
}

void lint_selector(policy_linter *linter, const label_selector *selector, const document_node *node)
{
    rego_table labels = {.arena = linter->arena};
    for (size_t i = 0; selector->terms.count > 1 && i < selector->terms.count; i++) {
        void **slot = table_slot(&labels, selector->terms.items[i].key);
        if (!*slot)
            *slot = arena_copy(linter->arena, &(label_demands){.votes.arena = linter->arena}, 1,
                               sizeof(label_demands));
        add_demand(*slot, &selector->terms.items[i]);
    }
    TABLE_EACH(entry, &labels)
        if (!can_be_met(entry->value))
            linter_add(
                linter,
                LINT_WARNING(IMPOSSIBLE_MATCH, node_key_location(node), .is_urgent = true,
                             .fix = "all of a selector's terms must hold: list alternatives in one `In`"),
                "nothing can meet all that this selector asks of the label \"%.*s\"",
                TEXT_ARGUMENTS(entry->key));
}

static void check_unlabelled_kinds(policy_linter *linter, const rule_scope *match, const document_node *node)
{
    if (selector_selects(&match->labels, value_undefined()))
        return;
    VECTOR_EACH(kind, &linter->kinds) {
        bool is_named = false;
        VECTOR_EACH(entry, &match->kinds)
            is_named |= texts_include(&entry->kinds, kind->name) && admits(&entry->groups, kind->group);
        if (is_named && kind_lacks_labels(kind))
            linter_add(
                linter,
                LINT_WARNING(IMPOSSIBLE_MATCH, node_key_location(node), .is_urgent = true,
                             .fix = "match that kind in a constraint that selects by name or namespace"),
                "a %.*s has no labels, not even its owner's, so this selects none",
                TEXT_ARGUMENTS(kind->name));
    }
}

static void check_entry(const entry_check *check, const text_vector *kinds, const document_node *kinds_node)
{
    for (size_t i = 0; i < kinds->count; i++)
        check_kind(check, node_at(kinds_node, i));
    if (!kinds->count)
        check_groups(check);
}

void lint_kinds(policy_linter *linter, match_kinds types, const document_node *groups,
                const document_node *kinds)
{
    check_entry(&(entry_check){linter, &(rule_scope){.kinds = {&types, 1, 1}}, &types.groups, groups},
                &types.kinds, kinds);
}

void lint_scope(policy_linter *linter, const rule_scope *match, const document_node *node)
{
    for (size_t i = 0; i < match->kinds.count; i++) {
        const match_kinds *entry = &match->kinds.items[i];
        const document_node *entry_node = node_at(node_field(node, "kinds"), i);
        check_entry(&(entry_check){linter, match, &entry->groups, node_field(entry_node, "apiGroups")},
                    &entry->kinds, node_field(entry_node, "kinds"));
    }
    check_scope(linter, match, node_field(node, "scope"));
    check_namespaces(linter, match, node);
    check_unlabelled_kinds(linter, match, node_field(node, "labelSelector"));
    lint_selector(linter, &match->labels, node_field(node, "labelSelector"));
    lint_selector(linter, &match->namespace_labels, node_field(node, "namespaceSelector"));
}

const document_node *constraint_match_node(const linted_constraint *linted)
{
    return node_field(node_field(linted->node, "spec"), "match");
}

const document_node *constraint_kind_node(const linted_constraint *linted, const known_kind *kind)
{
    const rule_scope *scope = &linted->constraint->rule.scope;
    for (size_t i = 0; i < scope->kinds.count; i++) {
        const match_kinds *entry = &scope->kinds.items[i];
        for (size_t j = 0; j < entry->kinds.count; j++)
            if (text_equal(entry->kinds.items[j], kind->name) &&
                (!entry->groups.count || texts_include(&entry->groups, kind->group)))
                return node_at(
                    node_field(node_at(node_field(constraint_match_node(linted), "kinds"), i), "kinds"), j);
    }
    return NULL;
}
