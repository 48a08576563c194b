/* From what a rule names to what the review must have ready for it. */
#include "engine/dialects/kyverno/evaluation_private.h"
#include "engine/object/workloads.h"

#define RBAC "rbac.authorization.k8s.io/v1"

/* An empty name is any. */
static rego_paths *under(rego_arena *arena, rego_text name, const rego_paths *inner)
{
    rego_paths *outer = ARENA_NEW(arena, rego_paths);
    if (name.length)
        VECTOR_PUSH(arena, &outer->fields, {name, (rego_paths *)inner});
    else
        outer->each = (rego_paths *)inner;
    return outer;
}

void reader_add_path(rule_reader *reader, const char *path)
{
    reader->variables = paths_add(reader->loader->arena, reader->variables, path);
}

void reader_add_request_paths(rule_reader *reader, const rego_paths *paths)
{
    reader->variables = paths_merge(reader->loader->arena, reader->variables,
                                    under(&reader->loader->scratch, TEXT("request"), paths));
}

void reader_add_object_paths(rule_reader *reader, const rego_paths *paths)
{
    reader_add_request_paths(reader, under(&reader->loader->scratch, TEXT("object"), paths));
}

void reader_add_inventory(rule_reader *reader, inventory_need type, rego_text namespace_name, rego_text name,
                          const rego_paths *kept)
{
    rego_arena *scratch = &reader->loader->scratch, *arena = reader->loader->arena;
    const rego_paths *of_type =
        under(scratch, type.api_version, under(scratch, type.kind, under(scratch, name, kept)));
    rego_paths *all = under(scratch, TEXT("namespace"), under(scratch, namespace_name, of_type));
    if (!namespace_name.length)
        VECTOR_PUSH(scratch, &all->fields, {TEXT("cluster"), (rego_paths *)of_type});
    reader->reads.inventory = paths_merge(arena, (rego_paths *)reader->reads.inventory, all);
}

bool is_hollow(rego_value value)
{
    if (value.kind != VALUE_OBJECT)
        return value.kind <= VALUE_NULL || value_is_text(value, "") ||
               (value.kind == VALUE_ARRAY && !value.length);
    for (size_t i = 0; i < value.length; i++)
        if (!is_hollow(value.members[i].value))
            return false;
    return true;
}

size_t refuse_unsupported(policy_loader *loader, const policy_field *object, const char *const *names)
{
    size_t count = 0;
    for (; *names; names++) {
        const policy_field *field = field_member(loader, object, *names);
        if (is_hollow(field->value))
            continue;
        field_report(loader, field, SEVERITY_ERROR, POLICY_UNSUPPORTED, "`%s` " NOT_SUPPORTED, *names);
        count++;
    }
    return count;
}

static bool names(const rego_paths *paths, const char *name)
{
    const rego_paths *named = paths_named(paths, text_of(name));
    return named && named != paths->each;
}

static bool reads_roles(const rule_reader *reader)
{
    const rego_paths *request = paths_named(reader->variables, TEXT("request"));
    return names(request, "roles") || names(request, "clusterRoles");
}

bool reader_needs_user(const rule_reader *reader)
{
    return names(paths_named(reader->variables, TEXT("request")), "userInfo") || reads_roles(reader) ||
           names(reader->variables, "serviceAccountName") ||
           names(reader->variables, "serviceAccountNamespace");
}

static void add_bindings(rule_reader *reader)
{
    rego_arena *scratch = &reader->loader->scratch;
    const rego_paths *kept = paths_add(scratch, paths_add(scratch, NULL, "subjects"), "roleRef");
    for (const char *const *kind = WORDS("RoleBinding", "ClusterRoleBinding"); *kind; kind++) {
        inventory_need need = {TEXT(RBAC), text_of(*kind), false};
        reader_add_inventory(reader, need, TEXT(""), TEXT(""), kept);
        VECTOR_PUSH(reader->loader->arena, &reader->reads.needs, need);
    }
    reader->reads.roles = true;
}

static void add_images(rule_reader *reader)
{
    rego_arena *scratch = &reader->loader->scratch;
    for (size_t i = 0; i <= WORKLOAD_KIND_COUNT; i++) {
        const char *pod = i ? arena_format(scratch, "object.%s", workload_kinds[i - 1].pod_path) : "object";
        for (const char *const *list = WORDS("containers", "initContainers", "ephemeralContainers"); *list;
             list++)
            for (const char *const *field = WORDS("name", "image"); *field; field++)
                reader_add_path(reader, arena_format(scratch, "request.%s.spec.%s.*.%s", pod, *list, *field));
    }
}

rule_reads reader_finish(rule_reader *reader)
{
    if (reads_roles(reader))
        add_bindings(reader);
    if (reader_needs_user(reader))
        reader_add_path(reader, "request.userInfo");
    if (names(reader->variables, "images"))
        add_images(reader);
    rule_reads reads = reader->reads;
    reads.request = paths_member(reader->variables, TEXT("request"));
    reader->reads = (rule_reads){0};
    reader->variables = NULL;
    return reads;
}
