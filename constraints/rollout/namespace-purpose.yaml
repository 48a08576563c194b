# A new Namespace needs the label at once. One that never had it can still be edited, and gets a warning.
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredLabels
metadata:
  name: namespace-purpose
  annotations:
    portcullis/allow-existing-violations: "true"
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Namespace]
  parameters:
    labels:
      - key: purpose
        values: [production]
