/* portcullis bench: times reviews, in all and by constraint. */
#include "engine/cli/command.h"
#include "engine/cli/inputs.h"
#include "engine/cli/provider_options.h"
#include "engine/object/compose.h"
#include "engine/report/report.h"
#include "rego/runtime.h"

typedef struct {
    cli_inputs inputs;
    provider_settings providers;
    bool mutate;
    bool expand_workloads;
    cli_strings reviews;
    int output;
    int64_t iterations;
    int64_t warmup;
    int64_t concurrency;
    const char *save;
    const char *compare;
    double threshold;
    int64_t least_regression_ns;
    int engine;
} bench_settings;

enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_YAML };
static const char *const output_names[] = {"table", "json", "yaml", NULL};
enum { ENGINE_CEL = 2 };
static const char *const engine_names[] = {"rego", "all", [ENGINE_CEL] = "cel", NULL};

static const cli_option options[] = {
    INPUT_OPTIONS(bench_settings, 'f'),
    {"reviews", 0, OPTION_LIST(bench_settings, reviews), .placeholder = "FILE",
     .help =
         "AdmissionReviews in JSON, one after another. Without it, each object among the files is created."},
    {"output", 'o', OPTION_CHOICE(bench_settings, output, output_names), .placeholder = "FORMAT",
     .preset = "table", .help = "The format."},
    {"iterations", 'n', OPTION_INTEGER(bench_settings, iterations, 1, BENCH_MOST_REVIEWS),
     .help = "Timed passes over all the reviews. Without it, as many as take about a second."},
    {"warmup", 0, OPTION_INTEGER(bench_settings, warmup, 0, BENCH_MOST_REVIEWS), .preset = "1",
     .help = "Passes to make before timing."},
    {"concurrency", 'c', OPTION_INTEGER(bench_settings, concurrency, 1, 1024), .preset = "1",
     .help = "Threads that review at once."},
    {"save", 0, OPTION_STRING(bench_settings, save), .placeholder = "FILE",
     .help = "Also write the result here, for --compare: as YAML if the name ends so, or else as JSON."},
    {"compare", 0, OPTION_STRING(bench_settings, compare), .placeholder = "FILE",
     .help = "Exit 1 if the mean, p50, p95 or p99 is worse than in this saved result."},
    {"threshold", 0, OPTION_REAL(bench_settings, threshold, 0, INT64_MAX), .placeholder = "PERCENT",
     .preset = "10", .help = "How much worse --compare allows."},
    {"min-threshold", 0, OPTION_DURATION(bench_settings, least_regression_ns), .preset = "0s",
     .help = "A difference that --compare allows, whatever its percentage."},
    {"engine", 'e', OPTION_CHOICE(bench_settings, engine, engine_names), .hidden = true},
    {"memory", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"stats", 0, OPTION_IGNORED_FLAG, .hidden = true},
    {"mutate", 0, OPTION_FLAG(bench_settings, mutate),
     .help = "Time mutating each, up to its JSON Patch, and not reviewing it."},
    PROVIDER_OPTIONS(bench_settings),
};

static const char *const compared_keys[] = {"us_per_review", "us_p50", "us_p95", "us_p99"};

static bool read_baseline(rego_arena *arena, const char *path, rego_value *baseline)
{
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = arena};
    document_reader reader = document_list_reader(&list, false, &diagnostics);
    bool read = files_read_documents(path, &reader);
    if (!terminal_report(&diagnostics) || !read)
        return false;
    *baseline = list.documents.count ? list.documents.items[0].value : value_undefined();
    for (size_t i = 0; i < COUNT_OF(compared_keys); i++) {
        if (value_field(*baseline, compared_keys[i]).kind != VALUE_NUMBER) {
            terminal_error("%s has no %s: make it with `portcullis bench --save`", path, compared_keys[i]);
            return false;
        }
    }
    return true;
}

static exit_code compare(rego_arena *arena, const bench_settings *settings, rego_value baseline,
                         const cJSON *current)
{
    exit_code code = EXIT_CLEAN;
    for (size_t i = 0; i < COUNT_OF(compared_keys); i++) {
        double before = number_to_double(arena, value_field(baseline, compared_keys[i]));
        double now = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(current, compared_keys[i]));
        bool regressed = now > before * (1 + settings->threshold / 100) &&
                         (now - before) * 1000 > (double)settings->least_regression_ns;
        terminal_tell(text_of(arena_format(arena, "%-14s was %.2f, is %.2f: %s\n", compared_keys[i], before,
                                           now, regressed ? "a regression" : "ok")));
        if (regressed)
            code = EXIT_FINDINGS;
    }
    return code;
}

static bool gather_requests(rego_arena *arena, const bench_settings *settings, file_corpus *corpus,
                            request_vector *requests)
{
    rego_diagnostics diagnostics = {0};
    document_vector objects = {0};
    bool complete = corpus_read_objects(corpus, arena, &objects, &diagnostics);
    VECTOR_EACH(path, &settings->reviews)
        complete &= bench_read_requests(arena, *path, requests, &diagnostics);
    for (size_t i = 0; !settings->reviews.count && i < objects.count; i++)
        VECTOR_PUSH(arena, requests, bench_request_for(arena, &objects.items[i]));
    if (!terminal_report(&diagnostics) || !complete)
        return false;
    if (!requests->count) {
        terminal_error("there is nothing to review: add AdmissionReviews with --reviews, or objects with -f");
        return false;
    }
    if ((size_t)settings->iterations > BENCH_MOST_REVIEWS / requests->count) {
        terminal_error("--iterations can be at most %zu for this many reviews",
                       BENCH_MOST_REVIEWS / requests->count);
        return false;
    }
    return true;
}

static rego_text encode(rego_arena *arena, const cJSON *document, bool as_yaml)
{
    rego_buffer out = {.arena = arena};
    if (as_yaml) {
        compose_write_yaml(&out, document, VALUE_DEPTH_LIMIT, false);
    } else {
        compose_write_json(&out, document, (json_style){.indent = "  "});
        buffer_append_byte(&out, '\n');
    }
    return buffer_text(&out);
}

static exit_code show_result(rego_arena *arena, const bench_settings *settings, const timing_report *report,
                             rego_value baseline)
{
    const cJSON *document = report_compose_timings(arena, report);
    if (settings->output == OUTPUT_TABLE) {
        rego_buffer table = {.arena = arena};
        report_write_timings_table(&table, report);
        terminal_drain(&table);
    } else {
        terminal_print(encode(arena, document, settings->output == OUTPUT_YAML));
    }
    if (settings->save) {
        rego_text name = text_of(settings->save);
        bool as_yaml = text_ends_with(name, TEXT(".yaml")) || text_ends_with(name, TEXT(".yml"));
        if (!terminal_save(settings->save, encode(arena, document, as_yaml)))
            return EXIT_TROUBLE;
    }
    return settings->compare ? compare(arena, settings, baseline, document) : EXIT_CLEAN;
}

static exit_code run_bench(rego_arena *arena, const void *given, cli_strings arguments)
{
    const bench_settings *settings = given;
    cli_inputs inputs = inputs_with_arguments(arena, settings->inputs, arguments);
    rego_value baseline = value_undefined();
    if (settings->compare && !read_baseline(arena, settings->compare, &baseline))
        return EXIT_TROUBLE;

    int64_t start_ns = budget_now();
    inputs.prefers_cel |= settings->engine == ENGINE_CEL;
    corpus_options loading = {
        .load = {inputs_compile_options(&inputs, false, false), settings->expand_workloads}};
    inputs.and_stdin = !inputs.paths.count;
    inputs.output = settings->save;
    file_corpus *corpus = providers_open(arena, &settings->providers, &loading.providers)
                              ? inputs_open(arena, &inputs, &loading)
                              : NULL;
    if (!corpus || (!settings->mutate && !inputs_have_rules(corpus)))
        return EXIT_TROUBLE;
    if (settings->mutate && !corpus->set->parts.mutators.count) {
        terminal_error("--mutate needs mutators: add them with -f");
        return EXIT_TROUBLE;
    }
    double load_ms = (double)(budget_now() - start_ns) / 1e6;

    bench_plan plan = {.set = corpus->set,
                       .inventory = corpus->inventory,
                       .fetcher = corpus_fetcher(corpus),
                       .mutates = settings->mutate,
                       .review = {.point = POINT_WEBHOOK,
                                  .warns_of_workloads = true,
                                  .invent_namespaces = !settings->reviews.count},
                       .warmup_passes = (size_t)settings->warmup,
                       .passes = (size_t)settings->iterations,
                       .threads = (size_t)settings->concurrency};
    if (!gather_requests(arena, settings, corpus, &plan.requests))
        return EXIT_TROUBLE;
    rego_diagnostics diagnostics = {0};
    bench_result result;
    bool timed = bench_run(arena, &plan, &result, &diagnostics);
    if (!terminal_report(&diagnostics) || !timed)
        return EXIT_TROUBLE;
    return show_result(arena, settings, &(timing_report){&plan, &result, load_ms}, baseline);
}

const cli_command command_bench = {
    .usage = {.name = "portcullis bench",
              .synopsis = "[OPTION]... [-f] PATH...",
              .summary = "Time reviews, in all and by constraint.",
              .description = "Each review is decoded from JSON and evaluated afresh, as the webhook does it. "
                             "Violations do not change the exit code.",
              .examples = "portcullis bench -f templates -f constraints/starter -f pod.yaml\n"
                          "portcullis bench -f policies -f namespaces.json --reviews reviews.jsonl -o json\n",
              USAGE_OPTIONS(options),
              .most_arguments = SIZE_MAX},
    .settings_size = sizeof(bench_settings),
    .run = run_bench,
};
