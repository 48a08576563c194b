/* engine/review/manifest.h: a manifest, which is an object that no cluster has stored yet, as the cluster
 * would meet it. Results borrow from the manifest, the destination and the arena. */
#ifndef ENGINE_REVIEW_MANIFEST_H
#define ENGINE_REVIEW_MANIFEST_H
#include "engine/object/known_kinds.h"
#include "engine/review/subject.h"

/* Where manifests are going, and who applies them. Threads share it, once it has all its kinds. */
typedef struct manifest_destination {
    rego_arena *arena;
    rego_table kinds;
    rego_text namespace_name; /* For those that name none. Empty if that is not known. */
    rego_value user;          /* As from creation_user(); may be undefined. */
} manifest_destination;

/* It knows the built-in kinds, and lives in the arena. */
manifest_destination *destination_new(rego_arena *arena, rego_text namespace_name, rego_value user);

/* Copies what it needs of a CustomResourceDefinition. */
void destination_add_definition(manifest_destination *destination, rego_value definition);

/* Empty if it does not know the kind. The arena is for scratch space. */
rego_text destination_plural(rego_arena *arena, const manifest_destination *destination,
                             group_version_kind type);

bool object_is_manifest(rego_value object);

/* The request to create it, before any mutation. If nobody says where it goes, it is in `default`. */
review_subject subject_of_manifest(rego_arena *arena, const manifest_destination *destination,
                                   rego_value manifest);

/* Of such a subject: the object that mutators would get, and what validation would get of their result. */
rego_value manifest_as_decoded(rego_arena *arena, const review_subject *subject);
rego_value manifest_after_mutation(rego_arena *arena, const review_subject *subject, rego_value mutated);
#endif
