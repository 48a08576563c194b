/* The text of --help, made from a usage table. */
#include "engine/cli/options.h"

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

static const char *placeholder(const cli_option *option)
{
    if (option->placeholder)
        return option->placeholder;
    switch (option->kind) {
    case OPTION_KIND_INTEGER:
    case OPTION_KIND_REAL:
        return "N";
    case OPTION_KIND_DURATION:
        return "DURATION";
    case OPTION_KIND_SIZE:
        return "SIZE";
    default:
        return "VALUE";
    }
}

static void write_option(rego_buffer *out, const cli_option *option)
{
    if (option->letter)
        buffer_format(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_format(out, "      --%s", option->name);
    if (option_takes_value(option))
        buffer_format(out, " %s", placeholder(option));
    if (current_column(out) + 2 > HELP_COLUMN)
        buffer_append_byte(out, '\n');

    rego_buffer text = {0};
    buffer_format(&text, "%s%s", option->kind == OPTION_KIND_REFUSED ? "Not supported. " : "",
                  option->help ? option->help : "Accepted for compatibility; changes nothing.");
    if (option->choices) {
        buffer_append_string(&text, option->kind == OPTION_KIND_CHOICES ? " Any of " : " One of ");
        option_write_choices(&text, option, ", ");
        buffer_append_byte(&text, '.');
    }
    if (option->kind == OPTION_KIND_LIST || option->kind == OPTION_KIND_CHOICES)
        buffer_append_string(&text, " Repeatable.");
    if (option->preset && *option->preset)
        buffer_format(&text, " Default: %s.", option->preset);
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

void options_write_help(rego_buffer *out, const cli_usage *usage)
{
    static const cli_option help = {"help", 'h', OPTION_IGNORED_FLAG, .help = "Show this help."};

    buffer_format(out, "%s\n\nUsage: %s %s\n", usage->summary, usage->name, usage->synopsis);
    if (usage->description) {
        buffer_append_byte(out, '\n');
        write_wrapped(out, usage->description, 0);
        buffer_append_byte(out, '\n');
    }
    buffer_append_string(out, "\nOptions:\n");
    for (size_t i = 0; i < usage->option_count; i++)
        if (!usage->options[i].hidden)
            write_option(out, &usage->options[i]);
    write_option(out, &help);
    if (usage->examples)
        write_examples(out, usage->examples);
}
