/* tests/support/case_files.h: finding, reading and running the plain-text files under tests/cases. */
#ifndef TESTS_SUPPORT_CASE_FILES_H
#define TESTS_SUPPORT_CASE_FILES_H
#include "rego/runtime.h"

#include <setjmp.h>

#include <cmocka.h>

typedef VECTOR(const char *) case_paths;
typedef VECTOR(rego_text) case_lines;
typedef VECTOR(struct CMUnitTest) case_tests;

/* The files that the command line names, or else all that match the pattern. Exits if there is none. */
case_paths case_files_find(rego_arena *arena, const char *pattern, int argc, char **argv);

/* The lines are slices of one text, without their newlines. Exits if the file cannot be read. */
case_lines case_file_read(rego_arena *arena, const char *path);

/* Runs the tests on a stack as large as the programs give themselves, and returns the exit code. */
int case_files_run(case_tests tests);
#endif
