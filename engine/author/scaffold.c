#include "engine/author/scaffold.h"

#include "engine/object/object.h"

#include <ctype.h>

/* Kubernetes allows 63 bytes, also for the kind with "List" after it. */
enum { LONGEST_KIND = 59 };

/* In these, @Kind@ stands for the kind and @name@ for the same in lower case. */
static const char template_text[] =
    "apiVersion: templates.gatekeeper.sh/v1\n"
    "kind: ConstraintTemplate\n"
    "metadata:\n"
    "  name: @name@ # The kind, in lower case.\n"
    "  annotations:\n"
    "    description: Requires each of a list of labels.\n"
    "spec:\n"
    "  crd:\n"
    "    spec:\n"
    "      names:\n"
    "        kind: @Kind@\n"
    "      validation:\n"
    "        # What a constraint may give as spec.parameters, and the Rego reads as input.parameters.\n"
    "        openAPIV3Schema:\n"
    "          type: object\n"
    "          required: [labels]\n"
    "          properties:\n"
    "            labels:\n"
    "              description: The keys of the labels that an object must have.\n"
    "              type: array\n"
    "              items:\n"
    "                type: string\n"
    "  targets:\n"
    "    - target: admission.k8s.gatekeeper.sh\n"
    "      code:\n"
    "        - engine: Rego\n"
    "          source:\n"
    "            version: v1\n"
    "            rego: |\n"
    "              package @name@\n"
    "\n"
    "              # An object is in violation for each way in which all of these lines hold.\n"
    "              violation contains {\"msg\": msg} if {\n"
    "                some label in input.parameters.labels\n"
    "                not input.review.object.metadata.labels[label]\n"
    "                msg := sprintf(\"add the label %q\", [label])\n"
    "              }\n";

static const char constraint_text[] =
    "apiVersion: constraints.gatekeeper.sh/v1beta1\n"
    "kind: @Kind@\n"
    "metadata:\n"
    "  name: @name@\n"
    "spec:\n"
    "  enforcementAction: deny # Or warn, or dryrun.\n"
    "  match:\n"
    "    kinds:\n"
    "      - apiGroups: [\"\"] # Pods are in the core group, which has no name.\n"
    "        kinds: [Pod]\n"
    "  parameters:\n"
    "    labels: [owner]\n";

static const char allowed_text[] = "apiVersion: v1\n"
                                   "kind: Pod\n"
                                   "metadata:\n"
                                   "  name: allowed\n"
                                   "  namespace: default\n"
                                   "  labels:\n"
                                   "    owner: shop\n"
                                   "spec:\n"
                                   "  containers:\n"
                                   "    - name: web\n"
                                   "      image: registry.example.com/web:1.0\n";

static const char denied_text[] = "apiVersion: v1\n"
                                  "kind: Pod\n"
                                  "metadata:\n"
                                  "  name: denied\n"
                                  "  namespace: default\n"
                                  "spec:\n"
                                  "  containers:\n"
                                  "    - name: web\n"
                                  "      image: registry.example.com/web:1.0\n";

static const char suite_text[] = "apiVersion: test.gatekeeper.sh/v1alpha1\n"
                                 "kind: Suite\n"
                                 "metadata:\n"
                                 "  name: @name@\n"
                                 "tests:\n"
                                 "  - name: @name@\n"
                                 "    template: template.yaml\n"
                                 "    constraint: constraint.yaml\n"
                                 "    cases:\n"
                                 "      - name: allowed\n"
                                 "        object: samples/allowed.yaml\n"
                                 "        assertions:\n"
                                 "          - violations: no\n"
                                 "      - name: denied\n"
                                 "        object: samples/denied.yaml\n"
                                 "        assertions:\n"
                                 "          - violations: 1\n"
                                 "            message: add the label \"owner\"\n";

static const struct {
    const char *path;
    const char *text;
} patterns[] = {
    {"template.yaml", template_text},
    {"constraint.yaml", constraint_text},
    {"samples/allowed.yaml", allowed_text},
    {"samples/denied.yaml", denied_text},
    {"suite.yaml", suite_text},
};

/* What YAML would not read as a string, or Rego as the name of a package. */
static const char *const reserved_names[] = {"y",     "n",     "yes",     "no",      "on",       "off",
                                             "true",  "false", "null",    "as",      "contains", "data",
                                             "else",  "every", "if",      "default", "in",       "import",
                                             "input", "not",   "package", "some",    "with",     NULL};

const char *scaffold_name(rego_arena *arena, const char *kind)
{
    return text_lower(arena, text_of(kind)).bytes;
}

const char *scaffold_check_kind(rego_arena *arena, const char *kind)
{
    size_t length = 0;
    while (isalnum((unsigned char)kind[length]))
        length++;
    if (kind[length] || !isupper((unsigned char)kind[0]))
        return "write letters and digits that start with a capital, as in RequiredOwner";
    if (length > LONGEST_KIND)
        return arena_format(arena, "Kubernetes takes at most %d characters", LONGEST_KIND);
    if (words_include(reserved_names, text_of(scaffold_name(arena, kind))))
        return "YAML or Rego reserves that word";
    return NULL;
}

static rego_text fill_in(rego_arena *arena, const char *pattern, const char *kind)
{
    rego_buffer out = {.arena = arena};
    for (const char *mark; (mark = strchr(pattern, '@')); pattern = mark + strlen("@Kind@")) {
        buffer_append(&out, (rego_text){pattern, (size_t)(mark - pattern)});
        buffer_append_string(&out, mark[1] == 'K' ? kind : scaffold_name(arena, kind));
    }
    buffer_append_string(&out, pattern);
    return buffer_text(&out);
}

scaffold_files scaffold_make(rego_arena *arena, const char *kind, const char *folder)
{
    const char *separator = text_ends_with(text_of(folder), TEXT("/")) ? "" : "/";
    scaffold_files files = {0};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        VECTOR_PUSH(arena, &files,
                    {arena_format(arena, "%s%s%s", folder, separator, patterns[i].path),
                     fill_in(arena, patterns[i].text, kind)});
    return files;
}
