/* Who refused a creation. An API server says so only in its message, so this reads its wording. */
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/kube/object.h"
#include "engine/rollout/dry_run_private.h"

enum { HTTP_SERVER_ERROR = 500 };

/* "[name] message". */
static bool read_remark(rego_text line, policy_action action, dry_run_remark *remark)
{
    if (!text_take_prefix(&line, TEXT("[")))
        return false;
    size_t end = text_find(line, TEXT("] "), 0);
    if (end == TEXT_NOT_FOUND || text_find(line, TEXT(" "), 0) < end)
        return false;
    *remark = (dry_run_remark){.name = take_until(&line, TEXT("] ")), .action = action};
    remark->is_error = text_take_prefix(&line, TEXT("could not be evaluated: "));
    remark->message = line;
    return true;
}

/* "ValidatingAdmissionPolicy 'policy' with binding 'name'", the divider, and the message. A generated binding
 * is named after its constraint. */
static bool read_native_remark(rego_text line, rego_text divider, policy_action action,
                               dry_run_remark *remark)
{
    if (!text_take_prefix(&line, TEXT("ValidatingAdmissionPolicy '")))
        return false;
    rego_text policy = take_until(&line, TEXT("'"));
    if (!text_take_prefix(&line, TEXT(" with binding '")))
        return false;
    *remark = (dry_run_remark){.name = take_until(&line, TEXT("'")), .action = action};
    remark->is_generated = text_starts_with(policy, TEXT(GENERATED_NAME_PREFIX)) &&
                           text_starts_with(remark->name, TEXT(GENERATED_NAME_PREFIX));
    bool is_whole = text_take_prefix(&line, divider);
    remark->message = line;
    return is_whole;
}

static bool read_warning(rego_text line, dry_run_remark *remark)
{
    return text_take_prefix(&line, TEXT("Validation failed for "))
               ? read_native_remark(line, TEXT(": "), ACTION_WARN, remark)
               : read_remark(line, ACTION_WARN, remark);
}

/* A line that names no constraint continues the message above it. Returns false if the first names none. */
static bool read_denials(rego_arena *arena, rego_text lines, dry_run_answer *answer)
{
    size_t first = answer->remarks.count;
    const char *end = NULL; /* Of the last line that was not empty. */
    while (lines.length) {
        rego_text line = take_until(&lines, TEXT("\n"));
        dry_run_remark remark;
        if (!line.length)
            continue;
        if (read_remark(line, ACTION_DENY, &remark)) {
            VECTOR_PUSH(arena, &answer->remarks, remark);
        } else if (!dry_run_read_kyverno_denials(arena, line, &lines, answer)) {
            if (answer->remarks.count == first)
                break;
            rego_text *message = &answer->remarks.items[answer->remarks.count - 1].message;
            if (message->bytes + message->length != end)
                continue;
            message->length = (size_t)(line.bytes + line.length - message->bytes);
        }
        end = line.bytes + line.length;
    }
    return answer->remarks.count > first;
}

bool dry_run_is_our_webhook(rego_text name, const text_vector *webhooks)
{
    return text_is(name, WEBHOOK_NAME) || text_ends_with(name, TEXT("." WEBHOOK_NAME)) ||
           (webhooks && texts_include(webhooks, name));
}

static void read_webhook_refusal(rego_arena *arena, rego_text rest, const text_vector *webhooks,
                                 dry_run_answer *answer)
{
    answer->who = take_until(&rest, TEXT("\" "));
    text_take_prefix(&rest, TEXT("denied the request: "));
    bool is_ours = dry_run_is_our_webhook(answer->who, webhooks);
    answer->kind = is_ours && read_denials(arena, rest, answer) ? ANSWER_DENIED : ANSWER_WEBHOOK;
    answer->message = answer->kind == ANSWER_DENIED ? TEXT("") : rest;
}

/* What follows `pods "web" is forbidden: `. */
static void read_forbidden(rego_arena *arena, rego_text cause, dry_run_answer *answer)
{
    dry_run_remark remark;
    if (read_native_remark(cause, TEXT(" denied request: "), ACTION_DENY, &remark)) {
        answer->kind = ANSWER_DENIED;
        answer->message = remark.is_generated ? TEXT("") : cause;
        answer->who = remark.is_generated ? TEXT("") : take_until(&cause, TEXT(" with binding "));
        VECTOR_PUSH(arena, &answer->remarks, remark);
        return;
    }
    answer->kind = text_starts_with(cause, TEXT("User \"")) ? ANSWER_FORBIDDEN : ANSWER_ADMISSION;
    answer->message = cause;
    if (text_starts_with(cause, TEXT("ValidatingAdmissionPolicy ")))
        answer->who = take_until(&cause, TEXT(" denied request"));
    else if (text_starts_with(cause, TEXT("violates PodSecurity ")))
        answer->who = TEXT("PodSecurity");
    else if (text_starts_with(cause, TEXT("exceeded quota")) || text_starts_with(cause, TEXT("failed quota")))
        answer->who = TEXT("ResourceQuota");
}

/* The words must come straight after the resource and its name, since further on they may be a user's. */
static bool find_forbidden_cause(rego_text message, rego_text *cause)
{
    take_until(&message, TEXT(" "));
    if (text_take_prefix(&message, TEXT("\"")))
        take_until(&message, TEXT("\" "));
    bool found = text_take_prefix(&message, TEXT("is forbidden: "));
    *cause = message;
    return found;
}

dry_run_answer dry_run_read_response(rego_arena *arena, const kube_response *response,
                                     const text_vector *webhooks)
{
    dry_run_answer answer = {.kind = ANSWER_ADMITTED};
    dry_run_remark remark;
    VECTOR_EACH(warning, &response->warnings)
        if (read_warning(*warning, &remark) || dry_run_read_kyverno_warning(arena, *warning, &remark))
            VECTOR_PUSH(arena, &answer.remarks, remark);
    if (!response->error)
        return answer;

    rego_text message = value_text_at(response->body, "message");
    answer.message = message.length ? message : text_of(response->error);
    rego_text cause;
    if (text_take_prefix(&message, TEXT("admission webhook \"")))
        read_webhook_refusal(arena, message, webhooks, &answer);
    else if (response->status == KUBE_CONFLICT &&
             text_is(value_text_at(response->body, "reason"), "AlreadyExists"))
        answer.message = TEXT(""); /* Storage finds that out, after admission has let it through. */
    else if (response->status == KUBE_UNREACHABLE || response->status == KUBE_UNAUTHORIZED ||
             response->status == KUBE_TOO_MANY_REQUESTS || response->status >= HTTP_SERVER_ERROR)
        answer.kind = ANSWER_NONE;
    else if (find_forbidden_cause(message, &cause))
        read_forbidden(arena, cause, &answer);
    else
        answer.kind = response->status == KUBE_FORBIDDEN ? ANSWER_FORBIDDEN : ANSWER_INVALID;
    return answer;
}
