apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredProbes
metadata:
  name: required-probes
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
