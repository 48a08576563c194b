/* Man pages, in the man(7) macros. */
#include "engine/console/manual.h"

#include "engine/console/version.h"

#include <ctype.h>

/* Keeps roff from reading text as a request, and from prettifying what a reader would copy. */
static void write_text(rego_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '.' && out->bytes[out->length - 1] == '\n')
            buffer_append_string(out, "\\&");
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? "\\(ga"
                             : *text == '^'  ? "\\(ha"
                             : *text == '~'  ? "\\(ti"
                                             : NULL;
        buffer_append(out, escape ? text_of(escape) : (rego_text){text, 1});
    }
}

static void write_line(rego_buffer *out, const char *before, const char *text)
{
    buffer_append_string(out, before);
    write_text(out, text);
    buffer_append_byte(out, '\n');
}

/* "portcullis test" has the page portcullis-test. */
static void write_page_name(rego_buffer *out, const cli_usage *usage, bool in_capitals)
{
    for (const char *letter = usage->name; *letter; letter++) {
        if (*letter == ' ' || *letter == '-')
            buffer_append_string(out, "\\-");
        else
            buffer_append_byte(out, (char)(in_capitals ? toupper((unsigned char)*letter) : *letter));
    }
}

static void write_option(rego_buffer *out, const cli_option *option)
{
    buffer_append_string(out, ".TP\n");
    if (option->letter)
        buffer_format(out, "\\fB\\-%c\\fR, ", option->letter);
    buffer_append_string(out, "\\fB\\-\\-");
    write_text(out, option->name);
    buffer_append_string(out, "\\fR");
    if (option_takes_value(option)) {
        buffer_append_string(out, " \\fI");
        write_text(out, option_placeholder(option));
        buffer_append_string(out, "\\fR");
    }
    rego_buffer description = {0};
    option_write_description(&description, option);
    write_line(out, "\n", buffer_string(&description));
    buffer_free(&description);
}

void manual_write_page(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out, ".TH ");
    write_page_name(out, usage, true);
    buffer_append_string(out, " 1 \"\" \"Portcullis " PORTCULLIS_VERSION "\"\n.nh\n.ad l\n.SH NAME\n");
    write_page_name(out, usage, false);
    write_line(out, " \\- ", usage->summary);
    write_line(out, ".SH SYNOPSIS\n.B ", usage->name);
    write_line(out, "", usage->synopsis);
    write_line(out, ".SH DESCRIPTION\n", usage->description ? usage->description : usage->summary);
    if (usage->command_count)
        buffer_append_string(out, ".SH COMMANDS\n");
    for (size_t i = 0; i < usage->command_count; i++) {
        buffer_append_string(out, ".TP\n.BR ");
        write_page_name(out, usage->commands[i], false);
        write_line(out, " (1)\n", usage->commands[i]->summary);
    }
    buffer_append_string(out, ".SH OPTIONS\n");
    size_t index = 0;
    for (const cli_option *option; (option = usage_next_option(usage, &index));)
        write_option(out, option);
    if (usage->examples) {
        buffer_append_string(out, ".SH EXAMPLES\n.EX\n");
        write_text(out, usage->examples);
        buffer_append_string(out, ".EE\n");
    }
    buffer_format(out, ".SH SEE ALSO\n.BR %s (1)\n",
                  usage->command_count ? "portcullis\\-webhook" : "portcullis");
}
