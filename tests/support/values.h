/* tests/support/values.h: making and comparing values in tests. It brings cmocka with it. */
#ifndef TESTS_SUPPORT_VALUES_H
#define TESTS_SUPPORT_VALUES_H
#include "rego/base/diagnostics.h"
#include "rego/value/paths.h"

#include <setjmp.h>

#include <cmocka.h>

/* For whatever a test makes. Pass these two to cmocka_run_group_tests(); the first also lets the stack grow
 * to REGO_STACK_BYTES. */
extern rego_arena test_arena;
int values_set_up(void **state);
int values_tear_down(void **state);

/* Fails the test with the row's name and both texts, unless they are equal. */
void expect_text(const char *name, rego_text got, const char *want);

/* The value as Rego prints it. */
void expect_term(const char *name, rego_value got, const char *want);

/* The diagnostics' lines, joined by newlines. Frees them. */
rego_text take_diagnostics(rego_diagnostics *diagnostics);

rego_value value_of_json(const char *json);

/* `open` so many times, then `middle`, then `close` as many times. */
rego_text nested_text(const char *open, const char *middle, const char *close, size_t count);

/* The same seed gives the same sequence. */
size_t random_below(uint64_t *seed, size_t limit);

/* With `json_only` it has no sets, and only strings for keys. */
rego_value random_value(uint64_t *seed, unsigned depth, bool json_only);
rego_paths *random_paths(uint64_t *seed);
#endif
