#include "engine/author/mutated.h"

#include "engine/object/secret.h"

static void write_path(rego_buffer *out, rego_value path)
{
    for (size_t i = 0; i < path.length; i++) {
        if (path.items[i].kind != VALUE_STRING) {
            buffer_format(out, "[%zu]", (size_t)path.items[i].integer);
            continue;
        }
        rego_buffer name = {.arena = out->arena};
        location_write(&name, &(object_location){&(location_step){.name = path.items[i]}, 1, 1}, 1);
        buffer_append_string(out, i ? "." : "");
        buffer_append_printable(out, buffer_text(&name));
    }
}

void mutated_write_value(rego_buffer *out, rego_value value)
{
    rego_value shown = secrets_mask(&(rego_secrets){.arena = out->arena}, value);
    buffer_append_printable(out, value_is_defined(value) ? json_encode(out->arena, shown) : TEXT("(absent)"));
}

void mutated_write_fields(rego_buffer *out, rego_value before, rego_value after, bool show_secrets)
{
    rego_arena *arena = out->arena;
    if (!show_secrets && type_is_secret(object_type(before))) {
        before = secret_mark(arena, before, NULL);
        after = secret_mark(arena, after, NULL);
    }
    patch_steps steps = patch_between(arena, before, after);
    VECTOR_EACH(step, &steps) {
        buffer_append_string(out, "    ");
        write_path(out, step->path);
        buffer_append_string(out, ": ");
        mutated_write_value(out, step->replaced);
        buffer_append_string(out, " -> ");
        mutated_write_value(out, step->value);
        buffer_append_byte(out, '\n');
    }
}

void mutated_write(rego_buffer *out, const mutation_result *result, bool show_secrets)
{
    VECTOR_EACH(step, &result->steps) {
        buffer_format(out, "  mutated by %s:\n", mutator_title(out->arena, step->mutator));
        mutated_write_fields(out, step->before, step->after, show_secrets);
    }
}
