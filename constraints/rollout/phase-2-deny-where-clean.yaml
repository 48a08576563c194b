# Phase 2: deny in the namespaces that `portcullis plan` calls clean, and warn in the rest.
# Put your own in both lists. The constraint that denies comes first, so that applying this leaves no gap.
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedRegistries
metadata:
  name: registries-deny
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    namespaces: [payments, search]
  parameters:
    registries:
      - registry.example.com
---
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
    excludedNamespaces: [kube-system, portcullis-system, payments, search]
  parameters:
    registries:
      - registry.example.com
