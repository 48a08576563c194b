/* rego/library/time_layout.h: times in Go's layouts, which show how to write Mon Jan 2 15:04:05 MST 2006. */
#ifndef REGO_LIBRARY_TIME_LAYOUT_H
#define REGO_LIBRARY_TIME_LAYOUT_H
#include "rego/base/calendar.h"
#include "rego/library/time_zone.h"

/* The standard layout with such a name as "RFC822", or else the text itself. */
rego_text time_layout_resolve(rego_text layout);

void time_layout_write(rego_buffer *out, rego_text layout, calendar_instant instant, zone_offset offset);

/* Returns what is wrong, in the arena, or NULL. Only a numeric offset counts: a time with just a zone's
 * abbreviation is taken as UTC, as Go takes it on a machine that is set to UTC. */
const char *time_layout_parse(rego_arena *arena, rego_text layout, rego_text text, calendar_instant *instant,
                              int32_t *seconds_east);

/* In English; Sunday is 0. */
const char *time_weekday_name(int weekday);
#endif
