#include "engine/rollout/drift_diff.h"

#include "engine/dialects/kyverno/anchor.h"

#include <ctype.h>

typedef struct {
    rego_arena *arena;
    rego_buffer path;
    difference_vector found;
} comparison;

/* One place in both documents. */
typedef struct {
    rego_value written;
    rego_value stored;
    const document_node *node;
    uint32_t line;
    rego_value schema;
    bool keeps_unknown;
} counterparts;

static void compare(comparison *state, counterparts here, const counterparts *parent, rego_value key);

static void record(comparison *state, field_change change, const counterparts *here, const char *cause)
{
    VECTOR_PUSH(state->arena, &state->found,
                {change, text_to_string(state->arena, buffer_text(&state->path)), here->line, here->written,
                 here->stored, cause});
}

static void append_key(rego_buffer *path, rego_value key)
{
    rego_text name = value_text(key);
    bool is_word = name.length > 0;
    for (size_t i = 0; i < name.length; i++)
        is_word &= isalnum((unsigned char)name.bytes[i]) || name.bytes[i] == '_' || name.bytes[i] == '-';
    if (is_word) {
        buffer_format(path, "%s%.*s", path->length ? "." : "", TEXT_ARGUMENTS(name));
        return;
    }
    buffer_append_byte(path, '[');
    json_write(path, key, JSON_COMPACT);
    buffer_append_byte(path, ']');
}

static counterparts step_into(const counterparts *parent, rego_value key)
{
    bool is_item = key.kind == VALUE_NUMBER;
    counterparts inner = {.written = value_get(parent->written, key),
                          .stored = value_get(parent->stored, key),
                          .node = is_item ? node_at(parent->node, (size_t)key.integer)
                                          : node_member(parent->node, value_text(key)),
                          .schema = is_item ? value_field(parent->schema, "items")
                                            : value_get(value_field(parent->schema, "properties"), key)};
    inner.line = inner.node ? node_key_location(inner.node).line : parent->line;
    if (!is_item && !value_is_defined(inner.schema))
        inner.schema = value_field(parent->schema, "additionalProperties");
    inner.keeps_unknown = value_is_true(value_field(inner.schema, "x-kubernetes-preserve-unknown-fields")) ||
                          inner.schema.kind != VALUE_OBJECT || (is_item && parent->keeps_unknown);
    return inner;
}

static void compare_at(comparison *state, const counterparts *parent, rego_value key)
{
    size_t length = state->path.length;
    append_key(&state->path, key);
    compare(state, step_into(parent, key), parent, key);
    state->path.length = length;
}

/* Each key that was written, then each other stored one, if `wanted` (which may be NULL) accepts it. */
static void compare_members(comparison *state, const counterparts *here,
                            bool (*wanted)(rego_value key, bool is_written))
{
    for (size_t i = 0; i < value_count(here->written); i++)
        if (!wanted || wanted(value_key_at(here->written, i), true))
            compare_at(state, here, value_key_at(here->written, i));
    for (size_t i = 0; i < value_count(here->stored); i++) {
        rego_value key = value_key_at(here->stored, i);
        if (!value_is_defined(value_get(here->written, key)) && (!wanted || wanted(key, false)))
            compare_at(state, here, key);
    }
}

/* A default gets the defaults of its own fields in turn. */
static bool is_default(rego_arena *arena, const counterparts *here)
{
    counterparts preset = {
        .written = value_field(here->schema, "default"), .stored = here->stored, .schema = here->schema};
    if (preset.written.kind <= VALUE_NULL)
        return false;
    comparison inner = {.arena = arena, .path.arena = arena};
    compare(&inner, preset, &preset, value_undefined());
    VECTOR_EACH(difference, &inner.found)
        if (difference->change != FIELD_DEFAULTED)
            return false;
    return true;
}

static const char *describe_undeclared(rego_arena *arena, rego_value schema, rego_value key)
{
    rego_value properties = value_field(schema, "properties");
    text_suggestion suggestion = {.wanted = value_text(key)};
    for (size_t i = 0; i < value_count(properties); i++)
        text_suggest(&suggestion, value_text(value_key_at(properties, i)));
    if (!suggestion.best.length)
        return "the schema does not declare it";
    return arena_format(arena, "the schema does not declare it; did you mean %.*s?",
                        TEXT_ARGUMENTS(suggestion.best));
}

static const char *describe_null(rego_value key)
{
    rego_text name = value_text(key);
    return anchor_take(&name) == ANCHOR_NEGATION
               ? "a bare null is dropped, so this anchor forbids nothing: write \"null\", in quotes"
               : "a bare null is dropped: write a value";
}

static void compare(comparison *state, counterparts here, const counterparts *parent, rego_value key)
{
    if (value_equal(here.written, here.stored))
        return;
    bool is_stored = value_is_defined(here.stored);
    if (!value_is_defined(here.written)) {
        record(state, is_default(state->arena, &here) ? FIELD_DEFAULTED : FIELD_ADDED, &here, NULL);
    } else if (here.written.kind == VALUE_NULL && (!is_stored || is_default(state->arena, &here))) {
        record(state, FIELD_PRUNED, &here, describe_null(key));
    } else if (!is_stored && !value_is_defined(here.schema) && !parent->keeps_unknown) {
        record(state, FIELD_PRUNED, &here, describe_undeclared(state->arena, parent->schema, key));
    } else if (here.written.kind == here.stored.kind &&
               (here.written.kind == VALUE_OBJECT ||
                (here.written.kind == VALUE_ARRAY && here.written.length == here.stored.length))) {
        compare_members(state, &here, NULL);
    } else {
        record(state, is_stored ? FIELD_CHANGED : FIELD_REMOVED, &here, NULL);
    }
}

bool drift_diff_is_content(rego_value top_level_key)
{
    return !value_is_text(top_level_key, "apiVersion") && !value_is_text(top_level_key, "kind") &&
           !value_is_text(top_level_key, "metadata") && !value_is_text(top_level_key, "status");
}

static bool is_content(rego_value key, bool is_written)
{
    (void)is_written;
    return drift_diff_is_content(key);
}

/* Every deployment tool adds labels and annotations of its own. Those that change a policy's effect count. */
static bool is_meant(rego_value key, bool is_written)
{
    if (is_written)
        return !value_is_text(key, "kubectl.kubernetes.io/last-applied-configuration");
    return text_starts_with(value_text(key), TEXT("portcullis/")) ||
           words_include(WORDS("metadata.gatekeeper.sh/requires-sync-data", "policies.kyverno.io/scored",
                               "pod-policies.kyverno.io/autogen-controllers"),
                         value_text(key));
}

static void compare_metadata(comparison *state, const counterparts *root, const char *field)
{
    counterparts metadata = step_into(root, VALUE_TEXT("metadata"));
    counterparts here = step_into(&metadata, value_string(text_of(field)));
    state->path.length = 0;
    buffer_format(&state->path, "metadata.%s", field);
    compare_members(state, &here, is_meant);
}

difference_vector drift_diff_find(rego_arena *arena, const rego_document *written, rego_value stored,
                                  rego_value schema)
{
    comparison state = {.arena = arena, .path.arena = arena};
    counterparts root = {
        written->value, stored, written->node,
        written->line,  schema, value_is_true(value_field(schema, "x-kubernetes-preserve-unknown-fields"))};
    compare_members(&state, &root, is_content);
    compare_metadata(&state, &root, "annotations");
    compare_metadata(&state, &root, "labels");
    return state.found;
}
