/* webhook/controller/generation/documents.h: the ValidatingAdmissionPolicy for a template and the binding for
 * a constraint, as an API server stores them. It does no I/O, and its results live in the arena. */
#ifndef WEBHOOK_CONTROLLER_GENERATION_DOCUMENTS_H
#define WEBHOOK_CONTROLLER_GENERATION_DOCUMENTS_H
#include "webhook/controller/registration/resource_rules.h"

rego_value generated_policy(rego_arena *arena, const controller_replica *replica, const cluster_view *view,
                            const served_kinds *served, const policy_record *template);
rego_value generated_binding(rego_arena *arena, const cluster_view *view, const policy_record *constraint);
#endif
