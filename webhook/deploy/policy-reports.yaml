# CRDs for --emit-policy-reports, in a cluster that has none. Where a dashboard or another policy engine has
# installed its own, keep those: these describe only the fields that Portcullis writes, and let any others pass.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: policyreports.wgpolicyk8s.io
    spec:
      group: wgpolicyk8s.io
      scope: Namespaced
      names: {kind: PolicyReport, plural: policyreports, shortNames: [polr]}
      versions: &versions
        - name: v1alpha2
          served: true
          storage: true
          additionalPrinterColumns:
            - {name: Fail, type: integer, jsonPath: .summary.fail}
            - {name: Warn, type: integer, jsonPath: .summary.warn}
            - {name: Error, type: integer, jsonPath: .summary.error}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
          schema:
            openAPIV3Schema:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                summary:
                  type: object
                  description: How many of the results are of each kind.
                  additionalProperties: {type: integer}
                results:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [policy]
                    properties:
                      source: {type: string}
                      policy: {type: string}
                      category: {type: string}
                      result: {type: string, enum: [pass, fail, warn, error, skip]}
                      message: {type: string}
                      scored: {type: boolean}
                      properties: {type: object, additionalProperties: {type: string}}
                      resources: {type: array, items: {type: object, additionalProperties: {type: string}}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: clusterpolicyreports.wgpolicyk8s.io
    spec:
      group: wgpolicyk8s.io
      scope: Cluster
      names: {kind: ClusterPolicyReport, plural: clusterpolicyreports, shortNames: [cpolr]}
      versions: *versions
