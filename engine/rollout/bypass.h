/* engine/rollout/bypass.h: namespaces whose requests the API server does not send, for a while.
 *
 * A bypass is an annotation on the registration, which says where and until when, and a matchCondition that
 * follows from it on each webhook. CEL has no clock, so it lasts until someone takes it off. This does no
 * I/O. Results live in the arena, and borrow from what they are given. */
#ifndef ENGINE_ROLLOUT_BYPASS_H
#define ENGINE_ROLLOUT_BYPASS_H
#include "engine/kube/kube.h"

#define BYPASS_ANNOTATION "portcullis/bypass"
#define BYPASS_ALL "*"

/* No bypass opens this webhook, or an ignore label set meanwhile would outlast the bypass. */
#define LABEL_GUARD_WEBHOOK "check-ignore-label.gatekeeper.sh"

typedef struct {
    rego_text namespace; /* Or BYPASS_ALL, which has cluster scope too. */
    int64_t until;       /* Unix seconds. */
} bypass_window;

typedef VECTOR(bypass_window) bypass_windows;

/* The bypasses in a registration's annotation, by name. One whose time cannot be read has expired. */
bypass_windows bypass_read(rego_arena *arena, rego_value registration);
bypass_windows bypass_unexpired(rego_arena *arena, const bypass_windows *windows, int64_t now);

/* The webhooks with the condition for just these windows. */
rego_value bypass_apply(rego_arena *arena, rego_value webhooks, const bypass_windows *windows);

/* The annotation, for a merge patch: null for no windows. */
rego_value bypass_annotation(rego_arena *arena, const bypass_windows *windows);

/* "review is bypassed in the namespace shop until 2030-01-01T00:00:00Z". */
const char *bypass_describe(rego_arena *arena, bypass_window window);
#endif
