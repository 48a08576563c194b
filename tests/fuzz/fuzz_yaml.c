/* Any bytes as a file of documents. Each must have sound positions, and read back the same once written. */
#include "rego/formats/split.h"
#include "rego/formats/yaml.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Aliases can make a document that takes too long to write. */
enum { LARGEST_CHECKED = 2000 };

/* Returns how many more nodes may be looked at. */
static size_t check_nodes(const document_node *node, rego_value value, size_t allowed)
{
    if (!node || !node->line || node->value.kind != value.kind)
        abort();
    for (size_t i = 0; allowed && i < value_count(value); i++)
        allowed = check_nodes(node_at(node, i), value_item_at(value, i), allowed - 1);
    return allowed;
}

static rego_value written_and_read(rego_arena *arena, rego_value value, yaml_layout layout)
{
    rego_buffer yaml = {.arena = arena};
    yaml_write(&yaml, value, layout);
    if (!yaml_decode(arena, buffer_text(&yaml), &value, NULL))
        abort();
    return value;
}

static bool has_inexact_number(rego_value value)
{
    for (size_t i = 0; i < value_count(value); i++)
        if (has_inexact_number(value_item_at(value, i)))
            return true;
    return value.is_literal;
}

static bool check_document(void *arena, const rego_document *document)
{
    rego_value value = document->value;
    if (!check_nodes(document->node, value, LARGEST_CHECKED))
        return true;
    rego_value first = written_and_read(arena, value, YAML_AS_KUBECTL);
    rego_value second = written_and_read(arena, value, YAML_AS_GATOR);
    if (!value_equal(first, second) || (!value_equal(first, value) && !has_inexact_number(value)))
        abort();
    return true;
}

/* Only long lists are cut up in earnest, and the fuzzer makes none. */
static void split_lists(rego_text text, const document_reader *reader)
{
    document_splitter splitter = {.text = text, .list_key = "items"};
    for (document_piece piece; split_document(&splitter, &piece);) {
        if (!piece.list.length)
            continue;
        yaml_anchors anchors = {0};
        document_vector documents = {0};
        document_splitter items = split_list(&splitter, &piece);
        piece = piece_without_list(reader->arena, &piece);
        do {
            piece = piece_copy(reader->arena, &piece);
            (void)piece_decode(&piece, "", reader, NULL, &anchors, &documents);
        } while (split_item(&items, &piece));
        arena_free(&anchors.arena);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    rego_text text = {(const char *)bytes, length};
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    document_reader reader = {&arena, true, true, &diagnostics, check_document, .context = &arena};
    bool sound = documents_read("", text, &reader);
    if (sound != !diagnostics.error_count)
        abort();
    split_lists(text, &reader);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
    return 0;
}
