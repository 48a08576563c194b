/* engine/audit/changes.h: what a new policy set and inventory can change of an earlier audit's findings. */
#ifndef ENGINE_AUDIT_CHANGES_H
#define ENGINE_AUDIT_CHANGES_H
#include "engine/engine.h"

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
} audit_basis;

/* Why a constraint may have to run again on an object. */
enum {
    CAUSE_CONSTRAINT = 1,       /* It is new, or has changed. */
    CAUSE_INVENTORY = 2,        /* Only if the object's review read the inventory. */
    CAUSE_NAMESPACE_LABELS = 4, /* Only if those of the object's Namespace have changed. */
    CAUSE_NAMESPACE = 8,        /* Only if anything of it has. */
};

/* Whether the Config or the expansions differ, which can change any finding. */
bool changes_affect_everything(const policy_set *before, const policy_set *after);

/* Whether that very constraint, and not only one of its name, is in the set. */
bool changes_keep(const policy_set *set, const policy_constraint *constraint);

/* The causes that concern a constraint of the later set, and those that concern a namespace. A constraint
 * must run again where the two have one in common. */
unsigned changes_for_constraint(audit_basis before, audit_basis after, const policy_constraint *constraint);
unsigned changes_for_namespace(audit_basis before, audit_basis after, rego_text name);
#endif
