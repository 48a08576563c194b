#include "webhook/controller/registration/routing.h"

#include "engine/rollout/bypass.h"

#include <openssl/sha.h>

static void write_routes(rego_buffer *out, const route_vector *routes, size_t limit)
{
    buffer_append_byte(out, '[');
    VECTOR_EACH(route, routes) {
        if (out->length > limit)
            return;
        buffer_append_string(out, route == routes->items ? "" : ",");
        route_write(out, route);
    }
    buffer_append_byte(out, ']');
}

rego_text routing_write(rego_arena *arena, const admission_routing *routing, size_t limit)
{
    rego_buffer out = {.arena = arena};
    buffer_format(&out, "{\"fails\":%s,\"extraOperations\":", routing->defaults.fails ? "true" : "false");
    text_vector operations = routes_operation_names(arena, routing->defaults.extra_operations);
    texts_write(&out, &operations);
    buffer_append_string(&out, ",\"excluded\":");
    texts_write(&out, &routing->excluded);
    buffer_append_string(&out, ",\"unsent\":");
    texts_write(&out, &routing->unsent);
    buffer_append_string(&out, ",\"closed\":");
    write_routes(&out, &routing->closed, limit);
    buffer_append_string(&out, ",\"open\":");
    write_routes(&out, &routing->open, limit);
    buffer_append_byte(&out, '}');
    return buffer_text(&out);
}

rego_value routing_with_authorities(rego_arena *arena, rego_value webhooks, rego_text authorities)
{
    rego_buffer encoded = {.arena = arena};
    base64_encode(&encoded, BASE64_STANDARD, authorities);
    rego_value bundle = encoded.length ? value_string(buffer_text(&encoded)) : value_undefined();
    rego_value *changed = ARENA_ARRAY(arena, rego_value, value_count(webhooks));
    for (size_t i = 0; i < value_count(webhooks); i++) {
        rego_value webhook = value_item_at(webhooks, i);
        rego_value client =
            value_with(arena, value_field(webhook, "clientConfig"), VALUE_TEXT("caBundle"), bundle);
        changed[i] = value_with(arena, webhook, VALUE_TEXT("clientConfig"), client);
    }
    return value_array(changed, value_count(webhooks));
}

rego_text routing_digest(rego_arena *arena, rego_text written, rego_value webhooks)
{
    rego_buffer all = {.arena = arena};
    buffer_append(&all, written);
    webhooks = bypass_apply(arena, routing_with_authorities(arena, webhooks, TEXT("")), &(bypass_windows){0});
    json_write(&all, webhooks, JSON_COMPACT);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)all.bytes, all.length, digest))
        budget_fail(BUDGET_MEMORY);
    rego_buffer encoded = {.arena = arena};
    base64_encode(&encoded, BASE64_STANDARD, (rego_text){(const char *)digest, sizeof digest});
    return buffer_text(&encoded);
}

static route_vector read_routes(rego_arena *arena, rego_value list, bool fail_closed)
{
    route_vector routes = {0};
    for (size_t i = 0; i < value_count(list); i++)
        VECTOR_PUSH(arena, &routes, route_read(arena, value_item_at(list, i), fail_closed));
    return routes;
}

bool routing_read(rego_arena *arena, rego_value registration, admission_routing *routing)
{
    rego_value annotations = value_at(registration, "metadata.annotations");
    rego_value webhooks = value_field(registration, "webhooks");
    rego_text written = value_text(value_field(annotations, ROUTING_ANNOTATION));
    bypass_windows windows = bypass_read(arena, registration);
    rego_value value;
    if (!text_equal(routing_digest(arena, written, webhooks),
                    value_text(value_field(annotations, ROUTING_DIGEST_ANNOTATION))) ||
        !value_equal(bypass_apply(arena, webhooks, &windows), webhooks) ||
        !json_decode(arena, written, &value, NULL))
        return false;
    *routing = (admission_routing){.closed = read_routes(arena, value_field(value, "closed"), true),
                                   .open = read_routes(arena, value_field(value, "open"), false),
                                   .excluded = texts_read(arena, value_field(value, "excluded")),
                                   .unsent = texts_read(arena, value_field(value, "unsent")),
                                   .defaults.fails = value_is_true(value_field(value, "fails"))};
    text_vector operations = texts_read(arena, value_field(value, "extraOperations"));
    VECTOR_EACH(name, &operations)
        routing->defaults.extra_operations |= operation_parse(*name);
    return true;
}
