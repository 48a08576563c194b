/* engine/audit/findings.h: what reviewing many objects found.
 *
 * A report borrows from its policy set and from whoever gathered it. */
#ifndef ENGINE_AUDIT_FINDINGS_H
#define ENGINE_AUDIT_FINDINGS_H
#include "engine/console/style.h"
#include "engine/policy/set.h"
#include "engine/review/review.h"
#include "rego/runtime.h"

/* The most that printing one object may take, by value_weigh(). No object that a cluster can store comes
 * near. */
enum { REPORT_OBJECT_WEIGHT = 32 << 20 };

/* What formats say in place of an action, for a violation that an exemption covers. */
#define REPORT_EXEMPT "exempt"

/* A part of the job that could not be done. A report that has any is never clean. */
typedef struct {
    const char *subject; /* "secrets", "deployments.apps in shop", "policies/labels.yaml:12". */
    const char *cause;
} report_gap;

typedef VECTOR(report_gap) gap_vector;

/* Of an AdmissionReview, this is the object in its request. */
typedef struct report_object {
    rego_text api_version;
    rego_text kind;
    rego_text namespace_name;
    rego_text name;
    rego_text generate_name; /* Only if it has no name. */
    rego_text uid;
    rego_text owner_kind; /* See owner_of(). */
    rego_text owner_name;
    rego_text top_kind; /* The last in the chain of its owners; empty if it has none. See relatives.h. */
    rego_text top_name;
    rego_text group;           /* Its value of the report's `group_label`, or its Namespace's. May be empty. */
    const char *file;          /* NULL if it came from a cluster. */
    const char *rendered_from; /* The chart's template, or NULL. */
    uint32_t line;
    uint64_t order; /* Its place in the input. */
    bool is_request;
    bool is_manifest;
    bool omits_namespace; /* It is a manifest that names none. */
    bool hides_pods; /* It is of a custom kind and holds a Pod template, which no expansion makes a Pod of. */
    bool is_policy;  /* Its kind is in the table of kinds. */
    rego_text printed; /* The lines that print() wrote while it was reviewed. */
} report_object;

/* What only some formats show of a finding. */
typedef struct report_evidence {
    rego_text trace;         /* Empty unless traced. */
    rego_value shown_object; /* Of a violation, if the format asked for whole objects. */
    bool is_known;           /* The baseline has it. */
} report_evidence;

static inline report_evidence evidence_of(const review_finding *finding)
{
    return finding->evidence ? *finding->evidence : (report_evidence){0};
}

/* Of one rule. An object that a workload implies counts on its own. */
typedef struct {
    size_t matched;
    size_t violating;
    size_t undecided;    /* In error. */
    size_t skipped;      /* Only a request could tell. The rest of those matched passed. */
    int64_t duration_ns; /* 0 unless timed. */
} report_tally;

static inline size_t tally_passed(const report_tally *tally)
{
    return tally->matched - tally->violating - tally->undecided - tally->skipped;
}

/* What a rule needs of a request before all of it can fire. */
typedef enum {
    NEEDS_REQUEST = 1,
    NEEDS_MORE_THAN_CREATION = 2, /* Another operation, or an old object. */
    NEEDS_USER = 4,
} request_need;

typedef struct {
    const policy_rule *rule;
    const report_object *object;
    rule_lapse lapse;
} report_lapse;

/* A violation as an earlier report had it. Its policy may be gone. */
typedef struct {
    rego_text rule_kind;
    rego_text rule_name;
    report_object object;
    rego_text message;
} former_violation;

/* How a report differs from its baseline. */
typedef struct {
    const char *file;
    rego_text time; /* The baseline's; empty if it has none. */
    size_t new_count;
    VECTOR(const former_violation *) fixed; /* One for each fingerprint, in the baseline's order. */
    size_t unchecked_count;                 /* Those that are gone, but which this run cannot vouch for. */
} report_changes;

typedef struct {
    const policy_set *set;
    enforcement_point point;
    calendar_instant time;
    const char *origin;            /* The API server, or the files. */
    text_vector namespaces;        /* If there are any, it was limited to these names and globs. */
    const char *selector;          /* Likewise, unless it is NULL. */
    const char *group_label;       /* May be NULL. */
    const report_changes *changes; /* NULL with no baseline. */
    size_t object_count;
    size_t excluded_count; /* By the Config, and not among those. */
    gap_vector gaps;

    /* In the order of the input. An audit keeps those that it has something to say of. */
    VECTOR(const report_object *) objects;
    finding_vector violations;   /* Gatekeeper's order; ties go by object, then rule. */
    finding_vector exempt;       /* Likewise. A scan keeps them apart from the violations. */
    finding_vector errors;       /* By object, then rule. */
    VECTOR(report_lapse) lapses; /* By rule, then object. */
    report_tally *tallies;       /* One for each of the set's rules. */
} review_report;

/* Puts each of the lists in the order stated above. */
void report_sort(review_report *report);

/* A copy in `arena`, sorted by object, action and rule. */
finding_vector report_by_object(rego_arena *arena, const finding_vector *findings);

/* The findings of each of the set's rules, by object: an array in `arena`, in the set's order. */
finding_vector *report_by_rule(rego_arena *arena, const policy_set *set, const finding_vector *findings);

/* The violations and then the exempt ones, in `arena`. */
finding_vector report_with_exempt(rego_arena *arena, const review_report *report);

/* A copy in `arena` without those that the baseline has. */
finding_vector report_without_known(rego_arena *arena, const finding_vector *findings);

/* What someone must edit: the object's top owner, or else itself. Only its kind and names are set. */
report_object report_workload(const report_object *object);

/* By namespace, kind, apiVersion and name. */
int report_compare_objects(const report_object *left, const report_object *right);

text_ink report_action_ink(unsigned action);

/* Its gravest action, or REPORT_EXEMPT. */
static inline const char *report_action_of(const review_finding *finding)
{
    return finding->exemption ? REPORT_EXEMPT : action_name(action_gravest(finding->actions));
}

/* False if something could not be read or decided. */
static inline bool report_is_complete(const review_report *report)
{
    return !report->gaps.count && !report->errors.count;
}

/* Which of userInfo, oldObject and operation the rule reads. Only a request has those, so an audit may
 * not see what admission would. */
text_vector report_request_fields(rego_arena *arena, const policy_rule *rule);

/* Why a rule's totals say less than they seem to, such as "matched nothing"; NULL if they do not. */
const char *report_caveat(rego_arena *arena, const review_report *report, size_t rule_index);

/* Such as " only the namespace shop", with control characters escaped; empty if the report has no limits. */
const char *report_limits(rego_arena *arena, const review_report *report);

/* "constraint" if all the set's policies are Gatekeeper's, and otherwise "rule". */
const char *report_rule_noun(const policy_set *set);

/* "Kind/name" */
const char *report_rule_title(rego_arena *arena, const policy_rule *rule);

/* "Kind namespace/name", with control characters escaped. */
const char *report_object_title(rego_arena *arena, const report_object *object);

/* "namespace/name", or only the name. */
void report_write_name(rego_buffer *out, const report_object *object);
#endif
