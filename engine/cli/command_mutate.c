/* portcullis mutate: shows objects as a cluster would store them, once the mutators have run. */
#include "engine/audit/scan.h"
#include "engine/author/mutated.h"
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/dialects/gatekeeper/gatekeeper.h"

enum { OUTPUT_YAML, OUTPUT_JSON };

typedef struct {
    cli_inputs inputs;
    manifest_settings manifests;
    provider_settings providers;
    bool diff;
    int output;
    bool show_secrets;
} mutate_settings;

static const char *const output_names[] = {"yaml", "json", NULL};

static const cli_option options[] = {
    FILE_OPTIONS(mutate_settings, 'f', "mutators or objects"),
    IMAGE_OPTIONS(mutate_settings),
    NAMESPACE_OPTION(mutate_settings),
    MANIFEST_OPTIONS(mutate_settings),
    PROVIDER_OPTIONS(mutate_settings),
    {"diff", 0, OPTION_FLAG(mutate_settings, diff),
     .help = "Show which mutator changed what, and not the objects."},
    {"output", 'o', OPTION_CHOICE(mutate_settings, output, output_names), .placeholder = "FORMAT",
     .preset = "yaml", .help = "The objects' format."},
    SHOW_SECRETS_OPTION(mutate_settings, show_secrets),
};

typedef struct {
    const mutate_settings *settings;
    const file_corpus *corpus;
    mutation_options options;
    rego_diagnostics diagnostics;
    rego_buffer out;
    size_t changed_count;
    bool has_hidden;
} mutate_run;

static void complain(mutate_run *run, const rego_document *document, const char *problem)
{
    diagnostics_add(&run->diagnostics, SEVERITY_ERROR, NULL, document_location(document), "%s", problem);
}

/* A mutation that copies the namespace's name comes out the same under both suppositions. */
static bool depends_on_namespace(const mutate_run *run, rego_arena *arena, mutation_input input)
{
    mutation_options supposing = run->options;
    supposing.supposition = NAMESPACE_FITS_ALL;
    rego_value inside = engine_mutate_fetching(run->corpus->set, arena, &input, &supposing, 0).object;
    supposing.supposition = NAMESPACE_FITS_NONE;
    input.namespace_name = TEXT("any-other-namespace");
    return !value_equal(inside,
                        engine_mutate_fetching(run->corpus->set, arena, &input, &supposing, 0).object);
}

static void write_object(mutate_run *run, rego_arena *arena, rego_value object)
{
    rego_value shown = run->settings->show_secrets ? object : secret_hide(arena, object_type(object), object);
    run->has_hidden |= !value_equal(shown, object);
    if (run->settings->output == OUTPUT_JSON) {
        json_write(&run->out, shown, (json_style){.indent = "  ", .is_shallow = true});
        buffer_append_byte(&run->out, '\n');
    } else {
        buffer_append_string(&run->out, run->out.length ? "---\n" : "");
        yaml_write(&run->out, shown, YAML_AS_KUBECTL);
    }
}

static void write_diff(mutate_run *run, rego_arena *arena, const report_object *object,
                       const mutation_result *result)
{
    rego_buffer text = {.arena = arena};
    style_append(&text, terminal_has_colour(stdout), INK_BOLD,
                 text_of(arena_format(arena, "%s:%u: %s", object->file, object->line,
                                      report_object_title(arena, object))));
    buffer_append_byte(&text, '\n');
    mutated_write(&text, result, run->settings->show_secrets);
    buffer_append(&run->out, buffer_text(&text));
}

static void mutate_document(mutate_run *run, rego_arena *arena, const rego_document *document)
{
    review_subject subject;
    const char *error = corpus_subject(run->corpus, arena, document->value, &subject);
    if (!error && value_weigh(subject.object, REPORT_OBJECT_WEIGHT) > REPORT_OBJECT_WEIGHT)
        error = "this is too large to print";
    if (!error && (!value_is_defined(subject.object) || subject.operation > OPERATION_UPDATE))
        error = "only the object of a CREATE or an UPDATE is mutated";
    if (error) {
        complain(run, document, error);
        return;
    }
    mutation_input input = mutation_input_of(arena, &subject);
    mutation_result result = engine_mutate_fetching(run->corpus->set, arena, &input, &run->options, 0);
    VECTOR_EACH(failure, &result.failures)
        complain(run, document, mutation_describe_failure(arena, failure));
    if (subject.is_unplaced && run->corpus->set->mutates_by_namespace &&
        depends_on_namespace(run, arena, input))
        complain(run, document,
                 "the mutation depends on the namespace, and the object names none: say where it goes with "
                 "--namespace");
    run->changed_count += result.steps.count > 0;
    if (!run->settings->diff)
        write_object(run, arena, subject_after_mutation(arena, &subject, &result).object);
    else if (result.steps.count)
        write_diff(run, arena, scan_describe(arena, document, &subject), &result);
}

/* So that the Providers get the keys of many objects in each call. */
static void ask_ahead(mutate_run *run, const document_vector *documents)
{
    VECTOR_EACH(document, documents) {
        SCRATCH_ARENA(scratch);
        review_subject subject;
        if (corpus_subject(run->corpus, scratch, document->value, &subject))
            continue;
        mutation_input input = mutation_input_of(scratch, &subject);
        (void)engine_mutate(run->corpus->set, scratch, &input, &run->options);
    }
    inquiry_fetch(run->options.inquiry, 0);
}

static exit_code mutate_corpus(rego_arena *arena, const mutate_settings *settings, file_corpus *corpus)
{
    mutate_run run = {settings, corpus, .out.arena = arena,
                      .options = {.inventory = corpus->inventory,
                                  .inquiry = inquiry_new(arena, &corpus->fetcher),
                                  .invent_namespaces = true,
                                  .ignores_config = settings->manifests.as_written,
                                  .show_secrets = settings->show_secrets}};
    document_vector documents = {0};
    if (corpus_read_objects(corpus, arena, &documents, &run.diagnostics)) {
        if (corpus->set->asks_providers)
            ask_ahead(&run, &documents);
        VECTOR_EACH(document, &documents) {
            SCRATCH_ARENA(scratch);
            mutate_document(&run, scratch, document);
        }
    }
    if (!terminal_report(&run.diagnostics))
        return EXIT_TROUBLE;
    if (!documents.count) {
        terminal_error(
            "the input has mutators but no objects to mutate: add manifests with -f, or pipe them in");
        return EXIT_TROUBLE;
    }
    terminal_print(buffer_text(&run.out));
    if (run.has_hidden)
        terminal_warning("the values of Secrets are printed as " SECRET_MASK
                         ": do not apply this without --show-secrets");
    rego_buffer summary = {.arena = arena};
    style_append_count(&summary, documents.count, "object");
    buffer_format(&summary, ": %zu mutated.\n", run.changed_count);
    terminal_tell(buffer_text(&summary));
    return EXIT_CLEAN;
}

static exit_code run_mutate(rego_arena *arena, const void *given, cli_strings arguments)
{
    const mutate_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    inputs.and_stdin = true;
    corpus_options loading = {.only_expansions = true};
    bool is_ready = inputs_aim(arena, settings->manifests, &loading) &&
                    providers_open(arena, &settings->providers, &loading.providers);
    file_corpus *corpus = is_ready ? inputs_open(arena, &inputs, &loading) : NULL;
    if (!corpus || !inputs_can_work(corpus))
        return EXIT_TROUBLE;
    if (corpus->set->parts.mutators.count)
        return mutate_corpus(arena, settings, corpus);
    terminal_error("the input has no Assign, AssignImage, AssignMetadata or ModifySet: add them with -f");
    return EXIT_TROUBLE;
}

const cli_command command_mutate = {
    .usage = {.name = "portcullis mutate",
              .synopsis = "[OPTION]... [-f] PATH...",
              .summary = "Show objects as they would be stored, once the mutators have run.",
              .description =
                  "A manifest also gets the defaults that an API server would give it, unless "
                  "--as-written is given. Standard input is read too when it is piped. Exits 2, and "
                  "prints nothing, if a mutator cannot be applied.",
              .examples = "portcullis mutate -f mutators -n shop pod.yaml\n"
                          "helm template ./chart | portcullis mutate -f mutators -n shop --diff\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(mutate_settings),
    .run = run_mutate,
};
