/* engine/jmespath/jmespath.h: JMESPath, as Kyverno gives it to policies.
 *
 * That is the standard language with Kyverno's functions, and with one change: to select a key that an object
 * lacks is an error. Compiling and searching allocate, so do both under a budget. */
#ifndef ENGINE_JMESPATH_JMESPATH_H
#define ENGINE_JMESPATH_JMESPATH_H
#include "rego/runtime.h"

/* The most bytes in an expression, and the most levels in its tree. */
enum { JMESPATH_LENGTH_LIMIT = 256 * 1024, JMESPATH_DEPTH_LIMIT = 500 };

/* Immutable, so threads share it. It lives in its arena, and borrows nothing. */
typedef struct jmespath jmespath;

/* Returns NULL, or what is wrong and at which character, in the arena. An unknown function and a wrong number
 * of arguments are errors here, and so is a function of Kyverno's that Portcullis refuses: `*is_unsupported`
 * tells that last from the rest, and may be NULL. Constant regular expressions are compiled here. */
MUST_USE const char *jmespath_compile(rego_arena *arena, rego_text text, const jmespath **compiled,
                                      bool *is_unsupported);

typedef struct {
    rego_arena *arena;
    rego_secrets *secrets; /* NULL if there are none to track. */
} jmespath_context;

typedef struct {
    rego_value value;    /* Undefined on an error. It borrows from the arena, the root and the expression. */
    const char *error;   /* NULL, or a text that quotes no secret. It lives as long as the value would. */
    bool is_unknown_key; /* The error is `Unknown key "name" in path`, where the standard gives null. */
} jmespath_result;

/* The root is JSON: it has no sets, and its keys are strings. Undefined counts as null. */
jmespath_result jmespath_search(const jmespath *expression, rego_value root, const jmespath_context *context);

/* As paths_merge(), covering all of the root that the expression can read. `wanted` is what the caller reads
 * of the result: &paths_everything for all of it, or NULL if only an error matters. A search of the projected
 * root gives the same error, or the same wanted part of the value. */
rego_paths *jmespath_add_reads(rego_arena *arena, rego_paths *into, const jmespath *expression,
                               const rego_paths *wanted);

/* The names that it selects directly from the root, each once. They live with the expression. */
const rego_text *jmespath_root_names(const jmespath *expression, size_t *count);

/* Whether it may read the clock. */
bool jmespath_varies(const jmespath *expression);
#endif
