apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoMutableTags
metadata:
  name: digests
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    requireDigest: true
