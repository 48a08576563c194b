/* engine/rollout/drafts.h: the narrowest Exemptions that cover a source's violations, and that go on covering
 * them as controllers replace the objects. Results live in the arena. */
#ifndef ENGINE_ROLLOUT_DRAFTS_H
#define ENGINE_ROLLOUT_DRAFTS_H
#include "engine/audit/source.h"

/* All of it is borrowed for the call. */
typedef struct {
    const char *owner;
    const char *reason;
    int64_t end;          /* In seconds since 1970. */
    unsigned actions;     /* A violation with none of these gets no draft. */
    text_vector policies; /* If there are any, only these: see drafts_select(). */
    text_vector objects;  /* Likewise, each KIND/NAME or KIND/NAMESPACE/NAME of an object or its workload. */
} draft_options;

/* Why a violation that was asked for has no draft. */
typedef enum {
    UNDRAFTED_MILD,
    UNDRAFTED_EXEMPT,
    UNDRAFTED_NATIVE,
    UNDRAFTED_ERROR,
    UNDRAFTED_UNPLACED,
    UNDRAFTED_UNNAMED,
    UNDRAFTED_COUNT
} undrafted_cause;

typedef struct {
    text_vector documents; /* Each is YAML. By namespace and name. */
    size_t object_count;
    size_t violation_count; /* That the drafts cover. */
    size_t undrafted[UNDRAFTED_COUNT];
    gap_vector errors;
} exemption_drafts;

/* Whether `wanted`, which is NAME or KIND/NAME, names the rule or its policy. */
bool drafts_select(rego_text wanted, const policy_rule *rule);

/* False, with the reasons, unless the options' owner and reason would load. */
MUST_USE bool drafts_check(const draft_options *options, rego_diagnostics *diagnostics);

exemption_drafts drafts_make(rego_arena *arena, audit_source *source, const policy_set *set,
                             const draft_options *options, source_progress *progress);
#endif
