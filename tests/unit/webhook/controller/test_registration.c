/* The registration that a policy set gets. What its conditions let through is tested against a real API
 * server. */
#include "tests/support/policy_fixture.h"
#include "webhook/controller/registration/regions.h"
#include "webhook/controller/registration/registration.h"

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

static webhook_registration register_policies(rego_arena *arena, const char *yaml, unsigned extra_operations)
{
    kube_discovery discovery = {.resources = {served, COUNT_OF(served), 0}};
    controller_settings settings = {
        .service_name = "s", .service_account = "us", .service_port = 443, .webhook_timeout = 10000000000};
    registration_input input = {.set = fixture_load_good(arena, yaml).set,
                                .discovery = &discovery,
                                .defaults = {true, extra_operations},
                                .settings = &settings,
                                .namespace = "ours",
                                .own_user = "us"};
    return registration_make(arena, &input);
}

/* Each rule as "GROUP:RESOURCE,RESOURCE:OPERATION+OPERATION", but for Gatekeeper's own groups. */
static const char *describe_rules(rego_arena *arena, rego_value webhooks, const char *name)
{
    rego_buffer out = {.arena = arena};
    rego_value rules = value_undefined();
    for (size_t i = 0; i < value_count(webhooks); i++)
        if (text_is(value_text_at(value_item_at(webhooks, i), "name"), name))
            rules = value_field(value_item_at(webhooks, i), "rules");
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_value rule = value_item_at(rules, i);
        rego_text group = value_text(value_item_at(value_field(rule, "apiGroups"), 0));
        if (kinds_are_loaded_from(group, true))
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
#define JOB_RULES "batch:cronjobs,jobs:CREATE+UPDATE"
#define WITH_WORKLOADS POD_RULES " " DEPLOYMENT_RULES " " JOB_RULES
#define SAME NULL

static const struct {
    const char *name, *policies, *closed, *open;
} rule_cases[] = {
    {"no constraints", TEMPLATE(ALWAYS), "", ""},
    {"Pods, and never their status; workloads only fail open", ON("''", "Pod"), POD_RULES, WITH_WORKLOADS},
    {"dryrun warns of no workload",
     TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: dryrun, " KINDS("''", "Pod") "}"), "", POD_RULES},
    {"a Service's status", ON("''", "Service"), ":services/status:UPDATE :services:CREATE+UPDATE", SAME},
    {"the plural that discovery gives", ON("example.com", "Cactus"), "example.com:cacti:CREATE+UPDATE", SAME},
    {"a kind that a CRD could bring", ON("example.com", "Cactus, Fern"), "example.com:*:CREATE+UPDATE", SAME},
    {"a kind that no CRD could bring", ON("apps", "Deployment, Pod"), DEPLOYMENT_RULES, SAME},
    {"any kind of a group", ON("batch", "'*'"), "batch:*:CREATE+UPDATE", SAME},
    {"a kind in any group", ON("'*'", "Job"), "*:*:CREATE+UPDATE", SAME},
    {"scale sends Scale", ON("autoscaling", "Scale"), "*:*/scale:UPDATE", SAME},
    {"warn fails open", TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: warn, " KINDS("''", "Pod") "}"), "",
     WITH_WORKLOADS},
    {"Ignore fails open",
     TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "name: c, annotations: {portcullis/failure-policy: Ignore}",
                                      KINDS("''", "Pod") "}"),
     "", WITH_WORKLOADS},
    {"scoped to the webhook",
     TEMPLATE(ALWAYS) CONSTRAINT(SCOPED("deny", "validation.gatekeeper.sh") KINDS("''", "Pod") "}"),
     POD_RULES, WITH_WORKLOADS},
    {"scoped to audit",
     TEMPLATE(ALWAYS) CONSTRAINT(SCOPED("deny", "audit.gatekeeper.sh") KINDS("''", "Pod") "}"), "", ""},
    {"DELETE where it is listed", LISTING("DELETE") CONSTRAINT(KINDS("''", "Pod") "}"), ":pods:DELETE", SAME},
    {"CONNECT where it is listed", LISTING("CONNECT") CONSTRAINT(KINDS("''", "PodExecOptions") "}"),
     ":pods/exec:CONNECT", SAME},
    {"no CONNECT where it is not", ON("''", "PodExecOptions"), "", ""},
    {"what expands into a matched kind", ON("''", "Pod") EXPANSION("e", "apps", "Deployment", TO_PODS),
     POD_RULES " " DEPLOYMENT_RULES, WITH_WORKLOADS},
    {"what expands in two steps",
     TEMPLATE(ALWAYS) CONSTRAINT(KINDS("''", "Pod") ", source: Generated}") EXPANSION("e", "batch", "Job",
                                                                                      TO_PODS)
         EXPANSION("f", "batch", "CronJob",
                   "templateSource: spec.jobTemplate, generatedGVK: {group: batch, version: v1, kind: Job}"),
     "batch:cronjobs,jobs:CREATE+UPDATE", SAME},
    {"no expansion for source Original",
     TEMPLATE(ALWAYS) CONSTRAINT(KINDS("''", "Pod") ", source: Original}")
         EXPANSION("e", "apps", "Deployment", TO_PODS),
     POD_RULES, POD_RULES " " JOB_RULES},
    {"an expansion that softens",
     ON("''", "Pod") EXPANSION("e", "apps", "Deployment", "enforcementAction: warn, " TO_PODS), POD_RULES,
     WITH_WORKLOADS},
    {"an expansion that hardens",
     TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: warn, " KINDS("''", "Pod") "}")
         EXPANSION("e", "apps", "Deployment", "enforcementAction: deny, " TO_PODS),
     DEPLOYMENT_RULES, WITH_WORKLOADS},
};

static void test_rules(void **state)
{
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(rule_cases); i++) {
        rego_value webhooks = register_policies(*state, rule_cases[i].policies, 0).webhooks;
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
    rego_value webhooks = register_policies(*state, ON("''", "Namespace, NodeProxyOptions"),
                                            OPERATION_DELETE | OPERATION_CONNECT)
                              .webhooks;
    assert_string_equal(describe_rules(*state, webhooks, "validation.gatekeeper.sh"),
                        ":namespaces:CREATE+UPDATE+DELETE :nodes/proxy:CONNECT");
}

#define OF_PODS KINDS("''", "Pod") ", excludedNamespaces: [network], "

/* Each `#` stands for the constraint's number. */
static const struct {
    const char *match, *kept;
    int count;
    bool is_widened;
} crowds[] = {
    {OF_PODS "namespaceSelector: {matchLabels: {tenant: t#}}}", "t299", 300, false},
    {OF_PODS "namespaceSelector: {matchLabels: {env: live, tenant: t#}}}", "t299", 300, false},
    {OF_PODS "namespaces: [team-#]}", "team-999", 1000, false},
    {OF_PODS "namespaces: [team-of-a-long-name-#]}", "team-of-a-long-name-*", 3000, true},
    {OF_PODS "namespaceSelector: {matchLabels: {tenant: a-tenant-of-a-long-name-#}}}", "tenant", 2000, true},
    {OF_PODS "namespaceSelector: {matchLabels: {key-#: a}}}", "Pod", 2000, true},
    {OF_PODS "namespaces: [team-#], labelSelector: {matchLabels: {app: app-#}}}", "app", 2000, true},
    {KINDS("''", "Pod") ", excludedNamespaces: [network, own-#]}", "Pod", 2000, true},
    {KINDS("g#.example.com", "Kind#") ", excludedNamespaces: [network]}", CUSTOM_GROUPS, 1100, true},
    {KINDS("'*'", "Node, AKindOfALongName#") ", excludedNamespaces: [network]}", "Node", 3000, true},
    {KINDS("g#.k8s.io",
           "Kind#") ", excludedNamespaces: [network], namespaceSelector: {matchLabels: {k#: a}}}",
     ANY_GROUP, 2000, true},
};

static void write_numbered(rego_buffer *out, const char *pattern, int number)
{
    for (; *pattern; pattern++)
        if (*pattern == '#')
            buffer_append_integer(out, number);
        else
            buffer_append_byte(out, *pattern);
}

static void assert_is_small(rego_arena *arena, webhook_registration made)
{
    assert_in_range(json_encode(arena, made.webhooks).length + made.routing.length, 1, REGISTRATION_BYTES);
}

static void test_it_stays_small_and_keeps_its_exclusions(void **state)
{
    rego_arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(crowds); i++, arena_reset(arena)) {
        rego_buffer yaml = {.arena = arena};
        buffer_append_string(&yaml, TEMPLATE(ALWAYS)
                                        CONFIG("match: [{excludedNamespaces: [spared], processes: ['*']}]"));
        for (int number = 0; number < crowds[i].count; number++)
            write_numbered(&yaml,
                           arena_format(arena, CONSTRAINT_WITH("Rule", "name: c#", "%s"), crowds[i].match),
                           number);
        webhook_registration made = register_policies(arena, buffer_string(&yaml), 0);
        assert_is_small(arena, made);
        assert_int_equal(made.is_widened, crowds[i].is_widened);
        rego_value routing;
        assert_true(json_decode(arena, made.routing, &routing, NULL));
        rego_text closed = json_encode(arena, value_field(routing, "closed"));
        assert_true(text_contains(closed, arena_format(arena, "\"%s\"", crowds[i].kept)));
        rego_text condition =
            json_encode(arena, value_field(value_item_at(made.webhooks, 0), "matchConditions"));
        assert_true(text_contains(condition, "network") && text_contains(condition, "spared") &&
                    text_contains(condition, "kube-system"));
    }
}

static void test_a_config_too_long_to_register_keeps_its_patterns(void **state)
{
    rego_buffer names = {.arena = *state};
    for (int number = 0; number < 20000; number++)
        write_numbered(&names, "namespace-#, ", number);
    const char *yaml = arena_format(
        *state, ON("''", "Pod") CONFIG("match: [{excludedNamespaces: [%s 'z-*'], processes: ['*']}]"),
        buffer_string(&names));
    webhook_registration made = register_policies(*state, yaml, 0);
    assert_is_small(*state, made);
    assert_true(text_contains(made.routing, "\"z-*\""));
    assert_string_equal(describe_rules(*state, made.webhooks, "validation.gatekeeper.sh"), POD_RULES);
}

/* Regions, against every namespace that three labels with three values, or none, can make. */

enum { KEY_COUNT = 3, NAMESPACE_COUNT = 64 };

static rego_text words[] = {{"a", 1}, {"b", 1}, {"c", 1}};

static size_t draw(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static label_selector random_selector(rego_arena *arena, uint64_t *seed)
{
    label_selector selector = {0};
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
            label_selector selector = random_selector(arena, &seed);
            if (regions_split(arena, &regions, &selector))
                VECTOR_PUSH(arena, &selectors, selector);
        }
        assert_in_range(regions.count, 1, REGION_LIMIT);
        for (size_t number = 0; number < NAMESPACE_COUNT; number++) {
            rego_value labels = nth_labels(arena, number);
            size_t homes = 0;
            VECTOR_EACH(region, &regions) {
                if (!selector_selects(region, labels))
                    continue;
                homes++;
                VECTOR_EACH(selector, &selectors)
                    assert_int_equal(region_is_within(region, selector), selector_selects(selector, labels));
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
        cmocka_unit_test(test_it_stays_small_and_keeps_its_exclusions),
        cmocka_unit_test(test_a_config_too_long_to_register_keeps_its_patterns),
        cmocka_unit_test(test_each_namespace_is_in_one_region_that_knows_its_selectors),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
