/* tests/support/program_fixture.h: programs from a few v0 rules. The caller frees them. */
#ifndef TESTS_SUPPORT_PROGRAM_FIXTURE_H
#define TESTS_SUPPORT_PROGRAM_FIXTURE_H
#include "rego/rego.h"

/* The rules go in the package p, and the entry is data.p.r. */
rego_program *compile_rules(rego_arena *arena, const char *rules);

/* The parameters are {"key": "team"}. */
rego_program *specialise_on_parameters(rego_arena *arena, const rego_program *program);
#endif
