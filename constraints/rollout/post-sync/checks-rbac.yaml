# What job.yaml may do: read the policies, and act as one service account.
apiVersion: v1
kind: Namespace
metadata:
  name: policy-checks
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: policy-checks
  namespace: policy-checks
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: policy-checks
rules:
  - apiGroups:
      - templates.gatekeeper.sh
      - constraints.gatekeeper.sh
      - expansion.gatekeeper.sh
      - config.gatekeeper.sh
      - syncset.gatekeeper.sh
      - mutations.gatekeeper.sh
      - externaldata.gatekeeper.sh
      - portcullis.internal
    resources: ["*"]
    verbs: [list]
  # drift tells a default from a change by the CRD's schema.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # drift checks that the API server calls the webhook.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list]
  # A probe's defect may be one that a ValidatingAdmissionPolicy denies.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  # probe needs a Namespace's labels to trace the rules of a constraint that selects by them.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: policy-checks
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: policy-checks
subjects:
  - kind: ServiceAccount
    name: policy-checks
    namespace: policy-checks
---
# RBAC cannot confine this to dry runs: it grants all that the scheduler may do, so keep resourceNames.
# To act as a user or a group, put `users` or `groups` in the ClusterRole in the same way.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: policy-checks
  namespace: backups
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [scheduler]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: policy-checks
  namespace: backups
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: policy-checks
subjects:
  - kind: ServiceAccount
    name: policy-checks
    namespace: policy-checks
