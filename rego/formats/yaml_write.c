/* Values to YAML, byte for byte as go-yaml writes them.
 *
 * libyaml's emitter cannot do that: it never indents a list under its key, and it differs on which characters
 * are printable and on when a document needs an end marker. */
#include "rego/base/utf8.h"
#include "rego/formats/json_scan.h"
#include "rego/formats/node.h"
#include "rego/formats/yaml.h"
#include "rego/formats/yaml_scalar.h"
#include "rego/value/render.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { FOLD_COLUMN = 80, LONGEST_SIMPLE_KEY = 128, DASH_WIDTH = 2 };

typedef struct {
    rego_buffer *out;
    rego_arena *scratch;
    yaml_layout layout;
    size_t ordered_depth;
    size_t column;
} yaml_writer;

static void put(yaml_writer *writer, const char *ascii)
{
    buffer_append_string(writer->out, ascii);
    writer->column += strlen(ascii);
}

static void put_character(yaml_writer *writer, int32_t character)
{
    utf8_append(writer->out, character);
    writer->column = character == '\n' ? 0 : writer->column + 1;
}

/* Starts a line, unless one has just been started. */
static void indent_to(yaml_writer *writer, size_t indentation)
{
    if (writer->column)
        buffer_append_byte(writer->out, '\n');
    buffer_repeat(writer->out, ' ', indentation);
    writer->column = indentation;
}

static size_t indentation_step(const yaml_writer *writer)
{
    return writer->layout == YAML_AS_GATOR ? 4 : 2;
}

/* Strings. */

/* Line breaks other than the newline count as unprintable, which keeps them exact. */
static bool is_printable(int32_t character)
{
    if (character < 0xA0)
        return character == '\n' || (character >= ' ' && character < 0x7F);
    return character <= 0xFFFD && character != 0xFEFF && character != 0x2028 && character != 0x2029;
}

/* Whether the text, which is not empty, would be read as YAML's own punctuation. */
static bool has_indicators(rego_text text)
{
    char first = text.bytes[0];
    char last = text.bytes[text.length - 1];
    return strchr(" #,[]{}&*!|>'\"%@`", first) || last == ' ' || last == ':' || text_contains(text, ": ") ||
           text_contains(text, " #") || (strchr("-?", first) && (text.length == 1 || text.bytes[1] == ' ')) ||
           text_starts_with(text, TEXT("---")) || text_starts_with(text, TEXT("..."));
}

static scalar_style choose_style(const yaml_writer *writer, rego_text text, bool is_key)
{
    bool multiline = text_contains(text, "\n");
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        if (!is_printable(character) && !(character == '\t' && multiline && writer->layout == YAML_AS_GATOR))
            return STYLE_DOUBLE_QUOTED;
    }
    if (multiline) {
        /* A block cannot show a space at the end of a line, nor start with a tab. */
        bool unfit = text_contains(text, " \n") || text_ends_with(text, TEXT(" ")) || text.bytes[0] == '\t';
        return unfit ? STYLE_DOUBLE_QUOTED : STYLE_LITERAL;
    }
    if (yaml_is_ambiguous(writer->scratch, text) || (is_key && text_is(text, "<<")))
        return STYLE_DOUBLE_QUOTED;
    return has_indicators(text) ? STYLE_SINGLE_QUOTED : STYLE_PLAIN;
}

static void write_literal(yaml_writer *writer, rego_text text, size_t indentation, size_t parent_indentation)
{
    put(writer, "|");
    if (text.bytes[0] == ' ' || text.bytes[0] == '\n')
        put_character(writer, '0' + (int32_t)(indentation - parent_indentation));
    if (!text_ends_with(text, TEXT("\n")))
        put(writer, "-");
    else if (text.length == 1 || text_ends_with(text, TEXT("\n\n")))
        put(writer, "+");
    put_character(writer, '\n');
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        if (!writer->column && character != '\n')
            indent_to(writer, indentation);
        put_character(writer, character);
    }
}

static void write_escape(yaml_writer *writer, int32_t character)
{
    static const struct {
        int32_t character;
        const char *escape;
    } named[] = {{0, "\\0"},     {'\a', "\\a"}, {'\b', "\\b"},   {'\t', "\\t"},  {'\n', "\\n"},
                 {'\v', "\\v"},  {'\f', "\\f"}, {'\r', "\\r"},   {0x1B, "\\e"},  {'"', "\\\""},
                 {'\\', "\\\\"}, {0x85, "\\N"}, {0x2028, "\\L"}, {0x2029, "\\P"}};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (named[i].character == character) {
            put(writer, named[i].escape);
            return;
        }
    }
    put(writer, arena_format(writer->scratch,
                             character <= 0xFF     ? "\\x%02X"
                             : character <= 0xFFFF ? "\\u%04X"
                                                   : "\\U%08X",
                             (unsigned)character));
}

/* Plain or quoted. With an `indentation` for further lines, a long one is folded at spaces. */
static void write_flowing(yaml_writer *writer, rego_text text, scalar_style style, size_t indentation)
{
    bool doubled = style == STYLE_DOUBLE_QUOTED;
    const char *quote = doubled ? "\"" : style == STYLE_SINGLE_QUOTED ? "'" : "";
    put(writer, quote);
    int32_t previous = ' ';
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        bool space_follows = offset < text.length && text.bytes[offset] == ' ';
        if (character == ' ' && previous != ' ' && indentation && writer->column > FOLD_COLUMN &&
            offset < text.length && (doubled || !space_follows)) {
            indent_to(writer, indentation);
            put(writer, space_follows ? "\\" : "");
        } else if (doubled &&
                   (!is_printable(character) || character == '\n' || character == '"' || character == '\\')) {
            write_escape(writer, character);
        } else {
            put(writer, style == STYLE_SINGLE_QUOTED && character == '\'' ? "'" : "");
            put_character(writer, character);
        }
        previous = character;
    }
    put(writer, quote);
}

static void write_number(yaml_writer *writer, rego_value number)
{
    rego_text digits = json_encode(writer->scratch, number);
    yaml_scalar read_back = yaml_resolve(writer->scratch, digits);
    rego_buffer text = {.arena = writer->scratch};
    if (value_is_defined(read_back.value))
        buffer_append(&text, digits);
    else
        render_double_general(&text, read_back.real, false);
    put(writer, buffer_string(&text));
}

/* The order of keys. */

typedef struct {
    uint64_t number;
    size_t length;
} digit_run;

static digit_run digits_from(rego_text text, size_t offset, bool after_significant_digit)
{
    digit_run run = {after_significant_digit, 0};
    for (; offset + run.length < text.length && isdigit((unsigned char)text.bytes[offset + run.length]);
         run.length++)
        run.number = run.number * 10 + (uint64_t)(text.bytes[offset + run.length] - '0');
    return run;
}

static bool is_letter(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
}

/* At the first difference: numbers by size, and letters after all else. */
static int compare_keys(const void *left_member, const void *right_member, void *context)
{
    const yaml_writer *writer = context;
    rego_text left = value_text(((const rego_member *)left_member)->key);
    rego_text right = value_text(((const rego_member *)right_member)->key);
    bool after_digit = false;
    bool significant = false;
    for (size_t at = 0; at < left.length && at < right.length;) {
        size_t next = at;
        size_t right_next = at;
        int32_t first = utf8_next(left, &next);
        int32_t second = utf8_next(right, &right_next);
        if (first == second) {
            after_digit = first >= '0' && first <= '9';
            significant = after_digit && (significant || first != '0');
            at = next;
            continue;
        }
        if (is_letter(first) != is_letter(second))
            return is_letter(first) == (after_digit && writer->layout == YAML_AS_GATOR) ? -1 : 1;
        digit_run first_run = digits_from(left, at, significant);
        digit_run second_run = digits_from(right, at, significant);
        if (first_run.number != second_run.number)
            return (int64_t)first_run.number < (int64_t)second_run.number ? -1 : 1; /* go-yaml's wrap too. */
        if (first_run.length != second_run.length)
            return first_run.length < second_run.length ? -1 : 1;
        return first - second;
    }
    return (left.length > right.length) - (left.length < right.length);
}

/* Collections. */

typedef struct {
    size_t parent; /* The indentation of the collection around the value, */
    size_t own;    /* and of the value's own lines. */
    size_t depth;
} nesting;

static void write_value(yaml_writer *writer, rego_value value, nesting at);

/* After "-", "?" or ":", where a collection starts on the same line. */
static void write_marked(yaml_writer *writer, const char *mark, rego_value value, nesting outer)
{
    put(writer, mark);
    write_value(writer, value, (nesting){outer.own, outer.own + DASH_WIDTH, outer.depth + 1});
}

static void write_member(yaml_writer *writer, const rego_member *member, nesting outer)
{
    rego_text key = value_text(member->key);
    if (key.length > LONGEST_SIMPLE_KEY || text_contains(key, "\n") || text_contains(key, "\r") ||
        text_contains(key, "\xC2\x85")) {
        write_marked(writer, "? ", member->key, outer);
        indent_to(writer, outer.own);
        write_marked(writer, ": ", member->value, outer);
        return;
    }
    write_flowing(writer, key, choose_style(writer, key, true), 0);
    size_t step = indentation_step(writer);
    nesting inner = {outer.own, (outer.own + step) / step * step, outer.depth + 1};
    if (value_count(member->value)) {
        if (member->value.kind != VALUE_OBJECT && writer->layout == YAML_AS_KUBECTL)
            inner.own = outer.own;
        put(writer, ":");
        indent_to(writer, inner.own);
    } else {
        put(writer, ": ");
    }
    write_value(writer, member->value, inner);
}

static void write_collection(yaml_writer *writer, rego_value value, nesting at)
{
    budget_tick(value.length);
    if (value.kind == VALUE_OBJECT && at.depth >= writer->ordered_depth) {
        value = json_with_string_keys(writer->scratch, value);
        rego_member *members = arena_copy(writer->scratch, value.members, value.length, sizeof *members);
        qsort_r(members, value.length, sizeof *members, compare_keys, writer);
        value = value_with_members(value, members);
    }
    for (size_t i = 0; i < value.length; i++) {
        if (i)
            indent_to(writer, at.own);
        if (value.kind == VALUE_OBJECT)
            write_member(writer, &value.members[i], at);
        else
            write_marked(writer, "- ", value.items[i], at);
    }
}

/* In brackets, on one line. */
static void write_bracketed(yaml_writer *writer, rego_value value)
{
    budget_tick(1 + value.length);
    if (value.kind == VALUE_STRING) {
        write_flowing(writer, value_text(value), STYLE_DOUBLE_QUOTED, 0);
        return;
    }
    if (!value_count(value)) {
        write_value(writer, value, (nesting){0});
        return;
    }
    bool is_object = value.kind == VALUE_OBJECT;
    if (is_object)
        value = json_with_string_keys(writer->scratch, value);
    put(writer, is_object ? "{" : "[");
    for (size_t i = 0; i < value.length; i++) {
        put(writer, i ? ", " : "");
        if (is_object) {
            put(writer, value.members[i].key.length > LONGEST_SIMPLE_KEY ? "? " : "");
            write_bracketed(writer, value.members[i].key);
            put(writer, ": ");
        }
        write_bracketed(writer, value_item_at(value, i));
    }
    put(writer, is_object ? "}" : "]");
}

static void write_value(yaml_writer *writer, rego_value value, nesting at)
{
    if (value_count(value) && writer->layout == YAML_AS_GATOR && at.depth > VALUE_INDENTED_LEVELS) {
        write_bracketed(writer, value);
    } else if (value_count(value)) {
        write_collection(writer, value, at);
    } else if (value.kind == VALUE_NUMBER) {
        write_number(writer, value);
    } else if (value.kind != VALUE_STRING) {
        put(writer, json_encode(writer->scratch, value).bytes);
    } else {
        rego_text text = value_text(value);
        budget_tick(text.length);
        size_t indentation = at.own ? at.own : indentation_step(writer);
        scalar_style style = choose_style(writer, text, false);
        if (style == STYLE_LITERAL)
            write_literal(writer, text, indentation, at.parent);
        else
            write_flowing(writer, text, style, writer->layout == YAML_AS_KUBECTL ? indentation : 0);
    }
}

static void write_document(yaml_writer writer, rego_value value)
{
    write_value(&writer, value, (nesting){0});
    indent_to(&writer, 0);
}

void yaml_write(rego_buffer *out, rego_value value, yaml_layout layout)
{
    rego_arena own = {0};
    write_document((yaml_writer){out, out->arena ? out->arena : &own, layout, 0, 0}, value);
    arena_free(&own);
}

/* The members of the upper `levels` keep their written order. */
static bool decode_in_order(rego_arena *arena, rego_text json, size_t levels, rego_value *value)
{
    json_scanner scanner = {.end = json.bytes + json.length};
    json_cursor cursor = {.at = json.bytes};
    char bracket = json_next_byte(&cursor.at, scanner.end);
    if (!levels || (bracket != '{' && bracket != '['))
        return json_decode(arena, json, value, NULL);
    value_vector items = {0};
    member_vector members = {0};
    while (json_cursor_next(&scanner, &cursor)) {
        const char *start = cursor.at;
        cursor.at = json_scan_value(&scanner, start, 1);
        rego_value item;
        if (!cursor.at ||
            !decode_in_order(arena, (rego_text){start, (size_t)(cursor.at - start)}, levels - 1, &item))
            return false;
        if (bracket == '{')
            VECTOR_PUSH(arena, &members, {value_string(json_unescape(arena, cursor.key)), item});
        else
            VECTOR_PUSH(arena, &items, item);
    }
    *value = bracket == '{' ? value_object_to_write(members.items, members.count)
                            : value_array(items.items, items.count);
    return cursor.at && json_scan_space(cursor.at, scanner.end) == scanner.end;
}

bool yaml_write_json(rego_buffer *out, rego_text json, size_t ordered_depth, yaml_layout layout)
{
    rego_arena own = {0};
    rego_arena *scratch = out->arena ? out->arena : &own;
    rego_value value;
    bool sound = json.length && decode_in_order(scratch, json, ordered_depth, &value);
    if (sound)
        write_document((yaml_writer){out, scratch, layout, ordered_depth, 0}, value);
    arena_free(&own);
    return sound;
}
