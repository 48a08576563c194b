/* The context entries `configMap` and `apiCall`. */
#include "engine/dialects/kyverno/api_path_private.h"
#include "engine/dialects/kyverno/variables_private.h"
#include "rego/library/ascii.h"
#include "rego/library/url.h"

enum { HTTP_NOT_FOUND = 404 };

/* What stands for each variable while a path is checked at loading. No name has it. */
#define UNKNOWN_PART "~~"

/* Reading. */

static rego_text if_fixed(const text_template *text)
{
    return text->variables.count ? TEXT("") : text->rest;
}

static text_template read_member(rule_reader *reader, const policy_field *field)
{
    return template_read_text(reader, field, value_text(field->value), NULL);
}

static void check_confinement(rule_reader *reader, const policy_field *field, rego_text fixed_namespace)
{
    policy_loader *loader = reader->loader;
    rego_text own = object_metadata(loader->root->value, "namespace");
    if (reader->is_confined && own.length && fixed_namespace.length && !text_equal(own, fixed_namespace))
        field_error(loader, field, "a Policy reads only its own namespace, which is %s",
                    loader_show(loader, value_string(own)));
}

/* A watch keeps a ConfigMap whose name is known. For any other, it would have to keep them all. */
void lookup_read_config_map(rule_reader *reader, const policy_field *field, context_entry *entry)
{
    policy_loader *loader = reader->loader;
    field_refuse_unknown(loader, field, WORDS("name", "namespace"));
    entry->target = read_member(reader, field_required(loader, field, "name", VALUE_STRING));
    const policy_field *home = field_typed(loader, field, "namespace", VALUE_STRING);
    entry->namespace_name = read_member(reader, home);
    check_confinement(reader, home, if_fixed(&entry->namespace_name));
    inventory_need need = {TEXT("v1"), TEXT("ConfigMap"), false};
    reader_add_inventory(reader, need, if_fixed(&entry->namespace_name), if_fixed(&entry->target),
                         &paths_everything);
    if (entry->target.variables.count)
        reader->reads.api_paths = true;
    else
        VECTOR_PUSH(loader->arena, &reader->reads.needs, need);
}

static rego_text unless_unknown(rego_text part)
{
    return text_contains(part, UNKNOWN_PART) ? TEXT("") : part;
}

/* Returns NULL, or why a Policy may not read that. */
static const char *find_trespass(const api_path *path)
{
    if (!path->namespace_name.length)
        return "a Policy reads only its own namespace";
    return text_is(path->plural, "secrets") ? "a Policy reads no Secrets" : NULL;
}

void lookup_read_api_call(rule_reader *reader, const policy_field *field, context_entry *entry)
{
    policy_loader *loader = reader->loader;
    field_refuse_unknown(loader, field, WORDS("urlPath", "jmesPath", "default", "method", "service", "data"));
    const policy_field *method = field_member(loader, field, "method");
    if (field_is_set(method) && field_choose(loader, method, WORDS("GET", "POST")) == 1)
        field_report(loader, method, SEVERITY_ERROR, POLICY_UNSUPPORTED,
                     "an apiCall with POST " NOT_SUPPORTED);
    if (refuse_unsupported(loader, field, WORDS("service")))
        return;
    const policy_field *written = field_required(loader, field, "urlPath", VALUE_STRING);
    entry->target = read_member(reader, written);
    rego_buffer sample = {.arena = &loader->scratch};
    VECTOR_EACH(variable, &entry->target.variables)
        buffer_format(&sample, "%.*s" UNKNOWN_PART, TEXT_ARGUMENTS(variable->before));
    buffer_append(&sample, entry->target.rest);
    api_path path;
    const char *problem = api_path_parse(&loader->scratch, buffer_text(&sample), &path);
    if (problem || (reader->is_confined && (problem = find_trespass(&path)))) {
        if (field_is_set(written))
            field_error(loader, written, "%s", problem);
        return;
    }
    check_confinement(reader, written, unless_unknown(path.namespace_name));
    reader->reads.api_paths = true;
    const known_kind *kind = api_path_kind(reader->kinds, &path);
    if (path.plural.length) /* For when files stand in for the API server. */
        reader_add_inventory(
            reader, (inventory_need){unless_unknown(path.api_version), kind ? kind->name : TEXT(""), false},
            unless_unknown(path.namespace_name), unless_unknown(path.name), &paths_everything);
}

/* Making the path. A value may fill in a name, and never changes which path is read. */

static bool stays_in_place(rego_text written, rego_text value, rego_text after)
{
    if (!text_contains(written, "?"))
        return text_span(value, 0, ".") < value.length && ascii_all_word_or(value, "._-:@+");
    bool is_whole_parameter =
        text_ends_with(written, TEXT("Selector=")) && (!after.length || after.bytes[0] == '&');
    return is_whole_parameter || ascii_all_word_or(value, "._-:@+/");
}

static jmespath_result write_path(rule_evaluation *evaluation, const text_template *text, rego_buffer *path)
{
    for (size_t i = 0; i < text->variables.count; i++) {
        jmespath_result part = template_resolve(evaluation, &text->variables.items[i]);
        if (part.error)
            return part;
        buffer_append(path, text->variables.items[i].before);
        rego_text value = variable_as_text(evaluation->arena, part.value);
        rego_text after = i + 1 < text->variables.count ? text->variables.items[i + 1].before : text->rest;
        bool is_secret = evaluation->call->secrets && secrets_are_in(evaluation->call->secrets, part.value);
        if (is_secret || !stays_in_place(buffer_text(path), value, after))
            return (jmespath_result){.error = arena_format(evaluation->arena, "%s cannot be a part of a path",
                                                           evaluation_show(evaluation, part.value))};
        if (text_contains(buffer_text(path), "?"))
            url_escape_query(path, value);
        else
            buffer_append(path, value);
    }
    for (size_t i = 0; i < text->rest.length; i++)
        buffer_append(path, text->rest.bytes[i] == ' ' ? TEXT("%20") : text_slice(text->rest, i, i + 1));
    return (jmespath_result){0};
}

static jmespath_result write_config_map_path(rule_evaluation *evaluation, const context_entry *entry,
                                             rego_buffer *path)
{
    buffer_append_string(path, "/api/v1/namespaces/");
    if (!entry->namespace_name.variables.count && !entry->namespace_name.rest.length)
        buffer_append(path, evaluation->is_confined ? built_in_namespace(evaluation) : TEXT("default"));
    jmespath_result result = write_path(evaluation, &entry->namespace_name, path);
    buffer_append_string(path, "/configmaps/");
    return result.error ? result : write_path(evaluation, &entry->target, path);
}

/* Reading the path. */

/* The items of a list say nothing of their kind. */
static rego_value mark_secrets(rego_arena *arena, const api_path *path, rego_value answer)
{
    if (!text_is(path->plural, "secrets") || path->name.length)
        return text_is(path->plural, "secrets") ? secret_mark(arena, answer, NULL) : answer;
    rego_value items = value_field(answer, "items"),
               *marked = ARENA_ARRAY(arena, rego_value, value_count(items));
    for (size_t i = 0; i < value_count(items); i++)
        marked[i] = secret_mark(arena, value_item_at(items, i), NULL);
    return value_with(arena, answer, VALUE_TEXT("items"), value_array(marked, value_count(items)));
}

static review_answer get(rule_evaluation *evaluation, const context_entry *entry, rego_text text,
                         const api_path *path)
{
    rule_call *call = evaluation->call;
    bool is_watched = entry->kind == ENTRY_CONFIG_MAP && !entry->target.variables.count;
    review_answer answer = {.error = "the inventory is incomplete"};
    if (!is_watched && rule_can_ask(call, ASK_PATH)) {
        answer = rule_ask(call, (review_question){.kind = ASK_PATH, .key = text});
    } else if (rule_read_inventory(call)) {
        answer.error = api_path_answer(evaluation->arena, evaluation->kinds, path,
                                       value_field(call->data, "inventory"), &answer.value);
        if (!answer.error && !value_is_defined(answer.value))
            answer = (review_answer){.error = "not found", .status = HTTP_NOT_FOUND};
    }
    if (!answer.error && call->secrets)
        answer.value = mark_secrets(evaluation->arena, path, answer.value);
    return answer;
}

static jmespath_result fetch(rule_evaluation *evaluation, const context_entry *entry, rego_text text)
{
    api_path path;
    const char *problem = api_path_parse(evaluation->arena, text, &path);
    if (!problem && evaluation->is_confined)
        problem = text_equal(path.namespace_name, built_in_namespace(evaluation))
                      ? find_trespass(&path)
                      : find_trespass(&(api_path){0});
    review_answer answer = problem ? (review_answer){.error = problem} : get(evaluation, entry, text, &path);
    if (!answer.error)
        return (jmespath_result){.value = answer.value};
    problem = arena_format(evaluation->arena, "GET %.*s: %s", TEXT_ARGUMENTS(text), answer.error);
    /* Kyverno passes over an element whose precondition is in error, and an outage must not admit that
     * way. */
    if (answer.status != HTTP_NOT_FOUND && !entry->fallback)
        rule_fail(evaluation->call, (rule_error){.cause = problem});
    return (jmespath_result){.error = problem};
}

jmespath_result lookup_load(rule_evaluation *evaluation, const context_entry *entry)
{
    rego_arena *arena = evaluation->arena;
    rego_buffer path = {.arena = arena};
    jmespath_result result = entry->kind == ENTRY_CONFIG_MAP ? write_config_map_path(evaluation, entry, &path)
                                                             : write_path(evaluation, &entry->target, &path);
    if (result.error)
        return result;
    result = fetch(evaluation, entry, buffer_text(&path));
    if (result.error)
        return entry->fallback ? context_fall_back(evaluation, entry, result.error) : result;
    if (entry->kind == ENTRY_API_CALL)
        return entry->query ? query_run(evaluation, entry->query, result.value) : result;
    rego_value data = value_field(result.value, "data"), metadata = value_field(result.value, "metadata");
    result.value = value_with(arena, value_undefined(), VALUE_TEXT("data"),
                              value_is_defined(data) ? data : value_null());
    result.value = value_with(arena, result.value, VALUE_TEXT("metadata"), metadata);
    return result;
}
