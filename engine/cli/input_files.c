#include "engine/cli/input_files.h"

#include "engine/cli/starter.h"
#include "engine/console/style.h"
#include "engine/dialects/kinds.h"
#include "engine/object/object.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAMES_SHOWN = 3 };

cli_inputs inputs_with_arguments(rego_arena *arena, cli_inputs inputs, cli_strings arguments)
{
    cli_strings paths = {0};
    VECTOR_EACH(path, &inputs.paths)
        VECTOR_PUSH(arena, &paths, *path);
    VECTOR_EACH(path, &arguments)
        VECTOR_PUSH(arena, &paths, *path);
    VECTOR_EACH(image, &inputs.images) {
        const char *path = path_is_image(*image) ? *image : arena_format(arena, IMAGE_PREFIX "%s", *image);
        bool is_repeated = false;
        VECTOR_EACH(earlier, &paths)
            is_repeated |= !strcmp(*earlier, path);
        if (!is_repeated)
            VECTOR_PUSH(arena, &paths, path);
    }
    inputs.paths = paths;
    return inputs;
}

/* What is in a repository beside its manifests. */

typedef struct {
    const cli_inputs *inputs;
    size_t file_count;
    size_t folder_count;
    rego_buffer names;
} omissions;

static bool fits_any(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!fnmatch(globs[i], name, 0))
            return true;
    return false;
}

/* A glob may stand for the end of the path, from any slash on. */
static bool is_ignored(const cli_strings *globs, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
        if (fits_any(globs->items, globs->count, rest))
            return true;
    return false;
}

static bool note_object(void *has_object, const rego_document *document)
{
    group_version_kind type = object_type(document->value);
    *(bool *)has_object |=
        type.kind.length && type.version.length && !text_is(type.group, "kustomize.config.k8s.io");
    return true;
}

/* A name is no proof: Flux's Kustomization is a real object, and so may a file of values be. */
static bool is_for_another_use(const char *path, const char *name)
{
    static const char *const globs[] = {"kustomization.y*ml", "Chart.y*ml",        "values.*",
                                        "values[-_]*",        "*[-_.]values.y*ml", "*answers.*"};
    if (!fits_any(globs, COUNT_OF(globs), name))
        return false;
    SCRATCH_ARENA(scratch);
    bool has_object = false;
    document_reader reader = {.arena = scratch,
                              .transient = true,
                              .diagnostics = diagnostics_new(scratch),
                              .visit = note_object,
                              .context = &has_object};
    return files_read_documents(path, &reader) && !has_object;
}

static bool passes_over(void *context, const char *path, const char *name, bool is_folder)
{
    omissions *omitted = context;
    if (!is_ignored(&omitted->inputs->ignored, path) &&
        !(is_folder ? name[0] == '.' : is_for_another_use(path, name)))
        return false;
    size_t count = omitted->file_count + omitted->folder_count;
    if (count <= NAMES_SHOWN)
        buffer_format(&omitted->names, "%s%s", count ? ", " : "", count < NAMES_SHOWN ? path : "...");
    ++*(is_folder ? &omitted->folder_count : &omitted->file_count);
    return true;
}

static void tell_omissions(rego_arena *arena, omissions *omitted)
{
    rego_buffer counts = {.arena = arena};
    if (omitted->file_count)
        style_append_count(&counts, omitted->file_count, "file");
    if (omitted->folder_count) {
        buffer_append_string(&counts, counts.length ? " and " : "");
        style_append_count(&counts, omitted->folder_count, "folder");
    }
    if (counts.length)
        terminal_note("passed over %s: %s", buffer_string(&counts), buffer_string(&omitted->names));
}

/* Finding them. */

static bool is_same_file(const char *path, const struct stat *output)
{
    struct stat input;
    return S_ISREG(output->st_mode) &&
           (strcmp(path, "-") ? stat(path, &input) : fstat(STDIN_FILENO, &input)) == 0 &&
           input.st_dev == output->st_dev && input.st_ino == output->st_ino;
}

/* The shell has already emptied a file that stdout goes to, so a run that named it would check less than was
 * meant. */
static void refuse_outputs(const cli_inputs *inputs, const path_vector *files, rego_diagnostics *diagnostics)
{
    struct stat output;
    if (inputs->output && stat(inputs->output, &output) == 0)
        VECTOR_EACH(file, files)
            if (is_same_file(*file, &output))
                diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = inputs->output},
                                "the output would replace this input: write it elsewhere");
    if (fstat(STDOUT_FILENO, &output) == 0)
        VECTOR_EACH(path, &inputs->paths)
            if (is_same_file(*path, &output))
                diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = *path},
                                "this input is also where standard output goes: write that elsewhere");
}

static bool stop_at_policy(void *has_policy, const rego_document *document)
{
    *(bool *)has_policy |= kinds_find(document->value) != NULL;
    return !*(bool *)has_policy;
}

/* Beside other policies, an image with none would pass for one that had been applied. */
static void find_in_image(rego_arena *arena, const char *path, image_options options, files_search search,
                          path_vector *files, rego_diagnostics *diagnostics)
{
    size_t first = files->count;
    if (!image_find(arena, path, options, search, files, diagnostics))
        return;
    SCRATCH_ARENA(scratch);
    bool has_policy = false;
    document_reader reader = {.arena = scratch,
                              .transient = true,
                              .diagnostics = diagnostics_new(scratch),
                              .visit = stop_at_policy,
                              .context = &has_policy};
    size_t count = files->count - first;
    /* What cannot be read may be a policy, and the command will say what is wrong with it. */
    if (!count || (files_read_objects(files->items + first, count, &reader) && !has_policy))
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, (rego_location){.file = path},
                        "the image has no policy files: %s",
                        count ? "its YAML and JSON hold no template, constraint or other policy"
                              : "it has no file to read that ends in .yaml, .yml or .json");
}

bool inputs_find(rego_arena *arena, const cli_inputs *inputs, found_inputs *found,
                 rego_diagnostics *diagnostics)
{
    *found = (found_inputs){0};
    size_t errors_before = diagnostics->error_count;
    if (inputs->starter && !starter_find(arena, &found->files, diagnostics))
        return false;
    found->starters = found->files;
    omissions omitted = {inputs, .names.arena = arena};
    bool has_stdin = false;
    VECTOR_EACH(path, &inputs->paths) {
        bool is_stdin = !strcmp(*path, "-");
        files_search search = {.any_named_file = text_ends_with(text_of(*path), TEXT(".jsonl")),
                               .passes_over = passes_over,
                               .context = &omitted};
        if (path_is_image(*path))
            find_in_image(arena, *path, inputs->pulling, search, &found->files, diagnostics);
        else if (!(is_stdin && has_stdin) && files_find(arena, *path, search, &found->files, diagnostics))
            has_stdin |= is_stdin;
    }
    found->stdin_is_unasked = inputs->and_stdin && !has_stdin && files_stdin_is_piped();
    if (found->stdin_is_unasked)
        VECTOR_PUSH(arena, &found->files, "-");
    tell_omissions(arena, &omitted);
    refuse_outputs(inputs, &found->files, diagnostics);
    return diagnostics->error_count == errors_before;
}
