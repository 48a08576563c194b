apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: expansiontemplate.expansion.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: expansion.gatekeeper.sh
  scope: Cluster
  # The plural has no s, as in Gatekeeper, whose stored objects this CRD must go on serving.
  names: {kind: ExpansionTemplate, plural: expansiontemplate}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &schema
        openAPIV3Schema:
          description: Has an object that another implies, such as a Deployment's Pod, reviewed along with it.
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            spec:
              type: object
              properties:
                applyTo:
                  type: array
                  items:
                    type: object
                    properties:
                      groups: {type: array, items: {type: string}}
                      versions: {type: array, items: {type: string}}
                      kinds: {type: array, items: {type: string}}
                templateSource: {type: string, description: "Where the implied object is, such as spec.template."}
                generatedGVK:
                  type: object
                  properties: {group: {type: string}, version: {type: string}, kind: {type: string}}
                enforcementAction: {type: string, description: Replaces each constraint's for the implied object.}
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
      schema: *schema
