/* The type checker. It also turns names into what they name, and calls into their overloads. */
#include "engine/cel/compile_private.h"
#include "engine/cel/library.h"

typedef struct {
    rego_text name;
    const cel_type *type;
    uint32_t slot;
    node_kind kind;
} local_variable;

typedef struct {
    cel_compiler *compiler;
    rego_arena *arena;
    cel_environment environment;
    cel_solver solver;
    VECTOR(local_variable) locals; /* Those in scope, the innermost last. */
} checker;

static const cel_type *check(checker *state, cel_node *node);

static const cel_type *new_unknown(const checker *state)
{
    return cel_type_new(state->arena, CEL_UNKNOWN, NULL, NULL);
}

static const cel_type *new_optional(const checker *state, const cel_type *type)
{
    return cel_type_new(state->arena, CEL_OPTIONAL, type, NULL);
}

static const cel_type *solved(const checker *state, const cel_type *type)
{
    return cel_type_solved(state->arena, type, false);
}

static const char *describe(const checker *state, const cel_type *type)
{
    return cel_type_describe(state->compiler->scratch, cel_type_solved(state->arena, type, true));
}

static const char *hint(const checker *state, const text_suggestion *suggestion)
{
    return suggestion->best.length ? arena_format(state->compiler->scratch, "; did you mean '%.*s'?",
                                                  TEXT_ARGUMENTS(suggestion->best))
                                   : "";
}

static _Noreturn void refuse_undeclared(const checker *state, uint32_t place, const text_suggestion *name)
{
    compile_fail(state->compiler, place, "undeclared reference to '%.*s' (in container '')%s",
                 TEXT_ARGUMENTS(name->wanted), hint(state, name));
}

static void expect(checker *state, const cel_node *node, const cel_type *wanted)
{
    if (!cel_type_fits(&state->solver, node->type, wanted))
        compile_fail(state->compiler, node->place, "expected type '%s' but found '%s'",
                     describe(state, wanted), describe(state, node->type));
}

/* Overloads. */

typedef struct {
    rego_text name;
    bool is_method;
    const cel_type *const *operands;
    size_t count;
    uint32_t place;
} call_shape;

typedef struct {
    const cel_type *type;
    const cel_overload *first;
    size_t count;
} resolution;

static _Noreturn void refuse_operands(const checker *state, const call_shape *call)
{
    rego_buffer types = {.arena = state->compiler->scratch};
    size_t first = call->is_method;
    if (call->is_method)
        buffer_format(&types, "%s.", describe(state, call->operands[0]));
    buffer_append_byte(&types, '(');
    for (size_t i = first; i < call->count; i++)
        buffer_format(&types, "%s%s", i > first ? ", " : "", describe(state, call->operands[i]));
    compile_fail(state->compiler, call->place, "found no matching overload for '%.*s' applied to '%s)'",
                 TEXT_ARGUMENTS(call->name), buffer_string(&types));
}

/* Several overloads may suit operands that are dyn. If they differ in their results, that is dyn too. */
static resolution resolve(checker *state, const call_shape *call)
{
    cel_overloads overloads = library_find(state->environment, call->name);
    if (!overloads.count) {
        compile_refuse_unsupported_function(state->compiler, call->name, call->place);
        text_suggestion suggestion = {.wanted = call->name};
        library_suggest(state->environment, &suggestion);
        refuse_undeclared(state, call->place, &suggestion);
    }
    resolution found = {0};
    for (size_t i = 0; i < overloads.count; i++) {
        const cel_overload *overload = overloads.items[i];
        if (call->is_method != ((overload->flags & CALL_METHOD) != 0) ||
            overload_arity(overload) != call->count)
            continue;
        const cel_type *unknowns[2] = {0}, *wanted[CEL_ARITY_LIMIT];
        for (size_t j = 0; j < call->count; j++)
            wanted[j] = cel_type_instantiate(state->arena, overload->operands[j], unknowns);
        if (!cel_types_fit(&state->solver, call->operands, wanted, call->count))
            continue;
        const cel_type *type = solved(state, cel_type_instantiate(state->arena, overload->result, unknowns));
        if (!found.count++)
            found = (resolution){type, overload, 1};
        else if (!cel_types_equal(type, found.type))
            found.type = TYPE(DYN);
    }
    if (!found.count)
        refuse_operands(state, call);
    return found;
}

/* Names. */

static bool find_type_name(rego_text name, cel_kind *kind)
{
    static const cel_kind named[] = {CEL_NULL,      CEL_BOOL, CEL_INT,      CEL_STRING, CEL_LIST,
                                     CEL_MAP,       CEL_UINT, CEL_DOUBLE,   CEL_BYTES,  CEL_DURATION,
                                     CEL_TIMESTAMP, CEL_TYPE, CEL_OPTIONAL, CEL_IP,     CEL_CIDR};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (text_is(name, cel_kind_name(*kind = named[i])))
            return true;
    return false;
}

static const cel_type *become_type(const checker *state, cel_node *node, cel_kind kind)
{
    const cel_type *type = &cel_simple_types[kind];
    if (kind == CEL_LIST || kind == CEL_MAP || kind == CEL_OPTIONAL)
        type = cel_type_new(state->arena, kind, TYPE(DYN), kind == CEL_MAP ? TYPE(DYN) : NULL);
    node->kind = NODE_CONSTANT;
    node->value = cel_scalar(CEL_TYPE, kind);
    return cel_type_new(state->arena, CEL_TYPE, type, NULL);
}

static const cel_type *check_name(checker *state, cel_node *node)
{
    text_suggestion suggestion = {.wanted = node->name};
    for (size_t i = state->locals.count; i--;) {
        const local_variable *local = &state->locals.items[i];
        if (text_equal(local->name, node->name)) {
            node->kind = local->kind;
            node->slot = local->slot;
            return local->type;
        }
    }
    unsigned inputs = compile_visible_inputs(state->compiler);
    for (cel_input input = 0; input < CEL_INPUT_COUNT; input++) {
        if ((inputs & CEL_INPUT_BIT(input)) && text_is(node->name, cel_inputs[input].name)) {
            node->kind = NODE_INPUT;
            node->slot = input;
            node->value = value_integer((int64_t)state->compiler->program->variables.count);
            return cel_inputs[input].type;
        }
    }
    cel_kind kind;
    if (find_type_name(node->name, &kind))
        return become_type(state, node, kind);
    compile_refuse_unsupported_name(state->compiler, node->name, node->place);
    for (cel_input input = 0; input < CEL_INPUT_COUNT; input++)
        if (inputs & CEL_INPUT_BIT(input))
            text_suggest(&suggestion, text_of(cel_inputs[input].name));
    VECTOR_EACH(local, &state->locals)
        text_suggest(&suggestion, local->name);
    refuse_undeclared(state, node->place, &suggestion);
}

/* "a.b.c" for a name and the first `count` steps after it. Empty if the node is anything else. */
static rego_text dotted_name(const checker *state, const cel_node *node, size_t count)
{
    const cel_node *root = node->kind == NODE_PATH ? node_operand(node, 0) : node;
    if (root->kind != NODE_NAME || count > node->steps.count - node->is_test)
        return TEXT("");
    rego_buffer name = {.arena = state->compiler->scratch};
    buffer_append(&name, root->name);
    for (const cel_step *step = node->steps.items; count--; step++) {
        if (step->index || step->is_optional)
            return TEXT("");
        buffer_append_byte(&name, '.');
        buffer_append(&name, step->name);
    }
    return buffer_text(&name);
}

/* Paths. */

static void absorb_steps(cel_node *path, size_t count)
{
    node_operand(path, 0)->span.end = path->steps.items[count - 1].span.end;
    path->steps.items += count;
    path->steps.count -= count;
}

/* Kubernetes declares a variable's type only as far as a schema could say it. */
static const cel_type *as_declared(const checker *state, const cel_type *type)
{
    if (state->environment == CEL_OF_KYVERNO_POLICY)
        return type;
    if (type->kind == CEL_LIST || type->kind == CEL_MAP)
        return cel_type_new(state->arena, type->kind, as_declared(state, type->parameters[0]),
                            type->kind == CEL_MAP ? as_declared(state, type->parameters[1]) : NULL);
    return type->kind <= CEL_TIMESTAMP ? type : TYPE(DYN);
}

static const cel_type *become_variable(const checker *state, cel_node *root, const cel_step *step)
{
    const cel_program *program = state->compiler->program;
    for (size_t i = program->variables.count; i--;) {
        const cel_expression *variable = &program->variables.items[i];
        if (!text_equal(variable->name, step->name))
            continue;
        root->kind = NODE_VARIABLE;
        root->slot = (uint32_t)i;
        return variable->tree ? as_declared(state, variable->tree->type) : TYPE(DYN);
    }
    text_suggestion suggestion = {.wanted = step->name};
    VECTOR_EACH(variable, &program->variables)
        text_suggest(&suggestion, variable->name);
    compile_fail(state->compiler, step->span.start, "undefined field '%.*s'%s", TEXT_ARGUMENTS(step->name),
                 hint(state, &suggestion));
}

/* In a ValidatingPolicy, request.object and request.oldObject are other names for those inputs. */
static bool become_object(const checker *state, cel_node *root, const cel_step *step)
{
    if (state->environment != CEL_OF_KYVERNO_POLICY || root->slot != CEL_REQUEST ||
        !words_include(WORDS("object", "oldObject"), step->name))
        return false;
    root->slot = text_is(step->name, "object") ? CEL_OBJECT : CEL_OLD_OBJECT;
    return true;
}

/* Some names have dots in them, and so take in the path's first steps. Returns the type so far. */
static const cel_type *check_root(checker *state, cel_node *path)
{
    cel_node *root = node_operand(path, 0);
    for (size_t count = 1; count <= 2; count++) {
        cel_kind kind;
        if (find_type_name(dotted_name(state, path, count), &kind)) {
            absorb_steps(path, count);
            return root->type = become_type(state, root, kind);
        }
    }
    const cel_type *type = check(state, root);
    const cel_step *first = path->steps.items;
    if (root->kind != NODE_INPUT || first->index)
        return type;
    if (root->slot == CEL_AUTHORIZER && text_is(first->name, "requestResource"))
        type = &cel_resource_check_type;
    else if (root->slot == CEL_VARIABLES)
        type = become_variable(state, root, first);
    else if (become_object(state, root, first))
        type = TYPE(DYN);
    else
        return type;
    root->type = type;
    path->starts_at_variable = root->kind == NODE_VARIABLE;
    path->starts_optional = first->is_optional;
    absorb_steps(path, 1);
    return path->starts_optional ? new_optional(state, type) : type;
}

static const cel_type *select_from_record(const checker *state, const cel_type *record, const cel_step *step)
{
    const cel_type *type = cel_field_type(record, step->name);
    if (type)
        return type;
    text_suggestion suggestion = {.wanted = step->name};
    for (const cel_field *field = record->fields; field && field->name; field++)
        text_suggest(&suggestion, text_of(field->name));
    compile_fail(state->compiler, step->span.start, "undefined field '%.*s'%s", TEXT_ARGUMENTS(step->name),
                 hint(state, &suggestion));
}

static const cel_type *check_field(checker *state, const cel_type *holder, const cel_step *step)
{
    holder = solved(state, holder);
    bool is_optional = holder->kind == CEL_OPTIONAL;
    if (is_optional)
        holder = holder->parameters[0];
    const cel_type *type = TYPE(DYN);
    if (holder->kind == CEL_MAP)
        type = holder->parameters[1];
    else if (holder->kind == CEL_RECORD)
        type = select_from_record(state, holder, step);
    else if (holder->kind == CEL_UNKNOWN)
        (void)cel_type_fits(&state->solver, TYPE(DYN), holder);
    else if (holder->kind != CEL_DYN)
        compile_fail(state->compiler, step->span.start, "type '%s' does not support field selection",
                     describe(state, holder));
    return is_optional || step->is_optional ? new_optional(state, type) : type;
}

static const cel_type *check_path(checker *state, cel_node *path)
{
    const cel_type *type = check_root(state, path);
    VECTOR_EACH(step, &path->steps) {
        if (!step->index) {
            type = check_field(state, type, step);
            continue;
        }
        const cel_type *operands[] = {type, check(state, step->index)};
        rego_text name = step->is_optional ? TEXT("_[?_]") : TEXT("_[_]");
        type = resolve(state, &(call_shape){name, false, operands, 2, step->span.start}).type;
    }
    return path->is_test ? TYPE(BOOL) : type;
}

/* Calls. */

/* In sets.contains(a, b), "sets" is no receiver but a part of the name. */
static void absorb_namespace(const checker *state, cel_node *call)
{
    const cel_node *receiver = node_operand(call, 0);
    if (receiver->kind != NODE_NAME)
        return;
    rego_text name = text_of(arena_format(state->compiler->scratch, "%.*s.%.*s",
                                          TEXT_ARGUMENTS(receiver->name), TEXT_ARGUMENTS(call->name)));
    cel_overloads overloads = library_find(state->environment, name);
    if (!overloads.count) {
        compile_refuse_unsupported_function(state->compiler, name, receiver->place);
        return;
    }
    call->name = text_of(overloads.items[0]->name);
    call->is_method = false;
    call->operands.items++;
    call->operands.count--;
}

static const cel_type *check_call(checker *state, cel_node *call)
{
    if (call->is_method)
        absorb_namespace(state, call);
    size_t count = call->operands.count;
    const cel_type **operands = ARENA_ARRAY(state->compiler->scratch, const cel_type *, count);
    for (size_t i = 0; i < count; i++)
        operands[i] = check(state, node_operand(call, i));
    resolution found =
        resolve(state, &(call_shape){call->name, call->is_method, operands, count, call->place});
    call->kind = found.first->becomes;
    call->overload = found.first;
    call->overloads = library_find(state->environment, call->name);
    call->is_resolved = found.count == 1;
    return found.type;
}

/* Lists and maps. */

static const cel_type *check_element(checker *state, cel_node *element, bool is_optional,
                                     const cel_type *so_far)
{
    const cel_type *type = check(state, element);
    if (is_optional && type->kind != CEL_OPTIONAL)
        compile_fail(state->compiler, element->place, "expected type 'optional_type(%s)' but found '%s'",
                     describe(state, type), describe(state, type));
    if (is_optional)
        type = type->parameters[0];
    if (!so_far)
        return type;
    return cel_type_fits(&state->solver, so_far, type) ? cel_type_wider(so_far, type) : TYPE(DYN);
}

static const cel_type *check_literal(checker *state, const cel_node *literal)
{
    bool is_map = literal->kind == NODE_MAP;
    const cel_type *keys = NULL, *items = NULL;
    for (size_t i = 0; i < literal->operands.count; i++) {
        bool is_optional = node_operand(literal, i)->is_optional;
        if (is_map)
            keys = check_element(state, node_operand(literal, i++), false, keys);
        items = check_element(state, node_operand(literal, i), is_optional, items);
    }
    items = items ? items : new_unknown(state);
    return is_map ? cel_type_new(state->arena, CEL_MAP, keys ? keys : new_unknown(state), items)
                  : cel_type_new(state->arena, CEL_LIST, items, NULL);
}

/* Macros. */

static void declare(checker *state, const cel_node *macro, size_t index, const cel_type *type)
{
    node_kind kind = macro->kind == NODE_BIND           ? NODE_BOUND
                     : macro->kind >= NODE_MAP_OPTIONAL ? NODE_UNWRAPPED
                                                        : NODE_LOCAL;
    VECTOR_PUSH(state->compiler->scratch, &state->locals,
                {macro->bound[index], type, macro->slot + (uint32_t)index, kind});
    state->compiler->program->local_count += 1U + (kind == NODE_UNWRAPPED);
}

static const cel_type *resolve_method(checker *state, const cel_node *macro, const char *name,
                                      const cel_type *receiver)
{
    return resolve(state, &(call_shape){text_of(name), true, &receiver, 1, macro->place}).type;
}

/* Returns the type of the first. */
static const cel_type *declare_variables(checker *state, const cel_node *macro, const cel_type *range)
{
    const cel_type *key = TYPE(DYN), *item = TYPE(DYN);
    if (macro->kind == NODE_BIND) {
        key = range;
    } else if (macro->kind >= NODE_MAP_OPTIONAL) {
        (void)resolve_method(state, macro, "hasValue", range);
        key = resolve_method(state, macro, "value", range);
    } else if (range->kind == CEL_LIST) {
        item = range->parameters[0];
        key = macro->bound[1].length ? TYPE(INT) : item;
    } else if (range->kind == CEL_MAP) {
        key = range->parameters[0];
        item = range->parameters[1];
    } else if (range->kind == CEL_DYN || range->kind == CEL_UNKNOWN) {
        (void)cel_type_fits(&state->solver, TYPE(DYN), range);
    } else {
        compile_fail(
            state->compiler, node_operand(macro, 0)->place,
            "expression of type '%s' cannot be range of a comprehension (must be list, map, or dynamic)",
            describe(state, range));
    }
    declare(state, macro, 0, key);
    if (macro->bound[1].length)
        declare(state, macro, 1, item);
    return key;
}

static const cel_type *check_sorting(checker *state, cel_node *macro, const cel_type *range,
                                     const cel_type *key)
{
    const cel_type *operands[] = {range, cel_type_new(state->arena, CEL_LIST, key, NULL)};
    resolution found =
        resolve(state, &(call_shape){TEXT("@sortByAssociatedKeys"), true, operands, 2, macro->place});
    macro->overload = found.first;
    macro->is_resolved = found.count == 1;
    return found.type;
}

static const cel_type *check_macro(checker *state, cel_node *macro)
{
    const cel_type *range = solved(state, check(state, node_operand(macro, 0)));
    size_t outer_count = state->locals.count;
    macro->slot = state->compiler->program->local_count;
    const cel_type *first = declare_variables(state, macro, range);
    for (size_t i = 1; i < macro->operands.count; i++) {
        (void)check(state, node_operand(macro, i));
        if (macro->kind <= NODE_FILTER || i + 1 < macro->operands.count)
            expect(state, node_operand(macro, i), TYPE(BOOL));
    }
    state->locals.count = outer_count;

    const cel_node *body = node_last_operand(macro);
    const cel_type *wanted;
    switch (macro->kind) {
    case NODE_FILTER:
        return cel_type_new(state->arena, CEL_LIST, first, NULL);
    case NODE_MAP_TO_LIST:
        return cel_type_new(state->arena, CEL_LIST, body->type, NULL);
    case NODE_MAP_VALUES:
        return cel_type_new(state->arena, CEL_MAP, first, body->type);
    case NODE_MAP_ENTRIES:
        expect(state, body,
               wanted = cel_type_new(state->arena, CEL_MAP, new_unknown(state), new_unknown(state)));
        return wanted;
    case NODE_SORT_BY:
        return check_sorting(state, macro, range, body->type);
    case NODE_MAP_OPTIONAL:
        return new_optional(state, body->type);
    case NODE_FLAT_MAP_OPTIONAL:
        expect(state, body, new_optional(state, new_unknown(state)));
        return body->type;
    case NODE_BIND:
        return body->type;
    default:
        return TYPE(BOOL);
    }
}

static const cel_type *find_type(checker *state, cel_node *node)
{
    switch (node->kind) {
    case NODE_CONSTANT:
        return &cel_simple_types[node->value.kind];
    case NODE_NAME:
        return check_name(state, node);
    case NODE_PATH:
        return check_path(state, node);
    case NODE_LIST:
    case NODE_MAP:
        return check_literal(state, node);
    case NODE_CALL:
        return check_call(state, node);
    case NODE_AND:
    case NODE_OR:
        VECTOR_EACH(operand, &node->operands) {
            (void)check(state, *operand);
            expect(state, *operand, TYPE(BOOL));
        }
        return TYPE(BOOL);
    default:
        return check_macro(state, node);
    }
}

static const cel_type *check(checker *state, cel_node *node)
{
    budget_tick(8);
    return node->type = solved(state, find_type(state, node));
}

/* What a later part of the expression has solved holds for the earlier parts too. */
static void finish(const checker *state, cel_node *node)
{
    node->type = cel_type_solved(state->arena, node->type, true);
    for (size_t i = 0; i < node_child_count(node); i++)
        if (*node_child(node, i))
            finish(state, *node_child(node, i));
}

void compile_check(cel_compiler *compiler, cel_node *tree)
{
    checker state = {compiler, compiler->arena, compiler->program->environment,
                     .solver.arena = compiler->scratch};
    (void)check(&state, tree);
    finish(&state, tree);
}
