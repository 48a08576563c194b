/* Rego as a rule's language: what a constraint's program reads, and how its `violation` becomes findings. */
#include "engine/dialects/gatekeeper/external_data.h"
#include "engine/dialects/gatekeeper/gatekeeper_private.h"
#include "engine/inventory/needs.h"
#include "engine/review/call.h"

#include <stdio.h>

enum { CAUSE_BYTES = 512, SHOWN_BYTES = 200, SHOWN_WEIGHT_LIMIT = 8 << 20, SMALL_PARAMETERS = 4096 };

enum { INPUT_PARAMETERS, INPUT_REVIEW, INPUT_MEMBER_COUNT };

/* Deciding. */

typedef struct {
    rule_call *call;
    rego_value violations;
} violation_reader;

static void refuse(rule_call *call, const char *problem, rego_value value)
{
    rego_text whole = value_weigh(value, SHOWN_WEIGHT_LIMIT) > SHOWN_WEIGHT_LIMIT
                          ? TEXT("a value too large to show")
                          : render_to_text(call->arena, secrets_mask(call->secrets, value));
    rego_text shown = utf8_truncate(whole, SHOWN_BYTES);
    rule_fail(call,
              (rule_error){.cause = arena_format(call->arena, "%s: %.*s%s", problem, TEXT_ARGUMENTS(shown),
                                                 shown.length < whole.length ? "..." : "")});
}

/* Gatekeeper reads `violation[x]`, so an object's keys count too: Rego v1 makes one of `violation[x] if`. */
static rego_value violation_at(rego_value violations, size_t index)
{
    bool holds = violations.kind != VALUE_OBJECT || !value_is_false(violations.members[index].value);
    return holds ? value_key_at(violations, index) : value_undefined();
}

static bool are_well_formed(rule_call *call, rego_value violations)
{
    if (violations.kind != VALUE_SET && violations.kind != VALUE_OBJECT) {
        refuse(call, "`violation` must be a set, but it is", violations);
        return false;
    }
    bool has_message = false;
    rego_value speechless = value_undefined();
    for (size_t i = 0; i < violations.length; i++) {
        budget_tick(8);
        rego_value violation = violation_at(violations, i);
        rego_value message = value_field(violation, "msg");
        if (message.kind == VALUE_STRING) {
            has_message = true;
        } else if (value_is_defined(message)) {
            refuse(call, "a violation's `msg` must be a string", violation);
            return false;
        } else if (value_is_defined(violation)) {
            speechless = violation;
        }
    }
    /* One with no `msg` changes no verdict beside a proper one, but alone it must not read as a pass. */
    if (!has_message && value_is_defined(speechless))
        refuse(call, "a violation must be an object with a `msg`", speechless);
    return has_message;
}

static void read_violations(void *context)
{
    const violation_reader *reader = context;
    if (!are_well_formed(reader->call, reader->violations))
        return;
    for (size_t i = 0; i < reader->violations.length; i++) {
        rego_value violation = violation_at(reader->violations, i);
        rego_value message = value_field(violation, "msg");
        if (value_is_defined(message))
            rule_violate(reader->call, message, value_field(violation, "details"));
    }
}

static bool is_nothing(rego_value violations)
{
    return value_is_collection(violations) ? !violations.length
                                           : !value_is_defined(violations) || value_is_false(violations);
}

static void observe(const rego_event *event, void *call)
{
    rule_observe(call, event);
}

static void fail(const rego_code *code, rule_call *call, const rego_result *result)
{
    char cause[CAUSE_BYTES];
    bool has_cel = value_is_defined(code->template->cel_source) && !code->template->is_pinned_to_rego &&
                   !result->overspent;
    bool fits = has_cel && (size_t)snprintf(cause, sizeof cause, "%s; " CEL_IS_THERE, result->error_message) <
                               sizeof cause;
    rule_fail(call, (rule_error){span_location(result->error_span), result->error_code,
                                 fits ? cause : result->error_message, result->overspent});
}

static void decide(const void *rule_code, rule_call *call)
{
    const rego_code *code = rule_code;
    const rego_value *review = &call->request;
    rego_value with_namespace;
    if (UNLIKELY(call->rule->reads.namespace_object)) {
        rego_value namespace_object;
        if (!rule_namespace(call, &namespace_object))
            return;
        with_namespace = value_with(call->arena, *review, VALUE_TEXT("namespaceObject"), namespace_object);
        review = &with_namespace;
    }
    rego_request request = {.data = call->data,
                            .limits = call->limits,
                            .index = rule_look_up,
                            .index_context = call,
                            /* A review with its Namespace added ends with this call. */
                            .shared = call->rule->reads.namespace_object ? NULL : call->shared,
                            .secrets = call->secrets};
    value_store(&request.input,
                fields_replace(call->arena, &code->input, INPUT_MEMBER_COUNT, INPUT_REVIEW, review));
    provider_asker asker;
    if (UNLIKELY(call->rule->reads.providers))
        request.outside = asker_start(&asker, call);
    if (call->is_observed) {
        request.observer = observe;
        request.observer_context = call;
        rule_show_input(call, request.input);
    }
    rego_result result = rego_evaluate(code->program, call->arena, &request);
    if (UNLIKELY(result.failed_builtin))
        rule_note_lapse(call, (rule_lapse){result.failed_builtin, "that expression is undefined",
                                           span_location(result.failed_call)});
    if (UNLIKELY(request.outside) && !asker_finish(&asker, code->template->names_outage))
        return;
    if (UNLIKELY(result.error_code))
        fail(code, call, &result);
    if (!(result.read_data ? rule_read_inventory(call) : rule_end_lookups(call)) || is_nothing(result.value))
        return;
    rule_finish(call, read_violations, &(violation_reader){call, result.value});
}

static void *share(rego_arena *arena)
{
    return rego_shared_calls_new(arena);
}

static const rule_language rego_language = {LANGUAGE_REGO, decide, share};

/* What it reads. */

static void add_need(rego_arena *arena, rule_reads *reads, inventory_need need)
{
    VECTOR_EACH(known, &reads->needs)
        if (text_equal(known->api_version, need.api_version) && text_equal(known->kind, need.kind))
            return;
    VECTOR_PUSH(arena, &reads->needs, need);
}

/* `levels` counts the keys down to the kind: the last two are the apiVersion and the kind itself. */
static void find_needs(rego_arena *arena, rule_reads *reads, const rego_paths *paths, unsigned levels,
                       inventory_need need)
{
    if (!paths)
        return;
    if (!levels || paths->whole || (!paths->fields.count && !paths->each))
        add_need(arena, reads, need);
    if (!levels)
        return;
    find_needs(arena, reads, paths->each, levels - 1, need);
    VECTOR_EACH(field, &paths->fields) {
        if (levels == 2)
            need.api_version = field->name;
        else if (levels == 1)
            need.kind = field->name;
        find_needs(arena, reads, field->paths, levels - 1, need);
    }
}

/* The paths show `namespaceObject` by name unless the review went through a builtin, and the template's text
 * shows it unless the name comes from a parameter. So either is taken as proof. */
static bool reads_namespace(const policy_template *template, const rego_paths *request)
{
    if (!paths_member(request, TEXT("namespaceObject")))
        return false;
    VECTOR_EACH(field, &request->fields)
        if (text_is(field->name, "namespaceObject"))
            return true;
    return template->names_namespace;
}

static rule_reads find_reads(rego_arena *arena, const rego_code *code)
{
    const policy_template *template = code->template;
    const rego_paths *inventory = paths_member(rego_data_paths(code->program), TEXT("inventory"));
    rego_value annotations = value_at(template->resource.object, "metadata.annotations");
    rule_reads reads = {.request = paths_member(rego_input_paths(code->program), TEXT("review")),
                        .inventory = inventory,
                        .stated_needs = value_text(value_field(annotations, NEEDS_ANNOTATION)),
                        .joins = code->program,
                        .clock = rego_program_varies(code->program),
                        .providers = rego_program_asks_outside(code->program)};
    reads.namespace_object = reads_namespace(template, reads.request);
    if (inventory && template->branch_paths)
        reads.inventory = paths_merge(arena, paths_merge(arena, NULL, inventory), template->branch_paths);
    if (inventory && inventory->whole)
        add_need(arena, &reads, (inventory_need){0});
    find_needs(arena, &reads, paths_named(inventory, TEXT("cluster")), 2, (inventory_need){0});
    find_needs(arena, &reads, paths_named(inventory, TEXT("namespace")), 3, (inventory_need){0});
    return reads;
}

/* Compiling. */

static void free_program(void *program)
{
    rego_program_free(program);
}

void **loader_program_slot(policy_loader *loader)
{
    return arena_defer(loader->arena, free_program);
}

/* A general program may seem to read more than a constraint's own does, and some reads change how a rule is
 * reviewed and reported. It also prepares large parameters anew for each object. */
static bool may_stay_general(const rego_code *code)
{
    const rego_paths *request = paths_member(rego_input_paths(code->program), TEXT("review"));
    const rego_paths *metadata = paths_member(paths_member(request, TEXT("object")), TEXT("metadata"));
    return !rego_data_paths(code->program) && !rego_program_varies(code->program) &&
           !paths_member(request, TEXT("userInfo")) && !paths_member(request, TEXT("namespaceObject")) &&
           !paths_member(request, TEXT("namespace")) && !paths_member(metadata, TEXT("namespace")) &&
           value_weigh(code->parameters, SMALL_PARAMETERS) <= SMALL_PARAMETERS;
}

void rego_code_attach(policy_loader *loader, rego_code *code, policy_rule *rule)
{
    policy_compile_options compile = code->template->resource.compile;
    code->program = code->template->program;
    rego_member *members = fields_allocate(loader->arena, INPUT_MEMBER_COUNT);
    members[INPUT_PARAMETERS] = (rego_member){VALUE_TEXT("parameters"), code->parameters};
    members[INPUT_REVIEW] = (rego_member){VALUE_TEXT("review"), value_null()};
    code->input = fields_object(members, INPUT_MEMBER_COUNT);
    if (!compile.unoptimised && !compile.trace && !(compile.for_few_objects && may_stay_general(code))) {
        rego_value known =
            value_with(&loader->scratch, value_undefined(), VALUE_TEXT("parameters"), code->parameters);
        void **slot = loader_program_slot(loader);
        *slot = rego_specialise(code->program, known);
        if (*slot) /* The general program gives the same results. */
            code->program = *slot;
    }
    rule->language = &rego_language;
    rule->code = code;
    rule->reads = find_reads(loader->arena, code);
}
