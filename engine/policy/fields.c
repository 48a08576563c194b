#include "engine/policy/fields.h"

enum { ERROR_LIMIT = 50, SHOWN_BYTES = 120, NAME_LIMIT = 63, LONG_NAME_LIMIT = 253 };

static const policy_field *new_field(policy_loader *loader, policy_field field)
{
    budget_tick(8);
    return arena_copy(&loader->scratch, &field, 1, sizeof field);
}

const policy_field *field_member(policy_loader *loader, const policy_field *object, const char *name)
{
    return new_field(loader, (policy_field){value_field(object->value, name), node_field(object->node, name),
                                            object, value_string(text_of(name))});
}

const policy_field *field_at(policy_loader *loader, const policy_field *collection, size_t index)
{
    rego_value key = value_key_at(collection->value, index);
    const document_node *node = key.kind == VALUE_STRING ? node_member(collection->node, value_text(key))
                                                         : node_at(collection->node, index);
    return new_field(loader, (policy_field){value_item_at(collection->value, index), node, collection, key});
}

bool field_expect(policy_loader *loader, const policy_field *field, value_kind kind)
{
    if (field->value.kind != kind)
        field_error(loader, field, "must be of type %s, not %s", value_kind_name(kind),
                    value_kind_name(field->value.kind));
    return field->value.kind == kind;
}

const policy_field *field_typed(policy_loader *loader, const policy_field *object, const char *name,
                                value_kind kind)
{
    const policy_field *field = field_member(loader, object, name);
    if (field_is_set(field) && field_expect(loader, field, kind))
        return field;
    return new_field(loader, (policy_field){value_undefined(), field->node, object, field->key});
}

const policy_field *field_required(policy_loader *loader, const policy_field *object, const char *name,
                                   value_kind kind)
{
    size_t errors_before = loader->error_count;
    const policy_field *field = field_typed(loader, object, name, kind);
    bool is_empty = !field_is_set(field) || (kind != VALUE_OBJECT && !field->value.length);
    if (is_empty && loader->error_count == errors_before)
        field_error(loader, field, "is required");
    return field;
}

text_vector field_texts(policy_loader *loader, const policy_field *object, const char *name)
{
    const policy_field *list = field_typed(loader, object, name, VALUE_ARRAY);
    text_vector texts = {0};
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        if (field_expect(loader, item, VALUE_STRING))
            VECTOR_PUSH(loader->arena, &texts, value_text(item->value));
    }
    return texts;
}

group_version_kind field_type(policy_loader *loader, const policy_field *object)
{
    field_warn_of_unknown(loader, object, WORDS("group", "version", "kind"));
    group_version_kind type;
    type.group = value_text(field_typed(loader, object, "group", VALUE_STRING)->value);
    type.version = value_text(field_required(loader, object, "version", VALUE_STRING)->value);
    type.kind = value_text(field_required(loader, object, "kind", VALUE_STRING)->value);
    return type;
}

static void write_path(rego_buffer *out, const policy_field *field)
{
    if (!field->parent)
        return;
    write_path(out, field->parent);
    if (field->key.kind == VALUE_STRING)
        buffer_format(out, "%s%.*s", field->parent->parent ? "." : "",
                      TEXT_ARGUMENTS(utf8_truncate(value_text(field->key), SHOWN_BYTES)));
    else
        buffer_format(out, "[%lld]", (long long)field->key.integer);
}

static rego_location locate(const policy_loader *loader, const policy_field *field)
{
    while (field && !field->node)
        field = field->parent;
    return field ? node_key_location(field->node) : loader->resource->location;
}

PRINTF_LIKE(6, 0)
static void report(policy_loader *loader, const policy_field *field, rego_location location,
                   rego_severity severity, const char *code, const char *format, va_list arguments)
{
    loader->error_count += severity == SEVERITY_ERROR;
    if (loader->muted || loader->error_count > ERROR_LIMIT)
        return;
    rego_buffer path = {.arena = &loader->scratch};
    write_path(&path, field);
    rego_text kind = utf8_truncate(value_text(value_field(loader->root->value, "kind")), SHOWN_BYTES);
    diagnostics_add(loader->diagnostics, severity, code, location, "%.*s %s: %s%s%s%s", TEXT_ARGUMENTS(kind),
                    loader_show(loader, value_string(text_of(loader->resource->name))), buffer_string(&path),
                    path.length ? ": " : "", arena_format_list(&loader->scratch, format, arguments),
                    loader->error_count == ERROR_LIMIT ? " (any further errors are left out)" : "");
}

void field_report(policy_loader *loader, const policy_field *field, rego_severity severity, const char *code,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(loader, field, locate(loader, field), severity, code, format, arguments);
    va_end(arguments);
}

void field_error(policy_loader *loader, const policy_field *field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(loader, field, locate(loader, field), SEVERITY_ERROR, NULL, format, arguments);
    va_end(arguments);
}

const rego_source *loader_place_text(policy_loader *loader, const policy_field *field)
{
    rego_location start = loader->resource->location;
    rego_source *source = ARENA_NEW(loader->arena, rego_source);
    *source = field->node
                  ? node_source(field->node, REGO_V0)
                  : (rego_source){.line_offset = start.line - (start.line > 0), .folded = start.file != NULL};
    source->file = start.file;
    source->folded_lines = text_copy(loader->arena, source->folded_lines);
    source->text = value_text(field->value);
    return source;
}

void field_error_at(policy_loader *loader, const policy_field *field, const char *code, rego_span span,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(loader, field, span_location(span), SEVERITY_ERROR, code, format, arguments);
    va_end(arguments);
}

const char *loader_hint(policy_loader *loader, const text_suggestion *suggestion)
{
    if (!suggestion->best.length)
        return "";
    return arena_format(&loader->scratch, "; did you mean \"%.*s\"?", TEXT_ARGUMENTS(suggestion->best));
}

const char *loader_hint_among(policy_loader *loader, rego_text text, const char *const *words)
{
    text_suggestion suggestion = {.wanted = text};
    for (; *words; words++)
        text_suggest(&suggestion, text_of(*words));
    return loader_hint(loader, &suggestion);
}

int field_choose(policy_loader *loader, const policy_field *field, const char *const *words)
{
    int index = field->value.kind == VALUE_STRING ? words_find(words, value_text(field->value)) : -1;
    if (index >= 0)
        return index;
    rego_buffer list = {.arena = &loader->scratch};
    for (size_t i = 0; words[i]; i++)
        buffer_format(&list, "%s\"%s\"", !i ? "" : words[i + 1] ? ", " : " or ", words[i]);
    if (value_is_defined(field->value))
        field_error(loader, field, "must be %s, not %s%s", buffer_string(&list),
                    loader_show(loader, field->value),
                    loader_hint_among(loader, value_text(field->value), words));
    else
        field_error(loader, field, "is required, and must be %s", buffer_string(&list));
    return -1;
}

static void report_unknown(policy_loader *loader, const policy_field *object, const char *const *words,
                           bool is_error)
{
    size_t warned = 0;
    for (size_t i = 0; object->value.kind == VALUE_OBJECT && i < object->value.length; i++) {
        rego_text name = value_text(value_key_at(object->value, i));
        if (!words_include(words, name) && warned++ < ERROR_LIMIT)
            field_report(loader, field_at(loader, object, i), is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                         is_error ? NULL : POLICY_UNKNOWN_FIELD, "unknown field%s%s",
                         is_error ? "" : ", which has no effect", loader_hint_among(loader, name, words));
    }
}

void field_warn_of_unknown(policy_loader *loader, const policy_field *object, const char *const *words)
{
    report_unknown(loader, object, words, false);
}

void field_refuse_unknown(policy_loader *loader, const policy_field *object, const char *const *words)
{
    report_unknown(loader, object, words, !loader->is_stored);
}

static void check_name(policy_loader *loader, size_t limit)
{
    const policy_field *field =
        field_required(loader, field_member(loader, loader->root, "metadata"), "name", VALUE_STRING);
    rego_text name = value_text(field->value);
    if (name.length > limit)
        field_error(loader, field, "must be at most %zu bytes long, not %zu", limit, name.length);
    else if (name.length && !is_dns_subdomain(name))
        field_error(
            loader, field,
            "must be lower-case letters, digits, '-' and '.', and start and end with a letter or digit");
}

void loader_check_name(policy_loader *loader)
{
    check_name(loader, NAME_LIMIT);
}

void loader_check_long_name(policy_loader *loader)
{
    check_name(loader, LONG_NAME_LIMIT);
}

const char *loader_show(policy_loader *loader, rego_value value)
{
    rego_text text = render_to_text(&loader->scratch, value);
    if (text.length <= SHOWN_BYTES)
        return text.bytes;
    return arena_format(&loader->scratch, "%.*s...", TEXT_ARGUMENTS(utf8_truncate(text, SHOWN_BYTES)));
}

void loader_check_for_flaws(policy_loader *loader, void (*check)(policy_loader *loader))
{
    if (!loader->is_stored) {
        check(loader);
        return;
    }
    rego_diagnostics *own = loader->diagnostics, *found = diagnostics_new(&loader->scratch);
    size_t error_count = loader->error_count;
    loader->diagnostics = found;
    check(loader);
    loader->diagnostics = own;
    loader->error_count = error_count;
    if (found->list.count && !loader->resource->flaw)
        loader->resource->flaw = arena_format(loader->arena, "%s", found->list.items[0].message);
}

void field_refuse_duplicate_keys(policy_loader *loader, const policy_field *field)
{
    if (!field->node)
        return;
    if (field->node->dropped_line)
        field_report(loader, field, SEVERITY_ERROR, POLICY_DUPLICATE_KEY,
                     "duplicate key: its value on line %u would be lost", field->node->dropped_line);
    for (size_t i = 0; i < value_count(field->value); i++) {
        const document_node *child = node_at(field->node, i);
        if (child && (child->dropped_line || value_count(child->value)))
            field_refuse_duplicate_keys(loader, field_at(loader, field, i));
    }
}
