/* engine/audit/ledger_remarks.h: the remarks that a ledger keeps of one object: all of Kyverno's results,
 * where findings are only the failures. */
#ifndef ENGINE_AUDIT_LEDGER_REMARKS_H
#define ENGINE_AUDIT_LEDGER_REMARKS_H
#include "engine/engine.h"
#include "engine/kube/object.h"

/* What a report shows of a policy, besides its results. */
#define SCORED_ANNOTATION "policies.kyverno.io/scored"
#define CATEGORY_ANNOTATION "policies.kyverno.io/category"
#define SEVERITY_ANNOTATION "policies.kyverno.io/severity"

typedef struct {
    const policy_rule *rule;
    rego_value list; /* See engine/dialects/kyverno/kyverno.h. */
    uint64_t digest;
} rule_remarks;

typedef VECTOR(rule_remarks) remarks_vector;

typedef struct {
    const kube_object *object;
    rule_remarks *items; /* One block, with their values after them. Sorted by rule. */
    size_t count;
    uint64_t digest; /* Of the object's uid, the remarks and their policies' annotations, in any process. */
} object_remarks;

/* text_hash() differs between processes, and one process must know another's reports. */
uint64_t remarks_digest_of(rego_text text);

/* Appends those about the subject's own object. A Kyverno rule that was stopped before it could say anything
 * gets its error as a remark. They borrow from the verdict. */
void remarks_gather(rego_arena *arena, const review_verdict *verdict, remarks_vector *remarks);

/* Copies `remarks`, which may borrow from `kept`, in their place. Returns whether the digest has changed. */
bool remarks_replace(object_remarks *kept, remarks_vector *remarks);
#endif
