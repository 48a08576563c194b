#include "engine/rollout/dry_run_private.h"

#include "engine/audit/findings.h"
#include "engine/kube/object.h"
#include "engine/object/compose.h"
#include "engine/review/subject.h"

/* The user of a local dry run, when --as names none. */
#define LOCAL_USER "portcullis-probe"

static const char *ask_identity(dry_run_target *target, rego_arena *arena)
{
    cJSON *review = compose_manifest(arena, "authentication.k8s.io/v1", "SelfSubjectReview");
    kube_request request = {.method = "POST",
                            .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                            .body = compose_to_text(arena, review),
                            .as = target->as};
    kube_response response = kube_call(target->client, arena, &request);
    if (!response.error)
        target->user = value_at(response.body, "status.userInfo");

    /* A refusal will be told for each dry run. */
    return response.status == KUBE_UNREACHABLE || response.status == KUBE_UNAUTHORIZED ? response.error
                                                                                       : NULL;
}

const char *dry_run_prepare(dry_run_target *target, rego_arena *arena)
{
    kube_identity as = target->as;
    if (as.user || !target->client)
        target->user = creation_user(arena, as.user ? as.user : LOCAL_USER, as.groups, as.group_count);
    if (!target->client)
        return NULL;
    target->discovery = kube_discover(target->client, arena);
    return target->discovery.error ? target->discovery.error : ask_identity(target, arena);
}

static const kube_resource *find_resource(const dry_run_target *target, rego_value object)
{
    group_version_kind type = object_type(object);
    return kube_find_kind(&target->discovery, type.group, type.version, type.kind);
}

/* Not the context's namespace, so that one file proves the same thing wherever it is run from. */
static rego_value with_namespace(const dry_run_target *target, rego_arena *arena, rego_value object)
{
    const kube_resource *resource = find_resource(target, object);
    if (!resource || !resource->namespaced || object_metadata(object, "namespace").length)
        return object;
    rego_value metadata =
        value_with(arena, value_field(object, "metadata"), VALUE_TEXT("namespace"), VALUE_TEXT("default"));
    return value_with(arena, object, VALUE_TEXT("metadata"), metadata);
}

review_verdict dry_run_review(const dry_run_target *target, rego_arena *arena, rego_value object,
                              review_options options)
{
    review_subject subject =
        subject_of_creation(arena, with_namespace(target, arena, object), target->user, TEXT(""));
    options.point = POINT_ADMISSION;
    options.invent_namespaces = !target->client;
    options.mutates = true;
    review_fetcher fetcher = fetcher_new(target->client, target->providers);
    return engine_review_fetching(target->set, target->inventory, arena, &subject, &options, &fetcher);
}

static dry_run_answer ask_policies(const dry_run_target *target, rego_arena *arena, rego_value object)
{
    review_verdict verdict = dry_run_review(target, arena, object, (review_options){0});
    dry_run_answer answer = {.kind = ANSWER_ADMITTED};
    if (verdict.excluded)
        answer.message = TEXT("the Config excludes its namespace");
    if (verdict.failures.count)
        return (dry_run_answer){.kind = ANSWER_NONE,
                                .message = text_of(mutation_describe_failure(arena, verdict.failures.items))};
    VECTOR_EACH(result, &verdict.findings) {
        policy_action action = action_gravest(result->actions);
        if (action == ACTION_DENY && !(result->is_error && result->rule->on_failure == FAILURE_POLICY_IGNORE))
            answer.kind = ANSWER_DENIED;
        else if (action == ACTION_DENY)
            action = ACTION_WARN;
        dry_run_remark remark = dry_run_remark_of_rule(result->rule);
        remark.message = result->message;
        remark.action = action;
        remark.is_error = result->is_error;
        if (remark.is_kyvernos)
            dry_run_add_kyverno_details(arena, &remark, result);
        VECTOR_PUSH(arena, &answer.remarks, remark);
    }
    return answer;
}

static dry_run_answer ask_cluster(const dry_run_target *target, rego_arena *arena, rego_value object)
{
    const kube_resource *resource = find_resource(target, object);
    if (!resource) {
        group_version_kind type = object_type(object);
        const kube_discovery_gap *gap = kube_find_gap(&target->discovery, type.group, type.version);
        const char *cause =
            arena_format(arena, "the cluster serves no %.*s in %.*s", TEXT_ARGUMENTS(type.kind),
                         TEXT_ARGUMENTS(value_text_at(object, "apiVersion")));
        return (dry_run_answer){.kind = gap ? ANSWER_NONE : ANSWER_INVALID,
                                .message = text_of(gap ? gap->error : cause)};
    }
    object = with_namespace(target, arena, object);
    const char *path = kube_path(
        arena, resource, resource->namespaced ? object_metadata(object, "namespace") : TEXT(""), TEXT(""));

    /* Strict, or a misspelt defect would be dropped and then look like a hole in the policy. */
    kube_request request = {.method = "POST",
                            .path = arena_format(arena, "%s?dryRun=All&fieldValidation=Strict", path),
                            .body = json_encode(arena, object),
                            .as = target->as};
    kube_response response = kube_call(target->client, arena, &request);
    dry_run_answer answer = dry_run_read_response(arena, &response, &target->webhooks);
    VECTOR_EACH(remark, &answer.remarks)
        remark->home = object_metadata(object, "namespace");
    return answer;
}

dry_run_answer dry_run_create(const dry_run_target *target, rego_arena *arena, rego_value object)
{
    return target->client ? ask_cluster(target, arena, object) : ask_policies(target, arena, object);
}
