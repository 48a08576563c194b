/* Which of the files' Kyverno policies would run, and why the others would not. */
#include "engine/lint/kyverno.h"

/* Of a kind that is refused too. */
static bool is_kyvernos_policy(const resource_kind *kind, rego_value object)
{
    if (kind->standing == STANDING_REFUSED)
        return text_ends_with(object_type(object).group, TEXT(KYVERNO_GROUP));
    const resource_kind *meant = kind->standing == STANDING_MISSPELT ? kinds_find_intended(object) : kind;
    return meant->is_kyvernos && meant->gives_verdicts;
}

/* Without the policy's title, and without what follows from any refusal. */
static const char *shorten(rego_arena *arena, const char *message)
{
    const char *title_end = strstr(message, "\": ");
    rego_text text = text_of(title_end ? title_end + strlen("\": ") : message);
    text.length = size_min(text_find(text, TEXT(", so none of this policy"), 0), text.length);
    return text_to_string(arena, text);
}

static void add_fate(policy_linter *linter, const resource_kind *kind, const rego_document *document,
                     const rego_diagnostics *said)
{
    rego_arena *arena = linter->arena;
    lint_fate fate = {text_to_string(arena, object_type(document->value).kind),
                      text_to_string(arena, resource_key(arena, kind, document->value)), document->file,
                      .line = document->line};
    if (kind->standing != STANDING_LOADED)
        VECTOR_PUSH(arena, &fate.reasons,
                    kind->standing == STANDING_REFUSED ? "this kind is not supported"
                                                       : "its apiVersion or its kind is misspelt");
    VECTOR_EACH(diagnostic, &said->list)
        if (diagnostic->severity == SEVERITY_ERROR)
            VECTOR_PUSH(arena, &fate.reasons, shorten(arena, diagnostic->message));
    linter->report.running_count += !fate.reasons.count;
    VECTOR_PUSH(arena, &linter->report.kyverno_policies, fate);
}

/* NULL if it does not load. */
static const policy_resource *load(policy_linter *linter, const resource_kind *kind,
                                   const rego_document *document, rego_diagnostics *said)
{
    void **slot = policy_slot(linter->arena);
    if (kind->standing == STANDING_LOADED)
        *slot = (void *)resource_load(&(load_order){.kind = kind, .document = *document}, said);
    return *slot;
}

void lint_kyverno_files(policy_linter *linter, const document_vector *documents)
{
    rego_table policies = {.arena = linter->arena};
    VECTOR_EACH(document, documents) {
        const resource_kind *kind = kinds_find(document->value);
        if (!kind || !is_kyvernos_policy(kind, document->value))
            continue;
        rego_diagnostics said = {0};
        const policy_resource *loaded = load(linter, kind, document, &said);
        add_fate(linter, kind, document, &said);
        linter_adopt(linter, &said);
        if (kind->group)
            lint_kyverno_enter(&policies, kind, document->value);
        if (loaded)
            lint_kyverno_policy(linter, kyverno_policy_of(loaded), document->node);
    }
    VECTOR_EACH(document, documents) {
        const resource_kind *kind = kinds_find(document->value);
        if (!kind || !kind->is_kyvernos || kind->gives_verdicts)
            continue;
        linter->report.exception_count++;
        rego_diagnostics said = {0};
        if (load(linter, kind, document, &said))
            lint_kyverno_exception(linter, &policies, document->node);
        linter_adopt(linter, &said);
    }
}
