#include "rego/library/time_layout.h"

#include "rego/library/ascii.h"

#include <stdlib.h>
#include <strings.h>

/* Those before FIELD_COUNT are numbers, which a time holds in an array. */
typedef enum {
    FIELD_YEAR,
    FIELD_SHORT_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_YEAR_DAY,
    FIELD_WEEKDAY,
    FIELD_HOUR,
    FIELD_HOUR_OF_12,
    FIELD_MINUTE,
    FIELD_SECOND,
    FIELD_HALF_OF_DAY,
    FIELD_COUNT,
    FIELD_FRACTION,
    FIELD_OFFSET,
    FIELD_ZONE,
    FIELD_NONE,
} time_field;

typedef struct {
    const char *spelling;
    time_field field;
    int width;    /* The most digits; or the letters of a name, with 0 for all of them. */
    char padding; /* '0', ' ' or none. */
    int low;      /* The least value, which the first name stands for. */
    int high;
    const char *const *names; /* If it is written as a word. */
} layout_element;

static const char *const months[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};
static const char *const weekdays[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
static const char *const upper_halves[] = {"AM", "PM"};
static const char *const lower_halves[] = {"am", "pm"};

/* The first that matches wins. */
static const layout_element elements[] = {
    {"January", FIELD_MONTH, 0, 0, 1, 12, months},
    {"Jan", FIELD_MONTH, 3, 0, 1, 12, months},
    {"Monday", FIELD_WEEKDAY, 0, 0, 0, 6, weekdays},
    {"Mon", FIELD_WEEKDAY, 3, 0, 0, 6, weekdays},
    {"PM", FIELD_HALF_OF_DAY, 0, 0, 0, 1, upper_halves},
    {"pm", FIELD_HALF_OF_DAY, 0, 0, 0, 1, lower_halves},
    {"2006", FIELD_YEAR, 4, '0', 0, 9999, NULL},
    {"06", FIELD_SHORT_YEAR, 2, '0', 0, 99, NULL},
    {"15", FIELD_HOUR, 2, '0', 0, 23, NULL},
    {"01", FIELD_MONTH, 2, '0', 1, 12, NULL},
    {"1", FIELD_MONTH, 2, 0, 1, 12, NULL},
    {"002", FIELD_YEAR_DAY, 3, '0', 1, 366, NULL},
    {"__2", FIELD_YEAR_DAY, 3, ' ', 1, 366, NULL},
    {"02", FIELD_DAY, 2, '0', 1, 31, NULL},
    {"_2", FIELD_DAY, 2, ' ', 1, 31, NULL},
    {"2", FIELD_DAY, 2, 0, 1, 31, NULL},
    {"03", FIELD_HOUR_OF_12, 2, '0', 0, 12, NULL},
    {"3", FIELD_HOUR_OF_12, 2, 0, 0, 12, NULL},
    {"04", FIELD_MINUTE, 2, '0', 0, 59, NULL},
    {"4", FIELD_MINUTE, 2, 0, 0, 59, NULL},
    {"05", FIELD_SECOND, 2, '0', 0, 59, NULL},
    {"5", FIELD_SECOND, 2, 0, 0, 59, NULL},
    {.spelling = "MST", .field = FIELD_ZONE},
};

/* Each follows a minus sign, or a Z if UTC is to be written as Z. */
static const char *const offset_shapes[] = {"070000", "07:00:00", "0700", "07:00", "07"};

static const struct {
    const char *name;
    const char *layout;
} standard_layouts[] = {
    {"ANSIC", "Mon Jan _2 15:04:05 2006"},          {"UnixDate", "Mon Jan _2 15:04:05 MST 2006"},
    {"RubyDate", "Mon Jan 02 15:04:05 -0700 2006"}, {"RFC822", "02 Jan 06 15:04 MST"},
    {"RFC822Z", "02 Jan 06 15:04 -0700"},           {"RFC850", "Monday, 02-Jan-06 15:04:05 MST"},
    {"RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"},   {"RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"},
    {"RFC3339", "2006-01-02T15:04:05Z07:00"},       {"RFC3339Nano", "2006-01-02T15:04:05.999999999Z07:00"},
};

enum { NANOSECOND_DIGITS = 9, UNSET = -1 };

/* A piece of a layout: literal text, then a field unless the layout has ended. */
typedef struct {
    rego_text literal;
    rego_text spelling;
    layout_element element;
} layout_piece;

const char *time_weekday_name(int weekday)
{
    return weekdays[weekday];
}

rego_text time_layout_resolve(rego_text layout)
{
    for (size_t i = 0; i < COUNT_OF(standard_layouts); i++)
        if (text_is(layout, standard_layouts[i].name))
            return text_of(standard_layouts[i].layout);
    return layout;
}

static bool starts_fraction(rego_text text)
{
    return (ascii_at(text, 0) == '.' || ascii_at(text, 0) == ',') && ascii_is_digit(ascii_at(text, 1));
}

/* Returns the length of the element that `layout` starts with, or 0. */
static size_t match_element(rego_text layout, layout_element *element)
{
    char first = layout.bytes[0];
    rego_text tail = text_slice(layout, 1, layout.length);
    if (starts_fraction(layout) && (tail.bytes[0] == '0' || tail.bytes[0] == '9')) {
        size_t length = 2;
        while (ascii_at(layout, length) == tail.bytes[0])
            length++;
        element->field = FIELD_FRACTION;
        return ascii_is_digit(ascii_at(layout, length)) ? 0 : length;
    }
    for (size_t i = 0; (first == '-' || first == 'Z') && i < COUNT_OF(offset_shapes); i++) {
        element->field = FIELD_OFFSET;
        if (text_starts_with(tail, text_of(offset_shapes[i])))
            return 1 + strlen(offset_shapes[i]);
    }
    if (text_starts_with(layout, TEXT("_2006")))
        return 0;
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        if (elements[i].spelling[0] != first || !text_starts_with(layout, text_of(elements[i].spelling)))
            continue;
        *element = elements[i];
        bool inside_word = element->names && element->width && ascii_is_lower(ascii_at(layout, 3));
        return inside_word ? 0 : strlen(element->spelling);
    }
    return 0;
}

static layout_piece take_piece(rego_text *layout)
{
    layout_piece piece = {0};
    size_t start = 0;
    size_t length = 0;
    for (; start < layout->length; start++) {
        budget_tick(COUNT_OF(elements));
        length = match_element(text_slice(*layout, start, layout->length), &piece.element);
        if (length)
            break;
    }
    piece.literal = ascii_take(layout, start);
    piece.spelling = ascii_take(layout, length);
    if (!length)
        piece.element.field = FIELD_NONE;
    return piece;
}

static rego_text name_of(const layout_element *element, int value)
{
    rego_text name = text_of(element->names[value - element->low]);
    return element->width ? ascii_take(&name, (size_t)element->width) : name;
}

/* Writing. */

static void write_field(rego_buffer *out, const layout_element *element, int value)
{
    if (element->names)
        buffer_append(out, name_of(element, value));
    else
        buffer_format(out, element->padding == '0' ? "%.*d" : "%*d", element->padding ? element->width : 0,
                      value);
}

/* With nines in the layout, trailing zeros are dropped, and the point too if nothing is left. */
static void write_fraction(rego_buffer *out, rego_text spelling, int32_t nanoseconds)
{
    size_t start = out->length;
    buffer_format(out, "%c%09d", spelling.bytes[0], (int)nanoseconds);
    out->length = size_min(out->length, start + spelling.length);
    while (spelling.bytes[1] == '9' && out->bytes[out->length - 1] == '0')
        out->length--;
    if (out->length == start + 1)
        out->length = start;
}

static void write_offset(rego_buffer *out, rego_text shape, int32_t seconds)
{
    if (ascii_take(&shape, 1).bytes[0] == 'Z' && !seconds) {
        buffer_append_byte(out, 'Z');
        return;
    }
    buffer_append_byte(out, seconds <= -SECONDS_PER_MINUTE ? '-' : '+');
    for (long unit = SECONDS_PER_HOUR; unit && shape.length; unit /= 60) {
        buffer_format(out, "%s%02ld", ascii_accept(&shape, ":") ? ":" : "", labs(seconds) / unit % 60);
        ascii_take(&shape, 2);
    }
}

void time_layout_write(rego_buffer *out, rego_text layout, calendar_instant instant, zone_offset offset)
{
    calendar_date date = calendar_split(instant.seconds + offset.seconds_east);
    const int values[FIELD_COUNT] = {
        [FIELD_YEAR] = (int)date.year,
        [FIELD_SHORT_YEAR] = (int)(date.year % 100),
        [FIELD_MONTH] = date.month,
        [FIELD_DAY] = date.day,
        [FIELD_YEAR_DAY] = date.year_day,
        [FIELD_WEEKDAY] = date.weekday,
        [FIELD_HOUR] = date.hour,
        [FIELD_HOUR_OF_12] = (date.hour + 11) % 12 + 1,
        [FIELD_MINUTE] = date.minute,
        [FIELD_SECOND] = date.second,
        [FIELD_HALF_OF_DAY] = date.hour / 12,
    };
    while (layout.length) {
        layout_piece piece = take_piece(&layout);
        buffer_append(out, piece.literal);
        if (piece.element.field < FIELD_COUNT)
            write_field(out, &piece.element, values[piece.element.field]);
        else if (piece.element.field == FIELD_FRACTION)
            write_fraction(out, piece.spelling, instant.nanoseconds);
        else if (piece.element.field == FIELD_OFFSET)
            write_offset(out, piece.spelling, offset.seconds_east);
        else if (piece.element.field == FIELD_ZONE)
            buffer_append(out, offset.abbreviation);
    }
}

/* Parsing. */

typedef struct {
    rego_text rest;
    int values[FIELD_COUNT];
    int32_t nanoseconds;
    int seconds_east;
    bool is_utc; /* It said so, which outweighs any offset. */
} time_reader;

static bool is_space(char byte)
{
    return byte == ' ';
}

/* A run of spaces matches any run of spaces, or the end. */
static bool read_literal(rego_text *rest, rego_text literal)
{
    while (literal.length) {
        if (literal.bytes[0] == ' ' && (!rest->length || rest->bytes[0] == ' ')) {
            ascii_take(&literal, ascii_span(literal, is_space));
            ascii_take(rest, ascii_span(*rest, is_space));
        } else if (!text_equal(ascii_take(&literal, 1), ascii_take(rest, 1))) {
            return false;
        }
    }
    return true;
}

static bool read_digits(rego_text *rest, size_t least, size_t most, int *value)
{
    size_t count = ascii_span(text_slice(*rest, 0, size_min(most, rest->length)), ascii_is_digit);
    int64_t integer;
    if (count < least || !ascii_to_integer(ascii_take(rest, count), &integer))
        return false;
    *value = (int)integer;
    return true;
}

static bool read_name(rego_text *rest, const layout_element *element, int *value)
{
    for (*value = element->low; *value <= element->high; ++*value) {
        rego_text name = name_of(element, *value);
        bool matches =
            element->field == FIELD_HALF_OF_DAY
                ? text_starts_with(*rest, name)
                : rest->length >= name.length && strncasecmp(rest->bytes, name.bytes, name.length) == 0;
        if (matches) {
            ascii_take(rest, name.length);
            return true;
        }
    }
    return false;
}

static bool read_field(time_reader *reader, const layout_element *element)
{
    int *value = &reader->values[element->field == FIELD_HOUR_OF_12 ? FIELD_HOUR : element->field];
    if (element->names)
        return read_name(&reader->rest, element, value);
    for (int i = 1; element->padding == ' ' && i < element->width; i++)
        ascii_accept(&reader->rest, " ");
    size_t width = (size_t)element->width;
    bool exact = element->padding == '0' && element->field != FIELD_HOUR;
    if (!read_digits(&reader->rest, exact ? width : 1, width, value))
        return false;
    if (element->field == FIELD_SHORT_YEAR)
        reader->values[FIELD_YEAR] = *value + (*value >= 69 ? 1900 : 2000);
    return *value >= element->low && *value <= element->high;
}

/* Reads a point and `digits` digits, or with 0 for that, any fraction that is there. */
static bool read_fraction(time_reader *reader, size_t digits)
{
    if (!starts_fraction(reader->rest))
        return !digits;
    ascii_take(&reader->rest, 1);
    rego_text fraction =
        ascii_take(&reader->rest, digits ? digits : ascii_span(reader->rest, ascii_is_digit));
    if (fraction.length < digits || !ascii_all_digits(fraction))
        return false;
    reader->nanoseconds = 0;
    for (size_t i = 0; i < NANOSECOND_DIGITS; i++)
        reader->nanoseconds = reader->nanoseconds * 10 + (i < fraction.length ? fraction.bytes[i] - '0' : 0);
    return true;
}

static bool read_offset(time_reader *reader, rego_text shape)
{
    if (ascii_take(&shape, 1).bytes[0] == 'Z' && ascii_accept(&reader->rest, "Z")) {
        reader->is_utc = true;
        return true;
    }
    bool negative = ascii_accept(&reader->rest, "-");
    if (!negative && !ascii_accept(&reader->rest, "+"))
        return false;
    reader->seconds_east = 0;
    for (int unit = SECONDS_PER_HOUR; shape.length; unit /= 60) {
        int count;
        if ((ascii_accept(&shape, ":") && !ascii_accept(&reader->rest, ":")) ||
            !read_digits(&reader->rest, 2, 2, &count) || count > (unit == SECONDS_PER_HOUR ? 24 : 60))
            return false;
        reader->seconds_east += count * (negative ? -unit : unit);
        ascii_take(&shape, 2);
    }
    return true;
}

/* "+3" or "-11", as part of a zone's name. Takes nothing if it is not there. */
static bool accept_signed_hours(rego_text *rest)
{
    rego_text after = *rest;
    int64_t hours;
    if (!(ascii_accept(&after, "+") || ascii_accept(&after, "-")) ||
        !ascii_to_integer(ascii_take(&after, ascii_span(after, ascii_is_digit)), &hours) || hours > 23)
        return false;
    *rest = after;
    return true;
}

static bool read_zone(time_reader *reader)
{
    rego_text *rest = &reader->rest;
    if (ascii_accept(rest, "UTC")) {
        reader->is_utc = true;
        return true;
    }
    if (ascii_accept(rest, "GMT")) {
        (void)accept_signed_hours(rest);
        return true;
    }
    if (ascii_accept(rest, "ChST") || ascii_accept(rest, "MeST") ||
        (rest->length >= 3 && accept_signed_hours(rest)))
        return true;
    rego_text name = ascii_take(rest, ascii_span(*rest, ascii_is_upper));
    return name.length == 3 || text_is(name, "WITA") ||
           ((name.length == 4 || name.length == 5) && text_ends_with(name, TEXT("T")));
}

/* `layout` is what follows the piece. */
static bool read_element(time_reader *reader, const layout_piece *piece, rego_text layout)
{
    switch (piece->element.field) {
    case FIELD_NONE:
        return true;
    case FIELD_FRACTION:
        return read_fraction(reader, piece->spelling.bytes[1] == '0' ? piece->spelling.length - 1 : 0);
    case FIELD_OFFSET:
        return read_offset(reader, piece->spelling);
    case FIELD_ZONE:
        return read_zone(reader);
    case FIELD_SECOND: /* A fraction may follow even where the layout shows none. */
        return read_field(reader, &piece->element) &&
               (take_piece(&layout).element.field == FIELD_FRACTION || read_fraction(reader, 0));
    default:
        return read_field(reader, &piece->element);
    }
}

/* False if there is no such day, or if the day of the year is another one. */
static bool find_day(const int *values, int64_t *days)
{
    int year = values[FIELD_YEAR];
    int month = values[FIELD_MONTH];
    int day = values[FIELD_DAY];
    if (values[FIELD_YEAR_DAY] != UNSET) {
        *days = calendar_days(year, 1, values[FIELD_YEAR_DAY]);
        calendar_date date = calendar_split(*days * SECONDS_PER_DAY);
        return date.year == year && (month == UNSET || month == date.month) &&
               (day == UNSET || day == date.day);
    }
    month = month == UNSET ? 1 : month;
    *days = calendar_days(year, month, day == UNSET ? 1 : day);
    return day <= calendar_days_in_month(year, month);
}

const char *time_layout_parse(rego_arena *arena, rego_text layout, rego_text text, calendar_instant *instant,
                              int32_t *seconds_east)
{
    time_reader reader = {
        .rest = text,
        .values = {[FIELD_MONTH] = UNSET,
                   [FIELD_DAY] = UNSET,
                   [FIELD_YEAR_DAY] = UNSET,
                   [FIELD_HALF_OF_DAY] = UNSET},
    };
    budget_tick(text.length);
    while (layout.length) {
        layout_piece piece = take_piece(&layout);
        rego_text rest = reader.rest;
        bool literal_matches = read_literal(&reader.rest, piece.literal);
        if (literal_matches)
            rest = reader.rest;
        if (!literal_matches || !read_element(&reader, &piece, layout))
            return arena_format(arena, "cannot parse %s as %s", ascii_quote(arena, rest),
                                ascii_quote(arena, literal_matches ? piece.spelling : piece.literal));
    }
    if (reader.rest.length)
        return arena_format(arena, "extra text: %s", ascii_quote(arena, reader.rest));
    int64_t days;
    if (!find_day(reader.values, &days))
        return "day out of range";
    int hour = reader.values[FIELD_HOUR];
    if (reader.values[FIELD_HALF_OF_DAY] != UNSET && hour <= 12)
        hour = hour % 12 + 12 * reader.values[FIELD_HALF_OF_DAY];
    int clock = (hour * 60 + reader.values[FIELD_MINUTE]) * 60 + reader.values[FIELD_SECOND];
    *seconds_east = reader.is_utc ? 0 : reader.seconds_east;
    *instant = (calendar_instant){days * SECONDS_PER_DAY + clock - *seconds_east, reader.nanoseconds};
    return NULL;
}
