/* Fails the Nth allocation of loading and reviewing, for every N. Each run must end in the right answer or in
 * an error that names the cause, and leave no memory, lock or file behind.
 *
 * Every malloc of ours counts, and so does every block from an arena that is not taken in line. Under
 * AddressSanitizer none is taken in line, and the libraries' leaks are seen too. */
#include "rego/library/re2_bridge.h"
#include "tests/support/policy_fixture.h"
#include "tests/support/stand_in.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Failing. The policies are too few to be loaded on a second thread. */

STAND_IN(malloc);
STAND_IN(calloc);
STAND_IN(realloc);
STAND_IN(reallocarray);
STAND_IN(strdup);
STAND_IN(vasprintf);
STAND_IN(scandir);
STAND_IN(free);
STAND_IN(bridge_compile);
STAND_IN(bridge_find);
STAND_IN(arena_allocate_slowly);
STAND_IN(arena_allocate_zeroed);
STAND_IN(arena_copy);
STAND_IN(arena_defer);
STAND_IN(arena_format);
STAND_IN(pthread_mutex_lock);
STAND_IN(pthread_mutex_unlock);

static long countdown; /* To the allocation that fails; 0 if none will. */
static long blocks_held, locks_held;

static bool must_fail(void)
{
    return countdown && !--countdown;
}

static void *count_block(void *block)
{
    blocks_held += block != NULL;
    return block;
}

void *stand_in_malloc(size_t size)
{
    return must_fail() ? NULL : count_block(real_malloc(size));
}

void *stand_in_calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : count_block(real_calloc(count, size));
}

void *stand_in_realloc(void *block, size_t size)
{
    return stand_in_reallocarray(block, 1, size);
}

void *stand_in_reallocarray(void *block, size_t count, size_t size)
{
    if (must_fail())
        return NULL;
    blocks_held += !block;
    return real_reallocarray(block, count, size);
}

char *stand_in_strdup(const char *string)
{
    return must_fail() ? NULL : count_block(real_strdup(string));
}

int stand_in_vasprintf(char **result, const char *format, va_list arguments)
{
    if (must_fail())
        return -1;
    blocks_held++;
    return real_vasprintf(result, format, arguments);
}

/* A release build's calls of vasprintf go to this fortified form. */
int stand_in_fortified_vasprintf(char **result, int level, const char *format,
                                 va_list arguments) __asm__("__wrap___vasprintf_chk");

int stand_in_fortified_vasprintf(char **result, int level, const char *format, va_list arguments)
{
    (void)level;
    return stand_in_vasprintf(result, format, arguments);
}

int stand_in_scandir(const char *folder, struct dirent ***entries, int (*wanted)(const struct dirent *),
                     int (*compare)(const struct dirent **, const struct dirent **))
{
    int count = real_scandir(folder, entries, wanted, compare);
    blocks_held += count + 1;
    return count;
}

/* RE2 does not free what it holds when an allocation throws, so each call of it fails whole or not at all. */
#define AS_ONE_ALLOCATION(call)      \
    if (must_fail())                 \
        return BRIDGE_OUT_OF_MEMORY; \
    long paused = countdown;         \
    countdown = 0;                   \
    bridge_answer answer = call;     \
    countdown = paused;              \
    return answer

bridge_answer stand_in_bridge_compile(const char *source, size_t length, size_t memory_limit,
                                      void **expression, bridge_facts *facts)
{
    AS_ONE_ALLOCATION(real_bridge_compile(source, length, memory_limit, expression, facts));
}

bridge_answer stand_in_bridge_find(const void *expression, const char *subject, size_t length, size_t from,
                                   void *spans, size_t group_count)
{
    AS_ONE_ALLOCATION(real_bridge_find(expression, subject, length, from, spans, group_count));
}

void stand_in_free(void *block)
{
    blocks_held -= block != NULL;
    real_free(block);
}

static rego_arena *unless_failing(rego_arena *arena)
{
    if (must_fail())
        budget_fail(BUDGET_MEMORY);
    return arena;
}

void *stand_in_arena_allocate_slowly(rego_arena *arena, size_t size)
{
    return real_arena_allocate_slowly(unless_failing(arena), size);
}

void *stand_in_arena_allocate_zeroed(rego_arena *arena, size_t count, size_t size)
{
    return real_arena_allocate_zeroed(unless_failing(arena), count, size);
}

void *stand_in_arena_copy(rego_arena *arena, const void *source, size_t count, size_t size)
{
    return real_arena_copy(unless_failing(arena), source, count, size);
}

void **stand_in_arena_defer(rego_arena *arena, void (*release)(void *resource))
{
    return real_arena_defer(unless_failing(arena), release);
}

char *stand_in_arena_format(rego_arena *arena, const char *format, ...)
{
    (void)unless_failing(arena);
    va_list arguments;
    va_start(arguments, format);
    char *result = arena_format_list(arena, format, arguments);
    va_end(arguments);
    return result;
}

int stand_in_pthread_mutex_lock(pthread_mutex_t *lock)
{
    locks_held++;
    return real_pthread_mutex_lock(lock);
}

int stand_in_pthread_mutex_unlock(pthread_mutex_t *lock)
{
    locks_held--;
    return real_pthread_mutex_unlock(lock);
}

/* The work: a schema, a pattern, a join, an expansion, a Namespace to fetch, and an old violation. */

#define SCHEMA \
    "openAPIV3Schema: {type: object, properties: {p: {type: string, pattern: '^.+$', default: '^w'}}}"
#define NAMES                                                                         \
    "violation[{\"msg\": sprintf(\"bad %v\", [n]), \"details\": {\"n\": n}}] { n := " \
    "input.review.object.metadata.name; regex.match(input.parameters.p, n) }"
#define CLASHES                                                                                   \
    "violation[{\"msg\": \"taken\"}] { data.inventory.cluster.v1.Node[_].metadata.labels.app == " \
    "input.review.object.metadata.labels.app }"
#define WORKLOAD                                                                                 \
    "{\"apiVersion\": \"apps/v1\", \"kind\": \"Deployment\", \"metadata\": {\"name\": \"web\", " \
    "\"namespace\": \"shop\", \"labels\": {\"app\": \"a\"}}, \"spec\": {\"template\": {}}}"

static const char *const policies[] = {
    TEMPLATE_WITH("v1", "Rule", "rule", SCHEMA, REGO(NAMES)),
    TEMPLATE_WITH("v1", "Join", "join", "", REGO(CLASHES)),
    CONSTRAINT_WITH("Rule", "name: old, annotations: {portcullis/allow-existing-violations: 'true'}",
                    "parameters: {}"),
    CONSTRAINT_WITH("Join", "name: clash", "match: {namespaceSelector: {matchLabels: {tier: gold}}}"),
    EXPANSION("e", "apps", "Deployment", TO_PODS),
    CONFIG("match: [{processes: [webhook], excludedNamespaces: [other]}]"),
    "---\n" OBJECT("v1", "Node", "name: one, labels: {app: a}") "\n",
    "---\n" OBJECT("v1", "Namespace", "name: other") "\n",
};

static const char request[] =
    "{\"apiVersion\": \"admission.k8s.io/v1\", \"kind\": \"AdmissionReview\", \"request\": {\"uid\": \"1\", "
    "\"operation\": \"UPDATE\", \"object\": " WORKLOAD ", \"oldObject\": " WORKLOAD "}}";

static const char right_answer[] = "deny clash: taken | warn old: [Implied by e] bad web-pod {\"n\": "
                                   "\"web-pod\"} | warn old: bad web {\"n\": \"web\"}";

typedef struct {
    const char *path;
    rego_arena arena;
    rego_diagnostics diagnostics;
    const policy_set *set;
    const review_inventory *inventory;
    review_verdict verdict;
} trial;

static void answer(void *context, rego_arena *arena, const review_question *questions, size_t count,
                   int64_t deadline_ns, review_answer *answers)
{
    (void)context;
    (void)questions;
    (void)deadline_ns;
    for (size_t i = 0; i < count; i++)
        assert_true(json_decode(arena, TEXT("{\"metadata\": {\"labels\": {\"tier\": \"gold\"}}}"),
                                &answers[i].value, NULL));
}

static void load_and_review(void *context)
{
    trial *run = context;
    run->set = policy_load_files(&run->path, 1, NULL, &run->inventory, &run->diagnostics);
    if (!run->set)
        return;
    admission_request decoded;
    assert_null(admission_decode(run->set, &run->arena, text_of(request), group_is_gatekeepers, &decoded));
    run->verdict = engine_review_fetching(run->set, run->inventory, &run->arena, &decoded.subject,
                                          &(review_options){.point = POINT_WEBHOOK},
                                          &(review_fetcher){.sources[ASK_NAMESPACE].answer = answer});
}

/* Judging. */

static const char *describe(trial *run, budget_status status)
{
    rego_buffer said = {.arena = &run->arena};
    diagnostics_write(&said, &run->diagnostics);
    if (status != BUDGET_OK)
        return budget_describe(status);
    return run->set ? fixture_describe(&run->arena, &run->verdict) : buffer_string(&said);
}

/* A violation that there is no memory to word is still counted. */
static bool is_acceptable(const char *outcome)
{
    return !strcmp(outcome, right_answer) || strstr(outcome, "memory") ||
           strstr(outcome, "violation is left out");
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    assert_int_equal(close(descriptor), 0);
    return descriptor;
}

static void test_any_allocation_may_fail(void **state)
{
    (void)state;
    char folder[] = P_tmpdir "/portcullis-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = heap_format("%s/p.yaml", folder);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        assert_true(fputs(policies[i], file) >= 0);
    assert_int_equal(fclose(file), 0);

    rego_arena warming = {0};
    (void)pattern_compile(&warming, TEXT("^w")); /* RE2 keeps a few blocks from its first use. */
    arena_free(&warming);
    pattern_flush_cache();

    int failures = 0;
    long victim = 1;
    for (bool has_failed = true; has_failed && failures < 20; victim++) {
        long blocks_before = blocks_held;
        int descriptor = lowest_free_descriptor();
        trial run = {.path = folder};
        countdown = victim;
        budget_status status = budget_run((budget_limits){0}, load_and_review, &run);
        has_failed = !countdown;
        countdown = 0;
        const char *outcome = describe(&run, status);
        if (!has_failed || !is_acceptable(outcome))
            failures +=
                fixture_compare(arena_format(&run.arena, "allocation %ld", victim), outcome, right_answer);
        inventory_release(run.inventory);
        policy_set_release(run.set);
        diagnostics_free(&run.diagnostics);
        arena_free(&run.arena);
        pattern_flush_cache();
        if (blocks_held != blocks_before || locks_held || lowest_free_descriptor() != descriptor) {
            print_error("allocation %ld leaves %ld blocks, %ld locks, or a file\n", victim,
                        blocks_held - blocks_before, locks_held);
            failures++;
        }
    }
    print_message("%ld allocations\n", victim - 2);
    assert_int_equal(unlink(path) | rmdir(folder), 0);
    free(path);
    assert_int_equal(failures, 0);
    assert_true(victim > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
