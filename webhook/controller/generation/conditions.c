#include "webhook/controller/generation/conditions.h"

#include "engine/rollout/bypass.h"
#include "webhook/controller/registration/recovery.h"
#include "webhook/controller/registration/routes.h"

#define MATCH(field, absent) "params.?spec.?match.?" field ".orValue(" absent ")"
#define IS_NAMESPACE "(request.kind.group == '' && request.kind.kind == 'Namespace')"

/* As in scope.c, `name` is a Namespace's own, and empty for other cluster-scoped objects. */
#define WITH_NAMESPACE(test) \
    "[" IS_NAMESPACE         \
    " ? request.?name.orValue('') : request.?namespace.orValue('')].all(name, name == '' || " test ")"

#define GLOB_FITS                                                                                           \
    "[glob.replace('*', '')].all(text, glob.startsWith('*') ? (glob.endsWith('*') ? name.contains(text) : " \
    "name.endsWith(text)) : glob.endsWith('*') ? name.startsWith(text) : name == text)"

#define ALLOWS(list, what) \
    "[entry.?" list ".orValue([])].all(all, size(all) == 0 || '*' in all || " what " in all)"

#define ALSO_AT_WEBHOOK                                                                                   \
    "(params.?spec.?enforcementAction.orValue('') != 'scoped' || "                                        \
    "params.spec.?scopedEnforcementActions.orValue([]).exists(action, "                                   \
    "action.?enforcementPoints.orValue([]).exists(point, point.?name.orValue('') in ['*', '" WEBHOOK_NAME \
    "'])))"

static const struct {
    const char *name, *expression;
} match_conditions[] = {
    {"kinds", "size(" MATCH("kinds", "[]") ") == 0 || params.spec.match.kinds.exists(entry, " ALLOWS(
                  "apiGroups", "request.kind.group") " && " ALLOWS("kinds", "request.kind.kind") ")"},
    {"scope",
     MATCH("scope", "'*'") " != (has(request.namespace) && !" IS_NAMESPACE " ? 'Cluster' : 'Namespaced')"},
    {"source", MATCH("source", "''") " != 'Generated'"},
    {"namespaces", "size(" MATCH("namespaces", "[]") ") == 0 || " WITH_NAMESPACE(
                       "params.spec.match.namespaces.exists(glob, " GLOB_FITS ")")},
    {"excluded_namespaces",
     WITH_NAMESPACE("!" MATCH("excludedNamespaces", "[]") ".exists(glob, " GLOB_FITS ")")},
    {"name",
     "[" MATCH("name", "''") "].all(glob, glob == '' || [request.?name.orValue('')].all(name, " GLOB_FITS
                             "))"},
};

static void add(cJSON *list, rego_arena *arena, const char *name, const char *expression)
{
    cJSON *condition = compose_object(list, NULL);
    compose_string(condition, "name", arena_format(arena, INTERNAL_NAME_PREFIX "match_%s", name));
    compose_string(condition, "expression", expression);
}

static const char *list_of(rego_arena *arena, const text_vector *texts)
{
    rego_buffer out = {.arena = arena};
    texts_write(&out, texts);
    return buffer_string(&out);
}

static const char *is_reviewed(rego_arena *arena, const controller_replica *replica, const cluster_view *view)
{
    rego_text users[] = {TEXT(API_SERVER_USER), text_of(replica->own_user),
                         text_of(arena_format(arena, "%s" AUDIT_ACCOUNT_SUFFIX, replica->own_user))};
    rego_buffer out = {.arena = arena};
    buffer_format(&out, "!(request.userInfo.?username.orValue('') in %s)",
                  list_of(arena, &(text_vector){users, COUNT_OF(users), COUNT_OF(users)}));
    const policy_config *config = view->set->parts.config;
    if (config && config->excluded_namespaces[PROCESS_WEBHOOK].count)
        buffer_format(&out, " && " WITH_NAMESPACE("!%s.exists(glob, " GLOB_FITS ")"),
                      list_of(arena, &config->excluded_namespaces[PROCESS_WEBHOOK]));
    if (texts_include(&view->bypassed, TEXT(BYPASS_ALL)))
        buffer_append_string(&out, " && !" ALSO_AT_WEBHOOK);
    else if (view->bypassed.count)
        buffer_format(&out, " && (!" ALSO_AT_WEBHOOK " || " WITH_NAMESPACE("!(name in %s)") ")",
                      list_of(arena, &view->bypassed));
    return buffer_string(&out);
}

/* UPDATEs that only wind an object down: see engine/review/winding.c. `now` and `was` are one section of the
 * two objects, and `key` is a field in which they differ. */

#define LOSES_ITEMS "dyn(now[?key].orValue([])).all(item, item in dyn(was[?key].orValue([])))"
#define IS_BOOKKEEPING                                                                               \
    "section == 'metadata' && (key in ['generation', 'managedFields', 'resourceVersion'] || "        \
    "key == 'annotations' && [now, was].all(side, dyn(side[?key].orValue({})).all(name, "            \
    "now[?key][?name] == was[?key][?name] || name in ['deployment.kubernetes.io/desired-replicas', " \
    "'deployment.kubernetes.io/max-replicas', 'kubectl.kubernetes.io/last-applied-configuration'])))"

static const struct {
    const char *section, *key, *winds_down;
} windings[] = {
    {"metadata", "finalizers", LOSES_ITEMS},
    {"metadata", "ownerReferences", LOSES_ITEMS},
    {"spec", "replicas",
     "[now, was].all(side, type(side[?key].orValue(0)) == int) && now[?key].orValue(0) < "
     "was[?key].orValue(0)"},
    {"spec", "suspend", "now[?key].orValue(false) == true"},
    {"status", "loadBalancer", "request.kind.group == '' && size(now[?key].orValue({})) == 0"},
    {"status", "conditions", "request.kind.group == '' && " LOSES_ITEMS},
};

static bool is_read(const record_vector *constraints, const char *section, const char *key)
{
    VECTOR_EACH(record, constraints) {
        const rego_paths *object = paths_member(record_rule(record)->reads.request, TEXT("object"));
        if (paths_member(paths_member(object, text_of(section)), text_of(key)))
            return true;
    }
    return false;
}

/* A change to a field that the policy reads may bring a new violation. That is left to the webhook, if it is
 * there. */
static const char *is_not_excused(rego_arena *arena, const record_vector *constraints)
{
    rego_buffer out = {.arena = arena};
    buffer_append_string(
        &out, "request.operation != 'UPDATE' || "
              "[params.?metadata.?annotations[?'" ALLOW_EXISTING_ANNOTATION
              "'].orValue('')].all(allowed, allowed == 'false' || "
              "allowed != 'true' && ![object, oldObject].all(whole, whole.all(section, object[?section] == "
              "oldObject[?section] || "
              "[dyn(object[?section].orValue({}))].all(now, [dyn(oldObject[?section].orValue({}))].all(was, "
              "type(now) == map && type(was) == map && [now, was].all(part, part.all(key, now[?key] == "
              "was[?key] ||\n" IS_BOOKKEEPING);
    for (size_t i = 0; i < COUNT_OF(windings); i++)
        buffer_format(&out, " ||\nsection == '%s' && key == '%s' && %s%s", windings[i].section,
                      windings[i].key, windings[i].winds_down,
                      is_read(constraints, windings[i].section, windings[i].key) ? " && " ALSO_AT_WEBHOOK
                                                                                 : "");
    buffer_append_string(&out, ")))))))");
    return buffer_string(&out);
}

void generated_conditions_add(rego_arena *arena, cJSON *list, const controller_replica *replica,
                              const cluster_view *view, const record_vector *constraints)
{
    for (size_t i = 0; i < COUNT_OF(match_conditions); i++)
        add(list, arena, match_conditions[i].name, match_conditions[i].expression);
    add(list, arena, "reviewed", is_reviewed(arena, replica, view));
    add(list, arena, "not_excused", is_not_excused(arena, constraints));
}
