/* engine/object/selector.h: label selectors. A selector borrows its texts. */
#ifndef ENGINE_OBJECT_SELECTOR_H
#define ENGINE_OBJECT_SELECTOR_H
#include "engine/object/object.h"

typedef enum { SELECT_IN, SELECT_NOT_IN, SELECT_EXISTS, SELECT_DOES_NOT_EXIST } selector_operator;

typedef struct {
    rego_text key;
    selector_operator test;
    text_vector values;
} selector_term;

/* matchLabels become SELECT_IN terms. */
typedef struct {
    rego_value written; /* Undefined if there is no selector. */
    VECTOR(selector_term) terms;
} label_selector;

/* As `kubectl --selector` takes one. It checks only the syntax, so that it serves for fields too. */
MUST_USE bool selector_parse(rego_arena *arena, rego_text text, label_selector *selector);

bool selector_selects(const label_selector *selector, rego_value labels);

/* Every Namespace has its name as a label, so such a selector needs nothing more of one. */
bool selector_reads_only_name(const label_selector *selector);
rego_value selector_name_label(rego_arena *arena, rego_text namespace_name);

/* Whether an API server would accept the text as a label's key, or as its value. */
bool is_label_key(rego_text key);
bool is_label_value(rego_text text);

/* As is_label_value(), at any length. */
bool has_label_spelling(rego_text text);
#endif
