apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nohostports
  annotations:
    metadata.gatekeeper.sh/title: No host ports
    description: >-
      Refuses containers that open a port on the node. With no parameters this is a Pod Security baseline
      control.
spec:
  crd:
    spec:
      names:
        kind: NoHostPorts
      validation:
        openAPIV3Schema:
          type: object
          properties:
            except:
              description: Ranges of ports that may be opened, both ends included.
              type: array
              items:
                type: object
                required: [from, to]
                properties:
                  from:
                    type: integer
                  to:
                    type: integer
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nohostports

              violation contains {"msg": msg, "details": {"container": container.name, "port": port.hostPort}} if {
                some container in containers
                some port in container.ports
                port.hostPort > 0
                not excepted(port.hostPort)
                msg := sprintf("container %q opens port %v on the node: remove hostPort and use a Service", [
                  container.name, port.hostPort,
                ])
              }

              excepted(port) if {
                some range in input.parameters.except
                range.from <= port
                port <= range.to
              }

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
