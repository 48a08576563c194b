/* The chart's values that narrow what the API server sends. */
#include "engine/migrate/migrate_private.h"

/* As the webhook has them: see docs/reference/registration.md. */
enum { MOST_CONDITIONS = 48, MOST_BYTES = 32 << 10 };

static rego_value list_or_nothing(const value_vector *items)
{
    return items->count ? value_array(items->items, items->count) : value_undefined();
}

split_selector selector_split(rego_arena *arena, rego_value selector)
{
    split_selector split = {0};
    value_vector kept = {0};
    rego_value terms = value_field(selector, "matchExpressions");
    for (size_t i = 0; i < value_count(terms); i++) {
        rego_value term = value_item_at(terms, i);
        rego_text key = value_text_at(term, "key"), test = value_text_at(term, "operator");
        text_vector names = texts_read(arena, value_field(term, "values"));
        if (text_is(key, IGNORE_LABEL) && text_is(test, "DoesNotExist"))
            split.honours_ignore_label = true;
        else if (!text_is(key, NAMESPACE_NAME_LABEL) || !text_is(test, "NotIn"))
            VECTOR_PUSH(arena, &kept, term);
        else /* A label's value need not be one that a namespace could have for its name. */
            VECTOR_EACH(name, &names)
                if (can_name_namespace(*name))
                    VECTOR_PUSH(arena, &split.excluded, *name);
    }
    if (kept.count || value_count(value_field(selector, "matchLabels")))
        split.rest = value_with(arena, selector, VALUE_TEXT("matchExpressions"), list_or_nothing(&kept));
    return split;
}

bool written_selector_selects(rego_arena *arena, rego_value written, rego_value labels)
{
    label_selector selector = {.written = written};
    rego_value equal = value_field(written, "matchLabels"), terms = value_field(written, "matchExpressions");
    for (size_t i = 0; i < value_count(equal); i++)
        if (!value_equal(value_get(labels, value_key_at(equal, i)), value_item_at(equal, i)))
            return false;
    for (size_t i = 0; i < value_count(terms); i++) {
        rego_value term = value_item_at(terms, i);
        int test =
            words_find(WORDS("In", "NotIn", "Exists", "DoesNotExist"), value_text_at(term, "operator"));
        if (test >= 0)
            VECTOR_PUSH(arena, &selector.terms,
                        {value_text_at(term, "key"), (selector_operator)test,
                         texts_read(arena, value_field(term, "values"))});
    }
    return selector_selects(&selector, labels);
}

void selector_carry(migration *move, const char *subject, const char *path, rego_value value)
{
    if (object_field_is_empty(value))
        return;
    migration_set(move, path, value);
    migration_say(move, FATE_KEPT, subject, "as %s", path);
}

void selector_exclude(migration *move, rego_text namespace_name)
{
    migration_append(move, "excludedNamespaces", value_string(namespace_name));
    migration_say(move, FATE_KEPT,
                  arena_format(move->arena, "leaving out %.*s", TEXT_ARGUMENTS(namespace_name)),
                  "as excludedNamespaces");
}

void selector_add_condition(migration *move, const char *side, const char *name, const char *expression)
{
    rego_arena *arena = move->arena;
    rego_value condition = object_with(arena, value_undefined(), "name", value_string(text_of(name)));
    migration_append(move, arena_format(arena, "%s.matchConditions", side),
                     object_with(arena, condition, "expression", value_string(text_of(expression))));
}

void selector_check_size(migration *move, const char *side)
{
    rego_value own = migration_value(move, side);
    size_t bytes = json_encode(move->arena, migration_value(move, "excludedNamespaces")).length,
           count = value_count(value_field(own, "matchConditions"));
    for (const char *const *field = WORDS("namespaceSelector", "objectSelector", "matchConditions"); *field;
         field++)
        bytes += json_encode(move->arena, value_field(own, *field)).length;
    if (count > MOST_CONDITIONS || bytes > MOST_BYTES)
        migration_add_gap(move, arena_format(move->arena, "the selectors and conditions of %s", side),
                          "they come to %zu conditions and %zu bytes, and Portcullis takes %d and %d", count,
                          bytes, MOST_CONDITIONS, MOST_BYTES);
}

void selector_check_ignore_label(migration *move, const char *subject, rego_value selector)
{
    rego_arena *arena = move->arena;
    value_vector labelled = {0};
    kube_selection selection = {kube_namespaces, .label_selector = IGNORE_LABEL,
                                .keep = paths_add(arena, NULL, "metadata.labels")};
    if (selector_split(arena, selector).honours_ignore_label || !survey_list(move, selection, &labelled))
        return;
    text_vector names = {0};
    VECTOR_EACH(each, &labelled)
        if (written_selector_selects(arena, selector, value_at(*each, "metadata.labels")))
            VECTOR_PUSH(arena, &names, object_metadata(*each, "name"));
    if (names.count)
        migration_say(move, FATE_LOST, subject,
                      "Portcullis is not sent what is labelled " IGNORE_LABEL
                      ", and %s is: take the label off %s",
                      former_engine_name(move->report.engine), name_some(arena, &names));
}

bool selector_reaches(const migration *move, rego_value namespace_object)
{
    text_vector excluded = texts_read(move->arena, migration_value(move, "excludedNamespaces"));
    return !move->reviews_nothing && !texts_include(&excluded, object_metadata(namespace_object, "name")) &&
           written_selector_selects(move->arena, migration_value(move, "webhook.namespaceSelector"),
                                    value_at(namespace_object, "metadata.labels"));
}
