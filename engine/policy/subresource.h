/* engine/policy/subresource.h: Kubernetes' subresources, and what a request for each carries. */
#ifndef ENGINE_POLICY_SUBRESOURCE_H
#define ENGINE_POLICY_SUBRESOURCE_H
#include "engine/policy/scope.h"

typedef enum {
    SUBRESOURCE_USUAL = 1,      /* The webhook is registered for it wherever a rule matches what it sends. */
    SUBRESOURCE_OWN_KIND = 2,   /* It sends its resource's own kind. */
    SUBRESOURCE_NEVER_SENT = 4, /* An API server asks no admission for it, whatever is registered. */
} subresource_trait;

typedef struct {
    const char *group, *resource; /* Either may be "*". */
    const char *name;
    const char *sent_group, *sent_kind; /* Both are "*" for the own kind of any resource. */
    review_operation operation;
    unsigned traits;
} known_subresource;

/* By name. The last row has a NULL one. */
extern const known_subresource known_subresources[];

#define SUBRESOURCE_EACH(row) for (const known_subresource *row = known_subresources; row->name; row++)

/* The row for that resource; failing that, the last of that name; failing that, NULL. */
const known_subresource *subresource_find(rego_text group, rego_text resource, rego_text name);
#endif
