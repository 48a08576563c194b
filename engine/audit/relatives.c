#include "engine/audit/relatives.h"

#include "engine/object/owner.h"

/* Owners can form a cycle. */
enum { LONGEST_CHAIN = 8 };

rego_text relatives_without_number(rego_text name)
{
    size_t start = name.length;
    while (start && text_has_digit_at(name, start - 1))
        start--;
    bool has_number = start > 1 && start < name.length && name.bytes[start - 1] == '-';
    return has_number ? text_slice(name, 0, start - 1) : TEXT("");
}

/* A CronJob adds the minutes since 1970, which passed 25,000,000 in 2017. A date such as 20270109 is less. */
static object_owner guess_above(object_owner owner)
{
    const rego_text earliest = TEXT("25000000");
    rego_text stem = relatives_without_number(owner.name);
    if (!text_is(owner.kind, "Job") || !stem.length)
        return owner;
    rego_text number = text_slice(owner.name, stem.length + 1, owner.name.length);
    bool is_schedule = number.length == earliest.length && text_compare(number, earliest) >= 0;
    return is_schedule ? (object_owner){TEXT("CronJob"), stem} : owner;
}

static void set_top(report_object *object, object_owner top)
{
    object->top_kind = top.kind;
    object->top_name = top.name;
}

void relatives_guess_top(report_object *object)
{
    set_top(object, guess_above((object_owner){object->owner_kind, object->owner_name}));
}

typedef struct {
    rego_arena *arena;
    rego_table owners; /* Of each object that was read, an object_owner, which may be empty. */
    rego_buffer key;
} owner_index;

static rego_text key_of(owner_index *index, rego_text namespace_name, object_owner named)
{
    index->key.length = 0;
    buffer_format(&index->key, "%.*s/%.*s/%.*s", TEXT_ARGUMENTS(named.kind), TEXT_ARGUMENTS(namespace_name),
                  TEXT_ARGUMENTS(named.name));
    return buffer_text(&index->key);
}

static void index_object(void *context, rego_value object)
{
    owner_index *index = context;
    object_owner named = {value_text_at(object, "kind"), object_metadata(object, "name")};
    object_owner found = owner_of(object), *kept = ARENA_NEW(index->arena, object_owner);
    *kept = (object_owner){text_copy(index->arena, found.kind), text_copy(index->arena, found.name)};
    *table_slot(&index->owners, key_of(index, object_metadata(object, "namespace"), named)) = kept;
}

static object_owner climb(owner_index *index, const report_object *object)
{
    object_owner top = {object->owner_kind, object->owner_name};
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        const object_owner *above = table_get(&index->owners, key_of(index, object->namespace_name, top));
        if (!above)
            above = table_get(&index->owners, key_of(index, TEXT(""), top));
        object_owner next = above ? *above : guess_above(top);
        if (!next.kind.length || (!above && text_equal(next.kind, top.kind)))
            break;
        top = next;
    }
    return top;
}

typedef VECTOR(report_object *) object_vector;

/* Those that have findings. The scan made them, so they may change. */
static object_vector objects_at_fault(rego_arena *arena, const review_report *report)
{
    const finding_vector *lists[] = {&report->violations, &report->exempt, &report->errors};
    rego_table seen = {.arena = arena};
    object_vector objects = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VECTOR_EACH(finding, lists[i]) {
            uintptr_t address = (uintptr_t)finding->object;
            void **slot = table_slot(&seen, (rego_text){(const char *)&address, sizeof address});
            if (!*slot)
                VECTOR_PUSH(arena, &objects, *slot = (report_object *)finding->object);
        }
    return objects;
}

const char *relatives_find_tops(rego_arena *arena, audit_source *source, review_report *report)
{
    SCRATCH_ARENA(scratch);
    owner_index index = {scratch, .owners.arena = scratch, .key.arena = scratch};
    object_vector objects = objects_at_fault(scratch, report);
    rego_table asked = {.arena = scratch};
    const char *first = NULL;
    for (int round = 0; round < LONGEST_CHAIN; round++) {
        text_vector kinds = {0};
        VECTOR_EACH(object, &objects) {
            rego_text kind = round ? climb(&index, *object).kind : (*object)->owner_kind;
            if (!(*object)->owner_kind.length || table_get(&asked, kind))
                continue;
            *table_slot(&asked, kind) = report;
            VECTOR_PUSH(scratch, &kinds, kind);
        }
        if (!kinds.count)
            break;
        const char *cause = source_read_metadata(source, &kinds, index_object, &index);
        first = first ? first : cause;
    }
    VECTOR_EACH(object, &objects) {
        if (!(*object)->owner_kind.length)
            continue;
        object_owner top = climb(&index, *object);
        set_top(*object, (object_owner){text_copy(arena, top.kind), text_copy(arena, top.name)});
    }
    return first;
}

typedef struct {
    rego_arena *arena;
    const char *label;
    rego_table groups; /* Strings, by namespace. */
} group_index;

static void index_namespace(void *context, rego_value object)
{
    group_index *index = context;
    rego_text group = value_text(value_field(value_at(object, "metadata.labels"), index->label));
    if (type_is_namespace(object_type(object)))
        *table_slot(&index->groups, object_metadata(object, "name")) = text_to_string(index->arena, group);
}

const char *relatives_find_groups(rego_arena *arena, audit_source *source, review_report *report)
{
    SCRATCH_ARENA(scratch);
    object_vector objects = objects_at_fault(scratch, report);
    group_index index = {arena, report->group_label, .groups.arena = scratch};
    const char *cause = NULL;
    bool has_read = false;
    VECTOR_EACH(object, &objects) {
        if ((*object)->group.length || !(*object)->namespace_name.length)
            continue;
        if (!strcmp(index.label, NAMESPACE_NAME_LABEL)) { /* Manifests leave it to the API server. */
            (*object)->group = (*object)->namespace_name;
            continue;
        }
        if (!has_read)
            cause = source_read_metadata(source, &(text_vector){.items = &TEXT("Namespace"), .count = 1},
                                         index_namespace, &index);
        has_read = true;
        const char *group = table_get(&index.groups, (*object)->namespace_name);
        (*object)->group = text_of(group ? group : "");
    }
    return cause;
}
