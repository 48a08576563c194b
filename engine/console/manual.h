/* engine/console/manual.h: man pages and shell completion, made from the same tables as --help. */
#ifndef ENGINE_CONSOLE_MANUAL_H
#define ENGINE_CONSOLE_MANUAL_H
#include "engine/console/options.h"

/* Each takes a program, with or without commands, or for a page also one command. */
void manual_write_page(rego_buffer *out, const cli_usage *usage);
void completion_write_bash(rego_buffer *out, const cli_usage *usage);
void completion_write_zsh(rego_buffer *out, const cli_usage *usage);

/* What --help says of an option: the name of its value, and the sentences beside it. */
const char *option_placeholder(const cli_option *option);
void option_write_description(rego_buffer *out, const cli_option *option);

/* The options that --help lists, itself among them, one after another. Start with an `index` of 0. */
const cli_option *usage_next_option(const cli_usage *usage, size_t *index);

/* The last word of its name: "test" for "portcullis test". */
const char *usage_word(const cli_usage *usage);
#endif
