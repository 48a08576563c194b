#include "engine/cel/library.h"

#include <pthread.h>

#define LIST_FAMILY(name) library_##name,
static const cel_overload *const families[] = {CEL_FAMILIES(LIST_FAMILY)};

/* Every row, by name, and with a function's rows in their order. */
static const cel_overload *rows[400];
static size_t row_count;
static pthread_once_t rows_indexed = PTHREAD_ONCE_INIT;

/* The index of the first row whose name is above this one. */
static size_t find_end(rego_text name)
{
    size_t low = 0;
    for (size_t high = row_count; low < high;) {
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
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const cel_overload *overload = families[i]; overload->name; overload++) {
            assert(row_count < COUNT_OF(rows));
            size_t at = find_end(text_of(overload->name));
            memmove((void *)(rows + at + 1), (const void *)(rows + at), (row_count++ - at) * sizeof *rows);
            rows[at] = overload;
        }
    }
}

cel_overloads library_find(rego_text name)
{
    pthread_once(&rows_indexed, index_rows);
    size_t end = find_end(name), start = end;
    while (start && text_is(name, rows[start - 1]->name))
        start--;
    return (cel_overloads){rows + start, end - start};
}

void library_suggest(text_suggestion *suggestion)
{
    pthread_once(&rows_indexed, index_rows);
    for (size_t i = 0; i < row_count; i++)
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
