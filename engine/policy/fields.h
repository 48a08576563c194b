/* engine/policy/fields.h: reading a resource's document field by field, with errors that name the place. */
#ifndef ENGINE_POLICY_FIELDS_H
#define ENGINE_POLICY_FIELDS_H
#include "engine/policy/resource.h"

/* A part of a document, which knows its place. One that is absent has an undefined value. */
typedef struct policy_field {
    rego_value value;
    const document_node *node;
    const struct policy_field *parent;
    rego_value key; /* A string or an index. */
} policy_field;

/* One load under way. A kind's `read` gets it with the resource zeroed but for its policy_resource. */
struct policy_loader {
    policy_resource *resource;
    bool is_outline; /* Also true for a stand-in. */
    bool is_stored;
    rego_arena *arena;  /* The resource's. */
    rego_arena scratch; /* Ends with the load. Fields live here. */
    const policy_field *root;
    rego_diagnostics *diagnostics;
    size_t error_count;
    bool muted;          /* Errors are counted but not recorded. */
    rego_table patterns; /* Compiled regular expressions, by their source. */
};

const policy_field *field_member(policy_loader *loader, const policy_field *object, const char *name);
const policy_field *field_at(policy_loader *loader, const policy_field *collection, size_t index);

/* Null counts as absent, as it does to an API server. */
static inline bool field_is_set(const policy_field *field)
{
    return field->value.kind > VALUE_NULL;
}

/* The member if it is of that kind. Otherwise it comes back absent, after an error if it was set. */
const policy_field *field_typed(policy_loader *loader, const policy_field *object, const char *name,
                                value_kind kind);

/* The same, with an error if it is absent or an empty string or list. */
const policy_field *field_required(policy_loader *loader, const policy_field *object, const char *name,
                                   value_kind kind);

/* False, after an error, unless the field is of that kind. */
bool field_expect(policy_loader *loader, const policy_field *field, value_kind kind);

/* A member that is a list of strings, in the resource's arena. */
text_vector field_texts(policy_loader *loader, const policy_field *object, const char *name);

/* An object with a `version`, a `kind` and perhaps a `group`. */
group_version_kind field_type(policy_loader *loader, const policy_field *object);

/* Messages start with the resource and the field's path, and point at the field or its nearest ancestor. */
void field_error(policy_loader *loader, const policy_field *field, const char *format, ...) PRINTF_LIKE(3, 4);
void field_report(policy_loader *loader, const policy_field *field, rego_severity severity, const char *code,
                  const char *format, ...) PRINTF_LIKE(5, 6);

/* The text of a string field, placed in its file. It lives in the resource's arena. */
const rego_source *loader_place_text(policy_loader *loader, const policy_field *field);

/* As field_error(), pointing at a place in that text. */
void field_error_at(policy_loader *loader, const policy_field *field, const char *code, rego_span span,
                    const char *format, ...) PRINTF_LIKE(5, 6);

/* Runs a check for what is ambiguous, though it could be enforced. A stored resource survives the check's
 * errors, and the first becomes its `flaw`. */
void loader_check_for_flaws(policy_loader *loader, void (*check)(policy_loader *loader));

/* An error for each key that is written twice, at or below the field. */
void field_refuse_duplicate_keys(policy_loader *loader, const policy_field *field);

/* `; did you mean "x"?`, or "" if nothing is near. */
const char *loader_hint(policy_loader *loader, const text_suggestion *suggestion);
const char *loader_hint_among(policy_loader *loader, rego_text text, const char *const *words);

/* The index of the string field's value among the words; or -1, after an error that lists them. */
int field_choose(policy_loader *loader, const policy_field *field, const char *const *words);

/* Warns of each member that is not among the words, since an API server would drop it. */
void field_warn_of_unknown(policy_loader *loader, const policy_field *object, const char *const *words);

/* An error for each instead, unless a cluster stores the resource, and may know more fields than we do. */
void field_refuse_unknown(policy_loader *loader, const policy_field *object, const char *const *words);

/* An error unless metadata.name is a DNS subdomain of at most 63 bytes, or for a long one 253. */
void loader_check_name(policy_loader *loader);
void loader_check_long_name(policy_loader *loader);

/* Quoted and cut short, for a message. */
const char *loader_show(policy_loader *loader, rego_value value);
#endif
