#include "rego/formats/json.h"
#include "rego/value/number.h"
#include "rego/value/render.h"
#include "tests/support/values.h"

#include <cjson/cJSON.h>
#include <math.h>

static const struct {
    const char *name, *json, *want;
} sound_cases[] = {
    {"scalars", " [null,true , false,\t\"\"]\r\n", "[null, true, false, \"\"]"},
    {"an integer above 2^53 is exact", "9007199254740993", "9007199254740993"},
    {"the ends of 64 bits, and past them", "[-9223372036854775808,9223372036854775808]",
     "[-9223372036854775808, 9223372036854775808]"},
    {"other numbers keep their spelling", "[1.0,-0,1E+3,0.10,1e999]", "[1.0, -0, 1E+3, 0.10, 1e999]"},
    {"a NUL is a character", "\"a\\u0000b\"", "\"a\\x00b\""},
    {"every short escape", "\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"", "\"\\\"\\\\/\\b\\f\\n\\r\\t\""},
    {"a surrogate pair is one character", "\"\\ud83d\\uDE00\"", "\"😀\""},
    {"a lone surrogate is replaced", "[\"\\ud83dx\",\"\\ude00\"]", "[\"\uFFFDx\", \"\uFFFD\"]"},
    {"an escape after a lone surrogate survives", "\"\\ud83d\\u0041\"", "\"\uFFFDA\""},
    {"each bad byte is replaced", "\"\xFF\xE2\x82z\xED\xA0\x80\"",
     "\"\uFFFD\uFFFD\uFFFDz\uFFFD\uFFFD\uFFFD\""},
    {"keys are sorted", "{\"b\":1,\"\":2,\"ab\":3,\"a\":4}", "{\"\": 2, \"a\": 4, \"ab\": 3, \"b\": 1}"},
    {"the last duplicate wins", "{\"a\":{\"x\":1},\"b\":2,\"a\":{\"y\":3}}", "{\"a\": {\"y\": 3}, \"b\": 2}"},
    {"an escaped key is a duplicate too", "{\"a\":1,\"\\u0061\":2}", "{\"a\": 2}"},
    {"empty collections", "[{ },[ ],{\"a\":[]}]", "[{}, [], {\"a\": []}]"},
};

static void test_sound_json_is_decoded(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(sound_cases); i++)
        expect_term(sound_cases[i].name, value_of_json(sound_cases[i].json), sound_cases[i].want);
}

static const struct {
    const char *json, *want;
} bad_cases[] = {
    {"", "1:1 the JSON ends too soon"},
    {"{\"a\":[1", "1:8 the JSON ends too soon"},
    {"\"abc", "1:5 the JSON ends too soon"},
    {"{\n \"é\": tru}", "2:7 expected a value"},
    {"[\"a line of more than one block: é€😀, and then as much again\" 1]", "1:63 expected ',' or ']'"},
    {"[1,]", "1:4 expected a value"},
    {"{\"a\":1,}", "1:8 expected a key in double quotes"},
    {"{a:1}", "1:2 expected a key in double quotes"},
    {"{\"a\" 1}", "1:6 expected ':' after the key"},
    {"{\"a\":1]", "1:7 expected ',' or '}'"},
    {"[1 2]", "1:4 expected ',' or ']'"},
    {"[}", "1:2 expected a value"},
    {"[01]", "1:2 a number may not start with a zero"},
    {"[-]", "1:3 expected a digit"},
    {"[1.]", "1:4 expected a digit"},
    {"[1e+]", "1:5 expected a digit"},
    {"[+1]", "1:2 expected a value"},
    {"[NaN]", "1:2 expected a value"},
    {"\"\\x\"", "1:2 a string has an invalid escape"},
    {"\"\\u12g4\"", "1:2 a string has an invalid escape"},
    {"\"a\nb\"", "1:3 a line break or other control character in a string must be escaped"},
    {"{} {}", "1:4 unexpected text after the JSON value"},
    {"\xEF\xBB\xBF{}", "1:1 expected a value"},
};

static rego_text refusal(rego_text json, const rego_paths *paths)
{
    rego_value value;
    json_error error;
    if (json_decode_paths(&test_arena, json, paths, &value, &error))
        return TEXT("accepted");
    return text_of(arena_format(&test_arena, "%u:%u %s", error.line, error.column, error.message));
}

static const rego_paths everything = {.whole = true};

static void test_bad_json_is_refused_whether_kept_or_skipped(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(bad_cases); i++) {
        expect_text(bad_cases[i].json, refusal(text_of(bad_cases[i].json), &everything), bad_cases[i].want);
        expect_text(bad_cases[i].json, refusal(text_of(bad_cases[i].json), NULL), bad_cases[i].want);
    }
    expect_text("a raw NUL", refusal(TEXT("[1]\0"), NULL), "1:4 unexpected text after the JSON value");
}

static void test_nesting_is_bounded(void **state)
{
    (void)state;
    const rego_paths *trees[] = {&everything, NULL, paths_add(&test_arena, NULL, "*.*.a")};
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        expect_text("at the limit", refusal(nested_text("[", "", "]", JSON_DEPTH_LIMIT), trees[i]),
                    "accepted");
        expect_text("beyond it", refusal(nested_text("[", "", "]", JSON_DEPTH_LIMIT + 1), trees[i]),
                    "1:12001 arrays and objects are nested too deeply");
    }
    rego_text deep = nested_text("{\"a\":", "1", "}", JSON_DEPTH_LIMIT);
    assert_true(text_equal(json_encode(&test_arena, value_of_json(deep.bytes)), deep));
}

static void test_every_place_in_a_long_string_is_scanned(void **state)
{
    (void)state;
    for (size_t before = 0; before < 40; before++) {
        const char *padding = nested_text("x", "", "", before).bytes;
        const char *escaped = arena_format(&test_arena, "\"%s\\né%s\"", padding, padding);
        expect_term("an escape", value_of_json(escaped), escaped);
        rego_text control = text_of(arena_format(&test_arena, "\"%s\x1F%s\"", padding, padding));
        assert_false(text_is(refusal(control, NULL), "accepted"));
        assert_false(text_is(refusal(control, &everything), "accepted"));
    }
}

static void test_plain_strings_are_not_copied(void **state)
{
    (void)state;
    const char *json = "[\"ascii\",\"é\"]";
    rego_value value = value_of_json(json);
    assert_ptr_equal(value.items[0].bytes, json + 2);
    assert_ptr_equal(value.items[1].bytes, json + 10);
}

static void test_a_huge_object_with_duplicates_is_sorted(void **state)
{
    (void)state;
    enum { KEYS = 50000 };
    rego_buffer json = {.arena = &test_arena};
    for (int i = 2 * KEYS; i--;)
        buffer_format(&json, "%c\"%05d\":%d", json.length ? ',' : '{', i % KEYS, i);
    buffer_append_byte(&json, '}');
    rego_value object = value_of_json(buffer_string(&json));
    assert_int_equal(object.length, KEYS);
    for (size_t i = 0; i < KEYS; i++)
        assert_int_equal(object.members[i].value.integer, i);
}

static void test_peeking_finds_the_first_member_of_that_name(void **state)
{
    (void)state;
    rego_text json =
        TEXT(" {\"x\":{\"kind\":\"no\"},\"request\" : {\"kind\":\"Pod\",\"e\":\"\\n\",\"kind\":1,");
    expect_text("nested", json_peek_string(json_peek(json, "request"), "kind"), "Pod");
    expect_text("only at its own level", json_peek(json, "kind"), "");
    expect_text("escaped", json_peek_string(json_peek(json, "request"), "e"), "");
    expect_text("no string", json_peek_string(json, "x"), "");
    expect_text("no object", json_peek(TEXT("[\"kind\",1]"), "kind"), "");
    size_t offset = 3;
    assert_true(json_skip(TEXT("123 {\"a\":[]} x"), &offset, NULL));
    assert_int_equal(offset, 12);
}

static rego_text written(rego_value value, json_style style)
{
    rego_buffer out = {.arena = &test_arena};
    json_write(&out, value, style);
    return buffer_text(&out);
}

static void test_values_are_written_as_go_writes_them(void **state)
{
    (void)state;
    rego_value odd = VALUE_TEXT("<&>\0\b\x7F\u2028\xFF\uFFFD");
    expect_text("escapes", written(odd, JSON_COMPACT), "\"<&>\\u0000\\b\x7F\\u2028\\ufffd\uFFFD\"");
    expect_text("HTML", written(VALUE_TEXT("a<&>é"), (json_style){.escape_html = true}),
                "\"a\\u003c\\u0026\\u003eé\"");
    expect_text(
        "indented",
        written(value_of_json("{\"a\":[1,{}],\"b\":[]}"), (json_style){.indent = "  ", .prefix = ">"}),
        "{\n>  \"a\": [\n>    1,\n>    {}\n>  ],\n>  \"b\": []\n>}");
    rego_value items[] = {value_integer(2), value_integer(1)};
    rego_member members[] = {{value_integer(2), value_set(&test_arena, items, 2)},
                             {value_integer(10), value_undefined()},
                             {value_of_json("[\"x\"]"), value_null()},
                             {VALUE_TEXT("b"), value_null()}};
    expect_text("sets and keys", written(value_object(&test_arena, members, 4), JSON_COMPACT),
                "{\"10\":null,\"2\":[1,2],\"[\\\"x\\\"]\":null,\"b\":null}");
    rego_value loose[] = {number_parse(TEXT("+007")), number_parse(TEXT("-.5")), number_parse(TEXT("5.e1"))};
    expect_text("numbers that only Rego allows", written(value_array(loose, 3), JSON_COMPACT),
                "[7,-0.5,5e1]");
}

static bool agrees(rego_value value, const cJSON *item)
{
    if (value.kind == VALUE_NUMBER)
        return cJSON_IsNumber(item) && item->valuedouble == number_to_double(&test_arena, value);
    if (value.kind == VALUE_STRING)
        return cJSON_IsString(item) && value_is_text(value, item->valuestring);
    if (!value_is_collection(value))
        return value.kind == VALUE_NULL ? cJSON_IsNull(item)
               : value.integer          ? cJSON_IsTrue(item)
                                        : cJSON_IsFalse(item);
    bool same = (value.kind == VALUE_OBJECT ? cJSON_IsObject(item) : cJSON_IsArray(item)) &&
                (size_t)cJSON_GetArraySize(item) == value.length;
    size_t index = 0;
    for (const cJSON *child = item->child; same && child; child = child->next)
        same = agrees(child->string ? value_field(value, child->string) : value.items[index++], child);
    return same;
}

static void test_random_values_survive_and_agree_with_cjson(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        rego_value value = random_value(&seed, 4, true);
        json_style style = {.indent = round % 2 ? "\t " : NULL, .escape_html = round % 3 == 0};
        const char *json = text_to_string(&test_arena, written(value, style));
        expect_term(json, value_of_json(json), render_to_text(&test_arena, value).bytes);

        const rego_paths *paths = random_paths(&seed);
        rego_value part;
        assert_true(json_decode_paths(&test_arena, text_of(json), paths, &part, NULL));
        expect_term(json, part, render_to_text(&test_arena, paths_project(&test_arena, paths, value)).bytes);

        cJSON *item = cJSON_Parse(json);
        bool same = item && agrees(value, item);
        cJSON_Delete(item);
        if (!same)
            fail_msg("cJSON reads another value from %s", json);
        arena_reset(&test_arena);
    }
}

/* Each text is copied to a block of its own size, so that ASan sees a read past its end. */
static void test_damaged_text_gets_one_verdict(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 4000; round++) {
        uint64_t seed = round;
        rego_text json = json_encode(&test_arena, random_value(&seed, 3, true));
        json.length -= round % 2 ? random_below(&seed, json.length) : 0;
        char *damaged = arena_copy(&test_arena, json.bytes, json.length, 1);
        damaged[random_below(&seed, json.length)] = "\"\\{}[],:0e-u \x80"[random_below(&seed, 15)];
        json.bytes = damaged;
        const char *want = refusal(json, &everything).bytes;
        expect_text(text_to_string(&test_arena, json), refusal(json, NULL), want);
        expect_text(text_to_string(&test_arena, json), refusal(json, random_paths(&seed)), want);
        arena_reset(&test_arena);
    }
}

static void test_values_are_rendered_as_rego_terms(void **state)
{
    (void)state;
    rego_value items[] = {VALUE_TEXT("b"), value_empty(VALUE_SET), value_integer(1)};
    rego_member member = {value_of_json("[1.50]"), value_set(&test_arena, items, 3)};
    expect_term("sets", value_sorted_object(&member, 1), "{[1.50]: {1, \"b\", set()}}");
    expect_term("undefined", value_undefined(), "undefined");
    expect_term("quoting", VALUE_TEXT("\a\v\x7F'\u00A0é\xFF\uFFFD\u200B\U000E0001😀"),
                "\"\\a\\v\\x7f'\\u00a0é\\xff\uFFFD\\u200b\\U000e0001😀\"");
}

static void test_doubles_are_rendered_as_go_does(void **state)
{
    (void)state;
    static const struct {
        double number;
        const char *want; /* As JSON, as %g, and as %g of a float. */
    } cases[] = {
        {0, "0 0 0"},
        {-1.5, "-1.5 -1.5 -1.5"},
        {0.1 + 0.2, "0.30000000000000004 0.30000000000000004 0.3"},
        {100000, "100000 100000 100000"},
        {1e6, "1000000 1e+06 1e+06"},
        {1e20, "100000000000000000000 1e+20 1e+20"},
        {1e21, "1e+21 1e+21 1e+21"},
        {0.00001, "0.00001 1e-05 1e-05"},
        {1.5e-7, "1.5e-7 1.5e-07 1.5e-07"},
        {M_PI, "3.141592653589793 3.141592653589793 3.1415927"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_buffer out = {.arena = &test_arena};
        render_double(&out, cases[i].number);
        for (int single = 0; single < 2; single++) {
            buffer_append_byte(&out, ' ');
            render_double_general(&out, cases[i].number, single);
        }
        expect_text("a double", buffer_text(&out), cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sound_json_is_decoded),
        cmocka_unit_test(test_bad_json_is_refused_whether_kept_or_skipped),
        cmocka_unit_test(test_nesting_is_bounded),
        cmocka_unit_test(test_every_place_in_a_long_string_is_scanned),
        cmocka_unit_test(test_plain_strings_are_not_copied),
        cmocka_unit_test(test_a_huge_object_with_duplicates_is_sorted),
        cmocka_unit_test(test_peeking_finds_the_first_member_of_that_name),
        cmocka_unit_test(test_values_are_written_as_go_writes_them),
        cmocka_unit_test(test_random_values_survive_and_agree_with_cjson),
        cmocka_unit_test(test_damaged_text_gets_one_verdict),
        cmocka_unit_test(test_values_are_rendered_as_rego_terms),
        cmocka_unit_test(test_doubles_are_rendered_as_go_does),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
