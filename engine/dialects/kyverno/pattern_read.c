/* Compiling a pattern. */
#include "engine/dialects/kyverno/pattern_private.h"
#include "rego/library/ascii.h"
#include "rego/library/wildcard.h"

/* Nodes. */

static pattern_place place_below(pattern_place place, rego_text name)
{
    if (place == PLACE_METADATA && words_include(WORDS("labels", "annotations"), name))
        return PLACE_LABELS;
    return text_is(name, "metadata") ? PLACE_METADATA : PLACE_OTHER;
}

/* It has no node yet. */
static pattern_entry make_entry(rego_value key, pattern_place place)
{
    rego_text name = value_text(key);
    pattern_entry entry = {name, anchor_take(&name), key, false, NULL};
    entry.key.bytes = name.bytes; /* A key that was made of a secret keeps its mark. */
    entry.key.length = (uint32_t)name.length;
    entry.is_wild = place == PLACE_LABELS && wildcard_is_in(name);
    return entry;
}

/* The order decides which failure is reported, and which skips count: the anchors of the map itself, then
 * what may skip from further down, backwards, and then the rest. */
static int rank_of(const pattern_entry *entry)
{
    if (entry->anchor != ANCHOR_NONE && entry->anchor != ANCHOR_GLOBAL)
        return 0;
    return entry->anchor == ANCHOR_GLOBAL || entry->node->has_anchor ? 1 : 2;
}

static int compare_entries(const pattern_entry *left, const pattern_entry *right)
{
    int rank = rank_of(left), order = text_compare(left->written, right->written);
    return rank != rank_of(right) ? rank - rank_of(right) : rank == 1 ? -order : order;
}

static void sort_entries(rego_arena *arena, pattern_entry records[], size_t count);
DEFINE_SORT(sort_entries, pattern_entry, compare_entries)

static pattern_node *start_node(rego_arena *arena, rego_value written)
{
    budget_tick(8);
    pattern_node *node = ARENA_NEW(arena, pattern_node);
    node->kind = written.kind == VALUE_OBJECT  ? PART_MAP
                 : written.kind == VALUE_ARRAY ? PART_LIST
                                               : PART_SCALAR;
    if (node->kind == PART_SCALAR)
        node->scalar = scalar_pattern_compile(arena, written);
    return node;
}

static void add_child(rego_arena *arena, pattern_node *node, pattern_entry entry)
{
    node->has_anchor |= entry.anchor || entry.node->has_anchor;
    if (node->kind == PART_MAP)
        VECTOR_PUSH(arena, &node->entries, entry);
    else
        VECTOR_PUSH(arena, &node->items, entry.node);
}

static const pattern_node *finish_node(rego_arena *arena, pattern_node *node)
{
    if (node->kind == PART_MAP)
        sort_entries(arena, node->entries.items, node->entries.count);
    return node;
}

const pattern_node *pattern_node_compile(rego_arena *arena, rego_value written, pattern_place place)
{
    pattern_node *node = start_node(arena, written);
    for (size_t i = 0; i < value_count(written); i++) {
        pattern_entry entry =
            node->kind == PART_MAP ? make_entry(value_key_at(written, i), place) : (pattern_entry){0};
        entry.node =
            pattern_node_compile(arena, value_item_at(written, i), place_below(place, value_text(entry.key)));
        add_child(arena, node, entry);
    }
    return finish_node(arena, node);
}

/* References: `$(./../name)` is the text of another part of the pattern. */

typedef struct {
    rule_reader *reader;
    const policy_field *root;
    object_pattern pattern;
} pattern_reader;

static const policy_field *find_child(policy_loader *loader, const policy_field *field, rego_text name)
{
    for (size_t i = 0; i < value_count(field->value); i++) {
        rego_text key = variable_as_text(&loader->scratch, value_key_at(field->value, i));
        (void)anchor_take(&key);
        if (text_equal(key, name))
            return field_at(loader, field, i);
    }
    return NULL;
}

static const policy_field *follow_reference(const pattern_reader *source, const policy_field *field,
                                            rego_text path)
{
    if (ascii_at(path, 0) == '/')
        field = source->root;
    while (field && path.length) {
        rego_text step = ascii_cut(&path, '/');
        if (text_is(step, ".."))
            field = field == source->root ? NULL : field->parent;
        else if (step.length && !text_is(step, "."))
            field = find_child(source->reader->loader, field, step);
    }
    return field;
}

static rego_value resolve_references(const pattern_reader *source, const policy_field *field)
{
    policy_loader *loader = source->reader->loader;
    rego_text text = value_text(field->value);
    rego_buffer resolved = {.arena = loader->arena};
    size_t done = 0;
    for (size_t at = 0, end; (at = text_find(text, TEXT("$("), at)) != TEXT_NOT_FOUND; at = end) {
        if ((end = text_find(text, TEXT(")"), at)) == TEXT_NOT_FOUND)
            break;
        rego_text path = text_slice(text, at + 2, end), sign = ascii_take(&path, text_span(path, 0, "<>=!"));
        if ((at && text.bytes[at - 1] == '\\') || !ascii_contains(path, '/'))
            continue;
        const policy_field *found = follow_reference(source, field, path);
        if (!found || value_is_collection(found->value))
            field_error(loader, field, "%s leads to no value in the pattern",
                        loader_show(loader, value_string(path)));
        buffer_append(&resolved, text_slice(text, done, at));
        buffer_append(&resolved, sign);
        buffer_append(&resolved, found ? variable_as_text(loader->arena, found->value) : TEXT(""));
        done = end + 1;
    }
    if (!done)
        return field->value;
    buffer_append(&resolved, text_slice(text, done, text.length));
    return value_string(buffer_text(&resolved));
}

/* Reading. */

/* The expression for what the object has where the field is in the pattern. */
static void write_own_path(rego_buffer *out, const pattern_reader *source, const policy_field *field)
{
    if (field == source->root) {
        buffer_append_string(out, "request.object");
        return;
    }
    write_own_path(out, source, field->parent);
    rego_text name = variable_as_text(out->arena, field->key);
    (void)anchor_take(&name);
    name = field->key.kind == VALUE_STRING ? json_encode(out->arena, value_string(name)) : name;
    buffer_format(out, field->key.kind == VALUE_STRING ? ".%.*s" : "[%.*s]", TEXT_ARGUMENTS(name));
}

static bool has_variable_key(rego_value written)
{
    for (size_t i = 0; i < value_count(written); i++)
        if (text_contains(value_text(value_key_at(written, i)), "{{"))
            return true;
    return false;
}

static const pattern_node *read_leaf(pattern_reader *source, const policy_field *field, pattern_place place)
{
    rego_arena *arena = source->reader->loader->arena;
    policy_field resolved = *field;
    resolved.value = resolve_references(source, field);
    rego_buffer itself = {.arena = arena};
    if (text_contains(value_text(resolved.value), "@"))
        write_own_path(&itself, source, field);
    value_template template =
        template_read(source->reader, &resolved, itself.length ? buffer_string(&itself) : NULL);
    if (template.is_constant)
        return pattern_node_compile(arena, template.written, place);
    pattern_node *node = ARENA_NEW(arena, pattern_node);
    *node = (pattern_node){.kind = PART_HOLE, .hole = source->pattern.holes.count};
    VECTOR_PUSH(arena, &source->pattern.holes, {template, place});
    return node;
}

static void check_entry(policy_loader *loader, const policy_field *field, const pattern_entry *entry)
{
    rego_value written = field->value;
    bool is_list_of_maps = written.kind == VALUE_ARRAY && written.length;
    for (size_t i = 0; is_list_of_maps && i < written.length; i++)
        is_list_of_maps = written.items[i].kind == VALUE_OBJECT;
    if (entry->anchor == ANCHOR_ADDITION)
        field_error(loader, field, "the anchor +() is only for mutation");
    else if (entry->anchor == ANCHOR_EXISTENCE && !is_list_of_maps)
        field_error(loader, field, "the anchor ^() takes a list of maps");
}

static const pattern_node *read_node(pattern_reader *source, const policy_field *field, pattern_place place)
{
    policy_loader *loader = source->reader->loader;
    if (!value_count(field->value) || has_variable_key(field->value))
        return read_leaf(source, field, place);
    pattern_node *node = start_node(loader->arena, field->value);
    for (size_t i = 0; i < field->value.length; i++) {
        const policy_field *child = field_at(loader, field, i);
        pattern_entry entry = node->kind == PART_MAP ? make_entry(child->key, place) : (pattern_entry){0};
        check_entry(loader, child, &entry);
        entry.node = read_node(source, child, place_below(place, value_text(entry.key)));
        add_child(loader->arena, node, entry);
    }
    return finish_node(loader->arena, node);
}

static rego_paths *find_reads(rego_arena *arena, const pattern_node *node)
{
    rego_paths *paths = ARENA_NEW(arena, rego_paths);
    paths->whole = node->kind == PART_SCALAR || node->kind == PART_HOLE;
    for (size_t i = 0; node->kind == PART_LIST && i < node->items.count; i++)
        paths->each = paths_merge(arena, paths->each, find_reads(arena, node->items.items[i]));
    for (size_t i = 0; node->kind == PART_MAP && i < node->entries.count; i++) {
        const pattern_entry *entry = &node->entries.items[i];
        paths_field field = {value_text(entry->key), entry->anchor == ANCHOR_NEGATION
                                                         ? ARENA_NEW(arena, rego_paths)
                                                         : find_reads(arena, entry->node)};
        paths = paths_merge(arena, paths,
                            entry->is_wild ? &paths_everything : &(rego_paths){.fields = {&field, 1, 1}});
    }
    return paths;
}

object_pattern pattern_read(rule_reader *reader, const policy_field *field)
{
    pattern_reader source = {reader, field, {0}};
    source.pattern.root = read_node(&source, field, PLACE_OTHER);
    reader_add_object_paths(reader, find_reads(&reader->loader->scratch, source.pattern.root));
    return source.pattern;
}
