/* rego/optimise/draft.h: the passes from lowered bytecode to a finished program.
 *
 *   optimise.c     constant folding (with fold.c) and dead-code elimination; it drives the next four
 *   inline.c       inlining and loop unrolling
 *   clone.c        copies of functions, for calls with constant arguments
 *   reuse.c        common-subexpression elimination and jump threading
 *   fuse.c         loop fusion
 *   prepare.c      compiles patterns and formats ahead of time
 *   reads.c        works out which parts of `input` and `data` the program can read
 *   fingerprint.c  lets programs recognise the functions and the joins that they have in common
 *   repeats.c      recalls the results of lookups and calls that ways have parted and met since
 *   input_paths.c  names the paths of `input`, which programs then follow once between them
 *   emit.c         packs the draft into the program's own memory
 *   verify.c       checks the result of each pass, in builds that have assertions
 *
 * A draft is a rego_program in scratch memory, with an entry in `constants` for every register. All of this
 * runs inside budget_run(). */
#ifndef REGO_OPTIMISE_DRAFT_H
#define REGO_OPTIMISE_DRAFT_H
#include "rego/vm/bytecode.h"

static inline bool draft_is_constant(const rego_program *draft, register_id id)
{
    return id < draft->constants.count && value_is_defined(draft->constants.items[id]);
}

/* Whether either may stand for the other, as 1 may not for 1.0. */
static inline bool draft_same_constant(rego_value left, rego_value right)
{
    return left.kind == VALUE_STRING ? value_equal(left, right) : value_identical(left, right);
}

/* A draft with the same meaning as a finished program, which must not have been tuned. */
rego_program draft_of(const rego_program *program, rego_arena *scratch);

/* `constant` is undefined for a register that is none. */
register_id draft_add_register(rego_program *draft, rego_arena *arena, rego_value constant);

/* Turns the jumps of code that has just been written from labels into the instructions that they are at. */
void draft_resolve_labels(rego_program *draft, const uint32_t *labels);

#define NO_WRITER UINT32_MAX
#define MANY_WRITERS (UINT32_MAX - 1)

/* Sets, for each register, the instruction that writes it. */
void draft_find_writers(const rego_program *draft, uint32_t *writers);

/* For each register, where the code that reads it ends; 0 if there is none. */
uint32_t *draft_find_uses(const rego_program *draft, rego_arena *arena);

/* Whether work may be done once or in another order: prints must keep their order and repeats, and under
 * `with` one lookup has several values. */
bool draft_may_share_work(const rego_program *draft);

/* A renaming of registers that changes none, and the means to apply one. */
register_id *draft_identity(const rego_program *draft, rego_arena *arena);
void draft_rename(rego_program *draft, rego_arena *arena, instruction *at, const register_id *renamed);

/* Runs parts of a draft on the evaluator itself, so that folding has no semantics of its own to get wrong. */
typedef struct {
    rego_program *draft;
    rego_arena *arena;
    rego_arena *run_arena; /* Emptied after each run. */
    rego_value *registers; /* The optimiser keeps the draft's constants in it; the rest is scratch. */
    unsigned overruns;
    size_t bytes_kept;
} folder;

typedef enum { FOLD_GAVE_UP, FOLD_FAILED, FOLD_HELD } fold_outcome;

/* fold.c */
folder folder_start(rego_program *draft, rego_arena *arena);

/* Runs one instruction, whose operands must be in `registers`. `*result` gets what it wrote, if anything. */
fold_outcome fold_instruction(folder *f, uint32_t at, rego_value *result);

/* Runs from an OPEN to its CLOSE. */
fold_outcome fold_comprehension(folder *f, uint32_t open, uint32_t close, rego_value *result);

/* `known_input` is undefined, or an object whose members every input has. Expanding pays only for a
 * program that will run many times. */
void optimise_draft(folder *f, rego_value known_input, bool expands);

/* What it prepares lives in `lasting`. */
void prepare_builtins(folder *f, rego_arena *lasting);

/* Each returns whether it changed anything. The last two must not meet `print` or `with`. */
bool inline_and_unroll(rego_program *draft, rego_arena *arena);
bool clone_functions(rego_program *draft, rego_arena *arena);
bool reuse_answers(rego_program *draft, rego_arena *arena);
bool fuse_loops(rego_program *draft, rego_arena *arena);

/* Sets the paths of `program`, in its arena. */
void find_reads(const rego_program *draft, rego_arena *scratch, rego_program *program);

void fingerprint_functions(rego_program *draft, rego_arena *arena);

/* The passes above cannot read the output of these two. The second must not meet `print` or `with`. */
void name_input_paths(rego_program *draft, rego_arena *arena, rego_arena *lasting);
void recall_repeats(rego_program *draft, rego_arena *arena);

void emit_program(const rego_program *draft, rego_arena *scratch, rego_program *program);
void list_joins(rego_program *program, rego_arena *scratch);

/* For a draft or a finished program. NULL if it is sound; otherwise what is wrong with the instruction
 * `*at`. */
const char *program_find_fault(const rego_program *program, uint32_t *at);

/* Aborts, with a listing, unless it is sound. */
void program_require_sound(const rego_program *program, const char *pass);

#ifdef NDEBUG
#define VERIFY_AFTER(pass, program) ((void)0)
#else
#define VERIFY_AFTER(pass, program) program_require_sound(program, pass)
#endif
#endif
