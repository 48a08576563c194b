/* Why two audits differ. A cause is given only on evidence, and what is left is said to be unexplained. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/migrate/totals_private.h"

typedef enum {
    CAUSE_UNLOADED,
    CAUSE_DORMANT,
    CAUSE_OPERATIONS,
    CAUSE_CACHE,
    CAUSE_EXPANSION,
    CAUSE_UNREPORTED,
    CAUSE_CREATED,
    CAUSE_DELETED,
    CAUSE_CHANGED,
    CAUSE_POLICY_CHANGED,
    CAUSE_EXCLUDED,
    CAUSE_TWIN,
    CAUSE_ERROR,
    CAUSE_ENGINE,
    CAUSE_UNSYNCED,
    CAUSE_ONLY_OURS,
    CAUSE_ONLY_THEIRS,
    CAUSE_UNLISTED,
    CAUSE_COUNT
} cause_id;

/* The passing of time is no change of behaviour. */
static const struct {
    const char *code, *text;
    migration_fate fate;
} causes[CAUSE_COUNT] = {
    [CAUSE_UNLOADED] = {"not-loaded", "the policy does not load here", FATE_DIFFERS},
    [CAUSE_DORMANT] = {"not-loaded-there", "Gatekeeper could not load the policy", FATE_DIFFERS},
    [CAUSE_OPERATIONS] = {"operations", "Gatekeeper's audit passes over a template that lists `operations`",
                          FATE_DIFFERS},
    [CAUSE_CACHE] = {"audit-from-cache", "Gatekeeper audits only what it syncs", FATE_DIFFERS},
    [CAUSE_EXPANSION] = {"expansion", "Gatekeeper's audit does not expand these workloads", FATE_DIFFERS},
    [CAUSE_UNREPORTED] = {"not-reported", "Kyverno has no report of these objects", FATE_DIFFERS},
    [CAUSE_CREATED] = {"created", "objects were created since that audit", FATE_KEPT},
    [CAUSE_DELETED] = {"deleted", "objects were deleted since that audit", FATE_KEPT},
    [CAUSE_CHANGED] = {"changed", "objects were changed since that audit", FATE_KEPT},
    [CAUSE_POLICY_CHANGED] = {"policy-changed",
                              "the policy, its template or the Config was changed since that audit",
                              FATE_DIFFERS},
    [CAUSE_EXCLUDED] = {"excluded", "the Config now excludes these namespaces", FATE_DIFFERS},
    [CAUSE_TWIN] = {"event", "an Event is counted once here, though two API groups serve it", FATE_KEPT},
    [CAUSE_ERROR] = {"error", "the policy fails to evaluate here, which is no violation", FATE_DIFFERS},
    [CAUSE_ENGINE] = {"engine", "one audit runs the template's CEL, and the other does not", FATE_DIFFERS},
    [CAUSE_UNSYNCED] = {"inventory", "the policy reads inventory that Gatekeeper does not sync",
                        FATE_DIFFERS},
    [CAUSE_ONLY_OURS] = {"unexplained", "UNEXPLAINED: only Portcullis finds these", FATE_DIFFERS},
    [CAUSE_ONLY_THEIRS] = {"unexplained",
                           "UNEXPLAINED: Portcullis does not find these, and they show no change", FATE_LOST},
    [CAUSE_UNLISTED] = {"unexplained",
                        "UNEXPLAINED: the status lists too few violations to trace these. Raise Gatekeeper's "
                        "--constraint-violations-limit, and run this again after its next audit",
                        FATE_DIFFERS},
};

#define NO_CAUSE CAUSE_COUNT

typedef struct {
    migration *move;
    policy_comparison *comparison;
    cause_id blindness; /* Why the former audit finds nothing at all, or NO_CAUSE. */
    cause_id general;   /* What could make any object differ, or NO_CAUSE. */
    int64_t policy_written;
    int64_t untraced_changes; /* Objects that changed, and of which the status says nothing. */
    struct {
        int64_t difference;
        text_vector objects;
    } found[CAUSE_COUNT];
} inquest;

static void attribute(inquest *search, cause_id cause, int64_t difference, const known_object *object)
{
    rego_arena *arena = search->move->arena;
    search->found[cause].difference += difference;
    if (object && difference)
        VECTOR_PUSH(arena, &search->found[cause].objects, text_of(totals_object_title(arena, object)));
}

static inquest start_inquest(migration *move, policy_comparison *comparison)
{
    inquest search = {move, comparison, NO_CAUSE, NO_CAUSE,
                      .policy_written = totals_written_at(comparison->stored->value)};
    const policy_rule *rule = comparison->rule;
    if (!rule)
        return search;
    const policy_template *template = (const policy_template *)rule->owner->parent;
    const policy_config *config = move->set->parts.config;
    search.policy_written = later(search.policy_written, totals_written_at(template->resource.written));
    if (config)
        search.policy_written = later(search.policy_written, totals_written_at(config->resource.written));
    if (!comparison->total.theirs && policies_former_error(move->arena, comparison->stored->value))
        search.blindness = CAUSE_DORMANT;
    else if (!comparison->total.theirs && rule->scope.operations)
        search.blindness = CAUSE_OPERATIONS;
    if (search.policy_written >= comparison->audited)
        search.general = CAUSE_POLICY_CHANGED;
    else if (value_is_defined(template->cel_source) && move->habits.audit_runs_cel != (template->cel != NULL))
        search.general = CAUSE_ENGINE;
    else if (policies_unsynced(move, rule).count)
        search.general = CAUSE_UNSYNCED;
    return search;
}

static rego_text home_of(const known_object *object)
{
    return type_is_namespace(object->type) ? object->name : object->namespace_name;
}

/* Under --audit-match-kind-only, one constraint that names no kinds has every kind listed. */
static bool is_expanded(const migration *move, const known_object *workload)
{
    bool is_listed = !move->habits.audits_named_kinds;
    VECTOR_EACH(rule, &move->set->parts.rules)
        is_listed = is_listed || ((*rule)->owner->kind == &constraint_kind &&
                                  scope_has_kind(&(*rule)->scope, workload->type.group, workload->type.kind));
    return is_listed && move->habits.audit_expands;
}

static int64_t audited_at(const inquest *search, const known_object *object)
{
    return search->comparison->audited ? search->comparison->audited : object->reported;
}

/* Why the former audit cannot have seen the object, or NO_CAUSE. */
static cause_id find_blindness(const inquest *search, const known_object *object)
{
    const migration *move = search->move;
    if (search->blindness != NO_CAUSE)
        return search->blindness;
    if (!audited_at(search, object))
        return CAUSE_UNREPORTED;
    if (move->habits.audits_cache &&
        (!policies_is_synced(move, object->type) ||
         config_excludes(move->set->parts.config, PROCESS_SYNC, home_of(object))))
        return CAUSE_CACHE;
    return object->created > audited_at(search, object) ? CAUSE_CREATED : NO_CAUSE;
}

static cause_id find_cause(const inquest *search, const object_tally *tally, int64_t difference)
{
    const known_object *object = tally->object;
    if (difference < 0 && !object->exists)
        return CAUSE_DELETED;
    if (difference < 0 && tally->is_in_error)
        return CAUSE_ERROR;
    if (difference < 0 && config_excludes(search->move->set->parts.config, PROCESS_AUDIT, home_of(object)))
        return CAUSE_EXCLUDED;
    if (difference < 0 && text_is(object->type.group, "events.k8s.io"))
        return CAUSE_TWIN;
    if (object->written >= audited_at(search, object))
        return CAUSE_CHANGED;
    if (search->policy_written >= audited_at(search, object))
        return CAUSE_POLICY_CHANGED;
    return search->general != NO_CAUSE ? search->general
           : difference < 0            ? CAUSE_ONLY_THEIRS
                                       : CAUSE_ONLY_OURS;
}

static void trace_object(inquest *search, const object_tally *tally)
{
    const policy_comparison *comparison = search->comparison;
    const known_object *object = tally->object;
    int64_t difference = tally->ours - tally->theirs;
    cause_id blindness = tally->theirs ? NO_CAUSE : find_blindness(search, object);
    if (blindness != NO_CAUSE) {
        attribute(search, blindness, difference, object);
        return;
    }
    if (tally->implied && difference >= tally->implied && !is_expanded(search->move, object)) {
        attribute(search, CAUSE_EXPANSION, tally->implied, object);
        difference -= tally->implied;
    }
    /* A list that is cut short shows only what Gatekeeper did find. */
    if (difference < 0 || comparison->listed == comparison->total.theirs)
        attribute(search, find_cause(search, tally, difference), difference, object);
    else if (object->written >= comparison->audited)
        search->untraced_changes += difference;
}

static void trace_rest(inquest *search)
{
    const policy_comparison *comparison = search->comparison;
    int64_t rest = comparison->total.ours - comparison->total.theirs;
    for (cause_id cause = 0; cause < CAUSE_COUNT; cause++)
        rest -= search->found[cause].difference;
    cause_id cause = !comparison->loaded                            ? CAUSE_UNLOADED
                     : search->general != NO_CAUSE                  ? search->general
                     : rest > 0 && rest <= search->untraced_changes ? CAUSE_CHANGED
                     : rest < 0 && -rest <= comparison->error_count ? CAUSE_ERROR
                                                                    : CAUSE_UNLISTED;
    attribute(search, cause, rest, NULL);
}

static migration_fate fate_of(const inquest *search, cause_id cause)
{
    const policy_rule *rule = search->comparison->rule;
    /* The former engine denies such an object, and we would admit it. */
    if (cause == CAUSE_ERROR && !migration_fails_closed(search->move))
        return FATE_LOST;
    /* The objects that it is compared with may have changed. */
    return cause == CAUSE_ONLY_THEIRS && rule && rule->reads.needs.count ? FATE_DIFFERS : causes[cause].fate;
}

void totals_explain(migration *move, policy_comparison *comparison)
{
    rego_arena *arena = move->arena;
    audit_total *total = &comparison->total;
    inquest search = start_inquest(move, comparison);
    if (comparison->loaded)
        VECTOR_EACH(tally, &comparison->tallies)
            trace_object(&search, *tally);
    trace_rest(&search);
    rego_buffer text = {.arena = arena};
    migration_fate fate = FATE_KEPT;
    for (cause_id cause = 0; cause < CAUSE_COUNT; cause++) {
        const text_vector *objects = &search.found[cause].objects;
        int64_t difference = search.found[cause].difference;
        if (!difference && !objects->count)
            continue;
        const char *why = objects->count
                              ? arena_format(arena, "%s (%s)", causes[cause].text, name_some(arena, objects))
                              : causes[cause].text;
        VECTOR_PUSH(arena, &total->causes, {causes[cause].code, why, difference});
        buffer_format(&text, "\n%+lld: %s", (long long)difference, why);
        fate = fate_of(&search, cause) > fate ? fate_of(&search, cause) : fate;
    }
    migration_say(move, fate, total->policy, "our audit finds %lld, and %s's%s%.*s found %lld%s",
                  (long long)total->ours, former_engine_name(move->report.engine),
                  total->audited_at.length ? " of " : "", TEXT_ARGUMENTS(total->audited_at),
                  (long long)total->theirs, buffer_string(&text));
}
