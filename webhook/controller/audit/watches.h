/* webhook/controller/audit/watches.h: feeds a ledger with the objects that some constraint can match, keeping
 * only the parts that the policies read. It belongs to the thread that polls its watcher. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_WATCHES_H
#define WEBHOOK_CONTROLLER_AUDIT_WATCHES_H
#include "engine/audit/ledger.h"
#include "engine/kube/kube.h"

/* Zeroed but for the first three, which are borrowed. */
typedef struct {
    kube_watcher *watcher;
    audit_ledger *ledger;
    int64_t page_size;
    VECTOR(struct audit_watch *) list;
} audit_watches;

/* Starts, widens and stops watches to suit. It borrows nothing. */
void watches_plan(audit_watches *watches, const policy_set *set, const kube_discovery *discovery);
void watches_free(audit_watches *watches);

typedef struct {
    report_gap gap;
    group_version_kind type; /* Of a group whose kinds are not known, only the group. */
} audit_gap;

typedef struct {
    bool loading; /* The ledger may lack objects, or parts of them, so it must not be settled. */
    bool failing; /* Look again soon, even if nothing arrives. */
    VECTOR(audit_gap) gaps;
} watches_state;

watches_state watches_check(audit_watches *watches, rego_arena *arena, const policy_set *set,
                            const kube_discovery *discovery);
#endif
