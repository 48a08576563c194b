/* Testing an object against a pattern. Most objects pass, so a first walk writes nothing, and only one that
 * has something to say is made again. */
#include "engine/dialects/kyverno/pattern_private.h"
#include "rego/library/wildcard.h"

typedef enum {
    WALK_HOLDS,
    WALK_DIFFERS,
    WALK_IS_NEGATED,
    WALK_SKIPS,       /* By an anchor of the map at hand, or a global one. */
    WALK_SKIPS_BELOW, /* A sibling that holds makes up for it. */
} walk_result;

typedef struct path_step {
    const struct path_step *outer;
    rego_value key;
} path_step;

typedef struct {
    const rule_evaluation *evaluation;
    const pattern_node **holes;
    bool is_wordy;
    bool gives_stops; /* The object passes or is skipped, and the call's observer is told where. */

    /* Only when it is wordy. */
    const char *path;
    const char *detail;
    rego_table anchors; /* By how each was written: the walk itself once its key has been seen anywhere. */
} pattern_walk;

static void write_path(const pattern_walk *walk, rego_buffer *out, const path_step *step)
{
    if (step) {
        write_path(walk, out, step->outer);
        buffer_append(out,
                      variable_as_text(out->arena, secrets_mask(walk->evaluation->call->secrets, step->key)));
    }
    buffer_append_byte(out, '/');
}

static const char *show(const pattern_walk *walk, rego_value value)
{
    rego_arena *arena = walk->evaluation->arena;
    const char *json = evaluation_show(walk->evaluation, value);
    size_t length = strlen(json);
    if (value.kind == VALUE_STRING && json[length - 1] == '"')
        return text_to_string(arena, (rego_text){json + 1, length - 2});
    return value.kind <= VALUE_NULL ? "<nil>" : json;
}

/* The detail is `before`, the path, and `after`. */
static walk_result differ(pattern_walk *walk, const path_step *at, const char *before, const char *after)
{
    if (walk->is_wordy) {
        rego_buffer path = {.arena = walk->evaluation->arena};
        write_path(walk, &path, at);
        walk->path = buffer_string(&path);
        walk->detail = arena_format(path.arena, "%s%s%s", before, walk->path, after);
    }
    return WALK_DIFFERS;
}

static walk_result skip(pattern_walk *walk, anchor_kind anchor, const char *cause)
{
    if (walk->is_wordy)
        walk->detail = arena_format(walk->evaluation->arena, "%s anchor mismatch: %s",
                                    anchor == ANCHOR_GLOBAL ? "global" : "conditional", cause);
    return WALK_SKIPS;
}

static bool skips(walk_result result)
{
    return result >= WALK_SKIPS;
}

static const pattern_node *filled(const pattern_walk *walk, const pattern_node *node)
{
    return node->kind == PART_HOLE ? walk->holes[node->hole] : node;
}

static walk_result walk_node(pattern_walk *walk, const pattern_node *node, rego_value value,
                             const path_step *at);

/* Scalars and lists. */

static walk_result walk_scalar(pattern_walk *walk, const pattern_node *node, rego_value value,
                               const path_step *at)
{
    rego_arena *arena = walk->evaluation->arena;
    bool holds = value.kind == VALUE_ARRAY || scalar_pattern_holds(arena, &node->scalar, value);
    for (size_t i = 0; holds && value.kind == VALUE_ARRAY && i < value.length; i++)
        holds = scalar_pattern_holds(arena, &node->scalar, value.items[i]);
    if (holds || !walk->is_wordy)
        return holds ? WALK_HOLDS : WALK_DIFFERS;
    return differ(walk, at,
                  arena_format(arena, "resource value '%s' does not match '%s' at path ", show(walk, value),
                               show(walk, node->scalar.written)),
                  "");
}

/* The first item is for every element, except that a list of lists goes by position. */
static walk_result walk_list(pattern_walk *walk, const pattern_node *node, rego_value value,
                             const path_step *at)
{
    const pattern_node *first = node->items.count ? filled(walk, node->items.items[0]) : NULL;
    bool by_position = first && first->kind == PART_LIST;
    if (value.kind != VALUE_ARRAY || !first || (by_position && value.length < node->items.count))
        return differ(walk, at, "validation rule failed at path ",
                      ", resource does not satisfy the expected overlay pattern");
    if (first->kind == PART_SCALAR)
        return walk_scalar(walk, first, value, at);
    size_t count = by_position ? node->items.count : value.length, skipped = 0;
    for (size_t i = 0; i < count; i++) {
        walk_result result = walk_node(walk, by_position ? node->items.items[i] : first, value.items[i],
                                       &(path_step){at, value_integer((int64_t)i)});
        if (result != WALK_HOLDS && !skips(result))
            return result;
        skipped += skips(result);
    }
    return count && skipped == count ? WALK_SKIPS_BELOW : WALK_HOLDS;
}

static walk_result find_each(pattern_walk *walk, const pattern_node *node, rego_value list,
                             const path_step *at)
{
    for (size_t wanted = 0; node->kind == PART_LIST && list.kind == VALUE_ARRAY; wanted++) {
        if (wanted == node->items.count)
            return WALK_HOLDS;
        size_t i = 0;
        while (i < list.length && walk_node(walk, node->items.items[wanted], list.items[i], at) != WALK_HOLDS)
            i++;
        if (i == list.length)
            break;
    }
    return differ(walk, at, "existence anchor validation failed at path ", "");
}

/* Maps. */

/* With a star for each index, so that the same place in another item or object reads the same. */
static void write_place(const pattern_walk *walk, rego_buffer *out, const path_step *step)
{
    if (step) {
        write_place(walk, out, step->outer);
        buffer_append(out, step->key.kind == VALUE_STRING
                               ? value_text(secrets_mask(walk->evaluation->call->secrets, step->key))
                               : TEXT("*"));
    }
    buffer_append_byte(out, '/');
}

/* The anchor lets the object go without the rest of its pattern being tried. */
static void give_stop(const pattern_walk *walk, const pattern_entry *entry, rego_value value,
                      const path_step *at)
{
    const rule_evaluation *evaluation = walk->evaluation;
    rego_buffer path = {.arena = evaluation->arena}, place = {.arena = evaluation->arena};
    rego_text key = value_text(secrets_mask(evaluation->call->secrets, entry->key));
    rego_text anchor = entry->key.is_secret ? key : entry->written;
    write_path(walk, &path, at);
    write_place(walk, &place, at);
    buffer_append(&place, anchor);
    if (value_is_defined(value))
        evaluation_explain(evaluation, "at %s the anchor %.*s does not hold: %s", buffer_string(&path),
                           TEXT_ARGUMENTS(anchor), walk->detail);
    else
        evaluation_explain(evaluation, "at %s the object has no \"%.*s\", so %.*s asks nothing of it",
                           buffer_string(&path), TEXT_ARGUMENTS(key), TEXT_ARGUMENTS(anchor));
    rule_observe_stop(evaluation->call, (rego_span){0}, buffer_text(&place),
                      value_is_defined(value) ? TEXT("") : key);
}

static walk_result walk_member(pattern_walk *walk, const pattern_entry *entry, rego_member member,
                               const path_step *at)
{
    const pattern_node *node = filled(walk, entry->node);
    path_step inside = {at, member.key};
    if (entry->anchor == ANCHOR_NONE || entry->anchor == ANCHOR_ADDITION) {
        if (node->kind != PART_SCALAR || !value_is_text(node->scalar.written, "*"))
            return walk_node(walk, node, member.value, &inside);
        return member.value.kind > VALUE_NULL ? WALK_HOLDS
                                              : differ(walk, at, "a key is not found at path ", "");
    }
    if (UNLIKELY(walk->gives_stops) && !value_is_defined(member.value))
        give_stop(walk, entry, member.value, at);
    if (!value_is_defined(member.value))
        return entry->anchor == ANCHOR_CONDITION
                   ? skip(walk, entry->anchor, "conditional anchor key doesn't exist in the resource")
                   : WALK_HOLDS;
    if (entry->anchor == ANCHOR_NEGATION) {
        (void)differ(walk, &inside, "negation anchor matched in resource: ", " is not allowed");
        return WALK_IS_NEGATED;
    }
    walk_result result =
        (entry->anchor == ANCHOR_EXISTENCE ? find_each : walk_node)(walk, node, member.value, &inside);
    bool is_condition = entry->anchor == ANCHOR_CONDITION || entry->anchor == ANCHOR_GLOBAL;
    if (UNLIKELY(walk->gives_stops) && is_condition && result != WALK_HOLDS)
        give_stop(walk, entry, member.value, at);
    return is_condition && result != WALK_HOLDS ? skip(walk, entry->anchor, walk->detail) : result;
}

/* Kyverno tries any one of the keys that fit, so an object may pass by luck. Here the worst of them
 * counts. */
static walk_result walk_wild_entry(pattern_walk *walk, const pattern_entry *entry, rego_value map,
                                   const path_step *at)
{
    bool has_held = false, has_skipped = false;
    for (size_t i = 0; i < map.length; i++) {
        budget_tick(4);
        if (!wildcard_matches(value_text(entry->key), value_text(map.members[i].key)))
            continue;
        walk_result result = walk_member(walk, entry, map.members[i], at);
        if (result != WALK_HOLDS && !skips(result))
            return result;
        *(skips(result) ? &has_skipped : &has_held) = true;
    }
    if (has_held || has_skipped)
        return has_held ? WALK_HOLDS : WALK_SKIPS;
    return walk_member(walk, entry, (rego_member){entry->key, value_undefined()}, at);
}

static void note_anchors(pattern_walk *walk, const pattern_node *node, rego_value map)
{
    VECTOR_EACH(entry, &node->entries) {
        if (entry->anchor != ANCHOR_CONDITION && entry->anchor != ANCHOR_EXISTENCE)
            continue;
        void **seen = table_slot(&walk->anchors, entry->written);
        if (entry->is_wild || value_is_defined(value_get(map, entry->key)))
            *seen = walk;
    }
}

static walk_result walk_map(pattern_walk *walk, const pattern_node *node, rego_value map, const path_step *at)
{
    if (map.kind != VALUE_OBJECT)
        return differ(walk, at, "pattern and resource have different structures. Path: ", "");
    if (UNLIKELY(walk->is_wordy))
        note_anchors(walk, node, map);
    size_t held = 0, skipped = 0; /* Of the map's own anchors, which come first. */
    VECTOR_EACH(entry, &node->entries) {
        bool is_own_anchor = entry->anchor != ANCHOR_NONE && entry->anchor != ANCHOR_GLOBAL;
        if (!is_own_anchor && skipped && !held)
            break;
        walk_result result =
            entry->is_wild
                ? walk_wild_entry(walk, entry, map, at)
                : walk_member(walk, entry, (rego_member){entry->key, value_get(map, entry->key)}, at);
        if (result != WALK_HOLDS && !(is_own_anchor && result == WALK_SKIPS_BELOW))
            return is_own_anchor && result == WALK_SKIPS ? WALK_SKIPS_BELOW : result;
        held += is_own_anchor && result == WALK_HOLDS;
        skipped += result == WALK_SKIPS_BELOW;
    }
    return skipped && !held ? WALK_SKIPS_BELOW : WALK_HOLDS;
}

static walk_result walk_node(pattern_walk *walk, const pattern_node *node, rego_value value,
                             const path_step *at)
{
    budget_tick(4);
    node = filled(walk, node);
    return (node->kind == PART_MAP    ? walk_map
            : node->kind == PART_LIST ? walk_list
                                      : walk_scalar)(walk, node, value, at);
}

/* The whole. */

const char *pattern_fill(rule_evaluation *evaluation, const object_pattern *pattern, filled_pattern *result)
{
    *result = (filled_pattern){pattern->root, NULL};
    if (pattern->holes.count)
        result->holes = ARENA_ARRAY(evaluation->arena, const pattern_node *, pattern->holes.count);
    for (size_t i = 0; i < pattern->holes.count; i++) {
        jmespath_result value = template_fill(evaluation, &pattern->holes.items[i].template);
        if (value.error)
            return value.error;
        result->holes[i] =
            pattern_node_compile(evaluation->arena, value.value, pattern->holes.items[i].place);
    }
    return NULL;
}

pattern_result pattern_test(const rule_evaluation *evaluation, filled_pattern pattern, rego_value value)
{
    pattern_walk walk = {evaluation, pattern.holes, .anchors.arena = evaluation->arena};
    walk_result result = walk_node(&walk, pattern.root, value, NULL);
    if (UNLIKELY(evaluation->call->is_observed) && (result == WALK_HOLDS || skips(result))) {
        pattern_walk told = walk;
        told.is_wordy = told.gives_stops = true;
        (void)walk_node(&told, pattern.root, value, NULL);
    }
    if (result == WALK_HOLDS || (skips(result) && !evaluation->is_wordy))
        return (pattern_result){result == WALK_HOLDS ? PATTERN_HOLDS : PATTERN_SKIPS, "", ""};
    walk.is_wordy = true;
    (void)walk_node(&walk, pattern.root, value, NULL);
    pattern_result found = {skips(result) ? PATTERN_SKIPS : PATTERN_FAILS, walk.path, walk.detail};
    TABLE_EACH(anchor, &walk.anchors) /* To Kyverno, an anchor that never found its key makes it an error. */
        if (!anchor->value && result == WALK_DIFFERS)
            found.outcome = PATTERN_ERRS;
    return found;
}
