/* Policies and bindings as a cluster holds them. */
#include "engine/dialects/vap/vap.h"

#define GUARD_FINALIZER "portcullis.internal/keep" /* See webhook/deploy/guards.yaml. */

/* The API server leaves out null, "" and [], and the empty parts of a selector. */
static rego_value without_empties(rego_arena *arena, rego_value value)
{
    if (value.kind == VALUE_ARRAY) {
        rego_value *items = ARENA_ARRAY(arena, rego_value, value.length);
        for (size_t i = 0; i < value.length; i++)
            items[i] = without_empties(arena, value.items[i]);
        return value_array(items, value.length);
    }
    member_vector kept = {0};
    for (size_t i = 0; value.kind == VALUE_OBJECT && i < value.length; i++) {
        rego_member member = value.members[i];
        bool is_labels = value_is_text(member.key, "matchLabels");
        if (!object_field_is_empty(member.value) || (member.value.kind == VALUE_OBJECT && !is_labels))
            VECTOR_PUSH(arena, &kept,
                        {member.key, is_labels ? member.value : without_empties(arena, member.value)});
    }
    return value.kind == VALUE_OBJECT ? value_sorted_object(kept.items, kept.count) : value;
}

static rego_value with_default(rego_arena *arena, rego_value object, const char *name, rego_value value)
{
    return value_is_defined(value_field(object, name)) ? object : object_with(arena, object, name, value);
}

static rego_value complete_match(rego_arena *arena, rego_value match)
{
    match = with_default(arena, match, "matchPolicy", VALUE_TEXT("Equivalent"));
    match = with_default(arena, match, "namespaceSelector", value_empty(VALUE_OBJECT));
    match = with_default(arena, match, "objectSelector", value_empty(VALUE_OBJECT));
    for (const char *const *name = WORDS("resourceRules", "excludeResourceRules"); *name; name++) {
        rego_value rules = value_field(match, *name);
        if (rules.kind != VALUE_ARRAY)
            continue;
        rego_value *items = ARENA_ARRAY(arena, rego_value, rules.length);
        for (size_t i = 0; i < rules.length; i++)
            items[i] = with_default(arena, rules.items[i], "scope", VALUE_TEXT("*"));
        match = object_with(arena, match, *name, value_array(items, rules.length));
    }
    return match;
}

rego_value vap_as_stored(rego_arena *arena, rego_value object)
{
    rego_value spec = without_empties(arena, value_field(object, "spec"));
    if (text_is(object_type(object).kind, vap_kind.name))
        spec = with_default(arena, spec, "failurePolicy", VALUE_TEXT("Fail"));
    for (const char *const *name = WORDS("matchConstraints", "matchResources"); *name; name++)
        if (value_field(spec, *name).kind == VALUE_OBJECT)
            spec = object_with(arena, spec, *name, complete_match(arena, value_field(spec, *name)));
    return object_with(arena, object_with(arena, object, "spec", spec), "apiVersion",
                       VALUE_TEXT(VAP_GROUP "/v1"));
}

bool vap_is_internal(rego_value object)
{
    if (!text_is(object_type(object).group, VAP_GROUP))
        return false;
    rego_value finalizers = value_at(object, "metadata.finalizers");
    if (value_count(finalizers) && value_is_text(value_item_at(finalizers, 0), GUARD_FINALIZER))
        return true;
    rego_value owners = value_at(object, "metadata.ownerReferences");
    for (size_t i = 0; i < value_count(owners); i++)
        if (text_ends_with(object_type(value_item_at(owners, i)).group, TEXT(".gatekeeper.sh")))
            return true;
    return false;
}
