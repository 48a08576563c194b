/* portcullis expand: shows the objects that workloads imply, as `gator expand` does. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "rego/runtime.h"

#include <strings.h>

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    bool expand_workloads;
    cli_strings formats;
    const char *output_file;
    bool show_secrets;
} expand_settings;

static const cli_option options[] = {
    INPUT_OPTIONS(expand_settings, 'n'),
    {"format", 'f', OPTION_LIST(expand_settings, formats), .placeholder = "FORMAT",
     .help = "yaml, which is the default, or json. Any other value is a PATH, as in the other commands."},
    {"outputfile", 'o', OPTION_STRING(expand_settings, output_file), .placeholder = "FILE",
     .help = "Write to this file, not to stdout."},
    PROVIDER_OPTIONS(expand_settings),
    SHOW_SECRETS_OPTION(expand_settings, show_secrets),
};

/* The key is what gator sorts by, and the value is the object. */
static rego_member keyed(rego_arena *arena, rego_value object)
{
    rego_buffer key = {.arena = arena};
    buffer_append(&key, object_metadata(object, "name"));
    buffer_append(&key, value_text(value_field(object, "apiVersion")));
    buffer_append(&key, value_text(value_field(object, "kind")));
    return (rego_member){value_string(buffer_text(&key)), object};
}

static void expand_document(rego_arena *arena, const policy_set *set, mutation_options mutating,
                            const rego_document *document, member_vector *generated,
                            rego_diagnostics *diagnostics)
{
    rego_location place = {.file = document->file, .line = document->line};
    review_subject subject;
    const char *error = subject_of_document(arena, document->value, &subject);
    if (error) {
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place, "%s", error);
        return;
    }
    expansion_result expansion = review_expand(set, arena, &subject, EXPAND_AS_WRITTEN, mutating);
    while (expansion.is_waiting) {
        inquiry_fetch(mutating.inquiry, 0);
        expansion = review_expand(set, arena, &subject, EXPAND_AS_WRITTEN, mutating);
    }
    VECTOR_EACH(failure, &expansion.failures)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place, "%s",
                        mutation_describe_failure(arena, failure));
    if (expansion.failures.count)
        return;
    VECTOR_EACH(target, &expansion.targets) {
        if (target->error)
            diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place, "%s", target->error);
        else if (value_weigh(target->object, REPORT_OBJECT_WEIGHT) > REPORT_OBJECT_WEIGHT)
            diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place,
                            "what this implies is too large to print");
        else
            VECTOR_PUSH(arena, generated, keyed(arena, target->object));
    }
}

static rego_text write_objects(rego_arena *arena, member_vector generated, bool as_json, bool show_secrets)
{
    rego_buffer out = {.arena = arena};
    value_sort_members(arena, generated.items, generated.count);
    for (size_t i = generated.count; i-- > 0;) {
        rego_value object = generated.items[i].value;
        if (!show_secrets)
            object = secret_hide(arena, object_type(object), object);
        if (as_json)
            json_write(&out, object, (json_style){.indent = "    ", .is_shallow = true, .escape_html = true});
        else
            yaml_write(&out, object, YAML_AS_KUBECTL);
        if (i)
            buffer_append_string(&out, "---\n");
    }
    return buffer_text(&out);
}

static exit_code deliver(rego_text text, const char *output_file)
{
    if (output_file && *output_file)
        return terminal_save(output_file, text) ? EXIT_CLEAN : EXIT_TROUBLE;
    terminal_print(text);
    terminal_print(TEXT("\n"));
    return EXIT_CLEAN;
}

static exit_code run_expand(rego_arena *arena, const void *given, cli_strings arguments)
{
    const expand_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    inputs.and_stdin = true;
    inputs.output = settings->output_file;
    bool as_json = false;
    VECTOR_EACH(word, &settings->formats) {
        if (!strcasecmp(*word, "json") || !strcasecmp(*word, "yaml"))
            as_json = !strcasecmp(*word, "json");
        else
            VECTOR_PUSH(arena, &inputs.paths, *word);
    }
    corpus_options loading = {.load.expand_workloads = settings->expand_workloads, .only_expansions = true};
    file_corpus *corpus = providers_open(arena, &settings->providers, &loading.providers)
                              ? inputs_open(arena, &inputs, &loading)
                              : NULL;
    if (!corpus)
        return EXIT_TROUBLE;

    rego_diagnostics diagnostics = {0};
    document_vector documents = {0};
    member_vector generated = {0};
    mutation_options mutating = {.inventory = corpus->inventory,
                                 .inquiry = inquiry_new(arena, &corpus->fetcher),
                                 .invent_namespaces = true,
                                 .show_secrets = settings->show_secrets};
    if (corpus_read_objects(corpus, arena, &documents, &diagnostics))
        VECTOR_EACH(document, &documents)
            expand_document(arena, corpus->set, mutating, document, &generated, &diagnostics);
    if (!terminal_report(&diagnostics))
        return EXIT_TROUBLE;
    if (!documents.count) {
        terminal_error("the input has no objects to expand");
        return EXIT_TROUBLE;
    }
    if (!corpus->set->parts.expansions.count)
        terminal_warning("the input has no ExpansionTemplate: add one, or use --expand-workloads");
    else if (!generated.count)
        terminal_warning("no expansion applies to any of the objects");
    return deliver(write_objects(arena, generated, as_json, settings->show_secrets), settings->output_file);
}

const cli_command command_expand = {
    .usage = {.name = "portcullis expand",
              .synopsis = "[OPTION]... [--filename] PATH...",
              .summary = "Show the Pods that workloads imply.",
              .description =
                  "Prints the objects that the ExpansionTemplates in the input generate from the "
                  "other objects, as its mutators leave them. Standard input is read too when it is piped.",
              .examples = "portcullis expand --expand-workloads --filename deployment.yaml\n"
                          "portcullis expand --filename expansions --filename cronjob.yaml --format json\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(expand_settings),
    .run = run_expand,
};
