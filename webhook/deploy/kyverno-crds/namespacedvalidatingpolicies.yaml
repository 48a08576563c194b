apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedvalidatingpolicies.policies.kyverno.io
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names:
    kind: NamespacedValidatingPolicy
    plural: namespacedvalidatingpolicies
    shortNames: [nvpol]
    categories: [kyverno]
  versions:
    - name: v1
      served: true
      storage: false
      subresources: {status: {}}
      selectableFields: [{jsonPath: .spec.evaluation.mode}]
      additionalPrinterColumns: &columns
        - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: READY, type: string, jsonPath: .status.conditionStatus.ready}
      schema: &schema
        openAPIV3Schema:
          description: Validations in CEL, for the objects of its own namespace.
          type: object
          required: [spec]
          properties:
            spec:
              # Nothing is pruned: the webhook checks all of it, and must see a field to refuse it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                evaluation:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    mode: {type: string, description: What it reviews. Only Kubernetes is enforced.}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      selectableFields: [{jsonPath: .spec.evaluation.mode}]
      additionalPrinterColumns: *columns
      schema: *schema
