#include "engine/object/known_fields.h"

#include <stdlib.h>

typedef struct {
    const char *name; /* "TYPE.field", by which the rows are sorted. */
    bool is_required;
    const char *values; /* Each is followed by "|". */
} field_row;

static const field_row rows[] = {
#define FIELD(...) {__VA_ARGS__},
#include "engine/object/known_fields.inc"
#undef FIELD
};

/* OpenAPI calls these optional, but validation wants them, or a default that is code fills them in. */
static const char *const always_given[] = {
    "Container.image",
    "Container.imagePullPolicy",
    "DaemonSetSpec.selector",
    "DeploymentSpec.selector",
    "EphemeralContainer.image",
    "EphemeralContainer.imagePullPolicy",
    "JobTemplateSpec.spec",
    "PodTemplateSpec.spec",
    "ReplicaSetSpec.template",
    "ReplicationControllerSpec.template",
    "ServicePort.targetPort",
    "ServiceSpec.type",
    NULL,
};

enum { NAME_LIMIT = 128 };

/* Empty if no row can have the name. */
static rego_text row_name(char bytes[NAME_LIMIT], value_shape holder, rego_text name)
{
    size_t length = holder.type.length + 1 + name.length;
    if (!holder.type.length || !name.length || length > NAME_LIMIT)
        return TEXT("");
    memcpy(bytes, holder.type.bytes, holder.type.length);
    bytes[holder.type.length] = '.';
    memcpy(bytes + holder.type.length + 1, name.bytes, name.length);
    return (rego_text){bytes, length};
}

static int compare_row(const void *name, const void *row)
{
    return text_compare(*(const rego_text *)name, text_of(((const field_row *)row)->name));
}

static const field_row *find_row(rego_text name)
{
    return bsearch(&name, rows, COUNT_OF(rows), sizeof *rows, compare_row);
}

bool shape_requires(value_shape holder, rego_text name)
{
    char bytes[NAME_LIMIT];
    rego_text full_name = row_name(bytes, holder, name);
    const field_row *row = find_row(full_name);
    if ((row && row->is_required) || words_include(always_given, full_name))
        return true;
    rego_value required = value_field(holder.schema, "required");
    for (size_t i = 0; i < value_count(required); i++)
        if (text_equal(value_text(value_item_at(required, i)), name))
            return true;
    return value_is_defined(
        value_field(value_get(value_field(holder.schema, "properties"), value_string(name)), "default"));
}

bool known_field_values(rego_arena *arena, value_shape holder, rego_text name, value_vector *values)
{
    char bytes[NAME_LIMIT];
    const field_row *row = find_row(row_name(bytes, holder, name));
    if (!row || !*row->values)
        return false;
    for (const char *start = row->values; *start;) {
        size_t length = strcspn(start, "|");
        VECTOR_PUSH(arena, values, value_string((rego_text){start, length}));
        start += length + 1;
    }
    return true;
}
