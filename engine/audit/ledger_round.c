/* Reviewing a round's entries, on all cores. Each task writes only its own entry. */
#include "engine/audit/ledger_private.h"
#include "engine/providers/providers.h"

#include <stdlib.h>

/* A thread pays for its start with about this many reviews. */
enum { REVIEWS_PER_THREAD = 16 };

typedef VECTOR(kept_finding) kept_findings;

struct round_worker {
    rego_arena scratch, remarks;
    rego_arena keys;         /* It lasts for the round. */
    review_inquiry *inquiry; /* NULL unless the policies ask Providers or an API server. */
};

static uint64_t identify(const review_finding *result)
{
    const policy_exemption *exemption = result->exemption;
    rego_value parts[] = {value_string(text_of(result->rule->kind)),
                          value_string(result->rule->help),
                          value_string(text_of(exemption ? exemption->resource.name : "")),
                          value_string(text_of(exemption ? exemption->owner : "")),
                          value_integer(exemption ? exemption->end : 0),
                          value_string(text_of(result->rule->name)),
                          value_integer(result->stated_action),
                          value_integer(result->actions),
                          value_string(result->message),
                          value_boolean(result->is_error),
                          result->is_error ? value_null() : result->details};
    return value_hash(value_array(parts, COUNT_OF(parts)));
}

static int compare_identities(const void *left_item, const void *right_item)
{
    uint64_t left = ((const kept_finding *)left_item)->identity;
    uint64_t right = ((const kept_finding *)right_item)->identity;
    return (left > right) - (left < right);
}

static bool has_finding(const ledger_entry *entry, const kept_finding *finding)
{
    return entry && entry->finding_count &&
           bsearch(finding, entry->findings, entry->finding_count, sizeof *finding, compare_identities);
}

static void take_verdict(audit_ledger *ledger, rego_arena *arena, const ledger_task *task,
                         const review_subject *subject, review_verdict verdict, kept_findings *findings)
{
    ledger_entry *entry = task->entry;
    VECTOR_EACH(result, &verdict.findings) {
        kept_finding finding = {finding_detach(*result), identify(result)};
        bool twin_has_it = has_finding(task->twin, &finding);
        bool is_new = !has_finding(entry, &finding) && !twin_has_it;
        if (ledger->options.found && !(task->is_second && twin_has_it))
            ledger->options.found(ledger->options.context, subject, result, is_new, task->in_pass);
        VECTOR_PUSH(arena, findings, finding);
    }
}

static kept_finding *pack_findings(kept_findings *findings)
{
    qsort(findings->items, findings->count, sizeof *findings->items, compare_identities);
    size_t size = findings->count * sizeof *findings->items;
    VECTOR_EACH(kept, findings)
        size += kept->finding.message.length;
    kept_finding *block = heap_allocate(1, size);
    packing_cursor cursor = packing_start(block + findings->count, (packing_size){0});
    for (size_t i = 0; i < findings->count; i++) {
        block[i] = findings->items[i];
        block[i].finding.message = packing_copy_text(block[i].finding.message, &cursor);
    }
    return block;
}

static void replace_findings(audit_ledger *ledger, ledger_entry *entry, kept_findings *findings)
{
    kept_finding *block = findings->count ? pack_findings(findings) : NULL;
    bool same = findings->count == entry->finding_count;
    for (size_t i = 0; same && block && i < findings->count; i++)
        same = block[i].identity == entry->findings[i].identity;
    free(entry->findings);
    entry->findings = block;
    entry->finding_count = findings->count;
    ledger->generation += !same;
}

static review_verdict review(const ledger_round *round, struct round_worker *worker, const ledger_task *task,
                             const review_subject *subject, lookup_notes *lookups)
{
    const audit_ledger *ledger = round->ledger;
    audit_basis basis = ledger->basis;
    if (!task->whole && !task->causes)
        return (review_verdict){0};
    review_options options = {.point = POINT_AUDIT,
                              .overruns = ledger->overruns,
                              .now = basis.now,
                              .abandoned = ledger->options.abandoned,
                              .inquiry = worker->inquiry,
                              .remarks = ledger->options.keeps_remarks ? &worker->remarks : NULL,
                              .lookups = lookups,
                              .rule_flags = task->whole ? NULL : round->causes,
                              .wanted_flags = task->causes};
    return engine_review(basis.set, basis.inventory, &worker->scratch, subject, &options);
}

/* A partial review only adds to what the entry depends on. */
static void note_reads(ledger_task *task, const review_verdict *verdict, lookup_notes *lookups)
{
    ledger_entry *entry = task->entry;
    if (task->whole)
        entry->reads_inventory = entry->varies = false;
    VECTOR_EACH(outcome, &verdict->outcomes) {
        const rule_reads *reads = &outcome->rule->reads;
        bool has_run = outcome_applies(outcome) || outcome->match == MISS_IN_RULE;
        bool has_scanned = outcome->read_data || outcome->has_error;
        entry->varies |= has_run && (reads->clock || reads->providers || reads->api_paths);
        entry->reads_inventory |= has_scanned || outcome->used_index;
        if (has_scanned)
            VECTOR_PUSH(lookups->arena, &lookups->hashes, key_of_scan(outcome->rule));
    }
    task->keys = lookups->hashes;
}

static bool is_retained(const ledger_round *round, const ledger_task *task, const policy_rule *rule)
{
    return !task->whole && staleness_spares(round->ledger->basis.set, rule) &&
           !(causes_of(round, rule) & task->causes);
}

static void keep_remarks(const ledger_round *round, rego_arena *arena, const ledger_task *task,
                         const review_verdict *verdict)
{
    remarks_vector remarks = {0};
    VECTOR_EACH(kept, &task->entry->remarks)
        if (is_retained(round, task, kept->rule))
            VECTOR_PUSH(arena, &remarks, *kept);
    remarks_gather(arena, verdict, &remarks);
    round->ledger->remarks_generation += remarks_replace(&task->entry->remarks, &remarks);
}

static void keep_verdict(const ledger_round *round, rego_arena *arena, const ledger_task *task,
                         const review_subject *subject, const review_verdict *verdict)
{
    audit_ledger *ledger = round->ledger;
    ledger_entry *entry = task->entry;
    kept_findings findings = {0};
    for (size_t i = 0; i < entry->finding_count; i++)
        if (is_retained(round, task, entry->findings[i].finding.rule))
            VECTOR_PUSH(arena, &findings, entry->findings[i]);
    take_verdict(ledger, arena, task, subject, *verdict, &findings);
    ledger->reviews += task->whole || task->causes;
    replace_findings(ledger, entry, &findings);
    if (ledger->options.keeps_remarks)
        keep_remarks(round, arena, task, verdict);
}

static bool is_abandoned(const audit_ledger *ledger)
{
    return ledger->options.abandoned && *ledger->options.abandoned;
}

static void do_task(void *context, size_t number, size_t index)
{
    const ledger_round *round = context;
    ledger_task *task = &round->tasks.items[index];
    if (task->is_done || task->is_second != round->runs_seconds || is_abandoned(round->ledger))
        return;
    struct round_worker *worker = &round->workers[number];
    review_subject subject = subject_of_object(&worker->scratch, task->entry->object->value);
    subject.plural = text_of(task->entry->plural);
    lookup_notes lookups = {.arena = &worker->keys};
    review_verdict verdict = review(round, worker, task, &subject, &lookups);
    task->is_done = !is_abandoned(round->ledger) && !(verdict.is_waiting && round->may_wait);
    if (task->is_done) {
        note_reads(task, &verdict, &lookups);
        keep_verdict(round, &worker->scratch, task, &subject, &verdict);
    }
    arena_reset(&worker->scratch);
    arena_reset(&worker->remarks);
}

static void do_tasks(ledger_round *round, size_t worker_count)
{
    for (int fetches = 0, has_asked = true; has_asked; fetches++) {
        round->may_wait = fetches < REVIEW_MOST_FETCHES;
        budget_status status = parallel_for(worker_count, round->tasks.count, do_task, round);
        if (status != BUDGET_OK)
            budget_fail(status);
        has_asked = false;
        for (size_t i = 0; i < worker_count && round->may_wait; i++) {
            review_inquiry *inquiry = round->workers[i].inquiry;
            if (inquiry && (inquiry_awaits(inquiry, ASK_PROVIDER) || inquiry_awaits(inquiry, ASK_PATH))) {
                inquiry_fetch(inquiry, 0);
                has_asked = true;
            }
        }
    }
}

static review_inquiry *start_inquiry(audit_ledger *ledger, rego_arena *arena)
{
    if (!ledger->answers.answer)
        ledger->answers = remembered_answers(&ledger->answers_arena, ledger->options.providers);
    review_fetcher fetcher = fetcher_new(NULL, ledger->answers);
    fetcher.sources[ASK_PATH] = fetcher_new(ledger->options.client, ledger->answers).sources[ASK_PATH];
    return inquiry_new(arena, &fetcher);
}

void ledger_forget_answers(audit_ledger *ledger)
{
    ledger->answers = (answer_source){0};
    arena_free(&ledger->answers_arena);
}

void ledger_finish_round(ledger_round *round)
{
    audit_ledger *ledger = round->ledger;
    SCRATCH_ARENA(owner);
    arena_adopt(owner, &round->arena);
    size_t count = 1;
    if (round->tasks.count > REVIEWS_PER_THREAD)
        count = size_min(thread_core_count(), round->tasks.count / REVIEWS_PER_THREAD);
    round->workers = ARENA_ZEROED(owner, struct round_worker, count);
    for (size_t i = 0; i < count && round->tasks.count; i++) {
        arena_adopt(owner, &round->workers[i].scratch);
        arena_adopt(owner, &round->workers[i].remarks);
        arena_adopt(owner, &round->workers[i].keys);
        const policy_set *set = ledger->basis.set;
        round->workers[i].inquiry =
            set->asks_providers || set->asks_api_paths ? start_inquiry(ledger, owner) : NULL;
    }
    bool has_seconds = false;
    VECTOR_EACH(task, &round->tasks) {
        task->twin = ledger_find_twin(ledger, task->entry->object);
        task->is_second = task->twin && object_type(task->entry->object->value).group.length;
        has_seconds |= task->is_second;
    }
    do_tasks(round, count);
    round->runs_seconds = true;
    if (has_seconds)
        do_tasks(round, count);
    VECTOR_EACH(task, &round->tasks) {
        if (task->whole)
            readers_forget(&ledger->readers, &task->entry->reader);
        readers_add(&ledger->readers, &task->entry->reader, &task->keys);
    }
}
