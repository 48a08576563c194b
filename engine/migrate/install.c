/* Whether the cluster's policies admit our own install, while the former engine still enforces them. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/vap/vap.h"
#include "engine/migrate/migrate_private.h"

/* The shipped install.yaml, followed by a NUL. */
static const unsigned char built_in[] = {
#include "install.inc"
};

typedef struct {
    migration *move;
    const manifest_destination *destination;
    rego_value home; /* The Namespace. */
    review_fetcher cluster;
    const review_inventory *inventory;
    const policy_set *native; /* The API server's own policies, and nothing else. */
    const policy_set *bound;  /* The constraints that Gatekeeper's bindings enforce everywhere. */
} install_trial;

/* What the values change of install.yaml, as far as policies are likely to care. */
static rego_value with_values(const migration *move, rego_value object)
{
    static const char *const fields[][2] = {{"replicas", "spec.replicas"},
                                            {"hostNetwork", "spec.template.spec.hostNetwork"},
                                            {"nodeSelector", "spec.template.spec.nodeSelector"},
                                            {"tolerations", "spec.template.spec.tolerations"}};
    rego_text side = object_metadata(object, "name");
    if (!text_is(object_type(object).kind, "Deployment") || !text_take_prefix(&side, TEXT("portcullis-")))
        return object;
    rego_value own = value_get(move->report.values, value_string(side));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (value_is_defined(value_field(own, fields[i][0])))
            object = object_with(move->arena, object, fields[i][1], value_field(own, fields[i][0]));
    return value_is_false(value_field(own, "enabled")) ? value_undefined() : object;
}

static document_vector read_install(migration *move)
{
    if (move->options->install)
        return *move->options->install;
    document_list list = {.arena = move->arena};
    document_reader reader = document_list_reader(&list, false, diagnostics_new(move->arena));
    if (!documents_read("install.yaml", text_of((const char *)built_in), &reader))
        migration_add_gap(move, "install.yaml", "the copy that is built in cannot be read");
    document_vector documents = {0};
    VECTOR_EACH(document, &list.documents) {
        document->value = with_values(move, document->value);
        if (value_is_defined(document->value))
            VECTOR_PUSH(move->arena, &documents, *document);
    }
    return documents;
}

/* The stored one; or else the install's, or the bare one that Helm would create. */
static rego_value find_home(migration *move, const document_vector *documents)
{
    rego_arena *arena = move->arena;
    rego_text name = TEXT(OWN_NAMESPACE);
    rego_value written = object_literal(arena, "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\"}");
    VECTOR_EACH(document, documents)
        if (type_is_namespace(object_type(document->value)))
            written = document->value;
        else if (text_is(object_type(document->value).kind, "Deployment") &&
                 object_metadata(document->value, "namespace").length)
            name = object_metadata(document->value, "namespace");
    rego_value stored = survey_get(move, &kube_namespaces, TEXT(""), name);
    if (value_is_defined(stored))
        return stored;
    rego_value labels = value_with(arena, value_at(written, "metadata.labels"),
                                   VALUE_TEXT(NAMESPACE_NAME_LABEL), value_string(name));
    return object_with(arena, object_with(arena, written, "metadata.name", value_string(name)),
                       "metadata.labels", labels);
}

static void answer_namespace(void *context, rego_arena *arena, const review_question *questions, size_t count,
                             int64_t deadline_ns, review_answer *answers)
{
    const install_trial *trial = context;
    answer_source cluster = trial->cluster.sources[ASK_NAMESPACE];
    for (size_t i = 0; i < count; i++)
        if (text_equal(questions[i].key, object_metadata(trial->home, "name")))
            answers[i] = (review_answer){.value = trial->home};
        else
            cluster.answer(cluster.context, arena, &questions[i], 1, deadline_ns, &answers[i]);
}

static const policy_set *make_set(const migration *move, resource_vector resources)
{
    void **slot = policy_set_slot(move->arena);
    return *slot = (void *)policy_set_new(resources, false, diagnostics_new(move->arena));
}

static void choose_sets(install_trial *trial)
{
    const migration *move = trial->move;
    resource_vector native = {0}, bound = {0};
    VECTOR_EACH(resource, &move->set->resources)
        if ((*resource)->kind->is_native)
            VECTOR_PUSH(move->arena, &native, *resource);
    VECTOR_EACH(rule, &move->bound)
        if (!move->habits.narrows_generated)
            VECTOR_PUSH(move->arena, &bound, (*rule)->owner);
    trial->native = make_set(move, native);
    trial->bound = make_set(move, bound);
}

static review_verdict review(install_trial *trial, const policy_set *set, const review_inventory *inventory,
                             enforcement_point point, rego_value object)
{
    review_fetcher fetcher = trial->cluster;
    fetcher.sources[ASK_NAMESPACE] = (answer_source){answer_namespace, trial};
    review_subject subject = subject_of_manifest(trial->move->arena, trial->destination, object);
    return engine_review_fetching(set, inventory, trial->move->arena, &subject,
                                  &(review_options){.point = point}, &fetcher);
}

/* Whether anything was said. */
static bool report_findings(migration *move, const char *title, const review_verdict *verdict,
                            const char *remedy)
{
    bool has_said = verdict->failures.count;
    VECTOR_EACH(finding, &verdict->findings) {
        const char *rule = report_rule_title(move->arena, finding->rule);
        const policy_expansion *expansion = finding->outcome->target->implied_by;
        bool is_of_pods = expansion && expansion->is_implicit;
        const char *what = is_of_pods ? "its Pods" : "it";
        rego_text message = finding->message;
        if (is_of_pods)
            text_take_prefix(
                &message, text_of(arena_format(move->arena, "[Implied by %s] ", expansion->resource.name)));
        /* The former engine knows no Exemptions. */
        if (!(finding->actions & ACTION_DENY) && !finding->exemption)
            continue;
        has_said = true;
        if (finding->is_error)
            migration_say(move, FATE_UNCHECKED, title, "whether %s admits %s cannot be told: %.*s", rule,
                          what, TEXT_ARGUMENTS(message));
        else
            migration_say(move, FATE_BLOCKS, title, "%s denies %s: %.*s%s", rule, what,
                          TEXT_ARGUMENTS(message), rule_is_native(finding->rule) ? "" : remedy);
    }
    VECTOR_EACH(failure, &verdict->failures)
        migration_say(move, FATE_UNCHECKED, title, "%s", mutation_describe_failure(move->arena, failure));
    return has_said;
}

static bool report_mutators(migration *move, const char *title, const review_verdict *verdict,
                            const char *what)
{
    if (!verdict->mutation)
        return false;
    VECTOR_EACH(step, &verdict->mutation->steps)
        migration_say(move, FATE_DIFFERS, title, "%s changes %s, for as long as Gatekeeper runs",
                      mutator_title(move->arena, step->mutator), what);
    return verdict->mutation->steps.count;
}

/* A verdict does not say which mutators changed a workload's Pods. Undefined for another kind. */
static rego_value pod_of(rego_arena *arena, rego_value workload)
{
    rego_value pod = value_at(workload, "spec.template");
    if (!value_is_defined(pod))
        return pod;
    pod = object_with(arena, object_with(arena, pod, "apiVersion", VALUE_TEXT("v1")), "kind",
                      VALUE_TEXT("Pod"));
    pod = object_with(arena, pod, "metadata.name", value_at(workload, "metadata.name"));
    return object_with(arena, pod, "metadata.namespace", value_at(workload, "metadata.namespace"));
}

static bool is_sent(const install_trial *trial, rego_value object)
{
    const migration *move = trial->move;
    bool is_at_home = object_metadata(object, "namespace").length || type_is_namespace(object_type(object));
    return (is_at_home ? selector_reaches(move, trial->home) : !move->reviews_nothing) &&
           written_selector_selects(move->arena, migration_value(move, "webhook.objectSelector"),
                                    value_at(object, "metadata.labels"));
}

static void try_object(install_trial *trial, rego_value object)
{
    migration *move = trial->move;
    const char *title = survey_title(move->arena, object);
    bool is_reviewed = is_sent(trial, object);
    review_verdict verdict =
        review(trial, is_reviewed ? move->set : trial->native, trial->inventory, POINT_ADMISSION, object);
    bool has_said = report_findings(move, title, &verdict, "") | report_mutators(move, title, &verdict, "it");
    rego_value pod = pod_of(move->arena, object);
    if (is_reviewed && value_is_defined(pod)) {
        review_verdict mutated = review(trial, move->set, trial->inventory, POINT_ADMISSION, pod);
        has_said |= report_mutators(move, title, &mutated, "its Pods");
    }
    if (!is_reviewed || verdict.excluded) {
        verdict = review(trial, trial->bound, NULL, POINT_VAP, object);
        has_said |=
            report_findings(move, title, &verdict,
                            "\nits generated binding heeds no exclusion but the constraint's own `match`");
    }
    if (!has_said)
        migration_say(move, FATE_KEPT, title, "the cluster's policies admit this part of the install");
}

/* Helm leaves a CRD that exists alone, and no policy is asked about admission's own resources. */
static bool is_created(const migration *move, rego_value object)
{
    group_version_kind type = object_type(object);
    if (type_is_definition(type))
        return !kube_find_kind(&move->discovery, value_text_at(object, "spec.group"), TEXT(""),
                               value_text_at(object, "spec.names.kind"));
    return !text_is(type.group, VAP_GROUP) && !type_is_namespace(type);
}

void install_review(migration *move, audit_source *source)
{
    const migration_options *options = move->options;
    document_vector documents = read_install(move);
    install_trial trial = {move, .home = find_home(move, &documents),
                           .cluster = fetcher_new(options->client, options->providers)};
    trial.destination = destination_new(move->arena, object_metadata(trial.home, "name"), value_undefined());
    trial.inventory = source_read_inventories(
        source, &(source_pass){.sets = &move->set, .set_count = 1, .point = POINT_ADMISSION})[0];
    choose_sets(&trial);
    if (object_is_manifest(trial.home))
        try_object(&trial, trial.home);
    VECTOR_EACH(document, &documents)
        if (is_created(move, document->value))
            try_object(&trial, document->value);
}
