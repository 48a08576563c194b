#include "engine/cel/value.h"

#include "rego/library/unicode.h"

#include <math.h>

const char *cel_kind_name(cel_kind kind)
{
    static const char *const names[] = {
        [CEL_NULL] = "null_type",
        [CEL_BOOL] = "bool",
        [CEL_INT] = "int",
        [CEL_STRING] = "string",
        [CEL_LIST] = "list",
        [CEL_MAP] = "map",
        [CEL_UINT] = "uint",
        [CEL_DOUBLE] = "double",
        [CEL_BYTES] = "bytes",
        [CEL_DURATION] = "google.protobuf.Duration",
        [CEL_TIMESTAMP] = "google.protobuf.Timestamp",
        [CEL_TYPE] = "type",
        [CEL_OPTIONAL] = "optional_type",
        [CEL_QUANTITY] = "kubernetes.Quantity",
        [CEL_URL] = "kubernetes.URL",
        [CEL_IP] = "net.IP",
        [CEL_CIDR] = "net.CIDR",
        [CEL_SEMVER] = "kubernetes.Semver",
        [CEL_FORMAT] = "kubernetes.NamedFormat",
        [CEL_ERROR] = "error",
        [CEL_DYN] = "dyn",
        [CEL_UNKNOWN] = "dyn",
        [CEL_RECORD] = "map",
    };
    return names[kind];
}

rego_value cel_some(rego_arena *arena, rego_value value)
{
    rego_value optional = value_array(arena_copy(arena, &value, 1, sizeof value), 1);
    optional.kind = CEL_OPTIONAL;
    return optional;
}

rego_value cel_error(rego_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rego_value error = value_string(text_of(arena_format_list(arena, format, arguments)));
    va_end(arguments);
    error.kind = CEL_ERROR;
    return error;
}

rego_value cel_read_literal(rego_value number)
{
    SCRATCH_ARENA(scratch);
    rego_value read =
        text_is(cel_text(number), "-0") ? value_integer(0) : cel_double(number_to_double(scratch, number));
    read.is_secret = number.is_secret;
    return read;
}

size_t cel_size(rego_value value)
{
    switch (value.kind) {
    case CEL_STRING:
        return unicode_length(cel_text(value));
    case CEL_BYTES:
    case CEL_LIST:
    case CEL_MAP:
        return value.length;
    case CEL_OPTIONAL:
        return value.length ? cel_size(value.items[0]) : 1;
    default:
        return 1;
    }
}

/* Order. */

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

/* It holds every int, uint and double exactly. */
static long double widen(rego_value number)
{
    if (number.kind == CEL_DOUBLE)
        return cel_as_double(number);
    return number.kind == CEL_UINT ? (long double)(uint64_t)number.integer : (long double)number.integer;
}

static bool is_nan(rego_value value)
{
    return value.kind == CEL_DOUBLE && isnan(cel_as_double(value));
}

/* Beside a double, an integer is first rounded to one. */
static int compare_numbers(rego_value left, rego_value right)
{
    if (left.kind == CEL_DOUBLE || right.kind == CEL_DOUBLE)
        return ORDER((double)widen(left), (double)widen(right));
    return ORDER(widen(left), widen(right));
}

bool cel_is_ordered(rego_value value)
{
    return (value.kind >= CEL_BOOL && value.kind <= CEL_STRING) ||
           (value.kind >= CEL_UINT && value.kind <= CEL_TIMESTAMP);
}

/* Of two ordered values of one kind, other than numbers. */
static int compare_alike(rego_value left, rego_value right)
{
    if (left.kind == CEL_STRING || left.kind == CEL_BYTES) {
        budget_tick(left.length / VALUE_SHORT_STRING);
        return ORDER(text_compare(cel_text(left), cel_text(right)), 0);
    }
    if (left.kind != CEL_TIMESTAMP)
        return ORDER(left.integer, right.integer);
    calendar_instant first = ((const cel_timestamp *)cel_unbox(left))->instant;
    calendar_instant second = ((const cel_timestamp *)cel_unbox(right))->instant;
    return first.seconds != second.seconds ? ORDER(first.seconds, second.seconds)
                                           : ORDER(first.nanoseconds, second.nanoseconds);
}

rego_value cel_compare(rego_value left, rego_value right)
{
    if (left.kind == CEL_INT && right.kind == CEL_INT)
        return value_integer(ORDER(left.integer, right.integer));
    if (is_nan(left) || (cel_is_number(left) && is_nan(right)))
        return CEL_FAULT("NaN values cannot be ordered");
    if (cel_is_number(left) && cel_is_number(right))
        return value_integer(compare_numbers(left, right));
    return left.kind == right.kind && cel_is_ordered(left) ? value_integer(compare_alike(left, right))
                                                           : CEL_NO_OVERLOAD;
}

/* Maps. */

/* Any total order will do, as long as strings are in an object's. A key that has no order equals only
 * itself. */
static inline int compare_keys(rego_value left, rego_value right)
{
    if (LIKELY(left.kind == CEL_STRING && right.kind == CEL_STRING))
        return text_compare(cel_text(left), cel_text(right));
    int left_rank = cel_is_number(left) && !is_nan(left) ? CEL_INT : left.kind;
    int right_rank = cel_is_number(right) && !is_nan(right) ? CEL_INT : right.kind;
    if (left_rank != right_rank)
        return ORDER(left_rank, right_rank);
    if (left_rank == CEL_INT)
        return ORDER(widen(left), widen(right));
    return cel_is_ordered(left) ? compare_alike(left, right) : ORDER(left.integer, right.integer);
}

static int compare_members(const rego_member *left, const rego_member *right)
{
    return compare_keys(left->key, right->key);
}

static void sort_members(rego_arena *arena, rego_member records[], size_t count);
DEFINE_SORT(sort_members, rego_member, compare_members)

rego_value cel_map(rego_arena *arena, rego_member *members, size_t count)
{
    sort_members(arena, members, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || compare_members(&members[i], &members[i + 1]))
            members[kept++] = members[i];
    return value_object_to_write(members, kept);
}

rego_value cel_find(rego_value map, rego_value key)
{
    for (size_t low = 0, high = map.length; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_keys(map.members[middle].key, key);
        if (!order)
            return cel_read(map.members[middle].value);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return value_undefined();
}

/* Equality. */

static bool collections_equal(rego_value left, rego_value right)
{
    if (left.length != right.length)
        return false;
    budget_tick(left.length);
    for (size_t i = 0; i < left.length; i++) {
        bool is_same = left.kind == CEL_MAP
                           ? !compare_keys(left.members[i].key, right.members[i].key) &&
                                 cel_equal(cel_read(left.members[i].value), cel_read(right.members[i].value))
                           : cel_equal(cel_item(left, i), cel_item(right, i));
        if (!is_same)
            return false;
    }
    return true;
}

bool cel_equal(rego_value left, rego_value right)
{
    if (left.kind != right.kind || left.kind == CEL_DOUBLE)
        return cel_is_number(left) && cel_is_number(right) && !is_nan(left) && !is_nan(right) &&
               !compare_numbers(left, right);
    switch (left.kind) {
    case CEL_NULL:
        return true;
    case CEL_STRING:
    case CEL_BYTES:
        budget_tick(left.length / VALUE_SHORT_STRING);
        return text_equal(cel_text(left), cel_text(right));
    case CEL_LIST:
    case CEL_MAP:
    case CEL_OPTIONAL:
        return collections_equal(left, right);
    case CEL_TIMESTAMP:
        return !compare_alike(left, right);
    default:
        if (!cel_is_opaque(left))
            return left.integer == right.integer;
        return cel_can_equal(left, right) && text_equal(((const cel_opaque *)cel_unbox(left))->identity,
                                                        ((const cel_opaque *)cel_unbox(right))->identity);
    }
}
