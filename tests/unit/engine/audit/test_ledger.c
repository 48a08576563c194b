/* The incremental audit: what each kind of change redoes, and that the result is always a fresh audit's. */
#include "engine/audit/ledger.h"
#include "rego/formats/json.h"
#include "tests/support/policy_fixture.h"

#include <stdlib.h>

#define NAMED_TEMPLATE(kind, name, rules) TEMPLATE_WITH("v1beta1", kind, name, "", REGO(rules))
#define OF_KIND(kind) "kinds: [{apiGroups: [\"\"], kinds: [" kind "]}]"

static const char templates[] = NAMED_TEMPLATE(
    "Colour", "colour",
    "violation[{\"msg\": c}] { c := input.review.object.metadata.labels.colour; c == "
    "input.parameters.shunned }") NAMED_TEMPLATE("Unique", "unique",
                                                 "violation[{\"msg\": name}] { o := input.review.object; "
                                                 "other := data.inventory.namespace[_].v1.Service[name]; "
                                                 "other.spec.port == o.spec.port; name != o.metadata.name }")
    NAMED_TEMPLATE("Homely", "homely",
                   "violation[{\"msg\": m}] { m := input.review.namespaceObject.metadata.annotations.mood }")
        NAMED_TEMPLATE("Torn", "torn",
                       "x = 1 { true }\n\n    x = 2 { input.review.object.metadata.labels.colour == \"blue\" "
                       "}\n\n    violation[{\"msg\": \"no\"}] { x == 3 }");

/* The first cannot be a join. The second reads the clock. */
static const char more_templates[] =
    NAMED_TEMPLATE("Highest", "highest",
                   "violation[{\"msg\": name}] { other := data.inventory.namespace.n1.v1.Service[name]; "
                   "other.spec.port > input.review.object.spec.port + 6 }")
        NAMED_TEMPLATE("Timely", "timely", "violation[{\"msg\": \"early\"}] { time.now_ns() < 0 }");

#define EXEMPTION(match, second)                                                                            \
    "---\n{apiVersion: portcullis.internal/v1, kind: Exemption, metadata: {name: grace}, spec: {policies: " \
    "[{kind: Colour, name: red}], owner: a, reason: b, expires: \"1970-01-01T00:00:0" second                \
    "Z\", match: " match "}}\n"

/* A slot holds one of its variants at a time, or nothing. */
enum { RED, SELECTIVE, UNIQUE, HOMELY, TORN, EXPANDING, EXCLUDING, EXEMPTING, SCANNING, SLOT_COUNT };

static const char *const variants[SLOT_COUNT][2] = {
    {CONSTRAINT_WITH("Colour", "name: red", "parameters: {shunned: red}, match: {" OF_KIND("Pod") "}"),
     CONSTRAINT_WITH(
         "Colour", "name: red",
         "parameters: {shunned: green}, enforcementAction: warn, match: {" OF_KIND("Pod, Service") "}")},
    {CONSTRAINT_WITH("Colour", "name: strict",
                     "parameters: {shunned: blue}, match: {" OF_KIND(
                         "Pod") ", namespaceSelector: {matchLabels: {colour: red}}}"),
     CONSTRAINT_WITH(
         "Colour", "name: strict",
         "parameters: {shunned: green}, match: {namespaceSelector: {matchLabels: {colour: blue}}}")},
    {CONSTRAINT_WITH("Unique", "name: unique", "match: {" OF_KIND("Service") "}"),
     CONSTRAINT_WITH("Unique", "name: unique", "enforcementAction: dryrun")},
    {CONSTRAINT_WITH("Homely", "name: homely", "match: {" OF_KIND("Service") "}"),
     CONSTRAINT_WITH("Homely", "name: homely", "")},
    {CONSTRAINT_WITH("Torn", "name: torn", "match: {namespaces: [n1]}"),
     CONSTRAINT_WITH("Torn", "name: torn",
                     "enforcementAction: scoped, scopedEnforcementActions: [{action: deny, "
                     "enforcementPoints: [{name: validation.gatekeeper.sh}]}]")},
    {EXPANSION("pods", "apps", "Deployment", TO_PODS),
     EXPANSION("pods", "apps", "Deployment", TO_PODS ", enforcementAction: warn")},
    {CONFIG("match: [{excludedNamespaces: [n0], processes: [audit]}]"),
     CONFIG("match: [{excludedNamespaces: [n2], processes: [audit]}]")},
    {EXEMPTION("{namespaces: [n3]}", "2"),
     EXEMPTION("{namespaceSelector: {matchLabels: {colour: blue}}}", "3")},
    {CONSTRAINT_WITH("Highest", "name: highest", "match: {namespaces: [n2]}"),
     CONSTRAINT_WITH("Highest", "name: highest", "match: {" OF_KIND("Service") "}")},
};

enum {
    POD_KIND,
    SERVICE_KIND,
    DEPLOYMENT_KIND,
    NAMESPACE_KIND,
    KIND_COUNT,
    NAMESPACE_COUNT = 4,
    NAME_COUNT = 40
};

typedef struct {
    rego_arena *arena;
    audit_ledger *ledger;
    inventory_store *store;
    const policy_set *set;
    const char *slots[SLOT_COUNT];
    kube_object *objects[KIND_COUNT][NAME_COUNT];
    int64_t now;
    atomic_size_t new_count, pass_count;
} world;

static void count_finding(void *context, const review_subject *subject, const review_finding *result,
                          bool is_new, bool in_pass)
{
    (void)subject, (void)result;
    world *w = context;
    w->new_count += is_new;
    w->pass_count += in_pass;
}

/* Each document is always at the same line of a file, so those that do not change are not loaded again. */
static void load_policies(world *w)
{
    rego_arena arena = {0};
    document_list list = {.arena = &arena};
    rego_diagnostics diagnostics = {0};
    document_reader reader = document_list_reader(&list, false, &diagnostics);
    assert_true(documents_read("p.yaml", text_of(templates), &reader));
    assert_true(documents_read("q.yaml", text_of(more_templates), &reader));
    for (size_t i = 0; i < SLOT_COUNT; i++)
        assert_true(!w->slots[i] || documents_read("p.yaml", text_of(w->slots[i]), &reader));
    const policy_set *set = policy_load(list.documents.items, list.documents.count,
                                        &(policy_load_options){.previous = w->set}, &diagnostics);
    if (!set)
        fail_msg("%s", diagnostics.list.items[diagnostics.list.count - 1].message);
    policy_set_release(w->set);
    w->set = set;
    inventory_store_index(w->store, set);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
}

static void choose(world *w, size_t slot, const char *variant)
{
    w->slots[slot] = variant;
    load_policies(w);
}

static void remove_object(world *w, size_t kind, size_t number)
{
    kube_object **slot = &w->objects[kind][number];
    if (!*slot)
        return;
    ledger_remove(w->ledger, *slot);
    inventory_remove(w->store, (*slot)->value);
    kube_object_release(*slot);
    *slot = NULL;
}

/* Object `number` is in the namespace `number % NAMESPACE_COUNT`. */
static void put_object(world *w, size_t kind, size_t number, const char *colour, unsigned detail)
{
    static const char *const types[] = {"v1, kind: Pod", "v1, kind: Service", "apps/v1, kind: Deployment",
                                        "v1, kind: Namespace"};
    const char *place =
        kind == NAMESPACE_KIND
            ? arena_format(w->arena, "name: n%zu, annotations: {mood: m%u}", number, detail)
            : arena_format(w->arena, "name: o%zu, namespace: n%zu", number, number % NAMESPACE_COUNT);
    rego_value value =
        fixture_value(w->arena, arena_format(w->arena,
                                             "{apiVersion: %s, metadata: {%s, labels: {colour: %s}}, spec: "
                                             "{port: %u, template: {metadata: {labels: {colour: %s}}}}}",
                                             types[kind], place, colour, detail, colour));
    kube_object_release(w->objects[kind][number]);
    w->objects[kind][number] = kube_object_new(value, value);
    ledger_put(w->ledger, w->objects[kind][number], "");
    inventory_put(w->store, value);
}

static rego_value describe(rego_arena *arena, rego_text kind, rego_text name, const review_finding *finding,
                           bool is_error)
{
    return value_string(text_of(arena_format(
        arena, "%.*s %.*s %s %s %d %.*s", TEXT_ARGUMENTS(kind), TEXT_ARGUMENTS(name), finding->rule->name,
        finding->exemption ? finding->exemption->expires : action_name(finding->stated_action), is_error,
        TEXT_ARGUMENTS(finding->message))));
}

static const char *join_sorted(rego_arena *arena, value_vector *lines)
{
    value_sort(arena, lines->items, lines->count);
    return json_encode(arena, value_array(lines->items, lines->count)).bytes;
}

static const char *audit_afresh(const world *w, rego_arena *arena, const review_inventory *inventory)
{
    value_vector lines = {0};
    for (size_t i = 0; i < (size_t)KIND_COUNT * NAME_COUNT; i++) {
        const kube_object *object = w->objects[i / NAME_COUNT][i % NAME_COUNT];
        if (!object)
            continue;
        review_subject subject = subject_of_object(arena, object->value);
        review_verdict verdict = engine_review(w->set, inventory, arena, &subject,
                                               &(review_options){.point = POINT_AUDIT, .now = w->now});
        VECTOR_EACH(result, &verdict.findings) {
            review_finding finding = {.rule = result->rule,
                                      .message = result->message,
                                      .stated_action = result->stated_action,
                                      .exemption = result->exemption};
            VECTOR_PUSH(arena, &lines,
                        describe(arena, subject.type.kind, subject.name, &finding, result->is_error));
        }
    }
    return join_sorted(arena, &lines);
}

static const char *read_ledger(const world *w, rego_arena *arena)
{
    value_vector lines = {0};
    review_report report = ledger_report(w->ledger, arena);
    VECTOR_EACH(each, &report.violations)
        VECTOR_PUSH(arena, &lines, describe(arena, each->object->kind, each->object->name, each, false));
    VECTOR_EACH(each, &report.exempt)
        VECTOR_PUSH(arena, &lines, describe(arena, each->object->kind, each->object->name, each, false));
    VECTOR_EACH(each, &report.errors)
        VECTOR_PUSH(arena, &lines, describe(arena, each->object->kind, each->object->name, each, true));
    return join_sorted(arena, &lines);
}

/* Settles, checks the findings against a fresh audit's, and returns how many objects were reviewed. */
static uint64_t settle(world *w)
{
    uint64_t before = ledger_get_counts(w->ledger).reviews;
    const review_inventory *inventory = inventory_snapshot(w->store);
    ledger_settle(w->ledger, w->set, inventory);
    rego_arena arena = {0};
    assert_string_equal(read_ledger(w, &arena), audit_afresh(w, &arena, inventory));
    arena_free(&arena);
    inventory_release(inventory);
    return ledger_get_counts(w->ledger).reviews - before;
}

static void end_world(void *resource)
{
    world *w = resource;
    for (size_t i = 0; i < (size_t)KIND_COUNT * NAME_COUNT; i++)
        kube_object_release(w->objects[i / NAME_COUNT][i % NAME_COUNT]);
    ledger_free(w->ledger);
    policy_set_release(w->set);
}

/* 4 Namespaces, 40 Pods and 8 Services with different ports, all green; and three constraints that they
 * pass. */
static world *start_world(void **state)
{
    world *w = ARENA_NEW(*state, world);
    w->arena = *state;
    w->now = 1;
    w->ledger = ledger_new(&(ledger_options){.found = count_finding, .context = w, .now = &w->now});
    w->store = inventory_store_new(w->arena, &paths_everything);
    *arena_defer(w->arena, end_world) = w;
    for (size_t slot = RED; slot <= UNIQUE; slot++)
        choose(w, slot, variants[slot][0]);
    for (unsigned i = 0; i < NAME_COUNT; i++) {
        put_object(w, POD_KIND, i, "green", 0);
        if (i < 8)
            put_object(w, SERVICE_KIND, i, "green", i);
        if (i < NAMESPACE_COUNT)
            put_object(w, NAMESPACE_KIND, i, "green", 0);
    }
    assert_int_equal(settle(w), 52);
    return w;
}

static void test_a_changed_object_is_all_that_is_reviewed(void **state)
{
    world *w = start_world(state);
    uint64_t generation = ledger_get_counts(w->ledger).generation;
    put_object(w, POD_KIND, 3, "green", 0);
    assert_int_equal(settle(w), 0);
    put_object(w, POD_KIND, 3, "blue", 0);
    assert_int_equal(settle(w), 1);
    assert_int_equal(ledger_get_counts(w->ledger).generation, generation);
    put_object(w, POD_KIND, 3, "red", 0);
    assert_int_equal(settle(w), 1);
    assert_string_equal(read_ledger(w, w->arena), "[\"Pod o3 red deny 0 red\"]");
    remove_object(w, POD_KIND, 3);
    assert_int_equal(settle(w), 0);
    assert_int_equal(ledger_get_counts(w->ledger).generation, generation + 2);
}

static void test_a_change_redoes_only_what_depends_on_it(void **state)
{
    world *w = start_world(state);
    put_object(w, SERVICE_KIND, 1, "green", 2);
    assert_int_equal(settle(w), 2); /* Itself, and the one that has that port. */
    assert_int_equal(w->new_count, 2);
    put_object(w, SERVICE_KIND, 1, "blue", 2); /* No policy reads another Service's labels. */
    assert_int_equal(settle(w), 1);
    put_object(w, NAMESPACE_KIND, 2, "red", 0);
    assert_int_equal(settle(w), 1 + 10);
    put_object(w, NAMESPACE_KIND, 2, "red", 1);
    assert_int_equal(settle(w), 1);
    choose(w, HOMELY, variants[HOMELY][0]);
    assert_int_equal(settle(w), 8);
    put_object(w, NAMESPACE_KIND, 2, "red", 2);
    assert_int_equal(settle(w), 1 + 2);
    choose(w, HOMELY, NULL);
    assert_int_equal(settle(w), 0);
    inventory_set_gap(w->store, RULE_NAMED("Unique", "unique"), "no Services");
    assert_int_equal(settle(w), 8);
    assert_int_equal(ledger_report(w->ledger, w->arena).errors.count, 8);
}

static void test_an_exemption_redoes_only_the_violators(void **state)
{
    world *w = start_world(state);
    put_object(w, POD_KIND, 2, "red", 0);
    put_object(w, POD_KIND, 3, "red", 0);
    assert_int_equal(settle(w), 2);
    choose(w, EXEMPTING, variants[EXEMPTING][0]);
    assert_int_equal(settle(w), 2);
    assert_int_equal(ledger_report(w->ledger, w->arena).exempt.count, 1);
    w->now = 2;
    assert_int_equal(settle(w), 2);
    assert_int_equal(ledger_report(w->ledger, w->arena).violations.count, 2);
    w->now = 3;
    assert_int_equal(settle(w), 0);
}

static void test_a_pass_goes_in_slices_and_finds_nothing_new(void **state)
{
    world *w = start_world(state);
    choose(w, RED, variants[RED][1]);
    settle(w);
    assert_int_equal(w->new_count, 48);
    ledger_begin_pass(w->ledger);
    put_object(w, POD_KIND, 5, "green", 1);
    remove_object(w, POD_KIND, 6);
    assert_int_equal(settle(w), 1);
    assert_false(ledger_continue_pass(w->ledger, 49));
    assert_true(ledger_continue_pass(w->ledger, 1));
    assert_int_equal(settle(w), 0);
    assert_int_equal(w->pass_count, 47);
    assert_int_equal(w->new_count, 48);
}

static uint64_t pass(world *w)
{
    uint64_t before = ledger_get_counts(w->ledger).reviews;
    ledger_begin_pass(w->ledger);
    settle(w);
    assert_true(ledger_continue_pass(w->ledger, SIZE_MAX));
    return ledger_get_counts(w->ledger).reviews - before;
}

static void test_a_pass_reviews_only_what_has_findings_or_may_vary(void **state)
{
    world *w = start_world(state);
    assert_int_equal(pass(w), 0);
    put_object(w, POD_KIND, 3, "red", 0);
    settle(w);
    assert_int_equal(pass(w), 1);
    choose(w, SCANNING, CONSTRAINT_WITH("Timely", "name: timely", "match: {" OF_KIND("Service") "}"));
    settle(w);
    assert_int_equal(pass(w), 1 + 8);
    w->pass_count = 0;
    choose(w, RED, variants[RED][1]); /* What this finds is part of a pass that has begun. */
    pass(w);
    assert_int_equal(w->pass_count, 47);
}

static void test_a_scan_is_redone_wherever_it_ran(void **state)
{
    world *w = start_world(state);
    choose(w, SCANNING, variants[SCANNING][0]);
    settle(w);
    put_object(w, SERVICE_KIND, 1, "green", 11);
    assert_int_equal(settle(w), 1 + 10 + 2 + 1); /* With n2's Pods, its Services and itself. */
    put_object(w, SERVICE_KIND, 3, "green", 12);
    assert_int_equal(settle(w), 1);
}

static void test_a_join_that_loses_its_index_is_still_redone(void **state)
{
    world *w = start_world(state);
    inventory_store_index(w->store, NULL);
    settle(w);
    put_object(w, SERVICE_KIND, 1, "green", 2);
    assert_int_equal(settle(w), 8);
}

static void put_event(world *w, const char *api_version, const char *name)
{
    const char *metadata = arena_format(w->arena, "name: %s, uid: %s, namespace: n1", name, name);
    rego_value value = fixture_value(
        w->arena,
        arena_format(w->arena, "{apiVersion: %s, kind: Event, metadata: {%s, labels: {colour: red}}}",
                     api_version, metadata));
    kube_object *object = kube_object_new(value, value);
    ledger_put(w->ledger, object, "");
    kube_object_release(object);
}

static void settle_events(world *w)
{
    const review_inventory *inventory = inventory_snapshot(w->store);
    ledger_settle(w->ledger, w->set, inventory);
    inventory_release(inventory);
}

static void test_an_event_is_found_once_whichever_form_comes_first(void **state)
{
    world *w = start_world(state);
    choose(w, RED, CONSTRAINT_WITH("Colour", "name: red", "parameters: {shunned: red}"));
    put_event(w, "v1", "core-first");
    put_event(w, "events.k8s.io/v1", "core-last");
    put_event(w, "events.k8s.io/v1", "together");
    put_event(w, "v1", "together");
    settle_events(w);
    assert_int_equal(w->new_count, 3);
    put_event(w, "events.k8s.io/v1", "core-first");
    put_event(w, "v1", "core-last");
    settle_events(w);
    assert_int_equal(w->new_count, 3);
    ledger_begin_pass(w->ledger);
    assert_true(ledger_continue_pass(w->ledger, SIZE_MAX));
    assert_int_equal(w->pass_count, 3);
    assert_int_equal(ledger_report(w->ledger, w->arena).violations.count, 3);
}

static unsigned pick(unsigned *seed, unsigned count)
{
    return (unsigned)rand_r(seed) % count;
}

static void change_something(world *w, unsigned *seed)
{
    static const char *const colours[] = {"red", "green", "blue"};
    unsigned kind = pick(seed, KIND_COUNT);
    unsigned number = pick(seed, kind == NAMESPACE_KIND ? NAMESPACE_COUNT : NAME_COUNT / 2);
    unsigned slot = pick(seed, SLOT_COUNT);
    unsigned variant = pick(seed, 3);
    unsigned choice = pick(seed, 20);
    w->now = 1 + pick(seed, 3);
    if (choice < 3)
        choose(w, slot, variant < 2 ? variants[slot][variant] : NULL);
    else if (choice < 6)
        remove_object(w, kind, number);
    else if (choice == 6)
        inventory_set_gap(w->store, RULE_NAMED("Unique", "unique"), variant ? NULL : "no Services");
    else if (choice == 7 && !variant)
        inventory_store_index(w->store, NULL);
    else
        put_object(w, kind, number, colours[variant], pick(seed, 12));
}

static void test_random_changes_leave_what_a_fresh_audit_finds(void **state)
{
    world *w = start_world(state);
    unsigned seed = 1;
    for (int i = 0; i < 1000; i++) {
        change_something(w, &seed);
        if (pick(&seed, 3))
            settle(w);
    }
    settle(w);
    assert_true(w->new_count > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_changed_object_is_all_that_is_reviewed),
        cmocka_unit_test(test_a_change_redoes_only_what_depends_on_it),
        cmocka_unit_test(test_an_exemption_redoes_only_the_violators),
        cmocka_unit_test(test_a_pass_goes_in_slices_and_finds_nothing_new),
        cmocka_unit_test(test_a_pass_reviews_only_what_has_findings_or_may_vary),
        cmocka_unit_test(test_a_scan_is_redone_wherever_it_ran),
        cmocka_unit_test(test_a_join_that_loses_its_index_is_still_redone),
        cmocka_unit_test(test_an_event_is_found_once_whichever_form_comes_first),
        cmocka_unit_test(test_random_changes_leave_what_a_fresh_audit_finds),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
