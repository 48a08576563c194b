/* rego/formats/node.h: where each part of a YAML or JSON document was written, and how.
 *
 * Nodes are a tree beside the document's value, in the same arena, and immutable. Every function accepts
 * NULL, which stands for a part that is absent or a document that was read without positions. */
#ifndef REGO_FORMATS_NODE_H
#define REGO_FORMATS_NODE_H
#include "rego/base/source.h"
#include "rego/formats/place.h"
#include "rego/value/value.h"

typedef enum {
    STYLE_PLAIN, /* Collections too. */
    STYLE_SINGLE_QUOTED,
    STYLE_DOUBLE_QUOTED,
    STYLE_LITERAL, /* | */
    STYLE_FOLDED,  /* > */
} scalar_style;

typedef struct document_node document_node;

struct document_node {
    rego_value value;
    const char *file;
    uint32_t line; /* Both from 1. What an alias or a merge brought in is where its anchor is. */
    uint32_t column;
    uint32_t dropped_line; /* Of a member whose key is written twice, the line of the earlier one; else 0. */
    scalar_style style;
    uint32_t block_line; /* Of a literal block: the line where its text starts, and its indentation. */
    uint32_t block_indentation;
    rego_text folded_lines;   /* Of any other scalar that takes several lines: those, as they are written. */
    rego_text spelling;       /* A scalar before it got a type: "no" for false, "0644" for 420. */
    const document_node *key; /* If it is an object's member. */
    const document_node *children; /* One for each item or member, in the order of `value`. */
};

static inline rego_value node_value(const document_node *node)
{
    return node ? node->value : value_undefined();
}

/* The node of value_item_at(node->value, index), or NULL. */
static inline const document_node *node_at(const document_node *node, size_t index)
{
    return node && index < value_count(node->value) ? &node->children[index] : NULL;
}

/* The node of an object's member, or NULL. */
const document_node *node_member(const document_node *object, rego_text name);

static inline const document_node *node_field(const document_node *object, const char *name)
{
    return node_member(object, text_of(name));
}

/* Where the value starts, and where its key does (the value again if it has none). Zeroed for NULL. */
rego_location node_location(const document_node *node);
rego_location node_key_location(const document_node *node);

/* A string node as Rego source, so that errors in it name the file's own lines and columns. */
rego_source node_source(const document_node *string, rego_version version);

/* Nodes for a value that was written nowhere, all at one place. */
document_node node_invent(rego_arena *arena, rego_value value, rego_location location);

/* Nodes for a value that was decoded from `json`, whole or in part. They borrow from the text. */
const document_node *node_of_json(rego_arena *arena, rego_value value, rego_text json, const char *file,
                                  text_place start);
#endif
