apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedServiceTypes
metadata:
  name: load-balancers-only
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Service]
  parameters:
    types:
      - LoadBalancer
