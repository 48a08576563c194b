/* IP addresses and CIDRs. Kubernetes refuses zones, and IPv4 that is written as IPv6. */
#include "engine/cel/library.h"
#include "rego/library/ascii.h"
#include "rego/library/ip_address.h"

/* An address is a network whose prefix is all its bits. */
typedef struct {
    cel_opaque opaque;
    ip_address address; /* With any host bits. */
    int bits;
    int prefix;
} boxed_network;

static const boxed_network *unbox(rego_value value)
{
    return cel_unbox(value);
}

static rego_value box(rego_arena *arena, cel_kind kind, ip_address address, int bits, int prefix)
{
    const char *spelling = ip_to_string(arena, address);
    rego_text text = text_of(kind == CEL_CIDR ? arena_format(arena, "%s/%d", spelling, prefix) : spelling);
    return cel_box(arena, kind, &(boxed_network){{text, text, false}, address, bits, prefix},
                   sizeof(boxed_network));
}

static rego_value refuse_mapped(rego_arena *arena, const char *context, rego_text text)
{
    return cel_error(arena, "%sIPv4-mapped IPv6 address %s is not allowed", context,
                     ascii_quote(arena, text));
}

/* Why the text is no address. Go has words for each way in which IPv6 can be wrong, and we do not. */
static const char *explain_address(rego_arena *arena, rego_text text)
{
    const char *cause = "unable to parse IP";
    if (ascii_contains(text, '.') && text_span(text, 0, ".0123456789") == text.length) {
        size_t count = 0;
        cause = NULL;
        for (rego_text rest = text; rest.length && !cause && count++ < 4;) {
            rego_text field = ascii_cut(&rest, '.');
            int64_t number;
            if (field.length > 1 && field.bytes[0] == '0')
                cause = "IPv4 field has octet with leading zero";
            else if (!ascii_to_integer(field, &number) || number > UINT8_MAX)
                cause =
                    field.length ? "IPv4 field has value >255" : "IPv4 field must have at least one digit";
        }
        cause = cause ? cause : count < 4 ? "IPv4 address too short" : "IPv4 address too long";
    }
    return arena_format(arena, "ParseAddr(%s): %s", ascii_quote(arena, text), cause);
}

static rego_value parse_address(rego_arena *arena, rego_text text)
{
    rego_text zone = text;
    ip_address address;
    int bits = ip_parse(ascii_cut(&zone, '%'), &address);
    if (bits == IPV6_BITS && zone.length)
        return cel_error(arena, "IP address %s with zone value is not allowed", ascii_quote(arena, text));
    if (!bits || ascii_contains(text, '%'))
        return cel_error(arena, "IP Address %s parse error during conversion from string: %s",
                         ascii_quote(arena, text), explain_address(arena, text));
    return bits == IPV6_BITS && ip_is_version_4(address) ? refuse_mapped(arena, "", text)
                                                         : box(arena, CEL_IP, address, bits, bits);
}

#define CIDR_ERROR "network address parse error during conversion from string: "

static rego_value parse_network(rego_arena *arena, rego_text text)
{
    rego_text digits = text, written = ascii_cut(&digits, '/');
    ip_address address;
    int bits = ip_parse(written, &address);
    int64_t prefix = 0;
    const char *problem = NULL;
    if (!ascii_contains(text, '/'))
        problem = "no '/'";
    else if (!bits)
        problem = ascii_contains(written, '%') ? "IPv6 zones cannot be present in a prefix"
                                               : explain_address(arena, written);
    else if (!ascii_to_integer(digits, &prefix) || (digits.length > 1 && digits.bytes[0] == '0'))
        problem = arena_format(arena, "bad bits after slash: %s", ascii_quote(arena, digits));
    else if (prefix > bits)
        problem = "prefix length out of range";
    if (problem)
        return cel_error(arena, CIDR_ERROR CIDR_ERROR "netip.ParsePrefix(%s): %s", ascii_quote(arena, text),
                         problem);
    return bits == IPV6_BITS && ip_is_version_4(address) ? refuse_mapped(arena, CIDR_ERROR, text)
                                                         : box(arena, CEL_CIDR, address, bits, (int)prefix);
}

static rego_value to_address(const cel_call *call, const rego_value *operands)
{
    return parse_address(call->arena, cel_text(operands[0]));
}

static rego_value to_network(const cel_call *call, const rego_value *operands)
{
    return parse_network(call->arena, cel_text(operands[0]));
}

static rego_value is_address(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!cel_is_error(to_address(call, operands)));
}

static rego_value is_network(const cel_call *call, const rego_value *operands)
{
    return value_boolean(!cel_is_error(to_network(call, operands)));
}

static rego_value is_canonical(const cel_call *call, const rego_value *operands)
{
    rego_value address = to_address(call, operands);
    return cel_is_error(address)
               ? address
               : value_boolean(text_equal(unbox(address)->opaque.spelling, cel_text(operands[0])));
}

static ip_address without_host_bits(const boxed_network *network, int prefix)
{
    int host_bits = network->bits - prefix;
    return host_bits == IPV6_BITS ? 0 : network->address >> host_bits << host_bits;
}

/* Classes of address. */

/* Whether its first `count` bits are those at the top of `lead`, which has 32. */
static bool starts_with(const boxed_network *ip, int bits, uint32_t lead, int count)
{
    return ip->bits == bits &&
           (uint32_t)(ip->address >> (bits - IPV4_BITS)) >> (32 - count) == lead >> (32 - count);
}

static bool is_unspecified(const boxed_network *ip)
{
    return !ip->address || starts_with(ip, IPV4_BITS, 0, 32);
}

static bool is_loopback(const boxed_network *ip)
{
    return ip->address == 1 || starts_with(ip, IPV4_BITS, 0x7F000000, 8);
}

static bool is_multicast(const boxed_network *ip)
{
    return starts_with(ip, IPV4_BITS, 0xE0000000, 4) || starts_with(ip, IPV6_BITS, 0xFF000000, 8);
}

static bool is_link_local_multicast(const boxed_network *ip)
{
    return starts_with(ip, IPV4_BITS, 0xE0000000, 24) ||
           (ip->bits == IPV6_BITS && is_multicast(ip) && (ip->address >> 112 & 0xF) == 2);
}

static bool is_link_local_unicast(const boxed_network *ip)
{
    return starts_with(ip, IPV4_BITS, 0xA9FE0000, 16) || starts_with(ip, IPV6_BITS, 0xFE800000, 10);
}

static bool is_global_unicast(const boxed_network *ip)
{
    return !is_unspecified(ip) && !is_loopback(ip) && !is_multicast(ip) && !is_link_local_unicast(ip) &&
           !starts_with(ip, IPV4_BITS, UINT32_MAX, 32);
}

/* Defines a method that gives `result`, an expression of `ip`. */
#define DEFINE_METHOD(function, result)                                          \
    static rego_value function(const cel_call *call, const rego_value *operands) \
    {                                                                            \
        (void)call;                                                              \
        const boxed_network *ip = unbox(operands[0]);                            \
        return result;                                                           \
    }

DEFINE_METHOD(test_unspecified, value_boolean(is_unspecified(ip)))
DEFINE_METHOD(test_loopback, value_boolean(is_loopback(ip)))
DEFINE_METHOD(test_link_local_multicast, value_boolean(is_link_local_multicast(ip)))
DEFINE_METHOD(test_link_local_unicast, value_boolean(is_link_local_unicast(ip)))
DEFINE_METHOD(test_global_unicast, value_boolean(is_global_unicast(ip)))
DEFINE_METHOD(family, value_integer(ip->bits == IPV4_BITS ? 4 : 6))
DEFINE_METHOD(prefix_length, value_integer(ip->prefix))
DEFINE_METHOD(address_of, box(call->arena, CEL_IP, ip->address, ip->bits, ip->bits))
DEFINE_METHOD(masked, box(call->arena, CEL_CIDR, without_host_bits(ip, ip->prefix), ip->bits, ip->prefix))

static rego_value holds(const boxed_network *outer, rego_value other)
{
    if (cel_is_error(other))
        return other;
    const boxed_network *inner = unbox(other);
    return value_boolean(outer->bits == inner->bits && outer->prefix <= inner->prefix &&
                         without_host_bits(outer, outer->prefix) == without_host_bits(inner, outer->prefix));
}

static rego_value contains(const cel_call *call, const rego_value *operands)
{
    (void)call;
    return holds(unbox(operands[0]), operands[1]);
}

static rego_value contains_written_address(const cel_call *call, const rego_value *operands)
{
    rego_value address = to_address(call, operands + 1);
    return cel_is_error(address) ? CEL_NO_OVERLOAD : holds(unbox(operands[0]), address);
}

static rego_value contains_written_network(const cel_call *call, const rego_value *operands)
{
    return holds(unbox(operands[0]), to_network(call, operands + 1));
}

/* Prices. A network's size is the bytes of its prefix. */

static size_t size_of(rego_value network)
{
    return network.kind == CEL_CIDR ? (size_t)(unbox(network)->prefix + 7) / 8 : cel_size(network);
}

uint64_t price_unequal_networks(const rego_value *operands)
{
    size_t size = SIZE_MAX;
    for (size_t i = 0; i < 2; i++)
        size = size_min(size, operands[i].kind == CEL_IP ? (size_t)unbox(operands[i])->bits / 8
                                                         : size_of(operands[i]));
    return price_of_reading(size);
}

static uint64_t price_address(const rego_value *operands, rego_value result)
{
    (void)result;
    return price_of_reading(2 * size_of(operands[0]));
}

static uint64_t price_network(const rego_value *operands, rego_value result)
{
    return price_address(operands, result) + price_of_reading(size_of(operands[0])) + 1;
}

static uint64_t price_written_address(const rego_value *operands, rego_value result)
{
    return price_address(operands, result) + price_read_first(operands + 1, result);
}

static uint64_t price_written_network(const rego_value *operands, rego_value result)
{
    return price_network(operands, result) + price_read_first(operands + 1, result);
}

#define TEST(name, function) METHOD(name, function, NULL, 0, TYPE(BOOL), TYPE(IP))
#define CONTAINS(name, function, price, kind) \
    METHOD(name, function, price, CALL_ALWAYS_PRICED, TYPE(BOOL), TYPE(CIDR), TYPE(kind))

const cel_overload library_network[] = {
    OVERLOAD("ip", to_address, price_read_first, 0, TYPE(IP), TYPE(STRING)),
    OVERLOAD("isIP", is_address, price_read_first, 0, TYPE(BOOL), TYPE(STRING)),
    OVERLOAD("ip.isCanonical", is_canonical, price_read_first_twice, 0, TYPE(BOOL), TYPE(STRING)),
    METHOD("family", family, NULL, 0, TYPE(INT), TYPE(IP)),
    TEST("isUnspecified", test_unspecified),
    TEST("isLoopback", test_loopback),
    TEST("isLinkLocalMulticast", test_link_local_multicast),
    TEST("isLinkLocalUnicast", test_link_local_unicast),
    TEST("isGlobalUnicast", test_global_unicast),
    OVERLOAD("cidr", to_network, price_read_first, 0, TYPE(CIDR), TYPE(STRING)),
    OVERLOAD("isCIDR", is_network, price_read_first, 0, TYPE(BOOL), TYPE(STRING)),
    CONTAINS("containsIP", contains, price_address, IP),
    CONTAINS("containsIP", contains_written_address, price_written_address, STRING),
    CONTAINS("containsCIDR", contains, price_network, CIDR),
    CONTAINS("containsCIDR", contains_written_network, price_written_network, STRING),
    METHOD("ip", address_of, NULL, 0, TYPE(IP), TYPE(CIDR)),
    METHOD("masked", masked, NULL, 0, TYPE(CIDR), TYPE(CIDR)),
    METHOD("prefixLength", prefix_length, NULL, 0, TYPE(INT), TYPE(CIDR)),
    {0},
};
