apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedCapabilities
metadata:
  name: baseline-capabilities
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
