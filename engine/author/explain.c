#include "engine/author/explain.h"

#include "engine/audit/scan.h"
#include "engine/author/explain_idle.h"
#include "engine/author/explain_kyverno.h"
#include "engine/author/filled_in.h"
#include "engine/author/mutated.h"

#include <stdlib.h>
#include <strings.h>

enum { SHOWN_BYTES = 300, LABEL_WIDTH = 10, INDENTATION = 4 };

static void write_labels(rego_buffer *out, const char *whose, rego_value object)
{
    rego_value labels = value_field(value_field(object, "metadata"), "labels");
    buffer_format(out, value_count(labels) ? "%s has the labels " : "%s has no labels", whose);
    if (value_count(labels))
        recorder_write_value(out, labels, SHOWN_BYTES);
}

static void write_quoted(rego_buffer *out, const char *before, rego_text text)
{
    buffer_append_string(out, before);
    recorder_write_value(out, value_string(text), SHOWN_BYTES);
}

static void write_namespace_labels(rego_buffer *out, const finished_review *review, rego_value object)
{
    rego_text name = review->subject->namespace_name;
    rego_value found = inventory_namespace(review->inventory, name);
    if (type_is_namespace(object_type(object))) {
        write_labels(out, "this Namespace", object);
    } else if (name.length) {
        write_quoted(out, "the Namespace ", name);
        write_labels(out, "", found);
    } else {
        buffer_append_string(out, "the object names no namespace, so there are no labels to select");
    }
}

static void write_object_side(rego_buffer *out, const finished_review *review, const review_outcome *outcome)
{
    const review_subject *subject = review->subject;
    const review_target *target = outcome->target;
    rego_value object = value_is_defined(target->object) ? target->object : subject->old_object;
    group_version_kind type = target->implied_by ? target->implied_by->generated : subject->type;
    rego_text name = target->implied_by ? object_metadata(object, "name") : subject->name;
    switch (outcome->match) {
    case MISS_KINDS:
        write_quoted(out, "the object is of kind ", type.kind);
        write_quoted(out, " in the group ", type.group);
        if (policy_set_workload(review->set, type) && rule_is_about_pods(outcome->rule) &&
            !subject_is_manifest(subject))
            buffer_append_string(out, " (--expand-workloads would review its Pod)");
        break;
    case MISS_LABEL_SELECTOR:
        write_labels(out, "the object", object);
        break;
    case MISS_NAMESPACE_SELECTOR:
        write_namespace_labels(out, review, object);
        break;
    case MISS_NAME:
        write_quoted(out, "the object's name is ", name);
        break;
    case MISS_SOURCE:
        buffer_format(out, "the object is %s", target->implied_by ? "generated" : "an original");
        break;
    default:
        if (type_is_namespace(type))
            write_quoted(out, "the object is the Namespace ", name);
        else if (subject->namespace_name.length)
            write_quoted(out, "the object is in the namespace ", subject->namespace_name);
        else if (outcome->match == MISS_SCOPE && outcome->rule->scope.level == SCOPE_CLUSTER)
            buffer_append_string(out, "an object that names no namespace counts as namespaced, as in gator");
        else
            buffer_append_string(out, "the object names no namespace");
    }
}

static void write_native_side(rego_buffer *out, const review_outcome *outcome)
{
    const rule_scope *scope = &outcome->rule->scope;
    if (outcome->match == MISS_LABEL_SELECTOR || outcome->match == MISS_NAMESPACE_SELECTOR) {
        bool is_of_object = outcome->match == MISS_LABEL_SELECTOR;
        buffer_format(out, "%s is ", is_of_object ? "objectSelector" : "namespaceSelector");
        recorder_write_value(out, is_of_object ? scope->labels.written : scope->namespace_labels.written,
                             SHOWN_BYTES);
    } else {
        buffer_append_string(out, "resourceRules name other resources");
    }
}

void explain_miss(rego_buffer *out, const finished_review *review, const review_outcome *outcome)
{
    if (outcome->match == MISS_ENFORCEMENT_POINT) {
        buffer_format(out, "spec.scopedEnforcementActions has no action for %s",
                      enforcement_point_names[POINT_GATOR]);
        return;
    }
    if (outcome->match >= MISS_EXCLUDED_BY_CONFIG) {
        buffer_append_printable(
            out, text_of(outcome->skip_reason ? outcome->skip_reason : "the Config excludes the namespace"));
        return;
    }
    if (rule_is_native(outcome->rule)) {
        write_native_side(out, outcome);
    } else if (outcome->rule->owner->kind->is_kyvernos) {
        explain_kyverno_scope(out, outcome);
    } else {
        const char *field = match_result_name(outcome->match);
        buffer_format(out, "match.%s is ", field);
        recorder_write_value(out, value_field(value_at(outcome->rule->owner->object, "spec.match"), field),
                             SHOWN_BYTES);
    }
    buffer_append_string(out, ", and ");
    write_object_side(out, review, outcome);
}

bool explain_selects(const char *wanted, const policy_rule *rule)
{
    size_t length = strlen(rule->kind);
    if (wanted && !strncasecmp(wanted, rule->kind, length) && wanted[length] == '/')
        wanted += length + 1;
    return !wanted || !strcmp(wanted, rule->name) ||
           (rule->owner->kind->is_kyvernos && text_is(rule->owner->key, wanted));
}

static void write_label(rego_buffer *out, const explain_options *options, text_ink ink, const char *label,
                        const review_outcome *outcome)
{
    buffer_append_string(out, "  ");
    style_append(out, options->colour, ink, text_of(label));
    buffer_repeat(out, ' ', LABEL_WIDTH - strlen(label));
    style_append(out, options->colour, INK_CYAN, text_of(outcome->rule->name));
}

static void write_exemption(rego_buffer *out, const review_finding *finding)
{
    const policy_exemption *exemption = finding->exemption ? finding->exemption : finding->expired_exemption;
    if (exemption)
        style_append_line(out, "    %s: the exemption %s %s %s (%s: %s)",
                          finding->exemption ? "exempt" : "not exempt", exemption->resource.name,
                          finding->exemption ? "covers it until" : "would cover it, but ended at",
                          exemption->expires, exemption->owner, exemption->reason);
}

static void write_evaluated(rego_buffer *out, const finished_review *review, const review_outcome *outcome,
                            const explain_options *options)
{
    unsigned actions = 0;
    VECTOR_EACH(result, &review->verdict->findings)
        actions |= result->outcome == outcome && !result->exemption ? result->actions : 0;
    unsigned action = action_gravest(actions);
    if (outcome->kind == OUTCOME_VIOLATED && !actions)
        write_label(out, options, INK_YELLOW, "exempt", outcome);
    else if (outcome->kind == OUTCOME_VIOLATED)
        write_label(out, options, report_action_ink(action), action_name(action), outcome);
    else if (outcome->kind == OUTCOME_ERROR)
        write_label(out, options, INK_RED, "error", outcome);
    else if (outcome->kind == OUTCOME_SKIPPED)
        write_label(out, options, INK_DIM, "skipped", outcome);
    else
        write_label(out, options, INK_GREEN, "pass", outcome);
    buffer_format(out, " (%s)\n", outcome->rule->kind);
    if (outcome->kind == OUTCOME_SKIPPED)
        style_append_line(out, "    %s", outcome->skip_reason);
    VECTOR_EACH(result, &review->verdict->findings) {
        if (result->outcome != outcome)
            continue;
        buffer_format(out, "    %s", result->is_error ? "" : "message: ");
        buffer_append_printable(out, result->message);
        buffer_append_string(out, result->excused ? " (excused: the old object had it too)\n" : "\n");
        write_exemption(out, result);
    }
    if (outcome->rule->owner->kind->is_kyvernos)
        explain_kyverno_reasons(out, review, outcome, options->show_secrets);
    else
        transcript_write_reasons(out, review->transcript, outcome, INDENTATION);
    style_append_lines(out, "    printed: ", transcript_printed(review->transcript, outcome));
}

/* With what its language has to say, if that found the miss. */
static void explain_miss_in_full(rego_buffer *out, const finished_review *review,
                                 const review_outcome *outcome)
{
    explain_miss(out, review, outcome);
    buffer_append_byte(out, '\n');
    if (outcome->match == MISS_IN_RULE)
        transcript_write_reasons(out, review->transcript, outcome, INDENTATION);
}

/* Constraints that miss for the same reason share their lines. */
static void write_misses(rego_buffer *out, const finished_review *review, const review_target *target,
                         const explain_options *options)
{
    const review_outcome *outcomes = review->verdict->outcomes.items;
    size_t count = review->verdict->outcomes.count;
    rego_buffer *reasons = ARENA_ZEROED(out->arena, rego_buffer, count);
    for (size_t i = 0; i < count; i++) {
        reasons[i].arena = out->arena;
        if (outcomes[i].target == target && outcomes[i].kind == OUTCOME_NOT_MATCHED &&
            explain_selects(options->rule, outcomes[i].rule))
            explain_miss_in_full(&reasons[i], review, &outcomes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!reasons[i].length)
            continue;
        write_label(out, options, INK_DIM, explain_kyverno_skips(&outcomes[i]) ? "skipped" : "no match",
                    &outcomes[i]);
        for (size_t other = i + 1; other < count; other++) {
            if (!text_equal(buffer_text(&reasons[other]), buffer_text(&reasons[i])))
                continue;
            reasons[other].length = 0;
            buffer_append_string(out, ", ");
            style_append(out, options->colour, INK_CYAN, text_of(outcomes[other].rule->name));
        }
        buffer_format(out, "\n    %s", buffer_string(&reasons[i]));
    }
}

static void write_implied(rego_buffer *out, const review_target *target, bool colour)
{
    const char *heading = arena_format(
        out->arena, "it implies the %.*s %.*s, by %s", TEXT_ARGUMENTS(target->implied_by->generated.kind),
        TEXT_ARGUMENTS(object_metadata(target->object, "name")), target->implied_by->resource.name);
    style_append(out, colour, INK_BOLD, text_of(heading));
    buffer_append_byte(out, '\n');
}

void explain_review(rego_buffer *out, const finished_review *review, const explain_options *options)
{
    const review_outcome *outcomes = review->verdict->outcomes.items;
    size_t count = review->verdict->outcomes.count;
    for (size_t i = 0; i < count; i++) {
        const review_outcome *outcome = &outcomes[i];
        if (outcome->target->implied_by && (!i || outcome[-1].target != outcome->target))
            write_implied(out, outcome->target, options->colour);
        bool is_wanted = outcome->kind != OUTCOME_NOT_MATCHED &&
                         !(options->without_findings && outcome->kind >= OUTCOME_VIOLATED);
        if (is_wanted && explain_selects(options->rule, outcome->rule))
            write_evaluated(out, review, outcome, options);
        if (i + 1 == count || outcome[1].target != outcome->target)
            write_misses(out, review, outcome->target, options);
    }
}

typedef struct {
    uint64_t order;
    rego_text text;
} explanation;

typedef struct {
    rego_arena arena;
    review_transcript transcript;
    VECTOR(explanation) explanations;
    explain_totals totals;
    idle_tally idle;
} explain_worker;

typedef struct {
    const file_corpus *corpus;
    const char *object;
    const explain_options *options;
    const policy_rule *only;
    explain_worker *workers;
} explain_pass;

static bool selects_object(rego_arena *arena, const char *wanted, const report_object *object)
{
    const char *slash = strchr(wanted, '/');
    if (!slash || !text_equal_ignoring_case((rego_text){wanted, (size_t)(slash - wanted)}, object->kind))
        return false;
    rego_buffer full_name = {.arena = arena};
    report_write_name(&full_name, object);
    return text_is(object->name, slash + 1) || text_is(buffer_text(&full_name), slash + 1);
}

/* Returns whether there are any. */
static bool count_findings(explain_totals *totals, const review_verdict *verdict, const char *wanted)
{
    bool found = false;
    VECTOR_EACH(result, &verdict->findings) {
        if (!explain_selects(wanted, result->rule))
            continue;
        found = true;
        totals->undecided |= result->is_error;
        totals->denied |= !result->is_error && (result->actions & ACTION_DENY);
    }
    return found;
}

static const char *explain_document(void *context, size_t number, rego_arena *scratch,
                                    const rego_document *document)
{
    const explain_pass *pass = context;
    explain_worker *worker = &pass->workers[number];
    review_subject subject;
    const char *error = corpus_subject(pass->corpus, scratch, document->value, &subject);
    if (error)
        return error;
    const report_object *object = scan_describe(scratch, document, &subject);
    if (pass->object && !selects_object(scratch, pass->object, object))
        return NULL;
    SCRATCH_ARENA(remarks);
    review_options options = {.point = POINT_GATOR,
                              .remarks = remarks,
                              .invent_namespaces = true,
                              .as_written = !pass->corpus->destination,
                              .tolerated_actions = ~(unsigned)ACTION_DENY,
                              .now = pass->options->now,
                              .every_rule = true,
                              .only = pass->only,
                              .show_secrets = pass->options->show_secrets};
    transcript_start(&worker->transcript, &options);
    const file_corpus *corpus = pass->corpus;
    review_verdict verdict = engine_review_fetching(corpus->set, corpus->inventory, scratch, &subject,
                                                    &options, corpus_fetcher(corpus));
    if (verdict.failures.count)
        return mutation_describe_failure(scratch, verdict.failures.items);

    /* The policies are reviewed too, but that is news only when they are asked about or at fault. */
    bool has_findings = count_findings(&worker->totals, &verdict, pass->options->rule);
    if (object->is_policy && !pass->object && !has_findings)
        return NULL;
    worker->totals.object_count++;
    rego_buffer body = {.arena = scratch};
    if (verdict.excluded)
        buffer_append_string(&body, "  the Config excludes its namespace, so nothing reviews it\n");
    finished_review review = {corpus->set, corpus->inventory, &subject, &verdict, &worker->transcript};
    explain_review(&body, &review, pass->options);
    idle_tally_add(&worker->idle, &review);
    if (!body.length)
        return NULL;
    rego_buffer text = {.arena = scratch};
    style_append(&text, pass->options->colour, INK_BOLD,
                 text_of(arena_format(scratch, "%s:%u: %s", object->file, object->line,
                                      report_object_title(scratch, object))));
    buffer_append_byte(&text, '\n');
    if (subject_is_manifest(&subject) && !pass->options->without_findings)
        filled_in_write(&text, &subject, pass->options->show_secrets);
    if (verdict.mutation && !pass->options->without_findings)
        mutated_write(&text, verdict.mutation, pass->options->show_secrets);
    buffer_format(&text, "%s\n", buffer_string(&body));
    VECTOR_PUSH(&worker->arena, &worker->explanations,
                {document->order, text_copy(&worker->arena, buffer_text(&text))});
    return NULL;
}

static int compare_explanations(const void *left, const void *right)
{
    uint64_t first = ((const explanation *)left)->order;
    uint64_t second = ((const explanation *)right)->order;
    return (first > second) - (first < second);
}

/* NULL unless just one is wanted. */
static const policy_rule *find_only(const policy_set *set, const char *wanted)
{
    const policy_rule *found = NULL;
    VECTOR_EACH(rule, &set->parts.rules) {
        if (!explain_selects(wanted, *rule))
            continue;
        if (found)
            return NULL;
        found = *rule;
    }
    return found;
}

bool explain_corpus(file_corpus *corpus, const char *object, const explain_options *options,
                    void (*drain)(rego_text text), explain_totals *totals, rego_diagnostics *diagnostics)
{
    explain_pass pass = {corpus, object, options, find_only(corpus->set, options->rule),
                         heap_allocate(corpus->worker_count, sizeof(explain_worker))};
    for (size_t i = 0; i < corpus->worker_count; i++)
        pass.workers[i].idle.arena = &pass.workers[i].arena;
    bool complete =
        corpus_visit(corpus, &(corpus_pass){.visit = explain_document, .context = &pass}, diagnostics);
    explain_worker *first = pass.workers;
    explain_worker *end = first + corpus->worker_count;
    *totals = first->totals;
    for (const explain_worker *worker = first + 1; worker < end; worker++) {
        VECTOR_EACH(item, &worker->explanations)
            VECTOR_PUSH(&first->arena, &first->explanations, *item);
        idle_tally_merge(&first->idle, &worker->idle);
        totals->object_count += worker->totals.object_count;
        totals->denied |= worker->totals.denied;
        totals->undecided |= worker->totals.undecided;
    }
    if (first->explanations.count)
        qsort(first->explanations.items, first->explanations.count, sizeof(explanation),
              compare_explanations);
    VECTOR_EACH(item, &first->explanations)
        drain(item->text);
    rego_buffer idle = {.arena = &first->arena};
    idle_tally_write(&idle, &first->idle, corpus->set, options);
    if (idle.length)
        drain(buffer_text(&idle));
    for (explain_worker *worker = first; worker < end; worker++) {
        transcript_free(&worker->transcript);
        arena_free(&worker->arena);
    }
    free(pass.workers);
    return complete;
}
