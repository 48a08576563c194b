/* Signed JSON Web Tokens (RFC 7519): reading them, and checking their signatures and claims. */
#include "rego/base/calendar.h"
#include "rego/builtins/jwt_keys.h"
#include "rego/builtins/shared.h"
#include "rego/formats/json.h"
#include "rego/library/ascii.h"
#include "rego/value/number.h"
#include "rego/value/render.h"

#include <math.h>
#include <strings.h>

/* The functions here that take the call and return a bool record an error where they return false. */

typedef struct {
    rego_text encoded_header;
    rego_text encoded_payload;
    rego_text signed_part;
    rego_text signature;
    rego_value header;
} jwt_token;

/* Makes the undefined value of builtin_error() into that false. */
static bool refuse(rego_value error)
{
    return value_is_defined(error);
}

static bool decode_section(builtin_call *call, const char *name, rego_text encoded, rego_text *decoded)
{
    rego_value bytes = encodings_from_base64url(call, encoded);
    *decoded = value_text(bytes);
    return value_is_defined(bytes) ||
           refuse(builtin_error(call, "JWT %s had invalid encoding: %s", name, call->error_message));
}

static bool parse_object(builtin_call *call, const char *name, rego_text json, rego_value *object)
{
    return (json_decode(call->arena, json, object, NULL) && object->kind == VALUE_OBJECT) ||
           refuse(builtin_error(call, "JWT %s is not a JSON object", name));
}

/* Leaves the header undecoded. */
static bool split_token(builtin_call *call, rego_text text, jwt_token *token)
{
    budget_tick(text.length);
    size_t sections = 1;
    for (size_t i = 0; i < text.length; i++)
        sections += text.bytes[i] == '.';
    if (sections != 3)
        return refuse(builtin_error(call, "encoded JWT must have 3 sections, found %zu", sections));
    token->signed_part = text_slice(text, 0, ascii_find_last(text, '.'));
    token->encoded_header = ascii_cut(&text, '.');
    token->encoded_payload = ascii_cut(&text, '.');
    return decode_section(call, "signature", text, &token->signature);
}

static bool read_token(builtin_call *call, rego_text text, jwt_token *token)
{
    rego_text json;
    if (!split_token(call, text, token) || !decode_section(call, "header", token->encoded_header, &json) ||
        !parse_object(call, "header", json, &token->header))
        return false;
    return !value_is_defined(value_field(token->header, "enc")) ||
           refuse(builtin_error(call, "JWT is a JWE object, which is not supported"));
}

static rego_text header_text(const jwt_token *token, const char *name)
{
    return value_text(value_field(token->header, name));
}

static rego_value triple(rego_arena *arena, rego_value first, rego_value second, rego_value third)
{
    const rego_value items[] = {first, second, third};
    return value_array(arena_copy(arena, items, COUNT_OF(items), sizeof *items), COUNT_OF(items));
}

static rego_text trim_quotes(rego_text text)
{
    while (ascii_accept(&text, "\"") || ascii_accept(&text, "'"))
        continue;
    while (text_ends_with(text, TEXT("\"")) || text_ends_with(text, TEXT("'")))
        text.length--;
    return text;
}

/* A token may hold another, which is shorter, as its payload. The innermost one counts. */
static rego_value builtin_decode(builtin_call *call, const rego_value *operands)
{
    jwt_token token;
    rego_text payload = value_text(operands[0]);
    for (;; payload = trim_quotes(payload)) {
        if (!read_token(call, payload, &token) ||
            !decode_section(call, "payload", token.encoded_payload, &payload))
            return value_undefined();
        if (!text_is(header_text(&token, "cty"), "JWT"))
            break;
    }
    rego_value claims;
    if (!parse_object(call, "payload", payload, &claims))
        return value_undefined();
    return triple(call->arena, token.header, claims, encodings_to_hex(call->arena, token.signature));
}

/* Signatures. */

static const char *const text_parameters[] = {"alg", "kid", "typ", "cty"};

static bool check_header(builtin_call *call, rego_value header)
{
    for (size_t i = 0; i < COUNT_OF(text_parameters); i++) {
        rego_value parameter = value_field(header, text_parameters[i]);
        if (value_is_defined(parameter) && parameter.kind != VALUE_STRING)
            return refuse(builtin_error(call, "%s: must be a string", text_parameters[i]));
    }
    rego_value critical = value_field(header, "crit");
    bool well_formed = !value_is_defined(critical) || (critical.kind == VALUE_ARRAY && critical.length);
    for (size_t i = 0; well_formed && i < value_count(critical); i++)
        well_formed = critical.items[i].kind == VALUE_STRING;
    return well_formed || refuse(builtin_error(call, "crit: must be a nonempty list of strings"));
}

/* The key whose id the token gives, or NULL. */
static const jwt_key *named_key(const jwt_keys *keys, const jwt_token *token)
{
    rego_text id = header_text(token, "kid");
    VECTOR_EACH(key, &keys->list)
        if (id.length && text_equal(key->id, id))
            return key;
    return NULL;
}

/* If the token names a key, no other is tried. In OPA only decode_verify takes private keys. */
static bool is_signed_by(rego_arena *arena, const jwt_token *token, const jwt_keys *keys,
                         const jwt_algorithm *algorithm, bool takes_private_keys)
{
    const jwt_key *named = named_key(keys, token);
    VECTOR_EACH(key, &keys->list) {
        bool eligible = named
                            ? key == named
                            : !key->algorithm.length || text_equal(key->algorithm, header_text(token, "alg"));
        if (eligible && (takes_private_keys || !key->came_with_private_half) &&
            jwt_signature_holds(arena, key, algorithm, token->signed_part, token->signature))
            return true;
    }
    return false;
}

static const void *prepare_keys(rego_arena *arena, rego_value operand)
{
    return jwt_read_keys(arena, value_text(operand));
}

static const builtin_preparer keys_preparer = {1, prepare_keys};

static rego_value verify_as(builtin_call *call, const rego_value *operands, const char *name)
{
    const jwt_algorithm *algorithm = jwt_find_algorithm(text_of(name));
    jwt_token token;
    if (algorithm->scheme == SCHEME_HMAC) {
        if (!split_token(call, value_text(operands[0]), &token))
            return value_undefined();
        jwt_key key = {.secret = value_text(operands[1])};
        return value_boolean(
            jwt_signature_holds(call->arena, &key, algorithm, token.signed_part, token.signature));
    }
    const jwt_keys *keys = call->prepared;
    if (!read_token(call, value_text(operands[0]), &token) || !check_header(call, token.header))
        return value_undefined();
    if (keys->problem)
        return builtin_error(call, "%s", keys->problem);
    return value_boolean(is_signed_by(call->arena, &token, keys, algorithm, false));
}

#define VERIFY_BUILTIN(function, algorithm)                                    \
    static rego_value function(builtin_call *call, const rego_value *operands) \
    {                                                                          \
        return verify_as(call, operands, algorithm);                           \
    }

VERIFY_BUILTIN(verify_eddsa, "EdDSA")
VERIFY_BUILTIN(verify_es256, "ES256")
VERIFY_BUILTIN(verify_es384, "ES384")
VERIFY_BUILTIN(verify_es512, "ES512")
VERIFY_BUILTIN(verify_hs256, "HS256")
VERIFY_BUILTIN(verify_hs384, "HS384")
VERIFY_BUILTIN(verify_hs512, "HS512")
VERIFY_BUILTIN(verify_ps256, "PS256")
VERIFY_BUILTIN(verify_ps384, "PS384")
VERIFY_BUILTIN(verify_ps512, "PS512")
VERIFY_BUILTIN(verify_rs256, "RS256")
VERIFY_BUILTIN(verify_rs384, "RS384")
VERIFY_BUILTIN(verify_rs512, "RS512")

/* Claims. */

static bool check_constraints(builtin_call *call, rego_value constraints)
{
    static const char *const names[] = {"alg", "aud", "cert", "iss", "secret", "time"};
    for (size_t i = 0; i < constraints.length; i++) {
        rego_member member = constraints.members[i];
        size_t known = 0;
        while (known < COUNT_OF(names) && !value_is_text(member.key, names[known]))
            known++;
        if (known == COUNT_OF(names))
            return refuse(builtin_error(call, "unknown token validation constraint: %s",
                                        render_to_text(call->arena, member.key).bytes));
        value_kind wanted = value_is_text(member.key, "time") ? VALUE_NUMBER : VALUE_STRING;
        if (member.value.kind != wanted)
            return refuse(
                builtin_error(call, "%s constraint: must be a %s", names[known], value_kind_name(wanted)));
    }
    return true;
}

/* In seconds, as a token's own times are. */
static rego_value time_to_check(builtin_call *call, rego_value constraints)
{
    rego_value given = value_field(constraints, "time");
    calendar_instant now = calendar_now();
    double seconds = (double)now.seconds + now.nanoseconds / (double)NANOSECONDS_PER_SECOND;
    if (value_is_defined(given))
        seconds = number_to_double(call->arena, given) / (double)NANOSECONDS_PER_SECOND;
    if (seconds < 0 || isinf(seconds))
        return builtin_error(call, "token time constraint: must be finite and not negative");
    rego_buffer digits = {.arena = call->arena};
    render_double(&digits, seconds);
    return number_parse(buffer_text(&digits));
}

/* NULL after an error. */
static const jwt_keys *constraint_keys(builtin_call *call, rego_value constraints)
{
    rego_value certificate = value_field(constraints, "cert");
    rego_text secret = value_text(value_field(constraints, "secret"));
    if (value_is_defined(certificate) == (secret.length > 0)) {
        (void)builtin_error(call, "%s", secret.length ? "duplicate key constraints" : "no key constraint");
        return NULL;
    }
    if (secret.length) {
        jwt_keys *keys = ARENA_NEW(call->arena, jwt_keys);
        VECTOR_PUSH(call->arena, &keys->list, (jwt_key){.secret = secret});
        return keys;
    }
    const jwt_keys *keys = jwt_read_keys(call->arena, value_text(certificate));
    if (keys->problem)
        (void)builtin_error(call, "%s", keys->problem);
    return keys->problem ? NULL : keys;
}

/* True if the header has a parameter that it says must be understood, and that is not. */
static bool has_unknown_critical_parameter(rego_value header)
{
    rego_value critical = value_field(header, "crit");
    budget_tick(value_count(critical));
    for (size_t i = 0; i < value_count(critical); i++) {
        bool known = value_is_text(critical.items[i], "crit");
        for (size_t k = 0; k < COUNT_OF(text_parameters); k++)
            known = known || value_is_text(critical.items[i], text_parameters[k]);
        if (!known && value_is_defined(value_get(header, critical.items[i])))
            return true;
    }
    return false;
}

static bool is_properly_signed(rego_arena *arena, const jwt_token *token, const jwt_keys *keys,
                               rego_value constraints)
{
    const jwt_algorithm *algorithm = jwt_find_algorithm(header_text(token, "alg"));
    rego_text wanted = value_text(value_field(constraints, "alg"));
    return algorithm && (!wanted.length || text_is(wanted, algorithm->name)) &&
           !has_unknown_critical_parameter(token->header) &&
           is_signed_by(arena, token, keys, algorithm, true);
}

static bool is_for_audience(rego_value audience, rego_value wanted)
{
    if (!value_is_defined(audience))
        return !wanted.length;
    for (size_t i = 0; audience.kind == VALUE_ARRAY && i < audience.length; i++)
        if (value_equal(audience.items[i], wanted))
            return true;
    return value_equal(audience, wanted);
}

/* The judges give true, false, or an error. */
static rego_value judge_claims(builtin_call *call, rego_value claims, rego_value constraints, rego_value now)
{
    rego_text issuer = value_text(value_field(constraints, "iss"));
    if (issuer.length && !text_equal(value_text(value_field(claims, "iss")), issuer))
        return value_boolean(false);
    if (!is_for_audience(value_field(claims, "aud"),
                         value_string(value_text(value_field(constraints, "aud")))))
        return value_boolean(false);
    static const struct {
        const char *name;
        bool must_be_later;
    } limits[] = {{"exp", true}, {"nbf", false}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        rego_value limit = value_field(claims, limits[i].name);
        if (!value_is_defined(limit))
            continue;
        if (limit.kind != VALUE_NUMBER)
            return builtin_error(call, "%s value must be a number", limits[i].name);
        if ((number_compare(limit, now) > 0) != limits[i].must_be_later)
            return value_boolean(false);
    }
    return value_boolean(true);
}

static bool holds_another_token(const jwt_token *token)
{
    rego_text type = header_text(token, "cty");
    return type.length == 3 && strncasecmp(type.bytes, "JWT", type.length) == 0;
}

/* Every token of a nest must be signed; the claims are the innermost one's. */
static rego_value judge_token(builtin_call *call, rego_text text, rego_value constraints, jwt_token *token,
                              rego_value *claims)
{
    const jwt_keys *keys = check_constraints(call, constraints) ? constraint_keys(call, constraints) : NULL;
    rego_value now = keys ? time_to_check(call, constraints) : value_undefined();
    if (!value_is_defined(now))
        return now;
    do {
        if (!read_token(call, text, token) || !check_header(call, token->header))
            return value_undefined();
        if (!is_properly_signed(call->arena, token, keys, constraints))
            return value_boolean(false);
        if (!decode_section(call, "payload", token->encoded_payload, &text))
            return value_undefined();
    } while (holds_another_token(token));
    return parse_object(call, "payload", text, claims) ? judge_claims(call, *claims, constraints, now)
                                                       : value_undefined();
}

static rego_value builtin_decode_verify(builtin_call *call, const rego_value *operands)
{
    jwt_token token = {0};
    rego_value claims = value_undefined();
    rego_value verdict = judge_token(call, value_text(operands[0]), operands[1], &token, &claims);
    if (value_is_false(verdict))
        return triple(call->arena, verdict, value_empty(VALUE_OBJECT), value_empty(VALUE_OBJECT));
    return value_is_true(verdict) ? triple(call->arena, verdict, token.header, claims) : verdict;
}

static const rego_builtin rows[] = {
    {"io.jwt.decode", 1, {T_STRING}, T_ARRAY, BUILTIN_PURE, builtin_decode, NULL},
    {"io.jwt.decode_verify", 2, {T_STRING, T_OBJECT}, T_ARRAY, BUILTIN_VARIES, builtin_decode_verify, NULL},
    {"io.jwt.verify_eddsa", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_eddsa, &keys_preparer},
    {"io.jwt.verify_es256", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_es256, &keys_preparer},
    {"io.jwt.verify_es384", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_es384, &keys_preparer},
    {"io.jwt.verify_es512", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_es512, &keys_preparer},
    {"io.jwt.verify_hs256", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_hs256, NULL},
    {"io.jwt.verify_hs384", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_hs384, NULL},
    {"io.jwt.verify_hs512", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_hs512, NULL},
    {"io.jwt.verify_ps256", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_ps256, &keys_preparer},
    {"io.jwt.verify_ps384", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_ps384, &keys_preparer},
    {"io.jwt.verify_ps512", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_ps512, &keys_preparer},
    {"io.jwt.verify_rs256", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_rs256, &keys_preparer},
    {"io.jwt.verify_rs384", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_rs384, &keys_preparer},
    {"io.jwt.verify_rs512", 2, {T_STRING, T_STRING}, T_BOOLEAN, BUILTIN_PURE, verify_rs512, &keys_preparer},
};

const builtin_family jwt_builtins = BUILTIN_FAMILY("JSON Web Tokens", rows);
