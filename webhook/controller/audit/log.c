#include "webhook/controller/audit/log.h"

#include "webhook/telemetry/log.h"

enum { MESSAGE_LIMIT = 256 };

static const char *const action_labels[AUDIT_ACTION_COUNT] = {"deny", "dryrun", "warn", "scoped",
                                                              "unrecognized"};

/* Gatekeeper's buckets start at a minute, so there are shorter ones before them. */
static const double duration_bounds[] = {0.1, 1, 10, 60, 180, 300, 600, 900, 1200, 2400, 4800, 9600, 19200};

static const metric_family violations = {.name = "gatekeeper_violations",
                                         .help = "Violations among the objects that exist.",
                                         .type = METRIC_GAUGE,
                                         .labels = {"enforcement_action"}};
static const metric_family duration = {.name = "gatekeeper_audit_duration_seconds",
                                       .help = "How long full passes take.",
                                       .type = METRIC_HISTOGRAM,
                                       .bounds = duration_bounds,
                                       .bound_count = COUNT_OF(duration_bounds)};
static const metric_family last_run = {.name = "gatekeeper_audit_last_run_time",
                                       .help = "When the latest full pass began, in Unix seconds.",
                                       .type = METRIC_GAUGE};
static const metric_family last_run_end = {.name = "gatekeeper_audit_last_run_end_time",
                                           .help = "When a full pass last ended, in Unix seconds.",
                                           .type = METRIC_GAUGE};
static const metric_family errors = {.name = "portcullis_audit_errors",
                                     .help = "Reviews of existing objects that could not be decided.",
                                     .type = METRIC_GAUGE};
static const metric_family gaps = {.name = "portcullis_audit_gaps",
                                   .help = "Kinds and APIs that the audit needs and cannot read.",
                                   .type = METRIC_GAUGE};
static const metric_family objects = {
    .name = "portcullis_audit_objects", .help = "Objects that the audit follows.", .type = METRIC_GAUGE};
static const metric_family reviews = {.name = "portcullis_audit_reviews_total",
                                      .help =
                                          "Reviews of existing objects, in full passes and after changes.",
                                      .type = METRIC_COUNTER};

void audit_log_prepare(audit_log *log, const controller_replica *replica, event_sender *events)
{
    *log = (audit_log){.replica = replica,
                       .events = events,
                       .duration = replica_metric(replica, &duration),
                       .last_run = replica_metric(replica, &last_run),
                       .last_run_end = replica_metric(replica, &last_run_end),
                       .errors = replica_metric(replica, &errors),
                       .gaps = replica_metric(replica, &gaps),
                       .objects = replica_metric(replica, &objects),
                       .reviews = replica_metric(replica, &reviews)};
    for (size_t i = 0; i < AUDIT_ACTION_COUNT; i++)
        log->violations[i] =
            metrics_series(server_get_metrics(replica->server), &violations, METRIC_VALUES(action_labels[i]));
}

void audit_log_free(audit_log *log)
{
    buffer_free(&log->id);
}

rego_text audit_short_message(rego_arena *arena, rego_text message)
{
    return utf8_shorten(arena, message, MESSAGE_LIMIT);
}

rego_value audit_constraint_annotations(rego_arena *arena, const policy_rule *rule)
{
    return value_with(arena, value_at(rule->owner->object, "metadata.annotations"),
                      VALUE_TEXT("kubectl.kubernetes.io/last-applied-configuration"), value_undefined());
}

rego_value audit_scoped_actions(rego_arena *arena, policy_action stated_action, unsigned actions)
{
    if (stated_action != ACTION_SCOPED)
        return value_undefined();
    value_vector names = {0};
    ACTION_EACH(action, actions)
        VECTOR_PUSH(arena, &names, value_string(text_of(action_name(action))));
    return value_array(names.items, names.count);
}

static log_line begin_line(const audit_log *log, log_level level, const char *event_type, rego_text message)
{
    log_line line = log_begin(level, "controller", message);
    log_string(&line, "process", "audit");
    log_text(&line, "audit_id", buffer_text(&log->id));
    log_string(&line, "event_type", event_type);
    return line;
}

static void log_constraint(log_line *line, const policy_rule *rule, const char *action)
{
    group_version_kind type = object_type(rule->owner->object);
    log_text(line, "constraint_group", type.group);
    log_text(line, "constraint_api_version", type.version);
    log_string(line, "constraint_kind", rule->kind);
    log_string(line, "constraint_name", rule->name);
    log_string(line, "constraint_namespace", "");
    log_string(line, "constraint_action", action);
}

static void log_result(const audit_log *log, rego_arena *arena, const review_subject *subject,
                       const review_finding *result)
{
    rego_value annotations = audit_constraint_annotations(arena, result->rule);
    rego_value scoped = audit_scoped_actions(arena, result->stated_action, result->actions);

    bool has_details = !result->is_error && !type_is_secret(subject->type);
    log_line line = begin_line(log, result->is_error ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO,
                               result->is_error ? "error_audited" : "violation_audited", result->message);
    if (has_details)
        log_json(&line, "details", json_encode(arena, result->details));
    log_constraint(&line, result->rule, action_name(result->stated_action));
    log_json(&line, "constraint_enforcement_actions",
             value_is_defined(scoped) ? json_encode(arena, scoped) : TEXT("[]"));
    if (result->exemption)
        log_string(&line, "exemption", result->exemption->resource.name);
    log_json(&line, "constraint_annotations", json_encode(arena, annotations));
    log_text(&line, "resource_group", subject->type.group);
    log_text(&line, "resource_api_version", subject->type.version);
    log_text(&line, "resource_kind", subject->type.kind);
    log_text(&line, "resource_namespace", subject->namespace_name);
    log_text(&line, "resource_name", subject->name);
    log_json(&line, "resource_labels", json_encode(arena, value_at(subject->object, "metadata.labels")));
    log_end(&line);
}

void audit_log_found(const audit_log *log, const review_subject *subject, const review_finding *result,
                     bool is_new, bool in_pass)
{
    const controller_settings *settings = log->replica->settings;
    if (!is_new && !in_pass)
        return;
    rego_arena arena = {0};
    review_finding shortened = *result;
    shortened.message = audit_short_message(&arena, result->message);
    log_result(log, &arena, subject, &shortened);

    /* An Event about an Event could go on for ever. */
    if (settings->emit_audit_events && is_new && !result->is_error && !result->exemption &&
        !text_is(subject->type.kind, "Event"))
        events_send(log->events,
                    &(violation_event){.component = "gatekeeper-audit",
                                       .process = "audit",
                                       .event_type = "violation_audited",
                                       .reason = "AuditViolation",
                                       .in_involved_namespace = settings->audit_events_involved_namespace,
                                       .subject = subject,
                                       .result = &shortened});
    arena_free(&arena);
}

void audit_log_pass_began(audit_log *log, int64_t unix_seconds)
{
    log->id.length = 0;
    rfc3339_write(&log->id, (calendar_instant){.seconds = unix_seconds}, 0);
    log->began_ns = budget_now();
    metric_set(log->last_run, unix_seconds);
    log_line line =
        begin_line(log, LOG_LEVEL_INFO, "audit_started", TEXT("auditing constraints and violations"));
    log_end(&line);
}

void audit_log_pass_ended(audit_log *log, rego_arena *arena, const review_report *report)
{
    const finding_vector *groups = report_by_rule(arena, report->set, &report->violations);
    for (size_t i = 0; i < report->set->parts.rules.count; i++) {
        if (!groups[i].count)
            continue;
        const policy_rule *rule = report->set->parts.rules.items[i];
        log_line line =
            begin_line(log, LOG_LEVEL_INFO, "constraint_audited", TEXT("audit results for constraint"));
        log_constraint(&line, rule, action_name(rule->stated_action));
        log_string(&line, "constraint_status", "enforced");
        log_string(&line, "constraint_violations", arena_format(arena, "%zu", groups[i].count));
        log_end(&line);
    }
    int64_t taken_ns = budget_now() - log->began_ns;
    metric_observe(log->duration, taken_ns);
    metric_set(log->last_run_end, calendar_now().seconds);
    rego_buffer taken = {.arena = arena};
    duration_write(&taken, taken_ns);
    log_line line = begin_line(log, LOG_LEVEL_INFO, "audit_finished", TEXT("auditing is complete"));
    log_text(&line, "duration", buffer_text(&taken));
    log_integer(&line, "objects", (int64_t)report->object_count);
    log_integer(&line, "errors", (int64_t)report->errors.count);
    log_integer(&line, "gaps", (int64_t)report->gaps.count);
    log_end(&line);
}

void audit_log_gaps(const audit_log *log, const review_report *report)
{
    VECTOR_EACH(gap, &report->gaps) {
        log_line line = begin_line(log, LOG_LEVEL_ERROR, "audit_gap", TEXT("the audit is incomplete"));
        log_string(&line, "subject", gap->subject);
        log_string(&line, "error", gap->cause);
        log_end(&line);
    }
}

void audit_log_totals(const audit_log *log, const review_report *report)
{
    for (size_t i = 0; i < AUDIT_ACTION_COUNT; i++) {
        int64_t count = 0;
        VECTOR_EACH(violation, &report->violations)
            count += violation->stated_action == action_parse(text_of(action_labels[i]));
        metric_set(log->violations[i], count);
    }
    metric_set(log->errors, (int64_t)report->errors.count);
    metric_set(log->gaps, (int64_t)report->gaps.count);
}

void audit_log_counts(audit_log *log, ledger_counts counts)
{
    metric_set(log->objects, (int64_t)counts.objects);
    if (counts.reviews > log->counted_reviews)
        metric_add(log->reviews, (int64_t)(counts.reviews - log->counted_reviews));
    log->counted_reviews = counts.reviews;
}
