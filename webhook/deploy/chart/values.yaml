# docs/reference/chart.md describes every value, and values.schema.json refuses any other.

image:
  # Build it with `make image`, and push it to a registry of your own.
  repository: registry.example.com/portcullis
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# For every object that the chart makes, and for the Pods.
labels: {}
logLevel: INFO
# Review all traffic, and log and count the verdicts, but admit everything unchanged.
shadow: false
# Namespaces whose requests the API server never sends, for review or for mutation.
excludedNamespaces: []
# Deny a Deployment, a Job or the like whose Pods would be denied. Without this, it gets a warning.
expandWorkloads: false
# Run the CEL of a template that has Rego too.
preferCEL: false
# Generate a ValidatingAdmissionPolicy from every template that has CEL, and a binding from each of its constraints.
generateVAPs: false
# Leave mutators unloaded, and register no mutating webhook.
disableMutation: false
# Annotate each mutated object with the mutators that changed it, and log the same.
mutationAnnotations: false
logMutations: false
# Let policies call Providers, and how long to keep their answers.
enableExternalData: true
externaldataProviderResponseCacheTTL: 3m
# Rego builtins that no template may call.
disabledBuiltins: []
# Empty for none.
priorityClassName: system-cluster-critical
# For a namespace named portcullis* that Helm 4 creates, since no policy reviews it. Empty to leave it alone.
podSecurityLevel: restricted
# Write all the violations of each audit to a file. See audit.export* below.
enableViolationExport: false
# disk, or empty to apply a Connection of your own.
exportBackend: disk

kyverno:
  # Run the Kyverno policies that the cluster stores, and create their CRDs if there are none.
  enabled: false
  # The namespace whose PolicyExceptions count, or "*" for all. Whoever may write one there can exempt anything.
  exceptionNamespace: ""

webhook:
  replicas: 3
  # Fail or Ignore, for constraints that have no portcullis/failure-policy annotation.
  failurePolicy: Fail
  timeoutSeconds: 10
  enableDeleteOperations: false
  enableConnectOperations: false
  # The namespaces that may be labelled admission.gatekeeper.sh/ignore.
  exemptNamespaces: []
  # These narrow what the API server sends for review.
  namespaceSelector: {}
  objectSelector: {}
  matchConditions: []
  logDenies: false
  # Whether each violation and error goes to the API server's audit log.
  auditAnnotations: true
  emitEvents: false
  eventsInInvolvedNamespace: false
  # For control planes that cannot reach Pod addresses. The three ports must then be free on the nodes.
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
  affinity: {}
  # By default they spread over nodes where they can.
  topologySpreadConstraints: []
  # By default Kubernetes' own or, with hostNetwork, one that stops a Pod before it starts the next.
  strategy: {}
  podLabels: {}
  # These two are laid over settings that meet the restricted Pod Security level.
  podSecurityContext: {}
  securityContext: {}
  extraVolumes: []
  extraVolumeMounts: []
  extraEnv: []

mutation:
  # These narrow what the API server sends for mutation.
  namespaceSelector: {}
  objectSelector: {}
  matchConditions: []
  # Fail or Ignore, for mutators that have no portcullis/failure-policy annotation.
  failurePolicy: Ignore
  # By default webhook.timeoutSeconds.
  timeoutSeconds: null
  # Never or IfNeeded.
  reinvocationPolicy: Never

audit:
  enabled: true
  replicas: 1
  emitEvents: false
  eventsInInvolvedNamespace: false
  # Needs the CRDs of openreports.io or wgpolicyk8s.io, which this chart does not install.
  policyReports: false
  # wgpolicyk8s.io or openreports.io. By default the second, where the cluster serves it.
  policyReportAPI: ""
  # With enableViolationExport: the Connection's name, and the folder for the files inside its path.
  connection: audit-connection
  channel: audit-channel
  exportConnection:
    path: /tmp/violations/topics
    maxAuditResults: 3
  exportVolumeMount:
    path: /tmp/violations
  # An emptyDir, unless you add another source, such as persistentVolumeClaim.
  exportVolume:
    name: tmp-violations
  # A container that reads the files. Give it a volumeMount of that volume.
  exportSidecar: {}
  # If the webhook has it too, their ports must differ.
  hostNetwork: false
  healthPort: 9090
  metricsPort: 8888
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  # By default they spread over nodes where they can.
  topologySpreadConstraints: []
  # By default Kubernetes' own or, with hostNetwork, one that stops a Pod before it starts the next.
  strategy: {}
  podLabels: {}
  # These two are laid over settings that meet the restricted Pod Security level.
  podSecurityContext: {}
  securityContext: {}
  extraVolumes: []
  extraVolumeMounts: []
  extraEnv: []

certificates:
  # A TLS Secret that something else keeps, such as cert-manager. By default Portcullis makes its own.
  existingSecret: ""
  # For the ValidatingWebhookConfiguration, such as cert-manager.io/inject-ca-from.
  registrationAnnotations: {}

rbac:
  # Let whoever can view a namespace read its reports.
  aggregateReports: true
  # Let every authenticated user read the policies, and so the violations that their statuses list from all namespaces.
  everyoneReadsPolicies: false
  # What policies may read from data.inventory or by apiCall, and what audit may list. Narrow it to the kinds that you use.
  read:
    - apiGroups: ["*"]
      resources: ["*"]

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach each port. Empty for any.
  admissionFrom: []
  metricsFrom: []
  # NetworkPolicy egress rules. Empty for any. They must allow the API server, and DNS and Providers if you have those.
  egress: []

# These two need the Prometheus Operator's CRDs.
podMonitor:
  enabled: false
  labels: {}
  interval: ""
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  labels: {}
  # Added to every alert of files/alerts.yaml.
  alertLabels: {}
  disabledAlerts: []

# A ConfigMap that holds files/dashboard.json, for Grafana's sidecar.
dashboard:
  enabled: false
  # By default grafana_dashboard: "1".
  labels: {}
  annotations: {}
