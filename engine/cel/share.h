/* engine/cel/share.h: variables that several programs have alike, such as a library's list of exempt images,
 * are evaluated once for one request. Each run still pays what it would have. */
#ifndef ENGINE_CEL_SHARE_H
#define ENGINE_CEL_SHARE_H
#include "engine/cel/cel.h"

/* Gives a folded program's variables their `sharing`, where that is worth it. */
void share_variables(cel_program *program);

/* Sets the variable and pays for it: with the value that another run has left, or else by evaluating it. */
rego_value share_recall(cel_run *run, size_t index, const cel_variable_code *variable);

/* Offers the value that it has just been given, with its own cost and the variables that it used. */
void share_offer(const cel_run *run, size_t index, uint64_t cost, uint64_t used);
#endif
