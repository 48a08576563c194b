/* An index may offer too many scopes, never too few: generated ones, against trying each. */
#include "engine/review/manifest.h"
#include "rego/formats/json.h"
#include "tests/support/policy_fixture.h"

#include <stdlib.h>

typedef struct {
    rego_arena *arena;
    unsigned seed;
} generator;

static unsigned pick(generator *random, unsigned count)
{
    return (unsigned)rand_r(&random->seed) % count;
}

static const char *pick_word(generator *random, const char *const *words)
{
    unsigned count = 1;
    while (words[count])
        count++;
    return words[pick(random, count)];
}

/* Some are longer than a stem may be, and a few longer than a name. */
static const char *make_name(generator *random)
{
    int padding = pick(random, 12) ? 0 : pick(random, 4) ? 70 : 300;
    const char *start = pick_word(random, WORDS("a", "b", "ab"));
    return arena_format(random->arena, "%s%.*d%s", start, padding, 0, pick_word(random, WORDS("", "a", "b")));
}

static const char *make_glob(generator *random)
{
    const char *start = pick(random, 4) ? "" : "*", *end = pick(random, 3) ? "" : "*";
    return pick(random, 20) ? arena_format(random->arena, "'%s%s%s'", start, make_name(random), end) : "'*'";
}

static const char *make_list(generator *random, const char *(*make)(generator *random), unsigned most)
{
    rego_buffer list = {.arena = random->arena};
    for (unsigned left = 1 + pick(random, most); left; left--)
        buffer_format(&list, "%s%s", list.length ? ", " : "", make(random));
    return buffer_string(&list);
}

static const char *make_value(generator *random)
{
    return pick_word(random, WORDS("a", "b", "ab", "''"));
}

static const char *make_term(generator *random)
{
    const char *key = pick_word(random, WORDS("p", "q", "r", NAMESPACE_NAME_LABEL));
    const char *test = pick_word(random, WORDS("In", "In", "In", "NotIn", "Exists", "DoesNotExist"));
    return arena_format(random->arena, "{key: %s, operator: %s, values: [%s]}", key, test,
                        strstr(test, "In") ? make_list(random, make_value, 2) : "");
}

static const char *make_match(generator *random)
{
    rego_buffer match = {.arena = random->arena};
    buffer_append_string(&match, "{kinds: [{apiGroups: ['*'], kinds: [Pod, Namespace, Node]}]");
    if (!pick(random, 2))
        buffer_format(&match, ", namespaces: [%s]", make_list(random, make_glob, pick(random, 5) ? 2 : 7));
    if (!pick(random, 6))
        buffer_format(&match, ", excludedNamespaces: [%s]", make_glob(random));
    if (!pick(random, 3))
        buffer_format(&match, ", labelSelector: {matchExpressions: [%s]}", make_list(random, make_term, 2));
    if (!pick(random, 3))
        buffer_format(&match, ", namespaceSelector: {matchExpressions: [%s]}",
                      make_list(random, make_term, 2));
    if (!pick(random, 4))
        buffer_format(&match, ", name: %s", make_glob(random));
    if (!pick(random, 5))
        buffer_append_string(&match, ", scope: Namespaced");
    buffer_append_byte(&match, '}');
    return buffer_string(&match);
}

static const char *make_filter(generator *random)
{
    const char *kind = pick_word(random, WORDS("Pod", "Pod", "Pod", "Namespace", "Node"));
    return arena_format(random->arena,
                        "{resources: {kinds: [%s], namespaceSelector: {matchExpressions: [%s]}}}", kind,
                        make_list(random, make_term, 2));
}

static const char *make_labels(generator *random)
{
    rego_buffer labels = {.arena = random->arena};
    for (const char *key = "pqr"; *key; key++)
        if (pick(random, 3))
            buffer_format(&labels, "%c: %s, ", *key, pick(random, 10) ? make_value(random) : "7");
    return arena_format(random->arena, "labels: {%s}", buffer_string(&labels));
}

static const char *make_object(generator *random, const char *kind, const char *home)
{
    const char *naming = pick(random, 4) ? "name" : "generateName", *name = make_name(random);
    return arena_format(
        random->arena,
        "{apiVersion: v1, kind: %s, metadata: {%s: %s, namespace: '%s', %s}, spec: {template: "
        "{metadata: {%s}}}}",
        kind, naming, name, home, make_labels(random), make_labels(random));
}

/* A stored object, a manifest with or without a namespace, or an UPDATE that may change the labels. */
static review_subject make_subject(generator *random)
{
    const char *kind = pick_word(random, WORDS("Pod", "Pod", "ReplicationController", "Namespace", "Node"));
    const char *home = *kind == 'N' || !pick(random, 10) ? "" : make_name(random);
    const char *object = make_object(random, kind, home);
    unsigned form = pick(random, 3);
    if (form == 1)
        return subject_of_manifest(random->arena, destination_new(random->arena, TEXT(""), value_undefined()),
                                   fixture_value(random->arena, object));
    if (form == 2)
        object = arena_format(random->arena,
                              REQUEST("operation: UPDATE, namespace: '%s', object: %s, oldObject: %s"), home,
                              object, make_object(random, kind, home));
    return fixture_subject(random->arena, object);
}

enum { RULE_COUNT = 150, KYVERNO_COUNT = 30, MUTATOR_COUNT = 40, EXEMPTION_COUNT = 40 };

/* A mutator adds a label of its own, or one that the selectors ask for. Some Namespaces are not known. */
static const char *make_policies(generator *random)
{
    rego_buffer text = {.arena = random->arena};
    buffer_append_string(&text, TEMPLATE(ALWAYS) CONSTRAINT(""));
    for (int i = 0; i < RULE_COUNT; i++)
        buffer_format(&text, CONSTRAINT_WITH("Rule", "name: c%d", "match: %s"), i, make_match(random));
    for (int i = 0; i < KYVERNO_COUNT; i++)
        buffer_format(
            &text,
            "---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: k%d}, spec: {rules: "
            "[{name: r, match: {any: [%s]}, validate: {message: never, deny: {}}}]}}\n",
            i, make_list(random, make_filter, 2));
    for (int i = 0; i < MUTATOR_COUNT; i++)
        buffer_format(
            &text,
            "---\n{apiVersion: mutations.gatekeeper.sh/v1, kind: AssignMetadata, metadata: {name: m%d}, "
            "spec: {location: metadata.labels.%s, parameters: {assign: {value: a}}, match: %s}}\n",
            i, i % 8 ? arena_format(random->arena, "m%d", i) : "r", make_match(random));
    for (int i = 0; i < EXEMPTION_COUNT; i++)
        buffer_format(
            &text,
            "---\n{apiVersion: portcullis.internal/v1, kind: Exemption, metadata: {name: e%d}, spec: "
            "{policies: [{kind: Rule, name: c}], owner: a, reason: b, expires: '2999-01-01T00:00:00Z', "
            "match: %s}}\n",
            i, make_match(random));
    for (const char *const *name = WORDS("a", "b", "ab", "ba", "aba"); *name; name++)
        buffer_format(&text, "---\n" OBJECT("v1", "Namespace", "name: %s, %s") "\n", *name,
                      make_labels(random));
    return buffer_string(&text);
}

static exemption_index *exemptions_of(const policy_set *set)
{
    size_t index = policy_set_rule_index(set, policy_set_rule(set, "Rule", "c"));
    return (exemption_index *)policy_set_exemptions(set, index);
}

/* The same set, which tries every scope. */
static const policy_set *without_indexes(rego_arena *arena, const char *policies)
{
    const policy_set *set = fixture_load_good(arena, policies).set;
    TABLE_EACH(entry, &set->kinds) {
        policy_kind *kind = entry->value;
        kind->rule_scopes = kind->mutator_scopes = NULL;
    }
    exemptions_of(set)->scopes = NULL;
    return set;
}

static const char *describe(rego_arena *arena, const review_verdict *verdict)
{
    rego_buffer text = {.arena = arena};
    VECTOR_EACH(finding, &verdict->findings)
        buffer_format(&text, "%s %.*s %s\n", finding->rule->name, TEXT_ARGUMENTS(finding->message),
                      finding->exemption ? finding->exemption->resource.name : "");
    VECTOR_EACH(failure, &verdict->failures)
        buffer_format(&text, "%s\n", mutation_describe_failure(arena, failure));
    if (verdict->mutation)
        VECTOR_EACH(step, &verdict->mutation->steps)
            buffer_format(&text, "%s in pass %u\n", step->mutator->resource.name, step->pass);
    return buffer_string(&text);
}

static void test_indexes_change_no_verdict(void **state)
{
    (void)state;
    size_t offered = 0, tried = 0;
    for (unsigned seed = 1; seed <= 12; seed++) {
        SCRATCH_ARENA(arena);
        generator random = {arena, seed};
        const char *policies = make_policies(&random);
        loaded_policies indexed = fixture_load_good(arena, policies);
        const policy_set *plain = without_indexes(arena, policies);
        const policy_kind *pods = policy_set_kind(indexed.set, TEXT("Pod"));
        assert_true(pods->tests_namespace_labels);
        assert_true(pods->rule_scopes && pods->mutator_scopes && exemptions_of(indexed.set)->scopes);
        for (int i = 0; i < 250; i++) {
            SCRATCH_ARENA(scratch);
            random.arena = scratch;
            review_subject subject = make_subject(&random);
            review_options options = {.mutates = pick(&random, 2), .invent_namespaces = pick(&random, 2)};
            review_verdict got = engine_review(indexed.set, indexed.inventory, scratch, &subject, &options);
            review_verdict wanted = engine_review(plain, indexed.inventory, scratch, &subject, &options);
            const char *row = json_encode(scratch, subject.review).bytes;
            assert_int_equal(fixture_compare(row, describe(scratch, &got), describe(scratch, &wanted)), 0);
            offered += got.outcomes.count;
            tried += wanted.outcomes.count;
        }
    }
    assert_true(offered < tried);
}

/* The digits of the tenant go between the three parts of a match. */
static void test_a_tenant_meets_only_its_own_rule(void **state)
{
    static const char *const matches[][3] = {
        {"namespaces: [t", "", "-apps]"},
        {"namespaces: ['t", "", "-*']"},
        {"namespaces: ['*", "", "-apps']"},
        {"namespaces: ['*", "", "*']"},
        {"name: 'web-", "", "*'"},
        {"labelSelector: {matchLabels: {all: a, tenant: t", "", "}}"},
        {"labelSelector: {matchExpressions: [{key: t", "", ", operator: Exists}]}"},
        {"namespaces: ['t*'], namespaceSelector: {matchLabels: {all: a, tenant: t", "", "}}"},
        {"namespaces: ['t", "*'], labelSelector: {matchLabels: {stage: s", "}}"},
    };
#define LABELS "labels: {all: a, tenant: t42, t42: '', stage: s2}"
    for (size_t i = 0; i < COUNT_OF(matches); i++) {
        rego_buffer text = {.arena = *state};
        buffer_append_string(
            &text, TEMPLATE(ALWAYS) "---\n" OBJECT("v1", "Namespace", "name: t42-apps, " LABELS) "\n");
        for (int tenant = 0; tenant < 100; tenant++)
            buffer_format(&text, CONSTRAINT_WITH("Rule", "name: t%d", "match: {%s%d%s%d%s}"), tenant,
                          matches[i][0], tenant / 10, matches[i][1], tenant % 10, matches[i][2]);
        loaded_policies loaded = fixture_load_good(*state, buffer_string(&text));
        review_subject subject = fixture_subject(*state, POD("name: web-42-x, namespace: t42-apps, " LABELS));
        review_verdict verdict =
            engine_review(loaded.set, loaded.inventory, *state, &subject, &(review_options){0});
        assert_string_equal(fixture_describe(*state, &verdict), "deny t42: no");
        assert_int_equal(verdict.outcomes.count, 1);
    }
}

static void test_each_of_many_kyverno_exceptions_covers_its_namespaces(void **state)
{
    rego_buffer text = {.arena = *state};
    buffer_append_string(
        &text, "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: k}, spec: {rules: "
               "[{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {deny: {}}}]}}\n");
    for (int i = 0; i < 20; i++)
        buffer_format(
            &text,
            "---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e%d, namespace: a}, "
            "spec: {exceptions: [{policyName: k, ruleNames: [r]}], match: {any: [{resources: {kinds: "
            "[Pod], namespaces: ['t%d%s']}}]}}}\n",
            i, i,
            i < 10   ? ""
            : i < 19 ? "-*"
                     : "?x");
    loaded_policies loaded = fixture_load_good(*state, buffer_string(&text));
    static const struct {
        const char *home;
        size_t violation_count;
    } cases[] = {{"t3", 0}, {"t3-a", 1}, {"t12-a", 0}, {"t12", 1}, {"t19-x", 0}, {"other", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        review_subject subject =
            fixture_subject(*state, arena_format(*state, POD("name: p, namespace: %s"), cases[i].home));
        review_verdict verdict = engine_review(loaded.set, NULL, *state, &subject, &(review_options){0});
        assert_int_equal(verdict.findings.count, cases[i].violation_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_indexes_change_no_verdict),
        cmocka_unit_test(test_a_tenant_meets_only_its_own_rule),
        cmocka_unit_test(test_each_of_many_kyverno_exceptions_covers_its_namespaces)};
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
