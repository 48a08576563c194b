apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: providers.externaldata.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: externaldata.gatekeeper.sh
  scope: Cluster
  names: {kind: Provider, plural: providers}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &providers
        openAPIV3Schema:
          description: A server that answers the questions of templates and mutators.
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            spec:
              type: object
              properties:
                url: {type: string, description: Where to POST the keys. It must be HTTPS.}
                caBundle: {type: string, description: "The only authorities to trust, as PEM in base64."}
                timeout: {type: integer, description: The most seconds that a call may take. By default 10.}
            status:
              type: object
              properties:
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *providers
