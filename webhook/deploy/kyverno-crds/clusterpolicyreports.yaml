apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicyreports.wgpolicyk8s.io
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: wgpolicyk8s.io
  scope: Cluster
  names: {kind: ClusterPolicyReport, plural: clusterpolicyreports, shortNames: [cpolr]}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Kind, type: string, jsonPath: .scope.kind}
        - {name: Name, type: string, jsonPath: .scope.name}
        - {name: Pass, type: integer, jsonPath: .summary.pass}
        - {name: Fail, type: integer, jsonPath: .summary.fail}
        - {name: Warn, type: integer, jsonPath: .summary.warn}
        - {name: Error, type: integer, jsonPath: .summary.error}
        - {name: Skip, type: integer, jsonPath: .summary.skip}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What policies made of objects outside any namespace.
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            scope:
              description: The object that all the results are about.
              type: object
              x-kubernetes-map-type: atomic
              additionalProperties: {type: string}
            summary:
              description: How many of the results are of each kind.
              type: object
              additionalProperties: {type: integer}
            results:
              type: array
              items: {type: object, x-kubernetes-preserve-unknown-fields: true}
