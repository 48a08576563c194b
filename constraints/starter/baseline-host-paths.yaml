apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostPaths
metadata:
  name: baseline-host-paths
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
