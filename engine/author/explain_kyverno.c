#include "engine/author/explain_kyverno.h"

#include "engine/dialects/kyverno/kyverno.h"
#include "engine/object/secret.h"
#include "rego/library/ascii.h"

enum { SHOWN_BYTES = 300, INDENTATION = 4 };

#define FAILED_AT " failed at path /"

static void write_list(rego_buffer *out, const char *lead, const text_vector *texts)
{
    buffer_append_string(out, lead);
    VECTOR_EACH(text, texts) {
        buffer_append_string(out, text == texts->items ? "" : ", ");
        buffer_append_printable(out, *text);
    }
}

void explain_kyverno_scope(rego_buffer *out, const review_outcome *outcome)
{
    const rule_scope *scope = &outcome->rule->scope;
    switch (outcome->match) {
    case MISS_NAMESPACES:
        write_list(out, "it is only for the namespaces ", &scope->namespaces);
        break;
    case MISS_EXCLUDED_NAMESPACES:
        write_list(out, "it excludes the namespaces ", &scope->excluded_namespaces);
        break;
    case MISS_LABEL_SELECTOR:
        buffer_append_string(out, "its selector is ");
        recorder_write_value(out, scope->labels.written, SHOWN_BYTES);
        break;
    case MISS_NAMESPACE_SELECTOR:
        buffer_append_string(out, "its namespaceSelector is ");
        recorder_write_value(out, scope->namespace_labels.written, SHOWN_BYTES);
        break;
    case MISS_SCOPE:
        buffer_format(out, "it is only for %s objects",
                      scope->level == SCOPE_CLUSTER ? "cluster-scoped" : "namespaced");
        break;
    default:
        buffer_append_string(out, "it is for other kinds");
    }
}

bool explain_kyverno_skips(const review_outcome *outcome)
{
    for (size_t i = 0; outcome->rule->owner->kind->is_kyvernos && i < value_count(outcome->remarks); i++)
        if (value_is_text(value_field(value_item_at(outcome->remarks, i), REMARK_RESULT), "skip"))
            return true;
    return false;
}

/* Each step of the path ends in a slash, and a key may hold slashes too, so the longest that fits is
 * taken. */
static rego_value follow(rego_arena *arena, rego_value value, rego_text path)
{
    while (path.length && value_is_defined(value)) {
        rego_value next = value_undefined();
        size_t taken = 0;
        for (size_t i = 0; i < value_count(value); i++) {
            rego_text step = value.kind == VALUE_ARRAY ? text_of(arena_format(arena, "%zu", i))
                                                       : value_text(value_key_at(value, i));
            if (step.length >= taken && text_starts_with(path, step) && ascii_at(path, step.length) == '/') {
                taken = step.length + 1;
                next = value_item_at(value, i);
            }
        }
        value = next;
        path = text_slice(path, taken, path.length);
    }
    return value;
}

/* The paths of a `foreach` start at an element, which the transcript shows. */
static void write_failed_values(rego_buffer *out, rego_value object, rego_text message)
{
    if (!text_starts_with(message, TEXT("validation error: ")))
        return;
    for (size_t at = 0; (at = text_find(message, TEXT(FAILED_AT), at)) != TEXT_NOT_FOUND;) {
        rego_text rest = text_slice(message, at += strlen(FAILED_AT), message.length),
                  path = ascii_cut(&rest, ' ');
        rego_value found = follow(out->arena, object, path);
        buffer_append_string(out, "    at /");
        buffer_append_printable(out, path);
        buffer_append_string(out, value_is_defined(found) ? " the object has " : " the object has nothing");
        if (value_is_defined(found))
            recorder_write_value(out, found, SHOWN_BYTES);
        buffer_append_byte(out, '\n');
    }
}

void explain_kyverno_reasons(rego_buffer *out, const finished_review *review, const review_outcome *outcome,
                             bool show_secrets)
{
    rego_buffer reasons = {.arena = out->arena};
    transcript_write_reasons(&reasons, review->transcript, outcome, INDENTATION);
    rego_text rest = buffer_text(&reasons);
    VECTOR_EACH(finding, &review->verdict->findings) {
        if (finding->outcome != outcome)
            continue;
        if (show_secrets || !type_is_secret(review->subject->type))
            write_failed_values(out, outcome->target->object, finding->message);
        rego_text repeated = text_of(arena_format(out->arena, ": %.*s\n", TEXT_ARGUMENTS(finding->message)));
        size_t at = text_find(rest, repeated, 0);
        if (at == TEXT_NOT_FOUND)
            continue;
        buffer_append(out, text_slice(rest, 0, at));
        rest = text_slice(rest, at + repeated.length - 1, rest.length);
    }
    buffer_append(out, rest);
}
