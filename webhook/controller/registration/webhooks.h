/* webhook/controller/registration/webhooks.h: the webhooks that say one routing. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_WEBHOOKS_H
#define WEBHOOK_CONTROLLER_REGISTRATION_WEBHOOKS_H
#include "webhook/controller/registration/registration.h"
#include "webhook/controller/registration/resource_rules.h"

typedef struct {
    const registration_input *input;
    const served_kinds *served;
    const admission_routing *routing;
    size_t room;    /* In bytes, as they are stored. */
    bool insists;   /* The routing has one region, and its webhooks are wanted at any size. */
    bool is_direct; /* Where it can be: see direct.h. That takes more room. */
} webhooks_order;

/* An array in the arena, or undefined if it would not fit. */
rego_value webhooks_make(rego_arena *arena, const webhooks_order *order);
#endif
