/* rego/value/secrets.h: values that a program may use, and that nobody may be shown.
 *
 * This is taint tracking. A secret scalar carries a mark, which changes no result. The evaluator marks what
 * builtins make of marked values, and whatever is to be shown is masked first. */
#ifndef REGO_VALUE_SECRETS_H
#define REGO_VALUE_SECRETS_H
#include "rego/base/table.h"
#include "rego/value/value.h"

#define SECRET_MASK "[hidden]"

/* The same value with every scalar marked, and with `keys_too` every key. It borrows the scalars. */
rego_value secrets_mark(rego_arena *arena, rego_value value, bool keys_too);

/* Sorts the strings in place, and returns those that are long enough to look for, as a `watched`. */
rego_value secrets_watch_list(rego_arena *arena, rego_value *strings, size_t count);

/* Start with `{.arena = arena}`, for one evaluation and what is done with its result. It belongs to one
 * thread, and the arena must not be rewound past any value that it has seen. */
typedef struct {
    rego_arena *arena;

    /* May be undefined. These are hidden inside unmarked strings too: a rule that finds a password in a list
     * of weak ones may well quote the list's copy. */
    rego_value watched;

    rego_table shown_as; /* From a marked string that is only partly secret, to the text to show for it. */
    rego_table masked;   /* From a collection's identity to its masked form. */
} rego_secrets;

/* Whether anything in the value would be masked. */
bool secrets_are_in(const rego_secrets *secrets, rego_value value);

/* Returns `string`, marked. Masking it will give `shown`. */
rego_value secrets_mark_partly(rego_secrets *secrets, rego_value string, rego_text shown);

/* The value with SECRET_MASK in place of each secret. With none in it, or with NULL, it is the very same. */
rego_value secrets_mask(rego_secrets *secrets, rego_value value);
#endif
