/* What Kyverno's rules said of a creation, from a verdict or from the webhook's reply in Kyverno's words. */
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/rollout/dry_run_private.h"
#include "rego/library/unicode.h"

#define BLOCKED " was blocked due to the following policies"

static rego_text join(rego_arena *arena, rego_text policy, rego_text rule)
{
    return text_of(arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(policy), TEXT_ARGUMENTS(rule)));
}

dry_run_remark dry_run_remark_of_rule(const policy_rule *rule)
{
    dry_run_remark remark = {text_of(rule->kind), text_of(rule->name),
                             .is_kyvernos = rule->owner->kind->is_kyvernos};
    if (remark.is_kyvernos && rule->owner->kind->is_namespaced)
        remark.home = object_metadata(rule->owner->object, "namespace");
    if (remark.home.length)
        remark.name = text_slice(remark.name, remark.home.length + 1, remark.name.length);
    return remark;
}

void dry_run_add_kyverno_details(rego_arena *arena, dry_run_remark *remark, const review_finding *finding)
{
    rego_text rule = value_text_at(finding->details, "rule");
    if (rule.length)
        remark->name = join(arena, text_of(finding->rule->owner->name), rule);
    remark->is_error |= value_is_true(value_field(finding->details, "error"));
}

/* Kyverno's denial does not tell a rule that failed from one that is in error, but by how its text starts. */
static bool tells_of_error(rego_text message)
{
    for (const char *const *start =
             WORDS("could not be evaluated: ", "variable substitution failed: ", "failed to evaluate ",
                   "failed to check deny conditions: ", "failed to load context");
         *start; start++)
        if (text_starts_with(message, text_of(*start)))
            return true;
    return text_starts_with(message, TEXT("validation error: ")) &&
           text_contains(message, " execution error: ");
}

static dry_run_remark of_rule(rego_arena *arena, rego_text policy, rego_text rule, rego_text message,
                              policy_action action)
{
    return (dry_run_remark){.name = join(arena, policy, rule),
                            .message = message,
                            .action = action,
                            .is_error = tells_of_error(message),
                            .is_kyvernos = true};
}

/* "Policy name failed: message", or "error". */
static bool read_policy_remark(rego_text text, policy_action action, dry_run_remark *remark)
{
    if (!text_take_prefix(&text, TEXT("Policy ")))
        return false;
    *remark = (dry_run_remark){.name = take_until(&text, TEXT(" ")), .action = action, .is_kyvernos = true};
    remark->is_error = text_take_prefix(&text, TEXT("error: "));
    bool is_whole = remark->is_error || text_take_prefix(&text, TEXT("failed: "));
    remark->message = text;
    return is_whole;
}

bool dry_run_read_kyverno_warning(rego_arena *arena, rego_text line, dry_run_remark *remark)
{
    if (!text_take_prefix(&line, TEXT("policy ")))
        return read_policy_remark(line, ACTION_WARN, remark);
    rego_text name = take_until(&line, TEXT(": "));
    size_t start = name.length; /* A policy's name has dots more often than a rule's. */
    while (start && name.bytes[start - 1] != '.')
        start--;
    if (start)
        *remark = of_rule(arena, text_slice(name, 0, start - 1), text_slice(name, start, name.length), line,
                          ACTION_WARN);
    return start > 0;
}

static bool read_policy_denials(rego_arena *arena, rego_text line, dry_run_answer *answer)
{
    dry_run_remark remark, next;
    if (!read_policy_remark(line, ACTION_DENY, &remark))
        return false;
    for (size_t at = 0; (at = text_find(remark.message, TEXT("; "), at)) != TEXT_NOT_FOUND; at++) {
        if (!read_policy_remark(text_slice(remark.message, at + 2, remark.message.length), ACTION_DENY,
                                &next))
            continue;
        remark.message.length = at;
        VECTOR_PUSH(arena, &answer->remarks, remark);
        remark = next;
        at = 0;
    }
    VECTOR_PUSH(arena, &answer->remarks, remark);
    return true;
}

/* Takes the YAML that maps each policy to its rules' texts. */
static void read_rule_denials(rego_arena *arena, rego_text *lines, dry_run_answer *answer)
{
    rego_text yaml = *lines;
    for (rego_text rest = *lines; rest.length; *lines = rest) {
        rego_text line = take_until(&rest, TEXT("\n"));
        if (line.length && line.bytes[0] != ' ' &&
            (text_contains(line, " ") || !text_ends_with(line, TEXT(":"))))
            break;
    }
    yaml.length -= lines->length;
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, false, diagnostics_new(arena));
    if (!documents_read("the denial", yaml, &reader) || !list.documents.count)
        return;
    rego_value policies = list.documents.items[0].value;
    for (size_t i = 0; i < value_count(policies); i++) {
        rego_value rules = value_item_at(policies, i);
        for (size_t j = 0; j < value_count(rules); j++)
            VECTOR_PUSH(arena, &answer->remarks,
                        of_rule(arena, value_text(value_key_at(policies, i)),
                                value_text(value_key_at(rules, j)), value_text(value_item_at(rules, j)),
                                ACTION_DENY));
    }
}

bool dry_run_read_kyverno_denials(rego_arena *arena, rego_text line, rego_text *rest, dry_run_answer *answer)
{
    if (!text_starts_with(line, TEXT("resource ")) || !text_ends_with(unicode_trim(line), TEXT(BLOCKED)))
        return read_policy_denials(arena, line, answer);
    read_rule_denials(arena, rest, answer);
    return true;
}
