/* What a Pod that fails a `podSecurity` rule is told, and what its report holds, both in Kyverno's words. */
#include "engine/dialects/kyverno/pod_security_private.h"
#include "engine/object/image.h"

/* The message. */

/* Excluded findings count too. Each annotation is a profile of its own, whatever its value. */
static bool has_several_profiles(const check_findings *findings)
{
    VECTOR_EACH(finding, &findings->all) {
        const pod_finding *first = findings->all.items;
        if (finding != first && (finding->is_late || !value_equal(finding->value, first->value)))
            return true;
    }
    return false;
}

static void write_value(rego_buffer *out, rego_value value)
{
    if (value.kind == VALUE_STRING) {
        buffer_append(out, value_text(value));
    } else if (value.kind == VALUE_SET) {
        for (size_t i = 0; i < value_count(value); i++) {
            buffer_append_byte(out, i ? ' ' : '[');
            buffer_append(out, value_text(value_item_at(value, i)));
        }
        buffer_append_byte(out, ']');
    } else {
        render_value(out, value);
    }
}

static void write_finding(rego_buffer *out, const char *pod_path, const pod_finding *finding)
{
    budget_tick(8);

    /* Kyverno places the metadata under spec.template for every kind, a Pod included. */
    const char *prefix = text_starts_with(finding->field, TEXT("metadata")) ? "spec.template" : pod_path;
    buffer_append_string(out, prefix);
    buffer_append_string(out, *prefix ? "." : "");
    buffer_append(out, finding->field);
    if (!value_is_defined(finding->value)) {
        buffer_append_string(out, ": Required value");
    } else if (value_is_text(finding->value, "")) {
        buffer_append_string(out, ": Forbidden");
    } else {
        buffer_append_string(out, " is forbidden, forbidden values found: ");
        write_value(out, finding->value);
    }
}

rego_text pod_security_message(rego_arena *arena, const pod_security *rule, rego_text rule_name,
                               const pod_findings *findings)
{
    rego_buffer out = {.arena = arena};
    buffer_format(&out, "Validation rule '%.*s' failed. It violates PodSecurity \"%.*s:%.*s\": ",
                  TEXT_ARGUMENTS(rule_name), TEXT_ARGUMENTS(rule->level), TEXT_ARGUMENTS(rule->version));
    for (size_t id = 0; id < CHECK_COUNT; id++) {
        const check_findings *check = &findings->checks[id];
        if (!check->standing.count)
            continue;
        buffer_format(&out, "(Forbidden reason: %s%s, field error list: [", pod_checks[id].reason,
                      id == CHECK_APPARMOR && has_several_profiles(check) ? "s" : "");

        /* Kyverno lists no fields for a probe's host. */
        for (size_t i = 0; i < check->standing.count && id != CHECK_HOST_PROBES; i++) {
            buffer_append_string(&out, i ? ", " : "");
            write_finding(&out, findings->pod_path, check->standing.items[i]);
        }
        buffer_append_string(&out, "])");
    }
    return buffer_text(&out);
}

/* The report's properties. */

/* With its registry, and with its digest or else its tag. The name stands in for a missing image. */
static rego_text describe_image(rego_arena *arena, rego_value container)
{
    rego_text written = value_text(value_field(container, "image"));
    if (!written.length)
        return value_text(value_field(container, "name"));
    image_parts parts = image_split(written);
    size_t digest = text_find(parts.tag, TEXT("@"), 0);
    if (digest != TEXT_NOT_FOUND)
        parts.tag = text_slice(parts.tag, digest, parts.tag.length);
    if (!parts.tag.length)
        parts.tag = TEXT(":latest");
    if (!parts.domain.length)
        parts.domain = TEXT("docker.io");
    return image_join(arena, parts);
}

/* As in Kyverno, excluded findings count too, and late ones only if no other is a container's. */
static void write_images(rego_buffer *out, const pod_check *check, const check_findings *findings)
{
    const pod_finding *first = NULL;
    for (size_t i = 0; i < findings->all.count && check->flags & CHECK_NAMES_IMAGES; i++) {
        const pod_finding *finding = &findings->all.items[i];
        if (!value_is_defined(finding->container) || (first && finding->is_late != first->is_late))
            continue;
        budget_tick(16);
        buffer_append_byte(out, first ? ',' : '[');
        json_write_string(out, describe_image(out->arena, finding->container), true);
        first = first ? first : finding;
    }
    buffer_append_string(out, first ? "]" : "null");
}

rego_value pod_security_properties(rego_arena *arena, const pod_security *rule, const pod_findings *findings)
{
    rego_buffer ids = {.arena = arena}, json = {.arena = arena};
    for (size_t id = 0; id < CHECK_COUNT; id++) {
        const pod_check *check = &pod_checks[id];
        if (!findings->checks[id].standing.count)
            continue;
        buffer_append_string(&ids, ids.length ? "," : "");
        buffer_append_string(&ids, check->id);
        buffer_format(&json, "%c{\"ID\":\"%s\",\"Name\":\"%s\",\"Images\":", json.length ? ',' : '[',
                      check->id, check->control);
        write_images(&json, check, &findings->checks[id]);
        buffer_append_byte(&json, '}');
    }
    buffer_append_byte(&json, ']');
    const rego_member members[] = {
        {VALUE_TEXT("controls"), value_string(buffer_text(&ids))},
        {VALUE_TEXT("controlsJSON"), value_string(buffer_text(&json))},
        {VALUE_TEXT("standard"), value_string(rule->level)},
        {VALUE_TEXT("version"), value_string(rule->version)},
    };
    return value_sorted_object(arena_copy(arena, members, COUNT_OF(members), sizeof *members),
                               COUNT_OF(members));
}
