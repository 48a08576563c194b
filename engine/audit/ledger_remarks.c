#include "engine/audit/ledger_remarks.h"

#include "engine/dialects/kyverno/kyverno.h"

#include <openssl/sha.h>
#include <stdlib.h>

uint64_t remarks_digest_of(rego_text text)
{
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)text.bytes, text.length, bytes))
        budget_fail(BUDGET_MEMORY);
    uint64_t digest = 0;
    for (size_t i = 0; i < sizeof digest; i++)
        digest = digest << 8 | bytes[i];
    return digest;
}

static void add(rego_arena *arena, remarks_vector *remarks, const policy_rule *rule, rego_value list)
{
    rego_value annotations = value_at(rule->owner->object, "metadata.annotations");
    arena_mark start = arena_save(arena);
    rego_buffer all = {.arena = arena};
    buffer_format(&all, "%s %s %.*s", rule->kind, rule->name, TEXT_ARGUMENTS(rule->help));
    json_write(&all, list, JSON_COMPACT);
    for (const char *const *name = WORDS(SCORED_ANNOTATION, CATEGORY_ANNOTATION, SEVERITY_ANNOTATION); *name;
         name++)
        json_write_string(&all, value_text(value_field(annotations, *name)), false);
    uint64_t digest = remarks_digest_of(buffer_text(&all));
    arena_rewind(arena, start);
    VECTOR_PUSH(arena, remarks, {rule, list, digest});
}

static rego_value remark_of_error(rego_arena *arena, const review_finding *error)
{
    rego_member members[] = {{VALUE_TEXT(REMARK_RULE), value_string(kyverno_rule_name(error->rule))},
                             {VALUE_TEXT(REMARK_RESULT), VALUE_TEXT("error")},
                             {VALUE_TEXT(REMARK_MESSAGE), value_string(error->message)}};
    rego_value remark = value_object(arena, arena_copy(arena, members, COUNT_OF(members), sizeof *members),
                                     COUNT_OF(members));
    return value_array(arena_copy(arena, &remark, 1, sizeof remark), 1);
}

/* It is a skip, as a failure that one of Kyverno's own exceptions covers is. */
static rego_value as_exempt(rego_arena *arena, rego_value remark, const policy_exemption *exemption)
{
    const char *const fields[][2] = {{REMARK_RESULT, "skip"},
                                     {"properties.exemption", exemption->resource.name},
                                     {"properties.exemptionOwner", exemption->owner},
                                     {"properties.exemptionExpires", exemption->expires}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        remark = object_with(arena, remark, fields[i][0], value_string(text_of(fields[i][1])));
    return remark;
}

static rego_value with_exemptions(rego_arena *arena, const review_verdict *verdict,
                                  const review_outcome *outcome)
{
    rego_value list = outcome->remarks;
    for (size_t i = 0; outcome->kind == OUTCOME_VIOLATED && i < verdict->findings.count; i++) {
        const review_finding *finding = &verdict->findings.items[i];
        if (finding->outcome != outcome || !finding->exemption)
            continue;
        rego_value *items = arena_copy(arena, list.items, list.length, sizeof *items);
        for (size_t j = 0; j < list.length; j++)
            if (text_equal(value_text_at(items[j], REMARK_RULE), value_text_at(finding->details, "rule")))
                items[j] = as_exempt(arena, items[j], finding->exemption);
        list = value_array(items, list.length);
    }
    return list;
}

void remarks_gather(rego_arena *arena, const review_verdict *verdict, remarks_vector *remarks)
{
    VECTOR_EACH(outcome, &verdict->outcomes)
        if (value_count(outcome->remarks) && !outcome->target->implied_by)
            add(arena, remarks, outcome->rule, with_exemptions(arena, verdict, outcome));
    VECTOR_EACH(finding, &verdict->findings)
        if (finding->is_error && finding->rule->owner->kind->is_kyvernos &&
            !value_count(finding->outcome->remarks) && !finding->outcome->target->implied_by)
            add(arena, remarks, finding->rule, remark_of_error(arena, finding));
}

static int compare_rules(const void *left, const void *right)
{
    return rule_compare(((const rule_remarks *)left)->rule, ((const rule_remarks *)right)->rule);
}

static rule_remarks *pack(remarks_vector *remarks)
{
    qsort(remarks->items, remarks->count, sizeof *remarks->items, compare_rules);
    packing_size size = {0};
    VECTOR_EACH(each, remarks)
        packing_measure(each->list, &size);
    rule_remarks *block = heap_allocate(1, remarks->count * sizeof *block + size.arrays + size.bytes);
    packing_cursor cursor = packing_start(block + remarks->count, size);
    for (size_t i = 0; i < remarks->count; i++) {
        block[i] = remarks->items[i];
        block[i].list = packing_copy(block[i].list, &cursor);
    }
    return block;
}

bool remarks_replace(object_remarks *kept, remarks_vector *remarks)
{
    object_remarks old = *kept;
    kept->items = remarks->count ? pack(remarks) : NULL;
    kept->count = remarks->count;
    kept->digest = remarks->count ? remarks_digest_of(kept->object->uid) : 0;
    VECTOR_EACH(each, remarks)
        kept->digest += each->digest;
    free(old.items);
    return kept->digest != old.digest;
}
