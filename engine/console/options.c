#include "engine/console/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";

/* Gatekeeper gives some intervals as plain seconds. */
static bool read_duration(rego_arena *arena, const char *value, int64_t *nanoseconds)
{
    bool is_bare = *value && !value[strspn(value, DIGITS)];
    return duration_parse(text_of(is_bare ? arena_format(arena, "%ss", value) : value), nanoseconds) &&
           *nanoseconds >= 0;
}

bool option_read_time(rego_arena *arena, const char *value, int64_t now, int64_t *seconds)
{
    enum { MOST_DAY_DIGITS = 5 };
    size_t digits = strspn(value, DIGITS);
    calendar_instant instant;
    int64_t nanoseconds;
    if (rfc3339_parse(text_of(value), &instant) ||
        rfc3339_parse(text_of(arena_format(arena, "%sT00:00:00Z", value)), &instant))
        *seconds = instant.seconds;
    else if (digits && digits <= MOST_DAY_DIGITS && !strcmp(value + digits, "d"))
        *seconds = now + strtoll(value, NULL, 10) * SECONDS_PER_DAY;
    else if (duration_parse(text_of(value), &nanoseconds))
        *seconds = now + nanoseconds / NANOSECONDS_PER_SECOND;
    else
        return false;
    return *seconds > 0;
}

static bool read_size(const char *value, size_t *bytes)
{
    static const struct {
        const char *name;
        size_t scale;
    } units[] = {{"", 1},           {"k", 1000},     {"K", 1000},     {"M", 1000000},
                 {"G", 1000000000}, {"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30}};

    size_t digits = strspn(value, DIGITS);
    rego_text unit = text_of(value + digits);
    if (text_ends_with(unit, TEXT("B")))
        unit.length--;
    errno = 0;
    unsigned long long count = strtoull(value, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_is(unit, units[i].name))
            return digits && !errno && !__builtin_mul_overflow(count, units[i].scale, bytes);
    return false;
}

typedef struct {
    rego_arena *arena;
    const cli_usage *usage;
    char *settings;
    char *const *words;
    size_t word_count;
    size_t next;
    options_result result;
} parser;

static void refuse(parser *p, const char *format, ...) PRINTF_LIKE(2, 3);

static void refuse(parser *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    p->result.error = arena_format_list(p->arena, format, arguments);
    va_end(arguments);
    p->result.status = OPTIONS_INVALID;
}

static void refuse_value(parser *p, const cli_option *option, rego_text value, const char *wanted)
{
    refuse(p, "--%s cannot be \"%.*s\": give %s", option->name, TEXT_ARGUMENTS(value), wanted);
}

static void refuse_number(parser *p, const cli_option *option, const char *value, const char *noun)
{
    const char *wanted = option->maximum == INT64_MAX
                             ? arena_format(p->arena, "%s of at least %" PRId64, noun, option->minimum)
                             : arena_format(p->arena, "%s from %" PRId64 " to %" PRId64, noun,
                                            option->minimum, option->maximum);
    refuse_value(p, option, text_of(value), wanted);
}

static bool read_flag(parser *p, const cli_option *option, const char *value)
{
    if (!strcasecmp(value, "true") || !strcasecmp(value, "t") || !strcmp(value, "1"))
        return true;
    if (strcasecmp(value, "false") != 0 && strcasecmp(value, "f") != 0 && strcmp(value, "0") != 0)
        refuse_value(p, option, text_of(value), "true or false");
    return false;
}

static bool is_whole_word(const char *value, const char *end)
{
    return !errno && end != value && !*end && !isspace((unsigned char)*value);
}

static int64_t read_integer(parser *p, const cli_option *option, const char *value)
{
    char *end;
    errno = 0;
    int64_t integer = strtoll(value, &end, 10);
    if (!is_whole_word(value, end) || integer < option->minimum || integer > option->maximum)
        refuse_number(p, option, value, "a whole number");
    return integer;
}

static double read_real(parser *p, const cli_option *option, const char *value)
{
    char *end;
    errno = 0;
    double real = strtod(value, &end);
    if (!is_whole_word(value, end) || !(real >= (double)option->minimum && real <= (double)option->maximum))
        refuse_number(p, option, value, "a number");
    return real;
}

void option_write_choices(rego_buffer *out, const cli_option *option, const char *separator)
{
    for (const char *const *choice = option->choices; *choice; choice++)
        buffer_format(out, "%s%s", choice == option->choices ? "" : separator, *choice);
}

static int read_choice(parser *p, const cli_option *option, rego_text value)
{
    text_suggestion suggestion = {.wanted = value};
    for (int i = 0; option->choices[i]; i++) {
        rego_text choice = text_of(option->choices[i]);
        if (text_equal_ignoring_case(choice, value))
            return i;
        text_suggest(&suggestion, choice);
    }
    rego_buffer wanted = {.arena = p->arena};
    buffer_append_string(&wanted, "one of ");
    option_write_choices(&wanted, option, ", ");
    if (suggestion.best.length)
        buffer_format(&wanted, " (did you mean %.*s?)", TEXT_ARGUMENTS(suggestion.best));
    refuse_value(p, option, value, buffer_string(&wanted));
    return 0;
}

static unsigned read_choices(parser *p, const cli_option *option, const char *value)
{
    unsigned chosen = 0;
    for (;; value++) {
        rego_text name = {value, strcspn(value, ",")};
        chosen |= 1U << read_choice(p, option, name);
        value += name.length;
        if (!*value)
            return chosen;
    }
}

static void store(parser *p, const cli_option *option, const char *value)
{
    void *field = p->settings + option->offset;
    switch (option->kind) {
    case OPTION_KIND_FLAG:
        *(bool *)field = read_flag(p, option, value);
        break;
    case OPTION_KIND_STRING:
        *(const char **)field = value;
        break;
    case OPTION_KIND_LIST:
        VECTOR_PUSH(p->arena, (cli_strings *)field, value);
        break;
    case OPTION_KIND_INTEGER:
        *(int64_t *)field = read_integer(p, option, value);
        break;
    case OPTION_KIND_REAL:
        *(double *)field = read_real(p, option, value);
        break;
    case OPTION_KIND_DURATION:
        if (!read_duration(p->arena, value, field))
            refuse_value(p, option, text_of(value), "a duration such as 500ms, 10s or 1h30m");
        break;
    case OPTION_KIND_TIME:
        if (!option_read_time(p->arena, value, calendar_now().seconds, field))
            refuse_value(p, option, text_of(value), OPTION_TIME_FORMS);
        break;
    case OPTION_KIND_SIZE:
        if (!read_size(value, field))
            refuse_value(p, option, text_of(value), "a size such as 4096, 512Ki or 64Mi");
        break;
    case OPTION_KIND_CHOICE:
        *(int *)field = read_choice(p, option, text_of(value));
        break;
    case OPTION_KIND_CHOICES:
        *(unsigned *)field |= read_choices(p, option, value);
        break;
    case OPTION_KIND_IGNORED_FLAG:
        read_flag(p, option, value);
        break;
    case OPTION_KIND_IGNORED_VALUE:
        break;
    case OPTION_KIND_REFUSED:
        refuse(p, "--%s is not supported. %s", option->name, option->help);
        break;
    }
}

bool option_takes_value(const cli_option *option)
{
    return option->kind != OPTION_KIND_FLAG && option->kind != OPTION_KIND_IGNORED_FLAG &&
           option->kind != OPTION_KIND_REFUSED;
}

/* `attached` is the value written in the option's own word, or NULL. */
static void take(parser *p, const cli_option *option, const char *attached)
{
    if (attached)
        store(p, option, attached);
    else if (!option_takes_value(option))
        store(p, option, "true");
    else if (p->next < p->word_count)
        store(p, option, p->words[p->next++]);
    else
        refuse(p, "--%s needs a value", option->name);
}

static const cli_option *find_by_name(const cli_usage *usage, rego_text name)
{
    for (size_t i = 0; i < usage->option_count; i++)
        if (text_is(name, usage->options[i].name))
            return &usage->options[i];
    return NULL;
}

static const cli_option *find_by_letter(const cli_usage *usage, char letter)
{
    for (size_t i = 0; i < usage->option_count; i++)
        if (usage->options[i].letter == letter)
            return &usage->options[i];
    return NULL;
}

static void refuse_unknown(parser *p, const char *dashes, rego_text name)
{
    text_suggestion suggestion = {.wanted = name};
    text_suggest(&suggestion, TEXT("help"));
    for (size_t i = 0; i < p->usage->option_count; i++)
        text_suggest(&suggestion, text_of(p->usage->options[i].name));
    for (size_t i = 0; i < p->usage->option_count && !suggestion.best.length && name.length > 1; i++)
        if (text_starts_with(text_of(p->usage->options[i].name), name))
            suggestion.best = text_of(p->usage->options[i].name);
    if (suggestion.best.length)
        refuse(p, "unknown option %s%.*s: did you mean --%.*s?", dashes, TEXT_ARGUMENTS(name),
               TEXT_ARGUMENTS(suggestion.best));
    else
        refuse(p, "unknown option %s%.*s", dashes, TEXT_ARGUMENTS(name));
}

/* `-abc`, where the first letter that takes a value gets the rest of the word. */
static void take_letters(parser *p, const char *letters, rego_text name)
{
    for (; *letters && p->result.status == OPTIONS_READY; letters++) {
        const cli_option *option = find_by_letter(p->usage, *letters);
        if (!option && *letters == 'h' && !letters[1]) {
            p->result.status = OPTIONS_HELP;
        } else if (!option) {
            refuse_unknown(p, "-", name);
        } else if (letters[1] == '=' || (letters[1] && option_takes_value(option))) {
            take(p, option, letters + (letters[1] == '=' ? 2 : 1));
            return;
        } else {
            take(p, option, NULL);
        }
    }
}

static void take_word(parser *p, const char *word)
{
    bool two_dashes = word[1] == '-';
    const char *rest = word + (two_dashes ? 2 : 1);
    rego_text name = {rest, strcspn(rest, "=")};
    const cli_option *option = find_by_name(p->usage, name);
    const char *value = rest[name.length] ? rest + name.length + 1 : NULL;
    if (option)
        take(p, option, value);
    else if (text_is(name, "help"))
        p->result = (options_result){.status = OPTIONS_HELP, .help_format = value};
    else if (two_dashes)
        refuse_unknown(p, "--", name);
    else
        take_letters(p, rest, name);
}

static void check_arguments(parser *p)
{
    const cli_usage *usage = p->usage;
    const char *hint = usage->arguments_hint;
    if (!hint)
        hint = arena_format(p->arena, "the usage is %s %s", usage->name, usage->synopsis);
    cli_strings *arguments = &p->result.arguments;
    if (usage->verb && (!arguments->count || strcmp(arguments->items[0], usage->verb) != 0)) {
        refuse(p, "the usage is %s %s", usage->name, usage->synopsis);
        return;
    }
    if (usage->verb)
        *arguments = (cli_strings){arguments->items + 1, arguments->count - 1, arguments->count - 1};
    if (arguments->count > usage->most_arguments)
        refuse(p, "unexpected argument \"%s\": %s", arguments->items[usage->most_arguments], hint);
    else if (arguments->count < usage->least_arguments)
        refuse(p, "an argument is missing: %s", hint);
}

options_result options_parse(rego_arena *arena, const cli_usage *usage, size_t word_count, char *const *words,
                             void *settings)
{
    parser p = {
        .arena = arena, .usage = usage, .settings = settings, .words = words, .word_count = word_count};
    for (size_t i = 0; i < usage->option_count; i++)
        if (usage->options[i].preset)
            store(&p, &usage->options[i], usage->options[i].preset);

    bool options_ended = false;
    while (p.next < word_count && p.result.status == OPTIONS_READY) {
        const char *word = words[p.next++];
        if (options_ended || word[0] != '-' || !word[1])
            VECTOR_PUSH(arena, &p.result.arguments, word);
        else if (!strcmp(word, "--"))
            options_ended = true;
        else
            take_word(&p, word);
    }
    if (p.result.status == OPTIONS_READY)
        check_arguments(&p);
    return p.result;
}
