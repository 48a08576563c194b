apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.kyverno.io
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: kyverno.io
  scope: Namespaced
  names: {kind: PolicyException, plural: policyexceptions, shortNames: [polex], categories: [kyverno]}
  versions:
    - name: v2
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          description: Spares the objects that it matches from rules of a ClusterPolicy or a Policy.
          type: object
          required: [spec]
          properties:
            spec:
              # Nothing is pruned: the webhook checks all of it, and must see a field to refuse it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
    - name: v2beta1
      served: true
      storage: false
      deprecated: true
      schema: *schema
