/* URLs: absolute ones, and absolute paths. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"
#include "rego/library/url.h"

typedef struct {
    cel_opaque opaque;
    url_parts parts;
} boxed_url;

static rego_text identify(rego_arena *arena, const url_parts *url)
{
    const rego_value parts[] = {value_string(url->scheme),
                                value_string(url->opaque),
                                value_string(url->raw_user),
                                value_string(url->host),
                                value_string(url_escaped_path(arena, url)),
                                value_string(url->raw_query),
                                value_string(url->fragment)};
    return json_encode(arena, value_array(parts, COUNT_OF(parts)));
}

/* It must be fit for a request, but is then read with its fragment. */
static rego_value parse(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    boxed_url boxed;
    const char *problem = url_parse_request(call->arena, text, &boxed.parts);
    if (!problem)
        problem = url_parse(call->arena, text, &boxed.parts);
    if (problem)
        return cel_error(call->arena, "URL parse error during conversion from string: parse %s: %s",
                         ascii_quote(call->arena, text), problem);
    boxed.opaque = (cel_opaque){identify(call->arena, &boxed.parts), text, false};
    return cel_box(call->arena, CEL_URL, &boxed, sizeof boxed);
}

static rego_value is_url(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!url_parse_request(call->arena, cel_text(operands[0]), &(url_parts){0}));
}

/* Defines a method that gives `part`, an expression of `url`. */
#define DEFINE_PART(function, part)                                                 \
    static rego_value function(const cel_call *call, const rego_value *operands)    \
    {                                                                               \
        (void)call;                                                                 \
        const url_parts *url = &((const boxed_url *)cel_unbox(operands[0]))->parts; \
        return part;                                                                \
    }

/* A pair that is malformed is passed over. */
static rego_value read_query(rego_arena *arena, rego_text rest)
{
    member_vector pairs = {0};
    while (rest.length) {
        rego_text pair = ascii_cut(&rest, '&'), key, value;
        if (pair.length && !ascii_contains(pair, ';') &&
            !url_unescape_query(arena, ascii_cut(&pair, '='), &key) &&
            !url_unescape_query(arena, pair, &value))
            VECTOR_PUSH(arena, &pairs, {value_string(key), value_string(value)});
    }
    return url_group_query(arena, pairs);
}

DEFINE_PART(scheme, value_string(url->scheme))
DEFINE_PART(host, value_string(url->host))
DEFINE_PART(hostname, value_string(url->hostname))
DEFINE_PART(port, value_string(url->port))
DEFINE_PART(escaped_path, value_string(url_escaped_path(call->arena, url)))
DEFINE_PART(query, read_query(call->arena, url->raw_query))

#define STRING TYPE(STRING)

const cel_overload library_url[] = {
    OVERLOAD("url", parse, price_read_first, 0, TYPE(URL), STRING),
    OVERLOAD("isURL", is_url, NULL, 0, TYPE(BOOL), STRING),
    METHOD("getScheme", scheme, NULL, 0, STRING, TYPE(URL)),
    METHOD("getHost", host, NULL, 0, STRING, TYPE(URL)),
    METHOD("getHostname", hostname, NULL, 0, STRING, TYPE(URL)),
    METHOD("getPort", port, NULL, 0, STRING, TYPE(URL)),
    METHOD("getEscapedPath", escaped_path, NULL, 0, STRING, TYPE(URL)),
    METHOD("getQuery", query, NULL, 0, TYPE_OF(MAP, STRING, TYPE_OF(LIST, STRING)), TYPE(URL)),
    {0},
};
