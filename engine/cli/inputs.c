#include "engine/cli/inputs.h"

#include "engine/console/terminal.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/files/files.h"

const char *const inputs_fail_on_names[] = {"deny", "warn", "dryrun", "never", NULL};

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

static bool find_files(rego_arena *arena, cli_strings paths, bool and_stdin, path_vector *files,
                       rego_diagnostics *diagnostics)
{
    bool found_all = true;
    bool has_stdin = false;
    VECTOR_EACH(path, &paths) {
        bool is_stdin = !strcmp(*path, "-");
        if (is_stdin && has_stdin)
            continue;
        has_stdin |= is_stdin;
        size_t count_before = files->count;
        files_search search = {.any_named_file = text_ends_with(text_of(*path), TEXT(".jsonl"))};
        if (!files_find(arena, *path, search, files, diagnostics))
            found_all = false;
        else if (files->count == count_before)
            diagnostics_add(diagnostics, SEVERITY_WARNING, NULL, (rego_location){.file = *path},
                            "this folder has no .yaml, .yml or .json file");
    }
    if (and_stdin && !has_stdin && files_stdin_is_piped())
        VECTOR_PUSH(arena, files, "-");
    return found_all;
}

/* On success, what loading had to say is still in the diagnostics. */
static file_corpus *open_corpus(rego_arena *arena, cli_strings paths, bool and_stdin,
                                const corpus_options *options, rego_diagnostics *diagnostics)
{
    path_vector files = {0};
    bool found_all = find_files(arena, paths, and_stdin, &files, diagnostics);
    if (!terminal_report(diagnostics) || !found_all)
        return NULL;
    if (!files.count) {
        terminal_error("no input: name files or folders with --filename%s",
                       and_stdin ? ", or pipe them to standard input" : "");
        return NULL;
    }
    file_corpus *corpus = ARENA_NEW(arena, file_corpus);
    *arena_defer(arena, close_corpus) = corpus;
    if (corpus_open(corpus, files, options, diagnostics))
        return corpus;
    terminal_report(diagnostics);
    return NULL;
}

file_corpus *inputs_open(rego_arena *arena, cli_strings paths, bool and_stdin, const corpus_options *options)
{
    rego_diagnostics diagnostics = {0};
    file_corpus *corpus = open_corpus(arena, paths, and_stdin, options, &diagnostics);
    return terminal_report(&diagnostics) ? corpus : NULL;
}

file_corpus *inputs_open_partly(rego_arena *arena, cli_strings paths, const corpus_options *options,
                                rego_diagnostics *errors)
{
    corpus_options partly = *options;
    partly.load.partial = true;
    return open_corpus(arena, paths, false, &partly, errors);
}

bool inputs_have_rules(const file_corpus *corpus)
{
    const policy_parts *parts = &corpus->set->parts;
    if (!parts->rules.count)
        terminal_error("the input has no constraints, so nothing would be checked: %s",
                       policy_set_resources_of(corpus->set, &template_kind).count
                           ? "a template does nothing until a constraint uses it"
                           : "add the templates and constraints with -f");
    return parts->rules.count > 0;
}

bool documents_from_paths(rego_arena *arena, cli_strings paths, document_vector *documents)
{
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = arena};
    document_reader reader = {.arena = arena,
                              .positions = true,
                              .diagnostics = &diagnostics,
                              .visit = document_list_add,
                              .context = &list};
    bool complete = files_read_objects(paths.items, paths.count, &reader);
    *documents = list.documents;
    return terminal_report(&diagnostics) && complete;
}
