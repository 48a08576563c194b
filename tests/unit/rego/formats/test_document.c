#include "rego/formats/document.h"
#include "rego/formats/encoding.h"
#include "rego/value/render.h"
#include "tests/support/values.h"

static bool list_document(void *out, const rego_document *document)
{
    buffer_format(out, "%u:", document->line);
    render_value(out, document->value);
    buffer_append_byte(out, ' ');
    return !value_is_text(document->value, "stop");
}

/* "LINE:VALUE " for each document, then the diagnostics. */
static rego_text listing(rego_text bytes)
{
    rego_arena scratch = {0};
    rego_buffer out = {.arena = &test_arena};
    rego_diagnostics diagnostics = {0};
    bool sound = documents_read(
        "f", bytes, &(document_reader){&scratch, true, false, &diagnostics, list_document, .context = &out});
    assert_int_equal(sound, !diagnostics.error_count);
    assert_int_equal(arena_size(&scratch), 0);
    arena_free(&scratch);
    buffer_append(&out, take_diagnostics(&diagnostics));
    return buffer_text(&out);
}

static void test_streams_are_cut_into_documents(void **state)
{
    (void)state;
    const struct {
        const char *name;
        rego_text bytes;
        const char *want;
    } cases[] = {
        {"nothing", TEXT(""), ""},
        {"what Helm prints", TEXT("---\n# Source: a\n\n---\n# Source: b\na\n--- # c\n---\nnull\n---\nb"),
         "6:\"a\" 11:\"b\" "},
        {"CRLF", TEXT("a: |\r\n  x\r\n---\r\nb\r\n"), "1:{\"a\": \"x\\n\"} 4:\"b\" "},
        {"CR alone", TEXT("# c\ra\r---\rb\r"), "2:\"a\" 4:\"b\" "},
        {"marks from joined files", TEXT("\uFEFFa\n\uFEFF---\nb\n---\n\uFEFF{\"c\":1}"),
         "1:\"a\" 3:\"b\" 5:{\"c\": 1} "},
        {"UTF-16", TEXT("\xFF\xFE\xE9\0\x3D\xD8\0\xDE\r\0\n\0"), "1:\"é😀\" "},
        {"big-endian UTF-16", TEXT("\xFE\xFF\0[\0001\0]"), "1:[1] "},
        {"UTF-16 with no mark is refused, as by kubectl", TEXT("\0[\0001\0]"),
         "f:1:1: invalid YAML: control characters are not allowed; if this is UTF-16, it needs a byte order "
         "mark"},
        {"UTF-16 that is cut short",
         TEXT("\xFF\xFE"
              "a\0\x3D\xD8"),
         "f: " UTF16_FAILURE ": Invalid or incomplete multibyte or wide character"},
        {"a separator in a block is text", TEXT("a: |\n  ---\n"), "1:{\"a\": \"---\\n\"} "},
        {"content after a separator", TEXT("--- a\n--- [b]\n"), "1:\"a\" 2:[\"b\"] "},
        {"directives and end markers", TEXT("%YAML 1.1\n---\na\n...\n%YAML 1.1\n---\nb\n...\n"),
         "3:\"a\" 7:\"b\" "},
        {"a JSON stream", TEXT("{\"a\":1.0}{}\n\n [\n2]\n"), "1:{\"a\": 1.0} 1:{} 3:[2] "},
        {"JSON with separators", TEXT("{\"a\":1}---\n{}\n---\nb"), "1:{\"a\": 1} 2:{} 4:\"b\" "},
        {"flow YAML", TEXT("{a: no}\n---\n{\"a\": 1,} # c"), "1:{\"a\": false} 3:{\"a\": 1} "},
        {"indented with no-break spaces", TEXT("a:\n\u00A0b: 1"),
         "1:{\"a\": null, \"\\u00a0b\": 1} f:2:1: warning: this is read as one string, because a "
         "no-break space (U+00A0) is not a space"},
        {"stopping", TEXT("stop\n---\n["), "1:\"stop\" "},
        {"a duplicate key", TEXT("---\na: 1\n<<: {a: 2, b: 2}\nb: 3\nb: 4"),
         "2:{\"a\": 2, \"b\": 4} f:5:1: warning: duplicate key \"b\": its value on line 4 is dropped"},
        {"anchors end with their document", TEXT("&x a\n---\n*x\n---\nb"),
         "1:\"a\" 5:\"b\" f:3:1: no anchor \"x\" is defined above this alias in its document"},
        {"bad JSON is called JSON", TEXT("\n{\"a\": 1\n \"b\": 2}"),
         "f:3:2: invalid JSON: expected ',' or '}'"},
        {"a bad line in a stream", TEXT("{}\n{\"a\" 1}\n{\"b\":2}\n{\"c\":"),
         "1:{} 3:{\"b\": 2} f:2:6: invalid JSON: expected ':' after the key\nf:4:6: invalid JSON: the JSON "
         "ends too soon"},
        {"text after JSON", TEXT("{\"a\":1}}"), "f:1:8: invalid JSON: unexpected text after the JSON value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(cases[i].name, listing(cases[i].bytes), cases[i].want);
}

static const document_node *last_root(const char *text)
{
    document_list list = {.arena = &test_arena};
    rego_diagnostics diagnostics = {0};
    assert_true(documents_read(
        "f", text_of(text),
        &(document_reader){&test_arena, false, true, &diagnostics, document_list_add, .context = &list}));
    diagnostics_free(&diagnostics);
    return list.documents.items[list.documents.count - 1].node;
}

static void expect_place(rego_location location, const char *want)
{
    expect_text("the place",
                text_of(arena_format(&test_arena, "%s:%u:%u", location.file, location.line, location.column)),
                want);
}

static void test_yaml_nodes_know_their_place_and_spelling(void **state)
{
    (void)state;
    const document_node *root = last_root("x\n---\nz: &z {é: 0644}\non:\n  - 'a'\n  - <<: *z\n");
    const document_node *list = node_field(root, "true");
    expect_text("the key", list->key->spelling, "on");
    expect_place(node_key_location(list), "f:4:1");
    expect_place(node_location(node_at(list, 0)), "f:5:5");
    assert_int_equal(node_at(list, 0)->style, STYLE_SINGLE_QUOTED);
    const document_node *merged = node_field(node_at(list, 1), "é");
    expect_place(node_location(merged), "f:3:11");
    expect_text("the value", merged->spelling, "0644");
    assert_null(node_at(node_field(node_at(list, 2), "absent"), 0));
}

static void test_json_nodes_know_their_place(void **state)
{
    (void)state;
    const document_node *root =
        last_root("{} {\"b\": [1, 2, 3],\n \"é\": 1.0, \"\\u0062\": [{\"c\": \"x\"}]}");
    expect_place(node_location(root), "f:1:4");
    expect_place(node_location(node_field(root, "é")), "f:2:7");
    expect_text("a number", node_field(root, "é")->spelling, "1.0");
    expect_place(node_key_location(node_field(root, "b")), "f:2:12");
    expect_place(node_location(node_field(node_at(node_field(root, "b"), 0), "c")), "f:2:29");
}

static void test_rego_in_yaml_is_placed_in_the_file(void **state)
{
    (void)state;
    static const struct {
        const char *yaml, *want;
    } cases[] = {
        {"a: 1\n---\nrego: |\n    package p\n      X\n", "f:5:7"},
        {"rego: |- # a comment\r\n\r\n  X\r\n", "f:3:3"},
        {"rego: |2\n     p\n   X\n", "f:3:4"},
        {"rego: &shared\n  |\n   X\n", "f:3:4"},
        {"\nrego: \"p\\nX\"", "f:2:7"},
        {"{\n  \"rego\": \"p\\nX\"}", "f:2:11"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_source source = node_source(node_field(last_root(cases[i].yaml), "rego"), REGO_V0);
        uint32_t offset = (uint32_t)text_find(source.text, TEXT("X"), 0);
        expect_place(span_location((rego_span){&source, offset, offset + 1}), cases[i].want);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_streams_are_cut_into_documents),
        cmocka_unit_test(test_yaml_nodes_know_their_place_and_spelling),
        cmocka_unit_test(test_json_nodes_know_their_place),
        cmocka_unit_test(test_rego_in_yaml_is_placed_in_the_file),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
