/* Who refused, from an API server's wording. tests/cluster/test_rollout.py meets the common ones for real. */
#include "engine/rollout/dry_run.h"

#include <setjmp.h>

#include <cmocka.h>

#define OURS "admission webhook \"validation.gatekeeper.sh\" denied the request: "

static const struct {
    const char *name;
    long status;
    const char *message;
    answer_kind kind;
    const char *told; /* Who, then each remark. */
} cases[] = {
    {"a message may span lines", 403, OURS "[a] one\n[not a name] two\n[b] three", ANSWER_DENIED,
     "validation.gatekeeper.sh|a=one\n[not a name] two|b=three"},
    {"an error is told from a violation", 500, OURS "[a] could not be evaluated: why", ANSWER_DENIED,
     "validation.gatekeeper.sh|a!why"},
    {"a lane is ours", 403,
     "admission webhook \"region-1.ignore.validation.gatekeeper.sh\" denied the request: [a] b",
     ANSWER_DENIED, "region-1.ignore.validation.gatekeeper.sh|a=b"},
    {"a lookalike is not", 403, "admission webhook \"novalidation.gatekeeper.sh\" denied the request: [a] b",
     ANSWER_WEBHOOK, "novalidation.gatekeeper.sh"},
    {"our refusal that names no constraint is no denial", 422, OURS "bad template", ANSWER_WEBHOOK,
     "validation.gatekeeper.sh"},
    {"a webhook may give no reason", 400,
     "admission webhook \"a.example.com\" denied the request without explanation", ANSWER_WEBHOOK,
     "a.example.com"},
    {"Pod Security", 403,
     "pods \"b\" is forbidden: violates PodSecurity \"baseline:latest\": host namespaces", ANSWER_ADMISSION,
     "PodSecurity"},
    {"a quota", 403, "pods \"b\" is forbidden: exceeded quota: small", ANSWER_ADMISSION, "ResourceQuota"},
    {"a namespace that is absent", 404, "namespaces \"nope\" not found", ANSWER_INVALID, ""},
    {"a token that expired", 401, "Unauthorized", ANSWER_NONE, ""},
    {"a conflict that is not about the name", 409, "the object has been modified", ANSWER_INVALID, ""},
};

static void test_who_refused(void **state)
{
    (void)state;
    rego_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_value message = value_string(text_of(cases[i].message));
        kube_response response = {.status = cases[i].status,
                                  .error = cases[i].message,
                                  .body =
                                      value_with(&arena, value_undefined(), VALUE_TEXT("message"), message)};
        dry_run_answer answer = dry_run_read_response(&arena, &response, NULL);
        rego_buffer told = {.arena = &arena};
        buffer_append(&told, answer.who);
        VECTOR_EACH(remark, &answer.remarks)
            buffer_format(&told, "|%.*s%c%.*s", TEXT_ARGUMENTS(remark->name), remark->is_error ? '!' : '=',
                          TEXT_ARGUMENTS(remark->message));
        if (answer.kind != cases[i].kind || !text_is(buffer_text(&told), cases[i].told))
            fail_msg("%s: wanted %d %s, got %d %s", cases[i].name, (int)cases[i].kind, cases[i].told,
                     (int)answer.kind, buffer_string(&told));
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_who_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
