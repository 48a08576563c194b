/* Through any series of changes, an indexed inventory gives what a scan gives, and spares the scan. */
#include "tests/support/policy_fixture.h"

enum { CHANGES = 400, NAMES = 40, HOSTS = 12, CROWD = 3000 };

#define RULES(body) \
    TEMPLATE("violation[{\"msg\": msg}] { " body "; msg := sprintf(\"%v/%v\", [space, name]) }")
#define OTHER "other := data.inventory.namespace[space][_].Thing[name]; "
#define MINE "input.review.object.spec"

static const char *const policies[] = {
    RULES("host := " MINE ".hosts[_]; " OTHER "other.spec.hosts[_] == host") CONSTRAINT(""),
    RULES(OTHER "other.kind == input.review.kind.kind; other.spec.port == " MINE ".port") CONSTRAINT(""),
    RULES(OTHER "concat(\",\", sort(other.spec.hosts)) == concat(\",\", sort(" MINE ".hosts))")
        CONSTRAINT(""),
    RULES("space := input.review.namespace; " OTHER "other.spec[input.parameters.by] == " MINE
          "[input.parameters.by]") CONSTRAINT("parameters: {by: port}"),
    RULES("data.inventory.namespace[space][_][_][name].spec == " MINE) CONSTRAINT(""),
    /* An object with two hosts puts the key itself in conflict, and that must not be hidden. */
    TEMPLATE("only(o) = h { o.spec.port == 3; h := o.spec.hosts[_] } else = \"\"\n\n    "
             "violation[{\"msg\": name}] { " OTHER "only(other) == " MINE ".hosts[0] }") CONSTRAINT(""),
};

static unsigned draw(uint64_t *seed, unsigned below)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(*seed >> 33) % below;
}

static const char *thing(rego_arena *arena, unsigned name, const char *spec)
{
    return arena_format(
        arena, "{apiVersion: example.com/v1, kind: Thing, metadata: {name: t%u, namespace: n%u}, spec: {%s}}",
        name, name % 3, spec);
}

static const char *random_thing(rego_arena *arena, uint64_t *seed)
{
    const char *second = draw(seed, 4) ? "" : arena_format(arena, ", h%u", draw(seed, HOSTS));
    unsigned host = draw(seed, HOSTS);
    unsigned port = draw(seed, HOSTS);
    return thing(arena, draw(seed, NAMES),
                 arena_format(arena, "hosts: [h%u%s], port: %u", host, second, port));
}

static const char *verdict_on(rego_arena *arena, const policy_set *set, const review_inventory *inventory,
                              const char *object, size_t memory_bytes)
{
    review_subject subject = fixture_subject(arena, object);
    review_options options = {.point = POINT_AUDIT, .memory_bytes = memory_bytes};
    review_verdict verdict = engine_review(set, inventory, arena, &subject, &options);
    return fixture_describe(arena, &verdict);
}

static void follow_changes(rego_arena *arena, const policy_set *set, uint64_t seed)
{
    rego_arena owner = {0};
    inventory_store *stores[] = {inventory_store_new(&owner, set->inventory_paths),
                                 inventory_store_new(&owner, set->inventory_paths)};
    size_t violations = 0;
    for (unsigned turn = 0; turn < CHANGES; turn++) {
        if (turn == CHANGES / 10)
            inventory_store_index(stores[0], set);
        rego_value changed = fixture_value(arena, random_thing(arena, &seed));
        unsigned change = draw(&seed, 100);
        const char *reviewed = random_thing(arena, &seed);
        const char *verdicts[COUNT_OF(stores)];
        for (size_t i = 0; i < COUNT_OF(stores); i++) {
            if (change == 0)
                inventory_remove_kind(stores[i], TEXT("example.com/v1"), TEXT("Thing"));
            else if (change < 30)
                inventory_remove(stores[i], changed);
            else
                inventory_put(stores[i], changed);
            const review_inventory *inventory = inventory_snapshot(stores[i]);
            verdicts[i] = verdict_on(arena, set, inventory, reviewed, 0);
            inventory_release(inventory);
        }
        assert_string_equal(verdicts[0], verdicts[1]);
        violations += strncmp(verdicts[0], "deny", 4) == 0;
    }
    assert_in_range(violations, 1, CHANGES - 1);
    arena_free(&owner);
}

static void test_an_index_agrees_with_a_scan(void **state)
{
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        const policy_set *set = fixture_load_good(*state, policies[i]).set;
        const rego_join *joins;
        assert_int_not_equal(rego_program_joins(set->parts.rules.items[0]->reads.joins, &joins), 0);
        follow_changes(*state, set, i);
    }
}

/* The scan builds a string for each object, so a memory budget shows whether it took place. */
static void test_an_index_spares_the_scan(void **state)
{
    rego_arena *arena = *state;
    const policy_set *set = fixture_load_good(arena, policies[2]).set;
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, set->inventory_paths);
    for (unsigned i = 0; i < CROWD; i++)
        inventory_put(store,
                      fixture_value(arena, thing(arena, i, arena_format(arena, "hosts: [b, a%u]", i))));
    const char *reviewed = thing(arena, CROWD, "hosts: [a7, b]");
    const char *wanted[] = {"memory budget", "deny c: n1/t7"};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        rego_arena fresh = {0};
        const review_inventory *inventory = inventory_snapshot(store);
        assert_int_equal(
            fixture_search("a crowd", verdict_on(&fresh, set, inventory, reviewed, 64 << 10), wanted[i]), 0);
        inventory_release(inventory);
        arena_free(&fresh);
        inventory_store_index(store, set);
    }
    arena_free(&owner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_index_agrees_with_a_scan),
        cmocka_unit_test(test_an_index_spares_the_scan),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
