/* rego/value/value.h: Rego's values.
 *
 * A value is two words, passed by value, and immutable, so threads share values freely. It owns
 * nothing: its bytes and items belong to whatever it was made from (an arena, a request body, a
 * program) and it is valid as long as they are. A zeroed value is undefined. */
#ifndef REGO_VALUE_VALUE_H
#define REGO_VALUE_VALUE_H
#include "rego/base/text.h"
#include "rego/base/vector.h"

/* In OPA's sort order. */
typedef enum {
    VALUE_UNDEFINED,
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_ARRAY,
    VALUE_OBJECT,
    VALUE_SET,
} value_kind;

/* An API server passes on objects nested 10,000 deep, and policies wrap them further. Making a value
 * deeper than this fails the budget, so recursion over any value fits in REGO_STACK_BYTES. */
enum { VALUE_DEPTH_LIMIT = 12000 };

typedef struct rego_value rego_value;
typedef struct rego_member rego_member;

struct rego_value {
    uint8_t kind;        /* A value_kind. */
    bool is_literal : 1; /* A number kept as text in `bytes`, not in `integer`: see number.h. */
    bool is_secret : 1;  /* A scalar that must not be shown: see secrets.h. No comparison looks at it. */
    bool is_tagged : 1;  /* An object with an index before its members: see fields.h. */
    uint16_t depth;      /* Levels of collections: 0 for a scalar. */
    uint32_t length;     /* Bytes, items or members. */
    union {
        int64_t integer;            /* A number; 0 or 1 for a boolean. */
        const char *bytes;          /* A string, with no closing NUL. Not always valid UTF-8. */
        const rego_value *items;    /* An array; a set, sorted and distinct. */
        const rego_member *members; /* An object, sorted by its distinct keys. */
    };
};

struct rego_member {
    rego_value key;
    rego_value value;
};

typedef VECTOR(rego_value) value_vector;
typedef VECTOR(rego_member) member_vector;

/* Making scalars. */

static inline rego_value value_undefined(void)
{
    return (rego_value){.kind = VALUE_UNDEFINED};
}

static inline rego_value value_null(void)
{
    return (rego_value){.kind = VALUE_NULL};
}

static inline rego_value value_boolean(bool truth)
{
    return (rego_value){.kind = VALUE_BOOLEAN, .integer = truth};
}

static inline rego_value value_integer(int64_t integer)
{
    return (rego_value){.kind = VALUE_NUMBER, .integer = integer};
}

/* Borrows the text. */
static inline rego_value value_string(rego_text text)
{
    if (UNLIKELY(text.length > UINT32_MAX))
        budget_fail(BUDGET_MEMORY);
    return (rego_value){
        .kind = VALUE_STRING, .length = (uint32_t)text.length, .bytes = text.bytes ? text.bytes : ""};
}

#define VALUE_TEXT(literal) value_string(TEXT(literal))

/* Writes it with one store. A processor stalls on reading in one piece what it wrote in several. */
INLINED void value_store(rego_value *target, rego_value value)
{
    typedef uint64_t both_words __attribute__((vector_size(sizeof(rego_value))));
    both_words words = {bytes_load((const char *)&value, sizeof(uint64_t)), (uint64_t)value.integer};
    memcpy(target, &words, sizeof words);
}

/* Making collections. Each borrows the storage that it is given, which then must not change; sets and
 * objects sort it in place first. No item, key or member may be undefined. */

static inline rego_value value_empty(value_kind kind)
{
    return (rego_value){.kind = (uint8_t)kind, .depth = 1};
}

rego_value value_array(const rego_value *items, size_t count);

/* Of equal items the first stays. The arena is for scratch space. */
rego_value value_set(rego_arena *arena, rego_value *items, size_t count);

/* Of members with equal keys the last stays. */
rego_value value_object(rego_arena *arena, rego_member *members, size_t count);

/* For storage that is already sorted and distinct. */
rego_value value_sorted_set(const rego_value *items, size_t count);
rego_value value_sorted_object(const rego_member *members, size_t count);

/* The members stay in the order given, so it can be written out, but not searched or compared. */
rego_value value_object_to_write(const rego_member *members, size_t count);

/* The object with as many other members, which are no deeper. Nothing else may assign to `members`. */
static inline rego_value value_with_members(rego_value object, const rego_member *members)
{
    object.is_tagged = false;
    object.members = members;
    return object;
}

/* A new object with `key` set, or removed if `value` is undefined. A non-object counts as empty. */
rego_value value_with(rego_arena *arena, rego_value object, rego_value key, rego_value value);

/* A copy that borrows nothing from outside `arena`. */
rego_value value_copy(rego_arena *arena, rego_value value);

/* Reading. These accept any kind, undefined included, so lookups chain without checks between. */

static inline bool value_is_defined(rego_value value)
{
    return value.kind != VALUE_UNDEFINED;
}

static inline bool value_is_true(rego_value value)
{
    return value.kind == VALUE_BOOLEAN && value.integer;
}

static inline bool value_is_false(rego_value value)
{
    return value.kind == VALUE_BOOLEAN && !value.integer;
}

static inline bool value_is_collection(rego_value value)
{
    return value.kind >= VALUE_ARRAY && value.kind <= VALUE_SET;
}

/* Empty unless it is a string. */
static inline rego_text value_text(rego_value value)
{
    return value.kind == VALUE_STRING ? (rego_text){value.bytes, value.length} : TEXT("");
}

static inline bool value_is_text(rego_value value, const char *string)
{
    return value.kind == VALUE_STRING && text_is(value_text(value), string);
}

/* 0 unless it is a collection. */
static inline size_t value_count(rego_value value)
{
    return value_is_collection(value) ? value.length : 0;
}

/* What `collection[key]` binds on its index-th turn; `index` must be below value_count(). */
static inline rego_value value_key_at(rego_value collection, size_t index)
{
    if (collection.kind == VALUE_ARRAY)
        return value_integer((int64_t)index);
    return collection.kind == VALUE_OBJECT ? collection.members[index].key : collection.items[index];
}

static inline rego_value value_item_at(rego_value collection, size_t index)
{
    return collection.kind == VALUE_OBJECT ? collection.members[index].value : collection.items[index];
}

/* Rego's `collection[key]`: undefined where there is none. At worst logarithmic. */
rego_value value_get(rego_value collection, rego_value key);

static inline rego_value value_field(rego_value object, const char *name)
{
    return object.kind == VALUE_OBJECT ? value_get(object, value_string(text_of(name))) : value_undefined();
}

/* What is at a dotted path such as "status.byPod". */
rego_value value_at(rego_value object, const char *dotted_path);

static inline rego_text value_text_at(rego_value object, const char *dotted_path)
{
    return value_text(value_at(object, dotted_path));
}

/* The index of the first key of a set or an object that is not below `key`; 0 for any other kind. */
size_t value_position(rego_value collection, rego_value key);

/* Printing indents no deeper than this, since the indentation of a deep value is quadratic in its depth. */
enum { VALUE_INDENTED_LEVELS = 100 };

/* Roughly the bytes that a copy or a printout would take, which shared parts can make far more than the value
 * holds. It stops counting once past `limit`. */
size_t value_weigh(rego_value value, size_t limit);

/* "string", "set" and so on, as type_name() gives them; "undefined" too. */
const char *value_kind_name(value_kind kind);

/* Comparing, in OPA's total order: 1 equals 1.0. */

/* Comparing strings longer than this counts against the budget. */
enum { VALUE_SHORT_STRING = 64 };

int value_compare(rego_value left, rego_value right);

static inline bool value_equal(rego_value left, rego_value right)
{
    if (left.kind != right.kind)
        return false;
    if (left.kind != VALUE_NUMBER && left.length != right.length)
        return false;
    if (left.kind == VALUE_STRING && left.length <= VALUE_SHORT_STRING)
        return bytes_equal(left.bytes, right.bytes, left.length);
    return value_compare(left, right) == 0;
}

/* Equal values have equal hashes, within one process. */
uint64_t value_hash(rego_value value);

/* The very same scalar or storage, which is quick to see and implies value_equal(). */
static inline bool value_identical(rego_value left, rego_value right)
{
    return left.integer == right.integer && left.length == right.length && left.kind == right.kind &&
           left.is_literal == right.is_literal && left.is_secret == right.is_secret;
}

/* Stable. Members sort by key. The arena is for scratch space. */
void value_sort(rego_arena *arena, rego_value *items, size_t count);
void value_sort_members(rego_arena *arena, rego_member *members, size_t count);
#endif
