/* The documents that we compose with cJSON. */
#include "engine/object/compose.h"
#include "tests/support/values.h"

static void test_composed_documents_lose_nothing(void **state)
{
    (void)state;
    cJSON *document = compose_document(&test_arena);
    compose_text(document, "z", TEXT("a\0<,{"));
    compose_value(compose_array(document, "a"), NULL, value_of_json("[9007199254740993,{}]"));
    rego_buffer out = {.arena = &test_arena};
    compose_write_json(&out, document, JSON_COMPACT);
    compose_write_json(&out, document, (json_style){.indent = " ", .escape_html = true});
    expect_text("both styles", buffer_text(&out),
                "{\"z\":\"a\\u0000<,{\",\"a\":[[9007199254740993,{}]]}"
                "{\n \"z\": \"a\\u0000\\u003c,{\",\n \"a\": [\n  [\n   9007199254740993,\n   {}\n  ]\n ]\n}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_composed_documents_lose_nothing)};
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
