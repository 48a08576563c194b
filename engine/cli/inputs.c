#include "engine/cli/inputs.h"

#include "engine/cli/terminal.h"

static void close_corpus(void *corpus)
{
    corpus_close(corpus);
}

static bool find_files(rego_arena *arena, cli_strings paths, bool and_stdin, path_vector *files,
                       rego_diagnostics *diagnostics)
{
    bool found_all = true;
    bool has_stdin = false;
    VECTOR_EACH(path, &paths) {
        bool is_stdin = !strcmp(*path, "-");
        if (is_stdin && has_stdin)
            continue;
        has_stdin |= is_stdin;
        size_t count_before = files->count;
        files_search search = {.any_named_file = text_ends_with(text_of(*path), TEXT(".jsonl"))};
        if (!files_find(arena, *path, search, files, diagnostics))
            found_all = false;
        else if (files->count == count_before)
            diagnostics_add(diagnostics, SEVERITY_WARNING, NULL, (rego_location){.file = *path},
                            "this folder has no .yaml, .yml or .json file");
    }
    if (and_stdin && !has_stdin && files_stdin_is_piped())
        VECTOR_PUSH(arena, files, "-");
    return found_all;
}

file_corpus *inputs_open(rego_arena *arena, cli_strings paths, bool and_stdin, const corpus_options *options)
{
    rego_diagnostics diagnostics = {0};
    path_vector files = {0};
    bool found_all = find_files(arena, paths, and_stdin, &files, &diagnostics);
    if (!terminal_report(&diagnostics) || !found_all)
        return NULL;
    if (!files.count) {
        terminal_error("no input: name files or folders with --filename%s",
                       and_stdin ? ", or pipe them to standard input" : "");
        return NULL;
    }
    file_corpus *corpus = ARENA_NEW(arena, file_corpus);
    *arena_defer(arena, close_corpus) = corpus;
    bool opened = corpus_open(corpus, files, options, &diagnostics);
    return terminal_report(&diagnostics) && opened ? corpus : NULL;
}

bool inputs_have_constraints(const file_corpus *corpus)
{
    const policy_parts *parts = &corpus->set->parts;
    if (!parts->constraints.count)
        terminal_error("the input has no constraints, so nothing would be checked: %s",
                       parts->templates.count ? "a template does nothing until a constraint uses it"
                                              : "add the templates and constraints with -f");
    return parts->constraints.count > 0;
}
