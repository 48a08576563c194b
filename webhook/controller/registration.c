#include "webhook/controller/registration.h"

#include "webhook/controller/conditions.h"
#include "webhook/controller/regions.h"

/* Scripts and dashboards look for Gatekeeper's name in denials, so every lane's ends in it. */
#define WEBHOOK_NAME "validation.gatekeeper.sh"

typedef struct {
    rego_arena *arena;
    const registration_input *input;
    cJSON *webhooks;
    route_vector routes;
    size_t region_count;
} registrant;

static void add_client(const registrant *self, cJSON *webhook, const char *path)
{
    const controller_settings *settings = self->input->settings;
    cJSON *client = compose_object(webhook, "clientConfig");
    rego_buffer bundle = {.arena = self->arena};
    base64_encode(&bundle, BASE64_STANDARD, self->input->authorities);
    if (bundle.length)
        compose_text(client, "caBundle", buffer_text(&bundle));
    if (settings->webhook_url) {
        rego_text url = text_of(settings->webhook_url);
        url.length -= text_ends_with(url, TEXT("/"));
        url.length -= text_ends_with(url, TEXT("/v1/admit")) ? strlen("/v1/admit") : 0;
        compose_string(client, "url", arena_format(self->arena, "%.*s%s", TEXT_ARGUMENTS(url), path));
        return;
    }
    cJSON *service = compose_object(client, "service");
    compose_string(service, "namespace", self->input->namespace);
    compose_string(service, "name", settings->service_name);
    compose_integer(service, "port", settings->service_port);
    compose_string(service, "path", path);
}

static void add_selector(cJSON *webhook, const match_selector *selector)
{
    static const char *const operators[] = {[SELECT_IN] = "In",
                                            [SELECT_NOT_IN] = "NotIn",
                                            [SELECT_EXISTS] = "Exists",
                                            [SELECT_DOES_NOT_EXIST] = "DoesNotExist"};
    cJSON *expressions = compose_array(compose_object(webhook, "namespaceSelector"), "matchExpressions");
    VECTOR_EACH(term, &selector->terms) {
        cJSON *expression = compose_object(expressions, NULL);
        compose_text(expression, "key", term->key);
        compose_string(expression, "operator", operators[term->test]);
        cJSON *values = term->values.count ? compose_array(expression, "values") : NULL;
        VECTOR_EACH(value, &term->values)
            compose_text(values, NULL, *value);
    }
}

static void add_condition(cJSON *conditions, const char *name, rego_text expression)
{
    cJSON *condition = compose_object(conditions, NULL);
    compose_string(condition, "name", name);
    compose_text(condition, "expression", expression);
}

typedef struct {
    const char *name;
    const char *path;
    const char *failure_policy;
    const match_selector *namespaces;
    const route_vector *routes;
} webhook_outline;

/* Returns its `matchConditions`. */
static cJSON *add_webhook(const registrant *self, webhook_outline outline)
{
    const controller_settings *settings = self->input->settings;
    cJSON *webhook = compose_object(self->webhooks, NULL);
    compose_string(webhook, "name", outline.name);
    add_client(self, webhook, outline.path);
    routes_add_rules(self->arena, webhook, outline.routes, self->input->discovery);
    compose_string(webhook, "failurePolicy", outline.failure_policy);
    compose_string(webhook, "matchPolicy", "Exact");
    add_selector(webhook, outline.namespaces);
    compose_object(webhook, "objectSelector");
    compose_string(webhook, "sideEffects", settings->emit_admission_events ? "NoneOnDryRun" : "None");
    compose_integer(webhook, "timeoutSeconds", settings->webhook_timeout / NANOSECONDS_PER_SECOND);
    COMPOSE_STRINGS(webhook, "admissionReviewVersions", "v1", "v1beta1");
    return compose_array(webhook, "matchConditions");
}

/* Cluster-scoped objects pass every namespaceSelector, so only the first region takes them. */
static cJSON *add_lane(const registrant *self, webhook_outline outline)
{
    if (self->region_count > 1)
        outline.name = arena_format(self->arena, "region-%zu.%s", self->region_count, outline.name);
    cJSON *conditions = add_webhook(self, outline);
    add_condition(conditions, "not-portcullis-itself",
                  condition_not_from(self->arena, self->input->own_user));
    if (self->region_count > 1)
        add_condition(conditions, "in-a-namespace", condition_has_namespace());
    return conditions;
}

/* Returns its condition. */
static rego_text add_closed_lane(const registrant *self, const match_selector *region,
                                 const route_vector *closed)
{
    rego_text condition = condition_fails_closed(self->arena, closed, self->input->set->parts.config, region);
    cJSON *conditions = add_lane(self, (webhook_outline){WEBHOOK_NAME, "/v1/admit", "Fail", region, closed});
    add_condition(conditions, "fails-closed", condition);
    return condition;
}

static void add_region(registrant *self, const match_selector *region, const route_vector *closed)
{
    self->region_count++;
    rego_text fails_closed = closed->count ? add_closed_lane(self, region, closed) : TEXT("");
    cJSON *conditions = add_lane(
        self, (webhook_outline){"ignore." WEBHOOK_NAME, "/v1/admit/ignore", "Ignore", region, &self->routes});
    add_condition(conditions, "has-a-policy", condition_on_route(self->arena, &self->routes));
    if (closed->count)
        add_condition(conditions, "does-not-fail-closed",
                      text_of(arena_format(self->arena, "!%.*s", TEXT_ARGUMENTS(fails_closed))));
}

/* `left_over` are the fail-closed routes whose namespaceSelectors did not fit into the regions. */
static void add_left_over(registrant *self, const match_selector *everywhere, const route_vector *left_over)
{
    bool *done = ARENA_ZEROED(self->arena, bool, left_over->count);
    for (size_t i = 0; i < left_over->count; i++) {
        if (done[i])
            continue;
        const match_selector *selector = &left_over->items[i].match->namespace_labels;
        route_vector alike = {0};
        for (size_t j = i; j < left_over->count; j++) {
            if (value_equal(left_over->items[j].match->namespace_labels.written, selector->written)) {
                VECTOR_PUSH(self->arena, &alike, left_over->items[j]);
                done[j] = true;
            }
        }
        match_selector region = region_narrow(self->arena, everywhere, selector);
        self->region_count++;
        add_closed_lane(self, &region, &alike);
    }
}

/* Nobody can slip a namespace out of review by labelling it, even while we are down. */
static void add_label_guard(const registrant *self, const match_selector *namespaces)
{
    rego_text group = TEXT(""), kind = TEXT("Namespace");
    admission_route route = {.types = {.groups = {&group, 1, 1}, .kinds = {&kind, 1, 1}},
                             .operations = OPERATION_CREATE | OPERATION_UPDATE};
    route_vector routes = {&route, 1, 1};
    cJSON *conditions = add_webhook(self, (webhook_outline){"check-ignore-label.gatekeeper.sh",
                                                            "/v1/admitlabel", "Fail", namespaces, &routes});
    add_condition(conditions, "gains-the-ignore-label", condition_gains_ignore_label());
}

rego_value registration_webhooks(rego_arena *arena, const registration_input *input)
{
    registrant self = {.arena = arena,
                       .input = input,
                       .webhooks = compose_array(compose_document(arena), "webhooks"),
                       .routes = routes_find(arena, input->set, input->server)};
    rego_text own_namespace = text_of(input->namespace);
    selector_term exemptions[] = {
        {.key = TEXT("kubernetes.io/metadata.name"), .test = SELECT_NOT_IN, .values = {&own_namespace, 1, 1}},
        {.key = TEXT(IGNORE_LABEL), .test = SELECT_DOES_NOT_EXIST},
    };
    match_selector everywhere = {.terms = {exemptions, 2, 2}};
    match_selector outside_ours = {.terms = {exemptions, 1, 1}};

    region_vector regions = {0};
    route_vector closed = {0}, left_over = {0};
    VECTOR_PUSH(arena, &regions, everywhere);
    VECTOR_EACH(route, &self.routes) {
        if (!route->fails_closed)
            continue;
        VECTOR_PUSH(arena, &closed, *route);
        if (!regions_split(arena, &regions, &route->match->namespace_labels))
            VECTOR_PUSH(arena, &left_over, *route);
    }
    VECTOR_EACH(region, &regions)
        add_region(&self, region, &closed);
    add_left_over(&self, &everywhere, &left_over);
    add_label_guard(&self, &outside_ours);
    return compose_to_value(arena, self.webhooks);
}
