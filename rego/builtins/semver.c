/* Semantic versions. As in OPA, a leading v, leading zeros and an empty suffix are let through. */
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"

typedef struct {
    int64_t numbers[3];
    rego_text prerelease;
} semantic_version;

static bool is_identifier_list(rego_text text)
{
    return ascii_all_word_or(text, "-.") && !text_starts_with(text, TEXT(".")) &&
           !text_ends_with(text, TEXT(".")) && text_find(text, TEXT(".."), 0) == TEXT_NOT_FOUND;
}

static bool parse_version(rego_text text, semantic_version *version)
{
    budget_tick(text.length);
    ascii_accept(&text, "v");
    version->prerelease = ascii_cut(&text, '+');
    rego_text core = ascii_cut(&version->prerelease, '-');
    return is_identifier_list(text) && is_identifier_list(version->prerelease) &&
           ascii_to_integer(ascii_cut(&core, '.'), &version->numbers[0]) &&
           ascii_to_integer(ascii_cut(&core, '.'), &version->numbers[1]) &&
           ascii_to_integer(core, &version->numbers[2]);
}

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

static int compare_versions(semantic_version left, semantic_version right)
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

static rego_value builtin_semver_compare(builtin_call *call, const rego_value *operands)
{
    semantic_version versions[2];
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (!parse_version(value_text(operands[i]), &versions[i]))
            return builtin_error(call, "operand %zu: string %s is not a valid SemVer", i + 1,
                                 ascii_quote(call->arena, value_text(operands[i])));
    return value_integer(compare_versions(versions[0], versions[1]));
}

static rego_value builtin_semver_is_valid(builtin_call *call, const rego_value *operands)
{
    (void)call;
    semantic_version ignored;
    return value_boolean(parse_version(value_text(operands[0]), &ignored));
}

static const rego_builtin rows[] = {
    {"semver.compare", 2, {T_STRING, T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_semver_compare, NULL},
    {"semver.is_valid", 1, {T_ANY}, T_BOOLEAN, BUILTIN_PURE, builtin_semver_is_valid, NULL},
};

const builtin_family semver_builtins = BUILTIN_FAMILY("Semantic versions", rows);
