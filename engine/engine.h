/* engine/engine.h: Gatekeeper's policies, and the one function that reviews an object against them.
 *
 * Load templates and constraints (one at a time, or all of some files with load.h), gather them in a
 * policy_set, put what they may look at in an inventory, then call engine_review() from any thread. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H
#include "engine/dialects/gatekeeper/constraint.h"
#include "engine/dialects/gatekeeper/template.h"
#include "engine/dialects/load.h"
#include "engine/files/files.h"
#include "engine/inventory/inventory.h"
#include "engine/policy/config.h"
#include "engine/policy/expansion.h"
#include "engine/policy/set.h"
#include "engine/review/admission.h"
#include "engine/review/review.h"
#include "engine/review/subject.h"
#endif
