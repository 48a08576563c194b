/* From a policy's fields to its compiled expressions. */
#include "engine/dialects/validations/validations.h"
#include "engine/object/selector.h"
#include "rego/library/unicode.h"

enum { MOST_CONDITIONS = 64 };

typedef struct {
    policy_loader *loader;
    const validations_dialect *dialect;
    cel_policy *policy;
} policy_reader;

static placed_expression compile(const policy_reader *reader, const policy_field *field, cel_source source)
{
    cel_program *program = &reader->policy->program;
    placed_expression placed = {program->expressions.count, loader_place_text(reader->loader, field)};
    source.text = placed.source->text;
    if (source.name.length)
        VECTOR_PUSH(program->arena, &reader->policy->variable_sources, placed.source);
    else
        VECTOR_PUSH(program->arena, &reader->policy->expression_sources, placed.source);
    cel_problem problem = cel_compile(program, source);
    if (problem.message && !problem.is_unsupported && reader->dialect->tolerates_invalid) {
        field_report(reader->loader, field, SEVERITY_WARNING, POLICY_INVALID_CEL, "%s", problem.message);
        reader->policy->invalid = problem.message;
    } else if (problem.message && field_is_set(field) && source.text.length)
        field_error_at(reader->loader, field,
                       problem.is_unsupported ? POLICY_UNSUPPORTED : POLICY_INVALID_CEL,
                       (rego_span){placed.source, problem.offset, problem.offset}, "%s", problem.message);
    return placed;
}

static size_t count_of(const policy_field *list)
{
    return list ? value_count(list->value) : 0;
}

/* An item of a list, which must be an object with only those fields. */
static const policy_field *item_at(const policy_reader *reader, const policy_field *list, size_t index,
                                   const char *const *fields)
{
    const policy_field *item = field_at(reader->loader, list, index);
    if (field_expect(reader->loader, item, VALUE_OBJECT))
        field_refuse_unknown(reader->loader, item, fields);
    return item;
}

static void read_variables(const policy_reader *reader, const policy_field *list)
{
    policy_loader *loader = reader->loader;
    cel_policy *policy = reader->policy;
    rego_table names = {.arena = &loader->scratch};
    VECTOR_EACH(own, &policy->program.variables) {
        VECTOR_PUSH(loader->arena, &policy->variable_sources, NULL);
        *table_slot(&names, own->name) = policy;
    }
    for (size_t i = 0; i < count_of(list); i++) {
        const policy_field *item = item_at(reader, list, i, WORDS("name", "expression"));
        const policy_field *field = field_required(loader, item, "name", VALUE_STRING);
        rego_text name = value_text(field->value);
        if (!name.length)
            continue;
        void **seen = table_slot(&names, name);
        if (!cel_is_identifier(name))
            field_error(loader, field, "must be a CEL identifier, not %s", loader_show(loader, field->value));
        else if (*seen)
            field_error(loader, field, "there is a variable %s already", loader_show(loader, field->value));
        *seen = policy;
        (void)compile(reader, field_required(loader, item, "expression", VALUE_STRING),
                      (cel_source){.name = name, .inputs = reader->dialect->variable_inputs});
    }
}

static named_expressions read_named(const policy_reader *reader, const policy_field *list,
                                    const char *name_field, const char *expression_field, cel_source source)
{
    policy_loader *loader = reader->loader;
    named_expressions all = {0};
    rego_table names = {.arena = &loader->scratch};
    for (size_t i = 0; i < count_of(list); i++) {
        const policy_field *item = item_at(reader, list, i, WORDS(name_field, expression_field));
        const policy_field *field = field_required(loader, item, name_field, VALUE_STRING);
        rego_text name = value_text(field->value);
        void **seen = table_slot(&names, name);
        if (reader->dialect->is_native && name.length && (*seen || !is_label_key(name)))
            field_error(loader, field, "%s %s", loader_show(loader, field->value),
                        *seen ? "is used already"
                              : "must be letters, digits, '-', '_' and '.', as a label's key is");
        *seen = loader;
        VECTOR_PUSH(loader->arena, &all,
                    {name,
                     compile(reader, field_required(loader, item, expression_field, VALUE_STRING), source),
                     NULL});
    }
    return all;
}

static cel_validation read_validation(const policy_reader *reader, const policy_field *item)
{
    policy_loader *loader = reader->loader;
    unsigned inputs = reader->dialect->validation_inputs;
    const policy_field *test = field_required(loader, item, "expression", VALUE_STRING);
    cel_validation validation = {
        .test = compile(reader, test, (cel_source){.inputs = inputs, .wanted = CEL_WANT_BOOL})};

    const policy_field *field = field_typed(loader, item, "messageExpression", VALUE_STRING);
    if (value_text(field->value).length)
        validation.message = compile(
            reader, field,
            (cel_source){.inputs = inputs & ~CEL_INPUT_BIT(CEL_AUTHORIZER), .wanted = CEL_WANT_STRING});

    field = field_typed(loader, item, "message", VALUE_STRING);
    validation.fallback = unicode_trim(value_text(field->value));
    if (reader->dialect->is_native && text_contains(validation.fallback, "\n"))
        field_error(loader, field, "must not contain line breaks");
    if (!validation.fallback.length)
        validation.fallback = text_of(arena_format(loader->arena, "failed expression: %.*s",
                                                   TEXT_ARGUMENTS(unicode_trim(value_text(test->value)))));

    field = field_member(loader, item, "reason");
    if (field_is_set(field) && reader->dialect->is_native &&
        field_choose(loader, field, WORDS("Invalid", "Forbidden", "RequestEntityTooLarge")) >= 0)
        validation.reason = value_text(field->value);
    return validation;
}

void validations_read_lists(policy_loader *loader, validations_lists lists,
                            const validations_dialect *dialect, cel_policy *policy)
{
    const policy_reader reader = {loader, dialect, policy};
    read_variables(&reader, lists.variables);
    if (count_of(lists.conditions) > MOST_CONDITIONS)
        field_error(loader, lists.conditions, "must have at most %d items", MOST_CONDITIONS);
    policy->conditions =
        read_named(&reader, lists.conditions, "name", "expression",
                   (cel_source){.inputs = dialect->condition_inputs, .wanted = CEL_WANT_BOOL});
    VECTOR_EACH(condition, &policy->conditions)
        condition->unmet = arena_format(loader->arena, "the match condition %s is false",
                                        loader_show(loader, value_string(condition->name)));
    policy->annotations =
        read_named(&reader, lists.annotations, "key", "valueExpression",
                   (cel_source){.inputs = dialect->validation_inputs, .wanted = CEL_WANT_STRING_OR_NULL});
    for (size_t i = 0; i < count_of(lists.validations); i++)
        VECTOR_PUSH(
            loader->arena, &policy->validations,
            read_validation(&reader, item_at(&reader, lists.validations, i,
                                             WORDS("expression", "message", "messageExpression", "reason"))));
}

void validations_read(policy_loader *loader, const policy_field *spec, const validations_dialect *dialect,
                      cel_policy *policy)
{
    const policy_field *field = field_member(loader, spec, "failurePolicy");
    if (field_is_set(field))
        policy->ignores_errors = field_choose(loader, field, WORDS("Fail", "Ignore")) == 1;
    validations_lists lists = {.variables = field_typed(loader, spec, "variables", VALUE_ARRAY)};
    lists.conditions = field_typed(loader, spec, dialect->conditions_field, VALUE_ARRAY);
    if (dialect->is_native)
        lists.annotations = field_typed(loader, spec, "auditAnnotations", VALUE_ARRAY);
    lists.validations = (count_of(lists.annotations) ? field_typed : field_required)(
        loader, spec, "validations", VALUE_ARRAY);
    validations_read_lists(loader, lists, dialect, policy);
}
