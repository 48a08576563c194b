/* engine/cel/secrets.h: rego/value/secrets.h for values of CEL's kinds. */
#ifndef ENGINE_CEL_SECRETS_H
#define ENGINE_CEL_SECRETS_H
#include "engine/cel/value.h"

bool cel_holds_secret(const rego_secrets *secrets, rego_value value);

/* The same value with every scalar marked. */
rego_value cel_mark_secret(rego_arena *arena, rego_value value);

/* To be shown, but not to be searched. With NULL it is the very same. */
rego_value cel_mask(rego_secrets *secrets, rego_value value);
#endif
