/* tests/support/policy_fixture.h: policies and objects written as YAML, for the tests of the engine. */
#ifndef TESTS_SUPPORT_POLICY_FIXTURE_H
#define TESTS_SUPPORT_POLICY_FIXTURE_H
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/engine.h"

#include <setjmp.h>

#include <cmocka.h>

/* Documents in flow style. The Rego is one single-quoted scalar, and follows its package line. */
#define TEMPLATE_WITH(version, kind, name, validation, target)                                               \
    "---\napiVersion: templates.gatekeeper.sh/" version "\nkind: ConstraintTemplate\nmetadata: {name: " name \
    "}\nspec:\n  crd: {spec: {names: {kind: " kind "}, validation: {" validation "}}}\n"                     \
    "  targets: [{target: admission.k8s.gatekeeper.sh, " target "}]\n"
#define REGO(rules) "rego: 'package p\n\n    " rules "'"
#define TEMPLATE(rules) TEMPLATE_WITH("v1beta1", "Rule", "rule", "", REGO(rules))
#define ALWAYS "violation[{\"msg\": \"no\"}] { true }"
#define CONSTRAINT_WITH(kind, metadata, spec)                                                   \
    "---\n{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: " kind ", metadata: {" metadata \
    "}, spec: {" spec "}}\n"
#define CONSTRAINT(spec) CONSTRAINT_WITH("Rule", "name: c", spec)
#define EXPANSION(name, group, kind, spec)                                                               \
    "---\n{apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: " name \
    "}, "                                                                                                \
    "spec: {applyTo: [{groups: [" group "], versions: [v1], kinds: [" kind "]}], " spec "}}\n"
#define TO_PODS "templateSource: spec.template, generatedGVK: {version: v1, kind: Pod}"
#define CONFIG(spec)                                                                                        \
    "---\n{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config}, spec: {" spec \
    "}}\n"
#define OBJECT(api_version, kind, metadata) \
    "{apiVersion: " api_version ", kind: " kind ", metadata: {" metadata "}}"
#define POD(metadata) OBJECT("v1", "Pod", metadata)
#define RULE_NAMED(rule_kind, rule_name) (&(policy_rule){.kind = (rule_kind), .name = (rule_name)})
#define REQUEST(fields) "{apiVersion: admission.k8s.io/v1, kind: AdmissionReview, request: {" fields "}}"

/* All of it ends with the arena. */
typedef struct {
    const policy_set *set; /* NULL if the policies do not load. */
    const review_inventory *inventory;
    const char *messages; /* The diagnostics, a line each. */
} loaded_policies;

/* Reads the text as the file "p.yaml". `options` may be NULL. */
loaded_policies fixture_load(rego_arena *arena, const char *yaml, const policy_load_options *options);

/* These fail the test if the text is bad. */
loaded_policies fixture_load_good(rego_arena *arena, const char *yaml);
rego_value fixture_value(rego_arena *arena, const char *yaml);
review_subject fixture_subject(rego_arena *arena, const char *yaml);

/* The results as "ACTION CONSTRAINT: MESSAGE[ DETAILS]" or "error CONSTRAINT: CAUSE", joined by " | ".
 * With none, the outcomes: "passed", or "missed FIELD". With none of those either, "nothing". */
const char *fixture_describe(rego_arena *arena, const review_verdict *verdict);

/* Both print the row's name and both texts unless the text is as wanted, and return the number of
 * failures. */
int fixture_compare(const char *row, const char *got, const char *wanted);
int fixture_search(const char *row, const char *got, const char *wanted_part);

/* The setup and teardown of a group whose tests get an arena as their state. */
int fixture_start(void **state);
int fixture_end(void **state);
#endif
