/* Semantic versions. As in OPA, a leading v, leading zeros and an empty suffix are let through. */
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"
#include "rego/library/semantic_version.h"

static bool is_identifier_list(rego_text text)
{
    return ascii_all_word_or(text, "-.") && !text_starts_with(text, TEXT(".")) &&
           !text_ends_with(text, TEXT(".")) && text_find(text, TEXT(".."), 0) == TEXT_NOT_FOUND;
}

static bool read_number(rego_text digits, uint64_t *number)
{
    return ascii_to_unsigned(digits, number) && *number <= INT64_MAX;
}

static bool parse_version(rego_text text, semantic_version *version)
{
    budget_tick(text.length);
    ascii_accept(&text, "v");
    version->prerelease = ascii_cut(&text, '+');
    rego_text core = ascii_cut(&version->prerelease, '-');
    return is_identifier_list(text) && is_identifier_list(version->prerelease) &&
           read_number(ascii_cut(&core, '.'), &version->numbers[0]) &&
           read_number(ascii_cut(&core, '.'), &version->numbers[1]) &&
           read_number(core, &version->numbers[2]);
}

static rego_value builtin_semver_compare(builtin_call *call, const rego_value *operands)
{
    semantic_version versions[2];
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (!parse_version(value_text(operands[i]), &versions[i]))
            return builtin_error(call, "operand %zu: string %s is not a valid SemVer", i + 1,
                                 ascii_quote(call->arena, value_text(operands[i])));
    return value_integer(semantic_version_compare(versions[0], versions[1]));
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
