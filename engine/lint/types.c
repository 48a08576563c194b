/* Comparisons whose result is fixed, and operands of the wrong type.
 *
 * An operation is reported only if it is at fault each time that it was followed, since a function may be
 * written for several types. */
#include "engine/lint/flow.h"
#include "rego/builtins/builtin.h"

/* In rising order of doubt. */
typedef enum {
    VERDICT_SILENT, /* Nothing is known to reach it, or only constants that differ. */
    VERDICT_WRONG_TYPE,
    VERDICT_WRONG_VALUE,
    VERDICT_FITS,
} use_verdict;

typedef struct {
    use_verdict verdict;
    const typed_use *use;
    const value_origin *left, *right; /* A pair that shows the fault. Of a wrong value, `right` is it. */
    bool is_doubtful;
    bool is_essential;
} use_finding;

static const char *describe_kinds(rego_arena *arena, unsigned kinds)
{
    static const char *const names[] = {
        [VALUE_NULL] = "null",       [VALUE_BOOLEAN] = "a boolean", [VALUE_NUMBER] = "a number",
        [VALUE_STRING] = "a string", [VALUE_ARRAY] = "an array",    [VALUE_OBJECT] = "an object",
        [VALUE_SET] = "a set"};
    rego_buffer text = {.arena = arena};
    for (unsigned kind = VALUE_NULL; kind <= VALUE_SET; kind++)
        if (kinds & 1U << kind)
            buffer_format(&text, "%s%s", text.length ? " or " : "", names[kind]);
    return buffer_string(&text);
}

static const char *quote(rego_arena *arena, rego_span span)
{
    return span.source ? arena_format(arena, "`%.*s`", TEXT_ARGUMENTS(span_text(span))) : "the value";
}

/* Judging. */

static bool is_text_constant(const value_origin *origin)
{
    return origin->kind == ORIGIN_CONSTANT && origin->value.kind == VALUE_STRING;
}

static bool is_one_of(const template_flow *flow, const input_place *place, const char *const *paths)
{
    for (; *paths; paths++)
        if (place == place_find(flow->places.input, *paths))
            return true;
    return false;
}

/* A template may name kinds that nothing here knows, so only a garbled name of a known one is wrong. */
static const known_kind *garbled_kind(const template_flow *flow, rego_text name)
{
    const place_tree *tree = &flow->places;
    VECTOR_EACH(kind, &tree->linter->kinds)
        if (text_equal(kind->name, name))
            return NULL;
    VECTOR_EACH(kind, &tree->matched) {
        text_suggestion near = {.wanted = name};
        if (!tree->matches_any && !tree->matches_unknown)
            text_suggest(&near, (*kind)->name);
        if (near.best.length || text_equal_ignoring_case(name, (*kind)->name) ||
            text_equal_ignoring_case(name, (*kind)->plural))
            return *kind;
    }
    return NULL;
}

/* A value near to one that the place never has, or undefined. */
static rego_value nearest_value(const template_flow *flow, input_place *place, rego_text wrong)
{
    if (is_one_of(flow, place, WORDS("review.kind.kind", "review.object.kind", "review.oldObject.kind"))) {
        const known_kind *kind = wrong.length ? garbled_kind(flow, wrong) : NULL;
        return kind ? value_string(kind->name) : value_undefined();
    }
    if (is_one_of(flow, place, WORDS("review.kind.group", "review.resource.group"))) {
        size_t slash = text_find(wrong, TEXT("/"), 0);
        rego_text group = text_slice(wrong, 0, size_min(slash, wrong.length));
        if (words_include(WORDS("core", "v1"), group))
            return VALUE_TEXT("");
        return slash == TEXT_NOT_FOUND ? value_undefined() : value_string(group);
    }
    if (is_one_of(flow, place, WORDS("review.object.apiVersion", "review.oldObject.apiVersion")))
        return text_is(wrong, "core/v1") ? VALUE_TEXT("v1") : value_undefined();
    value_vector values = place_values(&flow->places, place);
    text_suggestion near = {.wanted = wrong};
    VECTOR_EACH(value, &values) {
        if (text_equal(value_text(*value), wrong))
            return value_undefined();
        if (text_equal_ignoring_case(value_text(*value), wrong))
            near = (text_suggestion){wrong, value_text(*value), 0};
        text_suggest(&near, value_text(*value));
    }
    return near.best.length ? value_string(near.best) : value_undefined();
}

static bool has_other_case(const value_origin *subject, rego_text text)
{
    bool is_lower = subject->letter_case[0] == 'l';
    for (size_t i = 0; i < text.length; i++)
        if (text.bytes[i] >= (is_lower ? 'A' : 'a') && text.bytes[i] <= (is_lower ? 'Z' : 'z'))
            return true;
    return false;
}

/* The empty string stands for a field that is not set, and for an audit's operation. */
static bool never_has(const template_flow *flow, const value_origin *subject, const value_origin *constant)
{
    if (constant->kind != ORIGIN_CONSTANT || value_is_text(constant->value, ""))
        return false;
    if (subject->letter_case)
        return has_other_case(subject, value_text(constant->value));
    if (!subject->place)
        return false;
    if (is_text_constant(constant) &&
        value_is_defined(nearest_value(flow, subject->place, value_text(constant->value))))
        return true;
    value_vector values = place_values(&flow->places, subject->place);
    VECTOR_EACH(value, &values)
        if (value_equal(*value, constant->value))
            return false;
    return values.count && place_is_certain(&flow->places, subject->place);
}

static use_finding judge_pair(const template_flow *flow, const typed_use *use, const value_origin *left,
                              const value_origin *right)
{
    use_finding finding = {VERDICT_FITS, use, .left = left, .right = right};
    unsigned left_kinds = origin_kinds(left), right_kinds = origin_kinds(right);
    if (left->kind == ORIGIN_CONSTANT && right->kind == ORIGIN_CONSTANT) {
        if (use->kind == TYPED_ORDERING ? left_kinds != right_kinds : !value_equal(left->value, right->value))
            finding.verdict = VERDICT_SILENT;
    } else if (left_kinds == T_NULL || right_kinds == T_NULL) {
        /* Any field may be null in a file, but a default of null shows nothing about the field. */
        const value_origin *other = left_kinds == T_NULL ? right : left;
        bool is_default = (left_kinds == T_NULL ? use->left : use->right).count > 1;
        if (is_default && other->kind != ORIGIN_UNKNOWN && use->kind != TYPED_MEMBER)
            finding.verdict = VERDICT_SILENT;
    } else if (!(left_kinds & right_kinds)) {
        if (!origin_is_type_tested(flow, left) && !origin_is_type_tested(flow, right))
            finding.verdict = VERDICT_WRONG_TYPE;
    } else if (use->kind != TYPED_ORDERING && never_has(flow, left, right)) {
        finding.verdict = VERDICT_WRONG_VALUE;
    } else if (use->kind != TYPED_ORDERING && never_has(flow, right, left)) {
        finding = (use_finding){VERDICT_WRONG_VALUE, use, .left = right, .right = left};
    }
    return finding;
}

static use_finding judge_operand(const template_flow *flow, const typed_use *use, const value_origin *origin)
{
    unsigned wanted = use->kind == TYPED_COLLECTION ? T_COLLECTION : use->kinds;
    use_finding finding = {VERDICT_WRONG_TYPE, use, .left = origin};
    if ((origin_kinds(origin) & wanted) || origin_is_type_tested(flow, origin))
        finding.verdict = VERDICT_FITS;
    else if (origin->kind == ORIGIN_CONSTANT && origin->value.kind <= VALUE_BOOLEAN && use->left.count > 1)
        finding.verdict = VERDICT_SILENT; /* A default that is meant to fail. */
    return finding;
}

static void weigh(const template_flow *flow, use_finding *whole, use_finding part)
{
    bool is_doubtful = whole->is_doubtful;
    bool is_essential = whole->is_essential || (part.verdict && part.use->is_essential);
    for (size_t i = 0; i < 2; i++) {
        const value_origin *origin = i ? part.right : part.left;
        if (part.verdict && part.verdict != VERDICT_FITS && origin && origin->place)
            is_doubtful |= !place_is_certain(&flow->places, origin->place);
    }
    if (part.verdict > whole->verdict)
        *whole = part;
    whole->is_doubtful = is_doubtful;
    whole->is_essential = is_essential;
}

static bool has_two_sides(const typed_use *use)
{
    return use->kind <= TYPED_OVERLAP;
}

/* `object[field] == false` and `== ""` are how a helper asks whether a field of any type is set. */
static bool is_presence_test(const typed_use *use)
{
    if (use->kind > TYPED_INEQUALITY || use->term->kind != AST_OPERATOR)
        return false;
    const ast_term *subject = use->term->items.items[0];
    rego_value constant = use->term->items.items[1]->value;
    return subject->kind == AST_REFERENCE &&
           subject->items.items[subject->items.count - 1]->kind == AST_NAME &&
           (value_is_text(constant, "") || value_equal(constant, value_boolean(false)));
}

static void judge(const template_flow *flow, const typed_use *use, use_finding *finding)
{
    if (is_presence_test(use))
        finding->verdict = VERDICT_FITS;
    for (size_t i = 0; i < use->left.count && finding->verdict != VERDICT_FITS; i++) {
        const value_origin *left = use->left.items[i];
        if (!has_two_sides(use))
            weigh(flow, finding, judge_operand(flow, use, left));
        for (size_t j = 0; j < use->right.count && finding->verdict != VERDICT_FITS; j++)
            weigh(flow, finding, judge_pair(flow, use, left, use->right.items[j]));
    }
}

/* Fixes. */

static unsigned item_kinds(const value_origin *origin)
{
    unsigned kinds = 0;
    for (size_t i = 0; origin->place && i < origin->place->shapes.count; i++)
        kinds |= shape_kinds(shape_item(origin->place->shapes.items[i]));
    VECTOR_EACH(entry, &origin->entries)
        kinds |= origins_kinds(entry->value);
    return kinds;
}

/* The field of a record that was probably meant: its namesake, or its name. */
static rego_text likely_field(const input_place *place, unsigned wanted)
{
    rego_text names[] = {place->name,  TEXT("image"),    TEXT("name"), TEXT("key"),
                         TEXT("type"), TEXT("username"), TEXT("path")};
    value_shape inner;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        VECTOR_EACH(shape, &place->shapes)
            if (shape_form_of(*shape) == FORM_RECORD && !shape_is_open(*shape) &&
                shape_member(*shape, names[i], &inner) && (shape_kinds(inner) & wanted))
                return names[i];
    return TEXT("");
}

/* What to write in place of a constant that has the right value in the wrong type, or NULL. */
static const char *respell(rego_arena *arena, const value_origin *origin, unsigned wanted)
{
    if (origin->kind != ORIGIN_CONSTANT || !origin->term)
        return NULL;
    rego_text text = value_text(origin->value);
    if (origin->value.kind != VALUE_STRING)
        return wanted & T_STRING ? arena_format(arena, "write `\"%.*s\"`, in quotes",
                                                TEXT_ARGUMENTS(span_text(origin->term->span)))
                                 : NULL;
    text = text_lower(arena, text);
    bool is_number = text.length && text_span(text, text.bytes[0] == '-', "0123456789.") == text.length;
    if (((wanted & T_BOOLEAN) && words_include(WORDS("true", "false"), text)) ||
        ((wanted & T_NUMBER) && is_number))
        return arena_format(arena, "write `%.*s`, without quotes", TEXT_ARGUMENTS(text));
    return NULL;
}

/* How to get a value of the wanted kinds from this one, or NULL. */
static const char *convert(rego_arena *arena, const value_origin *origin, rego_span span, unsigned wanted)
{
    const char *respelt = respell(arena, origin, wanted);
    if (respelt || !span.source)
        return respelt;
    unsigned kinds = origin_kinds(origin);
    const char *text = text_to_string(arena, span_text(span));
    rego_text field = origin->place ? likely_field(origin->place, wanted) : TEXT("");
    if (field.length)
        return arena_format(arena, "did you mean `%s.%.*s`?", text, TEXT_ARGUMENTS(field));
    if (kinds == T_ARRAY && (wanted & T_SET))
        return arena_format(arena, "make a set of it: `{item | item := %s[_]}`", text);
    if (kinds == T_OBJECT && (wanted & T_SET))
        return arena_format(arena, "did you mean `object.keys(%s)`?", text);
    if (kinds == T_SET && (wanted & T_ARRAY))
        return arena_format(arena, "make an array of it: `sort(%s)`", text);
    if (!(kinds & ~(unsigned)(T_ARRAY | T_SET)) && (item_kinds(origin) & wanted))
        return arena_format(arena, "take each item: `%s[_]`. Under a `not`, do that in a rule of its own",
                            text);
    if (!(kinds & ~(unsigned)T_COLLECTION) && wanted == T_NUMBER)
        return arena_format(arena, "did you mean `count(%s)`?", text);
    if (kinds == T_STRING && wanted == T_NUMBER && origin->kind != ORIGIN_CONSTANT)
        return arena_format(arena, "write `to_number(%s)`, or for a quantity `units.parse(%s)`", text, text);
    if (!(kinds & T_COLLECTION) && wanted == T_STRING)
        return arena_format(arena, "write `sprintf(\"%%v\", [%s])`", text);
    return NULL;
}

static const char *fix_operand(rego_arena *arena, const use_finding *finding)
{
    const typed_use *use = finding->use;
    if (use->kind == TYPED_ITEMS)
        return NULL;
    rego_text text = span_text(use->left_span);
    unsigned kinds = origin_kinds(finding->left);
    if (use->kind == TYPED_COLLECTION)
        return kinds == T_NUMBER ? "if it is an index, take the item: `item := list[_]`"
                                 : "use the value itself; to look inside a string, use contains()";
    if (!strcmp(use->builtin, "sprintf") && use->kinds == T_ARRAY)
        return arena_format(arena, "put the arguments in an array: `[%.*s]`", TEXT_ARGUMENTS(text));
    if (!strcmp(use->builtin, "contains") && (kinds & (T_ARRAY | T_SET)))
        return arena_format(arena, "contains() is for strings: compare each item, `%.*s[_]`",
                            TEXT_ARGUMENTS(text));
    if ((kinds & (T_ARRAY | T_SET)) && (item_kinds(finding->left) & T_STRING) &&
        words_include(WORDS("startswith", "endswith"), text_of(use->builtin)))
        return arena_format(arena, "use `strings.any_%s_match`, which takes a list",
                            use->builtin[0] == 's' ? "prefix" : "suffix");
    return convert(arena, finding->left, use->left_span, use->kinds);
}

static const char *suggest_membership(rego_arena *arena, const typed_use *use, rego_span item, rego_span list)
{
    return arena_format(arena, "write `%s%.*s in %.*s`; Rego v0 needs `import future.keywords.in`",
                        use->kind == TYPED_INEQUALITY ? "not " : "", TEXT_ARGUMENTS(span_text(item)),
                        TEXT_ARGUMENTS(span_text(list)));
}

static bool is_list_of(const value_origin *origin, unsigned kinds)
{
    return (origin_kinds(origin) & (T_ARRAY | T_SET)) && (item_kinds(origin) & kinds);
}

static const char *fix_pair(rego_arena *arena, const use_finding *finding)
{
    const typed_use *use = finding->use;
    unsigned left = origin_kinds(finding->left), right = origin_kinds(finding->right);
    bool is_equality = use->kind <= TYPED_INEQUALITY && use->left_span.source;
    if (is_equality && finding->right->is_literal && !finding->right->entries.count)
        return arena_format(arena, "compare `count(%.*s)` with 0", TEXT_ARGUMENTS(span_text(use->left_span)));
    if ((use->kind == TYPED_KEY && right == T_NUMBER) || (is_equality && is_list_of(finding->right, left)))
        return suggest_membership(arena, use, use->left_span, use->right_span);
    if (is_equality && is_list_of(finding->left, right))
        return suggest_membership(arena, use, use->right_span, use->left_span);

    /* Strings are ordered letter by letter, so a number is never put in quotes for that. */
    unsigned spellings = use->kind == TYPED_ORDERING ? T_NUMBER : T_ANY;
    const char *fix = respell(arena, finding->right, left & spellings);
    if (!fix)
        fix = respell(arena, finding->left, right & spellings);
    if (!fix && use->kind == TYPED_ORDERING && (left == T_NUMBER || right == T_NUMBER))
        return left == T_NUMBER ? convert(arena, finding->right, use->right_span, T_NUMBER)
                                : convert(arena, finding->left, use->left_span, T_NUMBER);
    if (fix || use->kind == TYPED_OVERLAP)
        return fix;
    bool may_change_right = use->kind <= TYPED_ORDERING;
    if (may_change_right && ((right & T_COLLECTION) || left == T_NUMBER) &&
        finding->right->kind != ORIGIN_CONSTANT)
        fix = convert(arena, finding->right, use->right_span, left);
    return fix ? fix : convert(arena, finding->left, use->left_span, right);
}

/* Reporting. */

/* A rule may try both `true` and `"true"`, and then it works. */
static bool is_also_compared_rightly(const value_origin *origin)
{
    return origin && origin->place && (place_kinds(origin->place) & origin->place->compared_kinds);
}

static lint_remark remark_on(const use_finding *finding, lint_code code, rego_span span, bool is_proof)
{
    is_proof &= finding->is_essential && !finding->is_doubtful;
    return (lint_remark){.code = code,
                         .severity = is_proof ? SEVERITY_ERROR : SEVERITY_WARNING,
                         .span = span,
                         .is_urgent = !is_proof && !finding->is_doubtful};
}

static void report_operand(policy_linter *linter, const use_finding *finding)
{
    rego_arena *arena = linter->arena;
    const typed_use *use = finding->use;
    lint_remark remark = remark_on(finding, LINT_WRONG_ARGUMENT, use->left_span, true);
    remark.fix = fix_operand(arena, finding);
    const char *subject = quote(arena, use->left_span);
    const char *found = describe_kinds(arena, origin_kinds(finding->left));
    const char *wanted = describe_kinds(arena, use->kinds);
    if (use->kind == TYPED_COLLECTION)
        linter_add(linter, remark, "%s is %s, so nothing is ever found in it", subject, found);
    else
        linter_add(linter, remark, "%s%s is %s where %s takes %s, so the result is undefined",
                   use->kind == TYPED_ITEMS ? "each item of " : "", subject, found, use->builtin, wanted);
}

static void report_types(policy_linter *linter, const use_finding *finding)
{
    static const struct {
        const char *left, *right, *effect;
    } wording[] = {
        [TYPED_EQUALITY] = {"", "", "they are never equal"},
        [TYPED_INEQUALITY] = {"", "", "they always differ"},
        [TYPED_ORDERING] = {"", "", "their types decide the order, whatever their values"},
        [TYPED_MEMBER] = {"", "each item of ", "it is never found"},
        [TYPED_KEY] = {"", "each key of ", "it is never found"},
        [TYPED_OVERLAP] = {"each member of ", "each member of ", "they have nothing in common"},
    };
    rego_arena *arena = linter->arena;
    const typed_use *use = finding->use;
    bool has_twin = finding->right->kind == ORIGIN_CONSTANT
                        ? is_also_compared_rightly(finding->left)
                        : finding->left->kind == ORIGIN_CONSTANT && is_also_compared_rightly(finding->right);
    lint_remark remark = remark_on(finding, LINT_TYPE_MISMATCH, use->term->span, !has_twin);
    remark.fix = fix_pair(arena, finding);
    linter_add(linter, remark, "%s%s is %s and %s%s is %s, so %s", wording[use->kind].left,
               quote(arena, use->left_span), describe_kinds(arena, origin_kinds(finding->left)),
               wording[use->kind].right, quote(arena, use->right_span),
               describe_kinds(arena, origin_kinds(finding->right)), wording[use->kind].effect);
}

static const char *list_values(rego_arena *arena, value_vector values)
{
    rego_buffer list = {.arena = arena};
    value_vector seen = {0};
    VECTOR_EACH(value, &values) {
        bool is_new = true;
        VECTOR_EACH(earlier, &seen)
            is_new &= !value_equal(*earlier, *value);
        if (!is_new || seen.count == 12)
            continue;
        buffer_append(&list, seen.count ? TEXT(", ") : TEXT("its values include "));
        json_write(&list, *value, (json_style){0});
        VECTOR_PUSH(arena, &seen, *value);
    }
    return buffer_string(&list);
}

static bool is_compared_with(const input_place *place, rego_value value)
{
    VECTOR_EACH(compared, &place->compared)
        if (value_equal(*compared, value))
            return true;
    return false;
}

static void report_stray(const template_flow *flow, lint_remark remark, input_place *place, rego_value wrong)
{
    policy_linter *linter = flow->places.linter;
    rego_arena *arena = linter->arena;
    rego_value near = nearest_value(flow, place, value_text(wrong));
    rego_buffer text = {.arena = arena};
    json_write(&text, wrong, (json_style){0});
    remark.fix = value_is_defined(near)
                     ? arena_format(arena, "did you mean `\"%.*s\"`?", TEXT_ARGUMENTS(value_text(near)))
                     : list_values(arena, place_values(&flow->places, place));
    linter_add(linter, remark, "`%s` is never %s", place_path(arena, place), buffer_string(&text));
}

/* A newer Kubernetes may have added a value, and a template may keep a rule for one that it has dropped. */
static void report_value(const template_flow *flow, const use_finding *finding)
{
    input_place *place = finding->left->place;
    rego_value wrong = finding->right->value;
    rego_span span = (finding->right->term ? finding->right->term : finding->use->term)->span;
    if (!place) {
        lint_remark remark = remark_on(finding, LINT_UNKNOWN_VALUE, span, true);
        remark.fix =
            arena_format(flow->places.linter->arena, "write it in %s case", finding->left->letter_case);
        linter_add(flow->places.linter, remark, "what %s() gives is never \"%.*s\"",
                   finding->left->letter_case, TEXT_ARGUMENTS(value_text(wrong)));
        return;
    }
    rego_value near = nearest_value(flow, place, value_text(wrong));
    bool is_closed = place == place_find(flow->places.input, "review.operation");
    bool is_proof = value_is_defined(near) ? !is_compared_with(place, near) : is_closed;
    if (!place_values(&flow->places, place).count) /* Another constraint may match such a kind. */
        is_proof &= !flow->places.matches_any && !flow->places.matches_unknown;
    report_stray(flow, remark_on(finding, LINT_UNKNOWN_VALUE, span, is_proof), place, wrong);
}

/* Near misses beside values that are right, in the Rego or in a constraint. */

static bool is_near_miss(const template_flow *flow, input_place *place, rego_value value)
{
    rego_value near =
        value_text(value).length ? nearest_value(flow, place, value_text(value)) : value_undefined();
    return value_is_defined(near) && !is_compared_with(place, near);
}

static void check_near_misses(const template_flow *flow, origin_list subjects, origin_list others)
{
    input_place *place = NULL;
    VECTOR_EACH(subject, &subjects) {
        if ((*subject)->kind == ORIGIN_CONSTANT)
            continue;
        if (!(*subject)->place || (place && !text_equal(place->name, (*subject)->place->name)))
            return;
        place = place ? place : (*subject)->place;
    }
    if (!place || (place->realm != REALM_INPUT && !text_is(place->name, "kind") &&
                   !place_values(&flow->places, place).count))
        return;
    VECTOR_EACH(each, &others) {
        const value_origin *other = *each;
        if (is_text_constant(other) && is_near_miss(flow, place, other->value))
            report_stray(flow, LINT_WARNING(UNKNOWN_VALUE, .span = other->term->span), place, other->value);
        for (size_t i = 0; other->place && i < other->place->given.count; i++) {
            const document_node *given = other->place->given.items[i];
            if (is_near_miss(flow, place, given->value))
                report_stray(flow, LINT_WARNING(UNKNOWN_VALUE, node_location(given)), place, given->value);
        }
    }
}

/* Among values that have the key, one is a list of such values: its `[_]` was left out. */
static void check_unindexed(const template_flow *flow, const key_use *use)
{
    const input_place *list = use->place && use->is_found && !use->is_indirect ? use->place->parent : NULL;
    value_shape inner;
    if (!list || list->each || list->is_type_tested || !list->first_read.source ||
        place_kinds(list) != T_ARRAY || shape_form_of(shape_item(list->shapes.items[0])) != FORM_RECORD ||
        !shape_member(shape_item(list->shapes.items[0]), use->place->name, &inner))
        return;
    policy_linter *linter = flow->places.linter;
    linter_add(linter, LINT_WARNING(WRONG_ARGUMENT, .span = list->first_read, .fix = "add `[_]`"),
               "`%s` is an array, but is used as one of its items", place_path(linter->arena, list));
}

static use_finding *finding_for(rego_table *findings, const typed_use *use)
{
    const uintptr_t key[] = {(uintptr_t)use->term, use->kind};
    void **slot = table_slot(findings, (rego_text){(const char *)key, sizeof key});
    if (!*slot)
        *slot = ARENA_NEW(findings->arena, use_finding);
    return *slot;
}

/* In most templates no use is ever at fault, and then the uses of one operation need not be gathered. */
static bool has_faulty_use(const template_flow *flow)
{
    VECTOR_EACH(use, &flow->typed) {
        use_finding alone = {0};
        judge(flow, use, &alone);
        if (alone.verdict == VERDICT_WRONG_TYPE || alone.verdict == VERDICT_WRONG_VALUE)
            return true;
    }
    return false;
}

static void check_uses(const template_flow *flow)
{
    policy_linter *linter = flow->places.linter;
    rego_table findings = {.arena = linter->scratch};
    VECTOR_EACH(use, &flow->typed)
        judge(flow, use, finding_for(&findings, use));
    VECTOR_EACH(use, &flow->typed) {
        const use_finding *finding = finding_for(&findings, use);
        if (finding->verdict == VERDICT_WRONG_TYPE && finding->use == use)
            (has_two_sides(use) ? report_types : report_operand)(linter, finding);
        else if (finding->verdict == VERDICT_WRONG_VALUE && finding->use == use)
            report_value(flow, finding);
    }
}

void lint_types(const template_flow *flow)
{
    if (has_faulty_use(flow))
        check_uses(flow);
    if (flow->places.linter->wants_only_grave)
        return;
    VECTOR_EACH(use, &flow->keys)
        check_unindexed(flow, *use);

    /* These come last, so that where both find a value, the graver finding is the one that is kept. */
    VECTOR_EACH(use, &flow->typed) {
        if (has_two_sides(use) && use->kind != TYPED_ORDERING) {
            check_near_misses(flow, use->left, use->right);
            check_near_misses(flow, use->right, use->left);
        }
    }
}
