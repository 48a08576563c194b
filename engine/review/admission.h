/* engine/review/admission.h: from the bytes of an AdmissionReview to a subject, building only what the
 * policies read. The result borrows from the bytes and the arena, and is good only for that policy set. */
#ifndef ENGINE_REVIEW_ADMISSION_H
#define ENGINE_REVIEW_ADMISSION_H
#include "engine/policy/set.h"
#include "engine/review/subject.h"

typedef struct {
    /* Set as far as they can be read, even after an error; otherwise empty. */
    rego_text api_version;
    rego_text uid;

    rego_text username;
    rego_text sub_resource;
    bool dry_run;
    group_version_kind request_type; /* request.kind */

    review_subject subject;
} admission_request;

typedef bool group_test(rego_text group);

/* Returns NULL, or why this is no AdmissionReview v1 or v1beta1 with a request that has a uid. It allocates
 * under the caller's budget. Objects in the groups that `wants_whole` picks are decoded whole. */
MUST_USE const char *admission_decode(const policy_set *set, rego_arena *arena, rego_text body,
                                      group_test *wants_whole, admission_request *request);

/* The same, building only what the mutators read. A patch between two such objects fits the whole one too. */
MUST_USE const char *admission_decode_for_mutation(const policy_set *set, rego_arena *arena, rego_text body,
                                                   admission_request *request);
#endif
