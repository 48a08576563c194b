/* What each violation needs of an Exemption. */
#include "engine/audit/relatives.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/object/owner.h"
#include "engine/object/workloads.h"
#include "engine/rollout/drafts_private.h"

/* Labels that say what a workload is. Others, such as its version, would end the exemption at a rollout. */
static const char *const identifying_labels[] = {"app", "k8s-app", "app.kubernetes.io/name",
                                                 "app.kubernetes.io/instance", "app.kubernetes.io/component"};

typedef struct {
    rego_arena arena;
    need_vector needs;
    exemption_drafts totals;
} draft_worker;

typedef struct {
    const draft_options *options;
    enforcement_point point;
    draft_worker *workers;
} draft_pass;

bool drafts_select(rego_text wanted, const policy_rule *rule)
{
    size_t length = strlen(rule->kind);
    if (wanted.length > length && wanted.bytes[length] == '/' &&
        text_equal_ignoring_case(text_slice(wanted, 0, length), text_of(rule->kind)))
        wanted = text_slice(wanted, length + 1, wanted.length);
    return text_is(wanted, rule->name) || text_equal(wanted, rule->owner->key) ||
           text_is(wanted, rule->owner->name);
}

/* The built-in workload whose controller makes the object and names it. Empty if there is none. */
static object_owner find_maker(rego_value object)
{
    object_owner owner = owner_of(object);
    report_object owned = {.owner_kind = owner.kind, .owner_name = owner.name};
    relatives_guess_top(&owned);
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        if (text_is(owned.top_kind, workload_kinds[i].kind))
            return (object_owner){owned.top_kind, owned.top_name};
    return (object_owner){0};
}

static bool is_called(rego_arena *arena, rego_text wanted, rego_text home, object_owner object)
{
    size_t slash = text_find(wanted, TEXT("/"), 0);
    if (slash == TEXT_NOT_FOUND || !text_equal_ignoring_case(text_slice(wanted, 0, slash), object.kind))
        return false;
    rego_text name = text_slice(wanted, slash + 1, wanted.length);
    return text_equal(name, object.name) ||
           text_is(name, arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(home), TEXT_ARGUMENTS(object.name)));
}

static bool wants_object(const draft_options *options, const source_object *object)
{
    const review_subject *subject = &object->subject;
    VECTOR_EACH(wanted, &options->objects)
        if (is_called(object->scratch, *wanted, subject->namespace_name,
                      (object_owner){subject->type.kind, subject->name}) ||
            is_called(object->scratch, *wanted, subject->namespace_name, find_maker(subject->object)))
            return true;
    return !options->objects.count;
}

/* An audit's violations are found first, and then those of the rules that only a request meets. */
static bool wants_rule(const draft_options *options, enforcement_point point, const policy_rule *rule)
{
    if (point != POINT_AUDIT &&
        (!rule->actions[point] || rule->actions[point] == rule->actions[POINT_AUDIT] ||
         (rule->actions[POINT_AUDIT] & options->actions) ||
         !scope_has_operation(&rule->scope, OPERATION_CREATE | OPERATION_UPDATE, 0)))
        return false;
    VECTOR_EACH(wanted, &options->policies)
        if (drafts_select(*wanted, rule))
            return true;
    return !options->policies.count;
}

/* The name under which the finding's rule was written; empty if its policy has no named rules. */
static rego_text written_rule(rego_arena *arena, const review_finding *finding)
{
    const policy_resource *owner = finding->rule->owner;
    rego_text own = rule_part(finding->rule), form = value_text_at(finding->details, "rule");
    rego_value rules = kyverno_policy_of(owner) ? value_at(owner->object, "spec.rules") : value_undefined();
    for (size_t i = 0; !own.length && i < value_count(rules); i++) {
        rego_text name = value_text_at(value_item_at(rules, i), "name");
        if (text_equal(form, name) || text_equal(form, autogen_name(arena, name, false)) ||
            text_equal(form, autogen_name(arena, name, true)))
            own = name;
    }
    return own;
}

static rego_value name_policy(rego_arena *arena, const review_finding *finding, rego_text home)
{
    const policy_resource *owner = finding->rule->owner;
    rego_text rule = written_rule(arena, finding);
    rego_value item = object_with(arena, value_undefined(), "kind", value_string(text_of(owner->kind_name)));
    item = object_with(arena, item, "name", value_string(text_of(owner->name)));
    if (owner->kind->is_namespaced)
        item = object_with(arena, item, "namespace", value_string(home));
    return rule.length ? object_with(arena, item, "rule", value_string(rule)) : item;
}

static rego_value identify(rego_arena *arena, rego_value object)
{
    rego_value labels = value_at(object, "metadata.labels"), kept = value_empty(VALUE_OBJECT);
    for (size_t i = 0; i < COUNT_OF(identifying_labels); i++) {
        rego_value value = value_field(labels, identifying_labels[i]);
        if (value.kind == VALUE_STRING && is_label_value(value_text(value)))
            kept = value_with(arena, kept, value_string(text_of(identifying_labels[i])), value);
    }
    return value_is_defined(object) ? kept : value_undefined();
}

static rego_text open_ended(rego_arena *arena, rego_text stem, const char *separator)
{
    rego_text whole = text_of(arena_format(arena, "%.*s%s", TEXT_ARGUMENTS(stem), separator));
    return text_of(arena_format(arena, "%.*s*", TEXT_ARGUMENTS(exemption_generated_stem(whole))));
}

static void add_need(draft_worker *worker, draft_need need)
{
    rego_arena *arena = &worker->arena;
    VECTOR_PUSH(arena, &worker->needs,
                {text_copy(arena, need.namespace_name), text_copy(arena, need.name),
                 text_copy(arena, need.group), text_copy(arena, need.kind), value_copy(arena, need.policy),
                 value_copy(arena, need.labels)});
}

/* What autogen finds in a workload, the same rule will find in all that its controller makes. */
static void add_offspring(draft_worker *worker, const source_object *object, const review_finding *finding,
                          draft_need need)
{
    const workload_kind *workload = workload_find(object->subject.type);
    rego_text form = value_text_at(finding->details, "rule");
    if (!workload || !kyverno_policy_of(finding->rule->owner) || !rule_is_about_pods(finding->rule) ||
        (form.length && !text_starts_with(form, TEXT("autogen-"))))
        return;
    rego_value pod = value_at(object->subject.object, workload->pod_path);
    need.labels =
        value_count(value_at(pod, "metadata.labels")) ? identify(object->scratch, pod) : value_undefined();
    need.group = TEXT("");
    need.kind = TEXT("Pod");
    add_need(worker, need);
    need.group = text_of(workload->group);
    need.kind = text_of(workload->owner_kind);
    if (text_is(need.kind, "Job")) /* It has labels of its own. */
        need.labels = value_undefined();
    if (strcmp(workload->owner_kind, workload->kind) != 0)
        add_need(worker, need);
}

/* False if no glob says just this object. */
static bool add_needs(draft_worker *worker, const source_object *object, const review_finding *finding)
{
    rego_arena *arena = object->scratch;
    const review_subject *subject = &object->subject;
    const review_target *target = finding->outcome->target;
    rego_value written = subject_is_manifest(subject) ? subject->manifest : subject->object;
    rego_text name = object_metadata(written, "name"), stem = object_metadata(written, "generateName");
    if (!(name.length || stem.length) || text_contains(name, "*") || text_contains(stem, "*"))
        return false;
    rego_text family = name.length ? open_ended(arena, name, "-") : open_ended(arena, stem, "");
    bool is_replaced = !name.length;
    const rego_text makers[] = {owner_of(written).kind.length ? open_ended(arena, stem, "") : TEXT(""),
                                open_ended(arena, find_maker(written).name, "-")};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        if (makers[i].length > 2 && makers[i].bytes[0] != '*' && match_glob(makers[i], name)) {
            family = makers[i];
            is_replaced = true;
        }
    }
    group_version_kind type = target->implied_by ? target->implied_by->generated : subject->type;
    draft_need need = {subject->namespace_name, name, type.group, type.kind,
                       .policy = name_policy(arena, finding, subject->namespace_name)};
    if (is_replaced || target->implied_by) {
        need.name = family;
        need.labels = identify(arena, target->object);
    }
    add_need(worker, need);
    need.name = family;
    if (!target->implied_by)
        add_offspring(worker, object, finding, need);
    return true;
}

/* UNDRAFTED_COUNT if it got its draft. */
static undrafted_cause take_violation(const draft_pass *pass, const source_object *object,
                                      const review_finding *finding)
{
    if (finding->exemption)
        return UNDRAFTED_EXEMPT;
    if (!(finding->actions & pass->options->actions))
        return UNDRAFTED_MILD;
    if (!rule_can_be_exempted(finding->rule))
        return UNDRAFTED_NATIVE;
    if (finding->stands_for_error)
        return UNDRAFTED_ERROR;
    if (object->subject.is_unplaced)
        return UNDRAFTED_UNPLACED;
    return add_needs(&pass->workers[object->worker], object, finding) ? UNDRAFTED_COUNT : UNDRAFTED_UNNAMED;
}

static void visit(void *context, const source_object *object)
{
    const draft_pass *pass = context;
    draft_worker *worker = &pass->workers[object->worker];
    const review_subject *subject = &object->subject;
    if (!wants_object(pass->options, object))
        return;
    worker->totals.object_count++;
    VECTOR_EACH(finding, &object->verdicts[0].findings) {
        if (!wants_rule(pass->options, pass->point, finding->rule))
            continue;
        if (finding->is_error) {
            rego_arena *arena = &worker->arena;
            VECTOR_PUSH(
                arena, &worker->totals.errors,
                {arena_format(arena, "%.*s %.*s%s%.*s", TEXT_ARGUMENTS(subject->type.kind),
                              TEXT_ARGUMENTS(subject->namespace_name),
                              subject->namespace_name.length ? "/" : "", TEXT_ARGUMENTS(subject->name)),
                 arena_format(arena, "%s: %.*s", finding->rule->name, TEXT_ARGUMENTS(finding->message))});
            continue;
        }
        undrafted_cause cause = take_violation(pass, object, finding);
        *(cause == UNDRAFTED_COUNT ? &worker->totals.violation_count : &worker->totals.undrafted[cause]) +=
            size_max(finding->left_out, 1);
    }
}

exemption_drafts drafts_make(rego_arena *arena, audit_source *source, const policy_set *set,
                             const draft_options *options, source_progress *progress)
{
    size_t worker_count = source_worker_count(source);
    draft_pass pass = {options, .workers = ARENA_ZEROED(arena, draft_worker, worker_count)};
    for (size_t i = 0; i < worker_count; i++)
        arena_adopt(arena, &pass.workers[i].arena);
    const enforcement_point points[] = {POINT_AUDIT, POINT_ADMISSION};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        bool is_wanted = false;
        pass.point = points[i];
        VECTOR_EACH(rule, &set->parts.rules)
            is_wanted |= wants_rule(options, pass.point, *rule);
        if (is_wanted)
            (void)source_visit(source, &(source_pass){.sets = &set,
                                                      .set_count = 1,
                                                      .point = pass.point,
                                                      .visit = visit,
                                                      .context = &pass,
                                                      .progress = progress});
    }
    exemption_drafts drafts = {0};
    need_vector needs = {0};
    for (const draft_worker *worker = pass.workers; worker < pass.workers + worker_count; worker++) {
        drafts.object_count += worker->totals.object_count;
        drafts.violation_count += worker->totals.violation_count;
        for (size_t i = 0; i < UNDRAFTED_COUNT; i++)
            drafts.undrafted[i] += worker->totals.undrafted[i];
        VECTOR_EACH(error, &worker->totals.errors)
            VECTOR_PUSH(arena, &drafts.errors, *error);
        VECTOR_EACH(need, &worker->needs)
            VECTOR_PUSH(arena, &needs, *need);
    }
    drafts.documents = drafts_write(arena, needs, options);
    return drafts;
}
