/* webhook/server/server.h: the admission, health and metrics listeners, and what they serve from.
 *
 * The main thread starts, tends and stops the server. Any thread may publish to it, until server_free().
 * It is ready once it has policies and, if it serves admission, a certificate; until then admission gets
 * HTTP 503, or no handshake. */
#ifndef WEBHOOK_SERVER_SERVER_H
#define WEBHOOK_SERVER_SERVER_H
#include "webhook/certificates/certificate.h"
#include "webhook/server/hooks.h"
#include "webhook/server/provider_calls.h"
#include "webhook/server/settings.h"
#include "webhook/telemetry/metrics.h"

typedef struct webhook_server webhook_server;

/* For the main thread. Those that can fail record why. */

/* Starts serving health and metrics. It borrows the settings. */
webhook_server *server_start(const server_settings *settings, rego_diagnostics *diagnostics);

/* Opens the HTTPS port. It copies the hooks, which are called until server_drain() returns. */
MUST_USE bool server_serve_admission(webhook_server *server, const server_hooks *hooks,
                                     rego_diagnostics *diagnostics);

/* Takes the certificate from --cert-dir, now and whenever it changes there. With `may_make`, one that is
 * missing is made, and renewed; otherwise the server waits for it. */
MUST_USE bool server_watch_certificate_folder(webhook_server *server, bool may_make,
                                              rego_diagnostics *diagnostics);

/* Takes policies from --policies likewise. */
MUST_USE bool server_watch_policy_files(webhook_server *server, rego_diagnostics *diagnostics);

/* Times out connections and reloads changed files, or with `reload` all of them. Returns the nanoseconds
 * after which to call it again. */
int64_t server_tend(webhook_server *server, bool reload);

void server_turn_unready(webhook_server *server);

/* Closes the HTTPS port, and finishes the reviews that are under way. */
void server_drain(webhook_server *server);
void server_free(webhook_server *server); /* Accepts NULL. */

/* For any thread. */

/* Takes references of its own. With the same set as last time it costs next to nothing. */
void server_publish_policies(webhook_server *server, const server_policies *policies);

/* For new connections; open ones go on. It copies the pair. On failure the old one stays. */
MUST_USE bool server_publish_certificate(webhook_server *server, certificate_pair pair,
                                         rego_diagnostics *diagnostics);

/* Keeps /readyz failing for this reason, which lives for ever, until it is given NULL. Reviews go on. */
void server_await(webhook_server *server, const char *reason);

/* Calls Providers, offering the certificate that was last published. */
answer_source server_providers(const webhook_server *server);

provider_calls *server_get_provider_calls(const webhook_server *server);
const server_settings *server_get_settings(const webhook_server *server);
metrics_registry *server_get_metrics(const webhook_server *server);
#endif
