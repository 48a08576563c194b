#include "webhook/server/kyverno_reply.h"

#include "engine/dialects/kyverno/kyverno.h"
#include "rego/library/ascii.h"
#include "webhook/server/finding_text.h"

static bool is_of_validating_policy(const review_finding *finding)
{
    return kind_is_validating_policy(finding->rule->owner->kind);
}

/* An error has no details, so it goes by the name that its rule was written with. */
static rego_text rule_name_of(const review_finding *finding)
{
    rego_text name = value_text_at(finding->details, "rule");
    return name.length ? name : kyverno_rule_name(finding->rule);
}

static rego_text describe(rego_arena *arena, const review_finding *finding)
{
    const char *policy = finding->rule->owner->name, *word = "failed";
    if (finding->is_error)
        word = "error: error";
    else if (value_is_true(value_field(finding->details, "error")))
        word = "error";
    rego_buffer line = {.arena = arena};
    if (is_of_validating_policy(finding))
        buffer_format(&line, "Policy %s %s: ", policy, word);
    else
        buffer_format(&line, "policy %s.%.*s: ", policy, TEXT_ARGUMENTS(rule_name_of(finding)));
    finding_write_for_requester(&line, finding);
    return buffer_text(&line);
}

static void *find_or_make(rego_table *table, rego_text key, const void *empty, size_t size)
{
    void **slot = table_slot(table, key);
    return *slot = *slot ? *slot : arena_copy(table->arena, empty, 1, size);
}

/* The texts, by policy and then by rule. */
static rego_value texts_by_policy(rego_arena *arena, const finding_vector *denials)
{
    rego_table policies = {.arena = arena};
    VECTOR_EACH(finding, denials) {
        if (is_of_validating_policy(finding))
            continue;
        rego_table *rules = find_or_make(&policies, text_of(finding->rule->owner->name),
                                         &(rego_table){.arena = arena}, sizeof *rules);
        rego_buffer *text =
            find_or_make(rules, rule_name_of(finding), &(rego_buffer){.arena = arena}, sizeof *text);
        buffer_append_string(text, text->length ? "; " : "");
        finding_write_for_requester(text, finding);
    }
    member_vector members = {0};
    TABLE_EACH(policy, &policies) {
        member_vector texts = {0};
        TABLE_EACH(rule, (const rego_table *)policy->value)
            VECTOR_PUSH(arena, &texts, {value_string(rule->key), value_string(buffer_text(rule->value))});
        VECTOR_PUSH(arena, &members,
                    {value_string(policy->key), value_object(arena, texts.items, texts.count)});
    }
    return value_object(arena, members.items, members.count);
}

/* Kyverno's YAML is never folded, like gator's, but is indented by two spaces where that has four. */
static void add_yaml(rego_arena *arena, reply_lines *lines, rego_value value)
{
    rego_buffer yaml = {.arena = arena};
    yaml_write(&yaml, value, YAML_AS_GATOR);
    for (rego_text rest = buffer_text(&yaml); rest.length;) {
        rego_text line = ascii_cut(&rest, '\n');
        if (text_take_prefix(&line, TEXT("  ")) && text_starts_with(line, TEXT("      ")))
            line = text_slice(line, 2, line.length);
        reply_add_line(arena, lines, line);
    }
    reply_add_line(arena, lines, TEXT(""));
}

void kyverno_reply_add(rego_arena *arena, admission_response *response, const review_subject *subject,
                       const kyverno_findings *findings)
{
    rego_buffer joined = {.arena = arena};
    size_t joined_count = 0;
    VECTOR_EACH(finding, &findings->denials)
        if (is_of_validating_policy(finding)) {
            buffer_append_string(&joined, joined_count++ ? "; " : "");
            buffer_append(&joined, describe(arena, finding));
        }
    if (joined_count)
        reply_add_line(arena, &response->message, buffer_text(&joined));
    if (joined_count < findings->denials.count) {
        const char *head = arena_format(
            arena, "%s\nresource %.*s/%.*s/%.*s was blocked due to the following policies \n",
            response->message.count ? "" : "\n", TEXT_ARGUMENTS(subject->type.kind),
            TEXT_ARGUMENTS(type_is_namespace(subject->type) ? TEXT("") : subject->namespace_name),
            TEXT_ARGUMENTS(subject->name));
        reply_add_line(arena, &response->message, text_of(head));
        add_yaml(arena, &response->message, texts_by_policy(arena, &findings->denials));
    }
    for (size_t i = 0; !response->message.count && i < findings->warnings.count; i++)
        reply_add_line(arena, &response->warnings, describe(arena, &findings->warnings.items[i]));
}

static bool has_loaded_version(const policy_set *set, rego_value object)
{
    resource_vector loaded = policy_set_resources_of(set, kinds_find(object));
    rego_text uid = object_metadata(object, "uid");
    VECTOR_EACH(resource, &loaded)
        if (uid.length && text_equal(object_metadata((*resource)->object, "uid"), uid))
            return true;
    return false;
}

void kyverno_reply_admit_unsupported(rego_arena *arena, admission_response *response, const policy_set *set,
                                     rego_value object, const rego_diagnostics *diagnostics)
{
    size_t unsupported_count = 0;
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        if (diagnostic->severity != SEVERITY_ERROR)
            continue;
        if (!diagnostic->code || strcmp(diagnostic->code, POLICY_UNSUPPORTED) != 0)
            return;
        unsupported_count++;
    }
    if (!unsupported_count)
        return;
    response->allowed = true;
    reply_add_line(
        arena, &response->warnings,
        TEXT("Portcullis will not run this policy: it works only for as long as Kyverno is installed"));
    if (has_loaded_version(set, object))
        reply_add_line(arena, &response->warnings,
                       TEXT("Portcullis enforces its previous version until it restarts: delete the policy "
                            "and create it again to end that"));
}
