apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: rule}
spec:
  crd:
    spec:
      names: {kind: Rule, shortNames: [r]}
      validation:
        openAPIV3Schema:
          type: object
          required: [names]
          properties:
            most: {type: integer, minimum: 1, multipleOf: 1, default: 2, anyOf: [{maximum: 9}], not: {enum: [5]}}
            names: {type: array, minItems: 1, items: {type: string, pattern: "^[a-z]", format: any}}
            more: {type: object, nullable: true, additionalProperties: {x-kubernetes-int-or-string: true}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      operations: [CREATE, UPDATE, DELETE]
      libs: ["package lib.a\nimage(c) := c.image"]
      rego: |
        package rule
        violation[{"msg": data.lib.a.image(c), "details": c.name}] {
          c := input.review.object.spec.containers[_]
          c.name == input.parameters.names[_]
          data.inventory.cluster.v1.Namespace[input.review.namespace]
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Rule
metadata: {name: c, annotations: {portcullis/allow-existing-violations: "true", portcullis/failure-policy: Ignore}}
spec:
  enforcementAction: scoped
  scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: "*"}]}]
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    scope: Namespaced
    namespaces: [sh*]
    labelSelector: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}
    namespaceSelector: {matchLabels: {team: sales}}
    name: "*web*"
    source: All
  parameters: {names: [web], more: {a: 1}}
---
apiVersion: expansion.gatekeeper.sh/v1beta1
kind: ExpansionTemplate
metadata: {name: e}
spec:
  applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}]
  templateSource: spec.template
  generatedGVK: {version: v1, kind: Pod}
---
apiVersion: config.gatekeeper.sh/v1alpha1
kind: Config
metadata: {name: config}
spec: {match: [{processes: ["*"], excludedNamespaces: [kube-*]}], sync: {syncOnly: [{version: v1, kind: Pod}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: sales}}}
---
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: u
  kind: {group: apps, version: v1, kind: Deployment}
  operation: UPDATE
  object: &web
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec: {template: {spec: {containers: [{name: web, image: nginx}]}}}
  oldObject: *web
---
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: u
  kind: {group: "", version: v1, kind: Pod}
  namespace: shop
  operation: DELETE
  oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}
