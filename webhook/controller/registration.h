/* webhook/controller/registration.h: the webhooks that a policy set needs. It is a pure function.
 *
 * A request that a fail-closed constraint could match goes to a `Fail` webhook, and any other that needs a
 * review to an `Ignore` one. The condition of the second is the negation of the first's, in the same object,
 * so no request falls between them and none goes to both. Past REGION_LIMIT, a namespaceSelector gets a
 * `Fail` webhook of its own, and what that matches may be reviewed twice. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_H
#define WEBHOOK_CONTROLLER_REGISTRATION_H
#include "engine/engine.h"
#include "engine/kube/kube.h"
#include "webhook/controller/settings.h"
#include "webhook/server/settings.h"

typedef struct {
    const policy_set *set;
    const kube_discovery *discovery;
    const server_settings *server;
    const controller_settings *settings;
    const char *namespace;
    const char *own_user;
    rego_text authorities; /* PEM. */
} registration_input;

/* A ValidatingWebhookConfiguration's `webhooks`, with every default written out, so that it equals what the
 * API server then stores. The same policies always give the same value. */
rego_value registration_webhooks(rego_arena *arena, const registration_input *input);
#endif
