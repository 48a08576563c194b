/* Where Gatekeeper's Pods run and listen, which a cluster's network and nodes may be set up for. */
#include "engine/migrate/migrate_private.h"
#include "rego/library/ascii.h"

enum { FIRST_UNPRIVILEGED_PORT = 1024 };

typedef struct {
    const char *flag, *field;
    int64_t preset, chart_preset;
} port_row;

static const port_row ports[] = {{"port", "port", 443, 8443},
                                 {"health-addr", "healthPort", 9090, 9090},
                                 {"prometheus-port", "metricsPort", 8888, 8888}};

typedef VECTOR(int64_t) port_vector;

/* 0 if it has none. */
static int64_t port_of(const former_process *process, const port_row *row)
{
    const given_flag *flag = arguments_find(process, row->flag);
    if (!flag)
        return row->preset;
    size_t colon = ascii_find_last(flag->value, ':');
    int64_t port;
    rego_text digits = text_slice(flag->value, colon == TEXT_NOT_FOUND ? 0 : colon + 1, flag->value.length);
    return ascii_to_integer(digits, &port) && port > 0 && port <= UINT16_MAX ? port : 0;
}

static bool is_taken(const port_vector *taken, int64_t port)
{
    VECTOR_EACH(each, taken)
        if (*each == port)
            return true;
    return false;
}

static bool is_on_host_network(const former_process *process)
{
    return value_is_true(value_at(process->deployment, "spec.template.spec.hostNetwork"));
}

/* `taken` holds the ports that are in use on the nodes, or in the Pod. */
static void carry_port(migration *move, const former_process *process, const char *side, const port_row *row,
                       port_vector *taken)
{
    int64_t theirs = port_of(process, row),
            ours = theirs < FIRST_UNPRIVILEGED_PORT ? row->chart_preset : theirs;
    while (is_taken(taken, ours))
        ours = ours < UINT16_MAX ? ours + 1 : row->chart_preset;
    VECTOR_PUSH(move->arena, taken, ours);
    const char *path = arena_format(move->arena, "%s.%s", side, row->field);
    if (ours != row->chart_preset)
        migration_set(move, path, value_integer(ours));
    if (ours != theirs)
        migration_say(move, FATE_DIFFERS, arena_format(move->arena, "the port %lld", (long long)theirs),
                      "%s is %lld, since %s: let your firewall admit it", path, (long long)ours,
                      theirs < FIRST_UNPRIVILEGED_PORT
                          ? "Portcullis has no privileges"
                          : "both engines are on the nodes' network for a while");
}

static void carry_field(migration *move, const former_process *process, const char *side, const char *field)
{
    rego_value value = value_field(value_at(process->deployment, "spec.template.spec"), field);
    selector_carry(move, arena_format(move->arena, "%s of %s", field, process->title),
                   arena_format(move->arena, "%s.%s", side, field), value);
}

static void report_rest(migration *move, const former_process *process)
{
    rego_value pod = value_at(process->deployment, "spec.template.spec");
    text_vector left = {0};
    VECTOR_PUSH(move->arena, &left, TEXT("resources"));
    if (value_is_defined(value_at(pod, "affinity.nodeAffinity")))
        VECTOR_PUSH(move->arena, &left, TEXT("node affinity"));
    if (value_count(value_field(pod, "containers")) > 1 || value_count(value_field(pod, "initContainers")))
        VECTOR_PUSH(move->arena, &left, TEXT("further containers"));
    migration_say(move, left.count > 1 ? FATE_DIFFERS : FATE_IRRELEVANT, process->title,
                  "the chart's own take the place of its %s", name_some(move->arena, &left));
}

static void carry_process(migration *move, const former_process *process, const char *side,
                          port_vector *on_nodes)
{
    port_vector in_pod = {0};
    bool is_audit = !strcmp(side, "audit");
    /* An audit that shares the webhook's Deployment has no need of the nodes' network itself. */
    bool is_on_nodes = is_on_host_network(process) && !(is_audit && (process->duties & DOES_ADMISSION));
    for (size_t i = is_audit; i < COUNT_OF(ports); i++)
        carry_port(move, process, side, &ports[i], is_on_nodes ? on_nodes : &in_pod);
    if (is_on_nodes)
        carry_field(move, process, side, "hostNetwork");
    carry_field(move, process, side, "nodeSelector");
    carry_field(move, process, side, "tolerations");
    if (!is_audit)
        selector_carry(move, arena_format(move->arena, "replicas of %s", process->title), "webhook.replicas",
                       value_at(process->deployment, "spec.replicas"));
}

void placement_carry(migration *move)
{
    port_vector on_nodes = {0};
    VECTOR_EACH(process, &move->processes) {
        for (size_t i = 0; i < COUNT_OF(ports) && is_on_host_network(process); i++)
            VECTOR_PUSH(move->arena, &on_nodes, port_of(process, &ports[i]));
        report_rest(move, process);
    }
    const former_process *serving = survey_process_for(move, DOES_ADMISSION | DOES_MUTATION),
                         *auditing = survey_process_for(move, DOES_AUDIT);
    if (serving)
        carry_process(move, serving, "webhook", &on_nodes);
    if (auditing)
        carry_process(move, auditing, "audit", &on_nodes);
}
