/* From an AdmissionReview's bytes to a verdict: what is refused, and that skipping fields changes nothing. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "rego/rego.h"
#include "tests/support/policy_fixture.h"

#define BODY(fields) \
    "{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview','request':{'uid':'u'," fields "}}"
#define KIND(kind) "'kind':{'group':'','version':'v1','kind':'" kind "'}"
#define BAD(kind) "{'apiVersion':'v1','kind':'" kind "','spec':{'bad':true,'other':1}}"

static const char policies[] = TEMPLATE("violation[{\"msg\": \"no\"}] { input.review.object.spec.bad }")
    CONSTRAINT_WITH("Rule", "name: c, annotations: {portcullis/allow-existing-violations: 'true'}",
                    "match: {kinds: [{kinds: [Pod]}]}") EXPANSION("e", "apps", "Deployment", TO_PODS);

/* Single quotes stand for double ones. */
static rego_text json_of(rego_arena *arena, const char *quoted)
{
    char *json = text_to_string(arena, text_of(quoted));
    for (char *quote = json; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    return text_of(json);
}

static void test_bodies(void **state)
{
    static const struct {
        const char *name;
        const char *body;
        const char *wanted;
    } cases[] = {
        {"a Pod", BODY(KIND("Pod") ",'operation':'CREATE','unknown':1,'object':" BAD("Pod")), "deny c: no"},
        {"no kind in the request", BODY("'object':" BAD("Pod")), "deny c: no"},
        {"another kind in the request", BODY(KIND("Node") ",'object':" BAD("Pod")), "deny c: no"},
        {"the last of two kinds", BODY(KIND("Node") "," KIND("Pod") ",'object':{'spec':{'bad':true}}"),
         "deny c: no"},
        {"another kind in the old object",
         BODY(KIND("Node") ",'object':" BAD("Node") ",'oldObject':{'kind':'Pod'}"), "deny c: no"},
        {"DELETE", BODY(KIND("Pod") ",'operation':'DELETE','object':null,'oldObject':" BAD("Pod")),
         "deny c: no"},
        {"an existing violation",
         BODY(KIND("Pod") ",'operation':'UPDATE','object':" BAD("Pod") ",'oldObject':" BAD("Pod")),
         "warn c: no"},
        {"a workload",
         BODY(KIND("Deployment") ",'object':{'apiVersion':'apps/"
                                 "v1','kind':'Deployment','spec':{'template':" BAD("Pod") "}}"),
         "deny c: [Implied by e] no"},
        {"no object", BODY(KIND("Pod") ",'operation':'CREATE'"), "passed"},
        {"nothing", "", "the body is not JSON: at byte 0"},
        {"bad JSON where nothing is read", BODY("'object':{'status':[1,]}"), "the body is not JSON"},
        {"an array", "[]", "not an AdmissionReview"},
        {"another version", "{'apiVersion':'admission.k8s.io/v2','kind':'AdmissionReview'}",
         "not an AdmissionReview"},
        {"no request", "{'apiVersion':'admission.k8s.io/v1beta1','kind':'AdmissionReview'}",
         "request is missing"},
        {"no uid", BODY("'uid':''"), "request.uid is missing"},
        {"a name that is a number", BODY("'name':1"), "request.name must be a string"},
        {"an object that is an array", BODY("'object':[]"), "request.object must be an object"},
        {"dryRun as a string", BODY("'dryRun':'true'"), "request.dryRun must be a boolean"},
        {"a kind inside the kind", BODY("'kind':{'kind':{}}"), "request.kind.kind must be a string"},
        {"groups", BODY("'userInfo':{'groups':[1]}"), "request.userInfo.groups must be a list of strings"},
        {"extra", BODY("'userInfo':{'extra':{'a':'b'}}"),
         "request.userInfo.extra must be a map of lists of strings"},
        {"DELETE of nothing", BODY("'operation':'DELETE'"), "oldObject cannot be nil for DELETE operations"},
    };
    const policy_set *set = fixture_load_good(*state, policies).set;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        admission_request request;
        const char *got =
            admission_decode(set, *state, json_of(*state, cases[i].body), group_is_gatekeepers, &request);
        if (!got) {
            review_verdict verdict =
                engine_review(set, NULL, *state, &request.subject, &(review_options){.point = POINT_GATOR});
            got = fixture_describe(*state, &verdict);
        }
        failures += fixture_search(cases[i].name, got, cases[i].wanted);
    }
    assert_int_equal(failures, 0);
}

static const char *decoded_spec(rego_arena *arena, const char *body)
{
    admission_request request;
    assert_null(admission_decode(fixture_load_good(arena, policies).set, arena, json_of(arena, body),
                                 group_is_gatekeepers, &request));
    return render_to_text(arena, value_field(request.subject.object, "spec")).bytes;
}

static void test_only_what_is_read_is_built(void **state)
{
    assert_string_equal(decoded_spec(*state, BODY(KIND("Pod") ",'object':" BAD("Pod"))), "{\"bad\": true}");
    assert_string_equal(decoded_spec(*state, BODY(KIND("Node") ",'object':" BAD("Node"))), "undefined");
    assert_string_equal(
        decoded_spec(
            *state,
            BODY("'object':{'apiVersion':'constraints.gatekeeper.sh/v1beta1','kind':'Rule','spec':{'a':1}}")),
        "{\"a\": 1}");
}

static void test_a_refusal_keeps_what_the_reply_must_echo(void **state)
{
    admission_request request;
    assert_non_null(admission_decode(fixture_load_good(*state, policies).set, *state,
                                     json_of(*state, BODY("'name':1")), group_is_gatekeepers, &request));
    assert_true(text_is(request.uid, "u"));
    assert_true(text_is(request.api_version, "admission.k8s.io/v1"));
}

static void test_a_request_in_a_file_is_read_strictly(void **state)
{
    review_subject subject;
    assert_string_equal(
        subject_of_document(*state, fixture_value(*state, REQUEST("object: {}, userInfo: {userName: a}")),
                            &subject),
        "request.userInfo.userName is an unknown field; did you mean \"username\"?");
    assert_string_equal(
        subject_of_document(*state, fixture_value(*state, REQUEST("operation: CREATE")), &subject),
        "request has neither an object nor an oldObject");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bodies),
        cmocka_unit_test(test_only_what_is_read_is_built),
        cmocka_unit_test(test_a_refusal_keeps_what_the_reply_must_echo),
        cmocka_unit_test(test_a_request_in_a_file_is_read_strictly),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
