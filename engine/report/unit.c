#include "engine/console/style.h"
#include "engine/report/junit.h"
#include "engine/report/opa_json.h"
#include "engine/report/report.h"

enum { RULE_WIDTH = 80 };

static void write_verdict(rego_buffer *out, unit_verdict verdict, unit_style style)
{
    static const struct {
        const char *word;
        text_ink ink;
    } verdicts[] = {
        [UNIT_PASS] = {"PASS", INK_GREEN},
        [UNIT_FAIL] = {"FAIL", INK_RED},
        [UNIT_SKIPPED] = {"SKIPPED", INK_YELLOW},
        [UNIT_ERROR] = {"ERROR", INK_RED},
    };
    style_append(out, style.colour, verdicts[verdict].ink, text_of(verdicts[verdict].word));
}

static rego_text case_name(rego_arena *arena, rego_value key)
{
    return key.kind == VALUE_STRING ? value_text(key) : json_encode(arena, key);
}

static void write_cases(rego_buffer *out, rego_value cases, size_t indentation, unit_style style)
{
    for (size_t i = 0; cases.kind == VALUE_OBJECT && i < cases.length; i++) {
        bool passed = unit_cases_passed(cases.members[i].value);
        if (passed && !style.verbose)
            continue;
        buffer_repeat(out, ' ', indentation);
        buffer_append_printable(out, case_name(out->arena, cases.members[i].key));
        buffer_append_string(out, ": ");
        write_verdict(out, passed ? UNIT_PASS : UNIT_FAIL, style);
        buffer_append_byte(out, '\n');
        write_cases(out, cases.members[i].value, indentation + 2, style);
    }
}

static void write_output(rego_buffer *out, rego_text output)
{
    for (size_t start = 0; start < output.length;) {
        size_t end = size_min(text_find(output, TEXT("\n"), start), output.length);
        buffer_append_string(out, start ? "  " : "\n  ");
        buffer_append_printable(out, text_slice(output, start, end));
        buffer_append_byte(out, '\n');
        start = end + 1;
    }
}

void unit_write_result(rego_buffer *out, const unit_result *result, unit_style style)
{
    if (result->verdict == UNIT_PASS && !style.verbose)
        return;
    const unit_test *test = result->test;
    rego_location location = span_location(test->span);
    buffer_append_printable(out, text_of(location.file));
    buffer_format(out, ":%u:\n%s.%s: ", location.line, test->package, test->name);
    write_verdict(out, result->verdict, style);
    if (result->verdict != UNIT_SKIPPED) {
        buffer_append_string(out, " (");
        duration_write(out, result->duration_ns);
        buffer_append_byte(out, ')');
    }
    buffer_append_byte(out, '\n');
    if (result->verdict == UNIT_ERROR) {
        buffer_append_string(out, "  ");
        diagnostic_write_line(out, &result->error);
        buffer_append_byte(out, '\n');
    }
    write_cases(out, result->cases, 2, style);
    buffer_append(out, result->explanation);
    write_output(out, result->output);
    if (result->output.length || result->explanation.length)
        buffer_append_byte(out, '\n');
}

void unit_write_summary(rego_buffer *out, const size_t *counts, unit_style style)
{
    size_t total = 0;
    for (size_t verdict = 0; verdict < UNIT_VERDICT_COUNT; verdict++)
        total += counts[verdict];
    if (style.verbose || counts[UNIT_PASS] < total) {
        buffer_repeat(out, '-', RULE_WIDTH);
        buffer_append_byte(out, '\n');
    }
    for (size_t verdict = 0; verdict < UNIT_VERDICT_COUNT; verdict++) {
        if (!counts[verdict])
            continue;
        write_verdict(out, (unit_verdict)verdict, style);
        buffer_format(out, ": %zu/%zu\n", counts[verdict], total);
    }
}

static void add_cases(rego_arena *arena, cJSON *parent, rego_value cases)
{
    if (cases.kind != VALUE_OBJECT || !cases.length)
        return;
    cJSON *results = compose_object(parent, "sub_results");
    for (size_t i = 0; i < cases.length; i++) {
        rego_text name = case_name(arena, cases.members[i].key);
        cJSON *result = compose_object(results, text_to_string(arena, name));
        compose_value(result, "name", value_string(name));
        if (!unit_cases_passed(cases.members[i].value))
            compose_value(result, "fail", value_boolean(true));
        add_cases(arena, result, cases.members[i].value);
    }
}

static void add_result(rego_arena *arena, cJSON *object, const unit_result *result)
{
    opa_json_location(object, span_location(result->test->span));
    compose_string(object, "package", result->test->package);
    compose_string(object, "name", result->test->name);
    if (result->verdict == UNIT_FAIL || result->verdict == UNIT_SKIPPED)
        compose_value(object, result->verdict == UNIT_FAIL ? "fail" : "skip", value_boolean(true));
    if (result->verdict == UNIT_ERROR)
        opa_json_error(arena, compose_object(object, "error"), &result->error);
    compose_value(object, "duration", value_integer(result->duration_ns));
    if (result->output.length) {
        rego_buffer encoded = {.arena = arena};
        base64_encode(&encoded, BASE64_STANDARD, result->output);
        compose_value(object, "output", value_string(buffer_text(&encoded)));
    }
    if (result->explanation.length)
        compose_value(object, "explanation", value_string(result->explanation));
    add_cases(arena, object, result->cases);
}

void unit_write_json(rego_buffer *out, const unit_result *results, size_t count)
{
    cJSON *document = compose_array(compose_document(out->arena), "results");
    for (size_t i = 0; i < count; i++)
        add_result(out->arena, compose_object(document, NULL), &results[i]);
    opa_json_write(out, document);
}

static junit_case junit_case_of(rego_arena *arena, const unit_result *result)
{
    static const junit_status statuses[] = {[UNIT_PASS] = JUNIT_PASSED,
                                            [UNIT_FAIL] = JUNIT_FAILED,
                                            [UNIT_SKIPPED] = JUNIT_SKIPPED,
                                            [UNIT_ERROR] = JUNIT_ERROR};
    rego_buffer body = {.arena = arena}, message = {.arena = arena};
    if (result->verdict == UNIT_ERROR)
        diagnostic_write_line(&message, &result->error);
    else if (result->verdict == UNIT_FAIL)
        buffer_append_string(&message, "the test does not hold");
    write_cases(&body, result->cases, 0, (unit_style){0});
    buffer_append(&body, result->explanation);
    buffer_append(&body, result->output);
    rego_location place = span_location(result->test->span);
    return (junit_case){result->test->name,
                        .status = statuses[result->verdict],
                        buffer_text(&message),
                        buffer_text(&body),
                        place.file,
                        place.line,
                        result->duration_ns};
}

void unit_write_junit(rego_buffer *out, const unit_result *results, size_t count)
{
    rego_arena *arena = out->arena;
    junit_suite *packages = ARENA_ZEROED(arena, junit_suite, count);
    rego_table by_name = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        void **slot = table_slot(&by_name, text_of(results[i].test->package));
        junit_suite *package = *slot = *slot ? *slot : &packages[by_name.count - 1];
        package->name = results[i].test->package;
        VECTOR_PUSH(arena, &package->cases, junit_case_of(arena, &results[i]));
    }
    junit_write(out, "portcullis unit", packages, by_name.count);
}
