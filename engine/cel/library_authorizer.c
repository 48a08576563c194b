/* The authorizer's methods, for the checker. None can be called, since `authorizer` itself is an error. */
#include "engine/cel/library.h"

#define HANDLE(type_name)                                                 \
    {                                                                     \
        .kind = CEL_RECORD, .name = "kubernetes.authorization." type_name \
    }

const cel_type cel_authorizer_type = HANDLE("Authorizer");
const cel_type cel_resource_check_type = HANDLE("ResourceCheck");
static const cel_type path_check = HANDLE("PathCheck"), group_check = HANDLE("GroupCheck"),
                      decision = HANDLE("Decision");

#define STRING TYPE(STRING)
#define SIGNATURE(name, ...) METHOD(name, NULL, NULL, 0, __VA_ARGS__)
#define NARROWING(name) SIGNATURE(name, &cel_resource_check_type, &cel_resource_check_type, STRING)

const cel_overload library_authorizer[] = {
    SIGNATURE("serviceAccount", &cel_authorizer_type, &cel_authorizer_type, STRING, STRING),
    SIGNATURE("path", &path_check, &cel_authorizer_type, STRING),
    SIGNATURE("group", &group_check, &cel_authorizer_type, STRING),
    SIGNATURE("resource", &cel_resource_check_type, &group_check, STRING),
    NARROWING("subresource"),
    NARROWING("namespace"),
    NARROWING("name"),
    NARROWING("fieldSelector"),
    NARROWING("labelSelector"),
    SIGNATURE("check", &decision, &path_check, STRING),
    SIGNATURE("check", &decision, &cel_resource_check_type, STRING),
    SIGNATURE("allowed", TYPE(BOOL), &decision),
    SIGNATURE("errored", TYPE(BOOL), &decision),
    SIGNATURE("reason", STRING, &decision),
    SIGNATURE("error", STRING, &decision),
    {0},
};
