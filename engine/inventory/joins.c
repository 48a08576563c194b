/* An index is {first byte of a hash: {second byte: {hash, then the object's path: that path}}}. Two levels
 * keep each branch small, so that changing one object copies little. A claim has the hash of its value
 * after that of its key. */
#include "engine/inventory/joins.h"

#include "rego/vm/program.h"

/* "inventory", "cluster", apiVersion, kind, name; under "namespace" there is one more. */
enum { CLUSTER_DEPTH = 5, NAMESPACED_DEPTH = 6, HASH_BYTES = sizeof(uint64_t) };

/* An object whose keys cannot be worked out is filed here, and so is found by every search. */
static const uint64_t unknown_hash = 0;
static const budget_limits keys_limits = {.duration_ns = 100000000, .memory_bytes = 16 << 20};

/* One join's keys may take about this long for each object, beyond a first allowance. Objects that it has no
 * time for are filed as unknown, so that one slow rule cannot hold up every change of policy or inventory. */
enum { FIRST_ALLOWANCE_NS = 200000000, ALLOWANCE_PER_OBJECT_NS = 100000 };

typedef struct {
    const rego_program *program;
    const rego_join *join;
    tree_changes *changes;
    rego_value path[NAMESPACED_DEPTH];
    rego_arena *scratch;
    int64_t allowance_ns;
    rego_table claimed; /* The hashes of the keys whose claims have changed. */
} indexer;

static rego_text bytes_of(const uint64_t *word)
{
    return (rego_text){(const char *)word, sizeof *word};
}

static tree_changes *bucket_changes(const indexer *x, rego_text name)
{
    return tree_changes_below(tree_changes_below(x->changes, text_slice(name, 0, 1)), text_slice(name, 1, 2));
}

/* An undefined path removes the entry. */
static void set_entry(const indexer *x, rego_text name, rego_value path)
{
    tree_replace(tree_changes_below(bucket_changes(x, name), name), name, path);
}

/* `hashes` is one hash, or the two of a claim. */
static void file_under(indexer *x, rego_value hashes, size_t depth, bool present)
{
    rego_buffer name = {.arena = x->scratch};
    bool is_claim = hashes.kind == VALUE_ARRAY;
    buffer_append(&name, bytes_of(&(uint64_t){(uint64_t)(is_claim ? hashes.items[0] : hashes).integer}));
    if (is_claim) {
        (void)table_slot(&x->claimed, buffer_text(&name));
        buffer_append(&name, bytes_of(&(uint64_t){(uint64_t)hashes.items[1].integer}));
    }
    for (size_t i = 0; i < depth; i++) {
        buffer_append(&name, (rego_text){(const char *)&x->path[i].length, sizeof x->path[i].length});
        buffer_append(&name, value_text(x->path[i]));
    }
    set_entry(x, buffer_text(&name), present ? value_array(x->path, depth) : value_undefined());
}

static rego_value find_hashes(indexer *x, rego_value data)
{
    x->allowance_ns += ALLOWANCE_PER_OBJECT_NS;
    if (x->allowance_ns < 0)
        return value_undefined();
    int64_t start_ns = budget_now();
    rego_value hashes = rego_join_hashes(x->program, x->join, x->scratch, data, keys_limits);
    x->allowance_ns -= budget_now() - start_ns;
    return hashes;
}

static void file_object(indexer *x, rego_value object, size_t depth, bool present)
{
    if (!value_is_defined(object))
        return;
    rego_value alone = object;
    for (size_t i = depth; i-- > 0;)
        alone = value_with(x->scratch, value_undefined(), x->path[i], alone);
    rego_value hashes = find_hashes(x, alone);
    if (!value_is_defined(hashes) || !present)
        file_under(x, value_integer((int64_t)unknown_hash), depth, present);
    for (size_t i = 0; i < value_count(hashes); i++)
        file_under(x, hashes.items[i], depth, present);
    arena_reset(x->scratch);
}

static void file_differences(indexer *x, rego_value before, rego_value after, size_t depth)
{
    if (value_identical(before, after))
        return;
    if (depth >= CLUSTER_DEPTH && (depth == NAMESPACED_DEPTH || value_is_text(x->path[1], "cluster"))) {
        file_object(x, before, depth, false);
        file_object(x, after, depth, true);
        return;
    }
    rego_value wanted = x->join->path.items[depth];
    for (size_t old = 0, fresh = 0; old < value_count(before) || fresh < value_count(after);) {
        int order = old == value_count(before) ? 1 : -1;
        if (old < value_count(before) && fresh < value_count(after))
            order = value_compare(before.members[old].key, after.members[fresh].key);
        x->path[depth] = order <= 0 ? before.members[old].key : after.members[fresh].key;
        rego_value was = order <= 0 ? before.members[old++].value : value_undefined();
        rego_value is = order >= 0 ? after.members[fresh++].value : value_undefined();
        if (wanted.kind == VALUE_NULL || value_equal(wanted, x->path[depth]))
            file_differences(x, was, is, depth + 1);
    }
}

typedef struct {
    rego_text first;  /* The name of an entry. */
    rego_value rival; /* The path of one that claims another value. */
} contest;

static void enter_contest(contest *c, rego_text key, const rego_member *entry)
{
    rego_text name = value_text(entry->key);
    if (!text_starts_with(name, key))
        return;
    c->first = c->first.length ? c->first : name;
    if (!text_starts_with(name, text_slice(c->first, 0, (size_t)2 * HASH_BYTES)))
        c->rival = entry->value;
}

/* While a key's claims disagree, one of their objects is filed as unknown. `index` lacks the changes. */
static void judge_claims(const indexer *x, rego_value index, rego_text key)
{
    const tree_changes *changes = bucket_changes(x, key);
    rego_value level = value_get(index, value_string(text_slice(key, 0, 1)));
    rego_value bucket = value_get(level, value_string(text_slice(key, 1, 2)));
    contest c = {0};
    for (size_t i = 0; i < value_count(bucket); i++)
        if (!table_get(&changes->below, value_text(bucket.members[i].key)))
            enter_contest(&c, key, &bucket.members[i]);
    TABLE_EACH(entry, &changes->below) {
        const tree_node *leaf = ((const tree_changes *)entry->value)->leaf;
        if (leaf)
            enter_contest(&c, key, &leaf->member);
    }
    uint64_t name[] = {unknown_hash, 0};
    memcpy(&name[1], key.bytes, HASH_BYTES);
    set_entry(x, (rego_text){(const char *)name, sizeof name}, c.rival);
}

/* Only a scan that goes all the way to single objects can do without the others. */
static bool reaches_objects(const rego_join *join)
{
    rego_value path = join->path;
    return path.length >= NAMESPACED_DEPTH ||
           (path.length == CLUSTER_DEPTH && value_is_text(path.items[1], "cluster"));
}

static void update_program(const rego_program *program, rego_value indexes, rego_value before,
                           rego_value after, tree_changes *changes)
{
    const rego_join *joins;
    size_t count = rego_program_joins(program, &joins);
    for (size_t i = 0; i < count; i++) {
        rego_text name = bytes_of(&joins[i].id);
        if (!reaches_objects(&joins[i]) || table_get(&changes->below, name)) /* Equal joins share an index. */
            continue;
        SCRATCH_ARENA(scratch);
        indexer x = {.program = program,
                     .scratch = scratch,
                     .join = &joins[i],
                     .changes = tree_changes_below(changes, name),
                     .allowance_ns = FIRST_ALLOWANCE_NS,
                     .claimed.arena = changes->below.arena};
        x.changes->pins = true;
        rego_value index = value_get(indexes, value_string(name));
        file_differences(&x, value_is_defined(index) ? before : value_undefined(), after, 0);
        TABLE_EACH(key, &x.claimed)
            judge_claims(&x, index, key->key);
    }
}

void joins_update(const policy_set *set, rego_value indexes, rego_value before, rego_value after,
                  tree_changes *changes)
{
    for (size_t i = 0; set && i < set->parts.rules.count; i++)
        if (set->parts.rules.items[i]->reads.joins)
            update_program(set->parts.rules.items[i]->reads.joins, indexes, before, after, changes);
    for (size_t i = 0; i < value_count(indexes); i++) {
        rego_text name = value_text(indexes.members[i].key);
        if (!table_get(&changes->below, name))
            tree_remove(tree_changes_below(changes, name));
    }
}

/* A hash's bytes are spread evenly, so a good guess reads far fewer keys than halving would. Each is a cache
 * miss in a large index. */
static rego_value branch_for(rego_value level, char hash_byte)
{
    ptrdiff_t count = (ptrdiff_t)value_count(level);
    ptrdiff_t wanted = (unsigned char)hash_byte;
    for (ptrdiff_t low = 0, high = count, at = 0, distance = wanted; low < high;) {
        at += distance * count / (UINT8_MAX + 1);
        at = at < low ? low : at >= high ? high - 1 : at;
        distance = wanted - (unsigned char)level.members[at].key.bytes[0];
        if (!distance)
            return level.members[at].value;
        if (distance > 0)
            low = at + 1;
        else
            high = at;
    }
    return value_undefined();
}

static void find_hash(rego_value index, uint64_t hash, size_t limit, rego_arena *arena, value_vector *paths)
{
    rego_text prefix = bytes_of(&hash);
    rego_value bucket = branch_for(branch_for(index, prefix.bytes[0]), prefix.bytes[1]);
    for (size_t i = value_position(bucket, value_string(prefix));
         i < value_count(bucket) && paths->count < limit; i++) {
        if (!text_starts_with(value_text(bucket.members[i].key), prefix))
            break;
        VECTOR_PUSH(arena, paths, bucket.members[i].value);
    }
}

bool joins_find(rego_value indexes, uint64_t join, rego_value hashes, size_t limit, rego_arena *arena,
                value_vector *paths)
{
    rego_value index = value_get(indexes, value_string(bytes_of(&join)));
    if (!value_is_defined(index))
        return false;
    find_hash(index, unknown_hash, limit, arena, paths);
    for (size_t i = 0; i < hashes.length; i++)
        find_hash(index, (uint64_t)hashes.items[i].integer, limit, arena, paths);
    return true;
}

/* Appends the hash of each entry of `level` that `other` does not share. An object that changes in any way is
 * filed afresh, so its entries are among those. */
static void find_unshared(rego_value level, rego_value other, rego_arena *arena, hash_vector *hashes)
{
    for (size_t i = 0; i < value_count(level) && !value_identical(level, other); i++) {
        const rego_member *member = &level.members[i];
        rego_value counterpart = value_get(other, member->key);
        if (member->value.kind == VALUE_OBJECT) {
            find_unshared(member->value, counterpart, arena, hashes);
        } else if (!value_identical(member->value, counterpart)) {
            uint64_t hash;
            memcpy(&hash, member->key.bytes, sizeof hash);
            VECTOR_PUSH(arena, hashes, hash);
        }
    }
}

bool joins_find_changes(rego_value before, rego_value after, rego_arena *arena, hash_vector *hashes)
{
    for (size_t i = 0; i < value_count(before); i++) {
        rego_value old = before.members[i].value, fresh = value_get(after, before.members[i].key);
        if (!value_is_defined(fresh))
            return false;
        find_unshared(old, fresh, arena, hashes);
        find_unshared(fresh, old, arena, hashes);
    }
    VECTOR_EACH(hash, hashes)
        if (*hash == unknown_hash)
            return false;
    return true;
}
