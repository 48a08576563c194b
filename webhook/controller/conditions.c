#include "webhook/controller/conditions.h"

#include "webhook/controller/regions.h"

enum { EXPRESSION_LIMIT = 90000 }; /* CEL's parser stops at 100,000 characters. */

#define IS_NAMESPACE "(request.kind.group == \"\" && request.kind.kind == \"Namespace\")"
#define LABELS_OF(object) \
    "(has(" object ".metadata) && has(" object ".metadata.labels) ? " object ".metadata.labels : {})"

/* CEL has no variables here, but `exists` over a list binds one. `ns` is the name that a match tests: a
 * Namespace's own, and empty for other cluster-scoped objects. `labels` is the new object's, then the old. */
#define BIND_NS                                                                       \
    "[" IS_NAMESPACE " ? dyn((object != null ? object : oldObject).metadata.name) : " \
    "dyn(has(request.namespace) ? request.namespace : \"\")].exists(ns, "
#define BIND_LABELS "[object, oldObject].filter(o, o != null).map(o, " LABELS_OF("o") ").exists(labels, "

/* What a cluster writes in order to keep its nodes, elect its leaders and let people in. */
#define IS_VITAL                                                                                          \
    "(request.kind.group in [\"authentication.k8s.io\", \"authorization.k8s.io\"] || "                    \
    "request.kind.group + \"/\" + request.kind.kind in [\"/Event\", \"/Node\", \"events.k8s.io/Event\", " \
    "\"coordination.k8s.io/Lease\", \"storage.k8s.io/CSINode\", "                                         \
    "\"certificates.k8s.io/CertificateSigningRequest\"])"
#define IS_POLICY "request.kind.group.endsWith(\".gatekeeper.sh\")"

rego_text condition_not_from(rego_arena *arena, const char *user)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, "!has(request.userInfo.username) || request.userInfo.username != ");
    json_write_string(&out, text_of(user), false); /* A JSON string is a CEL string. */
    return buffer_text(&out);
}

rego_text condition_has_namespace(void)
{
    return TEXT(IS_NAMESPACE " || (has(request.namespace) && request.namespace != \"\")");
}

rego_text condition_gains_ignore_label(void)
{
    return TEXT("\"" IGNORE_LABEL "\" in " LABELS_OF("object") " && (oldObject == null || !(\"" IGNORE_LABEL
                                                               "\" in " LABELS_OF("oldObject") "))");
}

static void write_list(rego_buffer *out, const text_vector *texts)
{
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < texts->count; i++) {
        buffer_append_string(out, i ? ", " : "");
        json_write_string(out, texts->items[i], false);
    }
    buffer_append_byte(out, ']');
}

/* An empty list allows anything. */
static void and_among(rego_buffer *out, const char *field, const text_vector *allowed)
{
    if (!allowed->count)
        return;
    buffer_format(out, " && %s in ", field);
    write_list(out, allowed);
}

static void write_globs(rego_buffer *out, const text_vector *globs)
{
    text_vector names = {0};
    buffer_append_byte(out, '(');
    VECTOR_EACH(glob, globs) {
        bool open_start = text_starts_with(*glob, TEXT("*"));
        rego_text rest = text_slice(*glob, open_start, glob->length);
        bool open_end = text_ends_with(rest, TEXT("*"));
        if (!open_start && !open_end) {
            VECTOR_PUSH(out->arena, &names, *glob);
            continue;
        }
        buffer_format(out, "ns.%s(", !open_start ? "startsWith" : open_end ? "contains" : "endsWith");
        json_write_string(out, text_slice(rest, 0, rest.length - open_end), false);
        buffer_append_string(out, ") || ");
    }
    buffer_append_string(out, "ns in ");
    write_list(out, &names);
    buffer_append_byte(out, ')');
}

static void and_selector(rego_buffer *out, const match_selector *selector)
{
    VECTOR_EACH(term, &selector->terms) {
        bool negated = term->test == SELECT_NOT_IN || term->test == SELECT_DOES_NOT_EXIST;
        buffer_append_string(out, negated ? " && !(" : " && (");
        json_write_string(out, term->key, false);
        buffer_append_string(out, " in labels");
        if (term->test == SELECT_IN || term->test == SELECT_NOT_IN) {
            buffer_append_string(out, " && labels[");
            json_write_string(out, term->key, false);
            buffer_append_string(out, "] in ");
            write_list(out, &term->values);
        }
        buffer_append_byte(out, ')');
    }
}

/* The API server tries a Namespace's new labels only, where a constraint tries the old ones too. */
static void and_namespace_selector(rego_buffer *out, const match_selector *selector,
                                   const match_selector *region)
{
    if (!selector->terms.count)
        return;
    buffer_append_string(out, " && (" IS_NAMESPACE " ? true");
    and_selector(out, selector);
    buffer_append_string(out, region_is_within(region, selector) ? " : true)" : " : ns == \"\")");
}

static void and_match(rego_buffer *out, const admission_route *route, const match_selector *region)
{
    const policy_match *match = route->match;
    if (match->namespaces.count) {
        buffer_append_string(out, " && (ns == \"\" || ");
        write_globs(out, &match->namespaces);
        buffer_append_byte(out, ')');
    }
    if (match->excluded_namespaces.count) {
        buffer_append_string(out, " && (ns == \"\" || !");
        write_globs(out, &match->excluded_namespaces);
        buffer_append_byte(out, ')');
    }
    and_namespace_selector(out, &match->namespace_labels, region);
    if (route->implied)
        return; /* What it expands to has labels of its own. */
    if (match->scope != SCOPE_ANY)
        buffer_format(out, " && %s(ns == \"\" || " IS_NAMESPACE ")",
                      match->scope == SCOPE_CLUSTER ? "" : "!");
    and_selector(out, &match->labels);
}

/* A wildcard does not reach what the cluster needs in order to recover; a constraint that names it does. */
static void and_not_vital(rego_buffer *out, const match_kinds *types)
{
    if (!types->kinds.count)
        buffer_append_string(out, types->groups.count ? " && !vital" : " && !vital && !" IS_POLICY);
}

typedef enum { DETAIL_KINDS, DETAIL_CLOSED_KINDS, DETAIL_CLOSED_MATCH } route_detail;

static void write_routes(rego_buffer *out, const route_vector *routes, route_detail detail,
                         const match_selector *region)
{
    rego_table written = {.arena = out->arena};
    VECTOR_EACH(route, routes) {
        rego_buffer clause = {.arena = out->arena};
        text_vector operations = routes_operation_names(out->arena, route->operations);
        buffer_append_string(&clause, "request.operation in ");
        write_list(&clause, &operations);
        and_among(&clause, "request.kind.group", &route->types.groups);
        and_among(&clause, "request.kind.kind", &route->types.kinds);
        if (detail != DETAIL_KINDS)
            and_not_vital(&clause, &route->types);
        if (detail == DETAIL_CLOSED_MATCH)
            and_match(&clause, route, region);
        if (table_get(&written, buffer_text(&clause)))
            continue;
        buffer_format(out, "%s(%.*s)", written.count ? " ||\n" : "", TEXT_ARGUMENTS(buffer_text(&clause)));
        *table_slot(&written, buffer_text(&clause)) = out;
    }
}

rego_text condition_on_route(rego_arena *arena, const route_vector *routes)
{
    rego_buffer out = {.arena = arena};
    write_routes(&out, routes, DETAIL_KINDS, NULL);
    return out.length <= EXPRESSION_LIMIT ? buffer_text(&out) : TEXT("true");
}

rego_text condition_fails_closed(rego_arena *arena, const route_vector *routes, const policy_config *config,
                                 const match_selector *region)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, BIND_NS "\n!(ns in [\"kube-system\", \"kube-node-lease\"]) && ");
    /* An API server that cannot write its default roles as it starts, exits. */
    rego_text from_others = condition_not_from(arena, "system:apiserver");
    buffer_format(&out, "(%.*s) && ", TEXT_ARGUMENTS(from_others));
    if (config && config->excluded_namespaces[PROCESS_WEBHOOK].count) {
        buffer_append_byte(&out, '!');
        write_globs(&out, &config->excluded_namespaces[PROCESS_WEBHOOK]);
        buffer_append_string(&out, " && ");
    }
    buffer_append_string(&out, "\n[" IS_VITAL "].exists(vital,\n" BIND_LABELS "\n");
    size_t start = out.length;
    write_routes(&out, routes, DETAIL_CLOSED_MATCH, region);
    if (out.length > EXPRESSION_LIMIT) {
        out.length = start;
        write_routes(&out, routes, DETAIL_CLOSED_KINDS, region);
    }
    buffer_append_string(&out, ")))");
    return buffer_text(&out);
}
