/* input.review is what Gatekeeper gets by decoding a request into Go's types and encoding it again: unknown
 * fields vanish, some empty ones do too, and other absent ones appear. */
#include "engine/review/subject.h"

typedef enum {
    SHAPE_STRING,
    SHAPE_BOOLEAN,
    SHAPE_STRINGS,
    SHAPE_STRING_LISTS,
    SHAPE_OBJECT,
    SHAPE_ANY,
    SHAPE_RECORD
} field_shape;

typedef struct record_field {
    rego_text name;
    field_shape shape;
    bool always;                       /* Otherwise it is left out when absent or empty. */
    const struct record_field *fields; /* Of a record: sorted by name, and ending in an empty name. */
} record_field;

#define FIELD(literal, ...)                         \
    {                                               \
        {literal, sizeof(literal) - 1}, __VA_ARGS__ \
    }
#define END_OF_FIELDS FIELD("", SHAPE_ANY, false, NULL)

static const record_field kind_fields[] = {
    FIELD("group", SHAPE_STRING, true, NULL),
    FIELD("kind", SHAPE_STRING, true, NULL),
    FIELD("version", SHAPE_STRING, true, NULL),
    END_OF_FIELDS,
};

static const record_field resource_fields[] = {
    FIELD("group", SHAPE_STRING, true, NULL),
    FIELD("resource", SHAPE_STRING, true, NULL),
    FIELD("version", SHAPE_STRING, true, NULL),
    END_OF_FIELDS,
};

static const record_field user_fields[] = {
    FIELD("extra", SHAPE_STRING_LISTS, false, NULL),
    FIELD("groups", SHAPE_STRINGS, false, NULL),
    FIELD("uid", SHAPE_STRING, false, NULL),
    FIELD("username", SHAPE_STRING, false, NULL),
    END_OF_FIELDS,
};

enum {
    AT_DRY_RUN,
    AT_KIND,
    AT_NAME,
    AT_NAMESPACE,
    AT_OBJECT,
    AT_OLD_OBJECT,
    AT_OPERATION,
    AT_OPTIONS,
    AT_REQUEST_KIND,
    AT_REQUEST_RESOURCE,
    AT_REQUEST_SUB_RESOURCE,
    AT_RESOURCE,
    AT_SUB_RESOURCE,
    AT_UID,
    AT_USER_INFO,
    REQUEST_FIELD_COUNT
};

static const record_field request_fields[] = {
    [AT_DRY_RUN] = FIELD("dryRun", SHAPE_BOOLEAN, false, NULL),
    [AT_KIND] = FIELD("kind", SHAPE_RECORD, true, kind_fields),
    [AT_NAME] = FIELD("name", SHAPE_STRING, false, NULL),
    [AT_NAMESPACE] = FIELD("namespace", SHAPE_STRING, false, NULL),
    [AT_OBJECT] = FIELD("object", SHAPE_OBJECT, true, NULL),
    [AT_OLD_OBJECT] = FIELD("oldObject", SHAPE_OBJECT, true, NULL),
    [AT_OPERATION] = FIELD("operation", SHAPE_STRING, true, NULL),
    [AT_OPTIONS] = FIELD("options", SHAPE_ANY, true, NULL),
    [AT_REQUEST_KIND] = FIELD("requestKind", SHAPE_RECORD, false, kind_fields),
    [AT_REQUEST_RESOURCE] = FIELD("requestResource", SHAPE_RECORD, false, resource_fields),
    [AT_REQUEST_SUB_RESOURCE] = FIELD("requestSubResource", SHAPE_STRING, false, NULL),
    [AT_RESOURCE] = FIELD("resource", SHAPE_RECORD, true, resource_fields),
    [AT_SUB_RESOURCE] = FIELD("subResource", SHAPE_STRING, false, NULL),
    [AT_UID] = FIELD("uid", SHAPE_STRING, true, NULL),
    [AT_USER_INFO] = FIELD("userInfo", SHAPE_RECORD, true, user_fields),
    [REQUEST_FIELD_COUNT] = END_OF_FIELDS,
};

enum { SHOWN_NAME_BYTES = 80 };

typedef struct {
    rego_arena *arena;
    bool strict;
    const char *error; /* Each record on the way out puts its field's name in front. */
} record_reader;

static bool holds_only(rego_value collection, value_kind kind, bool (*test)(rego_value item))
{
    for (size_t i = 0; i < value_count(collection); i++)
        if (value_item_at(collection, i).kind != VALUE_NULL && !test(value_item_at(collection, i)))
            return false;
    return collection.kind == kind;
}

static bool is_string(rego_value value)
{
    return value.kind == VALUE_STRING;
}

static bool is_strings(rego_value value)
{
    return holds_only(value, VALUE_ARRAY, is_string);
}

/* NULL, or what the value should have been. */
static const char *check_shape(field_shape shape, rego_value value)
{
    switch (shape) {
    case SHAPE_STRING:
        return is_string(value) ? NULL : "a string";
    case SHAPE_BOOLEAN:
        return value.kind == VALUE_BOOLEAN ? NULL : "a boolean";
    case SHAPE_STRINGS:
        return is_strings(value) ? NULL : "a list of strings";
    case SHAPE_STRING_LISTS:
        return holds_only(value, VALUE_OBJECT, is_strings) ? NULL : "a map of lists of strings";
    case SHAPE_OBJECT:
    case SHAPE_RECORD:
        return value.kind == VALUE_OBJECT ? NULL : "an object";
    default:
        return NULL;
    }
}

static rego_value make_record(rego_arena *arena, const record_field *fields, const rego_value *values,
                              size_t count)
{
    rego_member *members = fields_allocate(arena, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (value_is_defined(values[i]))
            members[kept++] = (rego_member){value_string(fields[i].name), values[i]};
    return fields_object(members, kept);
}

/* Whether it is already as Go would write it: a string for each field, and nothing else. Most are. */
static bool is_whole_record(rego_value object, const record_field *fields)
{
    size_t index = 0;
    for (; index < value_count(object) && fields[index].shape == SHAPE_STRING && fields[index].always;
         index++)
        if (object.kind != VALUE_OBJECT || object.members[index].value.kind != VALUE_STRING ||
            !text_equal(value_text(object.members[index].key), fields[index].name))
            return false;
    return index == value_count(object) && !fields[index].name.length;
}

static size_t read_record(record_reader *reader, const record_field *fields, rego_value object,
                          rego_value *values);

static rego_value read_field(record_reader *reader, const record_field *field, rego_value value)
{
    bool is_absent = value.kind <= VALUE_NULL;
    const char *wanted = is_absent ? NULL : check_shape(field->shape, value);
    if (wanted) {
        reader->error = arena_format(reader->arena, " must be %s", wanted);
        return value_undefined();
    }
    if (!field->always && (is_absent || (field->shape != SHAPE_BOOLEAN && !field->fields && !value.length)))
        return value_undefined();
    if (field->fields && !is_whole_record(value, field->fields)) {
        rego_value values[REQUEST_FIELD_COUNT];
        size_t count = read_record(reader, field->fields, value, values);
        return make_record(reader->arena, field->fields, values, count);
    }
    if (is_absent)
        return field->shape == SHAPE_STRING ? VALUE_TEXT("") : value_null();
    return value;
}

static void refuse_unknown(record_reader *reader, const record_field *fields, rego_value key)
{
    text_suggestion suggestion = {.wanted = value_text(key)};
    for (; fields->name.length; fields++)
        text_suggest(&suggestion, fields->name);
    bool has_hint = suggestion.best.length > 0;
    reader->error = arena_format(reader->arena, ".%.*s is an unknown field%s%.*s%s",
                                 TEXT_ARGUMENTS(utf8_truncate(suggestion.wanted, SHOWN_NAME_BYTES)),
                                 has_hint ? "; did you mean \"" : "", TEXT_ARGUMENTS(suggestion.best),
                                 has_hint ? "\"?" : "");
}

/* Walks the fields and the members, which are both sorted, side by side. Returns how many values it set. */
static size_t read_record(record_reader *reader, const record_field *fields, rego_value object,
                          rego_value *values)
{
    size_t next = 0;
    size_t index = 0;
    while (!reader->error && (fields[index].name.length || next < value_count(object))) {
        const record_field *field = &fields[index];
        int order = 1;
        if (next < value_count(object)) {
            rego_text key = value_text(object.members[next].key);
            order = !field->name.length            ? -1
                    : text_equal(key, field->name) ? 0
                                                   : text_compare(key, field->name);
        }
        if (order < 0) {
            if (reader->strict)
                refuse_unknown(reader, fields, object.members[next].key);
            next++;
            continue;
        }
        values[index++] = read_field(reader, field, order ? value_undefined() : object.members[next++].value);
        if (reader->error)
            reader->error = arena_format(reader->arena, ".%s%s", field->name.bytes, reader->error);
    }
    return index;
}

static group_version_kind read_kind(rego_value kind)
{
    return (group_version_kind){.group = value_text(value_field(kind, "group")),
                                .version = value_text(value_field(kind, "version")),
                                .kind = value_text(value_field(kind, "kind"))};
}

static rego_value unless_empty(rego_text text)
{
    return text.length ? value_string(text) : value_undefined();
}

static void describe(review_subject *subject, rego_value object)
{
    rego_value metadata = value_field(object, "metadata");
    subject->type = object_type(object);
    subject->name = value_text(value_field(metadata, "name"));
    subject->namespace_name = value_text(value_field(metadata, "namespace"));
}

review_subject subject_of_object(rego_arena *arena, rego_value object)
{
    review_subject subject = {.object = object};
    describe(&subject, object);
    subject.request_type = subject.type;
    const rego_value kind[] = {value_string(subject.type.group), value_string(subject.type.kind),
                               value_string(subject.type.version)};
    const rego_value blanks[] = {VALUE_TEXT(""), VALUE_TEXT(""), VALUE_TEXT("")};
    const rego_value values[REQUEST_FIELD_COUNT] = {
        [AT_KIND] = make_record(arena, kind_fields, kind, COUNT_OF(kind)),
        [AT_NAME] = unless_empty(subject.name),
        [AT_NAMESPACE] = unless_empty(subject.namespace_name),
        [AT_OBJECT] = object,
        [AT_OLD_OBJECT] = value_null(),
        [AT_OPERATION] = VALUE_TEXT(""),
        [AT_OPTIONS] = value_null(),
        [AT_RESOURCE] = make_record(arena, resource_fields, blanks, COUNT_OF(blanks)),
        [AT_UID] = VALUE_TEXT(""),
        [AT_USER_INFO] = value_empty(VALUE_OBJECT),
    };
    subject.review = make_record(arena, request_fields, values, REQUEST_FIELD_COUNT);
    if (type_is_namespace(subject.type))
        subject.namespace_name = TEXT("");
    return subject;
}

static rego_value unless_null(rego_value value)
{
    return value.kind == VALUE_NULL ? value_undefined() : value;
}

const char *subject_of_request(rego_arena *arena, rego_value request, bool strict, review_subject *subject)
{
    *subject = (review_subject){.is_request = true};
    if (request.kind != VALUE_OBJECT)
        return request.kind <= VALUE_NULL ? "request is missing" : "request must be an object";
    record_reader reader = {.arena = arena, .strict = strict};
    rego_value values[REQUEST_FIELD_COUNT] = {0};
    (void)read_record(&reader, request_fields, request, values);
    if (reader.error)
        return arena_format(arena, "request%s", reader.error);

    subject->operation = operation_parse(value_text(values[AT_OPERATION]));
    subject->old_object = unless_null(values[AT_OLD_OBJECT]);
    if (subject->operation == OPERATION_DELETE) {
        if (!value_is_defined(subject->old_object))
            return "oldObject cannot be nil for DELETE operations";
        values[AT_OBJECT] = subject->old_object;
    }
    subject->object = unless_null(values[AT_OBJECT]);
    describe(subject, value_is_defined(subject->object) ? subject->object : subject->old_object);
    subject->request_type = read_kind(values[AT_KIND]);
    if (!subject->type.kind.length)
        subject->type = subject->request_type;
    if (!subject->name.length)
        subject->name = value_text(values[AT_NAME]);
    if (type_is_namespace(subject->type)) {
        values[AT_NAMESPACE] = value_undefined();
        subject->namespace_name = TEXT("");
    } else if (!subject->namespace_name.length) {
        subject->namespace_name = value_text(values[AT_NAMESPACE]);
    }
    subject->review = make_record(arena, request_fields, values, REQUEST_FIELD_COUNT);
    return NULL;
}

bool subject_changes_kind(const review_subject *subject)
{
    rego_text old_kind = value_text(value_field(subject->old_object, "kind"));
    return old_kind.length && !text_equal(old_kind, subject->type.kind);
}

bool object_is_admission_review(rego_value object)
{
    return value_is_text(value_field(object, "kind"), "AdmissionReview") &&
           text_is(object_type(object).group, "admission.k8s.io");
}

const char *subject_of_document(rego_arena *arena, rego_value document, review_subject *subject)
{
    if (!object_is_admission_review(document)) {
        *subject = subject_of_object(arena, document);
        return NULL;
    }
    const char *error = subject_of_request(arena, value_field(document, "request"), true, subject);
    if (!error && !value_is_defined(subject->object) && !value_is_defined(subject->old_object))
        return "request has neither an object nor an oldObject";
    return error;
}
