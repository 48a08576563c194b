#include "rego/library/pattern_cost.h"

#include "rego/base/utf8.h"
#include "rego/base/vector.h"

#include <math.h>

/* RE2's costs, measured and rounded up. Compiling is quadratic in a long run of optional parts. */
static const double compile_ns_per_instruction = 700;
static const double compile_ns_per_squared_width = 0.25;
static const double compile_bytes_per_instruction = 160;
static const double search_ns_per_width = 20;

enum { LONGEST_CHARACTER = 4, MOST_REPEATS = 1000 };

/* A part of a pattern, with its repeats written out. */
typedef struct {
    double instructions;
    double width; /* How many of them one byte of a subject can keep busy. */
} part_size;

/* RE2 matches bytes, so a class of characters beyond ASCII is a tree of instructions. */
static const part_size ascii_character = {2, 1};
static const part_size any_character = {16, 4};
static const part_size unicode_class = {3000, 16};

typedef struct {
    part_size whole;
    part_size last; /* What a repeat that came next would apply to. */
} open_group;

typedef struct {
    rego_arena *arena;
    rego_text rest;
    open_group group;
    VECTOR(open_group) around;
    bool has_flags;
    bool has_endless_repeat;
    bool has_outer_choice;
} estimator;

static void add_part(estimator *state, part_size part)
{
    state->group.whole.instructions += part.instructions;
    state->group.whole.width += part.width;
    state->group.last = part;
}

static void skip(estimator *state, size_t length)
{
    state->rest = text_slice(state->rest, size_min(length, state->rest.length), state->rest.length);
}

/* Returns what came before `closer`, or all the rest. */
static rego_text take_through(estimator *state, rego_text closer)
{
    size_t end = size_min(text_find(state->rest, closer, 0), state->rest.length);
    rego_text before = text_slice(state->rest, 0, end);
    skip(state, end + closer.length);
    return before;
}

/* One character, escape or named class, inside brackets or not. */
static part_size take_item(estimator *state)
{
    bool is_escape = state->rest.length > 1 && text_take_prefix(&state->rest, TEXT("\\"));
    size_t length = 0;
    int32_t character = utf8_next(state->rest, &length);
    skip(state, length);
    if (!is_escape)
        return character < 0x80 ? ascii_character : any_character;
    bool is_named = character == 'p' || character == 'P';
    if ((is_named || character == 'x') && text_take_prefix(&state->rest, TEXT("{")))
        (void)take_through(state, TEXT("}"));
    else if (is_named)
        skip(state, 1);
    return is_named ? unicode_class : character >= 'A' ? any_character : ascii_character;
}

/* After the opening bracket. */
static part_size take_class(estimator *state)
{
    part_size class = any_character;
    (void)text_take_prefix(&state->rest, TEXT("^"));
    (void)text_take_prefix(&state->rest, TEXT("]"));
    while (state->rest.length && !text_take_prefix(&state->rest, TEXT("]"))) {
        if (text_starts_with(state->rest, TEXT("[:"))) {
            size_t name_end = 2 + text_span(state->rest, 2, "^abcdefghijklmnopqrstuvwxyz");
            bool is_named =
                text_starts_with(text_slice(state->rest, name_end, state->rest.length), TEXT(":]"));
            skip(state, is_named ? name_end + 2 : 1);
            continue;
        }
        /* Ignoring case can make as much of a range beyond ASCII as a Unicode class is. */
        bool is_wide =
            (unsigned char)state->rest.bytes[0] >= 0x80 || text_starts_with(state->rest, TEXT("\\x"));
        part_size item = take_item(state);
        if (is_wide && state->has_flags)
            item = unicode_class;
        if (item.width < unicode_class.width || class.width < unicode_class.width)
            class.instructions += item.instructions;
        class.width = fmax(class.width, item.width);
    }
    return class;
}

/* After a brace, which is a plain character unless it starts "{2}", "{2,}" or "{2,5}". */
static void take_repeat(estimator *state)
{
    size_t length = text_span(state->rest, 0, "0123456789,");
    if (!length || length == state->rest.length || state->rest.bytes[length] != '}') {
        add_part(state, ascii_character);
        return;
    }
    double times = 1;
    double number = 0;
    for (size_t i = 0; i < length; i++) {
        number =
            state->rest.bytes[i] == ',' ? 0 : fmin(number * 10 + state->rest.bytes[i] - '0', MOST_REPEATS);
        times = fmax(times, number);
    }
    state->has_endless_repeat |= state->rest.bytes[length - 1] == ',';
    skip(state, length + 1);
    part_size once = state->group.last;
    add_part(state, (part_size){(once.instructions + 1) * (times - 1), (once.width + 1) * (times - 1)});
    state->group.last.instructions += once.instructions;
    state->group.last.width += once.width;
}

/* After a parenthesis. "(?i)" is no group, so a repeat after it applies to what came before. */
static void open_parenthesis(estimator *state)
{
    if (text_take_prefix(&state->rest, TEXT("?"))) {
        size_t flag_count = text_span(state->rest, 0, "imsU-");
        state->has_flags |= flag_count > 0;
        skip(state, flag_count);
        if (text_take_prefix(&state->rest, TEXT(")")))
            return;
    }
    VECTOR_PUSH(state->arena, &state->around, state->group);
    state->group = (open_group){.whole = ascii_character};
}

static void close_parenthesis(estimator *state)
{
    part_size inside = state->group.whole;
    state->group = state->around.items[--state->around.count];
    add_part(state, inside);
}

static void take_token(estimator *state)
{
    char byte = state->rest.bytes[0];
    if (text_take_prefix(&state->rest, TEXT("\\Q"))) {
        for (size_t count = take_through(state, TEXT("\\E")).length; count; count--)
            add_part(state, any_character);
        return;
    }
    if (!byte || !strchr("[{()*+?|.", byte)) {
        add_part(state, take_item(state));
        return;
    }
    skip(state, 1);
    if (byte == '[') {
        add_part(state, take_class(state));
    } else if (byte == '{') {
        take_repeat(state);
    } else if (byte == '(') {
        open_parenthesis(state);
    } else if (byte == ')' && state->around.count) {
        close_parenthesis(state);
    } else if (byte == '.') {
        add_part(state, any_character);
    } else {
        state->group.whole.instructions++;
        state->group.whole.width++;
        state->has_endless_repeat |= byte == '*' || byte == '+';
        state->has_outer_choice |= byte == '|' && !state->around.count;
    }
}

/* A repeat can make the anchor optional, and flags can stand between the two. */
static bool starts_with_anchor(rego_text source)
{
    return text_starts_with(source, TEXT("^")) && !text_span(source, 1, "*?{") &&
           !text_starts_with(source, TEXT("^(?)")) && !text_starts_with(source, TEXT("^\\Q"));
}

pattern_cost pattern_estimate(rego_arena *arena, rego_text source)
{
    arena_mark start = arena_save(arena);
    estimator state = {.arena = arena, .rest = source};
    budget_tick(source.length);
    while (state.rest.length)
        take_token(&state);
    while (state.around.count)
        close_parenthesis(&state);
    arena_rewind(arena, start);

    part_size size = state.group.whole;
    bool is_anchored = starts_with_anchor(source) && !state.has_flags && !state.has_outer_choice;
    return (pattern_cost){
        .compile_ns = size.instructions * compile_ns_per_instruction +
                      size.width * size.width * compile_ns_per_squared_width,
        .compile_bytes = size.instructions * compile_bytes_per_instruction,
        .search_ns_per_byte = (size.width + 1) * search_ns_per_width,
        .is_anchored = is_anchored,
        .search_reach = is_anchored && !state.has_endless_repeat ? size.width * LONGEST_CHARACTER : HUGE_VAL,
    };
}
