#include "engine/policy/subresource.h"

#define CERTIFICATES "certificates.k8s.io"

enum { USUAL = SUBRESOURCE_USUAL, OWN = SUBRESOURCE_OWN_KIND, NEVER_SENT = SUBRESOURCE_NEVER_SENT };

const known_subresource known_subresources[] = {
    {CERTIFICATES, "certificatesigningrequests", "approval", CERTIFICATES, "CertificateSigningRequest",
     OPERATION_UPDATE, OWN},
    {"", "pods", "attach", "", "PodAttachOptions", OPERATION_CONNECT, USUAL},
    {"", "pods", "binding", "", "Binding", OPERATION_CREATE, USUAL},
    {"", "pods", "ephemeralcontainers", "", "Pod", OPERATION_UPDATE, USUAL | OWN},
    {"", "pods", "eviction", "policy", "Eviction", OPERATION_CREATE, USUAL},
    {"", "pods", "exec", "", "PodExecOptions", OPERATION_CONNECT, USUAL},
    {"", "namespaces", "finalize", "", "Namespace", OPERATION_UPDATE, OWN},
    {"", "pods", "log", "", "PodLogOptions", OPERATION_CONNECT, USUAL | NEVER_SENT},
    {"", "pods", "portforward", "", "PodPortForwardOptions", OPERATION_CONNECT, USUAL},
    {"", "nodes", "proxy", "", "NodeProxyOptions", OPERATION_CONNECT, USUAL},
    {"", "pods", "proxy", "", "PodProxyOptions", OPERATION_CONNECT, USUAL},
    {"", "services", "proxy", "", "ServiceProxyOptions", OPERATION_CONNECT, USUAL},
    {"", "pods", "resize", "", "Pod", OPERATION_UPDATE, USUAL | OWN},
    {"*", "*", "scale", "autoscaling", "Scale", OPERATION_UPDATE, USUAL},
    {"", "services", "status", "", "Service", OPERATION_UPDATE, USUAL | OWN},
    {"*", "*", "status", "*", "*", OPERATION_UPDATE, OWN},
    {"", "serviceaccounts", "token", "authentication.k8s.io", "TokenRequest", OPERATION_CREATE, 0},
    {0},
};

const known_subresource *subresource_find(rego_text group, rego_text resource, rego_text name)
{
    const known_subresource *found = NULL;
    SUBRESOURCE_EACH(row) {
        if (!text_is(name, row->name))
            continue;
        if (text_is(group, row->group) && text_is(resource, row->resource))
            return row;
        found = row;
    }
    return found;
}
