/* engine/object/as_sent.h: an object as an API server would send it to a validating webhook, if it were
 * created now. Results borrow from the object and the arena.
 *
 * It lacks what only a cluster can know: docs/reference/manifests.md lists that.
 * tests/cluster/test_as_sent.py holds the rest against a real API server. */
#ifndef ENGINE_OBJECT_AS_SENT_H
#define ENGINE_OBJECT_AS_SENT_H
#include "engine/object/object.h"

/* Stands for a uid that the server would make up. */
#define UNKNOWN_UID "00000000-0000-0000-0000-000000000000"

/* Of a kind that is not in the table of server_fields.h, only the metadata changes. */
rego_value object_as_sent(rego_arena *arena, rego_value object);

/* As a mutating webhook gets it, which is before its name is generated and creating it has set anything. */
rego_value object_as_decoded(rego_arena *arena, rego_value object);
#endif
