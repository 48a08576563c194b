/* engine/review/mutation.h: the one mutation that admission, expansion and the command line all call.
 *
 * The set's mutators run in order, pass after pass, until a pass leaves the object as it found it. Like the
 * review it asks nothing of the network. It allocates from the arena under the caller's budget, and its
 * result borrows from that, the input, the set and the inquiry. */
#ifndef ENGINE_REVIEW_MUTATION_H
#define ENGINE_REVIEW_MUTATION_H
#include "engine/inventory/inventory.h"
#include "engine/inventory/questions.h"
#include "engine/policy/set.h"
#include "engine/review/subject.h"

typedef struct {
    rego_value object;
    rego_value old_object; /* Undefined unless it is an UPDATE. */
    rego_text namespace_name;
    rego_text user; /* May be empty, as may the next two. */
    rego_text plural;
    rego_text sub_resource;
    bool is_generated;
} mutation_input;

/* Of a request, or of creating a plain object. A manifest is taken as an API server has just decoded it. */
mutation_input mutation_input_of(rego_arena *arena, const review_subject *subject);

/* For finding out whether the namespace matters: what a scope asks of it may count as met, or as missed. */
typedef enum { NAMESPACE_IS_TESTED, NAMESPACE_FITS_ALL, NAMESPACE_FITS_NONE } namespace_supposition;

typedef struct {
    const review_inventory *inventory; /* May be NULL. */
    review_inquiry *inquiry;           /* May be NULL, and then nothing is asked. */
    bool invent_namespaces;            /* A `default` that is not known has only its name's label. */
    bool ignores_config;               /* As gator does. */
    bool show_secrets;
    namespace_supposition supposition;
} mutation_options;

/* One mutator's turn that changed the object. */
typedef struct {
    const policy_mutator *mutator;
    unsigned pass; /* From 0. */
    rego_value before;
    rego_value after;
} mutation_step;

/* A mutator that could not be decided, and so did nothing. */
typedef struct {
    const policy_mutator *mutator;
    const char *cause; /* It holds none of a Secret's values. */
    bool denies;       /* It fails closed, or its `externalData` does. */
} mutation_failure;

typedef VECTOR(mutation_failure) mutation_failures;

typedef struct {
    rego_value object;
    VECTOR(mutation_step) steps; /* None if the object is as it was. */
    mutation_failures failures;
    unsigned passes; /* Before the one that changed nothing. */
    /* The mutators never settled. Each that kept writing has a failure, and none has a step. */
    bool has_diverged;
    bool excluded;   /* By the Config. */
    bool is_waiting; /* The inquiry has noted a question, and the rest is void. */
} mutation_result;

mutation_result engine_mutate(const policy_set *set, rego_arena *arena, const mutation_input *input,
                              const mutation_options *options);

/* The same for a caller who can wait: the options' inquiry is fetched as needed, by the deadline (0 for
 * none). */
mutation_result engine_mutate_fetching(const policy_set *set, rego_arena *arena, const mutation_input *input,
                                       const mutation_options *options, int64_t deadline_ns);

/* The subject as validation would then meet it. */
review_subject subject_after_mutation(rego_arena *arena, const review_subject *subject,
                                      const mutation_result *result);

/* "Assign/name". */
const char *mutator_title(rego_arena *arena, const policy_mutator *mutator);

/* "the mutator Assign/name could not be applied: CAUSE". */
const char *mutation_describe_failure(rego_arena *arena, const mutation_failure *failure);
#endif
