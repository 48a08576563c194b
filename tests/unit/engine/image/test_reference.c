/* How an image's name is read. */
#include "engine/image/reference.h"
#include "tests/support/policy_fixture.h"

#define HALF "0123456789abcdef0123456789abcdef"
#define DIGEST "sha256:" HALF HALF
#define ON_HUB DOCKER_HUB_HOST " " DOCKER_HUB_LOGIN

/* The host, the login, the repository and the version; or how the error starts. */
static const struct {
    const char *name, *text, *want;
} cases[] = {
    {"a tag", "registry.example/a/b-c:v1.0", "registry.example registry.example a/b-c v1.0"},
    {"a port", "Mirror:5000/a:1", "mirror:5000 mirror:5000 a 1"},
    {"localhost", "localhost/a:1", "localhost localhost a 1"},
    {"IPv6", "[::1]:5000/a:1", "[::1]:5000 [::1]:5000 a 1"},
    {"a digest outranks a tag", "registry.example/a:1@" DIGEST,
     "registry.example registry.example a " DIGEST},
    {"no host", "team/policies:1", ON_HUB " team/policies 1"},
    {"no owner", "policies:1", ON_HUB " library/policies 1"},
    {"a lone name is no host", "my.policies:1", ON_HUB " library/my.policies 1"},
    {"the default registry by name", DOCKER_HUB_NAME "/policies@" DIGEST, ON_HUB " library/policies " DIGEST},
    {"no tag", "registry.example:5000/a", "add a :TAG"},
    {"an empty tag", "registry.example/a:", "the tag must"},
    {"a query in the tag", "registry.example/a:1?b", "the tag must"},
    {"a newline after the tag", "registry.example/a:1\n", "the tag must"},
    {"a short digest", "registry.example/a@sha256:" HALF, "the digest must"},
    {"a weak digest", "registry.example/a@md5:" HALF, "the digest must"},
    {"capitals", "registry.example/A:1", "the repository must"},
    {"dots", "registry.example/a/../b:1", "the repository must"},
    {"nothing", "", "the repository must"},
    {"a fragment in the host", "registry.example#.other.example/a:1", "the registry must"},
    {"a URL", "https://registry.example/a:1", "leave out the scheme"},
    {"a long name", "registry.example/" HALF HALF HALF HALF HALF HALF HALF HALF ":1", "the name is longer"},
};

static void test_references(void **state)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        image_reference read;
        const char *error = reference_parse(*state, text_of(cases[i].text), &read);
        const char *actual =
            error ? error
                  : arena_format(*state, "%s %s %s %s", read.host, read.login, read.repository, read.version);
        if (error ? !text_starts_with(text_of(error), text_of(cases[i].want))
                  : strcmp(actual, cases[i].want) != 0)
            fail_msg("%s: wanted %s, got %s", cases[i].name, cases[i].want, actual);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_references)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
