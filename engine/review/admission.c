#include "engine/review/admission.h"

static const char *decode_with(rego_arena *arena, rego_text body, const rego_paths *paths,
                               admission_request *out)
{
    *out = (admission_request){0};
    rego_value review;
    json_error error;
    if (!json_decode_paths(arena, body, paths, &review, &error))
        return arena_format(arena, "the body is not JSON: at byte %zu: %s", error.offset, error.message);
    rego_value request = value_field(review, "request");
    rego_text api_version = value_text(value_field(review, "apiVersion"));
    out->uid = value_text(value_field(request, "uid"));
    if (text_is(api_version, "admission.k8s.io/v1") || text_is(api_version, "admission.k8s.io/v1beta1"))
        out->api_version = api_version;
    if (!out->api_version.length || !value_is_text(value_field(review, "kind"), "AdmissionReview"))
        return "the body is not an AdmissionReview of admission.k8s.io/v1 or v1beta1";
    const char *problem = subject_of_request(arena, request, false, &out->subject);
    if (problem)
        return problem;
    out->subject.undecoded = body;
    out->username = value_text(value_field(value_field(request, "userInfo"), "username"));
    out->sub_resource = value_text(value_field(request, "subResource"));
    out->dry_run = value_is_true(value_field(request, "dryRun"));
    out->request_type = out->subject.request_type;
    return out->uid.length ? NULL : "request.uid is missing";
}

/* The paths to decode for this request, if the guessed kind's are too few; otherwise NULL. */
static const rego_paths *wider_paths(const policy_set *set, rego_text guess, const review_subject *subject,
                                     group_test *wants_whole)
{
    if (wants_whole(subject->type.group) || wants_whole(subject->request_type.group))
        return &paths_everything;
    bool fits = text_equal(subject->type.kind, guess) && subject->operation != OPERATION_DELETE &&
                !subject_changes_kind(subject);
    return fits ? NULL : set->admission_paths;
}

/* The paths depend on the kind, which is not known until the body is decoded. So the kind is guessed from the
 * first bytes, and in the rare case that the decoded request does not bear that out, it is decoded again. */
static rego_text guess_kind(rego_text body)
{
    return json_peek_string(json_peek(json_peek(body, "request"), "kind"), "kind");
}

const char *admission_decode(const policy_set *set, rego_arena *arena, rego_text body,
                             group_test *wants_whole, admission_request *request)
{
    rego_text guess = guess_kind(body);
    arena_mark start = arena_save(arena);
    const char *error = decode_with(arena, body, policy_set_kind(set, guess)->admission_paths, request);
    const rego_paths *wider = error ? NULL : wider_paths(set, guess, &request->subject, wants_whole);
    if (!wider)
        return error;
    arena_rewind(arena, start);
    return decode_with(arena, body, wider, request);
}

const char *admission_decode_for_mutation(const policy_set *set, rego_arena *arena, rego_text body,
                                          admission_request *request)
{
    rego_text guess = guess_kind(body);
    arena_mark start = arena_save(arena);
    const char *error = decode_with(arena, body, policy_set_kind(set, guess)->mutation_paths, request);
    if (error || text_equal(request->subject.type.kind, guess))
        return error;
    const rego_paths *paths = policy_set_kind(set, request->subject.type.kind)->mutation_paths;
    arena_rewind(arena, start);
    return decode_with(arena, body, paths, request);
}
