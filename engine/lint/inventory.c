/* The keys that lead from data.inventory to an object, which get the checks that a match's kinds get. */
#include "engine/kube/resource.h"
#include "engine/lint/facts.h"
#include "rego/library/ascii.h"

/* A lookup of one kind. Either place may stand for any key. */
typedef struct {
    const input_place *version;
    const input_place *kind;
    bool is_namespaced;
} inventory_lookup;

typedef struct {
    policy_linter *linter;
    rego_span fallback;
    VECTOR(inventory_lookup) lookups;
    text_vector found; /* The kinds that some lookup can find. */
} inventory_check;

static rego_span span_of(const inventory_check *check, const input_place *place)
{
    while (place && !place->first_read.source)
        place = place->parent;
    return place ? place->first_read : check->fallback;
}

/* Otherwise the key came through a variable, and may be one of several that are tried. */
static bool is_spelt_out(const input_place *place)
{
    return place->is_each || (place->first_read.source &&
                              text_find(span_text(place->first_read), place->name, 0) != TEXT_NOT_FOUND);
}

static const char *show_path(rego_arena *arena, const known_kind *kind)
{
    return arena_format(arena, "data.inventory.%s[\"%.*s%s%.*s\"].%.*s[NAME]",
                        kind->traits & KIND_NAMESPACED ? "namespace[NAMESPACE]" : "cluster",
                        TEXT_ARGUMENTS(kind->group), kind->group.length ? "/" : "",
                        TEXT_ARGUMENTS(kind->version), TEXT_ARGUMENTS(kind->name));
}

static const char *hint_at(const inventory_check *check, const known_kind *kind)
{
    rego_arena *arena = check->linter->arena;
    return kind ? arena_format(arena, "did you mean `%s`?", show_path(arena, kind)) : NULL;
}

/* A version of the core group, or a group with any version. */
static bool may_be_api_version(rego_text text)
{
    rego_text version = kube_version_of(text);
    return text_contains(text, "/")
               ? kube_group_of(text).length && version.length && !text_contains(version, "/")
               : ascii_at(text, 0) == 'v' && ascii_is_digit(ascii_at(text, 1));
}

static bool fits_group(const inventory_lookup *lookup, const known_kind *kind)
{
    return lookup->version->is_each || text_equal(kube_group_of(lookup->version->name), kind->group);
}

static bool fits_version(const inventory_lookup *lookup, const known_kind *kind)
{
    return fits_group(lookup, kind) && !(kind->traits & KIND_RETIRED) &&
           (lookup->version->is_each || text_equal(kube_version_of(lookup->version->name), kind->version));
}

static bool fits_scope(const inventory_lookup *lookup, const known_kind *kind)
{
    return kind->traits & (lookup->is_namespaced ? KIND_NAMESPACED : KIND_CLUSTER);
}

/* How much of a lookup is right, from least to most. */
typedef enum { FIT_NONE, FIT_NAME, FIT_GROUP, FIT_VERSION, FIT_ALL } lookup_fit;

typedef struct {
    lookup_fit fit;
    const known_kind *kind; /* The best that is still served, or else a retired one. */
} lookup_result;

static lookup_result find_best(const policy_linter *linter, const inventory_lookup *lookup, rego_text name)
{
    lookup_result best = {0};
    VECTOR_EACH(kind, &linter->kinds) {
        if (!text_equal(kind->name, name))
            continue;
        lookup_fit fit = !fits_group(lookup, kind)     ? FIT_NAME
                         : !fits_version(lookup, kind) ? FIT_GROUP
                         : !fits_scope(lookup, kind)   ? FIT_VERSION
                                                       : FIT_ALL;
        if (!best.kind || (fit >= best.fit && !(kind->traits & KIND_RETIRED)))
            best.kind = kind;
        best.fit = fit > best.fit ? fit : best.fit;
    }
    return best;
}

static bool may_be_custom(const inventory_check *check, const inventory_lookup *lookup)
{
    return lookup->version->is_each ||
           may_be_custom_group(check->linter, kube_group_of(lookup->version->name));
}

static void report(const inventory_check *check, const input_place *place, bool is_certain,
                   const known_kind *meant, const char *reason)
{
    lint_remark remark = is_certain
                             ? LINT_ERROR(IMPOSSIBLE_MATCH, .span = span_of(check, place))
                             : LINT_WARNING(UNKNOWN_KIND, .span = span_of(check, place), .is_urgent = true);
    remark.fix = meant && !(meant->traits & KIND_RETIRED) ? hint_at(check, meant) : NULL;
    linter_add(check->linter, remark, "`%s` is always empty: %s", place_path(check->linter->arena, place),
               reason);
}

static void check_unknown_kind(const inventory_check *check, const inventory_lookup *lookup)
{
    policy_linter *linter = check->linter;
    rego_text name = lookup->kind->name;
    bool is_custom = may_be_custom(check, lookup);
    text_suggestion near = {.wanted = name};
    rego_text respelt = {0};
    VECTOR_EACH(kind, &linter->kinds) {
        if (is_custom && !fits_group(lookup, kind))
            continue;
        if (name.length &&
            (text_equal_ignoring_case(kind->name, name) || text_equal_ignoring_case(kind->plural, name)))
            respelt = kind->name;
        text_suggest(&near, kind->name);
    }
    /* Under any apiVersion, a name that is merely near a built-in one is as likely to be custom. */
    bool is_near = near.best.length && (!lookup->version->is_each || near.distance == 1);
    const known_kind *meant = respelt.length || is_near
                                  ? find_best(linter, lookup, respelt.length ? respelt : near.best).kind
                                  : NULL;
    char first = ascii_at(name, 0);
    if (meant || !is_custom || first < 'A' || first > 'Z')
        report(check, lookup->kind, respelt.length || (meant && !is_custom), meant,
               arena_format(linter->arena, "no known kind is called \"%.*s\"", TEXT_ARGUMENTS(name)));
}

static bool is_near_group(const inventory_lookup *lookup, const known_kind *kind)
{
    text_suggestion near = {.wanted = kube_group_of(lookup->version->name)};
    text_suggest(&near, kind->group);
    return near.best.length > 0;
}

static void check_lookup(const inventory_check *check, const inventory_lookup *lookup)
{
    rego_arena *arena = check->linter->arena;
    lookup_result best = find_best(check->linter, lookup, lookup->kind->name);
    const known_kind *kind = best.kind;

    /* A template may look in several places, to serve older clusters or kinds of both scopes. */
    bool is_found = texts_include(&check->found, lookup->kind->name);
    if (best.fit == FIT_ALL || (is_found && (best.fit == FIT_GROUP || !is_spelt_out(lookup->kind) ||
                                             !is_spelt_out(lookup->version))))
        return;
    if (best.fit == FIT_NONE)
        check_unknown_kind(check, lookup);
    else if (best.fit == FIT_VERSION)
        report(check, lookup->kind, !is_found && !lookup->version->is_each, kind,
               arena_format(arena, "%.*s is %s", TEXT_ARGUMENTS(kind->name),
                            lookup->is_namespaced ? "cluster-scoped" : "namespaced"));
    else if (best.fit == FIT_GROUP)
        report(check, lookup->kind, false, kind,
               arena_format(arena, "%.*s is not served in that version", TEXT_ARGUMENTS(kind->name)));
    else if (!may_be_custom(check, lookup) || is_near_group(lookup, kind))
        report(check, lookup->kind, !is_found && !may_be_custom(check, lookup), kind,
               arena_format(arena, "%.*s is in the API group \"%.*s\"", TEXT_ARGUMENTS(kind->name),
                            TEXT_ARGUMENTS(kind->group)));
}

/* The kind that one of the keys from here down names, as when a level is left out or two are swapped. */
static const known_kind *find_named_below(const inventory_check *check, const input_place *place)
{
    const known_kind *found = NULL;
    VECTOR_EACH(kind, &check->linter->kinds)
        if (!found && text_equal(kind->name, place->name))
            found = kind;
    VECTOR_EACH(member, &place->members)
        found = found ? found : find_named_below(check, *member);
    return found;
}

static void report_shape(const inventory_check *check, const input_place *version, bool is_namespaced)
{
    const known_kind *meant = find_named_below(check, version);
    if (!meant && is_namespaced && words_include(WORDS("metadata", "spec", "status"), version->name))
        meant = known_kinds_find(&check->linter->kinds, (group_version_kind){.kind = TEXT("Namespace")});
    const char *fix = meant           ? hint_at(check, meant)
                      : is_namespaced ? "write data.inventory.namespace[NAMESPACE][APIVERSION][KIND][NAME]"
                                      : "write data.inventory.cluster[APIVERSION][KIND][NAME]";
    lint_remark remark =
        LINT_ERROR(UNKNOWN_PATH, .span = span_of(check, version), .fix = fix, .is_urgent = true);
    remark.severity = is_spelt_out(version) ? SEVERITY_ERROR : SEVERITY_WARNING;
    linter_add(check->linter, remark, "`%s` does not exist in the inventory, where that key is an apiVersion",
               place_path(check->linter->arena, version));
}

/* For a lookup of every kind in one apiVersion. */
static void check_api_version(const inventory_check *check, const input_place *version)
{
    inventory_lookup lookup = {.version = version};
    VECTOR_EACH(kind, &check->linter->kinds)
        if (fits_version(&lookup, kind))
            return;
    if (!may_be_custom(check, &lookup) && is_spelt_out(version))
        report(check, version, false, NULL, "no known kind has that apiVersion");
}

static void gather_version(inventory_check *check, const input_place *version, bool is_namespaced)
{
    if (!version->is_each && !may_be_api_version(version->name)) {
        report_shape(check, version, is_namespaced);
        return;
    }
    if (!version->members.count)
        check_api_version(check, version);
    rego_arena *arena = check->linter->scratch;
    VECTOR_EACH(kind, &version->members) {
        inventory_lookup lookup = {version, *kind, is_namespaced};
        VECTOR_PUSH(arena, &check->lookups, lookup);
        if (find_best(check->linter, &lookup, (*kind)->name).fit == FIT_ALL &&
            !texts_include(&check->found, (*kind)->name))
            VECTOR_PUSH(arena, &check->found, (*kind)->name);
    }
}

/* `holder` is keyed by apiVersion, and may be NULL. */
static void gather(inventory_check *check, const input_place *holder, bool is_namespaced)
{
    if (!holder)
        return;
    VECTOR_EACH(version, &holder->members)
        gather_version(check, *version, is_namespaced);
    if (holder->each)
        gather_version(check, holder->each, is_namespaced);
}

void lint_inventory(const template_flow *flow)
{
    const place_tree *tree = &flow->places;
    inventory_check check = {tree->linter,
                             .fallback = tree->linted->template->modules.items[0]->package_span};
    const input_place *namespaces = place_find(tree->inventory, "namespace");
    gather(&check, place_find(tree->inventory, "cluster"), false);
    gather(&check, namespaces ? namespaces->each : NULL, true);
    for (size_t i = 0; namespaces && i < namespaces->members.count; i++) {
        const input_place *space = namespaces->members.items[i];
        if (is_namespace_name(space->name))
            gather(&check, space, true);
        else if (is_spelt_out(space))
            report(&check, space, true, find_named_below(&check, space), "no namespace can have that name");
    }
    VECTOR_EACH(lookup, &check.lookups)
        check_lookup(&check, lookup);
}
