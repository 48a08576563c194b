#include "webhook/controller/audit/exemption_status.h"

/* By name, the violations that each covers. One that names no rule of the set is not there. */
static rego_table count_violations(rego_arena *arena, const policy_set *set, const review_report *report)
{
    rego_table counts = {.arena = arena};
    for (size_t i = 0; i < set->parts.rules.count; i++) {
        const exemption_index *index = policy_set_exemptions(set, i);
        for (size_t j = 0; index && j < index->all.count; j++)
            *table_slot(&counts, text_of(index->all.items[j]->resource.name)) = ARENA_NEW(arena, size_t);
    }
    VECTOR_EACH(finding, &report->exempt)
        ++*(size_t *)table_get(&counts, text_of(finding->exemption->resource.name));
    return counts;
}

static const char *name_state(const policy_exemption *exemption, bool names_rule, int64_t now)
{
    if (!exemption)
        return "Invalid";
    return exemption_has_expired(exemption, now) ? "Expired" : names_rule ? "Active" : "NoPolicy";
}

/* A patch has no time in it, so a full pass that finds the same writes nothing. */
void exemption_status_compose(audit_outbox *outbox, rego_arena *scratch, const cluster_view *view,
                              const review_report *report, int64_t now)
{
    rego_table counts = count_violations(scratch, view->set, report);
    VECTOR_EACH(record, &view->records) {
        if (!record->kind->is_exemption)
            continue;
        arena_mark mark = arena_save(scratch);
        const size_t *count = table_get(&counts, record->object->name);
        cJSON *patch = compose_document(scratch);
        compose_text(compose_object(patch, "metadata"), "uid", record->object->uid);
        cJSON *status = compose_object(patch, "status");
        compose_string(status, "state",
                       name_state((const policy_exemption *)record->loaded, count != NULL, now));
        compose_count(status, "totalViolations", count ? *count : 0);
        rego_text body = compose_to_text(&outbox->arena, patch);
        VECTOR_PUSH(
            &outbox->arena, &outbox->items,
            {arena_format(&outbox->arena, "%s/status", record->path), body, .content = text_hash(body)});
        arena_rewind(scratch, mark);
    }
}
