/* Times the JSON decoder beside cJSON, and the YAML loader beside libyaml's bare parsing.
 *
 *     bench-formats OBJECTS.yaml [REVIEWS.jsonl]
 *
 * Without reviews, it prints only the seconds that libyaml takes to parse the file once. */
#include "engine/files/files.h"
#include "rego/formats/json_scan.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <yaml.h>

enum { ROUNDS = 5 };

typedef struct {
    rego_arena arena;
    VECTOR(rego_text) reviews;
    const rego_paths *paths;
    const char *yaml_path;
    rego_text yaml;
    bool positions;
    object_selector *select;
} workload;

static void require(bool holds)
{
    if (!holds) {
        (void)fputs("formats: give a file of YAML objects, and perhaps one of JSON lines\n", stderr);
        exit(2);
    }
}

static void run_cjson(workload *work)
{
    VECTOR_EACH(review, &work->reviews) {
        cJSON *document = cJSON_ParseWithLength(review->bytes, review->length);
        require(document != NULL);
        cJSON_Delete(document);
    }
}

static void run_decoder(workload *work)
{
    VECTOR_EACH(review, &work->reviews) {
        rego_value value;
        require(json_decode_paths(&work->arena, *review, work->paths, &value, NULL));
        arena_reset(&work->arena);
    }
}

static void run_portable_scanner(workload *work)
{
    VECTOR_EACH(review, &work->reviews)
        require(json_scan_tokens(&(json_scanner){.end = review->bytes + review->length}, review->bytes, 0));
}

static void run_libyaml(workload *work)
{
    yaml_parser_t parser;
    require(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, (const unsigned char *)work->yaml.bytes, work->yaml.length);
    for (bool more = true; more;) {
        yaml_event_t event;
        require(yaml_parser_parse(&parser, &event));
        more = event.type != YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
}

static bool ignore_object(void *context, const rego_document *document)
{
    (void)context, (void)document;
    return true;
}

static const rego_paths *select_nothing(void *context, rego_text api_version, rego_text kind)
{
    (void)context, (void)api_version, (void)kind;
    return NULL;
}

static void run_loader(workload *work)
{
    rego_diagnostics diagnostics = {0};
    document_reader reader = {&work->arena, true,          work->positions,
                              &diagnostics, ignore_object, .context = NULL};
    object_stream *stream = object_stream_open(&work->yaml_path, 1);
    while (object_stream_next(stream, &reader, work->select))
        continue;
    object_stream_close(stream);
    require(!diagnostics.error_count);
    diagnostics_free(&diagnostics);
}

/* Prints and returns the least processor time of a few rounds, in microseconds for each of `count`. */
static double measure(const char *name, void (*run)(workload *work), workload *work, size_t count,
                      double peer)
{
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        clock_t start = clock();
        run(work);
        double taken = (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / (double)count;
        best = round && best < taken ? best : taken;
    }
    printf("%-44s %12.1f us %6.2f of the peer\n", name, best, peer > 0 ? best / peer : 1);
    return best;
}

int main(int argc, char **argv)
{
    rego_arena arena = {0};
    rego_diagnostics diagnostics = {0};
    require(argc == 2 || argc == 3);
    workload work = {.yaml_path = argv[1]};
    require(files_load(&arena, argv[1], &work.yaml, &diagnostics));
    if (argc == 2) {
        int64_t start_ns = budget_now();
        run_libyaml(&work);
        printf("%.6f\n", (double)(budget_now() - start_ns) / 1e9);
        arena_free(&arena);
        return 0;
    }
    rego_text lines;
    require(files_load(&arena, argv[2], &lines, &diagnostics));
    for (size_t start = 0, end; (end = text_find(lines, TEXT("\n"), start)) != TEXT_NOT_FOUND;
         start = end + 1)
        VECTOR_PUSH(&arena, &work.reviews, text_slice(lines, start, end));
    size_t count = work.reviews.count;
    require(count > 0);

    double peer = measure("a review: cJSON", run_cjson, &work, count, 0);
    work.paths = paths_add(&arena, NULL, "");
    (void)measure("a review: decoded whole", run_decoder, &work, count, peer);
    work.paths =
        paths_add(&arena, paths_add(&arena, NULL, "request.object.spec"), "request.object.metadata.labels");
    (void)measure("a review: its spec and labels", run_decoder, &work, count, peer);
    work.paths = NULL;
    (void)measure("a review: only checked", run_decoder, &work, count, peer);
    (void)measure("a review: only checked, token by token", run_portable_scanner, &work, count, peer);

    peer = measure("the YAML file: libyaml's events", run_libyaml, &work, 1, 0);
    (void)measure("the YAML file: objects", run_loader, &work, 1, peer);
    work.positions = true;
    (void)measure("the YAML file: objects with positions", run_loader, &work, 1, peer);
    work.select = select_nothing;
    (void)measure("the YAML file: passed over by kind", run_loader, &work, 1, peer);
    arena_free(&work.arena);
    arena_free(&arena);
    return 0;
}
