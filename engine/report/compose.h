/* engine/report/compose.h: cJSON documents for reports. A failure to allocate fails the budget, as everywhere
 * else, so no call here needs a check. With a NULL `name` the parent is an array. */
#ifndef ENGINE_REPORT_COMPOSE_H
#define ENGINE_REPORT_COMPOSE_H
#include "rego/value/json.h"

/* An empty object that lasts as long as this part of the arena. */
cJSON *compose_root(rego_arena *arena);

cJSON *compose_object(cJSON *parent, const char *name);
cJSON *compose_array(cJSON *parent, const char *name);
void compose_value(cJSON *parent, const char *name, rego_value value);
void compose_string(cJSON *parent, const char *name, const char *string);

/* Rounded to two decimal places. */
void compose_real(cJSON *parent, const char *name, double real);

void compose_write_json(rego_buffer *out, const cJSON *document, json_style style);

/* In gator's layout, as a list of one item if `as_item`. See yaml_write_json() for `ordered_depth`. */
void compose_write_yaml(rego_buffer *out, const cJSON *document, size_t ordered_depth, bool as_item);
#endif
