/* Which requests an API server sends to a webhook, against those that a template needs. */
#include "engine/lint/facts.h"
#include "engine/policy/subresource.h"

enum { STORING_OPERATIONS = OPERATION_CREATE | OPERATION_UPDATE | OPERATION_DELETE };

static bool is_connection(const known_kind *kind)
{
    return !kind->group.length && text_ends_with(kind->name, TEXT("Options"));
}

bool kind_lacks_labels(const known_kind *kind)
{
    return is_connection(kind) || (text_is(kind->group, "autoscaling") && text_is(kind->name, "Scale"));
}

/* A built-in kind with no plural is a subresource's. */
unsigned kind_operations(const known_kind *kind)
{
    if (is_connection(kind))
        return OPERATION_CONNECT;
    if (kind_lacks_labels(kind))
        return OPERATION_UPDATE;
    if (text_is(kind->group, VAP_GROUP))
        return 0;
    return kind->plural.length || (kind->traits & KIND_CUSTOM) ? STORING_OPERATIONS : OPERATION_CREATE;
}

unsigned subresource_operations(rego_text subresource)
{
    const known_subresource *row = subresource_find(TEXT(""), TEXT(""), subresource);
    if (row && !(row->traits & SUBRESOURCE_NEVER_SENT))
        return row->operation;
    return subresource.length ? 0 : STORING_OPERATIONS;
}

bool subresource_lacks_labels(rego_text subresource)
{
    return text_is(subresource, "scale") || subresource_operations(subresource) == OPERATION_CONNECT;
}

static unsigned listed_operations(const policy_template *template)
{
    return template->operations ? template->operations : OPERATION_CREATE | OPERATION_UPDATE;
}

const char *name_operations(rego_arena *arena, unsigned operations, const char *separator)
{
    rego_buffer names = {.arena = arena};
    for (unsigned i = 0; 1U << i <= OPERATION_CONNECT; i++)
        if (operations & 1U << i)
            buffer_format(&names, "%s%s", names.length ? separator : "", operation_names[i]);
    return buffer_string(&names);
}

static const char *advise_listing(rego_arena *arena, unsigned operations)
{
    return arena_format(arena, "give the template's target `operations: [%s]`%s",
                        name_operations(arena, operations, ", "),
                        operations & OPERATION_DELETE ? ", and have any other rule pass over DELETE, or what "
                                                        "violates it can never be deleted"
                                                      : "");
}

static unsigned matched_operations(const policy_linter *linter, const rule_scope *scope)
{
    unsigned operations = 0;
    VECTOR_EACH(entry, &scope->kinds)
        operations |= match_names_unknown_kind(linter, entry) ? STORING_OPERATIONS | OPERATION_CONNECT : 0;
    VECTOR_EACH(kind, &linter->kinds)
        operations |= scope_has_kind(scope, kind->group, kind->name) ? kind_operations(kind) : 0;
    return operations;
}

unsigned template_sent_operations(const policy_linter *linter, const linted_template *linted, bool if_listed)
{
    unsigned operations = 0;
    VECTOR_EACH(each, &linted->constraints)
        if (each->constraint->rule.actions[POINT_WEBHOOK])
            operations |= matched_operations(linter, &each->constraint->rule.scope);
    return if_listed ? operations : operations & listed_operations(linted->template);
}

void report_unsent_operation(policy_linter *linter, const linted_template *linted, rego_span span,
                             unsigned needed)
{
    rego_arena *arena = linter->arena;
    unsigned possible = needed & template_sent_operations(linter, linted, true);
    const char *fix = possible ? advise_listing(arena, possible | listed_operations(linted->template))
                      : needed == OPERATION_CONNECT
                          ? "match what a connection sends, such as PodExecOptions, and list CONNECT in the "
                            "template's `operations`"
                          : "match the kind that is stored, or test another operation";
    linter_add(linter, LINT_WARNING(NEVER_SENT, .span = span, .fix = fix, .is_urgent = true),
               "this is only for %s, which %s", name_operations(arena, needed, " or "),
               possible ? "the webhook is not sent, since the template's `operations` do not list it"
                        : "no request for the matched kinds has");
}

static void check_sent(policy_linter *linter, const policy_template *template, const known_kind *kind,
                       const document_node *node)
{
    unsigned operations = kind_operations(kind);
    if (!operations)
        linter_add(
            linter,
            LINT_WARNING(NEVER_SENT, node_location(node), .is_urgent = true,
                         .fix = "scope the constraint to audit.gatekeeper.sh and gator.gatekeeper.sh with "
                                "scopedEnforcementActions"),
            "an API server never sends a %.*s to a webhook, so in a cluster only an audit sees one",
            TEXT_ARGUMENTS(kind->name));
    else if (!(operations & listed_operations(template)))
        linter_add(linter,
                   LINT_WARNING(
                       NEVER_SENT, node_location(node), .is_urgent = true,
                       .fix = advise_listing(linter->arena, listed_operations(template) |
                                                                (operations & ~(unsigned)OPERATION_DELETE))),
                   "a %.*s is sent only with %s, which the template's `operations` do not list",
                   TEXT_ARGUMENTS(kind->name), name_operations(linter->arena, operations, " or "));
}

void lint_sent_kinds(policy_linter *linter, const linted_constraint *linted)
{
    const policy_constraint *constraint = linted->constraint;
    if (!constraint->code.template || constraint->rule.broken || !constraint->rule.actions[POINT_WEBHOOK])
        return;
    VECTOR_EACH(kind, &linter->kinds) {
        const document_node *node = constraint_kind_node(linted, kind);
        if (node && !(kind->traits & KIND_RETIRED))
            check_sent(linter, constraint->code.template, kind, node);
    }
}
