# Phase 1: warn everywhere but in the platform's namespaces. Nothing is denied.
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedRegistries
metadata:
  name: registries-warn
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-system, portcullis-system]
  parameters:
    registries:
      - registry.example.com
