/* engine/dialects/kyverno/pod_security_private.h: what the parts of the `podSecurity` rule share.
 *
 * A control is what an exclusion names, such as "Seccomp". It has a check for each level that tightens it,
 * and a check gives a finding for each field that fails it. Findings live in the arena of their Pod's walk,
 * and borrow from the Pod. */
#ifndef ENGINE_DIALECTS_KYVERNO_POD_SECURITY_PRIVATE_H
#define ENGINE_DIALECTS_KYVERNO_POD_SECURITY_PRIVATE_H
#include "engine/dialects/kyverno/pod_security.h"

#define APPARMOR_ANNOTATION "container.apparmor.security.beta.kubernetes.io/"

/* How pod_security_fields() lists all of AppArmor's annotations at once. */
#define APPARMOR_FIELD_START "metadata.annotations[" APPARMOR_ANNOTATION
#define APPARMOR_FIELD APPARMOR_FIELD_START "<container>]"

struct pod_security_exclusion {
    const char *control;
    text_vector images; /* With none, it is for the Pod's own fields. */
    rego_text field;    /* Empty for all of the control's. */
    text_vector values;
};

struct pod_security {
    rego_text level; /* These two are as written, so they may be empty. */
    rego_text version;
    bool is_restricted;
    int minor_version;
    pod_security_exclusions exclusions;
};

/* In the order of a message. */
typedef enum {
    CHECK_ESCALATION,
    CHECK_APPARMOR,
    CHECK_BASELINE_CAPABILITIES,
    CHECK_RESTRICTED_CAPABILITIES,
    CHECK_HOST_NAMESPACES,
    CHECK_HOST_PATHS,
    CHECK_HOST_PORTS,
    CHECK_HOST_PROBES,
    CHECK_PRIVILEGED,
    CHECK_PROC_MOUNT,
    CHECK_VOLUME_TYPES,
    CHECK_NON_ROOT,
    CHECK_NON_ROOT_USER,
    CHECK_SELINUX,
    CHECK_BASELINE_SECCOMP,
    CHECK_RESTRICTED_SECCOMP,
    CHECK_MISSING_SECCOMP, /* The second half of the one before, and shown only if that passes. */
    CHECK_SYSCTLS,
    CHECK_HOST_PROCESS,
    CHECK_COUNT,
} pod_check_id;

enum {
    CHECK_IS_RESTRICTED = 1, /* The baseline level leaves it out. */
    CHECK_IS_FOR_LINUX = 2,  /* From v1.25 on, a Windows Pod is spared. */
    CHECK_NAMES_IMAGES = 4,  /* A report lists the images of the containers that fail it. */
};

typedef struct {
    const char *id;
    const char *control; /* Empty if Kyverno has no name for it, so that nothing excludes it. */
    const char *reason;
    unsigned flags;
} pod_check;

extern const pod_check pod_checks[CHECK_COUNT];

typedef struct {
    bool is_late;         /* It follows its check's other findings. */
    rego_text field;      /* From the Pod down, as in `spec.containers[0].ports[1].hostPort`. */
    rego_value value;     /* A scalar or a set of strings. Undefined for a required field that is missing. */
    rego_value container; /* Undefined for a field of the Pod itself. */
    size_t position;      /* In its check's `standing` findings; SIZE_MAX once it is excluded. */
} pod_finding;

/* One check's findings on one Pod. */
typedef struct {
    VECTOR(pod_finding) all;
    VECTOR(pod_finding *) standing; /* Those that no exclusion covers. */
} check_findings;

typedef struct {
    const char *error;
    const char *pod_path;   /* Where the object holds its Pod: dotted, and empty for a Pod. */
    check_findings *checks; /* CHECK_COUNT of them, or NULL if there is no finding. */
} pod_findings;

/* Runs the checks of the rule's level and version. It fills in `all`, but not `standing`. */
pod_findings pod_security_find(rego_arena *arena, const pod_security *rule, rego_value object);

/* The fields that an exclusion of the control can cover, spelt as in `restrictedField`. */
text_vector pod_security_fields(rego_arena *arena, const char *control, bool is_restricted, bool has_images);

/* Both tell of the standing findings. */
rego_text pod_security_message(rego_arena *arena, const pod_security *rule, rego_text rule_name,
                               const pod_findings *findings);
rego_value pod_security_properties(rego_arena *arena, const pod_security *rule, const pod_findings *findings);
#endif
