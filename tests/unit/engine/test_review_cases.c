/* Runs the cases in tests/cases/reviews, whose README describes them, at every enforcement point. */
#include "engine/review/manifest.h"
#include "tests/support/case_files.h"
#include "tests/support/policy_fixture.h"

#include <stdio.h>
#include <stdlib.h>

/* Who reviews. The last three share gator's point, but not all their ways: `gator` is `test --as-written`. */
typedef enum { AT_WEBHOOK, AT_AUDIT, AT_TEST, AT_GATOR, AT_VERIFY, REVIEWER_COUNT } reviewer;
static const char *const reviewer_names[REVIEWER_COUNT] = {"webhook", "audit", "test", "gator", "verify"};

/* Each setting is YAML or Rego, and NULL if it is not given. */
typedef struct {
    rego_text name;
    const char *rego, *target, *schema;
    const char *constraint, *annotations;
    const char *documents;
    const char *object, *old, *request;
    const char *flags;
} review_case;

static const struct {
    const char *key;
    size_t offset;
} settings[] = {
    {"rego:", offsetof(review_case, rego)},
    {"target:", offsetof(review_case, target)},
    {"schema:", offsetof(review_case, schema)},
    {"constraint:", offsetof(review_case, constraint)},
    {"annotations:", offsetof(review_case, annotations)},
    {"object:", offsetof(review_case, object)},
    {"old:", offsetof(review_case, old)},
    {"request:", offsetof(review_case, request)},
    {"flags:", offsetof(review_case, flags)},
};

typedef struct {
    review_case within;
    size_t line;
    const char *usual_answer;
    const char *answers[REVIEWER_COUNT];
} review_check;

typedef struct {
    const char *path;
    rego_arena *arena;
    case_lines lines;
    size_t next; /* The index of the next line, and so the number of the last that was taken. */
    VECTOR(review_check) checks;
} case_file;

static _Noreturn void refuse_line(const case_file *file, const char *why)
{
    (void)fprintf(stderr, "%s:%zu: %s\n", file->path, file->next, why);
    exit(EXIT_FAILURE);
}

/* The rest of the line and the indented lines after it. An empty value unsets the setting. */
static const char *take_value(case_file *file, rego_text rest, const char *joiner)
{
    rego_buffer value = {.arena = file->arena};
    (void)text_take_prefix(&rest, TEXT(" "));
    buffer_append(&value, rest);
    for (; file->next < file->lines.count; file->next++) {
        rego_text line = file->lines.items[file->next];
        if (!text_take_prefix(&line, TEXT("  ")))
            break;
        buffer_format(&value, "%s%.*s", value.length ? joiner : "", TEXT_ARGUMENTS(line));
    }
    return value.length ? buffer_string(&value) : NULL;
}

static void read_setting(case_file *file, rego_text line, review_case *current)
{
    if (text_take_prefix(&line, TEXT("document:"))) {
        const char *document = take_value(file, line, "\n");
        if (!document)
            refuse_line(file, "the document is empty");
        current->documents = arena_format(file->arena, "%s---\n%s\n", current->documents, document);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (text_take_prefix(&line, text_of(settings[i].key))) {
            *(const char **)((char *)current + settings[i].offset) = take_value(file, line, "\n");
            return;
        }
    }
    refuse_line(file, "this is no setting, answer or comment");
}

/* Takes "=> ANSWER", or "audit, test => ANSWER", into the check. */
static void read_answer(case_file *file, rego_text line, review_check *check)
{
    unsigned named = 0;
    for (unsigned i = 0; i < REVIEWER_COUNT; i++) {
        if (text_take_prefix(&line, text_of(reviewer_names[i]))) {
            named |= 1U << i;
            (void)(text_take_prefix(&line, TEXT(", ")) || text_take_prefix(&line, TEXT(" ")));
        }
    }
    if (!text_take_prefix(&line, TEXT("=>")))
        refuse_line(file, "before `=>` come only: webhook, audit, test, gator, verify, in that order");
    const char *answer = take_value(file, line, " ");
    if (!answer || (!named && check->usual_answer))
        refuse_line(file, "an answer is empty, or is given twice");
    if (!named)
        check->usual_answer = answer;
    for (unsigned i = 0; i < REVIEWER_COUNT; i++)
        if (named & 1U << i)
            check->answers[i] = answer;
}

static void read_cases(case_file *file)
{
    review_case defaults = {.documents = ""};
    review_case current = defaults;
    review_check *check = NULL; /* Answers on lines that follow each other make one check. */
    bool is_unchecked = false;
    while (file->next < file->lines.count) {
        rego_text line = file->lines.items[file->next++];
        if (!line.length || line.bytes[0] == '#')
            continue;
        if (text_take_prefix(&line, TEXT("== "))) {
            if (is_unchecked)
                refuse_line(file, "the case above does not end in an answer");
            current = defaults;
            current.name = line;
            check = NULL;
            is_unchecked = true;
        } else if (text_find(line, TEXT("=>"), 0) < text_find(line, TEXT(":"), 0)) {
            if (!check) {
                VECTOR_PUSH(file->arena, &file->checks,
                            (review_check){.within = current, .line = file->next});
                check = &file->checks.items[file->checks.count - 1];
            }
            read_answer(file, line, check);
            is_unchecked = false;
        } else {
            read_setting(file, line, current.name.length ? &current : &defaults);
            check = NULL;
            is_unchecked = current.name.length;
        }
    }
    if (is_unchecked || !file->checks.count)
        refuse_line(file, "the file does not end in an answer");
}

static rego_value value_or_empty(rego_arena *arena, const char *yaml)
{
    return fixture_value(arena, yaml ? yaml : "{}");
}

static const char *json_of(rego_arena *arena, const char *yaml)
{
    return json_encode(arena, value_or_empty(arena, yaml)).bytes;
}

/* The case's documents, after the template and the constraint that its shorthands stand for. */
static const char *policies_of(rego_arena *arena, const review_case *within)
{
    rego_buffer out = {.arena = arena};
    if (within->rego) {
        rego_text rego = text_of(arena_format(arena, "package p\n%s", within->rego));
        rego_value target = value_with(arena, value_or_empty(arena, within->target), VALUE_TEXT("target"),
                                       VALUE_TEXT("admission.k8s.gatekeeper.sh"));
        target = value_with(arena, target, VALUE_TEXT("rego"), value_string(rego));
        buffer_format(&out,
                      "---\n{apiVersion: templates.gatekeeper.sh/v1beta1, kind: ConstraintTemplate, "
                      "metadata: {name: rule}, spec: {crd: {spec: {names: {kind: Rule}, validation: %s}}, "
                      "targets: [%s]}}\n",
                      json_of(arena, within->schema), json_encode(arena, target).bytes);
    }
    if (within->constraint)
        buffer_format(&out,
                      "---\n{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Rule, "
                      "metadata: {name: c, annotations: %s}, spec: %s}\n",
                      json_of(arena, within->annotations), json_of(arena, within->constraint));
    buffer_append_string(&out, within->documents);
    return buffer_string(&out);
}

/* A case with neither `old` nor `request` has a plain object, which only the webhook gets as a request. */
static bool is_request(const review_case *within)
{
    return within->old || within->request;
}

static rego_value request_of(rego_arena *arena, const review_case *within)
{
    rego_value object = within->object ? fixture_value(arena, within->object) : value_null();
    if (!is_request(within))
        return subject_of_creation(arena, object, value_undefined(), TEXT("")).review;
    rego_value request =
        value_with(arena, value_or_empty(arena, within->request), VALUE_TEXT("object"), object);
    if (within->old)
        request = value_with(arena, request, VALUE_TEXT("oldObject"), fixture_value(arena, within->old));
    if (within->old && !value_is_defined(value_field(request, "operation")))
        request = value_with(arena, request, VALUE_TEXT("operation"), VALUE_TEXT("UPDATE"));
    return request;
}

static bool no_group(rego_text group)
{
    (void)group;
    return false;
}

/* Each reviewer gets the subject as it does in the programs: the webhook decodes it in part from an
 * AdmissionReview's bytes, the audit has a stored object with only what the policies read, and `test` has a
 * manifest. */
static const char *find_subject(rego_arena *arena, const policy_set *set, const review_case *within,
                                reviewer at, review_subject *subject)
{
    if (at != AT_WEBHOOK && !is_request(within)) {
        rego_value object = fixture_value(arena, within->object ? within->object : "{}");
        if (at == AT_TEST) {
            *subject =
                subject_of_manifest(arena, destination_new(arena, TEXT(""), value_undefined()), object);
            return NULL;
        }
        if (at == AT_AUDIT)
            object =
                paths_project(arena, policy_set_kind(set, object_type(object).kind)->object_paths, object);
        *subject = subject_of_object(arena, object);
        return NULL;
    }
    rego_value request = value_with(arena, request_of(arena, within), VALUE_TEXT("uid"), VALUE_TEXT("u"));
    if (at != AT_WEBHOOK)
        return subject_of_request(arena, request, true, subject);
    const char *body = arena_format(
        arena, "{\"apiVersion\": \"admission.k8s.io/v1\", \"kind\": \"AdmissionReview\", \"request\": %s}",
        json_encode(arena, request).bytes);
    admission_request decoded;
    const char *error = admission_decode(set, arena, text_of(body), no_group, &decoded);
    *subject = decoded.subject;
    return error;
}

static bool has_flag(const review_case *within, const char *flag)
{
    return within->flags && strstr(within->flags, flag);
}

static const char *answer_at(rego_arena *arena, loaded_policies loaded, const review_case *within,
                             reviewer at)
{
    review_subject subject;
    const char *error = find_subject(arena, loaded.set, within, at, &subject);
    if (error)
        return arena_format(arena, "refused: %s", error);
    review_options options = {
        .point = at == AT_WEBHOOK ? POINT_WEBHOOK
                 : at == AT_AUDIT ? POINT_AUDIT
                                  : POINT_GATOR,
        .extra_operations = has_flag(within, "--enable-delete-operations") ? OPERATION_DELETE : 0,
        .invent_namespaces = at == AT_TEST || at == AT_GATOR,
        .as_written = at >= AT_GATOR,
        .warns_of_workloads = at == AT_WEBHOOK,
        .unexpanded = at == AT_VERIFY && subject.is_request,
    };
    review_verdict verdict = engine_review(loaded.set, loaded.inventory, arena, &subject, &options);
    return fixture_describe(arena, &verdict);
}

static int compare_refusal(const char *name, const char *messages, rego_text wanted)
{
    if (text_take_prefix(&wanted, TEXT("refused: ")))
        return fixture_search(name, messages, wanted.bytes);
    return fixture_compare(name, messages, wanted.bytes);
}

static int run_check(rego_arena *arena, const char *path, const review_check *check)
{
    const review_case *within = &check->within;
    policy_load_options options = {.expand_workloads = has_flag(within, "--expand-workloads")};
    loaded_policies loaded = fixture_load(arena, policies_of(arena, within), &options);
    int failures = 0;
    for (reviewer at = 0; at < REVIEWER_COUNT; at++) {
        const char *name = arena_format(arena, "%s:%zu: %.*s, in %s", path, check->line,
                                        TEXT_ARGUMENTS(within->name), reviewer_names[at]);
        const char *wanted = check->answers[at] ? check->answers[at] : check->usual_answer;
        if (at == AT_AUDIT && is_request(within))
            failures += check->answers[at] ? fixture_compare(name, "no audit of a request", wanted) : 0;
        else if (!wanted)
            failures += fixture_compare(name, "a review", "an answer for it");
        else if (loaded.set)
            failures += fixture_compare(name, answer_at(arena, loaded, within, at), wanted);
        else
            failures += compare_refusal(name, loaded.messages, text_of(wanted));
    }
    return failures;
}

static void test_every_check_gets_its_answer(void **state)
{
    const case_file *file = *state;
    int failures = 0;
    VECTOR_EACH(check, &file->checks) {
        SCRATCH_ARENA(arena);
        failures += run_check(arena, file->path, check);
    }
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    static rego_arena arena;
    case_paths paths = case_files_find(&arena, "tests/cases/reviews/*.cases", argc, argv);
    case_tests tests = {0};
    VECTOR_EACH(path, &paths) {
        case_file *file = ARENA_NEW(&arena, case_file);
        *file = (case_file){.path = *path, .arena = &arena, .lines = case_file_read(&arena, *path)};
        read_cases(file);
        VECTOR_PUSH(&arena, &tests,
                    (struct CMUnitTest){*path, test_every_check_gets_its_answer, NULL, NULL, file});
    }
    int status = case_files_run(tests);
    arena_free(&arena);
    return status;
}
