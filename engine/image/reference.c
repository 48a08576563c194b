#include "engine/image/reference.h"

#include "engine/object/image.h"
#include "rego/library/ascii.h"

#include <openssl/evp.h>

enum { NAME_LIMIT = 255 };

#define HOST_PATTERN "^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?$"

/* The first component is a host only if it could not be a user's name. */
static rego_text take_host(rego_text *name)
{
    rego_text rest = *name, first = ascii_cut(&rest, '/');
    if (!ascii_contains(*name, '/') ||
        !(ascii_contains(first, '.') || ascii_contains(first, ':') || text_is(first, "localhost")))
        return TEXT(DOCKER_HUB_NAME);
    *name = rest;
    return first;
}

const char *reference_parse(rego_arena *arena, rego_text text, image_reference *reference)
{
    if (text_contains(text, "://"))
        return "leave out the scheme: an image is HOST/REPOSITORY:TAG or HOST/REPOSITORY@DIGEST";
    rego_text digest = text, tag = ascii_cut(&digest, '@');
    rego_text host = text_lower(arena, take_host(&tag));
    bool has_digest = ascii_contains(text, '@'), has_tag = ascii_contains(tag, ':');
    rego_text repository = ascii_cut(&tag, ':');
    if (host.length + repository.length >= NAME_LIMIT)
        return "the name is longer than 255 characters";
    if (!pattern_matches(arena, pattern_compile(arena, TEXT(HOST_PATTERN)), host))
        return "the registry must be a host's name or address, with or without a port";
    if (!image_path_is_valid(repository))
        return "the repository must be lower-case letters and digits, joined by '/', '.', '_' or '-'";
    if (has_tag && !image_tag_is_valid(tag))
        return "the tag must be 1 to 128 letters, digits, '_', '.' and '-'";
    if (has_digest && !digest_is_valid(digest))
        return "the digest must be sha256: and 64 lower-case hexadecimal digits, or sha512: and 128";
    if (!has_tag && !has_digest)
        return "add a :TAG or an @DIGEST, since none is implied";

    bool is_hub = words_include(WORDS(DOCKER_HUB_NAME, ("index." DOCKER_HUB_NAME), (DOCKER_HUB_HOST)), host);
    const char *owner = is_hub && !ascii_contains(repository, '/') ? "library/" : "";
    *reference =
        (image_reference){.host = is_hub ? DOCKER_HUB_HOST : host.bytes,
                          .login = is_hub ? DOCKER_HUB_LOGIN : host.bytes,
                          .repository = arena_format(arena, "%s%.*s", owner, TEXT_ARGUMENTS(repository)),
                          .version = text_to_string(arena, has_digest ? digest : tag),
                          .is_digest = has_digest};
    return NULL;
}

bool digest_is_valid(rego_text digest)
{
    size_t digits = ascii_accept(&digest, "sha256:") ? 64 : ascii_accept(&digest, "sha512:") ? 128 : 0;
    return digits && digest.length == digits && text_span(digest, 0, "0123456789abcdef") == digits;
}

const char *digest_of(rego_arena *arena, rego_text bytes, const char *like)
{
    bool is_long = text_starts_with(text_of(like), TEXT("sha512:"));
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned length;
    if (!EVP_Digest(bytes.bytes, bytes.length, sum, &length, is_long ? EVP_sha512() : EVP_sha256(), NULL))
        budget_fail(BUDGET_MEMORY);
    rego_buffer digest = {.arena = arena};
    buffer_append_string(&digest, is_long ? "sha512:" : "sha256:");
    hex_encode(&digest, (rego_text){(const char *)sum, length});
    return buffer_string(&digest);
}
