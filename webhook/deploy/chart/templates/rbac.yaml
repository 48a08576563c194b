apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: portcullis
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
  # The constraints' CRDs. RBAC cannot pick those out by group. None is ever deleted, but under
  # OwnerReferencesPermissionEnforcement only someone who may delete one may adopt it.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch, patch]
  {{- if not .Values.disableMutation }}
  # It is never deleted either, but it is given an owner.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [portcullis]
    verbs: [get, list, watch, patch, delete]
  {{- end }}
  # All are audited. Only those that a template or a constraint asks for are written, and RBAC cannot pick those out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch, create, update, delete]
  {{- if or .Values.webhook.eventsInInvolvedNamespace .Values.audit.eventsInInvolvedNamespace }}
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
  name: portcullis
  labels:
    {{- include "portcullis.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: portcullis}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if not .Values.certificates.existingSecret }}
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
    resourceNames: [portcullis-webhook, portcullis-audit]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "portcullis.metadata" (list . "portcullis") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: portcullis}
subjects:
  - {kind: ServiceAccount, name: portcullis, namespace: {{ quote .Release.Namespace }}}
