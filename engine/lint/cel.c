/* Each value that comes from an input is a place, which knows its possible shapes. A test such as has() makes
 * facts: the places that are there whenever it is true, and those whenever it is false. && and || pass their
 * operands' facts to each other in both directions, since either operand can absorb the other's error. */
#include "engine/lint/cel.h"

#include "engine/cel/library.h"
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
    static const char *const given[] = {
        "Container.image",          "Container.imagePullPolicy",
        "EphemeralContainer.image", "EphemeralContainer.imagePullPolicy",
        "DaemonSetSpec.selector",   "DeploymentSpec.selector",
        "JobTemplateSpec.spec",     "PodTemplateSpec.spec",
        "ReplicaSetSpec.template",  "ReplicationControllerSpec.template",
        "ServicePort.targetPort",   "ServiceSpec.type",
    };
    if (holder->is_resource)
        return words_include(WORDS("apiVersion", "kind", "metadata", "spec"), name) ||
               (text_is(shape.type, "PodTemplate") && text_is(name, "template"));
    if (holder->parent && holder->parent->is_resource && text_is(holder->name, "metadata"))
        return words_include(WORDS("name", "namespace", "uid", "creationTimestamp"), name);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        rego_text entry = text_of(given[i]);
        if (shape.type.length && text_take_prefix(&entry, shape.type) &&
            text_take_prefix(&entry, TEXT(".")) && text_equal(entry, name))
            return true;
    }
    rego_value required = value_field(shape.schema, "required");
    for (size_t i = 0; i < value_count(required); i++)
        if (text_equal(value_text(value_item_at(required, i)), name))
            return true;
    return value_is_defined(
        value_field(value_get(value_field(shape.schema, "properties"), value_string(name)), "default"));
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

static place *resource_place(const follower *state, const cel_subject *subject)
{
    place *root = ARENA_NEW(state->arena, place);
    *root = (place){.is_resource = true, .is_open = subject->is_open || !subject->kinds.count};
    VECTOR_EACH(each, &subject->kinds) {
        const known_kind *kind = *each;
        const char *api_version = arena_format(state->arena, "%.*s%s%.*s", TEXT_ARGUMENTS(kind->group),
                                               kind->group.length ? "/" : "", TEXT_ARGUMENTS(kind->version));
        rego_member type[] = {{VALUE_TEXT("apiVersion"), value_string(text_of(api_version))},
                              {VALUE_TEXT("kind"), value_string(kind->name)}};
        VECTOR_PUSH(state->arena, &root->shapes,
                    {kind->shape, server_record_of(value_sorted_object(type, COUNT_OF(type)))});
    }
    if (root->is_open)
        VECTOR_PUSH(state->arena, &root->shapes, {SHAPE("any"), NULL});
    return root;
}

static abstract_value at_place(const follower *state, place *where)
{
    abstract_value value = {0};
    if (where)
        VECTOR_PUSH(state->arena, &value.places, where);
    return value;
}

static abstract_value either(follower *state, abstract_value left, abstract_value right)
{
    abstract_value joined = {.of_items = both(state, left.of_items, right.of_items),
                             .is_optional = left.is_optional || right.is_optional};
    for (const abstract_value *side = &left; side; side = side == &left ? &right : NULL) {
        state->steps += side->places.count + side->items.count;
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

/* Expressions. */

static abstract_value step_into(follower *state, abstract_value holder, rego_text name)
{
    abstract_value found = {.is_optional = holder.is_optional};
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
    VECTOR_EACH(step, &path->steps) {
        if (step->index)
            (void)follow(state, step->index, known);
        abstract_value found = step_into(state, value, step->name);
        found.is_optional |=
            step->is_optional || (path->is_test && step + 1 == path->steps.items + path->steps.count);
        if (step->name.bytes && state->source && !state->is_quiet)
            check_step(state, &value, &found, span_of(state, path, step), step->name, known);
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
    return value;
}

static abstract_value follow_macro(follower *state, const cel_node *macro, const fact *known)
{
    abstract_value range = follow(state, node_operand(macro, 0), known), item = range;
    if (macro->kind < NODE_MAP_OPTIONAL) {
        /* The one variable of a map's macro is a key. */
        abstract_value lists = {.items = range.items};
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
        return (abstract_value){0};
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
        return (abstract_value){0};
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
    if (state.steps > MOST_STEPS)
        linter_add(linter, LINT_WARNING(TOO_COMPLEX, .span = {policy->expression_sources.items[0], 0, 0}),
                   "this CEL is too large to follow, so not all of its fields are checked");
}
