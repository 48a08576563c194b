#include "engine/cel/secrets.h"

static bool has_parts(rego_value value)
{
    return value.kind == CEL_LIST || value.kind == CEL_MAP || value.kind == CEL_OPTIONAL;
}

/* A map's members lie in memory as a list of keys and values in turn. */
static size_t count_parts(rego_value value)
{
    return (size_t)value.length * (value.kind == CEL_MAP ? 2 : 1);
}

bool cel_holds_secret(const rego_secrets *secrets, rego_value value)
{
    if (!has_parts(value))
        return secrets_are_in(secrets, value);
    budget_tick(1);
    for (size_t i = 0; i < count_parts(value); i++)
        if (cel_holds_secret(secrets, value.items[i]))
            return true;
    return false;
}

static rego_value change_scalars(rego_arena *arena, rego_value value, rego_secrets *masking)
{
    budget_tick(1);
    if (!has_parts(value)) {
        value.is_secret |= !masking;
        return secrets_mask(masking, value);
    }
    rego_value *parts = ARENA_ARRAY(arena, rego_value, count_parts(value));
    for (size_t i = 0; i < count_parts(value); i++)
        parts[i] = change_scalars(arena, value.items[i], masking);
    value.items = parts;
    return value;
}

rego_value cel_mark_secret(rego_arena *arena, rego_value value)
{
    return change_scalars(arena, value, NULL);
}

rego_value cel_mask(rego_secrets *secrets, rego_value value)
{
    return secrets && cel_holds_secret(secrets, value) ? change_scalars(secrets->arena, value, secrets)
                                                       : value;
}
