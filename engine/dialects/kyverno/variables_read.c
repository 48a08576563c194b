/* Finding the variables in a policy's texts, and compiling them. */
#include "engine/dialects/kyverno/variables_private.h"
#include "rego/library/unicode.h"

enum { NESTING_LIMIT = 8 };

#define TOO_DEEP SIZE_MAX

typedef struct {
    rule_reader *reader;
    const policy_field *field;
    const char *itself;
} text_reader;

static bool has_at(rego_text text, size_t at, const char *part)
{
    return text_starts_with(text_slice(text, at, text.length), text_of(part));
}

/* Where the variable that opens at `at` ends, or 0 if none does. It may hold others, and `{}` with no braces
 * in them. */
static size_t find_end(rego_text text, size_t at, int depth)
{
    if (!has_at(text, at, "{{"))
        return 0;
    if (depth == NESTING_LIMIT)
        return TOO_DEEP;
    bool in_group = false;
    for (at += 2; at < text.length;) {
        budget_tick(1);
        if (has_at(text, at, "{{")) {
            if (!(at = find_end(text, at, depth + 1)) || at == TOO_DEEP)
                return at;
        } else if (text.bytes[at] == '}' && !in_group) {
            return has_at(text, at, "}}") ? at + 2 : 0;
        } else if (text.bytes[at] == '{' && in_group) {
            return 0;
        } else {
            in_group ^= text.bytes[at] == '{' || text.bytes[at] == '}';
            at++;
        }
    }
    return 0;
}

static bool is_declared(const rule_reader *reader, rego_text name, text_suggestion *near)
{
    for (const declared_name *each = reader->names; each; each = each->outer) {
        if (text_equal(each->name, name))
            return true;
        text_suggest(near, each->name);
    }
    for (const char *const *word = WORDS("request", "images", "serviceAccountName"); *word; word++)
        text_suggest(near, text_of(*word));
    return built_in_is_named(name);
}

/* Such a variable is an error for every object, or with `||` always its default. */
static void check_names(const text_reader *source, const jmespath *compiled)
{
    if (source->reader->has_open_names)
        return;
    size_t count, known_count = 0;
    const rego_text *names = jmespath_root_names(compiled, &count);
    policy_loader *loader = source->reader->loader;
    for (size_t i = 0; i < count; i++)
        known_count += is_declared(source->reader, names[i], &(text_suggestion){0});
    for (size_t i = 0; i < count; i++) {
        text_suggestion near = {.wanted = names[i]};
        if (!is_declared(source->reader, names[i], &near))
            field_report(loader, source->field,
                         known_count || loader->is_stored ? SEVERITY_WARNING : SEVERITY_ERROR,
                         POLICY_UNKNOWN_VARIABLE, "there is no variable %s here%s",
                         loader_show(loader, value_string(names[i])), loader_hint(loader, &near));
    }
}

static text_template read_text(const text_reader *source, rego_text text);

/* With a name for each variable. That shows what is read, unless a variable stands for a key. */
static rego_text with_stand_ins(rego_arena *arena, const text_template *text, bool *names_keys)
{
    rego_buffer plain = {.arena = arena};
    size_t quotes = 0;
    VECTOR_EACH(variable, &text->variables) {
        for (size_t i = 0; i < variable->before.length; i++)
            quotes += variable->before.bytes[i] == '\'' || variable->before.bytes[i] == '`';
        *names_keys |= quotes % 2 == 0;
        buffer_append(&plain, variable->before);
        buffer_append_string(&plain, "true");
    }
    buffer_append(&plain, text->rest);
    return buffer_text(&plain);
}

static const variable_query *read_query(const text_reader *source, rego_text written, query_root root)
{
    rule_reader *reader = source->reader;
    policy_loader *loader = reader->loader;
    variable_query *query = ARENA_NEW(loader->arena, variable_query);
    *query = (variable_query){written, NULL, read_text(source, written)};
    bool is_fixed = !query->text.variables.count, names_keys = false, is_unsupported = false;
    const jmespath *compiled = NULL;
    const char *problem = jmespath_compile(is_fixed ? loader->arena : &loader->scratch,
                                           with_stand_ins(&loader->scratch, &query->text, &names_keys),
                                           &compiled, &is_unsupported);
    if (problem && (is_fixed || is_unsupported))
        field_report(loader, source->field, SEVERITY_ERROR,
                     is_unsupported ? POLICY_UNSUPPORTED : POLICY_INVALID_JMESPATH, "%s: %s",
                     loader_show(loader, value_string(written)), problem);
    reader->reads.clock |= !is_fixed || (!problem && jmespath_varies(compiled));
    query->compiled = is_fixed ? compiled : NULL;
    if (root == QUERY_ON_VALUE)
        return query;
    if (!problem)
        reader->variables = jmespath_add_reads(loader->arena, reader->variables, compiled, &paths_everything);
    if (!problem && is_fixed)
        check_names(source, compiled);
    if (!is_fixed && (problem || names_keys)) {
        reader_add_path(reader, "request.object");
        reader_add_path(reader, "request.oldObject");
    }
    return query;
}

static const variable_query *read_variable(const text_reader *source, rego_text inside)
{
    (void)text_take_prefix(&inside, TEXT("-")); /* It asks for what always holds here: no second look. */
    inside = unicode_trim(inside);
    return read_query(source, source->itself && text_is(inside, "@") ? text_of(source->itself) : inside,
                      QUERY_ON_VARIABLES);
}

static text_template read_text(const text_reader *source, rego_text text)
{
    rego_arena *arena = source->reader->loader->arena;
    text_template result = {.rest = text};
    if (!text_contains(text, "{{") && !text_contains(text, "\\$("))
        return result;
    rego_buffer literal = {.arena = arena};
    for (size_t at = 0; at < text.length;) {
        size_t end = find_end(text, at, 0);
        if (end == TOO_DEEP) {
            field_error(source->reader->loader, source->field, "has variables nested more than %d deep",
                        NESTING_LIMIT);
        } else if (end) {
            VECTOR_PUSH(arena, &result.variables,
                        {buffer_text(&literal), read_variable(source, text_slice(text, at + 2, end - 2))});
            literal = (rego_buffer){.arena = arena};
        } else {
            bool is_escaped = has_at(text, at, "\\{{") || has_at(text, at, "\\$(");
            end = at + (is_escaped ? 3 : 1);
            buffer_append(&literal, text_slice(text, at + is_escaped, end));
        }
        at = end;
    }
    result.rest = buffer_text(&literal);
    return result;
}

text_template template_read_text(rule_reader *reader, const policy_field *field, rego_text text,
                                 const char *itself)
{
    return read_text(&(text_reader){reader, field, itself}, text);
}

const variable_query *query_read(rule_reader *reader, const policy_field *field, query_root root)
{
    rego_text written = unicode_trim(value_text(field->value));
    return written.length ? read_query(&(text_reader){reader, field, NULL}, written, root) : NULL;
}

static rego_value undo_escapes(rego_arena *arena, const value_template *template)
{
    rego_value written = template->written;
    if (written.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, written.length);
        for (size_t i = 0; i < written.length; i++)
            items[i] = template->items[i].written;
        return value_array(items, written.length);
    }
    rego_member *members = ARENA_ARRAY(arena, rego_member, written.length);
    for (size_t i = 0; i < written.length; i++)
        members[i] = (rego_member){value_string(template->keys[i].rest), template->items[i].written};
    return value_object(arena, members, written.length);
}

value_template template_read(rule_reader *reader, const policy_field *field, const char *itself)
{
    policy_loader *loader = reader->loader;
    value_template result = {field->value, .is_constant = true};
    if (field->value.kind == VALUE_STRING) {
        result.text = template_read_text(reader, field, value_text(field->value), itself);
        result.is_constant = !result.text.variables.count;
        result.written = result.is_constant ? value_string(result.text.rest) : field->value;
    }
    size_t count = value_count(field->value);
    if (!count)
        return result;
    value_template *items = ARENA_ARRAY(loader->arena, value_template, count);
    text_template *keys = ARENA_ZEROED(loader->arena, text_template, count);
    for (size_t i = 0; i < count; i++) {
        const policy_field *item = field_at(loader, field, i);
        items[i] = template_read(reader, item, NULL);
        keys[i] = template_read_text(reader, item, value_text(item->key), NULL);
        result.is_constant &= items[i].is_constant && !keys[i].variables.count;
    }
    result.items = items;
    result.keys = keys;
    if (result.is_constant)
        result.written = undo_escapes(loader->arena, &result);
    return result;
}
