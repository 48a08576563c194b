/* Kyverno's `podSecurity` rule. Kyverno 1.17 gives each of these answers, except where a test says that it
 * departs from Kyverno. */
#include "engine/dialects/kyverno/pod_security.h"
#include "tests/support/policy_fixture.h"

#define BASELINE "level: baseline, version: latest"
#define RESTRICTED "level: restricted, version: latest"
#define BASELINE_AT(minor) "level: baseline, version: v1." #minor
#define RESTRICTED_AT(minor) "level: restricted, version: v1." #minor
#define EXCLUDE(items) ", exclude: [" items "]"
#define FOR_POD(control) "{controlName: " control "}"
#define FOR_IMAGES(control, images) "{controlName: " control ", images: [" images "]}"
#define FOR_FIELD(control, field, values) \
    "{controlName: " control ", restrictedField: '" field "', values: [" values "]}"
#define FOR_ALL_IMAGES(control, field, values) FOR_FIELD(control ", images: ['*']", field, values)

/* A Pod's spec, and its parts. */
#define CONTEXT(fields) "securityContext: {" fields "}"
#define WEB(fields) "{name: web, image: nginx, " fields "}"
#define SIDE(fields) "{name: side, image: 'example.com/side:1', " fields "}"
#define ONE(fields) "containers: [" WEB(fields) "]"
#define TWO(web, side) "containers: [" WEB(web) ", " SIDE(side) "]"
#define SECCOMP(type) "seccompProfile: {type: " type "}"
#define SYSCTL(name) CONTEXT("sysctls: [{name: " name "}]") ", " ONE("")
#define ANNOTATION "container.apparmor.security.beta.kubernetes.io/"
#define HOST_PATHS \
    "volumes: [{name: a, hostPath: {path: /etc}}, {name: b, hostPath: {path: /var/log}}], " ONE("")

/* Together these two meet the restricted level. */
#define SAFE_POD CONTEXT("runAsNonRoot: true, " SECCOMP("RuntimeDefault")) ", "
#define SAFE(fields) CONTEXT("allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, " fields)

typedef struct {
    policy_resource resource;
    const pod_security *rule;
    pod_security_exclusions excepted;
} test_policy;

static void read_policy(policy_loader *loader)
{
    test_policy *policy = (test_policy *)loader->resource;
    policy->rule = pod_security_read(loader, field_member(loader, loader->root, "rule"));
    policy->excepted = pod_security_read_exclusions(loader, field_member(loader, loader->root, "excepted"));
}

static const resource_kind test_kind = {.size = sizeof(test_policy), .read = read_policy};

/* NULL if it is refused. `*said` gets the first error or warning, or "". */
static const test_policy *load(rego_arena *arena, const char *rule, const char *excepted, bool is_stored,
                               const char **said)
{
    load_order order = {.kind = &test_kind, .is_stored = is_stored};
    order.document.value =
        fixture_value(arena, arena_format(arena, "{rule: {%s}, excepted: [%s]}", rule, excepted));
    rego_diagnostics *diagnostics = diagnostics_new(arena);
    const test_policy *policy = *policy_slot(arena) = (void *)resource_load(&order, diagnostics);
    *said = diagnostics->list.count ? diagnostics->list.items[0].message : "";
    return policy;
}

/* It also holds the read paths to giving the same answer as the whole object. */
static pod_security_result check(rego_arena *arena, const char *rule, const char *excepted, const char *yaml)
{
    const char *said;
    const test_policy *policy = load(arena, rule, excepted, false, &said);
    assert_non_null(policy);
    const pod_security_exclusions *exclusions = *excepted ? &policy->excepted : NULL;
    rego_value object = fixture_value(arena, yaml);
    rego_value read = paths_project(arena, pod_security_add_reads(arena, NULL), object);
    pod_security_result whole = pod_security_check(arena, policy->rule, TEXT("r"), object, exclusions);
    pod_security_result part = pod_security_check(arena, policy->rule, TEXT("r"), read, exclusions);
    assert_string_equal(part.error ? part.error : "", whole.error ? whole.error : "");
    assert_true(text_equal(part.message, whole.message));
    assert_true(!whole.message.length || value_equal(part.properties, whole.properties));
    return whole;
}

/* "pass", "excepted", "error: WHY", or the message less its boilerplate, with `~` for securityContext. */
static const char *describe(rego_arena *arena, pod_security_result result)
{
    static const char *const shortened[][2] = {
        {"])(Forbidden reason: ", " | "}, {"(Forbidden reason: ", ""},
        {", field error list: [", ": "},  {" is forbidden, forbidden values found: ", "="},
        {"securityContext", "~"},         {"])", ""},
    };
    if (result.error)
        return arena_format(arena, "%s: %s", result.is_allowed ? "allowed" : "error", result.error);
    if (result.is_allowed)
        return result.is_excepted ? "excepted" : "pass";
    rego_buffer out = {.arena = arena};
    rego_text rest =
        text_slice(result.message, text_find(result.message, TEXT("("), 0), result.message.length);
    while (rest.length) {
        size_t i = 0;
        while (i < COUNT_OF(shortened) && !text_take_prefix(&rest, text_of(shortened[i][0])))
            i++;
        if (i < COUNT_OF(shortened)) {
            buffer_append_string(&out, shortened[i][1]);
        } else {
            buffer_append_byte(&out, *rest.bytes);
            rest = text_slice(rest, 1, rest.length);
        }
    }
    return buffer_string(&out);
}

static const char *pod_of(rego_arena *arena, const char *spec)
{
    return arena_format(arena, "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {%s}}", spec);
}

/* `object` is a Pod's spec, or a whole object if it is in braces. */
typedef struct {
    const char *name, *rule, *object, *want;
} pod_row;

static void expect_rows(rego_arena *arena, const pod_row *rows, size_t count)
{
    int failures = 0;
    for (const pod_row *row = rows; row != rows + count; row++) {
        const char *object = *row->object == '{' ? row->object : pod_of(arena, row->object);
        failures +=
            fixture_compare(row->name, describe(arena, check(arena, row->rule, "", object)), row->want);
    }
    assert_int_equal(failures, 0);
}

#define ANNOTATED(annotations) \
    "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {" annotations "}}, spec: {" ONE("") "}}"

static void test_the_baseline_controls(void **state)
{
    static const pod_row rows[] = {
        {"a plain Pod", BASELINE, ONE(""), "pass"},
        {"fields that are set to what is safe", BASELINE,
         "hostPID: false, hostIPC: null, " ONE(
             "ports: [{hostPort: 0}], livenessProbe: {httpGet: {host: ''}}, " CONTEXT(
                 "privileged: false, procMount: Default, seLinuxOptions: {type: container_t, user: '', "
                 "level: s0}, "
                 "appArmorProfile: {type: Localhost}, capabilities: {add: [CHOWN]}")),
         "pass"},
        {"host namespaces", BASELINE, "hostIPC: true, hostNetwork: true, hostPID: true, " ONE(""),
         "host namespaces: spec.hostNetwork=true, spec.hostPID=true, spec.hostIPC=true"},
        {"every list of containers", BASELINE,
         ONE(CONTEXT("privileged: true")) ", ephemeralContainers: [{name: e, " CONTEXT(
             "privileged: true") "}], "
                                 "initContainers: [" SIDE(CONTEXT("privileged: true")) "]",
         "privileged: spec.initContainers[0].~.privileged=true, spec.containers[0].~.privileged=true, "
         "spec.ephemeralContainers[0].~.privileged=true"},
        {"capabilities, sorted and each once", BASELINE,
         ONE(CONTEXT("capabilities: {add: [SYS_TIME, KILL, NET_RAW, SYS_TIME]}")),
         "non-default capabilities: spec.containers[0].~.capabilities.add=[NET_RAW SYS_TIME]"},
        {"host paths", BASELINE, HOST_PATHS,
         "hostPath volumes: spec.volumes[0].hostPath=/etc, spec.volumes[1].hostPath=/var/log"},
        {"host ports", BASELINE, ONE("ports: [{containerPort: 1}, {hostPort: 80}]"),
         "hostPort: spec.containers[0].ports[1].hostPort=80"},
        {"a probe's host", BASELINE, ONE("startupProbe: {tcpSocket: {host: h}}"),
         "probe or lifecycle host: "},
        {"a hook's host", BASELINE, ONE("lifecycle: {preStop: {httpGet: {host: h}}}"),
         "probe or lifecycle host: "},
        {"procMount", BASELINE, ONE(CONTEXT("procMount: Unmasked")),
         "procMount: spec.containers[0].~.procMount=Unmasked"},
        {"a host process", BASELINE, CONTEXT("windowsOptions: {hostProcess: true}") ", " ONE(""),
         "hostProcess: spec.~.windowsOptions.hostProcess=true"},
        {"SELinux", BASELINE,
         CONTEXT("seLinuxOptions: {role: r, user: u}") ", " ONE(CONTEXT("seLinuxOptions: {type: spc_t}")),
         "seLinuxOptions: spec.~.seLinuxOptions.user=u, spec.~.seLinuxOptions.role=r, "
         "spec.containers[0].~.seLinuxOptions.type=spc_t"},
        {"seccomp", BASELINE, ONE(CONTEXT(SECCOMP("Unconfined"))),
         "seccompProfile: spec.containers[0].~.seccompProfile.type=Unconfined"},
        {"a profile with no type", BASELINE, CONTEXT("seccompProfile: {}") ", " ONE(""),
         "seccompProfile: spec.~.seccompProfile.type: Forbidden"},
        {"sysctls", BASELINE, SYSCTL("kernel.msgmax"),
         "forbidden sysctls: spec.~.sysctls[0].name=kernel.msgmax"},
        {"one AppArmor profile, twice", BASELINE,
         CONTEXT("appArmorProfile: {type: Unconfined}") ", " ONE(
             CONTEXT("appArmorProfile: {type: Unconfined}")),
         "forbidden AppArmor profile: spec.~.appArmorProfile.type=Unconfined, "
         "spec.containers[0].~.appArmorProfile.type=Unconfined"},
        {"two AppArmor profiles", BASELINE,
         CONTEXT("appArmorProfile: {type: A}") ", " ONE(CONTEXT("appArmorProfile: {type: B}")),
         "forbidden AppArmor profiles: spec.~.appArmorProfile.type=A, "
         "spec.containers[0].~.appArmorProfile.type=B"},
        {"AppArmor's annotations", BASELINE,
         ANNOTATED("a: x, z: x, " ANNOTATION "a: runtime/default, " ANNOTATION "b: localhost/p, " ANNOTATION
                   "c: x"),
         "forbidden AppArmor profile: spec.template.metadata.annotations[" ANNOTATION "c]=x"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

static void test_the_restricted_controls(void **state)
{
    static const pod_row rows[] = {
        {"a safe Pod", RESTRICTED, SAFE_POD "volumes: [{name: v, secret: {}}], " ONE(SAFE("runAsUser: 1")),
         "pass"},
        {"safe containers", RESTRICTED, ONE(SAFE("runAsNonRoot: true, " SECCOMP("Localhost"))), "pass"},
        {"a plain Pod", RESTRICTED, ONE(""),
         "allowPrivilegeEscalation != false: spec.containers[0].~.allowPrivilegeEscalation: Required value | "
         "unrestricted capabilities: spec.containers[0].~.capabilities.drop: Required value | "
         "runAsNonRoot != true: spec.containers[0].~.runAsNonRoot: Required value | "
         "seccompProfile: spec.containers[0].~.seccompProfile.type: Required value"},
        {"escalation", RESTRICTED,
         SAFE_POD TWO(CONTEXT("capabilities: {drop: [ALL]}"),
                      CONTEXT("capabilities: {drop: [ALL]}, allowPrivilegeEscalation: true")),
         "allowPrivilegeEscalation != false: spec.containers[0].~.allowPrivilegeEscalation=nil, "
         "spec.containers[1].~.allowPrivilegeEscalation=true"},
        {"drops come before adds", RESTRICTED,
         SAFE_POD TWO(CONTEXT("allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [KILL, "
                              "NET_BIND_SERVICE]}"),
                      CONTEXT("allowPrivilegeEscalation: false, capabilities: {drop: [all]}")),
         "unrestricted capabilities: spec.containers[1].~.capabilities.drop=[all], "
         "spec.containers[0].~.capabilities.add=[KILL]"},
        {"volume types", RESTRICTED, SAFE_POD "volumes: [{name: a, nfs: {}}, {name: b}], " ONE(SAFE("")),
         "restricted volume types: spec.volumes[0].nfs: Forbidden, spec.volumes[1].unknown: Forbidden"},
        {"root, with what is missing last", RESTRICTED,
         CONTEXT(SECCOMP("Localhost")) ", " TWO(SAFE(""), SAFE("runAsNonRoot: false")),
         "runAsNonRoot != true: spec.containers[1].~.runAsNonRoot=false, "
         "spec.containers[0].~.runAsNonRoot: Required value"},
        {"user 0", RESTRICTED, SAFE_POD ONE(SAFE("runAsUser: 0")),
         "runAsUser=0: spec.containers[0].~.runAsUser=0"},
        {"a user namespace relaxes nothing", RESTRICTED,
         SAFE_POD "hostUsers: false, " ONE(SAFE("runAsUser: 0")),
         "runAsUser=0: spec.containers[0].~.runAsUser=0"},
        {"a bad profile fails both levels, and hides a missing one", RESTRICTED,
         CONTEXT("runAsNonRoot: true") ", " TWO(SAFE(SECCOMP("X")), SAFE("")),
         "seccompProfile: spec.containers[0].~.seccompProfile.type=X | "
         "seccompProfile: spec.containers[0].~.seccompProfile.type=X"},
        {"the privileged level is restricted", "level: privileged", SAFE_POD ONE(SAFE("runAsUser: 0")),
         "runAsUser=0: spec.containers[0].~.runAsUser=0"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

#define ENGINE ONE(CONTEXT("seLinuxOptions: {type: container_engine_t}"))
#define WINDOWS "os: {name: windows}, " CONTEXT("runAsNonRoot: true") ", "
#define UNSAFE_SYSCTL "forbidden sysctls: spec.~.sysctls[0].name="

static void test_the_versions(void **state)
{
    static const pod_row rows[] = {
        {"reserved ports, before", BASELINE_AT(26), SYSCTL("net.ipv4.ip_local_reserved_ports"),
         UNSAFE_SYSCTL "net.ipv4.ip_local_reserved_ports"},
        {"reserved ports", BASELINE_AT(27), SYSCTL("net.ipv4.ip_local_reserved_ports"), "pass"},
        {"timeouts, before", BASELINE_AT(28), SYSCTL("net.ipv4.tcp_fin_timeout"),
         UNSAFE_SYSCTL "net.ipv4.tcp_fin_timeout"},
        {"timeouts", BASELINE_AT(29), SYSCTL("net.ipv4.tcp_fin_timeout"), "pass"},
        {"buffers, before", BASELINE_AT(31), SYSCTL("net.ipv4.tcp_rmem"), UNSAFE_SYSCTL "net.ipv4.tcp_rmem"},
        {"buffers", BASELINE_AT(32), SYSCTL("net.ipv4.tcp_rmem"), "pass"},
        {"no version is the latest", "level: baseline", SYSCTL("net.ipv4.tcp_wmem"), "pass"},
        {"the engine's type, before", BASELINE_AT(30), ENGINE,
         "seLinuxOptions: spec.containers[0].~.seLinuxOptions.type=container_engine_t"},
        {"the engine's type", BASELINE_AT(31), ENGINE, "pass"},
        {"Windows, before", RESTRICTED_AT(24), WINDOWS ONE(SAFE("")),
         "seccompProfile: spec.containers[0].~.seccompProfile.type: Required value"},
        {"Windows", RESTRICTED_AT(25), WINDOWS ONE(""), "pass"},
        {"a check runs at versions from before it", BASELINE_AT(19),
         ONE("livenessProbe: {httpGet: {host: h}}"), "probe or lifecycle host: "},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

#define BOTH_PRIVILEGED TWO(CONTEXT("privileged: true"), CONTEXT("privileged: true"))
#define ADDED "spec.containers[*].securityContext.capabilities.add"
#define ADDS ONE(CONTEXT("capabilities: {add: [NET_RAW, NET_ADMIN]}"))
#define BOTH_SELINUX CONTEXT("seLinuxOptions: {user: u}") ", " ONE(CONTEXT("seLinuxOptions: {user: u}"))
#define SECCOMP_ONLY CONTEXT(SECCOMP("Localhost")) ", "

static void test_the_forms_of_exclusion(void **state)
{
    static const pod_row rows[] = {
        {"a whole control", BASELINE EXCLUDE(FOR_POD("HostPath Volumes")), HOST_PATHS, "pass"},
        {"another control", BASELINE EXCLUDE(FOR_POD("Sysctls")), "hostPID: true, " ONE(""),
         "host namespaces: spec.hostPID=true"},
        {"one image", BASELINE EXCLUDE(FOR_IMAGES("Privileged Containers", "'ng?n*'")), BOTH_PRIVILEGED,
         "privileged: spec.containers[1].~.privileged=true"},
        {"images are matched as written", BASELINE EXCLUDE(FOR_IMAGES("Privileged Containers", "'*/*'")),
         BOTH_PRIVILEGED, "privileged: spec.containers[0].~.privileged=true"},
        {"no images, so the Pod alone", BASELINE EXCLUDE(FOR_POD("SELinux")), BOTH_SELINUX,
         "seLinuxOptions: spec.containers[0].~.seLinuxOptions.user=u"},
        {"images, so containers alone", BASELINE EXCLUDE(FOR_IMAGES("SELinux", "'*'")), BOTH_SELINUX,
         "seLinuxOptions: spec.~.seLinuxOptions.user=u"},
        {"every value", BASELINE EXCLUDE(FOR_ALL_IMAGES("Capabilities", ADDED, "'NET_*'")), ADDS, "pass"},
        {"not every value", BASELINE EXCLUDE(FOR_ALL_IMAGES("Capabilities", ADDED, "NET_RAW")), ADDS,
         "non-default capabilities: spec.containers[0].~.capabilities.add=[NET_ADMIN NET_RAW]"},
        {"another list of containers",
         BASELINE EXCLUDE(FOR_ALL_IMAGES("Host Ports", "spec.initContainers[*].ports[*].hostPort", "'80'")),
         ONE("ports: [{hostPort: 80}]") ", initContainers: [" SIDE("ports: [{hostPort: 80}]") "]",
         "hostPort: spec.containers[0].ports[0].hostPort=80"},
        {"the last finding fills the gap",
         BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "spec.hostNetwork", "'true'")),
         "hostIPC: true, hostNetwork: true, hostPID: true, " ONE(""),
         "host namespaces: spec.hostIPC=true, spec.hostPID=true"},
        {"a finding with no value", RESTRICTED EXCLUDE(FOR_FIELD("Volume Types", "spec.volumes[*].nfs", "x")),
         SAFE_POD "volumes: [{name: a, nfs: {}}], " ONE(SAFE("")), "pass"},
        {"digits in an annotation",
         BASELINE EXCLUDE(FOR_FIELD("AppArmor", "metadata.annotations[" ANNOTATION "k*s]", "x")),
         ANNOTATED(ANNOTATION "k38s: x"), "pass"},
        {"both levels of a control", RESTRICTED EXCLUDE(FOR_POD("Seccomp")),
         CONTEXT("runAsNonRoot: true, " SECCOMP("Unconfined")) ", " TWO(SAFE(""), SAFE("")), "pass"},
        {"what one container would inherit", RESTRICTED EXCLUDE(FOR_POD("Running as Non-root")),
         SECCOMP_ONLY TWO(SAFE(""), SAFE("")),
         "runAsNonRoot != true: spec.containers[1].~.runAsNonRoot: Required value"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

#define WORKLOAD(api_version, kind, spec) \
    "{apiVersion: " api_version ", kind: " kind ", metadata: {name: w}, spec: {" spec "}}"
#define POD_TEMPLATE(metadata, spec) "template: {metadata: {" metadata "}, spec: {" spec ONE("") "}}"
#define CRON_JOB(template) WORKLOAD("batch/v1", "CronJob", "jobTemplate: {spec: {" template "}}")
#define LOGS FOR_FIELD("HostPath Volumes", "spec.volumes[*].hostPath", "'/var/*'")

static void test_workloads(void **state)
{
    static const pod_row rows[] = {
        {"a Deployment", BASELINE, WORKLOAD("apps/v1", "Deployment", POD_TEMPLATE("", "hostPID: true, ")),
         "host namespaces: spec.template.spec.hostPID=true"},
        {"a CronJob", BASELINE, CRON_JOB(POD_TEMPLATE("", "hostPID: true, ")),
         "host namespaces: spec.jobTemplate.spec.template.spec.hostPID=true"},
        {"a field is named as in a Pod",
         BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "spec.hostPID", "'true'")),
         WORKLOAD("batch/v1", "Job", POD_TEMPLATE("", "hostPID: true, ")), "pass"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

/* Kyverno passes all of these but the last, where it names the volume that is excluded. */
static void test_departures_from_kyverno(void **state)
{
    static const pod_row rows[] = {
        {"a CronJob's annotations", BASELINE,
         CRON_JOB(POD_TEMPLATE("annotations: {" ANNOTATION "web: x}", "")),
         "forbidden AppArmor profile: spec.template.metadata.annotations[" ANNOTATION "web]=x"},
        {"an excluded profile hides no missing one", RESTRICTED EXCLUDE(FOR_IMAGES("Seccomp", "nginx")),
         CONTEXT("runAsNonRoot: true") ", " TWO(SAFE(SECCOMP("Unconfined")), SAFE("")),
         "seccompProfile: spec.containers[1].~.seccompProfile.type: Required value"},
        {"the Pod's exclusion is not a container's", RESTRICTED EXCLUDE(FOR_POD("Running as Non-root")),
         SECCOMP_ONLY ONE(SAFE("runAsNonRoot: false")),
         "runAsNonRoot != true: spec.containers[0].~.runAsNonRoot=false"},
        {"a repeated exclusion covers no more", BASELINE EXCLUDE(LOGS ", " LOGS), HOST_PATHS,
         "hostPath volumes: spec.volumes[0].hostPath=/etc"},
        {"the finding that is left", BASELINE EXCLUDE(LOGS), HOST_PATHS,
         "hostPath volumes: spec.volumes[0].hostPath=/etc"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

/* The texts are our own, and Kyverno takes a null item for an empty one. */
static void test_what_cannot_be_decided(void **state)
{
    static const pod_row rows[] = {
        {"no Pod", BASELINE, OBJECT("v1", "Service", "name: s"),
         "error: podSecurity needs a Pod or a workload, not \"Service\""},
        {"a string for a boolean", BASELINE, ONE(CONTEXT("privileged: 'true'")),
         "error: spec.containers[0].securityContext.privileged must be of type boolean, not string"},
        {"a map for a list", BASELINE, "containers: {a: {}}",
         "error: spec.containers must be of type array, not object"},
        {"a null item", BASELINE, "containers: [null]",
         "error: spec.containers[0] must be of type object, not null"},
        {"a fraction", BASELINE, ONE("ports: [{hostPort: 0.5}]"),
         "error: spec.containers[0].ports[0].hostPort must be of type integer, not number"},
        {"a path that an exclusion would take for none", BASELINE EXCLUDE(LOGS),
         "volumes: [{hostPath: {path: [/]}}]",
         "error: spec.volumes[0].hostPath.path must be of type string, not array"},
        {"a list for a template", BASELINE, WORKLOAD("apps/v1", "DaemonSet", "template: []"),
         "error: spec.template must be of type object, not array"},
        {"the deepest field", BASELINE,
         CRON_JOB("template: {spec: {" ONE("lifecycle: {preStop: {httpGet: {host: 1}}}") "}}"),
         "error: spec.jobTemplate.spec.template.spec.containers[0].lifecycle.preStop.httpGet.host must be of "
         "type "
         "string, not number"},
    };
    expect_rows(*state, rows, COUNT_OF(rows));
}

static void test_an_exception_counts_only_if_it_removes_the_last_finding(void **state)
{
    static const char *const rows[][3] = {
        {BASELINE EXCLUDE(FOR_IMAGES("Privileged Containers", "nginx")), "'*side*'", "excepted"},
        {BASELINE EXCLUDE(FOR_IMAGES("Privileged Containers", "'*'")), "'*'", "pass"},
        {BASELINE, "nginx", "privileged: spec.containers[1].~.privileged=true"},
    };
    rego_arena *arena = *state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *excepted = arena_format(arena, FOR_IMAGES("Privileged Containers", "%s"), rows[i][1]);
        assert_string_equal(
            describe(arena, check(arena, rows[i][0], excepted, pod_of(arena, BOTH_PRIVILEGED))), rows[i][2]);
    }
}

#define DIGEST "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void test_the_whole_message_and_the_properties(void **state)
{
    rego_arena *arena = *state;
    const char *spec =
        "hostPID: true, " ONE(CONTEXT("privileged: true")) ", initContainers: [{name: i, "
                                                           "image: 'example.com/i:1" DIGEST
                                                           "', " CONTEXT("privileged: true") "}]";
    pod_security_result result = check(arena, BASELINE_AT(29), "", pod_of(arena, spec));
    assert_string_equal(
        text_to_string(arena, result.message),
        "Validation rule 'r' failed. It violates PodSecurity \"baseline:v1.29\": "
        "(Forbidden reason: host namespaces, field error list: ["
        "spec.hostPID is forbidden, forbidden values found: true])"
        "(Forbidden reason: privileged, field error list: ["
        "spec.initContainers[0].securityContext.privileged is forbidden, forbidden values found: true, "
        "spec.containers[0].securityContext.privileged is forbidden, forbidden values found: true])");
    static const char *const properties[][2] = {
        {"standard", "baseline"},
        {"version", "v1.29"},
        {"controls", "hostNamespaces,privileged"},
        {"controlsJSON", "[{\"ID\":\"hostNamespaces\",\"Name\":\"Host Namespaces\",\"Images\":null},"
                         "{\"ID\":\"privileged\",\"Name\":\"Privileged Containers\","
                         "\"Images\":[\"example.com/i" DIGEST "\",\"docker.io/nginx:latest\"]}]"},
    };
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        assert_string_equal(text_to_string(arena, value_text_at(result.properties, properties[i][0])),
                            properties[i][1]);
}

static void test_a_safe_pod_allocates_nothing(void **state)
{
    const char *said;
    const test_policy *policy = load(*state, RESTRICTED, "", false, &said);
    rego_value pod = fixture_value(*state, pod_of(*state, SAFE_POD TWO(SAFE(""), SAFE(""))));
    rego_arena untouched = {0};
    assert_true(pod_security_check(&untouched, policy->rule, TEXT("r"), pod, NULL).is_allowed);
    assert_int_equal(arena_size(&untouched), 0);
}

/* Kyverno differs in refusing v1.33 and v1.34, and in accepting a `restrictedField` that names no field. */
static void test_reading(void **state)
{
    static const struct {
        const char *rule, *said;
        enum { LOADS, LOADS_IF_STORED, REFUSED } outcome;
    } rows[] = {
        {BASELINE_AT(34), "", LOADS},
        {"level: privileged", "so the restricted checks run", LOADS},
        {"version: latest", "so the restricted checks run", LOADS},
        {"", "rule.level: is required", REFUSED},
        {"level: Baseline", "did you mean \"baseline\"?", REFUSED},
        {BASELINE_AT(18), "rule.version: must be \"v1.19\", ", REFUSED},
        {BASELINE ", excludes: []", "rule.excludes: unknown field", LOADS_IF_STORED},
        {BASELINE ", exclude: {}", "rule.exclude: must be of type array", REFUSED},
        {BASELINE EXCLUDE("Sysctls"), "rule.exclude[0]: must be of type object", REFUSED},
        {BASELINE EXCLUDE(FOR_POD("Sysctl")), "did you mean \"Sysctls\"?", REFUSED},
        {BASELINE EXCLUDE(FOR_POD("''")), "controlName: must be ", REFUSED},
        {BASELINE EXCLUDE(FOR_POD("Volume Types")), "is not a control of the baseline level", REFUSED},
        {RESTRICTED EXCLUDE(FOR_POD("Capabilities")), "images: is required", REFUSED},
        {BASELINE EXCLUDE(FOR_IMAGES("Sysctls", "a")), "images: must not be set", REFUSED},
        {BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "spec.hostPID", "")), "values: is required", REFUSED},
        {BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "", "a")), "restrictedField: is required", REFUSED},
        {BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "spec.hostPID", "true")), "must be of type string",
         REFUSED},
        {BASELINE EXCLUDE(FOR_FIELD("Host Namespaces", "spec.hostPid", "a")),
         "one of spec.hostIPC, spec.hostNetwork, spec.hostPID", LOADS_IF_STORED},
        {BASELINE EXCLUDE(FOR_FIELD("HostPath Volumes", "spec.volumes[0].hostPath", "a")),
         "each run of digits", LOADS_IF_STORED},
        {BASELINE EXCLUDE(FOR_FIELD("AppArmor", "metadata.annotations[" ANNOTATION "*]", "a")), "<container>",
         LOADS_IF_STORED},
        {BASELINE EXCLUDE(FOR_IMAGES("Seccomp", "'{{ image }}'")), "variables are not substituted",
         LOADS_IF_STORED},
    };
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (int is_stored = 0; is_stored <= 1; is_stored++) {
            const char *said;
            bool loads = load(*state, rows[i].rule, "", is_stored, &said);
            bool should_load = rows[i].outcome == LOADS || (rows[i].outcome == LOADS_IF_STORED && is_stored);
            failures +=
                fixture_compare(rows[i].rule, loads ? "loads" : "refused", should_load ? "loads" : "refused");
            failures += (*rows[i].said ? fixture_search : fixture_compare)(rows[i].rule, said, rows[i].said);
        }
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_baseline_controls),
        cmocka_unit_test(test_the_restricted_controls),
        cmocka_unit_test(test_the_versions),
        cmocka_unit_test(test_the_forms_of_exclusion),
        cmocka_unit_test(test_workloads),
        cmocka_unit_test(test_departures_from_kyverno),
        cmocka_unit_test(test_what_cannot_be_decided),
        cmocka_unit_test(test_an_exception_counts_only_if_it_removes_the_last_finding),
        cmocka_unit_test(test_the_whole_message_and_the_properties),
        cmocka_unit_test(test_a_safe_pod_allocates_nothing),
        cmocka_unit_test(test_reading),
    };
    return cmocka_run_group_tests(tests, fixture_start, fixture_end);
}
