/* engine/audit/ledger_private.h: what the parts of a ledger share. */
#ifndef ENGINE_AUDIT_LEDGER_PRIVATE_H
#define ENGINE_AUDIT_LEDGER_PRIVATE_H
#include "engine/audit/ledger.h"
#include "engine/audit/ledger_readers.h"
#include "engine/audit/staleness.h"

#include <sys/queue.h>

typedef struct {
    review_finding finding;
    uint64_t identity; /* Of all that makes it the same finding, even once its rule is replaced. */
} kept_finding;

typedef struct ledger_entry {
    inventory_reader reader; /* It is first, so that a reader is its entry. */
    kube_object *object;
    const char *plural;     /* Its shelf's. */
    kept_finding *findings; /* One block, with their messages after them. Sorted by identity. */
    size_t finding_count;
    object_remarks remarks;
    bool reads_inventory;
    bool varies;     /* A rule that ran on it may decide otherwise with nothing changed. */
    bool is_reached; /* By the change of inventory that is being settled. */
    bool changed;
    bool awaits_pass;
    TAILQ_ENTRY(ledger_entry) in_queue;
} ledger_entry;

TAILQ_HEAD(entry_queue, ledger_entry);

/* The objects of one type in one namespace, which a change in policy concerns alike. Never empty. */
typedef struct {
    rego_table entries; /* By name. */
    char *plural;
} ledger_shelf;

struct audit_ledger {
    ledger_options options;
    audit_basis basis;     /* Of the findings. */
    atomic_uint *overruns; /* One for each of its rules: see review_options. */
    rego_table shelves;
    reader_register readers; /* By the hashes that they looked up, and by key_of_scan(). */
    rego_buffer key;

    rego_arena answers_arena;
    answer_source answers; /* The options' Providers, with a memory. Zeroed until it is needed. */
    bool is_in_pass;

    /* An entry is in the first if it has changed, and otherwise in the second if it awaits the pass. */
    struct entry_queue changed;
    struct entry_queue awaiting;

    size_t object_count;
    _Atomic uint64_t reviews;
    _Atomic uint64_t generation;
    _Atomic uint64_t remarks_generation;
};

typedef struct {
    ledger_entry *entry;
    bool whole;
    bool in_pass;
    unsigned causes; /* Of a partial review: only the rules that one of these causes touches run again. */
    const ledger_entry *twin;
    hash_vector keys; /* What its review read of the inventory, for the ledger's `readers`. */
    bool is_done;
    bool is_second; /* It runs once its twin's task, if any, has ended. */
} ledger_task;

typedef struct {
    audit_ledger *ledger;
    rego_arena arena;
    VECTOR(ledger_task) tasks;
    unsigned *causes; /* For each rule. NULL if every task is whole. */
    struct round_worker *workers;
    bool runs_seconds;
    bool may_wait; /* A task whose review lacks an answer is left for after the next fetch. */
} ledger_round;

/* Of one that is in the ledger's set. */
static inline unsigned causes_of(const ledger_round *round, const policy_rule *rule)
{
    return round->causes[policy_set_rule_index(round->ledger->basis.set, rule)];
}

/* For the objects on which the rule read the inventory other than through an index. */
static inline uint64_t key_of_scan(const policy_rule *rule)
{
    return text_hash(text_of(rule->kind)) + 3 * text_hash(text_of(rule->name));
}

/* ledger.c */
rego_text ledger_shelf_key(audit_ledger *ledger, const kube_object *object); /* Valid until the next key. */
void ledger_mark_changed(audit_ledger *ledger, ledger_entry *entry);

/* The same object as another API group serves it, or NULL. */
const ledger_entry *ledger_find_twin(audit_ledger *ledger, const kube_object *object);

/* ledger_search.c: adds a task for each entry that the change from `before` concerns, or marks it changed. */
void ledger_search_shelves(ledger_round *round, audit_basis before);

/* ledger_round.c. The first does the round's tasks, and frees it. */
void ledger_finish_round(ledger_round *round);
void ledger_forget_answers(audit_ledger *ledger);
#endif
