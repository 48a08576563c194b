#include "engine/cli/inputs_cluster.h"

#include "engine/dialects/kinds.h"
#include "engine/kube/discovery.h"
#include "engine/kube/object.h"

/* What the files need of the cluster. A developer can often get these by name, and not list them. */
typedef struct {
    rego_arena *arena;
    const file_corpus *corpus;
    pthread_mutex_t lock;
    rego_table namespaces;
    rego_table custom_types; /* Each is a group_version_kind that the files do not define. */
} wants;

static const char *note_wants(void *context, size_t worker, rego_arena *scratch,
                              const rego_document *document)
{
    (void)worker;
    wants *found = context;
    const manifest_destination *destination = found->corpus->destination;
    review_subject subject;
    if (kinds_find(document->value) || corpus_subject(found->corpus, scratch, document->value, &subject))
        return NULL; /* The review says what is wrong with it. */
    group_version_kind type = subject.type;
    HOLD_LOCK(&found->lock);
    if (subject.namespace_name.length)
        *table_slot(&found->namespaces, subject.namespace_name) = found;
    if (!subject_is_manifest(&subject) || destination_plural(scratch, destination, type).length)
        return NULL;
    void **slot = table_slot(
        &found->custom_types,
        text_of(arena_format(scratch, "%.*s/%.*s", TEXT_ARGUMENTS(type.group), TEXT_ARGUMENTS(type.kind))));
    if (!*slot) {
        type = (group_version_kind){text_copy(found->arena, type.group), TEXT(""),
                                    text_copy(found->arena, type.kind)};
        *slot = arena_copy(found->arena, &type, 1, sizeof type);
    }
    return NULL;
}

static text_vector sorted_keys(rego_arena *arena, const rego_table *table)
{
    text_vector keys = {0};
    TABLE_EACH(entry, table)
        VECTOR_PUSH(arena, &keys, entry->key);
    return texts_sorted(arena, &keys);
}

/* Discovery, which anyone may read, has a kind's scope and plural but not its schema. */
static rego_value outline_definition(rego_arena *arena, const kube_resource *resource)
{
    cJSON *root = compose_manifest(arena, "apiextensions.k8s.io/v1", "CustomResourceDefinition");
    cJSON *spec = compose_object(root, "spec"), *names = compose_object(spec, "names");
    compose_string(spec, "group", resource->group);
    compose_string(spec, "scope", resource->namespaced ? "Namespaced" : "Cluster");
    compose_string(names, "kind", resource->kind);
    compose_string(names, "plural", resource->name);
    compose_string(compose_object(compose_array(spec, "versions"), NULL), "name", resource->version);
    return compose_to_value(arena, root);
}

static void learn_kinds(const wants *found, kube_client *client, manifest_destination *destination)
{
    if (!found->custom_types.count)
        return;
    SCRATCH_ARENA(scratch);
    kube_discovery discovery = kube_discover(client, scratch);
    text_vector keys = sorted_keys(scratch, &found->custom_types);
    VECTOR_EACH(key, &keys) {
        const group_version_kind *type = table_get(&found->custom_types, *key);
        const kube_resource *resource = kube_find_kind(&discovery, type->group, TEXT(""), type->kind);
        if (!resource)
            continue;
        const char *name = arena_format(scratch, "%s.%s", resource->name, resource->group);
        kube_response response =
            kube_get(client, scratch, kube_path(scratch, &kube_definitions, TEXT(""), text_of(name)));
        if (response.error && response.status != KUBE_NOT_FOUND)
            terminal_note("%s are reviewed without their defaults, since their CRD cannot be read: %s", name,
                          response.error);
        destination_add_definition(destination,
                                   response.error ? outline_definition(scratch, resource) : response.body);
    }
}

static bool wants_namespaces(const policy_set *set)
{
    VECTOR_EACH(rule, &set->parts.rules)
        if (rule_wants_namespace(*rule))
            return true;
    return set->mutates_by_namespace;
}

static bool is_absent(rego_arena *arena, const gap_vector *gaps, rego_text name)
{
    const char *subject = arena_format(arena, "the namespace %.*s", TEXT_ARGUMENTS(name));
    VECTOR_EACH(gap, gaps)
        if (!strcmp(gap->subject, subject))
            return true;
    return false;
}

/* Any other that is missing is an error in the review, but `default` is supposed there to have no labels. */
static void check_namespaces(const file_corpus *corpus, audit_source *source)
{
    SCRATCH_ARENA(scratch);
    text_vector names = source_namespaces(source);
    gap_vector gaps = source_gaps(source);
    VECTOR_EACH(name, &names) {
        rego_value object = inventory_namespace(corpus->inventory, *name);
        if (value_is_defined(value_field(value_at(object, "metadata.labels"), IGNORE_LABEL)))
            terminal_warning("the namespace %.*s is labelled " IGNORE_LABEL
                             ", so the webhook will not review what is reviewed here",
                             TEXT_ARGUMENTS(*name));
        if (!value_is_defined(object) && is_absent(scratch, &gaps, *name))
            terminal_warning("the namespace %.*s is neither in the cluster nor in the files",
                             TEXT_ARGUMENTS(*name));
        else if (!value_is_defined(object) && text_is(*name, "default") && wants_namespaces(corpus->set))
            terminal_warning("the Namespace default cannot be read, so it is taken to have no labels: name "
                             "your own namespace with -n, or add the Namespace with -f");
    }
}

/* What cannot be listed here is an error only for the rules that come to read it. */
static void read_inventory(rego_arena *arena, file_corpus *corpus, const corpus_options *options,
                           kube_client *client)
{
    wants found = {arena, corpus, PTHREAD_MUTEX_INITIALIZER, {.arena = arena}, {.arena = arena}};
    /* The review meets the same errors. */
    bool is_complete =
        corpus_visit(corpus, &(corpus_pass){.visit = note_wants, .context = &found}, diagnostics_new(arena));
    if (is_complete && options->destination)
        learn_kinds(&found, client, options->destination);
    source_options where = {.client = client, .namespaces = sorted_keys(arena, &found.namespaces)};
    audit_source *source = source_open(arena, &where);
    source_lay_over(source, corpus);
    source_pass pass = {.sets = &corpus->set, .set_count = 1, .point = POINT_ADMISSION};
    const review_inventory *inventory = source_read_inventories(source, &pass)[0];
    if (!inventory) {
        terminal_error("cannot read the inventory of %s", kube_client_server(client));
        corpus->lacks_policies = true;
        return;
    }
    inventory_retain(inventory);
    inventory_release(corpus->inventory);
    corpus->inventory = inventory;
    corpus->fetcher = fetcher_new(client, options->providers);
    check_namespaces(corpus, source);
}

static bool tell_gaps(audit_source *source)
{
    terminal_report(source_warnings(source));
    gap_vector gaps = source_gaps(source);
    VECTOR_EACH(gap, &gaps)
        terminal_error("%s: %s", gap->subject, gap->cause);
    if (gaps.count)
        terminal_note("without those, the verdict may not be the cluster's, so the exit code is 2");
    return gaps.count > 0;
}

file_corpus *inputs_open_over(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options,
                              const over_cluster_settings *settings)
{
    if (!settings->is_on && (settings->cluster.kubeconfig || settings->cluster.context ||
                             settings->kyverno.is_enabled || settings->kyverno.exception_namespace)) {
        terminal_error("--kubeconfig, --context, --enable-kyverno and --exception-namespace have no effect "
                       "without --cluster");
        return NULL;
    }
    if (!settings->is_on)
        return inputs_open(arena, inputs, options);
    kube_client *client = inputs_connect(arena, settings->cluster);
    if (!client)
        return NULL;
    audit_source *source =
        source_open(arena, &(source_options){.client = client, .kyverno = settings->kyverno});
    rego_diagnostics diagnostics = {0};
    policy_base *base = source_cluster_base(source, &diagnostics);
    if (!terminal_report(&diagnostics))
        return NULL;
    if (options->destination)
        base->namespace_name = options->destination->namespace_name;
    corpus_options over = *options;
    over.base = base;
    file_corpus *corpus = inputs_open(arena, inputs, &over);
    source_take_errors(source, base->errors);
    bool has_gaps = tell_gaps(source);
    if (!corpus)
        return NULL;
    if (!corpus->set->parts.rules.count) {
        terminal_error("%s has no policies%s, and nor have the files, so nothing would be checked",
                       kube_client_server(client), has_gaps ? " that you may read" : "");
        return NULL;
    }
    corpus->lacks_policies = has_gaps;
    read_inventory(arena, corpus, options, client);
    return corpus;
}
