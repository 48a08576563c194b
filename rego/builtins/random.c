/* Random numbers and UUIDs. The evaluator repeats a draw for equal operands: see BUILTIN_VARIES. */
#include "rego/base/base64.h"
#include "rego/builtins/builtin.h"
#include "rego/library/ascii.h"

#include <openssl/rand.h>
#include <strings.h>

enum { UUID_BYTES = 16, UUID_LENGTH = 36 };

/* Versions 1 and 2 count ticks of 100 ns from 1582. */
#define UUID_TICKS_BEFORE_1970 UINT64_C(122192928000000000)

static bool draw(builtin_call *call, void *bytes, int count)
{
    if (RAND_bytes(bytes, count) == 1)
        return true;
    (void)builtin_error(call, "the system gave no random numbers");
    return false;
}

static rego_value builtin_rand_intn(builtin_call *call, const rego_value *operands)
{
    int64_t bound;
    if (!builtin_integer_operand(call, operands, 1, &bound))
        return value_undefined();
    uint64_t limit = bound < 0 ? 0 - (uint64_t)bound : (uint64_t)bound;
    if (!limit)
        return value_integer(0);
    unsigned __int128 wide; /* So wide that the remainder has no bias to speak of. */
    return draw(call, &wide, sizeof wide) ? value_integer((int64_t)(wide % limit)) : value_undefined();
}

static bool dash_comes_before(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

static rego_value builtin_uuid_rfc4122(builtin_call *call, const rego_value *operands)
{
    (void)operands;
    unsigned char bytes[UUID_BYTES];
    if (!draw(call, bytes, sizeof bytes))
        return value_undefined();
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* Version 4. */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* The RFC's variant. */
    rego_buffer out = {.arena = call->arena};
    for (size_t i = 0; i < sizeof bytes; i++)
        buffer_format(&out, "%s%02x", dash_comes_before(i) ? "-" : "", bytes[i]);
    return value_string(buffer_text(&out));
}

/* With or without dashes; with them, also after "urn:uuid:", or between any two bytes such as braces. */
static bool parse_uuid(rego_text text, unsigned char *bytes)
{
    static const char urn[] = "urn:uuid:";
    if (text.length == UUID_LENGTH + strlen(urn) && strncasecmp(text.bytes, urn, strlen(urn)) == 0)
        ascii_take(&text, strlen(urn));
    else if (text.length == UUID_LENGTH + 2)
        text = text_slice(text, 1, text.length - 1);
    bool dashed = text.length == UUID_LENGTH;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (dashed && dash_comes_before(i) && !ascii_accept(&text, "-"))
            return false;
        int byte = hex_pair_value(ascii_take(&text, 2), 0);
        if (byte < 0)
            return false;
        bytes[i] = (unsigned char)byte;
    }
    return !text.length;
}

static uint64_t big_endian(const unsigned char *bytes, size_t count)
{
    uint64_t integer = 0;
    for (size_t i = 0; i < count; i++)
        integer = integer << 8 | bytes[i];
    return integer;
}

static void set_integer(rego_arena *arena, rego_value *object, const char *key, uint64_t integer)
{
    *object = value_with(arena, *object, value_string(text_of(key)), value_integer((int64_t)integer));
}

static void set_string(rego_arena *arena, rego_value *object, const char *key, const char *string)
{
    *object = value_with(arena, *object, value_string(text_of(key)), value_string(text_of(string)));
}

static void describe_time_based(rego_arena *arena, rego_value *object, const unsigned char *bytes)
{
    static const char *const address_kinds[] = {"global:unicast", "global:multicast", "local:unicast",
                                                "local:multicast"};
    uint64_t ticks =
        (big_endian(bytes + 6, 2) & 0xFFF) << 48 | big_endian(bytes + 4, 2) << 32 | big_endian(bytes, 4);
    set_integer(arena, object, "time", (ticks - UUID_TICKS_BEFORE_1970) * 100); /* It wraps, as in OPA. */
    set_integer(arena, object, "clocksequence", big_endian(bytes + 8, 2) & 0x3FFF);
    set_string(arena, object, "macvariables", address_kinds[bytes[10] & 3]);
    set_string(arena, object, "nodeid",
               arena_format(arena, "%02x-%02x-%02x-%02x-%02x-%02x", bytes[10], bytes[11], bytes[12],
                            bytes[13], bytes[14], bytes[15]));
}

static rego_value builtin_uuid_parse(builtin_call *call, const rego_value *operands)
{
    static const char *const variants[] = {"Reserved", "Reserved", "Reserved",  "Reserved",
                                           "RFC4122",  "RFC4122",  "Microsoft", "Future"};
    static const char *const domains[] = {"Person", "Group", "Org"};
    rego_arena *arena = call->arena;
    unsigned char bytes[UUID_BYTES];
    if (!parse_uuid(value_text(operands[0]), bytes))
        return value_undefined();
    rego_value object = value_empty(VALUE_OBJECT);
    unsigned version = bytes[6] >> 4;
    set_integer(arena, &object, "version", version);
    set_string(arena, &object, "variant", variants[bytes[8] >> 5]);
    if (version == 1 || version == 2)
        describe_time_based(arena, &object, bytes);
    if (version == 2) {
        set_integer(arena, &object, "id", big_endian(bytes, 4));
        set_string(arena, &object, "domain",
                   bytes[9] < COUNT_OF(domains) ? domains[bytes[9]]
                                                : arena_format(arena, "Domain%d", bytes[9]));
    }
    return object;
}

static const rego_builtin rows[] = {
    {"rand.intn", 2, {T_STRING, T_NUMBER}, T_NUMBER, BUILTIN_VARIES, builtin_rand_intn, NULL},
    {"uuid.parse", 1, {T_STRING}, T_OBJECT, BUILTIN_PURE, builtin_uuid_parse, NULL},
    {"uuid.rfc4122",
     1,
     {T_STRING},
     T_STRING,
     BUILTIN_VARIES | BUILTIN_CHECKS_OPERANDS,
     builtin_uuid_rfc4122,
     NULL},
};

const builtin_family random_builtins = BUILTIN_FAMILY("Random numbers and UUIDs", rows);
