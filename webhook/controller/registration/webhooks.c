#include "webhook/controller/registration/webhooks.h"

#include "engine/rollout/bypass.h"
#include "webhook/controller/registration/conditions.h"
#include "webhook/controller/registration/direct.h"
#include "webhook/controller/registration/regions.h"

typedef struct {
    rego_arena *arena;
    const registration_input *input;
    const served_kinds *served;
    const admission_routing *routing;
    cJSON *webhooks;
    rego_table names;
    const char *prefix; /* For a name that is taken. */
    size_t region_count;
    size_t room, bytes; /* The second is so far. */
} registrant;

/* As an API server sends it, which is with an escape for each ampersand. */
static size_t stored_size(rego_text json)
{
    size_t size = json.length;
    for (size_t i = 0; i < json.length; i++)
        size += json.bytes[i] == '&' ? strlen("u0026") : 0;
    return size;
}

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

static void add_condition(cJSON *conditions, const char *name, rego_text expression)
{
    cJSON *condition = compose_object(conditions, NULL);
    compose_string(condition, "name", name);
    compose_text(condition, "expression", expression);
}

typedef struct {
    const char *name;
    const char *path;
    bool fails_closed;
    const label_selector *namespaces;
    const route_vector *routes;
    const request_filter *filter; /* Its `namespaces` are among the above. */
} webhook_outline;

static int64_t longest_timeout(const registration_input *input)
{
    int64_t timeout_ns = input->settings->webhook_timeout;
    if (input->is_mutating)
        return input->settings->mutation_timeout ? input->settings->mutation_timeout : timeout_ns;
    VECTOR_EACH(rule, &input->set->parts.rules)
        if ((*rule)->actions[POINT_WEBHOOK])
            timeout_ns = later(timeout_ns, (*rule)->timeout_ns);
    return timeout_ns;
}

/* Returns its `matchConditions`. */
static cJSON *add_webhook(const registrant *self, webhook_outline outline)
{
    const controller_settings *settings = self->input->settings;
    cJSON *webhook = compose_object(self->webhooks, NULL);
    compose_string(webhook, "name", outline.name);
    add_client(self, webhook, outline.path);
    resource_rules_add(self->arena, webhook, outline.routes, self->served);
    compose_string(webhook, "failurePolicy",
                   outline.fails_closed && !self->input->is_shadow ? "Fail" : "Ignore");
    compose_string(webhook, "matchPolicy", "Exact");
    filter_compose_selector(webhook, "namespaceSelector", outline.namespaces);
    filter_compose_selector(webhook, "objectSelector", &outline.filter->objects);
    if (self->input->is_mutating)
        compose_string(webhook, "reinvocationPolicy", settings->mutation_is_reinvoked ? "IfNeeded" : "Never");
    compose_string(webhook, "sideEffects",
                   (settings->emit_admission_events || settings->runs_kyverno) && !self->input->is_mutating
                       ? "NoneOnDryRun"
                       : "None");
    compose_integer(webhook, "timeoutSeconds", longest_timeout(self->input) / NANOSECONDS_PER_SECOND);
    COMPOSE_STRINGS(webhook, "admissionReviewVersions", "v1", "v1beta1");
    cJSON *conditions = compose_array(webhook, "matchConditions");
    VECTOR_EACH(condition, &outline.filter->conditions)
        compose_value(conditions, NULL, *condition);
    return conditions;
}

static webhook_outline outline_lane(registrant *self, bool fails_closed, const label_selector *region,
                                    const route_vector *routes)
{
    webhook_outline outline = {WEBHOOK_NAME, "/v1/admit", fails_closed, region, routes, &self->input->filter};
    if (self->input->is_mutating) {
        outline.name = fails_closed ? "fail." MUTATING_WEBHOOK_NAME : MUTATING_WEBHOOK_NAME;
        outline.path = "/v1/mutate";
    } else if (!fails_closed) {
        outline.name = "ignore." WEBHOOK_NAME;
        outline.path = "/v1/admit/ignore";
    }
    if (self->region_count > 1)
        outline.name = arena_format(self->arena, "region-%zu.%s", self->region_count, outline.name);
    if (table_get(&self->names, text_of(outline.name)))
        outline.name = arena_format(self->arena, "%s.%s", self->prefix, outline.name);
    *table_slot(&self->names, text_of(outline.name)) = self;
    return outline;
}

/* Cluster-scoped objects pass every namespaceSelector, so only the first region takes them. */
static cJSON *add_lane(registrant *self, bool fails_closed, const label_selector *region,
                       const route_vector *routes)
{
    cJSON *conditions = add_webhook(self, outline_lane(self, fails_closed, region, routes));
    add_condition(conditions, "not-portcullis-itself",
                  condition_not_from_us(self->arena, self->input->own_user));
    if (self->region_count > 1)
        add_condition(conditions, "in-a-namespace", condition_has_namespace());
    return conditions;
}

static void count_last_webhook(registrant *self)
{
    const cJSON *last = cJSON_GetArrayItem(self->webhooks, cJSON_GetArraySize(self->webhooks) - 1);
    self->bytes += stored_size(compose_to_text(self->arena, last));
}

/* Once an unusual subresource is registered, a closed route's condition must list all those that it takes.
 * Otherwise a rule on Pods would keep pods/status from the open lane, or make it fail closed. */
static route_vector with_all_subresources(const registrant *self, const route_vector *closed)
{
    bool has_unusual = false;
    VECTOR_EACH(route, &self->routing->open)
        has_unusual |= route->subresources.count > 0;
    if (!has_unusual)
        return *closed;
    route_vector routes = {0};
    VECTOR_EACH(route, closed) {
        request_route copy = *route;
        copy.subresources = resource_rules_usual(self->arena);
        VECTOR_EACH(name, &route->subresources)
            VECTOR_PUSH(self->arena, &copy.subresources, *name);
        VECTOR_PUSH(self->arena, &routes, copy);
    }
    return routes;
}

/* Returns its condition. */
static rego_text add_closed_lane(registrant *self, const label_selector *region, const route_vector *closed)
{
    route_vector routes = with_all_subresources(self, closed);
    rego_text condition =
        condition_fails_closed(self->arena, &routes, &self->routing->excluded, region,
                               self->region_count == 1 ? self->input->settings->service_account : NULL);
    cJSON *conditions = add_lane(self, true, region, closed);
    add_condition(conditions, "fails-closed", condition);
    count_last_webhook(self);
    return condition;
}

/* Outside its selector a route may still have what is at cluster scope, and a Namespace that was inside. */
static route_vector closed_routes_in(const registrant *self, const label_selector *region)
{
    route_vector routes = {0};
    VECTOR_EACH(route, &self->routing->closed)
        if (self->region_count == 1 || region_is_within(region, &route->match.namespace_labels) ||
            (route_reaches_group(route, TEXT("")) &&
             (!route->kinds.count || texts_include(&route->kinds, TEXT("Namespace")))))
            VECTOR_PUSH(self->arena, &routes, *route);
    return routes;
}

static void add_region(registrant *self, const label_selector *region)
{
    self->region_count++;
    const route_vector *open = &self->routing->open;
    route_vector closed = closed_routes_in(self, region);
    rego_text fails_closed = closed.count ? add_closed_lane(self, region, &closed) : TEXT("");
    cJSON *conditions = add_lane(self, false, region, open);
    add_condition(conditions, "has-a-policy", condition_on_route(self->arena, open));
    if (closed.count)
        add_condition(conditions, "does-not-fail-closed",
                      text_of(arena_format(self->arena, "!%.*s", TEXT_ARGUMENTS(fails_closed))));
    count_last_webhook(self);
}

/* `left_over` are the fail-closed routes whose namespaceSelectors did not fit into the regions. */
static void add_left_over(registrant *self, const label_selector *everywhere, const route_vector *left_over)
{
    bool *done = ARENA_ZEROED(self->arena, bool, left_over->count);
    for (size_t i = 0; i < left_over->count && self->bytes <= self->room; i++) {
        if (done[i])
            continue;
        const label_selector *selector = &left_over->items[i].match.namespace_labels;
        route_vector alike = {0};
        for (size_t j = i; j < left_over->count; j++) {
            const label_selector *other = &left_over->items[j].match.namespace_labels;
            if (selector_covers(selector, other) && selector_covers(other, selector)) {
                VECTOR_PUSH(self->arena, &alike, left_over->items[j]);
                done[j] = true;
            }
        }
        label_selector region = region_narrow(self->arena, everywhere, selector);
        self->region_count++;
        add_closed_lane(self, &region, &alike);
    }
}

static void add_direct_lane(registrant *self, bool fails_closed, const direct_region *region)
{
    const route_vector *routes = fails_closed ? &region->closed : &region->open;
    if (!routes->count)
        return;
    add_webhook(self, outline_lane(self, fails_closed, &region->namespaces, routes));
    count_last_webhook(self);
}

/* Nobody can slip a namespace out of review by labelling it, even while we are down. */
static void add_label_guard(registrant *self, const label_selector *namespaces)
{
    static const request_filter unfiltered;
    rego_text kind = TEXT("Namespace");
    request_route route = {
        .group = TEXT(""), .kinds = {&kind, 1, 1}, .operations = OPERATION_CREATE | OPERATION_UPDATE};
    route_vector routes = {&route, 1, 1};
    cJSON *conditions = add_webhook(self, (webhook_outline){LABEL_GUARD_WEBHOOK, "/v1/admitlabel", true,
                                                            namespaces, &routes, &unfiltered});
    add_condition(conditions, "gains-the-ignore-label", condition_gains_ignore_label());
    count_last_webhook(self);
}

/* Stops once the webhooks are too large. A routing with one region never is. */
static void add_conditional_lanes(registrant *self, const admission_routing *routing,
                                  const label_selector *everywhere, const char *prefix)
{
    if (!routing->open.count)
        return;
    rego_arena *arena = self->arena;
    self->routing = routing;
    self->prefix = prefix;
    self->region_count = 0;
    region_vector regions = {0};
    route_vector left_over = {0};
    VECTOR_PUSH(arena, &regions, *everywhere);
    VECTOR_EACH(route, &self->routing->closed)
        if (!regions_split(arena, &regions, &route->match.namespace_labels))
            VECTOR_PUSH(arena, &left_over, *route);
    VECTOR_EACH(region, &regions)
        if (!self->region_count || self->bytes <= self->room)
            add_region(self, region);
    add_left_over(self, everywhere, &left_over);
}

rego_value webhooks_make(rego_arena *arena, const webhooks_order *order)
{
    const registration_input *input = order->input;
    rego_text own_namespace = text_of(input->namespace);
    selector_term exemptions[] = {
        {.key = TEXT(NAMESPACE_NAME_LABEL), .test = SELECT_NOT_IN, .values = {&own_namespace, 1, 1}},
        {.key = TEXT(IGNORE_LABEL), .test = SELECT_DOES_NOT_EXIST},
    };
    label_selector outside_ours = {.terms = {exemptions, 1, 1}}, unexempt = {.terms = {exemptions, 2, 2}};
    label_selector everywhere = region_narrow(arena, &unexempt, &input->filter.namespaces);
    registrant self = {.arena = arena,
                       .input = input,
                       .served = order->served,
                       .webhooks = compose_array(compose_document(arena), "webhooks"),
                       .names.arena = arena,
                       .room = order->room};
    direct_order wanted = {order->routing, order->served, &everywhere, input->known_namespaces};
    direct_lanes lanes =
        order->is_direct ? direct_lanes_find(arena, &wanted) : (direct_lanes){.rest = *order->routing};
    VECTOR_EACH(region, &lanes.regions) {
        self.region_count++;
        add_direct_lane(&self, true, region);
        add_direct_lane(&self, false, region);
    }
    add_conditional_lanes(&self, &lanes.rest, &everywhere, "other");
    add_conditional_lanes(&self, &lanes.elsewhere, &lanes.unknown_namespaces, "new");
    if (!input->is_mutating)
        add_label_guard(&self, &outside_ours);
    return order->insists || self.bytes <= self.room ? compose_to_value(arena, self.webhooks)
                                                     : value_undefined();
}
