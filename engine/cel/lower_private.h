/* engine/cel/lower_private.h: what the parts of lowering share. */
#ifndef ENGINE_CEL_LOWER_PRIVATE_H
#define ENGINE_CEL_LOWER_PRIVATE_H
#include "engine/cel/evaluate_private.h"

/* lower.c */

/* Whether it is a path whose fields are packed. */
bool only_selects_fields(const cel_node *node);

/* Of such a path's first steps. */
size_t count_packed_bytes(const cel_node *path, size_t step_count);

/* How many steps a has() has, if the path starts with just those. Otherwise 0. */
size_t count_tested_steps(const cel_node *test, const cel_node *path);

/* lower_branches.c */

/* The operations that come before a tree of logic: none if it has too few tests to gain by branches, or too
 * many. */
size_t room_for_branches(const cel_node *node, const cel_node *parent);

/* Fills that room, once the tree has been lowered after it. */
void lower_branches(const cel_node *node, cel_operation *first, size_t room);
#endif
