/* rego/library/time_zone.h: the system's time zones, read from its zoneinfo files (RFC 8536).
 *
 * A zone is read once, on first use, and is then immutable and lives as long as the process. Any thread may
 * call these. The TZ variable plays no part. */
#ifndef REGO_LIBRARY_TIME_ZONE_H
#define REGO_LIBRARY_TIME_ZONE_H
#include "rego/base/text.h"

typedef struct time_zone time_zone;

typedef struct {
    int32_t seconds_east;
    rego_text abbreviation;
} zone_offset;

/* "Europe/Paris"; "UTC" or ""; or "Local" for /etc/localtime. NULL if there is no such zone. The arena is
 * for scratch space. */
const time_zone *time_zone_find(rego_arena *arena, rego_text name);

/* False if the system lacks its zoneinfo files, or the older names among them. A name that is not found may
 * then be a real zone's. */
bool time_zones_are_complete(rego_arena *arena);

/* What is in force at a moment, in seconds since 1970. */
zone_offset time_zone_at(const time_zone *zone, int64_t seconds);
#endif
