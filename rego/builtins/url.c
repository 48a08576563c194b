/* Query strings and URIs, read as Go's net/url reads them. */
#include "rego/base/base64.h"
#include "rego/builtins/builtin.h"
#include "rego/formats/json.h"
#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

#include <arpa/inet.h>

/* What stands for itself, besides letters and digits. */
#define PLAIN_IN_QUERY "-_.~"
#define PLAIN_IN_PATH "-_.~$&+,/:;=@"
#define PLAIN_IN_HOST "-_.~!$&'()*+,;=:[]<>\""
#define PLAIN_IN_USER "-_.~!$&'()*+,;=:%@"

typedef enum { PART_QUERY, PART_PATH, PART_HOST, PART_ZONE } url_part;

static void escape(rego_buffer *out, rego_text text, url_part part)
{
    static const char digits[] = "0123456789ABCDEF";
    budget_tick(text.length);
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (ascii_is_word_or((char)byte, part == PART_QUERY ? PLAIN_IN_QUERY : PLAIN_IN_PATH))
            buffer_append_byte(out, (char)byte);
        else if (byte == ' ' && part == PART_QUERY)
            buffer_append_byte(out, '+');
        else
            buffer_append(out, (rego_text){(char[]){'%', digits[byte >> 4], digits[byte & 15]}, 3});
    }
}

/* A host may not hide ASCII behind an escape, nor an IPv6 zone anything that a host could not hold. */
static bool may_be_escaped(int byte, url_part part)
{
    if (part == PART_HOST)
        return byte >= 0x80 || byte == '%';
    return part != PART_ZONE || ascii_is_word_or((char)byte, PLAIN_IN_HOST "% ");
}

/* Returns what is wrong, or NULL. */
static const char *unescape(rego_arena *arena, rego_text text, url_part part, rego_text *plain)
{
    rego_buffer out = {.arena = arena};
    budget_tick(text.length);
    for (size_t i = 0; i < text.length; i++) {
        int byte = (unsigned char)text.bytes[i];
        if (byte == '%') {
            byte = hex_pair_value(text, i + 1);
            if (byte < 0 || !may_be_escaped(byte, part))
                return arena_format(arena, "invalid URL escape %s",
                                    ascii_quote(arena, text_slice(text, i, size_min(i + 3, text.length))));
            i += 2;
        } else if (byte == '+' && part == PART_QUERY) {
            byte = ' ';
        } else if (part >= PART_HOST && byte < 0x80 && !ascii_is_word_or((char)byte, PLAIN_IN_HOST)) {
            return "invalid character in host name";
        }
        buffer_append_byte(&out, (char)byte);
    }
    *plain = buffer_text(&out);
    return NULL;
}

static rego_value decode_query_text(builtin_call *call, rego_text text)
{
    const char *problem = unescape(call->arena, text, PART_QUERY, &text);
    return problem ? builtin_error(call, "%s", problem) : value_string(text);
}

static rego_value builtin_urlquery_encode(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    escape(&out, value_text(operands[0]), PART_QUERY);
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
            escape(&out, value_text(object.members[i].key), PART_QUERY);
            buffer_append_byte(&out, '=');
            escape(&out, value_text(values.items[k]), PART_QUERY);
        }
    }
    return value_string(buffer_text(&out));
}

/* An object from each key to the array of its values, in their order. Reuses the pairs' storage. */
static rego_value group_by_key(rego_arena *arena, member_vector pairs)
{
    value_sort_members(arena, pairs.items, pairs.count);
    rego_value *values = ARENA_ARRAY(arena, rego_value, pairs.count);
    size_t groups = 0;
    for (size_t start = 0, end = 0; start < pairs.count; start = end) {
        rego_value key = pairs.items[start].key;
        for (; end < pairs.count && value_equal(pairs.items[end].key, key); end++)
            values[end] = pairs.items[end].value;
        pairs.items[groups++] = (rego_member){key, value_array(values + start, end - start)};
    }
    return value_sorted_object(pairs.items, groups);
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
    return group_by_key(call->arena, pairs);
}

/* The parse functions return what is wrong, or NULL. */
typedef struct {
    rego_text scheme, hostname, port, path, raw_path, raw_query, fragment;
} uri_parts;

/* What is between the brackets of "[::1%25eth0]". */
static const char *parse_ipv6_host(rego_arena *arena, rego_text text, uri_parts *uri)
{
    rego_text address = ascii_take(&text, text_find(text, TEXT("%25"), 0));
    rego_text zone;
    const char *problem = unescape(arena, text, PART_ZONE, &zone);
    if (problem)
        return problem;
    struct in6_addr ignored;
    if (zone.length == 1 || inet_pton(AF_INET6, text_to_string(arena, address), &ignored) != 1)
        return "invalid IP-literal";
    uri->hostname = text_of(arena_format(arena, "%.*s%.*s", TEXT_ARGUMENTS(address), TEXT_ARGUMENTS(zone)));
    return NULL;
}

static const char *parse_host(rego_arena *arena, rego_text text, uri_parts *uri)
{
    size_t bracket = ascii_find_last(text, '[');
    size_t end = ascii_find_last(text, bracket == 0 ? ']' : ':');
    if (bracket != TEXT_NOT_FOUND && (bracket > 0 || end == TEXT_NOT_FOUND))
        return "invalid IP-literal";
    rego_text host = ascii_take(&text, bracket == 0 ? end + 1 : end);
    if (text.length && (!ascii_accept(&text, ":") || !ascii_all_digits(text)))
        return "invalid port after host";
    uri->port = text;
    if (bracket == 0)
        return parse_ipv6_host(arena, text_slice(host, 1, end), uri);
    return unescape(arena, host, PART_HOST, &uri->hostname);
}

static const char *parse_authority(rego_arena *arena, rego_text text, uri_parts *uri)
{
    size_t at = ascii_find_last(text, '@');
    if (at != TEXT_NOT_FOUND) {
        rego_text user = ascii_take(&text, at + 1);
        if (!ascii_all_word_or(user, PLAIN_IN_USER) || unescape(arena, user, PART_PATH, &user))
            return "invalid userinfo";
    }
    return parse_host(arena, text, uri);
}

static const char *parse_path(rego_arena *arena, rego_text text, uri_parts *uri)
{
    const char *problem = unescape(arena, text, PART_PATH, &uri->path);
    if (problem)
        return problem;
    /* Go keeps the path as written only where that is not how it would have written it. */
    rego_buffer usual = {.arena = arena};
    escape(&usual, uri->path, PART_PATH);
    uri->raw_path = text_equal(buffer_text(&usual), text) ? uri->path : text;
    return NULL;
}

static rego_text take_scheme(rego_text *rest)
{
    size_t length = 0;
    while (ascii_is_word_or(ascii_at(*rest, length), "+-."))
        length++;
    bool has_scheme = ascii_is_letter(ascii_at(*rest, 0)) && ascii_at(*rest, length) == ':';
    return has_scheme ? ascii_cut(rest, ':') : TEXT("");
}

static const char *parse_uri(rego_arena *arena, rego_text text, uri_parts *uri)
{
    budget_tick(text.length);
    rego_text query = ascii_cut(&text, '#');
    const char *problem = unescape(arena, text, PART_PATH, &uri->fragment);
    if (problem)
        return problem;
    for (size_t i = 0; i < query.length; i++)
        if ((unsigned char)query.bytes[i] < ' ' || query.bytes[i] == 0x7F)
            return "invalid control character in URL";
    uri->scheme = unicode_lower(arena, take_scheme(&query));
    rego_text rest = ascii_cut(&query, '?');
    uri->raw_query = query;

    if (uri->scheme.length && ascii_at(rest, 0) != '/')
        return NULL; /* Opaque, as in "mailto:someone@example.com". */
    if (ascii_contains(ascii_cut(&(rego_text){rest.bytes, rest.length}, '/'), ':'))
        return "first path segment in URL cannot contain colon";
    if ((uri->scheme.length || !text_starts_with(rest, TEXT("///"))) && ascii_accept(&rest, "//"))
        problem = parse_authority(arena, ascii_take(&rest, text_find(rest, TEXT("/"), 0)), uri);
    return problem ? problem : parse_path(arena, rest, uri);
}

static rego_value builtin_uri_parse(builtin_call *call, const rego_value *operands)
{
    uri_parts uri = {0};
    const char *problem = parse_uri(call->arena, value_text(operands[0]), &uri);
    if (problem)
        return builtin_error(call, "parse %s: %s", ascii_quote(call->arena, value_text(operands[0])),
                             problem);
    const struct {
        const char *name;
        rego_text text;
    } parts[] = {{"fragment", uri.fragment}, {"hostname", uri.hostname}, {"path", uri.path},
                 {"port", uri.port},         {"raw_path", uri.raw_path}, {"raw_query", uri.raw_query},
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
    return value_boolean(text.length && !parse_uri(call->arena, text, &(uri_parts){0}));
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
