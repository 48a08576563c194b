/* webhook/controller/replica/attempts.h: when a write to the cluster is made again.
 *
 * Each function lowers `*wait_ms` to the time after which it would answer otherwise. */
#ifndef WEBHOOK_CONTROLLER_REPLICA_ATTEMPTS_H
#define WEBHOOK_CONTROLLER_REPLICA_ATTEMPTS_H
#include "webhook/controller/replica/worker.h"

/* The last attempt at one write. It is not made again until its inputs change or, if it failed, its backoff
 * ends. */
typedef struct {
    uint64_t inputs;
    unsigned failures;
    bool is_refused; /* It failed, and not just by losing a race. */
    int64_t retry_ms;
} write_memo;

int64_t attempt_backoff_ms(unsigned count, int64_t longest_ms);
bool moment_has_come(int64_t moment_ms, int64_t *wait_ms);
bool attempt_is_due(const write_memo *memo, uint64_t inputs, int64_t *wait_ms);

/* It logs a refusal once, as one to write `what`. */
void attempt_note(write_memo *memo, uint64_t inputs, const kube_response *response, const char *what,
                  int64_t *wait_ms);

/* Keeps in `*error`, which is on the heap, the last answer that says something of the object itself. */
void attempt_keep_error(char **error, const kube_response *response);
#endif
