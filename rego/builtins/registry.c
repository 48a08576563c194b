/* Finding builtins by name, and the errors that they all report. */
#include "rego/builtins/builtin.h"

#include "rego/value/number.h"

#define LIST_FAMILY(name) &name##_builtins,
const builtin_family *const builtin_families[] = {BUILTIN_FAMILIES(LIST_FAMILY) NULL};

/* They reach the network, or would bring in more code than admission policy has a use for. */
static const char *const unsupported_prefixes[] = {
    "crypto.x509.", "graphql.", "providers.aws.", "rego.metadata.", "io.jwt.encode_sign",
};
static const char *const unsupported_names[] = {
    "http.send",          "net.lookup_ip_addr", "crypto.parse_private_keys", "json.match_schema",
    "json.verify_schema", "rego.parse_module",  "strings.render_template",
};

const rego_builtin *builtin_find(rego_text name)
{
    if (!name.length)
        return NULL;
    for (const builtin_family *const *family = builtin_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const rego_builtin *builtin = &(*family)->builtins[i];
            if (builtin->name[0] == name.bytes[0] && text_is(name, builtin->name))
                return builtin;
        }
    }
    return NULL;
}

bool builtin_is_unsupported(rego_text name)
{
    for (size_t i = 0; i < COUNT_OF(unsupported_prefixes); i++)
        if (text_starts_with(name, text_of(unsupported_prefixes[i])))
            return true;
    for (size_t i = 0; i < COUNT_OF(unsupported_names); i++)
        if (text_is(name, unsupported_names[i]))
            return true;
    return false;
}

PRINTF_LIKE(3, 0)
static void record_error(builtin_call *call, const char *code, const char *format, va_list arguments)
{
    call->error_message = arena_format_list(call->arena, format, arguments);
    call->error_code = code;
}

rego_value builtin_error(builtin_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_error(call, EVAL_BUILTIN_ERROR, format, arguments);
    va_end(arguments);
    return value_undefined();
}

rego_value builtin_type_error(builtin_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_error(call, EVAL_TYPE_ERROR, format, arguments);
    va_end(arguments);
    return value_undefined();
}

rego_value builtin_cancel(builtin_call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_error(call, EVAL_CANCEL_ERROR, format, arguments);
    va_end(arguments);
    return value_undefined();
}

const char *builtin_describe_kinds(rego_arena *arena, unsigned kinds)
{
    rego_buffer names = {.arena = arena};
    size_t count = 0;
    for (value_kind kind = VALUE_NULL; kind <= VALUE_SET; kind++) {
        if (kinds & 1U << kind) {
            buffer_append_string(&names, count++ ? ", " : "");
            buffer_append_string(&names, value_kind_name(kind));
        }
    }
    return count == 1 ? buffer_string(&names) : arena_format(arena, "one of {%s}", buffer_string(&names));
}

rego_value builtin_operand_error(builtin_call *call, size_t index, unsigned kinds, rego_value operand)
{
    return builtin_type_error(call, "operand %zu must be %s but got %s", index + 1,
                              builtin_describe_kinds(call->arena, kinds), value_kind_name(operand.kind));
}

bool builtin_integer_operand(builtin_call *call, const rego_value *operands, size_t index, int64_t *integer)
{
    if (number_to_integer(operands[index], integer))
        return true;
    (void)builtin_type_error(call, "operand %zu must be integer number but got floating-point number",
                             index + 1);
    return false;
}
