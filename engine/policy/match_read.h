/* engine/policy/match_read.h: from spec.match to a policy_match. Private to engine/policy. */
#ifndef ENGINE_POLICY_MATCH_READ_H
#define ENGINE_POLICY_MATCH_READ_H
#include "engine/policy/loader.h"
#include "engine/policy/match.h"

/* A part that gives an error is left matching everything. */
policy_match match_read(policy_loader *loader, const policy_field *field);
#endif
