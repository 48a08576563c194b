/* A manifest that names no namespace is reviewed in `default`. This finds out whether another would have
 * changed its verdict, by deciding again each rule that can tell namespaces apart. */
#include "engine/review/review_private.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-"

/* A rule that mentions more names than this is taken to depend on them. */
enum { MOST_NAMES = 256 };

static unsigned violated_actions(const review_verdict *verdict, const policy_rule *rule)
{
    unsigned actions = 0;
    VECTOR_EACH(finding, &verdict->findings)
        actions |= finding->rule == rule && !finding->is_error && !finding->exemption ? finding->actions : 0;
    return actions;
}

/* The actions of what the rule finds if the manifest is in that namespace, and its scope covers that. */
static unsigned try_namespace(review_state *review, const policy_rule *rule, rego_text name,
                              namespace_supposition supposition)
{
    rego_arena *arena = review->arena;
    arena_mark start = arena_save(arena);
    review_subject subject = *review->unmutated;
    subject.namespace_name = name;
    subject.object = object_with(arena, subject.object, "metadata.namespace", value_string(name));
    subject.review = object_with(arena, subject.review, "object", subject.object);
    subject.review = object_with(arena, subject.review, "namespace", value_string(name));
    review_options options = {.point = review->options->point, .now = review->options->now, .only = rule};
    review_state trial = {.set = review->set,
                          .inventory = review->inventory,
                          .arena = arena,
                          .subject = &subject,
                          .unmutated = &subject,
                          .supposition = supposition,
                          .options = &options,
                          .inquiry = review->inquiry,
                          .fetches = review->fetches,
                          .data = review->data,
                          .ignores_namespace_scope = true};
    review_run(&trial);
    review->verdict.is_waiting |= trial.verdict.is_waiting;
    unsigned actions = violated_actions(&trial.verdict, rule);
    VECTOR_EACH(task, &trial.tasks)
        actions |= rule->reads.namespace_object ? task->actions : 0;
    arena_rewind(arena, start);
    return actions;
}

typedef struct {
    rego_arena *arena;
    text_vector names;
    bool mentions_namespace;
} name_search;

static void add_names_in(name_search *search, rego_text literal)
{
    for (size_t at = 0;
         !text_contains(literal, " ") && at < literal.length && search->names.count <= MOST_NAMES; at++) {
        rego_text name = text_slice(literal, at, at + text_span(literal, at, NAME_BYTES));
        if (name.length && !texts_include(&search->names, name))
            VECTOR_PUSH(search->arena, &search->names, name);
        at += name.length;
    }
}

/* The words that a rule could compare a namespace with: those of its parameters and of its code's string
 * literals, patterns included. A literal with a space in it is a message. */
static void find_names(name_search *search, rego_value definition)
{
    for (size_t i = 0; i < value_count(definition); i++)
        find_names(search, value_item_at(definition, i));
    rego_text text = value_text(definition);
    search->mentions_namespace |= text_contains(text, "namespace");
    add_names_in(search, text);
    for (size_t at = 0; at < text.length; at++) {
        if (text.bytes[at] != '"' && text.bytes[at] != '`' && text.bytes[at] != '\'')
            continue;
        size_t end = text_find(text, text_slice(text, at, at + 1), at + 1);
        if (end != TEXT_NOT_FOUND)
            add_names_in(search, text_slice(text, at + 1, end));
    }
}

static bool may_read_namespace(const policy_rule *rule)
{
    const rego_paths *metadata =
        paths_member(paths_member(rule->reads.request, TEXT("object")), TEXT("metadata"));
    return paths_member(rule->reads.request, TEXT("namespace")) || paths_member(metadata, TEXT("namespace"));
}

/* The other unplaced manifests would move with this one, but they stay where they are in the inventory. So a
 * rule that reads that is tried only beside the objects that name their own namespace. */
static text_vector names_to_try(const review_state *review, const policy_rule *rule)
{
    name_search search = {.arena = review->arena};
    if (may_read_namespace(rule) || (rule_is_native(rule) && rule->reads.inventory))
        find_names(&search, rule->definition);
    text_vector names = {0};
    if (!search.mentions_namespace && !(rule_is_native(rule) && rule->reads.inventory))
        return names;
    if (!rule->reads.inventory) {
        VECTOR_PUSH(review->arena, &search.names, TEXT("any-other-namespace"));
        return search.names;
    }
    rego_value placed = value_at(review->data, "inventory.namespace");
    for (size_t i = 0; i < value_count(placed) && i <= MOST_NAMES; i++)
        VECTOR_PUSH(review->arena, &names, value_text(value_key_at(placed, i)));
    return names;
}

static bool is_scoped_by_namespace(const review_state *review, const policy_rule *rule)
{
    const policy_config *config = review->set->parts.config;
    return scope_tells_namespaces_apart(&rule->scope) || rule->reads.namespace_object ||
           (config && !rule_is_native(rule) &&
            config->excluded_namespaces[review_process(review->subject, review->options->point)].count);
}

/* The actions that the rule takes in some namespaces and not in others. */
static unsigned find_doubtful_actions(review_state *review, const policy_rule *rule)
{
    bool is_scoped = is_scoped_by_namespace(review, rule);
    bool is_mutated_by_namespace = review->set->mutates_by_namespace;
    text_vector names = names_to_try(review, rule);
    if (!is_scoped && !names.count && !is_mutated_by_namespace)
        return 0;
    if (names.count > MOST_NAMES)
        return review_actions(review, rule);
    rego_text own = review->subject->namespace_name;
    unsigned somewhere = try_namespace(review, rule, own, NAMESPACE_FITS_ALL);
    unsigned everywhere = is_scoped ? 0 : somewhere;
    if (is_mutated_by_namespace) {
        unsigned actions = try_namespace(review, rule, own, NAMESPACE_FITS_NONE);
        somewhere |= actions;
        everywhere &= actions;
    }
    VECTOR_EACH(name, &names) {
        unsigned actions = try_namespace(review, rule, *name, NAMESPACE_FITS_ALL);
        somewhere |= actions;
        everywhere &= actions;
    }
    return somewhere & ~everywhere;
}

static void add_error(review_state *review, review_outcome *outcome)
{
    outcome->has_error = true;
    if (outcome->kind != OUTCOME_VIOLATED)
        outcome->kind = OUTCOME_ERROR;
    VECTOR_PUSH(review->arena, &review->verdict.findings,
                {.rule = outcome->rule,
                 .outcome = outcome,
                 .is_error = true,
                 .actions = review_actions(review, outcome->rule),
                 .stated_action = outcome->rule->stated_action,
                 .message = TEXT("the verdict depends on the namespace, and the object names none: say where "
                                 "it goes with --namespace")});
    review->verdict.error_count++;
}

void review_doubt_namespace(review_state *review)
{
    unsigned failing = ~review->options->tolerated_actions;
    bool *is_tried = ARENA_ZEROED(review->arena, bool, review->set->parts.rules.count);
    VECTOR(review_outcome *) doubtful = {0};
    for (size_t i = review->verdict.outcomes.count; i--;) {
        review_outcome *outcome = &review->verdict.outcomes.items[i];
        if (is_tried[outcome->rule_index] || outcome->match == MISS_KINDS || outcome->has_error)
            continue;
        is_tried[outcome->rule_index] = true;
        if (find_doubtful_actions(review, outcome->rule) & failing)
            VECTOR_PUSH(review->arena, &doubtful, outcome);
        else if (violated_actions(&review->verdict, outcome->rule) & failing)
            return; /* It fails wherever it goes. */
    }
    while (doubtful.count)
        add_error(review, doubtful.items[--doubtful.count]);
}
