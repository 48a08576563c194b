/* lint_loaded(): the errors of a policy set, placed and silenced as `portcullis lint` would. */
#include "engine/lint/lint.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#define POLICY(field, group, comment)                                               \
    "apiVersion: templates.gatekeeper.sh/v1\n"                                      \
    "kind: ConstraintTemplate\n"                                                    \
    "metadata: {name: rule}\n"                                                      \
    "spec:\n"                                                                       \
    "  crd: {spec: {names: {kind: Rule}}}\n"                                        \
    "  targets:\n"                                                                  \
    "    - target: admission.k8s.gatekeeper.sh\n"                                   \
    "      rego: |\n"                                                               \
    "        package rule\n"                                                        \
    "        violation[{\"msg\": \"no\"}] { input.review.object.spec." field " }\n" \
    "---\n"                                                                         \
    "apiVersion: constraints.gatekeeper.sh/v1beta1\n"                               \
    "kind: Rule\n"                                                                  \
    "metadata: {name: first}\n"                                                     \
    "spec:\n"                                                                       \
    "  match: {kinds: [{apiGroups: [\"" group "\"], kinds: [Pod]}]}" comment "\n"

static const struct {
    const char *name;
    const char *policy;
    bool file_is_gone;
    const char *want;
} cases[] = {
    {"a sound policy", POLICY("hostPID", "", ""), false, ""},
    {"a warning is left out", POLICY("containers[_].stdin", "", ""), false, ""},
    {"an error in the Rego", POLICY("hostPid", "", ""), true, "unknown-path 10:61 "},
    {"an error in a match", POLICY("hostPID", "core", ""), false, "impossible-match 16:32 "},
    {"with no file, it is at the document", POLICY("hostPID", "core", ""), true, "impossible-match 12:1 "},
    {"a comment in the YAML", POLICY("hostPID", "core", " # portcullis:ignore impossible-match"), false, ""},
    {"a comment in the Rego needs no file",
     POLICY("hostPid # portcullis:ignore unknown-path\n        ", "", ""), true, ""},
};

static void test_errors(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[] = P_tmpdir "/lint-XXXXXX.yaml";
        int file = mkstemps(path, (int)strlen(".yaml"));
        assert_true(file >= 0 && dprintf(file, "%s", cases[i].policy) > 0 && close(file) == 0);
        rego_diagnostics errors = {0};
        const policy_set *set = policy_load_files(&(const char *){path}, 1, NULL, NULL, &errors);
        assert_non_null(set);
        assert_true(!cases[i].file_is_gone || unlink(path) == 0);
        lint_loaded(set, &errors);
        assert_true(cases[i].file_is_gone || unlink(path) == 0);

        rego_buffer got = {.arena = &errors.arena};
        VECTOR_EACH(error, &errors.list)
            buffer_format(&got, "%s %u:%u ", error->code, error->location.line, error->location.column);
        if (!text_is(buffer_text(&got), cases[i].want))
            fail_msg("%s: wanted \"%s\", got \"%s\"", cases[i].name, cases[i].want, buffer_string(&got));
        diagnostics_free(&errors);
        policy_set_release(set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_errors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
