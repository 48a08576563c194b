/* Whether a policy applies to a request, as far as its rule's scope could not say. */
#include "engine/dialects/validations/match.h"
#include "engine/review/call.h"
#include "rego/library/ascii.h"

typedef struct {
    const kind_vector *kinds;
    rego_value request;
    group_version_kind type;
    rego_text group; /* These three are the resource's. */
    rego_text version;
    rego_text plural;
    bool is_guessed; /* Nobody says what the kind's plural is. */
    rego_text subresource;
    rego_text name;
    bool is_namespaced;
    unsigned operation;
} request_facts;

static bool admits(const text_vector *list, rego_text text)
{
    return texts_include(list, text) || texts_include(list, TEXT("*"));
}

static bool names_resource(const resource_rule *rule, const request_facts *facts)
{
    VECTOR_EACH(written, &rule->resources) {
        rego_text subresource = *written, plural = ascii_cut(&subresource, '/');
        if ((text_is(subresource, "*") || text_equal(subresource, facts->subresource)) &&
            (text_is(plural, "*") || (facts->is_guessed ? plural_may_be_of(plural, facts->type.kind)
                                                        : text_equal(plural, facts->plural))))
            return admits(&rule->groups, facts->group);
    }
    return false;
}

static bool fits_but_for_version(const resource_rule *rule, const request_facts *facts)
{
    return (rule->operations & facts->operation) && names_resource(rule, facts) &&
           (rule->level == SCOPE_ANY || facts->is_namespaced == (rule->level == SCOPE_NAMESPACED)) &&
           (!rule->names.count || texts_include(&rule->names, facts->name));
}

/* Of a built-in kind only the versions in the table are served. A custom one may have any. */
static bool is_served(const request_facts *facts, rego_text version)
{
    group_version_kind type = {facts->group, version, facts->type.kind};
    const known_kind *kind = known_kinds_find(facts->kinds, type);
    type.version = TEXT("");
    return kind ? !(kind->traits & KIND_RETIRED)
                : !facts->subresource.length && !known_kinds_find(facts->kinds, type);
}

/* The version in which the rules match, or an empty text. */
static rego_text find_version(const resource_rules *rules, bool is_exact, const request_facts *facts)
{
    rego_text equivalent = TEXT("");
    VECTOR_EACH(rule, rules) {
        if (!fits_but_for_version(rule, facts))
            continue;
        if (admits(&rule->versions, facts->version))
            return facts->version;
        VECTOR_EACH(version, &rule->versions)
            if (!is_exact && !equivalent.length && is_served(facts, *version))
                equivalent = *version;
    }
    return equivalent;
}

static bool selects(const label_selector *selector, rego_value object)
{
    return object.kind == VALUE_OBJECT &&
           selector_selects(selector, value_field(value_field(object, "metadata"), "labels"));
}

typedef enum { UNMET_NOTHING, UNMET_EXCLUSION, UNMET_RULES, UNMET_LABELS, UNMET_NAMESPACE } unmet_part;

static unmet_part test_match(const resource_match *match, const request_facts *facts, rego_text *version)
{
    rego_value object = value_field(facts->request, "object");
    if (find_version(&match->excluded, match->is_exact, facts).length)
        return UNMET_EXCLUSION;
    if (match->included.count && !(*version = find_version(&match->included, match->is_exact, facts)).length)
        return UNMET_RULES;
    if (match->labels.terms.count && !selects(&match->labels, object) &&
        !selects(&match->labels, value_field(facts->request, "oldObject")))
        return UNMET_LABELS;
    return type_is_namespace(facts->type) && !selects(&match->namespace_labels, object) ? UNMET_NAMESPACE
                                                                                        : UNMET_NOTHING;
}

/* Returns NULL, or why it does not match. */
static const char *find_miss(const request_matcher *matcher, const request_facts *facts, rego_text *version)
{
#define UNMET(field)                                                                                     \
    {                                                                                                    \
        NULL, field ".excludeResourceRules has this request",                                            \
            field ".resourceRules do not have this request", field ".objectSelector does not select it", \
            field ".namespaceSelector does not select it"                                                \
    }
    static const char *const of_policy[] = UNMET("matchConstraints");
    static const char *const of_binding[] = UNMET("matchResources");
    const char *miss = of_policy[test_match(matcher->own, facts, version)];
    return miss ? miss : of_binding[test_match(matcher->narrowing, facts, &(rego_text){0})];
}

/* Otherwise a policy could keep itself from being changed, or everyone from logging in. */
static bool is_beyond_policies(const request_facts *facts)
{
    if (text_is(facts->group, "admissionregistration.k8s.io"))
        return text_contains(facts->type.kind, "AdmissionPolicy");
    return words_include(WORDS("authentication.k8s.io", "authorization.k8s.io"), facts->group);
}

static request_facts read_facts(const request_matcher *matcher, const rule_call *call)
{
    rego_value request = call->request, kind = value_field(request, "kind"),
               resource = value_field(request, "resource");
    request_facts facts = {
        .kinds = matcher->kinds,
        .request = request,
        .type = {value_text_at(kind, "group"), value_text_at(kind, "version"), value_text_at(kind, "kind")},
        .group = value_text_at(resource, "group"),
        .version = value_text_at(resource, "version"),
        .plural = value_text_at(resource, "resource"),
        .subresource = value_text_at(request, "subResource"),
        .name = value_text_at(request, "name"),
        .operation = operation_parse(value_text_at(request, "operation")),
    };
    if (!facts.type.kind.length)
        facts.type = object_type(value_field(request, "object"));
    facts.is_namespaced = !type_is_namespace(facts.type) &&
                          (value_text_at(request, "namespace").length ||
                           object_metadata(value_field(request, "object"), "namespace").length);
    if (facts.plural.length)
        return facts;
    facts.group = facts.type.group;
    facts.version = facts.type.version;
    const known_kind *known =
        known_kinds_find(matcher->kinds, (group_version_kind){facts.group, .kind = facts.type.kind});
    facts.plural = known ? known->plural : call->plural;
    facts.is_guessed = !facts.plural.length;
    facts.is_namespaced |= known && (known->traits & KIND_NAMESPACED);
    return facts;
}

static rego_value with_default(rego_arena *arena, rego_value object, const char *name, rego_value value)
{
    return object_field_is_empty(value_field(object, name))
               ? value_with(arena, object, value_string(text_of(name)), value)
               : object;
}

/* An API server's request has all of these, and a policy that reads one would fail without it. */
static rego_value complete(rego_arena *arena, const request_facts *facts, bool reads_request)
{
    rego_value request = facts->request;
    if (!value_text_at(request, "operation").length) {
        request =
            object_with(arena, request, "operation",
                        facts->operation == OPERATION_UPDATE ? VALUE_TEXT("UPDATE") : VALUE_TEXT("CREATE"));
        if (facts->operation == OPERATION_UPDATE)
            request = object_with(arena, request, "oldObject", value_field(request, "object"));
    }
    if (!reads_request)
        return request;
    rego_text plural = facts->is_guessed
                           ? text_of(arena_format(arena, "%ss", text_lower(arena, facts->type.kind).bytes))
                           : facts->plural;
    request = object_with(arena, request, "resource.group", value_string(facts->group));
    request = object_with(arena, request, "resource.version", value_string(facts->version));
    request = object_with(arena, request, "resource.resource", value_string(plural));
    request = with_default(arena, request, "requestKind", value_field(request, "kind"));
    request = with_default(arena, request, "requestResource", value_field(request, "resource"));
    request = with_default(arena, request, "dryRun", value_boolean(false));
    if (type_is_namespace(facts->type) && facts->name.length)
        request = with_default(arena, request, "namespace", value_string(facts->name));
    return with_default(arena, request, "userInfo", creation_user(arena, "", NULL, 0));
}

/* A custom resource's versions are taken to differ in nothing but their names, as they do by default. */
static rego_value convert(rule_call *call, const request_facts *facts, rego_value request, rego_text version)
{
    rego_arena *arena = call->arena;
    if (known_kinds_find(facts->kinds, (group_version_kind){facts->group, version, facts->type.kind})) {
        rule_fail(call,
                  (rule_error){.cause = arena_format(
                                   arena,
                                   "only an API server can convert this %.*s to %.*s, which the policy reads",
                                   TEXT_ARGUMENTS(facts->type.kind), TEXT_ARGUMENTS(version))});
        return value_undefined();
    }
    rego_value api_version = value_string(
        text_of(arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(facts->group), TEXT_ARGUMENTS(version))));
    request = object_with(arena, request, "object.apiVersion", api_version);
    if (value_field(request, "oldObject").kind == VALUE_OBJECT)
        request = object_with(arena, request, "oldObject.apiVersion", api_version);
    request = object_with(arena, request, "kind.version", value_string(version));
    return object_with(arena, request, "resource.version", value_string(version));
}

static bool reads_beyond_objects(const rego_paths *request)
{
    VECTOR_EACH(field, &request->fields)
        if (!text_is(field->name, "object") && !text_is(field->name, "oldObject"))
            return true;
    return request->whole || request->each;
}

rego_value match_request(const request_matcher *matcher, rule_call *call)
{
    request_facts facts = read_facts(matcher, call);
    rego_text version = facts.version;
    const char *miss = "an API server never shows this kind to a policy";
    if (!is_beyond_policies(&facts)) {
        /* An object that is no request is taken as being created, or failing that, written again as it is. */
        bool is_request = facts.operation != 0;
        facts.operation = is_request ? facts.operation : OPERATION_CREATE;
        if ((miss = find_miss(matcher, &facts, &version)) && !is_request) {
            facts.operation = OPERATION_UPDATE;
            miss = find_miss(matcher, &facts, &version) ? miss : NULL;
        }
    }
    if (miss) {
        rule_miss(call, miss);
        return value_undefined();
    }
    rego_value request = complete(call->arena, &facts, reads_beyond_objects(call->rule->reads.request));
    return text_equal(version, facts.version) ? request : convert(call, &facts, request, version);
}
