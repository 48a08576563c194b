/* engine/dialects/exemption/exemption.h: the Exemption, which is Portcullis's own kind. A loaded one is a
 * policy_exemption. */
#ifndef ENGINE_DIALECTS_EXEMPTION_EXEMPTION_H
#define ENGINE_DIALECTS_EXEMPTION_EXEMPTION_H
#include "engine/policy/exemption.h"

#define EXEMPTION_GROUP "portcullis.internal"
#define EXEMPTION_API_VERSION EXEMPTION_GROUP "/v1"

extern const resource_kind exemption_kind;
#endif
