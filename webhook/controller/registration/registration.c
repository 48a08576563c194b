#include "webhook/controller/registration/registration.h"

#include "engine/rollout/bypass.h"
#include "webhook/controller/registration/conditions.h"
#include "webhook/controller/registration/regions.h"
#include "webhook/controller/registration/resource_rules.h"
#include "webhook/controller/registration/widening.h"
#include "webhook/server/decision.h"

/* Routes are written out three times at least, and the Config's exclusions more often. */
enum { ROUTING_BYTES = REGISTRATION_BYTES / 3, LAST_EXCLUSIONS_BYTES = 16 << 10 };

/* One attempt, with one routing. */
typedef struct {
    rego_arena *arena;
    const registration_input *input;
    const served_kinds *served;
    const admission_routing *routing;
    cJSON *webhooks;
    size_t region_count;
    size_t bytes; /* So far. */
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

static void add_selector(cJSON *webhook, const label_selector *selector)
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
    const label_selector *namespaces;
    const route_vector *routes;
} webhook_outline;

static int64_t longest_timeout(const registration_input *input)
{
    int64_t timeout_ns = input->settings->webhook_timeout;
    VECTOR_EACH(rule, &input->set->parts.rules)
        if (!input->is_mutating && (*rule)->actions[POINT_WEBHOOK])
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
    compose_string(webhook, "failurePolicy", outline.failure_policy);
    compose_string(webhook, "matchPolicy", "Exact");
    add_selector(webhook, outline.namespaces);
    compose_object(webhook, "objectSelector");
    if (self->input->is_mutating)
        compose_string(webhook, "reinvocationPolicy", "Never");
    compose_string(webhook, "sideEffects",
                   (settings->emit_admission_events || settings->runs_kyverno) && !self->input->is_mutating
                       ? "NoneOnDryRun"
                       : "None");
    compose_integer(webhook, "timeoutSeconds", longest_timeout(self->input) / NANOSECONDS_PER_SECOND);
    COMPOSE_STRINGS(webhook, "admissionReviewVersions", "v1", "v1beta1");
    return compose_array(webhook, "matchConditions");
}

static webhook_outline outline_lane(const registrant *self, bool fails_closed)
{
    if (self->input->is_mutating)
        return (webhook_outline){fails_closed ? "fail." MUTATING_WEBHOOK_NAME : MUTATING_WEBHOOK_NAME,
                                 "/v1/mutate", .failure_policy = fails_closed ? "Fail" : "Ignore"};
    return fails_closed
               ? (webhook_outline){WEBHOOK_NAME, "/v1/admit", .failure_policy = "Fail"}
               : (webhook_outline){"ignore." WEBHOOK_NAME, "/v1/admit/ignore", .failure_policy = "Ignore"};
}

/* Cluster-scoped objects pass every namespaceSelector, so only the first region takes them. */
static cJSON *add_lane(const registrant *self, bool fails_closed, const label_selector *region,
                       const route_vector *routes)
{
    webhook_outline outline = outline_lane(self, fails_closed);
    outline.namespaces = region;
    outline.routes = routes;
    if (self->region_count > 1)
        outline.name = arena_format(self->arena, "region-%zu.%s", self->region_count, outline.name);
    cJSON *conditions = add_webhook(self, outline);
    add_condition(conditions, "not-portcullis-itself",
                  condition_not_from(self->arena, self->input->own_user));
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
    for (size_t i = 0; i < left_over->count && self->bytes <= REGISTRATION_BYTES; i++) {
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

/* Nobody can slip a namespace out of review by labelling it, even while we are down. */
static void add_label_guard(registrant *self, const label_selector *namespaces)
{
    rego_text kind = TEXT("Namespace");
    request_route route = {
        .group = TEXT(""), .kinds = {&kind, 1, 1}, .operations = OPERATION_CREATE | OPERATION_UPDATE};
    route_vector routes = {&route, 1, 1};
    cJSON *conditions = add_webhook(
        self, (webhook_outline){LABEL_GUARD_WEBHOOK, "/v1/admitlabel", "Fail", namespaces, &routes});
    add_condition(conditions, "gains-the-ignore-label", condition_gains_ignore_label());
    count_last_webhook(self);
}

/* Stops once the webhooks are too large. A routing with one region never is. */
static void add_webhooks(registrant *self)
{
    rego_arena *arena = self->arena;
    rego_text own_namespace = text_of(self->input->namespace);
    selector_term exemptions[] = {
        {.key = TEXT(NAMESPACE_NAME_LABEL), .test = SELECT_NOT_IN, .values = {&own_namespace, 1, 1}},
        {.key = TEXT(IGNORE_LABEL), .test = SELECT_DOES_NOT_EXIST},
    };
    label_selector everywhere = {.terms = {exemptions, 2, 2}};
    label_selector outside_ours = {.terms = {exemptions, 1, 1}};

    region_vector regions = {0};
    route_vector left_over = {0};
    VECTOR_PUSH(arena, &regions, everywhere);
    VECTOR_EACH(route, &self->routing->closed)
        if (!regions_split(arena, &regions, &route->match.namespace_labels))
            VECTOR_PUSH(arena, &left_over, *route);
    VECTOR_EACH(region, &regions)
        if (!self->region_count || self->bytes <= REGISTRATION_BYTES)
            add_region(self, region);
    add_left_over(self, &everywhere, &left_over);
    if (!self->input->is_mutating)
        add_label_guard(self, &outside_ours);
}

/* Choosing how much to widen. */

typedef struct {
    rego_arena *arena;
    const registration_input *input;
    served_kinds served;
    route_vector open[TYPES_STEP_COUNT];
    route_vector closed[TYPES_STEP_COUNT][MATCHES_STEP_COUNT]; /* Each once it has been tried. */
    admission_routing routing;
    webhook_registration made;
} registration_search;

static route_vector routes_of_mutators(rego_arena *arena, const policy_set *set)
{
    route_vector all = {0};
    VECTOR_EACH(mutator, &set->parts.mutators)
        routes_add_for_mutator(arena, &all, set, *mutator);
    return all;
}

static route_vector routes_of_rules(rego_arena *arena, const registration_input *input)
{
    route_vector all = {0};
    /* Policies are checked as they are applied. */
    for (const resource_kind *const *kind = resource_kinds; *kind; kind++) {
        request_route route = {.group = text_of((*kind)->group),
                               .operations = OPERATION_CREATE | OPERATION_UPDATE};
        bool is_kyvernos = group_is_kyvernos(route.group);
        if (is_kyvernos) /* Its groups also hold what Kyverno writes for itself. */
            VECTOR_PUSH(arena, &route.kinds, text_of((*kind)->name));
        if (is_kyvernos ? input->settings->runs_kyverno
                        : (*kind)->standing == STANDING_LOADED && !(*kind)->is_native)
            VECTOR_PUSH(arena, &all, route);
    }
    VECTOR_EACH(rule, &input->set->parts.rules) {
        if ((*rule)->actions[POINT_WEBHOOK])
            routes_add(arena, &all, input->set, *rule, input->defaults);
        routes_add_for_warnings(arena, &all, input->set, *rule);
    }
    return all;
}

static void find_routes(registration_search *search)
{
    rego_arena *arena = search->arena;
    const registration_input *input = search->input;
    route_vector all =
        input->is_mutating ? routes_of_mutators(arena, input->set) : routes_of_rules(arena, input);
    route_vector closed = {0};
    VECTOR_EACH(route, &all) {
        if (route->fails_closed)
            VECTOR_PUSH(arena, &closed, *route);
        route->fails_closed = false;
        route->match = (rule_scope){0};
    }
    search->closed[TYPES_EXACT][MATCHES_EXACT] = widen_types(arena, &closed, TYPES_EXACT, input->discovery);
    for (types_step step = TYPES_EXACT; step < TYPES_STEP_COUNT; step++)
        all = search->open[step] = widen_types(arena, &all, step, input->discovery);
}

/* Returns whether it fits. With `insists` the registration is made all the same. */
static bool try_routing(registration_search *search, bool insists)
{
    rego_arena *arena = search->arena;
    arena_mark start = arena_save(arena);
    size_t limit = insists ? SIZE_MAX : ROUTING_BYTES;
    rego_text written = routing_write(arena, &search->routing, limit);
    registrant self = {.arena = arena,
                       .input = search->input,
                       .served = &search->served,
                       .routing = &search->routing,
                       .webhooks = compose_array(compose_document(arena), "webhooks"),
                       .bytes = json_encode(arena, value_string(written)).length};
    if (written.length <= limit)
        add_webhooks(&self);
    if (insists || (self.region_count && self.bytes <= REGISTRATION_BYTES)) {
        search->made.webhooks = compose_to_value(arena, self.webhooks);
        search->made.routing = written;
        return true;
    }
    arena_rewind(arena, start);
    search->made.is_widened = true;
    return false;
}

/* A wider open lane costs only calls, so it is tried first. */
static bool try_steps(registration_search *search, types_step types, matches_step matches)
{
    route_vector *closed = &search->closed[types][matches];
    if (matches != MATCHES_EXACT)
        *closed = widen_matches(search->arena, &search->closed[types][matches - 1], matches);
    else if (types != TYPES_EXACT)
        *closed =
            widen_types(search->arena, &search->closed[types - 1][matches], types, search->input->discovery);
    search->routing.closed = *closed;
    for (types_step open = TYPES_EXACT; open < TYPES_STEP_COUNT; open++) {
        search->routing.open = search->open[open];
        if (try_routing(search, false))
            return true;
    }
    return false;
}

/* Patterns go first, since each stands for many. */
static text_vector first_exclusions(rego_arena *arena, const text_vector *globs)
{
    text_vector kept = {0};
    size_t bytes = 0;
    for (int wants_patterns = 1; wants_patterns >= 0; wants_patterns--)
        VECTOR_EACH(glob, globs) {
            if (text_contains(*glob, "*") != wants_patterns)
                continue;
            bytes +=
                glob->length + (wants_patterns ? strlen("ns.startsWith() || ") : 0) + strlen("\\\"\\\",");
            if (bytes <= LAST_EXCLUSIONS_BYTES)
                VECTOR_PUSH(arena, &kept, *glob);
        }
    return kept;
}

static bool try_all_steps(registration_search *search)
{
    for (unsigned sum = 0; sum < TYPES_STEP_COUNT + MATCHES_STEP_COUNT; sum++)
        for (unsigned types = 0; types <= sum && types < TYPES_STEP_COUNT; types++)
            if (sum - types < MATCHES_STEP_COUNT && try_steps(search, types, sum - types))
                return true;
    return false;
}

webhook_registration registration_make(rego_arena *arena, const registration_input *input)
{
    registration_search search = {.arena = arena,
                                  .input = input,
                                  .served = resource_rules_index(arena, input->discovery),
                                  .routing.defaults = input->defaults};
    const policy_config *config = input->set->parts.config;
    if (config)
        search.routing.excluded = texts_sorted(
            arena, &config->excluded_namespaces[input->is_mutating ? PROCESS_MUTATION : PROCESS_WEBHOOK]);
    find_routes(&search);
    if (!search.open[TYPES_EXACT].count)
        return (webhook_registration){value_empty(VALUE_ARRAY),
                                      .routing = routing_write(arena, &search.routing, SIZE_MAX)};
    if (try_all_steps(&search))
        return search.made;
    search.routing.excluded = first_exclusions(arena, &search.routing.excluded);
    if (!try_all_steps(&search))
        (void)try_routing(&search, true);
    return search.made;
}
