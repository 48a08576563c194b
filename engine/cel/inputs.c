/* The types that Kubernetes and Kyverno declare for a policy's inputs. */
#include "engine/cel/compile_private.h"
#include "engine/cel/library.h"

#define RECORD(record_name, ...)                                                             \
    {                                                                                        \
        .kind = CEL_RECORD, .name = "kubernetes." record_name, .fields = (const cel_field[]) \
        {                                                                                    \
            __VA_ARGS__,                                                                     \
            {                                                                                \
                0                                                                            \
            }                                                                                \
        }                                                                                    \
    }

#define STRINGS TYPE_OF(LIST, TYPE(STRING))
#define STRING_MAP TYPE_OF(MAP, TYPE(STRING), TYPE(STRING))

static const cel_type kind =
    RECORD("GroupVersionKind", {"group", TYPE(STRING)}, {"version", TYPE(STRING)}, {"kind", TYPE(STRING)});

static const cel_type resource = RECORD("GroupVersionResource", {"group", TYPE(STRING)},
                                        {"version", TYPE(STRING)}, {"resource", TYPE(STRING)});

static const cel_type user = RECORD("UserInfo", {"username", TYPE(STRING)}, {"uid", TYPE(STRING)},
                                    {"groups", STRINGS}, {"extra", TYPE_OF(MAP, TYPE(STRING), STRINGS)});

static const cel_type request =
    RECORD("AdmissionRequest", {"kind", &kind}, {"resource", &resource}, {"subResource", TYPE(STRING)},
           {"requestKind", &kind}, {"requestResource", &resource}, {"requestSubResource", TYPE(STRING)},
           {"name", TYPE(STRING)}, {"namespace", TYPE(STRING)}, {"operation", TYPE(STRING)},
           {"userInfo", &user}, {"dryRun", TYPE(BOOL)}, {"options", TYPE(DYN)});

static const cel_type namespace_metadata =
    RECORD("NamespaceMetadata", {"name", TYPE(STRING)}, {"generateName", TYPE(STRING)},
           {"namespace", TYPE(STRING)}, {"labels", STRING_MAP}, {"annotations", STRING_MAP},
           {"UID", TYPE(STRING)}, {"creationTimestamp", TYPE(TIMESTAMP)},
           {"deletionGracePeriodSeconds", TYPE(INT)}, {"deletionTimestamp", TYPE(TIMESTAMP)},
           {"generation", TYPE(INT)}, {"resourceVersion", TYPE(STRING)}, {"finalizers", STRINGS});

static const cel_type namespace_spec = RECORD("NamespaceSpec", {"finalizers", STRINGS});

static const cel_type namespace_condition =
    RECORD("NamespaceCondition", {"status", TYPE(STRING)}, {"type", TYPE(STRING)},
           {"lastTransitionTime", TYPE(TIMESTAMP)}, {"message", TYPE(STRING)}, {"reason", TYPE(STRING)});

static const cel_type namespace_status =
    RECORD("NamespaceStatus", {"conditions", TYPE_OF(LIST, &namespace_condition)}, {"phase", TYPE(STRING)});

static const cel_type namespace_object = RECORD("Namespace", {"metadata", &namespace_metadata},
                                                {"spec", &namespace_spec}, {"status", &namespace_status});

static const cel_type exceptions = {
    .kind = CEL_RECORD,
    .name = "libs.Exception",
    .fields = (const cel_field[]){{"allowedImages", STRINGS}, {"allowedValues", STRINGS}, {0}}};

/* Its fields are each program's own. */
static const cel_type variables = {.kind = CEL_RECORD, .name = "kubernetes.variables"};

const cel_field cel_inputs[CEL_INPUT_COUNT] = {
    [CEL_OBJECT] = {"object", TYPE(DYN)},
    [CEL_OLD_OBJECT] = {"oldObject", TYPE(DYN)},
    [CEL_REQUEST] = {"request", &request},
    [CEL_NAMESPACE_OBJECT] = {"namespaceObject", &namespace_object},
    [CEL_PARAMS] = {"params", TYPE(DYN)},
    [CEL_ANY_OBJECT] = {"anyObject", TYPE(DYN)},
    [CEL_EXCEPTIONS] = {"exceptions", &exceptions},
    [CEL_AUTHORIZER] = {"authorizer", &cel_authorizer_type},
    [CEL_VARIABLES] = {"variables", &variables},
};

unsigned compile_visible_inputs(const cel_compiler *compiler)
{
    enum { NOT_KYVERNOS = CEL_INPUT_BIT(CEL_PARAMS) | CEL_INPUT_BIT(CEL_AUTHORIZER) };
    static const unsigned missing[] = {
        [CEL_OF_KUBERNETES] = CEL_INPUT_BIT(CEL_EXCEPTIONS),
        [CEL_OF_KYVERNO_RULE] = CEL_INPUT_BIT(CEL_EXCEPTIONS) | NOT_KYVERNOS,
        [CEL_OF_KYVERNO_POLICY] = NOT_KYVERNOS,
    };
    return compiler->source.inputs & ~missing[compiler->program->environment];
}

static rego_value or_null(rego_value value)
{
    return value_is_defined(value) ? value : value_null();
}

void cel_set_request(cel_run *run, rego_value admission_request)
{
    bool is_deletion = value_is_text(value_field(admission_request, "operation"), "DELETE");
    run->inputs[CEL_REQUEST] = admission_request;
    run->inputs[CEL_ANY_OBJECT] = or_null(value_field(admission_request, "object"));
    run->inputs[CEL_OBJECT] = is_deletion ? value_null() : run->inputs[CEL_ANY_OBJECT];
    run->inputs[CEL_OLD_OBJECT] = or_null(value_field(admission_request, "oldObject"));
}
