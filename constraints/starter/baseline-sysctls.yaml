apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedSysctls
metadata:
  name: baseline-sysctls
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
