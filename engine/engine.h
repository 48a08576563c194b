/* engine/engine.h: policies of every dialect, and the one function that reviews an object against them.
 *
 * Load a policy_set (dialects/load.h), put what its rules may look at in an inventory, and then call
 * engine_review() from any thread. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H
#include "engine/dialects/kinds.h"
#include "engine/dialects/load.h"
#include "engine/files/files.h"
#include "engine/inventory/inventory.h"
#include "engine/policy/set.h"
#include "engine/review/admission.h"
#include "engine/review/review.h"
#endif
