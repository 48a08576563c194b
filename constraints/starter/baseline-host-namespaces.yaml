apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostNamespaces
metadata:
  name: baseline-host-namespaces
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
