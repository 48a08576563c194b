/* Each value that comes from an input is a place, which knows its possible shapes. A test such as has() makes
 * facts: the places that are there whenever it is true, and those whenever it is false. && and || pass their
 * operands' facts to each other in both directions, since either operand can absorb the other's error. */
#include "engine/lint/cel.h"

#include "engine/cel/library.h"
#include "engine/lint/constants.h"
#include "engine/lint/facts.h"
#include "engine/object/known_fields.h"
#include "engine/object/server_fields.h"

/* Variables are followed at each use, which a hostile policy can make exponential. */
enum { MOST_STEPS = 200000 };

typedef struct {
    value_shape shape;
    const server_record *record; /* May be NULL. */
} known_shape;

typedef struct place {
    const struct place *parent;
    rego_text name; /* Its bytes are NULL if it stands for any item. */
    VECTOR(known_shape) shapes;
    bool is_resource;
    bool is_parameter;
    bool is_open;    /* It may have a shape that is not among those. */
    bool is_certain; /* It is there whenever its parent is. */
    VECTOR(struct place *) members;
    rego_span first_read;
    bool is_ordered;
} place;

/* The places that are known to be there. */
typedef struct fact {
    const place *present;
    const struct fact *next;
} fact;

/* What is known of a value. */
typedef struct {
    VECTOR(place *) places;
    VECTOR(place *) items; /* Of a list that the expression made. */
    const fact *of_items;  /* What its filter saw to. */
    const fact *if_true;
    const fact *if_false;
    bool is_optional; /* It has had a "?" step, so the steps after it cannot fail either. */
    bool is_exact;    /* It is one of `places`, a list of `items`, or one of `defaults`. */
    value_vector defaults;
} abstract_value;

typedef struct {
    policy_linter *linter;
    const linted_cel *linted;
    rego_arena *arena;
    place *inputs[CEL_INPUT_COUNT];
    place *parameters;
    abstract_value *locals;
    const rego_source *source; /* Of the expression under way. NULL in a dialect's own. */
    bool is_quiet;             /* Only its facts are wanted. */
    size_t steps;
    template_reads reads;
} follower;

static abstract_value follow(follower *state, const cel_node *node, const fact *known);

/* Facts. */

static bool is_known(const fact *known, const place *wanted)
{
    for (; known; known = known->next)
        if (known->present == wanted)
            return true;
    return false;
}

static const fact *with_fact(follower *state, const fact *known, const place *present)
{
    state->steps++;
    return is_known(known, present) ? known
                                    : arena_copy(state->arena, &(fact){present, known}, 1, sizeof(fact));
}

static const fact *both(follower *state, const fact *known, const fact *more)
{
    for (; more; more = more->next)
        known = with_fact(state, known, more->present);
    return known;
}

static const fact *in_common(follower *state, const fact *left, const fact *right)
{
    const fact *common = NULL;
    for (; left; left = left->next)
        common = is_known(right, left->present) ? with_fact(state, common, left->present) : common;
    return common;
}

/* Places. */

/* Validation demands these, or a default that depends on other fields supplies them. */
static bool is_always_given(const place *holder, value_shape shape, rego_text name)
{
    if (holder->is_resource)
        return words_include(WORDS("apiVersion", "kind", "metadata", "spec"), name) ||
               (text_is(shape.type, "PodTemplate") && text_is(name, "template"));
    if (holder->parent && holder->parent->is_resource && text_is(holder->name, "metadata"))
        return words_include(WORDS("name", "namespace", "uid", "creationTimestamp"), name);
    return shape_requires(shape, name);
}

static void add_member_shape(const follower *state, place *member, known_shape outer)
{
    const place *holder = member->parent;
    known_shape inner = {.record = outer.record};
    bool is_certain = true;
    if (!member->name.bytes) {
        inner.shape = shape_item(outer.shape);
    } else if (holder->is_resource && words_include(WORDS("apiVersion", "kind", "metadata"), member->name)) {
        inner =
            (known_shape){text_is(member->name, "metadata") ? SHAPE("ObjectMeta") : SHAPE("string"), NULL};
    } else if (!shape_member(outer.shape, member->name, &inner.shape)) {
        return;
    } else if (shape_form_of(outer.shape) == FORM_RECORD) {
        is_certain = server_field_is_certain(outer.record, member->name, &inner.record) ||
                     is_always_given(holder, outer.shape, member->name);
    } else {
        is_certain = shape_form_of(outer.shape) == FORM_ANY; /* Nothing is known, so nothing is said. */
    }
    member->is_certain |= is_certain;
    VECTOR_EACH(each, &member->shapes)
        if (each->record == inner.record && text_equal(each->shape.type, inner.shape.type) &&
            value_identical(each->shape.schema, inner.shape.schema))
            return;
    VECTOR_PUSH(state->arena, &member->shapes, inner);
}

/* It returns the same place each time. */
static place *member_of(follower *state, place *holder, rego_text name)
{
    state->steps += holder->members.count / 8;
    VECTOR_EACH(known, &holder->members)
        if (!(*known)->name.bytes == !name.bytes && text_equal((*known)->name, name))
            return *known;
    place *member = ARENA_NEW(state->arena, place);
    *member = (place){holder, name, .is_parameter = holder->is_parameter,
                      .is_open = holder->is_open && !(holder->is_resource && text_is(name, "metadata"))};
    VECTOR_EACH(outer, &holder->shapes)
        add_member_shape(state, member, *outer);
    VECTOR_PUSH(state->arena, &holder->members, member);
    return member;
}

/* A PodTemplate has its `template` where a ReplicationController's spec has, and with the same defaults. */
static const server_record *record_of(rego_value api_version, rego_text kind)
{
    bool is_template = value_is_text(api_version, "v1") && text_is(kind, "PodTemplate");
    rego_member type[] = {
        {VALUE_TEXT("apiVersion"), api_version},
        {VALUE_TEXT("kind"), value_string(is_template ? TEXT("ReplicationController") : kind)}};
    const server_record *record = server_record_of(value_sorted_object(type, COUNT_OF(type)));
    if (is_template)
        (void)server_field_is_certain(record, TEXT("spec"), &record);
    return record;
}

static place *resource_place(const follower *state, const cel_subject *subject)
{
    place *root = ARENA_NEW(state->arena, place);
    *root = (place){.is_resource = true, .is_open = subject->is_open || !subject->kinds.count};
    VECTOR_EACH(each, &subject->kinds) {
        const known_kind *kind = *each;
        const char *api_version = arena_format(state->arena, "%.*s%s%.*s", TEXT_ARGUMENTS(kind->group),
                                               kind->group.length ? "/" : "", TEXT_ARGUMENTS(kind->version));
        VECTOR_PUSH(state->arena, &root->shapes,
                    {kind->shape, record_of(value_string(text_of(api_version)), kind->name)});
    }
    if (root->is_open)
        VECTOR_PUSH(state->arena, &root->shapes, {SHAPE("any"), NULL});
    return root;
}

static abstract_value at_place(const follower *state, place *where)
{
    abstract_value value = {.is_exact = where != NULL};
    if (where)
        VECTOR_PUSH(state->arena, &value.places, where);
    return value;
}

static abstract_value either(follower *state, abstract_value left, abstract_value right)
{
    abstract_value joined = {.of_items = both(state, left.of_items, right.of_items),
                             .is_optional = left.is_optional || right.is_optional,
                             .is_exact = left.is_exact && right.is_exact};
    for (const abstract_value *side = &left; side; side = side == &left ? &right : NULL) {
        state->steps += side->places.count + side->items.count + side->defaults.count;
        VECTOR_EACH(each, &side->defaults)
            VECTOR_PUSH(state->arena, &joined.defaults, *each);
        VECTOR_EACH(each, &side->places)
            VECTOR_PUSH(state->arena, &joined.places, *each);
        VECTOR_EACH(each, &side->items)
            VECTOR_PUSH(state->arena, &joined.items, *each);
    }
    return joined;
}

/* Findings. */

static rego_span span_of(const follower *state, const cel_node *path, const cel_step *step)
{
    return (rego_span){state->source, node_operand(path, 0)->span.start, step->span.end};
}

static void report_unknown(const follower *state, const abstract_value *holders, rego_span span,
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

static void check_step(const follower *state, const abstract_value *holders, const abstract_value *found,
                       rego_span span, rego_text name, const fact *known)
{
    bool holder_exists = false, exists = false, is_safe = found->is_optional;
    VECTOR_EACH(holder, &holders->places)
        holder_exists |= (*holder)->shapes.count > 0;
    VECTOR_EACH(member, &found->places) {
        exists |= (*member)->shapes.count > 0;
        is_safe |= (*member)->is_certain || (*member)->is_open || is_known(known, *member);
    }
    if (holder_exists && !exists)
        report_unknown(state, holders, span, name);
    else if (exists && !is_safe && !state->linted->is_only_for_paths)
        linter_add(state->linter, LINT_WARNING(UNGUARDED_FIELD, .span = span),
                   "`%.*s` may be absent, and then this %s", TEXT_ARGUMENTS(span_text(span)),
                   state->linted->policy->ignores_errors ? "passes unchecked, under failurePolicy Ignore"
                                                         : "fails with \"no such key\"");
}

/* Types and values. */

static rego_span node_span(const follower *state, const cel_node *node)
{
    return (rego_span){state->source, node->span.start, node->span.end};
}

/* As the value that an object would hold; undefined for any other node. */
static rego_value constant_of(const cel_node *node)
{
    int kind = node->kind == NODE_CONSTANT ? (int)node->value.kind : 0;
    if (kind == CEL_UINT || kind == CEL_DOUBLE)
        return value_integer(0);
    return kind == CEL_BOOL || kind == CEL_INT || kind == CEL_STRING ? node->value : value_undefined();
}

static void add_to_domain(const follower *state, field_domain *domain, const place *own)
{
    const place *field = own->parent && !own->name.bytes ? own->parent : own;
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
static field_domain domain_of(follower *state, const cel_node *node, const abstract_value *value)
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

static bool is_objects(const follower *state, const place *own, const char *name)
{
    return own->parent == state->inputs[CEL_OBJECT] && text_is(own->name, name);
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
static void check_equality(follower *state, const cel_node *subject, const abstract_value *value,
                           cel_node *const *others, size_t count)
{
    field_domain domain = domain_of(state, subject, value);
    for (size_t i = 0; domain.kinds && i < count; i++) {
        rego_value constant = constant_of(others[i]);
        if (value->places.count && is_objects(state, value->places.items[0], "kind")) {
            state->reads.tests_any_kind |= !value_is_defined(constant);
            VECTOR_PUSH(state->arena, &state->reads.tested_kinds, value_text(constant));
        }
        if (value_is_defined(constant) && !is_default(value, constant))
            lint_constant(state->linter, (lint_remark){.span = node_span(state, others[i])},
                          span_text(node_span(state, subject)), &domain, constant);
    }
}

static abstract_value step_into(follower *state, abstract_value holder, rego_text name);

static void check_membership(follower *state, const cel_node *call, const abstract_value *operands)
{
    const cel_node *collection = node_operand(call, 1);
    cel_items listed = cel_list_items(state->arena, collection);
    if (listed.count) {
        check_equality(state, node_operand(call, 0), &operands[0], listed.items, listed.count);
        return;
    }
    state->reads.tests_any_kind |=
        operands[0].places.count && is_objects(state, operands[0].places.items[0], "kind");
    if (domain_of(state, collection, &operands[1]).kinds != 1U << VALUE_ARRAY)
        return;
    abstract_value items = step_into(state, operands[1], (rego_text){0});
    field_domain domain = domain_of(state, collection, &items);
    const char *subject =
        arena_format(state->arena, "%.*s[_]", TEXT_ARGUMENTS(span_text(node_span(state, collection))));
    lint_constant(state->linter, (lint_remark){.span = node_span(state, node_operand(call, 0))},
                  text_of(subject), &domain, constant_of(node_operand(call, 0)));
}

static void check_fields_agree(follower *state, const cel_node *call, const abstract_value *operands)
{
    unsigned left = domain_of(state, node_operand(call, 0), &operands[0]).kinds,
             right = domain_of(state, node_operand(call, 1), &operands[1]).kinds;
    if (left && right && !(left & right) && !operands[0].defaults.count && !operands[1].defaults.count)
        linter_add(state->linter,
                   LINT_WARNING(TYPE_MISMATCH, .span = node_span(state, call), .is_urgent = true),
                   "this compares %s with %s", domain_describe(state->arena, left),
                   domain_describe(state->arena, right));
}

static bool check_quantity(follower *state, const cel_node *node, const abstract_value *value)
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

static void check_ordering(follower *state, const cel_node *call, const abstract_value *operands)
{
    for (size_t i = 0; i < 2; i++) {
        VECTOR_EACH(each, &operands[i].places)
            (*each)->is_ordered = true;
        rego_value constant = constant_of(node_operand(call, 1 - i));
        unsigned kinds = domain_of(state, node_operand(call, i), &operands[i]).kinds;
        if (!check_quantity(state, node_operand(call, i), &operands[i]) && kinds &&
            value_is_defined(constant) && !(kinds & 1U << constant.kind))
            linter_add(state->linter,
                       LINT_WARNING(TYPE_MISMATCH, .span = node_span(state, call), .is_urgent = true),
                       "this orders %s against %s, which is an error", domain_describe(state->arena, kinds),
                       domain_describe(state->arena, 1U << constant.kind));
    }
}

static void check_texts(follower *state, const cel_node *call, const abstract_value *operands)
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

static void check_call(follower *state, const cel_node *call, const abstract_value *operands)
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

/* Expressions. */

static abstract_value step_into(follower *state, abstract_value holder, rego_text name)
{
    abstract_value found = {.is_optional = holder.is_optional, .is_exact = holder.is_exact};
    VECTOR_EACH(each, &holder.places)
        VECTOR_PUSH(state->arena, &found.places, member_of(state, *each, name));
    for (size_t i = 0; !name.bytes && i < holder.items.count; i++)
        VECTOR_PUSH(state->arena, &found.places, holder.items.items[i]);
    return found;
}

static const fact *with_places(follower *state, const fact *known, const abstract_value *value)
{
    VECTOR_EACH(each, &value->places)
        known = with_fact(state, known, *each);
    return known;
}

static abstract_value follow_path(follower *state, const cel_node *path, const fact *known)
{
    abstract_value value = follow(state, node_operand(path, 0), known);
    const fact *reached = value.if_true;
    if (node_operand(path, 0)->kind == NODE_INPUT && node_operand(path, 0)->slot == CEL_REQUEST &&
        words_include(WORDS("kind", "requestKind", "resource", "subResource"), path->steps.items[0].name))
        state->reads.tests_any_kind = state->reads.tests_version = true;
    VECTOR_EACH(step, &path->steps) {
        if (step->index)
            (void)follow(state, step->index, known);
        abstract_value found = step_into(state, value, step->name);
        found.is_optional |=
            step->is_optional || (path->is_test && step + 1 == path->steps.items + path->steps.count);
        if (step->name.bytes && state->source && !state->is_quiet)
            check_step(state, &value, &found, span_of(state, path, step), step->name, known);
        VECTOR_EACH(each, &found.places)
            if (state->source && !(*each)->first_read.source)
                (*each)->first_read = span_of(state, path, step);
        reached = with_places(state, reached, &found);
        value = found;
    }
    if (path->is_test)
        return (abstract_value){.if_true = reached};
    value.if_true = value.is_optional ? reached : NULL; /* For .hasValue(). */
    return value;
}

static abstract_value follow_logic(follower *state, const cel_node *node, const fact *known)
{
    bool is_and = node->kind == NODE_AND, was_quiet = state->is_quiet;
    size_t count = node->operands.count;
    const fact **going_on = ARENA_ARRAY(state->arena, const fact *, count), *all = NULL, *settling = NULL;
    state->is_quiet = true;
    for (size_t i = 0; i < count; i++) {
        abstract_value value = follow(state, node_operand(node, i), known);
        const fact *own = is_and ? value.if_false : value.if_true;
        all = both(state, all, going_on[i] = is_and ? value.if_true : value.if_false);
        settling = i ? in_common(state, settling, own) : own;
    }
    state->is_quiet = was_quiet;
    for (size_t i = 0; !was_quiet && i < count; i++) {
        const fact *others = known;
        for (size_t j = 0; j < count && state->steps < MOST_STEPS; j++)
            others = j == i ? others : both(state, others, going_on[j]);
        (void)follow(state, node_operand(node, i), others);
    }
    return (abstract_value){.if_true = is_and ? all : settling, .if_false = is_and ? settling : all};
}

static abstract_value follow_choice(follower *state, const cel_node *node, const fact *known)
{
    abstract_value test = follow(state, node_operand(node, 0), known);
    abstract_value yes = follow(state, node_operand(node, 1), both(state, known, test.if_true));
    abstract_value no = follow(state, node_operand(node, 2), both(state, known, test.if_false));
    abstract_value value = either(state, yes, no);
    if (node_operand(node, 2)->kind == NODE_CONSTANT && value_is_false(node_operand(node, 2)->value))
        value.if_true = both(state, test.if_true, yes.if_true);
    return value;
}

static abstract_value follow_call(follower *state, const cel_node *call, const fact *known)
{
    abstract_value operands[CEL_ARITY_LIMIT] = {0};
    for (size_t i = 0; i < call->operands.count; i++)
        operands[i] = follow(state, node_operand(call, i), known);
    if (state->source && !state->is_quiet)
        check_call(state, call, operands);
    if (call->kind == NODE_NOT)
        return (abstract_value){.if_true = operands[0].if_false, .if_false = operands[0].if_true};
    if (text_is(call->name, "hasValue"))
        return (abstract_value){.if_true = operands[0].if_true};
    if (text_is(call->name, "@in") && node_operand(call, 0)->kind == NODE_CONSTANT &&
        node_operand(call, 0)->value.kind == CEL_STRING) {
        abstract_value member = step_into(state, operands[1], value_text(node_operand(call, 0)->value));
        return (abstract_value){.if_true = with_places(state, NULL, &member)};
    }
    if (!words_include(WORDS("dyn", "_+_", "or", "orValue", "value"), call->name))
        return (abstract_value){0};
    abstract_value value = either(state, operands[0], operands[1]);
    value.is_optional &= text_is(call->name, "or");
    if (call->operands.count == 1)
        value.is_exact = operands[0].is_exact;

    /* Lists keep their items when they are joined, but a sum or a longer string is a new value. */
    for (size_t i = 0; text_is(call->name, "_+_") && i < value.places.count; i++)
        value.is_exact &= value.places.items[i]->shapes.count &&
                          shape_form_of(value.places.items[i]->shapes.items[0].shape) == FORM_LIST;
    value.is_exact &= !text_is(call->name, "_+_") || !value.defaults.count;
    return value;
}

static abstract_value follow_macro(follower *state, const cel_node *macro, const fact *known)
{
    abstract_value range = follow(state, node_operand(macro, 0), known), item = range;
    if (macro->kind < NODE_MAP_OPTIONAL) {
        /* The one variable of a map's macro is a key. */
        abstract_value lists = {.items = range.items, .is_exact = range.is_exact};
        VECTOR_EACH(each, &range.places)
            if (macro->bound[1].length ||
                ((*each)->shapes.count && shape_form_of((*each)->shapes.items[0].shape) == FORM_LIST))
                VECTOR_PUSH(state->arena, &lists.places, *each);
        item = step_into(state, lists, (rego_text){0});
    }
    item.is_optional &= macro->kind == NODE_BIND;
    state->locals[macro->slot] = macro->bound[1].length ? (abstract_value){0} : item;
    if (macro->bound[1].length)
        state->locals[macro->slot + 1] = item;

    abstract_value body = {0}, made = {.of_items = range.of_items};
    for (size_t i = 1; i < macro->operands.count; i++) {
        body = follow(state, node_operand(macro, i), both(state, known, made.of_items));
        made.of_items = both(state, made.of_items, body.if_true);
    }
    const abstract_value *kept = macro->kind == NODE_MAP_TO_LIST ? &body : &item;
    if (macro->kind != NODE_FILTER && macro->kind != NODE_SORT_BY && macro->kind != NODE_MAP_TO_LIST)
        return (abstract_value){0};
    VECTOR_EACH(each, &kept->places)
        VECTOR_PUSH(state->arena, &made.items, *each);
    made.is_exact = kept->is_exact && kept->places.count && !kept->defaults.count && !kept->items.count;
    return made;
}

static abstract_value follow_variable(follower *state, size_t index, const fact *known)
{
    const cel_policy *policy = state->linted->policy;
    const cel_expression *variable = &policy->program.variables.items[index];
    const rego_source *outer = state->source;
    if (!policy->variable_sources.items[index] && text_is(variable->name, "params"))
        return at_place(state, state->parameters);
    state->source = policy->variable_sources.items[index];
    abstract_value value = follow(state, variable->tree, known);
    state->source = outer;
    return value;
}

static abstract_value follow_constant(const follower *state, const cel_node *node)
{
    abstract_value value = {.is_exact = value_is_defined(constant_of(node))};
    if (value.is_exact)
        VECTOR_PUSH(state->arena, &value.defaults, constant_of(node));
    value.is_exact |= (node->value.kind == CEL_LIST || node->value.kind == CEL_MAP) && !node->value.length;
    return value;
}

static abstract_value follow(follower *state, const cel_node *node, const fact *known)
{
    if (++state->steps > MOST_STEPS)
        return (abstract_value){0};
    if (node->overload && (node->overload->flags & CALL_NEWEST) && state->linted->is_for_api_server)
        linter_add(state->linter,
                   LINT_WARNING(NEWER_FUNCTION, .span = {state->source, node->place, node->place}),
                   "an API server of Kubernetes %s refuses %.*s() in a new policy", known_kinds_release(),
                   TEXT_ARGUMENTS(node->name));
    switch (node->kind) {
    case NODE_CONSTANT:
        return follow_constant(state, node);
    case NODE_INPUT:
        return at_place(state, state->inputs[node->slot]);
    case NODE_LOCAL:
    case NODE_UNWRAPPED:
    case NODE_BOUND:
        return state->locals[node->slot];
    case NODE_VARIABLE:
        return follow_variable(state, node->slot, known);
    case NODE_PATH:
        return follow_path(state, node, known);
    case NODE_AND:
    case NODE_OR:
        return follow_logic(state, node, known);
    case NODE_CHOICE:
        return follow_choice(state, node, known);
    case NODE_LIST:
    case NODE_MAP:
        VECTOR_EACH(operand, &node->operands)
            (void)follow(state, *operand, known);
        return (abstract_value){.is_exact = !node->operands.count};
    default:
        return node_is_macro(node) ? follow_macro(state, node, known) : follow_call(state, node, known);
    }
}

static abstract_value follow_expression(follower *state, placed_expression placed, const fact *known)
{
    state->source = placed.source;
    return placed.source
               ? follow(state, state->linted->policy->program.expressions.items[placed.index].tree, known)
               : (abstract_value){0};
}

static field_read read_of(follower *state, const place *own, rego_span outer)
{
    field_read read = {own->name.bytes ? own->name : TEXT("_"), !own->name.bytes,
                       .span = own->first_read.source ? own->first_read : outer};
    state->reads.tests_version |= is_objects(state, own, "apiVersion");
    state->reads.limits_replicas |=
        own->is_ordered && text_is(own->name, "replicas") && is_objects(state, own->parent, "spec");
    VECTOR_EACH(member, &own->members)
        VECTOR_PUSH(state->arena, &read.inner, read_of(state, *member, read.span));
    return read;
}

static void check_kinds_read(follower *state)
{
    const cel_policy *policy = state->linted->policy;
    state->reads.linted = state->linted->template;
    state->reads.has_several_rules = policy->validations.count > 1;
    state->reads.object = read_of(state, state->inputs[CEL_OBJECT], (rego_span){0});
    lint_kinds_read(state->linter, &state->reads);
}

void lint_cel(policy_linter *linter, const linted_cel *linted)
{
    const cel_policy *policy = linted->policy;
    arena_reset(linter->scratch);
    follower state = {linter, linted, linter->scratch,
                      .locals = ARENA_ZEROED(linter->scratch, abstract_value, policy->program.local_count)};
    state.inputs[CEL_OBJECT] = state.inputs[CEL_ANY_OBJECT] = resource_place(&state, &linted->object);
    state.inputs[CEL_OLD_OBJECT] = resource_place(&state, &linted->object);
    state.inputs[CEL_PARAMS] = resource_place(&state, &linted->params);
    if (value_is_defined(linted->parameters_schema)) {
        state.parameters = ARENA_NEW(state.arena, place);
        state.parameters->is_parameter = true;
        VECTOR_PUSH(state.arena, &state.parameters->shapes, {{.schema = linted->parameters_schema}, NULL});
    }

    /* A condition that is false wins over another's error, so each can count on all of them. */
    const fact *known = NULL;
    state.is_quiet = true;
    VECTOR_EACH(condition, &policy->conditions)
        known = both(&state, known, follow_expression(&state, condition->expression, NULL).if_true);
    state.is_quiet = false;
    VECTOR_EACH(condition, &policy->conditions)
        (void)follow_expression(&state, condition->expression, known);
    VECTOR_EACH(validation, &policy->validations) {
        abstract_value test = follow_expression(&state, validation->test, known);
        (void)follow_expression(&state, validation->message, both(&state, known, test.if_false));
    }
    VECTOR_EACH(annotation, &policy->annotations)
        (void)follow_expression(&state, annotation->expression, known);
    lint_cel_operations(linter, linted);
    if (linted->template && state.steps <= MOST_STEPS)
        check_kinds_read(&state);
    if (state.steps > MOST_STEPS)
        linter_add(linter, LINT_WARNING(TOO_COMPLEX, .span = {policy->expression_sources.items[0], 0, 0}),
                   "this CEL is too large to follow, so not all of its fields are checked");
}
