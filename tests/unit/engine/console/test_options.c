/* The option parser and its help. */
#include "engine/console/options.h"

#include <inttypes.h>
#include <setjmp.h>

#include <cmocka.h>

typedef struct {
    bool verbose;
    bool trace;
    const char *name;
    cli_strings files;
    int64_t port;
    double ratio;
    int64_t timeout;
    size_t memory;
    int format;
    unsigned operations;
} settings;

static const char *const formats[] = {"table", "json", NULL};
static const char *const operations[] = {"webhook", "audit", "status", NULL};

static const cli_option options[] = {
    {"verbose", 'v', OPTION_FLAG(settings, verbose), .help = "Say more."},
    {"trace", 't', OPTION_FLAG(settings, trace), .help = "Say all."},
    {"name", 0, OPTION_STRING(settings, name), .help = "A name."},
    {"filename", 'f', OPTION_LIST(settings, files), .placeholder = "PATH", .help = "A file."},
    {"port", 'p', OPTION_INTEGER(settings, port, 0, 65535), .preset = "443", .help = "Listen here."},
    {"ratio", 0, OPTION_REAL(settings, ratio, 0, 1), .help = "A share."},
    {"timeout", 0, OPTION_DURATION(settings, timeout), .help = "How long."},
    {"memory", 0, OPTION_SIZE(settings, memory), .help = "How much."},
    {"format", 0, OPTION_CHOICE(settings, format, formats), .help = "The format."},
    {"operation", 0, OPTION_CHOICES(settings, operations, operations), .help = "What to do."},
    {"legacy", 0, OPTION_IGNORED_VALUE, .hidden = true},
    {"image", 'i', OPTION_REFUSED, .help = "Use a folder."},
};

static const cli_usage usage = {.name = "tool",
                                .synopsis = "[A] [B]",
                                .summary = "Does things.",
                                .examples = "tool -v\n",
                                USAGE_OPTIONS(options),
                                .most_arguments = 2};

/* Each setting that is not at its default, and then the arguments. */
static void describe(rego_buffer *out, const settings *got, cli_strings arguments)
{
    buffer_format(out, "%s%s", got->verbose ? " verbose" : "", got->trace ? " trace" : "");
    if (got->name)
        buffer_format(out, " name=%s", got->name);
    VECTOR_EACH(file, &got->files)
        buffer_format(out, " file=%s", *file);
    if (got->port != 443)
        buffer_format(out, " port=%" PRId64, got->port);
    if (got->ratio > 0)
        buffer_format(out, " ratio=%g", got->ratio);
    if (got->timeout)
        buffer_format(out, " ns=%" PRId64, got->timeout);
    if (got->memory)
        buffer_format(out, " bytes=%zu", got->memory);
    if (got->format)
        buffer_format(out, " format=%s", formats[got->format]);
    if (got->operations)
        buffer_format(out, " operations=%u", got->operations);
    VECTOR_EACH(argument, &arguments)
        buffer_format(out, " [%s]", *argument);
}

static const char *parse(rego_arena *arena, const char *line)
{
    VECTOR(char *) words = {0};
    for (char *rest = text_to_string(arena, text_of(line)); rest;)
        VECTOR_PUSH(arena, &words, strsep(&rest, " "));
    settings got = {0};
    options_result result = options_parse(arena, &usage, words.count, words.items, &got);
    if (result.status != OPTIONS_READY)
        return result.status == OPTIONS_HELP ? "help" : result.error;
    rego_buffer out = {.arena = arena};
    describe(&out, &got, result.arguments);
    return buffer_string(&out) + (out.length > 0);
}

static const struct {
    const char *name, *line, *want;
} cases[] = {
    {"a value follows = or a space", "--name=a=b --port 80", "name=a=b port=80"},
    {"a value may be empty", "--name=", "name="},
    {"a value may start with a dash", "--name --port", "name=--port"},
    {"a letter takes its value in three ways", "-f a -fb -f=c,d", "file=a file=b file=c,d"},
    {"letters combine", "-vtfa", "verbose trace file=a"},
    {"one dash serves for a name", "-port=80 -verbose", "verbose port=80"},
    {"a flag can be switched off", "-v --trace --verbose=false -t=0", ""},
    {"a flag does not take the next word", "--verbose false", "verbose [false]"},
    {"arguments mix with options", "a -v -", "verbose [a] [-]"},
    {"two dashes end the options", "-- -v --", "[-v] [--]"},
    {"the last value wins", "-p 1 -p 2", "port=2"},
    {"reals", "--ratio 0.25", "ratio=0.25"},
    {"durations are Go's", "--timeout 1m0.5s", "ns=60500000000"},
    {"a bare duration is seconds", "--timeout 3", "ns=3000000000"},
    {"binary sizes", "--memory 2MiB", "bytes=2097152"},
    {"decimal sizes", "--memory 2k", "bytes=2000"},
    {"a choice ignores case", "--format JSON", "format=json"},
    {"choices add up", "--operation webhook,status --operation audit", "operations=7"},
    {"an ignored option takes its value", "--legacy a", ""},
    {"help by name", "-v --help", "help"},
    {"help by letter", "-h", "help"},
    {"a near miss is named", "--verbos", "unknown option --verbos: did you mean --verbose?"},
    {"a prefix is a near miss", "--file a", "unknown option --file: did you mean --filename?"},
    {"an unknown letter", "-x", "unknown option -x"},
    {"a missing value", "-f", "--filename needs a value"},
    {"a bad flag", "--trace=maybe", "--trace cannot be \"maybe\": give true or false"},
    {"an integer out of range", "-p 65536",
     "--port cannot be \"65536\": give a whole number from 0 to 65535"},
    {"an integer with a tail", "-p 80x", "--port cannot be \"80x\": give a whole number from 0 to 65535"},
    {"not a number", "--ratio nan", "--ratio cannot be \"nan\": give a number from 0 to 1"},
    {"a negative duration", "--timeout -1s",
     "--timeout cannot be \"-1s\": give a duration such as 500ms, 10s or 1h30m"},
    {"a size that overflows", "--memory 99999999999Gi",
     "--memory cannot be \"99999999999Gi\": give a size such as 4096, 512Ki or 64Mi"},
    {"a size with no digits", "--memory Mi",
     "--memory cannot be \"Mi\": give a size such as 4096, 512Ki or 64Mi"},
    {"a misspelt choice", "--format jsno",
     "--format cannot be \"jsno\": give one of table, json (did you mean json?)"},
    {"a refused option says why", "-i a", "--image is not supported. Use a folder."},
    {"too many arguments", "a b c", "unexpected argument \"c\": the usage is tool [A] [B]"},
};

static void test_parsing(void **state)
{
    (void)state;
    rego_arena arena = {0};
    size_t failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *got = parse(&arena, cases[i].line);
        if (strcmp(got, cases[i].want) != 0) {
            print_error("%s: want `%s`, got `%s`\n", cases[i].name, cases[i].want, got);
            failures++;
        }
    }
    arena_free(&arena);
    assert_int_equal(failures, 0);
}

static void test_help_comes_from_the_table(void **state)
{
    (void)state;
    rego_buffer out = {0};
    options_write_help(&out, &usage);
    const char *help = buffer_string(&out);
    assert_non_null(strstr(help, "Usage: tool [A] [B]\n"));
    assert_non_null(strstr(help, "\n  -p, --port N                  Listen here. Default: 443.\n"));
    assert_non_null(strstr(help, "What to do. Any of webhook, audit, status. Repeatable.\n"));
    assert_non_null(strstr(help, "Examples:\n  tool -v\n"));
    assert_null(strstr(help, "legacy"));
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_parsing),
        cmocka_unit_test(test_help_comes_from_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
