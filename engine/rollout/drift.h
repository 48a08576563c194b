/* engine/rollout/drift.h: the policies that were written, beside those that a cluster stores.
 *
 * It only reads, or sends dry runs. The policies are never loaded, so those that could not be are compared
 * too. A report lives in its arena, and borrows from the documents. */
#ifndef ENGINE_ROLLOUT_DRIFT_H
#define ENGINE_ROLLOUT_DRIFT_H
#include "engine/audit/findings.h"
#include "engine/kube/client.h"
#include "engine/object/object.h"
#include "engine/rollout/drift_diff.h"

/* On a registration whose webhooks are called, but deny and change nothing. */
#define SHADOW_ANNOTATION "portcullis/shadow"
#define SHADOW_REASON "Portcullis is in shadow mode, so it denies and changes nothing"

static inline bool registration_is_shadow(rego_value registration)
{
    return value_is_defined(value_field(value_at(registration, "metadata.annotations"), SHADOW_ANNOTATION));
}

typedef enum {
    DRIFT_STORED, /* Or it would be. See its fields. */
    DRIFT_MISSING,
    DRIFT_EXTRA,
    DRIFT_REFUSED, /* In a dry run. */
    DRIFT_UNKNOWN, /* See the report's gaps. */
} drift_state;

typedef struct {
    const rego_document *written; /* NULL if it is extra. */
    const char *title;            /* "Kind/name", or "Kind/namespace/name". */
    rego_value stored;            /* Now, even in a dry run. May be undefined. */
    drift_state state;
    const char *remark; /* Why it is missing or refused, or how it was checked; may be NULL. */
    difference_vector fields;
    VECTOR(const char *) not_enforced; /* Each reason once. */
} drift_policy;

typedef struct {
    bool dry_run; /* Compares with what applying them would store. */
    bool ignore_extra;
} drift_options;

typedef struct {
    bool dry_run;
    VECTOR(drift_policy) policies; /* As they were written, and then the extra ones. */
    gap_vector gaps;
    VECTOR(const char *) withheld; /* Resources that the files have none of, and the user may not list. */
} drift_report;

/* Templates, constraints, ExpansionTemplates, Configs, SyncSets, mutators, Providers,
 * ValidatingAdmissionPolicies, their bindings, Kyverno's policies and exceptions, and what was meant to be
 * one of those. */
bool drift_compares(rego_value object);

/* `written` holds only documents that drift_compares(). */
drift_report drift_find(rego_arena *arena, kube_client *client, const document_vector *written,
                        const drift_options *options);

/* Defaults alone are not drift. */
bool drift_has_drifted(const drift_policy *policy);
size_t drift_count(const drift_report *report);
#endif
