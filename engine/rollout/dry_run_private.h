/* engine/rollout/dry_run_private.h: what the readers of an answer share. */
#ifndef ENGINE_ROLLOUT_DRY_RUN_PRIVATE_H
#define ENGINE_ROLLOUT_DRY_RUN_PRIVATE_H
#include "engine/rollout/dry_run.h"

/* Gives what precedes `divider` and leaves what follows it; with no divider, gives all and leaves nothing. */
static inline rego_text take_until(rego_text *text, rego_text divider)
{
    size_t end = size_min(text_find(*text, divider, 0), text->length);
    rego_text taken = text_slice(*text, 0, end);
    *text = text_slice(*text, size_min(end + divider.length, text->length), text->length);
    return taken;
}

/* dry_run_kyverno.c */

/* Names the rule as a cluster would, and sees whether the finding is an error after all. */
void dry_run_add_kyverno_details(rego_arena *arena, dry_run_remark *remark, const review_finding *finding);

bool dry_run_read_kyverno_warning(rego_arena *arena, rego_text line, dry_run_remark *remark);

/* False if the line starts no denial of Kyverno's. Otherwise takes from `rest` the lines that belong to
 * it. */
bool dry_run_read_kyverno_denials(rego_arena *arena, rego_text line, rego_text *rest, dry_run_answer *answer);
#endif
