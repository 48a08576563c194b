/* engine/jmespath/numbers_private.h: JMESPath's numbers. Integers are exact at any size, and the rest are
 * doubles. Results live in the arena. */
#ifndef ENGINE_JMESPATH_NUMBERS_PRIVATE_H
#define ENGINE_JMESPATH_NUMBERS_PRIVATE_H
#include "rego/library/big_number.h"
#include "rego/runtime.h"

typedef enum {
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_MODULO,
} jmespath_operation;

/* An integer if it is whole. Undefined unless it is finite. */
rego_value jmespath_number_of_double(rego_arena *arena, double number);

/* The same value with each number as Kyverno prints it: 1.0 as 1, and 1.50 as 1.5. Marks stay. */
rego_value jmespath_respell_numbers(rego_arena *arena, rego_value value);

/* A string's own text, or the JSON of anything else. */
rego_text jmespath_text_of(rego_arena *arena, rego_value value);

/* NULL unless the number is exactly an integer. */
mpz_ptr jmespath_integer_of(rego_arena *arena, rego_value number);

/* A number as a count: without its fraction, and held to what fits. */
int64_t jmespath_count_of(rego_arena *arena, rego_value number);

/* Exact if it is whole. The divisor is not zero. Undefined if it is out of range, as is the next. */
rego_value jmespath_ratio(rego_arena *arena, mpz_srcptr dividend, mpz_srcptr divisor);

/* A divisor is not zero, and the operands of a modulo are integers. */
rego_value jmespath_calculate(rego_arena *arena, jmespath_operation operation, rego_value left,
                              rego_value right);
#endif
