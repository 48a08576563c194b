apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoMutableTags
metadata:
  name: no-mutable-tags
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
