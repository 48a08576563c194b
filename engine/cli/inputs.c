#include "engine/cli/inputs.h"

#include "engine/console/terminal.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/dialects/vap/vap.h"
#include "engine/lint/lint.h"

const char *const inputs_fail_on_names[] = {"deny", "warn", "dryrun", "never", NULL};
const char *const inputs_failure_policies[] = {"Fail", "Ignore", NULL};

unsigned inputs_failing_actions(int fail_on)
{
    static const unsigned actions[] = {ACTION_DENY, ACTION_DENY | ACTION_WARN,
                                       ACTION_DENY | ACTION_WARN | ACTION_DRYRUN, 0};
    return actions[fail_on];
}

exit_code inputs_verdict(const review_report *report, int fail_on)
{
    if (!report_is_complete(report))
        return EXIT_TROUBLE;
    VECTOR_EACH(violation, &report->violations)
        if (violation->actions & inputs_failing_actions(fail_on))
            return EXIT_FINDINGS;
    return EXIT_CLEAN;
}

void inputs_drain_to_stderr(rego_buffer *buffer)
{
    terminal_tell(buffer_text(buffer));
    buffer->length = 0;
}

static void free_client(void *client)
{
    kube_client_free(client);
}

kube_client *inputs_connect(rego_arena *arena, kube_options cluster)
{
    rego_diagnostics diagnostics = {0};
    void **slot = arena_defer(arena, free_client);
    *slot = kube_client_new(cluster, &diagnostics);
    terminal_report(&diagnostics);
    return *slot;
}

static void show_progress(size_t count)
{
    char line[64];
    if (snprintf(line, sizeof line, "\r%zu objects reviewed...", count) > 0)
        terminal_tell(text_of(line));
}

source_progress *inputs_progress(void)
{
    return terminal_is_interactive(stderr) ? show_progress : NULL;
}

void inputs_end_progress(void)
{
    if (inputs_progress())
        terminal_tell(TEXT("\r                                        \r"));
}

static void close_corpus(void *corpus)
{
    corpus_close(corpus);
}

bool inputs_aim(rego_arena *arena, manifest_settings settings, corpus_options *options)
{
    const char *name = settings.namespace_name, *error = NULL;
    if (settings.as_written && (settings.user || settings.groups.count || name))
        error = "--as-written reviews objects with no request around them: leave out --as, --as-group and "
                "--namespace";
    else if (settings.user ? !*settings.user : settings.groups.count)
        error = "--as needs a user's name, and --as-group needs --as";
    else if (name && (!is_dns_subdomain(text_of(name)) || strchr(name, '.')))
        error = "--namespace needs a namespace's name: lower-case letters, digits and '-'";
    if (error)
        terminal_error("%s", error);
    if (error || settings.as_written)
        return !error;
    rego_value user = settings.user
                          ? creation_user(arena, settings.user, settings.groups.items, settings.groups.count)
                          : value_undefined();
    options->destination = destination_new(arena, text_of(name ? name : ""), user);
    return true;
}

bool inputs_choose_namespaces(rego_arena *arena, cli_strings given, text_vector *chosen,
                              manifest_settings *settings)
{
    VECTOR_EACH(name, &given) {
        if (!**name) {
            terminal_error("--namespace needs a name: leave it out for all namespaces");
            return false;
        }
        if (!texts_include(chosen, text_of(*name)))
            VECTOR_PUSH(arena, chosen, text_of(*name));
    }
    if (chosen->count == 1 && !settings->as_written)
        settings->namespace_name = given.items[0];
    return true;
}

/* On success, what loading had to say is still in the diagnostics. */
static file_corpus *open_corpus(rego_arena *arena, const cli_inputs *inputs, corpus_options options,
                                rego_diagnostics *diagnostics)
{
    found_inputs found;
    bool found_all = inputs_find(arena, inputs, &found, diagnostics);
    if (!terminal_report(diagnostics) || !found_all)
        return NULL;
    if (!found.files.count) {
        terminal_error("no input: name files or folders with --filename%s",
                       inputs->and_stdin ? ", or pipe them to standard input" : "");
        return NULL;
    }
    options.load.replaceable = found.starters;
    options.allows_empty_stdin = found.stdin_is_unasked;
    file_corpus *corpus = ARENA_NEW(arena, file_corpus);
    *arena_defer(arena, close_corpus) = corpus;
    if (corpus_open(corpus, found.files, &options, diagnostics))
        return corpus;
    terminal_report(diagnostics);
    return NULL;
}

file_corpus *inputs_open(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options)
{
    rego_diagnostics diagnostics = {0};
    file_corpus *corpus = open_corpus(arena, inputs, *options, &diagnostics);
    return terminal_report(&diagnostics) ? corpus : NULL;
}

file_corpus *inputs_open_partly(rego_arena *arena, const cli_inputs *inputs, const corpus_options *options,
                                rego_diagnostics *errors)
{
    corpus_options partly = *options;
    partly.load.partial = true;
    return open_corpus(arena, inputs, partly, errors);
}

static bool is_from(const file_corpus *corpus, const char *file)
{
    return !file || !strcmp(file, FILES_STDIN_NAME) || files_include(&corpus->over_base, file);
}

bool inputs_can_work(const file_corpus *corpus)
{
    rego_diagnostics errors = {0};
    lint_loaded(corpus->set, &errors);
    /* What is in force already is not for this run to refuse. */
    VECTOR_EACH(error, &errors.list)
        if (corpus->over_base.count && error->severity == SEVERITY_ERROR &&
            !is_from(corpus, error->location.file)) {
            error->severity = SEVERITY_WARNING;
            errors.error_count--;
        }
    bool is_sound = terminal_report(&errors);
    if (!is_sound)
        terminal_error("a policy cannot work as it is written, so a clean result would mean nothing");
    return is_sound;
}

bool inputs_have_rules(const file_corpus *corpus)
{
    const policy_parts *parts = &corpus->set->parts;
    if (!parts->rules.count)
        terminal_error("the input has no constraints, so nothing would be checked: %s",
                       policy_set_resources_of(corpus->set, &template_kind).count
                           ? "a template does nothing until a constraint uses it"
                       : policy_set_resources_of(corpus->set, &vap_kind).count
                           ? "a ValidatingAdmissionPolicy does nothing until a binding names it"
                           : "add the templates and constraints with -f");
    return parts->rules.count > 0;
}

bool documents_from_paths(rego_arena *arena, const cli_inputs *inputs, document_vector *documents)
{
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, true, &diagnostics);
    found_inputs found;
    bool complete = inputs_find(arena, inputs, &found, &diagnostics) &&
                    files_read_objects(found.files.items, found.files.count, &reader);
    *documents = list.documents;
    return terminal_report(&diagnostics) && complete;
}
