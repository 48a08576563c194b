/* webhook/controller/generation/conditions.h: the matchConditions that keep a generated
 * ValidatingAdmissionPolicy to the requests that the webhook could deny. They read the constraint as
 * `params`, and none can fail. */
#ifndef WEBHOOK_CONTROLLER_GENERATION_CONDITIONS_H
#define WEBHOOK_CONTROLLER_GENERATION_CONDITIONS_H
#include "webhook/controller/replica/replica.h"

/* Appends them to the list, for the constraints of one template. */
void generated_conditions_add(rego_arena *arena, cJSON *list, const controller_replica *replica,
                              const cluster_view *view, const record_vector *constraints);
#endif
