apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: runasnonroot
  annotations:
    metadata.gatekeeper.sh/title: Run as non-root
    description: >-
      Requires every container to set runAsNonRoot or a runAsUser above 0. A container's own setting
      overrides the Pod's.
spec:
  crd:
    spec:
      names:
        kind: RunAsNonRoot
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package runasnonroot

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some container in containers
                setting(container, "runAsUser") == 0
                msg := sprintf("container %q runs as root: set securityContext.runAsUser above 0", [container.name])
              }

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some container in containers
                not is_number(setting(container, "runAsUser"))
                setting(container, "runAsNonRoot") != true
                msg := sprintf("container %q may run as root: set securityContext.runAsNonRoot to true", [container.name])
              }

              setting(container, name) := value if {
                value := container.securityContext[name]
                value != null
              } else := object.get(input.review.object.spec, ["securityContext", name], null)

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
