/* `make kinds` writes the table, server_fields.inc. A record is an object's type at one or more places in the
 * kinds, and lists by name the fields to which something is done:
 *
 *     FIELD(name, traits, the JSON that it gets when it is absent, the record of its value or items)
 *
 * A default that depends on another field is not in the table: see as_sent.c. */
#include "engine/object/server_fields.h"

#include "engine/object/quantity.h"

enum {
    FIELD_LIST = 1 << 0,
    FIELD_MAP = 1 << 1,
    FIELD_STRINGS = 1 << 2, /* Its items are strings, so a null among them is "". */
    FIELD_NUMBERS = 1 << 3, /* Likewise 0. */
    FIELD_QUANTITY = 1 << 4,
    FIELD_MILLI_QUANTITY = 1 << 5,
    FIELD_EMPTY_IS_ABSENT = 1 << 6, /* The server cannot tell "", 0, false, [] or {} from no value. */
};

typedef struct {
    rego_text name;
    unsigned traits;
    const char *preset;
    const server_record *record;
} server_field;

struct server_record {
    const server_field *fields;
    size_t count;
};

/* clang-format off */
#define FIELD(name, traits, preset, record) {{name, sizeof(name) - 1}, traits, preset, record},
#define RECORD(name, ...) \
    static const server_field name##_fields[] = {__VA_ARGS__}; \
    static const server_record name[] = {{name##_fields, COUNT_OF(name##_fields)}};
#define KIND(...)
#include "engine/object/server_fields.inc"
#undef RECORD
#undef KIND

#define RECORD(...)
#define KIND(...) {__VA_ARGS__},
static const struct {
    const char *api_version;
    const char *kind;
    const server_record *record;
} kinds[] = {
#include "engine/object/server_fields.inc"
};
/* clang-format on */

const server_record *server_record_of(rego_value object)
{
    rego_text api_version = value_text(value_field(object, "apiVersion"));
    rego_text kind = value_text(value_field(object, "kind"));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_is(kind, kinds[i].kind) && text_is(api_version, kinds[i].api_version))
            return kinds[i].record;
    return NULL;
}

bool server_field_is_certain(const server_record *record, rego_text name, const server_record **inner)
{
    *inner = NULL;
    for (size_t i = 0; record && i < record->count; i++) {
        if (text_equal(record->fields[i].name, name)) {
            *inner = record->fields[i].record;
            return record->fields[i].preset != NULL;
        }
    }
    return false;
}

static rego_value decode_quantity(rego_arena *arena, const server_field *field, rego_value value)
{
    SCRATCH_ARENA(scratch);
    kube_quantity quantity = quantity_read(scratch, value.kind == VALUE_NULL ? VALUE_TEXT("0") : value);
    if (!quantity.billionths)
        return value;
    if (field->traits & FIELD_MILLI_QUANTITY)
        quantity = quantity_round_to_thousandths(scratch, quantity);
    return value_copy(arena, quantity_write(scratch, quantity));
}

static rego_value decode_item(rego_arena *arena, const server_field *field, rego_value value)
{
    bool is_null = value.kind == VALUE_NULL;
    if (field->record)
        return server_decode(arena, field->record, is_null ? value_empty(VALUE_OBJECT) : value);
    if (field->traits & (FIELD_QUANTITY | FIELD_MILLI_QUANTITY))
        return decode_quantity(arena, field, value);
    if (is_null && (field->traits & (FIELD_STRINGS | FIELD_NUMBERS)))
        return field->traits & FIELD_STRINGS ? VALUE_TEXT("") : value_integer(0);
    return value;
}

static rego_value decode_value(rego_arena *arena, const server_field *field, rego_value value)
{
    if ((field->traits & FIELD_LIST) && value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = decode_item(arena, field, value.items[i]);
        return value_array(items, value.length);
    }
    if ((field->traits & FIELD_MAP) && value.kind == VALUE_OBJECT) {
        rego_member *members = arena_copy(arena, value.members, value.length, sizeof *members);
        for (size_t i = 0; i < value.length; i++)
            members[i].value = decode_item(arena, field, members[i].value);
        return value_sorted_object(members, value.length);
    }
    return field->traits & (FIELD_LIST | FIELD_MAP) ? value : decode_item(arena, field, value);
}

/* Undefined if the field is left out. */
static rego_value decode_field(rego_arena *arena, const server_field *field, rego_value value)
{
    if (value.kind > VALUE_NULL && !((field->traits & FIELD_EMPTY_IS_ABSENT) && object_field_is_empty(value)))
        return decode_value(arena, field, value);
    if (!field->preset)
        return value_undefined();
    rego_value preset = object_literal(arena, field->preset);
    return preset.kind == VALUE_NULL ? preset : decode_value(arena, field, preset);
}

/* The members and the fields are both sorted, so it walks them side by side. */
rego_value server_decode(rego_arena *arena, const server_record *record, rego_value object)
{
    if (object.kind != VALUE_OBJECT)
        return object;
    budget_tick(record->count);
    rego_member *members = ARENA_ARRAY(arena, rego_member, object.length + record->count);
    size_t count = 0;
    const server_field *field = record->fields, *end = field + record->count;
    for (size_t next = 0; next < object.length || field < end;) {
        int order = field == end            ? -1
                    : next == object.length ? 1
                                            : text_compare(value_text(object.members[next].key), field->name);
        rego_member member =
            order > 0 ? (rego_member){value_string(field->name), value_undefined()} : object.members[next++];
        if (order >= 0)
            member.value = decode_field(arena, field++, member.value);
        if (order >= 0 ? value_is_defined(member.value) : member.value.kind != VALUE_NULL)
            members[count++] = member;
    }
    return value_sorted_object(members, count);
}

rego_value server_decode_metadata(rego_arena *arena, rego_value metadata)
{
    return server_decode(arena, ObjectMeta, metadata);
}
