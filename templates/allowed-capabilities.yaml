apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: allowedcapabilities
  annotations:
    metadata.gatekeeper.sh/title: Allowed capabilities
    description: >-
      Limits the Linux capabilities that containers add. With no parameters this is a Pod Security
      baseline control.
spec:
  crd:
    spec:
      names:
        kind: AllowedCapabilities
      validation:
        openAPIV3Schema:
          type: object
          properties:
            capabilities:
              description: Those that may be added, without CAP_. Without it they are the baseline's thirteen.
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
              package allowedcapabilities

              violation contains {"msg": msg, "details": {"container": container.name, "capability": capability}} if {
                some container in containers
                some capability in container.securityContext.capabilities.add
                not capability in object.get(input.parameters, "capabilities", baseline)
                msg := sprintf("container %q adds the capability %v: remove it from securityContext.capabilities.add", [
                  container.name, capability,
                ])
              }

              baseline := [
                "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
                "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
              ]

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
