#include "tests/support/case_files.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

case_paths case_files_find(rego_arena *arena, const char *pattern, int argc, char **argv)
{
    case_paths paths = {0};
    for (int i = 1; i < argc; i++)
        VECTOR_PUSH(arena, &paths, argv[i]);
    if (paths.count)
        return paths;
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) {
        (void)fprintf(stderr, "no %s here: run this at the top of the repository\n", pattern);
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        VECTOR_PUSH(arena, &paths, arena_format(arena, "%s", found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

case_lines case_file_read(rego_arena *arena, const char *path)
{
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    rego_buffer whole = {.arena = arena};
    for (size_t count; (count = fread(buffer_reserve(&whole, BUFSIZ), 1, BUFSIZ, stream)) > 0;)
        whole.length += count;
    (void)fclose(stream);

    rego_text text = buffer_text(&whole);
    case_lines lines = {0};
    for (size_t start = 0, end; start < text.length; start = end + 1) {
        end = size_min(text_find(text, TEXT("\n"), start), text.length);
        VECTOR_PUSH(arena, &lines, text_slice(text, start, end));
    }
    return lines;
}

typedef struct {
    case_tests tests;
    int failures;
} test_run;

static void *run_group(void *context)
{
    test_run *run = context;
    run->failures = _cmocka_run_group_tests("cases", run->tests.items, run->tests.count, NULL, NULL);
    return NULL;
}

int case_files_run(case_tests tests)
{
    test_run run = {.tests = tests};
    pthread_t thread;
    bool ran = !thread_start(&thread, run_group, &run) && !pthread_join(thread, NULL);
    return ran && !run.failures ? EXIT_SUCCESS : EXIT_FAILURE;
}
