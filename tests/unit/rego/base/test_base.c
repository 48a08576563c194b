#include "rego/base/table.h"
#include "rego/base/utf8.h"
#include "tests/support/values.h"

#include <stdlib.h>

static void allocate_for_ever(void *arena)
{
    for (;;)
        (void)arena_allocate(arena, 1000);
}

static void allocate_and_rewind(void *arena)
{
    for (int i = 0; i < 1000; i++) {
        arena_mark mark = arena_save(arena);
        (void)arena_allocate(arena, 50000);
        arena_rewind(arena, mark);
    }
}

static void overflow_a_size(void *arena)
{
    (void)arena_allocate_array(arena, SIZE_MAX / 2, 4);
}

static void test_a_memory_budget_counts_what_is_held(void **state)
{
    (void)state;
    rego_arena arena = {0};
    budget_limits limits = {.memory_bytes = 100000};
    assert_int_equal(budget_run(limits, allocate_and_rewind, &arena), BUDGET_OK);
    assert_int_equal(budget_run(limits, allocate_for_ever, &arena), BUDGET_MEMORY);
    assert_in_range(arena_size(&arena), 1, limits.memory_bytes);
    assert_int_equal(budget_run((budget_limits){0}, overflow_a_size, &arena), BUDGET_MEMORY);
    arena_free(&arena);
}

static void tick_for_ever(void *context)
{
    (void)context;
    for (;;)
        budget_tick(1);
}

static void run_unlimited_inside(void *status)
{
    *(budget_status *)status = budget_run((budget_limits){0}, tick_for_ever, NULL);
}

static void tick_a_little(void *context)
{
    (void)context;
    budget_tick(100);
}

static void nest_for_ever(void *context)
{
    for (;;) {
        (void)!budget_run((budget_limits){0}, tick_a_little, context);
        budget_tick(1);
    }
}

static void allocate_inside(void *status)
{
    rego_arena arena = {0};
    *(budget_status *)status = budget_run((budget_limits){0}, allocate_for_ever, &arena);
    arena_free(&arena);
}

static void test_nested_runs_are_held_to_the_limits_around_them(void **state)
{
    (void)state;
    assert_int_equal(budget_run((budget_limits){.duration_ns = 1000}, nest_for_ever, NULL), BUDGET_TIME);
    budget_status inner = BUDGET_OK;
    assert_int_equal(budget_run((budget_limits){.memory_bytes = 100000}, allocate_inside, &inner), BUDGET_OK);
    assert_int_equal(inner, BUDGET_MEMORY);
}

static void test_a_time_budget_ends_a_loop(void **state)
{
    (void)state;
    assert_int_equal(budget_run((budget_limits){.duration_ns = 1000}, tick_for_ever, NULL), BUDGET_TIME);
    budget_status inner = BUDGET_OK;
    assert_int_equal(budget_run((budget_limits){.deadline_ns = budget_now()}, run_unlimited_inside, &inner),
                     BUDGET_OK);
    assert_int_equal(inner, BUDGET_TIME);
}

static void test_blocks_are_aligned_and_apart(void **state)
{
    (void)state;
    enum { BLOCKS = 500 };
    unsigned char *blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = memset(arena_allocate(&test_arena, i * i), (int)(i % 251), i * i);
        assert_int_equal((uintptr_t)blocks[i] % ARENA_ALIGNMENT, 0);
    }
    for (size_t i = 1; i < BLOCKS; i++)
        assert_true(blocks[i][0] == i % 251 && blocks[i][i * i - 1] == i % 251);
    arena_reset(&test_arena);
    assert_int_equal(arena_size(&test_arena), 0);
    assert_int_equal(ARENA_ZEROED(&test_arena, char, 100)[99], 0);
}

static void note_first(void *log)
{
    buffer_append_byte(log, '1');
}

static void note_second(void *log)
{
    buffer_append_byte(log, '2');
}

static void test_resources_end_with_their_part_of_the_arena(void **state)
{
    (void)state;
    rego_arena arena = {0};
    rego_buffer log = {.arena = &test_arena};
    *arena_defer(&arena, note_first) = &log;
    arena_mark mark = arena_save(&arena);
    *arena_defer(&arena, note_first) = &log;
    *arena_defer(&arena, note_second) = &log;
    (void)arena_defer(&arena, note_second);
    arena_rewind(&arena, mark);
    expect_text("newest first", buffer_text(&log), "21");
    arena_free(&arena);
    expect_text("then the rest", buffer_text(&log), "211");
}

static void test_buffers_and_vectors_grow(void **state)
{
    (void)state;
    rego_buffer buffer = {0};
    buffer_append_integer(&buffer, INT64_MIN);
    buffer_repeat(&buffer, '.', 1000);
    buffer_format(&buffer, "%d", 7);
    assert_string_equal(buffer_string(&buffer), arena_format(&test_arena, "-9223372036854775808%s",
                                                             nested_text(".", "7", "", 1000).bytes));
    buffer_free(&buffer);

    VECTOR(size_t) numbers = {0};
    VECTOR_PUSH(NULL, &numbers, 0);
    while (numbers.count < 1000)
        VECTOR_PUSH(NULL, &numbers, numbers.items[numbers.count - 1] + 1);
    size_t sum = 0;
    VECTOR_EACH(number, &numbers)
        sum += *number;
    free(numbers.items);
    assert_int_equal(sum, 499500);
}

static void test_a_table_behaves_like_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300 };
    for (int on_heap = 0; on_heap < 2; on_heap++) {
        rego_table table = {.arena = on_heap ? NULL : &test_arena};
        void *model[KEYS] = {0};
        uint64_t seed = 1;
        for (int step = 0; step < 20000; step++) {
            size_t number = random_below(&seed, KEYS);
            rego_text key = {(const char *)&number, number ? sizeof number : 0};
            assert_ptr_equal(table_get(&table, key), model[number]);
            if (random_below(&seed, 2)) {
                *table_slot(&table, key) = model[number] = &model[number];
            } else {
                assert_ptr_equal(table_remove(&table, key), model[number]);
                model[number] = NULL;
            }
        }
        TABLE_EACH(entry, &table) {
            assert_ptr_equal(*(void **)entry->value, entry->value);
            *(void **)entry->value = NULL;
        }
        for (size_t i = 0; i < KEYS; i++)
            assert_null(model[i]);
        table_free(&table);
    }
}

static void test_text_is_searched_and_ordered_by_bytes(void **state)
{
    (void)state;
    assert_int_equal(text_find(TEXT("a\0b\0b"), TEXT("\0b"), 2), 3);
    assert_int_equal(text_find(TEXT("ab"), TEXT(""), 2), 2);
    assert_true(text_find(TEXT("ab"), TEXT("abc"), 0) == TEXT_NOT_FOUND);
    assert_true(text_compare(TEXT("z"), TEXT("é")) < 0);
    assert_true(text_compare(TEXT("a\0"), TEXT("a")) > 0);
    assert_true(text_equal((rego_text){0}, TEXT("")));

    text_suggestion near = {.wanted = TEXT("violation")};
    text_suggest(&near, TEXT("message"));
    expect_text("nothing near", near.best, "");
    text_suggest(&near, TEXT("violations"));
    text_suggest(&near, TEXT("violatings"));
    expect_text("the nearest", near.best, "violations");
}

static void test_only_ascii_letters_have_a_case(void **state)
{
    (void)state;
    rego_arena arena = {0};
    assert_string_equal(text_lower(&arena, TEXT("@AZ[-É")).bytes, "@az[-É");
    assert_true(text_equal_ignoring_case(TEXT("Pod-1"), TEXT("pOD-1")));
    assert_false(text_equal_ignoring_case(TEXT("Pod"), TEXT("Pods")));
    assert_false(text_equal_ignoring_case(TEXT("@["), TEXT("`{")));
    assert_false(text_equal_ignoring_case(TEXT("a\0b"), TEXT("a\0c")));
    arena_free(&arena);
}

static void test_utf8_is_read_as_go_reads_it(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t count, valid;
    } cases[] = {
        {"aé€😀\uFFFD", 5, 13},      {"a\xC0\x80", 3, 1}, {"\xED\xA0\x80", 3, 0},
        {"\xF4\x90\x80\x80", 4, 0}, {"é\xE2\x82", 3, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(utf8_count(text_of(cases[i].bytes)), cases[i].count);
        assert_int_equal(utf8_valid_length(text_of(cases[i].bytes)), cases[i].valid);
    }
    expect_text("truncated", utf8_truncate(TEXT("a😀b"), 4), "a");
    expect_text("shortened", utf8_shorten(&test_arena, TEXT("a😀bcd"), 7), "a...");
    expect_text("short enough", utf8_shorten(&test_arena, TEXT("a😀bc"), 7), "a😀bc");
    rego_buffer out = {.arena = &test_arena};
    const int32_t characters[] = {0x10FFFF, 0xD800, 0x110000, -1};
    for (size_t i = 0; i < COUNT_OF(characters); i++)
        utf8_append(&out, characters[i]);
    expect_text("written", buffer_text(&out), "\U0010FFFF\uFFFD\uFFFD\uFFFD");
}

static void test_diagnostics_show_the_place_and_keep_text_harmless(void **state)
{
    (void)state;
    rego_diagnostics first = {0};
    rego_diagnostics both = {0};
    diagnostics_add(&first, SEVERITY_ERROR, "code", (rego_location){"f", 2, 4, TEXT("\té x"), 4}, "bad %s",
                    "\x1B[2J\n\xFF");
    diagnostics_add(&first, SEVERITY_WARNING, NULL, (rego_location){0}, "odd");
    diagnostics_append(&both, &first);
    diagnostics_free(&first);
    assert_int_equal(both.error_count, 1);
    rego_buffer out = {.arena = &test_arena};
    diagnostics_write(&out, &both);
    diagnostics_free(&both);
    expect_text("written", buffer_text(&out),
                "f:2:4: code: bad \\u001b[2J\\n\\xff\n    \té x\n    \t  ^\nwarning: odd\n");
}

static void test_a_long_excerpt_is_cut_around_the_caret(void **state)
{
    (void)state;
    rego_diagnostics diagnostics = {0};
    diagnostics_add(&diagnostics, SEVERITY_NOTE, NULL,
                    (rego_location){"f", 1, 1, nested_text("é", "X", "é", 5000), 10000}, "here");
    rego_location kept = diagnostics.list.items[0].location;
    assert_in_range(kept.excerpt.length, 1, 300);
    assert_int_equal(kept.excerpt.bytes[kept.excerpt_caret], 'X');
    assert_int_equal(utf8_valid_length(kept.excerpt), kept.excerpt.length);
    diagnostics_free(&diagnostics);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_memory_budget_counts_what_is_held),
        cmocka_unit_test(test_a_time_budget_ends_a_loop),
        cmocka_unit_test(test_nested_runs_are_held_to_the_limits_around_them),
        cmocka_unit_test(test_blocks_are_aligned_and_apart),
        cmocka_unit_test(test_resources_end_with_their_part_of_the_arena),
        cmocka_unit_test(test_buffers_and_vectors_grow),
        cmocka_unit_test(test_a_table_behaves_like_an_array),
        cmocka_unit_test(test_text_is_searched_and_ordered_by_bytes),
        cmocka_unit_test(test_only_ascii_letters_have_a_case),
        cmocka_unit_test(test_utf8_is_read_as_go_reads_it),
        cmocka_unit_test(test_diagnostics_show_the_place_and_keep_text_harmless),
        cmocka_unit_test(test_a_long_excerpt_is_cut_around_the_caret),
    };
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
