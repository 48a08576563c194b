/* portcullis sync test: checks that what templates need of the inventory is synced. */
#include "engine/cli/command.h"
#include "engine/cli/input_files.h"
#include "engine/report/sync.h"

typedef struct {
    cli_inputs inputs;
    bool needs_no_manifest;
} sync_settings;

static const cli_option options[] = {
    FILE_OPTIONS(sync_settings, 'n', "templates, SyncSets, the Config or the GVKManifest"),
    IMAGE_OPTIONS(sync_settings),
    {"force-omit-gvk-manifest", 'f', OPTION_FLAG(sync_settings, needs_no_manifest),
     .help = "If there is no GVKManifest, take it that the cluster serves every kind."},
};

static void close_stream(void *stream)
{
    object_stream_close(stream);
}

/* Unlike documents_from_paths(), it excuses an empty pipe that nobody named, as CI gives to every step. */
static bool read_documents(rego_arena *arena, const cli_inputs *inputs, document_vector *documents)
{
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    found_inputs found;
    bool found_all = inputs_find(arena, inputs, &found, diagnostics);
    void **slot = arena_defer(arena, close_stream);
    object_stream *stream = *slot = object_stream_open(found.files.items, found.files.count);
    if (found.stdin_is_unasked)
        object_stream_allow_empty_stdin(stream);
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, true, diagnostics);
    while (found_all && object_stream_next(stream, &reader, NULL))
        continue;
    *documents = list.documents;
    return terminal_report(diagnostics) && found_all;
}

static exit_code run_sync(rego_arena *arena, const void *given, cli_strings arguments)
{
    const sync_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    inputs.and_stdin = true;
    document_vector documents;
    if (!read_documents(arena, &inputs, &documents))
        return EXIT_TROUBLE;
    rego_diagnostics diagnostics = {0};
    sync_report report;
    bool is_checked = sync_check(arena, &documents, &report, &diagnostics);
    if (!terminal_report(&diagnostics) || !is_checked)
        return EXIT_TROUBLE;
    if (!report.template_count) {
        terminal_error("the input has no templates, so nothing would be checked: name them with --filename");
        return EXIT_TROUBLE;
    }
    if (!report.has_manifest && !settings->needs_no_manifest) {
        terminal_error("the input has no GVKManifest to say which kinds the cluster serves: add one, or pass "
                       "--force-omit-gvk-manifest");
        return EXIT_TROUBLE;
    }
    if (!report.has_manifest)
        terminal_note("with no GVKManifest, every kind that is synced is taken to be served");
    rego_buffer out = {.arena = arena};
    sync_write_unmet(&out, &report);
    terminal_drain(&out);
    sync_write_summary(&out, &report);
    terminal_tell(buffer_text(&out));
    return report.unmet.count ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_sync = {
    .usage =
        {.name = "portcullis sync",
         .verb = "test",
         .synopsis = "test [OPTION]... [-n] PATH...",
         .summary = "Check that the kinds which templates require are synced.",
         .description =
             "Each requirement in a template's annotation metadata.gatekeeper.sh/requires-sync-data needs a "
             "kind that a SyncSet or the Config syncs, and that the GVKManifest lists. Standard input is "
             "read too when it is piped. Exits 1 if a requirement is not met, and 2 if anything could not "
             "be read.",
         .examples =
             "portcullis sync test -n templates -n syncset.yaml -n gvkmanifest.yaml\n"
             "portcullis sync test --force-omit-gvk-manifest -i registry.example/policies:v1 config.yaml\n",
         USAGE_OPTIONS(options),
         .most_arguments = SIZE_MAX},
    .settings_size = sizeof(sync_settings),
    .run = run_sync,
};
