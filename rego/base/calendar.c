#include "rego/base/calendar.h"

#include <inttypes.h>
#include <time.h>

/* Years are counted from March here, which puts each leap day at the end of its year. */
enum { DAYS_FROM_YEAR_0_TO_1970 = 719468 };

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static int64_t floor_remainder(int64_t dividend, int64_t divisor)
{
    int64_t remainder = dividend % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

calendar_instant calendar_now(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now); /* Fails only for a clock that does not exist. */
    return (calendar_instant){now.tv_sec, (int32_t)now.tv_nsec};
}

calendar_instant calendar_from_nanoseconds(int64_t nanoseconds)
{
    return (calendar_instant){floor_divide(nanoseconds, NANOSECONDS_PER_SECOND),
                              (int32_t)floor_remainder(nanoseconds, NANOSECONDS_PER_SECOND)};
}

bool calendar_to_nanoseconds(calendar_instant instant, int64_t *nanoseconds)
{
    /* The earliest instants fit although their whole seconds do not. */
    int64_t borrowed = instant.seconds < 0;
    int64_t fraction = instant.nanoseconds - borrowed * NANOSECONDS_PER_SECOND;
    return !__builtin_mul_overflow(instant.seconds + borrowed, NANOSECONDS_PER_SECOND, nanoseconds) &&
           !__builtin_add_overflow(*nanoseconds, fraction, nanoseconds);
}

int64_t calendar_days(int64_t year, int64_t month, int64_t day)
{
    year += floor_divide(month - 3, 12);
    int64_t months_since_march = floor_remainder(month - 3, 12);
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    return year * 365 + leap_days + (153 * months_since_march + 2) / 5 + day - 1 - DAYS_FROM_YEAR_0_TO_1970;
}

int calendar_days_in_month(int64_t year, int month)
{
    return (int)(calendar_days(year, month + 1, 1) - calendar_days(year, month, 1));
}

calendar_date calendar_split(int64_t seconds)
{
    struct tm parts;
    if (!gmtime_r(&(time_t){seconds}, &parts)) /* The year does not fit in an int. */
        budget_fail(BUDGET_MEMORY);
    return (calendar_date){.year = 1900 + (int64_t)parts.tm_year,
                           .month = parts.tm_mon + 1,
                           .day = parts.tm_mday,
                           .hour = parts.tm_hour,
                           .minute = parts.tm_min,
                           .second = parts.tm_sec,
                           .weekday = parts.tm_wday,
                           .year_day = parts.tm_yday + 1};
}

/* In a shape, each 0 stands for a digit. */
static bool starts_with_shape(rego_text text, const char *shape)
{
    for (size_t i = 0; shape[i]; i++)
        if (shape[i] == '0' ? !text_has_digit_at(text, i) : i >= text.length || text.bytes[i] != shape[i])
            return false;
    return true;
}

static int two_digits(rego_text text, size_t offset)
{
    return (text.bytes[offset] - '0') * 10 + text.bytes[offset + 1] - '0';
}

static bool parse_offset(rego_text text, int *seconds)
{
    *seconds = 0;
    if (text_is(text, "Z"))
        return true;
    if (text.length != 6 || !(starts_with_shape(text, "+00:00") || starts_with_shape(text, "-00:00")))
        return false;
    *seconds = two_digits(text, 1) * SECONDS_PER_HOUR + two_digits(text, 4) * SECONDS_PER_MINUTE;
    *seconds *= text.bytes[0] == '-' ? -1 : 1;
    return two_digits(text, 1) < 24 && two_digits(text, 4) < 60;
}

bool rfc3339_parse(rego_text text, calendar_instant *instant)
{
    static const char shape[] = "0000-00-00T00:00:00";
    if (!starts_with_shape(text, shape))
        return false;
    int year = two_digits(text, 0) * 100 + two_digits(text, 2);
    int month = two_digits(text, 5);
    int day = two_digits(text, 8);
    if (month < 1 || month > 12 || day < 1 || day > calendar_days_in_month(year, month) ||
        two_digits(text, 11) > 23 || two_digits(text, 14) > 59 || two_digits(text, 17) > 59)
        return false;
    int clock = (two_digits(text, 11) * 60 + two_digits(text, 14)) * 60 + two_digits(text, 17);

    size_t end = sizeof shape - 1;
    int32_t nanoseconds = 0;
    if (text_has_digit_at(text, end + 1) && text.bytes[end] == '.')
        for (int32_t weight = 100000000; text_has_digit_at(text, ++end); weight /= 10)
            nanoseconds += (text.bytes[end] - '0') * weight;
    int offset;
    if (!parse_offset(text_slice(text, end, text.length), &offset))
        return false;
    *instant =
        (calendar_instant){calendar_days(year, month, day) * SECONDS_PER_DAY + clock - offset, nanoseconds};
    return true;
}

void rfc3339_write(rego_buffer *out, calendar_instant instant, int fraction_digits)
{
    calendar_date date = calendar_split(instant.seconds);
    buffer_format(out, "%04" PRId64 "-%02d-%02dT%02d:%02d:%02d", date.year, date.month, date.day, date.hour,
                  date.minute, date.second);
    if (fraction_digits > 0) {
        buffer_format(out, ".%09" PRId32, instant.nanoseconds);
        out->length -= 9 - size_min((size_t)fraction_digits, 9);
    }
    buffer_append_byte(out, 'Z');
}

#define SECONDS(count) ((uint64_t)(count) * (uint64_t)NANOSECONDS_PER_SECOND)
#define DURATION_LIMIT (UINT64_C(1) << 63)

/* In nanoseconds, or 0 if there is no such unit. */
static uint64_t unit_length(rego_text name)
{
    static const struct {
        const char *name;
        uint64_t length;
    } units[] = {
        {"ns", 1},
        {"us", 1000},
        {"\u00B5s", 1000},
        {"\u03BCs", 1000},
        {"ms", 1000000},
        {"s", SECONDS(1)},
        {"m", SECONDS(SECONDS_PER_MINUTE)},
        {"h", SECONDS(SECONDS_PER_HOUR)},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_is(name, units[i].name))
            return units[i].length;
    return 0;
}

/* Reads one number and its unit, such as "1.5h". */
static bool parse_duration_part(rego_text text, size_t *offset, uint64_t *length)
{
    size_t at = *offset;
    bool has_digits = false;
    uint64_t whole = 0;
    for (; text_has_digit_at(text, at); at++, has_digits = true) {
        if (whole > DURATION_LIMIT / 10)
            return false;
        whole = whole * 10 + (uint64_t)(text.bytes[at] - '0');
    }
    uint64_t fraction = 0;
    double scale = 1;
    if (at < text.length && text.bytes[at] == '.') {
        for (at++; text_has_digit_at(text, at); at++, has_digits = true) {
            if (fraction < DURATION_LIMIT / 10) {
                fraction = fraction * 10 + (uint64_t)(text.bytes[at] - '0');
                scale *= 10;
            }
        }
    }
    size_t unit_start = at;
    while (at < text.length && text.bytes[at] != '.' && !text_has_digit_at(text, at))
        at++;
    uint64_t unit = unit_length(text_slice(text, unit_start, at));
    if (!has_digits || !unit || whole > DURATION_LIMIT / unit)
        return false;
    *length = whole * unit + (uint64_t)((double)fraction * ((double)unit / scale));
    *offset = at;
    return true;
}

bool duration_parse(rego_text text, int64_t *nanoseconds)
{
    bool negative = text_starts_with(text, TEXT("-"));
    if (negative || text_starts_with(text, TEXT("+")))
        text = text_slice(text, 1, text.length);
    if (!text.length)
        return false;
    budget_tick(text.length);
    uint64_t total = 0;
    for (size_t offset = text_is(text, "0"); offset < text.length;) {
        uint64_t part;
        if (!parse_duration_part(text, &offset, &part) || part > DURATION_LIMIT - total)
            return false;
        total += part;
    }
    if (total == DURATION_LIMIT && !negative)
        return false;
    *nanoseconds = (int64_t)(negative ? 0 - total : total);
    return true;
}

/* `length` in units of `unit` nanoseconds, which is a power of ten, without trailing zeros. */
static void write_in_unit(rego_buffer *out, uint64_t length, uint64_t unit, const char *name)
{
    buffer_format(out, "%" PRIu64 "%s", length / unit, length % unit ? "." : "");
    for (length %= unit; length; length %= unit) {
        unit /= 10;
        buffer_append_byte(out, (char)('0' + length / unit));
    }
    buffer_append_string(out, name);
}

void duration_write(rego_buffer *out, int64_t nanoseconds)
{
    uint64_t length = nanoseconds < 0 ? 0 - (uint64_t)nanoseconds : (uint64_t)nanoseconds;
    if (nanoseconds < 0)
        buffer_append_byte(out, '-');
    if (length >= SECONDS(SECONDS_PER_HOUR))
        buffer_format(out, "%" PRIu64 "h", length / SECONDS(SECONDS_PER_HOUR));
    if (length >= SECONDS(SECONDS_PER_MINUTE))
        buffer_format(out, "%" PRIu64 "m", length / SECONDS(SECONDS_PER_MINUTE) % 60);
    if (length >= SECONDS(1) || !length)
        write_in_unit(out, length % SECONDS(SECONDS_PER_MINUTE), SECONDS(1), "s");
    else if (length >= 1000000)
        write_in_unit(out, length, 1000000, "ms");
    else if (length >= 1000)
        write_in_unit(out, length, 1000, "\u00B5s");
    else
        write_in_unit(out, length, 1, "ns");
}
