# The values.yaml of the last release, which `helm upgrade --reuse-values` puts in the place of the present one.
image:
  repository: registry.example.com/portcullis
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

logLevel: INFO
expandWorkloads: false
priorityClassName: system-cluster-critical

webhook:
  replicas: 3
  failurePolicy: Fail
  timeoutSeconds: 10
  enableDeleteOperations: false
  enableConnectOperations: false
  exemptNamespaces: []
  logDenies: false
  emitEvents: false
  eventsInInvolvedNamespace: false
  hostNetwork: false
  port: 8443
  healthPort: 9090
  metricsPort: 8888
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []

audit:
  enabled: true
  replicas: 1
  emitEvents: false
  eventsInInvolvedNamespace: false
  policyReports: false
  healthPort: 9090
  metricsPort: 8888
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []

certificates:
  existingSecret: ""
  registrationAnnotations: {}

rbac:
  read:
    - apiGroups: ["*"]
      resources: ["*"]
