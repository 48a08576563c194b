/* Keys that the Rego looks up and that are never there. */
#include "engine/lint/flow.h"

enum { NAMED_KINDS_LIMIT = 6 };

/* How the template tells kinds apart. */
typedef struct {
    bool any;
    bool of_matched_kind;
    bool of_unknown_kind;
} kind_tests;

typedef struct {
    const place_tree *tree;
    policy_linter *linter;
    kind_tests tests;
    rego_table excused;      /* By term: the keys in a lib's definitions that are for other callers. */
    bool reads_matched_kind; /* Something more than the fields that every kind has. */
} path_check;

static void note_kind_tests(path_check *check, const char *path)
{
    const input_place *place = place_find(check->tree->input, path);
    if (!place)
        return;
    check->tests.any |= place->is_compared_freely || place->compared.count;
    VECTOR_EACH(value, &place->compared) {
        bool is_known = false;
        VECTOR_EACH(kind, &check->linter->kinds)
            is_known |= text_equal(kind->name, value_text(*value));
        check->tests.of_unknown_kind |= !is_known;
        VECTOR_EACH(kind, &check->tree->matched)
            check->tests.of_matched_kind |= text_equal((*kind)->name, value_text(*value));
    }
}

static bool reads_own_field(const input_place *place)
{
    if (!place)
        return false;
    VECTOR_EACH(each, &place->members) {
        const input_place *member = *each;
        if (member->is_missing || text_is(member->name, "metadata") || text_is(member->name, "kind") ||
            text_is(member->name, "apiVersion"))
            continue;
        if (!text_is(member->name, "spec") || reads_own_field(member))
            return true;
    }
    return place->each != NULL;
}

static const char *name_matched_kinds(const path_check *check)
{
    rego_arena *arena = check->linter->arena;
    text_vector names = {0};
    VECTOR_EACH(kind, &check->tree->matched)
        if (!texts_include(&names, (*kind)->name))
            VECTOR_PUSH(arena, &names, (*kind)->name);
    if (names.count > NAMED_KINDS_LIMIT)
        return "any of the kinds that are matched";
    rego_buffer list = {.arena = arena};
    for (size_t i = 0; i < names.count; i++)
        buffer_format(&list, "%s%.*s",
                      !i                    ? ""
                      : i + 1 < names.count ? ", "
                                            : " or ",
                      TEXT_ARGUMENTS(names.items[i]));
    return buffer_string(&list);
}

/* A field of the same name one level further down, as in `input.review.metadata`. */
static const char *hint_at_deeper(const path_check *check, const input_place *place)
{
    rego_arena *arena = check->linter->arena;
    if (place->realm == REALM_INPUT && (text_is(place->name, "metadata") || text_is(place->name, "spec")))
        return arena_format(arena, "did you mean `input.review.object.%.*s`?", TEXT_ARGUMENTS(place->name));
    shape_field field;
    value_shape inner;
    VECTOR_EACH(shape, &place->parent->shapes)
        for (size_t cursor = 0; shape_next_field(*shape, &cursor, &field);)
            if (shape_form_of(field.shape) == FORM_RECORD && !shape_is_open(field.shape) &&
                shape_member(field.shape, place->name, &inner))
                return arena_format(arena, "did you mean `%.*s.%.*s`?", TEXT_ARGUMENTS(field.name),
                                    TEXT_ARGUMENTS(place->name));
    return NULL;
}

static const char *hint_at_form(const path_check *check, const input_place *place)
{
    rego_arena *arena = check->linter->arena;
    const input_place *parent = place->parent;
    if (place_has_form(parent, FORM_RECORD))
        return hint_at_deeper(check, place);
    if (place_has_form(parent, FORM_LIST))
        return arena_format(arena, "it is a list: did you mean `%s[_].%.*s`?", place_path(arena, parent),
                            TEXT_ARGUMENTS(place->name));
    return arena_format(arena, "`%s` is a single value, with nothing inside it", place_path(arena, parent));
}

static bool is_in_metadata(const input_place *place)
{
    while (!place->parent->is_resource)
        place = place->parent;
    return text_is(place->name, "metadata");
}

/* Another kind has the path. That is a mistake unless the template is written for several. */
static void report_other_kind(const path_check *check, const key_use *use, lint_remark remark)
{
    const input_place *place = use->place;
    bool is_deliberate = check->tests.any || use->is_optional;
    if (check->tests.of_matched_kind || (is_deliberate && check->reads_matched_kind))
        return;
    rego_arena *arena = check->linter->arena;
    remark.severity = is_deliberate || check->reads_matched_kind ? SEVERITY_WARNING : SEVERITY_ERROR;
    remark.fix = text_is(place->owner->name, "Pod")
                     ? "Pod has it: match Pods, and the workloads that make them are checked too"
                     : arena_format(arena, "%.*s has it: match that kind, or read the path that this one has",
                                    TEXT_ARGUMENTS(place->owner->name));
    linter_add(check->linter, remark, "`%s` does not exist in %s", place_path(arena, place),
               name_matched_kinds(check));
}

static void report_in_object(const path_check *check, const key_use *use, lint_remark remark, bool is_near)
{
    const place_tree *tree = check->tree;
    const input_place *place = use->place;
    const char *path = place_path(check->linter->arena, place);
    if (is_in_metadata(place)) {
        linter_add(check->linter, remark, "`%s` does not exist in any kind", path);
    } else if (tree->matches_any) {
        if (is_near)
            linter_add(check->linter, LINT_WARNING(UNLIKELY_PATH, .span = remark.span, .fix = remark.fix),
                       "`%s` exists in no kind of Kubernetes %s", path, known_kinds_release());
    } else if (place->owner &&
               !(is_near && !place->parent->owner && !check->tests.any && !check->reads_matched_kind)) {
        report_other_kind(check, use, remark);
    } else if (is_near || !(tree->matches_retired || check->tests.of_unknown_kind)) {
        const known_kind *owner = place->parent->owner;
        linter_add(check->linter, remark, "`%s` does not exist in %s", path,
                   owner ? text_to_string(check->linter->arena, owner->name) : name_matched_kinds(check));
    }
}

static rego_text nearest_name(const path_check *check, const input_place *place)
{
    if (place->is_each)
        return TEXT("");
    if (place->parent == check->tree->input && text_is(place->name, "request"))
        return TEXT("review");
    if (place->parent == check->tree->input &&
        (text_is(place->name, "params") || text_is(place->name, "constraint")))
        return TEXT("parameters");
    return place_suggest(place->parent, place->name);
}

/* Functions of libs. One that has several definitions may serve callers in other templates too. */

typedef struct {
    const rego_table *uses; /* Each key_use, by its term. */
    VECTOR(const ast_term *) missing;
    bool has_found;
} definition_survey;

static bool survey_key(const ast_term *term, void *context)
{
    definition_survey *survey = context;
    const key_use *use = table_get(survey->uses, term_key(&term));
    survey->has_found |= use && use->is_found;
    if (use && use->place && !use->is_found)
        VECTOR_PUSH(survey->uses->arena, &survey->missing, term);
    return true;
}

static void excuse_definitions(path_check *check, const rego_table *uses, const ast_module *library)
{
    rego_table served = {.arena = uses->arena};
    definition_survey *surveys = ARENA_ZEROED(uses->arena, definition_survey, library->rules.count);
    for (size_t i = 0; i < library->rules.count; i++) {
        const ast_rule *rule = library->rules.items[i];
        surveys[i].uses = uses;
        if (rule->kind == AST_RULE_FUNCTION)
            ast_walk_rule(rule, survey_key, &surveys[i]);
        if (surveys[i].has_found && !surveys[i].missing.count)
            *table_slot(&served, value_text(rule->path.items[0]->value)) = check;
    }
    for (size_t i = 0; i < library->rules.count; i++)
        if (table_get(&served, value_text(library->rules.items[i]->path.items[0]->value)))
            VECTOR_EACH(term, &surveys[i].missing)
                *table_slot(&check->excused, term_key(term)) = check;
}

static void excuse_libraries(path_check *check, const template_flow *flow)
{
    const policy_template *template = check->tree->linted->template;
    rego_table uses = {.arena = check->linter->scratch};
    VECTOR_EACH(use, &flow->keys)
        if (template->modules.count > 1)
            *table_slot(&uses, term_key(&(*use)->term)) = *use;
    for (size_t i = 1; i < template->modules.count; i++)
        excuse_definitions(check, &uses, template->modules.items[i]);
}

static void check_use(const path_check *check, const key_use *use)
{
    policy_linter *linter = check->linter;
    const input_place *place = use->place;
    rego_text near = nearest_name(check, place);

    /* One name of a list may be meant for another lookup; and the Rego may ask for the type first. */
    if (use->is_indirect &&
        (!near.length || place->owner || place_find(place->parent, text_to_string(linter->arena, near))))
        return;
    if (!near.length && (place->parent->is_type_tested ||
                         (table_get(&check->excused, term_key(&use->term)) && !hint_at_form(check, place))))
        return;
    lint_remark remark = {.code = LINT_UNKNOWN_PATH,
                          .severity = near.length || !(use->is_optional || use->is_in_library)
                                          ? SEVERITY_ERROR
                                          : SEVERITY_WARNING,
                          .span = use->literal->span,
                          .fix = near.length ? linter_hint(linter, near) : hint_at_form(check, place)};
    const char *path = place_path(linter->arena, place);
    /* A newer Kubernetes may have added the field, unless it is a near miss or belongs somewhere else. */
    remark.is_urgent = remark.severity == SEVERITY_ERROR && !near.length && !remark.fix && !place->owner &&
                       place->realm != REALM_PARAMETERS && place->parent != check->tree->input;
    if (remark.is_urgent)
        remark.severity = SEVERITY_WARNING;
    switch (place->realm) {
    case REALM_OBJECT:
        report_in_object(check, use, remark, near.length > 0);
        break;
    case REALM_PARAMETERS:
        remark.code = LINT_UNDECLARED_PARAMETER;
        linter_add(linter, remark, "`%s` is not in the template's schema, so it is always undefined", path);
        break;
    case REALM_INPUT:
        remark.code = LINT_UNKNOWN_INPUT;
        linter_add(linter, remark, "`%s` does not exist, so it is always undefined", path);
        break;
    case REALM_INVENTORY:
        linter_add(linter, remark, "`%s` does not exist in the inventory", path);
        break;
    }
}

void lint_paths(const template_flow *flow)
{
    if (!flow->keys.count)
        return;
    const place_tree *tree = &flow->places;
    path_check check = {.tree = tree,
                        .linter = tree->linter,
                        .excused.arena = tree->linter->scratch,
                        .reads_matched_kind = reads_own_field(place_find(tree->input, "review.object"))};
    excuse_libraries(&check, flow);
    note_kind_tests(&check, "review.kind.kind");
    note_kind_tests(&check, "review.object.kind");
    note_kind_tests(&check, "review.oldObject.kind");
    VECTOR_EACH(use, &flow->keys)
        if ((*use)->place && !(*use)->is_found)
            check_use(&check, *use);
}
