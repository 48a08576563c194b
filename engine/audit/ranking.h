/* engine/audit/ranking.h: who has the most violations. */
#ifndef ENGINE_AUDIT_RANKING_H
#define ENGINE_AUDIT_RANKING_H
#include "engine/audit/findings.h"

typedef enum { RANK_NAMESPACES, RANK_GROUPS, RANK_WORKLOADS } ranking_subject;

typedef struct {
    rego_text name;              /* Empty for what has no namespace, or no group. */
    const report_object *object; /* One of those that it counts. */
    size_t total;                /* Without the exempt ones. */
    size_t by_action[ACTION_WARN + 1];
    size_t new_count; /* All of them, with no baseline. */
    size_t exempt_count;
} ranking_row;

typedef VECTOR(ranking_row) ranking_vector;

/* The most violations first, and then by name. It lives in the arena, and borrows from the report. */
ranking_vector report_rank(rego_arena *arena, const review_report *report, ranking_subject subject);
#endif
