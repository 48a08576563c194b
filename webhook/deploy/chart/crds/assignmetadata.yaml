apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignmetadata.mutations.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: mutations.gatekeeper.sh
  scope: Cluster
  # The plural has no s, as in Gatekeeper, whose stored objects this CRD must go on serving.
  names: {kind: AssignMetadata, plural: assignmetadata}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &assignmetadata
        openAPIV3Schema:
          description: Adds a label or an annotation to the objects that lack it.
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            spec:
              type: object
              properties:
                match:
                  description: As a constraint's, on the new object as it has been mutated so far.
                  type: object
                  properties:
                    kinds:
                      type: array
                      items: {type: object, properties: {apiGroups: &strings {type: array, items: {type: string}}, kinds: *strings}}
                    scope: {type: string}
                    namespaces: *strings
                    excludedNamespaces: *strings
                    labelSelector: &selector
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels: {type: object, additionalProperties: {type: string}}
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties: {key: {type: string}, operator: {type: string}, values: *strings}
                    namespaceSelector: *selector
                    name: {type: string}
                    source: {type: string, enum: [All, Generated, Original]}
                location: {type: string, description: "The path to write, such as metadata.labels.team."}
                parameters:
                  type: object
                  properties:
                    assign:
                      description: One of value, fromMetadata and externalData.
                      type: object
                      properties:
                        value: {x-kubernetes-preserve-unknown-fields: true}
                        fromMetadata: {type: object, properties: {field: {type: string, description: name or namespace.}}}
                        externalData:
                          type: object
                          properties:
                            provider: {type: string}
                            dataSource: {type: string, enum: [ValueAtLocation, Username], default: ValueAtLocation}
                            failurePolicy: {type: string, enum: [Fail, Ignore, UseDefault], default: Fail}
                            default: {type: string}
            status:
              type: object
              properties:
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *assignmetadata
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *assignmetadata
