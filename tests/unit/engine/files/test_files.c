/* Each test runs in an empty folder of its own. */
#include "engine/files/files.h"
#include "engine/files/lookahead.h"
#include "rego/formats/json.h"
#include "tests/support/values.h"

#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANY = 3000 }; /* Items enough for their list to be cut up. */

static int enter_folder(void **state)
{
    *state = text_to_string(&test_arena, TEXT("/tmp/portcullis-test-XXXXXX"));
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int leave_folder(void **state)
{
    return chdir("/") || nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put_bytes(const char *path, rego_text bytes)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        (void)mkdir(text_to_string(&test_arena, (rego_text){path, (size_t)(slash - path)}), S_IRWXU);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.bytes, 1, bytes.length, file), bytes.length);
    assert_int_equal(fclose(file), 0);
}

static void put(const char *path, const char *text)
{
    put_bytes(path, text_of(text));
}

static void put_link(const char *path, const char *target)
{
    assert_int_equal(symlink(target, path), 0);
}

static void expect_found(const char *path, files_search search, const char *want)
{
    path_vector found = {0};
    rego_diagnostics diagnostics = {0};
    bool sound = files_find(&test_arena, path, search, &found, &diagnostics);
    assert_int_equal(sound, !diagnostics.error_count);
    rego_buffer out = {.arena = &test_arena};
    VECTOR_EACH(file, &found)
        buffer_format(&out, "%s ", *file);
    buffer_append(&out, take_diagnostics(&diagnostics));
    expect_text(path, buffer_text(&out), want);
}

static void folders_are_searched_in_order(void **state)
{
    (void)state;
    const char *names[] = {"d/b.YML", "d/a/z.json", "d/a.yaml", "d/C.yaml", "d/notes.txt", "d/empty/x.md"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put(names[i], "");
    put_link("d/a/loop", "..");
    expect_found("d/", (files_search){0}, "d/C.yaml d/a/z.json d/a.yaml d/b.YML ");
    expect_found("d", (files_search){.shallow = true}, "d/C.yaml d/a.yaml d/b.YML ");
    expect_found("d", (files_search){.extensions = (const char *const[]){".txt", NULL}}, "d/notes.txt ");
    expect_found("d/notes.txt", (files_search){.any_named_file = true}, "d/notes.txt ");
    expect_found("d/notes.txt", (files_search){0},
                 "d/notes.txt: not read: a file's name must end in .yaml, .yml or .json");
    expect_found("d/empty", (files_search){0},
                 "d/empty: warning: this folder has no file that ends in .yaml, .yml or .json");
    expect_found("absent", (files_search){0}, "absent: cannot read it: No such file or directory");
    expect_found("-", (files_search){0}, "- ");
}

static void a_mounted_config_map_is_read_once(void **state)
{
    (void)state;
    put("m/..2026_01/a.yaml", "old");
    put("m/..2026_02/a.yaml", "new");
    put("m/..2026_02/b.yaml", "not linked yet");
    put_link("m/..data", "..2026_02");
    put_link("m/a.yaml", "..data/a.yaml");
    expect_found("m", (files_search){0}, "m/a.yaml m/..data/b.yaml ");
}

static void what_cannot_be_read_is_named(void **state)
{
    (void)state;
    put("d/good.yaml", "");
    put_link("d/a.yaml", "nowhere");
    put_link("d/b", "b");
    assert_int_equal(mkfifo("d/c.yaml", S_IRWXU), 0);
    expect_found("d", (files_search){0},
                 "d/good.yaml d/a.yaml: cannot read it: No such file or directory\n"
                 "d/b: warning: cannot read it: Too many levels of symbolic links\n"
                 "d/c.yaml: cannot read it: it is not a regular file");
    rego_text bytes;
    rego_diagnostics diagnostics = {0};
    assert_false(files_load(&test_arena, "d", &bytes, &diagnostics));
    expect_text("a folder", take_diagnostics(&diagnostics), "d: cannot read it: Is a directory");
}

/* "LINE:APIVERSION/KIND=X " */
static bool list_object(void *out, const rego_document *document)
{
    rego_value value = document->value;
    buffer_format(out, "%u:%.*s/%.*s", document->line,
                  TEXT_ARGUMENTS(value_text(value_field(value, "apiVersion"))),
                  TEXT_ARGUMENTS(value_text(value_field(value, "kind"))));
    if (value_is_defined(value_field(value, "x"))) {
        buffer_append_byte(out, '=');
        json_write(out, value_field(value, "x"), JSON_COMPACT);
    }
    buffer_append_byte(out, ' ');
    for (size_t i = 0; document->node && i < value.length; i++)
        assert_true(value_equal(node_at(document->node, i)->value, value.members[i].value));
    return true;
}

static const rego_paths *select_pods(void *context, rego_text api_version, rego_text kind)
{
    (void)context, (void)api_version;
    return text_is(kind, "Pod") ? paths_add(&test_arena, NULL, "x") : NULL;
}

static rego_text read_stream(object_stream *stream, object_selector *select, bool positions)
{
    rego_arena scratch = {0};
    rego_buffer out = {.arena = &test_arena};
    rego_diagnostics diagnostics = {0};
    while (object_stream_next(
        stream, &(document_reader){&scratch, true, positions, &diagnostics, list_object, .context = &out},
        select))
        assert_int_equal(arena_size(&scratch), 0);
    arena_free(&scratch);
    buffer_append(&out, take_diagnostics(&diagnostics));
    (void)buffer_string(&out);
    object_stream_rewind(stream);
    return buffer_text(&out);
}

static const rego_paths *select_nothing(void *context, rego_text api_version, rego_text kind)
{
    (void)context, (void)api_version, (void)kind;
    return NULL;
}

/* The file "f", from memory and then from the disk, since "large" takes all the room. */
static void expect_same_by_layout(object_selector *select, rego_text selected, rego_text everything)
{
    rego_buffer large = {.arena = &test_arena};
    buffer_repeat(&large, '#', access("large", F_OK) ? 2 << 20 : 0);
    if (large.length)
        put_bytes("large", buffer_text(&large));
    const char *const names[] = {"large", "f"};
    for (size_t count = 1; count <= COUNT_OF(names); count++) {
        object_stream *stream = object_stream_open(names + COUNT_OF(names) - count, count);
        object_stream_expect_rewind(stream);
        (void)read_stream(stream, select_nothing, false);
        expect_text("by the layout", read_stream(stream, select, false), selected.bytes);
        expect_text("all by the layout", read_stream(stream, NULL, true), everything.bytes);
        object_stream_close(stream);
    }
}

static rego_text objects_in(rego_text bytes, object_selector *select)
{
    put_bytes("f", bytes);
    object_stream *stream = object_stream_open((const char *const[]){"f"}, 1);
    rego_text listing = read_stream(stream, select, false);
    rego_text with_positions = read_stream(stream, select, true);
    rego_text everything = read_stream(stream, NULL, false);
    object_stream_close(stream);
    expect_same_by_layout(select, listing, everything);
    expect_text("with positions", with_positions, listing.bytes);
    return listing;
}

static void lists_are_unwrapped_and_the_rest_refused(void **state)
{
    (void)state;
    static const struct {
        const char *name, *text, *want;
    } cases[] = {
        {"kubectl's List",
         "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: A\n- {apiVersion: v2, kind: B}\nkind: List",
         "3:v1/A 5:v2/B "},
        {"a typed list",
         "{\"kind\":\"PodList\",\"apiVersion\":\"v1\",\"items\":[\n{\"x\":1},\n{\"kind\":\"B\"}]}",
         "2:v1/Pod=1 3:v1/B "},
        {"an array of lists", "- kind: List\n  items: [{apiVersion: v1, kind: A}]", "2:v1/A "},
        {"empty lists", "{kind: List, items: []}\n---\n{kind: PodList, items: null}\n---\n[]", ""},
        {"a kind that only sounds like a list", "{apiVersion: v1, kind: AllowList}", "1:v1/AllowList "},
        {"items cannot hide in another kind",
         "{apiVersion: v1, kind: A, items: [1, {apiVersion: v1, kind: B}]}", "1:v1/A 1:v1/B "},
        {"a List with no items", "{apiVersion: v1, kind: List, item: []}",
         "f:1: a List needs a list of objects under `items`"},
        {"an item with no kind", "kind: List\nitems:\n- apiVersion: v1\n- 7",
         "f:3: not a Kubernetes object: it has no `kind`\nf:4: not a Kubernetes object: expected a mapping, "
         "found a value of type number"},
        {"a misspelling", "apiversion: v1\nkind: A\n---\napiVersion: v1\nkind: B",
         "4:v1/B f:1: not a Kubernetes object: it has no `apiVersion` (is `apiversion` a misspelling?)"},
        {"types that no cluster has",
         "[{apiVersion: v1, kind: pod}, {apiVersion: Apps/v1, kind: Job}, {apiVersion: a.b/v1, kind: x}]",
         "1:v1/pod 1:Apps/v1/Job 1:a.b/v1/x f:1: warning: no cluster has the kind \"pod\": check its "
         "spelling and case\nf:1: warning: no cluster has the apiVersion \"Apps/v1\": check its spelling and "
         "case"},
        {"a kind that is no string", "apiVersion: v1\nkind: no",
         "f:1: not a Kubernetes object: its `kind` is not a string"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_text(cases[i].name, objects_in(text_of(cases[i].text), NULL), cases[i].want);
}

static void no_spelling_hides_an_object_from_the_selector(void **state)
{
    (void)state;
    static const char *const disguised_pods[] = {
        "apiVersion: v1\nkind: A\nkind: Pod\n",
        "apiVersion: v1\nkind: A\n\"kind\": Pod\n",
        "apiVersion: v1\nkind: A\nkind : Pod\n",
        "apiVersion: v1\nkind: A\n<<: {kind: Pod}\n",
        "apiVersion: v1\nkind: A\na: b\rkind: Pod\n",
        "apiVersion: v1\nkind: A\n# c\u2028kind: Pod\n",
        "apiVersion: v1\nkind:\n  Pod\n",
        "{kind: Pod, a: \"\nkind: A\napiVersion: v1\n \", apiVersion: v1}",
        "apiVersion: v1\nkind: A\nitems: [{apiVersion: v1, kind: Pod}]\n",
        "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"kind\":\"Pod\"}",
        "{\"apiVersion\":\"v1\",\"kind\":\"P\\u006fd\"}",
        "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"\":1,\"spec\":{},\"kind\" :\"Pod\"}",
        "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"\\u006bind\":\"Pod\"}",
        "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"items\":[{\"apiVersion\":\"v1\",\"kind\":\"Pod\"}]}",
    };
    for (size_t i = 0; i < COUNT_OF(disguised_pods); i++)
        if (text_find(objects_in(text_of(disguised_pods[i]), select_pods), TEXT(":v1/Pod "), 0) ==
            TEXT_NOT_FOUND)
            fail_msg("no Pod was found in %s", disguised_pods[i]);
    expect_text("other kinds are not even parsed",
                objects_in(TEXT("apiVersion: v1\nkind: A\nx: [\n---\n{\"apiVersion\":\"v1\",\"kind\":\"A\"}\n"
                                "{\"x\":1,\"apiVersion\":\"v1\",\"kind\":\"Pod\"}"),
                           select_pods),
                "6:v1/Pod=1 ");
}

static void long_lists_give_what_short_ones_would(void **state)
{
    (void)state;
    /* The items start on line 2, and each takes two lines. */
    static const struct {
        const char *head, *item, *between, *tail;
    } shapes[] = {
        {"items:\n", "- apiVersion: v1 # padding\n  x: ", "\n", "\nkind: PodList\napiVersion: v1\n"},
        {"items: # c\r\n", "  - kind: Pod # some padding\r\n    x: ", "\r\n",
         "\r\nkind: PodList\r\napiVersion: v1"},
        {"---\n", "- <<: {apiVersion: v1, kind: Pod}\n  x: ", "\n", ""},
        {"{\"items\":[\n", "{\"padding\":\"................\",\n\"x\":", "},\n",
         "}],\"kind\":\"PodList\",\"apiVersion\":\"v1\"}"},
        {"[\n", "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\n\"x\":", "},\n", "}]"},
    };
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        rego_buffer text = {.arena = &test_arena};
        rego_buffer want = {.arena = &test_arena};
        for (int i = 0; i < MANY; i++) {
            buffer_format(&text, "%s%s%d", i ? shapes[shape].between : shapes[shape].head, shapes[shape].item,
                          i);
            buffer_format(&want, "%d:v1/Pod=%d ", 2 + 2 * i, i);
        }
        buffer_append_string(&text, shapes[shape].tail);
        assert_string_equal(objects_in(buffer_text(&text), NULL).bytes, buffer_string(&want));
        assert_string_equal(objects_in(buffer_text(&text), select_pods).bytes, buffer_string(&want));
    }
}

static void anchors_reach_across_a_long_list(void **state)
{
    (void)state;
    const char *text =
        arena_format(&test_arena,
                     "apiVersion: &v v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, x: &a {b: [1]}}\n%s"
                     "- {apiVersion: *v, kind: Pod, x: *a}\n- x: *b\n",
                     nested_text("- apiVersion: v1\n  kind: Other\n", "", "", MANY).bytes);
    expect_text(
        "an alias far from its anchor", objects_in(text_of(text), select_pods),
        "6005:v1/Pod={\"b\":[1]} f:6006:6: no anchor \"b\" is defined above this alias in its document");
}

static void a_pipe_can_be_read_twice(void **state)
{
    (void)state;
    int ends[2];
    rego_text utf16 = TEXT("\xFF\xFEk\0i\0n\0d\0:\0 \0A\0\n\0a\0p\0i\0V\0e\0r\0s\0i\0o\0n\0:\0 \0v\0");
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], utf16.bytes, utf16.length), utf16.length);
    assert_int_equal(close(ends[1]) || dup2(ends[0], STDIN_FILENO) < 0 || close(ends[0]), 0);
    assert_true(files_stdin_is_piped());
    object_stream *stream = object_stream_open((const char *const[]){"absent", "-"}, 2);
    for (int pass = 0; pass < 2; pass++)
        expect_text("a pass", read_stream(stream, NULL, false),
                    "1:v/A absent: cannot read it: No such file or directory");
    object_stream_close(stream);
}

static void only_so_much_is_kept_between_passes(void **state)
{
    (void)state;
    const char *const names[] = {"kept", "one too many"};
    rego_buffer text = {.arena = &test_arena};
    buffer_append(&text, TEXT("{apiVersion: v1, kind: A} #"));
    buffer_repeat(&text, '.', 3 << 19);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put_bytes(names[i], buffer_text(&text));
    object_stream *stream = object_stream_open(names, COUNT_OF(names));
    object_stream_expect_rewind(stream);
    expect_text("the first pass", read_stream(stream, NULL, false), "1:v1/A 1:v1/A ");
    buffer_append(&text, TEXT("longer"));
    put_bytes(names[1], buffer_text(&text));
    expect_text("after a change", read_stream(stream, NULL, false),
                "1:v1/A one too many: it changed while it was being read, or its disk failed");
    assert_int_equal(unlink(names[0]) || unlink(names[1]), 0);
    expect_text("the second pass", read_stream(stream, NULL, false),
                "1:v1/A one too many: cannot read it: No such file or directory");
    object_stream_close(stream);
}

typedef struct {
    object_stream *stream;
    uint64_t *orders; /* By each object's number, shared by the threads. */
    size_t count;
    size_t errors;
} worker;

static bool note_order(void *context, const rego_document *document)
{
    worker *own = context;
    own->orders[value_field(document->value, "x").integer] = document->order;
    own->count++;
    return true;
}

static void *work(void *context)
{
    worker *own = context;
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    while (object_stream_next(
        own->stream, &(document_reader){&arena, true, false, &diagnostics, note_order, .context = own}, NULL))
        continue;
    own->errors = diagnostics.error_count;
    diagnostics_free(&diagnostics);
    arena_free(&arena);
    return NULL;
}

static void threads_share_a_mapped_file(void **state)
{
    (void)state;
    rego_buffer text = {.arena = &test_arena};
    const char *padding = nested_text("padding ", "", "", 400).bytes;
    for (int i = 0; i < MANY; i++)
        buffer_format(&text, "%c{\"apiVersion\":\"v1\",\"kind\":\"A\",\"x\":%d,\"p\":\"%s\"}", i ? ',' : '[',
                      i, padding);
    buffer_append_byte(&text, ']');
    put_bytes("f", buffer_text(&text));
    worker first = {object_stream_open((const char *const[]){"f"}, 1),
                    ARENA_ZEROED(&test_arena, uint64_t, MANY), 0, 0};
    object_stream_expect_rewind(first.stream);
    for (int pass = 0; pass < 2; pass++) {
        first.count = 0;
        memset(first.orders, 0, MANY * sizeof *first.orders);
        worker second = first;
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, work, &second), 0);
        (void)work(&first);
        assert_int_equal(pthread_join(thread, NULL), 0);
        object_stream_rewind(first.stream);
        assert_int_equal(first.errors + second.errors, 0);
        assert_int_equal(first.count + second.count, MANY);
        for (size_t i = 1; i < MANY; i++)
            assert_true(first.orders[i - 1] < first.orders[i]);
    }
    object_stream_close(first.stream);
}

/* Each oddity is in a stream of its own, and again and again, so that it meets the ends of stretches too. */
static void cutting_ahead_finds_the_same_pieces(void **state)
{
    (void)state;
    static const char *const oddities[] = {"", "[\n{\"a\": 1},\n{\"a\": 2}\n]\n",
                                           "---\n{\"a\": 1} # Then YAML.\n---\n", "{\"a\": \n", "{} {}  "};
    const char *padding = nested_text("padding ", "", "", 12000).bytes;
    for (size_t i = 0; i < COUNT_OF(oddities); i++) {
        SCRATCH_ARENA(arena);
        rego_buffer text = {.arena = arena};
        for (int line = 1; text.length < 24 << 20; line++)
            buffer_format(&text, "{\"p\":\n\"%s\"}\n%s", padding,
                          i < 2 || line % 100 == 0 ? oddities[i] : "");
        /* Its "mapping" is a page that nothing uses. */
        document_splitter plain = {.text = buffer_text(&text)}, hasty = plain;
        char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        hasty.mapping = (rego_text){page, 1};
        split_lookahead ahead = {0};
        document_piece wanted, got;
        size_t cut_ahead = 0;
        while (split_document(&plain, &wanted)) {
            assert_true(lookahead_split(&ahead, &hasty, &got));
            assert_true(got.format == wanted.format && got.text.bytes == wanted.text.bytes);
            assert_int_equal(got.text.length, wanted.text.length);
            assert_memory_equal(&got.place, &wanted.place, sizeof got.place);
            cut_ahead += ahead.stretch < ahead.stretch_count;
        }
        assert_false(lookahead_split(&ahead, &hasty, &got));
        assert_true(cut_ahead || thread_core_count() == 1);
        lookahead_free(&ahead);
        assert_int_equal(munmap(page, 1), 0);
    }
}

static void kept_objects_outlive_their_files(void **state)
{
    (void)state;
    put("d/a.json", "{\"apiVersion\":\"v1\",\"kind\":\"A\"}");
    put("d/b.yaml", "apiVersion: v1\nkind: B");
    document_list list = {.arena = &test_arena};
    rego_diagnostics diagnostics = {0};
    document_reader reader = {&test_arena, false, false, &diagnostics, document_list_add, .context = &list};
    assert_false(files_read_objects((const char *const[]){"absent", "d"}, 2, &reader));
    expect_text("the error", take_diagnostics(&diagnostics),
                "absent: cannot read it: No such file or directory");
    assert_true(files_read_documents("d/a.json", &reader));
    assert_int_equal(list.documents.count, 3);
    for (size_t i = 0; i < 3; i++)
        expect_term(list.documents.items[i].file, value_field(list.documents.items[i].value, "kind"),
                    i == 1 ? "\"B\"" : "\"A\"");
}

#define FOLDER_TEST(test_test) cmocka_unit_test_setup_teardown(test_test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(folders_are_searched_in_order),
        FOLDER_TEST(a_mounted_config_map_is_read_once),
        FOLDER_TEST(what_cannot_be_read_is_named),
        FOLDER_TEST(lists_are_unwrapped_and_the_rest_refused),
        FOLDER_TEST(no_spelling_hides_an_object_from_the_selector),
        FOLDER_TEST(long_lists_give_what_short_ones_would),
        FOLDER_TEST(anchors_reach_across_a_long_list),
        FOLDER_TEST(a_pipe_can_be_read_twice),
        FOLDER_TEST(only_so_much_is_kept_between_passes),
        FOLDER_TEST(threads_share_a_mapped_file),
        FOLDER_TEST(cutting_ahead_finds_the_same_pieces),
        FOLDER_TEST(kept_objects_outlive_their_files),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
