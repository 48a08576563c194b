/* rego/vm/operation.h: instructions as the evaluator runs them.
 *
 * An instruction is laid out for the optimiser. Linking gives each an operation at the same index, with the
 * handler that suits its operands and all that the handler usually needs. For anything rare, the handler goes
 * back to the instruction. */
#ifndef REGO_VM_OPERATION_H
#define REGO_VM_OPERATION_H
#include "rego/vm/bytecode.h"

/* Each opcode has a handler of its name. These are for their usual cases. */
/* clang-format off */
#define SHORTCUTS(X) \
    X(SHORT_FIELD,  FIELD)   /* by a name of 4 to 7 bytes */ \
    X(MEDIUM_FIELD, FIELD)   /* by a name of 8 to FEW_BYTES */ \
    X(NEXT_ITEM,    NEXT)    /* whose key nothing reads */ \
    X(GATHER_KEYS,  NEXT)    /* all of the loop in {key | left[key]} */ \
    X(HELD,         DEFINED) /* with MODE_TEST */ \
    X(EQUAL_TEXT,   EQUAL)   /* left is the constant `text` */ \
    X(CLOSE_SET,    CLOSE) \
    X(SHARED_CALL,  CALL)    /* of a function that `is_shared`, on left */ \
    X(UNARY_CALL,   CALL)    /* of one that is not remembered, on left */ \
    X(UNARY,        BUILTIN) /* These three are for a builtin that needs no set-up. */ \
    X(BINARY,       BUILTIN) \
    X(TERNARY,      BUILTIN) \
    X(COUNT,        BUILTIN) \
    X(MINUS,        BUILTIN) \
    X(IS_KIND,      BUILTIN) /* is_string() and the like. From here on, false goes to `otherwise`. */ \
    X(UNEQUAL,      BUILTIN) \
    X(PREFIX,       BUILTIN) \
    X(SUFFIX,       BUILTIN) \
    X(BELOW,        BUILTIN) \
    X(AT_MOST,      BUILTIN)
/* clang-format on */

#define DECLARE_HANDLER(name, unused) RUN_##name,
typedef enum {
    RUN_UNLINKED, /* Only in a draft, whose operations are linked as they are reached. */
    OPCODES(DECLARE_HANDLER) SHORTCUTS(DECLARE_HANDLER) HANDLER_COUNT
} operation_handler;
#undef DECLARE_HANDLER

/* Registers are given by their offsets in bytes, and places by their distances from this one. */
struct vm_operation {
    uint8_t handler;
    uint8_t kind; /* Of IS_KIND. */
    uint32_t result;
    uint32_t left;
    int32_t otherwise;
    union {
        uint32_t right;
        uint32_t tag;  /* Of a field: see field_name. */
        uint32_t slot; /* Of `path`. */
        int32_t start; /* Of the function that it calls. */
    };
    union {
        uint32_t third;  /* Where NEXT puts the key, or a call its first argument; TERNARY's last operand. */
        uint32_t length; /* Of `text`. */
    };
    union {
        const char *text;
        const input_path *path;
        const builtin_site *site;
        const program_function *function;
    };
};

/* Fails the budget if offsets or distances would not fit. */
vm_operation *operations_allocate(const rego_program *program, rego_arena *arena, size_t count);

/* For a draft, which may yet change around the instruction. It borrows from the draft. */
vm_operation operation_link(const rego_program *program, size_t index);

/* The last step of making a program. */
void program_link(rego_program *program, rego_arena *scratch);
#endif
