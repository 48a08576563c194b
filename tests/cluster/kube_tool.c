/* Drives the Kubernetes client for test_kube_client.py. It finds its cluster as kubectl does, in the context
 * CONTEXT if that is set, and writes a line for each thing that it learns.
 *
 *   kube_tool call METHOD PATH BODY [USER [GROUP]...]   once for each line of standard input
 *   kube_tool apply PATH BODY
 *   kube_tool discover
 *   kube_tool list NAMESPACE                            ConfigMaps in twos, a page for each line of input
 *   kube_tool watch NAMESPACE                           their changes, until one is named "end"
 *   kube_tool wakes NAMESPACE                           how often watching them wakes it in five seconds */
#include "engine/kube/kube.h"

#include <stdio.h>
#include <stdlib.h>

static bool next_turn(void)
{
    return fflush(stdout) == 0 && getchar() != EOF;
}

static void show(rego_arena *arena, kube_response response)
{
    VECTOR_EACH(warning, &response.warnings)
        printf("warning %.*s\n", TEXT_ARGUMENTS(*warning));
    printf("%ld %s\n", response.status,
           response.error ? response.error : json_encode(arena, response.body).bytes);
}

static void apply(kube_client *client, rego_arena *arena, const char *path, const char *body)
{
    kube_request request = kube_apply_request(arena, path, text_of(body));
    show(arena, kube_call(client, arena, &request));
}

static void call(kube_client *client, rego_arena *arena, char **words, size_t count)
{
    kube_request request = {.method = words[0], .path = words[1], .body = text_of(words[2])};
    if (count > 3)
        request.as = (kube_identity){words[3], (const char *const *)words + 4, count - 4};
    while (next_turn())
        show(arena, kube_call(client, arena, &request));
}

static void show_discovery(rego_arena *arena, kube_discovery discovery)
{
    if (discovery.error)
        printf("error %s\n", discovery.error);
    VECTOR_EACH(gap, &discovery.gaps)
        printf("gap %s/%s\n", gap->group, gap->version);
    VECTOR_EACH(each, &discovery.resources)
        printf("%s %s %s %u%s%s\n", kube_api_version(arena, each), each->name, each->kind, each->verbs,
               each->namespaced ? " namespaced" : "", each->preferred ? " preferred" : "");
}

static kube_selection config_maps(rego_arena *arena, const char *namespace)
{
    return (kube_selection){
        .resource = {.group = "", .version = "v1", .name = "configmaps", .kind = "ConfigMap"},
        .namespace = namespace,
        .keep = paths_add(arena, NULL, "data.kept"),
        .page_size = 2};
}

static void list(kube_client *client, rego_arena *arena, const char *namespace)
{
    kube_list pages = {.client = client, .selection = config_maps(arena, namespace)};
    for (rego_value items; next_turn() && kube_list_next(&pages, arena, &items);)
        printf("%s\n", json_encode(arena, items).bytes);
    printf("%s%s\n", pages.error ? pages.error : "complete", pages.inconsistent ? ", inconsistent" : "");
    kube_list_free(&pages);
}

static void show_change(void *ended, const kube_change *change)
{
    rego_text name = (change->after ? change->after : change->before)->name;
    const char *event = change->before ? "changed" : "added";
    printf("%s %.*s %.*s\n", change->after ? event : "removed", TEXT_ARGUMENTS(name),
           TEXT_ARGUMENTS(value_text_at(change->value, "data.kept")));
    *(bool *)ended |= fflush(stdout) != 0 || text_is(name, "end");
}

static void watch(kube_client *client, rego_arena *arena, const char *namespace)
{
    bool ended = false;
    kube_watcher *watcher = kube_watcher_new(client);
    kube_informer_options options = {
        .selection = config_maps(arena, namespace), .changed = show_change, .context = &ended};
    (void)kube_informer_start(watcher, &options);
    while (!ended)
        kube_watcher_poll(watcher, 1000);
    kube_watcher_free(watcher);
}

/* Prints how often a watch that hears nothing is woken. */
static void count_wakes(kube_client *client, rego_arena *arena, const char *namespace)
{
    enum { SETTLING_MS = 1000, COUNTED_MS = 5000 };
    kube_watcher *watcher = kube_watcher_new(client);
    kube_informer_options options = {.selection = config_maps(arena, namespace)};
    const kube_informer *informer = kube_informer_start(watcher, &options);
    while (!kube_informer_store(informer)->synced)
        kube_watcher_poll(watcher, SETTLING_MS);
    int wakes = 0;
    for (int64_t end = kube_now_ms() + SETTLING_MS + COUNTED_MS, left; (left = end - kube_now_ms()) > 0;) {
        wakes += left < COUNTED_MS;
        kube_watcher_poll(watcher, left);
    }
    printf("%d\n", wakes);
    kube_watcher_free(watcher);
}

static bool run(kube_client *client, rego_arena *arena, const char *command, char **words, size_t count)
{
    if (strcmp(command, "call") == 0 && count >= 3)
        call(client, arena, words, count);
    else if (strcmp(command, "apply") == 0 && count == 2)
        apply(client, arena, words[0], words[1]);
    else if (strcmp(command, "discover") == 0)
        show_discovery(arena, kube_discover(client, arena));
    else if (strcmp(command, "list") == 0 && count == 1)
        list(client, arena, words[0]);
    else if (strcmp(command, "watch") == 0 && count == 1)
        watch(client, arena, words[0]);
    else if (strcmp(command, "wakes") == 0 && count == 1)
        count_wakes(client, arena, words[0]);
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    kube_client *client = kube_client_new((kube_options){.context = getenv("CONTEXT")}, &diagnostics);
    rego_buffer complaints = {.arena = &arena};
    diagnostics_write(&complaints, &diagnostics);
    printf("%s", buffer_string(&complaints));
    bool ran = client && argc > 1 && run(client, &arena, argv[1], argv + 2, (size_t)argc - 2);
    kube_client_free(client);
    diagnostics_free(&diagnostics);
    arena_free(&arena);
    return ran ? 0 : 2;
}
