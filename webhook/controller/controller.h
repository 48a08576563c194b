/* webhook/controller/controller.h: running in a cluster. It feeds the server from what the cluster stores,
 * and writes back CRDs, statuses, certificates, Events and the webhook's own registration.
 *
 * Each job has a worker (replica/worker.h), so that a slow write never delays a policy:
 *
 *   policies/policy_worker     watches the policies and what they read, and publishes both as a view
 *   policies/loading           loads the policies that are slow to load
 *   policies/discovery_worker  keeps discovery current
 *   policies/status_worker     writes this replica's status entries and, on the leader, the CRDs
 *   registration/worker        serves the shared certificate; on the leader, renews it and registers
 *   audit/worker               runs the continuous audit
 *   replica/events             sends Events */
#ifndef WEBHOOK_CONTROLLER_CONTROLLER_H
#define WEBHOOK_CONTROLLER_CONTROLLER_H
#include "webhook/controller/replica/settings.h"
#include "webhook/server/server.h"

typedef struct controller controller;

/* Borrows the settings and the server, and does not wait for the API server. On failure returns NULL, with
 * the reason in `diagnostics`. */
controller *controller_start(const controller_settings *settings, webhook_server *server,
                             rego_diagnostics *diagnostics);

/* After the last review has finished. Hands the Lease back. Accepts NULL. */
void controller_stop(controller *control);
#endif
