/* engine/rollout/drafts_private.h: between finding what needs an Exemption (drafts.c) and writing that
 * (drafts_write.c). */
#ifndef ENGINE_ROLLOUT_DRAFTS_PRIVATE_H
#define ENGINE_ROLLOUT_DRAFTS_PRIVATE_H
#include "engine/rollout/drafts.h"

/* Some objects of one kind need leave to violate a rule. */
typedef struct {
    rego_text namespace_name;
    rego_text name; /* A glob. */
    rego_text group;
    rego_text kind;
    rego_value policy; /* An item of spec.policies. */
    rego_value labels; /* Those that tell them from others of that name; undefined if that is not known. */
} draft_need;

typedef VECTOR(draft_need) need_vector;

/* It reorders the needs. */
text_vector drafts_write(rego_arena *arena, need_vector needs, const draft_options *options);
#endif
