apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: noprobehosts
  annotations:
    metadata.gatekeeper.sh/title: No probe hosts
    description: >-
      Refuses probes and lifecycle hooks that name a host, since the kubelet would call it from the node.
      This is a Pod Security baseline control.
spec:
  crd:
    spec:
      names:
        kind: NoProbeHosts
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package noprobehosts

              violation contains {"msg": msg, "details": {"container": container.name, "host": host}} if {
                some container in containers
                some field, action in actions(container)
                some handler in ["httpGet", "tcpSocket"]
                host := action[handler].host
                not host in {"", null}
                msg := sprintf("container %q has the kubelet call %v: remove %s.%s.host", [container.name, host, field, handler])
              }

              actions(container) := {
                "livenessProbe": object.get(container, "livenessProbe", {}),
                "readinessProbe": object.get(container, "readinessProbe", {}),
                "startupProbe": object.get(container, "startupProbe", {}),
                "lifecycle.postStart": object.get(container, ["lifecycle", "postStart"], {}),
                "lifecycle.preStop": object.get(container, ["lifecycle", "preStop"], {}),
              }

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
