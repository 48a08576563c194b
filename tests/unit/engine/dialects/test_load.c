/* Loading: what is accepted, what is refused, and what the author is told. */
#include "rego/rego.h"
#include "tests/support/policy_fixture.h"

#define V1(validation, target) TEMPLATE_WITH("v1", "Rule", "rule", validation, target)
#define SCHEMA(schema) V1("openAPIV3Schema: " schema, REGO(ALWAYS))
#define PROPERTY(schema) SCHEMA("{type: object, properties: {p: " schema "}}")
#define GIVEN(schema, value) PROPERTY(schema) CONSTRAINT("parameters: {p: " value "}")
#define CODE(source) V1("", "code: [{engine: Rego, source: {" source "}}]")
#define LIB(rules, library) V1("", REGO(rules) ", libs: ['" library "']")
#define MATCH(match) TEMPLATE(ALWAYS) CONSTRAINT("match: {" match "}")
#define ANNOTATED(annotation) \
    TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "name: c, annotations: {" annotation "}", "")
#define SCOPED(entries) \
    TEMPLATE(ALWAYS) CONSTRAINT("enforcementAction: scoped, scopedEnforcementActions: [" entries "]")
#define CEL "{engine: K8sNativeValidation, source: {validations: [{expression: 'false'}]}}"

typedef enum { LOADS, REFUSED } load_result;

/* With no `message`, there must be none at all. */
typedef struct {
    const char *name;
    const char *yaml;
    load_result result;
    const char *message;
} load_case;

static void check_cases(rego_arena *arena, const load_case *cases, size_t count)
{
    int failures = 0;
    for (const load_case *row = cases; row < cases + count; row++) {
        loaded_policies loaded = fixture_load(arena, row->yaml, NULL);
        failures += fixture_compare(row->name, loaded.set ? "loads" : "refused",
                                    row->result == LOADS ? "loads" : "refused");
        failures += row->message ? fixture_search(row->name, loaded.messages, row->message)
                                 : fixture_compare(row->name, loaded.messages, "");
        arena_reset(arena);
    }
    assert_int_equal(failures, 0);
}

static void test_templates(void **state)
{
    static const load_case cases[] = {
        {"v1alpha1", TEMPLATE_WITH("v1alpha1", "Rule", "rule", "", REGO(ALWAYS)), LOADS, NULL},
        {"the name is the kind in lower case", TEMPLATE_WITH("v1", "Rule", "Rule", "", REGO(ALWAYS)), REFUSED,
         "p.yaml:4:12: ConstraintTemplate \"Rule\": metadata.name: must be \"rule\""},
        {"a kind that is no identifier", TEMPLATE_WITH("v1", "A.B", "a.b", "", REGO(ALWAYS)), REFUSED,
         "must be a letter"},
        {"no spec", "{apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate}", REFUSED,
         "spec.crd.spec.names.kind: is required"},
        {"two targets", V1("", REGO(ALWAYS) "}, {target: other"), REFUSED, "exactly one target"},
        {"no Rego", V1("", "code: []"), REFUSED, "has no Rego"},
        {"only CEL", V1("", "code: [" CEL "]"), LOADS, NULL},
        {"CEL beside Rego", V1("", "code: [" CEL ", {engine: Rego, source: {" REGO(ALWAYS) "}}]"), LOADS,
         NULL},
        {"`rego` replaces code", V1("", REGO(ALWAYS) ", code: [{engine: Rego, source: {rego: junk}}]"), LOADS,
         NULL},
        {"version v1", CODE("version: v1, " REGO("violation contains {\"msg\": \"no\"} if true")), LOADS,
         NULL},
        {"v1 syntax needs the version", CODE(REGO("violation contains {\"msg\": \"no\"} if { true }")),
         REFUSED, "rego_"},
        {"v0 syntax under v1", CODE("version: v1, " REGO(ALWAYS)), REFUSED, "rego_parse_error"},
        {"any other version is v0", CODE("version: v2, " REGO(ALWAYS)), LOADS, "only \"v1\" selects"},
        {"a misspelt field", V1("", REGO(ALWAYS) ", operation: [DELETE]"), LOADS,
         "did you mean \"operations\"?"},
        {"an unknown operation", V1("", REGO(ALWAYS) ", operations: [PATCH]"), REFUSED,
         "operations[0]: must be \"CREATE\""},
        {"a star among operations", V1("", REGO(ALWAYS) ", operations: ['*', CREATE]"), REFUSED,
         "if '*' is present"},
        {"no violation rule", TEMPLATE("violations[1] { true }"), REFUSED, "(it has `violations`)"},
        {"violation as a function", TEMPLATE("violation(x) { x }"), REFUSED,
         "must define the set `violation`"},
        {"importing input", TEMPLATE("import input.review\n\n    " ALWAYS), REFUSED, "bad import"},
        {"importing the inventory", TEMPLATE("import data.inventory\n\n    " ALWAYS), REFUSED, "bad import"},
        {"importing keywords", TEMPLATE("import future.keywords\n\n    " ALWAYS), LOADS, NULL},
        {"all of data", TEMPLATE("violation[{\"msg\": \"no\"}] { count(data) }"), REFUSED,
         "disallowed ref data"},
        {"data by a variable", TEMPLATE("violation[{\"msg\": x}] { data[x] }"), REFUSED,
         "disallowed ref data[x]"},
        {"its own package", TEMPLATE("a := 1\n\n    violation[{\"msg\": \"no\"}] { data.p.a }"), REFUSED,
         "disallowed ref"},
        {"data inside an allowed ref", TEMPLATE("violation[{\"msg\": \"no\"}] { data.inventory[data.x] }"),
         REFUSED, "disallowed ref data.x"},
        {"a misspelt inventory", TEMPLATE("violation[{\"msg\": \"no\"}] { data.inventroy }"), REFUSED,
         "did you mean \"inventory\"?"},
        {"a lib", LIB(ALWAYS, "package lib.a"), LOADS, NULL},
        {"a lib named lib", LIB(ALWAYS, "package lib"), REFUSED, "must be under `lib`"},
        {"a lib elsewhere", LIB(ALWAYS, "package helpers.a"), REFUSED, "must be under `lib`"},
        {"data in a lib", LIB(ALWAYS, "package lib.a\n\n    x := data.secrets"), REFUSED, "disallowed ref"},
        {"an error in a block has the file's line and column",
         "apiVersion: templates.gatekeeper.sh/v1\nkind: ConstraintTemplate\nmetadata: {name: rule}\nspec:\n"
         "  crd: {spec: {names: {kind: Rule}}}\n  targets:\n    - target: admission.k8s.gatekeeper.sh\n"
         "      rego: |\n        package p\n        violation[{\"msg\": \"no\"}] {\n          nope(1)\n      "
         "  }\n",
         REFUSED, "p.yaml:11:11: rego_type_error"},
    };
    check_cases(*state, cases, COUNT_OF(cases));
}

static void test_schemas(void **state)
{
    static const load_case cases[] = {
        {"an untyped property", PROPERTY("{description: d}"), REFUSED, "properties.p: needs a `type`"},
        {"untyped under legacySchema",
         V1("legacySchema: true, openAPIV3Schema: {properties: {p: {}}}", REGO(ALWAYS)), LOADS, NULL},
        {"an unknown type", PROPERTY("{type: strng}"), REFUSED, "did you mean \"string\"?"},
        {"`items: string`", GIVEN("{type: array, items: string}", "[1, {a: b}]"), LOADS,
         "Gatekeeper would refuse"},
        {"a list of item schemas", PROPERTY("{type: array, items: [{type: string}]}"), REFUSED,
         "must be of type object"},
        {"uniqueItems", PROPERTY("{type: array, items: {type: string}, uniqueItems: true}"), REFUSED,
         "cannot be true"},
        {"additionalProperties beside properties",
         SCHEMA("{type: object, additionalProperties: false, properties: {p: {type: string}}}"), REFUSED,
         "beside"},
        {"$ref", PROPERTY("{type: string, $ref: x}"), REFUSED, "is not supported"},
        {"a bad pattern", PROPERTY("{type: string, pattern: '(a'}"), REFUSED, "missing closing )"},
        {"a keyword of the wrong type", PROPERTY("{type: string, maxLength: five}"), REFUSED,
         "must be of type number"},
        {"a misspelt keyword", SCHEMA("{type: object, requried: [p]}"), LOADS, "did you mean \"required\"?"},
        {"a default that breaks its schema", PROPERTY("{type: string, default: 1}"), REFUSED,
         "p.default: must be of type string"},
    };
    check_cases(*state, cases, COUNT_OF(cases));
}

static void test_parameters(void **state)
{
    static const struct {
        const char *schema;
        const char *good;
        const char *bad;
        const char *message;
    } cases[] = {
        {"type: string", "'no'", "no", "must be of type string, not false; put it in quotes"},
        {"type: string", "a", "null", "must be of type string, not null"},
        {"type: string, nullable: true", "null", "1", "must be of type string"},
        {"type: integer", "9007199254740993", "1.5", "must be of type integer"},
        {"type: number", "1", "'1'", "must be of type number"},
        {"type: boolean", "true", "[]", "must be of type boolean, not array"},
        {"x-kubernetes-int-or-string: true", "10%", "true", "integer or string"},
        {"type: string, enum: [Always, Never]", "Never", "never", "did you mean \"Never\"?"},
        {"type: string, pattern: '^a+$'", "aa", "ab", "does not match ^a+$"},
        {"type: string, minLength: 2", "ab", "é", "at least 2 characters, not 1"},
        {"type: string, maxLength: 1", "é", "ab", "at most 1 characters"},
        {"type: string, format: ipv4", "10.0.0.1", "10.0.0", "not of format ipv4"},
        {"type: string, format: cidr", "'fd00::/64'", "10.0.0.0/33", "not of format cidr"},
        {"type: string, format: date-time", "2026-01-31T10:00:00Z", "2026-01-31", "not of format date-time"},
        {"type: number, minimum: 1", "1", "0.5", "must be at least 1"},
        {"type: number, minimum: 1, exclusiveMinimum: true", "1.5", "1", "must be more than 1"},
        {"type: number, maximum: 1", "1", "2", "must be at most 1"},
        {"type: number, maximum: 1, exclusiveMaximum: true", "0", "1", "must be less than 1"},
        {"type: integer, multipleOf: 5", "10", "11", "multiple of 5"},
        {"type: number, multipleOf: 0.1", "0.3", "0.35", "multiple of 0.1"},
        {"type: array, items: {type: string}", "[a]", "[a, 1]", "p[1]: must be of type string"},
        {"type: array, items: {type: string}, minItems: 1", "[a]", "[]", "at least 1 items"},
        {"type: object, additionalProperties: {type: string}", "{a: b}", "{a: 1}",
         "p.a: must be of type string"},
        {"type: object, additionalProperties: true, maxProperties: 1", "{a: 1}", "{a: 1, b: 1}",
         "at most 1 fields"},
        {"type: object, required: [a], properties: {a: {type: string, default: x}}", "{a: b}", "{}",
         "\"a\" is required"},
        {"type: object, properties: {repos: {type: string}}", "{repos: a}", "{repo: a}",
         "spec.parameters.p.repo: unknown field; did you mean \"repos\"?"},
        {"type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}",
         "{b: {c: 1}}", "{a: {c: 1}}", "p.a.c: unknown field"},
        {"type: integer, allOf: [{minimum: 1}, {maximum: 2}]", "2", "3", "at most 2"},
        {"type: integer, anyOf: [{maximum: 1}, {minimum: 5}]", "5", "3", "at least one schema of anyOf"},
        {"type: integer, oneOf: [{maximum: 5}, {minimum: 5}]", "6", "5", "exactly one schema of oneOf"},
        {"type: integer, not: {enum: [0]}", "1", "0", "must not satisfy"},
    };
    rego_arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *good = arena_format(arena, GIVEN("{%s}", "%s"), cases[i].schema, cases[i].good);
        check_cases(arena, &(load_case){cases[i].schema, good, LOADS, NULL}, 1);
        const char *bad = arena_format(arena, GIVEN("{%s}", "%s"), cases[i].schema, cases[i].bad);
        check_cases(arena, &(load_case){cases[i].schema, bad, REFUSED, cases[i].message}, 1);
    }
}

static void test_constraints(void **state)
{
    static const load_case cases[] = {
        {"before its template", CONSTRAINT("") TEMPLATE(ALWAYS), LOADS, NULL},
        {"no template", TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rules", "name: c", ""), REFUSED,
         "missing ConstraintTemplate: none defines this kind; did you mean \"Rule\"?"},
        {"no name", TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "", ""), REFUSED, "metadata.name: is required"},
        {"a name in capitals", TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "name: Big", ""), REFUSED,
         "lower-case"},
        {"a long name",
         TEMPLATE(ALWAYS) CONSTRAINT_WITH(
             "Rule", "name: a123456789b123456789c123456789d123456789e123456789f123456789g123", ""),
         REFUSED, "at most 63 bytes"},
        {"parameters with no v1 schema", V1("", REGO(ALWAYS)) CONSTRAINT("parameters: {a: 1}"), REFUSED,
         "no openAPIV3Schema"},
        {"any parameters with no legacy schema", TEMPLATE(ALWAYS) CONSTRAINT("parameters: [1]"), LOADS, NULL},
        {"a misspelt match field", MATCH("excludeNamespaces: [a]"), REFUSED,
         "did you mean \"excludedNamespaces\"?"},
        {"a star inside a glob", MATCH("namespaces: [a*b]"), REFUSED, POLICY_SCHEMA_ERROR},
        {"an unknown source", MATCH("source: generated"), REFUSED, "did you mean \"Generated\"?"},
        {"an unknown operator", MATCH("labelSelector: {matchExpressions: [{key: a, operator: in}]}"), REFUSED,
         "must be \"In\""},
        {"In with no values", MATCH("labelSelector: {matchExpressions: [{key: a, operator: In}]}"), REFUSED,
         "need `values`"},
        {"Exists with values",
         MATCH("namespaceSelector: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}"), REFUSED,
         "take no `values`"},
        {"a bad label key", MATCH("labelSelector: {matchLabels: {a/b/c: d}}"), REFUSED,
         "not a valid label key"},
        {"a wildcard label value", MATCH("labelSelector: {matchLabels: {a: '*'}}"), REFUSED, "no wildcards"},
        {"scoped with no entries", SCOPED(""), REFUSED, "scopedEnforcementActions: is required"},
        {"a bad scoped action", SCOPED("{action: scoped, enforcementPoints: [{name: '*'}]}"), REFUSED,
         "action: must be"},
        {"a bad point", SCOPED("{action: deny, enforcementPoints: [{name: audit.gatekeeper.io}]}"), REFUSED,
         "did you mean \"audit.gatekeeper.sh\"?"},
        {"no points", SCOPED("{action: deny}"), REFUSED, "enforcementPoints: is required"},
        {"only vap.k8s.io", SCOPED("{action: deny, enforcementPoints: [{name: vap.k8s.io}]}"), LOADS,
         "is not enforced"},
        {"entries without scoped", TEMPLATE(ALWAYS) CONSTRAINT("scopedEnforcementActions: [{action: warn}]"),
         REFUSED, "has no effect unless"},
        {"others' annotations", ANNOTATED("example.com/failure-policy: x, portcullis: x"), LOADS, NULL},
        {"a misspelt annotation", ANNOTATED("portcullis/failurepolicy: Fail"), REFUSED,
         "did you mean \"portcullis/failure-policy\"?"},
        {"a misspelt prefix", ANNOTATED("portculis/failure-policy: Fail"), REFUSED, "unknown annotation"},
        {"an unknown annotation", ANNOTATED("portcullis/x: Fail"), REFUSED,
         "there are portcullis/failure-policy, portcullis/help and"},
        {"a bad failure policy", ANNOTATED("portcullis/failure-policy: ignore"), REFUSED,
         "did you mean \"Ignore\"?"},
        {"an unquoted true", ANNOTATED("portcullis/allow-existing-violations: true"), REFUSED,
         "must be \"true\" or \"false\""},
    };
    check_cases(*state, cases, COUNT_OF(cases));
}

static void test_other_resources(void **state)
{
    static const load_case cases[] = {
        {"a kind from a later Gatekeeper", OBJECT("future.gatekeeper.sh/v1", "Novelty", "name: a"), LOADS,
         "Novelty \"a\" has no effect"},
        {"a misspelt mutator", OBJECT("mutations.gatekeeper.sh/v1", "AssignMetaData", "name: a"), REFUSED,
         "AssignMetadata"},
        {"AssignImage has no v1", OBJECT("mutations.gatekeeper.sh/v1", "AssignImage", "name: a"), REFUSED,
         "did you mean mutations.gatekeeper.sh/v1alpha1?"},
        {"a group with a typo", OBJECT("constraint.gatekeeper.sh/v1beta1", "Rule", "name: a"), REFUSED,
         "did you mean constraints.gatekeeper.sh/v1beta1?"},
        {"constraints have no v1", OBJECT("constraints.gatekeeper.sh/v1", "Rule", "name: a"), REFUSED,
         "did you mean"},
        {"templates have no v2", OBJECT("templates.gatekeeper.sh/v2", "ConstraintTemplate", "name: a"),
         REFUSED, "did you mean templates.gatekeeper.sh/v1?"},
        {"no version", OBJECT("templates.gatekeeper.sh", "ConstraintTemplate", "name: a"), REFUSED,
         "did you mean templates.gatekeeper.sh/v1?"},
        {"a Suite", OBJECT("test.gatekeeper.sh/v1alpha1", "Suite", ""), LOADS, NULL},
        {"a Gateway", OBJECT("gateway.networking.k8s.io/v1", "Gateway", "name: a"), LOADS, NULL},
        {"the same template twice", TEMPLATE(ALWAYS) TEMPLATE(ALWAYS), LOADS, NULL},
        {"two that differ", TEMPLATE("junk") TEMPLATE(ALWAYS), REFUSED, "differs from another of that name"},
        {"a Config by another name", OBJECT("config.gatekeeper.sh/v1alpha1", "Config", "name: a"), REFUSED,
         "config resource must have name 'config'"},
        {"a Config in a tenant's namespace",
         "{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config, namespace: "
         "shop}}",
         LOADS, "the Config in the namespace \"shop\" has no effect"},
        {"an unknown process", CONFIG("match: [{processes: [webhooks], excludedNamespaces: [a]}]"), LOADS,
         "did you mean \"webhook\"?"},
        {"an expansion with no source",
         EXPANSION("e", "apps", "Deployment", "generatedGVK: {version: v1, kind: Pod}"), REFUSED,
         "templateSource: is required"},
        {"an expansion of its own kind", EXPANSION("e", "''", "Pod", TO_PODS), REFUSED,
         "the kind it generates"},
        {"an expansion with a wildcard", EXPANSION("e", "'*'", "Deployment", TO_PODS), LOADS, "no wildcards"},
        {"an expansion with a bad action",
         EXPANSION("e", "apps", "Deployment", TO_PODS ", enforcementAction: Warn"), REFUSED,
         "must be \"deny\""},
        {"a cycle",
         EXPANSION("a", "batch", "Job", TO_PODS) EXPANSION(
             "b", "''", "Pod", "templateSource: spec, generatedGVK: {group: batch, version: v1, kind: Job}"),
         REFUSED, "\"b\": template forms expansion cycle"},
    };
    check_cases(*state, cases, COUNT_OF(cases));
}

static void test_a_deep_schema_is_refused(void **state)
{
    rego_buffer schema = {.arena = *state};
    for (int i = 0; i < 500; i++)
        buffer_append_string(&schema, "{type: array, items: ");
    buffer_append_string(&schema, "{type: string}");
    buffer_repeat(&schema, '}', 500);
    const char *yaml = arena_format(*state, SCHEMA("%s"), buffer_string(&schema));
    check_cases(*state, &(load_case){"deep", yaml, REFUSED, "nested more than 100 deep"}, 1);
}

static const policy_resource *template_in(const policy_set *set)
{
    return policy_set_resources_of(set, &template_kind).items[0];
}

static void test_a_reload_keeps_what_did_not_change(void **state)
{
#define FIRST TEMPLATE(ALWAYS) CONSTRAINT_WITH("Rule", "name: a", "")
    const policy_set *old = fixture_load_good(*state, FIRST CONSTRAINT("")).set;
    policy_load_options options = {.previous = old};
    const policy_set *edited =
        fixture_load(*state, FIRST CONSTRAINT("enforcementAction: warn"), &options).set;
    assert_ptr_equal(template_in(edited), template_in(old));
    assert_ptr_equal(edited->parts.rules.items[0], old->parts.rules.items[0]);
    assert_int_equal(policy_set_rule(edited, "Rule", "c")->stated_action, ACTION_WARN);

    const policy_set *rewritten =
        fixture_load(*state, TEMPLATE("violation[1] { false }") CONSTRAINT_WITH("Rule", "name: a", ""),
                     &options)
            .set;
    assert_ptr_not_equal(template_in(rewritten), template_in(old));
    assert_ptr_equal(rewritten->parts.rules.items[0]->owner->parent, template_in(rewritten));
}

static void test_validating_what_is_applied(void **state)
{
    static const struct {
        const char *yaml;
        const char *message;
    } cases[] = {
        {CONSTRAINT("parameters: {p: a}"), ""},
        {POD("name: a"), ""},
        {CONSTRAINT("parameters: {p: 1}"), "spec.parameters.p: must be of type string"},
        {CONSTRAINT_WITH("Other", "name: c", ""), "missing ConstraintTemplate"},
        {TEMPLATE("violation[x] { true }"), "template:2:"},
        {EXPANSION("e", "''", "Pod", TO_PODS), "the kind it generates"},
    };
    const policy_set *set = fixture_load_good(*state, PROPERTY("{type: string}")).set;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_diagnostics diagnostics = {0};
        bool is_valid = policy_validate(set, fixture_value(*state, cases[i].yaml),
                                        (policy_compile_options){0}, NULL, &diagnostics);
        rego_buffer messages = {.arena = *state};
        diagnostics_write(&messages, &diagnostics);
        diagnostics_free(&diagnostics);
        assert_int_equal(fixture_search(cases[i].yaml, buffer_string(&messages), cases[i].message), 0);
        assert_int_equal(is_valid, !*cases[i].message);
    }
}

static void test_a_constraint_of_a_broken_template_can_be_turned_down(void **state)
{
    rego_document document = {
        .value =
            fixture_value(*state, CONSTRAINT("match: {namespaceSelector: {matchLabels: {a: b, c: '*'}}}"))};
    const policy_constraint *broken = constraint_stand_in(&document, NULL, "its template does not compile");
    assert_int_equal(broken->rule.scope.namespace_labels.terms.count, 0);
    rego_diagnostics diagnostics = {0};
    const policy_set *set = policy_set_new(
        (resource_vector){(const policy_resource *[]){&broken->resource}, 1, 1}, false, &diagnostics);
    assert_true(policy_validate(
        set, fixture_value(*state, CONSTRAINT("enforcementAction: dryrun, parameters: {a: 1}")),
        (policy_compile_options){0}, NULL, &diagnostics));
    assert_false(policy_validate(set, fixture_value(*state, CONSTRAINT("enforcementAction: dry")),
                                 (policy_compile_options){0}, NULL, &diagnostics));
    diagnostics_free(&diagnostics);
    policy_set_release(set);
    policy_release(broken);
}

static void test_a_partial_load_keeps_what_is_good(void **state)
{
    loaded_policies loaded =
        fixture_load(*state, TEMPLATE(ALWAYS) CONSTRAINT("") CONSTRAINT_WITH("Other", "name: d", ""),
                     &(policy_load_options){.partial = true});
    assert_int_equal(loaded.set->parts.rules.count, 1);
    assert_non_null(strstr(loaded.messages, "missing ConstraintTemplate"));
}

static void test_the_kinds_that_a_constraint_needs(void **state)
{
    static const struct {
        const char *reference;
        const char *needs;
    } cases[] = {
        {"input.review", ""},
        {"data.inventory.cluster.v1.Namespace[_]", "v1:Namespace "},
        {"data.inventory.namespace[_][\"apps/v1\"].Deployment[_].spec", "apps/v1:Deployment "},
        {"data.inventory.namespace[_][_].Ingress[_]", ":Ingress "},
        {"data.inventory.namespace[_].v1[_][_]", "v1: "},
        {"data.inventory", ": "},
    };
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *yaml = arena_format(
            *state, TEMPLATE("violation[{\"msg\": \"no\", \"details\": x}] { x := %s }") CONSTRAINT(""),
            cases[i].reference);
        rego_buffer needs = {.arena = *state};
        const policy_rule *rule = fixture_load_good(*state, yaml).set->parts.rules.items[0];
        VECTOR_EACH(need, &rule->reads.needs)
            buffer_format(&needs, "%.*s:%.*s ", TEXT_ARGUMENTS(need->api_version),
                          TEXT_ARGUMENTS(need->kind));
        failures += fixture_compare(cases[i].reference, buffer_string(&needs), cases[i].needs);
    }
    assert_int_equal(failures, 0);
}

static void test_a_constraint_reaches_the_kinds_that_expand_to_its_own(void **state)
{
    const policy_set *set =
        fixture_load(*state,
                     MATCH("kinds: [{kinds: [Pod]}]") CONSTRAINT_WITH(
                         "Rule", "name: d", "match: {source: Original, kinds: [{kinds: [Pod]}]}"),
                     &(policy_load_options){.expand_workloads = true})
            .set;
    group_version_kind cron_job = {TEXT("batch"), TEXT(""), TEXT("CronJob")};
    assert_true(policy_set_reaches(set, set->parts.rules.items[0], cron_job));
    assert_false(policy_set_reaches(set, set->parts.rules.items[1], cron_job));
    cron_job.group = TEXT("example.com");
    assert_false(policy_set_reaches(set, set->parts.rules.items[0], cron_job));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_templates),
        cmocka_unit_test(test_schemas),
        cmocka_unit_test(test_parameters),
        cmocka_unit_test(test_constraints),
        cmocka_unit_test(test_other_resources),
        cmocka_unit_test(test_a_deep_schema_is_refused),
        cmocka_unit_test(test_a_reload_keeps_what_did_not_change),
        cmocka_unit_test(test_validating_what_is_applied),
        cmocka_unit_test(test_a_constraint_of_a_broken_template_can_be_turned_down),
        cmocka_unit_test(test_a_partial_load_keeps_what_is_good),
        cmocka_unit_test(test_the_kinds_that_a_constraint_needs),
        cmocka_unit_test(test_a_constraint_reaches_the_kinds_that_expand_to_its_own),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
