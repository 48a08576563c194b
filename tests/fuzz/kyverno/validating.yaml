apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: p}
spec:
  validationActions: [Deny]
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  variables: [{name: images, expression: "object.spec.containers.map(c, c.image)"}]
  validations: [{expression: "variables.images.all(i, i in exceptions.allowedImages)", messageExpression: "variables.images[0]"}]
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: e, namespace: shop}
spec:
  policyRefs: [{name: p, kind: ValidatingPolicy}]
  matchConditions: [{name: web, expression: "object.metadata.name == 'web'"}]
  images: [b]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web, tier: "2"}, annotations: {example.com/owner: me}}
spec:
  hostPID: false
  volumes: [{name: v, hostPath: {path: /tmp}}]
  containers:
    - {name: a, image: "example.com/a:1.2", ports: [{containerPort: 80}], resources: {limits: {memory: 1Gi}}}
    - {name: b, image: b, securityContext: {privileged: true, capabilities: {add: [NET_RAW]}}}
