/* engine/files/files.h: finding input files, and reading Kubernetes objects from them.
 *
 * The path "-" is standard input, which messages call FILES_STDIN_NAME. A function that returns false has
 * recorded why, naming the file; nothing that was asked for is passed over in silence. */
#ifndef ENGINE_FILES_FILES_H
#define ENGINE_FILES_FILES_H
#include "rego/runtime.h"

#define FILES_STDIN_NAME "<stdin>"
#define FILES_EMPTY_PIPE "it gave no document: did the command that feeds it fail?"

typedef VECTOR(const char *) path_vector;

/* By spelling. `path` may be NULL. */
bool files_include(const path_vector *files, const char *path);

/* Zeroed, it is gator's search: all the way down, for .yaml, .yml and .json. */
typedef struct {
    const char *const *extensions; /* Such as ".rego", ending in NULL. They match in any case. */
    bool shallow;                  /* Leaves out a folder's folders. */
    bool any_named_file;           /* Otherwise a named regular file with another extension is an error. */

    /* May be NULL. Is asked of each folder, and each file with a wanted extension, that is found inside a
     * folder. */
    bool (*passes_over)(void *context, const char *path, const char *name, bool is_folder);
    void *context;

    path_vector *folders; /* May be NULL. Gets each folder that is searched. */
} files_search;

/* Whether a zeroed search would take a file of this name. */
bool files_has_manifest_extension(const char *path);

/* Appends the file at `path`, or the files under it in lexical order, with names in `arena`. Links are
 * followed, but within one call a file or folder is found once, so a mounted ConfigMap is not read twice. */
MUST_USE bool files_find(rego_arena *arena, const char *path, files_search search, path_vector *found,
                         rego_diagnostics *diagnostics);

/* True if standard input is a pipe, a socket or a file, which is when gator reads it. */
bool files_stdin_is_piped(void);

/* A file's bytes as they are, in `arena` and followed by a NUL. */
MUST_USE bool files_load(rego_arena *arena, const char *path, rego_text *bytes,
                         rego_diagnostics *diagnostics);

/* One file's documents as they are: for Suites, data, and all else that need not be an object. */
MUST_USE bool files_read_documents(const char *path, const document_reader *reader);

/* Objects. Each document that is visited is an object with an apiVersion and a kind; any other is an error.
 * A `List`, a `PodList` and the like (whose items may leave out their kind), and a top-level array give
 * their items instead. Reading goes on after an error, so that one run reports them all. */

/* files_find() on each path, then every object in order. The files' names go in the reader's arena. */
MUST_USE bool files_read_objects(const char *const *paths, size_t count, const document_reader *reader);

/* The same for input of any size, on any number of threads, as often as needed. With transient readers,
 * memory is bounded by the largest object, even within one giant List. */
typedef struct object_stream object_stream;

/* Says what to keep of objects of one kind: NULL passes over them, often without decoding (or checking)
 * them. More than the tree may be kept; apiVersion and kind always are. Gets the reader's context, and may
 * be called more than once for an object. */
typedef const rego_paths *object_selector(void *context, rego_text api_version, rego_text kind);

/* Borrows the files' names, as files_find() gave them, and so do the documents. */
object_stream *object_stream_open(const char *const *files, size_t count);

/* Call these before the first pass. */
/* Keeps small files in memory for the later passes, and notes where each object is, in 20 bytes. Those passes
 * then take no lock and read only what they select. To them, a file that has changed is an error. */
void object_stream_expect_rewind(object_stream *stream);

/* Whatever `select` says to keep of it, an object with no metadata.uid is decoded whole. Each tree must keep
 * that field. */
void object_stream_keep_manifests_whole(object_stream *stream);

/* A pipe that gives no document is an error, since whatever fed it has probably failed. This excuses standard
 * input. */
void object_stream_allow_empty_stdin(object_stream *stream);

/* An object may lack its apiVersion, as in gator's Suites. */
void object_stream_allow_fragments(object_stream *stream);

/* Visits the next few objects; returns false when there are no more, or `visit` said to stop. Threads may
 * call it at once, each with a reader, arena and diagnostics of its own; look there for errors. `select` may
 * be NULL for everything. */
bool object_stream_next(object_stream *stream, const document_reader *reader, object_selector *select);

/* Starts again, standard input included. No other call may be under way. */
void object_stream_rewind(object_stream *stream);
void object_stream_close(object_stream *stream); /* Accepts NULL. */
#endif
