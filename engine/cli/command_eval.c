/* portcullis eval: evaluates a query, and prints what `opa eval` would; or CEL, or JMESPath. */
#include "engine/author/cel_trial.h"
#include "engine/author/jmespath_trial.h"
#include "engine/cli/command.h"
#include "engine/cli/rego_settings.h"
#include "engine/report/report.h"

typedef struct {
    rego_settings rego;
    cli_strings data;
    const char *input;
    bool stdin_input;
    bool stdin_query;
    bool cel;
    bool cost;
    bool jmespath;
    bool kyverno;
    int format;
    bool strict_builtin_errors;
    bool fail;
    bool fail_defined;
    bool unoptimised;
    bool bytecode;
} eval_settings;

static const char *const formats[] = {
    [QUERY_JSON] = "json",     [QUERY_VALUES] = "values", [QUERY_BINDINGS] = "bindings",
    [QUERY_PRETTY] = "pretty", [QUERY_RAW] = "raw",       NULL,
};

static const cli_option options[] = {
    {"data", 'd', OPTION_LIST(eval_settings, data), .placeholder = "PATH",
     .help = "Load Rego, templates and JSON or YAML data from this file or folder."},
    {"input", 'i', OPTION_STRING(eval_settings, input), .placeholder = "FILE",
     .help = "Read `input` from this JSON or YAML file."},
    {"stdin-input", 'I', OPTION_FLAG(eval_settings, stdin_input),
     .help = "Read `input` from standard input."},
    {"stdin", 0, OPTION_FLAG(eval_settings, stdin_query), .help = "Read the query from standard input."},
    {"cel", 0, OPTION_FLAG(eval_settings, cel),
     .help = "The query is a CEL expression, and the input is its `object`, or an AdmissionReview."},
    {"cost", 0, OPTION_FLAG(eval_settings, cost), .help = "With --cel, print its cost on a second line."},
    {"jmespath", 0, OPTION_FLAG(eval_settings, jmespath),
     .help = "The query is a JMESPath expression, with Kyverno's functions, and the input is its root."},
    {"kyverno", 0, OPTION_FLAG(eval_settings, kyverno),
     .help = "With --cel, use the CEL of Kyverno's ValidatingPolicy."},
    {"format", 'f', OPTION_CHOICE(eval_settings, format, formats), .preset = "json",
     .help = "How to print the solutions."},
    {"strict-builtin-errors", 0, OPTION_FLAG(eval_settings, strict_builtin_errors),
     .help = "Stop at a builtin's error, instead of treating its call as undefined."},
    {"fail", 0, OPTION_FLAG(eval_settings, fail), .help = "Exit with 1 if there is no solution."},
    {"fail-defined", 0, OPTION_FLAG(eval_settings, fail_defined),
     .help = "Exit with 1 if there is a solution."},
    REGO_OPTIONS(eval_settings, "10s"),
    {"unoptimised", 0, OPTION_FLAG(eval_settings, unoptimised), .hidden = true,
     .help = "Compile without the optimiser, in order to check it."},
    {"bytecode", 0, OPTION_FLAG(eval_settings, bytecode), .hidden = true,
     .help = "Print the compiled program instead of running it."},
};

typedef struct {
    rego_arena *arena;
    const eval_settings *settings;
    rego_diagnostics diagnostics;
    rego_workspace workspace;
    rego_value input;
    const ast_body *query;
    rego_secrets *secrets; /* NULL if there are none to hide. */
    rego_value rows;
    rego_buffer out;
} evaluation;

static const char *find_misuse(const eval_settings *settings, cli_strings arguments)
{
    if (settings->stdin_query == (arguments.count == 1))
        return "give one query, as an argument or with --stdin";
    if (settings->stdin_input && (settings->stdin_query || settings->input))
        return "--stdin-input cannot be combined with --stdin or --input";
    if (settings->fail && settings->fail_defined)
        return "--fail cannot be combined with --fail-defined";
    if (settings->cost && !settings->cel)
        return "--cost needs --cel";
    if (settings->cel && settings->jmespath)
        return "--cel cannot be combined with --jmespath";
    if ((settings->cel || settings->jmespath) &&
        (settings->data.count || settings->fail || settings->fail_defined))
        return settings->cel ? "--cel cannot be combined with --data, --fail or --fail-defined"
                             : "--jmespath cannot be combined with --data, --fail or --fail-defined";
    if (settings->kyverno && !settings->cel)
        return "--kyverno needs --cel";
    return NULL;
}

static bool read_input_and_query(evaluation *job, cli_strings arguments, rego_text *query)
{
    const eval_settings *settings = job->settings;
    const char *input = settings->stdin_input ? "-" : settings->input;
    bool is_read = !input || workspace_read_input(job->arena, input, &job->input, &job->diagnostics);
    *query = arguments.count ? text_of(arguments.items[0]) : TEXT("");
    return (!settings->stdin_query || files_load(job->arena, "-", query, &job->diagnostics)) && is_read;
}

static bool load(evaluation *job, cli_strings arguments)
{
    const eval_settings *settings = job->settings;
    workspace_options files = rego_settings_workspace(&settings->rego, settings->data);
    bool loaded = workspace_load(job->arena, &files, &job->workspace, &job->diagnostics);
    rego_text text;
    if (!read_input_and_query(job, arguments, &text))
        return false;
    const rego_source *source = workspace_source(job->arena, NULL, text, files.version);
    job->query = rego_parse_query(job->arena, source, &job->diagnostics);
    return loaded && job->query;
}

static void show_print(const rego_event *event, void *context)
{
    (void)context;
    if (event->kind != REGO_EVENT_PRINT)
        return;
    terminal_tell(event->text);
    terminal_tell(TEXT("\n"));
}

static void write_rows(void *context)
{
    evaluation *job = context;
    query_write_rows(&job->out, (query_format)job->settings->format, job->query,
                     secrets_mask(job->secrets, job->rows));
}

static void mark_secrets(evaluation *job)
{
    rego_value *documents[] = {&job->input, &job->workspace.data};
    rego_secrets secrets = {.arena = job->arena,
                            .watched = rego_settings_mark_secrets(&job->settings->rego, job->arena, documents,
                                                                  COUNT_OF(documents))};
    if (value_is_defined(secrets.watched))
        job->secrets = arena_copy(job->arena, &secrets, 1, sizeof secrets);
}

static void evaluate(evaluation *job, const rego_program *program)
{
    mark_secrets(job);
    rego_request request = {
        .secrets = job->secrets,
        .input = job->input,
        .data = job->workspace.data,
        .limits = rego_settings_limits(&job->settings->rego),
        .strict_builtin_errors = job->settings->strict_builtin_errors,
        .observer = show_print,
    };
    rego_result result = rego_evaluate(program, job->arena, &request);
    if (result.error_code) {
        diagnostics_error_at(&job->diagnostics, result.error_code, result.error_span, "%s",
                             result.error_message);
        return;
    }
    job->rows = result.value;
    budget_status status = budget_run(request.limits, write_rows, job);
    if (status != BUDGET_OK)
        diagnostics_error_at(&job->diagnostics, EVAL_CANCEL_ERROR, (rego_span){0},
                             "the result is too large to print: %s", budget_describe(status));
}

static void compile_and_evaluate(evaluation *job)
{
    rego_compile_options compile = {
        .modules = job->workspace.modules.items,
        .module_count = job->workspace.modules.count,
        .entries = &(rego_entry){.query = job->query},
        .entry_count = 1,
        .data = job->workspace.data,
        .keep_print = true,
        .unoptimised = job->settings->unoptimised,
    };
    rego_program *program = rego_compile(&compile, &job->diagnostics);
    if (program && job->settings->bytecode)
        rego_program_write(&job->out, program);
    else if (program)
        evaluate(job, program);
    rego_program_free(program);
}

static exit_code run_cel(evaluation *job, cli_strings arguments)
{
    const eval_settings *settings = job->settings;
    cel_trial trial = {.environment = settings->kyverno ? CEL_OF_KYVERNO_POLICY : CEL_OF_KUBERNETES,
                       .limits = rego_settings_limits(&settings->rego),
                       .show_secrets = settings->rego.show_secrets};
    if (read_input_and_query(job, arguments, &trial.expression)) {
        trial.input = job->input;
        cel_trial_run(job->arena, &trial, &job->diagnostics);
    }
    if (!terminal_report(&job->diagnostics))
        return EXIT_TROUBLE;
    if (trial.is_error)
        terminal_error("%.*s", TEXT_ARGUMENTS(trial.result));
    else
        buffer_format(&job->out, "%.*s\n", TEXT_ARGUMENTS(trial.result));
    if (settings->cost)
        buffer_format(&job->out, "cost: %llu\n", (unsigned long long)trial.cost);
    terminal_drain(&job->out);
    return trial.is_error ? EXIT_FINDINGS : EXIT_CLEAN;
}

static exit_code run_jmespath(evaluation *job, cli_strings arguments)
{
    jmespath_trial trial = {.limits = rego_settings_limits(&job->settings->rego)};
    if (read_input_and_query(job, arguments, &trial.expression)) {
        mark_secrets(job);
        trial.input = job->input;
        trial.secrets = job->secrets;
        jmespath_trial_run(job->arena, &trial, &job->diagnostics);
    }
    if (!terminal_report(&job->diagnostics))
        return EXIT_TROUBLE;
    if (trial.error) {
        terminal_error("%s", trial.error);
        return EXIT_FINDINGS;
    }
    terminal_print(trial.json);
    return EXIT_CLEAN;
}

static exit_code run(rego_arena *arena, const void *options_given, cli_strings arguments)
{
    const eval_settings *settings = options_given;
    const char *misuse = find_misuse(settings, arguments);
    if (misuse) {
        terminal_error("%s", misuse);
        return EXIT_TROUBLE;
    }
    evaluation job = {.arena = arena, .settings = settings, .out = {.arena = arena}};
    if (settings->cel)
        return run_cel(&job, arguments);
    if (settings->jmespath)
        return run_jmespath(&job, arguments);
    if (load(&job, arguments))
        compile_and_evaluate(&job);
    if (job.diagnostics.error_count) {
        job.out = (rego_buffer){.arena = arena};
        if (settings->format == QUERY_JSON)
            query_write_errors(&job.out, &job.diagnostics);
    }
    terminal_drain(&job.out);
    if (!terminal_report(&job.diagnostics))
        return EXIT_TROUBLE;
    return (value_count(job.rows) ? settings->fail_defined : settings->fail) ? EXIT_FINDINGS : EXIT_CLEAN;
}

const cli_command command_eval = {
    .usage =
        {
            .name = "portcullis eval",
            .synopsis = "[OPTION]... QUERY",
            .summary = "Evaluate a Rego query, as `opa eval` does, or CEL or JMESPath.",
            .description = "Rego is read as v1 unless --v0-compatible is given. What print() writes goes to "
                           "standard error. With --cel it prints the value as a CEL literal, and with "
                           "--jmespath as JSON. Both exit 1 if that is an error.",
            .examples =
                "portcullis eval -f pretty '[x * 2 | some x in [1, 2, 3]]'\n"
                "portcullis eval --v0-compatible -d policy.rego -i review.json data.labels.violation\n"
                "portcullis eval --cel -i pod.yaml 'object.spec.containers.map(c, c.image)'\n"
                "portcullis eval --jmespath -i pod.yaml 'spec.containers[].image'\n",
            USAGE_OPTIONS(options),
            .most_arguments = 1,
            .arguments_hint = "put the query in quotes, so that it is one argument",
        },
    .settings_size = sizeof(eval_settings),
    .run = run,
};
