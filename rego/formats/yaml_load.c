#include "rego/formats/yaml_load.h"

#include "rego/base/utf8.h"
#include "rego/formats/yaml.h"
#include "rego/formats/yaml_dialect.h"
#include "rego/formats/yaml_scalar.h"
#include "rego/value/render.h"

#include <stdlib.h>
#include <yaml.h>

/* Aliases share their values, so they cost nothing here, but whatever walks the document pays for each copy.
 * A value weighs 1, and text more by its length. Aliases may add this much, and more in a longer text. */
enum { ALIAS_WEIGHT_ALLOWED = 1000000, BYTES_PER_WEIGHT = 32, STEPS_PER_EVENT = 16 };

enum { QUOTED_TEXT_LIMIT = 60 };

/* libyaml's work for each token grows with the open brackets, and with the %TAG directives. It is fed this
 * much at a time, since it can read all of the directives in one call. */
enum { MOST_BRACKETS = 1000, MOST_DIRECTIVES = 1000, FEED_BYTES = 1024 };

#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct {
    document_node node;
    size_t weight;
} anchor;

/* A node that waits for its collection to close. */
typedef struct {
    document_node node;
    bool is_merge;  /* The key `<<`. */
    bool is_merged; /* A key that `<<` brought in. */
} pending_node;

typedef struct {
    size_t base; /* Where its children start among the pending nodes. */
    size_t weight_before;
    bool is_mapping;
    rego_text anchor_name;
    yaml_mark_t start;
} open_collection;

/* It is on the heap and tied to the arena, because a budget can end the load at any allocation. */
typedef struct {
    yaml_options options;
    rego_text text;
    yaml_parser_t parser;
    yaml_event_t event;
    bool is_disguised;
    bool owes_newline;
    size_t fed;
    budget_status overspent; /* Seen while libyaml was running. */
    VECTOR(pending_node) pending;
    size_t pending_bytes; /* What the budget has been charged for them. */
    VECTOR(open_collection) open;
    rego_table anchors;
    size_t weight;
    size_t aliased_weight;
    size_t found_line; /* Where source_line() stopped. */
    size_t found_offset;
    yaml_loaded result;
} loader;

static void release_loader(void *resource)
{
    loader *state = resource;
    yaml_event_delete(&state->event);
    yaml_parser_delete(&state->parser);
    budget_refund(state->pending_bytes);
    free(state->pending.items);
    free(state->open.items);
    free(state);
}

/* Counts from 0. Lines are mostly asked for in order, which makes it linear in all. */
static rego_text source_line(loader *state, size_t line)
{
    if (line < state->found_line)
        state->found_line = state->found_offset = 0;
    for (;; state->found_line++) {
        size_t end = size_min(text_find(state->text, TEXT("\n"), state->found_offset), state->text.length);
        if (state->found_line == line)
            return text_slice(state->text, state->found_offset, end);
        if (end == state->text.length)
            return TEXT("");
        state->found_offset = end + 1;
    }
}

static document_node node_at_mark(const loader *state, yaml_mark_t mark)
{
    return (document_node){.file = state->options.file,
                           .line = state->options.line_offset + (uint32_t)mark.line + 1,
                           .column = (uint32_t)mark.column + 1};
}

/* Not for a value that could be a password. */
static const char *quoted(const loader *state, rego_text text)
{
    rego_buffer out = {.arena = state->options.arena};
    render_quoted(&out, utf8_truncate(text, QUOTED_TEXT_LIMIT));
    return buffer_string(&out);
}

/* What people most often give us that is not YAML, for a fault on `line` of the text. */
static const char *remedy_for(loader *state, size_t line, size_t column)
{
    rego_text above = line ? source_line(state, line - 1) : TEXT("");
    rego_text text = source_line(state, line);
    rego_text first = source_line(state, 0);
    if (text_contains(text, "{{"))
        return "; if this is a Helm template, render it first";
    if (text_find(text, TEXT("\t"), 0) < column)
        return "; indent YAML with spaces, not tabs";
    if (text_starts_with(text, TEXT("```")))
        return "; remove the Markdown fence";
    if (text_contains(text, NO_BREAK_SPACE) || text_contains(above, NO_BREAK_SPACE))
        return "; replace the no-break space (U+00A0) on this line or the one above with a space";
    if (text_starts_with(first, TEXT("//")) || text_starts_with(first, TEXT("/*")))
        return "; JSON has no comments, and YAML's start with #";
    return "";
}

PRINTF_LIKE(3, 4) static bool fail(loader *state, const document_node *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_format_list(state->options.arena, format, arguments);
    va_end(arguments);
    const char *remedy = remedy_for(state, where->line - state->options.line_offset - 1, where->column);
    state->result.error = arena_format(state->options.arena, "%s%s", message, remedy);
    state->result.error_location = node_location(where);
    return false;
}

static size_t directive_count(const loader *state)
{
    return (size_t)(state->parser.tag_directives.top - state->parser.tag_directives.start);
}

/* NULL while the text is within the limits for a file. */
static const char *find_excess(const loader *state)
{
    if (!state->options.is_file)
        return NULL;
    if (state->parser.flow_level > MOST_BRACKETS)
        return "brackets are nested more than 1,000 deep, which only a JSON document may be";
    return directive_count(state) > MOST_DIRECTIVES ? "there are more than 1,000 %TAG directives" : NULL;
}

static int feed(void *context, unsigned char *buffer, size_t room, size_t *length)
{
    loader *state = context;
    if (state->fed && ((state->overspent = budget_poll()) != BUDGET_OK || find_excess(state)))
        return 0;
    *length = size_min(size_min(room, FEED_BYTES), state->text.length - state->fed);
    memcpy(buffer, state->text.bytes + state->fed, *length);
    state->fed += *length;
    if (!*length && state->owes_newline) {
        buffer[(*length)++] = '\n';
        state->owes_newline = false;
    }
    return 1;
}

static bool fail_for_excess(loader *state)
{
    document_node where = node_at_mark(state, state->parser.mark);
    return fail(state, &where, "%s", find_excess(state));
}

static bool fail_to_parse(loader *state)
{
    const yaml_parser_t *parser = &state->parser;
    if (state->overspent != BUDGET_OK)
        budget_fail(state->overspent);
    if (find_excess(state))
        return fail_for_excess(state);
    if (parser->error == YAML_MEMORY_ERROR)
        budget_fail(BUDGET_MEMORY);
    document_node where = node_at_mark(state, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        rego_text before = text_slice(state->text, 0, size_min(parser->problem_offset, state->text.length));
        text_place place = place_after(PLACE_START, before);
        where = node_at_mark(state, (yaml_mark_t){.line = place.line - 1, .column = place.column - 1});
        const char *advice = strstr(parser->problem, "UTF-8") ? "; save the file as UTF-8"
                             : parser->problem_value == 0 ? "; if this is UTF-16, it needs a byte order mark"
                                                          : "";
        return fail(state, &where, "invalid YAML: %s%s", parser->problem, advice);
    }
    if (!parser->context || parser->context_mark.line == parser->problem_mark.line)
        return fail(state, &where, "invalid YAML: %s", parser->problem);
    return fail(state, &where, "invalid YAML: %s %s that starts on line %u", parser->problem, parser->context,
                node_at_mark(state, parser->context_mark).line);
}

static void define_anchor(loader *state, rego_text name, const document_node *node, size_t weight)
{
    if (!name.length)
        return;
    anchor *defined = ARENA_NEW(state->options.arena, anchor);
    *defined = (anchor){*node, weight};
    *table_slot(&state->anchors, name) = defined;
    yaml_anchors *shared = state->options.shared;
    if (shared) {
        shared->table.arena = &shared->arena;
        anchor *kept = ARENA_NEW(&shared->arena, anchor);
        *kept = (anchor){{.value = value_copy(&shared->arena, node->value)}, weight};
        *table_slot(&shared->table, name) = kept;
    }
}

static rego_text anchor_name(const loader *state, const yaml_char_t *name)
{
    return name ? text_copy(state->options.arena, text_of((const char *)name)) : TEXT("");
}

static bool wants_key(const loader *state)
{
    if (!state->open.count)
        return false;
    const open_collection *parent = &state->open.items[state->open.count - 1];
    return parent->is_mapping && (state->pending.count - parent->base) % 2 == 0;
}

static bool merge_mapping(loader *state, const document_node *where, rego_value mapping,
                          const document_node *node)
{
    if (mapping.kind != VALUE_OBJECT)
        return fail(state, where, "`<<` merges a mapping or a list of mappings, not a value of type %s",
                    value_kind_name(mapping.kind));
    budget_tick(mapping.length);
    for (size_t i = 0; i < mapping.length; i++) {
        const rego_member *member = &mapping.members[i];
        const document_node *child = node_at(node, i);
        VECTOR_PUSH(NULL, &state->pending,
                    {.node = child ? *child->key : (document_node){.value = member->key}, .is_merged = true});
        VECTOR_PUSH(NULL, &state->pending,
                    {.node = child ? *child : (document_node){.value = member->value}});
    }
    return true;
}

/* As in kubectl, the members land where `<<` is written, so they replace keys written before it. */
static bool merge(loader *state, const document_node *source)
{
    const document_node *node = state->options.positions ? source : NULL;
    state->pending.count--;
    if (source->value.kind != VALUE_ARRAY)
        return merge_mapping(state, source, source->value, node);
    for (size_t i = source->value.length; i--;)
        if (!merge_mapping(state, source, source->value.items[i], node_at(node, i)))
            return false;
    return true;
}

/* Gives a finished node to its parent. */
static bool add_node(loader *state, const document_node *node)
{
    if (wants_key(state) && node->value.kind != VALUE_STRING)
        return fail(state, node, "a key must be a string, a number or a boolean");
    if (state->pending.count && state->pending.items[state->pending.count - 1].is_merge &&
        state->pending.count > state->open.items[state->open.count - 1].base)
        return merge(state, node);
    VECTOR_PUSH(NULL, &state->pending, {.node = *node});
    return true;
}

/* The indentation is what the first line with any text has lost between the file and the value. */
static void locate_block(loader *state, document_node *node)
{
    size_t header = state->event.start_mark.line;
    while (header < state->event.end_mark.line && !text_contains(source_line(state, header), "|"))
        header++;
    size_t empty_lines = text_span(node->spelling, 0, "\n");
    size_t kept = text_span(node->spelling, empty_lines, " ");
    size_t written = text_span(source_line(state, header + 1 + empty_lines), 0, " ");
    node->block_line = state->options.line_offset + (uint32_t)header + 2;
    node->block_indentation = (uint32_t)(written - size_min(kept, written));
}

static void keep_folded_lines(loader *state, document_node *node)
{
    (void)source_line(state, state->event.start_mark.line);
    size_t start = state->found_offset;
    size_t last_length = source_line(state, state->event.end_mark.line).length;
    node->folded_lines =
        text_copy(state->options.arena, text_slice(state->text, start, state->found_offset + last_length));
}

static scalar_style style_of(yaml_scalar_style_t style)
{
    static const scalar_style styles[] = {[YAML_SINGLE_QUOTED_SCALAR_STYLE] = STYLE_SINGLE_QUOTED,
                                          [YAML_DOUBLE_QUOTED_SCALAR_STYLE] = STYLE_DOUBLE_QUOTED,
                                          [YAML_LITERAL_SCALAR_STYLE] = STYLE_LITERAL,
                                          [YAML_FOLDED_SCALAR_STYLE] = STYLE_FOLDED};
    return styles[style];
}

/* Text copied from a web page can look like structure and yet be one string. */
static void warn_of_false_space(const loader *state, const document_node *node)
{
    rego_text text = node->spelling;
    if (state->options.warnings && memchr(text.bytes, NO_BREAK_SPACE[0], text.length) &&
        (text_starts_with(text, TEXT(NO_BREAK_SPACE)) || text_starts_with(text, TEXT("-" NO_BREAK_SPACE)) ||
         text_contains(text, ":" NO_BREAK_SPACE)))
        diagnostics_add(state->options.warnings, SEVERITY_WARNING, NULL, node_location(node),
                        "this is read as one string, because a no-break space (U+00A0) is not a space");
}

static bool on_scalar(loader *state)
{
    rego_arena *arena = state->options.arena;
    const yaml_event_t *event = &state->event;
    const char *tag = (const char *)event->data.scalar.tag;
    document_node node = node_at_mark(state, event->start_mark);
    node.style = style_of(event->data.scalar.style);
    rego_text read = {(const char *)event->data.scalar.value, event->data.scalar.length};
    node.spelling = state->is_disguised ? yaml_undisguise(arena, read, node.style == STYLE_DOUBLE_QUOTED)
                                        : text_copy(arena, read);
    if (node.style == STYLE_LITERAL && state->options.positions)
        locate_block(state, &node);
    else if (state->options.positions && event->end_mark.line > event->start_mark.line)
        keep_folded_lines(state, &node);

    yaml_scalar scalar = {.value = value_string(node.spelling)};
    if (tag && !yaml_resolve_tagged(arena, node.spelling, tag, &scalar))
        return fail(state, &node, "this value is not a valid !!%s", strrchr(tag, ':') + 1);
    if (!tag && node.style == STYLE_PLAIN) {
        scalar = yaml_resolve(arena, node.spelling);
        warn_of_false_space(state, &node);
    }

    bool is_key = wants_key(state);
    size_t weight = 1 + node.spelling.length / BYTES_PER_WEIGHT;
    state->weight += weight;
    node.value = yaml_scalar_value(arena, scalar);
    if (!is_key && !value_is_defined(node.value))
        return fail(state, &node, "%s is a number that JSON cannot hold; quote it",
                    quoted(state, node.spelling));
    if (value_is_defined(node.value))
        define_anchor(state, anchor_name(state, event->data.scalar.anchor), &node, weight);
    if (!is_key)
        return add_node(state, &node);

    node.value = yaml_scalar_key(arena, scalar);
    if (!add_node(state, &node))
        return false;
    state->pending.items[state->pending.count - 1].is_merge =
        text_is(node.spelling, "<<") &&
        (tag ? strcmp(tag, "tag:yaml.org,2002:merge") == 0 : node.style == STYLE_PLAIN);
    return true;
}

static bool fail_too_deep(loader *state)
{
    document_node where = node_at_mark(state, state->event.start_mark);
    return fail(state, &where, "lists and mappings are nested too deeply");
}

static bool on_alias(loader *state)
{
    rego_arena *arena = state->options.arena;
    document_node here = node_at_mark(state, state->event.start_mark);
    rego_text name = text_of((const char *)state->event.data.alias.anchor);
    const anchor *own = table_get(&state->anchors, name);
    const anchor *found =
        own || !state->options.shared ? own : table_get(&state->options.shared->table, name);
    if (!found)
        return fail(state, &here, "no anchor %s is defined above this alias in its document",
                    quoted(state, name));
    state->weight += found->weight;
    state->aliased_weight += found->weight;
    if (state->aliased_weight > ALIAS_WEIGHT_ALLOWED + state->text.length / BYTES_PER_WEIGHT)
        return fail(state, &here, "aliases make this document too large");
    if (state->open.count + found->node.value.depth > VALUE_DEPTH_LIMIT)
        return fail_too_deep(state);

    document_node node = found->node;
    if (!own) {
        here.value = value_copy(arena, node.value);
        node = state->options.positions ? node_invent(arena, here.value, node_location(&here)) : here;
    }
    if (wants_key(state) && !value_is_collection(node.value))
        node.value = yaml_scalar_key(arena, (yaml_scalar){.value = node.value});
    return add_node(state, &node);
}

static bool on_open(loader *state, bool is_mapping, const yaml_char_t *name)
{
    if (state->open.count == VALUE_DEPTH_LIMIT)
        return fail_too_deep(state);
    VECTOR_PUSH(NULL, &state->open,
                {state->pending.count, state->weight++, is_mapping, anchor_name(state, name),
                 state->event.start_mark});
    return true;
}

static void build_sequence(const loader *state, const pending_node *pending, size_t count,
                           document_node *node)
{
    rego_arena *arena = state->options.arena;
    rego_value *items = ARENA_ARRAY(arena, rego_value, count);
    document_node *children = state->options.positions ? ARENA_ARRAY(arena, document_node, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        items[i] = pending[i].node.value;
        if (children)
            children[i] = pending[i].node;
    }
    node->value = value_array(items, count);
    node->children = children;
}

static bool is_identity_key(const loader *state, rego_value key)
{
    for (const char *const *name = state->options.identity_keys; name && *name; name++)
        if (value_is_text(key, *name))
            return true;
    return false;
}

static bool has_every_identity_key(const loader *state, rego_value mapping)
{
    for (const char *const *name = state->options.identity_keys; *name; name++)
        if (!value_is_defined(value_field(mapping, *name)))
            return false;
    return true;
}

static void warn_of_duplicate(const loader *state, const pending_node *earlier, const pending_node *later)
{
    if (state->options.warnings)
        diagnostics_add(state->options.warnings, SEVERITY_WARNING, NULL, node_location(&later->node),
                        "duplicate key %s: its value on line %u is dropped",
                        quoted(state, value_text(later->node.value)), earlier->node.line);
}

static void build_mapping(const loader *state, const pending_node *pending, size_t count, document_node *node)
{
    rego_arena *arena = state->options.arena;
    rego_member *members = ARENA_ARRAY(arena, rego_member, count);
    for (size_t i = 0; i < count; i++) /* Until they are sorted, the values are indexes of the keys. */
        members[i] = (rego_member){pending[2 * i].node.value, value_integer((int64_t)(2 * i))};
    value_sort_members(arena, members, count);

    document_node *children = state->options.positions ? ARENA_ARRAY(arena, document_node, count) : NULL;
    size_t kept = 0;
    uint32_t dropped_line = 0;
    const pending_node *repeated_identity = NULL;
    for (size_t i = 0; i < count; i++) {
        const pending_node *pair = &pending[members[i].value.integer];
        if (i + 1 < count && value_equal(members[i].key, members[i + 1].key)) {
            const pending_node *later = &pending[members[i + 1].value.integer];
            if (pair->is_merged || later->is_merged)
                continue;
            warn_of_duplicate(state, pair, later);
            dropped_line = pair->node.line;
            if (!repeated_identity && is_identity_key(state, members[i].key))
                repeated_identity = later;
            continue;
        }
        if (children) {
            children[kept] = pair[1].node;
            children[kept].key = arena_copy(arena, &pair[0].node, 1, sizeof(document_node));
            children[kept].dropped_line = dropped_line;
        }
        dropped_line = 0;
        members[kept++] = (rego_member){pair[0].node.value, pair[1].node.value};
    }
    node->value = value_sorted_object(members, kept);
    node->children = children;
    if (repeated_identity && state->options.warnings && has_every_identity_key(state, node->value))
        diagnostics_add(state->options.warnings, SEVERITY_ERROR, NULL,
                        node_location(&repeated_identity->node),
                        "a second %s makes two objects one, and the first is lost: put `---` on a line of "
                        "its own between "
                        "them, or `- ` before each item of a list",
                        quoted(state, value_text(repeated_identity->node.value)));
}

static bool on_close(loader *state)
{
    open_collection closed = state->open.items[--state->open.count];
    document_node node = node_at_mark(state, closed.start);
    size_t count = state->pending.count - closed.base;
    if (!count)
        node.value = value_empty(closed.is_mapping ? VALUE_OBJECT : VALUE_ARRAY);
    else if (closed.is_mapping)
        build_mapping(state, state->pending.items + closed.base, count / 2, &node);
    else
        build_sequence(state, state->pending.items + closed.base, count, &node);
    state->pending.count = closed.base;
    define_anchor(state, closed.anchor_name, &node, state->weight - closed.weight_before);
    return add_node(state, &node);
}

/* Returns false when the load is over. */
static bool on_event(loader *state)
{
    const yaml_event_t *event = &state->event;
    if (find_excess(state))
        return fail_for_excess(state);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return on_scalar(state);
    case YAML_ALIAS_EVENT:
        return on_alias(state);
    case YAML_MAPPING_START_EVENT:
        return on_open(state, true, event->data.mapping_start.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return on_open(state, false, event->data.sequence_start.anchor);
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        return on_close(state);
    case YAML_DOCUMENT_END_EVENT:
        VECTOR_PUSH(state->options.arena, &state->result.roots,
                    state->pending.items[--state->pending.count].node);
        state->anchors = (rego_table){.arena = state->options.arena};
        return !state->options.first_only;
    default:
        return event->type != YAML_STREAM_END_EVENT;
    }
}

static void charge_for_pending(loader *state)
{
    size_t bytes = state->pending.capacity * sizeof(pending_node);
    if (bytes > state->pending_bytes)
        budget_charge(bytes - state->pending_bytes);
    state->pending_bytes = bytes;
}

yaml_loaded yaml_load(rego_text text, const yaml_options *options)
{
    void **slot = arena_defer(options->arena, release_loader);
    loader *state = *slot = heap_allocate(1, sizeof *state);
    state->options = *options;
    state->text = text.bytes ? yaml_disguise(options->arena, text) : TEXT("");
    state->is_disguised = state->text.length != text.length;
    state->owes_newline = options->ends_last_line && text.length && !text_ends_with(text, TEXT("\n"));
    state->anchors.arena = options->arena;
    if (!yaml_parser_initialize(&state->parser))
        budget_fail(BUDGET_MEMORY);
    yaml_parser_set_input(&state->parser, feed, state);
    for (bool more = true; more; yaml_event_delete(&state->event)) {
        budget_tick(STEPS_PER_EVENT + (size_t)state->parser.flow_level + directive_count(state));
        charge_for_pending(state);
        more = yaml_parser_parse(&state->parser, &state->event) ? on_event(state) : fail_to_parse(state);
    }
    yaml_loaded result = state->result;
    *slot = NULL;
    release_loader(state);
    return result;
}

bool yaml_decode(rego_arena *arena, rego_text text, rego_value *value, const char **message)
{
    yaml_loaded loaded = yaml_load(text, &(yaml_options){.arena = arena, .first_only = true});
    *value = loaded.roots.count ? loaded.roots.items[0].value
             : loaded.error     ? value_undefined()
                                : value_null();
    if (loaded.error && message)
        *message = arena_format(arena, "line %u: %s", loaded.error_location.line, loaded.error);
    return !loaded.error;
}
