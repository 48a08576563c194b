apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredProbes
metadata:
  name: startup
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    probes:
      - startupProbe
