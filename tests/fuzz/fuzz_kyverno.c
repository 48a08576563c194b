/* Loads Kyverno's policies, lints them, and reviews each document against them. A first document that has no
 * `kind` is a pattern, and gets a policy around it. No outcome may change when the rules explain themselves,
 * or when the object is cut down to the paths that they read. */
#include "engine/engine.h"
#include "engine/lint/lint.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static rego_value policy_around(rego_arena *arena, rego_value pattern)
{
    rego_value rule =
        object_literal(arena, "{\"name\": \"r\", \"match\": {\"resources\": {\"kinds\": [\"Pod\"]}}}");
    rule = object_with(arena, rule, "validate.pattern", pattern);
    rego_value policy = object_literal(
        arena,
        "{\"apiVersion\": \"kyverno.io/v1\", \"kind\": \"ClusterPolicy\", \"metadata\": {\"name\": \"p\"}}");
    return object_with(arena, policy, "spec.rules", value_array(arena_copy(arena, &rule, 1, sizeof rule), 1));
}

static void ignore_event(const review_outcome *outcome, const rego_event *event, void *context)
{
    (void)outcome, (void)event, (void)context;
}

/* An error may be a budget's, and so may not come again. */
static void compare(const review_verdict *left, const review_verdict *right)
{
    if (left->outcomes.count != right->outcomes.count)
        abort();
    for (size_t i = 0; i < left->outcomes.count; i++) {
        const review_outcome *one = &left->outcomes.items[i], *other = &right->outcomes.items[i];
        if (one->kind != other->kind && !one->has_error && !other->has_error && !one->rule->reads.clock &&
            one->rule->owner->kind->is_kyvernos)
            abort();
    }
}

static void review(rego_arena *arena, const policy_set *set, const review_inventory *inventory,
                   rego_value document)
{
    review_subject subject;
    if (subject_of_document(arena, document, &subject))
        return;
    const review_options plain = {
        .point = POINT_GATOR, .duration_ns = 50000000, .memory_bytes = 8 << 20, .every_rule = true};
    review_verdict verdict = engine_review(set, inventory, arena, &subject, &plain);

    SCRATCH_ARENA(remarks);
    review_options wordy = plain;
    wordy.observer = ignore_event;
    wordy.remarks = remarks;
    review_verdict explained = engine_review(set, inventory, arena, &subject, &wordy);
    compare(&verdict, &explained);
    if (subject.is_request)
        return;
    subject = subject_of_object(
        arena, paths_project(arena, policy_set_kind(set, subject.type.kind)->object_paths, document));
    review_verdict pruned = engine_review(set, inventory, arena, &subject, &plain);
    compare(&verdict, &pruned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCRATCH_ARENA(arena);
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, false, diagnostics);
    if (!documents_read("fuzz.yaml", (rego_text){(const char *)data, size}, &reader) || !list.documents.count)
        return 0;
    rego_document *documents = list.documents.items;
    if (!value_is_defined(value_field(documents->value, "kind")))
        documents->value = policy_around(arena, documents->value);
    const policy_set *set = *policy_set_slot(arena) =
        (void *)policy_load(documents, list.documents.count, NULL, diagnostics);
    if (!set)
        return 0;
    lint_loaded(set, diagnostics);
    const review_inventory *inventory = policy_load_inventory(set, documents, list.documents.count);
    VECTOR_EACH(document, &list.documents)
        review(arena, set, inventory, document->value);
    inventory_release(inventory);
    return 0;
}
