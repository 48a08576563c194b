/* Loads the input as policies, and reviews each of its documents against them. An AdmissionReview must get
 * the same results when only the paths that the policies read are decoded as when all of it is. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/engine.h"
#include "rego/rego.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const review_options options = {
    .point = POINT_WEBHOOK, .duration_ns = 50000000, .memory_bytes = 8 << 20};

static bool may_vary(const review_verdict *verdict)
{
    VECTOR_EACH(outcome, &verdict->outcomes)
        if (outcome->has_error ||
            (outcome->rule->reads.joins && rego_program_varies(outcome->rule->reads.joins)))
            return true;
    return false;
}

static bool is_same_finding(const review_finding *left, const review_finding *right)
{
    return left->rule == right->rule && left->actions == right->actions &&
           left->left_out == right->left_out && text_equal(left->message, right->message) &&
           value_equal(left->details, right->details);
}

static void compare(const review_verdict *whole, const review_verdict *pruned)
{
    if (may_vary(whole) || may_vary(pruned))
        return;
    if (whole->findings.count != pruned->findings.count)
        abort();
    for (size_t i = 0; i < whole->findings.count; i++)
        if (!is_same_finding(&whole->findings.items[i], &pruned->findings.items[i]))
            abort();
}

static void review(rego_arena *arena, const policy_set *set, const review_inventory *inventory,
                   rego_value document)
{
    review_subject subject;
    if (subject_of_document(arena, document, &subject))
        return;
    review_verdict whole = engine_review(set, inventory, arena, &subject, &options);
    admission_request request;
    if (!subject.is_request ||
        admission_decode(set, arena, json_encode(arena, document), group_is_gatekeepers, &request))
        return;
    review_verdict pruned = engine_review(set, inventory, arena, &request.subject, &options);
    compare(&whole, &pruned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = &arena};
    document_reader reader = document_list_reader(&list, true, &diagnostics);
    const policy_set *set = NULL;
    if (documents_read("fuzz.yaml", (rego_text){(const char *)data, size}, &reader))
        set = policy_load(list.documents.items, list.documents.count, NULL, &diagnostics);
    const review_inventory *inventory =
        set ? policy_load_inventory(set, list.documents.items, list.documents.count) : NULL;
    VECTOR_EACH(document, &list.documents) {
        if (set)
            review(&arena, set, inventory, document->value);
        else
            policy_release(constraint_stand_in(document, NULL, "it does not load"));
    }
    inventory_release(inventory);
    policy_set_release(set);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
    return 0;
}
