#include "engine/object/image.h"

#include "rego/library/ascii.h"

enum { LONGEST_PATH = 255, LONGEST_TAG = 128 };

image_parts image_split(rego_text reference)
{
    image_parts parts = {0};
    size_t slash = text_find(reference, TEXT("/"), 0);
    rego_text first = text_slice(reference, 0, slash == TEXT_NOT_FOUND ? 0 : slash);
    if (text_contains(first, ".") || text_contains(first, ":") || text_is(first, "localhost")) {
        parts.domain = first;
        reference = text_slice(reference, slash + 1, reference.length);
    }
    size_t end = size_min(reference.length,
                          size_min(text_find(reference, TEXT(":"), 0), text_find(reference, TEXT("@"), 0)));
    parts.path = text_slice(reference, 0, end);
    parts.tag = text_slice(reference, end, reference.length);
    return parts;
}

rego_text image_join(rego_arena *arena, image_parts parts)
{
    rego_buffer reference = {.arena = arena};
    buffer_append(&reference, parts.domain);
    buffer_append_string(&reference, parts.domain.length ? "/" : "");
    buffer_append(&reference, parts.path);
    buffer_append(&reference, parts.tag);
    return buffer_text(&reference);
}

static bool is_lower_or_digit(char byte)
{
    return ascii_is_lower(byte) || ascii_is_digit(byte);
}

bool image_path_is_valid(rego_text path)
{
    while (ascii_take(&path, ascii_span(path, is_lower_or_digit)).length) {
        if (!path.length)
            return true;
        rego_text separator = ascii_take(&path, text_span(path, 0, "/._-"));
        if (text_span(separator, 0, "-") < separator.length && separator.length > 1 &&
            !text_is(separator, "__"))
            return false;
    }
    return false;
}

bool image_tag_is_valid(rego_text tag)
{
    return tag.length <= LONGEST_TAG && ascii_is_word_or(ascii_at(tag, 0), "_") &&
           ascii_all_word_or(tag, "_.-");
}

static bool is_digest(rego_text digest)
{
    int algorithm = words_find(WORDS("sha256", "sha384", "sha512"), ascii_cut(&digest, ':'));
    return algorithm >= 0 && digest.length == 64 + 32 * (size_t)algorithm &&
           text_span(digest, 0, "0123456789abcdef") == digest.length;
}

static bool is_in_label(char byte)
{
    return ascii_is_word_or(byte, "-");
}

/* A host's name or a bracketed IPv6 address, and perhaps a port. */
static bool is_host(rego_text rest)
{
    if (ascii_accept(&rest, "[")) {
        if (!ascii_take(&rest, text_span(rest, 0, "0123456789abcdefABCDEF:")).length ||
            !ascii_accept(&rest, "]"))
            return false;
    } else {
        do {
            rego_text label = ascii_take(&rest, ascii_span(rest, is_in_label));
            if (!label.length || label.bytes[0] == '-' || label.bytes[label.length - 1] == '-')
                return false;
        } while (ascii_accept(&rest, "."));
    }
    return !rest.length || (ascii_accept(&rest, ":") && rest.length && ascii_all_digits(rest));
}

/* Unlike image_split(), Kyverno also takes a first part with a capital letter for a registry. */
static bool names_registry(rego_text first)
{
    for (size_t i = 0; i < first.length; i++)
        if (first.bytes[i] == '.' || first.bytes[i] == ':' || ascii_is_upper(first.bytes[i]))
            return true;
    return text_is(first, "localhost");
}

static rego_text write_reference(rego_arena *arena, const image_description *image, char sign,
                                 rego_text version)
{
    return text_of(arena_format(arena, "%.*s/%.*s%c%.*s", TEXT_ARGUMENTS(image->registry),
                                TEXT_ARGUMENTS(image->path), sign, TEXT_ARGUMENTS(version)));
}

bool image_describe(rego_arena *arena, rego_text reference, image_description *out)
{
    budget_tick(reference.length);
    rego_text rest = reference, first = ascii_cut(&rest, '/');
    bool has_registry = first.length < reference.length && names_registry(first);
    out->registry = has_registry ? first : TEXT("docker.io");
    out->digest = has_registry ? rest : reference;
    bool has_digest = ascii_contains(out->digest, '@');
    out->tag = ascii_cut(&out->digest, '@');
    bool has_tag = ascii_contains(out->tag, ':');
    out->path = ascii_cut(&out->tag, ':');

    /* A registry such as a_b.c is no host, but passes as the first part of a path. */
    bool is_hosted = is_host(out->registry);
    if (!(is_hosted || image_path_is_valid(out->registry)) || !image_path_is_valid(out->path) ||
        out->path.length + (is_hosted ? 0 : out->registry.length + 1) > LONGEST_PATH ||
        (has_tag && !image_tag_is_valid(out->tag)) || (has_digest && !is_digest(out->digest)))
        return false;
    if (!has_tag && !has_digest)
        out->tag = TEXT("latest");
    size_t slash = ascii_find_last(out->path, '/');
    out->name = text_slice(out->path, slash == TEXT_NOT_FOUND ? 0 : slash + 1, out->path.length);
    out->reference_with_tag = write_reference(arena, out, ':', out->tag);
    out->reference = has_digest ? write_reference(arena, out, '@', out->digest) : out->reference_with_tag;
    return true;
}
