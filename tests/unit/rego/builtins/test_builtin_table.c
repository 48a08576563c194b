/* Checks that the manual's table of builtins is the registry's. With --write, makes it so. */
#include "rego/builtins/builtin.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define PAGE "docs/reference/builtins.md"
#define MARKER "<!-- The rest of this page is written by `make builtin-table`. -->\n"

static void write_kinds(rego_buffer *out, unsigned kinds)
{
    if ((kinds & T_ANY) == T_ANY) {
        buffer_append_string(out, "any");
        return;
    }
    const char *separator = "";
    for (value_kind kind = VALUE_NULL; kind <= VALUE_SET; kind++) {
        if (kinds & 1U << kind) {
            buffer_format(out, "%s%s", separator, value_kind_name(kind));
            separator = "/";
        }
    }
}

static void write_row(rego_buffer *out, const rego_builtin *builtin)
{
    buffer_format(out, "| `%s` | ", builtin->name);
    for (size_t i = 0; i < builtin->arity; i++) {
        buffer_append_string(out, i ? ", " : "");
        write_kinds(out, builtin->operands[i]);
    }
    buffer_append_string(out, " | ");
    write_kinds(out, builtin->result);
    buffer_format(out, " | %s%s%s |\n", builtin->flags & BUILTIN_DEPRECATED ? "v0 only" : "",
                  builtin->flags & BUILTIN_VARIES ? "varies" : "",
                  builtin->flags & BUILTIN_RELATION ? "holds once for each result" : "");
}

static void write_tables(rego_buffer *out)
{
    for (const builtin_family *const *family = builtin_families; *family; family++) {
        buffer_format(out, "\n## %s\n\n| Builtin | Operands | Result | Note |\n|---|---|---|---|\n",
                      (*family)->title);
        for (size_t i = 0; i < (*family)->count; i++)
            if (!text_starts_with(text_of((*family)->builtins[i].name), TEXT("internal.")))
                write_row(out, &(*family)->builtins[i]);
    }
}

/* Both are empty if the page, or its marker, is missing. */
typedef struct {
    rego_text found;
    rego_text wanted;
} page_versions;

static page_versions read_page(rego_arena *arena)
{
    rego_buffer found = {.arena = arena};
    FILE *file = fopen(PAGE, "r");
    if (!file)
        return (page_versions){0};
    for (int byte; (byte = fgetc(file)) != EOF;)
        buffer_append_byte(&found, (char)byte);
    bool unreadable = ferror(file);
    size_t marker = text_find(buffer_text(&found), TEXT(MARKER), 0);
    if (fclose(file) != 0 || unreadable || marker == TEXT_NOT_FOUND)
        return (page_versions){0};
    rego_buffer wanted = {.arena = arena};
    buffer_append(&wanted, text_slice(buffer_text(&found), 0, marker + strlen(MARKER)));
    write_tables(&wanted);
    return (page_versions){buffer_text(&found), buffer_text(&wanted)};
}

static void test_the_manual_lists_the_registry(void **state)
{
    (void)state;
    rego_arena arena = {0};
    page_versions page = read_page(&arena);
    bool is_current = page.wanted.length && text_equal(page.found, page.wanted);
    arena_free(&arena);
    if (!is_current)
        fail_msg(PAGE " is stale or missing: run `make builtin-table`");
}

static int rewrite_page(void)
{
    rego_arena arena = {0};
    rego_text wanted = read_page(&arena).wanted;
    FILE *file = wanted.length ? fopen(PAGE, "w") : NULL;
    bool written = file && fwrite(wanted.bytes, 1, wanted.length, file) == wanted.length;
    written = file && fclose(file) == 0 && written;
    arena_free(&arena);
    if (!written)
        print_error("cannot rewrite " PAGE ", which must hold the line " MARKER);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--write") == 0)
        return rewrite_page();
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_manual_lists_the_registry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
