#include "engine/audit/ledger.h"

#include "engine/audit/scan.h"
#include "engine/audit/staleness.h"
#include "engine/audit/twins.h"
#include "engine/providers/providers.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A thread pays for its start with about this many reviews. */
enum { REVIEWS_PER_THREAD = 16 };

typedef struct {
    review_finding finding;
    uint64_t identity; /* Of all that makes it the same finding, even once its rule is replaced. */
} kept_finding;

typedef VECTOR(kept_finding) kept_findings;

typedef struct ledger_entry {
    kube_object *object;
    const char *plural;     /* Its shelf's. */
    kept_finding *findings; /* One block, with their messages after them. Sorted by identity. */
    size_t finding_count;
    object_remarks remarks;
    bool reads_inventory;
    bool changed;
    bool awaits_pass;
    TAILQ_ENTRY(ledger_entry) in_queue;
} ledger_entry;

TAILQ_HEAD(entry_queue, ledger_entry);

/* The objects of one type in one namespace, which a change in policy concerns alike. Never empty. */
typedef struct {
    rego_table entries; /* By name. */
    char *plural;
} ledger_shelf;

struct audit_ledger {
    ledger_options options;
    audit_basis basis;     /* Of the findings. */
    atomic_uint *overruns; /* One for each of its rules: see review_options. */
    rego_table shelves;
    rego_buffer key;

    rego_arena answers_arena;
    answer_source answers; /* The options' Providers, with a memory. Zeroed until it is needed. */
    bool is_in_pass;

    /* An entry is in the first if it has changed, and otherwise in the second if it awaits the pass. */
    struct entry_queue changed;
    struct entry_queue awaiting;

    size_t object_count;
    _Atomic uint64_t reviews;
    _Atomic uint64_t generation;
    _Atomic uint64_t remarks_generation;
};

/* Objects. */

static rego_text shelf_key_in(audit_ledger *ledger, const kube_object *object, rego_text api_version)
{
    rego_text parts[] = {api_version, value_text_at(object->value, "kind"), object->namespace};
    ledger->key.length = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append(&ledger->key, parts[i]);
        buffer_append_byte(&ledger->key, '\0');
    }
    return buffer_text(&ledger->key);
}

static rego_text shelf_key(audit_ledger *ledger, const kube_object *object)
{
    return shelf_key_in(ledger, object, value_text_at(object->value, "apiVersion"));
}

/* The same object as another API group serves it, or NULL. */
static const ledger_entry *find_twin(audit_ledger *ledger, const kube_object *object)
{
    rego_text api_version = twins_other_version(object_type(object->value));
    const ledger_shelf *shelf =
        api_version.length ? table_get(&ledger->shelves, shelf_key_in(ledger, object, api_version)) : NULL;
    const ledger_entry *twin = shelf ? table_get(&shelf->entries, object->name) : NULL;
    return twin && text_equal(twin->object->uid, object->uid) ? twin : NULL;
}

static void leave_queue(audit_ledger *ledger, ledger_entry *entry)
{
    if (entry->changed)
        TAILQ_REMOVE(&ledger->changed, entry, in_queue);
    else if (entry->awaits_pass)
        TAILQ_REMOVE(&ledger->awaiting, entry, in_queue);
}

static void mark_changed(audit_ledger *ledger, ledger_entry *entry)
{
    leave_queue(ledger, entry);
    entry->changed = true;
    TAILQ_INSERT_TAIL(&ledger->changed, entry, in_queue);
}

void ledger_put(audit_ledger *ledger, kube_object *object, const char *plural)
{
    void **slot = table_slot(&ledger->shelves, shelf_key(ledger, object));
    ledger_shelf *shelf = *slot;
    if (!shelf) {
        shelf = *slot = heap_allocate(1, sizeof *shelf);
        shelf->plural = heap_string(plural);
    }
    slot = table_slot(&shelf->entries, object->name);
    if (!*slot) {
        *slot = heap_allocate(1, sizeof(ledger_entry));
        ledger->object_count++;
    }
    ledger_entry *entry = *slot;
    entry->plural = shelf->plural;
    kube_object *before = entry->object;
    entry->remarks.object = entry->object = kube_object_retain(object);
    if (!before || !value_equal(before->value, object->value))
        mark_changed(ledger, entry);
    ledger->generation += before && entry->finding_count && !text_equal(before->uid, object->uid);
    kube_object_release(before);
}

static void free_entry(ledger_entry *entry)
{
    kube_object_release(entry->object);
    free(entry->findings);
    free(entry->remarks.items);
    free(entry);
}

static void free_shelf(ledger_shelf *shelf)
{
    TABLE_EACH(item, &shelf->entries)
        free_entry(item->value);
    table_free(&shelf->entries);
    free(shelf->plural);
    free(shelf);
}

void ledger_remove(audit_ledger *ledger, const kube_object *object)
{
    rego_text key = shelf_key(ledger, object);
    ledger_shelf *shelf = table_get(&ledger->shelves, key);
    ledger_entry *entry = shelf ? table_remove(&shelf->entries, object->name) : NULL;
    if (!entry)
        return;
    leave_queue(ledger, entry);
    ledger->object_count--;
    ledger->generation += entry->finding_count > 0;
    ledger->remarks_generation += entry->remarks.count > 0;
    free_entry(entry);
    if (!shelf->entries.count)
        free_shelf(table_remove(&ledger->shelves, key));
}

/* Reviewing. Each task writes only its own entry. */

typedef struct {
    ledger_entry *entry;
    bool whole;
    bool in_pass;
    unsigned causes; /* Of a partial review: only the rules that one of these causes touches run again. */
    const ledger_entry *twin;
    bool is_done;
    bool is_second; /* It runs once its twin's task, if any, has ended. */
} ledger_task;

typedef struct {
    const policy_rule *rule;
    unsigned causes;
} suspect;

typedef struct {
    audit_ledger *ledger;
    rego_arena arena;
    VECTOR(ledger_task) tasks;
    VECTOR(suspect) suspects;
    struct round_worker {
        rego_arena scratch, remarks;
        review_inquiry *inquiry; /* NULL unless the policies ask Providers or an API server. */
    } * workers;
    bool runs_seconds;
    bool may_wait; /* A task whose review lacks an answer is left for after the next fetch. */
} ledger_round;

static uint64_t identify(const review_finding *result)
{
    rego_value parts[] = {value_string(text_of(result->rule->kind)),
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
    VECTOR_EACH(outcome, &verdict.outcomes)
        entry->reads_inventory |= outcome->read_data || outcome->has_error;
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

static bool runs_again(const ledger_round *round, const ledger_task *task, const policy_rule *rule)
{
    VECTOR_EACH(each, &round->suspects)
        if (each->rule == rule)
            return each->causes & task->causes;
    return false;
}

typedef VECTOR(review_verdict) verdict_vector;

/* One verdict for a whole review, and otherwise one for each rule that runs again. */
static verdict_vector review(const ledger_round *round, struct round_worker *worker, const ledger_task *task,
                             const review_subject *subject)
{
    const audit_ledger *ledger = round->ledger;
    audit_basis basis = ledger->basis;
    rego_arena *arena = &worker->scratch;
    review_options options = {.point = POINT_AUDIT,
                              .overruns = ledger->overruns,
                              .abandoned = ledger->options.abandoned,
                              .inquiry = worker->inquiry,
                              .remarks = ledger->options.keeps_remarks ? &worker->remarks : NULL};
    verdict_vector verdicts = {0};
    if (task->whole)
        VECTOR_PUSH(arena, &verdicts, engine_review(basis.set, basis.inventory, arena, subject, &options));
    VECTOR_EACH(each, &round->suspects) {
        options.only = each->rule;
        if ((each->causes & task->causes) && policy_set_reaches(basis.set, each->rule, subject->type))
            VECTOR_PUSH(arena, &verdicts,
                        engine_review(basis.set, basis.inventory, arena, subject, &options));
    }
    return verdicts;
}

static bool is_retained(const ledger_round *round, const ledger_task *task, const policy_rule *rule)
{
    return !task->whole && staleness_spares(round->ledger->basis.set, rule) && !runs_again(round, task, rule);
}

static void keep_remarks(const ledger_round *round, rego_arena *arena, const ledger_task *task,
                         const verdict_vector *verdicts)
{
    remarks_vector remarks = {0};
    VECTOR_EACH(kept, &task->entry->remarks)
        if (is_retained(round, task, kept->rule))
            VECTOR_PUSH(arena, &remarks, *kept);
    VECTOR_EACH(verdict, verdicts)
        remarks_gather(arena, verdict, &remarks);
    round->ledger->remarks_generation += remarks_replace(&task->entry->remarks, &remarks);
}

static void keep_verdicts(const ledger_round *round, rego_arena *arena, const ledger_task *task,
                          const review_subject *subject, const verdict_vector *verdicts)
{
    audit_ledger *ledger = round->ledger;
    ledger_entry *entry = task->entry;
    kept_findings findings = {0};
    entry->reads_inventory &= !task->whole;
    for (size_t i = 0; i < entry->finding_count; i++)
        if (is_retained(round, task, entry->findings[i].finding.rule))
            VECTOR_PUSH(arena, &findings, entry->findings[i]);
    VECTOR_EACH(verdict, verdicts)
        take_verdict(ledger, arena, task, subject, *verdict, &findings);
    ledger->reviews += task->whole || task->causes;
    replace_findings(ledger, entry, &findings);
    if (ledger->options.keeps_remarks)
        keep_remarks(round, arena, task, verdicts);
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
    verdict_vector verdicts = review(round, worker, task, &subject);
    task->is_done = !is_abandoned(round->ledger);
    VECTOR_EACH(verdict, &verdicts)
        task->is_done &= !(verdict->is_waiting && round->may_wait);
    if (task->is_done)
        keep_verdicts(round, &worker->scratch, task, &subject, &verdicts);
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

static void forget_answers(audit_ledger *ledger)
{
    ledger->answers = (answer_source){0};
    arena_free(&ledger->answers_arena);
}

static void finish_round(ledger_round *round)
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
        const policy_set *set = ledger->basis.set;
        round->workers[i].inquiry =
            set->asks_providers || set->asks_api_paths ? start_inquiry(ledger, owner) : NULL;
    }
    bool has_seconds = false;
    VECTOR_EACH(task, &round->tasks) {
        task->twin = find_twin(ledger, task->entry->object);
        task->is_second = task->twin && object_type(task->entry->object->value).group.length;
        has_seconds |= task->is_second;
    }
    do_tasks(round, count);
    round->runs_seconds = true;
    if (has_seconds)
        do_tasks(round, count);
}

static void take_from_queue(ledger_round *round, struct entry_queue *queue, size_t most)
{
    for (ledger_entry *entry = TAILQ_FIRST(queue); entry && most--; entry = TAILQ_FIRST(queue)) {
        TAILQ_REMOVE(queue, entry, in_queue);
        VECTOR_PUSH(&round->arena, &round->tasks,
                    {.entry = entry, .whole = true, .in_pass = entry->awaits_pass});
        entry->changed = entry->awaits_pass = false;
    }
}

/* Finding what a change concerns. */

static bool has_stale_finding(const ledger_entry *entry, const policy_set *set)
{
    for (size_t i = 0; i < entry->finding_count; i++)
        if (!staleness_spares(set, entry->findings[i].finding.rule))
            return true;
    VECTOR_EACH(kept, &entry->remarks)
        if (!staleness_spares(set, kept->rule))
            return true;
    return false;
}

static void search_shelf(ledger_round *round, audit_basis before, const ledger_shelf *shelf)
{
    audit_basis after = round->ledger->basis;
    const kube_object *sample = ((const ledger_entry *)table_next(&shelf->entries, NULL)->value)->object;
    group_version_kind type = object_type(sample->value);
    unsigned possible =
        CAUSE_RULE | CAUSE_INVENTORY | staleness_of_namespace(before, after, sample->namespace);
    unsigned causes = 0;
    VECTOR_EACH(each, &round->suspects)
        if ((each->causes & possible & ~causes) && policy_set_reaches(after.set, each->rule, type))
            causes |= each->causes & possible;
    if (!causes && before.set == after.set)
        return;
    TABLE_EACH(item, &shelf->entries) {
        ledger_entry *entry = item->value;
        unsigned own = entry->reads_inventory ? causes : causes & ~(unsigned)CAUSE_INVENTORY;
        if (!entry->changed && (own || has_stale_finding(entry, after.set)))
            VECTOR_PUSH(&round->arena, &round->tasks, {.entry = entry, .causes = own});
    }
}

static void search_shelves(ledger_round *round, audit_basis before)
{
    audit_ledger *ledger = round->ledger;
    if (staleness_is_total(before.set, ledger->basis.set)) {
        TABLE_EACH(shelf, &ledger->shelves)
            TABLE_EACH(item, &((ledger_shelf *)shelf->value)->entries)
                mark_changed(ledger, item->value);
        return;
    }
    VECTOR_EACH(rule, &ledger->basis.set->parts.rules) {
        unsigned causes = staleness_of_rule(before, ledger->basis, *rule);
        if (causes)
            VECTOR_PUSH(&round->arena, &round->suspects, {*rule, causes});
    }
    TABLE_EACH(shelf, &ledger->shelves)
        search_shelf(round, before, shelf->value);
}

static void release_basis(audit_basis basis)
{
    policy_set_release(basis.set);
    inventory_release(basis.inventory);
}

/* Both sets are in the same order. */
static void carry_overruns(audit_ledger *ledger, const policy_set *before, const policy_set *after)
{
    atomic_uint *overruns = heap_allocate(after->parts.rules.count, sizeof *overruns);
    for (size_t old = 0, fresh = 0;
         before && old < before->parts.rules.count && fresh < after->parts.rules.count;) {
        const policy_rule *was = before->parts.rules.items[old];
        const policy_rule *is = after->parts.rules.items[fresh];
        if (was == is)
            overruns[fresh] = ledger->overruns[old];
        int order = rule_compare(was, is);
        old += order <= 0;
        fresh += order >= 0;
    }
    free(ledger->overruns);
    ledger->overruns = overruns;
}

void ledger_settle(audit_ledger *ledger, const policy_set *set, const review_inventory *inventory)
{
    audit_basis before = ledger->basis;
    policy_set_retain(set);
    inventory_retain(inventory);
    ledger->basis = (audit_basis){set, inventory};
    if (before.set != set)
        carry_overruns(ledger, before.set, set);
    ledger_round round = {.ledger = ledger};
    if (before.set && (before.set != set || before.inventory != inventory))
        search_shelves(&round, before);
    take_from_queue(&round, &ledger->changed, SIZE_MAX);
    finish_round(&round);
    if (!ledger->is_in_pass)
        forget_answers(ledger);
    release_basis(before);
}

void ledger_begin_pass(audit_ledger *ledger)
{
    ledger->is_in_pass = true;
    /* A rule that overruns no more gets its time back, pass by pass. */
    for (size_t i = 0; ledger->basis.set && i < ledger->basis.set->parts.rules.count; i++)
        ledger->overruns[i] -= ledger->overruns[i] > 0;
    TABLE_EACH(shelf, &ledger->shelves)
        TABLE_EACH(item, &((ledger_shelf *)shelf->value)->entries) {
            ledger_entry *entry = item->value;
            if (!entry->changed && !entry->awaits_pass)
                TAILQ_INSERT_TAIL(&ledger->awaiting, entry, in_queue);
            entry->awaits_pass = true;
        }
}

bool ledger_continue_pass(audit_ledger *ledger, size_t object_count)
{
    ledger_round round = {.ledger = ledger};
    take_from_queue(&round, &ledger->awaiting, object_count);
    finish_round(&round);
    ledger->is_in_pass = !TAILQ_EMPTY(&ledger->awaiting);
    if (!ledger->is_in_pass)
        forget_answers(ledger);
    return !ledger->is_in_pass;
}

/* The whole. */

static void report_entry(rego_arena *arena, review_report *report, const ledger_entry *entry)
{
    rego_value value = entry->object->value;
    review_subject subject = {.object = value, .type = object_type(value), .name = entry->object->name};
    const report_object *object = scan_describe(arena, &(rego_document){.value = value}, &subject);
    for (size_t i = 0; i < entry->finding_count; i++) {
        review_finding finding = entry->findings[i].finding;
        finding.object = object;
        finding_vector *findings = finding.is_error ? &report->errors : &report->violations;
        VECTOR_PUSH(arena, findings, finding);
    }
}

review_report ledger_report(const audit_ledger *ledger, rego_arena *arena)
{
    review_report report = {
        .set = ledger->basis.set, .point = POINT_AUDIT, .object_count = ledger->object_count};
    TABLE_EACH(shelf, &ledger->shelves)
        TABLE_EACH(item, &((const ledger_shelf *)shelf->value)->entries)
            if (((const ledger_entry *)item->value)->finding_count)
                report_entry(arena, &report, item->value);
    twins_merge(arena, &report);
    return report;
}

void ledger_visit_remarks(const audit_ledger *ledger,
                          void (*visit)(void *context, const object_remarks *remarks), void *context)
{
    TABLE_EACH(shelf, &ledger->shelves)
        TABLE_EACH(item, &((const ledger_shelf *)shelf->value)->entries)
            if (((const ledger_entry *)item->value)->remarks.count)
                visit(context, &((const ledger_entry *)item->value)->remarks);
}

ledger_counts ledger_get_counts(const audit_ledger *ledger)
{
    return (ledger_counts){ledger->object_count, ledger->reviews, ledger->generation,
                           ledger->remarks_generation};
}

audit_ledger *ledger_new(const ledger_options *options)
{
    audit_ledger *ledger = heap_allocate(1, sizeof *ledger);
    ledger->options = *options;
    TAILQ_INIT(&ledger->changed);
    TAILQ_INIT(&ledger->awaiting);
    return ledger;
}

void ledger_free(audit_ledger *ledger)
{
    if (!ledger)
        return;
    TABLE_EACH(shelf, &ledger->shelves)
        free_shelf(shelf->value);
    table_free(&ledger->shelves);
    buffer_free(&ledger->key);
    forget_answers(ledger);
    free(ledger->overruns);
    release_basis(ledger->basis);
    free(ledger);
}
