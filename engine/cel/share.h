/* engine/cel/share.h: variables that several programs have alike, such as a library's list of exempt images,
 * are evaluated once for one request. Each run still pays what it would have. */
#ifndef ENGINE_CEL_SHARE_H
#define ENGINE_CEL_SHARE_H
#include "engine/cel/cel.h"

/* Gives a folded program's variables their `sharing`, where that is worth it. */
void share_variables(cel_program *program);

/* Whether another run has left the variable's value. If so it is set, and paid for. */
bool share_recall(cel_run *run, size_t index);

/* Offers the value that it has just been given, with its own cost and the variables that it used. */
void share_offer(const cel_run *run, size_t index, uint64_t cost, uint64_t used);
#endif
