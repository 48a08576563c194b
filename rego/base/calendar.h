/* rego/base/calendar.h: dates, RFC 3339 timestamps and Go's durations.
 *
 * The calendar is Gregorian throughout, and knows nothing of zones or leap seconds. Nothing here reads
 * TZ or keeps state, so any thread may call it. */
#ifndef REGO_BASE_CALENDAR_H
#define REGO_BASE_CALENDAR_H
#include "rego/base/buffer.h"

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)
#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)
enum { SECONDS_PER_MINUTE = 60, SECONDS_PER_HOUR = 3600, SECONDS_PER_DAY = 86400 };

/* A moment, counted from the start of 1970 in UTC. */
typedef struct {
    int64_t seconds;
    int32_t nanoseconds; /* 0 to 999,999,999. */
} calendar_instant;

typedef struct {
    int64_t year;
    int month; /* From 1. */
    int day;   /* From 1. */
    int hour;
    int minute;
    int second;
    int weekday;  /* Sunday is 0. */
    int year_day; /* From 1. */
} calendar_date;

/* The wall clock. */
calendar_instant calendar_now(void);

calendar_instant calendar_from_nanoseconds(int64_t nanoseconds);

/* False if it does not fit, which is before 1677 or after 2262. */
MUST_USE bool calendar_to_nanoseconds(calendar_instant instant, int64_t *nanoseconds);

calendar_date calendar_split(int64_t seconds);

/* Days since the start of 1970. A month or day out of range carries over. All three must be within 2^40. */
int64_t calendar_days(int64_t year, int64_t month, int64_t day);

int calendar_days_in_month(int64_t year, int month);

/* "2006-01-02T15:04:05Z", with an optional fraction, and an offset such as "+01:00" in place of the Z. */
MUST_USE bool rfc3339_parse(rego_text text, calendar_instant *instant);

/* In UTC, with 0 to 9 digits of fraction: 0 for Kubernetes' Time, 6 for its MicroTime. */
void rfc3339_write(rego_buffer *out, calendar_instant instant, int fraction_digits);

/* Go's notation: "0", "250ms", "-1.5h", "1m30s". False for anything else, or beyond 292 years. */
MUST_USE bool duration_parse(rego_text text, int64_t *nanoseconds);

/* As Go prints it: "1m30s", "1.5ms", "0s". */
void duration_write(rego_buffer *out, int64_t nanoseconds);

/* Of two moments, or two durations. */
static inline int64_t sooner(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t later(int64_t left, int64_t right)
{
    return left > right ? left : right;
}
#endif
