#include "webhook/controller/registration/conditions.h"

#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/regions.h"
#include "webhook/server/hooks.h"

#define IS_NAMESPACE "(request.kind.group == \"\" && request.kind.kind == \"Namespace\")"
#define LABELS_OF(object) \
    "(has(" object ".metadata) && has(" object ".metadata.labels) ? " object ".metadata.labels : {})"

/* CEL has no variables here, but `exists` over a list binds one. `ns` is the name that a match tests: a
 * Namespace's own, and empty for other cluster-scoped objects. `labels` is the new object's, then the old. */
#define BIND_NS                                                                       \
    "[" IS_NAMESPACE " ? dyn((object != null ? object : oldObject).metadata.name) : " \
    "dyn(has(request.namespace) ? request.namespace : \"\")].exists(ns, "
#define BIND_LABELS "[object, oldObject].filter(o, o != null).map(o, " LABELS_OF("o") ").exists(labels, "

#define GROUP_AND_KIND "request.kind.group + \"/\" + request.kind.kind"
#define IS_CUSTOM \
    "request.kind.group.contains(\".\") && !request.kind.group.endsWith(\".k8s.io\") && !" IS_POLICY
#define IS_POLICY "request.kind.group.endsWith(\".gatekeeper.sh\")"

rego_text condition_not_from(rego_arena *arena, const char *user)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, "!has(request.userInfo.username) || request.userInfo.username != ");
    json_write_string(&out, text_of(user), false); /* A JSON string is a CEL string. */
    return buffer_text(&out);
}

rego_text condition_not_from_us(rego_arena *arena, const char *own_user)
{
    rego_text users[] = {text_of(own_user),
                         text_of(arena_format(arena, "%s" AUDIT_ACCOUNT_SUFFIX, own_user))};
    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, "!has(request.userInfo.username) || !(request.userInfo.username in ");
    texts_write(&out, &(text_vector){users, COUNT_OF(users), COUNT_OF(users)});
    buffer_append_string(&out, ")");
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

/* An empty list allows anything. */
static void and_among(rego_buffer *out, const char *field, const text_vector *allowed)
{
    if (!allowed->count)
        return;
    buffer_format(out, " && %s in ", field);
    texts_write(out, allowed);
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
    texts_write(out, &names);
    buffer_append_byte(out, ')');
}

static void and_selector(rego_buffer *out, const label_selector *selector)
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
            texts_write(out, &term->values);
        }
        buffer_append_byte(out, ')');
    }
}

/* The API server tries a Namespace's new labels only, where a rule tries the old ones too. */
static void and_namespace_selector(rego_buffer *out, const label_selector *selector,
                                   const label_selector *region)
{
    if (!selector->terms.count)
        return;
    buffer_append_string(out, " && (" IS_NAMESPACE " ? true");
    and_selector(out, selector);
    buffer_append_string(out, region_is_within(region, selector) ? " : true)" : " : ns == \"\")");
}

static void and_match(rego_buffer *out, const request_route *route, const label_selector *region)
{
    const rule_scope *match = &route->match;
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
    if (match->level != SCOPE_ANY)
        buffer_format(out, " && %s(ns == \"\" || " IS_NAMESPACE ")",
                      match->level == SCOPE_CLUSTER ? "" : "!");
    and_selector(out, &match->labels);
}

/* A wildcard does not reach what the cluster needs in order to recover; a rule that names it does. */
static bool spares_vital_kinds(const request_route *route)
{
    for (const recovery_object *vital = recovery_vital_kinds; vital->group; vital++)
        if (route->fails_closed && !route->kinds.count && route_reaches_group(route, text_of(vital->group)))
            return true;
    return false;
}

/* See with_all_subresources() in webhooks.c. */
static void and_subresources(rego_buffer *out, const text_vector *named)
{
    if (texts_include(named, TEXT("*")))
        return;
    buffer_append_string(out, " && (!has(request.subResource) || request.kind.kind == \"Service\" || "
                              "request.subResource in ");
    texts_write(out, named);
    buffer_append_byte(out, ')');
}

/* All but a single group, which routes that are otherwise alike share one list of. */
static rego_text clause_of(rego_arena *arena, const request_route *route, const label_selector *region)
{
    rego_buffer out = {.arena = arena};
    text_vector operations = routes_operation_names(arena, route->operations);
    buffer_append_string(&out, "request.operation in ");
    texts_write(&out, &operations);
    and_among(&out, "request.kind.kind", &route->kinds);
    if (spares_vital_kinds(route))
        buffer_append_string(&out,
                             text_is(route->group, ANY_GROUP) ? " && !vital && !" IS_POLICY : " && !vital");
    and_match(&out, route, region);
    if (route->fails_closed && route->subresources.count)
        and_subresources(&out, &route->subresources);
    if (text_is(route->group, CUSTOM_GROUPS))
        buffer_append_string(&out, " && " IS_CUSTOM);
    else if (text_is(route->group, POLICY_GROUPS))
        buffer_append_string(&out, " && " IS_POLICY);
    return buffer_text(&out);
}

typedef struct {
    rego_text text;
    text_vector groups;
    bool has_any_group;
} route_clause;

static void write_routes(rego_buffer *out, const route_vector *routes, const label_selector *region)
{
    rego_arena *arena = out->arena;
    rego_table by_text = {.arena = arena};
    VECTOR(route_clause *) clauses = {0};
    VECTOR_EACH(route, routes) {
        rego_text text = clause_of(arena, route, region);
        route_clause *clause = table_get(&by_text, text);
        if (!clause) {
            clause = *table_slot(&by_text, text) =
                arena_copy(arena, &(route_clause){.text = text}, 1, sizeof *clause);
            VECTOR_PUSH(arena, &clauses, clause);
        }
        clause->has_any_group |= text_contains(route->group, "*");
        VECTOR_PUSH(arena, &clause->groups, route->group);
    }
    VECTOR_EACH(clause, &clauses) {
        buffer_format(out, "%s(%.*s", clause == clauses.items ? "" : " ||\n",
                      TEXT_ARGUMENTS((*clause)->text));
        if (!(*clause)->has_any_group)
            and_among(out, "request.kind.group", &(*clause)->groups);
        buffer_append_byte(out, ')');
    }
}

rego_text condition_on_route(rego_arena *arena, const route_vector *routes)
{
    rego_buffer out = {.arena = arena};
    write_routes(&out, routes, NULL);
    return buffer_text(&out);
}

static void and_not_own_object(rego_buffer *out, const route_vector *routes, const char *service_account)
{
    text_vector paths = {0};
    for (const recovery_object *own = recovery_own_objects; own->group; own++)
        VECTOR_EACH(route, routes) {
            if (!route_reaches_group(route, text_of(own->group)))
                continue;
            VECTOR_PUSH(out->arena, &paths,
                        text_of(arena_format(out->arena, "%s/%s/%s", own->group, own->kind,
                                             own->name ? own->name : service_account)));
            break;
        }
    if (!paths.count)
        return;
    buffer_append_string(out, " && !(has(request.name) && " GROUP_AND_KIND " + \"/\" + request.name in ");
    texts_write(out, &paths);
    buffer_append_byte(out, ')');
}

static void bind_vital(rego_buffer *out)
{
    text_vector names = {0};
    for (const recovery_object *vital = recovery_vital_kinds; vital->group; vital++)
        VECTOR_PUSH(out->arena, &names,
                    text_of(arena_format(out->arena, "%s/%s", vital->group, vital->kind)));
    buffer_append_string(out, "[" GROUP_AND_KIND " in ");
    texts_write(out, &names);
    buffer_append_string(out, "].exists(vital,\n");
}

rego_text condition_fails_closed(rego_arena *arena, const route_vector *routes, const text_vector *excluded,
                                 const label_selector *region, const char *service_account)
{
    text_vector spared = recovery_namespace_names(arena);
    VECTOR_EACH(glob, excluded)
        VECTOR_PUSH(arena, &spared, *glob);
    bool needs_vital = false, needs_labels = false;
    VECTOR_EACH(route, routes) {
        needs_vital |= spares_vital_kinds(route);
        needs_labels |= route->match.labels.terms.count || route->match.namespace_labels.terms.count;
    }

    rego_buffer out = {.arena = arena};
    buffer_append_string(&out, BIND_NS "\n!");
    write_globs(&out, &spared);
    rego_text from_others = condition_not_from(arena, API_SERVER_USER);
    buffer_format(&out, " && (%.*s)", TEXT_ARGUMENTS(from_others));
    if (service_account)
        and_not_own_object(&out, routes, service_account);
    buffer_append_string(&out, " &&\n");
    if (needs_vital)
        bind_vital(&out);
    buffer_append_string(&out, needs_labels ? BIND_LABELS "\n" : "(");
    write_routes(&out, routes, region);
    buffer_append_string(&out, needs_vital ? ")))" : "))");
    return buffer_text(&out);
}
