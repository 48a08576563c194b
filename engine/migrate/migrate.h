/* engine/migrate/migrate.h: what would become of a cluster's Gatekeeper or Kyverno if Portcullis took its
 * place.
 *
 * It only reads, and never a Secret that no policy is about. What cannot be read is a gap, and is never taken
 * for absent. Results live in the arena. */
#ifndef ENGINE_MIGRATE_MIGRATE_H
#define ENGINE_MIGRATE_MIGRATE_H
#include "engine/audit/source.h"

typedef enum { FORMER_ANY, FORMER_GATEKEEPER, FORMER_KYVERNO } former_engine;

/* In order of gravity. All assume an install with the report's values. */
typedef enum {
    FATE_KEPT,
    FATE_IRRELEVANT,
    FATE_UNCHECKED, /* Nothing in the cluster can tell. */
    FATE_DIFFERS,
    FATE_LOST,
    FATE_BLOCKS, /* The cluster's policies refuse a part of the install. */
    FATE_COUNT
} migration_fate;

typedef enum { TOPIC_SETTINGS, TOPIC_REQUESTS, TOPIC_POLICIES, TOPIC_AUDIT, TOPIC_INSTALL } migration_topic;

typedef struct {
    migration_topic topic;
    migration_fate fate;
    const char *subject; /* A flag, "Kind/name", or a field of a registration. */
    const char *text;
} migration_item;

/* A part of the difference between two totals: positive for violations that only Portcullis finds. */
typedef struct {
    const char *code;
    const char *text;
    int64_t difference;
} total_cause;

/* One policy's violations, by both audits. The causes add up to the difference. */
typedef struct {
    const char *policy;
    const char *obstacle; /* Why the two cannot be compared, or NULL. */
    rego_text audited_at; /* May be empty. */
    int64_t theirs;       /* -1 if the former engine gives none. */
    int64_t ours;
    VECTOR(total_cause) causes;
} audit_total;

typedef struct {
    former_engine engine; /* FORMER_ANY if none was found, which is a gap. */
    const char *home;     /* Its namespace. */
    VECTOR(migration_item) items;
    size_t counts[FATE_COUNT];
    VECTOR(audit_total) totals;
    size_t audited_count; /* Of objects. */
    rego_value values;    /* For the Helm chart. They are not to be used if there are gaps. */
    gap_vector gaps;
} migration_report;

/* All of it is borrowed. */
typedef struct {
    kube_client *client;
    former_engine engine;
    const char *home;               /* Where the former engine runs; NULL to look in every namespace. */
    bool only_values;               /* Leaves out the audit, and the review of the install. */
    const document_vector *install; /* NULL for the install.yaml that is built in. */
    answer_source providers;
    source_progress *progress; /* May be NULL. */
} migration_options;

migration_report migration_assess(rego_arena *arena, const migration_options *options);

/* Every policy, but for Kyverno's if the options name Gatekeeper, with the CRDs and Namespaces that they
 * need. Each comes after whatever it depends on or is narrowed by, and lacks what a server has added. */
value_vector migration_back_up(rego_arena *arena, const migration_options *options, gap_vector *gaps);

static inline const char *former_engine_name(former_engine engine)
{
    return engine == FORMER_KYVERNO ? "Kyverno" : "Gatekeeper";
}
#endif
