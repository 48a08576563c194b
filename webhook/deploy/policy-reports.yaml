# CRDs for --emit-policy-reports, in a cluster that has none; --enable-kyverno creates them itself. Where a dashboard or
# another policy engine has installed its own, keep those: these let the fields that they do not describe pass.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: policyreports.wgpolicyk8s.io
      annotations: {portcullis/revision: "1"}
    spec:
      group: wgpolicyk8s.io
      scope: Namespaced
      names: {kind: PolicyReport, plural: policyreports, shortNames: [polr]}
      versions: &versions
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
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                scope:
                  type: object
                  description: The object that all the results are about, if there is only one.
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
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
      annotations: {portcullis/revision: "1"}
    spec:
      group: wgpolicyk8s.io
      scope: Cluster
      names: {kind: ClusterPolicyReport, plural: clusterpolicyreports, shortNames: [cpolr]}
      versions: *versions
