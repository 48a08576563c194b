apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.policies.kyverno.io
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: policies.kyverno.io
  scope: Namespaced
  names: {kind: PolicyException, plural: policyexceptions}
  versions:
    - name: v1
      served: true
      storage: false
      schema: &schema
        openAPIV3Schema:
          description: Spares the requests that meet its conditions from the ValidatingPolicies that it names.
          type: object
          required: [spec]
          properties:
            spec:
              # Nothing is pruned: the webhook checks all of it, and must see a field to refuse it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                reportResult: {type: string, default: skip, description: "What a report shows: skip or pass."}
    - name: v1beta1
      served: true
      storage: true
      schema: *schema
    - name: v1alpha1
      served: true
      storage: false
      deprecated: true
      schema: *schema
