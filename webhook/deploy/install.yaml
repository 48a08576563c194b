# Made from the chart by webhook/deploy/make-install. See docs/guides/cluster.md.
apiVersion: v1
kind: Namespace
metadata:
  name: portcullis-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: assign.mutations.gatekeeper.sh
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
  names: {kind: Assign, plural: assign}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &assign
        openAPIV3Schema:
          description: Sets a field of the objects that it matches.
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
                location: {type: string, description: "The path to write, such as spec.containers[name: *].imagePullPolicy."}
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
    - name: v1beta1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *assign
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *assign
---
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
---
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.connection.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: connection.gatekeeper.sh
  scope: Namespaced
  names: {kind: Connection, plural: connections}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: Where the audit exports violations, under --enable-violation-export.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [driver, config]
              # No rules in CEL: those would also refuse the status of an invalid Connection that is already stored.
              properties:
                driver: {description: Portcullis has no dapr driver., type: string, enum: [disk]}
                config:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [path, maxAuditResults]
                  properties:
                    path:
                      description: An absolute path with no .. in it. The files go in its folder --audit-channel.
                      type: string
                      maxLength: 4095
                      pattern: '^/(\.?[^.])*\.?$'
                    maxAuditResults:
                      description: How many passes' files to keep.
                      type: integer
                      minimum: 1
                      maximum: 5
                    closedConnectionTTL:
                      description: From 1m to 10m. Kept for Gatekeeper; it has no effect.
                      type: string
                      format: duration
            status:
              type: object
              properties:
                byPod:
                  description: What the replica that audits made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exemptions.portcullis.internal
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: portcullis.internal
  scope: Cluster
  names: {kind: Exemption, plural: exemptions}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Owner, type: string, jsonPath: .spec.owner}
        - {name: Expires, type: string, jsonPath: .spec.expires}
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Violations, type: integer, jsonPath: .status.totalViolations}
        - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Lets some objects violate some policies until a set time.
          type: object
          required: [spec]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            # Unknown fields and nulls are kept, and then refused: dropping one would widen the exemption.
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [policies, match, owner, reason, expires]
              properties:
                policies:
                  description: The constraints and Kyverno policies that may be violated.
                  type: array
                  minItems: 1
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [kind, name]
                    properties:
                      kind: {type: string}
                      name: {type: string}
                      namespace: {type: string, description: Of a Policy or a NamespacedValidatingPolicy.}
                      rule: {type: string, nullable: true, description: "Only this rule, and its autogen forms."}
                match:
                  description: Which objects, in a constraint's fields. It must not be empty.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                users:
                  description: Only requests by these. Each may start or end with a star.
                  type: array
                  nullable: true
                  items: {type: string}
                owner: {type: string, minLength: 1, description: Who answers for it.}
                reason: {type: string, minLength: 1, description: Why it is needed.}
                expires: {type: string, format: date-time, description: When it ends.}
            status:
              type: object
              properties:
                state: {type: string, description: "Active, Expired, NoPolicy or Invalid."}
                totalViolations: {type: integer, description: The violations that it covers among the objects that exist.}
                byPod:
                  description: What each replica made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modifyset.mutations.gatekeeper.sh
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
  names: {kind: ModifySet, plural: modifyset}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &modifyset
        openAPIV3Schema:
          description: Adds values to a list, or takes them out of it.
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
                location: {type: string, description: "The path to write, such as spec.containers[name: *].args."}
                parameters:
                  type: object
                  properties:
                    operation: {type: string, enum: [merge, prune], default: merge}
                    values: {type: object, x-kubernetes-preserve-unknown-fields: true, description: The values are its fromList.}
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
    - name: v1beta1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *modifyset
    - name: v1alpha1
      served: true
      storage: false
      subresources: {status: {}}
      schema: *modifyset
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: syncsets.syncset.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: syncset.gatekeeper.sh
  scope: Cluster
  names: {kind: SyncSet, plural: syncsets}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Kinds to keep in data.inventory, besides those that policies name.
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 63}}}
            spec:
              type: object
              properties:
                gvks:
                  type: array
                  items:
                    type: object
                    properties: {group: {type: string}, version: {type: string}, kind: {type: string}}
---
# GKE admits Pods of a system priority class only where a quota provides for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: portcullis-critical-pods
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
spec:
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: ["system-cluster-critical"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: portcullis-webhook
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/component: webhook
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portcullis
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: portcullis-audit
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
---
# The leader fills this in.
apiVersion: v1
kind: Secret
metadata:
  name: portcullis-webhook-server-cert
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups:
      - config.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - portcullis.internal
      - syncset.gatekeeper.sh
      - templates.gatekeeper.sh
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups:
      - config.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - portcullis.internal
      - templates.gatekeeper.sh
    resources: ["*/status"]
    verbs: [patch]
  # RBAC cannot pick out the constraints' CRDs by group. None is ever deleted, but under
  # OwnerReferencesPermissionEnforcement only someone who may delete one may adopt it.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch, patch]
  # It is never deleted either, but it is given an owner.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch, patch, delete]
  # All are audited. Only those that a template or a constraint asks for are written, and RBAC cannot pick those out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections]
    verbs: [list, watch]
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-audit
  labels:
    app.kubernetes.io/name: portcullis
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups:
      - config.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - portcullis.internal
      - syncset.gatekeeper.sh
      - templates.gatekeeper.sh
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups:
      - config.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - portcullis.internal
      - templates.gatekeeper.sh
    resources: ["*/status"]
    verbs: [patch]
  # RBAC cannot pick out the constraints' CRDs by group. None is ever deleted, but under
  # OwnerReferencesPermissionEnforcement only someone who may delete one may adopt it.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch]
  # It is never deleted either, but it is given an owner.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch]
  # All are audited. Only those that a template or a constraint asks for are written, and RBAC cannot pick those out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections]
    verbs: [list, watch]
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections/status]
    verbs: [patch]
---
# Kubernetes adds this to its `view` role, and so to `edit` and `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-read-reports
  labels:
    app.kubernetes.io/name: portcullis
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports]
    verbs: [get, list, watch]
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [get, list, watch]
---
# What `portcullis test --cluster` and `explain --cluster` read. A constraint's status names violators in every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-read-policies
  labels:
    app.kubernetes.io/name: portcullis
rules:
  - apiGroups:
      - config.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - mutations.gatekeeper.sh
      - portcullis.internal
      - syncset.gatekeeper.sh
      - templates.gatekeeper.sh
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io, policies.kyverno.io]
    resources: [clusterpolicies, policies, validatingpolicies, namespacedvalidatingpolicies, policyexceptions]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: "portcullis-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portcullis-audit
  labels:
    app.kubernetes.io/name: portcullis
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis-audit}
subjects:
  - {kind: ServiceAccount, name: portcullis-audit, namespace: "portcullis-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portcullis
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # RBAC cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [portcullis-webhook-server-cert]
    verbs: [get, list, watch, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [portcullis-webhook, portcullis-audit]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: portcullis-audit
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [portcullis-audit]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portcullis
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: "portcullis-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: portcullis-audit
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis-audit}
subjects:
  - {kind: ServiceAccount, name: portcullis-audit, namespace: "portcullis-system"}
---
apiVersion: v1
kind: Service
metadata:
  name: portcullis-webhook
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
spec:
  selector:
    app.kubernetes.io/name: portcullis
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: admission}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portcullis-audit
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/component: audit
  template:
    metadata:
      labels:
        app.kubernetes.io/component: audit
        app.kubernetes.io/name: portcullis
    spec:
      serviceAccountName: portcullis-audit
      priorityClassName: "system-cluster-critical"
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/component: audit
              app.kubernetes.io/name: portcullis
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: portcullis
          image: "registry.example.com/portcullis:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - "--operation=audit"
            - "--operation=mutation-status"
            - "--health-addr=:9090"
            - "--prometheus-port=8888"
            - "--log-level=INFO"
            - "--external-data-provider-response-cache-ttl=3m"
            - "--shutdown-delay=0"
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: health, containerPort: 9090}
            - {name: metrics, containerPort: 8888}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portcullis-webhook
  namespace: "portcullis-system"
  labels:
    app.kubernetes.io/name: portcullis
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: portcullis
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: portcullis
    spec:
      serviceAccountName: portcullis
      priorityClassName: "system-cluster-critical"
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/component: webhook
              app.kubernetes.io/name: portcullis
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: portcullis
          image: "registry.example.com/portcullis:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - "--operation=webhook"
            - "--operation=mutation-webhook"
            - "--health-addr=:9090"
            - "--prometheus-port=8888"
            - "--log-level=INFO"
            - "--external-data-provider-response-cache-ttl=3m"
            - "--port=8443"
            - "--failure-policy=Fail"
            - "--webhook-timeout=10s"
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: admission, containerPort: 8443}
            - {name: health, containerPort: 9090}
            - {name: metrics, containerPort: 8888}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
---
# Likewise from the mutators. It gets its authorities from the one above, and goes when that does.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
  annotations:
    admissions.enforcer/disabled: "true"
---
# The leader fills in the webhooks, from the constraints. It may not create this object, so deleting it turns
# admission off until it is applied again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: portcullis
  labels:
    app.kubernetes.io/name: portcullis
  annotations:
    admissions.enforcer/disabled: "true"
---
# Deleting one of the CRDs deletes every policy of its kind. The finalizers keep these guards in force after
# `kubectl delete -f`, so that running it twice loses nothing either. docs/guides/cluster.md says how to remove them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portcullis-keep-policies
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [customresourcedefinitions]
  validations:
    - expression: >-
        !(oldObject.metadata.name in ["configs.config.gatekeeper.sh", "constrainttemplates.templates.gatekeeper.sh",
        "expansiontemplate.expansion.gatekeeper.sh", "syncsets.syncset.gatekeeper.sh",
        "assign.mutations.gatekeeper.sh", "assignimage.mutations.gatekeeper.sh", "assignmetadata.mutations.gatekeeper.sh",
        "modifyset.mutations.gatekeeper.sh", "providers.externaldata.gatekeeper.sh",
        "connections.connection.gatekeeper.sh", "exemptions.portcullis.internal"]) ||
        (has(oldObject.metadata.annotations) && "portcullis/may-delete" in oldObject.metadata.annotations)
      message: it is kept, since every policy of its kind would go with it; if you mean that, annotate it portcullis/may-delete=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portcullis-keep-policies
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: portcullis-keep-policies
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portcullis-keep-config
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces], resourceNames: [portcullis-system]}
  validations:
    - expression: "false"
      message: it is kept, since the Config would go with it; if you mean that, delete the Config first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portcullis-keep-config
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: portcullis-keep-config
  paramRef: {name: config, namespace: portcullis-system, parameterNotFoundAction: Allow}
  validationActions: [Deny]
