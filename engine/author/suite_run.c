/* Running a suite: each test has a policy set of its own, and each case a fresh inventory. */
#include "engine/author/explain.h"
#include "engine/author/kyverno_test.h"
#include "engine/author/mutated.h"
#include "engine/author/suite_mutation.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/vap/vap.h"
#include "engine/engine.h"
#include "engine/providers/providers.h"
#include "rego/rego.h"

typedef struct {
    rego_arena *arena;  /* The suite's: for what its outcomes hold. */
    rego_arena scratch; /* Rewound after each case and each test. */
    const suite_options *options;
    rego_diagnostics diagnostics;
    rego_diagnostics *warnings;
    bool stops_at_failure;
    review_transcript transcript;
    review_options transcribing; /* Its observer is NULL unless the transcript is wanted. */

    /* Tests that follow each other mostly share a template, so the last is kept. */
    const char *template_path;
    const policy_resource *template; /* A ConstraintTemplate or a ValidatingAdmissionPolicy. */

    /* Its parameters may be in its file, so each case's inventory has these. */
    document_vector beside_binding;
    document_vector beside_constraint; /* Likewise its Providers may be. */
} suite_runner;

static bool read_objects(suite_runner *runner, suite_file file, bool positions, document_list *list)
{
    list->arena = &runner->scratch;
    return suite_read_objects(file, positions, list, &runner->diagnostics);
}

/* The first of its kind, so one file may hold both a template and a constraint. With no kind, it is the first
 * of any kind that holds code. Of bindings, one of the test's own policy comes first. */
static const rego_document *read_policy(suite_runner *runner, suite_file file, const resource_kind *kind,
                                        document_list *list)
{
    if (!read_objects(runner, file, true, list))
        return NULL;
    const rego_document *found = NULL;
    VECTOR_EACH(document, &list->documents) {
        const resource_kind *own = kinds_find(document->value);
        if (kind ? own != kind : own != &template_kind && own != &vap_kind)
            continue;
        if (kind != &binding_kind || text_equal(kind->parent_key(document->value), runner->template->key))
            return document;
        found = found ? found : document;
    }
    rego_value first = list->documents.items[0].value;
    if (!found)
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, file.location,
                        "%s holds no %s: it starts with kind %.*s in %.*s", file.path,
                        kind ? kind->noun : "ConstraintTemplate or ValidatingAdmissionPolicy",
                        TEXT_ARGUMENTS(value_text(value_field(first, "kind"))),
                        TEXT_ARGUMENTS(value_text(value_field(first, "apiVersion"))));
    return found;
}

static bool load_template(suite_runner *runner, suite_file file)
{
    if (runner->template && !strcmp(runner->template_path, file.path))
        return true;
    policy_release(runner->template);
    const rego_document *document = read_policy(runner, file, NULL, &(document_list){0});
    runner->template = document ? resource_load(&(load_order){kinds_find(document->value), *document,
                                                              .compile = runner->options->compile},
                                                &runner->diagnostics)
                                : NULL;
    runner->template_path = file.path;
    if (runner->template && runner->options->coverage)
        suite_coverage_add(runner->options->coverage, runner->template);
    return runner->template != NULL;
}

/* A test may show what a rule does with none of its required parameters, since a cluster can store such a
 * constraint. */
static bool lacks_parameters(const policy_template *template, const rego_document *constraint)
{
    return value_at(constraint->value, "spec.parameters").kind <= VALUE_NULL &&
           value_count(value_field(template->parameters_schema, "required"));
}

/* The caller releases it. `others` gets all of its file. */
static const policy_resource *load_constraint(suite_runner *runner, const suite_test *test,
                                              document_list *others)
{
    bool is_binding = runner->template->kind == &vap_kind;
    const resource_kind *kind = is_binding ? &binding_kind : &constraint_kind;
    const rego_document *document = read_policy(runner, test->constraint, kind, others);
    if (!document)
        return NULL;
    if (!is_binding && !text_equal(kind->parent_key(document->value), runner->template->key)) {
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, test->constraint.location,
                        "the constraint is of kind %.*s, but the test's template defines %.*s",
                        TEXT_ARGUMENTS(kind->parent_key(document->value)),
                        TEXT_ARGUMENTS(runner->template->key));
        return NULL;
    }
    bool is_stored = !is_binding && !test->invalid &&
                     lacks_parameters((const policy_template *)runner->template, document);
    const policy_resource *resource = resource_load(
        &(load_order){kind, *document, runner->template, .is_stored = is_stored}, &runner->diagnostics);
    if (resource && resource->flaw)
        diagnostics_add(&runner->diagnostics, SEVERITY_WARNING, NULL, node_location(document->node),
                        "only a Suite runs this constraint: %s", resource->flaw);
    return resource;
}

/* Loads a file that may hold only ExpansionTemplates, or only mutators and Providers. */
static void add_resources(suite_runner *runner, suite_file file, bool of_mutators, resource_vector *resources)
{
    document_list list = {0};
    if (file.path)
        read_objects(runner, file, true, &list);
    VECTOR_EACH(document, &list.documents) {
        void **slot = policy_slot(&runner->scratch);
        const resource_kind *kind = kinds_find(document->value);
        if (kind && (of_mutators ? kind->is_mutator || kind == &provider_kind : kind == &expansion_kind))
            *slot = (void *)resource_load(&(load_order){.kind = kind, .document = *document},
                                          &runner->diagnostics);
        else
            diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, node_location(document->node), "%s",
                            of_mutators ? "a test's `mutators` file may hold only mutators and Providers"
                                        : "a test's `expansion` file may hold only ExpansionTemplates");
        if (*slot)
            VECTOR_PUSH(&runner->scratch, resources, *slot);
    }
}

/* The caller releases it, even if there were errors. `constraint` may be NULL. */
static const policy_set *build_set(suite_runner *runner, const suite_test *test,
                                   const policy_resource *constraint)
{
    resource_vector resources = {0};
    if (constraint) {
        VECTOR_PUSH(&runner->scratch, &resources, runner->template);
        VECTOR_PUSH(&runner->scratch, &resources, constraint);
    }
    add_resources(runner, test->expansion, false, &resources);
    add_resources(runner, test->mutators, true, &resources);
    VECTOR_EACH(document, &runner->beside_constraint) {
        void **slot = policy_slot(&runner->scratch);
        if (kinds_find(document->value) == &provider_kind &&
            (*slot = (void *)resource_load(&(load_order){.kind = &provider_kind, .document = *document},
                                           &runner->diagnostics)))
            VECTOR_PUSH(&runner->scratch, &resources, *slot);
    }
    return policy_set_new(resources, runner->options->expand_workloads, &runner->diagnostics);
}

static bool expectation_holds(const suite_assertion *assertion, size_t count)
{
    return assertion->expectation == EXPECT_SOME ? count > 0 : count == assertion->count;
}

/* In gator's words. */
static rego_text describe_mismatch(rego_arena *arena, const suite_assertion *assertion, size_t count,
                                   const review_verdict *verdict)
{
    rego_buffer text = {.arena = arena};
    buffer_format(&text, "unexpected number of violations: got %zu violations ", count);
    if (assertion->pattern) {
        buffer_append_string(&text, "containing ");
        render_quoted(&text, assertion->message);
        buffer_append_byte(&text, ' ');
    }
    if (assertion->expectation == EXPECT_EXACTLY)
        buffer_format(&text, "but want exactly %zu", assertion->count);
    else
        buffer_format(&text, "but want %s", assertion->expectation == EXPECT_SOME ? "at least 1" : "none");
    buffer_append_string(&text, ": got messages [");
    VECTOR_EACH(result, &verdict->findings) {
        if (result != verdict->findings.items)
            buffer_append_byte(&text, ' ');
        buffer_append_printable(&text, result->message);
        buffer_append_string(&text, result->excused ? " (an existing violation, so not counted)" : "");
    }
    buffer_append_byte(&text, ']');
    return buffer_text(&text);
}

static void note_if_unmatched(suite_runner *runner, const suite_case *item, const finished_review *review)
{
    const review_verdict *verdict = review->verdict;
    VECTOR_EACH(outcome, &verdict->outcomes)
        if (outcome->kind != OUTCOME_NOT_MATCHED)
            return;
    rego_buffer reason = {.arena = &runner->scratch};
    explain_miss(&reason, review, &verdict->outcomes.items[verdict->outcomes.count - 1]);
    diagnostics_add(runner->warnings, SEVERITY_NOTE, NULL, item->location,
                    "the case \"%.*s\" passes without running any %s: %s", TEXT_ARGUMENTS(item->name),
                    validations_of(runner->template) ? "validation" : "Rego", buffer_string(&reason));
}

static bool read_subject(suite_runner *runner, suite_file file, review_subject *subject)
{
    document_list list = {0};
    if (!read_objects(runner, file, false, &list))
        return false;
    if (list.documents.count > 1) {
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, file.location,
                        "%s holds %zu objects, and a case reviews exactly one", file.path,
                        list.documents.count);
        return false;
    }
    const rego_document *document = &list.documents.items[0];
    const char *error = subject_of_document(&runner->scratch, document->value, subject);
    if (error)
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL,
                        (rego_location){.file = document->file, .line = document->line}, "%s", error);
    return !error;
}

/* Empty if it holds. */
static rego_text judge_violations(suite_runner *runner, const suite_assertion *assertion,
                                  const review_verdict *verdict)
{
    size_t count = 0;
    /* A Suite cannot see actions, so leaving out what is excused is the only way to show that it is. */
    VECTOR_EACH(result, &verdict->findings)
        if (!result->excused &&
            (!assertion->pattern || pattern_matches(&runner->scratch, assertion->pattern, result->unmasked)))
            count += size_max(result->left_out, 1);
    return expectation_holds(assertion, count) ? TEXT("")
                                               : describe_mismatch(runner->arena, assertion, count, verdict);
}

static rego_text judge_mutation(suite_runner *runner, const suite_assertion *assertion,
                                const review_subject *subject, const review_verdict *verdict)
{
    review_subject expected = {.object = assertion->expected};
    if (assertion->subject == ASSERT_OBJECT && !read_subject(runner, assertion->expected_file, &expected))
        return TEXT("");
    rego_buffer problem = {.arena = &runner->scratch};
    suite_judge_mutation(&problem, assertion, expected.object,
                         verdict->mutation ? verdict->mutation
                                           : &(mutation_result){.object = subject->object},
                         runner->options->show_secrets);
    return text_copy(runner->arena, buffer_text(&problem));
}

static void judge(suite_runner *runner, suite_case *item, const review_subject *subject,
                  const review_verdict *verdict)
{
    VECTOR_EACH(result, &verdict->findings)
        if (result->is_error)
            diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, item->object.location,
                            "the constraint could not be decided: %.*s", TEXT_ARGUMENTS(result->message));
    VECTOR_EACH(failure, &verdict->failures)
        diagnostics_add(&runner->diagnostics, SEVERITY_ERROR, NULL, item->object.location, "%s",
                        mutation_describe_failure(&runner->scratch, failure));
    if (verdict->error_count || verdict->failures.count)
        return;
    for (size_t i = 0; i < item->assertions.count && !item->outcome.problem.length; i++) {
        const suite_assertion *assertion = &item->assertions.items[i];
        item->outcome.problem = assertion->subject == ASSERT_VIOLATIONS
                                    ? judge_violations(runner, assertion, verdict)
                                    : judge_mutation(runner, assertion, subject, verdict);
    }
    item->outcome.status = item->outcome.problem.length ? SUITE_FAILED : SUITE_PASSED;
}

/* The file's answers, and then the source's. */
static bool add_answers(suite_runner *runner, suite_file file, answer_source *source)
{
    if (!file.path)
        return true;
    recorded_answers *recorded = recorded_answers_new(&runner->scratch, *source, "there is no answer");
    *source = recorded_answers_source(recorded);
    return recorded_answers_read(recorded, file.path, &runner->diagnostics);
}

static void observe(const review_outcome *outcome, const rego_event *event, void *context)
{
    const suite_runner *runner = context;
    if (runner->options->coverage)
        suite_coverage_observe(runner->options->coverage, event);
    if (runner->transcribing.observer)
        runner->transcribing.observer(outcome, event, runner->transcribing.observer_context);
}

static void run_case(suite_runner *runner, const policy_set *set, const suite_test *test, suite_case *item)
{
    review_subject subject;
    bool ready = read_subject(runner, item->object, &subject);
    document_list others = {0};
    VECTOR_EACH(document, &runner->beside_binding)
        VECTOR_PUSH(&runner->scratch, &others.documents, *document);
    VECTOR_EACH(file, &item->inventory)
        ready &= read_objects(runner, *file, false, &others);
    answer_source providers = runner->options->providers;
    if (!ready || !add_answers(runner, test->answers, &providers) ||
        !add_answers(runner, item->answers, &providers))
        return;
    review_fetcher fetcher = fetcher_new(NULL, providers);
    const review_inventory *inventory =
        policy_load_inventory(set, others.documents.items, others.documents.count);
    review_options options = {.point = POINT_GATOR,
                              .every_rule = true,
                              .as_written = true,
                              .mutates = subject.operation <= OPERATION_UPDATE,
                              .unexpanded = subject.is_request,
                              .show_secrets = runner->options->show_secrets};
    if (runner->options->compile.keep_print || runner->options->explain)
        transcript_start(&runner->transcript, &runner->transcribing);
    if (runner->transcribing.observer || runner->options->coverage) {
        options.observer = observe;
        options.observer_context = runner;
    }
    review_verdict verdict =
        engine_review_fetching(set, inventory, &runner->scratch, &subject, &options, &fetcher);
    item->printed = text_copy(runner->arena, buffer_text(&runner->transcript.printed));
    finished_review review = {set, inventory, &subject, &verdict, &runner->transcript};
    if (runner->options->explain) {
        rego_buffer trace = {.arena = &runner->scratch};
        if (verdict.mutation)
            mutated_write(&trace, verdict.mutation, runner->options->show_secrets);
        explain_review(&trace, &review, &(explain_options){0});
        item->trace = text_copy(runner->arena, buffer_text(&trace));
    }
    judge(runner, item, &subject, &verdict);
    if (item->outcome.status == SUITE_PASSED && verdict.outcomes.count)
        note_if_unmatched(runner, item, &review);
    inventory_release(inventory);
}

static bool selects_case(suite_runner *runner, const suite_test *test, const suite_case *item)
{
    return suite_filter_takes(&runner->scratch, &runner->options->filter, test->name, item->name);
}

static bool selects_test(suite_runner *runner, const suite_test *test)
{
    VECTOR_EACH(item, &test->cases)
        if (selects_case(runner, test, item))
            return true;
    const rego_pattern *pattern = runner->options->filter.test;
    return !pattern || pattern_matches(&runner->scratch, pattern, test->name);
}

/* Ends a case or a test that began at `start_ns`, with the scratch arena at `mark`. */
static void finish(suite_runner *runner, suite_outcome *outcome, int64_t start_ns, arena_mark mark)
{
    suite_outcome_take(outcome, runner->arena, &runner->diagnostics, runner->warnings);
    arena_rewind(&runner->scratch, mark);
    outcome->duration_ns = budget_now() - start_ns;
}

static void run_cases(suite_runner *runner, suite_test *test, const policy_resource *constraint)
{
    const policy_set *set = build_set(runner, test, constraint);
    if (suite_outcome_take(&test->outcome, runner->arena, &runner->diagnostics, runner->warnings)) {
        test->outcome.status = SUITE_PASSED;
        VECTOR_EACH(item, &test->cases) {
            if (runner->stops_at_failure && test->outcome.status >= SUITE_FAILED)
                break;
            if (item->skip || !selects_case(runner, test, item))
                continue;
            int64_t start_ns = budget_now();
            arena_mark mark = arena_save(&runner->scratch);
            run_case(runner, set, test, item);
            finish(runner, &item->outcome, start_ns, mark);
            suite_raise_status(&test->outcome, item->outcome.status);
        }
    }
    policy_set_release(set);
}

static void judge_invalid(suite_runner *runner, suite_test *test, const policy_resource *constraint)
{
    if (constraint) {
        test->outcome.status = SUITE_FAILED;
        test->outcome.problem = TEXT("constraint should have failed schema validation, but it is valid");
        return;
    }
    VECTOR_EACH(diagnostic, &runner->diagnostics.list) {
        bool is_bad_binding = runner->beside_binding.count && diagnostic->severity == SEVERITY_ERROR &&
                              diagnostic->location.file &&
                              !strcmp(diagnostic->location.file, test->constraint.path);
        if (is_bad_binding || (diagnostic->code && !strcmp(diagnostic->code, POLICY_SCHEMA_ERROR))) {
            test->outcome.status = SUITE_PASSED;
            diagnostics_free(&runner->diagnostics);
            return;
        }
    }
}

static void run_test(suite_runner *runner, suite_test *test)
{
    runner->beside_binding = runner->beside_constraint = (document_vector){0};
    if (!test->template.path)
        run_cases(runner, test, NULL);
    if (!test->template.path || !load_template(runner, test->template))
        return;
    document_list file = {0};
    const policy_resource *constraint = load_constraint(runner, test, &file);
    *(runner->template->kind == &vap_kind ? &runner->beside_binding : &runner->beside_constraint) =
        file.documents;
    if (test->invalid)
        judge_invalid(runner, test, constraint);
    else if (constraint)
        run_cases(runner, test, constraint);
    policy_release(constraint);
}

static void free_runner(suite_runner *runner)
{
    policy_release(runner->template);
    transcript_free(&runner->transcript);
    arena_free(&runner->scratch);
    diagnostics_free(&runner->diagnostics);
}

const policy_resource *suite_test_template(rego_arena *arena, const suite_test *test,
                                           const suite_options *options)
{
    suite_runner runner = {.options = options};
    const policy_resource *template =
        load_template(&runner, test->template) ? policy_hold(arena, runner.template) : NULL;
    free_runner(&runner);
    return template;
}

bool suite_test_passes_with(const suite_test *test, const policy_resource *template,
                            const suite_options *options)
{
    SCRATCH_ARENA(arena);
    rego_diagnostics warnings = {0};
    suite_runner runner = {.arena = arena,
                           .options = options,
                           .warnings = &warnings,
                           .stops_at_failure = true,
                           .template_path = test->template.path,
                           .template = template};
    policy_retain(template);
    suite_test copy = *test;
    copy.cases.items = arena_copy(arena, test->cases.items, test->cases.count, sizeof *test->cases.items);
    run_test(&runner, &copy);
    bool passes = copy.outcome.status == SUITE_PASSED && !runner.diagnostics.error_count;
    free_runner(&runner);
    diagnostics_free(&warnings);
    return passes;
}

void suite_run(rego_arena *arena, test_suite *suite, const suite_options *options, rego_diagnostics *warnings)
{
    if (suite->kyverno) {
        kyverno_test_run(arena, suite, options, warnings);
        return;
    }
    suite_runner runner = {.arena = arena, .options = options, .warnings = warnings};
    VECTOR_EACH(test, &suite->tests) {
        if (test->skip || !selects_test(&runner, test))
            continue;
        int64_t start_ns = budget_now();
        arena_mark mark = arena_save(&runner.scratch);
        run_test(&runner, test);
        finish(&runner, &test->outcome, start_ns, mark);
        suite_raise_status(&suite->outcome, test->outcome.status);
        suite->outcome.duration_ns += test->outcome.duration_ns;
    }
    free_runner(&runner);
}
