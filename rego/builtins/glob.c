/* The glob.* builtins. A glob becomes a list of steps, and a match follows all the ways through it at once,
 * so it takes linear time in the subject. The delimiters are not known until then. */
#include "rego/builtins/builtin.h"
#include "rego/library/unicode.h"

typedef enum {
    STEP_LITERAL,  /* `character` */
    STEP_LISTED,   /* [abc] or [a-c]: one of `characters` */
    STEP_UNLISTED, /* [!abc] */
    STEP_SINGLE,   /* ?: any character but a delimiter */
    STEP_STAR,     /* *: any number of those */
    STEP_SUPER,    /* **: anything */
    STEP_FORK,     /* Before each choice in {a,b}: go on to the next step, and also to any `target` */
    STEP_JUMP,     /* After each choice: go to `target` */
} step_kind;

/* A target is always further on, so 0 means none. */
typedef struct {
    step_kind kind;
    int32_t character;
    size_t target;
    character_ranges characters;
} glob_step;

typedef struct {
    VECTOR(glob_step) steps;
    const char *error;
} glob_program;

/* Braces that are still open. Until they close, each of their jumps targets the one before. */
typedef struct {
    size_t fork;
    size_t jump;
} open_braces;

static bool take(rego_text text, size_t *offset, char byte)
{
    bool present = *offset < text.length && text.bytes[*offset] == byte;
    *offset += present;
    return present;
}

/* Brackets hold one range or else a list, never both. Returns what is wrong, or NULL. */
static const char *read_brackets(rego_arena *arena, rego_text text, size_t *offset, glob_step *step)
{
    step->kind = take(text, offset, '!') ? STEP_UNLISTED : STEP_LISTED;
    size_t after = *offset;
    int32_t first = after < text.length ? utf8_next(text, &after) : 0;
    if (first != ']' && take(text, &after, '-') && after < text.length) {
        int32_t last = utf8_next(text, &after);
        VECTOR_PUSH(arena, &step->characters, (character_range){first, last});
        *offset = after;
        if (!take(text, offset, ']'))
            return "expected close range character";
        return last < first ? "the ends of a range are out of order" : NULL;
    }
    while (!take(text, offset, ']')) {
        (void)take(text, offset, '\\');
        if (*offset == text.length)
            return "unexpected end of input";
        int32_t character = utf8_next(text, offset);
        VECTOR_PUSH(arena, &step->characters, (character_range){character, character});
    }
    return step->characters.count ? NULL : "could not parse range";
}

static void start_choice(rego_arena *arena, glob_program *program, open_braces *braces)
{
    braces->fork = program->steps.count;
    VECTOR_PUSH(arena, &program->steps, (glob_step){.kind = STEP_FORK});
}

static void next_choice(rego_arena *arena, glob_program *program, open_braces *braces)
{
    VECTOR_PUSH(arena, &program->steps, (glob_step){.kind = STEP_JUMP, .target = braces->jump});
    braces->jump = program->steps.count - 1;
    program->steps.items[braces->fork].target = program->steps.count;
    start_choice(arena, program, braces);
}

static void close_braces(glob_program *program, open_braces braces)
{
    while (braces.jump) {
        glob_step *jump = &program->steps.items[braces.jump];
        braces.jump = jump->target;
        jump->target = program->steps.count;
    }
}

static void read_step(rego_arena *arena, rego_text text, size_t *offset, glob_program *program)
{
    glob_step step = {.kind = STEP_LITERAL};
    if (take(text, offset, '*'))
        step.kind = take(text, offset, '*') ? STEP_SUPER : STEP_STAR;
    else if (take(text, offset, '?'))
        step.kind = STEP_SINGLE;
    else if (take(text, offset, '['))
        program->error = read_brackets(arena, text, offset, &step);
    else if (take(text, offset, '\\') && *offset == text.length)
        return;
    else
        step.character = utf8_next(text, offset);
    VECTOR_PUSH(arena, &program->steps, step);
}

static const void *prepare_glob(rego_arena *arena, rego_value operand)
{
    rego_text text = value_text(operand);
    budget_tick(text.length);
    glob_program *program = ARENA_NEW(arena, glob_program);
    if (utf8_valid_length(text) != text.length)
        program->error = "the pattern is not valid UTF-8";
    VECTOR(open_braces) open = {0};
    for (size_t offset = 0; offset < text.length && !program->error;) {
        if (take(text, &offset, '{')) {
            VECTOR_PUSH(arena, &open, (open_braces){0});
            start_choice(arena, program, &open.items[open.count - 1]);
        } else if (open.count && take(text, &offset, ',')) {
            next_choice(arena, program, &open.items[open.count - 1]);
        } else if (open.count && take(text, &offset, '}')) {
            close_braces(program, open.items[--open.count]);
        } else {
            read_step(arena, text, &offset, program);
        }
    }
    while (open.count)
        close_braces(program, open.items[--open.count]);
    return program;
}

static bool is_listed(const character_ranges *ranges, int32_t character)
{
    budget_tick(ranges->count);
    VECTOR_EACH(range, ranges)
        if (character >= range->first && character <= range->last)
            return true;
    return false;
}

static bool consumes(const glob_step *step, int32_t character, bool is_delimiter)
{
    switch (step->kind) {
    case STEP_LITERAL:
        return character == step->character;
    case STEP_LISTED:
    case STEP_UNLISTED:
        return is_listed(&step->characters, character) == (step->kind == STEP_LISTED);
    case STEP_SINGLE:
    case STEP_STAR:
        return !is_delimiter;
    default:
        return step->kind == STEP_SUPER;
    }
}

/* One pass: adds to `live` the steps that it leads to freely, and to `next` those after `character`. */
static bool advance(const glob_program *program, bool *live, bool *next, int32_t character, bool is_delimiter)
{
    bool any = false;
    for (size_t i = 0; i < program->steps.count; i++) {
        if (!live[i])
            continue;
        const glob_step *step = &program->steps.items[i];
        bool loops = step->kind == STEP_STAR || step->kind == STEP_SUPER;
        live[i + 1] |= loops || step->kind == STEP_FORK;
        if (step->target)
            live[step->target] = true;
        if (consumes(step, character, is_delimiter))
            any = next[i + !loops] = true;
    }
    return any;
}

static bool glob_matches(rego_arena *arena, const glob_program *program, const character_ranges *delimiters,
                         rego_text subject)
{
    size_t count = program->steps.count + 1;
    bool *live = ARENA_ZEROED(arena, bool, count);
    bool *next = ARENA_ZEROED(arena, bool, count);
    live[0] = true;
    for (size_t offset = 0; offset < subject.length;) {
        budget_tick(count);
        int32_t character = utf8_next(subject, &offset);
        if (!advance(program, live, next, character, is_listed(delimiters, character)))
            return false;
        memcpy(live, next, count);
        memset(next, 0, count);
    }
    (void)advance(program, live, next, 0, false);
    return live[count - 1];
}

/* Null means no delimiters, and an empty array means a dot. */
static bool read_delimiters(rego_arena *arena, rego_value operand, character_ranges *delimiters)
{
    if (operand.kind == VALUE_ARRAY && !operand.length)
        VECTOR_PUSH(arena, delimiters, (character_range){'.', '.'});
    for (size_t i = 0; i < value_count(operand); i++) {
        rego_text text = value_text(operand.items[i]);
        size_t offset = 0;
        int32_t character = text.length ? utf8_next(text, &offset) : 0;
        if (!text.length || offset != text.length)
            return false;
        VECTOR_PUSH(arena, delimiters, (character_range){character, character});
    }
    return true;
}

static rego_value builtin_match(builtin_call *call, const rego_value *operands)
{
    arena_mark mark = arena_save(call->arena);
    character_ranges delimiters = {0};
    if (!read_delimiters(call->arena, operands[1], &delimiters))
        return builtin_type_error(call, "operand 2 must be an array of single characters");
    const glob_program *program = call->prepared ? call->prepared : prepare_glob(call->arena, operands[0]);
    if (program->error)
        return builtin_error(call, "%s", program->error);
    bool matches = glob_matches(call->arena, program, &delimiters, value_text(operands[2]));
    arena_rewind(call->arena, mark);
    return value_boolean(matches);
}

static rego_value builtin_quote_meta(builtin_call *call, const rego_value *operands)
{
    rego_buffer out = {.arena = call->arena};
    for (size_t i = 0; i < operands[0].length; i++) {
        char byte = operands[0].bytes[i];
        if (byte && strchr("*?\\[]{}", byte))
            buffer_append_byte(&out, '\\');
        buffer_append_byte(&out, byte);
    }
    return value_string(buffer_text(&out));
}

static const builtin_preparer glob_first = {0, prepare_glob};

static const rego_builtin rows[] = {
    {"glob.match",
     3,
     {T_STRING, T_NULL | T_ARRAY | T_OF(T_STRING), T_STRING},
     T_BOOLEAN,
     BUILTIN_PURE,
     builtin_match,
     &glob_first},
    {"glob.quote_meta", 1, {T_STRING}, T_STRING, BUILTIN_PURE, builtin_quote_meta, NULL},
};

const builtin_family glob_builtins = BUILTIN_FAMILY("Globs", rows);
