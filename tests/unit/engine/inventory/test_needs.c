/* Which resources are watched for the inventory that a constraint reads. */
#include "engine/inventory/needs.h"
#include "tests/support/policy_fixture.h"

#define SERVED(in, at, plural, named, best)                                                     \
    {                                                                                           \
        .group = (in), .version = (at), .name = (plural), .kind = (named), .preferred = (best), \
        .verbs = KUBE_CAN_LIST                                                                  \
    }

static kube_resource served[] = {
    SERVED("", "v1", "secrets", "Secret", true),
    SERVED("", "v1", "services", "Service", true),
    SERVED("apps", "v1", "deployments", "Deployment", true),
    SERVED("apps", "v1", "statefulsets", "StatefulSet", true),
    SERVED("autoscaling", "v2", "scalers", "Scaler", true),
    SERVED("autoscaling", "v1", "scalers", "Scaler", false),
    SERVED("example.com", "v1", "services", "Service", true),
    SERVED("example.com", "v1", "cacti", "Cactus", true),
    {.group = "", .version = "v1", .name = "bindings", .kind = "Binding", .preferred = true},
};

#define PRODUCT(groups, versions, kinds) \
    "{\"groups\": [" groups "], \"versions\": [" versions "], \"kinds\": [" kinds "]}"
#define SYNCED(group, version, kind) "{group: '" group "', version: " version ", kind: " kind "}"

static const struct {
    const char *name, *reference, *annotation, *synced, *want;
} cases[] = {
    {"named in full", "[\"apps/v1\"].Deployment", "", "", "apps/v1 deployments;"},
    {"not served is empty", "[\"apps/v9\"].Deployment", "", "", ""},
    {"a broken aggregated API is not empty", "[\"broken.example.com/v1\"].Thing", "", "",
     "cannot tell what broken.example.com/v1 serves: down"},
    {"not listable", ".v1.Binding", "", "", "it reads bindings, which cannot be listed"},
    {"the built-in kind of that name", "[_].Service", "", "", "v1 services;"},
    {"its preferred version only", "[_].Scaler", "", "", "autoscaling/v2 scalers;"},
    {"a synced kind before the built-in one", "[_].Service", "", SYNCED("example.com", "v1", "Service"),
     "example.com/v1 services;"},
    {"the annotation before the built-in one", "[_].Service",
     "\"[[" PRODUCT("\"example.com\"", "\"v1\"", "\"Service\"") "]]\"", "", "example.com/v1 services;"},
    {"one served version of an alternative", "[_].Scaler",
     "[[" PRODUCT("\"gone\", \"autoscaling\"", "\"v0\", \"v1\", \"v2\"", "\"Scaler\"") "]]", "",
     "autoscaling/v1 scalers;"},
    {"every served alternative", "[_][_]",
     "[[" PRODUCT("\"apps\"", "\"v1\"", "\"Deployment\"") ", " PRODUCT("\"apps\"", "\"v1\"",
                                                                       "\"StatefulSet\"") "]]",
     "", "apps/v1 deployments;apps/v1 statefulsets;"},
    {"no served alternative is empty", "[_][_]", "[[" PRODUCT("\"gone\"", "\"v1\"", "\"Thing\"") "]]", "",
     ""},
    {"an annotation that is no JSON", "[_][_]", "[[", "", "annotation is not a JSON list"},
    {"never everything", "[_][_]", "", "", "cannot tell which kinds it reads"},
    {"a named kind beside the whole inventory", ".v1.Service[_]; json.marshal(data.inventory); input.review",
     "", SYNCED("apps", "v1", "Deployment"), "apps/v1 deployments;v1 services;"},
    {"a custom kind is not guessed", "[_].Cactus", "", "", "cannot tell which apiVersion of Cactus it reads"},
    {"Secrets", ".v1.Secret", "", "", "only when a Config or SyncSet names them"},
    {"Secrets by annotation", "[_][_]", "[[" PRODUCT("\"\"", "\"v1\"", "\"Secret\"") "]]", "",
     "only when a Config or SyncSet names them"},
    {"Secrets that are synced", ".v1.Secret", "", SYNCED("", "v1", "Secret"), "v1 secrets;"},
};

#define READER                                                                                               \
    TEMPLATE_WITH("v1beta1", "Rule", "rule, annotations: {metadata.gatekeeper.sh/requires-sync-data: '%s'}", \
                  "", REGO("violation[{\"msg\": name}] { data.inventory.namespace[_]%s[name] }"))            \
    CONSTRAINT("") CONFIG("sync: {syncOnly: [%s]}")

static void test_resolution(void **state)
{
    rego_arena *arena = *state;
    kube_discovery_gap gap = {"broken.example.com", "v1", "down"};
    kube_discovery discovery = {.resources = {served, COUNT_OF(served), 0}, .gaps = {&gap, 1, 0}};
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *yaml =
            arena_format(arena, READER, cases[i].annotation, cases[i].reference, cases[i].synced);
        const policy_parts *parts = &fixture_load_good(arena, yaml).set->parts;
        type_vector synced = {parts->config->synced.items, parts->config->synced.count, 0};
        inventory_sources sources = needs_resolve(arena, parts->rules.items[0], &synced, &discovery);
        rego_buffer got = {.arena = arena};
        VECTOR_EACH(resource, &sources.resources)
            buffer_format(&got, "%s %s;", kube_api_version(arena, *resource), (*resource)->name);
        if (sources.gap && *cases[i].want && !strchr(cases[i].want, ';'))
            failures += fixture_search(cases[i].name, sources.gap, cases[i].want);
        else
            failures += fixture_compare(cases[i].name, sources.gap ? sources.gap : buffer_string(&got),
                                        cases[i].want);
    }
    assert_int_equal(failures, 0);
}

static const struct {
    const char *name, *held, *wanted;
    bool kept;
} keeping_cases[] = {
    {"a part of what is whole", "namespace.*.v1.Pod.*.spec", "namespace.*.v1.Pod.*.spec.containers", true},
    {"another field", "namespace.*.v1.Pod.*.spec", "namespace.*.v1.Pod.*.status", false},
    {"one namespace of all", "namespace.*.*.Pod", "namespace.shop.v1.Pod", true},
    {"another namespace", "namespace.bank.v1.Pod", "namespace.shop.v1.Pod", false},
    {"all namespaces from one", "namespace.shop.v1.Pod", "namespace.*.v1.Pod", false},
    {"the other scope", "namespace.*.v1.Pod", "cluster.v1.Pod", false},
    {"another kind does not matter", "namespace.*.v1.Pod", "namespace.*.v1.Service", true},
};

static void test_what_was_kept_of_pods(void **state)
{
    for (size_t i = 0; i < COUNT_OF(keeping_cases); i++)
        if (needs_are_kept(paths_add(*state, NULL, keeping_cases[i].held),
                           paths_add(*state, NULL, keeping_cases[i].wanted), TEXT("v1"),
                           TEXT("Pod")) != keeping_cases[i].kept)
            fail_msg("%s", keeping_cases[i].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_resolution),
                                       cmocka_unit_test(test_what_was_kept_of_pods)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
