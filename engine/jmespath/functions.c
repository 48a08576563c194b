/* Finding a function, and calling it. */
#include "engine/jmespath/functions_private.h"

static const jmespath_function *const tables[] = {jmespath_collections, jmespath_strings,
                                                  jmespath_conversions, jmespath_arithmetic,
                                                  jmespath_times,       jmespath_versions};

const jmespath_function *jmespath_function_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const jmespath_function *row = tables[i]; row->name; row++)
            if (!index--)
                return row;
    return NULL;
}

const jmespath_function *jmespath_find_function(rego_text name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const jmespath_function *row = tables[i]; row->name; row++)
            if (text_is(name, row->name))
                return row;
    return NULL;
}

bool jmespath_is_refused(rego_text name)
{
    return words_include(WORDS("x509_decode", "random", "is_external_url"), name);
}

size_t jmespath_arity(const jmespath_function *function)
{
    size_t count = 0;
    while (count < JMESPATH_ARITY_LIMIT && function->parameters[count])
        count++;
    return count;
}

bool jmespath_takes_reference(const jmespath_function *function)
{
    return (function->parameters[0] | function->parameters[1]) & TAKES_REFERENCE;
}

bool jmespath_call_varies(const jmespath_node *call)
{
    const jmespath_node *last = call->operands.count ? jmespath_last_operand(call) : NULL;
    return (call->function->flags & FUNCTION_CLOCK) &&
           !(last && last->kind == JMESPATH_LITERAL && value_text(last->value).length);
}

rego_value jmespath_fail(const jmespath_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_format_list(call->arena, format, arguments);
    va_end(arguments);
    call->run->error = arena_format(call->arena, "%s(): %s", call->node->function->name, cause);
    return value_undefined();
}

/* Checking the arguments. */

static bool is_array_of(rego_value value, value_kind kind)
{
    budget_tick(value_count(value));
    for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.length; i++)
        if (value.items[i].kind != kind)
            return false;
    return value.kind == VALUE_ARRAY;
}

bool jmespath_takes(unsigned parameter, rego_value value)
{
    return (parameter & (1U << value.kind)) ||
           ((parameter & TAKES_NUMBERS) && is_array_of(value, VALUE_NUMBER)) ||
           ((parameter & TAKES_STRINGS) && is_array_of(value, VALUE_STRING));
}

static const char *describe_parameter(rego_arena *arena, unsigned parameter)
{
    static const struct {
        unsigned bit;
        const char *words;
    } choices[] = {
        {TAKES_STRING, "a string"},
        {TAKES_NUMBER, "a number"},
        {TAKES_ARRAY, "an array"},
        {TAKES_OBJECT, "an object"},
        {TAKES_NUMBERS, "an array of numbers"},
        {TAKES_STRINGS, "an array of strings"},
        {TAKES_REFERENCE, "a reference such as &name"},
    };
    if (parameter == TAKES_ANY)
        return "a value";
    rego_buffer out = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (parameter & choices[i].bit)
            buffer_format(&out, "%s%s", out.length ? " or " : "", choices[i].words);
    return buffer_string(&out);
}

static rego_value evaluate_argument(const jmespath_call *call, size_t index, rego_value current)
{
    const jmespath_function *function = call->node->function;
    unsigned parameter = function->parameters[function->flags & FUNCTION_VARIADIC ? 0 : index];
    const jmespath_node *argument = jmespath_operand(call->node, index);
    bool is_reference = argument->kind == JMESPATH_REFERENCE;
    rego_value value = jmespath_apply(call->run, argument, current);
    if (!value_is_defined(value) ||
        (is_reference ? parameter == TAKES_REFERENCE : jmespath_takes(parameter, value)))
        return value;
    return jmespath_fail(call, "argument %zu must be %s, but its type is %s", index + 1,
                         describe_parameter(call->arena, parameter),
                         is_reference ? "reference" : value_kind_name(value.kind));
}

/* Taint tracking: see rego/value/secrets.h. */

/* The parts of collections keep their own marks, so only a scalar that went into the result can taint it. */
static bool taints_structure(const jmespath_call *call, const rego_value *arguments, rego_value result)
{
    bool has_secret = false;
    for (size_t i = 0; i < call->node->operands.count; i++) {
        if (value_identical(arguments[i], result))
            return false;
        has_secret |= !value_is_collection(arguments[i]) && secrets_are_in(call->run->secrets, arguments[i]);
    }
    return has_secret;
}

static rego_value carry_secrets(const jmespath_call *call, const rego_value *arguments, rego_value result)
{
    const jmespath_function *function = call->node->function;
    rego_secrets *secrets = call->run->secrets;
    size_t count = call->node->operands.count;
    if (result.kind == VALUE_BOOLEAN)
        return result;
    if (function->flags & FUNCTION_STRUCTURAL)
        return taints_structure(call, arguments, result) ? secrets_mark(call->arena, result, true) : result;
    bool has_secret = false;
    for (size_t i = 0; i < count && !has_secret; i++)
        has_secret = secrets_are_in(secrets, arguments[i]);
    if (!has_secret)
        return result;
    if (!value_is_defined(result))
        return jmespath_fail(call, "it failed on a secret value, so the cause is " SECRET_MASK);
    if (!(function->flags & FUNCTION_FORMATS))
        return secrets_mark(call->arena, result, true);
    rego_value masked[JMESPATH_ARITY_LIMIT];
    for (size_t i = 0; i < count; i++)
        masked[i] = secrets_mask(secrets, arguments[i]);
    return secrets_mark_partly(secrets, result, value_text(function->apply(call, masked)));
}

rego_value jmespath_call_function(jmespath_run *run, const jmespath_node *node, rego_value current)
{
    const jmespath_call call = {run, run->arena, node};
    size_t count = node->operands.count;
    rego_value few[JMESPATH_ARITY_LIMIT];
    rego_value *arguments = count <= COUNT_OF(few) ? few : ARENA_ARRAY(run->arena, rego_value, count);
    for (size_t i = 0; i < count; i++) {
        arguments[i] = evaluate_argument(&call, i, current);
        if (!value_is_defined(arguments[i]))
            return arguments[i];
        /* This pays for one pass over each string, which is all that most functions make. */
        budget_tick(value_text(arguments[i]).length / 8);
    }
    rego_value result = node->function->apply(&call, arguments);
    return UNLIKELY(run->secrets) ? carry_secrets(&call, arguments, result) : result;
}
