/* Writing CEL for a webhook's matchConditions. A JSON string is a CEL string, so the cluster's text stays
 * text. */
#include "engine/migrate/migrate_private.h"
#include "rego/library/ascii.h"
#include "rego/library/wildcard.h"

const char *condition_both(rego_arena *arena, const char *left, const char *right)
{
    return left && right ? arena_format(arena, "%s && %s", left, right) : left ? left : right;
}

const char *condition_any(rego_arena *arena, const text_vector *conditions)
{
    if (conditions->count <= 1)
        return conditions->count ? text_to_string(arena, conditions->items[0]) : "false";
    rego_buffer out = {.arena = arena};
    VECTOR_EACH(condition, conditions)
        buffer_format(&out, "%s%.*s", out.length ? " ||\n " : "(", TEXT_ARGUMENTS(*condition));
    buffer_append_byte(&out, ')');
    return buffer_string(&out);
}

const char *condition_none(rego_arena *arena, const text_vector *conditions)
{
    return arena_format(arena, conditions->count > 1 ? "!%s" : "!(%s)", condition_any(arena, conditions));
}

static rego_text regex_of(rego_arena *arena, rego_text pattern)
{
    rego_buffer out = {.arena = arena};
    buffer_append_byte(&out, '^');
    for (size_t i = 0; i < pattern.length; i++) {
        char byte = pattern.bytes[i];
        if (byte == '*' || byte == '?')
            buffer_append_string(&out, byte == '*' ? ".*" : ".");
        else
            buffer_format(&out, "%s%c", ascii_contains(TEXT("\\.+()|[]{}^$"), byte) ? "\\" : "", byte);
    }
    buffer_append_byte(&out, '$');
    return buffer_text(&out);
}

const char *condition_fits(rego_arena *arena, const char *operand, const text_vector *patterns)
{
    value_vector literals = {0};
    text_vector tests = {0};
    VECTOR_EACH(pattern, patterns) {
        if (text_is(*pattern, "*"))
            return NULL;
        if (!wildcard_is_in(*pattern))
            VECTOR_PUSH(arena, &literals, value_string(*pattern));
        else if (text_is(*pattern, "?*"))
            VECTOR_PUSH(arena, &tests, text_of(arena_format(arena, "%s != \"\"", operand)));
        else
            VECTOR_PUSH(
                arena, &tests,
                text_of(arena_format(arena, "%s.matches(%s)", operand,
                                     json_encode(arena, value_string(regex_of(arena, *pattern))).bytes)));
    }
    if (literals.count) {
        rego_value wanted =
            literals.count > 1 ? value_array(literals.items, literals.count) : literals.items[0];
        VECTOR_PUSH(arena, &tests,
                    text_of(arena_format(arena, "%s %s %s", operand, literals.count > 1 ? "in" : "==",
                                         json_encode(arena, wanted).bytes)));
    }
    return condition_any(arena, &tests);
}

const char *condition_fits_one(rego_arena *arena, const char *operand, rego_text pattern)
{
    return condition_fits(arena, operand, &(text_vector){&pattern, 1, 1});
}
