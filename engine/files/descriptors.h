/* engine/files/descriptors.h: sharing out the process's limit on open files, so that no use of them starves
 * another. */
#ifndef ENGINE_FILES_DESCRIPTORS_H
#define ENGINE_FILES_DESCRIPTORS_H
#include "rego/runtime.h"

#define DESCRIPTORS_SPENT "too many open files: raise the limit (ulimit -n)"

/* To the hard limit. If that fails, the shares are smaller. */
void descriptors_raise_limit(void);
size_t descriptors_limit(void);

/* What they leave is for files, listeners and single calls to an API server. */
typedef struct {
    size_t watching;
    size_t serving;
} descriptor_shares;

descriptor_shares descriptors_share(bool has_watches);

/* For naming the cause of a failure that a library reports as something else. */
bool descriptors_are_spent(void);
#endif
