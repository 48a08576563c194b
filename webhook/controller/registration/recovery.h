/* webhook/controller/registration/recovery.h: what a cluster, or Portcullis, must be able to write in order
 * to recover. None of it takes the closed lane, so it is admitted while Portcullis is down. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_RECOVERY_H
#define WEBHOOK_CONTROLLER_REGISTRATION_RECOVERY_H
#include "engine/engine.h"

/* An API server that cannot write its default roles as it starts, exits. */
#define API_SERVER_USER "system:apiserver"

typedef struct {
    const char *group;
    const char *kind;
    const char *name; /* Of one of our own objects; NULL if it is named after our service account. */
} recovery_object;

/* Each ends with a NULL. */

/* The kinds that keep nodes, elect leaders and let people in. Only a rule that names one closes it. */
extern const recovery_object recovery_vital_kinds[];
/* What an installation has outside our namespace, but for the registration, which is never sent. */
extern const recovery_object recovery_own_objects[];

text_vector recovery_namespace_names(rego_arena *arena);

/* The group may be "*". */
bool recovery_is_vital(rego_text group, rego_text kind);

/* Whether neither a starting API server nor Portcullis writes that kind outside the namespaces that are
 * spared anyway, so that who is asking does not matter. */
bool recovery_does_without(rego_text group, rego_text kind);

/* Whether the request took the open lane only for the sake of an outage, so that a replica which is up to see
 * the rule in error should go by its failure policy. */
bool recovery_keeps_failure_policy(const admission_request *request, const policy_rule *rule,
                                   const char *service_account);

/* Likewise, whether the request is admitted though the mutator, or its Provider, fails closed. */
bool recovery_spares_from(const admission_request *request, const policy_mutator *mutator);
#endif
