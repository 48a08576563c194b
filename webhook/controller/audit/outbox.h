/* webhook/controller/audit/outbox.h: brings objects on the API server to what they should be, a few at a
 * time, and writes only those that differ from what it knows to be there. It belongs to one thread. */
#ifndef WEBHOOK_CONTROLLER_AUDIT_OUTBOX_H
#define WEBHOOK_CONTROLLER_AUDIT_OUTBOX_H
#include "engine/kube/kube.h"

typedef struct {
    const char *path;
    rego_text body;
    uint64_t content;   /* A hash of what matters. */
    uint64_t stamp;     /* If only this differs, it is written after the others. */
    const void *source; /* For the outbox's `compose`. */
} outbox_item;

/* Zeroed but for the first four. */
typedef struct audit_outbox {
    kube_client *client;
    const char *noun;  /* For the log. */
    bool owns_objects; /* True to apply objects whole and delete those no longer wanted; false to patch. */

    /* May be NULL. Makes a body only when it is sent, for items that are too many to hold. */
    rego_text (*compose)(rego_arena *arena, const void *context, const void *source);
    const void *context; /* For whoever composes the items. */

    /* May be NULL. For objects that have other writers too: sends the item, or with none withdraws our part.
     * Returns false to have the object applied or deleted whole. */
    bool (*merge)(const struct audit_outbox *outbox, rego_arena *arena, const char *path,
                  const outbox_item *item, kube_response *response);
    const void *merge_context;

    rego_arena arena; /* For the items. */
    VECTOR(outbox_item) items;
    rego_table stored; /* By path. */
    int64_t retry_at_ms;
    bool failing;
} audit_outbox;

/* Empties the list of what is wanted, and its arena. Push all the items before the next flush. */
void outbox_clear(audit_outbox *outbox);

/* Records what is there, or forgets all such knowledge. */
void outbox_note(audit_outbox *outbox, const char *path, uint64_t content, uint64_t stamp);
void outbox_forget(audit_outbox *outbox);

/* Writes for a moment. Returns the most milliseconds until it should be called again. */
int64_t outbox_flush(audit_outbox *outbox, rego_arena *scratch);

/* Logs the error, unless the outbox is already failing, and puts off the next write. */
void outbox_fail(audit_outbox *outbox, const char *error);
void outbox_free(audit_outbox *outbox);
#endif
