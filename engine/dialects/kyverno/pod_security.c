/* The `podSecurity` rule's verdict: a Pod's findings, less those that exclusions cover. */
#include "engine/dialects/kyverno/pod_security_private.h"
#include "rego/library/wildcard.h"

static bool matches_any(const text_vector *patterns, rego_text text)
{
    VECTOR_EACH(pattern, patterns) {
        budget_tick(4);
        if (wildcard_matches(*pattern, text))
            return true;
    }
    return false;
}

/* In a `restrictedField`, a `*` stands for a whole run of digits, and for nothing else. */
static bool names_field(rego_text pattern, rego_text field)
{
    size_t at = 0;
    for (size_t i = 0; i < pattern.length; i++) {
        size_t digits = text_has_digit_at(field, at) ? text_span(field, at, "0123456789") : 0;
        if (at == field.length || pattern.bytes[i] != (digits ? '*' : field.bytes[at]))
            return false;
        at += size_max(digits, 1);
    }
    return at == field.length;
}

/* A finding with no value, such as a missing field or a volume's type, fits any `values`. */
static bool covers_value(rego_arena *arena, const text_vector *patterns, rego_value value)
{
    if (value.kind == VALUE_BOOLEAN || value.kind == VALUE_NUMBER)
        return matches_any(patterns, render_to_text(arena, value));
    if (value_text(value).length)
        return matches_any(patterns, value_text(value));
    for (size_t i = 0; i < value_count(value); i++)
        if (!matches_any(patterns, value_text(value_item_at(value, i))))
            return false;
    return true;
}

static bool covers_field(rego_arena *arena, const pod_security_exclusion *exclusion,
                         const pod_finding *finding)
{
    return !exclusion->field.length || (names_field(exclusion->field, finding->field) &&
                                        covers_value(arena, &exclusion->values, finding->value));
}

static bool covers_place(const pod_security_exclusion *exclusion, const pod_finding *finding)
{
    if (!value_is_defined(finding->container))
        return !exclusion->images.count;
    return matches_any(&exclusion->images, value_text(value_field(finding->container, "image")));
}

/* The last finding fills the gap, which gives a message Kyverno's order. */
static void withdraw(check_findings *findings, pod_finding *finding)
{
    pod_finding *last = findings->standing.items[--findings->standing.count];
    findings->standing.items[finding->position] = last;
    last->position = finding->position;
    finding->position = SIZE_MAX;
}

/* An exclusion without images also covers a field that the Pod could have set for its containers. In Kyverno
 * it does so for just one of `containers`, and so it does here. */
static void exclude_inherited(rego_arena *arena, const pod_security_exclusion *exclusion,
                              check_findings *findings)
{
    VECTOR_EACH(standing, &findings->standing) {
        pod_finding *finding = *standing;
        if (!value_is_defined(finding->value) && text_starts_with(finding->field, TEXT("spec.containers[")) &&
            covers_field(arena, exclusion, finding)) {
            withdraw(findings, finding);
            return;
        }
    }
}

static void exclude(rego_arena *arena, const pod_security_exclusion *exclusion, check_findings *findings)
{
    VECTOR_EACH(finding, &findings->all) {
        budget_tick(8);
        if (finding->position != SIZE_MAX && covers_place(exclusion, finding) &&
            covers_field(arena, exclusion, finding))
            withdraw(findings, finding);
    }
    if (!exclusion->images.count)
        exclude_inherited(arena, exclusion, findings);
}

/* Returns whether no finding is left standing. */
static bool exclude_all(rego_arena *arena, const pod_security_exclusions *exclusions, check_findings *checks)
{
    bool is_clear = true;
    for (size_t id = 0; id < CHECK_COUNT; id++) {
        for (size_t i = 0; i < exclusions->count && checks[id].standing.count; i++) {
            budget_tick(2);
            if (strcmp(exclusions->items[i]->control, pod_checks[id].control) == 0)
                exclude(arena, exclusions->items[i], &checks[id]);
        }
        is_clear &= !checks[id].standing.count;
    }
    return is_clear;
}

static void stand_all(rego_arena *arena, check_findings *findings)
{
    VECTOR_EACH(finding, &findings->all) {
        finding->position = findings->standing.count;
        VECTOR_PUSH(arena, &findings->standing, finding);
    }
}

pod_security_result pod_security_check(rego_arena *arena, const pod_security *rule, rego_text rule_name,
                                       rego_value object, const pod_security_exclusions *excepted)
{
    pod_findings findings = pod_security_find(arena, rule, object);
    if (findings.error || !findings.checks)
        return (pod_security_result){.error = findings.error, .is_allowed = !findings.error};
    for (size_t id = 0; id < CHECK_COUNT; id++)
        stand_all(arena, &findings.checks[id]);
    if (exclude_all(arena, &rule->exclusions, findings.checks))
        return (pod_security_result){.is_allowed = true};
    if (excepted && exclude_all(arena, excepted, findings.checks))
        return (pod_security_result){.is_allowed = true, .is_excepted = true};
    if (findings.checks[CHECK_RESTRICTED_SECCOMP].standing.count)
        findings.checks[CHECK_MISSING_SECCOMP].standing.count = 0;
    return (pod_security_result){.message = pod_security_message(arena, rule, rule_name, &findings),
                                 .properties = pod_security_properties(arena, rule, &findings)};
}
