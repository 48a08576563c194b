/* engine/kube/informer.h: collections that are kept current, by a list and then a watch.
 *
 * An informer resumes its watch from the last event or bookmark, lists afresh when that has expired, and
 * backs off while the server is away. A watch that goes silent is replaced within a minute. It never gives
 * up, and only a successful list or watch removes an object from it. When the limit on open files leaves no
 * connection for its watch, it lists now and then.
 *
 * A watcher runs any number of informers, with no thread of its own: they advance, and call back, only
 * inside kube_watcher_poll(). All of this belongs to the thread that polls, but for kube_watcher_wake(). */
#ifndef ENGINE_KUBE_INFORMER_H
#define ENGINE_KUBE_INFORMER_H
#include "engine/kube/list.h"
#include "engine/kube/object.h"
#include "rego/runtime.h"

typedef struct kube_watcher kube_watcher;
typedef struct kube_informer kube_informer;

kube_watcher *kube_watcher_new(kube_client *client); /* Borrows the client. */
void kube_watcher_free(kube_watcher *watcher);       /* Accepts NULL. Stops the informers that are left. */

/* Waits until something arrives, or for at most `timeout_ms`, and deals with it. May return early. */
void kube_watcher_poll(kube_watcher *watcher, int64_t timeout_ms);

/* Makes the current poll, or else the next, return at once. Any thread may call it. */
void kube_watcher_wake(kube_watcher *watcher);

/* Has `complain` called, during polls, whenever an informer starts to fail or fails in a new way. */
void kube_watcher_on_error(kube_watcher *watcher,
                           void (*complain)(const kube_selection *selection, long status, const char *error));

/* How many of its informers are failing now, or have no connection to watch with. */
size_t kube_watcher_failing_count(const kube_watcher *watcher);

/* All of it is borrowed for the call. */
typedef struct {
    kube_object *before; /* NULL if it is new. */
    kube_object *after;  /* NULL if it is gone. */
    rego_value value;    /* All that the selection keeps of `after`, whatever is stored. */
} kube_change;

typedef struct {
    kube_selection selection;
    bool names_only; /* Stores no values, only each object's texts. */
    bool is_bulk;    /* One of any number, which must leave connections for the others. */

    /* Lists again when a watch ends early. A change to a CRD ends its watches, and can change how its objects
     * read (pruning, defaults) with no event and no new resourceVersion. */
    bool relists;

    /* May be NULL. Hears of each new resourceVersion, those of the first list included. It must not start or
     * stop an informer. */
    void (*changed)(void *context, const kube_change *change);
    void *context;
} kube_informer_options;

/* Copies the options. */
kube_informer *kube_informer_start(kube_watcher *watcher, const kube_informer_options *options);
void kube_informer_stop(kube_informer *informer); /* Accepts NULL. */

/* Its CRD has changed. It ends any backoff, and lists again when its watch ends. */
void kube_informer_note_redefinition(kube_informer *informer);

/* Lists afresh, keeping `keep` (see kube_selection) from now on, and reports every object again. The objects
 * stay meanwhile, but `synced` is false until that list ends. */
void kube_informer_reload(kube_informer *informer, const rego_paths *keep);

typedef struct {
    rego_table objects; /* Of kube_object, by "name" or "namespace/name". Retain those that you keep. */
    bool synced;        /* A whole list has been read. It stays true, however stale the objects become. */
    const char *error;  /* Why the latest attempt failed; NULL if it did not. */
    long status;        /* With an error: see kube_response. */

    /* It grows when `synced` or the status changes, when an object comes or goes, and when a stored value
     * changes. A value is just what the selection names, so a change to anything else does not count. */
    uint64_t generation;
} kube_store;

/* Lives as long as the informer, and changes during polls. */
const kube_store *kube_informer_store(const kube_informer *informer);
const kube_selection *kube_informer_selection(const kube_informer *informer);
#endif
