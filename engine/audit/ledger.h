/* engine/audit/ledger.h: the findings for a changing set of objects, kept current by redoing only what a
 * change can affect. Its only I/O is through the options' `providers` and `client`.
 *
 * Record changes in any order, then settle. A ledger belongs to one thread, and reviews on all cores. */
#ifndef ENGINE_AUDIT_LEDGER_H
#define ENGINE_AUDIT_LEDGER_H
#include "engine/audit/findings.h"
#include "engine/audit/ledger_remarks.h"
#include "engine/engine.h"
#include "engine/kube/object.h"

typedef struct audit_ledger audit_ledger;

/* Any may be zeroed. */
typedef struct {
    /* Hears of each violation and error that a review finds, on several threads at once. `is_new` is false if
     * the object already had it, and `in_pass` is true if the review is part of a full pass. What both of an
     * Event's forms have (twins.h) is new once, and heard of once in a pass. */
    void (*found)(void *context, const review_subject *subject, const review_finding *result, bool is_new,
                  bool in_pass);
    void *context;
    /* Once true, reviews are skipped, and the ledger is only fit to be freed. */
    const atomic_bool *abandoned;
    /* It is asked for each key once in a pass, and between passes once in a settling. */
    answer_source providers;
    kube_client *client; /* For the paths that rules ask for. */
    bool keeps_remarks;
    const int64_t *now; /* The time for exemptions, read at each settling. NULL for the wall clock. */
} ledger_options;

audit_ledger *ledger_new(const ledger_options *options);
void ledger_free(audit_ledger *ledger); /* Accepts NULL. */

/* Adds or replaces an object, and holds it. Its value has what target_paths() names, for each set that the
 * ledger is settled with while it is there. `plural` names its resource. */
void ledger_put(audit_ledger *ledger, kube_object *object, const char *plural);
void ledger_remove(audit_ledger *ledger, const kube_object *object);

/* Makes the findings what a fresh audit would give, but for rules that read the clock, or ask a Provider or
 * an API server. Holds both. */
void ledger_settle(audit_ledger *ledger, const policy_set *set, const review_inventory *inventory);

/* A full pass reviews again each object that has a finding, or that one of those rules ran on. It takes some
 * objects at a time, so that changes need not wait for it. Continue it only when the ledger is settled.
 * Returns true once no object is left. */
void ledger_begin_pass(audit_ledger *ledger);
bool ledger_continue_pass(audit_ledger *ledger, size_t object_count);

typedef struct {
    size_t objects;
    uint64_t reviews;    /* Of one object, against some or all of the rules. */
    uint64_t generation; /* Grows whenever the findings change. */
    uint64_t remarks_generation;
} ledger_counts;

ledger_counts ledger_get_counts(const audit_ledger *ledger);

/* The findings, in no order, without details, objects or tallies. It is valid until the ledger next
 * changes. */
review_report ledger_report(const audit_ledger *ledger, rego_arena *arena);

/* Gives each object that has remarks. The pointer is valid until `remarks_generation` changes, and what it
 * points to until the ledger next changes. */
void ledger_visit_remarks(const audit_ledger *ledger,
                          void (*visit)(void *context, const object_remarks *remarks), void *context);
#endif
