/* Calls every builtin on operands that are built to be costly, and names each call that goes far past its
 * budget. `make soak-budgets` runs it. Arguments, if any, are the builtins to try. */
#include "rego/base/child.h"
#include "rego/builtins/builtin.h"
#include "rego/rego.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONG_BYTES = 3 << 20, MANY = 100000, MOST_CALLS = 400, GIVE_UP_SECONDS = 5 };

static const budget_limits limits = {.duration_ns = 100000000, .memory_bytes = 16 << 20};
static const double tolerance = 1.5;

typedef struct {
    const char *name;
    rego_value value;
} sample;

/* As multiples of the limits. */
typedef struct {
    double time, memory;
} spending;

static spending *most; /* Shared with the processes that measure. */
static rego_arena arena;
static VECTOR(sample) samples;

static rego_value add(const char *name, rego_value value)
{
    VECTOR_PUSH(&arena, &samples, {name, value});
    return value;
}

static rego_value add_text(const char *start, const char *piece, size_t bytes, const char *end)
{
    rego_buffer text = {.arena = &arena};
    buffer_append_string(&text, start);
    while (text.length < bytes)
        buffer_append_string(&text, piece);
    buffer_append_string(&text, end);
    return add(arena_format(&arena, "%s(%s x %zu)%s", start, piece, bytes, end),
               value_string(buffer_text(&text)));
}

static void add_strings(void)
{
    static const char *const pieces[] = {"a",   "9",      "é",     "a?",     "*a", "[",
                                         "{a,", "%9999v", "%[1]v", "a: b\n", "a.", "a=b&",
                                         "/a",  "1h",     "Jan",   "[a-z]*", " ",  "\xff"};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        add_text("", pieces[i], LONG_BYTES, "");
    add_text("", "a", LONG_BYTES / 2, "b");
    add_text("", "9", 300000, "");
    add_text("1.0.0-", "a.", LONG_BYTES, "a");
    add_text("[", "1,", LONG_BYTES, "1]");
    add_text("1e", "9", 9, "");
    add_text("", "", 0, "");
    add_text("", "", 0, "a");
    add_text("", "", 0, "10.0.0.0/8");
}

static void add_collection(const char *name, rego_value *items, size_t count)
{
    rego_member *members = ARENA_ARRAY(&arena, rego_member, count);
    for (size_t i = 0; i < count; i++)
        members[i] = (rego_member){value_string(text_of(arena_format(&arena, "k%zu", i))), items[i]};
    add(arena_format(&arena, "array of %s", name), value_array(items, count));
    add(arena_format(&arena, "set of %s", name),
        value_set(&arena, arena_copy(&arena, items, count, sizeof *items), count));
    add(arena_format(&arena, "object of %s", name), value_object(&arena, members, count));
}

static void add_many(const char *name, const char *before, const char *after)
{
    rego_value *items = ARENA_ARRAY(&arena, rego_value, MANY);
    for (size_t i = 0; i < MANY; i++)
        if (!json_decode(&arena, text_of(arena_format(&arena, "%s%zu%s", before, i + 1, after)), &items[i],
                         NULL))
            abort();
    add_collection(name, items, MANY);
}

static void add_copies(const char *name, rego_value value)
{
    rego_value *items = ARENA_ARRAY(&arena, rego_value, MANY);
    for (size_t i = 0; i < MANY; i++)
        items[i] = value;
    add(arena_format(&arena, "copies of %s", name), value_array(items, MANY));
}

static void add_shapes(void)
{
    rego_value doubled = value_integer(1), doubled_object = doubled, deep = doubled;
    for (size_t i = 0; i < 40; i++) {
        doubled = value_array(arena_copy(&arena, (rego_value[]){doubled, doubled}, 2, sizeof doubled), 2);
        doubled_object =
            value_with(&arena, value_with(&arena, value_undefined(), VALUE_TEXT("a"), doubled_object),
                       VALUE_TEXT("b"), doubled_object);
    }
    for (size_t i = 0; i < 10000; i++)
        deep = value_with(&arena, value_undefined(), VALUE_TEXT("a"), deep);
    add("doubled array", doubled);
    add("doubled object", doubled_object);
    add("deep object", deep);
    add_copies("a doubled object", doubled_object);
}

static void add_samples(void)
{
    add_strings();
    add_copies("a long string", samples.items[0].value);
    add("0", value_integer(0));
    add("10", value_integer(10));
    add("-1", value_integer(-1));
    add("2^62", value_integer(INT64_C(1) << 62));
    rego_buffer digits = {.arena = &arena};
    buffer_repeat(&digits, '7', LONG_BYTES);
    add_copies("a long number",
               add("300,000 digits", number_parse(text_slice(buffer_text(&digits), 0, 300000))));
    add("3 Mi digits", number_parse(buffer_text(&digits)));
    add("1e-300000", number_parse(TEXT("1e-300000")));
    add_many("numbers", "", "");
    add_many("names", "\"k", "\"");
    add_many("edges", "[\"k", "\"]");
    add_many("objects", "{\"k", "\": 1}");
    add_many("patches", "{\"op\": \"add\", \"value\": 1, \"path\": \"/k", "\"}");
    rego_value *networks = ARENA_ARRAY(&arena, rego_value, MANY);
    for (size_t i = 0; i < MANY; i++)
        networks[i] =
            value_string(text_of(arena_format(&arena, "%zu.%zu.%zu.0/25", i >> 16, i >> 8 & 255, i & 255)));
    add_collection("networks", networks, MANY);
    add_shapes();
}

typedef struct {
    const rego_builtin *builtin;
    const sample *chosen[BUILTIN_ARITY_LIMIT];
} trial;

static void call_builtin(void *context)
{
    const trial *run = context;
    rego_value operands[BUILTIN_ARITY_LIMIT];
    for (size_t i = 0; i < run->builtin->arity; i++)
        operands[i] = run->chosen[i]->value;
    budget_check_clock();
    builtin_call call = {.arena = &arena};
    const builtin_preparer *preparer = run->builtin->preparer;
    if (preparer)
        call.prepared = preparer->prepare(&arena, operands[preparer->operand]);
    (void)run->builtin->function(&call, operands);
}

static double cpu_ns(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1e9 +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1e3;
}

/* In a process of its own. */
static _Noreturn void measure(trial *run)
{
    struct rusage before, own, children;
    (void)alarm(GIVE_UP_SECONDS);
    (void)getrusage(RUSAGE_SELF, &before);
    budget_status status = budget_run(limits, call_builtin, run);
    (void)getrusage(RUSAGE_SELF, &own);
    (void)getrusage(RUSAGE_CHILDREN, &children);
    double time = (cpu_ns(&own) - cpu_ns(&before) + cpu_ns(&children)) / (double)limits.duration_ns;
    long peak = own.ru_maxrss > children.ru_maxrss ? own.ru_maxrss : children.ru_maxrss;
    double memory = (double)(peak - before.ru_maxrss) * 1024 / (double)limits.memory_bytes;
    *most = (spending){fmax(most->time, time), fmax(most->memory, memory)};
    if (time <= tolerance && memory <= tolerance)
        _exit(EXIT_SUCCESS);
    (void)dprintf(STDOUT_FILENO, "%.1f times the time, %.1f times the memory, %s: ", time, memory,
                  budget_describe(status));
    _exit(EXIT_FAILURE);
}

static bool stays_within(trial *run)
{
    pid_t child = fork();
    if (!child)
        measure(run);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        abort();
    if (!status)
        return true;
    rego_buffer line = {.arena = &arena};
    buffer_format(&line, "%s%s", WIFSIGNALED(status) ? "no end, or a crash: " : "", run->builtin->name);
    for (size_t i = 0; i < run->builtin->arity; i++) {
        buffer_append_string(&line, " | ");
        buffer_append_printable(&line, text_of(run->chosen[i]->name));
    }
    (void)dprintf(STDOUT_FILENO, "%s\n", buffer_string(&line));
    return false;
}

/* Every choice of operands, or an even spread of them. Returns how many calls overran. */
static size_t try_builtin(const rego_builtin *builtin, size_t *call_count)
{
    VECTOR(const sample *) suitable[BUILTIN_ARITY_LIMIT] = {0};
    const size_t arity = builtin->arity;
    size_t choices = 1;
    for (size_t i = 0; i < arity; i++) {
        VECTOR_EACH(each, &samples)
            if (builtin->operands[i] & 1U << each->value.kind)
                VECTOR_PUSH(&arena, &suitable[i], each);
        if (!suitable[i].count)
            abort(); /* It has a kind of operand that needs samples. */
        choices *= suitable[i].count;
    }
    size_t overruns = 0;
    for (size_t turn = 0; turn < size_min(choices, MOST_CALLS); turn++) {
        enum { LARGE_PRIME = 1000003 };
        trial run = {.builtin = builtin};
        for (size_t i = 0, rest = turn * LARGE_PRIME % choices; i < arity; rest /= suitable[i++].count)
            run.chosen[i] = suitable[i].items[rest % suitable[i].count];
        overruns += !stays_within(&run);
        ++*call_count;
    }
    return overruns;
}

typedef struct {
    char **names;
    size_t call_count;
    size_t overruns;
} sweep;

static void *try_all(void *context)
{
    sweep *all = context;
    most = child_shared_memory(&arena, sizeof *most);
    add_samples();
    for (const builtin_family *const *family = builtin_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            bool is_wanted = !*all->names;
            for (char **name = all->names; *name; name++)
                is_wanted |= strcmp(*name, (*family)->builtins[i].name) == 0;
            all->overruns += is_wanted ? try_builtin(&(*family)->builtins[i], &all->call_count) : 0;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    sweep all = {.names = argv + (argc > 0)};
    pthread_t thread;
    if (thread_start(&thread, try_all, &all) != 0 || pthread_join(thread, NULL) != 0)
        abort();
    (void)printf("%zu calls, %zu beyond %.1f times their budget; at most %.2f times the time and %.2f times "
                 "the memory\n",
                 all.call_count, all.overruns, tolerance, most->time, most->memory);
    return all.overruns || !all.call_count;
}
