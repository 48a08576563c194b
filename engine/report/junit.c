#include "engine/report/junit.h"

typedef struct {
    size_t cases;
    size_t by_status[JUNIT_SKIPPED + 1];
    int64_t duration_ns;
} junit_totals;

static void write_escaped(rego_buffer *out, rego_text text, bool in_attribute)
{
    static const char *const entities[] = {['"'] = "&quot;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    for (size_t offset = 0; offset < text.length;) {
        int32_t character = utf8_next(text, &offset);
        bool is_space = character == '\t' || character == '\n' || character == '\r';
        if ((size_t)character < COUNT_OF(entities) && entities[character])
            buffer_append_string(out, entities[character]);
        else if (is_space && (in_attribute || character == '\r'))
            buffer_format(out, "&#%d;", character);
        else if ((character < ' ' && !is_space) || character == 0xFFFE || character == 0xFFFF)
            utf8_append(out, UTF8_REPLACEMENT);
        else
            utf8_append(out, character);
    }
}

static void write_attribute(rego_buffer *out, const char *name, rego_text value)
{
    buffer_format(out, " %s=\"", name);
    write_escaped(out, value, true);
    buffer_append_byte(out, '"');
}

static void write_time(rego_buffer *out, int64_t duration_ns)
{
    buffer_format(out, " time=\"%.3f\"", (double)duration_ns / 1e9);
}

static void write_case(rego_buffer *out, const junit_suite *suite, const junit_case *test)
{
    static const char *const elements[] = {[JUNIT_PASSED] = "system-out",
                                           [JUNIT_FAILED] = "failure",
                                           [JUNIT_ERROR] = "error",
                                           [JUNIT_SKIPPED] = "skipped"};
    buffer_append_string(out, "    <testcase");
    write_attribute(out, "name", text_of(test->name));
    buffer_append_string(out, " classname=\"");
    if (test->package) {
        write_escaped(out, text_of(test->package), true);
        buffer_append_byte(out, '.');
    }
    write_escaped(out, text_of(suite->name), true);
    buffer_append_byte(out, '"');
    if (test->file)
        write_attribute(out, "file", text_of(test->file));
    if (test->file && test->line)
        buffer_format(out, " line=\"%u\"", test->line);
    write_time(out, test->duration_ns);
    if (test->status == JUNIT_PASSED && !test->body.length) {
        buffer_append_string(out, "/>\n");
        return;
    }
    buffer_format(out, ">\n      <%s", elements[test->status]);
    if (test->status != JUNIT_PASSED)
        write_attribute(out, "message", test->message);
    buffer_append_byte(out, '>');
    write_escaped(out, test->body, false);
    buffer_format(out, "</%s>\n    </testcase>\n", elements[test->status]);
}

static void open_group(rego_buffer *out, const char *start, const char *name, const junit_suite *suites,
                       size_t count)
{
    junit_totals totals = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_EACH(test, &suites[i].cases) {
            totals.cases++;
            totals.by_status[test->status]++;
            totals.duration_ns += test->duration_ns;
        }
    buffer_append_string(out, start);
    write_attribute(out, "name", text_of(name));
    buffer_format(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\"", totals.cases,
                  totals.by_status[JUNIT_FAILED], totals.by_status[JUNIT_ERROR],
                  totals.by_status[JUNIT_SKIPPED]);
    write_time(out, totals.duration_ns);
    buffer_append_string(out, ">\n");
}

void junit_write(rego_buffer *out, const char *name, const junit_suite *suites, size_t suite_count)
{
    buffer_append_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    open_group(out, "<testsuites", name, suites, suite_count);
    for (size_t i = 0; i < suite_count; i++) {
        open_group(out, "  <testsuite", suites[i].name, &suites[i], 1);
        VECTOR_EACH(test, &suites[i].cases)
            write_case(out, &suites[i], test);
        buffer_append_string(out, "  </testsuite>\n");
    }
    buffer_append_string(out, "</testsuites>\n");
}
