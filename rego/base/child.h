/* rego/base/child.h: holding a library call that cannot be interrupted to the budget, by making it in a child
 * process, which can be. That costs about a millisecond, so ask budget_affords() first. */
#ifndef REGO_BASE_CHILD_H
#define REGO_BASE_CHILD_H
#include "rego/base/arena.h"

/* Zeroed memory in which a child can leave its answer. It ends with the arena, and only the pages that are
 * written take room. */
void *child_shared_memory(rego_arena *arena, size_t size);

/* Calls `work` in a copy of this process that has only this thread, and no open files. So `work` must not
 * need a lock that another thread might hold, and must not use the budget. The child's time and memory count
 * against the budget, and it is killed when that fails. Returns the most memory that the child added. */
size_t child_run(void (*work)(void *context), void *context);
#endif
