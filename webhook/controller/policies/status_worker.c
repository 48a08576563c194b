#include "webhook/controller/policies/status_worker.h"

#include "webhook/controller/policies/crd.h"
#include "webhook/controller/policies/kyverno_status.h"
#include "webhook/controller/policies/pods.h"
#include "webhook/controller/policies/shipped_crds.h"
#include "webhook/controller/policies/status.h"
#include "webhook/controller/replica/attempts.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

enum {
    TURN_MS = 250, /* After writing for this long, look for a newer view. */
    LONGEST_REWRITE_PAUSE_MS = 300000,
    LEARNING_MS = 200,     /* What the API servers' watches get to bring them a registration. */
    REGISTERING_MS = 2000, /* What the leader gets to register a new constraint, before a status says so. */
    FLAPPING_MS = 500, /* So that a Provider that fails now and then does not cause a write for each call. */
    FREE_REWRITES = 3,
};

typedef struct {
    uint64_t pass; /* The last that saw this policy. */
    write_memo crd;
    char *crd_error;
    write_memo status;

    /* How often we have written this same entry. Someone who keeps undoing it gets ever fewer answers. */
    uint64_t entry;
    unsigned rewrites;
    int64_t rewrite_ms;

    /* The ids that our last write dropped, each followed by a newline, and from which version. */
    rego_buffer dropped;
    uint64_t dropped_from;
} policy_memo;

typedef struct {
    status_worker *self;
    const cluster_view *view;
    rego_arena *arena;
    bool leads;
    bool pods_checked, pods_are_current;
    int64_t wait_ms;
} reporting_turn;

/* CRDs. */

static uint64_t crd_inputs(const reporting_turn *turn, const policy_record *template)
{
    rego_buffer inputs = {.arena = turn->arena};
    json_write(&inputs, value_at(template->object->value, "metadata.generation"), JSON_COMPACT);
    buffer_format(&inputs, " %d %d %d ", template->loaded != NULL, template->crd_served,
                  turn->view->gatekeeper_writes);
    if (template->crd) {
        buffer_append(&inputs, template->crd->uid);
        json_write(&inputs, template->crd->value, JSON_COMPACT);
    }
    return text_hash(buffer_text(&inputs));
}

static void write_crd(reporting_turn *turn, const policy_record *template, policy_memo *memo)
{
    uint64_t inputs = crd_inputs(turn, template);
    if (!attempt_is_due(&memo->crd, inputs, &turn->wait_ms))
        return;
    /* After a broken update, replicas may hold different last good versions. The CRD stays as it is. */
    bool may_change = !turn->view->gatekeeper_writes && !template->error;
    kube_response response = crd_write(turn->self->replica->client, turn->arena, template, may_change);
    attempt_note(&memo->crd, inputs, &response,
                 arena_format(turn->arena, "the CRD of %.*s", TEXT_ARGUMENTS(template->object->name)),
                 &turn->wait_ms);
    attempt_keep_error(&memo->crd_error, &response);
}

static void write_shipped_crds(reporting_turn *turn, shipped_crds family, write_memo *memo)
{
    uint64_t inputs = shipped_crds_inputs(turn->view, family);
    if (!turn->leads || !attempt_is_due(memo, inputs, &turn->wait_ms))
        return;
    kube_response response = shipped_crds_write(turn->self->replica->client, turn->arena, turn->view, family);
    attempt_note(memo, inputs, &response,
                 family == SHIPPED_CHART ? "the chart's CRDs" : "the CRDs for Kyverno's kinds",
                 &turn->wait_ms);
}

/* Statuses. */

/* An entry that has become untrue does not wait for a leader. A replica that runs outside the cluster has no
 * Pod: it shows that it lives by putting its entry back. */
static bool has_gone(const reporting_turn *turn, const policy_record *record, const policy_memo *memo,
                     rego_text id)
{
    status_worker *self = turn->self;
    bool may_drop =
        turn->leads || record->lapse.kind == LAPSE_UNREGISTERED || record->lapse.kind == LAPSE_BYPASSED;
    if (!may_drop || !turn->view->pods.known || table_get(&turn->view->pods.names, id) ||
        table_get(&self->podless, id))
        return false;
    rego_text line = text_of(arena_format(turn->arena, "\n%.*s\n", TEXT_ARGUMENTS(id)));
    if (text_hash(record->object->resource_version) == memo->dropped_from ||
        text_find(buffer_text(&memo->dropped), line, 0) == TEXT_NOT_FOUND)
        return true;
    log_message(LOG_LEVEL_INFO, "controller", "replica %.*s runs without a Pod: keeping its status entries",
                TEXT_ARGUMENTS(id));
    *table_slot(&self->podless, id) = self;
    return false;
}

typedef struct {
    rego_value entries;
    bool own_differs;
    rego_buffer dropped;
} merged_status;

static merged_status merge_entries(const reporting_turn *turn, const policy_record *record,
                                   const policy_memo *memo, rego_value own)
{
    merged_status merged = {.own_differs = true, .dropped = {.arena = turn->arena}};
    rego_value stored = value_at(record->object->value, "status.byPod");
    member_vector by_id = {0};
    VECTOR_PUSH(turn->arena, &by_id, {value_field(own, "id"), own});
    for (size_t i = 0; i < value_count(stored); i++) {
        rego_value entry = value_item_at(stored, i);
        rego_text id = value_text_at(entry, "id");
        if (text_is(id, turn->self->replica->name))
            merged.own_differs = !value_equal(entry, own);
        else if (has_gone(turn, record, memo, id))
            buffer_format(&merged.dropped, "\n%.*s\n", TEXT_ARGUMENTS(id));
        else
            VECTOR_PUSH(turn->arena, &by_id, {value_string(id), entry});
    }
    value_sort_members(turn->arena, by_id.items, by_id.count);
    rego_value *entries = ARENA_ARRAY(turn->arena, rego_value, by_id.count);
    for (size_t i = 0; i < by_id.count; i++)
        entries[i] = by_id.items[i].value;
    merged.entries = value_array(entries, by_id.count);
    return merged;
}

static void note_entry(policy_memo *memo, uint64_t entry, int64_t patience)
{
    if (entry == memo->entry)
        return;
    memo->entry = entry;
    memo->rewrites = 0;
    memo->rewrite_ms = kube_now_ms() + patience;
}

static void note_rewrite(policy_memo *memo)
{
    if (++memo->rewrites > FREE_REWRITES)
        memo->rewrite_ms =
            kube_now_ms() + attempt_backoff_ms(memo->rewrites - FREE_REWRITES, LONGEST_REWRITE_PAUSE_MS);
}

static void note_written(const policy_record *record, policy_memo *memo, const merged_status *merged)
{
    if (merged->own_differs)
        note_rewrite(memo);
    if (!merged->dropped.length)
        return;
    memo->dropped.length = 0;
    buffer_append(&memo->dropped, buffer_text(&merged->dropped));
    memo->dropped_from = text_hash(record->object->resource_version);
}

/* How long a new entry waits, so that a state which is about to pass is never written. A `pending` entry
 * cannot wait if the other replicas are waiting for it. */
static int64_t patience_ms(const reporting_turn *turn, const policy_record *record)
{
    if (!record_reports_enforcement(record))
        return record->kind == &provider_kind ? FLAPPING_MS : 0;
    if (record_is_enforced(record))
        return LEARNING_MS;
    rego_text name = text_of(turn->self->replica->name);
    bool is_passing =
        record->lapse.kind == LAPSE_UNREGISTERED ||
        (record->lapse.kind == LAPSE_PENDING && !texts_include(&turn->view->pods.admitting, name));
    return is_passing && !record_is_described_by(record, record_entry_of(record, name)) ? REGISTERING_MS : 0;
}

/* The first entry to say `enforced: true` speaks for every replica, so it must not have missed one. */
static bool knows_every_replica(reporting_turn *turn)
{
    if (!turn->pods_checked)
        turn->pods_are_current = pods_are_current(turn->self->replica, turn->arena, turn->view);
    turn->pods_checked = true;
    if (!turn->pods_are_current)
        turn->wait_ms = sooner(turn->wait_ms, WORKER_RETRY_MS);
    return turn->pods_are_current;
}

/* Returns whether it was written. */
static bool send_status(reporting_turn *turn, const policy_record *record, policy_memo *memo,
                        const cJSON *patch, bool vouches)
{
    rego_text body = compose_to_text(turn->arena, patch);
    if (!attempt_is_due(&memo->status, text_hash(body), &turn->wait_ms) ||
        (vouches && !knows_every_replica(turn)))
        return false;
    const char *path = arena_format(turn->arena, "%s/status", record->path);
    kube_response response = kube_patch(turn->self->replica->client, turn->arena, path, body);
    attempt_note(&memo->status, text_hash(body), &response, path, &turn->wait_ms);
    return !response.error;
}

static void write_kyverno_status(reporting_turn *turn, const policy_record *record, policy_memo *memo)
{
    if (!record_is_kyverno_policy(record))
        return;
    kyverno_status wanted =
        kyverno_status_of(turn->arena, turn->self->replica, turn->view, record, turn->leads);
    note_entry(memo, wanted.gist, wanted.is_ready ? LEARNING_MS : wanted.may_pass ? REGISTERING_MS : 0);
    memo->status.is_refused &= value_is_defined(wanted.status);
    if (!value_is_defined(wanted.status) || !moment_has_come(memo->rewrite_ms, &turn->wait_ms))
        return;
    cJSON *patch = compose_patch(turn->arena, record->object->resource_version, NULL);
    compose_value(patch, "status", wanted.status);
    if (send_status(turn, record, memo, patch, wanted.is_ready))
        note_rewrite(memo);
}

static void write_status(reporting_turn *turn, const policy_record *record, policy_memo *memo)
{
    if (record->kind->is_kyvernos)
        return;
    rego_arena *arena = turn->arena;
    const controller_replica *replica = turn->self->replica;
    leader_errors errors = {memo->crd_error, generation_error(&turn->self->generator, record)};
    rego_value own = status_entry(arena, replica, record, turn->leads ? errors : (leader_errors){0});
    note_entry(memo, text_hash(json_encode(arena, own)), patience_ms(turn, record));
    merged_status merged = merge_entries(turn, record, memo, own);
    rego_value created = value_undefined();
    if (record->kind == &template_kind && turn->leads)
        created = value_boolean(status_is_created(record, merged.entries));
    bool created_differs =
        value_is_defined(created) && !value_equal(created, value_at(record->object->value, "status.created"));
    bool differs = merged.own_differs || merged.dropped.length || created_differs;
    memo->status.is_refused &= differs;
    if (!differs || !moment_has_come(memo->rewrite_ms, &turn->wait_ms))
        return;

    cJSON *patch = compose_patch(arena, record->object->resource_version, NULL);
    cJSON *status = compose_object(patch, "status");
    compose_value(status, "byPod", merged.entries);
    compose_value(status, "created", created);
    bool vouches =
        record_reports_enforcement(record) && record_is_enforced(record) && !record_is_vouched_for(record);
    if (send_status(turn, record, memo, patch, vouches))
        note_written(record, memo, &merged);
}

/* Turns. */

static void free_memo(policy_memo *memo)
{
    free(memo->crd_error);
    buffer_free(&memo->dropped);
    free(memo);
}

static policy_memo *memo_of(status_worker *self, const policy_record *record)
{
    void **slot = table_slot(&self->memos, record->object->uid);
    if (!*slot)
        *slot = heap_allocate(1, sizeof(policy_memo));
    return *slot;
}

static bool drop_if_departed(void *self, void *memo)
{
    bool has_departed = ((const policy_memo *)memo)->pass != ((const status_worker *)self)->pass;
    if (has_departed)
        free_memo(memo);
    return has_departed;
}

static void forget_departed(status_worker *self, const cluster_view *view)
{
    self->pass++;
    VECTOR_EACH(record, &view->records)
        memo_of(self, record)->pass = self->pass;
    table_remove_if(&self->memos, drop_if_departed, self);
}

/* Returns false if its time ran out. Only a record that took a call counts, so each turn gets further. */
static bool visit_records(reporting_turn *turn, bool templates_only,
                          void (*write)(reporting_turn *turn, const policy_record *record, policy_memo *memo))
{
    int64_t spent_ms = 0;
    VECTOR_EACH(record, &turn->view->records) {
        if (templates_only && record->kind != &template_kind)
            continue;
        policy_memo *memo = memo_of(turn->self, record);
        policy_memo before = *memo;
        int64_t start_ms = kube_now_ms();
        arena_mark start = arena_save(turn->arena);
        write(turn, record, memo);
        arena_rewind(turn->arena, start);
        if (memo->crd.inputs != before.crd.inputs || memo->status.inputs != before.status.inputs)
            spent_ms += kube_now_ms() - start_ms;
        if (spent_ms > TURN_MS || turn->self->worker.stopping)
            return false;
    }
    return true;
}

static void count_failures(const reporting_turn *turn)
{
    int64_t crds = turn->self->chart_crds.is_refused + turn->self->kyverno_crds.is_refused, statuses = 0;
    TABLE_EACH(item, &turn->self->memos) {
        crds += ((const policy_memo *)item->value)->crd.is_refused;
        statuses += ((const policy_memo *)item->value)->status.is_refused;
    }
    metric_set(turn->self->failing_crds, turn->leads ? crds : 0);
    metric_set(turn->self->failing_vaps, turn->leads ? generation_failure_count(&turn->self->generator) : 0);
    metric_set(turn->self->failing_statuses, turn->view->gatekeeper_writes ? 0 : statuses);
}

static int64_t step(void *context, rego_arena *scratch)
{
    status_worker *self = context;
    reporting_turn turn = {.self = self,
                           .view = replica_view(self->replica, scratch),
                           .arena = scratch,
                           .leads = replica_leads(self->replica),
                           .wait_ms = WORKER_IDLE_MS};
    if (!turn.view)
        return WORKER_IDLE_MS;
    forget_departed(self, turn.view);
    write_shipped_crds(&turn, SHIPPED_CHART, &self->chart_crds);
    bool is_done = !turn.leads || visit_records(&turn, true, write_crd);
    if (is_done && !turn.view->gatekeeper_writes) {
        is_done = !turn.leads || generation_write(&self->generator, self->replica, turn.view, scratch,
                                                  kube_now_ms() + TURN_MS, &turn.wait_ms);
        is_done = visit_records(&turn, false, write_status) && is_done;
    }
    if (self->replica->settings->runs_kyverno && !turn.view->kyverno_writes) {
        write_shipped_crds(&turn, SHIPPED_KYVERNO, &self->kyverno_crds);
        is_done = visit_records(&turn, false, write_kyverno_status) && is_done;
    }
    count_failures(&turn);
    return is_done ? turn.wait_ms : 0;
}

void status_worker_prepare(status_worker *self, controller_replica *replica)
{
    self->replica = replica;
    self->failing_crds = replica_failing_writes(replica, "crd");
    self->failing_vaps = replica_failing_writes(replica, "vap");
    self->failing_statuses = replica_failing_writes(replica, "status");
    worker_prepare(&self->worker, replica->client, step, self);
}

void status_worker_free(status_worker *self)
{
    worker_free(&self->worker);
    TABLE_EACH(item, &self->memos)
        free_memo(item->value);
    table_free(&self->memos);
    table_free(&self->podless);
    generation_writer_free(&self->generator);
}
