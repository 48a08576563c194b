/* Semantic versions, read strictly unless a second argument says otherwise. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"
#include "rego/library/semantic_version.h"

typedef struct {
    cel_opaque opaque;
    semantic_version version;
} boxed_version;

/* Drops a leading "v" and leading zeros, and fills in the missing numbers. Returns what is wrong, or NULL. */
static const char *normalise(rego_arena *arena, rego_text *text)
{
    ascii_accept(text, "v");
    rego_text parts[3] = {TEXT("0"), TEXT("0"), TEXT("0")};
    size_t count = semantic_version_split(*text, parts);
    if (count < 3 && (ascii_contains(parts[count - 1], '+') || ascii_contains(parts[count - 1], '-')))
        return "short version cannot contain PreRelease/Build meta data";
    rego_buffer out = {.arena = arena};
    for (size_t i = 0; i < 3; i++) {
        buffer_append_string(&out, i ? "." : "");
        if (parts[i].length > 1) {
            ascii_take(&parts[i], text_span(parts[i], 0, "0"));
            buffer_append_string(&out, text_has_digit_at(parts[i], 0) ? "" : "0");
        }
        buffer_append(&out, parts[i]);
    }
    *text = buffer_text(&out);
    return NULL;
}

static rego_value parse(const cel_call *call, const rego_value *operands)
{
    rego_text text = cel_text(operands[0]);
    budget_tick(text.length);
    boxed_version boxed;
    const char *problem =
        call->node->operands.count > 1 && operands[1].integer ? normalise(call->arena, &text) : NULL;
    if (!problem)
        problem = semantic_version_parse(call->arena, text, &boxed.version);
    rego_text build = text;
    boxed.opaque = (cel_opaque){ascii_cut(&build, '+'), text, false};
    return problem ? cel_error(call->arena, "%s", problem)
                   : cel_box(call->arena, CEL_SEMVER, &boxed, sizeof boxed);
}

static rego_value is_version(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!cel_is_error(parse(call, operands)));
}

static semantic_version unbox(rego_value value)
{
    return ((const boxed_version *)cel_unbox(value))->version;
}

static rego_value compare(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return value_integer(semantic_version_compare(unbox(operands[0]), unbox(operands[1])));
}

static rego_value is_less(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer < 0);
}

static rego_value is_greater(const cel_call *call, const rego_value *operands)
{
    return value_boolean(compare(call, operands).integer > 0);
}

static rego_value number(const cel_call *call, const rego_value *operands)
{
    size_t index = (size_t)words_find(WORDS("major", "minor", "patch"), call->node->name);
    return value_integer((int64_t)unbox(operands[0]).numbers[index % 3]);
}

#define SEMVER TYPE(SEMVER)

const cel_overload library_semver[] = {
    OVERLOAD("semver", parse, price_read_first, 0, SEMVER, TYPE(STRING)),
    OVERLOAD("semver", parse, price_read_first, 0, SEMVER, TYPE(STRING), TYPE(BOOL)),
    OVERLOAD("isSemver", is_version, price_read_first, 0, TYPE(BOOL), TYPE(STRING)),
    OVERLOAD("isSemver", is_version, price_read_first, 0, TYPE(BOOL), TYPE(STRING), TYPE(BOOL)),
    METHOD("compareTo", compare, NULL, 0, TYPE(INT), SEMVER, SEMVER),
    METHOD("isLessThan", is_less, NULL, 0, TYPE(BOOL), SEMVER, SEMVER),
    METHOD("isGreaterThan", is_greater, NULL, 0, TYPE(BOOL), SEMVER, SEMVER),
    METHOD("major", number, NULL, 0, TYPE(INT), SEMVER),
    METHOD("minor", number, NULL, 0, TYPE(INT), SEMVER),
    METHOD("patch", number, NULL, 0, TYPE(INT), SEMVER),
    {0},
};
