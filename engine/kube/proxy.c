#include "engine/kube/proxy.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { ADDRESS_BITS = 128, IPV4_OFFSET_BYTES = 12, IPV4_LOOPBACK = 127 };

static rego_text unbracketed(rego_text host)
{
    bool has_brackets = text_starts_with(host, TEXT("[")) && text_ends_with(host, TEXT("]"));
    return has_brackets ? text_slice(host, 1, host.length - 1) : host;
}

/* IPv4 is read as the IPv6 address that it maps to. */
static bool read_address(rego_arena *arena, rego_text host, struct in6_addr *address)
{
    host = unbracketed(host);
    const char *prefix = text_contains(host, ":") ? "" : "::ffff:";
    return text_contains(host, *prefix ? "." : ":") &&
           inet_pton(AF_INET6, arena_format(arena, "%s%.*s", prefix, TEXT_ARGUMENTS(host)), address) == 1;
}

bool address_is_loopback(rego_arena *arena, server_address server)
{
    struct in6_addr address;
    if (!read_address(arena, text_of(server.host), &address))
        return strcmp(server.host, "localhost") == 0;
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[IPV4_OFFSET_BYTES] == IPV4_LOOPBACK);
}

/* `network` is an address, with or without a prefix length. */
static bool is_in_network(rego_arena *arena, const struct in6_addr *address, rego_text network)
{
    size_t slash = size_min(text_find(network, TEXT("/"), 0), network.length);
    struct in6_addr base;
    if (!read_address(arena, text_slice(network, 0, slash), &base))
        return false;
    size_t bits = ADDRESS_BITS;
    if (slash < network.length) {
        size_t digits = text_span(network, slash + 1, "0123456789");
        if (!digits || digits > strlen("128") || slash + 1 + digits != network.length)
            return false;
        bits = strtoul(text_to_string(arena, network) + slash + 1, NULL, 10) +
               (text_contains(network, ":") ? 0 : IPV4_OFFSET_BYTES * 8);
    }
    for (size_t i = 0; i < bits; i++)
        if (i == ADDRESS_BITS || ((address->s6_addr[i / 8] ^ base.s6_addr[i / 8]) & (0x80 >> i % 8)))
            return false;
    return true;
}

/* A name covers those under it, and itself too unless it starts with "." or "*.". */
static bool is_in_domain(rego_arena *arena, rego_text host, rego_text domain)
{
    bool only_under = text_take_prefix(&domain, TEXT("*.")) || text_take_prefix(&domain, TEXT("."));
    return text_ends_with(host, text_of(arena_format(arena, ".%.*s", TEXT_ARGUMENTS(domain)))) ||
           (!only_under && text_equal(host, domain));
}

static bool is_covered_by(rego_arena *arena, server_address server, rego_text entry)
{
    if (text_is(entry, "*"))
        return true;
    struct in6_addr address;
    rego_text port = text_of(arena_format(arena, ":%s", server.port));
    if (!read_address(arena, entry, &address) && text_ends_with(entry, port))
        entry.length -= port.length;
    rego_text host = text_lower(arena, text_of(server.host));
    return read_address(arena, host, &address) ? is_in_network(arena, &address, entry)
                                               : is_in_domain(arena, host, entry);
}

static const char *from_environment(const char *upper_case, const char *lower_case)
{
    const char *value = getenv(upper_case);
    value = value && *value ? value : getenv(lower_case);
    return value ? value : "";
}

static bool goes_direct(rego_arena *arena, server_address server)
{
    char *rest = text_to_string(arena, text_lower(arena, text_of(from_environment("NO_PROXY", "no_proxy"))));
    for (const char *entry = strsep(&rest, ", \t"); entry; entry = strsep(&rest, ", \t"))
        if (*entry && is_covered_by(arena, server, text_of(entry)))
            return true;
    return address_is_loopback(arena, server);
}

/* With kubectl a SOCKS proxy resolves the name, and an HTTP one is on port 80 unless it says otherwise. */
static const char *spell_for_libcurl(rego_arena *arena, rego_text url)
{
    if (text_take_prefix(&url, TEXT("socks5://")))
        return arena_format(arena, "socks5h://%.*s", TEXT_ARGUMENTS(url));
    if (!text_take_prefix(&url, TEXT("http://")) && (!url.length || text_contains(url, "://")))
        return text_to_string(arena, url);
    url.length = size_min(text_find(url, TEXT("/"), 0), url.length);
    const char *authority = text_to_string(arena, url);
    const char *colon = strrchr(authority, ':');
    bool has_port = colon && !strpbrk(colon, "@]");
    return arena_format(arena, "http://%s%s", authority, has_port ? "" : ":80");
}

const char *proxy_choose(rego_arena *arena, server_address server, const char *configured)
{
    if (configured)
        return spell_for_libcurl(arena, text_of(configured));
    if (goes_direct(arena, server))
        return "";
    return spell_for_libcurl(arena, text_of(strcmp(server.scheme, "https") == 0
                                                ? from_environment("HTTPS_PROXY", "https_proxy")
                                                : from_environment("HTTP_PROXY", "http_proxy")));
}
