apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoMutableTags
metadata:
  name: own-tags
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    tags:
      - main
