apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  validationFailureAction: Enforce
  validationFailureActionOverrides: [{action: Audit, namespaces: ["dev-*"]}]
  rules:
    - name: loop
      match: {any: [{resources: {kinds: [v1/Pod], namespaces: ["sh?p"]}}]}
      exclude: {resources: {namespaces: [kube-system]}}
      context:
        - {name: allowed, configMap: {name: c, namespace: shop}}
        - {name: count, apiCall: {urlPath: "/api/v1/namespaces/{{request.namespace}}/pods", jmesPath: "length(items)"}}
        - {name: team, variable: {jmesPath: request.object.metadata.labels.team, default: none}}
      preconditions: {all: [{key: "{{ count }}", operator: LessThan, value: 9}]}
      validate:
        message: "{{ team }} may not use {{ element.image }}"
        foreach:
          - list: request.object.spec.containers
            deny: {conditions: {any: [{key: "{{ element.name }}", operator: AnyNotIn, value: "{{ allowed.data.names }}"}]}}
          - {list: "request.object.spec.[volumes][]", anyPattern: [{X(hostPath): "null"}, {name: "$(./hostPath/path)"}]}
    - name: standard
      match: {resources: {kinds: [Pod]}}
      validate: {podSecurity: {level: restricted, version: latest, exclude: [{controlName: Capabilities, images: ["b*"]}]}}
    - name: cel
      match: {all: [{resources: {kinds: [Pod], operations: [CREATE]}}]}
      validate: {cel: {expressions: [{expression: "object.spec.containers.all(c, c.image.contains(':'))"}]}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: e, namespace: shop}
spec:
  exceptions: [{policyName: p, ruleNames: ["st*"]}]
  match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {app: "w*"}}}}]}
  podSecurity: [{controlName: HostPath Volumes}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {names: '["a"]'}}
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
