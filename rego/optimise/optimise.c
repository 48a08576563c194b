/* The optimiser's loop: constant folding and dead-code elimination, to a fixed point. No result or error
 * changes. */
#include "rego/optimise/draft.h"
#include "rego/value/number.h"
#include "rego/vm/machine.h"

enum { MOST_ROUNDS = 16, MOST_EXPANSIONS = 6, WORTH_REMEMBERING = 12 };

typedef struct {
    bool live;
    bool closed; /* Its arguments alone decide what it does. */
    bool idle;   /* It can neither give a value nor err. */
} function_facts;

typedef struct {
    folder *folder;
    rego_program *draft;
    rego_arena *arena;
    rego_value known_input;
    function_facts *functions;
    bool *holds_input; /* By register. */
    bool *gave_up;     /* By instruction. */
    uint32_t *writers; /* By register. */
    bool changed;
} optimiser;

static bool is_call(const instruction *at)
{
    return at->op == OP_CALL || at->op == OP_RULE;
}

static bool is_closed(const optimiser *o, const instruction *at)
{
    if (at->op == OP_BUILTIN)
        return !(at->site->builtin->flags & BUILTIN_VARIES);
    return is_call(at) ? o->functions[at->index].closed : !instruction_is(at, OP_OUTSIDE);
}

static bool is_idle(const instruction *at)
{
    switch (at->op) {
    case OP_NOTHING:
    case OP_JUMP:
    case OP_INPUT:
    case OP_GET:
    case OP_FIELD:
    case OP_LOOP:
    case OP_NEXT:
    case OP_TRUTHY:
    case OP_EQUAL:
    case OP_SHAPE:
    case OP_RETURN:
        return true;
    default:
        return false;
    }
}

/* Callees mostly come after their callers, so going backwards settles them first. */
static void classify_functions(optimiser *o)
{
    for (size_t i = o->draft->functions.count; i-- > 0;) {
        const program_function *function = &o->draft->functions.items[i];
        function_facts *facts = &o->functions[i];
        bool closed = facts->live;
        bool idle = facts->live;
        for (uint32_t at = function->start; at < function->end; at++) {
            closed = closed && is_closed(o, &o->draft->code.items[at]);
            idle = idle && is_idle(&o->draft->code.items[at]);
        }
        o->changed |= closed != facts->closed || idle != facts->idle;
        facts->closed = closed;
        facts->idle = idle;
    }
}

static void remove_instruction(optimiser *o, instruction *at)
{
    o->changed |= at->op != OP_NOTHING;
    at->op = OP_NOTHING;
}

static void always_fail(optimiser *o, instruction *at)
{
    o->changed = true;
    at->op = OP_JUMP;
}

static void always_give(optimiser *o, instruction *at, rego_value value)
{
    if (instruction_is(at, OP_WRITES))
        o->draft->constants.items[at->result] = o->folder->registers[at->result] = value;
    remove_instruction(o, at);
}

static rego_value constant_operand(const optimiser *o, const instruction *at, size_t index)
{
    return o->draft->constants.items[instruction_read(o->draft, at, index)];
}

static bool is_plain_name(rego_value key)
{
    return key.kind == VALUE_STRING && !value_is_defined(number_parse(value_text(key)));
}

static void choose_faster_form(const optimiser *o, instruction *at)
{
    if (at->op == OP_STORED && is_plain_name(constant_operand(o, at, 1)))
        at->op = OP_GET;
    if (at->op == OP_GET && constant_operand(o, at, 1).kind == VALUE_STRING)
        at->op = OP_FIELD;
    if (at->op == OP_BUILTIN && at->right == 3 && constant_operand(o, at, 1).kind == VALUE_STRING &&
        strcmp(at->site->builtin->name, "object.get") == 0)
        at->op = OP_FIELD_OR;
}

static bool fold_known_input(optimiser *o, instruction *at)
{
    if (at->op == OP_INPUT)
        o->holds_input[at->result] = value_is_defined(o->known_input);
    if ((at->op != OP_FIELD && at->op != OP_FIELD_OR) || !o->holds_input[instruction_read(o->draft, at, 0)])
        return false;
    rego_value member = value_get(o->known_input, constant_operand(o, at, 1));
    if (at->mode == MODE_TEST && value_is_false(member))
        always_fail(o, at);
    else if (value_is_defined(member))
        always_give(o, at, member);
    return value_is_defined(member);
}

/* The CLOSE of the comprehension that starts at `open`, if it reads nothing but constants; or else 0. */
static uint32_t constant_comprehension_end(const optimiser *o, uint32_t open)
{
    const rego_program *draft = o->draft;
    register_id collector = draft->code.items[open].result;
    for (uint32_t i = open + 1; i < draft->code.count; i++) {
        const instruction *at = &draft->code.items[i];
        budget_tick(1);
        if (at->op == OP_CLOSE && at->left == collector)
            return i;
        if (!is_closed(o, at) || at->op == OP_RETURN || at->op == OP_RETURN_VALUE)
            break;
        for (size_t j = 0; j < instruction_read_count(at); j++) {
            register_id operand = instruction_read(draft, at, j);
            uint32_t writer = o->writers[operand];
            if (!draft_is_constant(draft, operand) && (writer < open || writer >= i))
                return 0;
        }
    }
    return 0;
}

static void fold_whole_comprehension(optimiser *o, uint32_t open)
{
    uint32_t close = constant_comprehension_end(o, open);
    rego_value value;
    if (!close)
        return;
    if (fold_comprehension(o->folder, open, close, &value) != FOLD_HELD) {
        o->gave_up[open] = true;
        return;
    }
    always_give(o, &o->draft->code.items[close], value);
    for (uint32_t i = open; i < close; i++)
        remove_instruction(o, &o->draft->code.items[i]);
}

static void fold_at(optimiser *o, uint32_t index)
{
    instruction *at = &o->draft->code.items[index];
    choose_faster_form(o, at);
    if (o->gave_up[index] || fold_known_input(o, at))
        return;
    if (at->op == OP_MOVE && o->writers[at->result] == index && draft_is_constant(o->draft, at->left)) {
        always_give(o, at, constant_operand(o, at, 0));
        return;
    }
    if (at->op == OP_OPEN) {
        fold_whole_comprehension(o, index);
        return;
    }
    if ((at->op == OP_NEXT && draft_is_constant(o->draft, at->left) &&
         !value_count(constant_operand(o, at, 0))) ||
        (is_call(at) && o->functions[at->index].idle)) {
        always_fail(o, at);
        return;
    }
    if (!instruction_is(at, OP_FOLDS) || !is_closed(o, at))
        return;
    for (size_t i = 0; i < instruction_read_count(at); i++)
        if (!value_is_defined(constant_operand(o, at, i)))
            return;
    rego_value value;
    fold_outcome outcome = fold_instruction(o->folder, index, &value);
    at = &o->draft->code.items[index];
    if (outcome == FOLD_HELD)
        always_give(o, at, value);
    else if (outcome == FOLD_FAILED)
        always_fail(o, at);
    else
        o->gave_up[index] = true;
}

static void fold_constants(optimiser *o)
{
    draft_find_writers(o->draft, o->writers);
    for (uint32_t i = 0; i < o->draft->code.count; i++)
        fold_at(o, i);
}

/* Where a jump to `target` ends up. Every cycle holds a NEXT, so this ends. */
static uint32_t destination(const rego_program *draft, uint32_t target)
{
    for (;;) {
        const instruction *at = &draft->code.items[target];
        budget_tick(1);
        if (at->op == OP_NOTHING)
            target++;
        else if (at->op == OP_JUMP)
            target = at->otherwise;
        else
            return target;
    }
}

static void remove_unreachable(optimiser *o)
{
    rego_program *draft = o->draft;
    arena_mark mark = arena_save(o->arena);
    bool *reached = ARENA_ZEROED(o->arena, bool, draft->code.count);
    VECTOR(uint32_t) pending = {0};
    for (size_t i = 0; i < draft->functions.count; i++) {
        o->functions[i].live = draft->functions.items[i].is_root;
        if (o->functions[i].live)
            VECTOR_PUSH(o->arena, &pending, draft->functions.items[i].start);
    }
    while (pending.count) {
        for (uint32_t i = pending.items[--pending.count]; !reached[i]; i++) {
            instruction *at = &draft->code.items[i];
            reached[i] = true;
            if (instruction_is(at, OP_FAILS)) {
                at->otherwise = destination(draft, at->otherwise);
                VECTOR_PUSH(o->arena, &pending, at->otherwise);
            }
            if (is_call(at) && !o->functions[at->index].live) {
                o->functions[at->index].live = true;
                VECTOR_PUSH(o->arena, &pending, draft->functions.items[at->index].start);
            }
            if (instruction_is(at, OP_ENDS))
                break;
        }
    }
    /* Going backwards, `following` is the next instruction that stays. A jump to it does nothing,
     * but one after a YIELD may yet be threaded past the other definitions. */
    uint32_t following = (uint32_t)draft->code.count;
    for (uint32_t i = following; i-- > 0;) {
        instruction *at = &draft->code.items[i];
        if (!reached[i] || (at->op == OP_JUMP && at->otherwise == following && !(i && at[-1].op == OP_YIELD)))
            remove_instruction(o, at);
        if (at->op != OP_NOTHING)
            following = i;
    }
    arena_rewind(o->arena, mark);
}

/* A YIELD that no other can come before, and that only a RETURN follows, returns its value at once. So the
 * function can be inlined, and its result need not be read whole to look for a conflict. */
static void return_early(optimiser *o)
{
    rego_program *draft = o->draft;
    arena_mark mark = arena_save(o->arena);
    bool *follows_yield = ARENA_ZEROED(o->arena, bool, draft->code.count);
    VECTOR(uint32_t) pending = {0};
    for (uint32_t i = 0; i < draft->code.count; i++)
        if (draft->code.items[i].op == OP_YIELD)
            VECTOR_PUSH(o->arena, &pending, i + 1);
    while (pending.count) {
        for (uint32_t i = pending.items[--pending.count]; !follows_yield[i]; i++) {
            const instruction *at = &draft->code.items[i];
            follows_yield[i] = true;
            if (instruction_is(at, OP_FAILS))
                VECTOR_PUSH(o->arena, &pending, at->otherwise);
            if (instruction_is(at, OP_ENDS))
                break;
        }
    }
    for (uint32_t i = 0; i < draft->code.count; i++) {
        instruction *at = &draft->code.items[i];
        if (at->op == OP_YIELD && !follows_yield[i] &&
            draft->code.items[destination(draft, i + 1)].op == OP_RETURN) {
            *at = (instruction){.op = OP_RETURN_VALUE, .left = at->left};
            o->changed = true;
        }
    }
    arena_rewind(o->arena, mark);
}

static bool is_removable(const optimiser *o, const instruction *at)
{
    return instruction_is(at, OP_REMOVABLE) || at->op == OP_MOVE ||
           (at->op == OP_INPUT && o->holds_input[at->result]);
}

static void remove_unused(optimiser *o)
{
    rego_program *draft = o->draft;
    arena_mark mark = arena_save(o->arena);
    const uint32_t *used_until = draft_find_uses(draft, o->arena);
    VECTOR_EACH(at, &draft->code)
        if (is_removable(o, at) && !used_until[at->result])
            remove_instruction(o, at);
    arena_rewind(o->arena, mark);
}

/* Lookups alone are as quick to make again. Two calls could double the work at each level. */
static void choose_functions_to_remember(const optimiser *o)
{
    const rego_program *draft = o->draft;
    VECTOR_EACH(function, &draft->functions) {
        unsigned cost = 0;
        for (uint32_t i = function->start; i < function->end; i++) {
            const instruction *at = &draft->code.items[i];
            cost += at->op == OP_NEXT      ? WORTH_REMEMBERING
                    : at->op == OP_CALL    ? WORTH_REMEMBERING / 2
                    : at->op == OP_BUILTIN ? WORTH_REMEMBERING / 4
                                           : at->op == OP_EQUAL;
        }
        function->remember = function->arity <= RECENT_CALL_ARITY && cost >= WORTH_REMEMBERING;
        function->closed = o->functions[function - draft->functions.items].closed;
    }
}

static void find_indexable_functions(const optimiser *o)
{
    VECTOR_EACH(function, &o->draft->functions) {
        /* The planner has seen to it that `keys` reads the base document only in its scan. */
        function->indexable = function->serves_join;
        for (uint32_t i = function->start; function->indexable && i < function->end; i++) {
            const instruction *at = &o->draft->code.items[i];
            function->indexable = at->op == OP_BASE || is_closed(o, at);
        }
    }
}

static optimiser simplify(folder *f, rego_value known_input)
{
    rego_program *draft = f->draft;
    f->registers = arena_copy(f->arena, draft->constants.items, draft->constants.count, sizeof(rego_value));
    draft->operations = NULL;
    optimiser o = {
        .folder = f,
        .draft = draft,
        .arena = f->arena,
        .known_input = draft->replaces_input ? value_undefined() : known_input,
        .functions = ARENA_ZEROED(f->arena, function_facts, draft->functions.count),
        .holds_input = ARENA_ZEROED(f->arena, bool, draft->register_count),
        .gave_up = ARENA_ZEROED(f->arena, bool, draft->code.count),
        .writers = ARENA_ARRAY(f->arena, uint32_t, draft->register_count),
        .changed = true,
    };
    for (int round = 0; o.changed && round < MOST_ROUNDS; round++) {
        o.changed = false;
        fold_constants(&o);
        VERIFY_AFTER("folding", draft);
        remove_unreachable(&o);
        remove_unused(&o);
        VERIFY_AFTER("removing dead code", draft);
        classify_functions(&o);
    }
    return o;
}

static void share_work(optimiser *o)
{
    if (!draft_may_share_work(o->draft))
        return;
    do {
        VERIFY_AFTER("fusing loops", o->draft);
        if (reuse_answers(o->draft, o->arena))
            remove_unreachable(o);
        VERIFY_AFTER("reusing answers", o->draft);
    } while (fuse_loops(o->draft, o->arena));
    return_early(o);
    remove_unreachable(o);
    VERIFY_AFTER("returning early", o->draft);
}

void optimise_draft(folder *f, rego_value known_input, bool expands)
{
    optimiser o = simplify(f, known_input);
    /* Sharing comes first: a whole call is easier to recognise than the steps that it is inlined as. */
    for (int round = 0; expands; round++) {
        share_work(&o);
        if (round == MOST_EXPANSIONS)
            break;
        bool has_inlined = inline_and_unroll(f->draft, f->arena);
        VERIFY_AFTER("inlining", f->draft);
        if (!clone_functions(f->draft, f->arena) && !has_inlined)
            break;
        VERIFY_AFTER("cloning", f->draft);
        o = simplify(f, known_input);
    }
    choose_functions_to_remember(&o);
    find_indexable_functions(&o);
}
