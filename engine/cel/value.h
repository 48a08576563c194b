/* engine/cel/value.h: CEL's values.
 *
 * They are the shared values, so an object is read where it lies, with further kinds for what JSON lacks.
 * Those kinds, and collections that hold them, must not reach the functions of rego/value/. An error is a
 * value too, but never part of a collection. A value owns nothing, as there. */
#ifndef ENGINE_CEL_VALUE_H
#define ENGINE_CEL_VALUE_H
#include "rego/runtime.h"

typedef enum {
    CEL_NULL = VALUE_NULL,
    CEL_BOOL = VALUE_BOOLEAN,
    CEL_INT = VALUE_NUMBER,
    CEL_STRING = VALUE_STRING,
    CEL_LIST = VALUE_ARRAY,
    CEL_MAP = VALUE_OBJECT, /* Sorted by key, as an object is, though a key need not be a string. */
    CEL_UINT = VALUE_SET + 1,
    CEL_DOUBLE,
    CEL_BYTES,
    CEL_DURATION,  /* Nanoseconds. */
    CEL_TIMESTAMP, /* Points to a cel_timestamp. */
    CEL_TYPE,      /* Its `integer` is a cel_kind. */
    CEL_OPTIONAL,  /* As a list of none or one. */

    /* Each of these points to a struct that starts with a cel_opaque. */
    CEL_QUANTITY,
    CEL_URL,
    CEL_IP,
    CEL_CIDR,
    CEL_SEMVER,
    CEL_FORMAT,

    CEL_ERROR, /* Its bytes are the message. */

    /* Only types have these. */
    CEL_DYN,
    CEL_UNKNOWN,
    CEL_RECORD,
} cel_kind;

typedef struct {
    calendar_instant instant;
    int32_t seconds_east; /* As it was written. It shows only in string(). */
} cel_timestamp;

typedef struct {
    rego_text identity; /* Two of one kind are equal if these are. */
    rego_text spelling; /* What makes it, when given to the function of its kind. */
    bool is_computed;   /* Kubernetes cannot compare with a sum or a difference on the right of ==. */
} cel_opaque;

/* As type() names it: "int", "google.protobuf.Duration". */
const char *cel_kind_name(cel_kind kind);

static inline bool cel_is_opaque(rego_value value)
{
    return value.kind >= CEL_QUANTITY && value.kind <= CEL_FORMAT;
}

static inline bool cel_is_number(rego_value value)
{
    return value.kind == CEL_INT || value.kind == CEL_UINT || value.kind == CEL_DOUBLE;
}

static inline bool cel_is_error(rego_value value)
{
    return value.kind == CEL_ERROR;
}

/* Making values. */

static inline rego_value cel_scalar(cel_kind kind, int64_t integer)
{
    return (rego_value){.kind = (uint8_t)kind, .integer = integer};
}

static inline rego_value cel_uint(uint64_t number)
{
    return cel_scalar(CEL_UINT, (int64_t)number);
}

static inline rego_value cel_double(double number)
{
    rego_value value = {.kind = CEL_DOUBLE};
    memcpy(&value.integer, &number, sizeof number);
    return value;
}

static inline rego_value cel_bytes(rego_text bytes)
{
    rego_value value = value_string(bytes);
    value.kind = CEL_BYTES;
    return value;
}

/* Copies the struct that a timestamp or an opaque value points to. */
static inline rego_value cel_box(rego_arena *arena, cel_kind kind, const void *contents, size_t size)
{
    return (rego_value){.kind = (uint8_t)kind, .bytes = arena_copy(arena, contents, 1, size)};
}

static inline rego_value cel_none(void)
{
    return (rego_value){.kind = CEL_OPTIONAL};
}

rego_value cel_some(rego_arena *arena, rego_value value);

/* Sorts the members in place. Of those with equal keys the last stays. */
rego_value cel_map(rego_arena *arena, rego_member *members, size_t count);

rego_value cel_error(rego_arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#define CEL_FAULT(literal) ((rego_value){.kind = CEL_ERROR, .length = sizeof(literal) - 1, .bytes = literal})
#define CEL_NO_OVERLOAD CEL_FAULT("no such overload")

/* Reading values. */

static inline double cel_as_double(rego_value value)
{
    double number;
    memcpy(&number, &value.integer, sizeof number);
    return number;
}

/* Of a string, bytes or an error. */
static inline rego_text cel_text(rego_value value)
{
    return (rego_text){value.bytes, value.length};
}

static inline const void *cel_unbox(rego_value value)
{
    return value.bytes;
}

rego_value cel_read_literal(rego_value number);

/* Whatever is taken out of a collection goes through here, since JSON keeps some numbers as their text. */
static inline rego_value cel_read(rego_value value)
{
    return UNLIKELY(value.is_literal) ? cel_read_literal(value) : value;
}

static inline rego_value cel_item(rego_value list, size_t index)
{
    return cel_read(list.items[index]);
}

/* The value under the key, or undefined. */
rego_value cel_find(rego_value map, rego_value key);

/* What size() gives; of an optional, that of its value; of anything else, 1. */
size_t cel_size(rego_value value);

/* Values of different kinds are not equal, unless they are numbers. */
bool cel_equal(rego_value left, rego_value right);

/* False where == is an error. */
static inline bool cel_can_equal(rego_value left, rego_value right)
{
    return !cel_is_opaque(left) || right.kind == CEL_NULL ||
           (right.kind == left.kind && !((const cel_opaque *)cel_unbox(right))->is_computed);
}

/* The int -1, 0 or 1, or else an error. */
rego_value cel_compare(rego_value left, rego_value right);

/* Whether values of its kind have an order. */
bool cel_is_ordered(rego_value value);
#endif
