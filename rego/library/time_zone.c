#include "rego/library/time_zone.h"

#include "rego/base/calendar.h"
#include "rego/library/ascii.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define ZONE_FOLDER "/usr/share/zoneinfo/"

/* The largest real file has 4 KiB. */
enum { FILE_LIMIT = 64 * 1024, NAME_LIMIT = 64, HEADER_BYTES = 44, TYPE_BYTES = 6 };

/* A yearly change of the clocks, as POSIX writes it. */
typedef struct {
    /* 'M' for a weekday of a month; 'J' for a day from 1, never counting 29 February; else from 0. */
    char form;
    int64_t month;
    int64_t week; /* 5 is the last. */
    int64_t day;
    int32_t clock;
} yearly_change;

struct time_zone {
    const time_zone *next;
    char name[NAME_LIMIT];

    /* The file's tables, each a run of big-endian records. */
    size_t time_bytes;
    rego_text times;
    rego_text type_of_time;
    rego_text types;
    rego_text abbreviations;

    /* The rule for all times after those. */
    enum { RULE_NONE, RULE_FIXED, RULE_SEASONAL } rule;
    zone_offset standard;
    zone_offset daylight;
    yearly_change start;
    yearly_change end;

    char file[];
};

static const time_zone utc = {.rule = RULE_FIXED, .standard = {0, {"UTC", 3}}};

/* Only ever grows, by at most the files in the folder, so readers need no lock. */
static _Atomic(const time_zone *) loaded_zones;

static int64_t signed_at(rego_text text, size_t offset, size_t size)
{
    uint64_t integer = text.bytes[offset] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        integer = integer << 8 | (unsigned char)text.bytes[offset + i];
    return (int64_t)integer;
}

static bool take_tables(time_zone *zone, rego_text *rest, size_t time_bytes)
{
    enum { UTC_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, TIMES, TYPES, CHARACTERS, COUNTS };
    rego_text header = ascii_take(rest, HEADER_BYTES);
    if (header.length < HEADER_BYTES || !text_starts_with(header, TEXT("TZif")))
        return false;
    size_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = (uint32_t)signed_at(header, HEADER_BYTES - 4 * (COUNTS - i), 4);
    size_t unused = counts[LEAP_SECONDS] * (time_bytes + 4) + counts[STANDARD_FLAGS] + counts[UTC_FLAGS];
    if (!counts[TYPES] ||
        counts[TIMES] * (time_bytes + 1) + counts[TYPES] * TYPE_BYTES + counts[CHARACTERS] + unused >
            rest->length)
        return false;
    zone->time_bytes = time_bytes;
    zone->times = ascii_take(rest, counts[TIMES] * time_bytes);
    zone->type_of_time = ascii_take(rest, counts[TIMES]);
    zone->types = ascii_take(rest, counts[TYPES] * TYPE_BYTES);
    zone->abbreviations = ascii_take(rest, counts[CHARACTERS]);
    ascii_take(rest, unused);
    for (size_t i = 0; i < counts[TIMES]; i++)
        if ((unsigned char)zone->type_of_time.bytes[i] >= counts[TYPES])
            return false;
    return true;
}

static bool take_number(rego_text *rest, int64_t low, int64_t high, int64_t *number)
{
    return ascii_to_integer(ascii_take(rest, ascii_span(*rest, ascii_is_digit)), number) && *number >= low &&
           *number <= high;
}

/* "2", "-1:30" or "+0:44:30". */
static bool take_clock(rego_text *rest, int32_t *seconds)
{
    bool negative = !ascii_accept(rest, "+") && ascii_accept(rest, "-");
    *seconds = 0;
    int32_t unit = SECONDS_PER_HOUR;
    do {
        int64_t count;
        if (!take_number(rest, 0, 167, &count))
            return false;
        *seconds += (int32_t)count * (negative ? -unit : unit);
        unit /= 60;
    } while (unit && ascii_accept(rest, ":"));
    return true;
}

/* "CET-1" or "<+03>-3". The name is kept even if no offset follows it. */
static bool take_offset(rego_text *rest, zone_offset *offset)
{
    offset->abbreviation =
        ascii_accept(rest, "<") ? ascii_cut(rest, '>') : ascii_take(rest, ascii_span(*rest, ascii_is_letter));
    int32_t seconds_west;
    if (!take_clock(rest, &seconds_west))
        return false;
    offset->seconds_east = -seconds_west;
    return true;
}

/* ",M3.5.0/3", ",J60" or ",59". */
static bool take_change(rego_text *rest, yearly_change *change)
{
    if (!ascii_accept(rest, ","))
        return false;
    change->form = ascii_at(*rest, 0);
    change->clock = 2 * SECONDS_PER_HOUR;
    bool has_day = ascii_accept(rest, "M")
                       ? take_number(rest, 1, 12, &change->month) && ascii_accept(rest, ".") &&
                             take_number(rest, 1, 5, &change->week) && ascii_accept(rest, ".") &&
                             take_number(rest, 0, 6, &change->day)
                       : take_number(rest, ascii_accept(rest, "J"), 365, &change->day);
    return has_day && (!ascii_accept(rest, "/") || take_clock(rest, &change->clock));
}

static void parse_rule(time_zone *zone, rego_text rest)
{
    if (!take_offset(&rest, &zone->standard))
        return;
    if (!rest.length) {
        zone->rule = RULE_FIXED;
        return;
    }
    if (!take_offset(&rest, &zone->daylight))
        zone->daylight.seconds_east = zone->standard.seconds_east + SECONDS_PER_HOUR;
    if (take_change(&rest, &zone->start) && take_change(&rest, &zone->end))
        zone->rule = RULE_SEASONAL;
}

/* From version 2 on, the tables come again with 64-bit times, and then the rule on a line. */
static bool parse_file(time_zone *zone, rego_text rest)
{
    bool is_version_1 = !ascii_at(rest, 4);
    if (!take_tables(zone, &rest, 4) || (!is_version_1 && !take_tables(zone, &rest, 8)))
        return false;
    if (ascii_accept(&rest, "\n"))
        parse_rule(zone, ascii_cut(&rest, '\n'));
    return true;
}

static const time_zone *load(rego_arena *arena, rego_text name, const char *path)
{
    budget_tick(FILE_LIMIT);
    char *bytes = arena_allocate(arena, FILE_LIMIT);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    size_t length = fread(bytes, 1, FILE_LIMIT, file);
    (void)fclose(file);

    time_zone *zone = heap_allocate(1, sizeof *zone + length);
    memcpy(zone->name, name.bytes, name.length);
    memcpy(zone->file, bytes, length);
    if (!parse_file(zone, (rego_text){zone->file, length})) {
        free(zone);
        return NULL;
    }
    /* Threads that race may each add the zone, which does no harm. */
    zone->next = atomic_load(&loaded_zones);
    while (!atomic_compare_exchange_weak(&loaded_zones, &zone->next, zone))
        continue;
    return zone;
}

/* With no dots a name cannot leave the folder, and with single slashes it has one spelling. */
static bool is_zone_name(rego_text name)
{
    return name.length < NAME_LIMIT && ascii_all_word_or(name, "/_+-") && name.bytes[0] != '/' &&
           text_find(name, TEXT("//"), 0) == TEXT_NOT_FOUND;
}

const time_zone *time_zone_find(rego_arena *arena, rego_text name)
{
    if (!name.length || text_is(name, "UTC"))
        return &utc;
    if (!is_zone_name(name))
        return NULL;
    for (const time_zone *zone = atomic_load(&loaded_zones); zone; zone = zone->next)
        if (text_is(name, zone->name))
            return zone;
    if (!text_is(name, "Local"))
        return load(arena, name, arena_format(arena, ZONE_FOLDER "%.*s", TEXT_ARGUMENTS(name)));
    const time_zone *local = load(arena, name, "/etc/localtime");
    return local ? local : &utc;
}

bool time_zones_are_complete(rego_arena *arena)
{
    return time_zone_find(arena, TEXT("US/Eastern")) != NULL;
}

/* When the change happens in `year`, where the clocks stood at `before` until then. */
static int64_t change_moment(const yearly_change *change, int64_t year, zone_offset before)
{
    int64_t days;
    if (change->form == 'M') {
        int64_t first = calendar_days(year, change->month, 1);
        int weekday = calendar_split(first * SECONDS_PER_DAY).weekday;
        days = first + (change->day - weekday + 7) % 7 + 7 * (change->week - 1);
        if (days >= calendar_days(year, change->month + 1, 1))
            days -= 7;
    } else if (change->form == 'J') {
        days =
            change->day < 60 ? calendar_days(year, 1, change->day) : calendar_days(year, 3, change->day - 59);
    } else {
        days = calendar_days(year, 1, change->day + 1);
    }
    return days * SECONDS_PER_DAY + change->clock - before.seconds_east;
}

static zone_offset apply_rule(const time_zone *zone, int64_t seconds)
{
    if (zone->rule == RULE_FIXED)
        return zone->standard;
    int64_t year = calendar_split(seconds).year;
    int64_t start = change_moment(&zone->start, year, zone->standard);
    int64_t end = change_moment(&zone->end, year, zone->daylight);
    bool daylight = start <= end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return daylight ? zone->daylight : zone->standard;
}

zone_offset time_zone_at(const time_zone *zone, int64_t seconds)
{
    size_t passed = 0;
    for (size_t end = zone->type_of_time.length; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (signed_at(zone->times, middle * zone->time_bytes, zone->time_bytes) <= seconds)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->type_of_time.length && zone->rule != RULE_NONE)
        return apply_rule(zone, seconds);
    size_t record = passed ? (size_t)TYPE_BYTES * (unsigned char)zone->type_of_time.bytes[passed - 1] : 0;
    rego_text names = zone->abbreviations;
    ascii_take(&names, (unsigned char)zone->types.bytes[record + TYPE_BYTES - 1]);
    return (zone_offset){(int32_t)signed_at(zone->types, record, 4), ascii_cut(&names, '\0')};
}
