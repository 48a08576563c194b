/* Feeds request bodies to the webhook's handler, with the starter policies in force. Run it from the
 * repository's root. Whatever the body, each route must give a well-formed AdmissionReview. */
#include "rego/formats/json.h"
#include "webhook/server/admission.h"
#include "webhook/telemetry/log.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static server_settings settings;
static rego_arena settings_arena;
static metrics_registry *metrics;
static admission_service service;

static void require(bool condition, const char *what, rego_text reply)
{
    if (condition)
        return;
    (void)fprintf(stderr, "expected %s: %.*s\n", what, TEXT_ARGUMENTS(reply));
    abort();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    cli_usage usage = {.options = server_options, .option_count = server_option_count};
    require(options_parse(&settings_arena, &usage, 0, NULL, &settings).status == OPTIONS_READY,
            "the defaults", TEXT(""));
    settings.log_denies = true;
    settings.enable_delete_operations = true;
    require(log_start(LOG_LEVEL_SILENT), "a thread for the log", TEXT(""));

    static const char *const paths[] = {"templates", "constraints/starter", "tests/samples/namespace.yaml"};
    rego_diagnostics diagnostics = {0};
    server_policies policies = {.own_user = "system:serviceaccount:portcullis-system:portcullis"};
    policies.set = policy_load_files(paths, COUNT_OF(paths), &(policy_load_options){.expand_workloads = true},
                                     &policies.inventory, &diagnostics);
    require(policies.set != NULL, "the starter policies to load", TEXT(""));
    metrics = metrics_new();
    admission_service_init(&service, &settings, metrics);
    snapshot_publish(&service.snapshot, metrics, &policies);
    policy_set_release(policies.set);
    inventory_release(policies.inventory);
    diagnostics_free(&diagnostics);
    return 0;
}

/* Returns the reply's status code. */
static int64_t exchange(const char *path, rego_text body, body_state state)
{
    rego_arena arena = {0};
    http_request request = {.method = "POST",
                            .path = path,
                            .content_type = "application/json",
                            .timeout = "10s",
                            .body = body,
                            .body_state = state,
                            .arrival_ns = budget_now()};
    http_reply reply = admission_handle(&service, &arena, &request);
    rego_text text = buffer_text(&reply.body);
    rego_value review = value_undefined();
    require(reply.status == HTTP_OK && json_decode(&arena, text, &review, NULL), "JSON", text);
    rego_value response = value_field(review, "response");
    rego_value allowed = value_field(response, "allowed");
    int64_t code = value_field(value_field(response, "status"), "code").integer;
    require(allowed.kind == VALUE_BOOLEAN && value_is_true(allowed) == (code < HTTP_BAD_REQUEST),
            "a verdict that fits its code", text);

    rego_value sent = value_undefined();
    if (code != HTTP_BAD_REQUEST && state == BODY_WHOLE)
        require(
            json_decode(&arena, body, &sent, NULL) &&
                value_equal(value_field(response, "uid"), value_field(value_field(sent, "request"), "uid")),
            "only JSON to be reviewed, and its uid echoed", text);
    require(service.pool.used == 0, "all memory to be given back", text);
    buffer_free(&reply.body);
    arena_free(&arena);
    return code;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rego_text body = {(const char *)data, size};
    int64_t strict = exchange("/v1/admit", body, BODY_WHOLE);
    int64_t lenient = exchange("/v1/admit/ignore", body, BODY_WHOLE);
    require(strict == lenient || strict == HTTP_INTERNAL_ERROR, "the lanes to differ only over errors", body);
    exchange("/v1/admitlabel", body, BODY_WHOLE);
    require(exchange("/v1/admit/ignore", body, BODY_TOO_LARGE) == HTTP_TOO_LARGE, "a denial", body);
    return 0;
}
