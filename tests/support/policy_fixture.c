#include "tests/support/policy_fixture.h"

#include "rego/rego.h"

#include <stdlib.h>

static void release_set(void *set)
{
    policy_set_release(set);
}

static void release_inventory(void *inventory)
{
    inventory_release(inventory);
}

loaded_policies fixture_load(rego_arena *arena, const char *yaml, const policy_load_options *options)
{
    /* The documents end here, which shows under a sanitizer that the policies borrow nothing from them. */
    rego_arena reading = {0};
    rego_diagnostics diagnostics = {0};
    document_list list = {.arena = &reading};
    document_reader reader = document_list_reader(&list, true, &diagnostics);
    loaded_policies loaded = {0};
    if (documents_read("p.yaml", text_of(yaml), &reader))
        loaded.set = policy_load(list.documents.items, list.documents.count, options, &diagnostics);
    if (loaded.set)
        loaded.inventory = policy_load_inventory(loaded.set, list.documents.items, list.documents.count);
    *arena_defer(arena, release_set) = (void *)loaded.set;
    *arena_defer(arena, release_inventory) = (void *)loaded.inventory;
    rego_buffer messages = {.arena = arena};
    VECTOR_EACH(diagnostic, &diagnostics.list) {
        diagnostic_write_line(&messages, diagnostic);
        buffer_append_byte(&messages, '\n');
    }
    loaded.messages = buffer_string(&messages);
    diagnostics_free(&diagnostics);
    arena_free(&reading);
    return loaded;
}

loaded_policies fixture_load_good(rego_arena *arena, const char *yaml)
{
    loaded_policies loaded = fixture_load(arena, yaml, NULL);
    if (!loaded.set)
        fail_msg("%s\n%s", loaded.messages, yaml);
    return loaded;
}

rego_value fixture_value(rego_arena *arena, const char *yaml)
{
    rego_value value;
    const char *message;
    if (!yaml_decode(arena, text_of(yaml), &value, &message))
        fail_msg("%s\n%s", message, yaml);
    return value;
}

review_subject fixture_subject(rego_arena *arena, const char *yaml)
{
    review_subject subject;
    const char *error = subject_of_document(arena, fixture_value(arena, yaml), &subject);
    if (error)
        fail_msg("%s\n%s", error, yaml);
    return subject;
}

static void describe_result(rego_buffer *out, const review_finding *result)
{
    if (result->is_error)
        buffer_append_string(out, "error ");
    ACTION_EACH(action, result->is_error ? 0 : result->actions)
        buffer_format(out, "%s ", action_name(action));
    buffer_format(out, "%s: %.*s", result->rule->name, TEXT_ARGUMENTS(result->message));
    if (!result->is_error && !value_equal(result->details, value_empty(VALUE_OBJECT))) {
        buffer_append_byte(out, ' ');
        render_value(out, result->details);
    }
}

const char *fixture_describe(rego_arena *arena, const review_verdict *verdict)
{
    rego_buffer out = {.arena = arena};
    VECTOR_EACH(result, &verdict->findings) {
        buffer_append_string(&out, out.length ? " | " : "");
        describe_result(&out, result);
    }
    if (out.length)
        return buffer_string(&out);
    VECTOR_EACH(outcome, &verdict->outcomes)
        buffer_format(&out, "%s%s%s", out.length ? " | " : "",
                      outcome->kind == OUTCOME_PASSED    ? "passed"
                      : outcome->kind == OUTCOME_SKIPPED ? "skipped"
                                                         : "missed ",
                      match_result_name(outcome->match));
    return out.length ? buffer_string(&out) : verdict->excluded ? "excluded" : "nothing";
}

static int complain_unless(bool holds, const char *row, const char *got, const char *wanted)
{
    if (!holds)
        print_error("%s\n  wanted: %s\n     got: %s\n", row, wanted, got);
    return !holds;
}

int fixture_compare(const char *row, const char *got, const char *wanted)
{
    return complain_unless(strcmp(got, wanted) == 0, row, got, wanted);
}

int fixture_search(const char *row, const char *got, const char *wanted_part)
{
    return complain_unless(strstr(got, wanted_part) != NULL, row, got, wanted_part);
}

int fixture_start(void **state)
{
    *state = heap_allocate(1, sizeof(rego_arena));
    return 0;
}

int fixture_end(void **state)
{
    arena_free(*state);
    free(*state);
    return 0;
}
