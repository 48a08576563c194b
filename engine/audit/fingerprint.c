#include "engine/audit/fingerprint.h"

#include <ctype.h>
#include <openssl/sha.h>

enum { LONGEST_NAME = 253, RANDOM_LETTERS = 5 };

static bool is_in_word(rego_text text, size_t offset)
{
    return offset < text.length && isalnum((unsigned char)text.bytes[offset]);
}

/* "web-5d9-" for the Pod "web-5d9-x7k2p": its generateName, which is its ReplicaSet's name and a dash. */
static rego_text stem_of(const report_object *object)
{
    size_t end = object->owner_name.length ? object->name.length : 0;
    while (end && object->name.bytes[end - 1] != '-')
        end--;
    return end > object->owner_name.length + 1 ? text_slice(object->name, 0, end - 1) : TEXT("");
}

/* The length of the longest of the names that `rest` starts with, as whole words; or 0. */
static size_t measure_name(rego_text rest, const rego_text *names, size_t count)
{
    /* The API server gives each Pod a volume for its token, under a random name. */
    const rego_text volume = TEXT("kube-api-access-");
    size_t longest = 0;
    if (text_starts_with(rest, volume) &&
        text_span(rest, volume.length, "abcdefghijklmnopqrstuvwxyz0123456789") == RANDOM_LETTERS)
        longest = volume.length + RANDOM_LETTERS;
    for (size_t i = 0; i < count; i++)
        if (names[i].length > longest && names[i].length <= LONGEST_NAME && text_starts_with(rest, names[i]) &&
            !is_in_word(rest, names[i].length))
            longest = names[i].length;
    return longest;
}

/* A workload's manifest and its Pods in a cluster then have the same violations. */
static rego_text without_implier(rego_text message)
{
    size_t end = text_starts_with(message, TEXT("[Implied by ")) ? text_find(message, TEXT("] "), 0)
                                                                 : TEXT_NOT_FOUND;
    return end == TEXT_NOT_FOUND ? message : text_slice(message, end + 2, message.length);
}

static void append_without_names(rego_buffer *out, const report_object *object, rego_text message)
{
    const rego_text names[] = {object->name, stem_of(object), object->owner_name, object->top_name, object->uid};
    for (size_t at = 0; at < message.length;) {
        size_t length = at && is_in_word(message, at - 1)
                            ? 0
                            : measure_name(text_slice(message, at, message.length), names, COUNT_OF(names));
        buffer_append(out, length ? TEXT("\0") : text_slice(message, at, at + 1));
        at += size_max(length, 1);
    }
}

finding_fingerprint fingerprint_of_parts(rego_text rule_kind, rego_text rule_name, const report_object *object,
                                         rego_text message)
{
    SCRATCH_ARENA(scratch);
    rego_buffer hashed = {.arena = scratch};
    report_object workload = report_workload(object);
    const rego_text parts[] = {rule_kind, rule_name, workload.namespace_name, workload.kind, workload.name};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append_integer(&hashed, (int64_t)parts[i].length);
        buffer_append_byte(&hashed, ':');
        buffer_append(&hashed, parts[i]);
    }
    append_without_names(&hashed, object, without_implier(message));

    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)hashed.bytes, hashed.length, digest))
        budget_fail(BUDGET_MEMORY);
    finding_fingerprint fingerprint = {0};
    for (size_t i = 0; i < FINGERPRINT_DIGITS; i++)
        fingerprint.digits[i] = "0123456789abcdef"[(digest[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    return fingerprint;
}
