/* webhook/controller/generation/wishes.h: which templates are to have a ValidatingAdmissionPolicy and which
 * constraints a binding, and which have one. It does no I/O. */
#ifndef WEBHOOK_CONTROLLER_GENERATION_WISHES_H
#define WEBHOOK_CONTROLLER_GENERATION_WISHES_H
#include "webhook/controller/replica/replica.h"

/* On what we generate: the metadata.generation of the template or the constraint that it was made from. */
#define SOURCE_GENERATION_ANNOTATION "portcullis/source-generation"

/* Fills in each record's `generated`, and the lapse of a constraint that nothing else enforces. */
void wishes_describe(const controller_settings *settings, cluster_view *view);

/* The records of a template's constraints, which follow its own. */
record_vector wishes_constraints_of(const cluster_view *view, const policy_record *template);

/* The uid of the template or the constraint that owns a stored policy or binding; empty if none does. */
rego_text generated_owner(const kube_object *object);

/* Its SOURCE_GENERATION_ANNOTATION: empty unless we wrote it. */
rego_text generated_source(const kube_object *object);
#endif
