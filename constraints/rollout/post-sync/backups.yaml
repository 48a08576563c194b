# Stands in for your application: the service account whose Jobs ../backup-jobs.yaml pins.
apiVersion: v1
kind: Namespace
metadata:
  name: backups
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: scheduler
  namespace: backups
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: scheduler
  namespace: backups
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scheduler
  namespace: backups
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: scheduler
subjects:
  - kind: ServiceAccount
    name: scheduler
    namespace: backups
