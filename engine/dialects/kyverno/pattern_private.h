/* engine/dialects/kyverno/pattern_private.h: `pattern` and `anyPattern`, compiled. A part with variables in
 * it is a hole, which is compiled for each object. */
#ifndef ENGINE_DIALECTS_KYVERNO_PATTERN_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_PATTERN_PRIVATE_H
#include "engine/dialects/kyverno/anchor.h"
#include "engine/dialects/kyverno/variables_private.h"
#include "engine/object/quantity.h"

/* pattern_scalar.c */

enum { BELOW = 1, SAME = 2, ABOVE = 4 };

static inline unsigned order_bit(int order)
{
    return order < 0 ? BELOW : order ? ABOVE : SAME;
}

typedef struct {
    rego_value written;
    VECTOR(struct pattern_term) terms; /* Of a string. */
} scalar_pattern;

scalar_pattern scalar_pattern_compile(rego_arena *arena, rego_value written);

/* An undefined value counts as null. */
bool scalar_pattern_holds(rego_arena *arena, const scalar_pattern *pattern, rego_value value);

/* Such as `1-10` or `1Gi-2Gi`. */
bool scalar_pattern_is_range(rego_text text);

/* The number that a string spells, or undefined. */
rego_value number_in_text(rego_text text);

/* In billionths; NULL if it spells no quantity. */
mpz_srcptr quantity_in_text(rego_arena *arena, rego_text text);

/* pattern_read.c */

typedef enum { PART_SCALAR, PART_MAP, PART_LIST, PART_HOLE } pattern_node_kind;

typedef struct {
    rego_text written;
    anchor_kind anchor;
    rego_value key;
    bool is_wild; /* It stands for the labels or annotations whose keys fit it. */
    const struct pattern_node *node;
} pattern_entry;

typedef struct pattern_node {
    pattern_node_kind kind;
    bool has_anchor; /* Here, or anywhere below. */
    union {
        scalar_pattern scalar;
        VECTOR(pattern_entry) entries; /* In the order in which they are tried. */
        VECTOR(const struct pattern_node *) items;
        size_t hole;
    };
} pattern_node;

/* Only the keys of labels and annotations may be wildcards. */
typedef enum { PLACE_OTHER, PLACE_METADATA, PLACE_LABELS } pattern_place;

typedef struct {
    value_template template;
    pattern_place place;
} pattern_hole;

typedef struct {
    const pattern_node *root;
    VECTOR(pattern_hole) holes;
} object_pattern;

/* It notes what the pattern reads of the object. */
object_pattern pattern_read(rule_reader *reader, const policy_field *field);

/* For a value that has no variables. */
const pattern_node *pattern_node_compile(rego_arena *arena, rego_value written, pattern_place place);

/* pattern.c */

typedef struct {
    const pattern_node *root;
    const pattern_node **holes;
} filled_pattern;

/* Returns NULL, or why a variable has no value. */
MUST_USE const char *pattern_fill(rule_evaluation *evaluation, const object_pattern *pattern,
                                  filled_pattern *filled);

typedef enum { PATTERN_HOLDS, PATTERN_SKIPS, PATTERN_FAILS, PATTERN_ERRS } pattern_outcome;

/* The texts are masked. A skip has a detail only if the evaluation `is_wordy`. */
typedef struct {
    pattern_outcome outcome;
    const char *path; /* Of a failure. */
    const char *detail;
} pattern_result;

pattern_result pattern_test(const rule_evaluation *evaluation, filled_pattern pattern, rego_value value);
#endif
