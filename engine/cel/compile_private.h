/* engine/cel/compile_private.h: one expression on its way through the compiler's passes. */
#ifndef ENGINE_CEL_COMPILE_PRIVATE_H
#define ENGINE_CEL_COMPILE_PRIVATE_H
#include "engine/cel/cel.h"

typedef struct {
    cel_program *program;
    rego_arena *arena;   /* The program's. */
    rego_arena *scratch; /* Ends with the compilation. */
    cel_source source;
    cel_problem problem;
} cel_compiler;

/* Records the problem, and leaves the compilation: the first one is the only one. */
_Noreturn void compile_fail(cel_compiler *compiler, uint32_t offset, const char *format, ...)
    PRINTF_LIKE(3, 4);

cel_node *compile_parse(cel_compiler *compiler);

/* Resolves names and overloads, and gives each node its type. */
void compile_check(cel_compiler *compiler, cel_node *tree);

/* Each fails the compilation if the name is one that only Kyverno has, and otherwise returns. */
void compile_refuse_unsupported_name(cel_compiler *compiler, rego_text name, uint32_t place);
void compile_refuse_unsupported_function(cel_compiler *compiler, rego_text name, uint32_t place);

/* Refuses the literals that Kubernetes does, though their types fit. */
void compile_validate(cel_compiler *compiler, const cel_node *tree);

/* Makes the constants that Kubernetes makes, and sets each node's cost. */
void compile_prepare(cel_compiler *compiler, cel_node *tree);

/* The name of an input, and its type. */
extern const cel_field cel_inputs[CEL_INPUT_COUNT];

/* As bits: those that the source asks for, and that its environment has. */
unsigned compile_visible_inputs(const cel_compiler *compiler);
#endif
