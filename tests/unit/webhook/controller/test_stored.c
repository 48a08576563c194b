/* The controller's catalog, fed by informers that the test fills by hand. */
#include "tests/support/policy_fixture.h"
#include "tests/support/stand_in.h"
#include "webhook/controller/policies/stored.h"
#include "webhook/server/policy_counts.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

/* Informers. catalog.mk has the linker send the catalog's calls here. */

STAND_IN(kube_informer_start);
STAND_IN(kube_informer_stop);
STAND_IN(kube_informer_store);
STAND_IN(kube_informer_selection);
STAND_IN(server_get_settings);
STAND_IN(server_get_metrics);
STAND_IN(policy_counts_note_load);

struct kube_informer {
    kube_selection selection;
    kube_store store;
};

static struct {
    rego_arena arena;
    rego_table informers; /* Those that run, by their resource's name. */
    size_t ingestions;
    unsigned version;
    controller_settings settings;
    controller_replica replica;
    background_loader loader;
    stored_policies *catalog;
} cluster;

kube_informer *stand_in_kube_informer_start(kube_watcher *watcher, const kube_informer_options *options)
{
    (void)watcher;
    kube_informer *informer = ARENA_NEW(&cluster.arena, kube_informer);
    informer->selection.resource = kube_resource_copy(&cluster.arena, &options->selection.resource);
    informer->store.objects.arena = &cluster.arena;
    *table_slot(&cluster.informers, text_of(informer->selection.resource.name)) = informer;
    return informer;
}

void stand_in_kube_informer_stop(kube_informer *informer)
{
    if (!informer)
        return;
    TABLE_EACH(item, &informer->store.objects)
        kube_object_release(item->value);
    (void)table_remove(&cluster.informers, text_of(informer->selection.resource.name));
}

const kube_store *stand_in_kube_informer_store(const kube_informer *informer)
{
    return &informer->store;
}

const kube_selection *stand_in_kube_informer_selection(const kube_informer *informer)
{
    return &informer->selection;
}

const server_settings *stand_in_server_get_settings(const webhook_server *server)
{
    (void)server;
    static const server_settings defaults;
    return &defaults;
}

metrics_registry *stand_in_server_get_metrics(const webhook_server *server)
{
    (void)server;
    return NULL;
}

void stand_in_policy_counts_note_load(metrics_registry *metrics, const resource_kind *kind, bool loaded,
                                      int64_t duration_ns)
{
    (void)metrics;
    (void)loaded;
    (void)duration_ns;
    cluster.ingestions += kind == &template_kind;
}

/* Driving them. */

#define TEMPLATES "constrainttemplates"
#define CRDS "customresourcedefinitions"
#define VAPS "validatingadmissionpolicies"
#define BINDINGS "validatingadmissionpolicybindings"
#define RULE_CRD "{metadata: {name: rule.constraints.gatekeeper.sh}}"
#define SAYS(message) TEMPLATE("violation[{\"msg\": \"" message "\"}] { true }")
#define CONFIG_IN(namespace, excluded)                                                                \
    "{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config, "             \
    "namespace: " namespace "}, spec: {match: [{processes: [webhook], excludedNamespaces: [" excluded \
                            "]}]}}"

static kube_store *store_of(const char *resource)
{
    kube_informer *informer = table_get(&cluster.informers, text_of(resource));
    assert_non_null(informer);
    informer->store.generation++;
    return &informer->store;
}

/* Runs the background loader's step on this thread, for a machine so busy that a load counts as slow. */
static void update(void)
{
    (void)stored_update(cluster.catalog, &cluster.arena);
    while (!STAILQ_EMPTY(&cluster.loader.queue)) {
        (void)cluster.loader.worker.step(&cluster.loader, &cluster.arena);
        (void)stored_update(cluster.catalog, &cluster.arena);
    }
}

static void list(const char *resource)
{
    store_of(resource)->synced = true;
    update();
}

static void put_value(const char *resource, rego_value value)
{
    rego_arena *arena = &cluster.arena;
    rego_value version = value_string(text_of(arena_format(arena, "%u", ++cluster.version)));
    value =
        value_with(arena, value, VALUE_TEXT("metadata"),
                   value_with(arena, value_field(value, "metadata"), VALUE_TEXT("resourceVersion"), version));
    kube_object *object = kube_object_new(value, value);
    const char *key = arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(object->namespace),
                                   object->namespace.length ? "/" : "", TEXT_ARGUMENTS(object->name));
    void **slot = table_slot(&store_of(resource)->objects, text_of(key));
    kube_object_release(*slot);
    *slot = object;
    update();
}

static void put(const char *resource, const char *yaml)
{
    put_value(resource, fixture_value(&cluster.arena, yaml));
}

static void drop(const char *resource, const char *key)
{
    kube_object_release(table_remove(&store_of(resource)->objects, text_of(key)));
    update();
}

static const char *const optional_resources[] = {"assign",    "assignimage", "assignmetadata",
                                                 "modifyset", "providers",   "exemptions"};

static void list_all_but_constraints(void)
{
    static const char *const resources[] = {TEMPLATES, CRDS,    "expansiontemplate", "configs", "syncsets",
                                            VAPS,      BINDINGS};
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        list(resources[i]);
    for (size_t i = 0; i < COUNT_OF(optional_resources); i++)
        list(optional_resources[i]);
}

static void install(const char *template)
{
    list_all_but_constraints();
    put(TEMPLATES, template);
    put(CRDS, RULE_CRD);
    list("rule");
    put("rule", CONSTRAINT(""));
}

static const policy_set *set_in_force(void)
{
    return stored_get_state(cluster.catalog)->set;
}

static void expect_verdict(const char *namespace, const char *wanted)
{
    rego_arena *arena = &cluster.arena;
    review_subject subject =
        fixture_subject(arena, arena_format(arena, POD("name: p, namespace: %s"), namespace));
    review_verdict verdict =
        engine_review(set_in_force(), NULL, arena, &subject, &(review_options){.point = POINT_WEBHOOK});
    assert_int_equal(fixture_search(namespace, fixture_describe(arena, &verdict), wanted), 0);
}

/* What the status of the stored policy with that name, or that namespace, would complain of. */
static void expect_complaint(const char *name, const char *wanted)
{
    cluster_view *view = view_new();
    stored_describe(cluster.catalog, view);
    const char *got = "no record";
    VECTOR_EACH(record, &view->records)
        if (text_is(record->object->name, name) || text_is(record->object->namespace, name))
            got = record->error ? record->error : record->lapse.cause ? record->lapse.cause : "nothing";
    int failures = fixture_search(name, got, wanted);
    view->version.destroy(&view->version);
    assert_int_equal(failures, 0);
}

static int start(void **state)
{
    (void)state;
    memset(&cluster, 0, sizeof cluster);
    cluster.informers.arena = &cluster.arena;
    cluster.settings.gatekeeper_namespace = "gatekeeper-system";
    cluster.replica.settings = &cluster.settings;
    cluster.replica.namespace = "portcullis-system";
    background_loader_prepare(&cluster.loader, NULL, &cluster.loader.worker);
    cluster.catalog = stored_new(&cluster.replica, NULL, NULL, &cluster.loader);
    put(CRDS, "{metadata: {name: exemptions.portcullis.internal}}");
    return 0;
}

static int end(void **state)
{
    (void)state;
    stored_free(cluster.catalog);
    background_loader_free(&cluster.loader);
    int left_running = (int)cluster.informers.count;
    arena_free(&cluster.arena);
    return left_running;
}

/* The tests. */

static void test_nothing_is_in_force_until_all_has_been_listed(void **state)
{
    (void)state;
    put(TEMPLATES, SAYS("first"));
    put(CRDS, RULE_CRD);
    list_all_but_constraints();
    put("rule", CONSTRAINT(""));
    assert_null(set_in_force());
    list("rule");
    expect_verdict("shop", "deny c: first");
}

static void test_a_resource_that_is_not_served_counts_as_listed(void **state)
{
    (void)state;
    list(TEMPLATES);
    list(CRDS);
    store_of("expansiontemplate")->status = store_of("configs")->status = KUBE_NOT_FOUND;
    store_of(VAPS)->error = store_of(BINDINGS)->error = "forbidden"; /* No admission depends on these. */
    for (size_t i = 0; i < COUNT_OF(optional_resources); i++)
        store_of(optional_resources[i])->status = KUBE_FORBIDDEN; /* As under a role from before they were. */
    store_of("syncsets")->status = KUBE_FORBIDDEN;
    update();
    assert_null(set_in_force());
    store_of("syncsets")->status = KUBE_NOT_FOUND;
    update();
    expect_verdict("shop", "nothing");
}

#define NATIVE(kind, name, spec)                                                                             \
    "{apiVersion: admissionregistration.k8s.io/v1, kind: " kind ", metadata: {name: " name "}, spec: {" spec \
    "}}"
#define VAP(name)                                                                     \
    NATIVE("ValidatingAdmissionPolicy", name,                                         \
           "validations: [{expression: 'false'}], matchConstraints: {resourceRules: " \
           "[{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}")
#define BINDING(policy) \
    NATIVE("ValidatingAdmissionPolicyBinding", "b", "validationActions: [Deny], policyName: " policy)

static void expect_bound(const char *policy)
{
    const rule_vector *rules = &set_in_force()->parts.rules;
    assert_string_equal(rules->count ? rules->items[0]->owner->parent->name : "nothing", policy);
}

static void test_a_binding_follows_its_policy(void **state)
{
    (void)state;
    list_all_but_constraints();
    put(BINDINGS, BINDING("first"));
    expect_bound("nothing");
    put(VAPS, VAP("first"));
    put(VAPS, VAP("second"));
    expect_bound("first");
    put(BINDINGS, BINDING("second"));
    expect_bound("second");
    drop(VAPS, "second");
    expect_bound("nothing");
    put(VAPS, VAP("second"));
    expect_bound("second");
}

static void test_a_change_of_status_loads_nothing(void **state)
{
    (void)state;
    install(SAYS("first"));
    uint64_t serial = stored_get_state(cluster.catalog)->serial;
    put(TEMPLATES, SAYS("first") "status: {created: true}\n");
    put("rule", CONSTRAINT(""));
    assert_int_equal(stored_get_state(cluster.catalog)->serial, serial);
    assert_int_equal(cluster.ingestions, 1);
}

static void test_a_new_version_of_a_template_reaches_its_constraints(void **state)
{
    (void)state;
    install(SAYS("first"));
    put(TEMPLATES, SAYS("second"));
    expect_verdict("shop", "deny c: second");
}

static void test_the_last_good_version_stays_in_force(void **state)
{
    (void)state;
    install(SAYS("first"));
    put(TEMPLATES, TEMPLATE("violation["));
    put("rule", CONSTRAINT("enforcementAction: later"));
    expect_verdict("shop", "deny c: first");
    expect_complaint("rule", "rego_parse_error");
    expect_complaint("c", "enforcementAction");
    assert_int_equal(stored_get_state(cluster.catalog)->broken.templates, 0);

    put("rule", CONSTRAINT("enforcementAction: warn"));
    expect_verdict("shop", "warn c: first");
    expect_complaint("c", "nothing");
}

static void test_a_constraint_that_never_loaded_is_in_error_where_it_matches(void **state)
{
    (void)state;
    install(TEMPLATE("violation["));
    expect_verdict("shop", "error c: its template does not load");
    assert_int_equal(stored_get_state(cluster.catalog)->broken.templates, 1);
    put("rule", CONSTRAINT("match: {namespaces: [bank]}"));
    expect_verdict("shop", "missed namespaces");

    put(TEMPLATES, SAYS("mended"));
    expect_verdict("bank", "deny c: mended");
    expect_complaint("c", "nothing");
    assert_int_equal(stored_get_state(cluster.catalog)->broken.templates, 0);
}

static void test_a_namesake_does_not_inherit_the_last_good_version(void **state)
{
    (void)state;
    install(SAYS("first"));
    put("rule", CONSTRAINT_WITH("Rule", "name: c, uid: another", "enforcementAction: later"));
    expect_verdict("shop", "error c: ");
}

static void test_what_is_deleted_or_being_deleted_stops(void **state)
{
    (void)state;
    install(SAYS("first"));
    put("rule", CONSTRAINT_WITH("Rule", "name: c, deletionTimestamp: now", ""));
    expect_verdict("shop", "nothing");
    expect_complaint("c", "no record");

    put("rule", CONSTRAINT(""));
    drop(CRDS, "rule.constraints.gatekeeper.sh");
    expect_verdict("shop", "nothing");

    put(CRDS, RULE_CRD);
    put("rule", CONSTRAINT(""));
    expect_verdict("shop", "deny c: first");
    drop(TEMPLATES, "rule");
    expect_verdict("shop", "nothing");
    assert_null(table_get(&cluster.informers, TEXT("rule")));
}

static void test_only_one_config_counts(void **state)
{
    (void)state;
    install(SAYS("first"));
    put("configs", CONFIG_IN("tenant", "shop"));
    expect_verdict("shop", "deny c: first");
    put("configs", CONFIG_IN("gatekeeper-system", "shop"));
    expect_verdict("shop", "excluded");
    put("configs", CONFIG_IN("portcullis-system", "bank"));
    expect_verdict("shop", "deny c: first");
    expect_verdict("bank", "excluded");
    expect_complaint("gatekeeper-system", "shadows it");
    expect_complaint("portcullis-system", "nothing");
    drop("configs", "portcullis-system/config");
    expect_verdict("shop", "excluded");
}

static void test_expansions_in_a_cycle_are_left_out_and_say_so(void **state)
{
    (void)state;
    list_all_but_constraints();
    put("expansiontemplate", EXPANSION("down", "apps", "Deployment", TO_PODS));
    expect_complaint("down", "nothing");
    put("expansiontemplate",
        EXPANSION("up", "''", "Pod",
                  "templateSource: spec, generatedGVK: {group: apps, version: v1, kind: Deployment}"));
    expect_complaint("down", "expansion cycle");
    assert_int_equal(set_in_force()->parts.expansions.count, 0);
}

static void test_sync_sets_name_kinds(void **state)
{
    (void)state;
    list_all_but_constraints();
    put("syncsets", "{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: s}, "
                    "spec: {gvks: [{version: v1, kind: Secret}]}}");
    const type_vector *synced = &stored_get_state(cluster.catalog)->synced;
    assert_int_equal(synced->count, 1);
    assert_true(text_is(synced->items[0].kind, "Secret"));
}

int main(void)
{
#define IN_A_CLUSTER(test_test) cmocka_unit_test_setup_teardown(test_test, start, end)
    const struct CMUnitTest tests[] = {
        IN_A_CLUSTER(test_nothing_is_in_force_until_all_has_been_listed),
        IN_A_CLUSTER(test_a_resource_that_is_not_served_counts_as_listed),
        IN_A_CLUSTER(test_a_change_of_status_loads_nothing),
        IN_A_CLUSTER(test_a_binding_follows_its_policy),
        IN_A_CLUSTER(test_a_new_version_of_a_template_reaches_its_constraints),
        IN_A_CLUSTER(test_the_last_good_version_stays_in_force),
        IN_A_CLUSTER(test_a_constraint_that_never_loaded_is_in_error_where_it_matches),
        IN_A_CLUSTER(test_a_namesake_does_not_inherit_the_last_good_version),
        IN_A_CLUSTER(test_what_is_deleted_or_being_deleted_stops),
        IN_A_CLUSTER(test_only_one_config_counts),
        IN_A_CLUSTER(test_expansions_in_a_cycle_are_left_out_and_say_so),
        IN_A_CLUSTER(test_sync_sets_name_kinds),
    };
    if (!log_start(LOG_LEVEL_SILENT))
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    log_stop();
    return failures;
}
