/* The part of a source that reads a cluster's inventory: the same kinds that the webhook would watch. */
#include "engine/audit/source_private.h"
#include "engine/audit/targets.h"

typedef struct {
    const policy_rule *rule;
    inventory_sources needed;
} reader;

/* One set's inventory. */
typedef struct {
    const policy_set *set;
    inventory_store *store;
    VECTOR(reader) readers;
    bool selects_namespaces;
} gathering;

static bool could_read(rego_arena *arena, const policy_rule *rule, const kube_resource *resource)
{
    VECTOR_EACH(need, &rule->reads.needs)
        if ((need->api_version.length ? text_is(need->api_version, kube_api_version(arena, resource))
                                      : resource->preferred) &&
            (!need->kind.length || text_is(need->kind, resource->kind)))
            return resource->verbs & KUBE_CAN_LIST;
    return false;
}

static const char *find_unknown_group(const policy_rule *rule, const kube_discovery *discovery)
{
    VECTOR_EACH(gap, &discovery->gaps)
        VECTOR_EACH(need, &rule->reads.needs)
            if (!need->api_version.length || text_is(kube_group_of(need->api_version), gap->group))
                return gap->error;
    return NULL;
}

/* Where the webhook would need a SyncSet, a single audit can afford to list every kind that the rule could
 * mean. */
static inventory_sources resolve(const audit_source *source, const policy_rule *rule,
                                 const type_vector *synced)
{
    inventory_sources needed = needs_resolve(source->arena, rule, synced, source->discovery);
    if (!needed.gap)
        return needed;
    const char *gap = needed.gap;
    needed = (inventory_sources){.gap = find_unknown_group(rule, source->discovery)};
    VECTOR_EACH(resource, &source->discovery->resources)
        if (could_read(source->arena, rule, resource))
            VECTOR_PUSH(source->arena, &needed.resources, resource);
    if (!needed.resources.count && rule->reads.needs.items[0].must_be_served)
        needed.gap = gap;
    return needed;
}

static gathering start_gathering(const audit_source *source, rego_arena *scratch, const policy_set *set)
{
    gathering into = {.set = set, .store = inventory_store_new(scratch, set->inventory_paths)};
    inventory_store_index(into.store, set);
    into.selects_namespaces = source->pass->point == POINT_ADMISSION && set->mutates_by_namespace;
    type_vector synced = policy_set_synced(set, source->arena);
    VECTOR_EACH(type, &source->synced)
        VECTOR_PUSH(source->arena, &synced, *type);
    VECTOR_EACH(each, &set->parts.rules) {
        const policy_rule *rule = *each;
        if (!rule->actions[source->pass->point])
            continue;
        const exemption_index *exemptions =
            policy_set_exemptions(set, (size_t)(each - set->parts.rules.items));
        into.selects_namespaces |=
            rule_wants_namespace(rule) || (exemptions && exemptions->selects_namespaces);
        if (!rule->reads.needs.count)
            continue;
        reader added = {rule, resolve(source, rule, &synced)};
        if (added.needed.gap)
            inventory_set_gap(into.store, rule, added.needed.gap);
        VECTOR_PUSH(source->arena, &into.readers, added);
    }
    return into;
}

static bool reads(const reader *each, const kube_resource *resource)
{
    VECTOR_EACH(needed, &each->needed.resources)
        if (*needed == resource)
            return true;
    return false;
}

static bool is_read(const gathering *into, const kube_resource *resource)
{
    VECTOR_EACH(each, &into->readers)
        if (reads(each, resource))
            return true;
    return false;
}

static void put_page(const gathering *into, const kube_resource *resource, rego_value items)
{
    bool are_namespaces = type_is_namespace(target_type_of(resource));
    bool wanted = is_read(into, resource);
    for (size_t i = 0; i < items.length; i++) {
        rego_text home = object_metadata(items.items[i], are_namespaces ? "name" : "namespace");
        if (wanted && !config_excludes(into->set->parts.config, PROCESS_SYNC, home))
            inventory_put(into->store, items.items[i]);
        else if (are_namespaces)
            inventory_put_namespace(into->store, items.items[i]);
    }
}

static void list_resource(audit_source *source, const kube_resource *resource, const gathering *all)
{
    size_t count = source->pass->set_count;
    bool for_matching = type_is_namespace(target_type_of(resource)) && !source->options.namespaces.count;
    rego_paths *keep = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_read(&all[i], resource) || (for_matching && all[i].selects_namespaces))
            keep = inventory_object_paths(source->arena, keep, all[i].set->inventory_paths,
                                          text_of(kube_api_version(source->arena, resource)),
                                          text_of(resource->kind));
    if (!keep)
        return;
    kube_list list = source_start_list(source, resource, keep);
    rego_arena page = {0};
    for (rego_value items; kube_list_next(&list, &page, &items); arena_reset(&page))
        for (size_t i = 0; i < count; i++)
            put_page(&all[i], resource, items);
    arena_free(&page);
    const char *cause = source_finish_list(source, &list);
    for (size_t i = 0; cause && i < count; i++)
        VECTOR_EACH(each, &all[i].readers)
            if (reads(each, resource))
                inventory_set_gap(all[i].store, each->rule,
                                  arena_format(source->arena, "it reads %s, which %s",
                                               target_resource_name(source->arena, resource), cause));
}

/* The chosen namespaces may be all that the user can read, so each is asked for by name. */
static void get_chosen_namespace(audit_source *source, rego_text name, const gathering *all)
{
    rego_arena *arena = source->arena;
    kube_response response =
        kube_get(source->options.client, arena, kube_path(arena, &kube_namespaces, TEXT(""), name));
    if (response.status == KUBE_NOT_FOUND)
        source_add_gap(source, arena_format(arena, "the namespace %.*s", TEXT_ARGUMENTS(name)),
                       "does not exist");
    for (size_t i = 0; !response.error && i < source->pass->set_count; i++)
        inventory_put_namespace(all[i].store, response.body);
}

void source_gather_inventories(audit_source *source)
{
    const source_pass *pass = source->pass;
    SCRATCH_ARENA(scratch);
    gathering *all = ARENA_ARRAY(scratch, gathering, pass->set_count);
    for (size_t i = 0; i < pass->set_count; i++)
        all[i] = start_gathering(source, scratch, pass->sets[i]);
    VECTOR_EACH(name, &source->options.namespaces)
        get_chosen_namespace(source, *name, all);
    VECTOR_EACH(resource, &source->discovery->resources)
        list_resource(source, resource, all);
    for (size_t i = 0; i < pass->set_count; i++)
        source_finish_inventory(source, i, all[i].store);
}
