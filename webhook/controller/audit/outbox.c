#include "webhook/controller/audit/outbox.h"

#include "webhook/controller/replica/worker.h"
#include "webhook/telemetry/log.h"

#include <stdlib.h>

/* Changes go unheard while it writes, so it writes in short turns. */
enum { TURN_MS = 500, WRITE_TIMEOUT_MS = 10000, RETRY_MS = 2000 };

typedef struct {
    bool exists;
    uint64_t content;
    uint64_t stamp;
    int64_t retry_at_ms; /* A backoff, so that an object which is always refused holds up no other. */
    bool wanted;
} stored_object;

typedef struct {
    audit_outbox *outbox;
    rego_arena *scratch;
    int64_t end_ms;
    int64_t wait_ms;
} outbox_turn;

static stored_object *find_stored(audit_outbox *outbox, const char *path)
{
    void **slot = table_slot(&outbox->stored, text_of(path));
    if (!*slot)
        *slot = heap_allocate(1, sizeof(stored_object));
    return *slot;
}

void outbox_note(audit_outbox *outbox, const char *path, uint64_t content, uint64_t stamp)
{
    *find_stored(outbox, path) = (stored_object){.exists = true, .content = content, .stamp = stamp};
}

void outbox_forget(audit_outbox *outbox)
{
    TABLE_EACH(entry, &outbox->stored)
        free(entry->value);
    table_free(&outbox->stored);
}

void outbox_clear(audit_outbox *outbox)
{
    arena_reset(&outbox->arena);
    outbox->items = (__typeof__(outbox->items)){0};
}

void outbox_free(audit_outbox *outbox)
{
    outbox_forget(outbox);
    arena_free(&outbox->arena);
}

void outbox_fail(audit_outbox *outbox, const char *error)
{
    if (!outbox->failing)
        log_message(LOG_LEVEL_WARNING, "controller", "cannot write %s: %s", outbox->noun, error);
    outbox->failing = true;
    outbox->retry_at_ms = kube_now_ms() + RETRY_MS;
}

static kube_response send_whole(const outbox_turn *turn, const char *path, const outbox_item *item)
{
    const audit_outbox *outbox = turn->outbox;
    kube_request request = {.method = "DELETE", .path = path};
    if (item && outbox->owns_objects)
        request = kube_apply_request(
            turn->scratch, path,
            outbox->compose ? outbox->compose(turn->scratch, outbox->context, item->source) : item->body);
    else if (item)
        request = (kube_request){
            .method = "PATCH", .path = path, .body = item->body, .content_type = KUBE_MERGE_PATCH};
    request.timeout_ms = WRITE_TIMEOUT_MS;
    request.patience_ms = -1;
    return kube_call(outbox->client, turn->scratch, &request);
}

/* Sends the item, or with none deletes the object. Returns true if that is done. */
static bool attempt(outbox_turn *turn, stored_object *stored, const char *path, const outbox_item *item)
{
    audit_outbox *outbox = turn->outbox;
    int64_t now_ms = kube_now_ms();
    if (now_ms > turn->end_ms || now_ms < stored->retry_at_ms) {
        turn->wait_ms =
            sooner(turn->wait_ms, now_ms < stored->retry_at_ms ? stored->retry_at_ms - now_ms : 0);
        return false;
    }
    arena_mark mark = arena_save(turn->scratch);
    kube_response response;
    if (!outbox->merge || !outbox->merge(outbox, turn->scratch, path, item, &response))
        response = send_whole(turn, path, item);
    bool is_gone = response.status == KUBE_NOT_FOUND && (!item || !outbox->owns_objects);
    if (response.error && !is_gone)
        outbox_fail(outbox, response.error);
    arena_rewind(turn->scratch, mark);
    if (!response.error || (is_gone && !item))
        return true;

    /* The write may have landed all the same. */
    *stored = (stored_object){.exists = true,
                              .retry_at_ms = kube_now_ms() + later(RETRY_MS, response.retry_after_ms),
                              .wanted = stored->wanted};
    turn->wait_ms = sooner(turn->wait_ms, RETRY_MS);
    return false;
}

static void send_items(outbox_turn *turn, bool stamps_count)
{
    VECTOR_EACH(item, &turn->outbox->items) {
        stored_object *stored = find_stored(turn->outbox, item->path);
        stored->wanted = true;
        bool differs = !stored->exists || stored->content != item->content ||
                       (stamps_count && stored->stamp != item->stamp);
        if (differs && attempt(turn, stored, item->path, item))
            *stored = (stored_object){
                .exists = true, .content = item->content, .stamp = item->stamp, .wanted = true};
    }
}

static void drop_unwanted(outbox_turn *turn)
{
    audit_outbox *outbox = turn->outbox;
    VECTOR(rego_text) dropped = {0};
    TABLE_EACH(entry, &outbox->stored) {
        stored_object *stored = entry->value;
        if (!stored->wanted &&
            (!outbox->owns_objects || !stored->exists || attempt(turn, stored, entry->key.bytes, NULL)))
            VECTOR_PUSH(turn->scratch, &dropped, text_copy(turn->scratch, entry->key));
        stored->wanted = false;
    }
    VECTOR_EACH(path, &dropped)
        free(table_remove(&outbox->stored, *path));
}

int64_t outbox_flush(audit_outbox *outbox, rego_arena *scratch)
{
    outbox_turn turn = {outbox, scratch, kube_now_ms() + TURN_MS, WORKER_IDLE_MS};
    send_items(&turn, false);
    send_items(&turn, true);
    drop_unwanted(&turn);
    outbox->failing &= turn.wait_ms != WORKER_IDLE_MS;
    return turn.wait_ms;
}
