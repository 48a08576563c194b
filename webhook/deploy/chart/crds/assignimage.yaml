apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assignimage.mutations.gatekeeper.sh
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
  names: {kind: AssignImage, plural: assignimage}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: Replaces parts of a container image's reference.
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            spec:
              type: object
              properties:
                applyTo:
                  description: The types that it applies to, with no wildcards.
                  type: array
                  items:
                    type: object
                    properties:
                      groups: &strings {type: array, items: {type: string}}
                      versions: *strings
                      kinds: *strings
                      operations: {type: array, items: {type: string, enum: [CREATE, UPDATE, "*"]}}
                match:
                  description: As a constraint's, on the new object as it has been mutated so far.
                  type: object
                  properties:
                    kinds:
                      type: array
                      items: {type: object, properties: {apiGroups: *strings, kinds: *strings}}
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
                location: {type: string, description: "The path to write, such as spec.containers[name: *].image."}
                parameters:
                  type: object
                  properties:
                    assignDomain: {type: string}
                    assignPath: {type: string}
                    assignTag: {type: string, description: "It starts with : or @, and replaces both the tag and the digest."}
                    pathTests:
                      description: It writes only where these prefixes of the location exist, or do not.
                      type: array
                      items:
                        type: object
                        properties:
                          subPath: {type: string}
                          condition: {type: string, enum: [MustExist, MustNotExist]}
            status:
              type: object
              properties:
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
