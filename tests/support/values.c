#include "tests/support/values.h"

#include "rego/formats/json.h"
#include "rego/value/number.h"
#include "rego/value/render.h"

#include <sys/resource.h>

rego_arena test_arena;

int values_set_up(void **state)
{
    (void)state;
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) != 0)
        return -1;
    stack.rlim_cur = stack.rlim_max < REGO_STACK_BYTES ? stack.rlim_max : REGO_STACK_BYTES;
    return setrlimit(RLIMIT_STACK, &stack);
}

int values_tear_down(void **state)
{
    (void)state;
    arena_free(&test_arena);
    return 0;
}

void expect_text(const char *name, rego_text got, const char *want)
{
    if (!text_is(got, want))
        fail_msg("%s\n want: %s\n  got: %.*s", name, want, TEXT_ARGUMENTS(got));
}

void expect_term(const char *name, rego_value got, const char *want)
{
    expect_text(name, render_to_text(&test_arena, got), want);
}

rego_text take_diagnostics(rego_diagnostics *diagnostics)
{
    rego_buffer lines = {.arena = &test_arena};
    VECTOR_EACH(diagnostic, &diagnostics->list) {
        buffer_append_string(&lines, lines.length ? "\n" : "");
        diagnostic_write_line(&lines, diagnostic);
    }
    diagnostics_free(diagnostics);
    return buffer_text(&lines);
}

rego_value value_of_json(const char *json)
{
    rego_value value;
    if (!json_decode(&test_arena, text_of(json), &value, NULL))
        fail_msg("not JSON: %s", json);
    return value;
}

rego_text nested_text(const char *open, const char *middle, const char *close, size_t count)
{
    rego_buffer text = {.arena = &test_arena};
    for (size_t i = 0; i < count; i++)
        buffer_append_string(&text, open);
    buffer_append_string(&text, middle);
    for (size_t i = 0; i < count; i++)
        buffer_append_string(&text, close);
    (void)buffer_string(&text);
    return buffer_text(&text);
}

size_t random_below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

#define PICK(seed, choices) ((choices)[random_below(seed, COUNT_OF(choices))])

/* Short keys are common, so that values often tie and paths often match. */
static rego_value random_string(uint64_t *seed)
{
    static const char *const keys[] = {"a", "b", "c"};
    static const char *const parts[] = {
        "a",  "b",   " ",  " ",    "\n",   "\t", "\"",       "'",      "\\",
        "#",  ": ",  "- ", "0",    "12",   ".",  "no",       "1e3",    "~",
        "<<", "---", "\r", "\x01", "\x7F", "é",  "\u2028",   "😀",      "{",
        "*",  "&",   "%",  "|",    "?",    ":",  "\xC2\x85", "\uFEFF", "some words that fill a line"};
    if (random_below(seed, 2))
        return value_string(text_of(PICK(seed, keys)));
    rego_buffer text = {.arena = &test_arena};
    for (size_t count = random_below(seed, random_below(seed, 8) ? 4 : 60); count; count--)
        buffer_append_string(&text, PICK(seed, parts));
    return value_string(buffer_text(&text));
}

static rego_value random_scalar(uint64_t *seed)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "1.0",
                                          "10e-1",
                                          "-1",
                                          "0.5",
                                          "-0",
                                          "1e3",
                                          "1000",
                                          "-2.5e-7",
                                          "9007199254740993",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "9223372036854775808"};
    switch (random_below(seed, 6)) {
    case 0:
        return value_null();
    case 1:
        return value_boolean(random_below(seed, 2));
    case 2:
    case 3:
        return number_parse(text_of(PICK(seed, numbers)));
    default:
        return random_string(seed);
    }
}

rego_value random_value(uint64_t *seed, unsigned depth, bool json_only)
{
    if (!depth || !random_below(seed, 4))
        return random_scalar(seed);
    size_t count = random_below(seed, random_below(seed, 30) || depth > 1 ? 5 : 80);
    rego_value *items = ARENA_ARRAY(&test_arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = random_value(seed, depth - 1, json_only);
    size_t kind = random_below(seed, json_only ? 3 : 4);
    if (kind == 0)
        return value_array(items, count);
    if (kind == 3)
        return value_set(&test_arena, items, count);
    rego_member *members = ARENA_ARRAY(&test_arena, rego_member, count);
    for (size_t i = 0; i < count; i++)
        members[i] =
            (rego_member){json_only ? random_string(seed) : random_value(seed, depth / 2, false), items[i]};
    return value_object(&test_arena, members, count);
}

rego_paths *random_paths(uint64_t *seed)
{
    static const char *const dotted[] = {"a", "b.a", "*.b", "a.*.c", "c.c", "*.*.a", "b.*", "*.a.b"};
    rego_paths *paths = ARENA_NEW(&test_arena, rego_paths);
    for (size_t count = random_below(seed, 4); count; count--)
        paths = paths_add(&test_arena, paths, PICK(seed, dotted));
    return paths;
}
