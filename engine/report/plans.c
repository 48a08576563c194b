#include "engine/report/report.h"

/* GitHub takes comments of up to 65,536 characters, and there are up to eleven tables. */
enum { MARKDOWN_TABLE_BYTES = 4800, MARKDOWN_CELL_BYTES = 1000 };

static const struct {
    const char *heading;
    const char *key;
    text_ink ink;
} effects[PLAN_EFFECT_COUNT] = {
    [PLAN_DENIED] = {"Newly denied", "newlyDenied", INK_RED},
    [PLAN_WARNED] = {"Newly warned", "newlyWarned", INK_YELLOW},
    [PLAN_RELAXED] = {"No longer enforced", "noLongerEnforced", INK_CYAN},
    [PLAN_MUTATED] = {"Mutated differently", "mutatedDifferently", INK_CYAN},
    [PLAN_ERROR] = {"Could not be decided", "errors", INK_RED},
};

#define CLEAN_HEADING "Namespaces that could be enforced today"
#define DENIED_HEADING "Who would have been denied"
#define EXCUSED "existing violations are allowed, so these can be updated but not created again"

/* What the formats share. */

/* The changes of one workload under one constraint. */
typedef struct {
    const plan_change *first;
    plan_kinship kinship; /* With the row above. */
    const char *workload;
    text_vector messages; /* Each once. */
} workload_row;

static const char *action_or_none(unsigned action)
{
    return action ? action_name(action) : "none";
}

static const char *noun_of(const policy_plan *plan)
{
    return plan->replay ? "request" : "object";
}

static void describe_requests(rego_buffer *out, const plan_request *request)
{
    buffer_format(out, " (%zu %s%s%.*s by %.*s)", *request->alike_count, request->operation,
                  request->subresource.length ? " of " : "", TEXT_ARGUMENTS(request->subresource),
                  TEXT_ARGUMENTS(request->user.length ? request->user : TEXT("an unknown user")));
}

/* Reads the row at `*next`, and moves past it. */
static workload_row take_row(rego_arena *arena, const plan_changes *changes, size_t *next)
{
    const plan_change *first = &changes->items[*next];
    workload_row row = {first, *next ? plan_kinship_of(first - 1, first) : SHARES_NOTHING, NULL, {0}};
    rego_table seen = {.arena = arena};
    size_t objects = 0;
    bool one_kind = true;
    for (; *next < changes->count && plan_kinship_of(first, &changes->items[*next]) == SHARES_WORKLOAD;
         ++*next) {
        const plan_change *change = &changes->items[*next];
        objects += change == first || change->object != change[-1].object;
        one_kind &= text_equal(change->object->kind, first->object->kind);
        void **slot = table_slot(&seen, change->message);
        if (!*slot)
            VECTOR_PUSH(arena, &row.messages, change->message);
        *slot = arena;
    }
    rego_buffer title = {.arena = arena};
    buffer_format(&title, "%.*s/%.*s", TEXT_ARGUMENTS(first->workload_kind),
                  TEXT_ARGUMENTS(first->workload_name));
    if (first->request) {
        describe_requests(&title, first->request);
    } else if (objects > 1 || first->object->owner_name.length) {
        buffer_append_string(&title, " (");
        style_append_count(&title, objects,
                           one_kind && !text_ends_with(first->object->kind, TEXT("s"))
                               ? text_to_string(arena, first->object->kind)
                               : "object");
        buffer_append_byte(&title, ')');
    }
    row.workload = buffer_string(&title);
    return row;
}

static const char *describe_transition(rego_arena *arena, const plan_change *change)
{
    const char *actions =
        arena_format(arena, "%s -> %s", action_or_none(change->before), action_or_none(change->after));
    if (!change->exemption)
        return actions;
    return arena_format(arena, "%s, %sexempt by %s", actions, change->is_exempt ? "" : "no longer ",
                        change->exemption->resource.name);
}

static bool has_transition(plan_effect effect)
{
    return effect != PLAN_ERROR && effect != PLAN_MUTATED;
}

static const char *title_of(rego_arena *arena, const plan_change *change)
{
    return arena_format(arena, "%s/%s", change->kind, change->name);
}

static const char *mutator_change_name(const plan_mutator *entry)
{
    return !entry->before ? "added" : entry->after ? "changed" : "removed";
}

static const policy_mutator *either_mutator(const plan_mutator *entry)
{
    return entry->after ? entry->after : entry->before;
}

static const char *describe_mutator(rego_arena *arena, const plan_mutator *entry)
{
    return arena_format(arena, "%s%s%s", mutator_change_name(entry), entry->caveat ? "; it " : "",
                        entry->caveat ? entry->caveat : "");
}

static const policy_exemption *either_exemption(const plan_exemption *entry)
{
    return entry->after ? entry->after : entry->before;
}

static const char *describe_exemption(rego_arena *arena, const plan_exemption *entry)
{
    const char *end = either_exemption(entry)->expires;
    if (entry->before && entry->after && entry->before->end != entry->after->end)
        end = arena_format(arena, "%s -> %s", entry->before->expires, end);
    return arena_format(arena, "%s (until %s)%s%s", entry->change, end, entry->caveat ? "; it " : "",
                        entry->caveat ? entry->caveat : "");
}

static const char *describe_obstacles(rego_arena *arena, const plan_replay *replay)
{
    rego_buffer heading = {.arena = arena};
    buffer_append_string(&heading, "Not replayable: ");
    style_append_count(&heading, replay->unreplayable_count, "request");
    return buffer_string(&heading);
}

static const char *place_of(rego_arena *arena, const plan_obstacle *obstacle)
{
    return obstacle->first.file ? arena_format(arena, "%s:%u", obstacle->first.file, obstacle->first.line)
                                : "";
}

static const char *describe_effect(rego_arena *arena, const policy_plan *plan, plan_effect effect)
{
    rego_buffer heading = {.arena = arena};
    buffer_format(&heading, "%s: ", effects[effect].heading);
    style_append_count(&heading, plan->object_counts[effect], noun_of(plan));
    return buffer_string(&heading);
}

static const policy_rule *either(const plan_rule *entry)
{
    return entry->after ? entry->after : entry->before;
}

static const char *change_name(const plan_rule *entry)
{
    if (!entry->differs)
        return "unchanged";
    if (!entry->before)
        return "added";
    return entry->after ? "changed" : "removed";
}

static const char *describe_rule(rego_arena *arena, const plan_rule *entry)
{
    const char *action = action_name(either(entry)->stated_action);
    if (entry->before && entry->before->stated_action != either(entry)->stated_action)
        action = arena_format(arena, "%s -> %s", action_name(entry->before->stated_action), action);
    return arena_format(arena, "%s (%s)%s%s", change_name(entry), action, entry->caveat ? "; it " : "",
                        entry->caveat ? entry->caveat : "");
}

static const char *join(rego_arena *arena, const text_vector *texts)
{
    rego_buffer joined = {.arena = arena};
    VECTOR_EACH(text, texts)
        buffer_format(&joined, "%s%.*s", joined.length ? ", " : "", TEXT_ARGUMENTS(*text));
    return texts->count ? buffer_string(&joined) : "(none)";
}

static bool is_noteworthy(const plan_rule *entry)
{
    return entry->differs || entry->caveat || entry->abandoned.count;
}

static bool has_namespaces(const plan_rule *entry)
{
    return entry->clean.count || entry->violating.count;
}

static bool any_rule(const policy_plan *plan, bool (*test)(const plan_rule *entry))
{
    VECTOR_EACH(entry, &plan->rules)
        if (test(entry))
            return true;
    return false;
}

static void write_passed_over(rego_buffer *out, const plan_replay *replay)
{
    const struct {
        size_t count;
        const char *what;
    } parts[] = {{replay->passed_over.reads, "that wrote nothing"},
                 {replay->passed_over.refused, "refused before admission"},
                 {replay->passed_over.repeated, "logged twice"},
                 {replay->unconcerned_count, "without an object, which the change cannot affect"}};
    size_t start = out->length;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].count)
            buffer_format(out, "%s%zu %s", out->length > start ? "; " : "Passed over: ", parts[i].count,
                          parts[i].what);
    if (out->length > start)
        buffer_append_string(out, ".\n");
}

void plans_write_summary(rego_buffer *out, const policy_plan *plan)
{
    const size_t *counts = plan->object_counts;
    buffer_append_string(out, plan_is_complete(plan) ? "Of " : "Incomplete. Of ");
    style_append_count(out, plan->object_count + (plan->replay ? plan->replay->unreplayable_count : 0),
                       noun_of(plan));
    buffer_format(out, ": %zu newly denied, %zu newly warned, %zu no longer enforced", counts[PLAN_DENIED],
                  counts[PLAN_WARNED], counts[PLAN_RELAXED]);
    if (plan->has_mutators)
        buffer_format(out, ", %zu mutated differently", counts[PLAN_MUTATED]);
    if (counts[PLAN_ERROR])
        buffer_format(out, ", %zu not decided", counts[PLAN_ERROR]);
    if (plan->replay)
        buffer_format(out, ", %zu not replayable", plan->replay->unreplayable_count);
    buffer_append_string(out, ".\n");
    if (plan->replay)
        write_passed_over(out, plan->replay);
}

/* Text. */

static void write_text_changes(rego_buffer *out, const policy_plan *plan, plan_effect effect, bool colour)
{
    rego_arena *arena = out->arena;
    if (out->length)
        buffer_append_byte(out, '\n');
    style_append(out, colour, effects[effect].ink, text_of(describe_effect(arena, plan, effect)));
    buffer_append_byte(out, '\n');
    for (size_t next = 0; next < plan->changes[effect].count;) {
        workload_row row = take_row(arena, &plan->changes[effect], &next);
        const plan_change *change = row.first;
        if (row.kinship < SHARES_RULE)
            style_append_line(out, "  %s%s", title_of(arena, change),
                              effect == PLAN_DENIED && change->allows_existing ? " (" EXCUSED ")" : "");
        if (row.kinship < SHARES_NAMESPACE)
            style_append_line(out, "    %.*s",
                              TEXT_ARGUMENTS(change->namespace_name.length ? change->namespace_name
                                                                           : TEXT("(cluster scope)")));
        style_append_line(out, "      %s%s%s", row.workload, has_transition(effect) ? ": " : "",
                          has_transition(effect) ? describe_transition(arena, change) : "");
        VECTOR_EACH(message, &row.messages)
            style_append_line(out, "        %.*s", TEXT_ARGUMENTS(*message));
    }
}

static void write_text_replay(rego_buffer *out, const plan_replay *replay, bool colour)
{
    if (replay->denied.count)
        style_append_heading(out, colour, DENIED_HEADING);
    VECTOR_EACH(entry, &replay->denied)
        style_append_line(out, "  %6zu  %.*s", entry->count,
                          TEXT_ARGUMENTS(entry->user.length ? entry->user : TEXT("(unknown)")));
    if (replay->obstacles.count)
        style_append_heading(out, colour, describe_obstacles(out->arena, replay));
    VECTOR_EACH(entry, &replay->obstacles)
        style_append_line(out, "  %6zu  %s: %s%s%s", entry->count, entry->requests, entry->cause,
                          entry->first.file ? "; first at " : "", place_of(out->arena, entry));
}

void plans_write_text(rego_buffer *out, const policy_plan *plan, bool colour)
{
    rego_arena *arena = out->arena;
    if (any_rule(plan, is_noteworthy))
        style_append_heading(out, colour, "Constraints");
    VECTOR_EACH(entry, &plan->rules)
        if (is_noteworthy(entry)) {
            style_append_line(out, "  %s: %s", report_rule_title(arena, either(entry)),
                              describe_rule(arena, entry));
            if (entry->abandoned.count)
                style_append_line(out, "    no longer denies in: %s", join(arena, &entry->abandoned));
        }
    if (plan->mutators.count)
        style_append_heading(out, colour, "Mutators");
    VECTOR_EACH(entry, &plan->mutators)
        style_append_line(out, "  %s: %s", mutator_title(arena, either_mutator(entry)),
                          describe_mutator(arena, entry));
    if (plan->exemptions.count)
        style_append_heading(out, colour, "Exemptions");
    VECTOR_EACH(entry, &plan->exemptions)
        style_append_line(out, "  %s, of %s: %s", either_exemption(entry)->resource.name,
                          either_exemption(entry)->owner, describe_exemption(arena, entry));
    for (plan_effect effect = 0; effect < PLAN_EFFECT_COUNT; effect++)
        if (plan->changes[effect].count)
            write_text_changes(out, plan, effect, colour);
    if (plan->replay)
        write_text_replay(out, plan->replay, colour);
    if (any_rule(plan, has_namespaces))
        style_append_heading(out, colour, CLEAN_HEADING);
    VECTOR_EACH(entry, &plan->rules)
        if (has_namespaces(entry)) {
            style_append_line(out, "  %s", report_rule_title(arena, entry->after));
            style_append_line(out, "    clean:   %s", join(arena, &entry->clean));
            style_append_line(out, "    not yet: %s", join(arena, &entry->violating));
        }
}

/* Markdown. */

/* Users' text goes in a code span, where it can make no link, mention, image or tag. */
static void write_code(rego_buffer *out, rego_text text)
{
    rego_text kept = utf8_truncate(text, MARKDOWN_CELL_BYTES);
    rego_buffer shown = {.arena = out->arena};
    buffer_append_printable(&shown, kept);
    size_t fence = 1;
    for (size_t i = 0, run = 0; i < shown.length; i++) {
        run = shown.bytes[i] == '`' ? run + 1 : 0;
        fence = size_max(fence, run + 1);
    }
    const char *padding = fence > 1 || !shown.length ? " " : "";
    buffer_repeat(out, '`', fence);
    buffer_append_string(out, padding);
    for (size_t i = 0, backslashes = 0; i < shown.length; i++) {
        /* Renderers differ on whether a backslash can be escaped, so a bar always follows an odd number. */
        if (shown.bytes[i] == '|')
            buffer_repeat(out, '\\', backslashes + 1);
        backslashes = shown.bytes[i] == '\\' ? backslashes + 1 : 0;
        buffer_append_byte(out, shown.bytes[i]);
    }
    buffer_append_string(out, kept.length < text.length ? "..." : "");
    buffer_append_string(out, padding);
    buffer_repeat(out, '`', fence);
}

static void write_cell(rego_buffer *out, rego_text text)
{
    buffer_append_string(out, "| ");
    if (text.length)
        write_code(out, text);
    buffer_append_byte(out, ' ');
}

/* Rows are written until the table is full, and counted after that. */
typedef struct {
    rego_buffer *out;
    size_t start;
    size_t left_out;
} markdown_table;

static markdown_table start_table(rego_buffer *out, const char *heading, const char *columns)
{
    buffer_format(out, "\n### %s\n\n%s\n", heading, columns);
    for (const char *bar = strchr(columns + 1, '|'); bar; bar = strchr(bar + 1, '|'))
        buffer_append_string(out, "|---");
    buffer_append_string(out, "|\n");
    return (markdown_table){out, out->length, 0};
}

static bool has_room(markdown_table *table)
{
    bool room = table->out->length - table->start < MARKDOWN_TABLE_BYTES;
    table->left_out += !room;
    return room;
}

static void finish_table(const markdown_table *table)
{
    if (table->left_out)
        buffer_format(table->out, "\n... and %zu more, which `-o text` and `-o json` list.\n",
                      table->left_out);
}

static void write_markdown_changes(rego_buffer *out, const policy_plan *plan, plan_effect effect)
{
    rego_arena *arena = out->arena;
    markdown_table table =
        start_table(out, describe_effect(arena, plan, effect),
                    effect == PLAN_MUTATED ? "| Mutator | Namespace | Workload | Field |"
                                           : "| Constraint | Namespace | Workload | Action | Message |");
    for (size_t next = 0; next < plan->changes[effect].count;) {
        workload_row row = take_row(arena, &plan->changes[effect], &next);
        if (!has_room(&table))
            continue;
        write_cell(out, text_of(title_of(arena, row.first)));
        write_cell(out, row.first->namespace_name);
        write_cell(out, text_of(row.workload));
        if (effect != PLAN_MUTATED)
            buffer_format(out, "| %s%s ",
                          effect == PLAN_ERROR ? "error" : describe_transition(arena, row.first),
                          effect == PLAN_DENIED && row.first->allows_existing ? ", but not on update" : "");
        write_cell(out, row.messages.items[0]);
        if (row.messages.count > 1)
            buffer_format(out, "and %zu more ", row.messages.count - 1);
        buffer_append_string(out, "|\n");
    }
    finish_table(&table);
}

static void write_markdown_gaps(rego_buffer *out, const policy_plan *plan)
{
    markdown_table table = start_table(out, "Could not be read", "| What | Why |");
    VECTOR_EACH(gap, &plan->gaps)
        if (has_room(&table)) {
            write_cell(out, text_of(gap->subject));
            write_cell(out, text_of(gap->cause));
            buffer_append_string(out, "|\n");
        }
    finish_table(&table);
}

static void write_markdown_rules(rego_buffer *out, const policy_plan *plan)
{
    markdown_table table = start_table(out, "Constraints", "| Constraint | Change |");
    VECTOR_EACH(entry, &plan->rules)
        if (is_noteworthy(entry) && has_room(&table)) {
            write_cell(out, text_of(report_rule_title(out->arena, either(entry))));
            buffer_format(out, "| %s", describe_rule(out->arena, entry));
            if (entry->abandoned.count) {
                buffer_append_string(out, "; it no longer denies in ");
                write_code(out, text_of(join(out->arena, &entry->abandoned)));
            }
            buffer_append_string(out, " |\n");
        }
    finish_table(&table);
}

static void write_markdown_mutators(rego_buffer *out, const policy_plan *plan)
{
    markdown_table table = start_table(out, "Mutators", "| Mutator | Change |");
    VECTOR_EACH(entry, &plan->mutators)
        if (has_room(&table)) {
            write_cell(out, text_of(mutator_title(out->arena, either_mutator(entry))));
            buffer_format(out, "| %s |\n", describe_mutator(out->arena, entry));
        }
    finish_table(&table);
}

static void write_markdown_exemptions(rego_buffer *out, const policy_plan *plan)
{
    markdown_table table = start_table(out, "Exemptions", "| Exemption | Owner | Change |");
    VECTOR_EACH(entry, &plan->exemptions)
        if (has_room(&table)) {
            write_cell(out, text_of(either_exemption(entry)->resource.name));
            write_cell(out, text_of(either_exemption(entry)->owner));
            buffer_format(out, "| %s |\n", describe_exemption(out->arena, entry));
        }
    finish_table(&table);
}

static void write_markdown_requesters(rego_buffer *out, const plan_replay *replay)
{
    markdown_table table = start_table(out, DENIED_HEADING, "| User | Requests |");
    VECTOR_EACH(entry, &replay->denied)
        if (has_room(&table)) {
            write_cell(out, entry->user);
            buffer_format(out, "| %zu |\n", entry->count);
        }
    finish_table(&table);
}

static void write_markdown_obstacles(rego_buffer *out, const plan_replay *replay)
{
    markdown_table table =
        start_table(out, describe_obstacles(out->arena, replay), "| What | First at | Requests | Why |");
    VECTOR_EACH(entry, &replay->obstacles)
        if (has_room(&table)) {
            write_cell(out, text_of(entry->requests));
            write_cell(out, text_of(place_of(out->arena, entry)));
            buffer_format(out, "| %zu | %s |\n", entry->count, entry->cause);
        }
    finish_table(&table);
}

static void write_markdown_namespaces(rego_buffer *out, const policy_plan *plan)
{
    markdown_table table = start_table(out, CLEAN_HEADING, "| Constraint | Clean | Not yet |");
    VECTOR_EACH(entry, &plan->rules)
        if (has_namespaces(entry) && has_room(&table)) {
            write_cell(out, text_of(report_rule_title(out->arena, entry->after)));
            write_cell(out, text_of(join(out->arena, &entry->clean)));
            write_cell(out, text_of(join(out->arena, &entry->violating)));
            buffer_append_string(out, "|\n");
        }
    finish_table(&table);
}

void plans_write_markdown(rego_buffer *out, const policy_plan *plan)
{
    buffer_append_string(out, "## Policy plan\n\n");
    plans_write_summary(out, plan);
    if (plan->gaps.count)
        write_markdown_gaps(out, plan);
    if (any_rule(plan, is_noteworthy))
        write_markdown_rules(out, plan);
    if (plan->mutators.count)
        write_markdown_mutators(out, plan);
    if (plan->exemptions.count)
        write_markdown_exemptions(out, plan);
    for (plan_effect effect = 0; effect < PLAN_EFFECT_COUNT; effect++)
        if (plan->changes[effect].count)
            write_markdown_changes(out, plan, effect);
    if (plan->replay && plan->replay->denied.count)
        write_markdown_requesters(out, plan->replay);
    if (plan->replay && plan->replay->obstacles.count)
        write_markdown_obstacles(out, plan->replay);
    if (any_rule(plan, has_namespaces))
        write_markdown_namespaces(out, plan);
}

/* JSON. */

static cJSON *compose_named(cJSON *parent, const char *key, rego_text kind, rego_text name)
{
    cJSON *item = compose_object(parent, key);
    compose_text(item, "kind", kind);
    compose_text(item, "name", name);
    return item;
}

static void compose_request(cJSON *item, const plan_request *request)
{
    compose_text(item, "id", request->id);
    compose_text(item, "user", request->user);
    compose_string(item, "operation", request->operation);
    if (request->subresource.length)
        compose_text(item, "subresource", request->subresource);
    if (request->impersonator.length)
        compose_text(item, "impersonatedBy", request->impersonator);
    if (request->time.length)
        compose_text(item, "time", request->time);
    if (request->status)
        compose_integer(item, "status", request->status);
    compose_boolean(item, "dryRun", request->is_dry_run);
    compose_count(item, "alike", *request->alike_count);
}

static void compose_change(cJSON *item, const plan_change *change, plan_effect effect)
{
    compose_named(item, effect == PLAN_MUTATED ? "mutator" : "constraint", text_of(change->kind),
                  text_of(change->name));
    compose_text(item, "namespace", change->namespace_name);
    compose_named(item, "workload", change->workload_kind, change->workload_name);
    cJSON *object = compose_named(item, "object", change->object->kind, change->object->name);
    compose_text(object, "apiVersion", change->object->api_version);
    if (change->object->file) {
        compose_string(object, "file", change->object->file);
        compose_integer(object, "line", change->object->line);
    }
    compose_text(item, "message", change->message);
    if (change->request)
        compose_request(compose_object(item, "request"), change->request);
    if (!has_transition(effect))
        return;
    if (change->exemption)
        compose_string(item, change->is_exempt ? "exemption" : "formerExemption",
                       change->exemption->resource.name);
    compose_string(item, "from", action_or_none(change->before));
    compose_string(item, "to", action_or_none(change->after));
    if (effect == PLAN_DENIED)
        compose_boolean(item, "updatesAllowed", change->allows_existing);
}

static void compose_texts(cJSON *parent, const char *key, const text_vector *texts)
{
    cJSON *list = compose_array(parent, key);
    VECTOR_EACH(text, texts)
        compose_text(list, NULL, *text);
}

static void compose_rule(cJSON *list, const plan_rule *entry)
{
    cJSON *item = compose_named(list, NULL, text_of(either(entry)->kind), text_of(either(entry)->name));
    compose_string(item, "change", change_name(entry));
    compose_string(item, "from", entry->before ? action_name(entry->before->stated_action) : "none");
    compose_string(item, "to", entry->after ? action_name(entry->after->stated_action) : "none");
    if (entry->caveat)
        compose_string(item, "caveat", entry->caveat);
    compose_texts(item, "noLongerDeniesIn", &entry->abandoned);
    compose_texts(item, "cleanNamespaces", &entry->clean);
    compose_texts(item, "violatingNamespaces", &entry->violating);
}

static void compose_mutator(cJSON *list, const plan_mutator *entry)
{
    const policy_resource *resource = &either_mutator(entry)->resource;
    cJSON *item = compose_named(list, NULL, text_of(resource->kind_name), text_of(resource->name));
    compose_string(item, "change", mutator_change_name(entry));
    if (entry->caveat)
        compose_string(item, "caveat", entry->caveat);
}

static void compose_exemption(cJSON *item, const plan_exemption *entry)
{
    const policy_exemption *exemption = either_exemption(entry);
    compose_string(item, "name", exemption->resource.name);
    compose_string(item, "change", entry->change);
    compose_string(item, "owner", exemption->owner);
    compose_string(item, "expires", exemption->expires);
    if (entry->caveat)
        compose_string(item, "caveat", entry->caveat);
}

static void compose_replay(cJSON *parent, const policy_plan *plan)
{
    const plan_replay *replay = plan->replay;
    compose_count(parent, "replayed", plan->object_count);
    compose_count(parent, "newlyDenied", plan->object_counts[PLAN_DENIED]);
    compose_count(parent, "notReplayable", replay->unreplayable_count);
    compose_count(parent, "reads", replay->passed_over.reads);
    compose_count(parent, "refusedBeforeAdmission", replay->passed_over.refused);
    compose_count(parent, "repeated", replay->passed_over.repeated);
    compose_count(parent, "unaffected", replay->unconcerned_count);
    cJSON *users = compose_array(parent, "deniedUsers");
    VECTOR_EACH(entry, &replay->denied) {
        cJSON *item = compose_object(users, NULL);
        compose_text(item, "user", entry->user);
        compose_count(item, "count", entry->count);
    }
    cJSON *obstacles = compose_array(parent, "obstacles");
    VECTOR_EACH(entry, &replay->obstacles) {
        cJSON *item = compose_object(obstacles, NULL);
        compose_string(item, "requests", entry->requests);
        compose_string(item, "cause", entry->cause);
        compose_count(item, "count", entry->count);
        if (!entry->first.file)
            continue;
        compose_string(item, "file", entry->first.file);
        compose_integer(item, "line", entry->first.line);
    }
}

void plans_write_json(rego_buffer *out, const policy_plan *plan)
{
    cJSON *root = compose_document(out->arena);
    compose_boolean(root, "complete", plan_is_complete(plan));
    if (plan->replay)
        compose_replay(compose_object(root, "requests"), plan);
    else
        compose_count(root, "objects", plan->object_count);
    cJSON *rules = compose_array(root, "constraints");
    VECTOR_EACH(entry, &plan->rules)
        compose_rule(rules, entry);
    cJSON *mutators = compose_array(root, "mutators");
    VECTOR_EACH(entry, &plan->mutators)
        compose_mutator(mutators, entry);
    cJSON *exemptions = compose_array(root, "exemptions");
    VECTOR_EACH(entry, &plan->exemptions)
        compose_exemption(compose_object(exemptions, NULL), entry);
    for (plan_effect effect = 0; effect < PLAN_EFFECT_COUNT; effect++) {
        cJSON *list = compose_array(root, effects[effect].key);
        VECTOR_EACH(change, &plan->changes[effect])
            compose_change(compose_object(list, NULL), change, effect);
    }
    compose_gaps(root, &plan->gaps);
    compose_write_json(out, root, (json_style){.indent = "  "});
    buffer_append_byte(out, '\n');
}
