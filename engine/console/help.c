/* The text of --help, made from a usage table. */
#include "engine/console/manual.h"

enum { HELP_WIDTH = 100, HELP_COLUMN = 32 };

static size_t current_column(const rego_buffer *out)
{
    const char *newline = out->length ? memrchr(out->bytes, '\n', out->length) : NULL;
    return newline ? (size_t)(out->bytes + out->length - newline - 1) : out->length;
}

/* Goes on from the current column, and indents each further line. */
static void write_wrapped(rego_buffer *out, const char *text, size_t indent)
{
    while (*text) {
        rego_text word = {text, strcspn(text, " \n")};
        size_t column = current_column(out);
        if (column > indent && column + 1 + word.length > HELP_WIDTH) {
            buffer_append_byte(out, '\n');
            column = 0;
        }
        if (word.length)
            buffer_repeat(out, ' ', column > indent ? 1 : indent - column);
        buffer_append(out, word);
        text += word.length;
        if (*text && *text++ == '\n')
            buffer_append_byte(out, '\n');
    }
}

const char *option_placeholder(const cli_option *option)
{
    if (option->placeholder)
        return option->placeholder;
    switch (option->kind) {
    case OPTION_KIND_INTEGER:
    case OPTION_KIND_REAL:
        return "N";
    case OPTION_KIND_TIME:
        return "TIME";
    case OPTION_KIND_DURATION:
        return "DURATION";
    case OPTION_KIND_SIZE:
        return "SIZE";
    default:
        return "VALUE";
    }
}

void option_write_description(rego_buffer *out, const cli_option *option)
{
    buffer_format(out, "%s%s", option->kind == OPTION_KIND_REFUSED ? "Not supported. " : "",
                  option->help ? option->help : "Accepted for compatibility; changes nothing.");
    if (option->choices) {
        buffer_append_string(out, option->kind == OPTION_KIND_CHOICES ? " Any of " : " One of ");
        option_write_choices(out, option, ", ");
        buffer_append_byte(out, '.');
    }
    if (option->kind == OPTION_KIND_LIST || option->kind == OPTION_KIND_CHOICES)
        buffer_append_string(out, " Repeatable.");
    if (option->preset && *option->preset)
        buffer_format(out, " Default: %s.", option->preset);
}

static void write_option(rego_buffer *out, const cli_option *option)
{
    if (option->letter)
        buffer_format(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_format(out, "      --%s", option->name);
    if (option_takes_value(option))
        buffer_format(out, " %s", option_placeholder(option));
    if (current_column(out) + 2 > HELP_COLUMN)
        buffer_append_byte(out, '\n');

    rego_buffer text = {0};
    option_write_description(&text, option);
    write_wrapped(out, buffer_string(&text), HELP_COLUMN);
    buffer_append_byte(out, '\n');
    buffer_free(&text);
}

static void write_examples(rego_buffer *out, const char *examples)
{
    buffer_append_string(out, "\nExamples:\n");
    while (*examples) {
        rego_text line = {examples, strcspn(examples, "\n")};
        buffer_format(out, "%s%.*s\n", line.length ? "  " : "", TEXT_ARGUMENTS(line));
        examples += line.length + (examples[line.length] == '\n');
    }
}

const cli_option *usage_next_option(const cli_usage *usage, size_t *index)
{
    static const cli_option help = {
        "help", 'h', OPTION_IGNORED_FLAG,
        .help = "Show this help. --help=man gives it as a man page; a program's --help=bash and --help=zsh "
                "give its completion."};
    while (*index < usage->option_count && usage->options[*index].hidden)
        ++*index;
    size_t next = (*index)++;
    return next < usage->option_count ? &usage->options[next] : next == usage->option_count ? &help : NULL;
}

const char *usage_word(const cli_usage *usage)
{
    const char *space = strrchr(usage->name, ' ');
    return space ? space + 1 : usage->name;
}

static void write_commands(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out, "\nCommands:\n");
    for (size_t i = 0; i < usage->command_count; i++)
        buffer_format(out, "  %-11s %s\n", usage_word(usage->commands[i]), usage->commands[i]->summary);
    buffer_append_string(out, "  help        Show a command's options, with examples.\n"
                              "  version     Show the version.\n");
}

void options_write_help(rego_buffer *out, const cli_usage *usage)
{
    buffer_format(out, "%s\n\nUsage: %s %s\n", usage->summary, usage->name, usage->synopsis);
    if (usage->description) {
        buffer_append_byte(out, '\n');
        write_wrapped(out, usage->description, 0);
        buffer_append_byte(out, '\n');
    }
    if (usage->command_count)
        write_commands(out, usage);
    buffer_append_string(out, "\nOptions:\n");
    size_t index = 0;
    for (const cli_option *option; (option = usage_next_option(usage, &index));)
        write_option(out, option);
    if (usage->examples)
        write_examples(out, usage->examples);
}
