/* Substituting variables. */
#include "engine/dialects/kyverno/variables_private.h"
#include "rego/library/ascii.h"

enum { SHOWN_BYTES = 200 };

const char *evaluation_show(const rule_evaluation *evaluation, rego_value value)
{
    rego_arena *arena = evaluation->arena;
    rego_value masked =
        value_is_defined(value) ? secrets_mask(evaluation->call->secrets, value) : value_null();
    return text_to_string(arena, utf8_shorten(arena, json_encode(arena, masked), SHOWN_BYTES));
}

void evaluation_explain(const rule_evaluation *evaluation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format_list(evaluation->arena, format, arguments);
    va_end(arguments);
    rego_buffer line = {.arena = evaluation->arena};
    buffer_append_printable(&line, text_of(text));
    buffer_append_byte(&line, '\n');
    rule_observe(evaluation->call, &(rego_event){.kind = REGO_EVENT_REASON, .text = buffer_text(&line)});
}

rego_text variable_as_text(rego_arena *arena, rego_value value)
{
    return value.kind == VALUE_STRING ? value_text(value) : json_encode(arena, value);
}

static bool is_secret(const rule_evaluation *evaluation, rego_value value)
{
    return evaluation->call->secrets && secrets_are_in(evaluation->call->secrets, value);
}

/* A variable inside an expression. Its value must stay a value, or an object could rewrite the policy. */

typedef struct {
    char quote;     /* The one that is open, or 0. */
    bool in_string; /* Of a JSON literal. */
} quoting;

static void follow_quotes(quoting *state, rego_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte == '\\' && state->quote)
            i++;
        else if (byte == state->quote)
            *state = (quoting){0};
        else if (state->quote == '`')
            state->in_string ^= byte == '"';
        else if (!state->quote && (byte == '\'' || byte == '"' || byte == '`'))
            state->quote = byte;
    }
}

static void append_escaping(rego_buffer *out, rego_text text, char quote)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == quote)
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, text.bytes[i]);
    }
}

/* False if there is no way to write it there. */
static bool append_inside(rego_buffer *out, quoting state, rego_value value)
{
    rego_text text = variable_as_text(out->arena, value);
    if (state.quote == '"' || state.in_string) {
        text = json_encode(out->arena, value_string(text));
        text = text_slice(text, 1, text.length - 1);
    } else if (state.quote == '\'' ? text_contains(text, "\\'") || text_ends_with(text, TEXT("\\"))
               : state.quote       ? text_contains(text, "\\`")
                                   : value.kind == VALUE_STRING && !ascii_all_word_or(text, "._-")) {
        return false;
    }
    if (state.quote == '\'' || state.quote == '`')
        append_escaping(out, text, state.quote);
    else
        buffer_append(out, text);
    return true;
}

static bool is_one_variable(const text_template *text)
{
    return text->variables.count == 1 && !text->variables.items[0].before.length && !text->rest.length;
}

/* Gives the expression's text, which is marked if a secret went into it. */
static jmespath_result write_expression(rule_evaluation *evaluation, const text_template *text)
{
    if (is_one_variable(text))
        return template_fill_text(evaluation, text);
    rego_buffer written = {.arena = evaluation->arena};
    quoting state = {0};
    bool has_secret = false;
    VECTOR_EACH(variable, &text->variables) {
        jmespath_result part = template_resolve(evaluation, variable);
        if (part.error)
            return part;
        buffer_append(&written, variable->before);
        follow_quotes(&state, variable->before);
        if (!append_inside(&written, state, part.value))
            return (jmespath_result){
                .error = arena_format(evaluation->arena,
                                      "%s would change the meaning of the expression that it is in",
                                      evaluation_show(evaluation, part.value))};
        has_secret |= is_secret(evaluation, part.value);
    }
    buffer_append(&written, text->rest);
    rego_value string = value_string(buffer_text(&written));
    return (jmespath_result){.value = has_secret ? secrets_mark(evaluation->arena, string, false) : string};
}

/* Expressions. */

/* An object of just the variables that the expression names. Between braces, `request.object` of a DELETE is
 * the old object. */
static jmespath_result gather_variables(rule_evaluation *evaluation, const jmespath *compiled,
                                        bool is_in_braces)
{
    size_t count;
    const rego_text *names = jmespath_root_names(compiled, &count);
    member_vector members = {0};
    for (size_t i = 0; i < count; i++) {
        jmespath_result found = context_look_up(evaluation, names[i]);
        if (found.error)
            return found;
        if (is_in_braces && evaluation->facts.operation == OPERATION_DELETE && text_is(names[i], "request"))
            found.value =
                value_with(evaluation->arena, found.value, VALUE_TEXT("object"), evaluation->facts.object);
        if (value_is_defined(found.value))
            VECTOR_PUSH(evaluation->arena, &members, {value_string(names[i]), found.value});
    }
    return (jmespath_result){.value = value_object(evaluation->arena, members.items, members.count)};
}

static jmespath_result search(rule_evaluation *evaluation, const jmespath *compiled, rego_value root,
                              bool is_in_braces)
{
    jmespath_result found = {.value = root};
    if (!value_is_defined(root) && (found = gather_variables(evaluation, compiled, is_in_braces)).error)
        return found;
    return jmespath_search(compiled, found.value,
                           &(jmespath_context){evaluation->arena, evaluation->call->secrets});
}

static jmespath_result run(rule_evaluation *evaluation, const variable_query *query, rego_value root,
                           bool is_in_braces)
{
    if (LIKELY(query->compiled))
        return search(evaluation, query->compiled, root, is_in_braces);
    jmespath_result result = write_expression(evaluation, &query->text);
    if (result.error)
        return result;
    bool has_secret = is_secret(evaluation, result.value);
    const jmespath *compiled;
    const char *problem = jmespath_compile(
        evaluation->arena, variable_as_text(evaluation->arena, result.value), &compiled, NULL);
    result = problem ? (jmespath_result){.error = problem} : search(evaluation, compiled, root, is_in_braces);
    if (has_secret && result.error)
        result.error = "the cause is " SECRET_MASK;
    else if (has_secret)
        result.value = secrets_mark(evaluation->arena, result.value, true);
    return result;
}

jmespath_result query_run(rule_evaluation *evaluation, const variable_query *query, rego_value root)
{
    return run(evaluation, query, root, false);
}

/* Templates. */

jmespath_result template_resolve(rule_evaluation *evaluation, const template_variable *variable)
{
    jmespath_result result = run(evaluation, variable->query, value_undefined(), true);
    if (result.error)
        result.error =
            arena_format(evaluation->arena, "failed to resolve %.*s at path : JMESPath query failed: %s",
                         TEXT_ARGUMENTS(variable->query->written), result.error);
    return result;
}

static jmespath_result join(rule_evaluation *evaluation, const text_template *text, bool masks)
{
    rego_buffer joined = {.arena = evaluation->arena};
    bool has_secret = false;
    VECTOR_EACH(variable, &text->variables) {
        jmespath_result part = template_resolve(evaluation, variable);
        if (part.error)
            return part;
        rego_value value = masks ? secrets_mask(evaluation->call->secrets, part.value) : part.value;
        has_secret |= !masks && is_secret(evaluation, value);
        buffer_append(&joined, variable->before);
        buffer_append(&joined, variable_as_text(evaluation->arena, value));
    }
    if (!text->variables.count)
        return (jmespath_result){.value = value_string(text->rest)};
    buffer_append(&joined, text->rest);
    rego_value string = value_string(buffer_text(&joined));
    return (jmespath_result){.value = has_secret ? secrets_mark(evaluation->arena, string, false) : string};
}

jmespath_result template_fill_text(rule_evaluation *evaluation, const text_template *text)
{
    return is_one_variable(text) ? template_resolve(evaluation, text->variables.items)
                                 : join(evaluation, text, false);
}

jmespath_result template_fill_message(rule_evaluation *evaluation, const text_template *text)
{
    return join(evaluation, text, true);
}

jmespath_result template_fill(rule_evaluation *evaluation, const value_template *template)
{
    rego_value written = template->written;
    if (template->is_constant)
        return (jmespath_result){.value = written};
    if (written.kind == VALUE_STRING)
        return template_fill_text(evaluation, &template->text);
    rego_arena *arena = evaluation->arena;
    value_vector items = {0};
    member_vector members = {0};
    for (size_t i = 0; i < written.length; i++) {
        jmespath_result item = template_fill(evaluation, &template->items[i]);
        jmespath_result key = item.error ? item : join(evaluation, &template->keys[i], false);
        if (key.error)
            return key;
        if (written.kind == VALUE_ARRAY)
            VECTOR_PUSH(arena, &items, item.value);
        else
            VECTOR_PUSH(arena, &members, {key.value, item.value});
    }
    return (jmespath_result){.value = written.kind == VALUE_ARRAY
                                          ? value_array(items.items, items.count)
                                          : value_object(arena, members.items, members.count)};
}
