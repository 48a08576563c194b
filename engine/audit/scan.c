#include "engine/audit/scan.h"

#include "engine/audit/relatives.h"
#include "engine/audit/twins.h"
#include "engine/object/owner.h"
#include "engine/object/workloads.h"
#include "engine/trace/transcript.h"

#include <stdlib.h>

typedef struct {
    rego_arena arena;   /* Holds its part of the report. */
    review_report part; /* Its violations and errors are on the heap, until they are merged. */
    review_transcript transcript;
    bool keeps_details;
} scan_worker;

typedef struct {
    const policy_set *set;
    scan_worker *workers;
    size_t worker_count;
    const scan_options *options;
    const file_corpus *corpus; /* Only of a test. */
    calendar_instant start;
} scan;

static const rego_paths *select_reviewed(void *context, rego_arena *arena, rego_value type)
{
    const scan *s = context;
    if (s->options->whole_objects || s->options->transcribe || object_is_admission_review(type))
        return &paths_everything;
    const policy_kind *kind = policy_set_kind(s->corpus->set, value_text(value_field(type, "kind")));

    /* Policies are objects too, but parsing them again is a waste when nothing could come of it. */
    bool is_idle_policy = kinds_find(type) && !kind->rules.count && !kind->expands;
    if (is_idle_policy && !s->corpus->drew_warnings)
        return NULL;
    return owner_paths(arena, paths_merge(arena, NULL, kind->object_paths));
}

report_object *scan_describe(rego_arena *arena, const rego_document *document, const review_subject *subject)
{
    object_owner owner = owner_of(subject->object);
    rego_buffer api_version = {.arena = arena};
    buffer_append(&api_version, subject->type.group);
    if (subject->type.group.length)
        buffer_append_byte(&api_version, '/');
    buffer_append(&api_version, subject->type.version);

    /* gator shows a plain object's own metadata.namespace, even on a Namespace. */
    bool is_manifest = subject_is_manifest(subject);
    rego_text namespace_name = subject->is_unplaced  ? TEXT("")
                               : subject->is_request ? subject->namespace_name
                                                     : object_metadata(subject->object, "namespace");
    report_object *object = ARENA_NEW(arena, report_object);
    *object = (report_object){
        .api_version = buffer_text(&api_version),
        .kind = text_copy(arena, subject->type.kind),
        .namespace_name = text_copy(arena, namespace_name),
        .name = text_copy(arena, is_manifest ? object_metadata(subject->manifest, "name") : subject->name),
        .uid = text_copy(arena, object_metadata(subject->object, "uid")),
        .owner_kind = text_copy(arena, owner.kind),
        .owner_name = text_copy(arena, owner.name),
        .file = document->file,
        .rendered_from = document->rendered_from,
        .line = document->line,
        .order = document->order,
        .is_request = subject->is_request && !is_manifest,
        .is_manifest = is_manifest,
        .omits_namespace = is_manifest && !object_metadata(subject->manifest, "namespace").length,
        .is_policy = kinds_find(document->value) != NULL};
    if (!object->name.length)
        object->generate_name = text_copy(arena, object_metadata(subject->object, "generateName"));
    relatives_guess_top(object);
    return object;
}

static report_object *keep_description(const scan *s, scan_worker *worker, const rego_document *document,
                                       const review_subject *subject)
{
    report_object *object = scan_describe(&worker->arena, document, subject);
    if (s->options->group_label)
        object->group = text_copy(
            &worker->arena,
            value_text(value_field(value_at(subject->object, "metadata.labels"), s->options->group_label)));
    VECTOR_PUSH(&worker->arena, &worker->part.objects, object);
    return object;
}

static bool admits(void *context, const review_subject *subject)
{
    const scan *s = context;
    return !s->options->narrowing || narrowing_admits(s->options->narrowing, subject);
}

static void keep_finding(scan_worker *worker, const report_object *object, const review_finding *found)
{
    rego_arena *arena = &worker->arena;
    review_finding kept = finding_detach(*found);
    kept.object = object;
    kept.message = text_copy(arena, found->message);
    if (worker->keeps_details)
        kept.details = value_copy(arena, found->details);
    rego_buffer trace = {.arena = arena};
    transcript_write_reasons(&trace, &worker->transcript, found->outcome, 0);
    if (trace.length)
        kept.evidence =
            arena_copy(arena, &(report_evidence){.trace = buffer_text(&trace)}, 1, sizeof(report_evidence));
    finding_vector *findings = kept.is_error ? &worker->part.errors : &worker->part.violations;
    VECTOR_PUSH(NULL, findings, kept);
}

/* The request_need bits that a review of the subject leaves unmet. `test` asks only what a creation would
 * get. */
static unsigned unmet_needs(const review_subject *subject, enforcement_point point)
{
    if (!subject_is_manifest(subject))
        return point == POINT_AUDIT && !subject->is_request ? NEEDS_REQUEST | NEEDS_USER : 0;
    return (point == POINT_AUDIT ? NEEDS_MORE_THAN_CREATION : 0) |
           (value_count(value_field(subject->review, "userInfo")) ? 0 : NEEDS_USER);
}

static bool is_skip(const scan *s, const review_outcome *outcome, unsigned unmet)
{
    unsigned lacking = s->options->needs[outcome->rule_index] & unmet &
                       (outcome->target->creator ? ~(unsigned)NEEDS_USER : ~0U);
    return outcome->kind == OUTCOME_SKIPPED || (outcome->kind == OUTCOME_PASSED && lacking);
}

static void tell_baseline(const scan *s, rego_arena *scratch, const report_object *object,
                          const review_verdict *verdict, unsigned unmet)
{
    if (verdict->excluded || !baseline_note_object(s->options->baseline, scratch, object))
        return;
    VECTOR_EACH(outcome, &verdict->outcomes)
        if (outcome->kind != OUTCOME_NOT_MATCHED)
            baseline_note_outcome(s->options->baseline, scratch, object, outcome->rule,
                                  !is_skip(s, outcome, unmet));
}

static void keep_verdict(const scan *s, scan_worker *worker, const report_object *object,
                         const review_verdict *verdict, unsigned unmet)
{
    VECTOR_EACH(outcome, &verdict->outcomes) {
        report_tally *tally = &worker->part.tallies[outcome->rule_index];
        tally->matched += outcome->kind != OUTCOME_NOT_MATCHED;
        tally->violating += outcome->kind == OUTCOME_VIOLATED;
        tally->undecided += outcome->kind == OUTCOME_ERROR;
        tally->skipped += is_skip(s, outcome, unmet);
        tally->duration_ns += outcome->duration_ns;
        if (outcome->lapse.function)
            VECTOR_PUSH(&worker->arena, &worker->part.lapses, {outcome->rule, object, outcome->lapse});
    }
    VECTOR_EACH(result, &verdict->findings)
        keep_finding(worker, object, result);
}

static bool hides_pods(const policy_set *set, const review_subject *subject, const review_verdict *verdict)
{
    return subject_is_manifest(subject) && !verdict->excluded && text_contains(subject->type.group, ".") &&
           !policy_set_kind(set, subject->type.kind)->expands && !type_is_definition(subject->type) &&
           workload_holds_pod(subject->object);
}

static rego_value outline_of(rego_arena *arena, rego_value object)
{
    static const char *const identity[] = {"apiVersion", "kind", "metadata.name", "metadata.namespace"};
    rego_paths *paths = NULL;
    for (size_t i = 0; i < COUNT_OF(identity); i++)
        paths = paths_add(arena, paths, identity[i]);
    return value_with(arena, paths_project(arena, paths, object), VALUE_TEXT(REVIEW_LEFT_OUT_KEY),
                      VALUE_TEXT(REVIEW_LEFT_OUT_VALUE));
}

/* For the worker's violations from `first` on. gator's formats repeat the object for each. */
static void keep_object(scan_worker *worker, rego_arena *scratch, const review_subject *subject, size_t first,
                        bool show_secrets)
{
    rego_value object = subject_is_manifest(subject)        ? subject->manifest
                        : value_is_defined(subject->object) ? subject->object
                                                            : subject->old_object;
    size_t whole_count = REPORT_OBJECT_WEIGHT / value_weigh(object, REPORT_OBJECT_WEIGHT);
    rego_value shown = value_undefined();
    for (size_t i = 0; first + i < worker->part.violations.count; i++) {
        if (i == whole_count)
            shown = value_copy(&worker->arena, outline_of(scratch, object));
        else if (!i)
            shown = value_copy(&worker->arena,
                               show_secrets ? object : secret_hide(scratch, subject->type, object));
        review_finding *violation = &worker->part.violations.items[first + i];
        report_evidence evidence = {.trace = evidence_of(violation).trace, .shown_object = shown};
        violation->evidence = arena_copy(&worker->arena, &evidence, 1, sizeof evidence);
    }
}

static const char *review_document(void *context, size_t number, rego_arena *scratch,
                                   const rego_document *document)
{
    const scan *s = context;
    scan_worker *worker = &s->workers[number];
    review_subject subject;
    const char *error = corpus_subject(s->corpus, scratch, document->value, &subject);
    if (error || !admits(context, &subject))
        return error;
    review_options options = s->options->review;
    if (s->options->transcribe)
        transcript_start(&worker->transcript, &options);
    review_verdict verdict = engine_review_fetching(s->corpus->set, s->corpus->inventory, scratch, &subject,
                                                    &options, corpus_fetcher(s->corpus));
    if (verdict.failures.count)
        return mutation_describe_failure(scratch, verdict.failures.items);

    report_object *object = keep_description(s, worker, document, &subject);
    if (worker->transcript.printed.length)
        object->printed = text_copy(&worker->arena, buffer_text(&worker->transcript.printed));
    object->hides_pods = hides_pods(s->set, &subject, &verdict);
    worker->part.object_count += !object->is_policy && !verdict.excluded;
    worker->part.excluded_count += verdict.excluded;
    size_t first = worker->part.violations.count;
    unsigned unmet = unmet_needs(&subject, options.point);
    keep_verdict(s, worker, object, &verdict, unmet);
    if (s->options->baseline)
        tell_baseline(s, scratch, object, &verdict, unmet);
    if (s->options->whole_objects && first < worker->part.violations.count)
        keep_object(worker, scratch, &subject, first, options.show_secrets);
    return NULL;
}

static void merge_part(rego_arena *arena, review_report *report, const review_report *part)
{
    report->object_count += part->object_count;
    report->excluded_count += part->excluded_count;
    VECTOR_EACH(object, &part->objects)
        VECTOR_PUSH(arena, &report->objects, *object);
    VECTOR_EACH(violation, &part->violations)
        VECTOR_PUSH(arena, violation->exemption ? &report->exempt : &report->violations, *violation);
    VECTOR_EACH(error, &part->errors)
        VECTOR_PUSH(arena, &report->errors, *error);
    VECTOR_EACH(lapse, &part->lapses)
        VECTOR_PUSH(arena, &report->lapses, *lapse);
    for (size_t i = 0; i < report->set->parts.rules.count; i++) {
        report->tallies[i].skipped += part->tallies[i].skipped;
        report->tallies[i].matched += part->tallies[i].matched;
        report->tallies[i].violating += part->tallies[i].violating;
        report->tallies[i].undecided += part->tallies[i].undecided;
        report->tallies[i].duration_ns += part->tallies[i].duration_ns;
    }
}

/* Loading has already warned of policies that are defined twice. */
static void warn_of_duplicates(const review_report *report, rego_diagnostics *diagnostics)
{
    rego_arena arena = {0};
    rego_table seen = {.arena = &arena};
    rego_buffer key = {.arena = &arena};
    VECTOR_EACH(item, &report->objects) {
        const report_object *object = *item;
        if (object->is_policy || object->is_request || !object->name.length)
            continue;
        size_t slash = text_find(object->api_version, TEXT("/"), 0);
        key.length = 0;
        buffer_append(&key, object->kind);
        if (slash != TEXT_NOT_FOUND)
            buffer_format(&key, ".%.*s", TEXT_ARGUMENTS(text_slice(object->api_version, 0, slash)));
        buffer_append_byte(&key, ' ');
        report_write_name(&key, object);
        void **slot = table_slot(&seen, buffer_text(&key));
        const report_object *const *earlier = (const report_object *const *)*slot;
        if (earlier)
            diagnostics_add(
                diagnostics, SEVERITY_WARNING, POLICY_DUPLICATE,
                (rego_location){.file = object->file, .line = object->line},
                "%s is already defined at %s:%u: each is reviewed, and the inventory has the last",
                buffer_string(&key), (*earlier)->file, (*earlier)->line);
        *slot = (void *)item;
    }
    arena_free(&arena);
}

static void free_findings(review_report *part)
{
    free(part->violations.items);
    free(part->errors.items);
    part->violations = part->errors = (finding_vector){0};
}

static void free_worker(void *resource)
{
    scan_worker *worker = resource;
    free_findings(&worker->part);
    transcript_free(&worker->transcript);
    arena_free(&worker->arena);
}

static scan start_scan(rego_arena *arena, const policy_set *set, size_t worker_count,
                       const scan_options *options)
{
    scan s = {.set = set,
              .workers = ARENA_ZEROED(arena, scan_worker, worker_count),
              .worker_count = worker_count,
              .options = options,
              .start = calendar_now()};
    for (size_t i = 0; i < worker_count; i++) {
        scan_worker *worker = &s.workers[i];
        *arena_defer(arena, free_worker) = worker;
        worker->keeps_details = options->details;
        worker->part.tallies = ARENA_ZEROED(&worker->arena, report_tally, set->parts.rules.count);
    }
    return s;
}

static review_report merge_parts(rego_arena *arena, const scan *s, enforcement_point point)
{
    review_report report = {.set = s->set,
                            .point = point,
                            .time = s->start,
                            .group_label = s->options->group_label,
                            .tallies = ARENA_ZEROED(arena, report_tally, s->set->parts.rules.count)};
    size_t violation_count = 0;
    for (size_t i = 0; i < s->worker_count; i++)
        violation_count += s->workers[i].part.violations.count;
    VECTOR_RESERVE(arena, &report.violations, violation_count);
    for (size_t i = 0; i < s->worker_count; i++) {
        merge_part(arena, &report, &s->workers[i].part);
        free_findings(&s->workers[i].part);
    }
    if (s->options->narrowing) {
        report.namespaces = s->options->narrowing->namespaces;
        report.selector = s->options->narrowing->written_selector;
    }
    return report;
}

bool scan_corpus(rego_arena *arena, file_corpus *corpus, const scan_options *options, review_report *report,
                 rego_diagnostics *diagnostics)
{
    scan s = start_scan(arena, corpus->set, corpus->worker_count, options);
    s.corpus = corpus;
    bool complete = corpus_visit(corpus, &(corpus_pass){select_reviewed, review_document, &s}, diagnostics);
    *report = merge_parts(arena, &s, options->review.point);
    report_sort(report);
    warn_of_duplicates(report, diagnostics);
    return complete;
}

static void audit_object(void *context, const source_object *visited)
{
    const scan *s = context;
    scan_worker *worker = &s->workers[visited->worker];
    review_verdict verdict = visited->verdicts[0];
    bool is_hiding = hides_pods(s->set, &visited->subject, &verdict);
    bool is_worth_keeping = verdict.findings.count || is_hiding;
    VECTOR_EACH(outcome, &verdict.outcomes)
        is_worth_keeping |= outcome->lapse.function != NULL;
    report_object *object = NULL;
    if (is_worth_keeping) {
        object = keep_description(s, worker, visited->document, &visited->subject);
        object->hides_pods = is_hiding;
    }
    worker->part.object_count += !verdict.excluded;
    worker->part.excluded_count += verdict.excluded;
    unsigned unmet = unmet_needs(&visited->subject, POINT_AUDIT);
    keep_verdict(s, worker, object, &verdict, unmet);
    if (s->options->baseline)
        tell_baseline(s, visited->scratch,
                      scan_describe(visited->scratch, visited->document, &visited->subject), &verdict, unmet);
}

static int compare_names(const void *left, const void *right)
{
    return report_compare_objects(*(const report_object *const *)left, *(const report_object *const *)right);
}

/* A cluster's objects come in no order, so they are given one. */
static void order_by_name(review_report *report)
{
    qsort((void *)report->objects.items, report->objects.count, sizeof(const report_object *), compare_names);
    for (size_t i = 0; i < report->objects.count; i++)
        ((report_object *)report->objects.items[i])->order = i;
}

review_report scan_source(rego_arena *arena, audit_source *source, const policy_set *set,
                          const scan_options *options, source_progress *progress)
{
    scan s = start_scan(arena, set, source_worker_count(source), options);
    source_visit(source, &(source_pass){.sets = &set,
                                        .set_count = 1,
                                        .point = POINT_AUDIT,
                                        .admits = admits,
                                        .visit = audit_object,
                                        .progress = progress,
                                        .context = &s});
    review_report report = merge_parts(arena, &s, POINT_AUDIT);
    twins_merge(arena, &report);
    report.gaps = source_gaps(source);
    if (!report.namespaces.count)
        report.namespaces = source_namespaces(source);
    if (report.objects.count && !report.objects.items[0]->file)
        order_by_name(&report);
    report_sort(&report);
    return report;
}
