/* engine/policy/scope_index.h: which of many scopes may match an object, without trying each.
 *
 * A scope is filed under what it demands of a namespace, a name or a label. A search may offer too many, but
 * never leaves out one for which scope_test() gives MATCH_HIT or MATCH_NEEDS_NAMESPACE. It knows nothing of
 * kinds. An index never changes, so threads share it. */
#ifndef ENGINE_POLICY_SCOPE_INDEX_H
#define ENGINE_POLICY_SCOPE_INDEX_H
#include "engine/policy/scope.h"

typedef struct scope_index scope_index;
typedef VECTOR(uint32_t) position_vector;

/* It lives in the arena, and borrows nothing. NULL if trying every scope is as quick. */
const scope_index *scope_index_new(rego_arena *arena, const rule_scope *scopes, size_t count);

/* The positions, rising, of the scopes that may match by any one of the facts. The result is in `arena`, or
 * is the index's own. */
position_vector scope_index_search(const scope_index *index, rego_arena *arena, const match_facts *facts,
                                   size_t fact_count);

/* What a search offers, in order. With no index, that is every position. */
typedef struct {
    const uint32_t *positions;
    size_t count;
} scope_offer;

/* `index` may be NULL, and is otherwise of `count` scopes. */
static inline scope_offer scope_index_offer(const scope_index *index, size_t count, rego_arena *arena,
                                            const match_facts *facts, size_t fact_count)
{
    if (LIKELY(!index))
        return (scope_offer){NULL, count};
    position_vector found = scope_index_search(index, arena, facts, fact_count);
    return (scope_offer){found.items, found.count};
}

static inline size_t offer_at(scope_offer offer, size_t index)
{
    return offer.positions ? offer.positions[index] : index;
}
#endif
