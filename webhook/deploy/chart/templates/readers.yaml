{{- if include "portcullis.isOn" .Values.rbac.aggregateReports }}
# Kubernetes adds this to its `view` role, and so to `edit` and `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-read-reports
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports]
    verbs: [get, list, watch]
  - apiGroups: [openreports.io]
    resources: [reports]
    verbs: [get, list, watch]
---
{{- end }}
# What `portcullis test --cluster` and `explain --cluster` read. A constraint's status names violators in every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis-read-policies
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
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
{{- if .Values.rbac.everyoneReadsPolicies }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: portcullis-read-policies
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis-read-policies}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
