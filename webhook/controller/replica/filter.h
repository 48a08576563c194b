/* webhook/controller/replica/filter.h: the requests that the operator wants sent at all, whatever the
 * policies match. A filter lives in an arena, and borrows from the command line. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_FILTER_H
#define WEBHOOK_CONTROLLER_REPLICA_FILTER_H
#include "engine/engine.h"
#include "engine/object/compose.h"
#include "webhook/controller/replica/settings.h"

/* Zeroed, it lets everything through. */
typedef struct {
    label_selector namespaces; /* With a term for --exclude-namespace. */
    label_selector objects;
    value_vector conditions; /* Each has a `name`, which none of ours can have, and an `expression`. */
} request_filter;

/* Of the mutating registration, or of the validating one. What is wrong goes in the diagnostics. */
request_filter filter_read(rego_arena *arena, const controller_settings *settings, bool is_mutating,
                           rego_diagnostics *diagnostics);

/* The namespaces that it leaves out by name, sorted. */
text_vector filter_excluded_names(rego_arena *arena, const request_filter *filter);

/* Adds a selector as that member, in the form in which an API server stores it. */
void filter_compose_selector(cJSON *parent, const char *name, const label_selector *selector);
#endif
