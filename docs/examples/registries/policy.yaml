apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allowed-registries
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  variables:
    # Each ends in a slash, or registry.example.com.evil.test would pass.
    - name: registries
      expression: '["registry.example.com/", "mirror.example.com/"]'
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])
    - name: strangers
      expression: >-
        variables.containers.map(container, container.image)
        .filter(image, !variables.registries.exists(registry, image.startsWith(registry)))
  validations:
    - expression: size(variables.strangers) == 0
      messageExpression: '"not from an allowed registry: " + variables.strangers.join(", ")'
