/* Decoding, skipping and decoding in part must agree, and what is written must read back the same. */
#include "rego/formats/json_scan.h"
#include "rego/formats/node.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_nodes(const document_node *node, rego_value value)
{
    require(node && node->line && node->value.kind == value.kind && node->value.length == value.length);
    for (size_t i = 0; i < value_count(value); i++)
        check_nodes(node_at(node, i), value_item_at(value, i));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    rego_text text = {(const char *)bytes, length};
    rego_arena arena = {0};
    const rego_paths *paths = paths_add(&arena, paths_add(&arena, NULL, "a"), "*.b.*.c");
    rego_value whole;
    rego_value part;
    json_error errors[2] = {0};
    bool sound = json_decode(&arena, text, &whole, &errors[0]);
    require(json_decode_paths(&arena, text, NULL, &part, NULL) == sound);
    require(json_decode_paths(&arena, text, paths, &part, &errors[1]) == sound);
    require(errors[0].offset == errors[1].offset && errors[0].offset <= length);
    require(json_peek_string(json_peek(text, "a"), "b").length <= length);
    if (length && (*bytes == '{' || *bytes == '[') && json_blocks_are_supported()) {
        json_scanner scanner = {.end = text.bytes + length};
        require(json_scan_blocks(text.bytes, scanner.end, 0) == json_scan_tokens(&scanner, text.bytes, 0));
    }
    if (sound) {
        require(value_equal(part, paths_project(&arena, paths, whole)));
        require(json_decode_checked(&arena, text, paths, &part, NULL));
        require(value_equal(part, paths_project(&arena, paths, whole)));
        check_nodes(node_of_json(&arena, whole, text, "", PLACE_START), whole);
        check_nodes(node_of_json(&arena, part, text, "", PLACE_START), part);
        require(json_decode(&arena, json_encode(&arena, whole), &part, NULL) && value_equal(part, whole));
    }
    arena_free(&arena);
    return 0;
}
