/* The parts of a timestamp, in UTC or in a zone, and a duration in whole units. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"
#include "rego/library/time_zone.h"

enum { LARGEST_OFFSET_PART = 1000000 };

/* Returns the int, or an error. */
static rego_value parse_offset_part(const cel_call *call, rego_text text)
{
    rego_text digits = text;
    bool is_negative = !ascii_accept(&digits, "+") && ascii_accept(&digits, "-");
    int64_t number;
    if (!ascii_to_integer(digits, &number) || number > LARGEST_OFFSET_PART)
        return cel_error(call->arena, "strconv.Atoi: parsing %s: invalid syntax",
                         ascii_quote(call->arena, text));
    return value_integer(is_negative ? -number : number);
}

/* The seconds east of UTC, or an error. A zone is a name, or an offset such as "-08:00". */
static rego_value find_offset(const cel_call *call, rego_text zone, int64_t seconds)
{
    if (!ascii_contains(zone, ':')) {
        const time_zone *found = time_zone_find(call->arena, zone);
        return found ? value_integer(time_zone_at(found, seconds).seconds_east)
                     : cel_error(call->arena, "unknown time zone %.*s", TEXT_ARGUMENTS(zone));
    }
    int sign = zone.bytes[0] == '-' ? -1 : 1;
    rego_value hours = parse_offset_part(call, ascii_cut(&zone, ':')),
               minutes = parse_offset_part(call, zone);
    if (cel_is_error(hours) || cel_is_error(minutes))
        return cel_is_error(hours) ? hours : minutes;
    return value_integer(hours.integer * SECONDS_PER_HOUR + sign * minutes.integer * SECONDS_PER_MINUTE);
}

/* Defines a function that gives `part`, an expression of `date` and `instant`. */
#define DEFINE_PART(function, part)                                                                    \
    static rego_value function(const cel_call *call, const rego_value *operands)                       \
    {                                                                                                  \
        calendar_instant instant = ((const cel_timestamp *)cel_unbox(operands[0]))->instant;           \
        rego_text zone = call->node->operands.count > 1 ? cel_text(operands[1]) : TEXT("0:0");         \
        rego_value offset = find_offset(call, zone, instant.seconds);                                  \
        if (cel_is_error(offset))                                                                      \
            return offset;                                                                             \
        calendar_date date __attribute__((unused)) = calendar_split(instant.seconds + offset.integer); \
        return value_integer(part);                                                                    \
    }

DEFINE_PART(year, date.year)
DEFINE_PART(month, date.month - 1)
DEFINE_PART(day_from_one, date.day)
DEFINE_PART(day_of_month, date.day - 1)
DEFINE_PART(day_of_week, date.weekday)
DEFINE_PART(day_of_year, date.year_day - 1)
DEFINE_PART(hour, date.hour)
DEFINE_PART(minute, date.minute)
DEFINE_PART(second, date.second)
DEFINE_PART(millisecond, instant.nanoseconds / NANOSECONDS_PER_MILLISECOND)

#define DEFINE_UNITS(function, nanoseconds)                                      \
    static rego_value function(const cel_call *call, const rego_value *operands) \
    {                                                                            \
        (void)call;                                                              \
        return value_integer(operands[0].integer / (nanoseconds));               \
    }

DEFINE_UNITS(hours_in, NANOSECONDS_PER_SECOND *SECONDS_PER_HOUR)
DEFINE_UNITS(minutes_in, NANOSECONDS_PER_SECOND *SECONDS_PER_MINUTE)
DEFINE_UNITS(seconds_in, NANOSECONDS_PER_SECOND)
DEFINE_UNITS(milliseconds_in, NANOSECONDS_PER_MILLISECOND)

#define PART(name, function)                                     \
    METHOD(name, function, NULL, 0, TYPE(INT), TYPE(TIMESTAMP)), \
        METHOD(name, function, NULL, 0, TYPE(INT), TYPE(TIMESTAMP), TYPE(STRING))
#define UNIT(name, part, whole) PART(name, part), METHOD(name, whole, NULL, 0, TYPE(INT), TYPE(DURATION))

const cel_overload library_time[] = {
    PART("getFullYear", year),
    PART("getMonth", month),
    PART("getDate", day_from_one),
    PART("getDayOfMonth", day_of_month),
    PART("getDayOfWeek", day_of_week),
    PART("getDayOfYear", day_of_year),
    UNIT("getHours", hour, hours_in),
    UNIT("getMinutes", minute, minutes_in),
    UNIT("getSeconds", second, seconds_in),
    UNIT("getMilliseconds", millisecond, milliseconds_in),
    {0},
};
