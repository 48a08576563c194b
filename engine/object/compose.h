/* engine/object/compose.h: writing reports and the bodies of requests with cJSON.
 *
 * A document ends with its arena. Running out of memory fails the budget (see budget.h), so half a document
 * is never sent. Each function adds the member `name` to `parent`, or with a NULL name, an item. Users'
 * values and text enter a document already encoded, because cJSON rounds numbers and cuts strings at a
 * NUL. */
#ifndef ENGINE_OBJECT_COMPOSE_H
#define ENGINE_OBJECT_COMPOSE_H
#include "rego/runtime.h"

#include <cjson/cJSON.h>

cJSON *compose_document(rego_arena *arena);

/* A document with an apiVersion and a kind. */
cJSON *compose_manifest(rego_arena *arena, const char *api_version, const char *kind);

/* A merge patch that applies only to that version of an object. `*metadata`, unless that is NULL, gets the
 * patch's metadata, to add to. */
cJSON *compose_patch(rego_arena *arena, rego_text resource_version, cJSON **metadata);

cJSON *compose_object(cJSON *parent, const char *name);
cJSON *compose_array(cJSON *parent, const char *name);
void compose_text(cJSON *parent, const char *name, rego_text text);
void compose_string(cJSON *parent, const char *name, const char *string);
void compose_integer(cJSON *parent, const char *name, int64_t integer);
void compose_count(cJSON *parent, const char *name, size_t count);
void compose_boolean(cJSON *parent, const char *name, bool truth);
void compose_value(cJSON *parent, const char *name, rego_value value); /* Adds nothing if it is undefined. */

/* JSON that is already written, as a member of an object. */
void compose_encoded(cJSON *object, const char *name, const char *json);

/* Rounded to two decimal places. */
void compose_real(cJSON *parent, const char *name, double real);

/* An array of the strings up to a NULL. */
void compose_strings(cJSON *parent, const char *name, const char *const *strings);
#define COMPOSE_STRINGS(parent, name, ...) \
    compose_strings(parent, name, (const char *const[]){__VA_ARGS__, NULL})

/* Now, as Kubernetes' Time (0 digits of fraction) or MicroTime (6). */
void compose_now(cJSON *parent, const char *name, int fraction_digits);

/* A document or a part of one: as JSON to send, or as a value to compare with what is stored. */
rego_text compose_to_text(rego_arena *arena, const cJSON *document);
rego_value compose_to_value(rego_arena *arena, const cJSON *document);

void compose_write_json(rego_buffer *out, const cJSON *document, json_style style);

/* In gator's layout, as a list of one item if `as_item`. See yaml_write_json() for `ordered_depth`. */
void compose_write_yaml(rego_buffer *out, const cJSON *document, size_t ordered_depth, bool as_item);
#endif
