#include "webhook/controller/audit/export_lines.h"

#include "webhook/controller/audit/log.h"

static rego_text write_line(rego_arena *arena, rego_member *fields, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (fields[i].value.kind > VALUE_NULL)
            fields[kept++] = fields[i];
    rego_buffer line = {.arena = arena};
    json_write(&line, value_object_to_write(fields, kept), (json_style){.escape_html = true});
    buffer_append_byte(&line, '\n');
    return buffer_text(&line);
}

static rego_text write_marker(rego_arena *arena, rego_text id, rego_value message)
{
    rego_member fields[] = {{VALUE_TEXT("id"), value_string(id)}, {VALUE_TEXT("message"), message}};
    return write_line(arena, fields, COUNT_OF(fields));
}

rego_text export_first_line(rego_arena *arena, rego_text id)
{
    return write_marker(arena, id, VALUE_TEXT("audit is started"));
}

rego_text export_last_line(rego_arena *arena, rego_text id)
{
    return write_marker(arena, id, VALUE_TEXT("audit is completed"));
}

static rego_value text_unless_empty(rego_text text)
{
    return text.length ? value_string(text) : value_undefined();
}

static rego_value collection_unless_empty(rego_value collection)
{
    return value_count(collection) ? collection : value_undefined();
}

rego_text export_violation_line(rego_arena *arena, rego_text id, const review_subject *subject,
                                const review_finding *violation)
{
    const policy_rule *rule = violation->rule;
    group_version_kind type = object_type(rule->owner->object);
    rego_value actions = audit_scoped_actions(arena, violation->stated_action, violation->actions);
    rego_member fields[] = {
        {VALUE_TEXT("id"), value_string(id)},
        {VALUE_TEXT("details"), type_is_secret(subject->type) ? value_undefined() : violation->details},
        {VALUE_TEXT("eventType"), VALUE_TEXT("violation_audited")},
        {VALUE_TEXT("group"), text_unless_empty(type.group)},
        {VALUE_TEXT("version"), text_unless_empty(type.version)},
        {VALUE_TEXT("kind"), value_string(text_of(rule->kind))},
        {VALUE_TEXT("name"), value_string(text_of(rule->name))},
        {VALUE_TEXT("message"), text_unless_empty(audit_short_message(arena, violation->message))},
        {VALUE_TEXT("enforcementAction"), value_string(text_of(action_name(violation->stated_action)))},
        {VALUE_TEXT("enforcementActions"), collection_unless_empty(actions)},
        {VALUE_TEXT("constraintAnnotations"),
         collection_unless_empty(audit_constraint_annotations(arena, rule))},
        {VALUE_TEXT("resourceGroup"), text_unless_empty(subject->type.group)},
        {VALUE_TEXT("resourceAPIVersion"), text_unless_empty(subject->type.version)},
        {VALUE_TEXT("resourceKind"), text_unless_empty(subject->type.kind)},
        {VALUE_TEXT("resourceNamespace"), text_unless_empty(subject->namespace_name)},
        {VALUE_TEXT("resourceName"), text_unless_empty(subject->name)},
        {VALUE_TEXT("resourceLabels"), collection_unless_empty(value_at(subject->object, "metadata.labels"))},
    };
    return write_line(arena, fields, COUNT_OF(fields));
}
