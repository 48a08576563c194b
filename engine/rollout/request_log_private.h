/* engine/rollout/request_log_private.h: what reading a log shares with making a request of one event. */
#ifndef ENGINE_ROLLOUT_REQUEST_LOG_PRIVATE_H
#define ENGINE_ROLLOUT_REQUEST_LOG_PRIVATE_H
#include "engine/object/known_kinds.h"
#include "engine/rollout/request_log.h"

typedef struct {
    const log_reader *reader;
    rego_arena *arena;
    rego_table kinds; /* Each resource's kind, as a string, by "group/plural". */
    log_totals totals;
} log_state;

/* request_event.c */

void event_learn_kind(log_state *log, rego_text group, rego_text plural, rego_text kind);

/* The operation that admission would be asked about, or 0 if it is not asked. A patch counts as an UPDATE. */
unsigned event_operation(rego_value event);

/* Takes the last event of a request: visits what admission met, and notes the objects' states. Returns NULL
 * or an error. */
const char *event_take(log_state *log, rego_arena *scratch, const rego_document *document);
#endif
