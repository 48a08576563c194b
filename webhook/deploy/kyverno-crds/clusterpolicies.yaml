apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.kyverno.io
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: kyverno.io
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies, shortNames: [cpol], categories: [kyverno]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: &columns
        - {name: ADMISSION, type: boolean, jsonPath: .spec.admission}
        - {name: BACKGROUND, type: boolean, jsonPath: .spec.background}
        - {name: READY, type: string, jsonPath: '.status.conditions[?(@.type == "Ready")].status'}
        - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: FAILURE POLICY, type: string, priority: 1, jsonPath: .spec.failurePolicy}
        - {name: VALIDATE, type: integer, priority: 1, jsonPath: .status.rulecount.validate}
        - {name: MUTATE, type: integer, priority: 1, jsonPath: .status.rulecount.mutate}
        - {name: GENERATE, type: integer, priority: 1, jsonPath: .status.rulecount.generate}
        - {name: VERIFY IMAGES, type: integer, priority: 1, jsonPath: .status.rulecount.verifyimages}
        - {name: MESSAGE, type: string, jsonPath: '.status.conditions[?(@.type == "Ready")].message'}
      schema: &schema
        openAPIV3Schema:
          description: Rules that validate objects anywhere in the cluster.
          type: object
          required: [spec]
          properties:
            spec:
              # Nothing is pruned: the webhook checks all of it, and must see a field to refuse it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                admission: {type: boolean, default: true, description: Whether requests are reviewed.}
                background: {type: boolean, default: true, description: Whether stored objects are audited.}
                emitWarning: {type: boolean, default: false, description: Whether an Audit rule also warns.}
                validationFailureAction:
                  description: Audit or Enforce, for the rules that do not say.
                  type: string
                  default: Audit
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2beta1
      served: true
      storage: false
      subresources: {status: {}}
      additionalPrinterColumns: *columns
      schema: *schema
