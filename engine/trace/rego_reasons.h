/* engine/trace/rego_reasons.h: why each of a template's `violation` rules held or did not, in a few lines.
 *
 *     labels.yaml:31: count(missing) > 0
 *       does not hold: missing = set()
 *       line 30: missing := required - provided
 *         from required = {"team"}; provided = {"app", "team"}
 *
 * People read this, so its wording may change. */
#ifndef ENGINE_TRACE_REGO_REASONS_H
#define ENGINE_TRACE_REGO_REASONS_H
#include "engine/dialects/gatekeeper/gatekeeper.h"
#include "engine/trace/recorder.h"

/* `stops` observed the template's program on `input`, to the end. */
void reasons_write(rego_buffer *out, const policy_template *template, const stop_recorder *stops,
                   rego_value input, size_t indentation);
#endif
