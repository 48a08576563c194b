#include "webhook/server/shadow.h"

#include "webhook/server/result_log.h"
#include "webhook/telemetry/log.h"

static const metric_family mode_family = {
    "portcullis_shadow", "1 under --shadow, when nothing is denied or changed.", .type = METRIC_GAUGE};
static const metric_family denial_family = {"portcullis_shadow_denials_total",
                                            "Requests that only --shadow kept from being denied.",
                                            .type = METRIC_COUNTER};
static const metric_family mutation_family = {"portcullis_shadow_mutations_total",
                                              "Requests that only --shadow kept from being mutated.",
                                              .type = METRIC_COUNTER};

shadow_metrics shadow_metrics_register(metrics_registry *registry, bool is_shadow)
{
    metric_set(metrics_series(registry, &mode_family, NULL), is_shadow);
    return (shadow_metrics){metrics_series(registry, &denial_family, NULL),
                            metrics_series(registry, &mutation_family, NULL)};
}

void shadow_record(const shadow_metrics *metrics, const admission_request *request,
                   const admission_response *decided)
{
    metric_add(metrics->mutations, decided->patch.length > 0);
    if (decided->allowed)
        return;
    metric_add(metrics->denials, 1);
    rego_buffer message = {0};
    VECTOR_EACH(part, &decided->message) {
        buffer_append_string(&message, message.length ? "\n" : "");
        buffer_append(&message, *part);
    }
    log_line line = log_begin(LOG_LEVEL_INFO, "webhook", TEXT("would have denied"));
    log_string(&line, "process", "admission");
    log_string(&line, "event_type", "shadow_denial");
    log_integer(&line, "code", decided->code);
    log_text(&line, "denial", buffer_text(&message));
    log_request(&line, request);
    log_end(&line);
    buffer_free(&message);
}
