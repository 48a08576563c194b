/* engine/cel/cel.h: CEL, as Kubernetes gives it to admission policies.
 *
 * A program is one policy's variables and expressions. It lives in an arena, and once it is complete threads
 * share it. Compiling and evaluating allocate, so do both under a budget. */
#ifndef ENGINE_CEL_CEL_H
#define ENGINE_CEL_CEL_H
#include "engine/cel/tree.h"

/* Kubernetes' limit on the cost of one expression. */
enum { CEL_COST_LIMIT = 1000000 };

/* The error that `authorizer` is. */
#define CEL_NO_AUTHORIZER "the authorizer needs an API server"

typedef struct {
    rego_text name; /* Of a variable. */
    rego_text text;
    const cel_node *tree; /* NULL if it does not compile. */
} cel_expression;

/* Start with `{.arena = arena}`. */
typedef struct {
    rego_arena *arena;
    VECTOR(cel_expression) variables;
    VECTOR(cel_expression) expressions;
    uint32_t local_count;
} cel_program;

/* What an expression must be known to give. */
typedef enum { CEL_WANT_ANY, CEL_WANT_BOOL, CEL_WANT_STRING, CEL_WANT_STRING_OR_NULL } cel_wanted;

typedef struct {
    rego_text text;  /* Borrowed for the program's life, as is the name. */
    rego_text name;  /* If not empty, it defines this variable for the expressions that follow. */
    unsigned inputs; /* Those that it may name: see CEL_INPUT_BIT(). */
    cel_wanted wanted;
} cel_source;

typedef struct {
    const char *message; /* NULL if there is none. It lives in the program's arena. */
    uint32_t offset;     /* In the text. */
} cel_problem;

/* Adds to the program's variables or expressions, even if it does not compile. */
MUST_USE cel_problem cel_compile(cel_program *program, cel_source source);

/* Whether the text can name a variable. */
bool cel_is_identifier(rego_text text);

/* A copy in which all that depends only on `params` has been worked out. It gives the same results at the
 * same cost, and borrows from both. With undefined `params`, it folds what depends on nothing. */
const cel_program *cel_fold(rego_arena *arena, const cel_program *program, rego_value params);

/* What the program's expressions can read of each input: NULL for nothing. The trees live in the arena. */
void cel_find_reads(rego_arena *arena, const cel_program *program, const rego_paths *reads[CEL_INPUT_COUNT]);

/* One thread's evaluation of a program's expressions for one set of inputs. */
typedef struct {
    const cel_program *program;
    rego_arena *arena;
    rego_value inputs[CEL_INPUT_COUNT]; /* For the caller to set. They start as null. */
    rego_secrets *secrets;              /* Likewise; NULL if there are none to track. */
    uint64_t spent;                     /* The cost of all that has been evaluated. */

    uint64_t cost; /* Of the expression under way. */
    rego_value *locals;
    rego_value *variables;      /* Undefined until they are first used. */
    uint64_t variables_charged; /* As bits, for the first 64. */
} cel_run;

void cel_start(cel_run *run, const cel_program *program, rego_arena *arena);

/* Sets `request` and the objects, from a review_subject's `review`. */
void cel_set_request(cel_run *run, rego_value request);

/* Makes variables be evaluated, and paid for, again. */
void cel_forget_variables(cel_run *run);

/* Of one of the program's trees; or of a part of one, if the locals that it names are set. */
rego_value cel_evaluate(cel_run *run, const cel_node *tree);

/* Sets a macro's locals for one item of its range, which is a list or a map. */
void cel_bind(cel_run *run, const cel_node *macro, rego_value range, size_t index);
#endif
