/* engine/review/subject.h: the thing to review, and `input.review` for it. It borrows from the values that
 * it is made of and from the arena. */
#ifndef ENGINE_REVIEW_SUBJECT_H
#define ENGINE_REVIEW_SUBJECT_H
#include "engine/policy/scope.h"

typedef struct {
    rego_value review;     /* input.review */
    rego_value object;     /* Undefined if there is none. On DELETE, the old object. */
    rego_value old_object; /* Undefined if there is none. */
    rego_text undecoded;   /* The AdmissionReview's JSON, if the objects hold only what policies read. */
    bool is_request;
    unsigned operation; /* A review_operation; 0 for a plain object, or a request that names none. */
    group_version_kind request_type; /* input.review.kind */

    /* The object's own, or else the request's. The namespace is empty for a Namespace. */
    group_version_kind type;
    rego_text name;
    rego_text namespace_name;

    rego_text plural; /* Of a plain object's kind, for its maker to set if it knows. */

    /* See manifest.h. */
    rego_value manifest; /* As it was written; undefined unless the subject is made from one. */
    const struct manifest_destination *destination;
    bool is_unplaced; /* It is in `default` only because nobody said where it goes. */
} review_subject;

static inline bool subject_is_manifest(const review_subject *subject)
{
    return value_is_defined(subject->manifest);
}

/* A plain object, as audit and `test` review it. */
review_subject subject_of_object(rego_arena *arena, rego_value object);

/* An AdmissionRequest. Returns NULL, or what is wrong with it: a field of the wrong type, a DELETE with no
 * oldObject. Unknown fields vanish, unless `strict` makes them an error. */
MUST_USE const char *subject_of_request(rego_arena *arena, rego_value request, bool strict,
                                        review_subject *subject);

/* True if the old object names another kind, which no API server would send. */
bool subject_changes_kind(const review_subject *subject);

bool object_is_admission_review(rego_value object);

/* For files: an AdmissionReview gives its request, strictly, and needs an object or an oldObject; anything
 * else is a plain object. Returns NULL or the error. */
MUST_USE const char *subject_of_document(rego_arena *arena, rego_value document, review_subject *subject);

/* creation.c: the request that an API server would send if an object were created now. */

/* The userInfo of someone who is impersonated, with the groups that an API server adds. Borrows the texts. */
rego_value creation_user(rego_arena *arena, const char *name, const char *const *groups, size_t group_count);

/* `user` may be undefined, and the kind's `plural` empty. */
review_subject subject_of_creation(rego_arena *arena, rego_value object, rego_value user, rego_text plural);
#endif
