/* A container's command line, as the kubelet expands it and Go's `flag` reads it. */
#include "engine/migrate/migrate_private.h"
#include "rego/library/ascii.h"

/* The kernel passes on no longer argument or variable. Each variable could double the one before. */
enum { LONGEST_WORD = 128 * 1024 };

typedef struct {
    rego_text text;
    const char *unknown; /* NULL, or why it cannot be known. */
} expanded_word;

typedef struct {
    migration *move;
    rego_value deployment;
    rego_table variables; /* Of expanded_word. */
    const char *hidden;   /* NULL, or why there may be further variables. */
} environment;

static void define(environment *scope, rego_text name, expanded_word word)
{
    *table_slot(&scope->variables, name) = arena_copy(scope->move->arena, &word, 1, sizeof word);
}

/* "$$" is "$", and a reference to nothing stays as it is. */
static expanded_word expand(const environment *scope, rego_text rest)
{
    rego_arena *arena = scope->move->arena;
    rego_buffer out = {.arena = arena};
    const char *unknown = NULL;
    bool may_close = true;
    while (rest.length && out.length <= LONGEST_WORD) {
        bool opens = may_close && text_starts_with(rest, TEXT("$("));
        size_t end = opens ? text_find(rest, TEXT(")"), 0) : TEXT_NOT_FOUND;
        if (end == TEXT_NOT_FOUND) {
            may_close &= !opens;
            ascii_take(&rest, text_starts_with(rest, TEXT("$$")));
            buffer_append(&out, ascii_take(&rest, 1));
            continue;
        }
        rego_text reference = ascii_take(&rest, end + 1);
        const expanded_word *value = table_get(&scope->variables, text_slice(reference, 2, end));
        const char *obstacle = value ? value->unknown : scope->hidden;
        if (obstacle && !unknown)
            unknown = arena_format(arena, "%.*s %s", TEXT_ARGUMENTS(reference), obstacle);
        buffer_append(&out, value && !obstacle ? value->text : reference);
    }
    if (out.length > LONGEST_WORD)
        return (expanded_word){utf8_truncate(buffer_text(&out), 100),
                               "is too long for a process to be given"};
    return (expanded_word){buffer_text(&out), unknown};
}

static rego_value read_config_map(const environment *scope, rego_value reference)
{
    return value_field(survey_get(scope->move, &survey_config_maps,
                                  object_metadata(scope->deployment, "namespace"),
                                  value_text_at(reference, "name")),
                       "data");
}

static void define_from_source(environment *scope, rego_value source)
{
    rego_value reference = value_field(source, "configMapRef");
    if (!value_is_defined(reference)) {
        scope->hidden = "may come from a Secret, which is not read";
        return;
    }
    rego_value data = read_config_map(scope, reference);
    for (size_t i = 0; i < value_count(data); i++)
        define(scope,
               text_of(arena_format(scope->move->arena, "%.*s%.*s",
                                    TEXT_ARGUMENTS(value_text_at(source, "prefix")),
                                    TEXT_ARGUMENTS(value_text(value_key_at(data, i))))),
               (expanded_word){.text = value_text(value_item_at(data, i))});
}

static void define_variable(environment *scope, rego_value variable)
{
    rego_text name = value_text_at(variable, "name");
    rego_value source = value_field(variable, "valueFrom"), key = value_field(source, "configMapKeyRef");
    if (!value_is_defined(source)) {
        define(scope, name, expand(scope, value_text_at(variable, "value")));
    } else if (value_is_defined(key)) {
        rego_value value = value_get(read_config_map(scope, key), value_field(key, "key"));
        if (value_is_defined(value) || !value_is_true(value_field(key, "optional")))
            define(scope, name,
                   (expanded_word){value_text(value), value_is_defined(value)
                                                          ? NULL
                                                          : "comes from a ConfigMap that does not give it"});
    } else if (value_is_text(value_at(source, "fieldRef.fieldPath"), "metadata.namespace")) {
        define(scope, name, (expanded_word){.text = object_metadata(scope->deployment, "namespace")});
    } else {
        define(scope, name,
               (expanded_word){.unknown = value_is_defined(value_field(source, "secretKeyRef"))
                                              ? "comes from a Secret, which is not read"
                                              : "comes from the running Pod"});
    }
}

static environment read_environment(migration *move, const former_process *process)
{
    environment scope = {move, process->deployment, .variables.arena = move->arena};
    rego_value sources = value_field(process->container, "envFrom"),
               variables = value_field(process->container, "env");
    for (size_t i = 0; i < value_count(sources); i++)
        define_from_source(&scope, value_item_at(sources, i));
    for (size_t i = 0; i < value_count(variables); i++)
        define_variable(&scope, value_item_at(variables, i));
    return scope;
}

rego_text arguments_variable(migration *move, const former_process *process, const char *name)
{
    environment scope = read_environment(move, process);
    const expanded_word *value = table_get(&scope.variables, text_of(name));
    if (value && value->unknown)
        migration_add_gap(move, process->title, "%s %s", name, value->unknown);
    return value && !value->unknown ? value->text : TEXT("");
}

typedef VECTOR(expanded_word) word_vector;

/* Without the program's name. */
static word_vector read_words(migration *move, const former_process *process)
{
    text_vector written = texts_read(move->arena, value_field(process->container, "command"));
    size_t first = written.count > 0;
    text_vector arguments = texts_read(move->arena, value_field(process->container, "args"));
    bool has_references = false;
    VECTOR_EACH(argument, &arguments)
        VECTOR_PUSH(move->arena, &written, *argument);
    VECTOR_EACH(word, &written)
        has_references |= text_contains(*word, "$(");
    word_vector words = {0};
    if (first && text_ends_with(written.items[0], TEXT("sh"))) {
        migration_add_gap(move, process->title, "it is started by a shell, so its flags cannot be read");
        return words;
    }
    environment scope = has_references ? read_environment(move, process) : (environment){.move = move};
    for (size_t i = first; i < written.count; i++)
        VECTOR_PUSH(move->arena, &words, expand(&scope, written.items[i]));
    return words;
}

static bool is_flag(rego_text word)
{
    return text_starts_with(word, TEXT("-")) && !text_is(word, "-") && !text_is(word, "--");
}

static void report_unread(migration *move, const former_process *process, const word_vector *words,
                          size_t stop)
{
    if (words->items[stop].unknown)
        migration_add_gap(move, process->title, "its flags cannot be read: %s", words->items[stop].unknown);
    for (size_t i = stop + 1; i < words->count; i++)
        migration_say(move, FATE_IRRELEVANT, text_to_string(move->arena, words->items[i].text),
                      "%s never read it: the flags of %s end at the word %s",
                      former_engine_name(process->engine), process->title,
                      ascii_quote(move->arena, words->items[stop].text));
}

void arguments_read(migration *move, former_process *process, flag_arity (*arity_of)(rego_text name))
{
    word_vector words = read_words(move, process);
    size_t next = 0;
    while (next < words.count && is_flag(words.items[next].text)) {
        expanded_word word = words.items[next++];
        rego_text rest = word.text;
        ascii_take(&rest, text_starts_with(rest, TEXT("--")) ? 2 : 1);
        bool has_value = ascii_contains(rest, '=');
        given_flag flag = {.name = ascii_cut(&rest, '='), .unknown = word.unknown};
        flag.value = has_value ? rest : TEXT("true");
        flag_arity arity = arity_of(flag.name);
        if (!has_value && next < words.count &&
            (arity == TAKES_VALUE || (arity == TAKES_UNKNOWN && !is_flag(words.items[next].text)))) {
            flag.value = words.items[next].text;
            flag.unknown = words.items[next++].unknown;
        } else if (!has_value && arity == TAKES_VALUE) {
            flag.unknown = "none follows it";
        }
        VECTOR_PUSH(move->arena, &process->flags, flag);
    }
    if (next < words.count)
        report_unread(move, process, &words, next);
}

const given_flag *arguments_find(const former_process *process, const char *name)
{
    for (size_t i = process ? process->flags.count : 0; i--;)
        if (text_is(process->flags.items[i].name, name))
            return &process->flags.items[i];
    return NULL;
}

bool arguments_parse_boolean(rego_text text, bool *truth)
{
    *truth = words_include(WORDS("1", "t", "T", "true", "TRUE", "True"), text);
    return *truth || words_include(WORDS("0", "f", "F", "false", "FALSE", "False"), text);
}

bool arguments_is_on(const former_process *process, const char *name, bool preset)
{
    const given_flag *flag = arguments_find(process, name);
    bool truth;
    return flag && arguments_parse_boolean(flag->value, &truth) ? truth : preset;
}
