#include "engine/report/opa_json.h"
#include "engine/report/report.h"

static rego_value row_values(rego_value row)
{
    return value_item_at(row, 0);
}

static rego_value row_bindings(rego_value row)
{
    return value_item_at(row, 1);
}

static void add_expressions(rego_arena *arena, cJSON *row, const ast_body *query,
                            const rego_location *locations, rego_value values)
{
    cJSON *expressions = compose_array(row, "expressions");
    for (size_t i = 0; i < query->count; i++) {
        cJSON *expression = compose_object(expressions, NULL);
        opa_json_value(arena, expression, "value", value_get(values, value_integer((int64_t)i)));
        compose_value(expression, "text", value_string(span_text(query->items[i]->span)));
        cJSON *location = compose_object(expression, "location");
        compose_value(location, "row", value_integer(locations[i].line));
        compose_value(location, "col", value_integer(locations[i].column));
    }
}

static void write_json(rego_buffer *out, const ast_body *query, rego_value rows)
{
    /* The nodes of the document are on the heap, so they are charged by estimate. */
    enum { NODES_FOR_AN_EXPRESSION = 10 };
    budget_charge(value_count(rows) * query->count * NODES_FOR_AN_EXPRESSION * sizeof(cJSON));
    rego_location *locations = ARENA_ARRAY(out->arena, rego_location, query->count);
    for (size_t i = 0; i < query->count; i++)
        locations[i] = span_location(query->items[i]->span);
    cJSON *document = compose_document(out->arena);
    cJSON *result = value_count(rows) ? compose_array(document, "result") : NULL;
    for (size_t i = 0; i < value_count(rows); i++) {
        cJSON *row = compose_object(result, NULL);
        add_expressions(out->arena, row, query, locations, row_values(rows.items[i]));
        if (value_count(row_bindings(rows.items[i])))
            opa_json_value(out->arena, row, "bindings", row_bindings(rows.items[i]));
    }
    opa_json_write(out, document);
}

static void write_indented(rego_buffer *out, rego_value value)
{
    json_write(out, value, OPA_JSON_STYLE);
    buffer_append_byte(out, '\n');
}

static void write_raw(rego_buffer *out, rego_value values)
{
    for (size_t i = 0; i < value_count(values); i++) {
        buffer_append_string(out, i ? " " : "");
        if (values.items[i].kind == VALUE_STRING)
            buffer_append(out, value_text(values.items[i]));
        else
            json_write(out, values.items[i], (json_style){.escape_html = true});
    }
    buffer_append_byte(out, '\n');
}

typedef struct {
    rego_text *cells; /* The heading, then one for each row. */
    size_t width;
} table_column;

typedef VECTOR(table_column) table_columns;

/* A column for the member `key` of the part of each row that `part` picks. */
static void add_column(rego_arena *arena, table_columns *columns, rego_text heading, rego_value rows,
                       rego_value (*part)(rego_value row), rego_value key)
{
    table_column column = {ARENA_ARRAY(arena, rego_text, rows.length + 1), utf8_count(heading)};
    column.cells[0] = heading;
    for (size_t i = 0; i < rows.length; i++) {
        column.cells[i + 1] = json_encode(arena, value_get(part(rows.items[i]), key));
        column.width = size_max(column.width, utf8_count(column.cells[i + 1]));
    }
    VECTOR_PUSH(arena, columns, column);
}

static void write_rule(rego_buffer *out, const table_columns *columns, const char *left, const char *middle,
                       const char *right)
{
    VECTOR_EACH(column, columns) {
        buffer_append_string(out, column == columns->items ? left : middle);
        for (size_t i = 0; i < column->width + 2; i++)
            buffer_append_string(out, "─");
    }
    buffer_format(out, "%s\n", right);
}

static void write_cells(rego_buffer *out, const table_columns *columns, size_t row)
{
    VECTOR_EACH(column, columns) {
        size_t spare = column->width - utf8_count(column->cells[row]);
        size_t before = row ? 0 : spare / 2; /* Headings are centred. */
        buffer_append_string(out, "│");
        buffer_repeat(out, ' ', before + 1);
        buffer_append(out, column->cells[row]);
        buffer_repeat(out, ' ', spare - before + 1);
    }
    buffer_append_string(out, "│\n");
}

/* Beside variables, an expression that merely held says nothing. */
static void write_table(rego_buffer *out, const ast_body *query, rego_value rows)
{
    table_columns columns = {0};
    rego_value bindings = row_bindings(rows.items[0]);
    for (size_t i = 0; i < value_count(bindings); i++) {
        rego_value name = value_key_at(bindings, i);
        add_column(out->arena, &columns, value_text(name), rows, row_bindings, name);
    }
    for (size_t i = 0; i < query->count; i++) {
        rego_value index = value_integer((int64_t)i);
        if (!value_count(bindings) || value_get(row_values(rows.items[0]), index).kind != VALUE_BOOLEAN)
            add_column(out->arena, &columns, span_text(query->items[i]->span), rows, row_values, index);
    }
    write_rule(out, &columns, "┌", "┬", "┐");
    write_cells(out, &columns, 0);
    write_rule(out, &columns, "├", "┼", "┤");
    for (size_t i = 0; i < rows.length; i++)
        write_cells(out, &columns, i + 1);
    write_rule(out, &columns, "└", "┴", "┘");
}

static void write_pretty(rego_buffer *out, const ast_body *query, rego_value rows)
{
    if (!value_count(rows))
        buffer_append_string(out, "undefined\n");
    else if (rows.length == 1 && query->count == 1 && !value_count(row_bindings(rows.items[0])))
        write_indented(out, value_item_at(row_values(rows.items[0]), 0));
    else
        write_table(out, query, rows);
}

/* OPA shows nothing for `some x`. */
static rego_value without_declarations(rego_arena *arena, const ast_body *query, rego_value row)
{
    value_vector values = {0};
    for (size_t i = 0; i < query->count; i++)
        if (query->items[i]->kind != AST_SOME)
            VECTOR_PUSH(arena, &values, value_item_at(row_values(row), i));
    rego_value parts[] = {value_array(values.items, values.count), row_bindings(row)};
    return value_array(arena_copy(arena, parts, COUNT_OF(parts), sizeof *parts), COUNT_OF(parts));
}

static void write_rows(rego_buffer *out, query_format format, const ast_body *query, rego_value rows)
{
    if (format == QUERY_JSON) {
        write_json(out, query, rows);
    } else if (format == QUERY_PRETTY) {
        write_pretty(out, query, rows);
    } else {
        for (size_t i = 0; i < value_count(rows); i++) {
            if (format == QUERY_RAW)
                write_raw(out, row_values(rows.items[i]));
            else
                write_indented(out, (format == QUERY_VALUES ? row_values : row_bindings)(rows.items[i]));
        }
    }
}

void query_write_rows(rego_buffer *out, query_format format, const ast_body *query, rego_value rows)
{
    ast_body shown = {0};
    VECTOR_EACH(expression, query)
        if ((*expression)->kind != AST_SOME)
            VECTOR_PUSH(out->arena, &shown, *expression);
    value_vector shown_rows = {0};
    for (size_t i = 0; i < value_count(rows); i++)
        VECTOR_PUSH(out->arena, &shown_rows, without_declarations(out->arena, query, rows.items[i]));
    write_rows(out, format, &shown, value_array(shown_rows.items, shown_rows.count));
}

void query_write_errors(rego_buffer *out, const rego_diagnostics *diagnostics)
{
    cJSON *document = compose_document(out->arena);
    cJSON *errors = compose_array(document, "errors");
    VECTOR_EACH(diagnostic, &diagnostics->list)
        if (diagnostic->severity == SEVERITY_ERROR)
            opa_json_error(out->arena, compose_object(errors, NULL), diagnostic);
    opa_json_write(out, document);
}
