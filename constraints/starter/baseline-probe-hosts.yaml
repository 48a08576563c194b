apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoProbeHosts
metadata:
  name: baseline-probe-hosts
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
