/* engine/migrate/migrate_private.h: one assessment under way, shared by its steps.
 *
 * The steps that read the former engine's settings write the chart's values. The later ones go by those
 * values, so that what is reported is what would be installed. */
#ifndef ENGINE_MIGRATE_MIGRATE_PRIVATE_H
#define ENGINE_MIGRATE_MIGRATE_PRIVATE_H
#include "engine/kube/discovery.h"
#include "engine/kube/list.h"
#include "engine/migrate/migrate.h"

#define OWN_NAMESPACE "portcullis-system"

/* A flag on a container's command line. */
typedef struct {
    rego_text name; /* Without its dashes. */
    rego_text value;
    const char *unknown; /* NULL, or why its value cannot be known. */
} given_flag;

/* Gatekeeper's operations, and then Kyverno's controllers. */
typedef enum {
    DOES_ADMISSION = 1,
    DOES_AUDIT = 2,
    DOES_MUTATION = 4,
    DOES_GENERATION = 8,
    DOES_MUTATION_STATUS = 16,
} process_duty;

/* One of the former engine's Deployments. */
typedef struct {
    former_engine engine;
    const char *title;
    rego_value deployment;
    rego_value container;
    VECTOR(given_flag) flags;
    unsigned duties;
} former_process;

/* Another Deployment, which mounts a Secret. */
typedef struct {
    const char *title;
    rego_text namespace_name;
    rego_text secret;
} secret_mount;

/* What Gatekeeper's flags say that the chart's values do not. */
typedef struct {
    bool runs_cel; /* At admission. */
    bool audit_runs_cel;
    bool audit_expands;
    bool audits_cache;
    bool audits_named_kinds;
    bool generates_policies;
    bool generates_bindings;
    bool narrows_generated; /* --sync-vap-enforcement-scope */
} gatekeeper_habits;

typedef struct {
    rego_arena *arena;
    const migration_options *options;
    migration_report report;
    migration_topic topic; /* Of the step under way. */
    rego_table said;

    kube_discovery discovery;
    VECTOR(former_process) processes;
    VECTOR(secret_mount) mounts;
    document_vector stored; /* Every policy. A document's file is its title. */
    gatekeeper_habits habits;

    value_vector validating, mutating; /* Gatekeeper's webhooks. */
    bool reviews_nothing;

    document_vector counted; /* Those of `stored` that the install would load. */
    const policy_set *set;
    type_vector synced; /* What Gatekeeper keeps in its inventory. */
    rule_vector bound;  /* The constraints for which it has generated a binding. */
} migration;

/* migrate.c */

/* Adds an item, unless the report has the very same. */
void migration_say(migration *move, migration_fate fate, const char *subject, const char *format, ...)
    PRINTF_LIKE(4, 5);
void migration_add_gap(migration *move, const char *subject, const char *format, ...) PRINTF_LIKE(3, 4);

/* The chart's value at a dotted path. */
void migration_set(migration *move, const char *path, rego_value value);
void migration_append(migration *move, const char *path, rego_value item); /* Unless the list has it. */

static inline rego_value migration_value(const migration *move, const char *path)
{
    return value_at(move->report.values, path);
}

static inline bool migration_fails_closed(const migration *move)
{
    return !value_is_text(migration_value(move, "webhook.failurePolicy"), "Ignore");
}

static inline bool can_name_namespace(rego_text name)
{
    return is_dns_subdomain(name) && is_label_value(name) && !text_contains(name, ".");
}

/* "a, b, c and 7 more". */
const char *name_some(rego_arena *arena, const text_vector *names);

/* survey.c: reading the cluster. */

extern const kube_resource survey_config_maps;

/* Each object lasts only for its visit. False after a gap. */
typedef void object_visitor(migration *move, rego_value object, void *context);
bool survey_visit(migration *move, kube_selection selection, object_visitor *visit, void *context);
bool survey_list(migration *move, kube_selection selection, value_vector *objects);

/* Undefined if there is none, or after a gap. */
rego_value survey_get(migration *move, const kube_resource *resource, rego_text namespace_name,
                      rego_text name);

/* These fill in `discovery` and `stored`; and `processes`, `mounts`, and the report's engine and home.
 * Each is false if nothing more can be done. */
bool survey_policies(migration *move);
bool survey_processes(migration *move);

/* The first that has one of the duties, or NULL. */
const former_process *survey_process_for(const migration *move, unsigned duties);

/* "Kind/name", or "Kind/namespace/name". */
const char *survey_title(rego_arena *arena, rego_value object);

/* The row of the table of kinds, even if the cluster prefers a version that is new to us. May be NULL. */
const resource_kind *survey_kind(rego_value object);

/* arguments.c: a container's command line, as the kubelet expands it and Go's `flag` reads it. */

typedef enum { TAKES_UNKNOWN, TAKES_VALUE, TAKES_NOTHING } flag_arity;
void arguments_read(migration *move, former_process *process, flag_arity (*arity_of)(rego_text name));

/* The last of that name, or NULL. `process` may be NULL. */
const given_flag *arguments_find(const former_process *process, const char *name);
bool arguments_is_on(const former_process *process, const char *name, bool preset);
MUST_USE bool arguments_parse_boolean(rego_text text, bool *truth);

/* Empty if it is not set, or after a gap. */
rego_text arguments_variable(migration *move, const former_process *process, const char *name);

/* The steps, in order, each in the file of its name. */
void gatekeeper_flags_carry(migration *move);
void placement_carry(migration *move);
void export_carry(migration *move);
void registration_carry(migration *move);
void kyverno_carry(migration *move);
void policies_assess(migration *move);
void requests_assess(migration *move);
void generated_assess(migration *move);
void totals_compare(migration *move, audit_source *source);
void install_review(migration *move, audit_source *source);

/* selectors.c. A `side` is "webhook" or "mutation", as in the chart. */

/* Takes the namespaces that the selector rules out by name, and the term for the ignore label, out of it. */
typedef struct {
    text_vector excluded;
    bool honours_ignore_label;
    rego_value rest; /* Undefined if nothing is left. */
} split_selector;

split_selector selector_split(rego_arena *arena, rego_value selector);
bool written_selector_selects(rego_arena *arena, rego_value selector, rego_value labels);

/* Sets `path` to the value and says so, unless the value is empty. */
void selector_carry(migration *move, const char *subject, const char *path, rego_value value);
void selector_exclude(migration *move, rego_text namespace_name);
void selector_add_condition(migration *move, const char *side, const char *name, const char *expression);

/* Values with which the webhook would not start are a gap. */
void selector_check_size(migration *move, const char *side);

/* Names the Namespaces that `selector` lets in, and that we would not be sent for their ignore label. */
void selector_check_ignore_label(migration *move, const char *subject, rego_value selector);

/* Whether the values leave in requests for this Namespace, by its name and labels. */
bool selector_reaches(const migration *move, rego_value namespace_object);

/* conditions.c: CEL for a webhook's matchConditions. NULL stands for `true`. */

#define REQUEST_SUBRESOURCE "(has(request.subResource) ? request.subResource : \"\")"
#define REQUEST_NAMESPACE "(has(request.namespace) ? request.namespace : \"\")"

const char *condition_both(rego_arena *arena, const char *left, const char *right);
const char *condition_any(rego_arena *arena, const text_vector *conditions);
const char *condition_none(rego_arena *arena, const text_vector *conditions);

/* That the string `operand` fits one of the patterns, in which `*` is any run and `?` any character. */
const char *condition_fits(rego_arena *arena, const char *operand, const text_vector *patterns);
const char *condition_fits_one(rego_arena *arena, const char *operand, rego_text pattern);

/* requests.c. Sets the chart's operations, and a condition if the webhooks' rules are narrower than ours. */
void requests_carry(migration *move, const char *side, const value_vector *webhooks);

/* policies.c */

/* What the install would load of `counted`. It ends with the arena. */
const policy_set *policies_load(const migration *move, bool prefers_cel);

/* NULL if it is not in force in the set. */
const policy_resource *policies_find(rego_arena *arena, const policy_set *set, rego_value object);

/* The error that every one of Gatekeeper's replicas reports of it, or NULL. */
const char *policies_former_error(rego_arena *arena, rego_value object);

/* The resources that the rule reads from the inventory, and that Gatekeeper does not sync. */
text_vector policies_unsynced(const migration *move, const policy_rule *rule);
bool policies_is_synced(const migration *move, group_version_kind type);
#endif
