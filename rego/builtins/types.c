/* Asking a value's kind, and converting between kinds. */
#include "rego/builtins/shared.h"
#include "rego/value/number.h"
#include "rego/value/render.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define DEFINE_KIND_TEST(name, wanted)                                                  \
    static rego_value builtin_is_##name(builtin_call *call, const rego_value *operands) \
    {                                                                                   \
        (void)call;                                                                     \
        return value_boolean(operands[0].kind == (wanted));                             \
    }

DEFINE_KIND_TEST(null, VALUE_NULL)
DEFINE_KIND_TEST(boolean, VALUE_BOOLEAN)
DEFINE_KIND_TEST(number, VALUE_NUMBER)
DEFINE_KIND_TEST(string, VALUE_STRING)
DEFINE_KIND_TEST(array, VALUE_ARRAY)
DEFINE_KIND_TEST(object, VALUE_OBJECT)
DEFINE_KIND_TEST(set, VALUE_SET)

static rego_value builtin_type_name(builtin_call *call, const rego_value *operands)
{
    (void)call;
    return value_string(text_of(value_kind_name(operands[0].kind)));
}

static bool names_infinity_or_nan(const char *string)
{
    string += strspn(string, "+-");
    return !strcasecmp(string, "inf") || !strcasecmp(string, "infinity") || !strcasecmp(string, "nan");
}

/* Go also reads underscores between digits, and hexadecimal with a binary exponent. OPA keeps such text as it
 * is, which nothing can then print as JSON; here it becomes a decimal. */
static rego_value parse_go_spelling(rego_arena *arena, const char *string)
{
    const char *digits = string + (string[0] == '+' || string[0] == '-');
    bool hexadecimal = !strncasecmp(digits, "0x", 2);
    int (*is_digit)(int) = hexadecimal ? isxdigit : isdigit;
    rego_buffer plain = {.arena = arena};
    for (const char *at = string; *at; at++) {
        if (*at != '_')
            buffer_append_byte(&plain, *at);
        else if (at == string || !is_digit((unsigned char)at[1]) ||
                 !(is_digit((unsigned char)at[-1]) || (hexadecimal && at == digits + 2)))
            return value_undefined();
    }
    if (!hexadecimal)
        return number_parse(buffer_text(&plain));
    char *end;
    double number = strtod(buffer_string(&plain), &end);
    if (*end || !strpbrk(digits, "pP") || isinf(number))
        return value_undefined();
    plain.length = 0;
    render_double(&plain, number);
    return number_parse(buffer_text(&plain));
}

static rego_value builtin_to_number(builtin_call *call, const rego_value *operands)
{
    if (operands[0].kind == VALUE_NUMBER)
        return operands[0];
    if (operands[0].kind != VALUE_STRING)
        return value_integer(value_is_true(operands[0]));
    rego_text text = value_text(operands[0]);
    budget_tick(text.length);
    rego_value number = number_parse(text);
    if (number_is_small(number))
        return number;
    if (!value_is_defined(number) && !memchr(text.bytes, '\0', text.length)) {
        const char *string = text_to_string(call->arena, text);
        if (names_infinity_or_nan(string))
            return builtin_type_error(call, "operand 1 must be valid number string but got string");
        if (strpbrk(string, "_xX"))
            number = parse_go_spelling(call->arena, string);
    }
    if (value_is_defined(number) && !isinf(number_to_double(call->arena, number)))
        return number;
    return builtin_error(call, "parsing %s: %s", render_to_text(call->arena, operands[0]).bytes,
                         value_is_defined(number) ? "value out of range" : "invalid syntax");
}

static rego_value require(builtin_call *call, rego_value operand, unsigned kinds)
{
    return kinds & 1U << operand.kind ? operand : builtin_operand_error(call, 0, kinds, operand);
}

#define DEFINE_CAST(name, kinds)                                                          \
    static rego_value builtin_cast_##name(builtin_call *call, const rego_value *operands) \
    {                                                                                     \
        return require(call, operands[0], kinds);                                         \
    }

DEFINE_CAST(null, T_NULL)
DEFINE_CAST(boolean, T_BOOLEAN)
DEFINE_CAST(string, T_STRING)
DEFINE_CAST(object, T_OBJECT)

static rego_value builtin_cast_array(builtin_call *call, const rego_value *operands)
{
    rego_value result = require(call, operands[0], T_ARRAY | T_SET);
    if (result.kind == VALUE_SET)
        result.kind = VALUE_ARRAY;
    return result;
}

static rego_value builtin_cast_set(builtin_call *call, const rego_value *operands)
{
    rego_value result = require(call, operands[0], T_ARRAY | T_SET);
    return result.kind == VALUE_ARRAY ? set_of_items(call->arena, result) : result;
}

static const rego_builtin rows[] = {
    {"is_null", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_null, NULL},
    {"is_boolean", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_boolean, NULL},
    {"is_number", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_number, NULL},
    {"is_string", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_string, NULL},
    {"is_array", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_array, NULL},
    {"is_object", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_object, NULL},
    {"is_set", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_is_set, NULL},
    {"type_name", 1, {T_ANY}, T_STRING, BUILTIN_STRUCTURAL, builtin_type_name, NULL},
    {"to_number",
     1,
     {T_NULL | T_BOOLEAN | T_NUMBER | T_STRING},
     T_NUMBER,
     BUILTIN_PURE,
     builtin_to_number,
     NULL},
    {"cast_null", 1, {T_ANY}, T_NULL, BUILTIN_DEPRECATED, builtin_cast_null, NULL},
    {"cast_boolean", 1, {T_ANY}, T_BOOLEAN, BUILTIN_DEPRECATED, builtin_cast_boolean, NULL},
    {"cast_string", 1, {T_ANY}, T_STRING, BUILTIN_DEPRECATED, builtin_cast_string, NULL},
    {"cast_array", 1, {T_ANY}, T_ARRAY, BUILTIN_DEPRECATED | BUILTIN_STRUCTURAL, builtin_cast_array, NULL},
    {"cast_object", 1, {T_ANY}, T_OBJECT, BUILTIN_DEPRECATED | BUILTIN_STRUCTURAL, builtin_cast_object, NULL},
    {"cast_set", 1, {T_ANY}, T_SET, BUILTIN_DEPRECATED | BUILTIN_STRUCTURAL, builtin_cast_set, NULL},
};

const builtin_family types_builtins = BUILTIN_FAMILY("Types", rows);
