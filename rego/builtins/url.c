/* Query strings and URIs. */
#include "rego/library/url.h"
#include "rego/builtins/builtin.h"
#include "rego/formats/json.h"
#include "rego/library/ascii.h"

static rego_value decode_query_text(builtin_call *call, rego_text text)
{
    const char *problem = url_unescape_query(call->arena, text, &text);
    return problem ? builtin_error(call, "%s", problem) : value_string(text);
}

static rego_value builtin_urlquery_encode(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    url_escape_query(&out, value_text(operands[0]));
    return value_string(buffer_text(&out));
}

static rego_value builtin_urlquery_decode(builtin_call *call, const rego_value *operands)
{
    return decode_query_text(call, value_text(operands[0]));
}

static rego_value builtin_urlquery_encode_object(builtin_call *call, const rego_value *operands)
{
    rego_value object = json_with_string_keys(call->arena, operands[0]);
    rego_buffer out = {.arena = call->arena};
    budget_tick(object.length);
    for (size_t i = 0; i < object.length; i++) {
        rego_value values = object.members[i].value;
        if (values.kind != VALUE_ARRAY && values.kind != VALUE_SET)
            values = value_array(&object.members[i].value, 1);
        for (size_t k = 0; k < values.length; k++) {
            if (values.items[k].kind != VALUE_STRING)
                return builtin_type_error(call,
                                          "operand 1 values must be string, array[string], or set[string]");
            buffer_append_string(&out, out.length ? "&" : "");
            url_escape_query(&out, value_text(object.members[i].key));
            buffer_append_byte(&out, '=');
            url_escape_query(&out, value_text(values.items[k]));
        }
    }
    return value_string(buffer_text(&out));
}

static rego_value builtin_urlquery_decode_object(builtin_call *call, const rego_value *operands)
{
    rego_text rest = value_text(operands[0]);
    if (ascii_contains(rest, ';'))
        return builtin_error(call, "invalid semicolon separator in query");
    budget_tick(rest.length);
    member_vector pairs = {0};
    while (rest.length) {
        rego_text pair = ascii_cut(&rest, '&');
        if (!pair.length)
            continue;
        rego_value key = decode_query_text(call, ascii_cut(&pair, '='));
        rego_value value = decode_query_text(call, pair);
        if (!value_is_defined(key) || !value_is_defined(value))
            return value_undefined();
        VECTOR_PUSH(call->arena, &pairs, (rego_member){key, value});
    }
    return url_group_query(call->arena, pairs);
}

static rego_value builtin_uri_parse(builtin_call *call, const rego_value *operands)
{
    url_parts uri = {0};
    const char *problem = url_parse(call->arena, value_text(operands[0]), &uri);
    if (problem)
        return builtin_error(call, "parse %s: %s", ascii_quote(call->arena, value_text(operands[0])),
                             problem);
    /* Go keeps the path as written only where that is not how it would have written it. */
    rego_text raw_path = url_path_is_usual(call->arena, &uri) ? uri.path : uri.raw_path;
    const struct {
        const char *name;
        rego_text text;
    } parts[] = {{"fragment", uri.fragment}, {"hostname", uri.hostname}, {"path", uri.path},
                 {"port", uri.port},         {"raw_path", raw_path},     {"raw_query", uri.raw_query},
                 {"scheme", uri.scheme}};
    member_vector members = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].text.length)
            VECTOR_PUSH(call->arena, &members,
                        (rego_member){value_string(text_of(parts[i].name)), value_string(parts[i].text)});
    return value_object(call->arena, members.items, members.count);
}

static rego_value builtin_uri_is_valid(builtin_call *call, const rego_value *operands)
{
    rego_text text = value_text(operands[0]);
    return value_boolean(text.length && !url_parse(call->arena, text, &(url_parts){0}));
}

static const rego_builtin rows[] = {
    {"uri.is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_uri_is_valid, NULL},
    {"uri.parse", 1, {T_STRING}, T_OBJECT, BUILTIN_PURE, builtin_uri_parse, NULL},
    {"urlquery.decode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_urlquery_decode, NULL},
    {"urlquery.decode_object", 1, {T_STRING}, T_OBJECT, BUILTIN_PURE, builtin_urlquery_decode_object, NULL},
    {"urlquery.encode", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_urlquery_encode, NULL},
    {"urlquery.encode_object", 1, {T_OBJECT}, T_STRING, BUILTIN_PURE, builtin_urlquery_encode_object, NULL},
};

const builtin_family url_builtins = BUILTIN_FAMILY("URLs", rows);
