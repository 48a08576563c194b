/* regex.globs_match, which asks whether some string fits both of two patterns. A pattern is a run of
 * characters, dots and [sets], each with an optional * or +. */
#include "rego/builtins/shared.h"
#include "rego/library/unicode.h"

/* `x+` is read as `x` and then `x*`. */
typedef struct {
    character_ranges characters;
    bool repeats;
} glob_token;

typedef VECTOR(glob_token) glob_tokens;

enum { END = -1 };

typedef struct {
    rego_text text;
    size_t offset;
    bool escaped; /* Of the character last read. */
} reader;

static int32_t read_character(reader *from)
{
    from->escaped = from->offset < from->text.length && from->text.bytes[from->offset] == '\\';
    from->offset += from->escaped;
    return from->offset < from->text.length ? utf8_next(from->text, &from->offset) : END;
}

/* These return what is wrong, or NULL. */

static const char *read_set(rego_arena *arena, reader *from, character_ranges *set)
{
    for (bool may_extend = false;;) {
        int32_t character = read_character(from);
        if (character == END)
            return "found [ without matching ]";
        if (character == ']' && !from->escaped)
            return NULL;
        if (character != '-' || from->escaped) {
            VECTOR_PUSH(arena, set, (character_range){character, character});
            may_extend = true;
            continue;
        }
        character = read_character(from);
        bool special = !from->escaped && (character == ']' || character == '-');
        if (!may_extend || special || character < set->items[set->count - 1].first)
            return "a range needs a first and a last character, in order";
        set->items[set->count - 1].last = character;
        may_extend = false;
    }
}

static const char *read_tokens(rego_arena *arena, rego_text text, glob_tokens *tokens)
{
    reader from = {.text = text};
    while (from.offset < text.length) {
        int32_t character = read_character(&from);
        int32_t special = from.escaped ? END : character;
        glob_token token = {0};
        if (character == END)
            return "it ends with a backslash";
        if (special == ']')
            return "set-close ']' with no preceding '['";
        if (special == '*' || special == '+') {
            if (!tokens->count || tokens->items[tokens->count - 1].repeats)
                return "a flag must be preceded by a non-flag";
            token = (glob_token){tokens->items[tokens->count - 1].characters, true};
            tokens->count -= special == '*';
        } else if (special == '[') {
            const char *mistake = read_set(arena, &from, &token.characters);
            if (mistake)
                return mistake;
        } else {
            VECTOR_PUSH(arena, &token.characters,
                        special == '.' ? (character_range){0, INT32_MAX}
                                       : (character_range){character, character});
        }
        VECTOR_PUSH(arena, tokens, token);
    }
    return NULL;
}

static bool share_character(const glob_token *left, const glob_token *right)
{
    VECTOR_EACH(one, &left->characters) {
        budget_tick(right->characters.count);
        VECTOR_EACH(other, &right->characters)
            if (one->first <= other->last && other->first <= one->last)
                return true;
    }
    return false;
}

/* How a pair of positions can be reached: not at all, only by the empty string, or by a longer one. */
typedef enum { UNREACHED, BY_EMPTY_STRING, BY_SOME_STRING } reach;

static void improve(reach *known, reach found)
{
    *known = found > *known ? found : *known;
}

/* Moves the pair of positions that is `here[0]` on; `below` is the same with the left one advanced. */
static void advance(const glob_token *left, const glob_token *right, reach *here, reach *below)
{
    if (*here && left && right && share_character(left, right))
        (left->repeats ? here : below)[!right->repeats] = BY_SOME_STRING;
    if (left && left->repeats)
        improve(below, *here);
    if (right && right->repeats)
        improve(here + 1, *here);
}

static bool overlap(rego_arena *arena, const glob_tokens *left, const glob_tokens *right)
{
    size_t width = right->count + 1;
    reach *row = ARENA_ZEROED(arena, reach, width);
    reach *next_row = ARENA_ZEROED(arena, reach, width);
    row[0] = left->count || right->count ? BY_EMPTY_STRING : BY_SOME_STRING;
    for (size_t i = 0;; i++) {
        budget_tick(width);
        for (size_t j = 0; j < width; j++)
            advance(i < left->count ? &left->items[i] : NULL, j < right->count ? &right->items[j] : NULL,
                    &row[j], &next_row[j]);
        if (i == left->count)
            return row[right->count] == BY_SOME_STRING;
        memcpy(row, next_row, width * sizeof *row);
        memset(next_row, 0, width * sizeof *row);
    }
}

rego_value builtin_globs_match(builtin_call *call, const rego_value *operands)
{
    glob_tokens tokens[2] = {{0}, {0}};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        const char *mistake = read_tokens(call->arena, value_text(operands[i]), &tokens[i]);
        if (mistake)
            return builtin_error(call, "operand %zu is invalid: %s", i + 1, mistake);
    }
    return value_boolean(overlap(call->arena, &tokens[0], &tokens[1]));
}
