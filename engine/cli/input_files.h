/* engine/cli/input_files.h: which files a command reads. */
#ifndef ENGINE_CLI_INPUT_FILES_H
#define ENGINE_CLI_INPUT_FILES_H
#include "engine/console/options.h"
#include "engine/files/files.h"
#include "engine/image/image.h"

/* Part of a command's settings. */
typedef struct {
    cli_strings paths;
    cli_strings ignored; /* Globs. */
    cli_strings images;  /* inputs_with_arguments() makes paths of them. */
    image_options pulling;
    bool starter;
    bool prefers_cel;
    int cel_failure_policy; /* An index of inputs_failure_policies. */

    /* The command sets these itself. */
    bool and_stdin;     /* Standard input is read last if it is piped, as gator does. */
    const char *output; /* A file that it will write, or NULL. */
} cli_inputs;

/* Rows for the table of a command whose settings have a cli_inputs named `inputs`. */
/* clang-format off */
#define FILE_OPTIONS(settings, letter, what) \
    {"filename", letter, OPTION_LIST(settings, inputs.paths), .placeholder = "PATH", \
     .help = "A file of " what ", a folder of .yaml, .yml and .json files, or - for stdin."}, \
    {"ignore", 0, OPTION_LIST(settings, inputs.ignored), .placeholder = "GLOB", \
     .help = "In a folder, pass over the files and folders with such a name, or such a path."}

#define IMAGE_OPTIONS(settings) \
    {"image", 'i', OPTION_LIST(settings, inputs.images), .placeholder = "IMAGE", \
     .help = "An OCI image of policies, as HOST/REPOSITORY:TAG or HOST/REPOSITORY@DIGEST."}, \
    {"tempdir", 'd', OPTION_STRING(settings, inputs.pulling.temporary_folder), .placeholder = "FOLDER", \
     .help = "Download an image's layers here, not in TMPDIR."}, \
    {"plain-http", 0, OPTION_FLAG(settings, inputs.pulling.plain_http), \
     .help = "Reach registries without TLS, so that credentials travel in the clear."}

#define STARTER_OPTION(settings) \
    {"starter", 0, OPTION_FLAG(settings, inputs.starter), \
     .help = "Add the starter templates and constraints, which `portcullis starter` locates."}
/* clang-format on */

/* A copy with the arguments, and then the images, among its paths. */
cli_inputs inputs_with_arguments(rego_arena *arena, cli_inputs inputs, cli_strings arguments);

typedef struct {
    path_vector files;
    path_vector starters;  /* The first of the files. */
    bool stdin_is_unasked; /* It is among them only because it is piped. */
} found_inputs;

/* Says on stderr what it passed over. After an error, the rest is still found. */
MUST_USE bool inputs_find(rego_arena *arena, const cli_inputs *inputs, found_inputs *found,
                          rego_diagnostics *diagnostics);
#endif
