# Rego in the older style that most templates have, which the starter templates do not.
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: sizedcontainers
spec:
  crd:
    spec:
      names:
        kind: SizedContainers
      validation:
        openAPIV3Schema:
          type: object
          properties:
            section: {type: string}
            most: {type: object, additionalProperties: {type: string}}
            trusted: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package sizedcontainers

        violation[{"msg": msg}] {
          container := containers[_]
          not is_trusted(container)
          stated := {name | container.resources[input.parameters.section][name]}
          missing := {name | input.parameters.most[name]} - stated
          count(missing) > 0
          msg := sprintf("%v does not state %v", [container.name, missing])
        }

        violation[{"msg": msg}] {
          container := by_name[name]
          not is_trusted(container)
          most := input.parameters.most[resource]
          thousandths(container.resources[input.parameters.section][resource]) > thousandths(most)
          msg := concat(" ", [name, "asks for too much", lower(resource)])
        }

        violation[{"msg": "a tag is missing"}] {
          input.review.operation != "DELETE"
          parts := split(containers[_].image, "/")
          not contains(parts[count(parts) - 1], ":")
        }

        containers[container] { container := input.review.object.spec.containers[_] }
        containers[container] { container := input.review.object.spec.initContainers[_] }

        by_name[container.name] = container { container := containers[_] }

        is_trusted(container) { startswith(container.image, input.parameters.trusted[_]) }
        is_trusted(container) { object.get(container, ["securityContext", "runAsUser"], 0) == 65532 }

        thousandths(amount) = amount * 1000 { is_number(amount) }
        thousandths(amount) = to_number(amount) * 1000 { regex.match(`^[0-9]+$`, amount) }
        thousandths(amount) = to_number(replace(amount, "m", "")) { endswith(amount, "m") }
        thousandths(amount) = to_number(substring(amount, 0, digits)) * scale(substring(amount, digits, -1)) {
          digits := count(amount) - 2
          digits > 0
        }

        scale("Ki") = 1024000
        scale("Mi") = 1048576000
        scale("Gi") = 1073741824000
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: SizedContainers
metadata:
  name: limits
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    excludedNamespaces: [kube-*]
  parameters:
    section: limits
    most: {cpu: "2", memory: 2Gi}
    trusted: [registry.example.com/system/]
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: SizedContainers
metadata:
  name: requests
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters:
    section: requests
    most: {cpu: 500m, memory: 1Gi}
    trusted: [registry.example.com/system/]
