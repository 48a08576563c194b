#include "rego/library/semantic_version.h"

#include "rego/library/ascii.h"

static rego_text without_leading_zeros(rego_text digits)
{
    while (ascii_accept(&digits, "0"))
        continue;
    return digits;
}

/* Numbers sort by value, and before words. */
static int compare_identifiers(rego_text left, rego_text right)
{
    bool left_is_number = ascii_all_digits(left);
    if (left_is_number != ascii_all_digits(right))
        return left_is_number ? -1 : 1;
    if (left_is_number) {
        left = without_leading_zeros(left);
        right = without_leading_zeros(right);
        if (left.length != right.length)
            return left.length < right.length ? -1 : 1;
    }
    return text_compare(left, right);
}

int semantic_version_compare(semantic_version left, semantic_version right)
{
    for (size_t i = 0; i < COUNT_OF(left.numbers); i++)
        if (left.numbers[i] != right.numbers[i])
            return left.numbers[i] < right.numbers[i] ? -1 : 1;
    if (!left.prerelease.length || !right.prerelease.length)
        return !left.prerelease.length - !right.prerelease.length;
    while (left.prerelease.length && right.prerelease.length) {
        int order = compare_identifiers(ascii_cut(&left.prerelease, '.'), ascii_cut(&right.prerelease, '.'));
        if (order)
            return order < 0 ? -1 : 1;
    }
    return !right.prerelease.length - !left.prerelease.length;
}

/* The functions that read return what is wrong, or NULL. */

static const char *read_number(rego_arena *arena, rego_text digits, const char *title, uint64_t *number)
{
    const char *quoted = ascii_quote(arena, digits);
    if (!ascii_all_digits(digits))
        return arena_format(arena, "Invalid character(s) found in %c%s %s", *title | 0x20, title + 1, quoted);
    if (digits.length > 1 && digits.bytes[0] == '0')
        return arena_format(arena, "%s must not contain leading zeroes %s", title, quoted);
    return ascii_to_unsigned(digits, number)
               ? NULL
               : arena_format(arena, "strconv.ParseUint: parsing %s: %s", quoted,
                              digits.length ? "value out of range" : "invalid syntax");
}

static const char *read_identifiers(rego_arena *arena, rego_text list, bool is_prerelease)
{
    for (bool has_more = true; has_more;) {
        budget_tick(1);
        size_t length = list.length;
        rego_text identifier = ascii_cut(&list, '.');
        has_more = identifier.length < length;
        const char *problem = NULL;
        if (!identifier.length)
            problem = is_prerelease ? "Prerelease is empty" : "Build meta data is empty";
        else if (is_prerelease && ascii_all_digits(identifier))
            problem = read_number(arena, identifier, "Numeric PreRelease version", &(uint64_t){0});
        else if (!ascii_all_word_or(identifier, "-"))
            problem = arena_format(arena, "Invalid character(s) found in %s %s",
                                   is_prerelease ? "prerelease" : "build meta data",
                                   ascii_quote(arena, identifier));
        if (problem)
            return problem;
    }
    return NULL;
}

size_t semantic_version_split(rego_text text, rego_text parts[3])
{
    size_t count = 0;
    for (; count < 2 && ascii_contains(text, '.'); count++)
        parts[count] = ascii_cut(&text, '.');
    parts[count] = text;
    return count + 1;
}

const char *semantic_version_parse(rego_arena *arena, rego_text text, semantic_version *version)
{
    static const char *const titles[] = {"Major number", "Minor number", "Patch number"};
    rego_text parts[3];
    if (semantic_version_split(text, parts) < 3)
        return text.length ? "No Major.Minor.Patch elements found" : "Version string empty";
    rego_text build = parts[2], prerelease = ascii_cut(&build, '+');
    bool has_build = prerelease.length < parts[2].length, has_prerelease = ascii_contains(prerelease, '-');
    parts[2] = ascii_cut(&prerelease, '-');
    version->prerelease = prerelease;
    const char *problem = NULL;
    for (size_t i = 0; i < 3 && !problem; i++)
        problem = read_number(arena, parts[i], titles[i], &version->numbers[i]);
    if (!problem && has_prerelease)
        problem = read_identifiers(arena, prerelease, true);
    return !problem && has_build ? read_identifiers(arena, build, false) : problem;
}
