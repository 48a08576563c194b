#include "rego/formats/node.h"

#include "rego/formats/json_scan.h"

/* SIZE_MAX if there is none. */
static size_t member_index(const document_node *object, rego_text name)
{
    size_t count = object && object->value.kind == VALUE_OBJECT ? object->value.length : 0;
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = text_compare(value_text(object->value.members[middle].key), name);
        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return SIZE_MAX;
}

const document_node *node_member(const document_node *object, rego_text name)
{
    return node_at(object, member_index(object, name));
}

rego_location node_location(const document_node *node)
{
    return node ? (rego_location){.file = node->file, .line = node->line, .column = node->column}
                : (rego_location){0};
}

rego_location node_key_location(const document_node *node)
{
    return node_location(node && node->key ? node->key : node);
}

rego_source node_source(const document_node *string, rego_version version)
{
    rego_source source = {.text = value_text(node_value(string)), .version = version};
    if (!string)
        return source;
    source.file = string->file;
    source.folded = !string->block_line;
    source.folded_lines = string->folded_lines;
    source.line_offset = (source.folded ? string->line : string->block_line) - 1;
    source.column_offset = source.folded ? string->column - 1 : string->block_indentation;
    return source;
}

document_node node_invent(rego_arena *arena, rego_value value, rego_location location)
{
    document_node node = {.value = value,
                          .file = location.file,
                          .line = location.line,
                          .column = location.column,
                          .spelling = value_text(value)};
    if (!value_count(value))
        return node;
    document_node *children = ARENA_ARRAY(arena, document_node, value.length);
    for (size_t i = 0; i < value.length; i++) {
        children[i] = node_invent(arena, value_item_at(value, i), location);
        if (value.kind == VALUE_OBJECT) {
            document_node *key = ARENA_NEW(arena, document_node);
            *key = node_invent(arena, value.members[i].key, location);
            children[i].key = key;
        }
    }
    node.children = children;
    return node;
}

/* JSON's positions come from a second walk of the text, so that the decoder need not know of them. */
typedef struct {
    json_scanner scanner;
    rego_arena *arena;
    rego_arena *scratch;
    const char *file;
    const char *counted; /* How far `place` has come. */
    text_place place;
} json_locator;

static void start_node(json_locator *locator, const char *at, rego_value value, document_node *node)
{
    locator->place =
        place_after(locator->place, (rego_text){locator->counted, (size_t)(at - locator->counted)});
    locator->counted = at;
    *node = (document_node){.value = value,
                            .file = locator->file,
                            .line = locator->place.line,
                            .column = locator->place.column,
                            .style = *at == '"' ? STYLE_DOUBLE_QUOTED : STYLE_PLAIN,
                            .spelling = value_text(value)};
}

/* A member that a later duplicate replaced need not look like `value`; the later one overwrites its node. */
static const char *locate(json_locator *locator, const char *at, rego_value value, document_node *node)
{
    start_node(locator, at, value, node);
    if (!value_count(value) || *at != (value.kind == VALUE_OBJECT ? '{' : '[')) {
        const char *after = json_scan_value(&locator->scanner, at, 0);
        if (value.kind < VALUE_STRING)
            node->spelling = (rego_text){at, (size_t)(after - at)};
        return after;
    }
    /* Many duplicates must not each pay for the children of the last. */
    arena_mark mark = arena_save(locator->scratch);
    VECTOR(document_node) found = {0};
    VECTOR(size_t) slots = {0};
    json_cursor cursor = {.at = at};
    for (size_t index = 0; json_cursor_next(&locator->scanner, &cursor); index++) {
        bool is_member = value.kind == VALUE_OBJECT;
        size_t slot = is_member ? member_index(node, json_unescape(locator->arena, cursor.key)) : index;
        if (slot >= value.length) {
            cursor.at = json_scan_value(&locator->scanner, cursor.at, 0);
            continue;
        }
        document_node *key = is_member ? ARENA_NEW(locator->arena, document_node) : NULL;
        if (key)
            start_node(locator, cursor.key.bytes - 1, value.members[slot].key, key);
        document_node child;
        cursor.at = locate(locator, cursor.at, value_item_at(value, slot), &child);
        child.key = key;
        VECTOR_PUSH(locator->scratch, &found, child);
        VECTOR_PUSH(locator->scratch, &slots, slot);
    }
    if (found.count >= value.length) {
        document_node *children = ARENA_ZEROED(locator->arena, document_node, value.length);
        for (size_t i = 0; i < found.count; i++) {
            found.items[i].dropped_line = children[slots.items[i]].line;
            children[slots.items[i]] = found.items[i];
        }
        node->children = children;
    }
    arena_rewind(locator->scratch, mark);
    return cursor.at;
}

const document_node *node_of_json(rego_arena *arena, rego_value value, rego_text json, const char *file,
                                  text_place start)
{
    SCRATCH_ARENA(scratch);
    json_locator locator = {{.end = json.bytes + json.length}, arena, scratch, file, json.bytes, start};
    document_node *root = ARENA_NEW(arena, document_node);
    (void)locate(&locator, json_scan_space(json.bytes, locator.scanner.end), value, root);
    return root;
}
