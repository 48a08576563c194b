#include "rego/library/url.h"

#include "rego/base/base64.h"
#include "rego/library/ascii.h"
#include "rego/library/ip_address.h"
#include "rego/library/unicode.h"

/* What stands for itself, besides letters and digits. */
#define PLAIN_IN_QUERY "-_.~"
#define PLAIN_IN_PATH "-_.~$&+,/:;=@"
#define PLAIN_IN_HOST "-_.~!$&'()*+,;=:[]<>\""
#define PLAIN_IN_WRITTEN_PATH PLAIN_IN_PATH "!'()*[]%"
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
            return arena_format(arena, "invalid character %s in host name",
                                ascii_quote(arena, text_slice(text, i, i + 1)));
        }
        buffer_append_byte(&out, (char)byte);
    }
    *plain = buffer_text(&out);
    return NULL;
}

void url_escape_query(rego_buffer *out, rego_text text)
{
    escape(out, text, PART_QUERY);
}

const char *url_unescape_query(rego_arena *arena, rego_text text, rego_text *plain)
{
    return unescape(arena, text, PART_QUERY, plain);
}

rego_value url_group_query(rego_arena *arena, member_vector pairs)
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

static rego_text usual_path(rego_arena *arena, const url_parts *url)
{
    rego_buffer usual = {.arena = arena};
    escape(&usual, url->path, PART_PATH);
    return buffer_text(&usual);
}

bool url_path_is_usual(rego_arena *arena, const url_parts *url)
{
    return text_equal(usual_path(arena, url), url->raw_path);
}

rego_text url_escaped_path(rego_arena *arena, const url_parts *url)
{
    return ascii_all_word_or(url->raw_path, PLAIN_IN_WRITTEN_PATH) ? url->raw_path : usual_path(arena, url);
}

/* What is between the brackets of "[::1%25eth0]". */
static const char *parse_ipv6_host(rego_arena *arena, rego_text text, url_parts *url)
{
    rego_text address = ascii_take(&text, text_find(text, TEXT("%25"), 0));
    rego_text zone;
    const char *problem = unescape(arena, text, PART_ZONE, &zone);
    if (problem)
        return problem;
    if (zone.length == 1 || ip_parse(address, &(ip_address){0}) != IPV6_BITS)
        return "invalid IP-literal";
    url->hostname = text_of(arena_format(arena, "%.*s%.*s", TEXT_ARGUMENTS(address), TEXT_ARGUMENTS(zone)));
    return NULL;
}

static const char *parse_host(rego_arena *arena, rego_text text, url_parts *url)
{
    size_t bracket = ascii_find_last(text, '[');
    bool is_ipv6 = bracket == 0;
    size_t end = ascii_find_last(text, is_ipv6 ? ']' : ':');
    if (bracket != TEXT_NOT_FOUND && (!is_ipv6 || end == TEXT_NOT_FOUND))
        return is_ipv6 ? "missing ']' in host" : "invalid IP-literal";
    rego_text host = ascii_take(&text, is_ipv6 ? end + 1 : end);
    url->port = text;
    if (text.length && (!ascii_accept(&url->port, ":") || !ascii_all_digits(url->port)))
        return arena_format(arena, "invalid port %s after host", ascii_quote(arena, text));
    const char *problem = is_ipv6 ? parse_ipv6_host(arena, text_slice(host, 1, end), url)
                                  : unescape(arena, host, PART_HOST, &url->hostname);
    rego_buffer whole = {.arena = arena};
    buffer_append_string(&whole, is_ipv6 ? "[" : "");
    buffer_append(&whole, url->hostname);
    buffer_append_string(&whole, is_ipv6 ? "]" : "");
    buffer_append(&whole, text);
    url->host = buffer_text(&whole);
    return problem;
}

static const char *parse_authority(rego_arena *arena, rego_text text, url_parts *url)
{
    url->raw_user = ascii_take(&text, ascii_find_last(text, '@') + 1);
    const char *problem = parse_host(arena, text, url);
    if (problem)
        return problem;
    if (!ascii_all_word_or(url->raw_user, PLAIN_IN_USER))
        return "net/url: invalid userinfo";
    return unescape(arena, url->raw_user, PART_PATH, &(rego_text){0});
}

static rego_text take_scheme(rego_text *rest)
{
    size_t length = 0;
    while (ascii_is_word_or(ascii_at(*rest, length), "+-."))
        length++;
    bool has_scheme = ascii_is_letter(ascii_at(*rest, 0)) && ascii_at(*rest, length) == ':';
    return has_scheme ? ascii_cut(rest, ':') : TEXT("");
}

static const char *parse_up_to_fragment(rego_arena *arena, rego_text text, bool is_request, url_parts *url)
{
    budget_tick(text.length);
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.bytes[i] < ' ' || text.bytes[i] == 0x7F)
            return "net/url: invalid control character in URL";
    if (ascii_at(text, 0) == ':')
        return "missing protocol scheme";
    bool is_star = text_is(text, "*");
    url->scheme = unicode_lower(arena, take_scheme(&text));
    rego_text rest = ascii_cut(&text, '?');
    url->raw_query = text;
    bool is_relative = ascii_at(rest, 0) != '/';
    if (is_relative && url->scheme.length) {
        url->opaque = rest;
        return NULL;
    }
    if (is_relative && is_request && !is_star)
        return "invalid URI for request";
    if (ascii_contains(ascii_cut(&(rego_text){rest.bytes, rest.length}, '/'), ':'))
        return "first path segment in URL cannot contain colon";
    bool may_have_host = url->scheme.length || (!is_request && !text_starts_with(rest, TEXT("///")));
    const char *problem = NULL;
    if (may_have_host && ascii_accept(&rest, "//"))
        problem = parse_authority(arena, ascii_take(&rest, text_find(rest, TEXT("/"), 0)), url);
    url->raw_path = rest;
    return problem ? problem : unescape(arena, rest, PART_PATH, &url->path);
}

const char *url_parse(rego_arena *arena, rego_text text, url_parts *url)
{
    *url = (url_parts){0};
    const char *problem = parse_up_to_fragment(arena, ascii_cut(&text, '#'), false, url);
    return problem ? problem : unescape(arena, text, PART_PATH, &url->fragment);
}

const char *url_parse_request(rego_arena *arena, rego_text text, url_parts *url)
{
    *url = (url_parts){0};
    return text.length ? parse_up_to_fragment(arena, text, true, url) : "empty url";
}
