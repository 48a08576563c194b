/* rego/compile/compile.h: from syntax trees to a program. There is no shared state. */
#ifndef REGO_COMPILE_COMPILE_H
#define REGO_COMPILE_COMPILE_H
#include "rego/syntax/ast.h"
#include "rego/vm/program.h"

/* Something to evaluate: a document, or else a query. */
typedef struct {
    /* The keys below `data`, as an array. It evaluates to the document there, or to undefined. */
    rego_value document;

    /* It evaluates to an array with a row for each solution, as `opa eval` counts them. A row is
     * [the value of each expression as written, {variable: value}]. */
    const ast_body *query;
} rego_entry;

typedef struct {
    const ast_module *const *modules;
    size_t module_count;
    const rego_entry *entries;
    size_t entry_count;
    rego_value data; /* If defined, rules are checked not to collide with this base document. */

    const char *const *disabled_builtins; /* Calling one is an error. NULL, or names that end in NULL. */

    bool keep_print;  /* Otherwise calls of print() are dropped. */
    bool trace;       /* Report each step to an observer. Implies keep_print and unoptimised. */
    bool unoptimised; /* For checking the optimiser, which changes no result. */
} rego_compile_options;

/* Checks all of the modules, and compiles what the entries reach. The program borrows the modules'
 * sources, and nothing else. The caller frees it after the last use of any value that it gave. On failure
 * returns NULL, with the reasons in `diagnostics`. */
rego_program *rego_compile(const rego_compile_options *options, rego_diagnostics *diagnostics);

/* A faster program for inputs that are objects and have all the members of `known_input`, which it copies.
 * It borrows `program`, and knows nothing that `program` was itself told. Returns NULL if memory runs out. */
rego_program *rego_specialise(const rego_program *program, rego_value known_input);
#endif
