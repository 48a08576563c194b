apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nohostnamespaces
  annotations:
    metadata.gatekeeper.sh/title: No host namespaces
    description: >-
      Refuses Pods that share the node's network, processes or IPC. This is a Pod Security baseline
      control.
spec:
  crd:
    spec:
      names:
        kind: NoHostNamespaces
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nohostnamespaces

              violation contains {"msg": msg, "details": {"field": field}} if {
                some field, namespace in {"hostNetwork": "network", "hostPID": "process", "hostIPC": "IPC"}
                input.review.object.spec[field] == true
                msg := sprintf("the Pod shares the node's %s namespace: remove spec.%s", [namespace, field])
              }
