/* Takes from a template's flow what the checks against Kubernetes need, and runs them. */
#include "engine/lint/facts.h"

static field_read read_of(rego_arena *arena, const input_place *place, rego_span outer)
{
    field_read read = {place->name, place->is_each,
                       .span = place->first_read.source ? place->first_read : outer};
    VECTOR_EACH(member, &place->members)
        VECTOR_PUSH(arena, &read.inner, read_of(arena, *member, read.span));
    if (place->each)
        VECTOR_PUSH(arena, &read.inner, read_of(arena, place->each, read.span));
    return read;
}

static void check_kinds_read(const template_flow *flow)
{
    const place_tree *tree = &flow->places;
    rego_arena *arena = tree->linter->scratch;
    input_place *review = place_find(tree->input, "review"), *object = place_find(review, "object");
    if (!object)
        return;
    const input_place *replicas = place_find(object, "spec.replicas");
    template_reads reads = {
        tree->linted, read_of(arena, object, tree->linted->template->modules.items[0]->package_span),
        .tests_version = place_find(review, "kind.version") || place_find(review, "requestKind.version") ||
                         place_find(review, "resource.version") || place_find(object, "apiVersion"),
        .limits_replicas = replicas && replicas->first_ordering.source,
        .has_several_rules = flow->violations.count > 1};
    for (const char *const *path = WORDS("kind.kind", "object.kind", "oldObject.kind"); *path; path++) {
        const input_place *kind = place_find(review, *path);
        if (!kind)
            continue;
        reads.tests_any_kind |= kind->is_compared_freely;
        VECTOR_EACH(value, &kind->compared)
            VECTOR_PUSH(arena, &reads.tested_kinds, value_text(*value));
    }
    reads.tests_any_kind |= flow->is_partial || place_find(review, "subResource");
    reads.tests_version |= flow->is_partial;
    lint_kinds_read(tree->linter, &reads);
}

typedef struct {
    const place_tree *tree;
    unsigned sent;
    unsigned named; /* By the Rego, and not sent. */
} operation_check;

static void compare_flows(void *context)
{
    const operation_check *check = context;
    policy_linter *linter = check->tree->linter;
    const linted_template *linted = check->tree->linted;
    template_flow as_sent = flow_follow(linter, linted, check->sent);
    for (unsigned operation = OPERATION_CREATE; operation <= OPERATION_CONNECT; operation <<= 1) {
        if (!(check->named & operation))
            continue;
        template_flow widened = flow_follow(linter, linted, check->sent | operation);
        for (size_t i = 0; i < size_min(as_sent.violations.count, widened.violations.count); i++)
            if (as_sent.violations.items[i].obstacle.source && !widened.violations.items[i].obstacle.source)
                report_unsent_operation(linter, linted, as_sent.violations.items[i].rule->head_span,
                                        operation);
    }
}

/* The Rego is followed again only if it names an operation that is not sent. */
static void check_operations(const place_tree *tree)
{
    const input_place *operation = place_find(tree->input, "review.operation");
    if (!operation)
        return;
    operation_check check = {tree, .sent = template_sent_operations(tree->linter, tree->linted, false)};
    VECTOR_EACH(value, &operation->compared)
        check.named |= operation_parse(value_text(*value)) & ~check.sent;

    /* The same steps have been taken once, so only a caller's limit can end them. */
    budget_status status =
        check.sent && check.named ? budget_run((budget_limits){0}, compare_flows, &check) : BUDGET_OK;
    if (status != BUDGET_OK)
        budget_fail(status);
}

void lint_facts(const template_flow *flow)
{
    bool wants_all = !flow->places.linter->wants_only_grave;
    if (wants_all)
        check_kinds_read(flow);
    if (flow->is_partial)
        return;
    lint_inventory(flow);
    if (wants_all)
        lint_quantities(flow);
    check_operations(&flow->places);
}
