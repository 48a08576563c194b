{{- /* An account for the webhook, and one for the audit that only reads and reports. The webhook's can audit too, for
--operation=audit among its extraArgs. webhook/controller/registration/recovery.c knows the names. */}}
{{- range $name := empty .Values.audit.enabled | ternary (list "portcullis") (list "portcullis" "portcullis-audit") }}
{{- $admits := eq $name "portcullis" }}
{{- with $ }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "portcullis.metadata" (list . $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
rules:
  {{- range .Values.rbac.read }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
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
    verbs: [get, list, watch{{ if $admits }}, create, patch, delete{{ end }}]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch{{ if $admits }}, patch{{ end }}]
  {{- if not .Values.disableMutation }}
  # It is never deleted either, but it is given an owner.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch{{ if $admits }}, patch, delete{{ end }}]
  {{- end }}
  # All are audited. Only those that a template or a constraint asks for are written, and RBAC cannot pick those out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch{{ if $admits }}, create, update, delete{{ end }}]
  {{- if or .Values.audit.eventsInInvolvedNamespace (and $admits .Values.webhook.eventsInInvolvedNamespace) }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections]
    verbs: [list, watch]
  - apiGroups: [connection.gatekeeper.sh]
    resources: [connections/status]
    verbs: [patch]
  {{- if (.Values.kyverno).enabled }}
  - apiGroups: [kyverno.io, policies.kyverno.io]
    resources: [clusterpolicies, policies, validatingpolicies, namespacedvalidatingpolicies, policyexceptions]
    verbs: [get, list, watch]
  - apiGroups: [kyverno.io, policies.kyverno.io]
    resources: [clusterpolicies/status, policies/status, validatingpolicies/status, namespacedvalidatingpolicies/status]
    verbs: [patch]
  # For `configMap` entries, and for `roles` and `clusterRoles`.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [list, watch]
  # To tell whether Kyverno itself is still registered.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    verbs: [list, watch]
  {{- end }}
  {{- if or .Values.audit.policyReports (.Values.kyverno).enabled }}
  - apiGroups: [wgpolicyk8s.io]
    resources: [policyreports, clusterpolicyreports]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [openreports.io]
    resources: [reports, clusterreports]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "portcullis.metadata" (list . $name) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if and $admits (not .Values.certificates.existingSecret) }}
  # RBAC cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [portcullis-webhook-server-cert]
    verbs: [get, list, watch, patch]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ if $admits }}portcullis-webhook, {{ end }}portcullis-audit]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "portcullis.metadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- end }}
