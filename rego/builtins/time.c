/* Times, as nanoseconds since 1970. */
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"
#include "rego/library/time_layout.h"
#include "rego/value/number.h"

#include <stdlib.h>

/* Far more years, months or days than fit in a time, and few enough that sums of them cannot overflow. */
#define DATE_STEP_LIMIT (INT64_C(1) << 36)

typedef struct {
    calendar_instant instant;
    const time_zone *zone;
    rego_text layout;
} zoned_time;

/* A time is `ns`, `[ns, zone]` or `[ns, zone, layout]`. Records an error where it returns false. */
static bool read_time(builtin_call *call, const rego_value *operands, size_t index, zoned_time *time)
{
    rego_value parts[3] = {operands[index], VALUE_TEXT(""), VALUE_TEXT("")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (operands[index].kind == VALUE_ARRAY && i < operands[index].length)
            parts[i] = operands[index].items[i];
        value_kind wanted = i ? VALUE_STRING : VALUE_NUMBER;
        if (parts[i].kind != wanted) {
            (void)builtin_operand_error(call, index, 1U << wanted, parts[i]);
            return false;
        }
    }
    time->zone = time_zone_find(call->arena, value_text(parts[1]));
    if (!time->zone && !time_zones_are_complete(call->arena)) {
        (void)builtin_cancel(call, "cannot look up the time zone %s: install tzdata and tzdata-legacy",
                             ascii_quote(call->arena, value_text(parts[1])));
        return false;
    }
    if (!time->zone) {
        (void)builtin_error(call, "unknown time zone %s", ascii_quote(call->arena, value_text(parts[1])));
        return false;
    }
    int64_t nanoseconds;
    if (!number_to_integer(parts[0], &nanoseconds)) {
        (void)builtin_error(call, "timestamp too big, or not a whole number");
        return false;
    }
    time->instant = calendar_from_nanoseconds(nanoseconds);
    time->layout = parts[2].length ? value_text(parts[2]) : TEXT("RFC3339Nano");
    return true;
}

static calendar_date date_in(const time_zone *zone, calendar_instant instant)
{
    return calendar_split(instant.seconds + time_zone_at(zone, instant.seconds).seconds_east);
}

static rego_value time_value(builtin_call *call, calendar_instant instant)
{
    int64_t nanoseconds;
    if (!calendar_to_nanoseconds(instant, &nanoseconds))
        return builtin_error(call, "time outside of valid range");
    return value_integer(nanoseconds);
}

static rego_value integer_array(rego_arena *arena, const int64_t *integers, size_t count)
{
    rego_value *items = ARENA_ARRAY(arena, rego_value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = value_integer(integers[i]);
    return value_array(items, count);
}

static rego_value builtin_now_ns(builtin_call *call, const rego_value *operands)
{
    (void)operands;
    return time_value(call, calendar_now());
}

static rego_value parse_time(builtin_call *call, rego_text layout, rego_text text)
{
    calendar_instant instant;
    const char *problem =
        time_layout_parse(call->arena, time_layout_resolve(layout), text, &instant, &(int32_t){0});
    if (problem)
        return builtin_error(call, "parsing time %s: %s", ascii_quote(call->arena, text), problem);
    return time_value(call, instant);
}

static rego_value builtin_parse_ns(builtin_call *call, const rego_value *operands)
{
    return parse_time(call, value_text(operands[0]), value_text(operands[1]));
}

/* The layout also lets through a few things that the RFC does not, such as an hour of one digit. */
static rego_value builtin_parse_rfc3339_ns(builtin_call *call, const rego_value *operands)
{
    calendar_instant instant;
    budget_tick(operands[0].length);
    if (rfc3339_parse(value_text(operands[0]), &instant))
        return time_value(call, instant);
    return parse_time(call, TEXT("RFC3339"), value_text(operands[0]));
}

static bool is_in_amount(char byte)
{
    return ascii_is_digit(byte) || byte == '.';
}

static bool is_in_unit(char byte)
{
    return !is_in_amount(byte);
}

/* The fewest decimal places that read back as the same double, up to more than can matter. */
static const char *plain_decimal(rego_arena *arena, double number)
{
    enum { PLACE_LIMIT = 30 };
    for (int places = 0;; places++) {
        budget_tick(PLACE_LIMIT);
        const char *digits = arena_format(arena, "%.*f", places, number);
        if (places == PLACE_LIMIT || strtod(digits, NULL) == number)
            return digits;
    }
}

/* OPA adds the units d, w and y to Go's. It goes by way of a double, which shows in the last nanosecond. */
static rego_text with_days_as_hours(rego_arena *arena, rego_text rest)
{
    rego_buffer out = {.arena = arena};
    while (rest.length) {
        budget_tick(1);
        rego_text amount = ascii_take(&rest, ascii_span(rest, is_in_amount));
        rego_text unit = ascii_take(&rest, ascii_span(rest, is_in_unit));
        int days = text_is(unit, "d") + 7 * text_is(unit, "w") + 365 * text_is(unit, "y");
        rego_value number = days ? number_parse(amount) : value_undefined();
        if (value_is_defined(number)) {
            amount = text_of(plain_decimal(arena, number_to_double(arena, number) * (days * 24)));
            unit = TEXT("h");
        }
        buffer_append(&out, amount);
        buffer_append(&out, unit);
    }
    return buffer_text(&out);
}

static rego_value builtin_parse_duration_ns(builtin_call *call, const rego_value *operands)
{
    int64_t nanoseconds;
    if (!duration_parse(with_days_as_hours(call->arena, value_text(operands[0])), &nanoseconds))
        return builtin_error(call, "invalid duration %s", ascii_quote(call->arena, value_text(operands[0])));
    return value_integer(nanoseconds);
}

static rego_value builtin_format(builtin_call *call, const rego_value *operands)
{
    zoned_time time;
    if (!read_time(call, operands, 0, &time))
        return value_undefined();
    rego_buffer out = {.arena = call->arena};
    time_layout_write(&out, time_layout_resolve(time.layout), time.instant,
                      time_zone_at(time.zone, time.instant.seconds));
    return value_string(buffer_text(&out));
}

static bool read_date(builtin_call *call, const rego_value *operands, calendar_date *date)
{
    zoned_time time;
    if (!read_time(call, operands, 0, &time))
        return false;
    *date = date_in(time.zone, time.instant);
    return true;
}

static rego_value builtin_date(builtin_call *call, const rego_value *operands)
{
    calendar_date date;
    if (!read_date(call, operands, &date))
        return value_undefined();
    return integer_array(call->arena, (int64_t[]){date.year, date.month, date.day}, 3);
}

static rego_value builtin_clock(builtin_call *call, const rego_value *operands)
{
    calendar_date date;
    if (!read_date(call, operands, &date))
        return value_undefined();
    return integer_array(call->arena, (int64_t[]){date.hour, date.minute, date.second}, 3);
}

static rego_value builtin_weekday(builtin_call *call, const rego_value *operands)
{
    calendar_date date;
    if (!read_date(call, operands, &date))
        return value_undefined();
    return value_string(text_of(time_weekday_name(date.weekday)));
}

/* The time on the zone's clocks stays the same, and a day past the month's end carries over. */
static rego_value builtin_add_date(builtin_call *call, const rego_value *operands)
{
    zoned_time time;
    if (!read_time(call, operands, 0, &time))
        return value_undefined();
    int64_t steps[3];
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (operands[i + 1].kind != VALUE_NUMBER)
            return builtin_operand_error(call, i + 1, T_NUMBER, operands[i + 1]);
        if (!builtin_integer_operand(call, operands, i + 1, &steps[i]))
            return value_undefined();
        if (steps[i] > DATE_STEP_LIMIT || steps[i] < -DATE_STEP_LIMIT)
            return builtin_error(call, "time outside of valid range");
    }
    calendar_date date = date_in(time.zone, time.instant);
    int64_t days = calendar_days(date.year + steps[0], date.month + steps[1], date.day + steps[2]);
    int64_t local = ((days * 24 + date.hour) * 60 + date.minute) * 60 + date.second;
    int64_t guess = local - time_zone_at(time.zone, local).seconds_east;
    time.instant.seconds = local - time_zone_at(time.zone, guess).seconds_east;
    return time_value(call, time.instant);
}

/* Years, months, days, hours, minutes and seconds, as the first time's zone counts them. */
static rego_value builtin_diff(builtin_call *call, const rego_value *operands)
{
    zoned_time first;
    zoned_time second;
    if (!read_time(call, operands, 0, &first) || !read_time(call, operands, 1, &second))
        return value_undefined();
    bool in_order = first.instant.seconds <= second.instant.seconds;
    calendar_date from = date_in(first.zone, in_order ? first.instant : second.instant);
    calendar_date to = date_in(first.zone, in_order ? second.instant : first.instant);
    int64_t parts[] = {to.year - from.year, to.month - from.month,   to.day - from.day,
                       to.hour - from.hour, to.minute - from.minute, to.second - from.second};
    const int radixes[] = {0, 12, calendar_days_in_month(from.year, from.month), 24, 60, 60};
    for (size_t i = COUNT_OF(parts) - 1; i > 0; i--) {
        if (parts[i] < 0) {
            parts[i] += radixes[i];
            parts[i - 1]--;
        }
    }
    return integer_array(call->arena, parts, COUNT_OF(parts));
}

enum { T_TIME = T_NUMBER | T_ARRAY };

static const rego_builtin rows[] = {
    {"time.add_date",
     4,
     {T_NUMBER, T_NUMBER, T_NUMBER, T_NUMBER},
     T_NUMBER,
     BUILTIN_CHECKS_OPERANDS,
     builtin_add_date,
     NULL},
    {"time.clock", 1, {T_TIME}, T_ARRAY, BUILTIN_PURE, builtin_clock, NULL},
    {"time.date", 1, {T_TIME}, T_ARRAY, BUILTIN_PURE, builtin_date, NULL},
    {"time.diff", 2, {T_TIME, T_TIME}, T_ARRAY, BUILTIN_PURE, builtin_diff, NULL},
    {"time.format", 1, {T_TIME}, T_STRING, BUILTIN_PURE, builtin_format, NULL},
    {"time.now_ns", 0, {0}, T_NUMBER, BUILTIN_VARIES, builtin_now_ns, NULL},
    {"time.parse_duration_ns", 1, {T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_parse_duration_ns, NULL},
    {"time.parse_ns", 2, {T_STRING, T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_parse_ns, NULL},
    {"time.parse_rfc3339_ns", 1, {T_STRING}, T_NUMBER, BUILTIN_PURE, builtin_parse_rfc3339_ns, NULL},
    {"time.weekday", 1, {T_TIME}, T_STRING, BUILTIN_PURE, builtin_weekday, NULL},
};

const builtin_family time_builtins = BUILTIN_FAMILY("Time", rows);
