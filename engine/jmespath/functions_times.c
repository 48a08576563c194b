/* Kyverno's functions of time. A time is a string in RFC 3339, and keeps its offset from UTC. */
#include "engine/jmespath/functions_private.h"
#include "rego/library/ascii.h"
#include "rego/library/big_number.h"
#include "rego/library/time_layout.h"

#define RFC3339 TEXT("2006-01-02T15:04:05Z07:00")

/* Some 30 million years either side of 1970. */
#define MOST_UNIX_SECONDS INT64_C(1000000000000000)

/* 64 bits of nanoseconds would span less than 600 years. */
typedef __int128 wide_nanoseconds;

typedef struct {
    wide_nanoseconds since_1970;
    int32_t seconds_east;
} zoned_time;

static zoned_time time_of(calendar_instant instant, int32_t seconds_east)
{
    return (zoned_time){(wide_nanoseconds)instant.seconds * NANOSECONDS_PER_SECOND + instant.nanoseconds,
                        seconds_east};
}

/* Never negative, whatever the dividend. */
static wide_nanoseconds remainder_of(wide_nanoseconds dividend, int64_t divisor)
{
    return (dividend % divisor + divisor) % divisor;
}

static int64_t whole_seconds(zoned_time time)
{
    return (int64_t)((time.since_1970 - remainder_of(time.since_1970, NANOSECONDS_PER_SECOND)) /
                     NANOSECONDS_PER_SECOND);
}

/* Those that read return false after recording the error. */

static bool read_time(const jmespath_call *call, rego_text layout, rego_value string, zoned_time *time)
{
    calendar_instant instant;
    int32_t seconds_east;
    const char *problem = time_layout_parse(call->arena, layout, value_text(string), &instant, &seconds_east);
    if (problem)
        (void)jmespath_fail(call, "%s is not a time: %s", ascii_quote(call->arena, value_text(string)),
                            problem);
    else
        *time = time_of(instant, seconds_east);
    return !problem;
}

static bool read_times(const jmespath_call *call, const rego_value *arguments, zoned_time *times,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!read_time(call, RFC3339, arguments[i], &times[i]))
            return false;
    return true;
}

static bool read_time_and_duration(const jmespath_call *call, const rego_value *arguments, zoned_time *time,
                                   int64_t *duration)
{
    if (!read_times(call, arguments, time, 1))
        return false;
    if (duration_parse(value_text(arguments[1]), duration))
        return true;
    (void)jmespath_fail(call, "%s is not a duration", ascii_quote(call->arena, value_text(arguments[1])));
    return false;
}

static rego_value write_time(const jmespath_call *call, zoned_time time)
{
    rego_buffer out = {.arena = call->arena};
    time_layout_write(&out, RFC3339, (calendar_instant){.seconds = whole_seconds(time)},
                      (zone_offset){.seconds_east = time.seconds_east});
    return value_string(buffer_text(&out));
}

/* As in Go, it stops at the longest duration that there is. */
static rego_value write_interval(const jmespath_call *call, zoned_time from, zoned_time to)
{
    int64_t duration;
    if (__builtin_sub_overflow(to.since_1970, from.since_1970, &duration))
        duration = to.since_1970 > from.since_1970 ? INT64_MAX : INT64_MIN;
    rego_buffer out = {.arena = call->arena};
    duration_write(&out, duration);
    return value_string(buffer_text(&out));
}

static rego_value now(const jmespath_call *call, const rego_value *arguments)
{
    (void)arguments;
    return write_time(call, time_of(calendar_now(), 0));
}

static rego_value in_utc(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time time;
    return read_times(call, arguments, &time, 1) ? write_time(call, (zoned_time){time.since_1970, 0})
                                                 : value_undefined();
}

static rego_value add(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time time;
    int64_t duration;
    if (!read_time_and_duration(call, arguments, &time, &duration))
        return value_undefined();
    time.since_1970 += duration;
    return write_time(call, time);
}

/* Go counts the multiples from the start of the year 1, so a week starts on a Monday. */
static rego_value round_down(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time time;
    int64_t unit;
    if (!read_time_and_duration(call, arguments, &time, &unit))
        return value_undefined();
    zoned_time origin = time_of((calendar_instant){.seconds = calendar_days(1, 1, 1) * SECONDS_PER_DAY}, 0);
    if (unit > 0)
        time.since_1970 -= remainder_of(time.since_1970 - origin.since_1970, unit);
    return write_time(call, time);
}

static bool read_integer(rego_value string, int64_t *integer)
{
    return number_to_plain_integer(number_parse(value_text(string)), integer);
}

/* A layout that is an integer stands for Unix seconds. */
static rego_value parse(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time time;
    int64_t seconds;
    if (!read_integer(arguments[0], &seconds))
        return read_time(call, value_text(arguments[0]), arguments[1], &time) ? write_time(call, time)
                                                                              : value_undefined();
    if (!read_integer(arguments[1], &seconds) || seconds < -MOST_UNIX_SECONDS || seconds > MOST_UNIX_SECONDS)
        return jmespath_fail(call, "%s is not a time in Unix seconds",
                             ascii_quote(call->arena, value_text(arguments[1])));
    return write_time(call, time_of((calendar_instant){.seconds = seconds}, 0));
}

static rego_value difference(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time times[2];
    return read_times(call, arguments, times, 2) ? write_interval(call, times[0], times[1])
                                                 : value_undefined();
}

static rego_value since(const jmespath_call *call, const rego_value *arguments)
{
    rego_text layout = arguments[0].length ? value_text(arguments[0]) : RFC3339;
    zoned_time from, to;
    if (!arguments[2].length)
        to = time_of(calendar_now(), 0);
    if (!read_time(call, layout, arguments[1], &from) ||
        (arguments[2].length && !read_time(call, layout, arguments[2], &to)))
        return value_undefined();
    return write_interval(call, from, to);
}

static rego_value is_before(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time times[2];
    return read_times(call, arguments, times, 2) ? value_boolean(times[0].since_1970 < times[1].since_1970)
                                                 : value_undefined();
}

static rego_value is_after(const jmespath_call *call, const rego_value *arguments)
{
    return is_before(call, (rego_value[]){arguments[1], arguments[0]});
}

static rego_value is_between(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time times[3];
    if (!read_times(call, arguments, times, 3))
        return value_undefined();
    return value_boolean(times[1].since_1970 < times[0].since_1970 &&
                         times[0].since_1970 < times[2].since_1970);
}

static rego_value to_cron(const jmespath_call *call, const rego_value *arguments)
{
    zoned_time time;
    if (!read_times(call, arguments, &time, 1))
        return value_undefined();
    calendar_date date = calendar_split(whole_seconds(time) + time.seconds_east);
    return value_string(text_of(arena_format(call->arena, "%d %d %d %d %d", date.minute, date.hour, date.day,
                                             date.month, date.weekday)));
}

#define STRING TAKES_STRING

const jmespath_function jmespath_times[] = {
    {"time_add", add, {STRING, STRING}, 0, READS_WHOLE},
    {"time_after", is_after, {STRING, STRING}, 0, READS_WHOLE},
    {"time_before", is_before, {STRING, STRING}, 0, READS_WHOLE},
    {"time_between", is_between, {STRING, STRING, STRING}, 0, READS_WHOLE},
    {"time_diff", difference, {STRING, STRING}, 0, READS_WHOLE},
    {"time_now", now, {0}, FUNCTION_CLOCK, READS_WHOLE},
    {"time_now_utc", now, {0}, FUNCTION_CLOCK, READS_WHOLE},
    {"time_parse", parse, {STRING, STRING}, 0, READS_WHOLE},
    {"time_since", since, {STRING, STRING, STRING}, FUNCTION_CLOCK, READS_WHOLE},
    {"time_to_cron", to_cron, {STRING}, 0, READS_WHOLE},
    {"time_truncate", round_down, {STRING, STRING}, 0, READS_WHOLE},
    {"time_utc", in_utc, {STRING}, 0, READS_WHOLE},
    {0},
};
