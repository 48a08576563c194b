/* Our audit of the cluster, beside the former engine's: Gatekeeper's statuses, or Kyverno's reports. */
#include "engine/audit/scan.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/lint/lint.h"
#include "engine/migrate/totals_private.h"

typedef struct {
    migration *move;
    VECTOR(policy_comparison *) comparisons;
    rego_table by_policy;
    rego_table objects;
    rego_buffer key;
} audit_pair;

static int64_t seconds_of(rego_text time)
{
    calendar_instant instant;
    return rfc3339_parse(time, &instant) ? instant.seconds : 0;
}

int64_t totals_written_at(rego_value object)
{
    int64_t written = seconds_of(object_metadata(object, "creationTimestamp"));
    rego_value managers = value_at(object, "metadata.managedFields");
    for (size_t i = 0; i < value_count(managers); i++)
        if (!value_is_text(value_field(value_item_at(managers, i), "subresource"), "status"))
            written = later(written, seconds_of(value_text_at(value_item_at(managers, i), "time")));
    return written;
}

const char *totals_object_title(rego_arena *arena, const known_object *object)
{
    return arena_format(arena, "%.*s %.*s%s%.*s", TEXT_ARGUMENTS(object->type.kind),
                        TEXT_ARGUMENTS(object->namespace_name), object->namespace_name.length ? "/" : "",
                        TEXT_ARGUMENTS(object->name));
}

/* Valid until the next. The engines may list different versions. */
static rego_text key_of(audit_pair *pair, group_version_kind type, rego_text namespace_name, rego_text name)
{
    pair->key.length = 0;
    buffer_format(&pair->key, "%.*s/%.*s/%.*s/%.*s", TEXT_ARGUMENTS(type.group), TEXT_ARGUMENTS(type.kind),
                  TEXT_ARGUMENTS(namespace_name), TEXT_ARGUMENTS(name));
    return buffer_text(&pair->key);
}

static known_object *know(audit_pair *pair, group_version_kind type, rego_text namespace_name, rego_text name)
{
    rego_arena *arena = pair->move->arena;
    void **slot = table_slot(&pair->objects, key_of(pair, type, namespace_name, name));
    if (!*slot) {
        known_object *object = *slot = ARENA_NEW(arena, known_object);
        *object = (known_object){{text_copy(arena, type.group), TEXT(""), text_copy(arena, type.kind)},
                                 text_copy(arena, namespace_name),
                                 .name = text_copy(arena, name)};
    }
    return *slot;
}

static object_tally *tally_of(const audit_pair *pair, policy_comparison *comparison, known_object *object)
{
    rego_arena *arena = pair->move->arena;
    void **slot =
        table_slot(&comparison->by_object, (rego_text){(const char *)&object, sizeof(known_object *)});
    if (!*slot) {
        *slot = arena_copy(arena, &(object_tally){.object = object}, 1, sizeof(object_tally));
        VECTOR_PUSH(arena, &comparison->tallies, *slot);
    }
    return *slot;
}

/* Kyverno's reports tell a ValidatingPolicy from a ClusterPolicy of its name only by their `source`. */
static rego_text policy_key(rego_arena *arena, const char *family, rego_text key)
{
    return text_of(arena_format(arena, "%s %.*s", family, TEXT_ARGUMENTS(key)));
}

static const char *family_of(const resource_kind *kind, const char *kind_name)
{
    return !kind->is_kyvernos ? kind_name : kind_is_validating_policy(kind) ? "CEL" : "patterns";
}

/* Theirs. */

static void read_status(audit_pair *pair, policy_comparison *comparison)
{
    rego_value status = value_field(comparison->stored->value, "status"),
               listed = value_field(status, "violations");
    audit_total *total = &comparison->total;
    total->audited_at = value_text_at(status, "auditTimestamp");
    comparison->audited = seconds_of(total->audited_at);
    if (!comparison->audited || !number_to_integer(value_field(status, "totalViolations"), &total->theirs) ||
        total->theirs < (int64_t)value_count(listed) || total->theirs > INT32_MAX) {
        total->theirs = -1;
        total->obstacle = "its status has no total from an audit";
        return;
    }
    for (; comparison->listed < (int64_t)value_count(listed); comparison->listed++) {
        rego_value violation = value_item_at(listed, (size_t)comparison->listed);
        group_version_kind type = {value_text_at(violation, "group"),
                                   .kind = value_text_at(violation, "kind")};
        tally_of(pair, comparison,
                 know(pair, type, value_text_at(violation, "namespace"), value_text_at(violation, "name")))
            ->theirs++;
    }
}

/* A policy counts once for each object that fails it. */
static void read_report(migration *move, rego_value report, void *context)
{
    (void)move;
    audit_pair *pair = context;
    SCRATCH_ARENA(scratch);
    rego_value results = value_field(report, "results");
    for (size_t i = 0; i < value_count(results); i++) {
        rego_value result = value_item_at(results, i), about = value_field(report, "scope");
        rego_text source = value_text_at(result, "source");
        policy_comparison *comparison =
            table_get(&pair->by_policy, policy_key(scratch, text_is(source, "kyverno") ? "patterns" : "CEL",
                                                   value_text_at(result, "policy")));
        if (!comparison || !text_starts_with(text_lower(scratch, source), TEXT("kyverno")))
            continue;
        if (!value_is_defined(about))
            about = value_get(value_field(result, "resources"), value_integer(0));
        known_object *object =
            know(pair, object_type(about), value_text_at(about, "namespace"), value_text_at(about, "name"));
        int64_t time;
        object->reported = later(object->reported,
                                 number_to_integer(value_at(result, "timestamp.seconds"), &time) ? time : 1);
        if (words_include(WORDS("fail", "warn"), value_text_at(result, "result")) &&
            !tally_of(pair, comparison, object)->theirs) {
            tally_of(pair, comparison, object)->theirs = 1;
            comparison->listed = ++comparison->total.theirs;
        }
    }
}

static void read_reports(audit_pair *pair)
{
    bool is_whole = true;
    VECTOR_EACH(resource, &pair->move->discovery.resources)
        if (resource->preferred &&
            words_include(WORDS("wgpolicyk8s.io", "openreports.io"), text_of(resource->group)))
            is_whole &= survey_visit(pair->move, (kube_selection){.resource = *resource}, read_report, pair);
    VECTOR_EACH(each, &pair->comparisons) {
        const kyverno_policy *policy = (*each)->loaded ? kyverno_policy_of((*each)->loaded) : NULL;
        const char *obstacle = !is_whole                       ? "Kyverno's reports cannot all be read"
                               : !pair->objects.count          ? "Kyverno has written no reports"
                               : policy && !policy->is_scanned ? "it is not for background scans"
                                                               : NULL;
        if (obstacle)
            (*each)->total = (audit_total){(*each)->total.policy, obstacle, .theirs = -1};
    }
}

/* Ours. */

static void start_comparisons(audit_pair *pair, const policy_set *set)
{
    migration *move = pair->move;
    rego_arena *arena = move->arena;
    VECTOR_EACH(document, &move->counted) {
        const resource_kind *kind = survey_kind(document->value);
        if (move->report.engine == FORMER_KYVERNO ? !kind->is_kyvernos || !kind->gives_verdicts
                                                  : kind != &constraint_kind)
            continue;
        policy_comparison *comparison = ARENA_NEW(arena, policy_comparison);
        *comparison = (policy_comparison){document, policies_find(arena, set, document->value),
                                          .total.policy = document->file, .by_object.arena = arena};
        if (kind == &constraint_kind && comparison->loaded)
            comparison->rule = &((const policy_constraint *)comparison->loaded)->rule;
        if (kind == &constraint_kind)
            read_status(pair, comparison);
        const char *family = family_of(kind, text_to_string(arena, object_type(document->value).kind));
        *table_slot(&pair->by_policy, policy_key(arena, family, resource_key(arena, kind, document->value))) =
            comparison;
        VECTOR_PUSH(arena, &pair->comparisons, comparison);
    }
}

static void count_findings(audit_pair *pair, const finding_vector *findings)
{
    SCRATCH_ARENA(scratch);
    VECTOR_EACH(finding, findings) {
        const policy_resource *owner = finding->rule->owner;
        policy_comparison *comparison = table_get(
            &pair->by_policy, policy_key(scratch, family_of(owner->kind, owner->kind_name), owner->key));
        arena_reset(scratch);
        if (!comparison)
            continue;
        const report_object *object = finding->object;
        group_version_kind type = {kube_group_of(object->api_version), .kind = object->kind};
        object_tally *tally =
            tally_of(pair, comparison, know(pair, type, object->namespace_name, object->name));
        if (finding->is_error) {
            comparison->first_error = comparison->first_error ? comparison->first_error : finding;
            comparison->error_count += !tally->is_in_error;
            tally->is_in_error = true;
            continue;
        }
        int64_t count = owner->kind->is_kyvernos ? !tally->ours
                        : finding->left_out      ? (int64_t)finding->left_out
                                                 : 1;
        tally->ours += count;
        tally->implied += text_starts_with(finding->message, TEXT("[Implied by ")) ? count : 0;
        comparison->total.ours += count;
        comparison->exempt += finding->exemption ? count : 0;
    }
}

/* The history of the objects on which they differ. */

static bool differs(const policy_comparison *comparison)
{
    VECTOR_EACH(tally, &comparison->tallies)
        if ((*tally)->theirs > (*tally)->ours)
            return true;
    return comparison->total.theirs != comparison->total.ours;
}

static void note_history(migration *move, rego_value found, void *context)
{
    (void)move;
    audit_pair *pair = context;
    known_object *object =
        table_get(&pair->objects, key_of(pair, object_type(found), object_metadata(found, "namespace"),
                                         object_metadata(found, "name")));
    if (!object)
        return;
    object->exists = true;
    object->created = seconds_of(object_metadata(found, "creationTimestamp"));
    object->written = totals_written_at(found);
}

/* False after a gap. */
static bool look_up_histories(audit_pair *pair)
{
    migration *move = pair->move;
    rego_table listed = {.arena = move->arena};
    rego_paths *keep = paths_add(move->arena, NULL, "metadata.creationTimestamp");
    keep = paths_add(move->arena, keep, "metadata.managedFields");
    bool is_whole = true;
    VECTOR_EACH(each, &pair->comparisons) {
        if ((*each)->total.obstacle || !(*each)->loaded || !differs(*each))
            continue;
        VECTOR_EACH(tally, &(*each)->tallies) {
            group_version_kind type = (*tally)->object->type;
            void **slot = table_slot(&listed, key_of(pair, type, TEXT(""), TEXT("")));
            const kube_resource *resource =
                *slot ? NULL : kube_find_kind(&move->discovery, type.group, TEXT(""), type.kind);
            *slot = pair;
            if (resource)
                is_whole &= survey_visit(move, (kube_selection){*resource, .keep = keep}, note_history, pair);
        }
    }
    return is_whole;
}

static void conclude(migration *move, policy_comparison *comparison, bool is_whole)
{
    audit_total *total = &comparison->total;
    const char *engine = former_engine_name(move->report.engine);
    const review_finding *error = comparison->first_error;
    if (error && error->rule->reads.providers)
        total->obstacle =
            arena_format(move->arena, "it needs a Provider's answers: %.*s", TEXT_ARGUMENTS(error->message));
    else if (error)
        migration_say(move, FATE_DIFFERS, total->policy,
                      "it fails to evaluate for %lld of the objects, such as %s: %.*s",
                      (long long)comparison->error_count, report_object_title(move->arena, error->object),
                      TEXT_ARGUMENTS(error->message));
    if (!total->obstacle && !is_whole && comparison->loaded && differs(comparison))
        total->obstacle = "some objects could not be read";
    if (comparison->exempt)
        migration_say(
            move, FATE_DIFFERS, total->policy,
            "Exemptions cover %lld of its violations, which are counted here and will not be in its total",
            (long long)comparison->exempt);
    if (total->obstacle)
        migration_say(move, FATE_UNCHECKED, total->policy, "our audit cannot be compared with %s's: %s",
                      engine, total->obstacle);
    else if (differs(comparison))
        totals_explain(move, comparison);
    else
        migration_say(move, FATE_KEPT, total->policy, "both audits find the same");
    VECTOR_PUSH(move->arena, &move->report.totals, *total);
}

void totals_compare(migration *move, audit_source *source)
{
    rego_arena *arena = move->arena;
    const policy_set *loaded = move->habits.audit_runs_cel == move->habits.runs_cel
                                   ? move->set
                                   : policies_load(move, move->habits.audit_runs_cel);
    /* The API server's own policies stay as they are, and would have more kinds listed. */
    resource_vector moving = {0};
    VECTOR_EACH(resource, &loaded->resources)
        if (!(*resource)->kind->is_native)
            VECTOR_PUSH(arena, &moving, *resource);
    void **slot = policy_set_slot(arena);
    const policy_set *set = *slot = (void *)policy_set_new(moving, false, diagnostics_new(arena));

    audit_pair pair = {move, .by_policy.arena = arena, .objects.arena = arena, .key.arena = arena};
    start_comparisons(&pair, set);
    if (move->report.engine == FORMER_KYVERNO)
        read_reports(&pair);
    scan_options scanning = {.needs = lint_request_needs(arena, set, POINT_AUDIT)};
    review_report audit = scan_source(arena, source, set, &scanning, move->options->progress);
    move->report.audited_count = audit.object_count;
    count_findings(&pair, &audit.violations);
    count_findings(&pair, &audit.exempt);
    count_findings(&pair, &audit.errors);
    bool is_whole = !audit.gaps.count && look_up_histories(&pair);
    VECTOR_EACH(comparison, &pair.comparisons)
        conclude(move, *comparison, is_whole);
}
