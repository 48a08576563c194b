/* Named formats. A complaint has Kubernetes' words, since policies put them in their messages. */
#include "engine/cel/library.h"
#include "engine/object/selector.h"
#include "rego/library/ascii.h"
#include "rego/library/url.h"

typedef struct {
    rego_arena *arena;
    const char *context; /* Goes before each complaint. */
    value_vector list;
} complaints;

static void complain_if(complaints *found, bool is_wrong, const char *text)
{
    if (is_wrong)
        VECTOR_PUSH(found->arena, &found->list,
                    value_string(text_of(arena_format(found->arena, "%s%s", found->context, text))));
}

#define LABEL_PATTERN "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
#define NAME_PATTERN "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
#define NAME_RULE                                                                                       \
    "consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric " \
    "character"
#define NAME_EXAMPLES \
    " (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is '" NAME_PATTERN "')"
#define TOO_LONG(limit) "must be no more than " #limit " characters"

static bool is_dns_label(rego_text text)
{
    return is_dns_subdomain(text) && !ascii_contains(text, '.');
}

static void check_label(complaints *found, rego_text text)
{
    complain_if(found, text.length > 63, TOO_LONG(63));
    complain_if(
        found, !is_dns_label(text),
        is_dns_subdomain(text)
            ? "must not contain dots"
            : "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and "
              "must "
              "start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for "
              "validation is '" LABEL_PATTERN "')");
}

static void check_subdomain(complaints *found, rego_text text)
{
    complain_if(found, text.length > 253, TOO_LONG(253));
    complain_if(
        found, !is_dns_subdomain(text),
        "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and "
        "must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is "
        "'" LABEL_PATTERN "(\\." LABEL_PATTERN ")*')");
}

static void check_lettered_label(complaints *found, rego_text text)
{
    complain_if(found, text.length > 63, TOO_LONG(63));
    complain_if(
        found, !is_dns_label(text) || !ascii_is_letter(text.bytes[0]),
        "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
        "alphabetic "
        "character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for "
        "validation is '[a-z]([-a-z0-9]*[a-z0-9])?')");
}

static void check_qualified_name(complaints *found, rego_text text)
{
    if (ascii_contains(text, '/')) {
        rego_text prefix = ascii_cut(&text, '/');
        if (ascii_contains(text, '/')) {
            complain_if(found, true,
                        "a qualified name must " NAME_RULE NAME_EXAMPLES
                        " with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')");
            return;
        }
        found->context = "prefix part ";
        complain_if(found, !prefix.length, "must be non-empty");
        if (prefix.length)
            check_subdomain(found, prefix);
    }
    found->context = "name part ";
    complain_if(found, !text.length, "must be non-empty");
    complain_if(found, text.length > 63, TOO_LONG(63));
    complain_if(found, !text.length || !has_label_spelling(text), "must " NAME_RULE NAME_EXAMPLES);
}

static void check_label_value(complaints *found, rego_text text)
{
    complain_if(found, text.length > 63, TOO_LONG(63));
    complain_if(found, !has_label_spelling(text),
                "a valid label must be an empty string or " NAME_RULE
                " (e.g. 'MyValue',  or 'my_value',  or '12345', regex used for validation is '(" NAME_PATTERN
                ")?')");
}

static void check_uri(complaints *found, rego_text text)
{
    const char *problem = url_parse_request(found->arena, text, &(url_parts){0});
    if (problem)
        complain_if(found, true,
                    arena_format(found->arena, "parse %s: %s", ascii_quote(found->arena, text), problem));
}

static void check_uuid(complaints *found, rego_text text)
{
    static const size_t lengths[] = {8, 4, 4, 4, 12};
    bool is_valid = true;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (i)
            ascii_accept(&text, "-");
        is_valid &= text_span(ascii_take(&text, lengths[i]), 0, "0123456789abcdefABCDEF") == lengths[i];
    }
    complain_if(found, !is_valid || text.length, "does not match the UUID format");
}

static void check_base64(complaints *found, rego_text text)
{
    complain_if(found,
                !text.length || !ascii_all_word_or(text, "+/=") ||
                    !base64_decode(&(rego_buffer){.arena = found->arena}, BASE64_STANDARD, text, NULL),
                "invalid base64");
}

static bool is_date(rego_arena *arena, rego_text text)
{
    return text.length == strlen("2006-01-02") &&
           rfc3339_parse(text_of(arena_format(arena, "%.10sT00:00:00Z", text.bytes)), &(calendar_instant){0});
}

static void check_date(complaints *found, rego_text text)
{
    complain_if(found, !is_date(found->arena, text), "invalid date");
}

/* Looser than RFC 3339: any case, any character before the fraction, and any two digits in the offset. */
static void check_date_and_time(complaints *found, rego_text text)
{
    const rego_pattern *clock = pattern_compile(
        found->arena, TEXT("^([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})$"));
    text = text_lower(found->arena, text);
    bool has_date = is_date(found->arena, ascii_cut(&text, 't'));
    complain_if(found, !has_date || !pattern_matches(found->arena, clock, ascii_cut(&text, 't')),
                "invalid datetime");
}

typedef struct {
    cel_opaque opaque;
    void (*check)(complaints *found, rego_text text);
    size_t pattern_size; /* That Kubernetes charges for. */
    bool is_prefix;      /* A generated name will follow, so it may end in "-". */
} named_format;

#define FORMATS(FORMAT)                                          \
    FORMAT("dns1123Label", check_label, 30, false)               \
    FORMAT("dns1123Subdomain", check_subdomain, 60, false)       \
    FORMAT("dns1035Label", check_lettered_label, 30, false)      \
    FORMAT("dns1123LabelPrefix", check_label, 30, true)          \
    FORMAT("dns1123SubdomainPrefix", check_subdomain, 60, true)  \
    FORMAT("dns1035LabelPrefix", check_lettered_label, 30, true) \
    FORMAT("qualifiedName", check_qualified_name, 60, false)     \
    FORMAT("labelValue", check_label_value, 40, false)           \
    FORMAT("uri", check_uri, 1103, false)                        \
    FORMAT("uuid", check_uuid, 70, false)                        \
    FORMAT("byte", check_base64, 84, false)                      \
    FORMAT("date", check_date, 71, false)                        \
    FORMAT("datetime", check_date_and_time, 71, false)

#define FORMAT_ROW(name, ...) {{{name, sizeof(name) - 1}, {name, sizeof(name) - 1}, false}, __VA_ARGS__},
static const named_format formats[] = {FORMATS(FORMAT_ROW)};

/* Undefined if there is none. */
static rego_value find_format(rego_text name)
{
    for (const named_format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (text_equal(format->opaque.spelling, name))
            return (rego_value){.kind = CEL_FORMAT, .bytes = (const char *)format};
    return value_undefined();
}

static rego_value format_named(const cel_call *call, const rego_value *operands)
{
    rego_value format = find_format(cel_text(operands[0]));
    return value_is_defined(format) ? cel_some(call->arena, format) : cel_none();
}

static rego_value own_format(const cel_call *call, const rego_value *operands)
{
    (void)operands;
    return find_format(text_slice(call->node->name, strlen("format."), call->node->name.length));
}

static rego_value validate(const cel_call *call, const rego_value *operands)
{
    const named_format *format = cel_unbox(operands[0]);
    rego_text text = cel_text(operands[1]);
    budget_tick(text.length);
    if (format->is_prefix && text.length > 1 && text_ends_with(text, TEXT("-"))) {
        char *masked = text_to_string(call->arena, text);
        masked[--text.length - 1] = 'a';
        text.bytes = masked;
    }
    complaints found = {.arena = call->arena, .context = ""};
    format->check(&found, text);
    return found.list.count ? cel_some(call->arena, value_array(found.list.items, found.list.count))
                            : cel_none();
}

static uint64_t price_validate(const rego_value *operands, rego_value result)
{
    (void)result;
    const named_format *format = cel_unbox(operands[0]);
    return operands[0].kind == CEL_FORMAT ? price_of_matching(operands[1], format->pattern_size) : 1;
}

#define FORMAT_FUNCTION(name, ...) OVERLOAD("format." name, own_format, NULL, 0, TYPE(FORMAT), NULL),

const cel_overload library_formats[] = {
    OVERLOAD("format.named", format_named, NULL, 0, TYPE_OF(OPTIONAL, TYPE(FORMAT)), TYPE(STRING)),
    METHOD("validate", validate, price_validate, 0, TYPE_OF(OPTIONAL, TYPE_OF(LIST, TYPE(STRING))),
           TYPE(FORMAT), TYPE(STRING)),
    FORMATS(FORMAT_FUNCTION){0},
};
