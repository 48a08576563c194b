#include "engine/cel/library.h"

#include <pthread.h>

#define LIST_FAMILY(name, environment) {library_##name, environment},
static const struct {
    const cel_overload *rows;
    cel_environment environment;
} families[] = {CEL_FAMILIES(LIST_FAMILY)};

/* Every row: by the environment that adds it, then by name, and with a function's rows in their order. */
static const cel_overload *rows[500];
static size_t row_ends[CEL_OF_KYVERNO_POLICY + 1];
static pthread_once_t rows_indexed = PTHREAD_ONCE_INIT;

static size_t first_row(cel_environment environment)
{
    return environment == CEL_OF_KUBERNETES ? 0 : row_ends[environment - 1];
}

/* The index of the first of the environment's own rows whose name is above this one. */
static size_t find_end(cel_environment environment, rego_text name)
{
    size_t low = first_row(environment);
    for (size_t high = row_ends[environment]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (text_compare(text_of(rows[middle]->name), name) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void index_rows(void)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        cel_environment environment = families[i].environment;
        row_ends[environment] = count;
        for (const cel_overload *overload = families[i].rows; overload->name; overload++) {
            assert(count < COUNT_OF(rows));
            size_t at = find_end(environment, text_of(overload->name));
            memmove((void *)(rows + at + 1), (const void *)(rows + at), (count - at) * sizeof *rows);
            rows[at] = overload;
            row_ends[environment] = ++count;
        }
    }
}

cel_overloads library_find(cel_environment environment, rego_text name)
{
    pthread_once(&rows_indexed, index_rows);
    size_t end = find_end(environment, name), start = end;
    while (start > first_row(environment) && text_is(name, rows[start - 1]->name))
        start--;
    if (start == end && environment != CEL_OF_KUBERNETES)
        return library_find(environment - 1, name);
    return (cel_overloads){rows + start, end - start};
}

void library_suggest(cel_environment environment, text_suggestion *suggestion)
{
    pthread_once(&rows_indexed, index_rows);
    for (size_t i = 0; i < row_ends[environment]; i++)
        text_suggest(suggestion, text_of(rows[i]->name));
}

static bool takes(const cel_overload *overload, const rego_value *operands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!overload->operands[i] || !cel_type_admits(overload->operands[i], operands[i]))
            return false;
    return count == CEL_ARITY_LIMIT || !overload->operands[count];
}

const cel_overload *library_choose(const cel_node *call, const rego_value *operands)
{
    if (takes(call->overload, operands, call->operands.count))
        return call->overload;
    for (size_t i = 0; !call->is_resolved && i < call->overloads.count; i++)
        if (takes(call->overloads.items[i], operands, call->operands.count))
            return call->overloads.items[i];
    return NULL;
}

rego_value library_refuse(const cel_call *call, const rego_value *operands)
{
    const cel_node *node = call->node;
    if (!(node->overload->flags & CALL_UNGUARDED)) {
        rego_buffer kinds = {.arena = call->arena};
        for (size_t i = 0; i < node->operands.count; i++)
            buffer_format(&kinds, "%s%s", i ? ", " : "", cel_kind_name(operands[i].kind));
        return cel_error(call->arena, "no such overload: %s(%s)", node->overload->name,
                         buffer_string(&kinds));
    }
    /* Kubernetes names the function only if the first operand has no way to take it at all. */
    cel_kind first = operands[0].kind;
    bool is_known = first == CEL_STRING || first == CEL_DURATION || first == CEL_TIMESTAMP;
    for (size_t i = 0; i < node->overloads.count; i++)
        is_known |= node->overloads.items[i]->operands[0]->kind == first;
    return is_known ? CEL_NO_OVERLOAD : cel_error(call->arena, "no such overload: %s", node->overload->name);
}

/* Prices. */

uint64_t price_read_first(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(cel_size(operands[0]));
}

uint64_t price_read_first_twice(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(2 * cel_size(operands[0]));
}

uint64_t price_read_shorter(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(size_min(cel_size(operands[0]), cel_size(operands[1])));
}

static uint64_t price_of_traversing(rego_value value)
{
    budget_tick(1);
    if (value.kind == CEL_STRING || value.kind == CEL_BYTES)
        return (uint64_t)(value.length * 0.1);
    uint64_t price = !value_is_collection(value);
    for (size_t i = 0; i < value_count(value); i++)
        price += price_of_traversing(value_item_at(value, i)) +
                 (value.kind == CEL_MAP ? price_of_traversing(value.members[i].key) : 0);
    return price;
}

uint64_t price_traverse_first(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_traversing(operands[0]);
}
