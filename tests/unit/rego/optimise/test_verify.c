/* The bytecode verifier passes what the compiler makes, and finds each sort of damage to it. */
#include "rego/optimise/draft.h"
#include "tests/support/program_fixture.h"
#include "tests/support/values.h"

static instruction *find(rego_program *program, opcode op)
{
    VECTOR_EACH(at, &program->code)
        if (at->op == op)
            return at;
    fail_msg("the program has no instruction %d", op);
    return program->code.items;
}

static void jump_out(rego_program *program)
{
    find(program, OP_CALL)->otherwise = (uint32_t)program->code.count;
}

static void jump_past_a_write(rego_program *program)
{
    instruction *call = find(program, OP_CALL);
    call->otherwise = (uint32_t)(call - program->code.items) + 1;
}

static void run_off_the_end(rego_program *program)
{
    for (uint32_t i = program->functions.items[0].start; i < program->functions.items[0].end; i++)
        if (instruction_is(&program->code.items[i], OP_ENDS))
            program->code.items[i] = (instruction){.op = OP_NOTHING};
}

static void name_no_register(rego_program *program)
{
    find(program, OP_NEXT)->left = (register_id)program->register_count;
}

static void lose_a_write(rego_program *program)
{
    find(program, OP_OPEN)->op = OP_NOTHING;
}

static void write_a_constant(rego_program *program)
{
    find(program, OP_INPUT)->result = 0;
}

static void write_twice(rego_program *program)
{
    find(program, OP_INPUT)->result = find(program, OP_OPEN)->result;
}

static void drop_an_argument(rego_program *program)
{
    find(program, OP_CALL)->right--;
}

static void overrun_the_operands(rego_program *program)
{
    find(program, OP_CALL)->left = (register_id)program->operands.count;
}

static void test_damage_is_found(void **state)
{
    (void)state;
    static const struct {
        void (*damage)(rego_program *program);
        const char *fault;
    } cases[] = {
        {jump_out, "it jumps out of its function"},
        {jump_past_a_write, "it reads a register that may not have been written"},
        {run_off_the_end, "it runs off the end of its function"},
        {name_no_register, "it names no register"},
        {lose_a_write, "it reads a register that its function never writes"},
        {write_a_constant, "it writes a constant"},
        {write_twice, "it writes a register that another instruction writes too"},
        {drop_an_argument, "it passes the wrong number of arguments"},
        {overrun_the_operands, "its operands are not within the list"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_program *program =
            compile_rules(&test_arena, "f(x) = y { y := x.b }\nr[y] { y := f(input.a[_]) }");
        uint32_t at;
        assert_null(program_find_fault(program, &at));
        cases[i].damage(program);
        const char *fault = program_find_fault(program, &at);
        rego_program_free(program);
        assert_string_equal(fault ? fault : "nothing", cases[i].fault);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damage_is_found)};
    return cmocka_run_group_tests(tests, values_set_up, values_tear_down);
}
