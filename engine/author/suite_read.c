/* From a Suite's document to its tree, refusing whatever would make a case check less than it seems to. */
#include "engine/author/kyverno_test.h"
#include "engine/files/files.h"
#include "rego/runtime.h"

static suite_file require_file(suite_reader *reader, const document_node *parent, const char *what,
                               const char *name, bool skipped)
{
    suite_file file = suite_read_file(reader, node_field(parent, name), name);
    if (!file.path && !skipped)
        suite_complain(reader, parent, "%s needs `%s`, the path of a file", what, name);
    return file;
}

static void read_expectation(suite_reader *reader, const document_node *node, suite_assertion *assertion)
{
    int64_t count;
    if (node_is_absent(node) || text_is(node_scalar_text(node), "yes")) {
        assertion->expectation = EXPECT_SOME;
    } else if (text_is(node_scalar_text(node), "no")) {
        assertion->expectation = EXPECT_NONE;
    } else if (number_to_integer(node->value, &count) && count >= 0) {
        assertion->expectation = EXPECT_EXACTLY;
        assertion->count = (size_t)count;
    } else {
        suite_complain(reader, node, "`violations` must be yes, no, or a count with no quotes");
    }
}

static void read_location(suite_reader *reader, const document_node *node, suite_assertion *assertion)
{
    const document_node *at = node_field(node, "at"), *equals = node_field(node, "equals");
    const char *problem =
        at && equals ? location_parse(reader->arena, suite_read_text(reader, at, "at"), &assertion->location)
                     : NULL;
    if (!at || !equals)
        suite_complain(reader, node,
                       "`at` and `equals` go together; `equals: null` says that nothing is there");
    else if (problem)
        suite_complain(reader, at, "`at` is no location: %s", problem);
    assertion->expected = node_is_absent(equals) ? value_undefined() : node_value(equals);
}

static suite_assertion read_mutation_assertion(suite_reader *reader, const document_node *node)
{
    const document_node *mutated = node_field(node, "mutated");
    suite_assertion assertion = {.subject = mutated                         ? ASSERT_MUTATED
                                            : node_field(node, "mutatedTo") ? ASSERT_OBJECT
                                                                            : ASSERT_LOCATION};
    if (assertion.subject == ASSERT_LOCATION)
        read_location(reader, node, &assertion);
    else if (assertion.subject == ASSERT_OBJECT)
        assertion.expected_file = require_file(reader, node, "an assertion", "mutatedTo", false);
    else if (value_is_false(mutated->value) || value_is_text(mutated->value, "no"))
        assertion.expectation = EXPECT_NONE;
    else if (!value_is_true(mutated->value) && !value_is_text(mutated->value, "yes"))
        suite_complain(reader, mutated, "`mutated` must be yes or no");
    return assertion;
}

static suite_assertion read_assertion(suite_reader *reader, const document_node *node, const suite_test *test)
{
    static const char *const fields[] = {"violations", "message", "mutated", "mutatedTo",
                                         "at",         "equals",  NULL};
    suite_assertion assertion = {0};
    if (!suite_check_fields(reader, node, "an assertion", fields))
        return assertion;
    int about_mutation = !!node_field(node, "mutated") + !!node_field(node, "mutatedTo") +
                         (node_field(node, "at") || node_field(node, "equals"));
    if (about_mutation + (node_field(node, "violations") || node_field(node, "message")) > 1)
        suite_complain(
            reader, node,
            "an assertion is about one of `violations`, `mutated`, `mutatedTo` and `at`: start another "
            "with a dash");
    else if (about_mutation && !test->mutators.path && !test->skip)
        suite_complain(reader, node, "this assertion is about mutation, and its test has no `mutators`");
    else if (!about_mutation && test->mutators.path && !test->constraint.path)
        suite_complain(reader, node, "this assertion is about violations, and its test has no `constraint`");
    if (about_mutation)
        return read_mutation_assertion(reader, node);
    read_expectation(reader, node_field(node, "violations"), &assertion);
    const document_node *message = node_field(node, "message");
    if (node_is_absent(message))
        return assertion;
    assertion.message = suite_read_text(reader, message, "message");
    assertion.pattern = pattern_compile(reader->arena, assertion.message);
    if (pattern_error(assertion.pattern))
        suite_complain(reader, message, "`message` is not a regular expression: %s",
                       pattern_error(assertion.pattern));
    return assertion;
}

static suite_case read_case(suite_reader *reader, const document_node *node, const suite_test *test)
{
    static const char *const fields[] = {"name",       "object", "inventory", "providerAnswers",
                                         "assertions", "skip",   NULL};
    suite_case item = {.location = node_location(node)};
    if (!suite_check_fields(reader, node, "a case", fields))
        return item;
    item.name = suite_read_text(reader, node_field(node, "name"), "name");
    item.skip = suite_read_flag(reader, node, "skip") || test->skip || test->invalid;
    item.answers = suite_read_file(reader, node_field(node, "providerAnswers"), "providerAnswers");
    item.object = require_file(reader, node, "a case", "object", item.skip);

    const document_node *inventory = suite_read_list(reader, node, "inventory");
    for (size_t i = 0; node_at(inventory, i); i++) {
        suite_file file = suite_read_file(reader, node_at(inventory, i), "inventory[]");
        if (file.path)
            VECTOR_PUSH(reader->arena, &item.inventory, file);
    }
    const document_node *assertions = suite_read_list(reader, node, "assertions");
    for (size_t i = 0; node_at(assertions, i); i++)
        VECTOR_PUSH(reader->arena, &item.assertions, read_assertion(reader, node_at(assertions, i), test));
    if (!item.assertions.count && !item.skip)
        suite_complain(reader, node, "a case needs `assertions`, such as `- violations: no`");
    return item;
}

static suite_test read_test(suite_reader *reader, const document_node *node, bool skipped)
{
    static const char *const fields[] = {
        "name",  "template", "constraint", "expansion", "mutators", "providerAnswers",
        "cases", "invalid",  "skip",       NULL};
    suite_test test = {0};
    if (!suite_check_fields(reader, node, "a test", fields))
        return test;
    test.name = suite_read_text(reader, node_field(node, "name"), "name");
    test.skip = suite_read_flag(reader, node, "skip") || skipped;
    test.invalid = suite_read_flag(reader, node, "invalid");
    test.mutators = suite_read_file(reader, node_field(node, "mutators"), "mutators");
    test.answers = suite_read_file(reader, node_field(node, "providerAnswers"), "providerAnswers");
    bool only_mutates = test.mutators.path && !test.invalid && !node_field(node, "template") &&
                        !node_field(node, "constraint");
    test.template = require_file(reader, node, "a test", "template", test.skip || only_mutates);
    test.constraint = require_file(reader, node, "a test", "constraint", test.skip || only_mutates);
    test.expansion = suite_read_file(reader, node_field(node, "expansion"), "expansion");
    const document_node *cases = suite_read_list(reader, node, "cases");
    if (!node_at(cases, 0) && !test.skip && !test.invalid)
        suite_complain(reader, node, "a test needs `cases`, or else `invalid: true` or `skip: true`");
    for (size_t i = 0; node_at(cases, i); i++)
        VECTOR_PUSH(reader->arena, &test.cases, read_case(reader, node_at(cases, i), &test));
    return test;
}

static bool is_suite(suite_reader *reader, const rego_document *document)
{
    group_version_kind type = object_type(document->value);
    bool right_kind = text_is(type.kind, "Suite");
    bool right_group = text_is(type.group, "test.gatekeeper.sh");
    text_suggestion kind = {.wanted = text_lower(reader->arena, type.kind)};
    text_suggest(&kind, TEXT("suite"));
    bool seems_meant =
        (kind.best.length || text_is(kind.wanted, "suite")) &&
        (value_is_defined(value_field(document->value, "tests")) || text_contains(type.group, "keeper"));
    if (!(right_kind && right_group) && (right_group || seems_meant))
        diagnostics_add(
            &reader->diagnostics, SEVERITY_ERROR, POLICY_NEAR_MISS, node_location(document->node),
            "this cannot be run: a Suite has `kind: Suite` and `apiVersion: test.gatekeeper.sh/v1alpha1`");
    return right_kind && right_group;
}

static bool read_suite(void *context, const rego_document *document)
{
    static const char *const fields[] = {"apiVersion", "kind", "metadata", "tests", "skip", NULL};
    suite_reader *reader = context;
    if (kyverno_test_read(reader, document))
        return true;
    if (!is_suite(reader, document))
        return reader->suite_count > 0;
    suite_check_fields(reader, document->node, "a Suite", fields);
    test_suite suite = {.path = reader->path, .skip = suite_read_flag(reader, document->node, "skip")};
    const document_node *tests = suite_read_list(reader, document->node, "tests");
    for (size_t i = 0; node_at(tests, i); i++)
        VECTOR_PUSH(reader->arena, &suite.tests, read_test(reader, node_at(tests, i), suite.skip));
    if (!suite.tests.count && !suite.skip)
        suite_complain(reader, document->node, "a Suite needs `tests`, or else `skip: true`");
    if (!suite_outcome_take(&suite.outcome, reader->arena, &reader->diagnostics, reader->warnings))
        suite.tests.count = 0;
    VECTOR_PUSH(reader->arena, reader->suites, suite);
    reader->suite_count++;
    return true;
}

void suites_read(rego_arena *arena, const char *path, suite_vector *suites, rego_diagnostics *warnings)
{
    suite_reader reader = {.arena = arena, .path = path, .suites = suites, .warnings = warnings};
    arena_mark start = arena_save(arena);
    document_reader documents = {.arena = arena,
                                 .positions = true,
                                 .diagnostics = &reader.diagnostics,
                                 .visit = read_suite,
                                 .context = &reader};
    if (files_read_documents(path, &documents) && !reader.suite_count && !reader.diagnostics.error_count) {
        diagnostics_free(&reader.diagnostics);
        arena_rewind(arena, start);
        return;
    }
    test_suite unreadable = {.path = path};
    if (!suite_outcome_take(&unreadable.outcome, arena, &reader.diagnostics, warnings))
        VECTOR_PUSH(arena, suites, unreadable);
}

bool suite_outcome_take(suite_outcome *outcome, rego_arena *arena, rego_diagnostics *diagnostics,
                        rego_diagnostics *warnings)
{
    rego_diagnostics errors = {0};
    VECTOR_EACH(each, &diagnostics->list)
        diagnostics_add(each->severity == SEVERITY_ERROR ? &errors : warnings, each->severity, each->code,
                        each->location, "%s", each->message);
    diagnostics_free(diagnostics);
    if (!errors.error_count)
        return true;
    rego_buffer text = {.arena = arena};
    diagnostics_write(&text, &errors);
    diagnostics_free(&errors);
    outcome->status = SUITE_BROKEN;
    outcome->problem = buffer_text(&text);
    return false;
}

const char *suite_filter_parse(rego_arena *arena, const char *text, suite_filter *filter)
{
    const char *divider = strstr(text, "//");
    if (divider && strstr(divider + 2, "//"))
        return "it may hold `//` only once, between a test's name and a case's";
    filter->test =
        pattern_compile(arena, (rego_text){text, divider ? (size_t)(divider - text) : strlen(text)});
    filter->each_case = divider ? pattern_compile(arena, text_of(divider + 2)) : NULL;
    const char *error = pattern_error(filter->test);
    return error || !divider ? error : pattern_error(filter->each_case);
}

bool suite_filter_takes(rego_arena *arena, const suite_filter *filter, rego_text test_name,
                        rego_text case_name)
{
    bool by_test = !filter->test || pattern_matches(arena, filter->test, test_name);
    if (filter->each_case)
        return by_test && pattern_matches(arena, filter->each_case, case_name);
    return by_test || pattern_matches(arena, filter->test, case_name);
}
