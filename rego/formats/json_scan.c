/* Checking JSON without building anything. */
#include "rego/formats/json_scan.h"

#include "rego/formats/place.h"

#include <ctype.h>

enum { UNICODE_ESCAPE_LENGTH = 6 };

bool json_report(const json_scanner *scanner, rego_text text, json_error *error)
{
    if (error) {
        size_t offset = (size_t)(scanner->fault_at - text.bytes);
        text_place place = place_after(PLACE_START, text_slice(text, 0, offset));
        *error = (json_error){scanner->fault, offset, place.line, place.column};
    }
    return false;
}

const char *json_scan_space(const char *at, const char *end)
{
    static const char indentation[] = "        ";
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) {
        bool long_run = end - at >= 8 && memcmp(at, indentation, 8) == 0;
        at += long_run ? 8 : 1;
    }
    return at;
}

size_t json_escape_length(const char *at, const char *end)
{
    if (end - at < 2)
        return 0;
    switch (at[1]) {
    case '"':
    case '\\':
    case '/':
    case 'b':
    case 'f':
    case 'n':
    case 'r':
    case 't':
        return 2;
    case 'u':
        for (ptrdiff_t i = 2; i < UNICODE_ESCAPE_LENGTH; i++)
            if (i >= end - at || !isxdigit((unsigned char)at[i]))
                return 0;
        return UNICODE_ESCAPE_LENGTH;
    default:
        return 0;
    }
}

const char *json_scan_string_rest(json_scanner *scanner, const char *at)
{
    const char *end = scanner->end;
    for (;;) {
        at = json_scan_plain(at, end, false);
        if (at < end && *at == '"')
            return at + 1;
        if (at == end || *at != '\\')
            return json_fail(scanner, at,
                             "a line break or other control character in a string must be escaped");
        size_t length = json_escape_length(at, end);
        if (!length)
            return json_fail(scanner, at, "a string has an invalid escape");
        at += length;
    }
}

static const char *scan_digits(json_scanner *scanner, const char *at)
{
    const char *start = at;
    while (at < scanner->end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : json_fail(scanner, at, "expected a digit");
}

static const char *scan_number(json_scanner *scanner, const char *at)
{
    const char *end = scanner->end;
    const char *digits = at + (*at == '-');
    at = scan_digits(scanner, digits);
    if (at && *digits == '0' && at - digits > 1)
        return json_fail(scanner, digits, "a number may not start with a zero");
    if (at && at < end && *at == '.')
        at = scan_digits(scanner, at + 1);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = scan_digits(scanner, at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')));
    return at;
}

const char *json_scan_word(json_scanner *scanner, const char *at)
{
    rego_text rest = {at, (size_t)(scanner->end - at)};
    if (rest.length && (*at == '-' || (*at >= '0' && *at <= '9')))
        return scan_number(scanner, at);
    if (text_starts_with(rest, TEXT("true")) || text_starts_with(rest, TEXT("null")))
        return at + strlen("true");
    if (text_starts_with(rest, TEXT("false")))
        return at + strlen("false");
    return json_fail(scanner, at, "expected a value");
}

/* A key and its colon. */
static inline const char *scan_key(json_scanner *scanner, const char *at, const char *end, rego_text *key)
{
    if (json_next_byte(&at, end) != '"')
        return json_fail(scanner, at, JSON_EXPECTED_KEY);
    const char *start = at + 1;
    at = json_scan_string(scanner, at, end);
    if (!at)
        return NULL;
    *key = (rego_text){start, (size_t)(at - 1 - start)};
    return json_next_byte(&at, end) == ':' ? at + 1 : json_fail(scanner, at, JSON_EXPECTED_COLON);
}

static const char *fail_between_items(json_scanner *scanner, const char *at, char closer)
{
    return json_fail(scanner, at, closer == '}' ? JSON_EXPECTED_MEMBER_END : JSON_EXPECTED_ITEM_END);
}

const char *json_scan_tokens(json_scanner *scanner, const char *at, unsigned depth)
{
    const char *end = scanner->end;
    char outer_closers[JSON_DEPTH_LIMIT];
    size_t open = 0;
    char closer = '\0';
    do {
        char byte = json_next_byte(&at, end);
        if (byte == '{' || byte == '[') {
            if (UNLIKELY(depth + open >= JSON_DEPTH_LIMIT))
                return json_fail(scanner, at, JSON_TOO_DEEP);
            char own_closer = byte == '{' ? '}' : ']';
            at++;
            if (json_next_byte(&at, end) != own_closer) {
                outer_closers[open++] = closer;
                closer = own_closer;
                continue;
            }
            at++;
        } else {
            at = byte == '"' ? json_scan_string(scanner, at, end) : json_scan_word(scanner, at);
            if (UNLIKELY(!at))
                return NULL;
        }
        for (; open && (byte = json_next_byte(&at, end)) == closer; at++)
            closer = outer_closers[--open];
        if (!open)
            return at;
        if (UNLIKELY(byte != ','))
            return fail_between_items(scanner, at, closer);
        at++;
    } while (closer != '}' || (at = scan_key(scanner, at, end, &(rego_text){0})));
    return NULL;
}

const char *json_scan_value(json_scanner *scanner, const char *at, unsigned depth)
{
    char byte = json_next_byte(&at, scanner->end);
    const char *after = byte == '{' || byte == '[' ? json_scan_blocks(at, scanner->end, depth) : NULL;
    return after ? after : json_scan_tokens(scanner, at, depth);
}

bool json_cursor_next(json_scanner *scanner, json_cursor *cursor)
{
    const char *at = cursor->at;
    if (!at)
        return false;
    bool first = !cursor->closer;
    if (first)
        cursor->closer = *at++ == '{' ? '}' : ']';
    char byte = json_next_byte(&at, scanner->end);
    if (byte == cursor->closer) {
        cursor->at = at + 1;
        return false;
    }
    if (!first)
        at = byte == ',' ? at + 1 : fail_between_items(scanner, at, cursor->closer);
    if (at && cursor->closer == '}')
        at = scan_key(scanner, at, scanner->end, &cursor->key);
    cursor->at = at ? json_scan_space(at, scanner->end) : NULL;
    return at != NULL;
}

bool json_skip(rego_text text, size_t *offset, json_error *error)
{
    text = text.bytes ? text : TEXT("");
    json_scanner scanner = {.end = text.bytes + text.length};
    const char *at = json_scan_value(&scanner, text.bytes + *offset, 0);
    if (!at)
        return json_report(&scanner, text, error);
    *offset = (size_t)(at - text.bytes);
    return true;
}

rego_text json_peek(rego_text object, const char *name)
{
    if (!object.length)
        return TEXT("");
    json_scanner scanner = {.end = object.bytes + object.length};
    json_cursor cursor = {.at = object.bytes};
    if (json_next_byte(&cursor.at, scanner.end) != '{')
        return TEXT("");
    for (; json_cursor_next(&scanner, &cursor); cursor.at = json_scan_value(&scanner, cursor.at, 1))
        if (text_is(cursor.key, name))
            return (rego_text){cursor.at, (size_t)(scanner.end - cursor.at)};
    return TEXT("");
}

rego_text json_peek_string(rego_text object, const char *name)
{
    rego_text rest = json_peek(object, name);
    if (!text_starts_with(rest, TEXT("\"")))
        return TEXT("");
    const char *end = rest.bytes + rest.length;
    const char *stop = json_scan_plain(rest.bytes + 1, end, false);
    return stop < end && *stop == '"' ? text_slice(rest, 1, (size_t)(stop - rest.bytes)) : TEXT("");
}
