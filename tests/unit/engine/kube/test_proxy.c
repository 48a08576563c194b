/* The proxy that each environment gives. */
#include "engine/kube/proxy.h"
#include "tests/support/policy_fixture.h"

#include <stdlib.h>

#define PROXY "http://proxy.test:3128"
#define NAMED "api.corp.test"
#define DIRECT ""

static void set_only(const char *name, const char *value)
{
    static const char *const names[] = {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy",
                                        "ALL_PROXY",   "NO_PROXY",    "no_proxy"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(unsetenv(names[i]), 0);
    assert_int_equal(setenv(name, value, 1), 0);
}

static void test_hosts_that_go_direct(void **state)
{
    static const char *const cases[][3] = {
        {"", NAMED, PROXY},
        {"*", NAMED, DIRECT},
        {"corp.test", NAMED, DIRECT},
        {"orp.test", NAMED, PROXY},
        {"other, *.CORP.test", NAMED, DIRECT},
        {".corp.test", NAMED, DIRECT},
        {"." NAMED, NAMED, PROXY},
        {NAMED ":6443", NAMED, DIRECT},
        {NAMED ":443", NAMED, PROXY},
        {"192.0.2.0/25", "192.0.2.127", DIRECT},
        {"192.0.2.0/25", "192.0.2.128", PROXY},
        {"192.0.2.0/33", "192.0.2.0", PROXY},
        {"192.0.2.1:6443", "192.0.2.1", DIRECT},
        {"2.1", "192.0.2.1", PROXY},
        {"2001:db8::/32", "[2001:db8::1]", DIRECT},
        {"[2001:db8::1]:6443", "[2001:db8::1]", DIRECT},
        {"2001:db8::2", "[2001:db8::1]", PROXY},
        {"", "localhost", DIRECT},
        {"", "127.1.2.3", DIRECT},
        {"", "[::1]", DIRECT},
    };
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_only("NO_PROXY", cases[i][0]);
        assert_int_equal(setenv("HTTPS_PROXY", PROXY, 1), 0);
        failures += fixture_compare(
            cases[i][0], proxy_choose(*state, (server_address){"https", cases[i][1], "6443"}, NULL),
            cases[i][2]);
    }
    assert_int_equal(failures, 0);
}

static void test_which_proxy(void **state)
{
    static const char *const cases[][3] = {
        {"https_proxy", PROXY, PROXY},
        {"ALL_PROXY", PROXY, DIRECT},
        {"HTTP_PROXY", PROXY, DIRECT},
        {"HTTPS_PROXY", "proxy.test:3128", PROXY},
        {"HTTPS_PROXY", "http://me:secret@proxy.test/", "http://me:secret@proxy.test:80"},
        {"HTTPS_PROXY", "https://proxy.test", "https://proxy.test"},
        {"HTTPS_PROXY", "socks5://proxy.test:1080", "socks5h://proxy.test:1080"},
    };
    server_address server = {"https", NAMED, "6443"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_only(cases[i][0], cases[i][1]);
        assert_string_equal(proxy_choose(*state, server, NULL), cases[i][2]);
    }
    set_only("NO_PROXY", "*");
    assert_string_equal(proxy_choose(*state, server, PROXY), PROXY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_hosts_that_go_direct),
                                       cmocka_unit_test(test_which_proxy)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
