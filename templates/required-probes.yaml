apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: requiredprobes
  annotations:
    metadata.gatekeeper.sh/title: Required probes
    description: >-
      Requires probes on containers that keep running, sidecars included. Pods that run to completion,
      plain init containers and ephemeral containers need none.
spec:
  crd:
    spec:
      names:
        kind: RequiredProbes
      validation:
        openAPIV3Schema:
          type: object
          properties:
            probes:
              description: The probes to require. Without it they are readinessProbe and livenessProbe.
              type: array
              minItems: 1
              items:
                type: string
                enum: [readinessProbe, livenessProbe, startupProbe]
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package requiredprobes

              violation contains {"msg": msg, "details": {"container": container.name, "probe": probe}} if {
                not runs_to_completion
                some container in containers
                some probe in object.get(input.parameters, "probes", ["readinessProbe", "livenessProbe"])
                not has_probe(container, probe)
                msg := sprintf("container %q has no %s: add one with httpGet, tcpSocket, grpc or exec", [container.name, probe])
              }

              runs_to_completion if input.review.object.spec.restartPolicy in {"Never", "OnFailure"}

              has_probe(container, probe) if {
                some handler in ["httpGet", "tcpSocket", "grpc", "exec"]
                is_object(container[probe][handler])
              }

              containers contains container if some container in input.review.object.spec.containers

              containers contains container if {
                some container in input.review.object.spec.initContainers
                container.restartPolicy == "Always"
              }
