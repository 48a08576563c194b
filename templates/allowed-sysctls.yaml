apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: allowedsysctls
  annotations:
    metadata.gatekeeper.sh/title: Allowed sysctls
    description: >-
      Limits a Pod to the kernel settings that cannot affect its neighbours. With no parameters this is a
      Pod Security baseline control.
spec:
  crd:
    spec:
      names:
        kind: AllowedSysctls
      validation:
        openAPIV3Schema:
          type: object
          properties:
            also:
              description: More sysctls to allow.
              type: array
              items:
                type: string
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package allowedsysctls

              violation contains {"msg": msg, "details": {"sysctl": sysctl.name}} if {
                some sysctl in input.review.object.spec.securityContext.sysctls
                not sysctl.name in baseline
                not sysctl.name in object.get(input.parameters, "also", [])
                msg := sprintf("the Pod sets the sysctl %s: remove it from spec.securityContext.sysctls", [sysctl.name])
              }

              baseline := {
                "kernel.shm_rmid_forced",
                "net.ipv4.ip_local_port_range",
                "net.ipv4.ip_local_reserved_ports",
                "net.ipv4.ip_unprivileged_port_start",
                "net.ipv4.ping_group_range",
                "net.ipv4.tcp_fin_timeout",
                "net.ipv4.tcp_keepalive_intvl",
                "net.ipv4.tcp_keepalive_probes",
                "net.ipv4.tcp_keepalive_time",
                "net.ipv4.tcp_rmem",
                "net.ipv4.tcp_syncookies",
                "net.ipv4.tcp_wmem",
              }
