/* rego/library/re2_bridge.h: RE2 for C. Private to pattern.c. No function here throws, or calls back. */
#ifndef REGO_LIBRARY_RE2_BRIDGE_H
#define REGO_LIBRARY_RE2_BRIDGE_H
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { BRIDGE_YES, BRIDGE_NO, BRIDGE_OUT_OF_MEMORY } bridge_answer;

/* Its strings last as long as the expression. */
typedef struct {
    const char *error; /* NULL if it compiled. */
    size_t group_count;
    size_t instruction_count;
} bridge_facts;

/* Sets `*expression`, which the caller frees whatever the answer. BRIDGE_NO is a mistake in the source. */
bridge_answer bridge_compile(const char *source, size_t length, size_t memory_limit, void **expression,
                             bridge_facts *facts);
void bridge_free(void *expression);

/* Sets the entry of `names` for each group that has one. */
bridge_answer bridge_group_names(const void *expression, const char **names);

/* Finds the first match at or after `from`. `spans` gets a start and an end for each of `group_count`
 * groups, or SIZE_MAX for both where a group took no part. */
bridge_answer bridge_find(const void *expression, const char *subject, size_t length, size_t from,
                          void *spans, size_t group_count);

/* What RE2 has taken from the heap on this thread since the last call, less what it has given back. */
ptrdiff_t bridge_take_growth(void);

#ifdef __cplusplus
}
#endif
#endif
