#include "tests/support/program_fixture.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

rego_program *compile_rules(rego_arena *arena, const char *rules)
{
    rego_source *source = ARENA_NEW(arena, rego_source);
    *source = (rego_source){.file = "rules", .text = text_of(arena_format(arena, "package p\n%s", rules))};
    rego_diagnostics diagnostics = {0};
    const ast_module *module = rego_parse_module(arena, source, &diagnostics);
    assert_non_null(module);
    rego_entry entry = {.document = value_array((rego_value[]){VALUE_TEXT("p"), VALUE_TEXT("r")}, 2)};
    rego_compile_options options = {
        .modules = &module, .module_count = 1, .entries = &entry, .entry_count = 1};
    rego_program *program = rego_compile(&options, &diagnostics);
    assert_non_null(program);
    diagnostics_free(&diagnostics);
    return program;
}

rego_program *specialise_on_parameters(rego_arena *arena, const rego_program *program)
{
    rego_value parameters = value_with(arena, value_undefined(), VALUE_TEXT("key"), VALUE_TEXT("team"));
    rego_program *special =
        rego_specialise(program, value_with(arena, value_undefined(), VALUE_TEXT("parameters"), parameters));
    assert_non_null(special);
    return special;
}
