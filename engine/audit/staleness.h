/* engine/audit/staleness.h: what a new policy set and inventory can change of an earlier audit's findings. */
#ifndef ENGINE_AUDIT_STALENESS_H
#define ENGINE_AUDIT_STALENESS_H
#include "engine/engine.h"

typedef struct {
    const policy_set *set;
    const review_inventory *inventory;
    int64_t now; /* See review_options. */
} audit_basis;

/* Why a rule may have to run again on an object. */
enum {
    CAUSE_RULE = 1,             /* It is new, or has changed. */
    CAUSE_INVENTORY = 2,        /* Only if the object's review read the inventory. */
    CAUSE_NAMESPACE_LABELS = 4, /* Only if those of the object's Namespace have changed. */
    CAUSE_NAMESPACE = 8,        /* Only if anything of it has. */
    CAUSE_EXEMPTION = 16, /* One has come, gone, changed or ended. Only if the object violates the rule. */
};

/* Whether the Config or the expansions differ, which can change any finding. */
bool staleness_is_total(const policy_set *before, const policy_set *after);

/* Whether that very rule, and not only one of its name, is in the set. */
bool staleness_spares(const policy_set *set, const policy_rule *rule);

/* The part of data.inventory that two snapshots do not share, as each has it. */
typedef struct {
    rego_value before, after;
} inventory_change;

inventory_change staleness_find_change(rego_arena *arena, audit_basis before, audit_basis after);

/* Whether the inventory has become incomplete for the rule, or complete, or the cause is another. */
bool staleness_of_gap(audit_basis before, audit_basis after, const policy_rule *rule);

/* The causes that concern a rule of the later set, and those that concern a namespace. A rule
 * must run again where the two have one in common. */
unsigned staleness_of_rule(audit_basis before, audit_basis after, inventory_change change,
                           const policy_rule *rule);
unsigned staleness_of_namespace(audit_basis before, audit_basis after, rego_text name);
#endif
