#include "webhook/controller/audit/violation_series.h"

#include <stdlib.h>

/* No namespace can have this name. */
#define OTHER_NAMESPACES "(other)"

static const metric_family family = {.name = "portcullis_violations",
                                     .help =
                                         "Violations among the objects that exist, by policy and namespace.",
                                     .type = METRIC_GAUGE,
                                     .labels = {"kind", "name", "resource_namespace", "enforcement_action"}};

typedef struct {
    rego_text key;
    const review_finding *sample;
    const char *namespace_name;
    size_t count;
} violation_group;

typedef struct {
    rego_table by_key;
    VECTOR(violation_group *) all;
} violation_groups;

static void add(violation_groups *groups, const review_finding *sample, rego_text namespace_name,
                size_t count)
{
    rego_arena *arena = groups->by_key.arena;
    SCRATCH_ARENA(scratch);
    rego_text key =
        text_of(arena_format(scratch, "%s %s %s %.*s", sample->rule->kind, report_action_of(sample),
                             sample->rule->name, TEXT_ARGUMENTS(namespace_name)));
    violation_group *group = table_get(&groups->by_key, key);
    if (!group) {
        group = *table_slot(&groups->by_key, key) = ARENA_NEW(arena, violation_group);
        *group = (violation_group){text_copy(arena, key), sample, text_to_string(arena, namespace_name), 0};
        VECTOR_PUSH(arena, &groups->all, group);
    }
    group->count += count;
}

static int compare_largest_first(const void *left_item, const void *right_item)
{
    const violation_group *left = *(violation_group *const *)left_item;
    const violation_group *right = *(violation_group *const *)right_item;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return text_compare(left->key, right->key);
}

void violation_series_update(violation_series *series, const review_report *report)
{
    SCRATCH_ARENA(arena);
    violation_groups exact = {.by_key.arena = arena}, bounded = {.by_key.arena = arena};
    VECTOR_EACH(finding, &report->violations)
        add(&exact, finding, finding->object->namespace_name, 1);
    VECTOR_EACH(finding, &report->exempt)
        add(&exact, finding, finding->object->namespace_name, 1);
    if (exact.all.count)
        qsort((void *)exact.all.items, exact.all.count, sizeof(void *), compare_largest_first);
    for (size_t i = 0; i < exact.all.count; i++) {
        const violation_group *group = exact.all.items[i];
        add(&bounded, group->sample, text_of(i < series->limit ? group->namespace_name : OTHER_NAMESPACES),
            group->count);
    }
    /* The new ones come first, so that no scrape misses one that stays. */
    metric_series **shown =
        bounded.all.count ? (metric_series **)heap_allocate(bounded.all.count, sizeof(void *)) : NULL;
    for (size_t i = 0; i < bounded.all.count; i++) {
        const violation_group *group = bounded.all.items[i];
        shown[i] = metrics_series(series->registry, &family,
                                  METRIC_VALUES(group->sample->rule->kind, group->sample->rule->name,
                                                group->namespace_name, report_action_of(group->sample)));
        metric_set(shown[i], (int64_t)group->count);
    }
    for (size_t i = 0; i < series->shown_count; i++)
        metrics_release(series->registry, series->shown[i]);
    free((void *)series->shown);
    series->shown = shown;
    series->shown_count = bounded.all.count;
}
