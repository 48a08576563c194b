#include "webhook/controller/replica/attempts.h"

#include "webhook/telemetry/log.h"

#include <stdlib.h>

enum { LONGEST_BACKOFF_MS = 30000 };

int64_t attempt_backoff_ms(unsigned count, int64_t longest_ms)
{
    return sooner((int64_t)WORKER_RETRY_MS << sooner(count, 16), longest_ms);
}

bool moment_has_come(int64_t moment_ms, int64_t *wait_ms)
{
    int64_t left_ms = moment_ms - kube_now_ms();
    if (left_ms > 0)
        *wait_ms = sooner(*wait_ms, left_ms);
    return left_ms <= 0;
}

bool attempt_is_due(const write_memo *memo, uint64_t inputs, int64_t *wait_ms)
{
    return memo->inputs != inputs || (memo->failures && moment_has_come(memo->retry_ms, wait_ms));
}

static bool is_outage(const kube_response *response)
{
    return response->status == KUBE_UNREACHABLE || response->status == KUBE_TOO_MANY_REQUESTS ||
           response->status / 100 == 5;
}

/* Losing a race is routine, but the view that settles it may already have come, so that is tried again
 * too. */
void attempt_note(write_memo *memo, uint64_t inputs, const kube_response *response, const char *what,
                  int64_t *wait_ms)
{
    bool lost_race = response->status == KUBE_CONFLICT || response->status == KUBE_NOT_FOUND;
    if (memo->inputs != inputs || !response->error)
        memo->failures = 0;
    memo->inputs = inputs;
    bool was_refused = memo->is_refused;
    memo->is_refused = response->error && !lost_race;
    if (!response->error)
        return;
    if (memo->is_refused && !(was_refused && memo->failures))
        log_message(LOG_LEVEL_ERROR, "controller", "cannot write %s: %s", what, response->error);
    memo->retry_ms = kube_now_ms() +
                     later(attempt_backoff_ms(is_outage(response) ? 1 : memo->failures, LONGEST_BACKOFF_MS),
                           response->retry_after_ms);
    memo->failures++;
    (void)moment_has_come(memo->retry_ms, wait_ms);
}

void attempt_keep_error(char **error, const kube_response *response)
{
    if (response->error && (is_outage(response) || response->status == KUBE_CONFLICT))
        return;
    free(*error);
    *error = response->error ? heap_string(response->error) : NULL;
}
