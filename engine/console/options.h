/* engine/console/options.h: command lines, described by tables. One table gives the parser, --help and the
 * manual.
 *
 * The syntax is Gatekeeper's and gator's: `--name=value`, `--name value`, `-name value`, `-n value`,
 * `-nvalue`, `-abc`, `--flag=false`, arguments among the options, and `--` to end the options.
 *
 *     static const cli_option options[] = {
 *         {"port", 'p', OPTION_INTEGER(my_settings, port, 0, 65535), .preset = "443", .help = "The port."},
 *     }; */
#ifndef ENGINE_CONSOLE_OPTIONS_H
#define ENGINE_CONSOLE_OPTIONS_H
#include "rego/runtime.h"

typedef VECTOR(const char *) cli_strings;

typedef enum {
    OPTION_KIND_FLAG,
    OPTION_KIND_STRING,
    OPTION_KIND_LIST,
    OPTION_KIND_INTEGER,
    OPTION_KIND_REAL,
    OPTION_KIND_DURATION,
    OPTION_KIND_TIME,
    OPTION_KIND_SIZE,
    OPTION_KIND_CHOICE,
    OPTION_KIND_CHOICES,
    OPTION_KIND_IGNORED_FLAG,
    OPTION_KIND_IGNORED_VALUE,
    OPTION_KIND_REFUSED,
} option_kind;

typedef struct {
    const char *name; /* Without its dashes. */
    char letter;      /* 0 for none. */
    option_kind kind;
    size_t offset; /* Of its field in the settings. */
    int64_t minimum;
    int64_t maximum;
    const char *const *choices; /* Ends in NULL. */
    const char *placeholder;    /* Such as "PATH". NULL gives one that suits the kind. */
    const char *preset;         /* The default, as a user would write it. Not for options that repeat. */
    const char *help;           /* Whole sentences. Of a refused option, why it is refused. */
    bool hidden;                /* Left out of --help. */
} cli_option;

/* These give a row its kind and its field. None compiles unless the field has the type that it names. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses. */
#define OPTION_FIELD(option, settings, field, type) \
    .kind = (option), .offset = _Generic(((settings *)0)->field, type : offsetof(settings, field))
/* NOLINTEND(bugprone-macro-parentheses) */

#define OPTION_FLAG(settings, field) OPTION_FIELD(OPTION_KIND_FLAG, settings, field, bool)
#define OPTION_STRING(settings, field) OPTION_FIELD(OPTION_KIND_STRING, settings, field, const char *)

/* Repeatable. Commas do not split a value. */
#define OPTION_LIST(settings, field) OPTION_FIELD(OPTION_KIND_LIST, settings, field, cli_strings)

#define OPTION_INTEGER(settings, field, least, most) \
    OPTION_FIELD(OPTION_KIND_INTEGER, settings, field, int64_t), .minimum = (least), .maximum = (most)
#define OPTION_REAL(settings, field, least, most) \
    OPTION_FIELD(OPTION_KIND_REAL, settings, field, double), .minimum = (least), .maximum = (most)

/* Nanoseconds, from Go's "1m30s" or "250ms". A bare number is seconds. Never negative. */
#define OPTION_DURATION(settings, field) OPTION_FIELD(OPTION_KIND_DURATION, settings, field, int64_t)

/* Seconds since 1970, and never 0 once it is given: from RFC 3339, from a date, which starts in UTC, or from
 * a time to wait, such as "30d" or "12h". */
#define OPTION_TIME(settings, field) OPTION_FIELD(OPTION_KIND_TIME, settings, field, int64_t)
#define OPTION_TIME_FORMS \
    "a time such as 2027-01-09 or 2027-01-09T12:00:00Z, or one from now such as 30d or 12h"

/* Bytes, from Kubernetes' "512Ki", "64Mi" or "1G", with or without a closing "B". */
#define OPTION_SIZE(settings, field) OPTION_FIELD(OPTION_KIND_SIZE, settings, field, size_t)

/* The index of the name that was chosen, in any case. */
#define OPTION_CHOICE(settings, field, names) \
    OPTION_FIELD(OPTION_KIND_CHOICE, settings, field, int), .choices = (names)

/* Repeatable, and split at commas: bit `index` is set for each name that was chosen. */
#define OPTION_CHOICES(settings, field, names) \
    OPTION_FIELD(OPTION_KIND_CHOICES, settings, field, unsigned), .choices = (names)

/* For another program's options: those that change nothing here, and those that we cannot honour. */
#define OPTION_IGNORED_FLAG .kind = OPTION_KIND_IGNORED_FLAG
#define OPTION_IGNORED_VALUE .kind = OPTION_KIND_IGNORED_VALUE
#define OPTION_REFUSED .kind = OPTION_KIND_REFUSED

typedef struct cli_usage {
    const char *name;        /* As it is typed: "portcullis test". */
    const char *synopsis;    /* What follows the name: "[OPTION]... PATH...". */
    const char *verb;        /* May be NULL. A word that must come before any argument: "test" for `sync`. */
    const char *summary;     /* One short sentence. */
    const char *description; /* May be NULL. It is wrapped to fit; a newline starts a new line. */
    const char *examples;    /* Lines of shell, each ending in a newline. */
    const cli_option *options;
    size_t option_count;
    size_t least_arguments;
    size_t most_arguments;      /* SIZE_MAX for any number. */
    const char *arguments_hint; /* May be NULL. What to say when there are too few or too many. */
    const struct cli_usage *const *commands; /* Of a program whose first word is a command. */
    size_t command_count;
} cli_usage;

#define USAGE_OPTIONS(table) .options = (table), .option_count = COUNT_OF(table)

typedef enum {
    OPTIONS_READY,
    OPTIONS_HELP,    /* -h or --help was given. */
    OPTIONS_INVALID, /* See `error`. */
} options_status;

typedef struct {
    options_status status;
    const char *error;
    const char *help_format; /* What followed --help=, or NULL. */
    cli_strings arguments;   /* The words that are not options. */
} options_result;

/* Applies the presets to `settings`, and then `words`, which do not include the program's name. Strings
 * borrow from the words; lists and the error live in `arena`. Prints nothing: see terminal_read_options(). */
options_result options_parse(rego_arena *arena, const cli_usage *usage, size_t word_count, char *const *words,
                             void *settings);

/* As OPTION_TIME reads it, with a time to wait counted from `now`. */
MUST_USE bool option_read_time(rego_arena *arena, const char *value, int64_t now, int64_t *seconds);

bool option_takes_value(const cli_option *option);

/* The text of --help. */
void options_write_help(rego_buffer *out, const cli_usage *usage);

/* The choices, with `separator` between them. */
void option_write_choices(rego_buffer *out, const cli_option *option, const char *separator);
#endif
