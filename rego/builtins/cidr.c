/* IP addresses and networks. */
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"
#include "rego/library/ip_address.h"

#include <netinet/in.h>
#include <stdlib.h>

typedef struct {
    ip_address first;
    ip_address last;
} ip_range;

static ip_range network_around(ip_address address, int host_bits)
{
    ip_address hosts = host_bits == IPV6_BITS ? ~(ip_address)0 : ((ip_address)1 << host_bits) - 1;
    return (ip_range){address & ~hosts, address | hosts};
}

/* An IPv6 network holds no IPv4 address, even one that it spans. */
static bool holds(ip_range network, ip_address address)
{
    return ip_is_version_4(network.first) == ip_is_version_4(address) && network.first <= address &&
           address <= network.last;
}

static bool holds_range(ip_range network, ip_range range)
{
    return holds(network, range.first) && holds(network, range.last);
}

static bool parse_network(rego_text text, ip_range *network)
{
    budget_tick(text.length);
    ip_address address = 0;
    int bits = ip_parse(ascii_cut(&text, '/'), &address);
    int64_t prefix;
    if (!bits || !ascii_to_integer(text, &prefix) || prefix > bits)
        return false;
    *network = network_around(address, bits - (int)prefix);
    return true;
}

/* These two record an error where they return false. */
static bool read_network(builtin_call *call, rego_value string, ip_range *network)
{
    if (parse_network(value_text(string), network))
        return true;
    (void)builtin_error(call, "invalid CIDR address: %s", ascii_quote(call->arena, value_text(string)));
    return false;
}

static bool read_address_or_network(builtin_call *call, rego_value string, ip_range *range)
{
    if (!ip_parse(value_text(string), &range->first))
        return read_network(call, string, range);
    range->last = range->first;
    return true;
}

/* The network's prefix length after `address`, which is inside it. */
static rego_value network_value(rego_arena *arena, ip_address address, ip_range network)
{
    int prefix = ip_is_version_4(address) ? IPV4_BITS : IPV6_BITS;
    for (ip_address hosts = network.last - network.first; hosts; hosts >>= 1)
        prefix--;
    return value_string(text_of(arena_format(arena, "%s/%d", ip_to_string(arena, address), prefix)));
}

static rego_value builtin_cidr_is_valid(builtin_call *call, const rego_value *operands)
{
    (void)call;
    ip_range ignored;
    return value_boolean(parse_network(value_text(operands[0]), &ignored));
}

static rego_value builtin_cidr_contains(builtin_call *call, const rego_value *operands)
{
    ip_range network;
    ip_range inner;
    if (!read_network(call, operands[0], &network) || !read_address_or_network(call, operands[1], &inner))
        return value_undefined();
    return value_boolean(holds_range(network, inner));
}

static rego_value builtin_cidr_intersects(builtin_call *call, const rego_value *operands)
{
    ip_range left;
    ip_range right;
    if (!read_network(call, operands[0], &left) || !read_network(call, operands[1], &right))
        return value_undefined();
    return value_boolean(holds(left, right.first) || holds(right, left.first));
}

/* An operand of net.cidr_contains_matches as a collection: a lone string is its own key. */
static rego_value as_candidates(const rego_value *operand)
{
    return operand->kind == VALUE_STRING ? value_sorted_set(operand, 1) : *operand;
}

/* A candidate is a string, or an array that starts with one. */
static rego_value candidate_at(builtin_call *call, rego_value candidates, size_t index, int operand)
{
    rego_value item = value_item_at(candidates, index);
    if (item.kind == VALUE_ARRAY && item.length)
        return item.items[0].kind == VALUE_STRING
                   ? item.items[0]
                   : builtin_operand_error(call, (size_t)operand - 1, T_STRING, item.items[0]);
    if (item.kind != VALUE_STRING)
        return builtin_error(call, "operand %d: element must be string or non-empty array", operand);
    return item;
}

static rego_value builtin_cidr_contains_matches(builtin_call *call, const rego_value *operands)
{
    rego_value outer = as_candidates(&operands[0]);
    rego_value inner = as_candidates(&operands[1]);
    value_vector matches = {0};
    for (size_t i = 0; i < value_count(outer); i++) {
        budget_tick(1);
        rego_value pair[2] = {candidate_at(call, outer, i, 1)};
        if (!value_is_defined(pair[0]))
            return pair[0];
        for (size_t k = 0; k < value_count(inner); k++) {
            pair[1] = candidate_at(call, inner, k, 2);
            rego_value contained = value_is_defined(pair[1]) ? builtin_cidr_contains(call, pair) : pair[1];
            if (!value_is_defined(contained))
                return contained;
            rego_value keys[] = {value_key_at(outer, i), value_key_at(inner, k)};
            if (value_is_true(contained))
                VECTOR_PUSH(call->arena, &matches,
                            value_array(arena_copy(call->arena, keys, 2, sizeof *keys), 2));
        }
    }
    return value_set(call->arena, matches.items, matches.count);
}

static rego_value builtin_cidr_expand(builtin_call *call, const rego_value *operands)
{
    ip_range network;
    if (!read_network(call, operands[0], &network))
        return value_undefined();
    if (network.last - network.first >= UINT32_MAX)
        budget_fail(BUDGET_MEMORY);
    size_t count = (size_t)(network.last - network.first) + 1;
    rego_value *addresses = ARENA_ARRAY(call->arena, rego_value, count);
    for (size_t i = 0; i < count; i++) {
        budget_tick(INET6_ADDRSTRLEN);
        addresses[i] = value_string(text_of(ip_to_string(call->arena, network.first + i)));
    }
    return value_set(call->arena, addresses, count);
}

typedef struct {
    ip_range range;
    ip_address written; /* A bare address that merges with nothing keeps its host bits. */
} merge_item;

/* A bare IPv4 address stands for its network of class A, B or C. */
static bool read_merge_item(builtin_call *call, rego_value string, merge_item *item)
{
    if (string.kind != VALUE_STRING) {
        (void)builtin_error(call, "element must be string");
        return false;
    }
    if (!ip_parse(value_text(string), &item->written)) {
        if (!read_network(call, string, &item->range))
            return false;
        item->written = item->range.first;
        return true;
    }
    if (!ip_is_version_4(item->written)) {
        (void)builtin_error(call, "IPv6 invalid: needs prefix length");
        return false;
    }
    unsigned top = (unsigned char)(item->written >> 24);
    item->range = network_around(item->written, 24 - (top >= 128 ? 8 : 0) - (top >= 192 ? 8 : 0));
    return true;
}

static int compare_merge_items(const void *left, const void *right)
{
    ip_address left_first = ((const merge_item *)left)->range.first;
    ip_address right_first = ((const merge_item *)right)->range.first;
    return (left_first > right_first) - (left_first < right_first);
}

/* The fewest networks that make up the range. */
static void push_networks(rego_arena *arena, value_vector *networks, ip_range range)
{
    for (;;) {
        ip_range network = {range.first, range.first};
        for (int host_bits = 1; host_bits <= IPV6_BITS; host_bits++) {
            ip_range wider = network_around(range.first, host_bits);
            if (wider.first != range.first || wider.last > range.last)
                break;
            network = wider;
        }
        budget_tick(IPV6_BITS);
        VECTOR_PUSH(arena, networks, network_value(arena, network.first, network));
        if (network.last == range.last)
            return;
        range.first = network.last + 1;
    }
}

static rego_value builtin_cidr_merge(builtin_call *call, const rego_value *operands)
{
    size_t count = operands[0].length;
    if (!count)
        return value_empty(VALUE_SET);
    merge_item *items = ARENA_ARRAY(call->arena, merge_item, count);
    for (size_t i = 0; i < count; i++)
        if (!read_merge_item(call, operands[0].items[i], &items[i]))
            return value_undefined();
    budget_tick(count * IPV4_BITS);
    qsort(items, count, sizeof *items, compare_merge_items);

    value_vector networks = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        ip_range range = items[start].range;
        for (; end < count &&
               (items[end].range.first <= range.last || items[end].range.first == range.last + 1);
             end++)
            range.last = items[end].range.last > range.last ? items[end].range.last : range.last;
        if (end - start == 1)
            VECTOR_PUSH(call->arena, &networks, network_value(call->arena, items[start].written, range));
        else
            push_networks(call->arena, &networks, range);
    }
    return value_set(call->arena, networks.items, networks.count);
}

enum { T_CANDIDATES = T_STRING | T_COLLECTION, T_STRINGS = T_ARRAY | T_SET | T_OF(T_STRING) };

static const rego_builtin rows[] = {
    {"net.cidr_contains", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_cidr_contains, NULL},
    {"net.cidr_contains_matches",
     2,
     {T_CANDIDATES, T_CANDIDATES},
     T_SET,
     BUILTIN_CHECKS_OPERANDS,
     builtin_cidr_contains_matches,
     NULL},
    {"net.cidr_expand", 1, {T_STRING}, T_SET, BUILTIN_PURE, builtin_cidr_expand, NULL},
    {"net.cidr_intersects", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, builtin_cidr_intersects, NULL},
    {"net.cidr_is_valid", 1, {T_STRING}, T_BOOLEAN, BUILTIN_CHECKS_OPERANDS, builtin_cidr_is_valid, NULL},
    {"net.cidr_merge", 1, {T_STRINGS}, T_SET, BUILTIN_PURE, builtin_cidr_merge, NULL},
    {"net.cidr_overlap", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_DEPRECATED, builtin_cidr_contains, NULL},
};

const builtin_family cidr_builtins = BUILTIN_FAMILY("Networks", rows);
