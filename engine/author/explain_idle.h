/* engine/author/explain_idle.h: for a policy that matched many objects and never fired, where they
 * stopped. */
#ifndef ENGINE_AUTHOR_EXPLAIN_IDLE_H
#define ENGINE_AUTHOR_EXPLAIN_IDLE_H
#include "engine/author/explain.h"

/* One thread's counts, by rule. Start with `{.arena = arena}`. It borrows from the policies. */
typedef rego_table idle_tally;

void idle_tally_add(idle_tally *tally, const finished_review *review);
void idle_tally_merge(idle_tally *into, const idle_tally *other);

/* Writes nothing of a rule that matched just one object, whose own lines have said it all. */
void idle_tally_write(rego_buffer *out, const idle_tally *tally, const policy_set *set,
                      const explain_options *options);
#endif
