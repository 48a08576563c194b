/* Exported runs, on a disk that is shared, full or stuck. */
#include "tests/support/policy_fixture.h"
#include "tests/support/stand_in.h"
#include "webhook/controller/audit/run_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINE "{\"message\":\"a violation\"}\n"

static const run_limits patient = {.queue_bytes = 1000, .patience_ns = 600 * NANOSECONDS_PER_SECOND};

static char folder[PATH_MAX];

/* While a test holds this, the disk is stuck. */
static pthread_mutex_t disk = PTHREAD_MUTEX_INITIALIZER;

STAND_IN(flock);

int stand_in_flock(int descriptor, int operation)
{
    pthread_mutex_lock(&disk);
    pthread_mutex_unlock(&disk);
    return real_flock(descriptor, operation);
}

/* The names in a folder, but for the record. */
static const char *list(rego_arena *arena, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    rego_buffer names = {.arena = arena};
    for (int i = 0; i < count; i++) {
        if (!words_include(WORDS(".", "..", RUN_RECORD_NAME), text_of(entries[i]->d_name)))
            buffer_format(&names, "%s%s", names.length ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return buffer_string(&names);
}

static void put(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(content, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static struct stat status_of(const char *path)
{
    struct stat status = {0};
    assert_int_equal(stat(path, &status), 0);
    return status;
}

/* Each test has a channel of its own. */
static run_target target(const char *channel, const char *id)
{
    return (run_target){.path = folder, .channel = channel, .id = id, .kept_runs = 2};
}

/* Returns the error, or "" if the run is written. */
static const char *finish(rego_arena *arena, run_writer *writer)
{
    run_writer_end(writer);
    while (!run_writer_outcome(writer).is_over)
        (void)usleep(1000);
    run_outcome outcome = run_writer_outcome(writer);
    const char *error = arena_format(arena, "%s", outcome.error ? outcome.error : "");
    run_writer_free(writer);
    assert_int_equal(outcome.is_written, !*error);
    return error;
}

static const char *export_lines(rego_arena *arena, run_target where, size_t count)
{
    run_writer *writer = run_writer_start(where, patient);
    for (size_t i = 0; i < count; i++)
        run_writer_add(writer, TEXT(LINE));
    return finish(arena, writer);
}

static void export_whole(rego_arena *arena, const char *channel, const char *id)
{
    assert_string_equal(export_lines(arena, target(channel, id), 1), "");
}

static void test_a_run_larger_than_the_queue_is_whole_and_only_ours_to_write(void **state)
{
    mode_t mask = umask(0);
    assert_string_equal(export_lines(*state, target("large", "1:2"), 20000), "");
    (void)umask(mask);
    assert_string_equal(list(*state, "large"), "1_2.log");
    assert_int_equal(status_of("large/1_2.log").st_size, 20000 * strlen(LINE));
    assert_int_equal(status_of("large/1_2.log").st_mode, S_IFREG | 0644);
    assert_int_equal(status_of("large/" RUN_RECORD_NAME).st_mode, S_IFREG | 0644);
    assert_int_equal(status_of("large").st_mode & ACCESSPERMS, 0755);
}

static void test_only_our_own_files_are_deleted_or_replaced(void **state)
{
    export_whole(*state, "shared", "1");
    export_whole(*state, "shared", "2");
    put("shared/0.log", LINE);
    put("shared/0.txt", LINE);
    assert_int_equal(unlink("shared/2.log"), 0);
    put("shared/2.log", "another's, in the place of ours");
    for (const char *const *id = WORDS("3", "4", "5", "5"); *id; id++)
        export_whole(*state, "shared", *id);
    assert_string_equal(list(*state, "shared"), "0.log 0.txt 2.log 4.log 5.log");

    assert_non_null(strstr(export_lines(*state, target("shared", "2"), 1), "2.log: something else"));
    assert_non_null(strstr(export_lines(*state, target("shared", "0"), 1), "0.txt: File exists"));
    assert_string_equal(list(*state, "shared"), "0.log 0.txt 2.log 4.log 5.log");
}

static void test_a_draft_is_locked_and_one_that_a_crash_left_is_deleted(void **state)
{
    run_file *crashed = run_file_open(*state, target("crash", "1"));
    int reader = open("crash/1.txt", O_RDONLY | O_CLOEXEC);
    assert_true(reader >= 0);
    assert_int_equal(flock(reader, LOCK_SH | LOCK_NB), -1);
    assert_int_equal(close(reader), 0);
    export_whole(*state, "crash", "2");
    assert_string_equal(list(*state, "crash"), "2.log");
    run_file_close(crashed);
}

static void test_nothing_leads_out_of_the_folder(void **state)
{
    assert_int_equal(mkdir("outside", 0700) | mkdir("inside", 0700) | symlink("outside", "link"), 0);
    put("outside/kept.txt", LINE);
    run_target through_link = target("channel", "1");
    through_link.path = arena_format(*state, "%s/link/deeper", folder);
    assert_non_null(strstr(export_lines(*state, through_link, 1), "link: it is no folder"));
    assert_non_null(strstr(export_lines(*state, target("link", "1"), 1), "link: it is no folder"));

    assert_int_equal(symlink("../outside/made", "inside/1.txt"), 0);
    assert_non_null(strstr(export_lines(*state, target("inside", "1"), 1), "1.txt: File exists"));
    put("inside/" RUN_RECORD_NAME, arena_format(*state, "../outside/kept.txt %ju\nnonsense",
                                                (uintmax_t)status_of("outside/kept.txt").st_ino));
    export_whole(*state, "inside", "2");
    assert_string_equal(list(*state, "outside"), "kept.txt");
}

static void test_a_full_disk_leaves_no_part_of_a_run_and_keeps_the_last(void **state)
{
    export_whole(*state, "full", "1");
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max}), 0);
    const char *error = export_lines(*state, target("full", "2"), 20000);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_non_null(strstr(error, "full/2.txt: File too large"));
    assert_string_equal(list(*state, "full"), "1.log");
    export_whole(*state, "full", "3");
    assert_string_equal(list(*state, "full"), "1.log 3.log");
}

static void test_a_stuck_disk_costs_the_run_and_holds_up_nobody(void **state)
{
    pthread_mutex_lock(&disk);
    run_writer *writer =
        run_writer_start(target("stuck", "1"), (run_limits){1000, NANOSECONDS_PER_MILLISECOND});
    for (size_t i = 0; i < 20000; i++)
        run_writer_add(writer, TEXT(LINE));
    run_outcome outcome = run_writer_outcome(writer);
    pthread_mutex_unlock(&disk);
    assert_true(outcome.error && !outcome.is_over);
    assert_non_null(strstr(finish(*state, writer), "too slow"));
    assert_string_equal(list(*state, "stuck"), "");
}

static void test_a_run_that_has_not_ended_goes_with_its_writer(void **state)
{
    run_writer *writer = run_writer_start(target("dropped", "1"), patient);
    run_writer_add(writer, TEXT(LINE));
    run_writer_free(writer);
    while (access("dropped/" RUN_RECORD_NAME, F_OK) != 0 || access("dropped/1.txt", F_OK) == 0)
        (void)usleep(1000);
    assert_string_equal(list(*state, "dropped"), "");
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int main(void)
{
    char made[] = "/tmp/portcullis-export-XXXXXX";
    if (!mkdtemp(made) || !realpath(made, folder) || chdir(folder) != 0 ||
        signal(SIGXFSZ, SIG_IGN) == SIG_ERR)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_run_larger_than_the_queue_is_whole_and_only_ours_to_write),
        cmocka_unit_test(test_only_our_own_files_are_deleted_or_replaced),
        cmocka_unit_test(test_a_draft_is_locked_and_one_that_a_crash_left_is_deleted),
        cmocka_unit_test(test_nothing_leads_out_of_the_folder),
        cmocka_unit_test(test_a_full_disk_leaves_no_part_of_a_run_and_keeps_the_last),
        cmocka_unit_test(test_a_stuck_disk_costs_the_run_and_holds_up_nobody),
        cmocka_unit_test(test_a_run_that_has_not_ended_goes_with_its_writer),
    };
    int failures = cmocka_run_group_tests(tests, fixture_start, fixture_end);
    return failures || nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
