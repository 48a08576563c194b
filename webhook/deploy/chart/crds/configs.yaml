apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configs.config.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: config.gatekeeper.sh
  scope: Namespaced
  names: {kind: Config, plural: configs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: Settings for all policies. It must be named config.
          type: object
          properties:
            spec:
              type: object
              properties:
                match:
                  description: Namespaces that some of webhook, audit and sync, or *, pass over.
                  type: array
                  items:
                    type: object
                    properties:
                      excludedNamespaces: {type: array, items: {type: string, pattern: '^\*?[-:a-z0-9]*\*?$'}}
                      processes: {type: array, items: {type: string}}
                sync:
                  type: object
                  properties:
                    syncOnly:
                      description: Kinds to keep in data.inventory, besides those that policies name.
                      type: array
                      items:
                        type: object
                        properties: {group: {type: string}, version: {type: string}, kind: {type: string}}
                validation: &unused
                  description: Kept for Gatekeeper. Portcullis does not read it.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                readiness: *unused
            status:
              type: object
              properties:
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
