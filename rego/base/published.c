#include "rego/base/published.h"

void published_replace(published_slot *slot, published_version *version)
{
    pthread_mutex_lock(&slot->lock);
    published_version *old = slot->current;
    slot->current = version;
    pthread_mutex_unlock(&slot->lock);
    published_release(old);
}

published_version *published_hold(published_slot *slot)
{
    pthread_mutex_lock(&slot->lock);
    published_version *version = slot->current;
    if (version)
        count_retain(&version->references);
    pthread_mutex_unlock(&slot->lock);
    return version;
}

void published_release(published_version *version)
{
    if (version && count_release(&version->references))
        version->destroy(version);
}
