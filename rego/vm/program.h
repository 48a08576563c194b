/* rego/vm/program.h: compiled Rego, and evaluating it. A program is immutable, so threads share it freely. */
#ifndef REGO_VM_PROGRAM_H
#define REGO_VM_PROGRAM_H
#include "rego/base/source.h"
#include "rego/value/paths.h"
#include "rego/value/secrets.h"

typedef struct rego_program rego_program;

void rego_program_free(rego_program *program); /* Accepts NULL. */

/* The parts of `input` and of the base `data` that the program can read, or NULL for none. */
const rego_paths *rego_input_paths(const rego_program *program);
const rego_paths *rego_data_paths(const rego_program *program);

/* True if it may read the clock, draw random numbers or call external_data(). */
bool rego_program_varies(const rego_program *program);

bool rego_program_asks_outside(const rego_program *program); /* It may call external_data(). */

/* A scan of the base document that keeps only objects with something equal to a value known beforehand. */
typedef struct {
    uint64_t id; /* Within a process, joins with the same id can share an index. */
    uint32_t function;
    rego_value path; /* An array of the keys that it follows below `data`, with null where any will do. */
} rego_join;

size_t rego_program_joins(const rego_program *program, const rego_join **joins);

/* For making an index: an array of integers, the hashes of the values that the join could compare in `data`,
 * which holds one object. Undefined if that is not known, and then every search must find the object.
 *
 * An item may instead be a claim: an array of two hashes, of a key and of its value. While claims disagree on
 * the value of a key, every search must find one of their objects. */
rego_value rego_join_hashes(const rego_program *program, const rego_join *join, rego_arena *arena,
                            rego_value data, budget_limits limits);

/* Returns false if it has no index for the join. Otherwise it adds the paths (arrays of keys below `data`) of
 * at least the objects that have one of the `hashes`, stopping at `limit` paths. Runs under the budget. */
typedef bool rego_index(const void *context, uint64_t join, rego_value hashes, size_t limit,
                        rego_arena *arena, value_vector *paths);

/* The bytecode, for people. */
void rego_program_write(rego_buffer *out, const rego_program *program);

typedef enum {
    REGO_EVENT_PRINT,           /* print() wrote `text`. Needs keep_print; the rest need trace. */
    REGO_EVENT_NOTE,            /* trace() wrote `text`. */
    REGO_EVENT_RULE,            /* A definition or `else` branch starts. The span is its head_span. */
    REGO_EVENT_RULE_HELD,       /* Its body held, and it gave `value`. */
    REGO_EVENT_EXPRESSION,      /* An expression starts. The span is the ast_expression's. */
    REGO_EVENT_EXPRESSION_HELD, /* It held, which may happen many times for one start. */
    REGO_EVENT_MISSING_KEY,     /* In the reference at the span, the collection `value` has no `key`. */
    REGO_EVENT_BUILTIN_ERROR,   /* The call at the span is undefined because of the error in `text`. */
    REGO_EVENT_REASON,          /* Not from Rego: `text` has whole lines that say why. */
} rego_event_kind;

typedef struct {
    rego_text name;
    rego_value value;
} rego_binding;

/* Its values and texts live as long as the evaluation's result; the array of variables, only for the call. */
typedef struct {
    rego_event_kind kind;
    rego_span span;
    unsigned call_depth; /* 0 in a query; one more inside each rule or function. */
    unsigned nesting;    /* Of an expression: how many comprehensions, `every`s and `not {}`s enclose it. */
    unsigned position;   /* Of an expression: grows along its body, in the order of evaluation. */
    rego_text text;
    rego_value key;
    rego_value value;
    /* Of an expression: the variables that it mentions and that are bound so far. */
    const rego_binding *variables;
    size_t variable_count;
} rego_event;

/* Runs under the evaluation's budget (see budget.h). */
typedef void rego_observer(const rego_event *event, void *context);

/* A memo that evaluations share, for the functions that their programs have in common. It lives in the arena,
 * serves one thread, and must not be used after any of those programs is freed, or any object that is a
 * member of one of their inputs. */
typedef struct rego_shared_calls rego_shared_calls;
rego_shared_calls *rego_shared_calls_new(rego_arena *arena);

typedef struct {
    size_t entry;
    rego_value input; /* May be undefined. */
    rego_value data;  /* The base document; undefined counts as {}. */
    budget_limits limits;
    bool strict_builtin_errors; /* A builtin's error ends the evaluation, instead of being undefined. */
    rego_observer *observer;    /* May be NULL. */
    void *observer_context;
    rego_index *index; /* May be NULL, and then joins scan. */
    const void *index_context;
    const struct rego_outside *outside; /* See builtin.h. With NULL, external_data() ends the evaluation. */
    rego_shared_calls *shared;          /* May be NULL. A call that is answered from it reports no event. */

    /* If not NULL, what is made of secret values is secret too, and events and errors come masked. The result
     * does not: mask that with this. */
    rego_secrets *secrets;
} rego_request;

typedef struct {
    rego_value value; /* Undefined after an error. */
    bool read_data;   /* It looked into the base document, beyond the objects that the `index` found. */

    /* A builtin that fails only makes its call undefined. These are the count, and the first one's name and
     * place. */
    size_t failed_call_count;
    const char *failed_builtin;
    rego_span failed_call;

    const char *error_code;  /* NULL, or one of the EVAL_ codes; EVAL_CANCEL_ERROR for a spent budget. */
    budget_status overspent; /* Which budget, if that is the error. */
    const char *error_message;
    rego_span error_span;
} rego_result;

/* Allocates only from `arena`. The result borrows from it, the request's values and the program. */
rego_result rego_evaluate(const rego_program *program, rego_arena *arena, const rego_request *request);
#endif
