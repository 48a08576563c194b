/* engine/object/secret.h: which parts of a Kubernetes Secret are secret: the values under `data` and
 * `stringData`, and kubectl's last-applied annotation, which repeats them. See rego/value/secrets.h.
 *
 * Results borrow from the object and the arena. */
#ifndef ENGINE_OBJECT_SECRET_H
#define ENGINE_OBJECT_SECRET_H
#include "engine/object/object.h"

/* In any group and any case, since a manifest with a mistyped header holds real passwords all the same. */
static inline bool type_is_secret(group_version_kind type)
{
    return type.kind.length == strlen("Secret") && text_equal_ignoring_case(type.kind, TEXT("Secret"));
}

/* Whether these paths of a Secret reach any of its values. */
bool secret_is_read(const rego_paths *paths);

/* Takes the object for a Secret, and marks its values. Unless `texts` is NULL it gets each of them, and what
 * those in base64 stand for. */
rego_value secret_mark(rego_arena *arena, rego_value object, value_vector *texts);

/* Marks every Secret that is anywhere in the document. */
rego_value secret_mark_within(rego_arena *arena, rego_value document, value_vector *texts);

/* The object, fit to be shown if it is a Secret. */
rego_value secret_hide(rego_arena *arena, group_version_kind type, rego_value object);
#endif
