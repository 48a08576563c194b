/* webhook/controller/controller.h: running in a cluster. It feeds the server from what the cluster stores,
 * and writes back CRDs, statuses, certificates, Events and the webhook's own registration.
 *
 * Each duty is a worker (worker.h), so that a slow write never delays a policy:
 *   follower   watches policies (catalog) and what they read (sync), and publishes both as a view, with
 *              what the registration leaves unenforced (coverage)
 *   surveyor   keeps discovery current for the follower
 *   reporter   writes this replica's status entries and, on the leader, the constraints' CRDs
 *   registrar  serves the shared certificate (trust) and, on the leader, renews it and writes the
 *              registration; any replica fills in one that is empty, or that does not trust it
 *   events     sends Events */
#ifndef WEBHOOK_CONTROLLER_CONTROLLER_H
#define WEBHOOK_CONTROLLER_CONTROLLER_H
#include "webhook/controller/settings.h"
#include "webhook/server/server.h"

typedef struct controller controller;

/* Borrows the settings and the server, and does not wait for the API server. On failure returns NULL, with
 * the reason in `diagnostics`. */
controller *controller_start(const controller_settings *settings, webhook_server *server,
                             rego_diagnostics *diagnostics);

/* After the last review has finished. Hands the Lease back. Accepts NULL. */
void controller_stop(controller *control);
#endif
