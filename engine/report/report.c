#include "engine/report/report.h"

#include <stdlib.h>

static int compare_order(const report_object *left, const report_object *right)
{
    return (left->order > right->order) - (left->order < right->order);
}

static int compare_objects(const void *left, const void *right)
{
    return compare_order(*(const report_object *const *)left, *(const report_object *const *)right);
}

static int compare_constraints(const policy_constraint *left, const policy_constraint *right)
{
    int order = strcmp(left->kind, right->kind);
    return order ? order : strcmp(left->resource.name, right->resource.name);
}

static int compare_as_gator(const void *left_item, const void *right_item)
{
    const report_finding *left = left_item;
    const report_finding *right = right_item;
    int order = strcmp(left->enforcement_action, right->enforcement_action);
    if (!order)
        order = text_compare(left->message, right->message);
    if (!order)
        order = compare_order(left->object, right->object);
    if (!order)
        order = compare_constraints(left->constraint, right->constraint);
    return order ? order : value_compare(left->details, right->details);
}

static int compare_by_object(const void *left_item, const void *right_item)
{
    const report_finding *left = left_item;
    const report_finding *right = right_item;
    int order = compare_order(left->object, right->object);
    if (!order)
        order = strcmp(left->enforcement_action, right->enforcement_action);
    if (!order)
        order = compare_constraints(left->constraint, right->constraint);
    return order ? order : compare_as_gator(left, right);
}

static void sort_findings(finding_vector *findings, int (*compare)(const void *left, const void *right))
{
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, compare);
}

void report_sort(review_report *report)
{
    if (report->objects.count)
        qsort((void *)report->objects.items, report->objects.count, sizeof(const report_object *),
              compare_objects);
    sort_findings(&report->violations, compare_as_gator);
    sort_findings(&report->errors, compare_by_object);
}

finding_vector report_by_object(rego_arena *arena, const finding_vector *findings)
{
    finding_vector copy = {0};
    VECTOR_EACH(finding, findings)
        VECTOR_PUSH(arena, &copy, *finding);
    sort_findings(&copy, compare_by_object);
    return copy;
}

void report_write_name(rego_buffer *out, const report_object *object)
{
    buffer_append_printable(out, object->namespace_name);
    if (object->namespace_name.length)
        buffer_append_byte(out, '/');
    buffer_append_printable(out, object->name);
}
