apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exemptions.portcullis.internal
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: portcullis.internal
  scope: Cluster
  names: {kind: Exemption, plural: exemptions}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Owner, type: string, jsonPath: .spec.owner}
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Violations, type: integer, jsonPath: .status.totalViolations}
        - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Lets some objects violate some policies until a set time.
          type: object
          required: [spec]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            # Unknown fields and nulls are kept, and then refused: dropping one would widen the exemption.
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [policies, match, owner, reason, expires]
              properties:
                policies:
                  description: The constraints and Kyverno policies that may be violated.
                  type: array
                  minItems: 1
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [kind, name]
                    properties:
                      kind: {type: string}
                      name: {type: string}
                      namespace: {type: string, description: Of a Policy or a NamespacedValidatingPolicy.}
                      rule: {type: string, nullable: true, description: "Only this rule, and its autogen forms."}
                match:
                  description: Which objects, in a constraint's fields. It must not be empty.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                users:
                  description: Only requests by these. Each may start or end with a star.
                  type: array
                  nullable: true
                  items: {type: string}
                owner: {type: string, minLength: 1, description: Who answers for it.}
                reason: {type: string, minLength: 1, description: Why it is needed.}
                expires: {type: string, format: date-time, description: When it ends.}
            status:
              type: object
              properties:
                state: {type: string, description: "Active, Expired, NoPolicy or Invalid."}
                totalViolations: {type: integer, description: The violations that it covers among the objects that exist.}
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
