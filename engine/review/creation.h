/* engine/review/creation.h: the request that an API server would send if an object were created now. */
#ifndef ENGINE_REVIEW_CREATION_H
#define ENGINE_REVIEW_CREATION_H
#include "engine/review/subject.h"

/* The userInfo of someone who is impersonated, with the groups that an API server adds. Borrows the texts. */
rego_value creation_user(rego_arena *arena, const char *name, const char *const *groups, size_t group_count);

/* It has no `resource`, since only a cluster knows a kind's plural. `user` may be undefined. */
review_subject subject_of_creation(rego_arena *arena, rego_value object, rego_value user);
#endif
