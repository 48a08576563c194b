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
