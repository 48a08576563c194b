/* base64, hexadecimal, JSON and YAML, to and from strings. */
#include "rego/base/base64.h"
#include "rego/builtins/builtin.h"
#include "rego/builtins/shared.h"
#include "rego/formats/json.h"
#include "rego/formats/yaml.h"
#include "rego/value/render.h"

static rego_value encode(builtin_call *call, base64_style style, rego_value bytes)
{
    rego_buffer out = {.arena = call->arena};
    base64_encode(&out, style, value_text(bytes));
    return value_string(buffer_text(&out));
}

static rego_value decode(builtin_call *call, base64_style style, rego_text text)
{
    rego_buffer out = {.arena = call->arena};
    size_t bad_offset;
    if (!base64_decode(&out, style, text, &bad_offset))
        return builtin_error(call, "illegal base64 data at input byte %zu", bad_offset);
    return value_string(buffer_text(&out));
}

rego_value encodings_from_base64url(builtin_call *call, rego_text text)
{
    if (text.length % 4 == 0 || text_ends_with(text, TEXT("=")))
        return decode(call, BASE64_URL, text);
    rego_buffer padded = {.arena = call->arena};
    buffer_append(&padded, text);
    buffer_repeat(&padded, '=', 4 - text.length % 4);
    if (text.length % 4 == 1)
        return builtin_error(call, "illegal base64 data: no encoding is %zu bytes long", text.length);
    return decode(call, BASE64_URL, buffer_text(&padded));
}

rego_value encodings_to_hex(rego_arena *arena, rego_text bytes)
{
    rego_buffer out = {.arena = arena};
    hex_encode(&out, bytes);
    return value_string(buffer_text(&out));
}

static rego_value builtin_base64_encode(builtin_call *call, const rego_value *operands)
{
    return encode(call, BASE64_STANDARD, operands[0]);
}

static rego_value builtin_base64_decode(builtin_call *call, const rego_value *operands)
{
    return decode(call, BASE64_STANDARD, value_text(operands[0]));
}

static rego_value builtin_base64_is_valid(builtin_call *call, const rego_value *operands)
{
    rego_buffer ignored = {.arena = call->arena};
    return value_boolean(operands[0].kind == VALUE_STRING &&
                         base64_decode(&ignored, BASE64_STANDARD, value_text(operands[0]), NULL));
}

static rego_value builtin_base64url_encode(builtin_call *call, const rego_value *operands)
{
    return encode(call, BASE64_URL, operands[0]);
}

static rego_value builtin_base64url_encode_no_pad(builtin_call *call, const rego_value *operands)
{
    return encode(call, BASE64_URL_UNPADDED, operands[0]);
}

static rego_value builtin_base64url_decode(builtin_call *call, const rego_value *operands)
{
    return encodings_from_base64url(call, value_text(operands[0]));
}

static rego_value builtin_hex_encode(builtin_call *call, const rego_value *operands)
{
    return encodings_to_hex(call->arena, value_text(operands[0]));
}

static rego_value builtin_hex_decode(builtin_call *call, const rego_value *operands)
{
    rego_text text = value_text(operands[0]);
    if (text.length % 2)
        return builtin_error(call, "odd length hex string");
    budget_tick(text.length);
    rego_buffer out = {.arena = call->arena};
    for (size_t offset = 0; offset < text.length; offset += 2) {
        int byte = hex_pair_value(text, offset);
        if (byte < 0)
            return builtin_error(call, "invalid hex digits at input byte %zu", offset);
        buffer_append_byte(&out, (char)byte);
    }
    return value_string(buffer_text(&out));
}

static rego_value builtin_json_marshal(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    json_write(&out, operands[0], (json_style){.escape_html = true});
    return value_string(buffer_text(&out));
}

static bool check_marshal_option(builtin_call *call, rego_member option)
{
    bool is_text = value_is_text(option.key, "indent") || value_is_text(option.key, "prefix");
    value_kind wanted = is_text ? VALUE_STRING : VALUE_BOOLEAN;
    const char *name = render_to_text(call->arena, option.key).bytes;
    if (!is_text && !value_is_text(option.key, "pretty"))
        (void)builtin_type_error(call, "operand 2 object contained unknown key %s", name);
    else if (option.value.kind != wanted)
        (void)builtin_type_error(call, "operand 2 key %s must be a %s", name, value_kind_name(wanted));
    else if (is_text && memchr(option.value.bytes, '\0', option.value.length))
        (void)builtin_type_error(call, "operand 2 key %s must not hold a NUL", name);
    else
        return true;
    return false;
}

static rego_value builtin_json_marshal_with_options(builtin_call *call, const rego_value *operands)
{
    rego_value options = operands[1];
    for (size_t i = 0; i < options.length; i++)
        if (!check_marshal_option(call, options.members[i]))
            return value_undefined();
    /* Any option at all asks for the pretty form, unless it says otherwise. */
    if (!options.length || value_is_false(value_field(options, "pretty")))
        return builtin_json_marshal(call, operands);

    rego_value indent = value_field(options, "indent");
    json_style style = {
        .indent = value_is_defined(indent) ? text_to_string(call->arena, value_text(indent)) : "\t",
        .prefix = text_to_string(call->arena, value_text(value_field(options, "prefix"))),
        .escape_html = true,
    };
    rego_buffer out = {.arena = call->arena};
    buffer_append_string(&out, style.prefix);
    json_write(&out, operands[0], style);
    return value_string(buffer_text(&out));
}

static rego_value builtin_json_unmarshal(builtin_call *call, const rego_value *operands)
{
    rego_value value;
    json_error error;
    if (!json_decode(call->arena, value_text(operands[0]), &value, &error))
        return builtin_error(call, "line %u, column %u: %s", error.line, error.column, error.message);
    return value;
}

static rego_value builtin_json_is_valid(builtin_call *call, const rego_value *operands)
{
    rego_value nothing;
    return value_boolean(json_decode_paths(call->arena, value_text(operands[0]), NULL, &nothing, NULL));
}

static rego_value builtin_yaml_marshal(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    yaml_write(&out, operands[0], YAML_AS_KUBECTL);
    return value_string(buffer_text(&out));
}

static rego_value builtin_yaml_unmarshal(builtin_call *call, const rego_value *operands)
{
    rego_value value;
    const char *message;
    if (!yaml_decode(call->arena, value_text(operands[0]), &value, &message))
        return builtin_error(call, "yaml: %s", message);
    return value;
}

static rego_value builtin_yaml_is_valid(builtin_call *call, const rego_value *operands)
{
    rego_value ignored;
    return value_boolean(operands[0].kind == VALUE_STRING &&
                         yaml_decode(call->arena, value_text(operands[0]), &ignored, NULL));
}

static const rego_builtin rows[] = {
    {"base64.decode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_base64_decode, NULL},
    {"base64.encode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_base64_encode, NULL},
    {"base64.is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_base64_is_valid, NULL},
    {"base64url.decode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_base64url_decode, NULL},
    {"base64url.encode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_base64url_encode, NULL},
    {"base64url.encode_no_pad", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_base64url_encode_no_pad, NULL},
    {"hex.decode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_hex_decode, NULL},
    {"hex.encode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_hex_encode, NULL},
    {"json.is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_json_is_valid, NULL},
    {"json.marshal", 1, {T_ANY}, T_STRING, BUILTIN_FORMATS, builtin_json_marshal, NULL},
    {"json.marshal_with_options",
     2,
     {T_ANY, T_OBJECT},
     T_STRING,
     BUILTIN_FORMATS,
     builtin_json_marshal_with_options,
     NULL},
    {"json.unmarshal", 1, {T_STRING}, T_ANY, BUILTIN_PURE, builtin_json_unmarshal, NULL},
    {"yaml.is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_yaml_is_valid, NULL},
    {"yaml.marshal", 1, {T_ANY}, T_STRING, BUILTIN_FORMATS, builtin_yaml_marshal, NULL},
    {"yaml.unmarshal", 1, {T_STRING}, T_ANY, BUILTIN_PURE, builtin_yaml_unmarshal, NULL},
};

const builtin_family encodings_builtins = BUILTIN_FAMILY("Encodings", rows);
