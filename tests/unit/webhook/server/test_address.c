/* The addresses that flags give to listen on. */
#include "webhook/server/http/address.h"

#include <setjmp.h>

#include <cmocka.h>

static void test_addresses(void **state)
{
    (void)state;
    static const struct {
        const char *text, *want;
    } cases[] = {
        {":9090", " 9090"},           {"localhost:0", "localhost 0"},
        {"[::1]:65535", "::1 65535"}, {"9090", "refused"},
        {"localhost:", "refused"},    {":65536", "refused"},
        {":-1", "refused"},           {":99999999999999999999999", "refused"},
    };
    rego_arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        listen_address address;
        bool parsed = address_parse(&arena, cases[i].text, &address);
        assert_string_equal(parsed ? arena_format(&arena, "%s %u", address.host, address.port) : "refused",
                            cases[i].want);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
