apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredLabels
metadata:
  name: namespaces-have-a-team
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Namespace]
    excludedNamespaces: [default, kube-*, portcullis-system]
  parameters:
    labels:
      - key: team
        pattern: '[a-z][a-z0-9-]*'
