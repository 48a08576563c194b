# Phase 3: deny wherever a team has labelled its own namespace, and warn in the rest.
# Label the namespaces of phase 2 before you apply this, or they go back to warnings:
#   kubectl label namespace payments search image-policy=enforce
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
    excludedNamespaces: [kube-system, portcullis-system]
    namespaceSelector:
      matchLabels:
        image-policy: enforce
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
    excludedNamespaces: [kube-system, portcullis-system]
    namespaceSelector:
      matchExpressions:
        - {key: image-policy, operator: NotIn, values: [enforce]}
  parameters:
    registries:
      - registry.example.com
