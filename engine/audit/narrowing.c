#include "engine/audit/narrowing.h"

#include "rego/library/wildcard.h"

static const char *check_selector(rego_arena *arena, const char *written, label_selector *selector)
{
    size_t depth = 0;
    for (const char *at = written; *at; at++)
        depth += (size_t)((*at == '(') - (*at == ')'));
    if (depth || !selector_parse(arena, text_of(written), selector) || !selector->terms.count)
        return "write terms such as `team=shop`, `tier!=test`, `env in (a,b)` or `!legacy`, with commas between";
    VECTOR_EACH(term, &selector->terms) {
        if (!is_label_key(term->key))
            return arena_format(arena, "no label has the key \"%.*s\"", TEXT_ARGUMENTS(term->key));
        VECTOR_EACH(value, &term->values)
            if (!is_label_value(*value))
                return arena_format(arena, "no label has the value \"%.*s\"", TEXT_ARGUMENTS(*value));
    }
    return NULL;
}

const char *narrowing_make(rego_arena *arena, text_vector namespaces, const char *selector,
                           scan_narrowing *narrowing)
{
    *narrowing = (scan_narrowing){namespaces, ARENA_ZEROED(arena, atomic_bool, namespaces.count),
                                  .written_selector = selector};
    return selector ? check_selector(arena, selector, &narrowing->selector) : NULL;
}

bool narrowing_has_globs(const scan_narrowing *narrowing)
{
    VECTOR_EACH(name, &narrowing->namespaces)
        if (wildcard_is_in(*name))
            return true;
    return false;
}

static bool meet(const scan_narrowing *narrowing, rego_text name)
{
    bool is_chosen = false;
    for (size_t i = 0; name.length && i < narrowing->namespaces.count; i++)
        if (wildcard_matches(narrowing->namespaces.items[i], name))
            narrowing->was_met[i] = is_chosen = true;
    return is_chosen;
}

bool narrowing_admits(const scan_narrowing *narrowing, const review_subject *subject)
{
    if (narrowing->namespaces.count && !subject->is_unplaced &&
        !meet(narrowing, type_is_namespace(subject->type) ? subject->name : subject->namespace_name))
        return false;
    return !narrowing->written_selector ||
           selector_selects(&narrowing->selector, value_at(subject->object, "metadata.labels"));
}

static void meet_namespace(void *context, rego_value object)
{
    meet(context, object_metadata(object, "name"));
}

void narrowing_add_gaps(rego_arena *arena, const scan_narrowing *narrowing, audit_source *source,
                        review_report *report)
{
    bool has_globs = narrowing_has_globs(narrowing), has_listed = false;
    const char *cause = NULL;
    for (size_t i = 0; has_globs && i < narrowing->namespaces.count; i++) {
        /* A Namespace may hold nothing that the policies are about. */
        if (!narrowing->was_met[i] && !has_listed) {
            cause = source_read_metadata(source, &(text_vector){.items = &TEXT("Namespace"), .count = 1},
                                         meet_namespace, (void *)narrowing);
            has_listed = true;
        }
        if (!narrowing->was_met[i])
            VECTOR_PUSH(arena, &report->gaps,
                        {arena_format(arena, "the namespace %.*s", TEXT_ARGUMENTS(narrowing->namespaces.items[i])),
                         cause ? cause : "matches none that is there"});
    }
    if (narrowing->written_selector && !report->gaps.count && !report->object_count && !report->excluded_count)
        VECTOR_PUSH(arena, &report->gaps,
                    {arena_format(arena, "the selector %s", narrowing->written_selector),
                     "leaves no object to review"});
}
