apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: constrainttemplates.templates.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: templates.gatekeeper.sh
  scope: Cluster
  names: {kind: ConstraintTemplate, plural: constrainttemplates}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: A policy's Rego, and the kind and parameters of the constraints that use it.
          type: object
          properties:
            spec:
              type: object
              properties:
                crd:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        names: &names
                          type: object
                          properties:
                            kind: {type: string, description: "In lower case, it is the template's name."}
                            shortNames: {type: array, items: {type: string}}
                        validation:
                          type: object
                          default: {legacySchema: false}
                          properties:
                            legacySchema: {type: boolean, default: false}
                            openAPIV3Schema: &parameters
                              description: The schema of a constraint's spec.parameters.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                targets: &targets
                  type: array
                  items:
                    type: object
                    properties:
                      target: {type: string, description: Always admission.k8s.gatekeeper.sh.}
                      rego: {type: string, description: Rego v0 that defines `violation`.}
                      libs: {type: array, items: {type: string}}
                      code:
                        description: The policy by engine. Portcullis runs the entry for Rego.
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [engine]
                        items:
                          type: object
                          required: [engine, source]
                          properties:
                            engine: {type: string}
                            source: {x-kubernetes-preserve-unknown-fields: true}
                      operations:
                        description: The admission requests that it reviews. By default CREATE and UPDATE.
                        type: array
                        items: {type: string, enum: ["*", CREATE, UPDATE, DELETE, CONNECT]}
            status: &status
              type: object
              properties:
                created: {type: boolean, description: "It loads, and its constraints can be applied."}
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1beta1
      served: true
      storage: false
      subresources: {status: {}}
      schema: &legacy
        openAPIV3Schema:
          description: As v1, except that the schema of the parameters need not be structural.
          type: object
          properties:
            spec:
              type: object
              properties:
                crd:
                  type: object
                  properties:
                    spec:
                      type: object
                      properties:
                        names: *names
                        validation:
                          type: object
                          default: {legacySchema: true}
                          properties:
                            legacySchema: {type: boolean, default: true}
                            openAPIV3Schema: *parameters
                targets: *targets
            status: *status
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *legacy
