/* What a template reads, against each kind and version that it matches. A path that none of them has is for
 * paths.c and cel.c. */
#include "engine/lint/facts.h"

typedef struct {
    policy_linter *linter;
    const template_reads *reads;
} read_check;

/* A read that a shape lacks. It has no `read` if there is none. */
typedef struct {
    const field_read *read;
    const char *path;
} lacking_read;

static bool is_standard(const field_read *read)
{
    return words_include(WORDS("apiVersion", "kind", "metadata"), read->name);
}

static const field_read *find_read(const field_read *holder, const char *name)
{
    for (size_t i = 0; holder && i < holder->inner.count; i++)
        if (text_is(holder->inner.items[i].name, name))
            return &holder->inner.items[i];
    return NULL;
}

static bool step_into(value_shape holder, const field_read *read, value_shape *inner)
{
    if (!read->is_each)
        return shape_member(holder, read->name, inner);
    *inner = shape_item(holder);
    return shape_form_of(holder) != FORM_SCALAR;
}

/* Whether the shape has one of the paths to its end. */
static bool has_any(value_shape shape, const field_read *holder, bool is_resource)
{
    value_shape inner;
    VECTOR_EACH(read, &holder->inner)
        if (!(is_resource && is_standard(read)) && step_into(shape, read, &inner) &&
            (!read->inner.count || has_any(inner, read, false)))
            return true;
    return false;
}

static const char *extend_path(const read_check *check, const char *path, const field_read *read)
{
    return arena_format(check->linter->scratch, "%s%s%.*s", path, *path && !read->is_each ? "." : "",
                        TEXT_ARGUMENTS(read->is_each ? TEXT("[_]") : read->name));
}

/* The first read that `other` has and `shape` lacks. */
static lacking_read find_lacking(const read_check *check, value_shape shape, value_shape other,
                                 const field_read *holder, const char *path)
{
    value_shape inner, other_inner;
    VECTOR_EACH(read, &holder->inner) {
        if ((!*path && is_standard(read)) || !step_into(other, read, &other_inner))
            continue;
        const char *longer = extend_path(check, path, read);
        lacking_read found = step_into(shape, read, &inner)
                                 ? find_lacking(check, inner, other_inner, read, longer)
                                 : (lacking_read){read, longer};
        if (found.read)
            return found;
    }
    return (lacking_read){0};
}

static bool is_told_apart(const template_reads *reads, const known_kind *kind)
{
    return reads->tests_any_kind || texts_include(&reads->tested_kinds, kind->name);
}

static bool is_scale(const known_kind *kind)
{
    return text_is(kind->name, "Scale") && text_is(kind->group, "autoscaling");
}

static bool is_same_kind(const known_kind *left, const known_kind *right)
{
    return text_equal(left->name, right->name) && text_equal(left->group, right->group);
}

typedef VECTOR(const known_kind *) named_kinds;

/* The metadata, other than a name and a namespace, that the template reads; or NULL. */
static const field_read *find_metadata_read(const template_reads *reads)
{
    const field_read *metadata = find_read(&reads->object, "metadata");
    for (size_t i = 0; metadata && i < metadata->inner.count; i++)
        if (!words_include(WORDS("name", "namespace", "uid", "resourceVersion", "creationTimestamp"),
                           metadata->inner.items[i].name))
            return &metadata->inner.items[i];
    return NULL;
}

static void check_is_read(const read_check *check, const linted_constraint *linted, const named_kinds *named,
                          const known_kind *kind)
{
    const template_reads *reads = check->reads;
    if (is_scale(kind) || is_told_apart(reads, kind) ||
        (reads->has_several_rules && (reads->tested_kinds.count || find_metadata_read(reads))))
        return;
    const known_kind *served = NULL;
    VECTOR_EACH(other, named) {
        if (!has_any((*other)->shape, &reads->object, true))
            continue;
        if (is_same_kind(*other, kind))
            return;
        served = served || shape_form_of((*other)->shape) == FORM_ANY ? served : *other;
    }
    lacking_read lacking =
        served ? find_lacking(check, kind->shape, served->shape, &reads->object, "") : (lacking_read){0};
    if (!lacking.read)
        return;
    value_shape spec, inner;
    bool is_workload =
        text_is(served->name, "Pod") && shape_member(kind->shape, TEXT("spec"), &spec) &&
        (shape_member(spec, TEXT("template"), &inner) || shape_member(spec, TEXT("jobTemplate"), &inner));
    const char *fix =
        is_workload ? "match only Pods, and the workloads that make them are checked too" : NULL;
    linter_add(check->linter,
               LINT_WARNING(UNREAD_KIND, node_location(constraint_kind_node(linted, kind)), .fix = fix),
               "%.*s is matched, but has none of the fields that the template reads, such as %.*s's `%s`",
               TEXT_ARGUMENTS(kind->name), TEXT_ARGUMENTS(served->name), lacking.path);
}

/* A template that reads each version's own fields was written for both. */
static void check_versions(const read_check *check, const named_kinds *named, const known_kind *kind)
{
    const field_read *object = &check->reads->object;
    VECTOR_EACH(each, named) {
        const known_kind *other = *each;
        if (other == kind || !is_same_kind(other, kind) || shape_form_of(other->shape) == FORM_ANY)
            continue;
        lacking_read lacking = find_lacking(check, kind->shape, other->shape, object, "");
        if (lacking.read && !find_lacking(check, other->shape, kind->shape, object, "").read)
            linter_add(check->linter, LINT_WARNING(ONE_VERSION_ONLY, .span = lacking.read->span),
                       "%.*s has `%s` in %.*s/%.*s but not in %.*s/%.*s, and may be sent in either version",
                       TEXT_ARGUMENTS(kind->name), lacking.path, TEXT_ARGUMENTS(other->group),
                       TEXT_ARGUMENTS(other->version), TEXT_ARGUMENTS(kind->group),
                       TEXT_ARGUMENTS(kind->version));
    }
}

/* NULL if a Scale has all that the template reads. */
static const char *find_beyond_scale(const read_check *check)
{
    const field_read *metadata = find_metadata_read(check->reads);
    return metadata ? extend_path(check, "metadata", metadata)
                    : find_lacking(check, SHAPE("Scale"), SHAPE("any"), &check->reads->object, "").path;
}

static bool matches_scales(const rule_scope *scope)
{
    return scope_has_kind(scope, TEXT("autoscaling"), TEXT("Scale")) &&
           selector_selects(&scope->labels, value_undefined());
}

void lint_note_scales(policy_linter *linter, const rule_scope *scope)
{
    linter->limits_scales |=
        scope->kinds.count == 1 && scope->kinds.items[0].kinds.count == 1 && matches_scales(scope);
}

/* Matching Scale is enough only if the same constraint can judge one. */
static const char *advise_on_scale(const read_check *check, const rule_scope *scope, const known_kind *scale)
{
    const template_reads *reads = check->reads;
    const char *beyond = is_told_apart(reads, scale) ? NULL : find_beyond_scale(check);
    if (beyond || (reads->tested_kinds.count && !is_told_apart(reads, scale)))
        return arena_format(check->linter->arena,
                            "this template %s%s%s, so limit {apiGroups: [autoscaling], kinds: [Scale]} in "
                            "another, which reads only `spec.replicas`",
                            beyond ? "reads `" : "tests for other kinds", beyond ? beyond : "",
                            beyond ? "`, which a Scale lacks" : "");
    if (!selector_selects(&scope->labels, value_undefined()))
        return "a Scale has no labels, so match {apiGroups: [autoscaling], kinds: [Scale]} in a constraint "
               "that selects by name or namespace";
    return NULL;
}

static void check_scale_bypass(const read_check *check, const linted_constraint *linted,
                               const known_kind *scale)
{
    const rule_scope *scope = &linted->constraint->rule.scope;
    const document_node *match = constraint_match_node(linted), *kinds = node_field(match, "kinds");
    const char *advice = advise_on_scale(check, scope, scale);
    if (advice && check->linter->limits_scales)
        return;
    VECTOR_EACH(kind, &check->linter->kinds) {
        if (!(kind->traits & KIND_SCALES) || !scope_has_kind(scope, kind->group, kind->name))
            continue;
        linter_add(
            check->linter,
            LINT_WARNING(SCALE_BYPASS, node_key_location(kinds ? kinds : match), .fix = advice),
            "the template limits `spec.replicas`, but `kubectl scale` changes that of a %.*s through a "
            "Scale, which no constraint matches",
            TEXT_ARGUMENTS(kind->name));
        return;
    }
}

static void check_scales(const read_check *check)
{
    const template_reads *reads = check->reads;
    const known_kind *scale = known_kinds_find(
        &check->linter->kinds, (group_version_kind){.group = TEXT("autoscaling"), .kind = TEXT("Scale")});
    bool is_matched = false;
    VECTOR_EACH(each, &reads->linted->constraints) {
        if (!matches_scales(&each->constraint->rule.scope))
            continue;
        is_matched = true;
        const document_node *node = constraint_kind_node(each, scale);
        const char *beyond =
            node && !reads->tests_any_kind && !reads->tested_kinds.count ? find_beyond_scale(check) : NULL;
        if (beyond)
            linter_add(
                check->linter,
                LINT_WARNING(UNREAD_KIND, node_location(node),
                             .fix = "match Scale with another template, which reads only `spec.replicas`"),
                "Scale is matched, but has no `%s`, so every scale is judged as if that were missing",
                beyond);
    }
    if (reads->limits_replicas && !is_matched)
        VECTOR_EACH(each, &reads->linted->constraints)
            check_scale_bypass(check, each, scale);
}

void lint_kinds_read(policy_linter *linter, const template_reads *reads)
{
    read_check check = {linter, reads};
    VECTOR_EACH(each, &reads->linted->constraints) {
        named_kinds named = {0};
        VECTOR_EACH(kind, &linter->kinds)
            if (!(kind->traits & KIND_RETIRED) && constraint_kind_node(each, kind))
                VECTOR_PUSH(linter->scratch, &named, kind);
        VECTOR_EACH(kind, &named) {
            check_is_read(&check, each, &named, *kind);
            if (!reads->tests_version)
                check_versions(&check, &named, *kind);
        }
    }
    check_scales(&check);
}
