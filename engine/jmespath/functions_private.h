/* engine/jmespath/functions_private.h: the functions, as rows of tables.
 *
 * A row gives the arity, the checks of the arguments, what is read of them, and how secrets pass through. The
 * zero of each is the safe choice. */
#ifndef ENGINE_JMESPATH_FUNCTIONS_PRIVATE_H
#define ENGINE_JMESPATH_FUNCTIONS_PRIVATE_H
#include "engine/jmespath/search_private.h"

enum { JMESPATH_ARITY_LIMIT = 4 };

/* What a parameter takes, as bits. */
enum {
    TAKES_NUMBER = 1 << VALUE_NUMBER,
    TAKES_STRING = 1 << VALUE_STRING,
    TAKES_ARRAY = 1 << VALUE_ARRAY,
    TAKES_OBJECT = 1 << VALUE_OBJECT,
    TAKES_ANY =
        1 << VALUE_NULL | 1 << VALUE_BOOLEAN | TAKES_NUMBER | TAKES_STRING | TAKES_ARRAY | TAKES_OBJECT,
    TAKES_NUMBERS = 1 << 8, /* An array that has only those. */
    TAKES_STRINGS = 1 << 9,
    TAKES_REFERENCE = 1 << 10,
};

enum {
    FUNCTION_VARIADIC = 1 << 0,      /* Its one parameter may be repeated. */
    FUNCTION_PATTERN_FIRST = 1 << 1, /* Its first argument is a regular expression. */
    FUNCTION_CLOCK = 1 << 2,         /* It reads the clock, unless its last argument is a string with text. */

    /* It only picks, counts or rearranges the parts of collections, and its errors quote nothing. */
    FUNCTION_STRUCTURAL = 1 << 3,
    /* It writes its arguments into a string, of which all but the secrets may be shown. */
    FUNCTION_FORMATS = 1 << 4,
};

/* What a function reads of its arguments, apart from what a reference reads of each item. */
typedef enum {
    READS_WHOLE,
    READS_KIND,
    READS_KEYS,         /* Which members or items there are. */
    READS_AS_RESULT,    /* What is read of the result. */
    READS_SAME_ITEMS,   /* Of each item, what is read of the result's items. */
    READS_ONE_ITEM,     /* Of each item, what is read of the result. */
    READS_MAPPED_ITEMS, /* Nothing more: the reference gives the result's items. */
} jmespath_reading;

typedef struct {
    jmespath_run *run;
    rego_arena *arena;
    const jmespath_node *node;
} jmespath_call;

struct jmespath_function {
    const char *name;
    /* The arguments have been checked, and a reference is null among them. */
    rego_value (*apply)(const jmespath_call *call, const rego_value *arguments);
    uint16_t parameters[JMESPATH_ARITY_LIMIT];
    unsigned flags;
    jmespath_reading reads;
};

/* Each ends in a row with no name. */
extern const jmespath_function jmespath_arithmetic[], jmespath_collections[], jmespath_conversions[],
    jmespath_strings[], jmespath_times[], jmespath_versions[];

/* All the rows in turn, and then NULL. */
const jmespath_function *jmespath_function_at(size_t index);

/* NULL if there is none. */
const jmespath_function *jmespath_find_function(rego_text name);

/* Whether it is a function of Kyverno's that Portcullis leaves out. */
bool jmespath_is_refused(rego_text name);

size_t jmespath_arity(const jmespath_function *function);
bool jmespath_takes_reference(const jmespath_function *function);
bool jmespath_call_varies(const jmespath_node *call);

/* Records the error under the function's name, and returns undefined. */
rego_value jmespath_fail(const jmespath_call *call, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a parameter with these bits takes the value. */
bool jmespath_takes(unsigned parameter, rego_value value);
#endif
