#include "webhook/server/decision.h"

#include "engine/dialects/exemption/exemption.h"
#include "engine/dialects/kyverno/kyverno.h"
#include "engine/lint/lint.h"
#include "webhook/server/finding_text.h"
#include "webhook/server/kyverno_reply.h"

enum { OWN_NAME_LIMIT = 63 };

/* "deny+warn [name] message". The part from the bracket on is what the requester sees. */
static rego_text describe_result(rego_arena *arena, const review_finding *result, rego_text *shown)
{
    static const char error_lead[] = "could not be evaluated: ";
    const char *name = result->rule->name;
    rego_buffer line = {.arena = arena};
    (void)buffer_reserve(&line, sizeof "deny+dryrun+warn [] " + strlen(name) + sizeof error_lead +
                                    result->message.length);
    ACTION_EACH(action, result->actions) {
        if (line.length)
            buffer_append_byte(&line, '+');
        buffer_append_string(&line, action_name(action));
    }
    size_t start = line.length + 1;
    buffer_append_string(&line, " [");
    buffer_append_string(&line, name);
    buffer_append_string(&line, "] ");
    if (result->is_error)
        buffer_append_string(&line, error_lead);
    finding_write_for_requester(&line, result);
    *shown = text_slice(buffer_text(&line), start, line.length);
    return buffer_text(&line);
}

typedef struct {
    const review_finding *result;
    rego_text with_actions; /* Both are empty until one is needed. */
    rego_text shown;
} result_lines;

static void add_result(rego_arena *arena, reply_lines *to, result_lines *lines, bool with_actions)
{
    /* A count of violations joins the reply's own count, unless it is all that there is to say. */
    if (reply_lines_are_full(to) || (lines->result->left_out && to->count)) {
        to->left_out += size_max(lines->result->left_out, 1);
        return;
    }
    if (!lines->shown.length)
        lines->with_actions = describe_result(arena, lines->result, &lines->shown);
    reply_add_line(arena, to, with_actions ? lines->with_actions : lines->shown);
}

static bool ignores_error(const reviewed_call *call, const policy_rule *rule)
{
    const server_hooks *hooks = call->hooks;
    return settings_failure_policy(call->settings, rule) == FAILURE_POLICY_IGNORE ||
           (call->is_ignore_lane && !(hooks->keeps_failure_policy &&
                                      hooks->keeps_failure_policy(hooks->context, call->request, rule)));
}

admission_decision decide_verdict(rego_arena *arena, const reviewed_call *call, const review_verdict *verdict)
{
    if (verdict->excluded)
        return (admission_decision){.response = response_with_message(arena, HTTP_OK, EXCLUDED_BY_CONFIG)};
    admission_response response = {0};
    bool violated = false;
    bool ignored_any = false;
    kyverno_findings kyvernos = {0};
    VECTOR_EACH(result, &verdict->findings) {
        bool denies = result->actions & ACTION_DENY;
        bool ignored = denies && result->is_error && ignores_error(call, result->rule);
        result_lines lines = {.result = result};
        if (call->settings->audit_annotations)
            add_result(arena, result->is_error ? &response.errors : &response.violations, &lines, true);
        violated |= denies && !result->is_error;
        ignored_any |= ignored;
        bool warns = ignored || (result->actions & ACTION_WARN);
        if (result->rule->owner->kind->is_kyvernos) {
            finding_vector *list = denies && !ignored ? &kyvernos.denials : &kyvernos.warnings;
            if (denies || warns)
                VECTOR_PUSH(arena, list, *result);
            continue;
        }
        if (denies && !ignored)
            add_result(arena, &response.message, &lines, false);
        if (warns)
            add_result(arena, &response.warnings, &lines, false);
    }
    kyverno_reply_add(arena, &response, &call->request->subject, &kyvernos);
    response.allowed = !response.message.count;
    if (response.allowed)
        response.code = response.warnings.count ? CODE_ADMITTED_WITH_WARNINGS : HTTP_OK;
    else
        response.code = violated ? HTTP_FORBIDDEN : HTTP_INTERNAL_ERROR;
    return (admission_decision){response, response.allowed && ignored_any};
}

static bool fits_any(rego_text name, const cli_strings *patterns,
                     bool (*fits)(rego_text name, rego_text pattern))
{
    VECTOR_EACH(pattern, patterns)
        if (fits(name, text_of(*pattern)))
            return true;
    return false;
}

admission_response decide_ignore_label(rego_arena *arena, const server_settings *settings,
                                       const admission_request *request)
{
    const review_subject *subject = &request->subject;
    rego_text name = object_metadata(subject->object, "name");
    rego_value labels = value_field(value_field(subject->object, "metadata"), "labels");
    bool is_namespace =
        !request->request_type.group.length && text_is(request->request_type.kind, "Namespace");
    if (!is_namespace || subject->operation == OPERATION_DELETE ||
        !value_is_defined(value_field(labels, IGNORE_LABEL)) ||
        fits_any(name, &settings->exempt_namespaces, text_equal) ||
        fits_any(name, &settings->exempt_namespace_prefixes, text_starts_with) ||
        fits_any(name, &settings->exempt_namespace_suffixes, text_ends_with))
        return (admission_response){.allowed = true, .code = HTTP_OK};
    return response_with_message(arena, HTTP_FORBIDDEN,
                                 "Only exempt namespace can have the " IGNORE_LABEL " label");
}

bool group_is_always_checked(rego_text group)
{
    return group_is_gatekeepers(group) || text_is(group, EXEMPTION_GROUP);
}

bool group_is_kyvernos(rego_text group)
{
    return text_is(group, KYVERNO_GROUP) || text_is(group, KYVERNO_CEL_GROUP);
}

bool applies_own_resource(const admission_request *request, bool runs_kyverno)
{
    const review_subject *subject = &request->subject;
    /* Only the API server can start a deletion, so only the old object's word for it counts. */
    bool is_leaving = subject->operation == OPERATION_DELETE ||
                      object_metadata(subject->old_object, "deletionTimestamp").length;
    bool is_own = group_is_always_checked(subject->type.group) ||
                  (runs_kyverno && group_is_kyvernos(subject->type.group) && kinds_find(subject->object));
    return is_own && !request->sub_resource.length && !is_leaving;
}

static bool has_unknown_action(rego_value object)
{
    rego_value action = value_field(value_field(object, "spec"), "enforcementAction");
    return action.kind == VALUE_STRING && !action_parse(value_text(action));
}

typedef struct {
    const policy_set *set;
    rego_value object;
    policy_compile_options compile;
    rego_diagnostics *diagnostics;
    bool is_valid;
    void **loaded;
} validation;

static void validate(void *context)
{
    validation *job = context;
    job->is_valid = policy_validate(job->set, job->object, job->compile, job->loaded, job->diagnostics);
}

/* Refusing a policy for a rule that cannot work would drop its other rules too, so that is only a warning. */
static void warn_of_defect(void *context)
{
    const validation *job = context;
    SCRATCH_ARENA(scratch);
    const char *defect = lint_first_error(scratch, *job->loaded, true);
    if (defect)
        diagnostics_add(job->diagnostics, SEVERITY_WARNING, NULL, (rego_location){0}, "%s", defect);
}

admission_response decide_own_resource(rego_arena *arena, const server_settings *settings,
                                       const policy_set *set, rego_value object, bool leaves_to_kyverno,
                                       budget_limits limits)
{
    /* Gatekeeper gives code 500 for a long name and for an unknown action, and 422 for the rest. */
    const resource_kind *kind = kinds_find(object);
    size_t name_length = object_metadata(object, "name").length;
    if (name_length > OWN_NAME_LIMIT && !kinds_has_standing(object, STANDING_PASSIVE) &&
        kind != &sync_set_kind && !group_is_kyvernos(object_type(object).group))
        return response_with_message(
            arena, HTTP_INTERNAL_ERROR,
            arena_format(arena, "resource cannot have metadata.name larger than 63 char; length: %zu",
                         name_length));

    rego_diagnostics diagnostics = {0};
    validation job = {.set = set,
                      .object = object,
                      .compile = settings_compile_options(settings),
                      .diagnostics = &diagnostics,
                      .loaded = policy_slot(arena)};
    budget_status status = budget_run(limits, validate, &job);
    if (*job.loaded && budget_run(limits, warn_of_defect, &job) != BUDGET_OK)
        diagnostics_add(&diagnostics, SEVERITY_WARNING, NULL, (rego_location){0},
                        "it is too large to lint in time");
    if (status != BUDGET_OK)
        diagnostics_add(&diagnostics, SEVERITY_ERROR, NULL, (rego_location){0}, "cannot check it: %s",
                        budget_describe(status));
    admission_response response = {.allowed = job.is_valid, .code = HTTP_OK};
    if (!response.allowed && leaves_to_kyverno)
        kyverno_reply_admit_unsupported(arena, &response, set, object, &diagnostics);
    if (!response.allowed)
        response.code =
            kind == &constraint_kind && has_unknown_action(object) ? HTTP_INTERNAL_ERROR : HTTP_UNPROCESSABLE;
    VECTOR_EACH(diagnostic, &diagnostics.list) {
        rego_buffer line = {.arena = arena};
        diagnostic_write_line(&line, diagnostic);
        if (diagnostic->severity == SEVERITY_ERROR)
            reply_add_line(arena, response.allowed ? &response.warnings : &response.message,
                           buffer_text(&line));
        else if (diagnostic->severity == SEVERITY_WARNING)
            reply_add_line(arena, &response.warnings, buffer_text(&line));
    }
    diagnostics_free(&diagnostics);
    return response;
}
