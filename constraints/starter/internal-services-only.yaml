apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedServiceTypes
metadata:
  name: internal-services-only
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Service]
    excludedNamespaces: [kube-system, portcullis-system]
