/* engine/author/kyverno_test.h: the Test of a kyverno-test.yaml, as a suite. Each of its `results` is a test,
 * whose cases are the resources that it covers. All of it lives in the suite's arena. */
#ifndef ENGINE_AUTHOR_KYVERNO_TEST_H
#define ENGINE_AUTHOR_KYVERNO_TEST_H
#include "engine/author/suite_reader.h"
#include "engine/object/object.h"

typedef struct {
    rego_location location;
    rego_text policy; /* Without its namespace, which is not compared. */
    rego_text rule;   /* Empty for all. */
    rego_text result;
    rego_text operation; /* May be empty. */
    text_vector resources;
} kyverno_expectation;

typedef VECTOR(suite_file) suite_files;

typedef struct kyverno_test {
    rego_location location;
    suite_files policies; /* With the exceptions. */
    suite_files resources;
    suite_files cluster_resources;
    suite_file values_file, user_file;
    rego_value values;                        /* Those written in the Test itself. */
    VECTOR(kyverno_expectation) expectations; /* One for each of the suite's tests. */
} kyverno_test;

/* Adds a suite if the document is a Test, and returns whether it is. */
bool kyverno_test_read(suite_reader *reader, const rego_document *document);

/* As suite_run(). */
void kyverno_test_run(rego_arena *arena, test_suite *suite, const suite_options *options,
                      rego_diagnostics *warnings);
#endif
