#include "rego/library/ip_address.h"

#include "rego/library/ascii.h"

#include <arpa/inet.h>

int ip_parse(rego_text text, ip_address *address)
{
    char string[INET6_ADDRSTRLEN] = {0};
    if (!text.length || text.length >= sizeof string || ascii_contains(text, '\0'))
        return 0;
    memcpy(string, text.bytes, text.length);
    unsigned char bytes[IPV6_BITS / 8];
    int bits = ascii_contains(text, ':') ? IPV6_BITS : IPV4_BITS;
    if (inet_pton(bits == IPV6_BITS ? AF_INET6 : AF_INET, string, bytes) != 1)
        return 0;
    *address = IPV4_MARK; /* An IPv6 address shifts it out. */
    for (int i = 0; i < bits / 8; i++)
        *address = *address << 8 | bytes[i];
    return bits;
}

const char *ip_to_string(rego_arena *arena, ip_address address)
{
    /* inet_ntop() would write these with dots. */
    if (address > UINT16_MAX && address <= UINT32_MAX)
        return arena_format(arena, "::%x:%x", (unsigned)(address >> 16), (unsigned)(address & UINT16_MAX));
    unsigned char bytes[IPV6_BITS / 8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[sizeof bytes - 1 - i] = (unsigned char)(address >> 8 * i);
    char string[INET6_ADDRSTRLEN] = {0};
    (void)(ip_is_version_4(address) ? inet_ntop(AF_INET, bytes + 12, string, sizeof string)
                                    : inet_ntop(AF_INET6, bytes, string, sizeof string));
    return text_to_string(arena, text_of(string));
}
