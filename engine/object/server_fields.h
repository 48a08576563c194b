/* engine/object/server_fields.h: what an API server does to each field by itself when it decodes an object:
 * it drops nulls and some empty values, respells quantities, and fills in defaults. Results borrow from the
 * object and the arena. */
#ifndef ENGINE_OBJECT_SERVER_FIELDS_H
#define ENGINE_OBJECT_SERVER_FIELDS_H
#include "engine/object/object.h"

typedef struct server_record server_record;

/* NULL unless the table has the object's kind. */
const server_record *server_record_of(rego_value object);

/* A field that the table lacks may be a newer server's, so it is kept, and so is a value of the wrong
 * type. */
rego_value server_decode(rego_arena *arena, const server_record *record, rego_value object);

/* Whether a decoded object always has the field. `inner` gets the record of its value or items, or NULL. */
bool server_field_is_certain(const server_record *record, rego_text name, const server_record **inner);

/* As server_decode(), for the `metadata` of an object of any kind. */
rego_value server_decode_metadata(rego_arena *arena, rego_value metadata);
#endif
