/* Reviewing: matching, what the Rego sees, what its answer means, expansion, and budgets. */
#include "tests/unit/policy_fixture.h"

#include "rego/rego.h"

#define DENIED "deny c: no"
#define NAMESPACE(name, labels) OBJECT("v1", "Namespace", "name: " name ", labels: {" labels "}")
#define UPDATE(object, old) REQUEST("operation: UPDATE, object: " object ", oldObject: " old)
#define SHOWING(term) "violation[{\"msg\": \"m\", \"details\": " term "}] { true }"

typedef struct {
    const char *name;
    const char *policies;
    const char *subject;
    const char *wanted;
} review_case;

static const char *review(rego_arena *arena, loaded_policies loaded, const char *yaml, review_options options)
{
    review_subject subject = fixture_subject(arena, yaml);
    review_verdict verdict = engine_review(loaded.set, loaded.inventory, arena, &subject, &options);
    return fixture_describe(arena, &verdict);
}

/* Each row's policies go between `before` and `after`; a template among them replaces an earlier one. */
static void check_cases(rego_arena *arena, const review_case *cases, size_t count, review_options options,
                        const char *before, const char *after)
{
    int failures = 0;
    for (const review_case *row = cases; row < cases + count; row++) {
        loaded_policies loaded =
            fixture_load_good(arena, arena_format(arena, "%s%s%s", before, row->policies, after));
        failures += fixture_compare(row->name, review(arena, loaded, row->subject, options), row->wanted);
        arena_reset(arena);
    }
    assert_int_equal(failures, 0);
}

static void test_missing_namespace_object(void **state)
{
    loaded_policies loaded = fixture_load_good(
        *state, TEMPLATE(SHOWING("input.review.namespaceObject.metadata.name")) CONSTRAINT(""));
    const char *pod = POD("name: web, namespace: lost");
    assert_non_null(strstr(review(*state, loaded, pod, (review_options){.point = POINT_WEBHOOK}),
                           "needs the Namespace \"lost\", which cannot be found"));
    assert_string_equal(review(*state, loaded, pod, (review_options){.point = POINT_GATOR}), "passed");
    assert_string_equal(
        review(*state, loaded, OBJECT("v1", "Node", "name: one"), (review_options){.point = POINT_WEBHOOK}),
        "passed");
}

#define MATCH_BEFORE                                                                                       \
    TEMPLATE(ALWAYS)                                                                                       \
    "---\n" NAMESPACE("prod", "tier: gold") "\n---\n"                                                      \
                                            "{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Rule, " \
                                            "metadata: {name: c}, spec: {match: {"
#define MATCH_AFTER "}}}"
#define WEB POD("name: web, namespace: prod, labels: {app: web}")
#define NODE OBJECT("v1", "Node", "name: one")
#define LABELS(expression) "labelSelector: {matchExpressions: [{" expression "}]}"
#define GOLD "namespaceSelector: {matchLabels: {tier: gold}}"

static void test_match(void **state)
{
    static const review_case cases[] = {
        {"an empty match takes everything", "", NODE, DENIED},
        {"kind and group", "kinds: [{apiGroups: [''], kinds: [Pod]}]", WEB, DENIED},
        {"another kind is not even looked at", "kinds: [{kinds: [Service]}]", WEB, "nothing"},
        {"another group", "kinds: [{apiGroups: [apps], kinds: [Pod]}]", WEB, "missed kinds"},
        {"a version is no group", "kinds: [{apiGroups: [v1]}]", WEB, "missed kinds"},
        {"stars", "kinds: [{apiGroups: [apps, '*'], kinds: ['*']}]", WEB, DENIED},
        {"no partial globs in kinds", "kinds: [{kinds: ['P*']}]", WEB, "nothing"},
        {"any entry, once", "kinds: [{kinds: [Service]}, {kinds: [Pod, Pod]}, {}]", WEB, DENIED},
        {"entries do not mix", "kinds: [{apiGroups: [apps], kinds: [Pod]}, {apiGroups: [''], kinds: [Node]}]",
         WEB, "missed kinds"},
        {"Cluster and a Node", "scope: Cluster", NODE, DENIED},
        {"Cluster and a Pod", "scope: Cluster", WEB, "missed scope"},
        {"a Namespace is not Namespaced", "scope: Namespaced", NAMESPACE("a", ""), "missed scope"},
        {"any other scope takes all", "scope: cluster", WEB, DENIED},
        {"a namespace", "namespaces: [dev, prod]", WEB, DENIED},
        {"a namespace is exact", "namespaces: [pro]", WEB, "missed namespaces"},
        {"a prefix", "namespaces: [pr*]", WEB, DENIED},
        {"a suffix", "namespaces: ['*od']", WEB, DENIED},
        {"a substring", "namespaces: ['*ro*']", WEB, DENIED},
        {"a suffix is no substring", "namespaces: ['*ro']", WEB, "missed namespaces"},
        {"a Namespace by its own name", "namespaces: [prod]", NAMESPACE("dev", ""), "missed namespaces"},
        {"namespaces let a Node through", "namespaces: [prod]", NODE, DENIED},
        {"an excluded namespace", "excludedNamespaces: [p*]", WEB, "missed excludedNamespaces"},
        {"an excluded Namespace", "excludedNamespaces: [dev]", NAMESPACE("dev", ""),
         "missed excludedNamespaces"},
        {"a Node is never excluded", "excludedNamespaces: ['*']", NODE, DENIED},
        {"matchLabels", "labelSelector: {matchLabels: {app: web}}", WEB, DENIED},
        {"all of matchLabels", "labelSelector: {matchLabels: {app: web, b: ''}}", WEB,
         "missed labelSelector"},
        {"In", LABELS("key: app, operator: In, values: [a, web]"), WEB, DENIED},
        {"NotIn", LABELS("key: app, operator: NotIn, values: [web]"), WEB, "missed labelSelector"},
        {"NotIn takes a missing key", LABELS("key: app, operator: NotIn, values: [web]"), NODE, DENIED},
        {"Exists", LABELS("key: app, operator: Exists"), NODE, "missed labelSelector"},
        {"DoesNotExist", LABELS("key: app, operator: DoesNotExist"), WEB, "missed labelSelector"},
        {"the Namespace's labels", GOLD, WEB, DENIED},
        {"not the object's", "namespaceSelector: {matchLabels: {app: web}}", WEB, "missed namespaceSelector"},
        {"a Namespace by its own labels", GOLD, NAMESPACE("prod", ""), "missed namespaceSelector"},
        {"a selector lets a Node through", GOLD, NODE, DENIED},
        {"an unknown Namespace is an error even for {}", "namespaceSelector: {}", POD("namespace: default"),
         "error c: the constraint needs the Namespace \"default\", which cannot be found"},
        {"an earlier miss spares the error", "excludedNamespaces: [a], " GOLD, POD("namespace: a"),
         "missed excludedNamespaces"},
        {"a name", "name: web", WEB, DENIED},
        {"another name", "name: we", WEB, "missed name"},
        {"a prefix of generateName", "name: web*", POD("generateName: web-"), DENIED},
        {"generateName is never exact", "name: web-", POD("generateName: web-"), "missed name"},
        {"nor has it a suffix", "name: '*b-'", POD("generateName: web-"), "missed name"},
        {"Original", "source: Original", WEB, DENIED},
        {"Generated", "source: Generated", WEB, "missed source"},
        {"removing a label does not escape", "labelSelector: {matchLabels: {app: web}}",
         UPDATE(POD("name: web"), WEB), DENIED},
        {"nor does a change of kind", "kinds: [{kinds: [Pod]}]", UPDATE(NODE, WEB), DENIED},
        {"neither object matches", "name: other", UPDATE(WEB, WEB), "missed name"},
        {"the object's kind, not the request's", "kinds: [{kinds: [Pod]}]",
         REQUEST("kind: {kind: Node}, object: " WEB), DENIED},
        {"the request's namespace where the object has none", "namespaces: [dev]",
         REQUEST("namespace: prod, object: " POD("name: a")), "missed namespaces"},
        {"the request's name where there is no metadata", "name: web",
         REQUEST("name: web, object: {apiVersion: v1, kind: PodExecOptions}"), DENIED},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_GATOR}, MATCH_BEFORE,
                MATCH_AFTER);
}

static void test_invented_namespaces(void **state)
{
    static const review_case cases[] = {
        {"default has no labels", GOLD, POD("namespace: default"), "missed namespaceSelector"},
        {"no other is invented", GOLD, POD("namespace: a"),
         "error c: the constraint needs the Namespace \"a\", which cannot be found"},
        {"no namespace counts as Namespaced", "scope: Namespaced", NODE, DENIED},
        {"and misses any name", "namespaces: [default]", POD("name: a"), "missed namespaces"},
        {"and is hit by a star", "excludedNamespaces: ['*']", NODE, "missed excludedNamespaces"},
        {"and has no labels", GOLD, NODE, "missed namespaceSelector"},
        {"a request is matched as the webhook would", GOLD, REQUEST("object: " NODE), DENIED},
    };
    check_cases(*state, cases, COUNT_OF(cases),
                (review_options){.point = POINT_GATOR, .invent_namespaces = true}, MATCH_BEFORE, MATCH_AFTER);
}

#define DEFAULTS                                                                                         \
    TEMPLATE_WITH(                                                                                       \
        "v1", "Rule", "rule",                                                                            \
        "openAPIV3Schema: {type: object, properties: {a: {type: integer, default: 1}, l: {type: array, " \
        "items: {type: object, properties: {b: {type: string, default: x}}}}}}",                         \
        REGO(SHOWING("[input.parameters]")))

static void test_input(void **state)
{
    static const review_case cases[] = {
        {"of a plain object", TEMPLATE(SHOWING("object.remove(input.review, [\"object\"])")) CONSTRAINT(""),
         OBJECT("apps/v1", "Deployment", "name: a, namespace: b"),
         "deny c: m {\"kind\": {\"group\": \"apps\", \"kind\": \"Deployment\", \"version\": \"v1\"}, "
         "\"name\": \"a\", "
         "\"namespace\": \"b\", \"oldObject\": null, \"operation\": \"\", \"options\": null, \"resource\": "
         "{\"group\": "
         "\"\", \"resource\": \"\", \"version\": \"\"}, \"uid\": \"\", \"userInfo\": {}}"},
        {"of a request", TEMPLATE(SHOWING("input")) CONSTRAINT(""),
         REQUEST("uid: u, name: '', dryRun: false, userInfo: {username: me, groups: []}, object: {a: 1}"),
         "deny c: m {\"parameters\": {}, \"review\": {\"dryRun\": false, \"kind\": {\"group\": \"\", "
         "\"kind\": \"\", "
         "\"version\": \"\"}, \"object\": {\"a\": 1}, \"oldObject\": null, \"operation\": \"\", \"options\": "
         "null, "
         "\"resource\": {\"group\": \"\", \"resource\": \"\", \"version\": \"\"}, \"uid\": \"u\", "
         "\"userInfo\": "
         "{\"username\": \"me\"}}}"},
        {"DELETE has the old object twice",
         TEMPLATE(SHOWING("[input.review.object, input.review.oldObject]")) CONSTRAINT(""),
         REQUEST("operation: DELETE, object: null, oldObject: {a: 1}"), "deny c: m [{\"a\": 1}, {\"a\": 1}]"},
        {"a Namespace is in no namespace",
         TEMPLATE(SHOWING("object.get(input.review, \"namespace\", 0)")) CONSTRAINT(""),
         REQUEST("namespace: a, object: " NAMESPACE("a", "")), "deny c: m 0"},
        {"namespaceObject",
         TEMPLATE(SHOWING("input.review.namespaceObject.metadata.labels"))
             CONSTRAINT("") "---\n" NAMESPACE("prod", "a: b"),
         WEB, "deny c: m {\"a\": \"b\"}"},
        {"absent parameters get no defaults", DEFAULTS CONSTRAINT(""), WEB, "deny c: m [{}]"},
        {"empty ones do", DEFAULTS CONSTRAINT("parameters: {}"), WEB, "deny c: m [{\"a\": 1}]"},
        {"so do items", DEFAULTS CONSTRAINT("parameters: {a: 2, l: [{}, {b: z}]}"), WEB,
         "deny c: m [{\"a\": 2, \"l\": [{\"b\": \"x\"}, {\"b\": \"z\"}]}]"},
        {"a default at the root",
         TEMPLATE_WITH("v1beta1", "Rule", "rule", "openAPIV3Schema: {default: {a: 1}}",
                       REGO(SHOWING("input.parameters"))) CONSTRAINT(""),
         WEB, "deny c: m {\"a\": 1}"},
        {"the inventory by scope",
         TEMPLATE(SHOWING(
             "[data.inventory.cluster.v1.Node.one.kind, data.inventory.namespace.prod.v1.Pod.web.kind]"))
             CONSTRAINT("") "---\n" NODE "\n---\n" WEB,
         WEB, "deny c: m [\"Node\", \"Pod\"]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_GATOR}, "", "");
}

#define YIELDING(elements) TEMPLATE("violation[v] { v := " elements "[_] }")

static void test_violations(void **state)
{
    static const review_case cases[] = {
        {"none", YIELDING("[]"), WEB, "passed"},
        {"an empty message", YIELDING("[{\"msg\": \"\"}]"), WEB, "deny c: "},
        {"other keys do not tell two apart",
         YIELDING("[{\"msg\": \"a\", \"x\": 1}, {\"msg\": \"a\", \"details\": {}}]"), WEB, "deny c: a"},
        {"details do", YIELDING("[{\"msg\": \"a\", \"details\": 2}, {\"msg\": \"a\", \"details\": 1}]"), WEB,
         "deny c: a 1 | deny c: a 2"},
        {"no msg", YIELDING("[{\"message\": \"a\"}]"), WEB,
         "error c: a violation must be an object with a `msg`: {\"message\": \"a\"}"},
        {"a bare string", YIELDING("[\"a\"]"), WEB,
         "error c: a violation must be an object with a `msg`: \"a\""},
        {"no msg beside a proper one", YIELDING("[{}, {\"msg\": \"no\"}]"), WEB, DENIED},
        {"a msg that is no string", YIELDING("[{\"msg\": 1}, {\"msg\": \"a\"}]"), WEB,
         "error c: a violation's `msg` must be a string: {\"msg\": 1}"},
        {"a boolean rule", TEMPLATE("violation { true }"), WEB,
         "error c: `violation` must be a set, but it is: true"},
        {"an undefined rule", TEMPLATE("violation { false }"), WEB, "passed"},
        {"an object's keys",
         TEMPLATE("import future.keywords\n\n    violation[{\"msg\": \"no\"}] if { true }"), WEB, DENIED},
        {"a builtin's error is undefined",
         TEMPLATE("violation[{\"msg\": \"no\"}] { not to_number(input.review.name) }"), WEB, DENIED},
        {"a conflict",
         TEMPLATE("x = 1 { input.review }\n\n    x = 2 { input.review }\n\n    violation[{\"msg\": \"no\"}] "
                  "{ x }"),
         WEB, "error c: p.yaml:7: eval_conflict_error: complete rules must not produce multiple outputs"},
        {"a package named like a lib",
         TEMPLATE_WITH(
             "v1", "Rule", "rule", "",
             "rego: 'package lib.a\n\n    m := \"mine\"\n\n    violation[{\"msg\": data.lib.a.m}] { m }', "
             "libs: ['package lib.a\n\n    m := \"no\"']"),
         WEB, DENIED},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_GATOR}, "", CONSTRAINT(""));
}

#define NAMED(name, spec) CONSTRAINT_WITH("Rule", "name: " name, spec)
#define AT(action, point) "{action: " action ", enforcementPoints: [{name: '" point "'}]}"
#define SCOPED(entries) CONSTRAINT("enforcementAction: scoped, scopedEnforcementActions: [" entries "]")
#define LISTING(operations) \
    TEMPLATE_WITH("v1", "Rule", "rule", "", REGO(ALWAYS) ", operations: [" operations "]") CONSTRAINT("")
#define DELETION REQUEST("operation: DELETE, oldObject: " WEB)
#define EXCLUDING(process) \
    CONFIG("match: [{processes: ['" process "'], excludedNamespaces: [pr*]}]") CONSTRAINT("")

static void test_at_the_webhook(void **state)
{
    static const review_case cases[] = {
        {"by action, then constraint",
         NAMED("a", "enforcementAction: warn") NAMED("z", "") NAMED("b", "enforcementAction: dryrun")
             NAMED("k", ""),
         WEB, "deny k: no | deny z: no | dryrun b: no | warn a: no"},
        {"the union of scoped actions",
         SCOPED(AT("warn", "*") ", " AT("deny", "validation.gatekeeper.sh") ", " AT("dryrun",
                                                                                    "audit.gatekeeper.sh")),
         WEB, "deny warn c: no"},
        {"scoped elsewhere", SCOPED(AT("deny", "audit.gatekeeper.sh")), WEB,
         "missed scopedEnforcementActions"},
        {"DELETE is not reviewed unasked", CONSTRAINT(""), DELETION, "missed operations"},
        {"nor for a star", LISTING("'*'"), DELETION, "missed operations"},
        {"but where it is listed", LISTING("DELETE"), DELETION, DENIED},
        {"and then nothing else is", LISTING("DELETE"), UPDATE(WEB, WEB), "missed operations"},
        {"excluded for the webhook", EXCLUDING("webhook"), WEB, "excluded"},
        {"excluded for all", EXCLUDING("*"), NAMESPACE("prod", ""), "excluded"},
        {"excluded for audit", EXCLUDING("audit"), WEB, DENIED},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_WEBHOOK}, TEMPLATE(ALWAYS),
                "");
}

static void test_options_of_operations(void **state)
{
    loaded_policies plain = fixture_load_good(*state, TEMPLATE(ALWAYS) EXCLUDING("audit"));
    assert_string_equal(
        review(*state, plain, DELETION, (review_options){.extra_operations = OPERATION_DELETE}), DENIED);
    assert_string_equal(review(*state, plain, WEB, (review_options){.point = POINT_AUDIT}), "excluded");
    loaded_policies listing = fixture_load_good(*state, LISTING("CREATE"));
    assert_string_equal(review(*state, listing, DELETION, (review_options){.point = POINT_GATOR}), DENIED);
}

#define WORKLOAD(api_version, kind, spec)                                                                    \
    "{apiVersion: " api_version ", kind: " kind ", metadata: {name: Web, namespace: prod}, spec: {" spec "}" \
    "}"
#define POD_TEMPLATE "template: {metadata: {labels: {app: web}}, spec: {a: 1}}"
#define DEPLOYMENT(spec) WORKLOAD("apps/v1", "Deployment", spec)
#define ON_PODS(match) CONSTRAINT("match: {kinds: [{kinds: [Pod]}], " match "}")
#define DEPLOYMENTS(spec) EXPANSION("e", "apps", "Deployment", TO_PODS spec)
#define CRON_JOBS                                                                                       \
    EXPANSION("jobs", "batch", "CronJob",                                                               \
              "templateSource: spec.jobTemplate, generatedGVK: {group: batch, version: v1, kind: Job}") \
    EXPANSION("pods", "batch", "Job", TO_PODS)

static void test_expansion(void **state)
{
    static const review_case cases[] = {
        {"the generated object",
         TEMPLATE(SHOWING("[input.review.object, input.review.operation]")) ON_PODS("") DEPLOYMENTS(""),
         REQUEST("operation: CREATE, object: " DEPLOYMENT(POD_TEMPLATE)),
         "deny c: [Implied by e] m [{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"labels\": "
         "{\"app\": \"web\"}, "
         "\"name\": \"web-pod\", \"namespace\": \"prod\"}, \"spec\": {\"a\": 1}}, \"\"]"},
        {"beside its parent", CONSTRAINT("") DEPLOYMENTS(""), DEPLOYMENT(POD_TEMPLATE),
         "deny c: [Implied by e] no | " DENIED},
        {"Original", ON_PODS("source: Original") DEPLOYMENTS(""), DEPLOYMENT(POD_TEMPLATE), "missed source"},
        {"by its own labels", ON_PODS("labelSelector: {matchLabels: {app: db}}") DEPLOYMENTS(""),
         DEPLOYMENT(POD_TEMPLATE), "missed labelSelector"},
        {"another action", ON_PODS("") DEPLOYMENTS(", enforcementAction: warn"), DEPLOYMENT(POD_TEMPLATE),
         "warn c: [Implied by e] no"},
        {"another version", ON_PODS("") DEPLOYMENTS(""), WORKLOAD("apps/v2", "Deployment", POD_TEMPLATE),
         "nothing"},
        {"in turn", ON_PODS("name: web-job-pod") CRON_JOBS,
         WORKLOAD("batch/v1", "CronJob", "jobTemplate: {spec: {" POD_TEMPLATE "}}"),
         "deny c: [Implied by pods] no"},
        {"a missing source is an error whatever the labels would have been",
         ON_PODS("labelSelector: {matchLabels: {app: db}}") CRON_JOBS, WORKLOAD("batch/v1", "CronJob", ""),
         "error c: [Implied by pods] unable to expand object: could not find source field "
         "\"spec.jobTemplate\" in resource Web"},
        {"but not for an excluded namespace", ON_PODS("excludedNamespaces: [prod]") DEPLOYMENTS(""),
         DEPLOYMENT(""), "missed excludedNamespaces"},
        {"by the request's operation", LISTING("CREATE") DEPLOYMENTS(""),
         REQUEST("operation: CREATE, object: " DEPLOYMENT(POD_TEMPLATE)),
         "deny c: [Implied by e] no | " DENIED},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_WEBHOOK}, TEMPLATE(ALWAYS),
                "");
}

static void test_built_in_workloads(void **state)
{
    static const char *const cases[][2] = {
        {DEPLOYMENT(POD_TEMPLATE), "deny c: [Implied by e] no"},
        {WORKLOAD("apps/v1", "StatefulSet", POD_TEMPLATE), "deny c: [Implied by statefulset-pods] no"},
        {WORKLOAD("apps/v1", "DaemonSet", POD_TEMPLATE), "deny c: [Implied by daemonset-pods] no"},
        {WORKLOAD("apps/v1", "ReplicaSet", POD_TEMPLATE), "deny c: [Implied by replicaset-pods] no"},
        {WORKLOAD("batch/v1", "Job", POD_TEMPLATE), "deny c: [Implied by job-pods] no"},
        {WORKLOAD("batch/v1", "CronJob", "jobTemplate: {spec: {" POD_TEMPLATE "}}"),
         "deny c: [Implied by cronjob-pods] no"},
    };
    loaded_policies loaded = fixture_load(*state, TEMPLATE(ALWAYS) ON_PODS("") DEPLOYMENTS(""),
                                          &(policy_load_options){.expand_workloads = true});
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(review(*state, loaded, cases[i][0], (review_options){0}), cases[i][1]);
    assert_string_equal(review(*state, loaded, cases[0][0], (review_options){.unexpanded = true}), "nothing");
}

#define LENIENT(spec) \
    CONSTRAINT_WITH("Rule", "name: c, annotations: {portcullis/allow-existing-violations: 'true'}", spec)
#define FAULTS "violation[{\"msg\": k, \"details\": v}] { v := input.review.object.metadata.annotations[k] }"
#define FAULTY(annotations) POD("annotations: {" annotations "}")

static void test_existing_violations(void **state)
{
    static const review_case cases[] = {
        {"an old one warns and a new one denies", LENIENT(""), UPDATE(FAULTY("a: 1, b: 1"), FAULTY("a: 1")),
         "deny c: b 1 | warn c: a 1"},
        {"other details are a new one", LENIENT(""), UPDATE(FAULTY("a: 2"), FAULTY("a: 1")), "deny c: a 2"},
        {"only when asked for", CONSTRAINT(""), UPDATE(FAULTY("a: 1"), FAULTY("a: 1")), "deny c: a 1"},
        {"only on UPDATE", LENIENT(""),
         REQUEST("operation: CREATE, object: " FAULTY("a: 1") ", oldObject: " FAULTY("a: 1")), "deny c: a 1"},
        {"dryrun stays silent", LENIENT("enforcementAction: dryrun"), UPDATE(FAULTY("a: 1"), FAULTY("a: 1")),
         "dryrun c: a 1"},
        {"scoped to the webhook",
         LENIENT("enforcementAction: scoped, scopedEnforcementActions: [" AT("deny",
                                                                             "validation.gatekeeper.sh") "]"),
         UPDATE(FAULTY("a: 1"), FAULTY("a: 1")), "warn c: a 1"},
        {"coming into scope", LENIENT("match: {labelSelector: {matchLabels: {app: web}}}"),
         UPDATE(POD("labels: {app: web}, annotations: {a: 1}"), FAULTY("a: 1")), "deny c: a 1"},
        {"a rule about the request",
         TEMPLATE("violation[{\"msg\": \"no\"}] { input.review.operation == \"UPDATE\" }") LENIENT(""),
         UPDATE(WEB, WEB), DENIED},
        {"an error in the old object excuses nothing",
         TEMPLATE(ALWAYS "\n\n    violation[{\"msg\": 1}] { input.review.operation == \"\" }") LENIENT(""),
         UPDATE(WEB, WEB), DENIED},
        {"through expansion", TEMPLATE(ALWAYS) LENIENT("match: {source: Generated}") DEPLOYMENTS(""),
         UPDATE(DEPLOYMENT(POD_TEMPLATE), DEPLOYMENT(POD_TEMPLATE)), "warn c: [Implied by e] no"},
    };
    check_cases(*state, cases, COUNT_OF(cases), (review_options){.point = POINT_WEBHOOK}, TEMPLATE(FAULTS),
                "");
}

/* Loops size^3 times, or builds size^3 items; the length of the name keeps that from being folded. */
#define GREEDY                                                                                             \
    TEMPLATE("r := numbers.range(count(input.review.name), input.parameters.size)\n\n    "                 \
             "violation[{\"msg\": \"no\"}] { input.parameters.time; r[_] + r[_] + r[_] < 0 }\n\n    "      \
             "violation[{\"msg\": \"no\"}] { input.parameters.memory; count([[a, b, c] | a := r[_]; b := " \
             "r[_]; c := r[_]]) > 0 }\n\n    "                                                             \
             "violation[{\"msg\": \"no\"}] { input.parameters.plain }")
#define QUICK NAMED("z", "parameters: {plain: true}")

static void test_runaways_spare_the_constraints_after_them(void **state)
{
    loaded_policies loaded =
        fixture_load_good(*state, GREEDY NAMED("a", "parameters: {time: true, size: 5000}")
                                      NAMED("b", "parameters: {time: true, size: 5000}") QUICK);
    const review_options limits[] = {
        {.duration_ns = 5000000}, {.deadline_ns = budget_now() + 100000000}, {.deadline_ns = 1}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        review_subject subject = fixture_subject(*state, WEB);
        review_verdict verdict = engine_review(loaded.set, NULL, *state, &subject, &limits[i]);
        assert_int_equal(verdict.outcomes.items[0].kind, OUTCOME_ERROR);
        assert_int_equal(verdict.outcomes.items[1].kind, OUTCOME_ERROR);
        assert_int_equal(verdict.outcomes.items[2].kind, OUTCOME_VIOLATED);
        assert_int_equal(verdict.error_count, 2);
        assert_non_null(strstr(fixture_describe(*state, &verdict), "the time budget is spent"));
    }
}

/* Stands in for slow work: the first turn takes longer than its share, and the second takes no time. */
static void stall_once(const review_outcome *outcome, const rego_event *event, void *context)
{
    (void)outcome;
    int *turns = context;
    if (event->kind == REGO_EVENT_PRINT && ++*turns == 1)
        budget_fail(BUDGET_TIME);
}

static void test_a_constraint_that_was_cut_short_gets_what_is_left(void **state)
{
    loaded_policies loaded =
        fixture_load(*state, TEMPLATE("violation[{\"msg\": \"no\"}] { print(1) }") CONSTRAINT(""),
                     &(policy_load_options){.compile.keep_print = true});
    int turns = 0;
    int64_t hour = (int64_t)3600 * 1000000000;
    review_options options = {.observer = stall_once,
                              .observer_context = &turns,
                              .duration_ns = hour,
                              .deadline_ns = budget_now() + hour};
    assert_string_equal(review(*state, loaded, WEB, options), DENIED);
    assert_int_equal(turns, 2);
}

static void test_memory_is_bounded_and_given_back(void **state)
{
    loaded_policies loaded =
        fixture_load_good(*state, GREEDY NAMED("a", "parameters: {memory: true, size: 5000}")
                                      NAMED("b", "parameters: {memory: true, size: 40}") QUICK);
    rego_arena arena = {0};
    const char *verdict = review(&arena, loaded, WEB, (review_options){.memory_bytes = 16 << 20});
    assert_non_null(strstr(verdict, "the memory budget is spent"));
    assert_non_null(strstr(verdict, "deny b: no | deny z: no"));
    assert_in_range(arena_size(&arena), 0, 1 << 20);
    arena_free(&arena);
}

static void test_details_that_share_their_parts_are_still_a_violation(void **state)
{
    loaded_policies loaded = fixture_load_good(
        *state, TEMPLATE("violation[{\"msg\": \"no\", \"details\": d}] { "
                         "r := numbers.range(count(input.review.name), 100000); d := [r | r[_] < 1000] }")
                    CONSTRAINT(""));
    review_subject subject = fixture_subject(*state, WEB);
    review_verdict verdict =
        engine_review(loaded.set, NULL, *state, &subject, &(review_options){.memory_bytes = 16 << 20});
    assert_int_equal(verdict.outcomes.items[0].kind, OUTCOME_VIOLATED);
    assert_true(value_is_text(value_field(verdict.findings.items[0].details, REVIEW_LEFT_OUT_KEY),
                              REVIEW_LEFT_OUT_VALUE));
}

static void test_a_broken_constraint_is_in_error_for_what_it_matches(void **state)
{
    rego_document document = {
        .value =
            fixture_value(*state, CONSTRAINT("enforcementAction: Deny, match: {namespaces: [prod], " LABELS(
                                      "key: a, operator: Is") "}"))};
    const policy_constraint *broken = constraint_stand_in(&document, NULL, "its template does not compile");
    rego_diagnostics diagnostics = {0};
    loaded_policies loaded = {
        .set = policy_set_new((resource_vector){(const policy_resource *[]){&broken->resource}, 1, 1}, false,
                              &diagnostics)};
    assert_int_equal(broken->rule.actions[POINT_WEBHOOK], ACTION_DENY);
    policy_release(broken);
    assert_string_equal(review(*state, loaded, WEB, (review_options){0}),
                        "error c: its template does not compile");
    assert_string_equal(review(*state, loaded, POD("namespace: dev"), (review_options){0}),
                        "missed namespaces");
    policy_set_release(loaded.set);
}

static void test_missing_data_is_an_error_only_where_it_is_read(void **state)
{
    loaded_policies loaded = fixture_load_good(
        *state, TEMPLATE("violation[{\"msg\": \"no\"}] { input.review.name == \"web\"; "
                         "data.inventory.cluster.v1.Node[_] }") CONSTRAINT("") NAMED("d", ""));
    rego_arena owner = {0};
    inventory_store *store = inventory_store_new(&owner, loaded.set->inventory_paths);
    inventory_set_gap(store, RULE_NAMED("Rule", "c"), "Nodes may not be listed");
    loaded.inventory = inventory_snapshot(store);
    arena_free(&owner);
    assert_string_equal(review(*state, loaded, WEB, (review_options){0}),
                        "error c: data.inventory is incomplete: Nodes may not be listed");
    assert_string_equal(review(*state, loaded, NODE, (review_options){0}), "passed | passed");
    inventory_release(loaded.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_match),
        cmocka_unit_test(test_missing_namespace_object),
        cmocka_unit_test(test_invented_namespaces),
        cmocka_unit_test(test_input),
        cmocka_unit_test(test_violations),
        cmocka_unit_test(test_at_the_webhook),
        cmocka_unit_test(test_options_of_operations),
        cmocka_unit_test(test_expansion),
        cmocka_unit_test(test_built_in_workloads),
        cmocka_unit_test(test_existing_violations),
        cmocka_unit_test(test_runaways_spare_the_constraints_after_them),
        cmocka_unit_test(test_a_constraint_that_was_cut_short_gets_what_is_left),
        cmocka_unit_test(test_memory_is_bounded_and_given_back),
        cmocka_unit_test(test_details_that_share_their_parts_are_still_a_violation),
        cmocka_unit_test(test_a_broken_constraint_is_in_error_for_what_it_matches),
        cmocka_unit_test(test_missing_data_is_an_error_only_where_it_is_read),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
