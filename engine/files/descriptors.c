#include "engine/files/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SET_ASIDE = 64, USUAL_LIMIT = 1024 };

void descriptors_raise_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
}

size_t descriptors_limit(void)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 ? size_min(files.rlim_cur, INT32_MAX) : USUAL_LIMIT;
}

descriptor_shares descriptors_share(bool has_watches)
{
    size_t limit = descriptors_limit();
    size_t shared = limit - size_min(SET_ASIDE, limit / 2);
    size_t watching = has_watches ? shared / 2 : 0;
    return (descriptor_shares){watching, shared - watching};
}

bool descriptors_are_spent(void)
{
    int spare = open("/", O_PATH | O_CLOEXEC);
    if (spare < 0)
        return errno == EMFILE;
    (void)close(spare);
    return false;
}
