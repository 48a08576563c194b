apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RunAsNonRoot
metadata:
  name: run-as-non-root
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
