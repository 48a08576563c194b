/* Kyverno's semver_compare, with ranges such as ">=1.2.0 <2.0.0 || 3.x". */
#include "engine/jmespath/functions_private.h"
#include "rego/library/ascii.h"
#include "rego/library/semantic_version.h"

/* Where a version lies beside those that a term names. */
enum { BELOW = 1 << 0, WITHIN = 1 << 1, ABOVE = 1 << 2 };

/* The places that an operator accepts, or 0 if there is no such operator. */
static unsigned places_of(rego_text sign)
{
    static const struct {
        const char *sign;
        unsigned places;
    } signs[] = {
        {"", WITHIN}, {"=", WITHIN},          {"==", WITHIN}, {"!", BELOW | ABOVE},   {"!=", BELOW | ABOVE},
        {"<", BELOW}, {"<=", BELOW | WITHIN}, {">", ABOVE},   {">=", WITHIN | ABOVE},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_is(sign, signs[i].sign))
            return signs[i].places;
    return 0;
}

/* The version's place beside "1.2.3", "1.2.x", "1.x.x" or "1.x". 0 if the text is none of those. */
static unsigned find_place(rego_arena *arena, semantic_version version, rego_text named)
{
    semantic_version first;
    if (!semantic_version_parse(arena, named, &first)) {
        int order = semantic_version_compare(version, first);
        return order < 0 ? BELOW : order ? ABOVE : WITHIN;
    }
    if (!text_ends_with(named, TEXT(".x")))
        return 0;
    named.length -= strlen(text_ends_with(named, TEXT(".x.x")) ? ".x.x" : ".x");
    bool has_minor = ascii_contains(named, '.');
    const char *filled = arena_format(arena, "%.*s%s", TEXT_ARGUMENTS(named), has_minor ? ".0" : ".0.0");
    if (semantic_version_parse(arena, text_of(filled), &first) || first.numbers[has_minor] == UINT64_MAX)
        return 0;
    semantic_version beyond = first;
    beyond.numbers[has_minor]++;
    if (semantic_version_compare(version, first) < 0)
        return BELOW;
    return semantic_version_compare(version, beyond) < 0 ? WITHIN : ABOVE;
}

static void skip_spaces(rego_text *rest)
{
    ascii_take(rest, text_span(*rest, 0, " "));
}

/* A version that cannot be read counts as 0.0.0, and a stray character between terms is passed over. */
static rego_value semver_compare(const jmespath_call *call, const rego_value *arguments)
{
    semantic_version version;
    if (semantic_version_parse(call->arena, value_text(arguments[0]), &version))
        version = (semantic_version){0};
    bool any_holds = false, all_hold = true, has_term = false, is_valid = true;
    rego_text rest = value_text(arguments[1]);
    for (skip_spaces(&rest); rest.length && is_valid; skip_spaces(&rest)) {
        budget_tick(1 + version.prerelease.length);
        rego_text sign = ascii_take(&rest, text_span(rest, 0, "<>=!"));
        skip_spaces(&rest);
        rego_text word = ascii_cut(&rest, ' ');
        if (!sign.length && text_is(word, "||")) {
            is_valid = has_term;
            any_holds |= all_hold;
            all_hold = true;
            has_term = false;
        } else if (sign.length + word.length > 1) {
            unsigned accepted = places_of(sign), place = find_place(call->arena, version, word);
            is_valid = accepted && place;
            all_hold &= (accepted & place) != 0;
            has_term = true;
        }
    }
    if (!is_valid || !has_term)
        return jmespath_fail(call, "%s is not a range of versions",
                             ascii_quote(call->arena, value_text(arguments[1])));
    return value_boolean(any_holds || all_hold);
}

const jmespath_function jmespath_versions[] = {
    {"semver_compare", semver_compare, {TAKES_STRING, TAKES_STRING}, 0, READS_WHOLE},
    {0},
};
