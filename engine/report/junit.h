/* engine/report/junit.h: JUnit XML, as CI servers read it. Any bytes may go in; what XML cannot hold comes
 * out as U+FFFD. All of it is borrowed. */
#ifndef ENGINE_REPORT_JUNIT_H
#define ENGINE_REPORT_JUNIT_H
#include "rego/runtime.h"

typedef enum { JUNIT_PASSED, JUNIT_FAILED, JUNIT_ERROR, JUNIT_SKIPPED } junit_status;

typedef struct {
    const char *name;
    const char *package; /* Goes before its classname, with a dot, where CI servers group by it. May be NULL. */
    junit_status status;
    rego_text message; /* One line on why it did not pass. */
    rego_text body;    /* The rest. Of a case that passed, its output. */
    const char *file;  /* May be NULL. */
    uint32_t line;
    int64_t duration_ns;
} junit_case;

typedef struct {
    const char *name; /* Also its cases' classname. */
    VECTOR(junit_case) cases;
} junit_suite;

void junit_write(rego_buffer *out, const char *name, const junit_suite *suites, size_t suite_count);
#endif
