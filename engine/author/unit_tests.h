/* engine/author/unit_tests.h: the `test_` rules of some modules, found as `opa test` finds them. */
#ifndef ENGINE_AUTHOR_UNIT_TESTS_H
#define ENGINE_AUTHOR_UNIT_TESTS_H
#include "engine/author/workspace.h"

typedef struct {
    const char *package; /* "data.labels" */
    const char *name;    /* "test_denies", or "test_denies#01" for a second rule of that name. */
    rego_span span;
    bool skipped;
    bool takes_arguments; /* So it cannot be run. */
    rego_value document;  /* The keys below `data`. */

    /* A rule such as `test_x[name] if { some name, case in cases; ... }` has a key only for each case that
     * passes. This document is the set of all the keys that it tries, each as an array; or undefined. */
    rego_value cases_document;
} unit_test;

typedef struct {
    VECTOR(unit_test) tests; /* In the order in which they are written. */
    module_vector modules; /* To be compiled in place of those given: in them, each test has its own name. */
    module_vector case_modules; /* They define each `cases_document`. */
} unit_plan;

/* The plan lives in `arena`, and borrows the modules. */
unit_plan unit_plan_make(rego_arena *arena, const module_vector *modules);
#endif
