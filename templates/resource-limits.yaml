apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: resourcelimits
  annotations:
    metadata.gatekeeper.sh/title: Resource limits
    description: >-
      Requires CPU and memory limits on containers and init containers, and can cap them. A limit on the
      whole Pod stands in for a container's own. Kubernetes allows no limits on ephemeral containers.
spec:
  crd:
    spec:
      names:
        kind: ResourceLimits
      validation:
        openAPIV3Schema:
          type: object
          properties:
            resources:
              description: The resources that need a limit. Without it they are cpu and memory.
              type: array
              minItems: 1
              items:
                type: string
            maximum:
              description: The highest limit for each resource, such as 500m for cpu or 2Gi for memory.
              type: object
              additionalProperties:
                x-kubernetes-int-or-string: true
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package resourcelimits

              violation contains {"msg": msg, "details": {"container": container.name, "resource": resource}} if {
                some container in containers
                some resource in object.get(input.parameters, "resources", ["cpu", "memory"])
                not is_limited(container, resource)
                msg := sprintf("container %q has no %s limit: set resources.limits.%s", [container.name, resource, resource])
              }

              # The details hold the limit, so raising one that is already too high is a new violation.
              violation contains {"msg": msg, "details": details} if {
                some container in containers
                some resource, maximum in input.parameters.maximum
                value := limit(container, resource)
                not is_within(value, maximum)
                details := {"container": container.name, "resource": resource, "limit": value}
                msg := sprintf("container %q has a %s limit of %v: lower it to %v or less", [
                  container.name, resource, value, maximum,
                ])
              }

              limit(container, resource) := value if {
                value := container.resources.limits[resource]
              } else := input.review.object.spec.resources.limits[resource]

              # To the kubelet, a limit of zero is no limit.
              is_limited(container, resource) if quantity(limit(container, resource)) > 0

              is_within(value, maximum) if quantity(value) <= quantity(maximum)

              quantity(value) := value if {
                is_number(value)
              } else := units.parse(value)

              containers contains container if {
                some field in ["containers", "initContainers"]
                some container in input.review.object.spec[field]
              }
