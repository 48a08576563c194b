/* Completion for bash and zsh. Names and choices are plain words, so only zsh's descriptions need quoting. */
#include "engine/console/manual.h"

static bool takes_path(const cli_option *option)
{
    const char *placeholder = option_placeholder(option);
    return strstr(placeholder, "PATH") || strstr(placeholder, "FILE") || strstr(placeholder, "FOLDER") ||
           strstr(placeholder, "DIR");
}

/* An option that is only there to be refused is not offered. */
static const cli_option *next_offered(const cli_usage *usage, size_t *index)
{
    const cli_option *option = usage_next_option(usage, index);
    while (option && option->kind == OPTION_KIND_REFUSED)
        option = usage_next_option(usage, index);
    return option;
}

/* Sets `words` to what may come next, and `paths` if a file's name may. */
static void write_bash_options(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out, "        case $previous in\n");
    size_t index = 0;
    for (const cli_option *option; (option = next_offered(usage, &index));) {
        if (!option_takes_value(option))
            continue;
        buffer_format(out, "        --%s", option->name);
        if (option->letter)
            buffer_format(out, " | -%c", option->letter);
        buffer_append_string(out, option->choices ? ") words='" : takes_path(option) ? ") paths=yes" : ")");
        if (option->choices)
            option_write_choices(out, option, " ");
        buffer_append_string(out, option->choices ? "' ;;\n" : " ;;\n");
    }
    buffer_append_string(out, "        *)\n");
    if (usage->most_arguments)
        buffer_append_string(out, "            [[ $current == -* ]] || paths=yes\n");
    buffer_append_string(out, "            [[ $paths ]] || words='");
    index = 0;
    for (const cli_option *option; (option = next_offered(usage, &index));)
        buffer_format(out, " --%s", option->name);
    buffer_append_string(out, "'\n            ;;\n        esac\n");
}

static void write_bash_commands(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out,
                         "    case $COMP_CWORD:${COMP_WORDS[1]} in\n    1:* | 2:help) words='help version");
    for (size_t i = 0; i < usage->command_count; i++)
        buffer_format(out, " %s", usage_word(usage->commands[i]));
    buffer_append_string(out, "' ;;\n");
    for (size_t i = 0; i < usage->command_count; i++) {
        if (usage->commands[i]->verb)
            buffer_format(out, "    2:%s) words='%s' ;;\n", usage_word(usage->commands[i]),
                          usage->commands[i]->verb);
        buffer_format(out, "    *:%s)\n", usage_word(usage->commands[i]));
        write_bash_options(out, usage->commands[i]);
        buffer_append_string(out, "        ;;\n");
    }
    buffer_append_string(out, "    esac\n");
}

void completion_write_bash(rego_buffer *out, const cli_usage *usage)
{
    const char *name = usage_word(usage);
    buffer_format(out,
                  "_%s() {\n"
                  "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} "
                  "words='' paths=''\n"
                  "    # bash splits --name=value into three words.\n"
                  "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                  "    [[ $current != = ]] || current=\n",
                  name);
    if (usage->command_count)
        write_bash_commands(out, usage);
    else
        write_bash_options(out, usage);
    buffer_format(out,
                  "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                  "    [[ -z $paths ]] || compopt -o default\n"
                  "}\n"
                  "complete -F _%s %s\n",
                  name, name);
}

/* Its first sentence, inside single quotes, and inside the brackets and colons of a specification. */
static void write_zsh_description(rego_buffer *out, const char *text)
{
    for (; *text && !(*text == '.' && (!text[1] || (text[1] == ' ' && text[2] >= 'A' && text[2] <= 'Z')));
         text++) {
        if (strchr("[]:\\", *text))
            buffer_append_byte(out, '\\');
        buffer_append(out, *text == '\'' ? TEXT("'\\''") : (rego_text){text, 1});
    }
}

static void write_zsh_option(rego_buffer *out, const cli_option *option, const char *dashes, rego_text name)
{
    bool repeats = option->kind == OPTION_KIND_LIST || option->kind == OPTION_KIND_CHOICES;
    const char *joint = !option_takes_value(option) ? "" : dashes[1] ? "=" : "+";
    buffer_format(out, " \\\n        '%s%s%.*s%s[", repeats ? "*" : "", dashes, TEXT_ARGUMENTS(name), joint);
    write_zsh_description(out, option->help ? option->help : "Changes nothing.");
    buffer_append_byte(out, ']');
    if (option_takes_value(option)) {
        buffer_append_byte(out, ':');
        write_zsh_description(out, option_placeholder(option));
        buffer_append_string(out, option->choices ? ":(" : takes_path(option) ? ":_files" : ": ");
        if (option->choices)
            option_write_choices(out, option, " ");
        buffer_append_string(out, option->choices ? ")" : "");
    }
    buffer_append_byte(out, '\'');
}

static void write_zsh_options(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out, "    _arguments -s -S");
    size_t index = 0;
    for (const cli_option *option; (option = next_offered(usage, &index));) {
        write_zsh_option(out, option, "--", text_of(option->name));
        if (option->letter)
            write_zsh_option(out, option, "-", (rego_text){&option->letter, 1});
    }
    if (usage->verb)
        buffer_format(out, " \\\n        '1:command:(%s)'", usage->verb);
    buffer_append_string(out, usage->most_arguments ? " \\\n        '*:argument:_files'\n" : "\n");
}

static void write_zsh_commands(rego_buffer *out, const cli_usage *usage)
{
    buffer_append_string(out, "    local -a offered=(\n");
    for (size_t i = 0; i < usage->command_count; i++) {
        buffer_format(out, "        '%s:", usage_word(usage->commands[i]));
        write_zsh_description(out, usage->commands[i]->summary);
        buffer_append_string(out, "'\n");
    }
    buffer_append_string(out, "        help version\n    )\n"
                              "    if [[ $CURRENT == 2 || $words[2] == help ]]; then\n"
                              "        _describe command offered\n        return\n    fi\n"
                              "    shift words\n    (( CURRENT-- ))\n    case $words[1] in\n");
    for (size_t i = 0; i < usage->command_count; i++) {
        buffer_format(out, "    %s)\n", usage_word(usage->commands[i]));
        write_zsh_options(out, usage->commands[i]);
        buffer_append_string(out, "        ;;\n");
    }
    buffer_append_string(out, "    esac\n");
}

void completion_write_zsh(rego_buffer *out, const cli_usage *usage)
{
    const char *name = usage_word(usage);
    buffer_format(out, "#compdef %s\n_%s() {\n", name, name);
    if (usage->command_count)
        write_zsh_commands(out, usage);
    else
        write_zsh_options(out, usage);
    buffer_format(out,
                  "}\n# It may be loaded from $fpath, or be read with `source`.\n"
                  "if [[ $funcstack[1] == _%s ]]; then _%s \"$@\"; else compdef _%s %s; fi\n",
                  name, name, name, name);
}
