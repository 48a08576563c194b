apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostPorts
metadata:
  name: baseline-host-ports
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
