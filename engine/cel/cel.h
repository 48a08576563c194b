/* engine/cel/cel.h: CEL, as Kubernetes and Kyverno give it to admission policies.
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

/* Which variables have been used is kept as bits, for the first so many. The rest are neither folded nor
 * shared. */
enum { CEL_TRACKED_VARIABLES = 64 };

typedef struct cel_operation cel_operation;
typedef struct cel_sharing cel_sharing;
typedef struct cel_shared cel_shared;

typedef struct {
    rego_text name; /* Of a variable. */
    rego_text text;
    const cel_node *tree; /* NULL if it does not compile, as are the next. */
    const cel_operation *operations;
    /* Of a variable that has been folded. */
    uint64_t own_cost;
} cel_expression;

/* Tells a variable from any that could have another value or cost. */
typedef struct {
    uint64_t words[2];
} cel_fingerprint;

/* What a run needs of a variable. These are kept apart from the rest, so that they are few lines of the
 * cache. */
typedef struct {
    const cel_operation *operations;
    const cel_sharing *sharing; /* NULL unless other programs may have it too, when the rest are set. */
    cel_fingerprint identity;
    uint64_t uses; /* The variables that it may use, as bits. */
} cel_variable_code;

/* Start with `{.arena = arena}`, and the environment unless it is Kubernetes'. */
typedef struct {
    rego_arena *arena;
    VECTOR(cel_expression) variables;
    VECTOR(cel_expression) expressions;
    VECTOR(cel_variable_code) variable_code;
    uint32_t local_count;
    cel_environment environment;
    /* As bits, once it is folded: those that are neither constants nor just the name of an input. */
    uint64_t running_variables;
    uint64_t folded_cost;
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
    bool is_unsupported; /* It uses something that Kyverno has and Portcullis does not. */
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

enum { CEL_ROOT_INPUTS, CEL_ROOT_LOCALS, CEL_ROOT_VARIABLES, CEL_ROOT_COUNT };

/* One thread's evaluation of a program's expressions for one set of inputs. */
typedef struct {
    const cel_program *program;
    rego_arena *arena;
    union {
        struct {
            rego_value *inputs; /* By cel_input, for the caller to set. They start as null. */
            rego_value *locals;
            rego_value *variables; /* Undefined until they are first used. */
        };
        rego_value *roots[CEL_ROOT_COUNT]; /* The same, for a path to start from without asking which. */
    };
    rego_secrets *secrets; /* For the caller to set; NULL if there are none to track. */

    uint64_t spent;          /* By whole expressions, but for variables that were folded. */
    uint64_t cost;           /* Of the expression under way. */
    uint64_t variables_used; /* By the expression under way, folded work included. */
    uint64_t variables_owed; /* By those that have ended. */
    uint64_t variables_charged;
    bool avoids_branches;
    cel_shared *shared; /* May be NULL. */
} cel_run;

/* For the runs of one thread to leave results in. It lives in the arena. */
cel_shared *cel_shared_new(rego_arena *arena);

void cel_start(cel_run *run, const cel_program *program, rego_arena *arena);

/* Sets `request` and the objects, from a review_subject's `review`. */
void cel_set_request(cel_run *run, rego_value request);

/* The same, straight after cel_start(), for a request that outlives `shared`. Runs for it then share some of
 * their work. */
void cel_set_shared_request(cel_run *run, cel_shared *shared, rego_value request);

/* The cost of all that has been evaluated since the start, or since it was cleared. */
uint64_t cel_spent(const cel_run *run);
void cel_clear_spending(cel_run *run);

static inline bool cel_has_spent_over(const cel_run *run, uint64_t limit)
{
    return UNLIKELY(run->spent + run->program->folded_cost > limit) && cel_spent(run) > limit;
}

/* Makes variables be evaluated, and paid for, again. */
void cel_forget_variables(cel_run *run);

/* Of the `operations` of one of the program's expressions. */
rego_value cel_evaluate(cel_run *run, const cel_operation *operations);

/* Of a part of one's tree, once the locals that it names are set. */
rego_value cel_evaluate_part(cel_run *run, const cel_node *part);

/* Sets a macro's locals for one item of its range, which is a list or a map; or for cel.bind(), the value. */
void cel_bind(cel_run *run, const cel_node *macro, rego_value range, size_t index);
#endif
