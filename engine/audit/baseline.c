#include "engine/audit/baseline.h"

#include "engine/audit/fingerprint.h"
#include "engine/audit/relatives.h"
#include "engine/audit/saved_report.h"
#include "engine/files/files.h"
#include "rego/library/wildcard.h"

#include <stdatomic.h>

/* How far a chain of owners could be followed depends on what each run could read. So a violation is known by
 * its top owner and by its nearest, and either will do. */
enum { MOST_VIEWS = 4 };

typedef struct {
    report_object items[MOST_VIEWS];
    size_t count;
} object_views;

/* Something that the baseline names, and that this run may come across. */
typedef atomic_bool sighting;

typedef struct {
    const former_violation *violation;
    sighting *again[MOST_VIEWS + 1]; /* By each of its fingerprints; the rest are NULL. */
    sighting *decided[MOST_VIEWS];   /* Its rule on its workload. */
    sighting *skipped[MOST_VIEWS];
    sighting *file;  /* Where its object was. Either may be NULL. */
    sighting *peers; /* Stored objects of its kind, in its namespace. */
} baseline_entry;

struct report_baseline {
    rego_arena *arena;
    const char *path;
    saved_report saved;
    VECTOR(baseline_entry) entries; /* One for each fingerprint. */
    rego_table sightings;
};

static void add_view(object_views *views, rego_text top_kind, rego_text top_name)
{
    for (size_t i = 0; i < views->count; i++)
        if (text_equal(views->items[i].top_kind, top_kind) && text_equal(views->items[i].top_name, top_name))
            return;
    report_object *view = &views->items[views->count++];
    *view = views->items[0];
    view->top_kind = top_kind;
    view->top_name = top_name;
}

static object_views views_of_former(const saved_violation *saved)
{
    const report_object *object = &saved->violation.object;
    object_views views = {.items[0] = *object, .count = 1};
    add_view(&views, object->owner_kind, object->owner_name);

    /* A report with no fingerprints did not say whose Job it was. */
    rego_text stem = relatives_without_number(object->owner_name);
    if (!saved->fingerprint.length && text_is(object->owner_kind, "Job") && stem.length)
        add_view(&views, TEXT("CronJob"), stem);
    return views;
}

static object_views views_of_present(const report_baseline *baseline, const report_object *object)
{
    object_views views = {.items[0] = *object, .count = 1};
    if (baseline->saved.is_gators && object->omits_namespace)
        views.items[0].namespace_name = TEXT("");
    add_view(&views, object->owner_kind, object->owner_name);
    if (object->generate_name.length) { /* Older reports do not have it. */
        views.items[views.count] = views.items[0];
        views.items[views.count++].generate_name = TEXT("");
    }
    return views;
}

static rego_text rule_name_in(const report_baseline *baseline, const policy_rule *rule)
{
    return baseline->saved.is_gators ? object_metadata(rule->owner->object, "name") : text_of(rule->name);
}

/* The keys of sightings. Fingerprints are keys too, and have no space. */

static rego_text workload_key(rego_arena *arena, const char *topic, const report_object *object)
{
    report_object workload = report_workload(object);
    return text_of(arena_format(arena, "%s %s", topic, report_object_title(arena, &workload)));
}

static const char *rule_topic(rego_arena *arena, const char *outcome, rego_text kind, rego_text name)
{
    return arena_format(arena, "%s %.*s/%.*s", outcome, TEXT_ARGUMENTS(kind), TEXT_ARGUMENTS(name));
}

static rego_text peers_key(rego_arena *arena, const report_object *object)
{
    return text_of(arena_format(arena, "stored %.*s %.*s", TEXT_ARGUMENTS(object->kind),
                                TEXT_ARGUMENTS(object->namespace_name)));
}

static rego_text file_key(rego_arena *arena, const report_object *object)
{
    return text_of(arena_format(arena, "file %s", object->file));
}

/* A pipe can bring anything, so it is never the same place twice. */
static bool was_piped(const report_object *object)
{
    return object->file && (!strcmp(object->file, FILES_STDIN_NAME) || !strncmp(object->file, "/dev/", 5));
}

static sighting *watch_for(report_baseline *baseline, rego_text key)
{
    void **slot = table_slot(&baseline->sightings, key);
    if (!*slot)
        *slot = (void *)ARENA_ZEROED(baseline->arena, sighting, 1);
    return *slot;
}

/* Returns whether the baseline names it. */
static bool sight(const report_baseline *baseline, rego_text key)
{
    sighting *watched = table_get(&baseline->sightings, key);
    if (watched)
        *watched = true;
    return watched != NULL;
}

static bool any_sighted(sighting *const *sightings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sightings[i] && *sightings[i])
            return true;
    return false;
}

static baseline_entry make_entry(report_baseline *baseline, const saved_violation *saved)
{
    SCRATCH_ARENA(scratch);
    const former_violation *former = &saved->violation;
    baseline_entry entry = {.violation = former};
    object_views views = views_of_former(saved);
    for (size_t i = 0; i < views.count; i++) {
        const report_object *view = &views.items[i];
        finding_fingerprint fingerprint =
            fingerprint_of_parts(former->rule_kind, former->rule_name, view, former->message);
        const char *decided = rule_topic(scratch, "decided", former->rule_kind, former->rule_name);
        const char *skipped = rule_topic(scratch, "skipped", former->rule_kind, former->rule_name);
        entry.again[i] = watch_for(baseline, text_of(fingerprint.digits));
        entry.decided[i] = watch_for(baseline, workload_key(scratch, decided, view));
        entry.skipped[i] = watch_for(baseline, workload_key(scratch, skipped, view));
        watch_for(baseline, workload_key(scratch, "workload", view));
    }

    /* JSON cannot hold a message that is not UTF-8, so that one is known only by what was stored. */
    if (saved->fingerprint.length)
        entry.again[MOST_VIEWS] = watch_for(baseline, saved->fingerprint);
    if (former->object.file && !was_piped(&former->object))
        entry.file = watch_for(baseline, file_key(scratch, &former->object));
    if (former->object.uid.length)
        entry.peers = watch_for(baseline, peers_key(scratch, &former->object));
    return entry;
}

report_baseline *baseline_read(rego_arena *arena, const char *path, rego_diagnostics *diagnostics)
{
    report_baseline *baseline = ARENA_NEW(arena, report_baseline);
    *baseline = (report_baseline){.arena = arena, .path = path, .sightings.arena = arena};
    if (!saved_report_read(arena, path, &baseline->saved, diagnostics))
        return NULL;
    SCRATCH_ARENA(scratch);
    rego_table listed = {.arena = scratch};
    VECTOR_EACH(saved, &baseline->saved.violations) {
        baseline_entry entry = make_entry(baseline, saved);
        uintptr_t first = (uintptr_t)entry.again[0];
        void **slot = table_slot(&listed, (rego_text){(const char *)&first, sizeof first});
        if (!*slot)
            VECTOR_PUSH(arena, &baseline->entries, entry);
        *slot = saved;
    }
    return baseline;
}

bool baseline_note_object(report_baseline *baseline, rego_arena *scratch, const report_object *object)
{
    if (object->file)
        sight(baseline, file_key(scratch, object));
    if (object->uid.length)
        sight(baseline, peers_key(scratch, object));
    object_views views = views_of_present(baseline, object);
    bool is_named = false;
    for (size_t i = 0; i < views.count; i++)
        is_named |= sight(baseline, workload_key(scratch, "workload", &views.items[i]));
    return is_named;
}

void baseline_note_outcome(report_baseline *baseline, rego_arena *scratch, const report_object *object,
                           const policy_rule *rule, bool was_decided)
{
    const char *topic =
        rule_topic(scratch, was_decided ? "decided" : "skipped", text_of(rule->kind), rule_name_in(baseline, rule));
    object_views views = views_of_present(baseline, object);
    for (size_t i = 0; i < views.count; i++)
        sight(baseline, workload_key(scratch, topic, &views.items[i]));
}

/* Returns whether the baseline has it. */
static bool sight_finding(const report_baseline *baseline, const review_finding *finding)
{
    object_views views = views_of_present(baseline, finding->object);
    bool is_known = false;
    for (size_t i = 0; i < views.count; i++) {
        finding_fingerprint fingerprint = fingerprint_of_parts(
            text_of(finding->rule->kind), rule_name_in(baseline, finding->rule), &views.items[i], finding->message);
        is_known |= sight(baseline, text_of(fingerprint.digits));
    }
    return is_known;
}

/* The rules whose every result is in the report. */
static rego_table whole_rules(rego_arena *arena, const report_baseline *baseline, const review_report *report)
{
    rego_table rules = {.arena = arena};
    VECTOR_EACH(rule, &report->set->parts.rules)
        if ((*rule)->actions[report->point])
            *table_slot(&rules, text_of(rule_topic(arena, "", text_of((*rule)->kind),
                                                   rule_name_in(baseline, *rule)))) = (void *)*rule;
    const finding_vector *lists[] = {&report->errors, &report->violations, &report->exempt};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VECTOR_EACH(finding, lists[i])
            if (finding->is_error || finding->left_out)
                table_remove(&rules, text_of(rule_topic(arena, "", text_of(finding->rule->kind),
                                                        rule_name_in(baseline, finding->rule))));
    return rules;
}

static bool is_in_namespaces(const review_report *report, const report_object *object)
{
    rego_text name = text_is(object->kind, "Namespace") ? object->name : object->namespace_name;
    if (report->point == POINT_AUDIT && config_excludes(report->set->parts.config, PROCESS_AUDIT, name))
        return false;
    VECTOR_EACH(glob, &report->namespaces)
        if (name.length && wildcard_matches(*glob, name))
            return true;
    return !report->namespaces.count;
}

static bool would_be_found(const report_baseline *baseline, const review_report *report,
                           const baseline_entry *entry)
{
    if (report->gaps.count || any_sighted(entry->skipped, MOST_VIEWS))
        return false;
    if (any_sighted(entry->decided, MOST_VIEWS))
        return true;

    /* Its workload was not reviewed, so it has been deleted or else was left out. A report has no labels to
     * tell whether a selector would do that. */
    if (report->selector || !is_in_namespaces(report, &entry->violation->object))
        return false;
    return any_sighted(&entry->file, 1) || (report->point == POINT_AUDIT && any_sighted(&entry->peers, 1)) ||
           (!was_piped(&entry->violation->object) && text_is(baseline->saved.origin, report->origin));
}

void baseline_compare(report_baseline *baseline, review_report *report)
{
    rego_arena *arena = baseline->arena;
    report_changes *changes = ARENA_NEW(arena, report_changes);
    *changes = (report_changes){.file = baseline->path, .time = baseline->saved.time};
    VECTOR_EACH(violation, &report->violations) {
        /* A count of violations that were left out could stand for any. */
        if (!sight_finding(baseline, violation) || violation->left_out) {
            changes->new_count++;
            continue;
        }
        report_evidence evidence = evidence_of(violation);
        evidence.is_known = true;
        violation->evidence = arena_copy(arena, &evidence, 1, sizeof evidence);
    }
    VECTOR_EACH(exempt, &report->exempt)
        sight_finding(baseline, exempt);

    SCRATCH_ARENA(scratch);
    rego_table rules = whole_rules(scratch, baseline, report);
    bool has_same_groups = report->group_label && text_is(baseline->saved.group_label, report->group_label);
    VECTOR_EACH(saved, &baseline->saved.violations)
        if (!has_same_groups)
            saved->violation.object.group = TEXT("");
    VECTOR_EACH(entry, &baseline->entries) {
        const former_violation *former = entry->violation;
        if (any_sighted(entry->again, COUNT_OF(entry->again)))
            continue;
        if (table_get(&rules, text_of(rule_topic(scratch, "", former->rule_kind, former->rule_name))) &&
            would_be_found(baseline, report, entry))
            VECTOR_PUSH(arena, &changes->fixed, former);
        else
            changes->unchecked_count++;
    }
    report->changes = changes;
}
