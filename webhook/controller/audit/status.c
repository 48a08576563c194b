#include "webhook/controller/audit/status.h"

#include "engine/audit/targets.h"
#include "webhook/controller/audit/log.h"

#include <stdlib.h>

/* However high the limit, a constraint must still fit in etcd. */
enum { LIST_BYTES = 512 * 1024, GAPS_SHOWN = 50 };

static int compare_entries(const void *left_item, const void *right_item)
{
    const review_finding *left = left_item;
    const review_finding *right = right_item;
    const rego_text sides[][2] = {
        {kube_group_of(left->object->api_version), kube_group_of(right->object->api_version)},
        {kube_version_of(left->object->api_version), kube_version_of(right->object->api_version)},
        {left->object->kind, right->object->kind},
        {left->object->namespace_name, right->object->namespace_name},
        {left->object->name, right->object->name},
        {left->message, right->message},
    };
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (!text_equal(sides[i][0], sides[i][1]))
            return text_compare(sides[i][0], sides[i][1]);
    return action_compare(left->stated_action, right->stated_action);
}

static rego_text compose_entry(rego_arena *arena, const review_finding *finding)
{
    const report_object *object = finding->object;
    cJSON *entry = compose_document(arena);
    compose_text(entry, "group", kube_group_of(object->api_version));
    compose_text(entry, "version", kube_version_of(object->api_version));
    compose_text(entry, "kind", object->kind);
    compose_text(entry, "name", object->name);
    if (object->namespace_name.length)
        compose_text(entry, "namespace", object->namespace_name);
    compose_text(entry, "message", audit_short_message(arena, finding->message));
    compose_string(entry, "enforcementAction", action_name(finding->stated_action));
    compose_value(entry, "enforcementActions",
                  audit_scoped_actions(arena, finding->stated_action, finding->actions));
    return compose_to_text(arena, entry);
}

/* As Gatekeeper does, it keeps the first entries and lists them last first. In a patch, null removes. */
static void add_entries(rego_arena *arena, cJSON *status, const char *name, finding_vector *findings,
                        size_t limit)
{
    if (!findings->count || !limit) {
        compose_value(status, name, value_null());
        return;
    }
    qsort(findings->items, findings->count, sizeof *findings->items, compare_entries);
    cJSON *list = compose_array(status, name);
    for (size_t i = 0, bytes = 0; i < size_min(limit, findings->count) && bytes < LIST_BYTES; i++) {
        rego_text json = compose_entry(arena, &findings->items[i]);
        cJSON *entry = cJSON_CreateRaw(text_to_string(arena, json));
        if (!cJSON_InsertItemInArray(list, 0, entry))
            budget_fail(BUDGET_MEMORY);
        bytes += json.length;
    }
}

static rego_value gaps_of(rego_arena *arena, const audit_results *results, const policy_rule *rule)
{
    const policy_set *set = results->view->set;
    value_vector found = {0};
    VECTOR_EACH(each, &results->watches->gaps) {
        bool concerns = each->type.kind.length ? policy_set_reaches(set, rule, each->type)
                                               : targets_include_group_by(set, rule, each->type.group);
        if (concerns && rule->actions[POINT_AUDIT] && found.count < GAPS_SHOWN)
            VECTOR_PUSH(
                arena, &found,
                value_string(text_of(arena_format(arena, "%s: %s", each->gap.subject, each->gap.cause))));
    }
    return found.count ? value_array(found.items, found.count) : value_null();
}

static void add_patch(audit_outbox *outbox, rego_arena *scratch, const audit_results *results,
                      const policy_record *record, finding_vector *violations, finding_vector *errors)
{
    const policy_rule *rule = record_rule(record);
    cJSON *patch = compose_document(scratch);

    /* The API server refuses a patch with another uid, so findings never land on a namesake. */
    compose_text(compose_object(patch, "metadata"), "uid", record->object->uid);
    cJSON *status = compose_object(patch, "status");
    compose_integer(status, "totalViolations", (int64_t)violations->count);
    add_entries(scratch, status, "violations", violations, results->limit);
    compose_value(status, "totalErrors",
                  errors->count ? value_integer((int64_t)errors->count) : value_null());
    add_entries(scratch, status, "auditErrors", errors, results->limit);
    compose_value(status, "auditGaps", gaps_of(scratch, results, rule));

    /* A changed constraint gets a new timestamp, even if it finds the same. */
    uint64_t content = text_hash(compose_to_text(scratch, patch)) ^
                       text_hash(json_encode(scratch, value_field(rule->owner->object, "spec")));

    rego_buffer time = {.arena = scratch};
    rfc3339_write(&time, (calendar_instant){.seconds = results->as_of}, 0);
    compose_text(status, "auditTimestamp", buffer_text(&time));
    VECTOR_PUSH(&outbox->arena, &outbox->items,
                {arena_format(&outbox->arena, "%s/status", record->path),
                 compose_to_text(&outbox->arena, patch), content, .stamp = results->pass_count});
}

void audit_status_compose(audit_outbox *outbox, rego_arena *scratch, const audit_results *results)
{
    const policy_set *set = results->view->set;
    rego_table records = {.arena = scratch};
    VECTOR_EACH(record, &results->view->records)
        if (record_rule(record))
            *table_slot(&records, text_of(report_rule_title(scratch, record_rule(record)))) = record;
    finding_vector *violations = report_by_rule(scratch, set, &results->report->violations);
    finding_vector *errors = report_by_rule(scratch, set, &results->report->errors);
    outbox_clear(outbox);
    for (size_t i = 0; i < set->parts.rules.count; i++) {
        arena_mark mark = arena_save(scratch);
        const policy_record *record =
            table_get(&records, text_of(report_rule_title(scratch, set->parts.rules.items[i])));
        if (record)
            add_patch(outbox, scratch, results, record, &violations[i], &errors[i]);
        arena_rewind(scratch, mark);
    }
}
