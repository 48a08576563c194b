/* Times what the continuous audit does when one Ingress is edited, without a cluster.
 *
 *     bench-edits POLICIES INGRESSES
 *
 * Each round gives one Ingress the spec of the next, and then its own again. It prints the CPU seconds of one
 * edit, and the violations that a round's first edit and its second leave, summed over the rounds. */
#include "engine/audit/ledger.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 50 };

typedef struct {
    rego_arena *arena;
    const policy_set *set;
    inventory_store *store;
    audit_ledger *ledger;
    double seconds;
} cluster;

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void put(cluster *audited, rego_value value)
{
    kube_object *object = kube_object_new(value, value);
    ledger_put(audited->ledger, object, "ingresses");
    kube_object_release(object);
    inventory_put(audited->store, value);
}

static void settle(cluster *audited)
{
    const review_inventory *inventory = inventory_snapshot(audited->store);
    ledger_settle(audited->ledger, audited->set, inventory);
    inventory_release(inventory);
}

/* Returns the number of violations afterwards. */
static size_t edit(cluster *audited, rego_value value)
{
    double start = cpu_seconds();
    put(audited, value);
    settle(audited);
    audited->seconds += cpu_seconds() - start;
    SCRATCH_ARENA(scratch);
    return ledger_report(audited->ledger, scratch).violations.count;
}

int main(int count, char **arguments)
{
    SCRATCH_ARENA(arena);
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, false, diagnostics);
    const char *const *paths = (const char *const *)arguments + 1;
    const policy_set *set = count == 3 ? policy_load_files(paths, 1, NULL, NULL, diagnostics) : NULL;
    if (!set || !files_read_objects(paths + 1, 1, &reader) || list.documents.count <= ROUNDS) {
        (void)fprintf(stderr, "bench-edits: give a file of policies, and one of over %d Ingresses\n", ROUNDS);
        return 2;
    }
    cluster audited = {arena, set, inventory_store_new(arena, set->inventory_paths),
                       ledger_new(&(ledger_options){0}), 0};
    inventory_store_index(audited.store, set);
    VECTOR_EACH(document, &list.documents)
        put(&audited, document->value);
    settle(&audited);
    size_t after_first = 0, after_second = 0;
    for (const rego_document *each = list.documents.items; each < list.documents.items + ROUNDS; each++) {
        rego_value taken = value_field(each[1].value, "spec");
        after_first += edit(&audited, value_with(arena, each->value, VALUE_TEXT("spec"), taken));
        after_second += edit(&audited, each->value);
    }
    printf("{\"seconds\": %.9f, \"rounds\": %d, \"after_first\": %zu, \"after_second\": %zu}\n",
           audited.seconds / (2 * ROUNDS), ROUNDS, after_first, after_second);
    ledger_free(audited.ledger);
    policy_set_release(set);
    return 0;
}
