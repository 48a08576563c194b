#include "engine/rollout/bypass.h"

#define CONDITION_NAME "not-bypassed"

bypass_windows bypass_read(rego_arena *arena, rego_value registration)
{
    rego_value written = value_field(value_at(registration, "metadata.annotations"), BYPASS_ANNOTATION);
    bypass_windows windows = {0};
    rego_value ends;
    if (!json_decode(arena, value_text(written), &ends, NULL) || ends.kind != VALUE_OBJECT)
        return windows;
    for (size_t i = 0; i < ends.length; i++) {
        calendar_instant end;
        bool is_read = rfc3339_parse(value_text(ends.members[i].value), &end);
        VECTOR_PUSH(arena, &windows, {value_text(ends.members[i].key), is_read ? end.seconds : 0});
    }
    return windows;
}

bypass_windows bypass_unexpired(rego_arena *arena, const bypass_windows *windows, int64_t now)
{
    bypass_windows left = {0};
    VECTOR_EACH(window, windows)
        if (window->until > now)
            VECTOR_PUSH(arena, &left, *window);
    return left;
}

/* The request for a Namespace has that one's name as its namespace. */
static rego_value make_condition(rego_arena *arena, const bypass_windows *windows)
{
    value_vector names = {0};
    bool has_all = false;
    VECTOR_EACH(window, windows) {
        has_all |= text_is(window->namespace, BYPASS_ALL);
        VECTOR_PUSH(arena, &names, value_string(window->namespace));
    }
    rego_buffer expression = {.arena = arena};
    buffer_append_string(&expression, "!(has(request.namespace) && request.namespace in ");
    json_write(&expression, value_set(arena, names.items, names.count), JSON_COMPACT);
    buffer_append_byte(&expression, ')');
    rego_value condition =
        value_with(arena, value_undefined(), VALUE_TEXT("name"), VALUE_TEXT(CONDITION_NAME));
    return value_with(arena, condition, VALUE_TEXT("expression"),
                      has_all ? VALUE_TEXT("false") : value_string(buffer_text(&expression)));
}

static rego_value with_condition(rego_arena *arena, rego_value webhook, rego_value condition)
{
    rego_value before = value_field(webhook, "matchConditions");
    value_vector after = {0};
    for (size_t i = 0; i < value_count(before); i++)
        if (!text_is(value_text_at(value_item_at(before, i), "name"), CONDITION_NAME))
            VECTOR_PUSH(arena, &after, value_item_at(before, i));
    if (value_is_defined(condition) && !text_is(value_text_at(webhook, "name"), LABEL_GUARD_WEBHOOK))
        VECTOR_PUSH(arena, &after, condition);
    return value_with(arena, webhook, VALUE_TEXT("matchConditions"),
                      after.count ? value_array(after.items, after.count) : value_undefined());
}

rego_value bypass_apply(rego_arena *arena, rego_value webhooks, const bypass_windows *windows)
{
    rego_value condition = windows->count ? make_condition(arena, windows) : value_undefined();
    rego_value *changed = ARENA_ARRAY(arena, rego_value, value_count(webhooks));
    for (size_t i = 0; i < value_count(webhooks); i++)
        changed[i] = with_condition(arena, value_item_at(webhooks, i), condition);
    return value_array(changed, value_count(webhooks));
}

static rego_text end_of(rego_arena *arena, bypass_window window)
{
    rego_buffer out = {.arena = arena};
    rfc3339_write(&out, (calendar_instant){.seconds = window.until}, 0);
    return buffer_text(&out);
}

rego_value bypass_annotation(rego_arena *arena, const bypass_windows *windows)
{
    member_vector ends = {0};
    VECTOR_EACH(window, windows)
        VECTOR_PUSH(arena, &ends, {value_string(window->namespace), value_string(end_of(arena, *window))});
    return ends.count ? value_string(json_encode(arena, value_object(arena, ends.items, ends.count)))
                      : value_null();
}

const char *bypass_describe(rego_arena *arena, bypass_window window)
{
    bool is_all = text_is(window.namespace, BYPASS_ALL);
    rego_text place = is_all ? TEXT("everywhere") : window.namespace;
    rego_text end = end_of(arena, window);
    return arena_format(arena, "review is bypassed %s%.*s until %.*s", is_all ? "" : "in the namespace ",
                        TEXT_ARGUMENTS(place), TEXT_ARGUMENTS(end));
}
