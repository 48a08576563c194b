/* rego/library/ip_address.h: IP addresses. As in Go, IPv4 is the part of IPv6 under ::ffff:0:0/96. */
#ifndef REGO_LIBRARY_IP_ADDRESS_H
#define REGO_LIBRARY_IP_ADDRESS_H
#include "rego/base/text.h"

typedef unsigned __int128 ip_address __attribute__((aligned(ARENA_ALIGNMENT)));

enum { IPV4_BITS = 32, IPV6_BITS = 128, IPV4_MARK = 0xFFFF };

static inline bool ip_is_version_4(ip_address address)
{
    return address >> IPV4_BITS == IPV4_MARK;
}

/* Returns how many bits the address was written with, or 0 if it is none. */
int ip_parse(rego_text text, ip_address *address);

/* Its canonical spelling. */
const char *ip_to_string(rego_arena *arena, ip_address address);
#endif
