/* Updates that wind an object down. Each starts from an AdmissionReview's bytes, which are decoded in
 * part. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "tests/support/policy_fixture.h"

#define RULE(body) TEMPLATE("violation[{\"msg\": \"no\"}] { " body " }")
#define FAULTY "input.review.object.spec.bad"
#define ON_BAD RULE(FAULTY) CONSTRAINT("")
#define TREATING(answer) \
    RULE(FAULTY)         \
    CONSTRAINT_WITH("Rule", "name: c, annotations: {portcullis/allow-existing-violations: '" answer "'}", "")
#define THING(type, metadata, spec, rest) \
    "{" type ", metadata: {name: a, " metadata "}, spec: {bad: true, " spec "}, " rest "}"
#define JOB(metadata, spec) THING("apiVersion: batch/v1, kind: Job", metadata, spec, "")
#define SCALE(spec) THING("apiVersion: autoscaling/v1, kind: Scale", "", spec, "")
#define SERVICE(status) THING("apiVersion: v1, kind: Service", "", "", "status: {loadBalancer: {" status "}}")
#define WORKLOAD(replicas)                             \
    THING("apiVersion: apps/v1, kind: Deployment", "", \
          "replicas: " replicas ", template: {spec: {bad: true}}", "")
#define HELD JOB("finalizers: [a, b]", "")
#define FREED JOB("", "")
#define EXCUSED "warn c: no"
#define DENIED "deny c: no"

static const struct {
    const char *name, *policies, *before, *after, *wanted, *user;
} cases[] = {
    {"the last finalizer", ON_BAD, HELD, FREED, EXCUSED, NULL},
    {"one finalizer", ON_BAD, HELD, JOB("finalizers: [b]", ""), EXCUSED, NULL},
    {"a finalizer for another", ON_BAD, HELD, JOB("finalizers: [c]", ""), DENIED, NULL},
    {"a new finalizer", ON_BAD, FREED, HELD, DENIED, NULL},
    {"an owner", ON_BAD, JOB("ownerReferences: [{uid: a}]", ""), FREED, EXCUSED, NULL},
    {"a changed owner", ON_BAD, JOB("ownerReferences: [{uid: a}]", ""),
     JOB("ownerReferences: [{uid: b}]", ""), DENIED, NULL},
    {"suspending", ON_BAD, JOB("", "suspend: false"), JOB("", "suspend: true"), EXCUSED, NULL},
    {"resuming", ON_BAD, JOB("", "suspend: true"), JOB("", "suspend: false"), DENIED, NULL},
    {"fewer replicas", ON_BAD, WORKLOAD("10"), WORKLOAD("9"), EXCUSED, NULL},
    {"more replicas", ON_BAD, WORKLOAD("9"), WORKLOAD("10"), DENIED, NULL},
    {"replicas left to their default", ON_BAD, JOB("", "replicas: 1"), FREED, DENIED, NULL},
    {"a Scale to nothing", ON_BAD, SCALE("replicas: 1"), SCALE(""), EXCUSED, NULL},
    {"a Scale from nothing", ON_BAD, SCALE(""), SCALE("replicas: 1"), DENIED, NULL},
    {"a status cleared", ON_BAD, SERVICE("ingress: [{ip: a}]"), SERVICE(""), EXCUSED, NULL},
    {"a status set", ON_BAD, SERVICE(""), SERVICE("ingress: [{ip: a}]"), DENIED, NULL},
    {"several at once, with bookkeeping", ON_BAD, JOB("finalizers: [a], generation: 1", "replicas: 2"),
     JOB("generation: 2, managedFields: [{}], annotations: {deployment.kubernetes.io/max-replicas: '1'}",
         "replicas: 1"),
     EXCUSED, NULL},
    {"no change", ON_BAD, HELD, HELD, DENIED, NULL},
    {"a field that no policy reads, too", ON_BAD, HELD, JOB("", "image: other"), DENIED, NULL},
    {"an annotation too", ON_BAD, HELD, JOB("annotations: {a: b}", ""), DENIED, NULL},
    {"one down and one up", ON_BAD, JOB("finalizers: [a]", "replicas: 1"), JOB("", "replicas: 2"), DENIED,
     NULL},
    {"refused outright", TREATING("false"), HELD, FREED, DENIED, NULL},
    {"allowed outright", TREATING("true"), HELD, FREED, EXCUSED, NULL},
    {"a rule that guards replicas", RULE("input.review.object.spec.replicas > 3") CONSTRAINT(""),
     WORKLOAD("10"), WORKLOAD("9"), DENIED, NULL},
    {"a rule that guards another of the fields", RULE("input.review.object.spec.replicas > 3") CONSTRAINT(""),
     JOB("finalizers: [a]", "replicas: 9"), JOB("", "replicas: 9"), EXCUSED, NULL},
    {"a rule that guards finalizers", RULE("not input.review.object.metadata.finalizers[2]") CONSTRAINT(""),
     HELD, FREED, DENIED, NULL},
    {"a guard that reads everything",
     RULE("contains(json.marshal(input.review.object), \"replicas\")") CONSTRAINT(""), WORKLOAD("10"),
     WORKLOAD("9"), DENIED, NULL},
    {"another rule that reads everything",
     RULE("contains(json.marshal(input.review.object), \"bad\")") CONSTRAINT(""), HELD, FREED, EXCUSED, NULL},
    {"a rule about any update", RULE("input.review.operation == \"UPDATE\"") CONSTRAINT(""), HELD, FREED,
     DENIED, NULL},
    {"a rule about any write", RULE(FAULTY "; input.review.operation != \"\"") CONSTRAINT(""), HELD, FREED,
     EXCUSED, NULL},
    {"a rule about who writes", RULE("input.review.userInfo.username != \"owner\"") CONSTRAINT(""), HELD,
     FREED, DENIED, NULL},
    {"the same, for a controller", RULE("input.review.userInfo.username != \"owner\"") CONSTRAINT(""), HELD,
     FREED, EXCUSED, "system:serviceaccount:kube-system:job-controller"},
    {"the Pods that it implies",
     RULE(FAULTY) CONSTRAINT("match: {source: Generated}") EXPANSION("e", "apps", "Deployment", TO_PODS),
     WORKLOAD("10"), WORKLOAD("0"), "warn c: [Implied by e] no", NULL},
};

static void test_updates(void **state)
{
    rego_arena *arena = *state;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        loaded_policies loaded = fixture_load_good(arena, cases[i].policies);
        const char *yaml = arena_format(
            arena,
            REQUEST("uid: u, operation: UPDATE, userInfo: {username: '%s'}, oldObject: %s, object: %s"),
            cases[i].user ? cases[i].user : "someone", cases[i].before, cases[i].after);
        rego_value body;
        const char *problem;
        assert_true(yaml_decode(arena, text_of(yaml), &body, &problem));
        admission_request request;
        assert_null(
            admission_decode(loaded.set, arena, json_encode(arena, body), group_is_gatekeepers, &request));
        review_verdict verdict = engine_review(loaded.set, NULL, arena, &request.subject,
                                               &(review_options){.point = POINT_WEBHOOK});
        failures += fixture_compare(cases[i].name, fixture_describe(arena, &verdict), cases[i].wanted);
        arena_reset(arena);
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_updates)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
