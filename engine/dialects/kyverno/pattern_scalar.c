/* A pattern's leaves: a literal, or a string of terms such as `>=1 & <5 | none`. */
#include "engine/dialects/kyverno/pattern_private.h"
#include "rego/library/ascii.h"
#include "rego/library/wildcard.h"

typedef struct {
    unsigned orders; /* Of a value against the operand, for which it holds. */
    rego_text text;
    bool is_wild;
    bool is_duration;
    int64_t nanoseconds;
    mpz_srcptr quantity; /* NULL if it is none. */
} term_bound;

typedef struct pattern_term {
    bool is_last; /* Of its alternative. */
    term_bound bounds[2];
    enum { ONE_BOUND, WITHIN_BOTH, BEYOND_EITHER } form;
} pattern_term;

rego_value number_in_text(rego_text text)
{
    if (ascii_at(text, 0) == '+' && text_has_digit_at(text, 1))
        (void)ascii_take(&text, 1);
    while (ascii_at(text, 0) == '0' && text_has_digit_at(text, 1))
        (void)ascii_take(&text, 1);
    return number_parse(text);
}

/* Compiling. */

/* A number with any sign and unit; empty if there is none. */
static rego_text take_range_end(rego_text *rest)
{
    size_t sign = ascii_at(*rest, 0) == '-' || ascii_at(*rest, 0) == '+';
    size_t end = sign + text_span(*rest, sign, "0123456789");
    if (end == sign)
        return TEXT("");
    if (ascii_at(*rest, end) == '.' && text_has_digit_at(*rest, end + 1))
        end += 1 + text_span(*rest, end + 1, "0123456789");
    return ascii_take(rest, end + ascii_span(text_slice(*rest, end, rest->length), ascii_is_letter));
}

static bool split_range(rego_text text, const char *separator, rego_text ends[2])
{
    return (ends[0] = take_range_end(&text)).length && ascii_accept(&text, separator) &&
           (ends[1] = take_range_end(&text)).length && !text.length;
}

bool scalar_pattern_is_range(rego_text text)
{
    return split_range(text, "-", (rego_text[2]){0});
}

mpz_srcptr quantity_in_text(rego_arena *arena, rego_text text)
{
    kube_quantity quantity;
    return !ascii_is_letter(ascii_at(text, 0)) && !quantity_parse(arena, text, &quantity)
               ? quantity.billionths
               : NULL;
}

static term_bound make_bound(rego_arena *arena, unsigned orders, rego_text text)
{
    term_bound bound = {orders, text, wildcard_is_in(text), .quantity = quantity_in_text(arena, text)};
    bound.is_duration = duration_parse(text, &bound.nanoseconds);
    return bound;
}

static pattern_term compile_term(rego_arena *arena, rego_text text)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } operators[] = {
        {">=", SAME | ABOVE}, {"<=", BELOW | SAME}, {">", ABOVE}, {"<", BELOW}, {"!", BELOW | ABOVE}};
    for (size_t i = 0; text.length > 1 && i < COUNT_OF(operators); i++)
        if (ascii_accept(&text, operators[i].sign))
            return (pattern_term){.bounds = {make_bound(arena, operators[i].orders, unicode_trim(text))}};
    rego_text ends[2];
    if (split_range(text, "-", ends))
        return (pattern_term){
            .bounds = {make_bound(arena, SAME | ABOVE, ends[0]), make_bound(arena, BELOW | SAME, ends[1])},
            .form = WITHIN_BOTH};
    if (split_range(text, "!-", ends))
        return (pattern_term){
            .bounds = {make_bound(arena, BELOW, ends[0]), make_bound(arena, ABOVE, ends[1])},
            .form = BEYOND_EITHER};
    return (pattern_term){.bounds = {make_bound(arena, SAME, text)}};
}

scalar_pattern scalar_pattern_compile(rego_arena *arena, rego_value written)
{
    scalar_pattern pattern = {.written = written};
    rego_text text = value_text(written);
    for (size_t start = 0, end = 0; written.kind == VALUE_STRING && end <= text.length; end++) {
        if (end < text.length && text.bytes[end] != '|' && text.bytes[end] != '&')
            continue;
        budget_tick(32);
        pattern_term term = compile_term(arena, unicode_trim(text_slice(text, start, end)));
        term.is_last = ascii_at(text, end) != '&';
        VECTOR_PUSH(arena, &pattern.terms, term);
        start = end + 1;
    }
    return pattern;
}

/* Testing. */

static bool has_order(const term_bound *bound, int order)
{
    return bound->orders & order_bit(order);
}

/* As durations if both are, else as quantities, else as text. Null is 0, but has no text. */
static bool is_within(rego_arena *arena, const term_bound *bound, rego_value value)
{
    if (value_is_collection(value))
        return false;
    bool is_null = value.kind <= VALUE_NULL;
    rego_text text = is_null                       ? TEXT("0")
                     : value.kind == VALUE_BOOLEAN ? text_of(value_is_true(value) ? "true" : "false")
                                                   : variable_as_text(arena, value);
    int64_t nanoseconds;
    if (bound->is_duration && duration_parse(text, &nanoseconds))
        return has_order(bound, (nanoseconds > bound->nanoseconds) - (nanoseconds < bound->nanoseconds));
    mpz_srcptr quantity = bound->quantity ? quantity_in_text(arena, text) : NULL;
    if (quantity)
        return has_order(bound, mpz_cmp(quantity, bound->quantity));
    if (is_null || (bound->orders != SAME && bound->orders != (BELOW | ABOVE)))
        return false;
    return has_order(bound,
                     !(bound->is_wild ? wildcard_matches(bound->text, text) : text_equal(bound->text, text)));
}

static bool term_holds(rego_arena *arena, const pattern_term *term, rego_value value)
{
    bool first = is_within(arena, &term->bounds[0], value);
    return term->form == ONE_BOUND || first == (term->form == BEYOND_EITHER)
               ? first
               : is_within(arena, &term->bounds[1], value);
}

bool scalar_pattern_holds(rego_arena *arena, const scalar_pattern *pattern, rego_value value)
{
    rego_value written = pattern->written;
    if (value_equal(written, value))
        return true;
    if (written.kind == VALUE_NULL)
        return value.kind <= VALUE_NULL || value_is_false(value) || value_is_text(value, "") ||
               value_equal(value, value_integer(0));
    if (written.kind == VALUE_NUMBER)
        return value.kind == VALUE_STRING && value_equal(written, number_in_text(value_text(value)));
    bool holds = true;
    VECTOR_EACH(term, &pattern->terms) {
        budget_tick(8);
        holds = holds && term_holds(arena, term, value);
        if (term->is_last && holds)
            return true;
        holds |= term->is_last;
    }
    return false;
}
