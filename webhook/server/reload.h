/* webhook/server/reload.h: policies and certificates that come from files, kept current. For one thread.
 *
 * A change that cannot be used leaves the last good version in force, with a log line and a metric. */
#ifndef WEBHOOK_SERVER_RELOAD_H
#define WEBHOOK_SERVER_RELOAD_H
#include "webhook/server/server.h"

typedef struct reloader reloader;

/* Each publishes to the server at once, unless there is nothing yet to publish. If what is there cannot be
 * used, it records why and returns NULL. */
reloader *reloader_for_policies(webhook_server *server, rego_diagnostics *diagnostics);
reloader *reloader_for_certificate(webhook_server *server, bool may_make, rego_diagnostics *diagnostics);

/* Has a certificate that was made here renewed, unless it can be offered to Providers. Accepts NULL. */
void reloader_want_client_use(reloader *source);

/* Both accept NULL. */
void reloader_tend(reloader *source, bool forced);
void reloader_free(reloader *source);
#endif
