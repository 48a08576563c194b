/* rego/library/url.h: URLs and query strings, read as Go's net/url reads them. Results borrow from the text
 * and the arena. A function that can fail returns what is wrong, or NULL. */
#ifndef REGO_LIBRARY_URL_H
#define REGO_LIBRARY_URL_H
#include "rego/base/buffer.h"
#include "rego/value/value.h"

/* Escapes are undone in all but the raw parts. */
typedef struct {
    rego_text scheme;
    rego_text opaque; /* What follows the scheme, if that is no path: "mailto:someone@example.com". */
    rego_text raw_user;
    rego_text host; /* With its port, and an IPv6 address with its brackets. */
    rego_text hostname;
    rego_text port;
    rego_text path;
    rego_text raw_path;
    rego_text raw_query;
    rego_text fragment;
} url_parts;

MUST_USE const char *url_parse(rego_arena *arena, rego_text text, url_parts *url);

/* As the target of an HTTP request: an absolute URL or an absolute path, in which "#" starts no fragment. */
MUST_USE const char *url_parse_request(rego_arena *arena, rego_text text, url_parts *url);

/* Whether the path was written with just the escapes that it needs. */
bool url_path_is_usual(rego_arena *arena, const url_parts *url);

/* The path as it was written, if that is a valid spelling; otherwise with the usual escapes. */
rego_text url_escaped_path(rego_arena *arena, const url_parts *url);

void url_escape_query(rego_buffer *out, rego_text text);
MUST_USE const char *url_unescape_query(rego_arena *arena, rego_text text, rego_text *plain);

/* An object from each key to the array of its values, in their order. Reuses the pairs' storage. */
rego_value url_group_query(rego_arena *arena, member_vector pairs);
#endif
