/* The annotations that we add to constraints and mutators. */
#include "engine/dialects/gatekeeper/gatekeeper_private.h"

#define ANNOTATION_PREFIX "portcullis/"
#define FAILURE_POLICY ANNOTATION_PREFIX "failure-policy"

static void refuse_if_meant_for_us(policy_loader *loader, const policy_field *annotation, bool knows_existing)
{
    const char *const known[] = {FAILURE_POLICY, knows_existing ? ALLOW_EXISTING_ANNOTATION : NULL,
                                 HELP_ANNOTATION, NULL};
    rego_text key = value_text(annotation->key);
    size_t slash = text_find(key, TEXT("/"), 0);
    if (slash == TEXT_NOT_FOUND)
        return;
    text_suggestion prefix = {.wanted = text_slice(key, 0, slash + 1)};
    text_suggest(&prefix, TEXT(ANNOTATION_PREFIX));
    const char *hint = loader_hint_among(loader, key, known);
    if (text_is(prefix.wanted, ANNOTATION_PREFIX) || (prefix.best.length && *hint))
        field_error(loader, annotation, "unknown annotation%s",
                    *hint            ? hint
                    : knows_existing ? "; there are " FAILURE_POLICY ", " HELP_ANNOTATION
                                       " and " ALLOW_EXISTING_ANNOTATION
                                     : "; there is only " FAILURE_POLICY);
}

void annotations_read(policy_loader *loader, failure_policy *on_failure, existing_violations *existing)
{
    const policy_field *annotations =
        field_typed(loader, field_member(loader, loader->root, "metadata"), "annotations", VALUE_OBJECT);
    for (size_t i = 0; i < value_count(annotations->value); i++) {
        const policy_field *annotation = field_at(loader, annotations, i);
        if (value_is_text(annotation->key, FAILURE_POLICY)) {
            int index = field_choose(loader, annotation, WORDS("Fail", "Ignore"));
            if (index >= 0)
                *on_failure = index ? FAILURE_POLICY_IGNORE : FAILURE_POLICY_FAIL;
        } else if (existing && value_is_text(annotation->key, ALLOW_EXISTING_ANNOTATION)) {
            bool allows = field_choose(loader, annotation, WORDS("true", "false")) == 0;
            *existing = allows ? EXISTING_ALLOWED : EXISTING_DENIED;
        } else if (!existing || !value_is_text(annotation->key, HELP_ANNOTATION)) {
            refuse_if_meant_for_us(loader, annotation, existing != NULL);
        }
    }
}
