apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: noprivilegedcontainers
  annotations:
    metadata.gatekeeper.sh/title: No privileged containers
    description: >-
      Refuses privileged containers, Windows HostProcess containers and an unmasked /proc. These are three
      of the Pod Security baseline controls.
spec:
  crd:
    spec:
      names:
        kind: NoPrivilegedContainers
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package noprivilegedcontainers

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some container in containers
                container.securityContext.privileged == true
                msg := sprintf("container %q is privileged: remove securityContext.privileged", [container.name])
              }

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some container in containers
                container.securityContext.windowsOptions.hostProcess == true
                msg := sprintf("container %q runs on the host: remove securityContext.windowsOptions.hostProcess", [container.name])
              }

              violation contains {"msg": "the Pod runs on the host: remove spec.securityContext.windowsOptions.hostProcess"} if {
                input.review.object.spec.securityContext.windowsOptions.hostProcess == true
              }

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some container in containers
                mount := container.securityContext.procMount
                not mount in {"Default", null}
                msg := sprintf("container %q unmasks /proc: remove securityContext.procMount", [container.name])
              }

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
