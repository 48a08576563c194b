apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedSysctls
metadata:
  name: also
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    also:
      - net.core.somaxconn
