/* Parses the input as a mutator's location. What parses must be well formed, and must parse to the same steps
 * once it is written out again. */
#include "engine/policy/location.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_steps(const object_location *location)
{
    if (!location->count || location->count > LOCATION_STEP_LIMIT)
        abort();
    for (size_t i = 0; i < location->count; i++) {
        const location_step *step = &location->items[i];
        bool may_be_item = i && step[-1].kind == STEP_FIELD;
        if (step->name.kind != VALUE_STRING || (step->kind != STEP_FIELD && !may_be_item) ||
            value_is_defined(step->key) != (step->kind == STEP_KEYED_ITEM))
            abort();
    }
}

static void check_written(rego_arena *arena, const object_location *location, size_t count)
{
    rego_buffer text = {.arena = arena};
    location_write(&text, location, count);
    object_location again;
    if (location_parse(arena, buffer_text(&text), &again) || again.count != count ||
        !location_starts_with(location, &again))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rego_arena arena = {0};
    object_location location;
    if (!location_parse(&arena, (rego_text){(const char *)data, size}, &location)) {
        check_steps(&location);
        check_written(&arena, &location, location.count);
        check_written(&arena, &location, 1 + size % location.count);
        (void)location_add_paths(&arena, NULL, &location);
    } else if (location.count) {
        abort();
    }
    arena_free(&arena);
    return 0;
}
