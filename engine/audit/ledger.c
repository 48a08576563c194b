#include "engine/audit/ledger.h"

#include "engine/audit/ledger_readers.h"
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
    inventory_reader reader; /* It is first, so that a reader is its entry. */
    kube_object *object;
    const char *plural;     /* Its shelf's. */
    kept_finding *findings; /* One block, with their messages after them. Sorted by identity. */
    size_t finding_count;
    object_remarks remarks;
    bool reads_inventory;
    bool varies;     /* A rule that ran on it may decide otherwise with nothing changed. */
    bool is_reached; /* By the change of inventory that is being settled. */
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
    reader_register readers; /* By the hashes that they looked up, and by key_of_scan(). */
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

static void free_entry(audit_ledger *ledger, ledger_entry *entry)
{
    readers_forget(&ledger->readers, &entry->reader);
    kube_object_release(entry->object);
    free(entry->findings);
    free(entry->remarks.items);
    free(entry);
}

static void free_shelf(audit_ledger *ledger, ledger_shelf *shelf)
{
    TABLE_EACH(item, &shelf->entries)
        free_entry(ledger, item->value);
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
    free_entry(ledger, entry);
    if (!shelf->entries.count)
        free_shelf(ledger, table_remove(&ledger->shelves, key));
}

/* Reviewing. Each task writes only its own entry. */

typedef struct {
    ledger_entry *entry;
    bool whole;
    bool in_pass;
    unsigned causes; /* Of a partial review: only the rules that one of these causes touches run again. */
    const ledger_entry *twin;
    hash_vector keys; /* What its review read of the inventory, for the ledger's `readers`. */
    bool is_done;
    bool is_second; /* It runs once its twin's task, if any, has ended. */
} ledger_task;

typedef struct {
    audit_ledger *ledger;
    rego_arena arena;
    VECTOR(ledger_task) tasks;
    unsigned *causes; /* For each rule. NULL if every task is whole. */
    struct round_worker {
        rego_arena scratch, remarks;
        rego_arena keys;         /* It lasts for the round. */
        review_inquiry *inquiry; /* NULL unless the policies ask Providers or an API server. */
    } * workers;
    bool runs_seconds;
    bool may_wait; /* A task whose review lacks an answer is left for after the next fetch. */
} ledger_round;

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

/* Of one that is in the ledger's set. */
static unsigned causes_of(const ledger_round *round, const policy_rule *rule)
{
    return round->causes[policy_set_rule_index(round->ledger->basis.set, rule)];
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

/* For the objects on which the rule read the inventory other than through an index. */
static uint64_t key_of_scan(const policy_rule *rule)
{
    return text_hash(text_of(rule->kind)) + 3 * text_hash(text_of(rule->name));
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
        arena_adopt(owner, &round->workers[i].keys);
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
    VECTOR_EACH(task, &round->tasks) {
        if (task->whole)
            readers_forget(&ledger->readers, &task->entry->reader);
        readers_add(&ledger->readers, &task->entry->reader, &task->keys);
    }
}

/* A pass tells of every finding again. An object with none can gain one only from what varies by itself. */
static bool is_worth_a_pass(const policy_set *set, const ledger_entry *entry)
{
    return entry->finding_count || entry->varies ||
           (set->asks_providers && policy_set_kind(set, object_type(entry->object->value).kind)->expands);
}

static void take_from_queue(ledger_round *round, struct entry_queue *queue, size_t most)
{
    for (ledger_entry *entry = TAILQ_FIRST(queue); entry && most--; entry = TAILQ_FIRST(queue)) {
        TAILQ_REMOVE(queue, entry, in_queue);
        if (entry->changed || is_worth_a_pass(round->ledger->basis.set, entry))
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

static bool violates_exempted_rule(const ledger_round *round, const ledger_entry *entry)
{
    for (size_t i = 0; i < entry->finding_count; i++) {
        const policy_rule *rule = entry->findings[i].finding.rule;
        if (staleness_spares(round->ledger->basis.set, rule) && (causes_of(round, rule) & CAUSE_EXEMPTION))
            return true;
    }
    return false;
}

typedef struct {
    ledger_round *round;
    audit_basis before, after;
    position_vector suspects; /* The rules that have a cause. */
    unsigned all_causes;
    rego_table causes_by_type;
    hash_vector changed_hashes;
    bool reaches_all_readers; /* Otherwise the change of inventory reaches just the next. */
    reader_vector reached;    /* Each `is_reached`. Some may be there twice. */
} change_search;

static void find_suspects(change_search *search)
{
    ledger_round *round = search->round;
    const rule_vector *rules = &search->after.set->parts.rules;
    inventory_change change = staleness_find_change(&round->arena, search->before, search->after);
    unsigned possible = inventory_has_same_namespaces(search->before.inventory, search->after.inventory)
                            ? ~(unsigned)(CAUSE_NAMESPACE | CAUSE_NAMESPACE_LABELS)
                            : ~0U;
    search->reaches_all_readers = !inventory_find_changes(search->before.inventory, search->after.inventory,
                                                          &round->arena, &search->changed_hashes);
    round->causes = ARENA_ARRAY(&round->arena, unsigned, rules->count);
    for (uint32_t i = 0; i < rules->count; i++) {
        const policy_rule *rule = rules->items[i];
        round->causes[i] = staleness_of_rule(search->before, search->after, change, rule) & possible;
        /* Its index may be gone, and then what its readers looked up says nothing of later changes. */
        if (search->reaches_all_readers && rule->reads.joins && rule->reads.inventory &&
            rule->actions[POINT_AUDIT])
            round->causes[i] |= CAUSE_INVENTORY;
        search->all_causes |= round->causes[i];
        if (round->causes[i])
            VECTOR_PUSH(&round->arena, &search->suspects, i);
    }
}

static void find_readers(change_search *search)
{
    ledger_round *round = search->round;
    hash_vector keys = search->changed_hashes;
    VECTOR_EACH(index, &search->suspects) {
        const policy_rule *rule = search->after.set->parts.rules.items[*index];
        if (!(round->causes[*index] & CAUSE_INVENTORY))
            continue;
        search->reaches_all_readers |= staleness_of_gap(search->before, search->after, rule);
        VECTOR_PUSH(&round->arena, &keys, key_of_scan(rule));
    }
    if (search->reaches_all_readers)
        return;
    rego_table seen = {.arena = &round->arena};
    VECTOR_EACH(key, &keys) {
        void **slot = table_slot(&seen, (rego_text){(const char *)key, sizeof *key});
        if (!*slot)
            readers_find(&round->ledger->readers, *key, &round->arena, &search->reached);
        *slot = search;
    }
    VECTOR_EACH(reader, &search->reached)
        ((ledger_entry *)*reader)->is_reached = true;
}

/* Those of the rules that can match objects of the sample's type. */
static unsigned find_causes_of_type(change_search *search, const kube_object *sample)
{
    ledger_round *round = search->round;
    rego_text key = shelf_key(round->ledger, sample);
    void **slot =
        table_slot(&search->causes_by_type, text_slice(key, 0, key.length - sample->namespace.length - 1));
    if (*slot)
        return *(const unsigned *)*slot;
    unsigned *causes = *slot = ARENA_NEW(&round->arena, unsigned);
    const policy_set *set = search->after.set;
    group_version_kind type = object_type(sample->value);
    VECTOR_EACH(index, &search->suspects)
        if ((round->causes[*index] & ~*causes) &&
            policy_set_reaches(set, set->parts.rules.items[*index], type))
            *causes |= round->causes[*index];
    return *causes;
}

static void search_shelf(change_search *search, const ledger_shelf *shelf)
{
    ledger_round *round = search->round;
    const kube_object *sample = ((const ledger_entry *)table_next(&shelf->entries, NULL)->value)->object;
    unsigned possible = CAUSE_RULE | CAUSE_EXEMPTION | (search->reaches_all_readers ? CAUSE_INVENTORY : 0) |
                        staleness_of_namespace(search->before, search->after, sample->namespace);
    unsigned causes = find_causes_of_type(search, sample) & possible;
    if (!causes && search->before.set == search->after.set)
        return;
    TABLE_EACH(item, &shelf->entries) {
        ledger_entry *entry = item->value;
        unsigned own = entry->reads_inventory ? causes : causes & ~(unsigned)CAUSE_INVENTORY;
        if ((own & CAUSE_EXEMPTION) && !violates_exempted_rule(round, entry))
            own &= ~(unsigned)CAUSE_EXEMPTION;
        own |= entry->is_reached ? CAUSE_INVENTORY : 0;
        entry->is_reached = false;
        if (!entry->changed && (own || has_stale_finding(entry, search->after.set)))
            VECTOR_PUSH(&round->arena, &round->tasks, {.entry = entry, .causes = own});
    }
}

static void search_shelves(ledger_round *round, audit_basis before)
{
    audit_ledger *ledger = round->ledger;
    if (before.set != ledger->basis.set && staleness_is_total(before.set, ledger->basis.set)) {
        TABLE_EACH(shelf, &ledger->shelves)
            TABLE_EACH(item, &((ledger_shelf *)shelf->value)->entries)
                mark_changed(ledger, item->value);
        return;
    }
    change_search search = {round, before, ledger->basis, .causes_by_type.arena = &round->arena};
    find_suspects(&search);
    if (search.all_causes & CAUSE_INVENTORY)
        find_readers(&search);
    if (before.set != search.after.set || search.reaches_all_readers ||
        (search.all_causes & ~(unsigned)CAUSE_INVENTORY))
        TABLE_EACH(shelf, &ledger->shelves)
            search_shelf(&search, shelf->value);
    VECTOR_EACH(reader, &search.reached) {
        ledger_entry *entry = (ledger_entry *)*reader;
        if (entry->is_reached && !entry->changed)
            VECTOR_PUSH(&round->arena, &round->tasks, {.entry = entry, .causes = CAUSE_INVENTORY});
        entry->is_reached = false;
    }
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
    int64_t now = ledger->options.now ? *ledger->options.now : calendar_now().seconds;
    ledger->basis = (audit_basis){set, inventory, now};
    /* The clock may have been set back. */
    bool crosses_expiry =
        before.set && policy_set_next_expiry(set, sooner(before.now, now)) <= later(before.now, now);
    if (before.set != set)
        carry_overruns(ledger, before.set, set);
    ledger_round round = {.ledger = ledger};
    if (before.set && (before.set != set || before.inventory != inventory || crosses_expiry))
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
    size_t kept = 0;
    VECTOR_EACH(violation, &report.violations) {
        if (violation->exemption)
            VECTOR_PUSH(arena, &report.exempt, *violation);
        else
            report.violations.items[kept++] = *violation;
    }
    report.violations.count = kept;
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
        free_shelf(ledger, shelf->value);
    table_free(&ledger->shelves);
    table_free(&ledger->readers);
    buffer_free(&ledger->key);
    forget_answers(ledger);
    free(ledger->overruns);
    release_basis(ledger->basis);
    free(ledger);
}
