/* engine/rollout/request_log.h: the requests that admission met, from an API server's audit log or from
 * AdmissionReviews.
 *
 * The log is read once, in order, on one thread. Beside the objects' states it keeps a fixed number of
 * auditIDs. */
#ifndef ENGINE_ROLLOUT_REQUEST_LOG_H
#define ENGINE_ROLLOUT_REQUEST_LOG_H
#include "engine/files/files.h"
#include "engine/rollout/request_states.h"

/* One request, while it is visited. A deletecollection gives one for each object. */
typedef struct {
    const rego_document *document;
    rego_arena *scratch; /* What is put here ends with the visit. */

    /* Each text may be empty. */
    rego_text id;
    rego_text time;
    rego_text user;
    rego_text impersonator;
    object_address address;
    rego_text subresource;
    group_version_kind type; /* Of what is sent. The kind is empty if it is not known. */
    unsigned operation;
    int status; /* What HTTP answered then; 0 for an AdmissionReview. */
    bool is_dry_run;
    bool may_create; /* It is an update that was refused, of an object that the log has not shown. */

    /* The AdmissionRequest, or else why there is none, which lives for ever. */
    rego_value request;
    const char *obstacle;

    /* Its oldObject is a stand-in: the new object in an UPDATE, and little more than a name in a DELETE. */
    bool lacks_old;
} logged_request;

#define LACKS_OLD_OBJECT "the log does not show its old object"

/* The entries that give no request. */
typedef struct {
    size_t reads;
    size_t refused; /* Before validating admission. */
    size_t repeated;
    size_t unanswered; /* The log has only their RequestReceived. */
} log_totals;

typedef struct {
    request_states *states;

    /* Returns NULL, or an error to record at the document. */
    const char *(*visit)(void *context, const logged_request *request);
    void *context;
} log_reader;

/* Reading goes on after an error, unless there are very many. */
log_totals request_log_read(path_vector files, const log_reader *reader, rego_diagnostics *diagnostics);
#endif
