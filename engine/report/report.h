/* engine/report/report.h: what reviewing many objects found, and the formats that show it.
 *
 * A report borrows from its policy set and from whoever gathered it. Formats only read it. */
#ifndef ENGINE_REPORT_REPORT_H
#define ENGINE_REPORT_REPORT_H
#include "engine/policy/set.h"

/* Of an AdmissionReview, this is the object in its request. */
typedef struct {
    rego_text api_version;
    rego_text kind;
    rego_text namespace_name;
    rego_text name;
    const char *file;
    uint32_t line;
    uint64_t order; /* Its place in the input. */
    bool is_request;
    bool is_policy;    /* One of Gatekeeper's own resources. */
    rego_value value;  /* Defined only if it has a violation, and the format asked for whole objects. */
    rego_text printed; /* The lines that print() wrote while it was reviewed. */
} report_object;

/* A violation or an error. See review_result. */
typedef struct {
    const report_object *object;
    const policy_constraint *constraint;
    rego_text message;
    rego_value details;
    unsigned actions;
    const char *enforcement_action;
    rego_text trace; /* Empty unless traced. */
} report_finding;

typedef VECTOR(report_finding) finding_vector;

/* Of one constraint. An object that a workload implies counts on its own. */
typedef struct {
    size_t matched;
    int64_t duration_ns; /* 0 unless timed. */
} report_tally;

typedef struct {
    const policy_set *set;
    VECTOR(const report_object *) objects; /* In the order of the input. */
    finding_vector violations;             /* Gatekeeper's order; ties go by object, then constraint. */
    finding_vector errors;                 /* By object, then constraint. */
    report_tally *tallies;                 /* One for each of the set's constraints. */
} review_report;

/* Puts each of the lists in the order stated above. */
void report_sort(review_report *report);

/* A copy in `arena`, sorted by object, action and constraint. */
finding_vector report_by_object(rego_arena *arena, const finding_vector *findings);

/* "namespace/name", or only the name. */
void report_write_name(rego_buffer *out, const report_object *object);

/* Where a format writes. It calls `drain` between items, so that no report is held whole. */
typedef struct {
    rego_buffer buffer;
    void (*drain)(rego_buffer *buffer); /* Takes the bytes and empties the buffer. */
    bool colour;
    bool stats; /* Adds the time that each template took, in the formats that have a place for it. */
} report_output;

typedef void report_writer(report_output *out, const review_report *report);

/* These show the violations: gator's three formats, then one for people, grouped by object. */
void report_write_gator_lines(report_output *out, const review_report *report);
void report_write_gator_json(report_output *out, const review_report *report); /* Needs whole objects. */
void report_write_gator_yaml(report_output *out, const review_report *report); /* Needs whole objects. */
void report_write_readable(report_output *out, const review_report *report);

/* For stderr: what the policies printed, each error, and then the totals. */
void report_write_summary(report_output *out, const review_report *report);
#endif
