apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: confinedcontainers
spec:
  crd:
    spec:
      names:
        kind: ConfinedContainers
      validation:
        openAPIV3Schema:
          type: object
          properties:
            trusted: {type: array, items: {type: string}}
            labels: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: K8sNativeValidation
          source:
            variables:
              - name: main
                expression: "has(variables.anyObject.spec.containers) ? variables.anyObject.spec.containers : []"
              - name: first
                expression: "has(variables.anyObject.spec.initContainers) ? variables.anyObject.spec.initContainers : []"
              - name: isChange
                expression: has(request.operation) && request.operation == "UPDATE"
              - name: trustedImages
                expression: >-
                  (variables.main + variables.first).filter(each,
                    variables.params.trusted.exists(start, each.image.startsWith(start))).map(each, each.image)
              - name: loose
                expression: >-
                  (variables.main + variables.first).filter(each, !(each.image in variables.trustedImages) &&
                    has(each.securityContext) && has(each.securityContext.privileged) &&
                    each.securityContext.privileged).map(each, each.name + " is privileged")
              - name: profiles
                expression: >-
                  variables.main.map(each, {"name": each.name, "type": has(each.securityContext.seccompProfile) ?
                    each.securityContext.seccompProfile.type :
                    variables.anyObject.spec.?securityContext.?seccompProfile.?type.orValue("")})
            validations:
              - expression: variables.isChange || size(variables.loose) == 0
                messageExpression: variables.loose.join(", ")
              - expression: variables.profiles.all(each, each.type in ["RuntimeDefault", "Localhost"])
              - expression: variables.params.labels.all(name, name in variables.anyObject.metadata.labels)
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ConfinedContainers
metadata:
  name: teams
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters: {trusted: [], labels: [team]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ConfinedContainers
metadata:
  name: applications
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters: {trusted: [docker.io/library/], labels: [app]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: modest
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: "!has(object.spec.hostPID) || object.spec.hostPID == false"
    - expression: object.spec.securityContext.runAsUser >= 1000 && object.metadata.labels["team"].matches("^[a-z]+$")
    - expression: >-
        object.spec.containers.all(each, quantity(each.resources.limits.memory).isLessThan(quantity("4Gi")) &&
          (!has(each.ports) || !each.ports.exists(port, has(port.hostPort))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: modest
spec:
  policyName: modest
  validationActions: [Deny]
