/* Gathers the policies, and runs each check on them. */
#include "engine/files/held.h"
#include "engine/lint/facts.h"
#include "engine/lint/kyverno.h"
#include "rego/runtime.h"

#include <sys/stat.h>

/* A larger file is mostly objects, and reading it whole with positions would undo the streaming of them. */
enum { REREAD_LIMIT = 4 << 20 };

enum { TEMPLATES_PER_SHARE = 8 };

typedef struct {
    policy_linter linter;
    VECTOR(linted_template *) templates;
    rego_table by_kind;   /* The last template of each kind. */
    path_vector starters; /* The files of the starter policies, which may go unused. */
    policy_compile_options compile;
} lint_run;

static lint_run start_run(rego_arena *arena)
{
    return (lint_run){.linter = linter_start(arena), .by_kind.arena = arena};
}

static void add_template(lint_run *run, const policy_template *template, const document_node *node)
{
    linted_template *linted = ARENA_NEW(run->linter.arena, linted_template);
    *linted = (linted_template){.template = template, .node = node};
    VECTOR_PUSH(run->linter.arena, &run->templates, linted);
    *table_slot(&run->by_kind, text_of(template->kind)) = linted;
}

static void add_constraint(lint_run *run, linted_constraint constraint)
{
    lint_scope(&run->linter, &constraint.constraint->rule.scope, constraint_match_node(&constraint));
    lint_sent_kinds(&run->linter, &constraint);
    lint_note_scales(&run->linter, &constraint.constraint->rule.scope);
    linted_template *linted = table_get(&run->by_kind, text_of(constraint.constraint->rule.kind));
    if (linted)
        VECTOR_PUSH(run->linter.arena, &linted->constraints, constraint);
}

/* The CRD of the kind X also takes the name XList. */
static void check_kind_names(lint_run *run)
{
    VECTOR_EACH(each, &run->templates) {
        const char *kind = (*each)->template->kind;
        const linted_template *other =
            table_get(&run->by_kind, text_of(arena_format(run->linter.arena, "%sList", kind)));
        if (other)
            linter_add(
                &run->linter, LINT_WARNING(KIND_CONFLICT, node_location(node_field(other->node, "kind"))),
                "%s is also the name of a list of %s, so a cluster accepts the CRD of only one of them",
                other->template->kind, kind);
    }
}

static lint_report finish_run(lint_run *run)
{
    VECTOR_EACH(each, &run->templates) {
        linted_template *linted = *each;
        const char *kind = linted->template->kind;
        linted->constraints = ((const linted_template *)table_get(&run->by_kind, text_of(kind)))->constraints;
        if (!linted->constraints.count &&
            !files_include(&run->starters, linted->template->resource.location.file))
            linter_add(&run->linter,
                       LINT_WARNING(UNUSED_TEMPLATE, node_location(node_field(linted->node, "kind"))),
                       "no constraint has the kind %s, so this template does nothing", kind);
        (linted->template->cel ? lint_template_cel : lint_rego)(&run->linter, linted);
    }
    return linter_finish(&run->linter);
}

/* Files. Each resource is loaded by itself, so that one which is broken or replaced hides nothing. */

static const void *keep(lint_run *run, const void *resource)
{
    return *policy_slot(run->linter.arena) = (void *)resource;
}

static void load_template(lint_run *run, const rego_document *document)
{
    rego_diagnostics diagnostics = {0};
    run->linter.report.template_count++;
    lint_template_yaml(&run->linter, document->node);
    const policy_template *template = keep(run, template_load(document, run->compile, &diagnostics));
    linter_adopt(&run->linter, &diagnostics);
    if (template)
        add_template(run, template, document->node);
}

static void load_constraint(lint_run *run, const rego_document *document)
{
    run->linter.report.constraint_count++;
    const linted_template *linted = table_get(&run->by_kind, object_type(document->value).kind);
    const policy_template *template = linted ? linted->template : NULL;
    lint_constraint_yaml(&run->linter, document->node, template);
    rego_diagnostics diagnostics = {0};
    const policy_constraint *constraint = template ? constraint_load(document, template, &diagnostics) : NULL;
    linter_adopt(&run->linter, &diagnostics);
    if (!constraint)
        constraint = constraint_stand_in(document, template, "it does not load");
    add_constraint(run, (linted_constraint){keep(run, constraint), document->node});
}

/* Loading all the resources together gives its errors. */
static void load_mutator(lint_run *run, const resource_kind *kind, const rego_document *document)
{
    run->linter.report.mutator_count++;
    const policy_mutator *mutator =
        keep(run, resource_load(&(load_order){.kind = kind, .document = *document},
                                diagnostics_new(run->linter.arena)));
    if (mutator)
        lint_mutator(&run->linter, mutator, document->node);
}

static void load_expansion(lint_run *run, const rego_document *document)
{
    const policy_expansion *expansion =
        keep(run, resource_load(&(load_order){.kind = &expansion_kind, .document = *document},
                                diagnostics_new(run->linter.arena)));
    if (expansion)
        lint_expansion(&run->linter, expansion, document->node);
}

static void report_near_miss(policy_linter *linter, const rego_document *document)
{
    const document_node *version = node_field(document->node, "apiVersion");
    const char *hint =
        linter_hint(linter, text_of(kind_api_version(linter->arena, kinds_find_intended(document->value))));
    linter_add(linter, LINT_ERROR(NEAR_MISS, node_location(version), .fix = hint),
               "%s has no %.*s in apiVersion \"%.*s\", so this has no effect",
               kind_maker(kinds_find_intended(document->value)),
               TEXT_ARGUMENTS(object_type(document->value).kind),
               TEXT_ARGUMENTS(value_text(node_value(version))));
}

/* Such as a chart's values or a package's description: well-formed, and with no sign of being an object. */
static bool is_other_yaml(const lint_source *source, const rego_diagnostics *said)
{
    VECTOR_EACH(diagnostic, &said->list)
        if (diagnostic->severity == SEVERITY_ERROR &&
            !text_starts_with(text_of(diagnostic->message), TEXT("not a Kubernetes object")))
            return false;
    VECTOR_EACH(line, &source->text.lines)
        if (text_starts_with(*line, TEXT("kind")) || text_starts_with(*line, TEXT("spec:")) ||
            text_contains(*line, "\"spec\""))
            return false;
    return !source->objects.count;
}

typedef struct {
    rego_diagnostics *errors;
    path_vector files;
} other_yaml;

/* A repository of Kyverno's policies keeps such files beside each one. */
static void report_other_yaml(const lint_report *report, const other_yaml *others,
                              rego_diagnostics *diagnostics)
{
    if (!report->kyverno_policies.count)
        diagnostics_append(diagnostics, others->errors);
    else if (others->files.count)
        diagnostics_add(diagnostics, SEVERITY_NOTE, NULL, (rego_location){0},
                        "passed over %zu file%s with no Kubernetes object: %s%s", others->files.count,
                        others->files.count > 1 ? "s" : "", others->files.items[0],
                        others->files.count > 1 ? ", ..." : "");
}

static document_vector read_sources(policy_linter *linter, path_vector files, other_yaml *others,
                                    rego_diagnostics *diagnostics)
{
    document_vector documents = {0};
    VECTOR_EACH(path, &files) {
        if (table_get(&linter->sources, text_of(strcmp(*path, "-") ? *path : FILES_STDIN_NAME)))
            continue;
        rego_diagnostics said = {0};
        lint_source *source = lint_source_read(linter->arena, *path, &said);
        *table_slot(&linter->sources, text_of(source->name)) = source;
        if (!said.error_count && !source->objects.count && !strcmp(*path, "-") && files.count > 1)
            diagnostics_add(&said, SEVERITY_ERROR, NULL, (rego_location){.file = source->name},
                            FILES_EMPTY_PIPE);
        if (said.error_count) {
            bool is_other = is_other_yaml(source, &said);
            if (is_other)
                VECTOR_PUSH(linter->arena, &others->files, source->name);
            diagnostics_append(is_other ? others->errors : diagnostics, &said);
            diagnostics_free(&said);
        }
        linter_adopt(linter, &said);
        linter_check_waivers(linter, source);
        VECTOR_EACH(document, &source->objects)
            VECTOR_PUSH(linter->arena, &documents, *document);
    }
    return documents;
}

static void check_is_bound(policy_linter *linter, const policy_resource *policy, const document_node *node,
                           const rego_table *bound)
{
    if (!table_get(bound, policy->key) && !vap_is_internal(policy->object))
        linter_add(linter,
                   LINT_WARNING(UNBOUND_POLICY, node_location(node_field(node, "kind")), .is_urgent = true),
                   "no binding names the policy %s, so it does nothing", policy->name);
}

/* Loading them all together has already given their errors. */
static void lint_native_files(lint_run *run, const document_vector *documents)
{
    policy_linter *linter = &run->linter;
    rego_diagnostics *repeated = diagnostics_new(linter->arena);
    rego_table policies = {.arena = linter->arena}, bound = {.arena = linter->arena};
    VECTOR_EACH(document, documents)
        if (kinds_find(document->value) == &binding_kind)
            *table_slot(&bound, binding_kind.parent_key(document->value)) = run;
    for (const resource_kind *kind = &vap_kind; kind; kind = kind == &vap_kind ? &binding_kind : NULL) {
        VECTOR_EACH(document, documents) {
            if (kinds_find(document->value) != kind)
                continue;
            ++*(kind->parent ? &linter->report.constraint_count : &linter->report.template_count);
            load_order order = {
                kind, *document,
                .parent = kind->parent ? table_get(&policies, kind->parent_key(document->value)) : NULL};
            const policy_resource *loaded = keep(run, resource_load(&order, repeated));
            if (loaded && kind->parent) {
                lint_binding(linter, (const vap_binding *)loaded, document->node);
            } else if (loaded) {
                *table_slot(&policies, loaded->key) = (void *)loaded;
                check_is_bound(linter, loaded, document->node, &bound);
                lint_native_policy(linter, (const vap_policy *)loaded, document->node);
            }
        }
    }
}

lint_report lint_files(rego_arena *arena, path_vector files, path_vector replaceable,
                       policy_compile_options compile, int64_t now, rego_diagnostics *diagnostics)
{
    lint_run run = start_run(arena);
    run.starters = replaceable;
    run.compile = compile;
    other_yaml others = {.errors = diagnostics_new(arena)};
    document_vector documents = read_sources(&run.linter, files, &others, diagnostics);
    VECTOR_EACH(document, &documents) {
        known_kinds_add_definition(arena, &run.linter.kinds, document->value);
        if (kinds_find(document->value) == &template_kind)
            load_template(&run, document);
    }
    check_kind_names(&run);
    VECTOR_EACH(document, &documents) {
        const resource_kind *kind = kinds_find(document->value);
        lint_unknown_fields(&run.linter, document->node, kind);
        if (kind == &constraint_kind)
            load_constraint(&run, document);
        else if (kind == &expansion_kind)
            load_expansion(&run, document);
        else if (!kind)
            lint_object_yaml(&run.linter, document->node);
        else if (kind->is_mutator)
            load_mutator(&run, kind, document);
        else if (kind->standing == STANDING_MISSPELT)
            report_near_miss(&run.linter, document);
    }

    /* For what only the whole set shows, and for the other resources. */
    rego_diagnostics said = {0};
    policy_load_options options = {.compile = compile, .replaceable = replaceable};
    policy_set_release(policy_load(documents.items, documents.count, &options, &said));
    linter_adopt(&run.linter, &said);
    lint_native_files(&run, &documents);
    lint_kyverno_files(&run.linter, &documents);
    report_other_yaml(&run.linter.report, &others, diagnostics);
    lint_exemptions(&run.linter, &documents, now);
    return finish_run(&run);
}

/* Loaded policies, which keep no positions but those in their Rego. */

static bool can_read_again(const char *file)
{
    const rego_text *held = held_file_find(file);
    struct stat status;
    return held ? held->length <= REREAD_LIMIT
                : stat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= REREAD_LIMIT;
}

static const lint_source *read_again(policy_linter *linter, const char *file)
{
    if (!file || !can_read_again(file))
        return NULL;
    void **slot = table_slot(&linter->sources, text_of(file));
    if (!*slot) {
        rego_diagnostics said_before = {0};
        *slot = lint_source_read(linter->arena, file, &said_before);
        diagnostics_free(&said_before);
    }
    return *slot;
}

static const document_node *node_of(policy_linter *linter, const policy_resource *resource, bool from_file)
{
    const lint_source *source = from_file ? read_again(linter, resource->location.file) : NULL;
    if (source)
        VECTOR_EACH(document, &source->objects)
            if (document->line == resource->location.line && value_equal(document->value, resource->written))
                return document->node;
    document_node invented = node_invent(linter->arena, resource->written, resource->location);
    return arena_copy(linter->arena, &invented, 1, sizeof invented);
}

/* One of `count` parts of a set. A template and its constraints are in the same part. */
typedef struct {
    const policy_set *set;
    size_t index;
    size_t count;
} set_share;

static bool is_in_share(set_share share, const char *kind)
{
    return text_hash(text_of(kind)) % share.count == share.index;
}

/* What a cluster stores of them is its API server's to judge. */
static void lint_native_share(policy_linter *linter, set_share share, bool from_files)
{
    rego_table bound = {.arena = linter->arena};
    resource_vector bindings = policy_set_resources_of(share.set, &binding_kind);
    VECTOR_EACH(each, &bindings) {
        *table_slot(&bound, (*each)->parent->key) = linter;
        if (is_in_share(share, (*each)->name) && !object_metadata((*each)->object, "uid").length)
            lint_binding(linter, (const vap_binding *)*each, node_of(linter, *each, from_files));
    }
    resource_vector policies = policy_set_resources_of(share.set, &vap_kind);
    VECTOR_EACH(each, &policies) {
        if (!is_in_share(share, (*each)->name) || object_metadata((*each)->object, "uid").length)
            continue;
        const document_node *node = node_of(linter, *each, from_files);
        check_is_bound(linter, *each, node, &bound);
        lint_native_policy(linter, (const vap_policy *)*each, node);
    }
}

/* Kyverno runs a policy whatever is found here, so nothing that is found stops a command. */
static void lint_kyverno_loaded(policy_linter *linter, const policy_set *set, bool from_files)
{
    rego_table policies = {.arena = linter->arena};
    VECTOR_EACH(each, &set->resources)
        if (kyverno_policy_of(*each))
            lint_kyverno_enter(&policies, (*each)->kind, (*each)->object);
    linter->only_warns = true;
    VECTOR_EACH(each, &set->resources) {
        if (!(*each)->kind->is_kyvernos || (*each)->broken || object_metadata((*each)->object, "uid").length)
            continue;
        const document_node *node = node_of(linter, *each, from_files);
        if (kyverno_policy_of(*each))
            lint_kyverno_policy(linter, kyverno_policy_of(*each), node);
        else
            lint_kyverno_exception(linter, &policies, node);
    }
    linter->only_warns = false;
}

static lint_report lint_share(rego_arena *arena, set_share share, bool from_files)
{
    lint_run run = start_run(arena);
    run.linter.wants_only_grave = true;
    resource_vector templates = policy_set_resources_of(share.set, &template_kind);
    VECTOR_EACH(each, &templates) {
        const policy_template *template = (const policy_template *)*each;
        if (is_in_share(share, template->kind))
            add_template(&run, template, from_files ? node_of(&run.linter, *each, true) : NULL);
    }
    resource_vector constraints = policy_set_resources_of(share.set, &constraint_kind);
    VECTOR_EACH(each, &constraints)
        if (is_in_share(share, (*each)->kind_name))
            add_constraint(&run, (linted_constraint){(const policy_constraint *)*each,
                                                     node_of(&run.linter, *each, from_files)});
    lint_native_share(&run.linter, share, from_files);
    if (!share.index)
        lint_kyverno_loaded(&run.linter, share.set, from_files);
    VECTOR_EACH(each, &share.set->parts.mutators)
        if (is_in_share(share, (*each)->resource.name))
            lint_mutator(&run.linter, *each, node_of(&run.linter, &(*each)->resource, from_files));
    resource_vector expansions = policy_set_resources_of(share.set, &expansion_kind);
    VECTOR_EACH(each, &expansions)
        if (is_in_share(share, (*each)->name) && !(*each)->broken &&
            !((const policy_expansion *)*each)->is_implicit)
            lint_expansion(&run.linter, (const policy_expansion *)*each,
                           node_of(&run.linter, *each, from_files));
    return finish_run(&run);
}

typedef struct {
    const policy_set *set;
    size_t share_count;
    atomic_size_t grave_count;
} error_search;

static bool is_grave(const lint_finding *finding)
{
    return finding->severity == SEVERITY_ERROR || finding->is_urgent;
}

static void search_share(void *context, size_t worker, size_t index)
{
    (void)worker;
    error_search *search = context;
    SCRATCH_ARENA(arena);
    lint_report report = lint_share(arena, (set_share){search->set, index, search->share_count}, false);
    VECTOR_EACH(finding, &report.findings)
        search->grave_count += is_grave(finding);
}

/* Every `test` asks, and the answer is mostly no, so this uses all cores and reads no file. */
static bool has_grave_findings(const policy_set *set)
{
    error_search search = {.set = set,
                           .share_count =
                               1 + policy_set_resources_of(set, &template_kind).count / TEMPLATES_PER_SHARE};
    budget_status status = parallel_for(thread_core_count(), search.share_count, search_share, &search);
    if (status != BUDGET_OK)
        budget_fail(status);
    return search.grave_count > 0;
}

void lint_loaded(const policy_set *set, rego_diagnostics *errors)
{
    VECTOR_EACH(resource, &set->resources)
        if ((*resource)->flaw)
            diagnostics_add(errors, SEVERITY_ERROR, NULL, (*resource)->location, "%s", (*resource)->flaw);
    if (!has_grave_findings(set))
        return;
    SCRATCH_ARENA(arena);
    lint_report report = lint_share(arena, (set_share){.set = set, .count = 1}, true);
    VECTOR_EACH(finding, &report.findings)
        if (is_grave(finding))
            diagnostics_add(errors, finding->severity, finding->rule->code, finding->location, "%s; %s",
                            finding->message, finding->fix);
}

const char *lint_first_error(rego_arena *arena, const policy_resource *resource, bool or_doubt)
{
    if (resource->flaw)
        return arena_format(arena, "%s", resource->flaw);
    const policy_resource *template = resource->kind == &constraint_kind ? resource->parent : resource;
    if (!resource->kind->is_mutator &&
        (resource->broken || !template || template->kind != &template_kind || template->broken))
        return NULL;
    SCRATCH_ARENA(scratch);
    lint_run run = start_run(scratch);
    if (resource->kind->is_mutator)
        lint_mutator(&run.linter, (const policy_mutator *)resource, node_of(&run.linter, resource, false));
    else
        add_template(&run, (const policy_template *)template, NULL);
    if (resource != template)
        add_constraint(&run, (linted_constraint){(const policy_constraint *)resource,
                                                 node_of(&run.linter, resource, false)});
    lint_report report = finish_run(&run);
    VECTOR_EACH(finding, &report.findings)
        if (finding->severity == SEVERITY_ERROR ||
            (or_doubt && (resource->kind->is_mutator || !strcmp(finding->rule->code, "unlikely-path"))))
            return arena_format(arena, "%s: %s; %s", finding->rule->code, finding->message, finding->fix);
    return NULL;
}
