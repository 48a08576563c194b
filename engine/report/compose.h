/* engine/report/compose.h: what reports need beyond engine/kube/compose.h, whose rules hold here too. */
#ifndef ENGINE_REPORT_COMPOSE_H
#define ENGINE_REPORT_COMPOSE_H
#include "engine/kube/compose.h"

void compose_count(cJSON *parent, const char *name, size_t count);

/* JSON that is already written, as a member of an object. */
void compose_encoded(cJSON *object, const char *name, const char *json);

/* Rounded to two decimal places. */
void compose_real(cJSON *parent, const char *name, double real);

void compose_write_json(rego_buffer *out, const cJSON *document, json_style style);

/* In gator's layout, as a list of one item if `as_item`. See yaml_write_json() for `ordered_depth`. */
void compose_write_yaml(rego_buffer *out, const cJSON *document, size_t ordered_depth, bool as_item);
#endif
