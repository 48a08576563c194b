/* The ledger's objects, and the queues in which they wait for a review. */
#include "engine/audit/ledger_private.h"
#include "engine/audit/scan.h"
#include "engine/audit/twins.h"

#include <stdlib.h>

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

rego_text ledger_shelf_key(audit_ledger *ledger, const kube_object *object)
{
    return shelf_key_in(ledger, object, value_text_at(object->value, "apiVersion"));
}

const ledger_entry *ledger_find_twin(audit_ledger *ledger, const kube_object *object)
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

void ledger_mark_changed(audit_ledger *ledger, ledger_entry *entry)
{
    leave_queue(ledger, entry);
    entry->changed = true;
    TAILQ_INSERT_TAIL(&ledger->changed, entry, in_queue);
}

void ledger_put(audit_ledger *ledger, kube_object *object, const char *plural)
{
    void **slot = table_slot(&ledger->shelves, ledger_shelf_key(ledger, object));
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
        ledger_mark_changed(ledger, entry);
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
    rego_text key = ledger_shelf_key(ledger, object);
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

/* Settling, and passes. */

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
        ledger_search_shelves(&round, before);
    take_from_queue(&round, &ledger->changed, SIZE_MAX);
    ledger_finish_round(&round);
    if (!ledger->is_in_pass)
        ledger_forget_answers(ledger);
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
    ledger_finish_round(&round);
    ledger->is_in_pass = !TAILQ_EMPTY(&ledger->awaiting);
    if (!ledger->is_in_pass)
        ledger_forget_answers(ledger);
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
    ledger_forget_answers(ledger);
    free(ledger->overruns);
    release_basis(ledger->basis);
    free(ledger);
}
