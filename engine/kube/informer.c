#include "engine/kube/informer.h"

#include "engine/files/descriptors.h"
#include "engine/kube/transfer.h"

#include <stdlib.h>

enum {
    /* A quiet watch and a dead one look alike, so each is short, and one that outlives its time is dead. */
    WATCH_SECONDS = 30,
    WATCH_SPREAD_SECONDS = 10, /* So that they do not all end together. */
    WATCH_ANSWER_MS = 10000,   /* For its headers, which a server sends at once. */

    HEALTHY_WATCH_MS = 1000,   /* One that ends sooner counts as a failure, lest we spin. */
    LONGEST_BACKOFF_MS = 2000, /* Policies go stale for this long after an API server is back. */
    REFUSED_BACKOFF_MS = 10000,

    /* With no connection to spare. */
    CONNECTION_RETRY_MS = 50,
    RELIST_MS = 5000,
    BULK_RELIST_MS = 30000,
};

typedef enum { PHASE_WAITING, PHASE_LISTING, PHASE_WATCHING } informer_phase;

struct kube_informer {
    kube_watcher *watcher;
    rego_arena arena;
    kube_informer_options options;
    kube_store store;
    char *error;

    kube_transfer transfer;
    rego_arena request_arena;
    const rego_paths *keep; /* For the reply under way. */
    size_t scanned;         /* The bytes received that are known to hold no newline. */

    informer_phase phase;
    int64_t due_ms; /* While waiting, when to go on; otherwise when the transfer began. */
    unsigned failures;
    bool is_redefined;            /* Since its last list began. */
    bool is_unwatched;            /* For want of a connection. */
    rego_buffer resource_version; /* Where a watch resumes. Empty until a list has ended. */
    rego_buffer token;            /* Where the list goes on. */
    rego_table listed;            /* The keys that this list has shown so far. */
};

struct kube_watcher {
    kube_client *client;
    CURLM *multi;
    VECTOR(kube_informer *) informers;
    rego_arena scratch;
    void (*complain)(const kube_selection *selection, long status, const char *error);
};

static void replace_text(rego_buffer *buffer, rego_text text)
{
    buffer->length = 0;
    buffer_append(buffer, text);
}

/* The store. */

static rego_text key_of(rego_arena *arena, rego_value object)
{
    rego_text namespace = value_text_at(object, "metadata.namespace");
    rego_text name = value_text_at(object, "metadata.name");
    if (!namespace.length)
        return name;
    return text_of(arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(namespace), TEXT_ARGUMENTS(name)));
}

static void report(kube_informer *informer, kube_change change)
{
    if (informer->options.changed)
        informer->options.changed(informer->options.context, &change);
    kube_object_release(change.before);
}

static void store_object(kube_informer *informer, rego_text key, rego_value object)
{
    rego_arena *scratch = &informer->watcher->scratch;
    const kube_selection *selection = &informer->options.selection;
    kube_object *before = table_get(&informer->store.objects, key);
    object = kube_with_type(scratch, &selection->resource, object);
    rego_value kept = value_undefined();
    if (!informer->options.names_only)
        kept = selection->keep ? paths_project(scratch, selection->keep, object) : object;
    bool is_alike = before && text_equal(before->uid, value_text_at(object, "metadata.uid")) &&
                    (informer->options.names_only || value_equal(before->value, kept));
    if (is_alike && informer->store.synced &&
        text_equal(before->resource_version, value_text_at(object, "metadata.resourceVersion")))
        return;
    kube_object *after = kube_object_new(object, kept);
    *table_slot(&informer->store.objects, key) = after;
    informer->store.generation += !is_alike;
    report(informer, (kube_change){before, after, object});
}

static void remove_object(kube_informer *informer, rego_text key)
{
    kube_object *before = table_remove(&informer->store.objects, key);
    if (!before)
        return;
    informer->store.generation++;
    report(informer, (kube_change){.before = before});
}

static void remove_unlisted(kube_informer *informer)
{
    rego_arena *scratch = &informer->watcher->scratch;
    VECTOR(rego_text) gone = {0};
    TABLE_EACH(entry, &informer->store.objects)
        if (!table_get(&informer->listed, entry->key))
            VECTOR_PUSH(scratch, &gone, text_copy(scratch, entry->key));
    VECTOR_EACH(key, &gone)
        remove_object(informer, *key);
}

static void set_error(kube_informer *informer, long status, const char *error)
{
    kube_store *store = &informer->store;
    if (!error != !store->error || status != store->status) {
        store->generation++;
        if (error && informer->watcher->complain)
            informer->watcher->complain(&informer->options.selection, status, error);
    }
    free(informer->error);
    store->error = informer->error = error ? heap_string(error) : NULL;
    store->status = status;
}

/* Moving from phase to phase. */

static void wait_for(kube_informer *informer, int64_t milliseconds)
{
    if (informer->phase != PHASE_WAITING) {
        curl_multi_remove_handle(informer->watcher->multi, informer->transfer.curl);
        informer->watcher->client->connection_count--;
        informer->watcher->client->watch_count -= informer->phase == PHASE_WATCHING;
    }
    informer->phase = PHASE_WAITING;
    informer->due_ms = kube_now_ms() + milliseconds;
}

static void back_off(kube_informer *informer, int64_t longest_ms)
{
    wait_for(informer, transfer_backoff_ms(&informer->transfer, ++informer->failures, longest_ms));
}

static void start_over(kube_informer *informer)
{
    informer->resource_version.length = 0;
    informer->token.length = 0;
    table_free(&informer->listed);
}

static void fail(kube_informer *informer, long status, const char *error)
{
    bool passing = status == KUBE_UNREACHABLE || status == KUBE_TOO_MANY_REQUESTS || status == KUBE_GONE ||
                   status / 100 == 5;
    if (status != KUBE_UNREACHABLE && status != KUBE_TOO_MANY_REQUESTS)
        start_over(informer);
    /* A server that is starting refuses for a moment, which should not cost the backoff of its outage. */
    if (informer->store.error && informer->store.status == KUBE_UNREACHABLE && status != KUBE_UNREACHABLE)
        informer->failures = 0;
    if (status != KUBE_GONE)
        set_error(informer, status, error);
    back_off(informer, passing ? LONGEST_BACKOFF_MS : REFUSED_BACKOFF_MS);
}

/* Watches last, so they leave some connections for lists, and bulk ones leave some for the other watches. */
static bool has_room_to_watch(const kube_informer *informer)
{
    const kube_client *client = informer->watcher->client;
    return client->watch_count < client->connection_limit * (informer->options.is_bulk ? 5 : 7) / 8;
}

static void do_without_watch(kube_informer *informer)
{
    kube_watcher *watcher = informer->watcher;
    int64_t interval_ms = informer->options.is_bulk ? BULK_RELIST_MS : RELIST_MS;
    if (!informer->is_unwatched && watcher->complain)
        watcher->complain(
            &informer->options.selection, KUBE_UNREACHABLE,
            arena_format(&informer->request_arena,
                         "the limit of %zu open files (ulimit -n) leaves no connection for this "
                         "watch, so it is listed every %d s instead",
                         descriptors_limit(), (int)(interval_ms / 1000)));
    informer->is_unwatched = true;
    start_over(informer);
    wait_for(informer, interval_ms);
}

static void begin(kube_informer *informer)
{
    kube_watcher *watcher = informer->watcher;
    const kube_selection *selection = &informer->options.selection;
    rego_arena *arena = &informer->request_arena;
    rego_text version = buffer_text(&informer->resource_version);
    int64_t seconds =
        WATCH_SECONDS + (int64_t)(text_hash(text_of(selection->resource.name)) % WATCH_SPREAD_SECONDS);
    arena_reset(arena);
    if (version.length && !has_room_to_watch(informer)) {
        do_without_watch(informer);
        return;
    }
    if (watcher->client->connection_count > watcher->client->connection_limit) {
        wait_for(informer, CONNECTION_RETRY_MS);
        return;
    }
    informer->is_unwatched &= !version.length;
    informer->is_redefined &= version.length || informer->token.length;
    /* A connection that libcurl keeps for later is not counted, so none is kept where they may run short. */
    long forbids_reuse = watcher->client->informer_count > watcher->client->connection_limit / 2;
    kube_request request = version.length
                               ? kube_watch_request(arena, selection, version, seconds)
                               : kube_page_request(arena, selection, buffer_text(&informer->token));
    informer->keep = request.keep;
    informer->scanned = 0;
    if (!transfer_prepare(&informer->transfer, watcher->client, &request) ||
        curl_easy_setopt(informer->transfer.curl, CURLOPT_PRIVATE, informer) != CURLE_OK ||
        curl_easy_setopt(informer->transfer.curl, CURLOPT_FORBID_REUSE, forbids_reuse) != CURLE_OK ||
        curl_multi_add_handle(watcher->multi, informer->transfer.curl) != CURLM_OK) {
        kube_response response =
            transfer_finish(&informer->transfer, watcher->client, arena, CURLE_FAILED_INIT, NULL);
        fail(informer, response.status, response.error);
        return;
    }
    informer->phase = version.length ? PHASE_WATCHING : PHASE_LISTING;
    watcher->client->connection_count++;
    watcher->client->watch_count += informer->phase == PHASE_WATCHING;
    informer->due_ms = kube_now_ms();
}

static void read_page(kube_informer *informer, rego_value page)
{
    rego_arena *scratch = &informer->watcher->scratch;
    rego_value items = value_field(page, "items");
    for (size_t i = 0; i < value_count(items); i++) {
        arena_mark start = arena_save(scratch);
        rego_text key = key_of(scratch, value_item_at(items, i));
        *table_slot(&informer->listed, key) = informer;
        store_object(informer, key, value_item_at(items, i));
        arena_rewind(scratch, start);
    }
    wait_for(informer, 0);
    replace_text(&informer->token, value_text_at(page, "metadata.continue"));
    if (informer->token.length)
        return;
    remove_unlisted(informer);
    table_free(&informer->listed);
    replace_text(&informer->resource_version, value_text_at(page, "metadata.resourceVersion"));
    informer->store.generation += !informer->store.synced;
    informer->store.synced = true;
    /* A refusal stands until a watch is accepted, since it may be only that which is refused. */
    if (informer->store.status != KUBE_FORBIDDEN || !informer->resource_version.length)
        set_error(informer, 0, NULL);
    if (!informer->resource_version.length)
        back_off(informer, REFUSED_BACKOFF_MS); /* An API without versions can only be listed again. */
}

/* Returns false if the watch is over. */
static bool read_event(kube_informer *informer, rego_text line)
{
    rego_arena *scratch = &informer->watcher->scratch;
    rego_value event;
    if (informer->keep ? !json_decode_paths(scratch, line, informer->keep, &event, NULL)
                       : !json_decode(scratch, line, &event, NULL)) {
        start_over(informer);
        fail(informer, KUBE_UNREACHABLE, "the watch sent something that is not JSON");
        return false;
    }
    rego_value type = value_field(event, "type");
    rego_value object = value_field(event, "object");
    if (value_is_text(type, "ERROR")) {
        rego_value code = json_decode(scratch, line, &event, NULL) ? value_at(event, "object.code") : type;
        start_over(informer);
        fail(informer, code.kind == VALUE_NUMBER && !code.is_literal ? (long)code.integer : KUBE_GONE,
             text_to_string(scratch, value_text_at(event, "object.message")));
        return false;
    }
    if (value_is_text(type, "DELETED"))
        remove_object(informer, key_of(scratch, object));
    else if (!value_is_text(type, "BOOKMARK"))
        store_object(informer, key_of(scratch, object), object);
    replace_text(&informer->resource_version, value_text_at(object, "metadata.resourceVersion"));
    return true;
}

/* Each event is a line. */
static void read_events(kube_informer *informer)
{
    if (informer->phase != PHASE_WATCHING || transfer_status(&informer->transfer) / 100 != 2)
        return;
    if (informer->store.error)
        set_error(informer, 0, NULL);
    rego_buffer *received = &informer->transfer.received;
    size_t start = 0;
    for (size_t end;
         (end = text_find(buffer_text(received), TEXT("\n"), informer->scanned)) != TEXT_NOT_FOUND;) {
        bool goes_on = end == start || read_event(informer, text_slice(buffer_text(received), start, end));
        arena_reset(&informer->watcher->scratch);
        if (!goes_on)
            return;
        start = informer->scanned = end + 1;
    }
    informer->scanned = received->length -= start;
    if (!received->length)
        buffer_free(received);
    else if (start)
        memmove(received->bytes, received->bytes + start, received->length);
}

static void finish(kube_informer *informer, CURLcode code)
{
    kube_watcher *watcher = informer->watcher;
    bool watched = informer->phase == PHASE_WATCHING;
    int64_t lasted_ms = kube_now_ms() - informer->due_ms;
    bool healthy =
        watched && transfer_status(&informer->transfer) / 100 == 2 && lasted_ms >= HEALTHY_WATCH_MS;
    if (healthy)
        informer->failures = 0;
    read_events(informer);
    if (informer->phase == PHASE_WAITING)
        return;
    kube_response response =
        transfer_finish(&informer->transfer, watcher->client, &watcher->scratch, code, informer->keep);
    if (!watched)
        kube_require_list(&response);
    else if (informer->is_redefined ||
             (informer->options.relists && !response.error && lasted_ms < WATCH_SECONDS * INT64_C(1000)))
        start_over(informer);
    if (healthy)
        wait_for(informer, 0);
    else if (response.error)
        fail(informer, response.status, response.error);
    else if (watched)
        back_off(informer, LONGEST_BACKOFF_MS);
    else
        read_page(informer, response.body);
    arena_reset(&watcher->scratch);
}

static void abandon_if_unanswered(kube_informer *informer)
{
    if (informer->phase == PHASE_WATCHING && !transfer_status(&informer->transfer) &&
        kube_now_ms() - informer->due_ms > WATCH_ANSWER_MS)
        fail(informer, KUBE_UNREACHABLE, "the API server did not answer a watch");
}

/* The watcher. */

kube_watcher *kube_watcher_new(kube_client *client)
{
    CURLM *multi = curl_multi_init();
    if (!multi)
        budget_fail(BUDGET_MEMORY);
    kube_watcher *watcher = heap_allocate(1, sizeof *watcher);
    *watcher = (kube_watcher){.client = client, .multi = multi};
    return watcher;
}

void kube_watcher_free(kube_watcher *watcher)
{
    if (!watcher)
        return;
    while (watcher->informers.count)
        kube_informer_stop(watcher->informers.items[watcher->informers.count - 1]);
    free((void *)watcher->informers.items);
    curl_multi_cleanup(watcher->multi);
    arena_free(&watcher->scratch);
    free(watcher);
}

void kube_watcher_poll(kube_watcher *watcher, int64_t timeout_ms)
{
    VECTOR_EACH(each, &watcher->informers) {
        kube_informer *informer = *each;
        if (informer->phase == PHASE_WAITING && informer->due_ms <= kube_now_ms())
            begin(informer);
        if (informer->phase == PHASE_WAITING && informer->due_ms - kube_now_ms() < timeout_ms)
            timeout_ms = informer->due_ms - kube_now_ms();
    }
    int count;
    curl_multi_poll(watcher->multi, NULL, 0,
                    timeout_ms > 0 ? (int)size_min((size_t)timeout_ms, INT32_MAX) : 0, NULL);
    curl_multi_perform(watcher->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(watcher->multi, &count));) {
        char *informer = NULL;
        if (message->msg == CURLMSG_DONE &&
            curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &informer) == CURLE_OK)
            finish((kube_informer *)informer, message->data.result);
    }
    VECTOR_EACH(informer, &watcher->informers) {
        read_events(*informer);
        abandon_if_unanswered(*informer);
    }
}

void kube_watcher_wake(kube_watcher *watcher)
{
    curl_multi_wakeup(watcher->multi);
}

void kube_watcher_on_error(kube_watcher *watcher,
                           void (*complain)(const kube_selection *selection, long status, const char *error))
{
    watcher->complain = complain;
}

size_t kube_watcher_failing_count(const kube_watcher *watcher)
{
    size_t count = 0;
    VECTOR_EACH(informer, &watcher->informers)
        count += (*informer)->store.error || (*informer)->is_unwatched;
    return count;
}

kube_informer *kube_informer_start(kube_watcher *watcher, const kube_informer_options *options)
{
    kube_informer *informer = heap_allocate(1, sizeof *informer);
    informer->watcher = watcher;
    informer->options = *options;
    kube_selection *selection = &informer->options.selection;
    selection->resource = kube_resource_copy(&informer->arena, &selection->resource);
    selection->keep = paths_merge(&informer->arena, NULL, selection->keep);
    const char **strings[] = {&selection->namespace, &selection->label_selector, &selection->field_selector};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i])
            *strings[i] = text_to_string(&informer->arena, text_of(*strings[i]));
    VECTOR_PUSH(NULL, &watcher->informers, informer);
    watcher->client->informer_count++;
    return informer;
}

void kube_informer_stop(kube_informer *informer)
{
    if (!informer)
        return;
    kube_watcher *watcher = informer->watcher;
    for (size_t i = 0; i < watcher->informers.count; i++)
        if (watcher->informers.items[i] == informer)
            watcher->informers.items[i] = watcher->informers.items[--watcher->informers.count];
    wait_for(informer, 0);
    watcher->client->informer_count--;
    transfer_free(&informer->transfer);
    TABLE_EACH(entry, &informer->store.objects)
        kube_object_release(entry->value);
    table_free(&informer->store.objects);
    table_free(&informer->listed);
    buffer_free(&informer->resource_version);
    buffer_free(&informer->token);
    arena_free(&informer->request_arena);
    arena_free(&informer->arena);
    free(informer->error);
    free(informer);
}

void kube_informer_note_redefinition(kube_informer *informer)
{
    informer->is_redefined = true;
    informer->failures = 0;
    if (informer->phase == PHASE_WAITING)
        informer->due_ms = 0;
}

void kube_informer_reload(kube_informer *informer, const rego_paths *keep)
{
    informer->options.selection.keep = paths_merge(&informer->arena, NULL, keep);
    informer->store.generation += informer->store.synced;
    informer->store.synced = false;
    start_over(informer);
    wait_for(informer, 0);
}

const kube_store *kube_informer_store(const kube_informer *informer)
{
    return &informer->store;
}

const kube_selection *kube_informer_selection(const kube_informer *informer)
{
    return &informer->options.selection;
}
