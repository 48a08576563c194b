/* From a reference to its manifest, and from that to the layers. Nothing is used before its digest is
 * checked. Functions here return NULL or the problem. */
#include "engine/image/image.h"

#include "engine/files/content.h"
#include "engine/image/registry.h"
#include "engine/image/unpack.h"
#include "rego/library/ascii.h"

#include <errno.h>
#include <unistd.h>

enum { MANIFEST_LIMIT = 4 << 20, INDEX_DEPTH_LIMIT = 4, DOWNLOAD_LIMIT = 1 << 30 };

#define MANIFEST_TYPES                                                                      \
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, " \
    "application/vnd.docker.distribution.manifest.v2+json, "                                \
    "application/vnd.docker.distribution.manifest.list.v2+json"
#define EMPTY_TYPE "application/vnd.oci.empty.v1+json"
#define TITLE_ANNOTATION "org.opencontainers.image.title"
#define UNPACK_ANNOTATION "io.deis.oras.content.unpack"

typedef struct {
    rego_arena *arena; /* Ends with the pull. */
    const char *path;
    image_options options;
    image_registry registry;
    image_unpacker unpacker;
    const char *digest; /* Of what the reference names. */
    size_t downloaded_bytes;
    rego_diagnostics *diagnostics;
} image_pull;

static const char *check_digest(rego_arena *arena, rego_text bytes, const char *wanted)
{
    const char *actual = digest_of(arena, bytes, wanted);
    return strcmp(actual, wanted)
               ? arena_format(arena, "the registry sent content with the digest %s, not %s", actual, wanted)
               : NULL;
}

static const char *read_digest(rego_arena *arena, rego_value descriptor, const char **digest)
{
    rego_text text = value_text_at(descriptor, "digest");
    *digest = text_to_string(arena, text);
    return digest_is_valid(text)
               ? NULL
               : arena_format(arena, "%s is no sha256 or sha512 digest", ascii_quote(arena, text));
}

/* Manifests. */

/* What a tag gives can be checked only against the digest that the registry states. */
static const char *fetch_manifest(image_pull *pull, const char *version, rego_value *manifest)
{
    http_reply reply;
    const char *problem =
        registry_get(&pull->registry, "manifests", version,
                     (http_request){.accept = MANIFEST_TYPES, .limit = MANIFEST_LIMIT}, &reply);
    if (problem)
        return problem;
    const char *digest = digest_is_valid(text_of(version)) ? version
                         : digest_is_valid(reply.stated_digest)
                             ? reply.stated_digest.bytes
                             : digest_of(pull->arena, reply.body, "sha256:");
    pull->digest = pull->digest ? pull->digest : digest;
    if (!json_decode(pull->arena, reply.body, manifest, NULL) ||
        (value_field(*manifest, "layers").kind == VALUE_ARRAY) ==
            (value_field(*manifest, "manifests").kind == VALUE_ARRAY))
        return "the registry sent neither an image's manifest nor an index";
    return check_digest(pull->arena, reply.body, digest);
}

/* The platform of this machine plays no part, so that every machine gets the same verdict. */
static const char *choose_manifest(image_pull *pull, rego_value listed, const char **digest)
{
    rego_value first = value_undefined();
    size_t count = 0, platform_count = 0;
    for (size_t i = 0; i < value_count(listed); i++) {
        rego_value descriptor = value_item_at(listed, i);
        rego_text system = value_text_at(descriptor, "platform.os");
        if (text_is(system, "unknown")) /* An attestation. */
            continue;
        first = count++ ? first : descriptor;
        platform_count += system.length > 0;
    }
    if (!count)
        return "the index lists no image";
    if (count > 1 && platform_count < count)
        return arena_format(pull->arena,
                            "the index lists %zu images that are not one for each platform: name those that "
                            "you want by their digests",
                            count);
    if (count > 1)
        diagnostics_add(pull->diagnostics, SEVERITY_NOTE, NULL, (rego_location){.file = pull->path},
                        "of %zu platforms the first is read, %.*s/%.*s", count,
                        TEXT_ARGUMENTS(value_text_at(first, "platform.os")),
                        TEXT_ARGUMENTS(value_text_at(first, "platform.architecture")));
    return read_digest(pull->arena, first, digest);
}

static const char *find_layers(image_pull *pull, rego_value *layers)
{
    const char *version = pull->registry.reference.version;
    for (int depth = 0; depth <= INDEX_DEPTH_LIMIT; depth++) {
        rego_value manifest;
        const char *problem = fetch_manifest(pull, version, &manifest);
        if (problem)
            return problem;
        *layers = value_field(manifest, "layers");
        if (layers->kind == VALUE_ARRAY)
            return NULL;
        problem = choose_manifest(pull, value_field(manifest, "manifests"), &version);
        if (problem)
            return problem;
    }
    return "its indexes are nested too deeply";
}

/* Layers. */

static void close_file(void *descriptor)
{
    (void)close(*(int *)descriptor);
}

static void close_mapping(void *mapping)
{
    mapping_close(mapping);
}

typedef struct {
    const char *digest;
    size_t size;
} image_blob;

/* The bytes end with `scratch`. */
static const char *download(image_pull *pull, rego_arena *scratch, image_blob blob, rego_text *bytes)
{
    if (blob.size > DOWNLOAD_LIMIT - pull->downloaded_bytes)
        return "the image's layers are larger than 1 GiB";
    pull->downloaded_bytes += blob.size;
    int *file = ARENA_NEW(scratch, int);
    void **opened = arena_defer(scratch, close_file), **mapped = arena_defer(scratch, close_mapping);
    if ((*file = content_open_nameless(pull->options.temporary_folder)) < 0)
        return arena_format(pull->arena, "cannot make a temporary file (see --tempdir): %s", strerror(errno));
    *opened = file;
    http_reply reply;
    const char *problem = registry_get(&pull->registry, "blobs", blob.digest,
                                       (http_request){.limit = blob.size, .file = file}, &reply);
    if (problem)
        return problem;
    if (reply.length != blob.size)
        return arena_format(pull->arena, "the registry sent %zu bytes, not %zu", reply.length, blob.size);
    *bytes = TEXT("");
    if (blob.size && !(*mapped = mapping_open(*file, bytes)))
        return arena_format(pull->arena, "cannot read a temporary file (see --tempdir): %s", strerror(errno));
    return check_digest(pull->arena, *bytes, blob.digest);
}

static const char *add_archive(image_pull *pull, image_blob blob)
{
    SCRATCH_ARENA(scratch);
    rego_text bytes;
    const char *problem = download(pull, scratch, blob, &bytes);
    return problem ? problem : unpack_archive(&pull->unpacker, bytes);
}

/* A file that no command would read is not fetched. */
static const char *add_file(image_pull *pull, image_blob blob, const char *title)
{
    SCRATCH_ARENA(scratch);
    tree_entry entry = {ENTRY_FILE, text_of(title), .is_kept = files_has_manifest_extension(title)};
    const char *problem = entry.is_kept ? unpack_reserve(&pull->unpacker, blob.size) : NULL;
    if (!problem && entry.is_kept)
        problem = download(pull, scratch, blob, &entry.bytes);
    if (problem)
        return problem;
    entry.bytes = text_copy(pull->unpacker.arena, entry.bytes);
    return image_tree_add(pull->unpacker.tree, &entry);
}

/* oras titles each layer, and the entries of a folder's archive start with that title. A container image's
 * layers have none. */
static const char *add_layer(image_pull *pull, rego_value layer)
{
    image_blob blob;
    const char *problem = read_digest(pull->arena, layer, &blob.digest);
    if (problem)
        return problem;
    int64_t size;
    if (!number_to_integer(value_field(layer, "size"), &size) || size < 0)
        return "its size is missing, or no number of bytes";
    blob.size = (size_t)size;
    rego_value annotations = value_field(layer, "annotations");
    rego_text title = value_text(value_field(annotations, TITLE_ANNOTATION));
    if (ascii_contains(title, '\0'))
        return "its title has a NUL in it";
    image_tree_begin_layer(pull->unpacker.tree, !title.length);
    if (title.length && !value_is_text(value_field(annotations, UNPACK_ANNOTATION), "true"))
        return add_file(pull, blob, text_to_string(pull->arena, title));
    return value_is_text(value_field(layer, "mediaType"), EMPTY_TYPE) ? NULL : add_archive(pull, blob);
}

static const char *pull_image(image_pull *pull)
{
    image_reference reference;
    rego_value layers = value_undefined();
    const char *problem =
        reference_parse(pull->arena, text_of(pull->path + strlen(IMAGE_PREFIX)), &reference);
    if (!problem)
        problem = registry_open(pull->arena, reference, pull->options.plain_http, &pull->registry);
    if (!problem)
        problem = find_layers(pull, &layers);
    for (size_t i = 0; !problem && i < value_count(layers); i++)
        if ((problem = add_layer(pull, value_item_at(layers, i))))
            problem = arena_format(pull->arena, "layer %zu: %s", i + 1, problem);
    return problem;
}

bool image_find(rego_arena *arena, const char *path, image_options options, files_search search,
                path_vector *found, rego_diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    image_pull pull = {scratch, path, options, .unpacker = {arena, image_tree_new(arena, path)},
                       .diagnostics = diagnostics};
    const char *problem = pull_image(&pull);
    rego_location place = {.file = path};
    if (problem)
        diagnostics_add(diagnostics, SEVERITY_ERROR, NULL, place, "cannot pull it: %s", problem);
    else if (!pull.registry.reference.is_digest)
        diagnostics_add(diagnostics, SEVERITY_NOTE, NULL, place, "pulled %s", pull.digest);
    return !problem && image_tree_find(pull.unpacker.tree, search, found, diagnostics);
}
