#include "webhook/server/reload.h"

#include "engine/files/poll.h"
#include "engine/lint/lint.h"
#include "webhook/certificates/folder.h"
#include "webhook/server/policy_counts.h"
#include "webhook/telemetry/log.h"

#include <malloc.h>
#include <stdlib.h>

static const int64_t renewal_interval_ns = 3600 * INT64_C(1000000000);

static const metric_family reloads_family = {"portcullis_reloads_total", "Readings of changed files.",
                                             METRIC_COUNTER, .labels = {"source", "status"}};
static const metric_family current_family = {"portcullis_last_reload_successful",
                                             "0 while the files differ from what is in force.", METRIC_GAUGE,
                                             .labels = {"source"}};

typedef enum {
    READING_PUBLISHED,
    READING_TORN,    /* The files changed meanwhile, so they will be read again. */
    READING_NOTHING, /* There is nothing to publish yet. */
    READING_FAILED,
} reading;

struct reloader {
    const char *name;
    reading (*read)(reloader *source, rego_diagnostics *diagnostics);
    webhook_server *server;
    const server_settings *settings;
    rego_arena arena;
    file_poll watch;
    bool is_torn;
    bool awaits_writer; /* A reading is owed, once the files are closed. */
    int64_t next_look_ns;
    metric_series *successes;
    metric_series *failures;
    metric_series *is_current;

    const policy_set *last_set; /* Lends what has not changed to the next one. */

    certificate_folder folder;
    int64_t next_renewal_ns; /* 0 for never. */
};

static bool is_new(const reloader *source, const policy_resource *resource)
{
    return !source->last_set || policy_set_resource(source->last_set, resource->kind,
                                                    text_of(resource->kind_name), resource->key) != resource;
}

/* Resources are loaded together, so each new one gets an equal share of the time. */
static void count_ingestions(const reloader *source, const policy_set *set, int64_t duration_ns)
{
    int64_t count = 0;
    VECTOR_EACH(resource, &set->resources)
        count += is_new(source, *resource);
    VECTOR_EACH(resource, &set->resources)
        if (count && is_new(source, *resource))
            policy_counts_note_load(server_get_metrics(source->server), (*resource)->kind, true,
                                    duration_ns / count);
}

/* The policies stay in force, for the sake of the rules in them that do work. */
static void log_defects(void *set)
{
    SCRATCH_ARENA(scratch);
    rego_diagnostics *errors = diagnostics_new(scratch);
    lint_loaded(set, errors);
    log_diagnostics("lint", errors);
}

static bool has_own_policy(const policy_set *set, rego_diagnostics *diagnostics)
{
    bool found = set->parts.mutators.count > 0;
    VECTOR_EACH(rule, &set->parts.rules) {
        found |= !rule_is_native(*rule);
        if (rule_is_native(*rule))
            diagnostics_add(
                diagnostics, SEVERITY_WARNING, POLICY_NOT_ENFORCED, (*rule)->owner->location,
                "%s \"%s\" is not enforced here: apply it to the cluster, whose API server does that",
                (*rule)->kind, (*rule)->name);
    }
    return found;
}

static reading read_policies(reloader *source, rego_diagnostics *diagnostics)
{
    policy_load_options options = {.compile = settings_compile_options(source->settings),
                                   .expand_workloads = source->settings->expand_workloads,
                                   .previous = source->last_set};
    server_policies policies = {0};
    int64_t start_ns = budget_now();
    policies.set = policy_load_files(source->watch.paths, source->watch.path_count, &options,
                                     &policies.inventory, diagnostics);
    reading result = READING_PUBLISHED;
    if (!poll_end_reading(&source->watch)) {
        result = READING_TORN;
    } else if (!policies.set) {
        result = READING_FAILED;
    } else if (!has_own_policy(policies.set, diagnostics)) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){0},
                        "--policies holds no constraint, and an empty set would admit everything");
        result = READING_NOTHING;
    } else {
        count_ingestions(source, policies.set, budget_now() - start_ns);
        server_publish_policies(source->server, &policies);
        if (budget_run((budget_limits){0}, log_defects, (void *)policies.set) != BUDGET_OK)
            log_message(LOG_LEVEL_WARNING, "lint", "the policies are too costly to lint");
        policy_set_retain(policies.set);
        policy_set_release(source->last_set);
        source->last_set = policies.set;
    }
    inventory_release(policies.inventory);
    policy_set_release(policies.set);
    return result;
}

static reading read_certificate(reloader *source, rego_diagnostics *diagnostics)
{
    rego_arena arena = {0};
    certificate_pair pair;
    bool exists = pair_exists(source->folder.leaf);
    bool loaded = pair_load(&arena, source->folder.leaf, &pair, diagnostics);
    reading result = READING_PUBLISHED;
    if (!poll_end_reading(&source->watch))
        result = READING_TORN;
    else if (!loaded || !server_publish_certificate(source->server, pair, diagnostics))
        result = exists ? READING_FAILED : READING_NOTHING;
    arena_free(&arena);
    return result;
}

/* Half of a file may well be valid. A writer who comes after this check makes the reading torn. */
static bool wait_for_writer(reloader *source)
{
    const char *path = poll_find_written(&source->watch);
    if (path && !source->awaits_writer) {
        log_message(
            LOG_LEVEL_WARNING, "reload",
            "%s is open for writing; the %s are read once it is closed, and any loaded before stay in force",
            path, source->name);
        metric_set(source->is_current, false);
    }
    source->awaits_writer = path != NULL;
    return source->awaits_writer;
}

/* Logs and counts a reading, except that it leaves the first one's failure to the caller. */
static bool read_files(reloader *source, rego_diagnostics *first_diagnostics)
{
    rego_diagnostics diagnostics = {0};
    poll_begin_reading(&source->watch);
    if (wait_for_writer(source))
        return true;
    reading result = source->read(source, &diagnostics);
    bool is_fatal = first_diagnostics && result == READING_FAILED;
    source->is_torn = result == READING_TORN;
    if (is_fatal) {
        diagnostics_append(first_diagnostics, &diagnostics);
    } else if (source->is_torn) {
        log_message(LOG_LEVEL_WARNING, "reload",
                    "the %s changed while they were being read; any loaded before stay in force for now",
                    source->name);
    } else {
        bool published = result == READING_PUBLISHED;
        log_diagnostics("reload", &diagnostics);
        log_message(published ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR, "reload",
                    published ? "loaded the %s" : "could not load the %s; any loaded before stay in force",
                    source->name);
        metric_set(source->is_current, published);
        metric_add(published ? source->successes : source->failures, 1);
    }
    diagnostics_free(&diagnostics);
    (void)malloc_trim(0); /* Compiling leaves much freed memory behind. */
    return !is_fatal;
}

static reloader *reloader_new(webhook_server *server, const char *name)
{
    metrics_registry *metrics = server_get_metrics(server);
    reloader *source = heap_allocate(1, sizeof *source);
    source->name = name;
    source->server = server;
    source->settings = server_get_settings(server);
    source->successes = metrics_series(metrics, &reloads_family, METRIC_VALUES(name, "success"));
    source->failures = metrics_series(metrics, &reloads_family, METRIC_VALUES(name, "failure"));
    source->is_current = metrics_series(metrics, &current_family, METRIC_VALUES(name));
    return source;
}

reloader *reloader_for_policies(webhook_server *server, rego_diagnostics *diagnostics)
{
    reloader *source = reloader_new(server, "policies");
    source->read = read_policies;
    source->watch.paths = source->settings->policies.items;
    source->watch.path_count = source->settings->policies.count;
    if (read_files(source, diagnostics))
        return source;
    reloader_free(source);
    return NULL;
}

reloader *reloader_for_certificate(webhook_server *server, bool may_make, rego_diagnostics *diagnostics)
{
    reloader *source = reloader_new(server, "certificates");
    source->read = read_certificate;
    source->next_renewal_ns = may_make ? budget_now() + renewal_interval_ns : 0;
    source->folder = settings_certificate_folder(&source->arena, source->settings);
    const char *paths[] = {source->folder.leaf.certificate, source->folder.leaf.key,
                           source->folder.client_authorities};
    source->watch.path_count = source->folder.client_authorities ? 3 : 2;
    source->watch.paths = arena_copy(&source->arena, paths, COUNT_OF(paths), sizeof paths[0]);
    if ((!may_make || certificate_folder_provide(&source->folder, diagnostics)) &&
        read_files(source, diagnostics))
        return source;
    reloader_free(source);
    return NULL;
}

/* Files that are missing now are being replaced by someone, so only a leaf that is there is renewed. */
static bool renew_certificate(reloader *source)
{
    rego_diagnostics diagnostics = {0};
    poll_begin_reading(&source->watch);
    if (pair_exists(source->folder.leaf) && !certificate_folder_provide(&source->folder, &diagnostics))
        log_diagnostics("certificate", &diagnostics);
    diagnostics_free(&diagnostics);
    return poll_changed_meanwhile(&source->watch);
}

void reloader_want_client_use(reloader *source)
{
    if (!source || source->folder.needs_client_use || !source->next_renewal_ns)
        return;
    source->folder.needs_client_use = true;
    source->next_renewal_ns = budget_now();
}

static bool is_ready_to_read(reloader *source)
{
    bool is_owed = source->is_torn || source->awaits_writer;
    if (source->awaits_writer && poll_find_written(&source->watch))
        return false;
    return is_owed ? !poll_changed_meanwhile(&source->watch) : poll_has_settled_change(&source->watch);
}

void reloader_tend(reloader *source, bool forced)
{
    if (!source)
        return;
    int64_t now_ns = budget_now();
    if (source->next_renewal_ns && now_ns >= source->next_renewal_ns) {
        source->next_renewal_ns = now_ns + renewal_interval_ns;
        forced |= renew_certificate(source);
    }
    int64_t interval_ns = source->settings->reload_interval;
    bool is_owed = source->is_torn || source->awaits_writer;
    bool is_time = (interval_ns || is_owed) && now_ns >= source->next_look_ns;
    if (is_time)
        source->next_look_ns = now_ns + interval_ns;
    poll_listen(&source->watch);
    if (forced || (is_time && is_ready_to_read(source)))
        read_files(source, NULL);
}

void reloader_free(reloader *source)
{
    if (!source)
        return;
    policy_set_release(source->last_set);
    poll_free(&source->watch);
    arena_free(&source->arena);
    free(source);
}
