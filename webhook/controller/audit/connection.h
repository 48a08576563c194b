/* webhook/controller/audit/connection.h: Gatekeeper's Connection, which says where violations are exported.
 * It does no I/O. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_CONNECTION_H
#define WEBHOOK_CONTROLLER_AUDIT_CONNECTION_H
#include "engine/kube/kube.h"

extern const kube_resource connection_resource;

typedef struct {
    const char *error; /* Why it cannot be used. If NULL, the rest is set. */
    const char *path;
    size_t kept_runs;
} connection_settings;

/* It checks everything, since the CRD may be Gatekeeper's, which does not. The result lives in `arena`. */
connection_settings connection_read(rego_arena *arena, rego_value connection);

typedef struct {
    bool is_active;            /* The latest run was written whole. */
    const char *upsert_error;  /* Why the Connection is not used. May be NULL. */
    const char *publish_error; /* What went wrong in the latest run. May be NULL. */
} connection_state;

/* A merge patch that leaves this replica's entry alone in status.byPod, as only one replica exports. */
rego_text connection_status_patch(rego_arena *arena, const kube_object *connection, const char *replica_name,
                                  connection_state state);
#endif
