#include "engine/object/selector.h"

#include "rego/library/ascii.h"
#include "rego/library/unicode.h"

#include <ctype.h>

enum { LABEL_LIMIT = 63, LABEL_PREFIX_LIMIT = 253 };

bool selector_selects(const label_selector *selector, rego_value labels)
{
    VECTOR_EACH(term, &selector->terms) {
        rego_value label =
            labels.kind == VALUE_OBJECT ? value_get(labels, value_string(term->key)) : value_undefined();
        bool found = term->values.count
                         ? label.kind == VALUE_STRING && texts_include(&term->values, value_text(label))
                         : value_is_defined(label);
        if (found != (term->test == SELECT_IN || term->test == SELECT_EXISTS))
            return false;
    }
    return true;
}

bool selector_reads_only_name(const label_selector *selector)
{
    VECTOR_EACH(term, &selector->terms)
        if (!text_is(term->key, NAMESPACE_NAME_LABEL))
            return false;
    return true;
}

rego_value selector_name_label(rego_arena *arena, rego_text namespace_name)
{
    return value_with(arena, value_undefined(), VALUE_TEXT(NAMESPACE_NAME_LABEL),
                      value_string(namespace_name));
}

bool has_label_spelling(rego_text text)
{
    for (size_t i = 0; i < text.length; i++) {
        char character = text.bytes[i];
        bool is_inner = i > 0 && i + 1 < text.length;
        if (!isalnum((unsigned char)character) &&
            !(is_inner && (character == '-' || character == '_' || character == '.')))
            return false;
    }
    return true;
}

bool is_label_value(rego_text text)
{
    return text.length <= LABEL_LIMIT && has_label_spelling(text);
}

bool is_label_key(rego_text key)
{
    size_t slash = text_find(key, TEXT("/"), 0);
    if (slash != TEXT_NOT_FOUND) {
        if (slash > LABEL_PREFIX_LIMIT || !is_dns_subdomain(text_slice(key, 0, slash)))
            return false;
        key = text_slice(key, slash + 1, key.length);
    }
    return key.length && is_label_value(key);
}

static text_vector split_values(rego_arena *arena, rego_text list)
{
    text_vector values = {0};
    do
        VECTOR_PUSH(arena, &values, unicode_trim(ascii_cut(&list, ',')));
    while (list.length);
    return values;
}

/* Takes one of `k`, `!k`, `k=v`, `k==v`, `k!=v`, `k in (a,b)` and `k notin (a,b)`. */
static bool take_term(rego_arena *arena, rego_text *rest, selector_term *term)
{
    *rest = unicode_trim(*rest);
    *term = (selector_term){.test = ascii_accept(rest, "!") ? SELECT_DOES_NOT_EXIST : SELECT_EXISTS};
    size_t length = 0;
    while (length < rest->length && ascii_is_word_or(rest->bytes[length], "._-/"))
        length++;
    term->key = ascii_take(rest, length);
    *rest = unicode_trim(*rest);
    if (!rest->length || ascii_accept(rest, ",") || term->test == SELECT_DOES_NOT_EXIST)
        return length > 0;
    term->test = ascii_accept(rest, "!") || ascii_accept(rest, "not") ? SELECT_NOT_IN : SELECT_IN;
    if (ascii_accept(rest, "==") || ascii_accept(rest, "=")) {
        term->values = split_values(arena, ascii_cut(rest, ','));
        return length > 0;
    }
    if (!text_is(unicode_trim(ascii_cut(rest, '(')), "in"))
        return false;
    term->values = split_values(arena, ascii_cut(rest, ')'));
    return !unicode_trim(ascii_cut(rest, ',')).length;
}

bool selector_parse(rego_arena *arena, rego_text text, label_selector *selector)
{
    *selector = (label_selector){0};
    for (selector_term term; text.length;) {
        if (!take_term(arena, &text, &term))
            return false;
        VECTOR_PUSH(arena, &selector->terms, term);
    }
    return true;
}
