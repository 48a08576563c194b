/* engine/migrate/totals_private.h: one policy's violations, object by object, as both engines count them. */
#ifndef ENGINE_MIGRATE_TOTALS_PRIVATE_H
#define ENGINE_MIGRATE_TOTALS_PRIVATE_H
#include "engine/migrate/migrate_private.h"

/* An object that either engine has something to say of. Times are in seconds since 1970, and 0 if unknown. */
typedef struct {
    group_version_kind type;
    rego_text namespace_name, name;
    int64_t reported; /* When Kyverno last wrote a result for it. */

    /* These are looked up only if the totals differ. */
    bool exists;
    int64_t created, written;
} known_object;

typedef struct {
    known_object *object;
    int64_t theirs; /* Of those that are listed. */
    int64_t ours;
    int64_t implied; /* Of ours, by an expansion. */
    bool is_in_error;
} object_tally;

typedef struct {
    const rego_document *stored;
    const policy_resource *loaded; /* NULL if it does not load. */
    const policy_rule *rule;       /* Of a constraint that loads. */
    audit_total total;
    int64_t audited; /* 0 for Kyverno, which has a time for each object. */
    int64_t listed;  /* Of `total.theirs`: a status holds only the first few. */
    int64_t exempt;
    const review_finding *first_error;
    int64_t error_count;
    VECTOR(object_tally *) tallies;
    rego_table by_object;
} policy_comparison;

/* When the object was last written, leaving its status aside. */
int64_t totals_written_at(rego_value object);
const char *totals_object_title(rego_arena *arena, const known_object *object);

/* Gives the causes of a difference, and an item for each. */
void totals_explain(migration *move, policy_comparison *comparison);
#endif
