/* From a Test's document to its expectations. */
#include "engine/author/kyverno_test.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "rego/library/ascii.h"

#define UNSUPPORTED_FIELDS                                                                      \
    "context", "apiCallResponses", "globalContextEntries", "paramResources", "targetResources", \
        "jsonPayload", "jsonPayloads", "httpPayloads", "envoyPayloads", "checks"

#define UNSUPPORTED_IN_RESULTS \
    "patchedResource", "patchedResources", "generatedResource", "generatedResources", "cloneSourceResource"

static void refuse(suite_reader *reader, const document_node *parent, const char *const *names)
{
    for (; *names; names++)
        if (!object_field_is_empty(node_value(node_field(parent, *names))))
            suite_complain(reader, node_field(parent, *names),
                           "`%s` is not supported: Portcullis runs only validation", *names);
}

static rego_text read_choice(suite_reader *reader, const document_node *parent, const char *name,
                             const char *const *words, const char *list)
{
    rego_text text = suite_read_text(reader, node_field(parent, name), name);
    if (text.length && !words_include(words, text))
        suite_complain(reader, node_field(parent, name), "`%s` must be %s", name, list);
    return text;
}

static kyverno_expectation read_expectation(suite_reader *reader, const document_node *node)
{
    kyverno_expectation expected = {.location = node_location(node)};
    if (!suite_check_fields(reader, node, "a result",
                            WORDS("policy", "rule", "resources", "resourceSpecs", "result", "operation",
                                  "kind", "isValidatingPolicy", "failOnMissingResources",
                                  UNSUPPORTED_IN_RESULTS)))
        return expected;
    refuse(reader, node, WORDS(UNSUPPORTED_IN_RESULTS));
    expected.policy = suite_read_text(reader, node_field(node, "policy"), "policy");
    while (text_contains(expected.policy, "/"))
        (void)ascii_cut(&expected.policy, '/');
    expected.rule = suite_read_text(reader, node_field(node, "rule"), "rule");
    expected.result = read_choice(reader, node, "result", WORDS("pass", "fail", "skip", "warn", "error"),
                                  "pass, fail, skip, warn or error");
    expected.operation = read_choice(reader, node, "operation", WORDS("CREATE", "UPDATE", "DELETE"),
                                     "CREATE, UPDATE or DELETE");
    if (!expected.policy.length || !expected.result.length)
        suite_complain(reader, node, "a result needs `policy` and `result`");
    const document_node *list = suite_read_list(reader, node, "resources");
    for (size_t i = 0; node_at(list, i); i++)
        VECTOR_PUSH(reader->arena, &expected.resources,
                    suite_read_text(reader, node_at(list, i), "resources[]"));
    rego_value specs = node_value(suite_read_list(reader, node, "resourceSpecs"));
    for (size_t i = 0; i < value_count(specs); i++)
        VECTOR_PUSH(reader->arena, &expected.resources,
                    text_of(arena_format(reader->arena, "%.*s/%.*s",
                                         TEXT_ARGUMENTS(value_text_at(specs.items[i], "namespace")),
                                         TEXT_ARGUMENTS(value_text_at(specs.items[i], "name")))));
    return expected;
}

static suite_file read_file(suite_reader *reader, const document_node *node, const char *name,
                            test_suite *suite)
{
    suite_file file = suite_read_file(reader, node, name);
    if (file.path &&
        text_starts_with(node_scalar_text(node), TEXT("/"))) /* Unlike gator's, a path may be absolute. */
        file.path = text_to_string(reader->arena, node_scalar_text(node));
    VECTOR_PUSH(reader->arena, &suite->files, file);
    return file;
}

static void read_files(suite_reader *reader, const document_node *parent, const char *name, test_suite *suite,
                       suite_files *files)
{
    const document_node *list = suite_read_list(reader, parent, name);
    for (size_t i = 0; node_at(list, i); i++) {
        suite_file file = read_file(reader, node_at(list, i), name, suite);
        if (file.path)
            VECTOR_PUSH(reader->arena, files, file);
    }
}

static bool is_test(suite_reader *reader, const rego_document *document)
{
    group_version_kind type = object_type(document->value);
    if (text_is(type.group, KYVERNO_TEST_GROUP) && text_is(type.kind, "Test"))
        return true;
    if (node_field(document->node, "policies") && node_field(document->node, "results"))
        suite_complain(
            reader, document->node,
            "this cannot be run: a Kyverno test has `kind: Test` and `apiVersion: " KYVERNO_TEST_GROUP
            "/v1alpha1`");
    return false;
}

bool kyverno_test_read(suite_reader *reader, const rego_document *document)
{
    const document_node *node = document->node;
    if (!is_test(reader, document))
        return false;
    kyverno_test *test = ARENA_NEW(reader->arena, kyverno_test);
    test_suite suite = {.path = reader->path, .kyverno = test};
    test->location = node_location(node);
    suite_check_fields(reader, node, "a Test",
                       WORDS("apiVersion", "kind", "metadata", "name", "policies", "resources", "exceptions",
                             "clusterResources", "variables", "values", "userinfo", "results",
                             UNSUPPORTED_FIELDS));
    refuse(reader, node, WORDS(UNSUPPORTED_FIELDS));
    read_files(reader, node, "policies", &suite, &test->policies);
    if (!test->policies.count)
        suite_complain(reader, node, "a Test needs `policies`");
    read_files(reader, node, "exceptions", &suite, &test->policies);
    read_files(reader, node, "resources", &suite, &test->resources);
    read_files(reader, node, "clusterResources", &suite, &test->cluster_resources);
    test->values_file = read_file(reader, node_field(node, "variables"), "variables", &suite);
    test->user_file = read_file(reader, node_field(node, "userinfo"), "userinfo", &suite);
    test->values = node_value(node_field(node, "values"));
    const document_node *results = suite_read_list(reader, node, "results");
    for (size_t i = 0; node_at(results, i); i++) {
        kyverno_expectation expected = read_expectation(reader, node_at(results, i));
        VECTOR_PUSH(reader->arena, &test->expectations, expected);
        VECTOR_PUSH(
            reader->arena, &suite.tests,
            {.name = text_of(arena_format(reader->arena, "%.*s%s%.*s", TEXT_ARGUMENTS(expected.policy),
                                          expected.rule.length ? "/" : "", TEXT_ARGUMENTS(expected.rule)))});
    }
    if (!suite_outcome_take(&suite.outcome, reader->arena, &reader->diagnostics, reader->warnings))
        suite.tests.count = 0;
    VECTOR_PUSH(reader->arena, reader->suites, suite);
    reader->suite_count++;
    return true;
}
