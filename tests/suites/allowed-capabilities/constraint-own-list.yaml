apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedCapabilities
metadata:
  name: own-list
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    capabilities:
      - NET_BIND_SERVICE
