/* engine/dialects/gatekeeper/constraint.h: a constraint, checked and specialised. See resource.h for
 * ownership. */
#ifndef ENGINE_DIALECTS_GATEKEEPER_CONSTRAINT_H
#define ENGINE_DIALECTS_GATEKEEPER_CONSTRAINT_H
#include "engine/dialects/gatekeeper/template.h"
#include "engine/policy/scope.h"

/* Bits, since a scoped constraint may have several at one point. */
typedef enum { ACTION_DENY = 1, ACTION_DRYRUN = 2, ACTION_WARN = 4 } policy_action;

/* "deny", "dryrun" or "warn" for one bit, and back; action_parse() gives 0 for anything else. */
const char *action_name(unsigned action);
unsigned action_parse(rego_text name);

typedef enum { POINT_WEBHOOK, POINT_AUDIT, POINT_GATOR, POINT_VAP, POINT_COUNT } enforcement_point;

/* "validation.gatekeeper.sh" and so on. */
const char *enforcement_point_name(enforcement_point point);

typedef enum { FAILURE_POLICY_DEFAULT, FAILURE_POLICY_FAIL, FAILURE_POLICY_IGNORE } failure_policy;

/* What an UPDATE gets for a violation that the old object had too. */
typedef enum { EXISTING_MAY_WIND_DOWN, EXISTING_ALLOWED, EXISTING_DENIED } existing_violations;

/* A kind that the Rego names under data.inventory. An empty text is one that it leaves open. */
typedef struct {
    rego_text api_version;
    rego_text kind;
} inventory_need;

typedef struct {
    policy_resource resource;
    const char *kind;
    const policy_template *template; /* Held by the constraint. May be NULL if it is broken. */
    const char *broken;              /* NULL, or why it is in error for whatever it matches. */

    policy_match match;
    const char *enforcement_action; /* "deny", "dryrun", "warn" or "scoped". */
    unsigned actions[POINT_COUNT];  /* With none at a point, it is not evaluated there. */
    unsigned operations;            /* Its template's, kept here because every review asks. */
    failure_policy on_failure;      /* portcullis/failure-policy */
    existing_violations existing;   /* portcullis/allow-existing-violations */

    rego_value parameters;             /* input.parameters */
    const rego_program *program;       /* NULL if it is broken. */
    const rego_paths *review_paths;    /* What it can read of input.review, or NULL. */
    const rego_paths *inventory_paths; /* Likewise of data.inventory. */
    VECTOR(inventory_need) needs;
    bool reads_namespace; /* It names input.review.namespaceObject. */
} policy_constraint;

/* `template` is the one for the document's kind; NULL gives the error for an unknown template.
 * This is also the whole check of a constraint that is being applied. */
const policy_constraint *constraint_load(const rego_document *document, const policy_template *template,
                                         rego_diagnostics *diagnostics);

/* Stands in for a stored constraint that does not load, or whose template (then NULL) does not. A part of its
 * match that cannot be read matches everything, and an action that cannot be read is `deny`. Never fails. */
const policy_constraint *constraint_broken(const rego_document *document, const policy_template *template,
                                           const char *cause);

/* Checks what needs no template: the match, the actions and the annotations. */
MUST_USE bool constraint_check_outline(const rego_document *document, rego_diagnostics *diagnostics);

/* By kind, then name. */
int constraint_compare(const policy_constraint *left, const policy_constraint *right);

/* Whether it reviews this operation at the webhook. A template that lists operations gets just those. Any
 * other gets CREATE, UPDATE and the `extra_operations` (--enable-delete-operations and the like). */
bool constraint_reviews_operation(const policy_constraint *constraint, unsigned operation,
                                  unsigned extra_operations);
#endif
