/* Reading a `podSecurity` rule, and the exclusions that it and a PolicyException hold. */
#include "engine/dialects/kyverno/pod_security_private.h"

enum { OLDEST_MINOR_VERSION = 19 };

static const char *const versions[] = {"v1.19", "v1.20", "v1.21", "v1.22", "v1.23",  "v1.24",
                                       "v1.25", "v1.26", "v1.27", "v1.28", "v1.29",  "v1.30",
                                       "v1.31", "v1.32", "v1.33", "v1.34", "latest", NULL};

/* Kyverno accepts an exclusion that can cover nothing, so one that a cluster stores goes on loading. */
static void report_dead(policy_loader *loader, const policy_field *field, const char *why)
{
    field_report(loader, field, loader->is_stored ? SEVERITY_WARNING : SEVERITY_ERROR, POLICY_NOT_ENFORCED,
                 "can exclude nothing: %s", why);
}

/* NULL after an error. */
static const char *read_control(policy_loader *loader, const policy_field *field)
{
    const char *names[CHECK_COUNT + 1] = {0};
    size_t count = 0;
    for (size_t id = 0; id < CHECK_COUNT; id++)
        if (*pod_checks[id].control && !words_include(names, text_of(pod_checks[id].control)))
            names[count++] = pod_checks[id].control;
    int index = field_choose(loader, field, names);
    return index < 0 ? NULL : names[index];
}

static text_vector read_patterns(policy_loader *loader, const policy_field *entry, const char *name)
{
    text_vector patterns = field_texts(loader, entry, name);
    VECTOR_EACH(pattern, &patterns)
        if (text_contains(*pattern, "{{"))
            report_dead(loader, field_member(loader, entry, name), "variables are not substituted here");
    return patterns;
}

/* The field as pod_security_fields() would list it. */
static rego_text listed_form(rego_text field)
{
    rego_text container = field;
    bool is_annotation = text_take_prefix(&container, TEXT(APPARMOR_FIELD_START)) &&
                         text_ends_with(container, TEXT("]")) && !text_is(container, "*]");
    return is_annotation ? TEXT(APPARMOR_FIELD) : field;
}

static void check_field(policy_loader *loader, const policy_field *field, const text_vector *known)
{
    rego_text text = value_text(field->value);
    for (size_t i = 0; i < text.length; i++) {
        if (text_has_digit_at(text, i)) {
            report_dead(loader, field, "write each run of digits as `*`");
            return;
        }
    }
    if (texts_include(known, listed_form(text)))
        return;
    rego_buffer why = {.arena = &loader->scratch};
    VECTOR_EACH(name, known)
        buffer_format(&why, "%s%.*s",
                      why.length ? ", " : "with this control and these images, it must be one of ",
                      TEXT_ARGUMENTS(*name));
    report_dead(loader, field, buffer_string(&why));
}

/* Whether the control exists at the level, and has such fields as the exclusion is for. */
static void check_reach(policy_loader *loader, const policy_field *entry,
                        const pod_security_exclusion *exclusion, bool is_restricted)
{
    const char *control = exclusion->control;
    bool has_images = exclusion->images.count;
    const policy_field *images = field_member(loader, entry, "images");
    text_vector known = pod_security_fields(&loader->scratch, control, is_restricted, has_images);
    if (known.count) {
        if (exclusion->field.length)
            check_field(loader, field_member(loader, entry, "restrictedField"), &known);
    } else if (!pod_security_fields(&loader->scratch, control, is_restricted, !has_images).count) {
        field_error(loader, field_member(loader, entry, "controlName"),
                    "\"%s\" is not a control of the baseline level", control);
    } else if (has_images) {
        field_error(loader, images, "must not be set, since \"%s\" is a control of the whole Pod", control);
    } else {
        field_error(loader, images, "is required, since \"%s\" is a control of containers", control);
    }
}

/* NULL after an error. */
static const pod_security_exclusion *read_exclusion(policy_loader *loader, const policy_field *entry,
                                                    bool is_restricted)
{
    size_t errors_before = loader->error_count;
    if (!field_expect(loader, entry, VALUE_OBJECT))
        return NULL;
    field_refuse_unknown(loader, entry, WORDS("controlName", "images", "restrictedField", "values"));
    pod_security_exclusion *exclusion = ARENA_NEW(loader->arena, pod_security_exclusion);
    exclusion->control = read_control(loader, field_member(loader, entry, "controlName"));
    exclusion->images = read_patterns(loader, entry, "images");
    exclusion->values = read_patterns(loader, entry, "values");
    const policy_field *field = field_typed(loader, entry, "restrictedField", VALUE_STRING);
    exclusion->field = value_text(field->value);
    if (!exclusion->control || loader->error_count != errors_before)
        return NULL;
    if (exclusion->field.length && !exclusion->values.count)
        field_error(loader, field_member(loader, entry, "values"), "is required beside restrictedField");
    if (exclusion->values.count && !exclusion->field.length)
        field_error(loader, field, "is required beside values");
    check_reach(loader, entry, exclusion, is_restricted);
    return loader->error_count == errors_before ? exclusion : NULL;
}

static pod_security_exclusions read_list(policy_loader *loader, const policy_field *list, bool is_restricted)
{
    pod_security_exclusions exclusions = {0};
    if (!field_is_set(list) || !field_expect(loader, list, VALUE_ARRAY))
        return exclusions;
    for (size_t i = 0; i < value_count(list->value); i++) {
        const pod_security_exclusion *exclusion =
            read_exclusion(loader, field_at(loader, list, i), is_restricted);
        if (exclusion)
            VECTOR_PUSH(loader->arena, &exclusions, exclusion);
    }
    return exclusions;
}

pod_security_exclusions pod_security_read_exclusions(policy_loader *loader, const policy_field *list)
{
    return read_list(loader, list, true);
}

static void read_level(policy_loader *loader, pod_security *rule, const policy_field *field)
{
    rule->level = value_text(field->value);
    rule->is_restricted = !text_is(rule->level, "baseline");

    /* Kyverno lets the level be left out, but not everything. */
    bool is_left_out = !field_is_set(field) && value_count(field->parent->value);
    if (is_left_out || text_is(rule->level, "privileged"))
        field_report(
            loader, field, SEVERITY_WARNING, NULL,
            "is neither \"baseline\" nor \"restricted\", so the restricted checks run, as in Kyverno");
    else
        (void)field_choose(loader, field, WORDS("baseline", "restricted"));
}

const pod_security *pod_security_read(policy_loader *loader, const policy_field *field)
{
    pod_security *rule = ARENA_NEW(loader->arena, pod_security);
    if (!field_expect(loader, field, VALUE_OBJECT))
        return rule;
    field_refuse_unknown(loader, field, WORDS("level", "version", "exclude"));
    read_level(loader, rule, field_member(loader, field, "level"));
    const policy_field *version = field_member(loader, field, "version");
    rule->version = value_text(version->value);
    rule->minor_version =
        OLDEST_MINOR_VERSION + (field_is_set(version) ? field_choose(loader, version, versions)
                                                      : words_find(versions, TEXT("latest")));
    rule->exclusions = read_list(loader, field_member(loader, field, "exclude"), rule->is_restricted);
    return rule;
}
