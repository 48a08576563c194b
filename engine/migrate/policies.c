/* Which of the stored policies Portcullis would run. */
#include "engine/audit/targets.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/dialects/vap/vap.h"
#include "engine/inventory/needs.h"
#include "engine/lint/lint.h"
#include "engine/migrate/migrate_private.h"

/* Choosing those that count. */

static bool is_kyvernos(rego_value object)
{
    return text_ends_with(object_type(object).group, TEXT(KYVERNO_GROUP));
}

static bool has_own_config(const migration *move)
{
    VECTOR_EACH(document, &move->stored)
        if (!strcmp(document->file, "Config/" OWN_NAMESPACE "/config"))
            return true;
    return false;
}

static bool config_counts(migration *move, const rego_document *document)
{
    const char *home = move->report.engine == FORMER_GATEKEEPER ? move->report.home : "gatekeeper-system";
    rego_text place = object_metadata(document->value, "namespace");
    if (!text_is(object_metadata(document->value, "name"), "config") ||
        (!text_is(place, home) && !text_is(place, OWN_NAMESPACE))) {
        migration_say(move, FATE_IRRELEVANT, document->file,
                      "only the Config called `config` counts, in %s or " OWN_NAMESPACE, home);
        return false;
    }
    if (text_is(place, OWN_NAMESPACE) || !has_own_config(move))
        return true;
    migration_say(move, FATE_DIFFERS, document->file,
                  "Portcullis reads the Config in " OWN_NAMESPACE " in its place: give that one all of this");
    return false;
}

static bool exception_counts(migration *move, const rego_document *document)
{
    rego_text home = value_text(migration_value(move, "kyverno.exceptionNamespace"));
    kyverno_use use = {true, home.length ? text_to_string(move->arena, home) : NULL};
    if (kyverno_use_has_exception(&use, document->value))
        return true;
    migration_say(move, FATE_IRRELEVANT, document->file, "%s",
                  home.length
                      ? "it is outside Kyverno's --exceptionNamespace, so it counts for neither engine"
                      : "Kyverno has no exceptions turned on, so it counts for neither engine");
    return false;
}

static bool counts(migration *move, const rego_document *document)
{
    const resource_kind *kind = survey_kind(document->value);
    bool is_native = text_is(object_type(document->value).group, VAP_GROUP);
    if ((is_kyvernos(document->value) && move->report.engine != FORMER_KYVERNO) ||
        vap_is_internal(document->value) || (kind && kind->standing == STANDING_PASSIVE))
        return false;
    if (!kind || kind->standing != STANDING_LOADED) {
        if (!is_native)
            migration_say(move, FATE_LOST, document->file, "Portcullis does not run this kind of resource");
        return false;
    }
    if (kind->is_mutator && value_is_true(migration_value(move, "disableMutation"))) {
        migration_say(move, FATE_IRRELEVANT, document->file, "mutation is off, and stays so");
        return false;
    }
    if (kind == &config_kind)
        return config_counts(move, document);
    return !kind->is_kyvernos || kind->gives_verdicts || exception_counts(move, document);
}

static policy_compile_options compile_options(const migration *move, bool prefers_cel)
{
    rego_arena *arena = move->arena;
    bool without_providers = value_is_false(migration_value(move, "enableExternalData"));
    text_vector names = texts_read(arena, migration_value(move, "disabledBuiltins"));
    const char **disabled = ARENA_ZEROED(arena, const char *, names.count + 2);
    for (size_t i = 0; i < names.count; i++)
        disabled[i] = text_to_string(arena, names.items[i]);
    disabled[names.count] = without_providers ? "external_data" : NULL;
    return (policy_compile_options){
        .prefers_cel = prefers_cel, .without_providers = without_providers, .disabled_builtins = disabled};
}

const policy_set *policies_load(const migration *move, bool prefers_cel)
{
    policy_load_options loading = {compile_options(move, prefers_cel), .config_is_chosen = true,
                                   .partial = true};
    void **slot = policy_set_slot(move->arena);
    return *slot = (void *)policy_load(move->counted.items, move->counted.count, &loading,
                                       diagnostics_new(move->arena));
}

const policy_resource *policies_find(rego_arena *arena, const policy_set *set, rego_value object)
{
    const resource_kind *kind = survey_kind(object);
    const policy_resource *found =
        policy_set_resource(set, kind, object_type(object).kind, resource_key(arena, kind, object));
    VECTOR_EACH(left, &set->left_out)
        if (left->resource == found)
            return NULL;
    return found;
}

/* Gatekeeper's own view. */

const char *policies_former_error(rego_arena *arena, rego_value object)
{
    rego_value entries = value_at(object, "status.byPod"), error = value_undefined();
    for (size_t i = 0; i < value_count(entries); i++) {
        error = value_get(value_field(value_item_at(entries, i), "errors"), value_integer(0));
        if (!value_is_defined(error) || value_is_true(value_field(value_item_at(entries, i), "enforced")))
            return NULL;
    }
    return value_is_defined(error) ? text_to_string(arena, value_text_at(error, "message")) : NULL;
}

bool policies_is_synced(const migration *move, group_version_kind type)
{
    VECTOR_EACH(synced, &move->synced)
        if (text_equal(synced->group, type.group) && text_equal(synced->kind, type.kind))
            return true;
    return false;
}

text_vector policies_unsynced(const migration *move, const policy_rule *rule)
{
    text_vector names = {0};
    if (rule->owner->kind != &constraint_kind || !rule->reads.needs.count)
        return names;
    inventory_sources needed = needs_resolve(move->arena, rule, &move->synced, &move->discovery);
    VECTOR_EACH(resource, &needed.resources)
        if (!policies_is_synced(move, target_type_of(*resource)))
            VECTOR_PUSH(move->arena, &names, text_of(target_resource_name(move->arena, *resource)));
    return texts_sorted(move->arena, &names);
}

/* Those that do not load. */

/* Such as "its rule add-labels mutates". NULL if all of them validate. */
static const char *describe_other_rules(rego_arena *arena, rego_value policy)
{
    static const char *const fields[] = {"mutate", "generate", "verifyImages"}, *const verbs[] = {
                                                                                    "mutates", "generates",
                                                                                    "verifies images"};
    rego_value rules = value_at(policy, "spec.rules");
    rego_buffer out = {.arena = arena};
    size_t validating = 0;
    for (size_t i = 0; i < value_count(rules); i++) {
        rego_value rule = value_item_at(rules, i);
        validating += !object_field_is_empty(value_field(rule, "validate"));
        for (size_t j = 0; j < COUNT_OF(fields); j++)
            if (!object_field_is_empty(value_field(rule, fields[j])))
                buffer_format(&out, "%sits rule %.*s %s", out.length ? ", " : "",
                              TEXT_ARGUMENTS(value_text_at(rule, "name")), verbs[j]);
    }
    if (out.length)
        buffer_format(&out, ", which Portcullis does not do%s",
                      validating
                          ? ". A policy is refused as a whole: move its `validate` rules to one of their own"
                          : "");
    return out.length ? buffer_string(&out) : NULL;
}

/* The set's errors do not say whose they are, so it is loaded again by itself. */
static const char *find_error(const migration *move, const rego_document *document)
{
    rego_arena *arena = move->arena;
    const resource_kind *kind = survey_kind(document->value);
    load_order order = {kind, *document, .compile = compile_options(move, move->habits.runs_cel),
                        .is_stored = true};
    if (kind->parent &&
        !(order.parent = policy_set_resource(move->set, kind->parent, text_of(kind->parent->name),
                                             kind->parent_key(document->value))))
        return arena_format(arena, "its %s is missing, or does not load", kind->parent->noun);
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    void **slot = policy_slot(arena);
    *slot = (void *)resource_load(&order, diagnostics);
    VECTOR_EACH(each, &diagnostics->list)
        if (each->severity == SEVERITY_ERROR)
            return each->location.line
                       ? arena_format(arena, "line %u: %s", each->location.line, each->message)
                       : each->message;
    VECTOR_EACH(left, &move->set->left_out)
        if (left->resource->kind == kind &&
            text_is(object_metadata(document->value, "name"), left->resource->name))
            return left->cause;
    return arena_format(arena, "Portcullis does not know the apiVersion %.*s",
                        TEXT_ARGUMENTS(value_text_at(document->value, "apiVersion")));
}

static void report_unloaded(migration *move, const rego_document *document)
{
    rego_arena *arena = move->arena;
    const resource_kind *kind = survey_kind(document->value);
    const char *other_rules = kind->is_kyvernos ? describe_other_rules(arena, document->value) : NULL;
    const char *denies = kind == &constraint_kind && migration_fails_closed(move)
                             ? ". Until it loads, what it could deny is refused"
                             : "";
    const char *error = find_error(move, document);
    if (kind->is_native)
        migration_say(move, FATE_UNCHECKED, document->file,
                      "the API server goes on enforcing it, but it is not tried on the install: %s", error);
    else if (other_rules)
        migration_say(move, FATE_LOST, document->file, "%s", other_rules);
    else if (policies_former_error(arena, document->value))
        migration_say(move, FATE_DIFFERS, document->file, "it loads in neither engine: %s%s", error, denies);
    else
        migration_say(move, FATE_LOST, document->file, "it does not load: %s%s", error, denies);
}

/* Those that do. */

static const secret_mount *find_trusting(const migration *move, const policy_provider *provider)
{
    VECTOR_EACH(process, &move->processes) {
        rego_value volumes = value_at(process->deployment, "spec.template.spec.volumes");
        for (size_t i = 0; i < value_count(volumes); i++)
            VECTOR_EACH(mount, &move->mounts)
                if (text_equal(mount->secret,
                               value_text_at(value_item_at(volumes, i), "secret.secretName")) &&
                    strstr(provider->url,
                           arena_format(move->arena, ".%.*s", TEXT_ARGUMENTS(mount->namespace_name))))
                    return mount;
    }
    return NULL;
}

/* Nothing in a Provider says whether its server checks clients. */
static void check_provider(migration *move, const char *title, const policy_provider *provider)
{
    static const char remedy[] = "have it trust ca.crt of the Secret portcullis-webhook-server-cert too";
    const secret_mount *trusting = find_trusting(move, provider);
    if (trusting)
        migration_say(
            move, FATE_LOST, title,
            "%s mounts Gatekeeper's Secret %.*s, so it seems to accept only Gatekeeper's certificate: %s",
            trusting->title, TEXT_ARGUMENTS(trusting->secret), remedy);
    else
        migration_say(move, FATE_UNCHECKED, title,
                      "it will be shown another client certificate. If it checks those, %s", remedy);
}

static void check_inventory(migration *move, const char *title, const policy_rule *rule)
{
    text_vector unsynced = policies_unsynced(move, rule);
    const char *gap = rule->reads.needs.count
                          ? needs_resolve(move->arena, rule, &move->synced, &move->discovery).gap
                          : NULL;
    if (gap)
        migration_say(move, FATE_DIFFERS, title, "it will be in error whenever it reads data.inventory: %s",
                      gap);
    else if (unsynced.count)
        migration_say(
            move, FATE_DIFFERS, title,
            "it reads %s, which Gatekeeper does not sync and Portcullis watches, so its verdicts may change",
            name_some(move->arena, &unsynced));
}

static void check_engine(migration *move, const char *title, const policy_template *template)
{
    if (value_is_defined(template->cel_source) && move->habits.runs_cel != (template->cel != NULL))
        migration_say(move, FATE_DIFFERS, title, "Portcullis runs its %s, and Gatekeeper does not",
                      template->cel ? "CEL" : "Rego");
}

static void report_loaded(migration *move, const rego_document *document, const policy_resource *loaded)
{
    const char *title = document->file, *theirs = policies_former_error(move->arena, document->value);
    const resource_kind *kind = loaded->kind;
    if (kind->is_native)
        return;
    if (move->report.engine == FORMER_KYVERNO && !kind->is_kyvernos) {
        migration_say(move, FATE_DIFFERS, title,
                      "Portcullis loads it too, with none of Gatekeeper's settings: if Gatekeeper runs, move "
                      "from it first");
        return;
    }
    size_t said = move->report.items.count;
    const char *flaw = loaded->flaw ? loaded->flaw : lint_first_error(move->arena, loaded, false);
    if (kind->is_exemption)
        migration_say(move, FATE_DIFFERS, title,
                      "only Portcullis reads it, so what it covers will be admitted");
    if (theirs)
        migration_say(move, FATE_DIFFERS, title, "it starts to work: it loads here, and Gatekeeper says: %s",
                      theirs);
    if (flaw)
        migration_say(move, FATE_DIFFERS, title, "it loads, and its status will say: %s", flaw);
    if (kind == &provider_kind)
        check_provider(move, title, (const policy_provider *)loaded);
    else if (kind == &constraint_kind)
        check_inventory(move, title, &((const policy_constraint *)loaded)->rule);
    else if (kind == &template_kind)
        check_engine(move, title, (const policy_template *)loaded);
    else if (kind == &config_kind && value_count(value_at(document->value, "spec.validation.traces")))
        migration_say(move, FATE_LOST, title,
                      "its traces are not logged: `portcullis explain` gives the reasons");
    if (said == move->report.items.count)
        migration_say(move, FATE_KEPT, title, "this %s loads unchanged", kind->noun);
}

void policies_assess(migration *move)
{
    rego_arena *arena = move->arena;
    VECTOR_EACH(document, &move->stored)
        if (counts(move, document))
            VECTOR_PUSH(arena, &move->counted, *document);
    move->set = policies_load(move, move->habits.runs_cel);
    move->synced = policy_set_synced(move->set, arena);
    VECTOR_EACH(document, &move->counted) {
        const policy_resource *loaded = policies_find(arena, move->set, document->value);
        if (loaded)
            report_loaded(move, document, loaded);
        else
            report_unloaded(move, document);
    }
}
