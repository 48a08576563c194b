/* rego/builtins/builtin.h: what a builtin is. One row feeds the compiler's checks, the evaluator's
 * check of operands, constant folding and the table in the manual. */
#ifndef REGO_BUILTINS_BUILTIN_H
#define REGO_BUILTINS_BUILTIN_H
#include "rego/base/source.h"
#include "rego/value/value.h"

enum { BUILTIN_ARITY_LIMIT = 4 };

/* Sets of kinds. */
enum {
    T_NULL = 1 << VALUE_NULL,
    T_BOOLEAN = 1 << VALUE_BOOLEAN,
    T_NUMBER = 1 << VALUE_NUMBER,
    T_STRING = 1 << VALUE_STRING,
    T_ARRAY = 1 << VALUE_ARRAY,
    T_OBJECT = 1 << VALUE_OBJECT,
    T_SET = 1 << VALUE_SET,
    T_COLLECTION = T_ARRAY | T_OBJECT | T_SET,
    T_ANY = T_NULL | T_BOOLEAN | T_NUMBER | T_STRING | T_COLLECTION,
};

/* Joined to an operand's kinds, the kinds that its items must have: T_ARRAY | T_OF(T_STRING). The compiler
 * holds literals to this; at run time the builtin checks the items itself. */
#define T_OF(kinds) ((kinds) << 8)

enum {
    BUILTIN_PURE = 0,
    /* Reads a clock, draws a random number or asks outside. Never folded; within one evaluation, equal
     * operands give the first result again. */
    BUILTIN_VARIES = 1 << 0,
    BUILTIN_DEPRECATED = 1 << 1, /* Refused in Rego v1. */
    BUILTIN_RELATION = 1 << 2,   /* Returns an array of all its results, and holds once for each. */
    /* Answers for operands of any kind: the row's kinds bind only the compiler. */
    BUILTIN_CHECKS_OPERANDS = 1 << 3,

    /* With neither of these, all that it makes of a secret operand is secret (see secrets.h). */
    BUILTIN_STRUCTURAL = 1 << 4, /* Only counts, picks or rearranges values, which keep their own marks. */
    BUILTIN_FORMATS = 1 << 5,    /* Writes its operands into a string, so it can write them masked as well. */

    BUILTIN_ASKS = 1 << 6, /* It needs a rego_outside, and varies too. */
};

/* Whoever runs the program answers external_data(), given a name and an array of strings. With undefined, the
 * call is just that, and the answerer knows why. It runs under the evaluation's budget. */
typedef struct rego_outside {
    rego_value (*ask)(void *context, rego_text provider, rego_value keys);
    void *context;
} rego_outside;

typedef struct {
    rego_arena *arena;           /* For results and scratch. Results may also borrow from the operands. */
    const void *prepared;        /* What the row's `prepare` made. */
    const rego_outside *outside; /* May be NULL. */
    const char *error_code;
    const char *error_message;
} builtin_call;

/* The operands are defined, and of the row's kinds. Returns the result, or undefined: by itself when there
 * just is none, through builtin_error() when it is a mistake. Runs under a budget (see budget.h). */
typedef rego_value builtin_function(builtin_call *call, const rego_value *operands);

/* Work on one operand, such as compiling a pattern, that is done at load time where it can be. The result
 * lives in `arena` and is shared by threads. It is never NULL: it holds any error, for the call to report. */
typedef struct {
    uint8_t operand;
    const void *(*prepare)(rego_arena *arena, rego_value operand);
} builtin_preparer;

typedef struct {
    const char *name;
    uint8_t arity;
    uint16_t operands[BUILTIN_ARITY_LIMIT];
    uint16_t result;
    uint8_t flags;
    builtin_function *function;
    const builtin_preparer *preparer; /* May be NULL. */
} rego_builtin;

typedef struct {
    const char *title;
    const rego_builtin *builtins;
    size_t count;
} builtin_family;

#define BUILTIN_FAMILY(title, rows) \
    {                               \
        title, rows, COUNT_OF(rows) \
    }

/* Each is defined in the file of its name. */
/* clang-format off */
#define BUILTIN_FAMILIES(X) \
    X(comparison) X(arithmetic) X(bits) X(aggregates) X(arrays) X(sets) X(objects) X(types) X(strings) X(sprintf) \
    X(regex) X(glob) X(json) X(graphs) X(encodings) X(url) X(units) X(semver) X(cidr) X(time) X(random) X(crypto) \
    X(jwt) X(runtime)
/* clang-format on */

#define DECLARE_FAMILY(name) extern const builtin_family name##_builtins;
BUILTIN_FAMILIES(DECLARE_FAMILY)
#undef DECLARE_FAMILY

/* Ends with NULL. */
extern const builtin_family *const builtin_families[];

/* NULL if there is none. */
const rego_builtin *builtin_find(rego_text name);

/* True for those of OPA's and Gatekeeper's builtins that are left out on purpose. */
bool builtin_is_unsupported(rego_text name);

/* These record an error, and return undefined. The evaluator puts the builtin's name before the message. */
rego_value builtin_error(builtin_call *call, const char *format, ...) PRINTF_LIKE(2, 3);
rego_value builtin_type_error(builtin_call *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a call that this system cannot answer, though OPA would. It ends the evaluation, since a rule would
 * take undefined for an answer. */
rego_value builtin_cancel(builtin_call *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* "operand 1 must be one of {array, set} but got string", where `index` counts from 0. */
rego_value builtin_operand_error(builtin_call *call, size_t index, unsigned kinds, rego_value operand);

/* "string", or "one of {array, set}". */
const char *builtin_describe_kinds(rego_arena *arena, unsigned kinds);

/* Reads operand `index` as a whole number that fits in 64 bits, or records a type error. */
MUST_USE bool builtin_integer_operand(builtin_call *call, const rego_value *operands, size_t index,
                                      int64_t *integer);
#endif
