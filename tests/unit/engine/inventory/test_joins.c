/* Through any series of changes, an indexed inventory gives what a scan gives, and spares the scan. The
 * programs are those of tests/cases/joins, and generated ones: SEED and PROGRAMS choose others. */
#include "tests/support/case_files.h"
#include "tests/support/policy_fixture.h"

#include <stdlib.h>

enum { CHANGES = 150, CHANGES_IF_GENERATED = 40, NAMES = 14, HOSTS = 30, PORTS = 24, PROGRAMS = 400 };

static unsigned draw(uint64_t *seed, size_t below)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)((*seed >> 33) % below);
}

#define CHOOSE(seed, choices) (choices)[draw(seed, COUNT_OF(choices))]

/* NULL if the rules have a type error. */
static const policy_set *load_rules(rego_arena *arena, const char *rules, unsigned constraints)
{
    rego_buffer text = {.arena = arena};
    buffer_append_string(&text, "apiVersion: templates.gatekeeper.sh/v1beta1\nkind: ConstraintTemplate\n"
                                "metadata: {name: rule}\nspec:\n  crd: {spec: {names: {kind: Rule}}}\n"
                                "  targets:\n  - target: admission.k8s.gatekeeper.sh\n    rego: |\n"
                                "      package p\n      import future.keywords\n      ");
    for (; *rules; rules++)
        buffer_append(&text, *rules == '\n' ? TEXT("\n      ") : (rego_text){rules, 1});
    for (unsigned i = 0; i < constraints; i++)
        buffer_format(&text, "\n" CONSTRAINT_WITH("Rule", "name: c%u", "parameters: {field: %s, unused: %u}"),
                      i, i < 2 ? "port" : "backend", i);
    loaded_policies loaded = fixture_load(arena, buffer_string(&text), NULL);
    if (!loaded.set && !strstr(loaded.messages, REGO_TYPE_ERROR))
        fail_msg("%s%s", loaded.messages, buffer_string(&text));
    return loaded.set;
}

/* An odd one has a value of another type, or another spelling, in one place. */
static rego_value random_ingress(rego_arena *arena, uint64_t *seed, bool is_odd)
{
    static const char *const oddities[] = {"1.0",  "\"1\"", "1.5",   "\"1.5\"", "[]",
                                           "[i1]", "null",  "false", "{}"};
    unsigned name = draw(seed, NAMES);
    const char *fields[] = {NULL, NULL, NULL};
    fields[0] = arena_format(arena, "h%u", draw(seed, HOSTS));
    fields[1] = arena_format(arena, "%u", draw(seed, PORTS));
    fields[2] = arena_format(arena, "i%u", draw(seed, (size_t)2 * NAMES));
    if (is_odd) {
        const char *oddity = CHOOSE(seed, oddities);
        CHOOSE(seed, fields) = oddity;
    }
    const char *second = draw(seed, 4) ? "" : arena_format(arena, ", {host: h%u}", draw(seed, HOSTS));
    const char *spelt = name > 1 ? arena_format(arena, "i%u", name) : name ? "1" : "1.5";
    return fixture_value(arena, arena_format(arena,
                                             "{apiVersion: networking.k8s.io/v1, kind: Ingress, "
                                             "metadata: {name: \"%s\", namespace: n%u}, "
                                             "spec: {rules: [{host: %s}%s], port: %s, backend: %s}}",
                                             spelt, name % 3, fields[0], second, fields[1], fields[2]));
}

static rego_result evaluate(rego_arena *arena, const policy_set *set, const review_inventory *inventory,
                            rego_value object, rego_index *index)
{
    rego_value input = fixture_value(arena, "{parameters: {field: port, unused: 0}}");
    rego_value review =
        fixture_value(arena, "{kind: {group: networking.k8s.io, version: v1, kind: Ingress}}");
    review = value_with(arena, review, VALUE_TEXT("object"), object);
    rego_request request = {.input = value_with(arena, input, VALUE_TEXT("review"), review),
                            .data = inventory_data(inventory),
                            .index = index,
                            .index_context = inventory};
    return rego_evaluate(set->parts.rules.items[0]->reads.joins, arena, &request);
}

static const char *describe(rego_arena *arena, rego_result result)
{
    return result.error_code ? result.error_code : render_to_text(arena, result.value).bytes;
}

typedef struct {
    unsigned violations;
    unsigned passes;
    unsigned spared; /* Evaluations that read only what an index found. */
} tally;

static rego_value change_inventory(rego_arena *arena, inventory_store *store, uint64_t *seed)
{
    rego_value changed = random_ingress(arena, seed, !draw(seed, 12));
    unsigned change = draw(seed, 100);
    if (change < 2)
        inventory_remove_kind(store, TEXT("networking.k8s.io/v1"), TEXT("Ingress"));
    else if (change < 35)
        inventory_remove(store, changed);
    else
        inventory_put(store, changed);
    return changed;
}

static tally follow_changes(const policy_set *set, const char *rules, uint64_t seed, unsigned turns)
{
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, set->inventory_paths);
    tally seen = {0};
    for (unsigned turn = 0; turn < turns; turn++) {
        SCRATCH_ARENA(arena);
        if (turn == 3)
            inventory_store_index(store, set);
        rego_value changed = change_inventory(arena, store, &seed);
        while (draw(&seed, 2))
            changed = change_inventory(arena, store, &seed);
        const review_inventory *inventory = inventory_snapshot(store);
        rego_value object = draw(&seed, 6) ? random_ingress(arena, &seed, !draw(&seed, 8)) : changed;
        rego_result scanned = evaluate(arena, set, inventory, object, NULL);
        rego_result indexed = evaluate(arena, set, inventory, object, inventory_find);
        if (strcmp(describe(arena, scanned), describe(arena, indexed)) != 0)
            fail_msg("a scan gives %s, and the index %s\n%s\nfor %s\nin %s", describe(arena, scanned),
                     describe(arena, indexed), rules, render_to_text(arena, object).bytes,
                     render_to_text(arena, inventory_data(inventory)).bytes);
        seen.violations += value_count(scanned.value) > 0;
        seen.passes += !value_count(scanned.value);
        seen.spared += scanned.read_data && !indexed.read_data;
        inventory_release(inventory);
    }
    arena_free(&owner);
    return seen;
}

static int check_spelling(rego_text name, const char *rules)
{
    SCRATCH_ARENA(arena);
    const policy_set *set = load_rules(arena, rules, 1);
    if (!set)
        fail_msg("%.*s: it does not load", TEXT_ARGUMENTS(name));
    tally seen = follow_changes(set, rules, name.length, CHANGES);
    bool is_right = seen.violations && seen.passes &&
                    (text_starts_with(name, TEXT("scans:")) ? !seen.spared : seen.spared > CHANGES / 10);
    if (!is_right)
        print_error("%.*s: %u violations, %u passes, %u scans spared\n", TEXT_ARGUMENTS(name),
                    seen.violations, seen.passes, seen.spared);
    return !is_right;
}

static void test_each_spelling_agrees_with_a_scan(void **state)
{
    case_lines lines = case_file_read(*state, "tests/cases/joins/spellings.cases");
    int failures = 0;
    for (size_t i = 0; i < lines.count; i++) {
        rego_text name = lines.items[i];
        if (!text_take_prefix(&name, TEXT("== ")))
            continue;
        rego_buffer rules = {.arena = *state};
        for (size_t j = i + 1; j < lines.count && !text_starts_with(lines.items[j], TEXT("== ")); j++)
            buffer_format(&rules, "%.*s\n", TEXT_ARGUMENTS(lines.items[j]));
        failures += check_spelling(name, buffer_string(&rules));
    }
    assert_int_equal(failures, 0);
}

/* Generated programs. A scan binds `o` and `n`, a key binds `k`, and a use asks `C` about `x`. */

static const char helpers[] =
    "me := input.review.object\n"
    "only(o) = h { o.spec.port < 2; h := o.spec.rules[_].host } else = \"\"\n"
    "mixed(a, b) = 1 { a.spec.port == 2 }\nmixed(a, b) = 2 { b.spec.port < 9 }\n"
    "differs(a, b) { a.metadata.name != b.metadata.name; only(b) != \"h1\" }\n"
    "same(a, b) { a == b }\n"
    "alike(a, b) { a.spec.port == b.spec.port }\nalike(a, b) { a.spec.backend == b.metadata.name }\n"
    "near(a, b) = true { a.spec.port == b.spec.port } else = false { only(a) }\n"
    "has(c, v) { c[_] = v }\nholds(c, v) { c[v] }\nitself(c) = c\n";

static const char *const scans[] = {
    "o := data.inventory.namespace[_][_].Ingress[n]",
    "o := data.inventory.namespace[me.metadata.namespace][_].Ingress[n]",
    "o := data.inventory.namespace[[\"n0\", \"n1\"][_]][_].Ingress[n]",
    "n := me.spec.backend; o := data.inventory.namespace[_][_].Ingress[n]",
    "s := data.inventory.namespace[space]; space != \"n2\"; some n, o in s[_].Ingress",
    "s := data.inventory.namespace[_]; v := \"networking.k8s.io/v1\"; o := s[v][me.kind][n]",
};

static const char *const filters[] = {
    "true",
    "true",
    "true",
    "n != me.metadata.name",
    "only(o) != \"h0\"",
    "only(me) != \"h0\"",
    "differs(o, me)",
    "not mixed(o, me) == 1",
    "alike(o, me)",
    "not alike(o, me)",
    "near(o, me)",
    "near(o, me) == false",
    "o.metadata.namespace == me.metadata.namespace",
    "o.spec.rules[i] == me.spec.rules[i]",
    "every r in o.spec.rules { r.host != me.spec.backend }",
};

static const struct {
    const char *key, *wanted;
} keys[] = {
    {"k := o.spec.rules[_].host", "x := me.spec.rules[_].host"},
    {"k := o.spec.port", "x := me.spec.port"},
    {"k := o.spec.port", "x := me.spec.port + [0, 1][_]"},
    {"k := n", "x := me.spec.backend"},
    {"k := [o.metadata.namespace, o.spec.backend]", "x := [me.metadata.namespace, me.spec.backend]"},
    {"k := only(o)", "x := only(me)"},
    {"k := sprintf(\"%v\", [o.spec.port])", "x := sprintf(\"%v\", [me.spec.port])"},
    {"k := o.spec.port + me.spec.port", "x := 20"},
};

/* `B` stands for the body. */
static const struct {
    const char *rules, *step;
} collections[] = {
    {"", "c := {k | B}"},
    {"", "c := [k | B]"},
    {"", "c := {k: true | B}"},
    {"", "c := {k: n | B}"},
    {"", "c := {n: k | B}"},
    {"", "c := {k: o.metadata.namespace | B}"},
    {"", "c := {e | e := [k | B][_]} | {1}"},
    {"", "pairs := {[k, n] | B} | {[3, 0], [\"h1\", 0], [\"i2\", 0]}; c := {p[0]: p[1] | p := pairs[_]}"},
    {"r[[k, n]] { B }\nr[[me.spec.port + 1, 0]] { true }", "c := {p[0]: p[1] | p := r[_]}"},
    {"r[k] { B }", "c := r"},
    {"r[k] { B }\nr[\"h1\"] { true }", "c := r"},
    {"r[k] = n { B }", "c := r"},
    {"r[k] = n { B }\nr[k] = 1 { k := me.spec.backend }", "c := r"},
    {"r[k] contains n if { B }", "c := r"},
    {"r := {k | B}", "c := r"},
    {"r = s { skip := [1, 2][_]; s := {k | B; k != skip} }", "c := r"},
    {"f(skip) = [k | B; n != skip]", "c := f(me.spec.backend)"},
};

static const char *const uses[] = {
    "y := c[x]",
    "y := x; not c[x]",
    "y := x; x in c",
    "y := x; not x in c",
    "y := c[_]; y == x",
    "c[y] == x",
    "y := c[z]; same(z, x)",
    "y := x; has(c, x)",
    "y := x; not holds(c, x)",
    "y := itself(c)[x]",
    "y := {x} & c",
    "y := {x} - c",
    "y := c - {x}",
    "y := object.get(c, x, 0)",
    "y := count(c)",
    "y := [e | e := c[_]; e == x]",
    "y := {e | e := c[_]; e != x}",
    "y := x; every e in [x] { c[e] }",
    "y := x; every e in c { e == x }",
    "y := c[x]; c[me.spec.backend]",
    "y := c[x]; not c[y]",
    "e := c[_]; only(me) != e; e == x; y := e",
};

static void append_with_body(rego_buffer *out, const char *text, const char *body)
{
    for (; *text; text++)
        buffer_append(out, *text == 'B' ? text_of(body) : (rego_text){text, 1});
}

static const char *generate(rego_arena *arena, uint64_t *seed)
{
    size_t key = draw(seed, COUNT_OF(keys));
    size_t collection = draw(seed, COUNT_OF(collections));
    const char *scan = CHOOSE(seed, scans);
    const char *filter = CHOOSE(seed, filters);
    const char *body = arena_format(arena, "%s; %s; %s", scan, filter, keys[key].key);
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, helpers);
    append_with_body(&out, collections[collection].rules, body);
    for (unsigned left = draw(seed, 4) ? 1 : 2; left; left--) {
        bool wants_first = draw(seed, 2);
        buffer_format(&out, "\nviolation[{\"msg\": \"m\", \"details\": [%u, y]}] { %s; ", left,
                      wants_first ? keys[key].wanted : "true");
        append_with_body(&out, collections[collection].step, body);
        buffer_format(&out, "; %s; %s }", wants_first ? "true" : keys[key].wanted, CHOOSE(seed, uses));
    }
    return buffer_string(&out);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void test_generated_programs_agree_with_a_scan(void **state)
{
    (void)state;
    uint64_t first = setting("SEED", 1), count = setting("PROGRAMS", PROGRAMS), indexed = 0;
    for (uint64_t number = first; number < first + count; number++) {
        SCRATCH_ARENA(arena);
        uint64_t seed = number * number * 7919 + number;
        const char *rules = generate(arena, &seed);
        const policy_set *set = load_rules(arena, rules, 1);
        indexed += set && follow_changes(set, rules, seed, CHANGES_IF_GENERATED).spared > 0;
    }
    assert_in_range(indexed, count / 4, count);
}

static void test_equal_joins_share_an_index(void **state)
{
    const policy_set *set =
        load_rules(*state,
                   "violation[{\"msg\": n}] { input.parameters.unused >= 0; "
                   "o := data.inventory.namespace[_][_][_][n]; o.spec[input.parameters.field] == "
                   "input.review.object.spec.port }",
                   3);
    uint64_t ids[3];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const rego_join *joins;
        assert_int_not_equal(rego_program_joins(set->parts.rules.items[i]->reads.joins, &joins), 0);
        ids[i] = joins[0].id;
    }
    assert_int_equal(ids[0], ids[1]);
    assert_int_not_equal(ids[0], ids[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_spelling_agrees_with_a_scan),
        cmocka_unit_test(test_generated_programs_agree_with_a_scan),
        cmocka_unit_test(test_equal_joins_share_an_index),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
