#include "engine/cli/report_options.h"

#include "engine/audit/relatives.h"

bool reporting_prepare(rego_arena *arena, const report_settings *settings, text_vector namespaces,
                       scan_options *options)
{
    if (settings->group_label && !is_label_key(text_of(settings->group_label))) {
        terminal_error("--group-by needs the key of one label, such as team or app.kubernetes.io/part-of");
        return false;
    }
    if ((settings->baseline && !*settings->baseline) || (settings->chart && !*settings->chart)) {
        terminal_error("%s", settings->chart && !*settings->chart ? "--chart needs a folder" : "--baseline needs a file");
        return false;
    }
    scan_narrowing *narrowing = ARENA_NEW(arena, scan_narrowing);
    const char *fault = narrowing_make(arena, namespaces, settings->selector, narrowing);
    if (fault) {
        terminal_error("--selector \"%s\" is no label selector: %s", settings->selector, fault);
        return false;
    }
    options->narrowing = narrowing;
    options->group_label = settings->group_label;
    rego_diagnostics diagnostics = {0};
    if (settings->baseline)
        options->baseline = baseline_read(arena, settings->baseline, &diagnostics);
    return terminal_report(&diagnostics);
}

const char *reporting_origin(rego_arena *arena, const cli_inputs *inputs)
{
    rego_buffer names = {.arena = arena};
    VECTOR_EACH(path, &inputs->paths)
        buffer_format(&names, "%s%s", names.length ? ", " : "", strcmp(*path, "-") ? *path : FILES_STDIN_NAME);
    return buffer_string(&names);
}

void reporting_relate(rego_arena *arena, const scan_options *options, audit_source *source, bool names_workloads,
                      review_report *report)
{
    narrowing_add_gaps(arena, options->narrowing, source, report);
    const char *cause = options->group_label ? relatives_find_groups(arena, source, report) : NULL;
    if (cause)
        VECTOR_PUSH(arena, &report->gaps, {"the labels of the Namespaces", cause});
    cause = names_workloads || options->baseline ? relatives_find_tops(arena, source, report) : NULL;
    if (cause)
        terminal_note("some owners are known only by their names, since %s", cause);
}

report_output reporting_output(rego_arena *arena, const report_settings *settings, int fail_on)
{
    return (report_output){.buffer.arena = arena,
                           .drain = terminal_drain,
                           .colour = terminal_has_colour(stdout),
                           .failing = inputs_failing_actions(fail_on),
                           .every_row = settings->all,
                           .chart = settings->chart};
}

void reporting_write(report_writer *write, report_output *out, const review_report *report)
{
    write(out, report);
    size_t count = report->violations.count + report->exempt.count;
    if (write == report_write_sarif && count > SARIF_MOST_RESULTS)
        terminal_warning("the SARIF has only the gravest %d of %zu results, which is all that code scanning takes: "
                         "-n and --selector can divide the run",
                         SARIF_MOST_RESULTS, count);
}

exit_code reporting_verdict(rego_arena *arena, const review_report *report, int fail_on)
{
    review_report counted = *report;
    if (report->changes)
        counted.violations = report_without_known(arena, &report->violations);
    return inputs_verdict(&counted, fail_on);
}
