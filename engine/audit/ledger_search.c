/* Finding the entries that a change of policy, inventory or time concerns. */
#include "engine/audit/ledger_private.h"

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
    rego_text key = ledger_shelf_key(round->ledger, sample);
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

void ledger_search_shelves(ledger_round *round, audit_basis before)
{
    audit_ledger *ledger = round->ledger;
    if (before.set != ledger->basis.set && staleness_is_total(before.set, ledger->basis.set)) {
        TABLE_EACH(shelf, &ledger->shelves)
            TABLE_EACH(item, &((ledger_shelf *)shelf->value)->entries)
                ledger_mark_changed(ledger, item->value);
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
