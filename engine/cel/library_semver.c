/* Semantic versions, read strictly unless a second argument says otherwise. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"
#include "rego/library/semantic_version.h"

typedef struct {
    cel_opaque opaque;
    semantic_version version;
} boxed_version;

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
        has_more = ascii_contains(list, '.');
        rego_text identifier = ascii_cut(&list, '.');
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

/* At its first two dots. Returns how many parts there are. */
static size_t split_in_three(rego_text text, rego_text parts[3])
{
    size_t count = 0;
    for (; count < 2 && ascii_contains(text, '.'); count++)
        parts[count] = ascii_cut(&text, '.');
    parts[count] = text;
    return count + 1;
}

static const char *read_version(rego_arena *arena, rego_text text, boxed_version *out)
{
    static const char *const titles[] = {"Major number", "Minor number", "Patch number"};
    rego_text parts[3];
    if (split_in_three(text, parts) < 3)
        return text.length ? "No Major.Minor.Patch elements found" : "Version string empty";
    rego_text build = parts[2], prerelease = ascii_cut(&build, '+');
    bool has_build = prerelease.length < parts[2].length, has_prerelease = ascii_contains(prerelease, '-');
    out->opaque = (cel_opaque){text_slice(text, 0, text.length - build.length - has_build), text, false};
    parts[2] = ascii_cut(&prerelease, '-');
    out->version.prerelease = prerelease;
    const char *problem = NULL;
    for (size_t i = 0; i < 3 && !problem; i++)
        problem = read_number(arena, parts[i], titles[i], &out->version.numbers[i]);
    if (!problem && has_prerelease)
        problem = read_identifiers(arena, prerelease, true);
    return !problem && has_build ? read_identifiers(arena, build, false) : problem;
}

/* Drops a leading "v" and leading zeros, and fills in the numbers that are missing. */
static const char *normalise(rego_arena *arena, rego_text *text)
{
    ascii_accept(text, "v");
    rego_text parts[3] = {TEXT("0"), TEXT("0"), TEXT("0")};
    size_t count = split_in_three(*text, parts);
    if (count < 3 && (ascii_contains(parts[count - 1], '+') || ascii_contains(parts[count - 1], '-')))
        return "short version cannot contain PreRelease/Build meta data";
    rego_buffer out = {.arena = arena};
    for (size_t i = 0; i < 3; i++) {
        buffer_append_string(&out, i ? "." : "");
        if (parts[i].length > 1) {
            ascii_take(&parts[i], text_span(parts[i], 0, "0"));
            buffer_append_string(&out, text_has_digit_at(parts[i], 0) ? "" : "0");
        }
        buffer_append(&out, parts[i]);
    }
    *text = buffer_text(&out);
    return NULL;
}

static rego_value parse(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    budget_tick(text.length);
    boxed_version boxed;
    const char *problem =
        call->node->operands.count > 1 && operands[1].integer ? normalise(call->arena, &text) : NULL;
    if (!problem)
        problem = read_version(call->arena, text, &boxed);
    return problem ? cel_error(call->arena, "%s", problem)
                   : cel_box(call->arena, CEL_SEMVER, &boxed, sizeof boxed);
}

static rego_value is_version(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!cel_is_error(parse(call, operands)));
}

static semantic_version unbox(rego_value value)
{
    return ((const boxed_version *)cel_unbox(value))->version;
}

static rego_value compare(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_integer(semantic_version_compare(unbox(operands[0]), unbox(operands[1])));
}

static rego_value is_less(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer < 0);
}

static rego_value is_greater(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer > 0);
}

static rego_value number(const cel_call *call, const rego_value *operands)
{
    size_t index = (size_t)words_find(WORDS("major", "minor", "patch"), call->node->name);
    return value_integer((int64_t)unbox(operands[0]).numbers[index % 3]);
}

#define SEMVER TYPE(SEMVER)

const cel_overload library_semver[] = {
    OVERLOAD("semver", parse, price_read_first, 0, SEMVER, TYPE(STRING)),
    OVERLOAD("semver", parse, price_read_first, 0, SEMVER, TYPE(STRING), TYPE(BOOL)),
    OVERLOAD("isSemver", is_version, price_read_first, 0, TYPE(BOOL), TYPE(STRING)),
    OVERLOAD("isSemver", is_version, price_read_first, 0, TYPE(BOOL), TYPE(STRING), TYPE(BOOL)),
    METHOD("compareTo", compare, NULL, 0, TYPE(INT), SEMVER, SEMVER),
    METHOD("isLessThan", is_less, NULL, 0, TYPE(BOOL), SEMVER, SEMVER),
    METHOD("isGreaterThan", is_greater, NULL, 0, TYPE(BOOL), SEMVER, SEMVER),
    METHOD("major", number, NULL, 0, TYPE(INT), SEMVER),
    METHOD("minor", number, NULL, 0, TYPE(INT), SEMVER),
    METHOD("patch", number, NULL, 0, TYPE(INT), SEMVER),
    {0},
};
