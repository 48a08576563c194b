/* webhook/controller/registration/regions.h: dividing all namespaces, by their labels, so that each of some
 * selectors holds either throughout a region or nowhere in it.
 *
 * A webhook's matchConditions cannot see a namespace's labels; only its one namespaceSelector can. With a
 * pair of webhooks for each region, every request still goes to exactly one. */
#ifndef WEBHOOK_CONTROLLER_REGISTRATION_REGIONS_H
#define WEBHOOK_CONTROLLER_REGISTRATION_REGIONS_H
#include "engine/engine.h"

enum { REGION_LIMIT = 16 };

/* Regions are selectors that share no namespace. They live in the arena and borrow the terms' texts. */
typedef VECTOR(label_selector) region_vector;

/* Returns false, having changed nothing, if that would make more than REGION_LIMIT. */
MUST_USE bool regions_split(rego_arena *arena, region_vector *regions, const label_selector *selector);

/* Whether the selector holds for every namespace in the region. */
bool region_is_within(const label_selector *region, const label_selector *selector);

/* Whether it holds for some. */
bool region_meets(rego_arena *arena, const label_selector *region, const label_selector *selector);

/* The namespaces that both select. */
label_selector region_narrow(rego_arena *arena, const label_selector *region, const label_selector *selector);
#endif
