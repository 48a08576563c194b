# Pods run as non-root unless they say otherwise.
apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata:
  name: non-root
spec:
  applyTo:
    - {groups: [""], versions: [v1], kinds: [Pod]}
  match:
    excludedNamespaces: [kube-system]
  location: spec.securityContext.runAsNonRoot
  parameters:
    assign: {value: true}
    pathTests:
      - {subPath: spec.securityContext.runAsNonRoot, condition: MustNotExist}
---
# Every image comes through the mirror.
apiVersion: mutations.gatekeeper.sh/v1alpha1
kind: AssignImage
metadata:
  name: mirror
spec:
  applyTo:
    - {groups: [""], versions: [v1], kinds: [Pod]}
  location: "spec.containers[name: *].image"
  parameters:
    assignDomain: registry.example.com
