image:
  # Build webhook/deploy/Dockerfile, and push it to a registry of your own.
  repository: registry.example.com/portcullis
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

logLevel: INFO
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

audit:
  enabled: true
  replicas: 1
  emitEvents: false
  eventsInInvolvedNamespace: false
  # Needs the wgpolicyk8s.io CRDs, which this chart does not install.
  policyReports: false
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
  # Added to the Pod's securityContext. Most persistent volumes need an fsGroup.
  podSecurityContext: {}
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
  # A TLS Secret that something else keeps, such as cert-manager. By default Portcullis makes its own.
  existingSecret: ""
  # For the ValidatingWebhookConfiguration, such as cert-manager.io/inject-ca-from.
  registrationAnnotations: {}

rbac:
  # What policies may read from data.inventory or by apiCall, and what audit may list. Narrow it to the kinds that you use.
  read:
    - apiGroups: ["*"]
      resources: ["*"]
