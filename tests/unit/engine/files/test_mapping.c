/* Large files that change while they are read. It is all one test, because cmocka puts its own SIGBUS handler
 * in place around each. */
#include "engine/files/files.h"
#include "tests/support/values.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OBJECT_COUNT = 2200, PADDING_BYTES = 4000, UNCHANGED = -1 };

#define CHANGED "it changed while it was being read, or its disk failed"
#define JSON_START "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"p\":\""

static const struct {
    const char *name, *head, *object_start, *object_end, *tail;
} layouts[] = {
    {"JSON lines", "", JSON_START, "\"}\n", ""},
    {"a JSON array", "[", JSON_START, "\"},", JSON_START "\"}]"},
    {"YAML documents", "", "---\napiVersion: v1\nkind: A\np: ", "\n", ""},
    {"a YAML List", "apiVersion: v1\nkind: List\nitems:\n", "- apiVersion: v1\n  kind: A\n  p: ", "\n", ""},
};

typedef struct {
    int file;
    off_t new_size; /* Given to it when its first document is visited. */
} meddler;

static bool meddle(void *context, const rego_document *document)
{
    (void)document;
    meddler *state = context;
    if (state->new_size != UNCHANGED)
        assert_int_equal(ftruncate(state->file, state->new_size), 0);
    state->new_size = UNCHANGED;
    return true;
}

static const rego_paths *select_type(void *context, rego_text api_version, rego_text kind)
{
    (void)context, (void)api_version, (void)kind;
    static const rego_paths nothing_more = {0};
    return &nothing_more;
}

static rego_text large_text(size_t layout)
{
    rego_text padding = nested_text("x", "", "", PADDING_BYTES);
    rego_buffer text = {.arena = &test_arena};
    buffer_append_string(&text, layouts[layout].head);
    for (int i = 0; i < OBJECT_COUNT; i++)
        buffer_format(&text, "%s%.*s%s", layouts[layout].object_start, TEXT_ARGUMENTS(padding),
                      layouts[layout].object_end);
    buffer_append_string(&text, layouts[layout].tail);
    return buffer_text(&text);
}

static void expect_reading(const char *name, rego_text text, off_t new_size, bool as_objects)
{
    meddler state = {memfd_create("input", 0), new_size};
    assert_int_equal(write(state.file, text.bytes, text.length), text.length);
    const char *path = arena_format(&test_arena, "/dev/fd/%d", state.file);
    rego_diagnostics diagnostics = {0};
    document_reader reader = {&test_arena, true, false, &diagnostics, meddle, .context = &state};
    if (as_objects) {
        object_stream *stream = object_stream_open(&path, 1);
        while (object_stream_next(stream, &reader, select_type))
            continue;
        object_stream_close(stream);
    } else {
        assert_false(files_read_documents(path, &reader));
    }
    assert_int_equal(close(state.file), 0);

    /* The piece that was cut may have had an error of its own first. */
    const char *want = new_size == UNCHANGED ? "" : arena_format(&test_arena, "%s: " CHANGED, path);
    rego_text errors = take_diagnostics(&diagnostics);
    if (!*want || !text_ends_with(errors, text_of(want)))
        expect_text(name, errors, want);
}

static void expect_other_faults_to_kill(void)
{
    pid_t child = fork();
    if (child == 0) {
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        const volatile char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, memfd_create("empty", 0), 0);
        _exit(*page);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

static void test_a_file_that_changes_size_is_an_error(void **state)
{
    (void)state;
    (void)signal(SIGBUS, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        rego_text text = large_text(i);
        off_t size = (off_t)text.length;
        const off_t new_sizes[] = {0, size / 8, size - 1, UNCHANGED};
        for (size_t j = 0; j < COUNT_OF(new_sizes); j++)
            expect_reading(layouts[i].name, text, new_sizes[j], true);
        if (!*layouts[i].head)
            expect_reading(layouts[i].name, text, size / 8, false);
        arena_reset(&test_arena);
    }
    expect_other_faults_to_kill();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_file_that_changes_size_is_an_error)};
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
