/* The Pod Security Standards as a table of fields, and the walk that holds a Pod to it. */
#include "engine/dialects/kyverno/pod_security_private.h"
#include "engine/object/workloads.h"

enum { WINDOWS_SPARED_SINCE = 25, STEP_LIMIT = 12 };
enum { RESTRICTED = CHECK_IS_RESTRICTED, LINUX = CHECK_IS_FOR_LINUX, IMAGES = CHECK_NAMES_IMAGES };

/* Unlike Kubernetes, Kyverno runs every check at every version, even one from before the check was added. */
const pod_check pod_checks[CHECK_COUNT] = {
    [CHECK_ESCALATION] = {"allowPrivilegeEscalation", "Privilege Escalation",
                          "allowPrivilegeEscalation != false", RESTRICTED | LINUX | IMAGES},
    [CHECK_APPARMOR] = {"appArmorProfile", "AppArmor", "forbidden AppArmor profile", IMAGES},
    [CHECK_BASELINE_CAPABILITIES] = {"capabilities_baseline", "Capabilities", "non-default capabilities",
                                     IMAGES},
    [CHECK_RESTRICTED_CAPABILITIES] = {"capabilities_restricted", "Capabilities", "unrestricted capabilities",
                                       RESTRICTED | LINUX | IMAGES},
    [CHECK_HOST_NAMESPACES] = {"hostNamespaces", "Host Namespaces", "host namespaces", 0},
    [CHECK_HOST_PATHS] = {"hostPathVolumes", "HostPath Volumes", "hostPath volumes", 0},
    [CHECK_HOST_PORTS] = {"hostPorts", "Host Ports", "hostPort", 0},
    [CHECK_HOST_PROBES] = {"hostProbesAndHostLifecycle", "", "probe or lifecycle host", 0},
    [CHECK_PRIVILEGED] = {"privileged", "Privileged Containers", "privileged", IMAGES},
    [CHECK_PROC_MOUNT] = {"procMount", "/proc Mount Type", "procMount", IMAGES},
    [CHECK_VOLUME_TYPES] = {"restrictedVolumes", "Volume Types", "restricted volume types", RESTRICTED},
    [CHECK_NON_ROOT] = {"runAsNonRoot", "Running as Non-root", "runAsNonRoot != true", RESTRICTED | IMAGES},
    [CHECK_NON_ROOT_USER] = {"runAsUser", "Running as Non-root user", "runAsUser=0", RESTRICTED | IMAGES},
    [CHECK_SELINUX] = {"seLinuxOptions", "SELinux", "seLinuxOptions", 0},
    [CHECK_BASELINE_SECCOMP] = {"seccompProfile_baseline", "Seccomp", "seccompProfile", IMAGES},
    [CHECK_RESTRICTED_SECCOMP] = {"seccompProfile_restricted", "Seccomp", "seccompProfile",
                                  RESTRICTED | LINUX | IMAGES},
    [CHECK_MISSING_SECCOMP] = {"seccompProfile_restricted", "Seccomp", "seccompProfile",
                               RESTRICTED | LINUX | IMAGES},
    [CHECK_SYSCTLS] = {"sysctls", "Sysctls", "forbidden sysctls", 0},
    [CHECK_HOST_PROCESS] = {"windowsHostProcess", "HostProcess", "hostProcess", IMAGES},
};

/* Each list ends in a NULL text. */
typedef struct {
    const char *text;
    int since; /* The minor version that first allowed it. */
} allowed_value;

/* clang-format off */
static const allowed_value profile_types[] = {{"RuntimeDefault", 0}, {"Localhost", 0}, {0}};
static const allowed_value proc_mounts[] = {{"Default", 0}, {0}};
static const allowed_value only_empty[] = {{"", 0}, {0}};
static const allowed_value restricted_capabilities[] = {{"NET_BIND_SERVICE", 0}, {0}};
static const allowed_value baseline_capabilities[] = {
    {"AUDIT_WRITE", 0}, {"CHOWN", 0}, {"DAC_OVERRIDE", 0}, {"FOWNER", 0}, {"FSETID", 0}, {"KILL", 0},
    {"MKNOD", 0}, {"NET_BIND_SERVICE", 0}, {"SETFCAP", 0}, {"SETGID", 0}, {"SETPCAP", 0}, {"SETUID", 0},
    {"SYS_CHROOT", 0}, {0},
};
static const allowed_value selinux_types[] = {
    {"", 0}, {"container_t", 0}, {"container_init_t", 0}, {"container_kvm_t", 0}, {"container_engine_t", 31},
    {0},
};
static const allowed_value safe_sysctls[] = {
    {"kernel.shm_rmid_forced", 0}, {"net.ipv4.ip_local_port_range", 0},
    {"net.ipv4.ip_unprivileged_port_start", 0}, {"net.ipv4.ping_group_range", 0},
    {"net.ipv4.tcp_syncookies", 0}, {"net.ipv4.ip_local_reserved_ports", 27},
    {"net.ipv4.tcp_fin_timeout", 29}, {"net.ipv4.tcp_keepalive_intvl", 29},
    {"net.ipv4.tcp_keepalive_probes", 29}, {"net.ipv4.tcp_keepalive_time", 29}, {"net.ipv4.tcp_rmem", 32},
    {"net.ipv4.tcp_wmem", 32}, {0},
};

static const char *const allowed_volumes[] = {
    "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected",
    "secret", NULL,
};

/* A message calls any other type by the last name. */
static const char *const forbidden_volumes[] = {
    "hostPath", "gcePersistentDisk", "awsElasticBlockStore", "gitRepo", "nfs", "iscsi", "glusterfs", "rbd",
    "flexVolume", "cinder", "cephfs", "flocker", "fc", "azureFile", "vsphereVolume", "quobyte", "azureDisk",
    "photonPersistentDisk", "portworxVolume", "scaleIO", "storageos", "unknown", NULL,
};
/* clang-format on */

static const char *const container_lists[] = {"initContainers", "containers", "ephemeralContainers"};

/* The walk. */

typedef struct pod_walk pod_walk;
typedef struct field_row field_row;

/* What a row's path starts from, and two of its traits. */
enum {
    METADATA = 1,
    SPEC = 2,
    CONTAINER = 4,
    REQUIRED = 8, /* It is visited even if what should hold it is absent. */
    LATE = 16,    /* See pod_finding. */
};

struct field_row {
    pod_check_id check;
    unsigned flags;
    const char *path; /* Dotted; `*` is each item of a list. */
    value_kind kind;
    void (*visit)(pod_walk *walk, rego_value value); /* The value is of that kind, or undefined. */
    const allowed_value *allowed;
};

struct pod_walk {
    rego_arena *arena;
    const pod_security *rule;
    unsigned spared;    /* The flags of the checks that do not apply. */
    rego_value context; /* The Pod's securityContext, which its containers inherit. */
    rego_value container;
    const field_row *row; /* The one that is visiting. */
    bool has_holder;      /* The visited field's parent is there. */

    /* The keys and indexes from the object down to the value at hand. The Pod is `pod_depth` down. */
    rego_value steps[STEP_LIMIT];
    size_t depth;
    size_t pod_depth;

    pod_findings findings;
};

static rego_buffer write_steps(const pod_walk *walk, size_t first)
{
    rego_buffer path = {.arena = walk->arena};
    for (size_t i = first; i < walk->depth; i++) {
        if (walk->steps[i].kind == VALUE_STRING) {
            buffer_append_string(&path, i > first ? "." : "");
            buffer_append(&path, value_text(walk->steps[i]));
        } else {
            buffer_append_byte(&path, '[');
            buffer_append_integer(&path, walk->steps[i].integer);
            buffer_append_byte(&path, ']');
        }
    }
    return path;
}

static void refuse_type(pod_walk *walk, const char *wanted, rego_value value)
{
    if (walk->findings.error)
        return;
    rego_buffer error = write_steps(walk, 0);
    buffer_format(&error, " must be of type %s, not %s", wanted, value_kind_name(value.kind));
    walk->findings.error = buffer_string(&error);
}

/* Steps down to a member or an item; the caller steps back up. A null member counts as absent. So does a
 * value of the wrong kind, after an error. */
static inline rego_value enter(pod_walk *walk, rego_value holder, rego_value key, value_kind kind)
{
    assert(walk->depth < STEP_LIMIT);
    walk->steps[walk->depth++] = key;
    rego_value value = value_get(holder, key);
    if (value.kind == kind)
        return value;
    if (value.kind > VALUE_NULL || holder.kind == VALUE_ARRAY)
        refuse_type(walk, value_kind_name(kind), value);
    return value_undefined();
}

static rego_value read_typed(pod_walk *walk, rego_value holder, rego_value key, value_kind kind)
{
    rego_value value = enter(walk, holder, key, kind);
    walk->depth--;
    return value;
}

/* Visits what is at `path`, which is the rest of the row's. */
static void follow(pod_walk *walk, const field_row *row, rego_value holder, const char *path)
{
    const char *end = strchrnul(path, '.');
    value_kind kind = !*end ? row->kind : end[1] == '*' ? VALUE_ARRAY : VALUE_OBJECT;
    bool is_each = *path == '*';
    size_t count = is_each ? value_count(holder) : 1;
    for (size_t i = 0; i < count; i++) {
        budget_tick(2);
        rego_value key =
            is_each ? value_integer((int64_t)i) : value_string((rego_text){path, (size_t)(end - path)});
        rego_value value = enter(walk, holder, key, kind);
        if (!*end) {
            walk->row = row;
            walk->has_holder = value_is_defined(holder);
            row->visit(walk, value);
        } else if (value_is_defined(value) || row->flags & REQUIRED) {
            follow(walk, row, value, end + 1);
        }
        walk->depth--;
    }
}

/* Records a finding on the field at hand, whose path `suffix` extends. */
static void add_finding(pod_walk *walk, rego_value value, const char *suffix)
{
    if (!walk->findings.checks)
        walk->findings.checks = ARENA_ZEROED(walk->arena, check_findings, CHECK_COUNT);
    budget_tick(16);
    rego_buffer field = write_steps(walk, walk->pod_depth);
    buffer_append_string(&field, suffix);
    VECTOR_PUSH(walk->arena, &walk->findings.checks[walk->row->check].all,
                {walk->row->flags & LATE, buffer_text(&field), value, walk->container, 0});
}

/* What a row can ask of its field. */

static bool is_allowed(const pod_walk *walk, rego_value value)
{
    for (const allowed_value *allowed = walk->row->allowed; allowed && allowed->text; allowed++)
        if (text_is(value_text(value), allowed->text))
            return allowed->since <= walk->rule->minor_version;
    return false;
}

static void forbid_true(pod_walk *walk, rego_value value)
{
    if (value_is_true(value))
        add_finding(walk, value, "");
}

static void forbid_false(pod_walk *walk, rego_value value)
{
    if (value_is_false(value))
        add_finding(walk, value, "");
}

/* False if it is absent, or after an error. */
static bool read_integer(pod_walk *walk, rego_value value, int64_t *integer)
{
    if (!value_is_defined(value))
        return false;
    bool is_whole = number_to_integer(value, integer);
    if (!is_whole)
        refuse_type(walk, "integer", value);
    return is_whole;
}

static void forbid_zero(pod_walk *walk, rego_value value)
{
    int64_t integer;
    if (read_integer(walk, value, &integer) && !integer)
        add_finding(walk, value_integer(integer), "");
}

static void forbid_nonzero(pod_walk *walk, rego_value value)
{
    int64_t integer;
    if (read_integer(walk, value, &integer) && integer)
        add_finding(walk, value_integer(integer), "");
}

static void allow_if_set(pod_walk *walk, rego_value value)
{
    if (value_is_defined(value) && !is_allowed(walk, value))
        add_finding(walk, value, "");
}

/* For a field that its holder must have, so that an absent one counts as empty. */
static void allow_only(pod_walk *walk, rego_value value)
{
    if (!is_allowed(walk, value))
        add_finding(walk, value_string(value_text(value)), "");
}

/* The list's strings that the row does not allow, as a set. */
static rego_value items_not_allowed(pod_walk *walk, rego_value list)
{
    value_vector items = {0};
    for (size_t i = 0; i < value_count(list); i++) {
        budget_tick(8);
        rego_value item = read_typed(walk, list, value_integer((int64_t)i), VALUE_STRING);
        if (value_is_defined(item) && !is_allowed(walk, item))
            VECTOR_PUSH(walk->arena, &items, item);
    }
    return value_set(walk->arena, items.items, items.count);
}

static void allow_items(pod_walk *walk, rego_value value)
{
    rego_value items = items_not_allowed(walk, value);
    if (value_count(items))
        add_finding(walk, items, "");
}

static void require_all(pod_walk *walk, rego_value value)
{
    bool has_all = false;
    for (size_t i = 0; i < value_count(value); i++) {
        budget_tick(2);
        has_all |= value_is_text(read_typed(walk, value, value_integer((int64_t)i), VALUE_STRING), "ALL");
    }
    if (!has_all)
        add_finding(walk, value_count(value) ? items_not_allowed(walk, value) : value_undefined(), "");
}

/* Kyverno calls the field missing only if its holder is too. Otherwise its value is "nil". */
static void require_false(pod_walk *walk, rego_value value)
{
    if (value_is_true(value) || !walk->has_holder)
        add_finding(walk, value, "");
    else if (!value_is_defined(value))
        add_finding(walk, VALUE_TEXT("nil"), "");
}

static void inherit_non_root(pod_walk *walk, rego_value value)
{
    if (!value_is_defined(value) && !value_is_true(value_field(walk->context, "runAsNonRoot")))
        add_finding(walk, value, "");
}

static void inherit_seccomp(pod_walk *walk, rego_value value)
{
    if (!walk->has_holder && value_field(walk->context, "seccompProfile").kind != VALUE_OBJECT)
        add_finding(walk, value, "");
}

static void forbid_host_path(pod_walk *walk, rego_value value)
{
    if (value_is_defined(value))
        add_finding(walk, value_string(value_text(read_typed(walk, value, VALUE_TEXT("path"), VALUE_STRING))),
                    "");
}

/* The first of the types that the volume has, or else the list's closing NULL. */
static const char *const *find_volume_type(pod_walk *walk, rego_value volume, const char *const *types)
{
    while (*types && !value_is_defined(read_typed(walk, volume, value_string(text_of(*types)), VALUE_OBJECT)))
        types++;
    return types;
}

static void allow_volume(pod_walk *walk, rego_value value)
{
    budget_tick(16);
    if (*find_volume_type(walk, value, allowed_volumes))
        return;
    const char *const *type = find_volume_type(walk, value, forbidden_volumes);
    add_finding(walk, VALUE_TEXT(""), arena_format(walk->arena, ".%s", *type ? *type : type[-1]));
}

static void allow_annotations(pod_walk *walk, rego_value value)
{
    for (size_t i = value_position(value, VALUE_TEXT(APPARMOR_ANNOTATION)); i < value_count(value); i++) {
        budget_tick(8);
        rego_value key = value_key_at(value, i);
        if (!text_starts_with(value_text(key), TEXT(APPARMOR_ANNOTATION)))
            break;
        rego_text profile = value_text(read_typed(walk, value, key, VALUE_STRING));
        if (profile.length && !text_is(profile, "runtime/default") &&
            !text_starts_with(profile, TEXT("localhost/")))
            add_finding(walk, value_string(profile),
                        arena_format(walk->arena, "[%.*s]", TEXT_ARGUMENTS(value_text(key))));
    }
}

/* The standards. */

#define CONTEXT "securityContext."
#define NO_HOST(action) CHECK_HOST_PROBES, CONTAINER, action ".host", VALUE_STRING, allow_if_set, only_empty

static const field_row rows[] = {
    {CHECK_ESCALATION, CONTAINER | REQUIRED, CONTEXT "allowPrivilegeEscalation", VALUE_BOOLEAN, require_false,
     NULL},
    {CHECK_APPARMOR, SPEC | CONTAINER, CONTEXT "appArmorProfile.type", VALUE_STRING, allow_only,
     profile_types},
    {CHECK_APPARMOR, METADATA | LATE, "annotations", VALUE_OBJECT, allow_annotations, NULL},
    {CHECK_BASELINE_CAPABILITIES, CONTAINER, CONTEXT "capabilities.add", VALUE_ARRAY, allow_items,
     baseline_capabilities},
    {CHECK_RESTRICTED_CAPABILITIES, CONTAINER | REQUIRED, CONTEXT "capabilities.drop", VALUE_ARRAY,
     require_all, NULL},
    {CHECK_RESTRICTED_CAPABILITIES, CONTAINER | LATE, CONTEXT "capabilities.add", VALUE_ARRAY, allow_items,
     restricted_capabilities},
    {CHECK_HOST_NAMESPACES, SPEC, "hostNetwork", VALUE_BOOLEAN, forbid_true, NULL},
    {CHECK_HOST_NAMESPACES, SPEC, "hostPID", VALUE_BOOLEAN, forbid_true, NULL},
    {CHECK_HOST_NAMESPACES, SPEC, "hostIPC", VALUE_BOOLEAN, forbid_true, NULL},
    {CHECK_HOST_PATHS, SPEC, "volumes.*.hostPath", VALUE_OBJECT, forbid_host_path, NULL},
    {CHECK_HOST_PORTS, CONTAINER, "ports.*.hostPort", VALUE_NUMBER, forbid_nonzero, NULL},
    {NO_HOST("livenessProbe.httpGet")},
    {NO_HOST("livenessProbe.tcpSocket")},
    {NO_HOST("readinessProbe.httpGet")},
    {NO_HOST("readinessProbe.tcpSocket")},
    {NO_HOST("startupProbe.httpGet")},
    {NO_HOST("startupProbe.tcpSocket")},
    {NO_HOST("lifecycle.postStart.httpGet")},
    {NO_HOST("lifecycle.postStart.tcpSocket")},
    {NO_HOST("lifecycle.preStop.httpGet")},
    {NO_HOST("lifecycle.preStop.tcpSocket")},
    {CHECK_PRIVILEGED, CONTAINER, CONTEXT "privileged", VALUE_BOOLEAN, forbid_true, NULL},
    {CHECK_PROC_MOUNT, CONTAINER, CONTEXT "procMount", VALUE_STRING, allow_if_set, proc_mounts},
    {CHECK_VOLUME_TYPES, SPEC, "volumes.*", VALUE_OBJECT, allow_volume, NULL},
    {CHECK_NON_ROOT, SPEC | CONTAINER, CONTEXT "runAsNonRoot", VALUE_BOOLEAN, forbid_false, NULL},
    {CHECK_NON_ROOT, CONTAINER | REQUIRED | LATE, CONTEXT "runAsNonRoot", VALUE_BOOLEAN, inherit_non_root,
     NULL},
    {CHECK_NON_ROOT_USER, SPEC | CONTAINER, CONTEXT "runAsUser", VALUE_NUMBER, forbid_zero, NULL},
    {CHECK_SELINUX, SPEC | CONTAINER, CONTEXT "seLinuxOptions.type", VALUE_STRING, allow_if_set,
     selinux_types},
    {CHECK_SELINUX, SPEC | CONTAINER, CONTEXT "seLinuxOptions.user", VALUE_STRING, allow_if_set, only_empty},
    {CHECK_SELINUX, SPEC | CONTAINER, CONTEXT "seLinuxOptions.role", VALUE_STRING, allow_if_set, only_empty},
    {CHECK_BASELINE_SECCOMP, SPEC | CONTAINER, CONTEXT "seccompProfile.type", VALUE_STRING, allow_only,
     profile_types},
    {CHECK_RESTRICTED_SECCOMP, SPEC | CONTAINER, CONTEXT "seccompProfile.type", VALUE_STRING, allow_only,
     profile_types},
    {CHECK_MISSING_SECCOMP, CONTAINER | REQUIRED, CONTEXT "seccompProfile.type", VALUE_STRING,
     inherit_seccomp, NULL},
    {CHECK_SYSCTLS, SPEC, CONTEXT "sysctls.*.name", VALUE_STRING, allow_only, safe_sysctls},
    {CHECK_HOST_PROCESS, SPEC | CONTAINER, CONTEXT "windowsOptions.hostProcess", VALUE_BOOLEAN, forbid_true,
     NULL},
};

/* The parts of a Pod. */

static void follow_rows(pod_walk *walk, unsigned place, rego_value part)
{
    for (const field_row *row = rows; row != rows + COUNT_OF(rows); row++)
        if (row->flags & place && !(pod_checks[row->check].flags & walk->spared))
            follow(walk, row, part, row->path);
}

static void walk_containers(pod_walk *walk, rego_value spec, const char *name)
{
    rego_value list = enter(walk, spec, value_string(text_of(name)), VALUE_ARRAY);
    for (size_t i = 0; i < value_count(list) && !walk->findings.error; i++) {
        walk->container = enter(walk, list, value_integer((int64_t)i), VALUE_OBJECT);
        (void)read_typed(walk, walk->container, VALUE_TEXT("image"), VALUE_STRING);
        follow_rows(walk, CONTAINER, walk->container);
        walk->depth--;
    }
    walk->container = value_undefined();
    walk->depth--;
}

static bool is_for_windows(pod_walk *walk, rego_value spec)
{
    rego_value os = enter(walk, spec, VALUE_TEXT("os"), VALUE_OBJECT);
    rego_value name = read_typed(walk, os, VALUE_TEXT("name"), VALUE_STRING);
    walk->depth--;
    return value_is_text(name, "windows");
}

static void walk_pod(pod_walk *walk, rego_value value)
{
    walk->pod_depth = walk->depth;
    rego_value spec = enter(walk, value, VALUE_TEXT("spec"), VALUE_OBJECT);
    if (is_for_windows(walk, spec) && walk->rule->minor_version >= WINDOWS_SPARED_SINCE)
        walk->spared |= CHECK_IS_FOR_LINUX;
    walk->context = value_field(spec, "securityContext");
    follow_rows(walk, SPEC, spec);
    for (size_t i = 0; i < COUNT_OF(container_lists); i++)
        walk_containers(walk, spec, container_lists[i]);
    walk->depth--;
    follow_rows(walk, METADATA, enter(walk, value, VALUE_TEXT("metadata"), VALUE_OBJECT));
    walk->depth--;
}

static void put_late_last(rego_arena *arena, check_findings *findings)
{
    check_findings ordered = {0};
    for (int is_late = 0; is_late <= 1; is_late++)
        VECTOR_EACH(finding, &findings->all)
            if (finding->is_late == is_late)
                VECTOR_PUSH(arena, &ordered.all, *finding);
    *findings = ordered;
}

/* NULL if the kind holds no Pod. As in Kyverno, the group does not matter. */
static const char *find_pod_path(rego_text kind)
{
    if (text_is(kind, "Pod"))
        return "";
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        if (text_is(kind, workload_kinds[i].kind))
            return workload_kinds[i].pod_path;
    return NULL;
}

pod_findings pod_security_find(rego_arena *arena, const pod_security *rule, rego_value object)
{
    rego_value kind = value_field(object, "kind");
    const char *path = find_pod_path(value_text(kind));
    if (!path)
        return (pod_findings){.error = arena_format(arena, "podSecurity needs a Pod or a workload, not %s",
                                                    render_to_text(arena, kind).bytes)};
    pod_walk walk = {.arena = arena,
                     .rule = rule,
                     .spared = rule->is_restricted ? 0 : CHECK_IS_RESTRICTED,
                     .findings.pod_path = path};
    static const field_row template = {.kind = VALUE_OBJECT, .visit = walk_pod};
    if (*path)
        follow(&walk, &template, object, path);
    else
        walk_pod(&walk, object);
    for (size_t id = 0; id < CHECK_COUNT && walk.findings.checks; id++)
        put_late_last(arena, &walk.findings.checks[id]);
    return walk.findings;
}

/* What else the table tells. */

/* As paths_merge(), with `from` placed at a dotted path. */
static rego_paths *merge_at(rego_arena *arena, rego_paths *into, const char *path, const rego_paths *from)
{
    rego_paths *top = paths_add(arena, NULL, path), *end = top;
    while (!end->whole)
        end = end->each ? end->each : end->fields.items[0].paths;
    *end = *from;
    return paths_merge(arena, into, top);
}

static rego_paths *add_row_reads(rego_arena *arena, rego_paths *into, unsigned place)
{
    /* Of a volume's source, which can be large, only its presence and a host's path matter. */
    for (const field_row *row = rows; row != rows + COUNT_OF(rows); row++)
        if (row->flags & place)
            into = paths_add(arena, into, row->visit == allow_volume ? "volumes.*.*.path" : row->path);
    return into;
}

rego_paths *pod_security_add_reads(rego_arena *arena, rego_paths *into)
{
    SCRATCH_ARENA(scratch);
    rego_paths *container = paths_add(scratch, paths_add(scratch, NULL, "name"), "image");
    container = add_row_reads(scratch, container, CONTAINER);
    rego_paths *spec = add_row_reads(scratch, paths_add(scratch, NULL, "os.name"), SPEC);
    for (size_t i = 0; i < COUNT_OF(container_lists); i++)
        spec = merge_at(scratch, spec, container_lists[i], &(rego_paths){.each = container});
    rego_paths *pod = merge_at(scratch, NULL, "spec", spec);
    pod = merge_at(scratch, pod, "metadata", add_row_reads(scratch, NULL, METADATA));
    rego_paths *object = paths_merge(scratch, paths_add(scratch, NULL, "kind"), pod);
    for (size_t i = 0; i < WORKLOAD_KIND_COUNT; i++)
        object = merge_at(scratch, object, workload_kinds[i].pod_path, pod);
    return paths_merge(arena, into, object);
}

/* `list` is NULL for a field of the spec. */
static void add_field(rego_arena *arena, text_vector *fields, const char *list, const char *path)
{
    rego_buffer field = {.arena = arena};
    buffer_format(&field, "spec.%s%s", list ? list : "", list ? "[*]." : "");
    for (rego_text rest = text_of(path); rest.length;) {
        if (text_take_prefix(&rest, TEXT(".*"))) {
            buffer_append_string(&field, "[*]");
        } else {
            buffer_append_byte(&field, *rest.bytes);
            rest = text_slice(rest, 1, rest.length);
        }
    }
    VECTOR_PUSH(arena, fields, buffer_text(&field));
}

static void add_pod_fields(rego_arena *arena, text_vector *fields, const field_row *row)
{
    if (row->visit == allow_annotations)
        VECTOR_PUSH(arena, fields, TEXT(APPARMOR_FIELD));
    else if (row->visit == allow_volume)
        for (const char *const *type = forbidden_volumes; *type; type++)
            add_field(arena, fields, NULL, arena_format(arena, "%s.%s", row->path, *type));
    else if (row->visit == inherit_non_root || row->visit == inherit_seccomp)
        add_field(arena, fields, "containers", row->path);
    else if (row->flags & SPEC)
        add_field(arena, fields, NULL, row->path);
}

text_vector pod_security_fields(rego_arena *arena, const char *control, bool is_restricted, bool has_images)
{
    text_vector fields = {0};
    for (const field_row *row = rows; row != rows + COUNT_OF(rows); row++) {
        const pod_check *check = &pod_checks[row->check];
        if (strcmp(check->control, control) != 0 || (check->flags & CHECK_IS_RESTRICTED && !is_restricted))
            continue;
        if (!has_images)
            add_pod_fields(arena, &fields, row);
        else if (row->flags & CONTAINER)
            for (size_t i = 0; i < COUNT_OF(container_lists); i++)
                add_field(arena, &fields, container_lists[i], row->path);
    }
    return texts_sorted(arena, &fields);
}
