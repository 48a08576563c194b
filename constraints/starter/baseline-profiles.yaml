apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ConfinedProfiles
metadata:
  name: baseline-profiles
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
