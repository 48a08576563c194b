#include "rego/base/calendar.h"

#include <setjmp.h>
#include <stdarg.h>
#include <time.h>

#include <cmocka.h>

static void test_dates_agree_with_the_c_library(void **state)
{
    (void)state;
    /* From year -250 to 4190, by a step that visits every day of the year and time of day. */
    for (time_t seconds = -70000000000; seconds < 70000000000; seconds += 1000003) {
        struct tm wanted;
        assert_non_null(gmtime_r(&seconds, &wanted));
        calendar_date date = calendar_split(seconds);
        assert_int_equal(date.year, wanted.tm_year + 1900);
        assert_int_equal(date.month, wanted.tm_mon + 1);
        assert_int_equal(date.day, wanted.tm_mday);
        assert_int_equal(date.weekday, wanted.tm_wday);
        assert_int_equal(date.year_day, wanted.tm_yday + 1);
        int64_t days = calendar_days(date.year, date.month, date.day);
        assert_int_equal(((days * 24 + date.hour) * 60 + date.minute) * 60 + date.second, seconds);
    }
}

static void test_timestamps(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int fraction_digits;
        const char *wanted;
    } cases[] = {
        {"2024-02-29T23:59:59.987654321Z", 0, "2024-02-29T23:59:59Z"},
        {"2024-02-29T23:59:59.5-00:01", 6, "2024-03-01T00:00:59.500000Z"},
        {"0001-01-01T00:00:00.1234567891Z", 9, "0001-01-01T00:00:00.123456789Z"},
        {"2023-02-29T00:00:00Z", 0, "refused"},
        {"2024-01-01T24:00:00Z", 0, "refused"},
        {"2024-01-01T00:00:00.Z", 0, "refused"},
        {"2024-01-01T00:00:00+0100", 0, "refused"},
        {"2024-01-01T00:00:00", 0, "refused"},
        {"", 0, "refused"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_buffer out = {0};
        calendar_instant instant;
        if (rfc3339_parse(text_of(cases[i].text), &instant))
            rfc3339_write(&out, instant, cases[i].fraction_digits);
        assert_string_equal(out.length ? buffer_string(&out) : "refused", cases[i].wanted);
        buffer_free(&out);
    }
}

static void test_durations(void **state)
{
    (void)state;
    static const struct {
        const char *text, *wanted;
    } cases[] = {
        {"0", "0s"},
        {"90s", "1m30s"},
        {"1h", "1h0m0s"},
        {"-1500us", "-1.5ms"},
        {"1.001s", "1.001s"},
        {"1000ns", "1\u00B5s"},
        {"7ns", "7ns"},
        {"-9223372036854775808ns", "-2562047h47m16.854775808s"},
        {"9223372036854775808ns", "refused"},
        {"1d", "refused"},
        {"10", "refused"},
        {"-", "refused"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rego_buffer out = {0};
        int64_t nanoseconds;
        if (duration_parse(text_of(cases[i].text), &nanoseconds))
            duration_write(&out, nanoseconds);
        assert_string_equal(out.length ? buffer_string(&out) : "refused", cases[i].wanted);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dates_agree_with_the_c_library),
        cmocka_unit_test(test_timestamps),
        cmocka_unit_test(test_durations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
