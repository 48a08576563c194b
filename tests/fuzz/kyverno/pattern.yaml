metadata:
  labels: {"ap?": "?*", tier: ">=1 & <5 | 7-9"}
  =(annotations): {"example.com/*": "{{ request.object.metadata.name || 'x' }} | me"}
spec:
  =(hostPID): false
  X(hostNetwork): "null"
  ^(volumes): [{name: "!w*"}]
  containers:
    - (name): a
      <(image): "*:*"
      ports: [{containerPort: 1!-10}]
      resources: {limits: {memory: <=2Gi}}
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
