/* rego/base/published.h: the current version of something immutable, replaced while threads use it.
 *
 * A reader holds a version for as long as it needs; whoever lets go of it last destroys it. */
#ifndef REGO_BASE_PUBLISHED_H
#define REGO_BASE_PUBLISHED_H
#include "rego/base/count.h"

#include <pthread.h>

/* The first member of what is published. */
typedef struct published_version {
    void (*destroy)(struct published_version *version);
    reference_count references;
} published_version;

typedef struct {
    pthread_mutex_t lock;
    published_version *current;
} published_slot;

#define PUBLISHED_SLOT_EMPTY ((published_slot){PTHREAD_MUTEX_INITIALIZER, NULL})

/* Takes over the caller's reference to `version`, which is NULL to empty the slot. */
void published_replace(published_slot *slot, published_version *version);

/* NULL if the slot is empty. */
published_version *published_hold(published_slot *slot);
void published_release(published_version *version); /* Accepts NULL. */
#endif
