/* From one type, encoding or spelling to another. */
#include "engine/jmespath/functions_private.h"
#include "engine/jmespath/numbers_private.h"
#include "engine/object/image.h"
#include "rego/library/ascii.h"
#include "rego/library/digest.h"

#include <math.h>

static rego_value type(const jmespath_call *call, const rego_value *arguments)
{
    (void)call;
    return value_string(text_of(value_kind_name(arguments[0].kind)));
}

static rego_value to_array(const jmespath_call *call, const rego_value *arguments)
{
    return arguments[0].kind == VALUE_ARRAY
               ? arguments[0]
               : value_array(arena_copy(call->arena, arguments, 1, sizeof *arguments), 1);
}

static rego_value to_string(const jmespath_call *call, const rego_value *arguments)
{
    return value_string(jmespath_text_of(call->arena, arguments[0]));
}

static rego_value to_number(const jmespath_call *call, const rego_value *arguments)
{
    if (arguments[0].kind == VALUE_NUMBER)
        return arguments[0];
    rego_value number = number_parse(value_text(arguments[0]));
    return value_is_defined(number) && isfinite(number_to_double(call->arena, number))
               ? jmespath_respell_numbers(call->arena, number)
               : value_null();
}

static rego_value to_boolean(const jmespath_call *call, const rego_value *arguments)
{
    rego_text text = value_text(arguments[0]);
    bool is_true = text_equal_ignoring_case(text, TEXT("true"));
    return is_true || text_equal_ignoring_case(text, TEXT("false"))
               ? value_boolean(is_true)
               : jmespath_fail(call, "%s is neither true nor false", ascii_quote(call->arena, text));
}

static rego_value from_base64(const jmespath_call *call, const rego_value *arguments)
{
    rego_buffer out = {.arena = call->arena};
    size_t offset;
    return base64_decode(&out, BASE64_STANDARD, value_text(arguments[0]), &offset)
               ? value_string(buffer_text(&out))
               : jmespath_fail(call, "it is not base64 at byte %zu", offset);
}

static rego_value to_base64(const jmespath_call *call, const rego_value *arguments)
{
    rego_buffer out = {.arena = call->arena};
    base64_encode(&out, BASE64_STANDARD, value_text(arguments[0]));
    return value_string(buffer_text(&out));
}

/* Each such function has the name of its algorithm. */
static rego_value hash(const jmespath_call *call, const rego_value *arguments)
{
    rego_text digits = digest_in_hex(call->arena, call->node->function->name, value_text(arguments[0]));
    return digits.length ? value_string(digits) : jmespath_fail(call, "OpenSSL does not offer it here");
}

static rego_value parse_json(const jmespath_call *call, const rego_value *arguments)
{
    rego_value value;
    json_error error;
    return json_decode(call->arena, value_text(arguments[0]), &value, &error)
               ? jmespath_respell_numbers(call->arena, value)
               : jmespath_fail(call, "line %u, column %u: %s", error.line, error.column, error.message);
}

static rego_value parse_yaml(const jmespath_call *call, const rego_value *arguments)
{
    rego_value value;
    const char *message;
    return yaml_decode(call->arena, value_text(arguments[0]), &value, &message)
               ? value
               : jmespath_fail(call, "%s", message);
}

/* Resolves "." and ".." by the text alone. Nothing is above the root, and an empty path stays empty. */
static rego_value path_canonicalize(const jmespath_call *call, const rego_value *arguments)
{
    rego_text rest = value_text(arguments[0]);
    bool is_absolute = ascii_at(rest, 0) == '/';
    rego_buffer out = {.arena = call->arena}; /* With a slash before each name. */
    size_t removable = 0;
    while (rest.length) {
        budget_tick(1);
        rego_text name = ascii_cut(&rest, '/');
        bool is_parent = text_is(name, "..");
        if (is_parent && removable) {
            out.length = ascii_find_last(buffer_text(&out), '/');
            removable--;
        } else if (is_parent ? !is_absolute : name.length && !text_is(name, ".")) {
            buffer_append_byte(&out, '/');
            buffer_append(&out, name);
            removable += !is_parent;
        }
    }
    if (out.length)
        return value_string(text_slice(buffer_text(&out), !is_absolute, out.length));
    return is_absolute ? VALUE_TEXT("/") : arguments[0].length ? VALUE_TEXT(".") : arguments[0];
}

static rego_value image_normalize(const jmespath_call *call, const rego_value *arguments)
{
    rego_text reference = value_text(arguments[0]);
    image_description image;
    return image_describe(call->arena, reference, &image)
               ? value_string(image.reference)
               : jmespath_fail(call, "%s is not an image's reference", ascii_quote(call->arena, reference));
}

const jmespath_function jmespath_conversions[] = {
    {"to_array", to_array, {TAKES_ANY}, FUNCTION_STRUCTURAL, READS_WHOLE},
    {"to_number", to_number, {TAKES_ANY}, 0, READS_WHOLE},
    {"to_string", to_string, {TAKES_ANY}, FUNCTION_FORMATS, READS_WHOLE},
    {"type", type, {TAKES_ANY}, FUNCTION_STRUCTURAL, READS_KIND},

    /* Kyverno's. */
    {"base64_decode", from_base64, {TAKES_STRING}, 0, READS_WHOLE},
    {"base64_encode", to_base64, {TAKES_STRING}, 0, READS_WHOLE},
    {"image_normalize", image_normalize, {TAKES_STRING}, 0, READS_WHOLE},
    {"md5", hash, {TAKES_STRING}, 0, READS_WHOLE},
    {"parse_json", parse_json, {TAKES_STRING}, 0, READS_WHOLE},
    {"parse_yaml", parse_yaml, {TAKES_STRING}, 0, READS_WHOLE},
    {"path_canonicalize", path_canonicalize, {TAKES_STRING}, 0, READS_WHOLE},
    {"sha1", hash, {TAKES_STRING}, 0, READS_WHOLE},
    {"sha256", hash, {TAKES_STRING}, 0, READS_WHOLE},
    {"to_boolean", to_boolean, {TAKES_STRING}, 0, READS_WHOLE},
    {0},
};
