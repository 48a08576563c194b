/* What is wrong with one step of a path in CEL, or with the operands of one call. */
#include "engine/lint/cel_private.h"
#include "engine/lint/constants.h"

/* Paths. */

static void report_unknown(const cel_follower *state, const abstract_value *holders, rego_span span,
                           rego_text name)
{
    text_suggestion near = {.wanted = name};
    bool is_list = false, is_parameter = false;
    VECTOR_EACH(holder, &holders->places) {
        is_parameter |= (*holder)->is_parameter;
        VECTOR_EACH(each, &(*holder)->shapes) {
            shape_field field;
            is_list |= shape_form_of(each->shape) == FORM_LIST;
            for (size_t cursor = 0; shape_next_field(each->shape, &cursor, &field);)
                text_suggest(&near, field.name);
        }
    }
    /* Only a near miss is surely a mistake, since a newer Kubernetes may have any other name. */
    const char *fix = is_list && !near.best.length ? "it is a list: read its items, with .all() or .exists()"
                                                   : linter_hint(state->linter, near.best);
    linter_add(state->linter,
               (lint_remark){is_parameter ? LINT_UNDECLARED_PARAMETER : LINT_UNKNOWN_PATH,
                             near.best.length ? SEVERITY_ERROR : SEVERITY_WARNING, .span = span, .fix = fix,
                             .is_urgent = true},
               "`%.*s` is never there: %s has no field `%.*s`", TEXT_ARGUMENTS(span_text(span)),
               is_parameter ? "the schema" : "what the policy matches", TEXT_ARGUMENTS(name));
}

static const char *describe_failure(const cel_follower *state)
{
    return state->linted->policy->ignores_errors ? "passes unchecked, under failurePolicy Ignore"
                                                 : "fails with \"no such key\"";
}

void cel_check_step(cel_follower *state, const abstract_value *holders, const abstract_value *found,
                    rego_span span, rego_text name, const presence_fact *known)
{
    bool holder_exists = false, exists = false, is_safe = found->is_optional;
    VECTOR_EACH(holder, &holders->places)
        holder_exists |= (*holder)->shapes.count > 0;
    VECTOR_EACH(member, &found->places) {
        exists |= (*member)->shapes.count > 0;
        is_safe |= (*member)->is_certain || (*member)->is_open || facts_include(known, *member);
    }
    const cel_place *only = found->places.count == 1 ? found->places.items[0] : NULL;
    if (exists && is_safe && only && only->lacking_type.length && !only->is_open && !found->is_optional &&
        !facts_include(known, only))
        VECTOR_PUSH(state->arena, &state->partial_reads, only);
    if (holder_exists && !exists)
        report_unknown(state, holders, span, name);
    else if (exists && !is_safe)
        linter_add(state->linter, LINT_WARNING(UNGUARDED_FIELD, .span = span),
                   "`%.*s` may be absent, and then this %s", TEXT_ARGUMENTS(span_text(span)),
                   describe_failure(state));
}

void cel_check_partial_reads(const cel_follower *state)
{
    if (state->linted->template || state->reads.tests_any_kind || state->reads.tested_kinds.count ||
        state->inputs[CEL_OBJECT]->has_versions)
        return;
    VECTOR_EACH(each, &state->partial_reads)
        linter_add(state->linter,
                   LINT_WARNING(UNGUARDED_FIELD, .span = (*each)->first_read,
                                .fix = "test object.kind first, or give each kind a policy of its own"),
                   "`%.*s` is absent from every %.*s, and then this %s",
                   TEXT_ARGUMENTS(span_text((*each)->first_read)), TEXT_ARGUMENTS((*each)->lacking_type),
                   describe_failure(state));
}

/* Types and values. */

static rego_span node_span(const cel_follower *state, const cel_node *node)
{
    return (rego_span){state->source, node->span.start, node->span.end};
}

rego_value cel_constant_of(const cel_node *node)
{
    int kind = node->kind == NODE_CONSTANT ? (int)node->value.kind : 0;
    if (kind == CEL_UINT || kind == CEL_DOUBLE)
        return value_integer(0);
    return kind == CEL_BOOL || kind == CEL_INT || kind == CEL_STRING ? node->value : value_undefined();
}

static void add_to_domain(const cel_follower *state, field_domain *domain, const cel_place *own)
{
    const cel_place *field = own->parent && !own->name.bytes ? own->parent : own;
    VECTOR_EACH(each, &own->shapes) {
        bool is_placed = false;
        value_shape member;
        for (size_t i = 0; field->parent && i < field->parent->shapes.count; i++) {
            value_shape holder = field->parent->shapes.items[i].shape;
            if (!field->name.bytes || !shape_member(holder, field->name, &member))
                continue;
            domain_add(state->arena, domain, holder, field->name, each->shape);
            is_placed = true;
        }
        if (!is_placed)
            domain_add(state->arena, domain, SHAPE("any"), TEXT(""), each->shape);
    }
}

/* It holds nothing if nothing is known. */
static field_domain domain_of(cel_follower *state, const cel_node *node, const abstract_value *value)
{
    field_domain domain = {0};
    if (cel_is_operation(node)) {
        domain = (field_domain){1U << VALUE_STRING, .is_not_quantity = true};
        for (const char *const *name = operation_names; operation_parse(text_of(*name)); name++)
            VECTOR_PUSH(state->arena, &domain.values, value_string(text_of(*name)));
    }
    if (!value->is_exact || value->items.count)
        return domain;
    VECTOR_EACH(each, &value->places) {
        state->steps += (*each)->shapes.count;
        add_to_domain(state, &domain, *each);
    }
    for (size_t i = 0; domain.kinds && i < value->defaults.count; i++)
        VECTOR_PUSH(state->arena, &domain.values, value->defaults.items[i]);
    return domain;
}

/* A default of another type makes that type possible, but says nothing of the field. */
static bool is_default(const abstract_value *value, rego_value constant)
{
    VECTOR_EACH(each, &value->defaults)
        if (each->kind == constant.kind && value_equal(*each, constant))
            return true;
    return false;
}

/* `subject` is compared with each of the nodes. */
static void check_equality(cel_follower *state, const cel_node *subject, const abstract_value *value,
                           cel_node *const *others, size_t count)
{
    field_domain domain = domain_of(state, subject, value);
    for (size_t i = 0; domain.kinds && i < count; i++) {
        rego_value constant = cel_constant_of(others[i]);
        if (value->places.count && cel_is_objects_field(state, value->places.items[0], "kind")) {
            state->reads.tests_any_kind |= !value_is_defined(constant);
            VECTOR_PUSH(state->arena, &state->reads.tested_kinds, value_text(constant));
        }
        if (value_is_defined(constant) && !is_default(value, constant))
            lint_constant(state->linter, (lint_remark){.span = node_span(state, others[i])},
                          span_text(node_span(state, subject)), &domain, constant);
    }
}

static void check_membership(cel_follower *state, const cel_node *call, const abstract_value *operands)
{
    const cel_node *collection = node_operand(call, 1);
    cel_items listed = cel_list_items(state->arena, collection);
    if (listed.count) {
        check_equality(state, node_operand(call, 0), &operands[0], listed.items, listed.count);
        return;
    }
    state->reads.tests_any_kind |=
        operands[0].places.count && cel_is_objects_field(state, operands[0].places.items[0], "kind");
    if (domain_of(state, collection, &operands[1]).kinds != 1U << VALUE_ARRAY)
        return;
    abstract_value items = abstract_step(state, operands[1], (rego_text){0});
    field_domain domain = domain_of(state, collection, &items);
    const char *subject =
        arena_format(state->arena, "%.*s[_]", TEXT_ARGUMENTS(span_text(node_span(state, collection))));
    lint_constant(state->linter, (lint_remark){.span = node_span(state, node_operand(call, 0))},
                  text_of(subject), &domain, cel_constant_of(node_operand(call, 0)));
}

static void check_fields_agree(cel_follower *state, const cel_node *call, const abstract_value *operands)
{
    unsigned left = domain_of(state, node_operand(call, 0), &operands[0]).kinds,
             right = domain_of(state, node_operand(call, 1), &operands[1]).kinds;
    if (left && right && !(left & right) && !operands[0].defaults.count && !operands[1].defaults.count)
        linter_add(state->linter,
                   LINT_WARNING(TYPE_MISMATCH, .span = node_span(state, call), .is_urgent = true),
                   "this compares %s with %s", domain_describe(state->arena, left),
                   domain_describe(state->arena, right));
}

static bool check_quantity(cel_follower *state, const cel_node *node, const abstract_value *value)
{
    field_domain domain = domain_of(state, node, value);
    if (!domain.kinds || domain.is_not_quantity)
        return false;
    linter_add(
        state->linter,
        LINT_WARNING(MISREAD_QUANTITY, .span = node_span(state, node),
                     .fix = "read it with quantity(), and compare with .compareTo() or .isGreaterThan()"),
        "`%.*s` is a quantity such as \"500m\" or \"1Gi\", and this does not read its suffix",
        TEXT_ARGUMENTS(span_text(node_span(state, node))));
    return true;
}

static void check_ordering(cel_follower *state, const cel_node *call, const abstract_value *operands)
{
    for (size_t i = 0; i < 2; i++) {
        VECTOR_EACH(each, &operands[i].places)
            (*each)->is_ordered = true;
        rego_value constant = cel_constant_of(node_operand(call, 1 - i));
        unsigned kinds = domain_of(state, node_operand(call, i), &operands[i]).kinds;
        if (!check_quantity(state, node_operand(call, i), &operands[i]) && kinds &&
            value_is_defined(constant) && !(kinds & 1U << constant.kind))
            linter_add(state->linter,
                       LINT_WARNING(TYPE_MISMATCH, .span = node_span(state, call), .is_urgent = true),
                       "this orders %s against %s, which is an error", domain_describe(state->arena, kinds),
                       domain_describe(state->arena, 1U << constant.kind));
    }
}

static void check_texts(cel_follower *state, const cel_node *call, const abstract_value *operands)
{
    for (size_t i = 0; i < call->operands.count; i++) {
        rego_span span = node_span(state, node_operand(call, i));
        unsigned kinds = domain_of(state, node_operand(call, i), &operands[i]).kinds;
        if (kinds && !(kinds & 1U << VALUE_STRING))
            linter_add(state->linter,
                       LINT_WARNING(WRONG_ARGUMENT, .span = span, .is_urgent = true,
                                    .fix = kinds == 1U << VALUE_ARRAY
                                               ? "test its items, with .all(), .exists() or `in`"
                                               : NULL),
                       "`%.*s` is %s, and %.*s() takes a string", TEXT_ARGUMENTS(span_text(span)),
                       domain_describe(state->arena, kinds), TEXT_ARGUMENTS(call->name));
    }
}

void cel_check_call(cel_follower *state, const cel_node *call, const abstract_value *operands)
{
    cel_node *const *nodes = call->operands.items;
    if (call->kind == NODE_EQUAL || call->kind == NODE_NOT_EQUAL) {
        check_equality(state, nodes[0], &operands[0], nodes + 1, 1);
        check_equality(state, nodes[1], &operands[1], nodes, 1);
        check_fields_agree(state, call, operands);
    } else if (text_is(call->name, "@in")) {
        check_membership(state, call, operands);
    } else if (words_include(WORDS("_<_", "_<=_", "_>_", "_>=_"), call->name)) {
        check_ordering(state, call, operands);
        check_fields_agree(state, call, operands);
    } else if (words_include(WORDS("int", "uint", "double"), call->name)) {
        (void)check_quantity(state, nodes[0], &operands[0]);
    } else if (words_include(
                   WORDS("startsWith", "endsWith", "contains", "matches", "lowerAscii", "upperAscii"),
                   call->name)) {
        check_texts(state, call, operands);
    }
}
