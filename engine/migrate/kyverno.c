/* Kyverno's settings: its controllers' flags, and the ConfigMap that says what it leaves alone. */
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/migrate/migrate_private.h"
#include "rego/library/ascii.h"
#include "rego/library/wildcard.h"

enum { LONGEST_TIMEOUT_SECONDS = 30 };

/* Flags. */

static flag_arity arity_of(rego_text name)
{
    if (words_include(WORDS("enablePolicyException", "backgroundScan"), name))
        return TAKES_NOTHING;
    return words_include(WORDS("exceptionNamespace", "webhookTimeout"), name) ? TAKES_VALUE : TAKES_UNKNOWN;
}

static unsigned read_duties(const former_process *process)
{
    rego_text component = value_text(value_field(
        value_at(process->deployment, "spec.template.metadata.labels"), "app.kubernetes.io/component"));
    if (text_is(component, "reports-controller"))
        return DOES_AUDIT;
    bool admits = text_is(component, "admission-controller") ||
                  value_is_text(value_field(process->container, "name"), "kyverno");
    return admits ? DOES_ADMISSION : 0;
}

static void judge_flags(migration *move, const former_process *process)
{
    VECTOR_EACH(flag, &process->flags) {
        const char *subject = arena_format(move->arena, "--%.*s", TEXT_ARGUMENTS(flag->name));
        if (!words_include(WORDS("enablePolicyException", "exceptionNamespace", "webhookTimeout",
                                 "backgroundScan", "forceFailurePolicyIgnore", "protectManagedResources"),
                           flag->name))
            migration_say(move, FATE_IRRELEVANT, subject,
                          "it tunes Kyverno's own controllers, and is not carried over");
        else if (flag->unknown)
            migration_add_gap(move, subject, "its value in %s is not known: %s", process->title,
                              flag->unknown);
    }
}

static void carry_flags(migration *move, const former_process *admitting)
{
    const former_process *reporting = survey_process_for(move, DOES_AUDIT);
    const given_flag *home = arguments_find(admitting, "exceptionNamespace"),
                     *timeout = arguments_find(admitting, "webhookTimeout");
    bool has_exceptions = arguments_is_on(admitting, "enablePolicyException", false);
    if (has_exceptions && home && (text_is(home->value, "*") || can_name_namespace(home->value)))
        selector_carry(move, "--exceptionNamespace", "kyverno.exceptionNamespace", value_string(home->value));
    else if (has_exceptions)
        migration_say(
            move, FATE_DIFFERS, "--enablePolicyException",
            "it names no namespace, so no exception counts: set kyverno.exceptionNamespace if some should");
    int64_t seconds;
    if (timeout && ascii_to_integer(timeout->value, &seconds) && seconds >= 1 &&
        seconds <= LONGEST_TIMEOUT_SECONDS)
        selector_carry(move, "--webhookTimeout", "webhook.timeoutSeconds", value_integer(seconds));
    if (arguments_is_on(admitting, "forceFailurePolicyIgnore", false)) {
        migration_set(move, "webhook.failurePolicy", VALUE_TEXT("Ignore"));
        migration_say(
            move, FATE_DIFFERS, "--forceFailurePolicyIgnore",
            "it becomes webhook.failurePolicy, which a policy's own `failurePolicy: Fail` overrides");
    }
    if (arguments_is_on(admitting, "protectManagedResources", false))
        migration_say(move, FATE_LOST, "--protectManagedResources", "nothing guards what Kyverno generated");
    if (!reporting) {
        migration_set(move, "audit.enabled", value_boolean(false));
        migration_say(move, FATE_KEPT, "no reports", "as audit.enabled");
    } else if (!arguments_is_on(reporting, "backgroundScan", true)) {
        migration_say(move, FATE_DIFFERS, "--backgroundScan=false",
                      "the audit scans each policy that does not say `background: false`");
    }
}

/* The ConfigMap. */

static rego_text trimmed(rego_text text)
{
    ascii_take(&text, text_span(text, 0, " \t\r\n"));
    while (text.length && text_span(text, text.length - 1, " \t\r\n"))
        text.length--;
    return text;
}

/* Undefined if the key is not set, or after a gap. */
static rego_value read_json(migration *move, rego_value data, const char *key)
{
    rego_value value = value_undefined();
    json_error error;
    rego_text text = value_text(value_field(data, key));
    if (text.length && !json_decode(move->arena, text, &value, &error)) {
        migration_add_gap(move, key, "in Kyverno's ConfigMap it is not JSON: %s", error.message);
        return value_undefined();
    }
    return value;
}

static void carry_selectors(migration *move, rego_value data)
{
    rego_value webhooks = read_json(move, data, "webhooks");
    if (webhooks.kind == VALUE_ARRAY) /* Before Kyverno 1.13. */
        webhooks = value_get(webhooks, value_integer(0));
    split_selector namespaces = selector_split(move->arena, value_field(webhooks, "namespaceSelector"));
    VECTOR_EACH(name, &namespaces.excluded)
        selector_exclude(move, *name);
    selector_carry(move, "namespaceSelector", "webhook.namespaceSelector", namespaces.rest);
    selector_carry(move, "objectSelector", "webhook.objectSelector", value_field(webhooks, "objectSelector"));
    rego_value conditions = read_json(move, data, "matchConditions");
    if (conditions.kind == VALUE_ARRAY)
        selector_carry(move, "matchConditions", "webhook.matchConditions", conditions);
    selector_check_ignore_label(move, "namespaceSelector", value_field(webhooks, "namespaceSelector"));
}

typedef struct {
    rego_text written;
    kind_selector kind;
    rego_text namespace_name, name;
    text_vector names; /* Of all the filters that differ from it only in that. */
} resource_filter;

typedef VECTOR(resource_filter) filter_vector;

/* Each is [KIND,NAMESPACE,NAME]. A part that is left out matches only what is empty, and spaces count. */
static filter_vector read_filters(rego_arena *arena, rego_text rest)
{
    filter_vector filters = {0};
    while (ascii_cut(&rest, '['), ascii_contains(rest, ']')) {
        rego_text parts = ascii_cut(&rest, ']');
        resource_filter filter = {.written = parts};
        filter.kind = kind_selector_parse(ascii_cut(&parts, ','));
        filter.namespace_name = ascii_cut(&parts, ',');
        filter.name = parts;
        VECTOR_PUSH(arena, &filters, filter);
    }
    return filters;
}

static bool is_whole_namespace(const resource_filter *filter)
{
    return text_is(filter->kind.written, "*/*") && text_is(filter->name, "*") &&
           can_name_namespace(filter->namespace_name);
}

/* Kyverno takes a subresource for its parent's kind, which a request gives only as a plural. */
static const char *write_kind(const migration *move, const kind_selector *kind)
{
    rego_arena *arena = move->arena;
    if (!kind->subresource.length || text_is(kind->kind, "*"))
        return condition_fits_one(arena, "request.kind.kind", kind->kind);
    text_vector plurals = {0};
    VECTOR_EACH(resource, &move->discovery.resources)
        if (wildcard_matches(kind->kind, text_of(resource->kind)) &&
            wildcard_matches(kind->group, text_of(resource->group)))
            VECTOR_PUSH(arena, &plurals, text_of(resource->name));
    plurals = texts_sorted(arena, &plurals);
    return condition_fits(arena, "request.resource.resource", &plurals);
}

static const char *write_filter(const migration *move, const resource_filter *filter)
{
    rego_arena *arena = move->arena;
    const char *parts[] = {
        write_kind(move, &filter->kind),
        condition_fits_one(arena, "request.resource.group", filter->kind.group),
        condition_fits_one(arena, "request.resource.version", filter->kind.version),
        condition_fits_one(arena, REQUEST_SUBRESOURCE, filter->kind.subresource),
        condition_fits_one(arena, REQUEST_NAMESPACE, filter->namespace_name),
        condition_fits(arena, "(has(request.name) ? request.name : \"\")", &filter->names)};
    const char *test = NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        test = condition_both(arena, test, parts[i]);
    return test ? test : "true";
}

static void carry_filters(migration *move, rego_value data)
{
    rego_arena *arena = move->arena;
    filter_vector filters = read_filters(arena, value_text(value_field(data, "resourceFilters")));
    VECTOR_EACH(filter, &filters)
        if (is_whole_namespace(filter))
            selector_exclude(move, filter->namespace_name);
    text_vector excluded = texts_read(arena, migration_value(move, "excludedNamespaces")), tests = {0};
    rego_table alike = {.arena = arena};
    VECTOR_EACH(filter, &filters) {
        bool is_covered = texts_include(&excluded, filter->namespace_name);
        void **first =
            table_slot(&alike, text_slice(filter->written, 0, filter->written.length - filter->name.length));
        *first = *first ? *first : filter;
        if (!is_covered)
            VECTOR_PUSH(arena, &((resource_filter *)*first)->names, filter->name);
        migration_say(
            move, FATE_KEPT, arena_format(arena, "[%.*s]", TEXT_ARGUMENTS(filter->written)), "as %s",
            is_covered ? "excludedNamespaces" : "the condition kyvernos-filters in webhook.matchConditions");
    }
    VECTOR_EACH(filter, &filters)
        if (filter->names.count)
            VECTOR_PUSH(arena, &tests, text_of(write_filter(move, filter)));
    if (tests.count)
        selector_add_condition(move, "webhook", "kyvernos-filters", condition_none(arena, &tests));
}

/* The patterns of a list, or those after a "!", which take a requester back in. */
static text_vector read_patterns(rego_arena *arena, rego_value data, const char *key, bool negated)
{
    text_vector patterns = {0};
    for (rego_text rest = value_text(value_field(data, key)); rest.length;) {
        rego_text pattern = trimmed(ascii_cut(&rest, ','));
        if (ascii_accept(&pattern, "!") == negated && pattern.length)
            VECTOR_PUSH(arena, &patterns, trimmed(pattern));
    }
    return patterns;
}

static void add_requesters(rego_arena *arena, rego_value data, bool negated, text_vector *tests)
{
    text_vector users = read_patterns(arena, data, "excludeUsernames", negated),
                groups = read_patterns(arena, data, "excludeGroups", negated);
    const char *user = condition_fits(arena, "request.userInfo.username", &users),
               *group = condition_fits(arena, "group", &groups);
    if (users.count)
        VECTOR_PUSH(arena, tests, text_of(user ? user : "true"));
    if (groups.count)
        VECTOR_PUSH(arena, tests,
                    text_of(arena_format(
                        arena, "has(request.userInfo.groups) && request.userInfo.groups.exists(group, %s)",
                        group ? group : "true")));
}

static void carry_requesters(migration *move, rego_value data)
{
    rego_arena *arena = move->arena;
    bool takes_back_roles = false;
    for (const char *const *key = WORDS("excludeRoles", "excludeClusterRoles"); *key; key++) {
        takes_back_roles |= read_patterns(arena, data, *key, true).count > 0;
        if (read_patterns(arena, data, *key, false).count)
            migration_say(
                move, FATE_DIFFERS, *key,
                "a registration knows no roles, so these are reviewed: give the rules an `exclude`");
    }
    text_vector left_out = {0}, tests = {0};
    add_requesters(arena, data, false, &left_out);
    if (!left_out.count)
        return;
    if (takes_back_roles) {
        migration_say(
            move, FATE_DIFFERS, "the excluded users and groups",
            "some are taken back in by their roles, which a registration cannot know, so all are reviewed");
        return;
    }
    VECTOR_PUSH(arena, &tests, text_of(condition_none(arena, &left_out)));
    add_requesters(arena, data, true, &tests);
    selector_add_condition(move, "webhook", "kyvernos-users", condition_any(arena, &tests));
    migration_say(move, FATE_KEPT, "the excluded users and groups",
                  "as the condition kyvernos-users in webhook.matchConditions");
}

static void carry_config(migration *move, const former_process *admitting)
{
    rego_text name = arguments_variable(move, admitting, "INIT_CONFIG");
    rego_value data = value_field(survey_get(move, &survey_config_maps, text_of(move->report.home),
                                             name.length ? name : TEXT("kyverno")),
                                  "data");
    rego_value registry = value_field(data, "defaultRegistry");
    if (value_is_defined(registry) && !value_is_text(registry, "docker.io"))
        migration_say(move, FATE_LOST, "defaultRegistry",
                      "to Portcullis an image that names no registry is in docker.io");
    move->topic = TOPIC_REQUESTS;
    carry_selectors(move, data);
    carry_filters(move, data);
    carry_requesters(move, data);
    migration_say(move, FATE_DIFFERS, "the namespace " OWN_NAMESPACE,
                  "it is never reviewed, so let only administrators create Pods there");
}

void kyverno_carry(migration *move)
{
    VECTOR_EACH(process, &move->processes) {
        process->duties = read_duties(process);
        arguments_read(move, process, arity_of);
        judge_flags(move, process);
    }
    const former_process *admitting = survey_process_for(move, DOES_ADMISSION);
    migration_set(move, "kyverno.enabled", value_boolean(true));
    if (!admitting) {
        migration_add_gap(move, "Kyverno's admission controller", "no Deployment in %s runs it",
                          move->report.home);
        return;
    }
    carry_flags(move, admitting);
    carry_config(move, admitting);
}
