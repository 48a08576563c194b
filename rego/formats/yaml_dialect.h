/* rego/formats/yaml_dialect.h: two things that go-yaml reads and libyaml refuses: the escape \' between
 * double quotes, and a plain scalar that ends in a colon inside brackets, as in [host:, fd00::].
 *
 * Only the parser knows where either applies. So each backslash or colon that might be one is swapped for a
 * noncharacter, which libyaml takes for a letter, and the scalars are mended afterwards. Lines and columns
 * stay. */
#ifndef REGO_FORMATS_YAML_DIALECT_H
#define REGO_FORMATS_YAML_DIALECT_H
#include "rego/base/buffer.h"

/* The text itself if it has neither, or has those noncharacters of its own; else a copy in the arena. */
rego_text yaml_disguise(rego_arena *arena, rego_text text);

/* A scalar of a text that was changed, in the arena. */
rego_text yaml_undisguise(rego_arena *arena, rego_text scalar, bool is_double_quoted);
#endif
