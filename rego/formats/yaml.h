/* rego/formats/yaml.h: YAML to values and back, as kubectl does it. There is no shared state.
 *
 * That is YAML 1.1 made into JSON: `no` and `off` are false, 0644 is 420, 1.0 is 1, timestamps stay strings,
 * and keys become strings. Anchors and merge keys work, within a bound on what aliases may expand to.
 * To read files, which may hold several documents, see document.h. */
#ifndef REGO_FORMATS_YAML_H
#define REGO_FORMATS_YAML_H
#include "rego/base/diagnostics.h"
#include "rego/value/value.h"

/* Decodes the first document of `text` into `arena`; with none, the value is null. On failure, `message`
 * (which may be NULL) gets "line N: cause", in the arena. Of duplicate keys the last wins, silently. */
MUST_USE bool yaml_decode(rego_arena *arena, rego_text text, rego_value *value, const char **message);

/* go-yaml's versions differ in how they indent and fold. */
typedef enum {
    YAML_AS_KUBECTL, /* Version 2: by 2, lists flush with their key, folded at 80. Also yaml.marshal. */
    YAML_AS_GATOR,   /* Version 3: by 4, lists indented, never folded; in brackets where very deep. */
} yaml_layout;

/* One document, ending in a newline. Keys are in go-yaml's order, which puts a2 before a10. Sets become
 * lists, and a string that would read back as something else is quoted. */
void yaml_write(rego_buffer *out, rego_value value, yaml_layout layout);

/* The same for JSON text, such as a document that we composed, keeping the order of the keys in objects
 * down to `ordered_depth` levels of collections. Returns false if it is not JSON. */
MUST_USE bool yaml_write_json(rego_buffer *out, rego_text json, size_t ordered_depth, yaml_layout layout);
#endif
