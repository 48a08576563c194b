#include "engine/dialects/kyverno/filters_private.h"
#include "rego/library/ascii.h"
#include "rego/library/wildcard.h"

enum { MOST_PARTS = 4 };

#define FILTER_FIELDS "resources", "subjects", "roles", "clusterRoles"

static bool is_version(rego_text text)
{
    return text_is(text, "*") ||
           (ascii_at(text, 0) == 'v' && text_has_digit_at(text, 1) && !text_contains(text, "."));
}

/* Its kind is empty if it is malformed. */
kind_selector kind_selector_parse(rego_text written)
{
    rego_text parts[MOST_PARTS + 2] = {0}, rest = written, any = TEXT("*");
    size_t count = 0;
    while (text_contains(rest, "/") && count < MOST_PARTS)
        parts[count++] = ascii_cut(&rest, '/');
    if (text_contains(rest, "."))
        parts[count++] = ascii_cut(&rest, '.');
    parts[count++] = rest;
    kind_selector selector = {written, any, any, {0}, {0}, false};
    const rego_text *part = parts;
    bool is_of_any_kind = count == 2 && text_is(parts[0], "*") && !ascii_is_upper(ascii_at(parts[1], 0));
    if (count == MOST_PARTS ||
        (count == 3 && (!is_version(parts[0]) || (is_version(parts[1]) && !text_is(parts[1], "*")))))
        selector.group = *part++;
    if (count > 2 || (count == 2 && is_version(*part) && !is_of_any_kind))
        selector.version = *part++;
    selector.kind = count <= MOST_PARTS ? part[0] : TEXT("");
    selector.subresource = part[1];
    selector.is_wild = wildcard_is_in(selector.kind);
    return selector;
}

static void refuse_variables(policy_loader *loader, const policy_field *field)
{
    if (text_contains(value_text(field->value), "{{") || text_contains(value_text(field->key), "{{"))
        field_error(loader, field, "variables cannot be used here; use them in `preconditions`");
    for (size_t i = 0; i < value_count(field->value); i++)
        refuse_variables(loader, field_at(loader, field, i));
}

static rego_value read_pairs(policy_loader *loader, const policy_field *field)
{
    for (size_t i = 0; i < value_count(field->value); i++)
        (void)field_expect(loader, field_at(loader, field, i), VALUE_STRING);
    return field->value;
}

wild_selector wild_selector_read(rule_reader *reader, const policy_field *owner, const char *name)
{
    policy_loader *loader = reader->loader;
    const policy_field *field = field_typed(loader, owner, name, VALUE_OBJECT);
    field_refuse_unknown(loader, field, WORDS("matchLabels", "matchExpressions"));
    wild_selector selector = {.is_set = field_is_set(field)};
    rego_value labels = read_pairs(loader, field_typed(loader, field, "matchLabels", VALUE_OBJECT));
    for (size_t i = 0; i < value_count(labels); i++)
        if (wildcard_is_in(value_text(labels.members[i].key)) ||
            wildcard_is_in(value_text(labels.members[i].value)))
            selector.wild = labels;
    policy_field exact = *owner;
    if (value_is_defined(selector.wild))
        exact.value =
            object_with(loader->arena, owner->value, arena_format(&loader->scratch, "%s.matchLabels", name),
                        value_empty(VALUE_OBJECT));
    selector.exact = scope_read_selector(loader, &exact, name);
    if (selector.is_set && !strcmp(name, "namespaceSelector")) {
        reader_add_path(reader, "request.namespace");
        reader->reads.namespace_object = true;
    }
    return selector;
}

static kind_selectors read_kinds(policy_loader *loader, const policy_field *resources)
{
    text_vector written = field_texts(loader, resources, "kinds");
    kind_selectors kinds = {0};
    for (size_t i = 0; i < written.count; i++) {
        VECTOR_PUSH(loader->arena, &kinds, kind_selector_parse(written.items[i]));
        if (!kinds.items[i].kind.length)
            field_error(loader, field_at(loader, field_member(loader, resources, "kinds"), i),
                        "must be Kind, version/Kind or group/version/Kind, with any subresource after it");
    }
    return kinds;
}

static void read_resources(rule_reader *reader, const policy_field *resources, request_filter *filter)
{
    policy_loader *loader = reader->loader;
    field_refuse_unknown(loader, resources,
                         WORDS("kinds", "name", "names", "namespaces", "annotations", "selector",
                               "namespaceSelector", "operations"));
    filter->kinds = read_kinds(loader, resources);
    filter->name = value_text(field_typed(loader, resources, "name", VALUE_STRING)->value);
    filter->names = field_texts(loader, resources, "names");
    filter->namespaces = field_texts(loader, resources, "namespaces");
    filter->annotations = read_pairs(loader, field_typed(loader, resources, "annotations", VALUE_OBJECT));
    filter->labels = wild_selector_read(reader, resources, "selector");
    filter->namespace_labels = wild_selector_read(reader, resources, "namespaceSelector");
    const policy_field *operations = field_typed(loader, resources, "operations", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(operations->value); i++) {
        int index = field_choose(loader, field_at(loader, operations, i),
                                 WORDS("CREATE", "UPDATE", "DELETE", "CONNECT"));
        filter->operations |= index < 0 ? 0 : 1U << index;
    }
    if (filter->namespaces.count)
        reader_add_path(reader, "request.namespace");
    if (value_count(filter->annotations))
        reader_add_path(reader, "request.object.metadata.annotations");
}

static void read_subject(policy_loader *loader, const policy_field *item, request_filter *filter)
{
    if (!field_expect(loader, item, VALUE_OBJECT))
        return;
    field_refuse_unknown(loader, item, WORDS("kind", "name", "namespace", "apiGroup"));
    int kind =
        field_choose(loader, field_member(loader, item, "kind"), WORDS("Group", "User", "ServiceAccount"));
    rego_text name = value_text(field_required(loader, item, "name", VALUE_STRING)->value);
    if (kind == 2) {
        rego_text home = value_text(field_required(loader, item, "namespace", VALUE_STRING)->value);
        name = text_of(arena_format(loader->arena, "system:serviceaccount:%.*s:%.*s", TEXT_ARGUMENTS(home),
                                    TEXT_ARGUMENTS(name)));
    }
    VECTOR_PUSH(loader->arena, kind ? &filter->users : &filter->groups, name);
}

static request_filter read_filter(rule_reader *reader, const policy_field *field)
{
    policy_loader *loader = reader->loader;
    request_filter filter = {0};
    read_resources(reader, field_typed(loader, field, "resources", VALUE_OBJECT), &filter);
    const policy_field *subjects = field_typed(loader, field, "subjects", VALUE_ARRAY);
    for (size_t i = 0; i < value_count(subjects->value); i++)
        read_subject(loader, field_at(loader, subjects, i), &filter);
    filter.roles = field_texts(loader, field, "roles");
    filter.cluster_roles = field_texts(loader, field, "clusterRoles");
    if (value_count(subjects->value))
        reader_add_path(reader, "request.userInfo");
    if (filter.roles.count || filter.cluster_roles.count)
        reader_add_path(reader, "request.roles");
    return filter;
}

bool filter_says_anything(const request_filter *filter)
{
    return filter->kinds.count || filter->operations || filter->name.length || filter->names.count ||
           filter->namespaces.count || value_count(filter->annotations) || filter->labels.is_set ||
           filter->namespace_labels.is_set || filter->users.count || filter->groups.count ||
           filter->roles.count || filter->cluster_roles.count;
}

/* Without kinds, every request in the cluster would have to be sent. */
static void require_kinds(policy_loader *loader, const policy_field *field, const filter_block *match)
{
    size_t count = 0;
    VECTOR_EACH(filter, &match->filters)
        count += filter->kinds.count > 0;
    if (!count || (!match->needs_all && count < match->filters.count))
        field_error(loader, field, "%s must have resources.kinds", count ? "each filter" : "some filter");
}

filter_block filters_read(rule_reader *reader, const policy_field *field, block_role role)
{
    policy_loader *loader = reader->loader;
    size_t errors_before = loader->error_count;
    field_refuse_unknown(loader, field, WORDS("any", "all", FILTER_FIELDS));
    refuse_variables(loader, field);
    const policy_field *any = field_typed(loader, field, "any", VALUE_ARRAY),
                       *all = field_typed(loader, field, "all", VALUE_ARRAY);
    filter_block block = {.needs_all = value_count(all->value) > 0};
    request_filter bare = read_filter(reader, field);
    if (filter_says_anything(&bare) + (value_count(any->value) > 0) + block.needs_all > 1)
        field_error(loader, field, "must have just one of `any`, `all` and a filter of its own");
    if (filter_says_anything(&bare))
        VECTOR_PUSH(loader->arena, &block.filters, bare);
    const policy_field *list = block.needs_all ? all : any;
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        if (!field_expect(loader, item, VALUE_OBJECT))
            continue;
        field_refuse_unknown(loader, item, WORDS(FILTER_FIELDS));
        request_filter filter = read_filter(reader, item);
        if (filter_says_anything(&filter))
            VECTOR_PUSH(loader->arena, &block.filters, filter);
    }
    if (block.needs_all && block.filters.count < value_count(list->value))
        block.filters.count = 0; /* An empty filter holds for nothing. */
    if (role == BLOCK_MATCH && loader->error_count == errors_before)
        require_kinds(loader, field, &block);
    return block;
}
