/* webhook/controller/replica/view.h: the cluster's policies at one moment, as stored and as in force. A view
 * is immutable and counted (see published.h), so workers share it. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_VIEW_H
#define WEBHOOK_CONTROLLER_REPLICA_VIEW_H
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/engine.h"
#include "engine/kube/kube.h"
#include "rego/runtime.h"

/* Why a policy that has loaded is not in force at admission all the same. */
typedef enum {
    LAPSE_NONE,
    LAPSE_VOID,         /* It never can be, as it is written. */
    LAPSE_UNREGISTERED, /* The registration does not send what it matches. */
    LAPSE_BYPASSED,
    LAPSE_SHADOW,
    LAPSE_PENDING, /* Another replica has yet to load it. */
} lapse_kind;

typedef struct {
    lapse_kind kind;
    const char *cause;
} policy_lapse;

typedef enum {
    WISH_NONE,
    WISH_WRITE,
    WISH_KEEP, /* Its source does not load, so whatever exists stays. */
} generation_wish;

/* Of a template's ValidatingAdmissionPolicy, or a constraint's binding. */
typedef struct {
    generation_wish wish;
    const char *obstacle;      /* Why there can be none, though one is asked for. */
    const kube_object *object; /* NULL if none is stored. */
    bool is_done;              /* It is stored, and made from the version that is in force. */
} generated_state;

/* A stored policy resource that has a status, or is Kyverno's. */
typedef struct {
    const resource_kind *kind;
    kube_object *object; /* Its spec, some metadata, and what we write of its status. */
    const char *path;    /* On the API server. */

    const policy_resource *loaded; /* As in a catalog_entry. */
    const char *error;             /* Why the stored version does not load. */
    const char *defect;            /* Why some of it cannot work, though it loads. */
    const char *gap;               /* Why inventory that one of its rules reads is missing. */
    policy_lapse lapse;
    unsigned idle_operations; /* Of a constraint: see lint_idle_operations(). */

    kube_object *crd; /* Of a template: the metadata of its CRD, or NULL if there is none. */
    bool crd_served;
    generated_state generated;
} policy_record;

typedef VECTOR(policy_record) record_vector;

typedef struct {
    published_version version;
    rego_arena arena;
    uint64_t serial; /* Tells one from the next. */
    kube_discovery discovery;
} cluster_survey;

/* Those in our namespace. */
typedef struct {
    bool known;
    rego_table names;
    text_vector admitting; /* Those that may be answering the API server, sorted. */
    bool mounts_differ;    /* Of the admission Pods, as when their certificates do. */
    bool has_shadow;       /* One of `admitting` has --shadow. */
} own_pods;

typedef struct {
    published_version version;
    rego_arena arena;

    const policy_set *set;
    const cluster_survey *survey;
    uint64_t serial;       /* Changes when either of those does, and not for a mere change of status. */
    record_vector records; /* Each template's constraints follow it. */
    bool has_own_config;   /* One is stored in our namespace. */
    bool is_whole;         /* Nothing that is stored has yet to be read or loaded. */

    /* Of kube_object, by name: those whose names start as generated ones do, whoever wrote them. */
    rego_table generated_policies, generated_bindings;
    text_vector bypassed; /* Namespaces: see bypass.h. */

    own_pods pods;
    bool is_shadow;          /* This replica, another, or the registration is in shadow mode. */
    bool gatekeeper_writes;  /* It has Pods that write statuses and CRDs too. */
    bool gatekeeper_may_run; /* It has Pods of any sort, or its Pods cannot be listed. */
    bool kyverno_writes;     /* It is still registered, so its statuses and reports are left to it. */
} cluster_view;

/* Empty, with no holder yet: publish it. */
cluster_view *view_new(void);
cluster_survey *survey_new(void);

/* What the slot holds, or NULL, until that part of `arena` ends. */
published_version *version_hold(rego_arena *arena, published_slot *slot);

/* The rule of a constraint's record, and NULL for any other. */
const policy_rule *record_rule(const policy_record *record);

/* The rules that are in force for a constraint or a Kyverno policy, before any exception amends them. */
typedef struct {
    const policy_rule *items;
    size_t count;
} rule_span;

rule_span record_rules(const policy_record *record);

static inline bool record_is_kyverno_policy(const policy_record *record)
{
    return record->kind->is_kyvernos && record->kind->gives_verdicts;
}

/* The mutator that is in force for a record, and NULL for any other. */
const policy_mutator *record_mutator(const policy_record *record);

/* A constraint's status says whether it is `enforced`, and so does a mutator's. */
static inline bool record_reports_enforcement(const policy_record *record)
{
    return record->kind == &constraint_kind || record->kind->is_mutator;
}

/* Whether such a one acts at each of its points, with all the inventory that it needs. */
bool record_is_enforced(const policy_record *record);

/* Adds ownerReferences, so that the garbage collector deletes the object when the record's goes. */
void record_add_as_owner(cJSON *metadata, const policy_record *record);

/* That replica's entry in the stored status.byPod; undefined if it has none. */
rego_value record_entry_of(const policy_record *record, rego_text replica_name);

/* Whether the entry is about the stored generation. */
bool record_is_described_by(const policy_record *record, rego_value entry);

/* Whether some entry about the stored generation says `enforced: true`. */
bool record_is_vouched_for(const policy_record *record);
#endif
