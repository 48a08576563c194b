/* engine/cel/library.h: the functions that expressions may call. Each library_NAME.c has one family's.
 *
 * A row is one overload. The checker tries a function's rows in their order. */
#ifndef ENGINE_CEL_LIBRARY_H
#define ENGINE_CEL_LIBRARY_H
#include "engine/cel/tree.h"

enum { CEL_ARITY_LIMIT = 4 };

typedef struct {
    rego_arena *arena;
    const cel_node *node;
} cel_call;

/* No operand is an error. A method's receiver is the first. */
typedef rego_value cel_function(const cel_call *call, const rego_value *operands);

/* What Kubernetes charges for a call. An operand, or the result, may be an error or of the wrong kind. */
typedef uint64_t cel_price(const rego_value *operands, rego_value result);

enum {
    CALL_METHOD = 1 << 0,
    CALL_UNGUARDED = 1 << 1,     /* It gets operands of any kind, and checks them itself. */
    CALL_ALWAYS_PRICED = 1 << 2, /* Otherwise a call that the checker could not resolve costs 1. */
    CALL_PRICED_FIRST = 1 << 3,  /* Its work is quadratic, so it is not started unless it can be paid for. */
    CALL_CONVERTS = 1 << 4,     /* Kubernetes makes the call while compiling, if its operand is a constant. */
    CALL_PATTERN = 1 << 5,      /* Its second operand is a regular expression. */
    CALL_STRUCTURAL = 1 << 6,   /* It only moves values about, so secrets keep their marks: see secrets.h. */
    CALL_FORMATS = 1 << 7,      /* Given masked operands, it gives a masked result. */
    CALL_NEWEST = 1 << 8,       /* An API server of the release that we follow refuses it in a new policy. */
    CALL_LATE_PATTERN = 1 << 9, /* As CALL_PATTERN, but a wrong literal is an error only when it is called. */
};

struct cel_overload {
    const char *name; /* NULL ends a family's rows. */
    cel_function *function;
    cel_price *price; /* NULL for 1. */
    unsigned flags;
    const cel_type *result;
    const cel_type *operands[CEL_ARITY_LIMIT];
    node_kind becomes; /* If it has no function: the kind of node that the evaluator knows it by. */
};

#define OVERLOAD(name, function, price, flags, result, ...)            \
    {                                                                  \
        name, function, price, flags, result, {__VA_ARGS__}, NODE_CALL \
    }
#define METHOD(name, function, price, flags, ...) \
    OVERLOAD(name, function, price, CALL_METHOD | (flags), __VA_ARGS__)

static inline size_t overload_arity(const cel_overload *overload)
{
    size_t count = 0;
    while (count < CEL_ARITY_LIMIT && overload->operands[count])
        count++;
    return count;
}

/* The rows of a function, which live for ever. There are none if there is no such function. An environment's
 * own function hides one of the same name that it inherits. */
cel_overloads library_find(cel_environment environment, rego_text name);

/* Feeds the suggestion the name of each function. */
void library_suggest(cel_environment environment, text_suggestion *suggestion);

/* The overload of a call that takes these operands, or NULL. */
const cel_overload *library_choose(const cel_node *call, const rego_value *operands);

/* The error for operands that the call's function does not take. */
rego_value library_refuse(const cel_call *call, const rego_value *operands);

/* Each with the first environment that has it, and in the order of those. */
#define CEL_FAMILIES(FAMILY)               \
    FAMILY(operators, CEL_OF_KUBERNETES)   \
    FAMILY(conversions, CEL_OF_KUBERNETES) \
    FAMILY(strings, CEL_OF_KUBERNETES)     \
    FAMILY(formatting, CEL_OF_KUBERNETES)  \
    FAMILY(regex, CEL_OF_KUBERNETES)       \
    FAMILY(lists, CEL_OF_KUBERNETES)       \
    FAMILY(optionals, CEL_OF_KUBERNETES)   \
    FAMILY(time, CEL_OF_KUBERNETES)        \
    FAMILY(quantity, CEL_OF_KUBERNETES)    \
    FAMILY(semver, CEL_OF_KUBERNETES)      \
    FAMILY(url, CEL_OF_KUBERNETES)         \
    FAMILY(network, CEL_OF_KUBERNETES)     \
    FAMILY(formats, CEL_OF_KUBERNETES)     \
    FAMILY(authorizer, CEL_OF_KUBERNETES)  \
    FAMILY(fallbacks, CEL_OF_KYVERNO_RULE) \
    FAMILY(base64, CEL_OF_KYVERNO_POLICY)  \
    FAMILY(math, CEL_OF_KYVERNO_POLICY)    \
    FAMILY(regex_groups, CEL_OF_KYVERNO_POLICY)

#define DECLARE_FAMILY(name, environment) extern const cel_overload library_##name[];
CEL_FAMILIES(DECLARE_FAMILY)

/* Prices that families share. Kubernetes works them out in floating point, so a tenth of 30 rounds up to
 * 4. */

static inline uint64_t price_round_up(double price)
{
    uint64_t whole = (uint64_t)price;
    return whole + ((double)whole < price);
}

static inline uint64_t price_of_reading(size_t size)
{
    return price_round_up((double)size * 0.1);
}

static inline uint64_t price_of_matching(rego_value subject, size_t pattern_size)
{
    return price_of_reading(1 + cel_size(subject)) * ((pattern_size + 3) / 4);
}

cel_price price_read_first, price_read_first_twice, price_read_shorter, price_traverse_first;

enum { PRICE_NEW_LIST = 10, PRICE_NEW_MAP = 30 };

/* What other files need of single families. */

/* Undefined if they cannot be added. */
rego_value operator_add(rego_arena *arena, rego_value left, rego_value right);

bool list_contains(rego_value list, rego_value item);

/* `items` in the order of `keys`, and what that costs. */
rego_value list_sort_by(rego_arena *arena, rego_value items, rego_value keys);
uint64_t price_unequal_networks(const rego_value *operands);
uint64_t price_of_sorting(rego_value keys);

/* The range of timestamps: the years 1 to 9999. */
#define FIRST_SECOND INT64_C(-62135596800)
#define LAST_SECOND INT64_C(253402300799)

/* The timestamp, or an error if it is out of range. */
rego_value timestamp_make(rego_arena *arena, cel_timestamp timestamp);

/* Returns what is wrong with a literal format and its literal list, or NULL. */
const char *format_check(rego_arena *arena, rego_text format, const cel_node *list);

/* Holds a call's compiled patterns. With a `constant` one it returns NULL, and an error, if that is wrong.
 * With an undefined one it remembers the first few that it meets, until the arena ends. */
cel_patterns *patterns_new(rego_arena *arena, rego_value constant, const char **error);

/* The call's pattern for this source. It lasts at least as long as the call's arena. */
const rego_pattern *patterns_find(const cel_call *call, rego_text source);

extern const cel_type cel_authorizer_type, cel_resource_check_type;
#endif
