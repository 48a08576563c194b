/* engine/dialects/kyverno/anchor.h: what a pattern's key says besides its name, as in `=(name)`. */
#ifndef ENGINE_DIALECTS_KYVERNO_ANCHOR_H
#define ENGINE_DIALECTS_KYVERNO_ANCHOR_H
#include "rego/library/unicode.h"

typedef enum {
    ANCHOR_NONE,
    ANCHOR_CONDITION, /* (name) */
    ANCHOR_EQUALITY,  /* =(name) */
    ANCHOR_NEGATION,  /* X(name) */
    ANCHOR_EXISTENCE, /* ^(name) */
    ANCHOR_GLOBAL,    /* <(name) */
    ANCHOR_ADDITION,  /* +(name), which only mutation has. */
} anchor_kind;

/* Leaves just the name in `key`. */
static inline anchor_kind anchor_take(rego_text *key)
{
    static const char *const openings[] = {"(", "=(", "X(", "^(", "<(", "+("};
    for (size_t i = 0; i < sizeof openings / sizeof *openings; i++) {
        rego_text name = unicode_trim(*key);
        if (text_take_prefix(&name, text_of(openings[i])) && name.length > 1 &&
            text_ends_with(name, TEXT(")"))) {
            *key = text_slice(name, 0, name.length - 1);
            return (anchor_kind)(i + 1);
        }
    }
    return ANCHOR_NONE;
}
#endif
