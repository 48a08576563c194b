/* The inventory's store and snapshots. */
#include "rego/rego.h"
#include "tests/support/policy_fixture.h"

static const rego_paths everything = {.whole = true};

static rego_value contents(const review_inventory *inventory)
{
    return value_field(inventory_data(inventory), "inventory");
}

static void expect_contents(rego_arena *arena, inventory_store *store, const char *yaml)
{
    const review_inventory *inventory = inventory_snapshot(store);
    assert_string_equal(render_to_text(arena, contents(inventory)).bytes,
                        render_to_text(arena, fixture_value(arena, yaml)).bytes);
    inventory_release(inventory);
}

static void test_nothing_is_an_empty_object(void **state)
{
    assert_true(value_equal(contents(NULL), value_empty(VALUE_OBJECT)));
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, &everything);
    expect_contents(*state, store, "{}");
    rego_value pod = fixture_value(*state, POD("name: a, namespace: b"));
    inventory_put(store, pod);
    expect_contents(*state, store, "{namespace: {b: {v1: {Pod: {a: " POD("name: a, namespace: b") "}}}}}");
    inventory_remove(store, pod);
    expect_contents(*state, store, "{}");
    arena_free(&owner);
}

static void test_only_what_is_read_is_kept(void **state)
{
    const rego_paths *kept = paths_add(*state, NULL, "namespace.*.*.Ingress.*.spec.host");
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, kept);
    inventory_put(store, fixture_value(*state,
                                       "{apiVersion: n/v1, kind: Ingress, metadata: {name: a, namespace: b}, "
                                       "spec: {host: h, tls: t}}"));
    inventory_put(store, fixture_value(*state, POD("name: a, namespace: c")));
    inventory_put(store, fixture_value(*state, OBJECT("v1", "Namespace", "name: b, labels: {k: v}")));
    expect_contents(*state, store,
                    "{namespace: {b: {n/v1: {Ingress: {a: {spec: {host: h}}}}}, c: {v1: {}}}}");
    const review_inventory *inventory = inventory_snapshot(store);
    assert_true(value_is_defined(
        value_field(value_field(inventory_namespace(inventory, TEXT("b")), "metadata"), "labels")));
    inventory_release(inventory);
    arena_free(&owner);

    assert_null(inventory_object_paths(*state, NULL, kept, TEXT("v1"), TEXT("Pod")));
    assert_non_null(inventory_object_paths(*state, NULL, NULL, TEXT("v1"), TEXT("Namespace")));
    const rego_paths *spec =
        paths_member(inventory_object_paths(*state, NULL, kept, TEXT("n/v1"), TEXT("Ingress")), TEXT("spec"));
    assert_non_null(paths_member(spec, TEXT("host")));
    assert_null(paths_member(spec, TEXT("tls")));
}

static void test_a_namespace_may_be_known_without_being_data(void **state)
{
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, &everything);
    inventory_put_namespace(store, fixture_value(*state, OBJECT("v1", "Namespace", "name: a")));
    expect_contents(*state, store, "{}");
    const review_inventory *before = inventory_snapshot(store);
    inventory_remove_kind(store, TEXT("v1"), TEXT("Namespace"));
    inventory_put_namespace(store, fixture_value(*state, OBJECT("v1", "Namespace", "name: b")));
    const review_inventory *after = inventory_snapshot(store);
    arena_free(&owner);
    assert_true(value_is_defined(inventory_namespace(before, TEXT("a"))));
    assert_false(value_is_defined(inventory_namespace(after, TEXT("a"))));
    assert_true(value_is_defined(inventory_namespace(after, TEXT("b"))));
    inventory_release(before);
    inventory_release(after);
}

static void test_gaps(void **state)
{
    (void)state;
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, NULL);
    inventory_set_gap(store, RULE_NAMED("A", "y"), "another");
    inventory_set_gap(store, RULE_NAMED("A", "x"), "own");
    const review_inventory *before = inventory_snapshot(store);
    inventory_clear_gaps(store);
    inventory_set_gap(store, RULE_NAMED("B", "x"), "taken back");
    inventory_set_gap(store, RULE_NAMED("B", "x"), NULL);
    const review_inventory *after = inventory_snapshot(store);
    arena_free(&owner);
    assert_true(text_is(inventory_gap(before, RULE_NAMED("A", "x")), "own"));
    assert_true(text_is(inventory_gap(before, RULE_NAMED("A", "y")), "another"));
    assert_int_equal(inventory_gap(after, RULE_NAMED("A", "x")).length, 0);
    assert_int_equal(inventory_gap(after, RULE_NAMED("B", "x")).length, 0);
    inventory_release(before);
    inventory_release(after);
}

/* The model is a plain value, in which an empty object stands for none. */
static rego_value model_set(rego_arena *arena, rego_value model, const char *const *keys, rego_value value)
{
    if (!*keys)
        return value;
    rego_value inner = model_set(arena, value_field(model, *keys), keys + 1, value);
    return value_with(arena, model, value_string(text_of(*keys)),
                      value_count(inner) ? inner : value_undefined());
}

static unsigned draw(uint64_t *seed, unsigned count)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % count;
}

static rego_value change_both(rego_arena *arena, inventory_store *store, rego_value model, uint64_t *seed)
{
    static const char *const spaces[] = {"", "a", "b", "c"};
    const char *space = spaces[draw(seed, COUNT_OF(spaces))];
    const char *kind = draw(seed, 2) ? "Pod" : "Secret";
    const char *name = arena_format(arena, "x%u", draw(seed, 6));
    unsigned choice = draw(seed, 40);
    if (!choice) {
        inventory_remove_kind(store, TEXT("v1"), text_of(kind));
        for (size_t i = 1; i < COUNT_OF(spaces); i++)
            model = model_set(arena, model, (const char *[]){"namespace", spaces[i], "v1", kind, NULL},
                              value_undefined());
        return model_set(arena, model, (const char *[]){"cluster", "v1", kind, NULL}, value_undefined());
    }
    rego_value object = fixture_value(
        arena, arena_format(arena, OBJECT("v1", "%s", "name: %s, namespace: '%s', list: [%u, 1.5, {}]"), kind,
                            name, space, choice));
    (choice % 2 ? inventory_put : inventory_remove)(store, object);
    const char *const *keys = *space ? (const char *[]){"namespace", space, "v1", kind, name, NULL}
                                     : (const char *[]){"cluster", "v1", kind, name, NULL};
    return model_set(arena, model, keys, choice % 2 ? object : value_undefined());
}

static void test_every_snapshot_stays_equal_to_its_model(void **state)
{
    enum { SNAPSHOTS = 300 };
    const review_inventory *snapshots[SNAPSHOTS];
    rego_value models[SNAPSHOTS];
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, &everything);
    rego_value model = value_empty(VALUE_OBJECT);
    uint64_t seed = 1;
    for (size_t i = 0; i < SNAPSHOTS; i++) {
        for (unsigned changes = draw(&seed, 20); changes; changes--)
            model = change_both(*state, store, model, &seed);
        snapshots[i] = inventory_snapshot(store);
        models[i] = model;
    }
    (void)change_both(*state, store, model, &seed);
    arena_free(&owner);
    for (size_t i = 0; i < SNAPSHOTS; i++) {
        assert_true(value_equal(contents(snapshots[i]), models[i]));
        inventory_release(snapshots[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nothing_is_an_empty_object),
        cmocka_unit_test(test_only_what_is_read_is_kept),
        cmocka_unit_test(test_a_namespace_may_be_known_without_being_data),
        cmocka_unit_test(test_gaps),
        cmocka_unit_test(test_every_snapshot_stays_equal_to_its_model),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
