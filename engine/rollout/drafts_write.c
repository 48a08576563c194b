/* From needs to as few Exemptions as cover no more than those. */
#include "engine/dialects/exemption/exemption.h"
#include "engine/object/compose.h"
#include "engine/rollout/drafts_private.h"
#include "rego/library/digest.h"

enum { LONGEST_STEM = 54, DIGEST_DIGITS = 8 };

typedef struct {
    rego_text namespace_name;
    rego_text name;
    type_vector kinds;
    rego_value policies; /* A set. */
    rego_value labels;
} exemption_draft;

static int compare_needs(const draft_need *left, const draft_need *right)
{
    int order = text_compare(left->namespace_name, right->namespace_name);
    order = order ? order : text_compare(left->name, right->name);
    order = order ? order : text_compare(left->group, right->group);
    return order ? order : text_compare(left->kind, right->kind);
}

static void sort_needs(rego_arena *arena, draft_need records[], size_t count);
DEFINE_SORT(sort_needs, draft_need, compare_needs)

static rego_value shared_labels(rego_arena *arena, rego_value left, rego_value right)
{
    if (!value_is_defined(left) || !value_is_defined(right))
        return value_is_defined(left) ? left : right;
    rego_value shared = left;
    for (size_t i = 0; i < left.length; i++)
        if (!value_equal(value_item_at(left, i), value_get(right, value_key_at(left, i))))
            shared = value_with(arena, shared, value_key_at(left, i), value_undefined());
    return shared;
}

/* Of all the needs that are like the one at `*at`, which moves past them. */
static exemption_draft gather(rego_arena *arena, const need_vector *needs, size_t *at)
{
    const draft_need *first = &needs->items[*at];
    exemption_draft draft = {.namespace_name = first->namespace_name, .name = first->name};
    VECTOR_PUSH(arena, &draft.kinds, {.group = first->group, .kind = first->kind});
    value_vector policies = {0};
    for (; *at < needs->count && !compare_needs(first, &needs->items[*at]); ++*at) {
        VECTOR_PUSH(arena, &policies, needs->items[*at].policy);
        draft.labels = shared_labels(arena, draft.labels, needs->items[*at].labels);
    }
    draft.policies = value_set(arena, policies.items, policies.count);
    draft.labels = value_count(draft.labels) ? draft.labels : value_undefined();
    return draft;
}

static bool differs_only_in_kind(const exemption_draft *left, const exemption_draft *right)
{
    return text_equal(left->namespace_name, right->namespace_name) && text_equal(left->name, right->name) &&
           value_equal(left->policies, right->policies) && value_equal(left->labels, right->labels);
}

/* The same for the same cover, so that drafting it again renews it, and replaces no other. */
static const char *choose_name(rego_arena *arena, const exemption_draft *draft, rego_text cover)
{
    rego_text words =
        text_lower(arena, text_of(arena_format(arena, "%.*s %.*s %.*s", TEXT_ARGUMENTS(draft->namespace_name),
                                               TEXT_ARGUMENTS(draft->name),
                                               TEXT_ARGUMENTS(draft->kinds.items[0].kind))));
    words = utf8_truncate(words, LONGEST_STEM);
    rego_buffer name = {.arena = arena};
    for (size_t at = 0; at < words.length; at++) {
        size_t length = text_span(words, at, "abcdefghijklmnopqrstuvwxyz0123456789");
        if (length)
            buffer_format(&name, "%.*s-", (int)length, words.bytes + at);
        at += length;
    }
    buffer_append(&name, utf8_truncate(digest_in_hex(arena, "sha256", cover), DIGEST_DIGITS));
    return buffer_string(&name);
}

static void compose_match(cJSON *match, const exemption_draft *draft)
{
    cJSON *kinds = compose_array(match, "kinds");
    VECTOR_EACH(type, &draft->kinds) {
        cJSON *entry = compose_object(kinds, NULL);
        compose_text(compose_array(entry, "apiGroups"), NULL, type->group);
        compose_text(compose_array(entry, "kinds"), NULL, type->kind);
    }
    if (draft->namespace_name.length)
        compose_text(compose_array(match, "namespaces"), NULL, draft->namespace_name);
    else
        compose_string(match, "scope", "Cluster");
    compose_text(match, "name", draft->name);
    if (value_is_defined(draft->labels))
        compose_value(compose_object(match, "labelSelector"), "matchLabels", draft->labels);
}

static cJSON *compose_draft(rego_arena *arena, const exemption_draft *draft, const draft_options *options)
{
    cJSON *document = compose_manifest(arena, EXEMPTION_API_VERSION, exemption_kind.name);
    cJSON *metadata = compose_object(document, "metadata"), *spec = compose_object(document, "spec");
    compose_value(spec, "policies", draft->policies);
    compose_match(compose_object(spec, "match"), draft);
    compose_string(metadata, "name", choose_name(arena, draft, compose_to_text(arena, spec)));
    compose_string(spec, "owner", options->owner);
    compose_string(spec, "reason", options->reason);
    rego_buffer end = {.arena = arena};
    rfc3339_write(&end, (calendar_instant){.seconds = options->end}, 0);
    compose_text(spec, "expires", buffer_text(&end));
    return document;
}

bool drafts_check(const draft_options *options, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(arena);
    exemption_draft sample = {.name = TEXT("a"),
                              .policies = object_literal(arena, "[{\"kind\": \"A\", \"name\": \"a\"}]")};
    VECTOR_PUSH(arena, &sample.kinds, {.kind = TEXT("A")});
    rego_value document = compose_to_value(arena, compose_draft(arena, &sample, options));
    load_order order = {.kind = &exemption_kind,
                        .document.value = object_with(arena, document, "metadata.name", VALUE_TEXT("draft"))};
    return (*policy_slot(arena) = (void *)resource_load(&order, diagnostics)) != NULL;
}

text_vector drafts_write(rego_arena *arena, need_vector needs, const draft_options *options)
{
    sort_needs(arena, needs.items, needs.count);
    VECTOR(exemption_draft) drafts = {0};
    for (size_t at = 0; at < needs.count;) {
        exemption_draft next = gather(arena, &needs, &at);
        if (drafts.count && differs_only_in_kind(&drafts.items[drafts.count - 1], &next))
            VECTOR_PUSH(arena, &drafts.items[drafts.count - 1].kinds, next.kinds.items[0]);
        else
            VECTOR_PUSH(arena, &drafts, next);
    }
    text_vector documents = {0};
    VECTOR_EACH(draft, &drafts) {
        SCRATCH_ARENA(scratch);
        rego_buffer yaml = {.arena = scratch};
        if (yaml_write_json(&yaml, compose_to_text(scratch, compose_draft(scratch, draft, options)), SIZE_MAX,
                            YAML_AS_KUBECTL))
            VECTOR_PUSH(arena, &documents, text_copy(arena, buffer_text(&yaml)));
    }
    return documents;
}
