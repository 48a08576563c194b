/* What the compiler says that a program can read, and which of its scans are joins. */
#include "tests/support/program_fixture.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

/* "a.b" is kept by kind alone, "a.b!" whole, and "*" is any member. */
static void write_leaves(rego_buffer *out, const rego_paths *paths, const char *prefix)
{
    if (paths->whole || (!paths->fields.count && !paths->each)) {
        buffer_format(out, "%s%s%s", out->length ? " " : "", prefix, paths->whole ? "!" : "");
        return;
    }
    const char *dot = *prefix ? "." : "";
    member_vector sorted = {0};
    VECTOR_EACH(field, &paths->fields)
        VECTOR_PUSH(out->arena, &sorted, {value_string(field->name), value_null()});
    value_sort_members(out->arena, sorted.items, sorted.count);
    VECTOR_EACH(field, &sorted)
        write_leaves(
            out, paths_member(paths, value_text(field->key)),
            arena_format(out->arena, "%s%s%.*s", prefix, dot, TEXT_ARGUMENTS(value_text(field->key))));
    if (paths->each)
        write_leaves(out, paths->each, arena_format(out->arena, "%s%s*", prefix, dot));
}

static const struct {
    const char *name, *rules, *want;
} read_cases[] = {
    {"nothing", "r = 1", ""},
    {"a test needs only the kind", "r { input.a.b }", "a.b"},
    {"so does a comparison with a scalar", "r { input.a == 1; input.b != \"x\" }", "a b"},
    {"a result is needed whole", "r = input.a", "a!"},
    {"both sides of a comparison are", "r { input.a == input.b }", "a! b!"},
    {"a loop needs every member", "r { input.a[_].b }", "a.*.b"},
    {"counting needs them too", "r { count(input.a) > 1 }", "a.*"},
    {"through a function", "f(x) { x.name }\nr { f(input.a); f(input.b) }", "a.name b.name"},
    {"through an array", "r { xs := [input.a, input.b]; xs[_].c }", "a.c b.c"},
    {"a set compares its members", "s[x] { x := input.a[_] }\nr { s[_].b }", "a.*!"},
    {"object.get with a path", "r { object.get(input, [\"a\", \"b\"], {}).c }", "a.b.c"},
    {"a builtin that takes collections", "r { json.marshal(input.a) != \"\" }", "a!"},
    {"a key from the parameters", "r { input.labels[input.parameters.key] }", "labels.team"},
    {"a pattern narrows a set's rules", "s[{\"f\": f}] { input.spec[f] }\nr { s[{\"f\": \"x\"}] }", "spec.x"},
    {"a named field includes what any needs", "r { input.a.b.c; input.a[_].d }", "a.b.c a.b.d a.*.d"},
};

static void test_reads_are_found(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(read_cases); i++) {
        rego_arena arena = {0};
        rego_program *program = compile_rules(&arena, read_cases[i].rules);
        rego_program *special = specialise_on_parameters(&arena, program);
        rego_buffer got = {.arena = &arena};
        if (rego_input_paths(special))
            write_leaves(&got, rego_input_paths(special), "");
        if (strcmp(buffer_string(&got), read_cases[i].want) != 0)
            fail_msg("%s: wanted `%s`, got `%s`", read_cases[i].name, read_cases[i].want,
                     buffer_string(&got));
        rego_program_free(special);
        rego_program_free(program);
        arena_free(&arena);
    }
}

static const struct {
    const char *name, *rules;
    size_t want;
} join_cases[] = {
    {"a field against the input", "r { o := data.all[_]; o.host == input.host }", 1},
    {"the scan is itself the side", "r { data.all[_].host == input.host }", 1},
    {"both sides are computed", "r { o := data.all[_]; lower(o.host) == lower(input.host) }", 1},
    {"a field that the parameters choose", "r { o := data.all[_]; o[input.parameters.key] == input.v }", 1},
    {"within one namespace", "r { o := data.all[input.space][_]; o.host == input.host }", 1},
    {"two tests", "r { o := data.all[_]; o.a == input.a; o.b == input.b }", 2},
    {"in a comprehension", "r = [n | o := data.all[n]; o.host == input.host]", 1},
    {"no join: a field that the input chooses", "r { o := data.all[_]; o[input.key] == input.v }", 0},
    {"no join: inequality", "r { o := data.all[_]; o.host != input.host }", 0},
    {"no join: negated", "r { o := data.all[_]; not o.host == input.host }", 0},
    {"no join: both sides are the object's", "r { o := data.all[_]; o.a == o.b }", 0},
    {"no join: the key reads the clock", "r { o := data.all[_]; o.t + time.now_ns() == input.t }", 0},
};

static void test_joins_are_recognised(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(join_cases); i++) {
        rego_arena arena = {0};
        rego_program *program = compile_rules(&arena, join_cases[i].rules);
        rego_program *special = specialise_on_parameters(&arena, program);
        const rego_join *joins;
        size_t got = rego_program_joins(special, &joins);
        if (got != join_cases[i].want)
            fail_msg("%s: wanted %zu joins, got %zu", join_cases[i].name, join_cases[i].want, got);
        rego_program_free(special);
        rego_program_free(program);
        arena_free(&arena);
    }
}

/* Each rule names a key at another depth, so the exact answer has a node for every mixture of them. */
static void test_tangled_reads_still_compile(void **state)
{
    (void)state;
    rego_arena arena = {0};
    rego_buffer rules = {.arena = &arena};

    for (int depth = 1; depth < 30; depth++) {
        buffer_append_string(&rules, "r { input");
        for (int i = 0; i < 30; i++)
            buffer_append_string(&rules, i == depth ? ".named" : "[_]");
        buffer_append_string(&rules, " }\n");
    }
    rego_program *program = compile_rules(&arena, buffer_string(&rules));
    const rego_paths *paths = rego_input_paths(program);
    for (int i = 0; i < 30; i++)
        paths = paths_member(paths, i % 3 ? TEXT("named") : TEXT("other"));
    assert_non_null(paths);
    rego_program_free(program);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reads_are_found),
        cmocka_unit_test(test_joins_are_recognised),
        cmocka_unit_test(test_tangled_reads_still_compile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
