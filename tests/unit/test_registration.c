/* The registration that a policy set gets. What its conditions let through is tested against a real API
 * server. */
#include "tests/unit/policy_fixture.h"
#include "webhook/controller/regions.h"
#include "webhook/controller/registration.h"

static kube_resource served[] = {
    {.group = "", .version = "v1", .name = "namespaces", .kind = "Namespace"},
    {.group = "", .version = "v1", .name = "pods", .kind = "Pod"},
    {.group = "", .version = "v1", .name = "services", .kind = "Service"},
    {.group = "apps", .version = "v1", .name = "deployments", .kind = "Deployment"},
    {.group = "batch", .version = "v1", .name = "cronjobs", .kind = "CronJob"},
    {.group = "batch", .version = "v1", .name = "jobs", .kind = "Job"},
    {.group = "example.com", .version = "v1", .name = "cacti", .kind = "Cactus"},
    {.group = "example.com", .version = "v2", .name = "cacti", .kind = "Cactus"},
};

static rego_value register_policies(rego_arena *arena, const char *yaml, server_settings server)
{
    kube_discovery discovery = {.resources = {served, COUNT_OF(served), 0}};
    controller_settings settings = {.service_name = "s", .service_port = 443, .webhook_timeout = 10000000000};
    registration_input input = {.set = fixture_load_good(arena, yaml).set,
                                .discovery = &discovery,
                                .server = &server,
                                .settings = &settings,
                                .namespace = "ours",
                                .own_user = "us"};
    return registration_webhooks(arena, &input);
}

/* Each rule as "GROUP:RESOURCE,RESOURCE:OPERATION+OPERATION", but for Gatekeeper's own groups. */
static const char *describe_rules(rego_arena *arena, rego_value webhooks, const char *name)
{
    rego_buffer out = {.arena = arena};
    rego_value rules = value_undefined();
    for (size_t i = 0; i < value_count(webhooks); i++)
        if (text_is(kube_text(value_item_at(webhooks, i), "name"), name))
            rules = value_field(value_item_at(webhooks, i), "rules");
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_value rule = value_item_at(rules, i);
        rego_text group = value_text(value_item_at(value_field(rule, "apiGroups"), 0));
        if (text_ends_with(group, TEXT(".gatekeeper.sh")))
            continue;
        buffer_format(&out, "%s%.*s", out.length ? " " : "", TEXT_ARGUMENTS(group));
        rego_value lists[] = {value_field(rule, "resources"), value_field(rule, "operations")};
        for (size_t list = 0; list < COUNT_OF(lists); list++)
            for (size_t j = 0; j < value_count(lists[list]); j++)
                buffer_format(&out, "%c%.*s", j ? ",+"[list] : ':',
                              TEXT_ARGUMENTS(value_text(value_item_at(lists[list], j))));
    }
    return buffer_string(&out);
}

#define KINDS(groups, kinds) "match: {kinds: [{apiGroups: [" groups "], kinds: [" kinds "]}]"
#define ON(groups, kinds) TEMPLATE(ALWAYS) CONSTRAINT(KINDS(groups, kinds) "}")
#define LISTING(operations) \
    TEMPLATE_WITH("v1beta1", "Rule", "rule", "", "operations: [" operations "], " REGO(ALWAYS))
#define SCOPED(action, point)                                                \
    "enforcementAction: scoped, scopedEnforcementActions: [{action: " action \
    ", enforcementPoints: [{name: " point "}]}], "
#define POD_RULES ":pods/ephemeralcontainers,pods/resize:UPDATE :pods:CREATE+UPDATE"
#define DEPLOYMENT_RULES "apps:deployments:CREATE+UPDATE"
#define SAME NULL

static const struct {
    const char *name, *policies, *closed, *open;
} rule_cases[] = {
    {"no constraints", TEMPLATE(ALWAYS), "", ""},
    {"Pods, and never their status", ON("''", "Pod"), POD_RULES, SAME},
    {"a Service's status", ON("''", "Service"), ":services/status:UPDATE :services:CREATE+UPDATE", SAME},
    {"the plural that discovery gives", ON("example.com", "Cactus"), "example.com:cacti:CREATE+UPDATE", SAME},
    {"a kind that a CRD could bring", ON("example.com", "Cactus, Fern"), "example.com:*:CREATE+UPDATE", SAME},
    {"a kind that no CRD could bring", ON("apps", "Deployment, Pod"), DEPLOYMENT_RULES, SAME},
    {"any kind of a group", ON("batch", "'*'"), "batch:*:CREATE+UPDATE", SAME},
    {"a kind in any group", ON("'*'", "Job"), "*:*:CREATE+UPDATE", SAME},
    {"scale sends Scale", ON("autoscaling", "Scale"),
     ":replicationcontrollers/scale:UPDATE "
     "apps:deployments/scale,replicasets/scale,statefulsets/scale:UPDATE",
     SAME},
    {"warn fails open", TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: warn, " KINDS("''", "Pod") "}"), "",
     POD_RULES},
    {"Ignore fails open",
     TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "name: c, annotations: {portcullis/failure-policy: Ignore}",
                                      KINDS("''", "Pod") "}"),
     "", POD_RULES},
    {"scoped to the webhook",
     TEMPLATE(ALWAYS) CONSTRAINT(SCOPED("deny", "validation.gatekeeper.sh") KINDS("''", "Pod") "}"),
     POD_RULES, SAME},
    {"scoped to audit",
     TEMPLATE(ALWAYS) CONSTRAINT(SCOPED("deny", "audit.gatekeeper.sh") KINDS("''", "Pod") "}"), "", ""},
    {"DELETE where it is listed", LISTING("DELETE") CONSTRAINT(KINDS("''", "Pod") "}"), ":pods:DELETE", SAME},
    {"CONNECT where it is listed", LISTING("CONNECT") CONSTRAINT(KINDS("''", "PodExecOptions") "}"),
     ":pods/exec:CONNECT", SAME},
    {"no CONNECT where it is not", ON("''", "PodExecOptions"), "", ""},
    {"what expands into a matched kind", ON("''", "Pod") EXPANSION("e", "apps", "Deployment", TO_PODS),
     POD_RULES " " DEPLOYMENT_RULES, SAME},
    {"what expands in two steps",
     TEMPLATE(ALWAYS) CONSTRAINT(KINDS("''", "Pod") ", source: Generated}") EXPANSION("e", "batch", "Job",
                                                                                      TO_PODS)
         EXPANSION("f", "batch", "CronJob",
                   "templateSource: spec.jobTemplate, generatedGVK: {group: batch, version: v1, kind: Job}"),
     "batch:cronjobs,jobs:CREATE+UPDATE", SAME},
    {"no expansion for source Original",
     TEMPLATE(ALWAYS) CONSTRAINT(KINDS("''", "Pod") ", source: Original}")
         EXPANSION("e", "apps", "Deployment", TO_PODS),
     POD_RULES, SAME},
    {"an expansion that softens",
     ON("''", "Pod") EXPANSION("e", "apps", "Deployment", "enforcementAction: warn, " TO_PODS), POD_RULES,
     POD_RULES " " DEPLOYMENT_RULES},
    {"an expansion that hardens",
     TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: warn, " KINDS("''", "Pod") "}")
         EXPANSION("e", "apps", "Deployment", "enforcementAction: deny, " TO_PODS),
     DEPLOYMENT_RULES, POD_RULES " " DEPLOYMENT_RULES},
};

static void test_rules(void **state)
{
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(rule_cases); i++) {
        rego_value webhooks = register_policies(*state, rule_cases[i].policies, (server_settings){0});
        failures +=
            fixture_compare(rule_cases[i].name, describe_rules(*state, webhooks, "validation.gatekeeper.sh"),
                            rule_cases[i].closed);
        failures += fixture_compare(rule_cases[i].name,
                                    describe_rules(*state, webhooks, "ignore.validation.gatekeeper.sh"),
                                    rule_cases[i].open ? rule_cases[i].open : rule_cases[i].closed);
    }
    assert_int_equal(failures, 0);
}

static void test_options_add_operations(void **state)
{
    server_settings server = {.enable_delete_operations = true, .enable_connect_operations = true};
    rego_value webhooks = register_policies(*state, ON("''", "Namespace, NodeProxyOptions"), server);
    assert_string_equal(describe_rules(*state, webhooks, "validation.gatekeeper.sh"),
                        ":namespaces:CREATE+UPDATE+DELETE :nodes/proxy:CONNECT");
}

static void test_conditions_stay_within_what_cel_parses(void **state)
{
    rego_buffer yaml = {.arena = *state};
    buffer_append_string(&yaml, TEMPLATE(ALWAYS));
    for (int i = 0; i < 1000; i++)
        buffer_format(
            &yaml, CONSTRAINT_WITH("Rule", "name: c%d", KINDS("''", "Pod") ", namespaces: [team-%d]}"), i, i);
    rego_value webhooks = register_policies(*state, buffer_string(&yaml), (server_settings){0});
    assert_string_equal(describe_rules(*state, webhooks, "validation.gatekeeper.sh"), POD_RULES);
    assert_in_range(json_encode(*state, webhooks).length, 1, 100000);
}

/* Regions, against every namespace that three labels with three values, or none, can make. */

enum { KEY_COUNT = 3, NAMESPACE_COUNT = 64 };

static rego_text words[] = {{"a", 1}, {"b", 1}, {"c", 1}};

static size_t draw(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static match_selector random_selector(rego_arena *arena, uint64_t *seed)
{
    match_selector selector = {0};
    for (size_t count = draw(seed, 4); count; count--) {
        selector_term term = {.key = words[draw(seed, KEY_COUNT)], .test = (selector_operator)draw(seed, 4)};
        if (term.test == SELECT_IN || term.test == SELECT_NOT_IN)
            term.values = (text_vector){words + draw(seed, 2), 1 + draw(seed, 2), 0};
        VECTOR_PUSH(arena, &selector.terms, term);
    }
    return selector;
}

static rego_value nth_labels(rego_arena *arena, size_t number)
{
    rego_value labels = value_empty(VALUE_OBJECT);
    for (size_t key = 0; key < KEY_COUNT; key++, number /= 4)
        if (number % 4)
            labels = value_with(arena, labels, value_string(words[key]), value_string(words[number % 4 - 1]));
    return labels;
}

static void test_each_namespace_is_in_one_region_that_knows_its_selectors(void **state)
{
    rego_arena *arena = *state;
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        region_vector regions = {0}, selectors = {0};
        VECTOR_PUSH(arena, &regions, {0});
        for (int i = 0; i < 5; i++) {
            match_selector selector = random_selector(arena, &seed);
            if (regions_split(arena, &regions, &selector))
                VECTOR_PUSH(arena, &selectors, selector);
        }
        assert_in_range(regions.count, 1, REGION_LIMIT);
        for (size_t number = 0; number < NAMESPACE_COUNT; number++) {
            rego_value labels = nth_labels(arena, number);
            size_t homes = 0;
            VECTOR_EACH(region, &regions) {
                if (!match_selects(region, labels))
                    continue;
                homes++;
                VECTOR_EACH(selector, &selectors)
                    assert_int_equal(region_is_within(region, selector), match_selects(selector, labels));
            }
            assert_int_equal(homes, 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rules),
        cmocka_unit_test(test_options_add_operations),
        cmocka_unit_test(test_conditions_stay_within_what_cel_parses),
        cmocka_unit_test(test_each_namespace_is_in_one_region_that_knows_its_selectors),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
