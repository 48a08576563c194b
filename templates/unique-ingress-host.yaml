apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: uniqueingresshost
  annotations:
    metadata.gatekeeper.sh/title: Unique Ingress host
    metadata.gatekeeper.sh/requires-sync-data: >-
      "[[{"groups": ["networking.k8s.io"], "versions": ["v1"], "kinds": ["Ingress"]}]]"
    description: >-
      Refuses an Ingress that claims a host which another Ingress already has. It reads the inventory, so
      two Ingresses that are created at the same moment can both be admitted; an audit then finds them.
spec:
  crd:
    spec:
      names:
        kind: UniqueIngressHost
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package uniqueingresshost

              violation contains {"msg": msg, "details": {"host": host, "namespace": namespace, "name": name}} if {
                host := input.review.object.spec.rules[_].host
                not host in {"", null}
                other := data.inventory.namespace[namespace]["networking.k8s.io/v1"].Ingress[name]
                other.spec.rules[_].host == host
                not is_under_review(namespace, name)
                msg := sprintf("the Ingress %s/%s already has the host %s: choose another host", [namespace, name, host])
              }

              is_under_review(namespace, name) if {
                input.review.object.metadata.namespace == namespace
                input.review.object.metadata.name == name
              }
