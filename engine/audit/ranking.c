#include "engine/audit/ranking.h"

#include <stdlib.h>

static rego_text name_of(rego_arena *arena, const report_object *object, ranking_subject subject)
{
    if (subject != RANK_WORKLOADS)
        return subject == RANK_GROUPS ? object->group : object->namespace_name;
    report_object workload = report_workload(object);
    return text_of(report_object_title(arena, &workload));
}

static ranking_row *row_of(rego_table *rows, const report_object *object, ranking_subject subject)
{
    SCRATCH_ARENA(scratch);
    rego_text name = name_of(scratch, object, subject);
    void **slot = table_slot(rows, name);
    if (!*slot)
        *slot = arena_copy(rows->arena, &(ranking_row){.name = text_copy(rows->arena, name), .object = object}, 1,
                           sizeof(ranking_row));
    return *slot;
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const ranking_row *left = left_item, *right = right_item;
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    return text_compare(left->name, right->name);
}

ranking_vector report_rank(rego_arena *arena, const review_report *report, ranking_subject subject)
{
    rego_table rows = {.arena = arena};
    VECTOR_EACH(violation, &report->violations) {
        ranking_row *row = row_of(&rows, violation->object, subject);
        row->total++;
        row->by_action[action_gravest(violation->actions)]++;
        row->new_count += !evidence_of(violation).is_known;
    }
    VECTOR_EACH(exempt, &report->exempt)
        row_of(&rows, exempt->object, subject)->exempt_count++;
    ranking_vector ranking = {0};
    TABLE_EACH(entry, &rows)
        VECTOR_PUSH(arena, &ranking, *(const ranking_row *)entry->value);
    if (ranking.count)
        qsort(ranking.items, ranking.count, sizeof *ranking.items, compare_rows);
    return ranking;
}
