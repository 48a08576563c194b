#include "engine/dialects/kyverno/check_private.h"

enum { LOOP_DEPTH_LIMIT = 32 };

#define LOOP_CHECKS "pattern", "anyPattern", "deny", "foreach"

static const char *const check_names[] = {LOOP_CHECKS, "podSecurity", "cel"};

static rule_check read_check(rule_reader *reader, const policy_field *owner, const policy_field *holder,
                             size_t depth);

static check_loop read_loop(rule_reader *reader, const policy_field *item, size_t depth)
{
    policy_loader *loader = reader->loader;
    field_refuse_unknown(loader, item,
                         WORDS("list", "elementScope", "context", "preconditions", LOOP_CHECKS));
    check_loop loop = {
        .list = query_read(reader, field_required(loader, item, "list", VALUE_STRING), QUERY_ON_VARIABLES),
        .element_name = text_of(arena_format(loader->arena, "element%zu", depth)),
        .index_name = text_of(arena_format(loader->arena, "elementIndex%zu", depth))};
    if (!loop.list && value_text_at(item->value, "list").length)
        field_error(loader, field_member(loader, item, "list"), "is blank");
    loop.element_scope = field_typed(loader, item, "elementScope", VALUE_BOOLEAN)->value;
    const declared_name *outer = reader->names;
    const rego_text names[] = {TEXT("element"), TEXT("elementIndex"), loop.element_name, loop.index_name};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        context_declare(reader, names[i]);
    loop.check = read_check(reader, item, item, depth + 1);
    reader->names = outer;
    return loop;
}

static const cel_code *read_cel(rule_reader *reader, const policy_field *rule, const policy_field *field)
{
    policy_loader *loader = reader->loader;
    field_refuse_unknown(
        loader, field,
        WORDS("expressions", "variables", "auditAnnotations", "generate", "paramKind", "paramRef"));
    if (refuse_unsupported(loader, field, WORDS("paramKind", "paramRef")))
        return NULL;
    validations_lists lists = {.variables = field_typed(loader, field, "variables", VALUE_ARRAY)};
    lists.conditions = field_typed(loader, rule, "celPreconditions", VALUE_ARRAY);
    lists.validations = field_required(loader, field, "expressions", VALUE_ARRAY);
    return expressions_read(reader, lists, USE_IN_RULE, value_text_at(field->parent->value, "message"));
}

static void read_items(rule_reader *reader, const policy_field *holder, rule_check *check, size_t depth)
{
    policy_loader *loader = reader->loader;
    const policy_field *list = field_required(loader, holder, check_names[check->kind], VALUE_ARRAY);
    if (depth == LOOP_DEPTH_LIMIT) {
        field_error(loader, list, "is nested more than %d deep", LOOP_DEPTH_LIMIT);
        return;
    }
    for (size_t i = 0; i < value_count(list->value); i++) {
        const policy_field *item = field_at(loader, list, i);
        if (check->kind == CHECK_ANY_PATTERN)
            VECTOR_PUSH(loader->arena, &check->patterns, pattern_read(reader, item));
        else if (field_expect(loader, item, VALUE_OBJECT))
            VECTOR_PUSH(loader->arena, &check->loops, read_loop(reader, item, depth));
    }
}

/* `owner` has the context and the preconditions, and `holder` the check. */
static rule_check read_check(rule_reader *reader, const policy_field *owner, const policy_field *holder,
                             size_t depth)
{
    policy_loader *loader = reader->loader;
    rule_check check = {.context = context_read(reader, owner)};
    check.preconditions = conditions_read(reader, field_member(loader, owner, "preconditions"));
    size_t count = 0;
    for (size_t kind = 0; kind < (depth ? CHECK_POD_SECURITY : COUNT_OF(check_names)); kind++)
        if (value_field(holder->value, check_names[kind]).kind > VALUE_NULL && !count++)
            check.kind = (check_kind)kind;
    if (count != 1) {
        field_error(loader, holder, "needs exactly one of pattern, anyPattern, deny%s",
                    depth ? " and foreach" : ", foreach, podSecurity and cel");
        return check;
    }
    const policy_field *field = field_member(loader, holder, check_names[check.kind]);
    if (check.kind == CHECK_PATTERN) {
        VECTOR_PUSH(loader->arena, &check.patterns, pattern_read(reader, field));
    } else if (check.kind == CHECK_ANY_PATTERN || check.kind == CHECK_FOREACH) {
        read_items(reader, holder, &check, depth);
    } else if (!field_expect(loader, field, VALUE_OBJECT)) {
        return check;
    } else if (check.kind == CHECK_DENY) {
        field_refuse_unknown(loader, field, WORDS("conditions"));
        check.denied = conditions_read(reader, field_member(loader, field, "conditions"));
    } else if (check.kind == CHECK_POD_SECURITY) {
        check.standard = pod_security_read(loader, field);
        reader_add_object_paths(reader, pod_security_add_reads(&loader->scratch, NULL));
    } else {
        check.expressions = read_cel(reader, owner, field);
    }
    return check;
}

rule_check check_read(rule_reader *reader, const policy_field *rule)
{
    policy_loader *loader = reader->loader;
    const policy_field *validate = field_member(loader, rule, "validate");
    field_refuse_unknown(loader, validate,
                         WORDS("message", "failureAction", "failureActionOverrides",
                               "allowExistingViolations", LOOP_CHECKS, "podSecurity", "cel", "manifests",
                               "assert"));
    rule_check check = read_check(reader, rule, validate, 0);
    const policy_field *conditions = field_member(loader, rule, "celPreconditions");
    if (check.kind != CHECK_CEL && !is_hollow(conditions->value))
        field_error(loader, conditions, "work only with validate.cel");
    return check;
}
