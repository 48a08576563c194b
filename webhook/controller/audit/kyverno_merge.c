#include "webhook/controller/audit/kyverno_merge.h"

#include "engine/audit/ledger_remarks.h"
#include "rego/library/ascii.h"

#include <inttypes.h>

enum { MOST_ATTEMPTS = 5, CALL_TIMEOUT_MS = 10000 };

/* Keys. */

static rego_text key_of(rego_arena *arena, rego_text source, rego_text policy, rego_text rule)
{
    const char *whole = arena_format(arena, "%.*s %.*s %.*s", TEXT_ARGUMENTS(source), TEXT_ARGUMENTS(policy),
                                     TEXT_ARGUMENTS(rule));
    return text_of(arena_format(arena, "%016" PRIx64, remarks_digest_of(text_of(whole))));
}

static rego_text key_of_result(rego_arena *arena, rego_value result)
{
    return key_of(arena, value_text_at(result, "source"), value_text_at(result, "policy"),
                  value_text_at(result, "rule"));
}

static void add_rule(admission_rules *rules, const policy_rule *rule)
{
    rego_arena *arena = &rules->arena;
    rego_text name = kyverno_rule_name(rule);
    rego_text forms[] = {name, autogen_name(arena, name, false), autogen_name(arena, name, true)};
    for (size_t i = 0; i < (name.length ? COUNT_OF(forms) : 1); i++) {
        rego_text key =
            key_of(arena, text_of(kyverno_result_source(rule->owner)), rule->owner->key, forms[i]);
        *table_slot(&rules->keys, key) = rules;
        rules->hash += text_hash(key);
    }
}

bool admission_rules_update(admission_rules *rules, const policy_set *set)
{
    if (rules->set == set)
        return false;
    uint64_t old_hash = rules->hash;
    admission_rules_free(rules);
    rules->set = policy_set_hold(&rules->arena, set);
    VECTOR_EACH(rule, &set->parts.rules)
        if (rule_is_reported_at_admission(*rule))
            add_rule(rules, *rule);
    return rules->hash != old_hash;
}

void admission_rules_free(admission_rules *rules)
{
    table_free(&rules->keys);
    arena_free(&rules->arena);
    *rules = (admission_rules){0};
}

bool admission_rules_cover(const admission_rules *rules, rego_text keys)
{
    while (keys.length)
        if (!table_get(&rules->keys, ascii_cut(&keys, ' ')))
            return false;
    return true;
}

/* Merging. */

typedef struct {
    rego_arena *arena;
    const admission_rules *rules;
    value_vector results;
    rego_value summary; /* It is adjusted and not counted anew, since it includes results that did not fit. */
    rego_table places;  /* By key, the index in `results` of one from admission. */
    rego_buffer keys;
} report_draft;

static bool is_from_admission(rego_value result)
{
    return value_is_text(value_at(result, "properties.process"), PROCESS_OF_ADMISSION);
}

static int64_t integer_of(rego_value value)
{
    int64_t integer = 0;
    return number_to_integer(value, &integer) ? integer : 0;
}

static void count(report_draft *draft, rego_value result, int change)
{
    rego_value kind = value_field(result, "result");
    const char *name = text_to_string(draft->arena, value_text(kind));
    if (*name)
        draft->summary = value_with(draft->arena, draft->summary, kind,
                                    value_integer(integer_of(value_field(draft->summary, name)) + change));
}

static bool is_older(rego_value result, rego_value other)
{
    int order = value_compare(value_at(result, "timestamp.seconds"), value_at(other, "timestamp.seconds"));
    return order ? order < 0
                 : integer_of(value_at(result, "timestamp.nanos")) <
                       integer_of(value_at(other, "timestamp.nanos"));
}

static void add_scanned(report_draft *draft, rego_value report)
{
    rego_value results = value_field(report, "results");
    for (size_t i = 0; i < value_count(results); i++)
        if (is_from_admission(value_item_at(results, i)))
            count(draft, value_item_at(results, i), -1);
        else
            VECTOR_PUSH(draft->arena, &draft->results, value_item_at(results, i));
}

/* A rule's latest result stands, even after requests that it did not match: it may be only for CREATE. */
static void add_admitted(report_draft *draft, rego_value report)
{
    rego_value results = value_field(report, "results");
    for (size_t i = 0; i < value_count(results); i++) {
        rego_value result = value_item_at(results, i);
        rego_text key = is_from_admission(result) ? key_of_result(draft->arena, result) : TEXT("");
        if (!table_get(&draft->rules->keys, key))
            continue;
        void **place = table_slot(&draft->places, key);
        if (!*place) {
            *place = arena_copy(draft->arena, &draft->results.count, 1, sizeof(size_t));
            VECTOR_PUSH(draft->arena, &draft->results, result);
            buffer_format(&draft->keys, "%s%.*s", draft->keys.length ? " " : "", TEXT_ARGUMENTS(key));
        } else {
            rego_value *kept = &draft->results.items[*(size_t *)*place];
            if (is_older(result, *kept))
                continue;
            count(draft, *kept, -1);
            *kept = result;
        }
        count(draft, result, 1);
    }
}

/* It serves as a new report, and as a merge patch. Undefined if there are no results. */
static rego_value merge(rego_arena *arena, const report_part *part, rego_value fresh, rego_value stored)
{
    rego_value scanned = part->is_from_admission && value_is_defined(stored) ? stored : fresh;
    report_draft draft = {arena, part->rules, .summary = value_field(scanned, "summary"),
                          .places = {.arena = arena}, .keys = {.arena = arena}};
    if (!value_is_defined(draft.summary))
        draft.summary =
            object_literal(arena, "{\"pass\": 0, \"fail\": 0, \"warn\": 0, \"error\": 0, \"skip\": 0}");
    add_scanned(&draft, scanned);
    add_admitted(&draft, stored);
    add_admitted(&draft, fresh);
    if (!draft.results.count)
        return value_undefined();
    rego_value annotations =
        value_with(arena, value_at(fresh, "metadata.annotations"), VALUE_TEXT(ADMISSION_RULES_ANNOTATION),
                   value_string(buffer_text(&draft.keys)));
    if (!value_is_defined(fresh))
        annotations = value_with(arena, annotations, VALUE_TEXT(DIGEST_ANNOTATION), value_null());
    rego_value report = object_with(arena, fresh, "metadata.annotations", annotations);
    report = object_with(arena, report, "summary", draft.summary);
    return object_with(arena, report, "results", value_array(draft.results.items, draft.results.count));
}

static kube_response attempt(rego_arena *arena, const report_part *part, rego_value fresh)
{
    kube_request request = {.path = part->path, .timeout_ms = CALL_TIMEOUT_MS, .patience_ms = -1};
    kube_response found = kube_call(part->client, arena, &request);
    if (found.error && found.status != KUBE_NOT_FOUND)
        return found;
    rego_value stored = found.error ? value_undefined() : found.body;
    rego_value version = value_at(stored, "metadata.resourceVersion"),
               body = merge(arena, part, fresh, stored);
    if (found.error && !value_is_defined(body))
        return (kube_response){0};
    if (found.error) {
        request.method = "POST";
        request.path = arena_format(arena, "%.*s", (int)(strrchr(part->path, '/') - part->path), part->path);
    } else if (value_is_defined(body)) {
        request.method = "PATCH";
        request.content_type = KUBE_MERGE_PATCH;
        body = object_with(arena, body, "metadata.resourceVersion", version);
    } else {
        request.method = "DELETE";
        body = object_with(arena, body, "preconditions.resourceVersion", version);
    }
    request.body = json_encode(arena, body);
    kube_response response = kube_call(part->client, arena, &request);
    if (!found.error && response.status == KUBE_NOT_FOUND)
        response.status = KUBE_CONFLICT; /* Another writer has deleted it. */
    return response;
}

kube_response kyverno_merge(rego_arena *arena, const report_part *part)
{
    rego_value fresh = value_undefined();
    if (part->report.length && !json_decode(arena, part->report, &fresh, NULL))
        budget_fail(BUDGET_DEPTH); /* It is our own JSON. */
    kube_response response = attempt(arena, part, fresh);
    for (int attempts = 1; response.status == KUBE_CONFLICT && attempts < MOST_ATTEMPTS; attempts++)
        response = attempt(arena, part, fresh);
    return response;
}
