#include "engine/console/style.h"
#include "engine/object/compose.h"
#include "engine/report/report.h"

static const struct {
    const char *code;
    const char *words;
} outcomes[PROBE_OUTCOME_COUNT] = {
    [PROBE_PASSED] = {"passed", ""},
    [PROBE_SKIPPED] = {"skipped", "not tried, since the good object was not admitted"},
    [PROBE_ADMITTED] = {"admitted", "admitted"},
    [PROBE_WRONG_MESSAGE] = {"wrong-message", "denied, but with no message that matches"},
    [PROBE_DENIED] = {"denied", "denied"},
    [PROBE_OTHER_CONSTRAINT] = {"other-constraint", "denied by another constraint"},
    [PROBE_OTHER_WEBHOOK] = {"other-webhook", "denied by another webhook"},
    [PROBE_OTHER_ADMISSION] = {"other-admission", "refused by the API server's own admission control"},
    [PROBE_INVALID] = {"invalid", "refused by API validation"},
    [PROBE_FORBIDDEN] = {"forbidden", "refused by RBAC"},
    [PROBE_ERROR] = {"error", "could not be decided"},
};

/* Text. */

static void write_user(rego_buffer *out, rego_value user)
{
    rego_text name = value_text(value_field(user, "username"));
    buffer_append_printable(out, name.length ? name : TEXT("the kubeconfig's user"));
    rego_value groups = value_field(user, "groups");
    for (size_t i = 0; i < value_count(groups); i++) {
        buffer_append_string(out, i ? ", " : " (groups: ");
        buffer_append_printable(out, value_text(value_item_at(groups, i)));
    }
    if (value_count(groups))
        buffer_append_byte(out, ')');
}

static void write_detail(rego_buffer *out, const char *lead, rego_text text)
{
    buffer_append_string(out, "        ");
    buffer_append_printable(out, text_of(lead));
    buffer_append_printable(out, text);
    buffer_append_byte(out, '\n');
}

static void write_reasons(rego_buffer *out, const probe_run *run, const probe_check *check)
{
    VECTOR_EACH(remark, &check->answer.remarks)
        if (remark->action == ACTION_DENY || (check->defect && probe_names(check->defect, remark)))
            write_detail(out,
                         arena_format(out->arena, "%s [%.*s] ",
                                      remark->is_error ? "error" : action_name(remark->action),
                                      TEXT_ARGUMENTS(remark->name)),
                         remark->message);
    if (check->answer.message.length && !check->hint)
        write_detail(out, "", check->answer.message);
    if (check->hint)
        write_detail(out, "", text_of(check->hint));
    if (check->outcome == PROBE_ADMITTED) {
        buffer_append_string(out, "        ran as ");
        write_user(out, run->target->user);
        buffer_append_byte(out, '\n');
    }
}

static const char *describe_outcome(rego_arena *arena, const probe_check *check)
{
    const probe_defect *defect = check->defect;
    const char *words = outcomes[check->outcome].words;
    if (check->outcome == PROBE_PASSED)
        return defect ? arena_format(arena, "denied by %.*s", TEXT_ARGUMENTS(probe_shown_name(defect)))
                      : "admitted";
    if (defect && check->outcome == PROBE_WRONG_MESSAGE)
        return arena_format(arena, "%s `%.*s`", words, TEXT_ARGUMENTS(defect->message));
    if (defect && check->outcome == PROBE_ADMITTED)
        return arena_format(arena, "%s, though %.*s must deny it", words,
                            TEXT_ARGUMENTS(probe_shown_name(defect)));
    if (check->answer.kind != ANSWER_DENIED && check->answer.who.length)
        return arena_format(arena, "%s: %.*s", words, TEXT_ARGUMENTS(check->answer.who));
    return words;
}

static void write_check(rego_buffer *out, const probe_run *run, const probe_check *check, bool colour)
{
    buffer_append_string(out, "  ");
    if (check->outcome == PROBE_PASSED)
        style_append(out, colour, INK_GREEN, TEXT("ok  "));
    else if (check->outcome == PROBE_SKIPPED)
        style_append(out, colour, INK_DIM, TEXT("skip"));
    else
        style_append(out, colour, INK_RED, TEXT("FAIL"));
    buffer_append_string(out, "  ");
    buffer_append_printable(out, check->defect ? check->defect->name : TEXT("the good object"));
    buffer_append_string(out, ": ");
    buffer_append_printable(out, text_of(describe_outcome(out->arena, check)));
    buffer_append_byte(out, '\n');
    if (check->outcome != PROBE_PASSED)
        write_reasons(out, run, check);
}

static void write_unproven(rego_buffer *out, const probe_run *run, bool colour)
{
    if (run->untripped.count)
        style_append_heading(out, colour, "Rules that no defect trips");
    VECTOR_EACH(each, &run->untripped) {
        rego_location place = span_location(each->start);
        rego_text start = span_text(each->code);
        start.length = size_min(text_find(start, TEXT("\n"), 0), start.length);
        style_append_line(out, "  %s:%u: %.*s", place.file, place.line, TEXT_ARGUMENTS(start));
    }
    if (run->unknown.count)
        style_append_heading(
            out, colour, "Templates whose denials need the cluster's data, so their rules were not traced");
    VECTOR_EACH(template, &run->unknown)
        style_append_line(out, "  %.*s", TEXT_ARGUMENTS((*template)->key));
    if (run->unprobed.count)
        style_append_heading(out, colour, "Constraints with no probe");
    VECTOR_EACH(rule, &run->unprobed)
        style_append_line(out, "  %s/%s (%s)", (*rule)->kind, (*rule)->name,
                          action_name((*rule)->stated_action));
}

void probes_write_text(rego_buffer *out, const probe_run *run, bool colour)
{
    VECTOR_EACH(result, &run->results) {
        const policy_resource *probe = &result->probe->resource;
        style_append_heading(
            out, colour,
            arena_format(out->arena, "%s (%s:%u)", probe->name, probe->location.file, probe->location.line));
        VECTOR_EACH(check, &result->checks)
            write_check(out, run, check, colour);
    }
    write_unproven(out, run, colour);
}

void probes_write_summary(rego_buffer *out, const probe_run *run)
{
    size_t failed = 0;
    for (size_t i = PROBE_SKIPPED + 1; i < PROBE_OUTCOME_COUNT; i++)
        failed += run->counts[i];
    buffer_format(out, "%zu passed, %zu failed, %zu skipped; ran ", run->counts[PROBE_PASSED], failed,
                  run->counts[PROBE_SKIPPED]);
    if (run->target->client) {
        buffer_append_string(out, "against ");
        buffer_append_printable(out, text_of(kube_client_server(run->target->client)));
    } else {
        buffer_append_string(out, "locally");
    }
    buffer_append_string(out, " as ");
    write_user(out, run->target->user);
    buffer_append_byte(out, '\n');
}

/* JSON. */

static void compose_check(cJSON *item, const probe_check *check)
{
    if (check->defect) {
        compose_text(item, "name", check->defect->name);
        compose_integer(item, "line", check->defect->line);
        compose_text(item, "constraint", probe_shown_name(check->defect));
    }
    compose_string(item, "outcome", outcomes[check->outcome].code);
    if (check->answer.who.length)
        compose_text(item, "refusedBy", check->answer.who);
    if (check->answer.message.length)
        compose_text(item, "message", check->answer.message);
    if (check->hint)
        compose_string(item, "hint", check->hint);
    cJSON *results = compose_array(item, "results");
    VECTOR_EACH(remark, &check->answer.remarks) {
        cJSON *result = compose_object(results, NULL);
        compose_text(result, "constraint", remark->name);
        compose_string(result, "action", action_name(remark->action));
        compose_text(result, remark->is_error ? "error" : "message", remark->message);
    }
}

static void compose_unproven(cJSON *root, const probe_run *run)
{
    cJSON *rules = compose_array(root, "untrippedRules");
    VECTOR_EACH(each, &run->untripped) {
        rego_location place = span_location(each->start);
        cJSON *rule = compose_object(rules, NULL);
        compose_text(rule, "kind", each->template->key);
        compose_string(rule, "file", place.file);
        compose_integer(rule, "line", place.line);
    }
    cJSON *unknown = compose_array(root, "untracedKinds");
    VECTOR_EACH(template, &run->unknown)
        compose_text(unknown, NULL, (*template)->key);
    cJSON *unprobed = compose_array(root, "unprobedConstraints");
    VECTOR_EACH(rule, &run->unprobed) {
        cJSON *item = compose_object(unprobed, NULL);
        compose_string(item, "kind", (*rule)->kind);
        compose_string(item, "name", (*rule)->name);
    }
}

void probes_write_json(rego_buffer *out, const probe_run *run)
{
    cJSON *root = compose_document(out->arena);
    compose_value(root, "ranAs", run->target->user);
    cJSON *probes = compose_array(root, "probes");
    VECTOR_EACH(result, &run->results) {
        cJSON *probe = compose_object(probes, NULL);
        compose_string(probe, "name", result->probe->resource.name);
        compose_string(probe, "file", result->probe->resource.location.file);
        compose_check(compose_object(probe, "object"), &result->checks.items[0]);
        cJSON *defects = compose_array(probe, "defects");
        for (size_t i = 1; i < result->checks.count; i++)
            compose_check(compose_object(defects, NULL), &result->checks.items[i]);
    }
    if (run->target->set)
        compose_unproven(root, run);
    compose_write_json(out, root, (json_style){.indent = "  "});
    buffer_append_byte(out, '\n');
}
