apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: signedimages
spec:
  crd:
    spec:
      names:
        kind: SignedImages
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package signedimages

        lists := ["containers", "initContainers", "ephemeralContainers"]

        violation[{"msg": msg}] {
          images := {image | image := input.review.object.spec[lists[_]][_].image}
          [image, error] := external_data({"provider": "signatures", "keys": images}).errors[_]
          msg := sprintf("%s: %s", [image, error])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: SignedImages
metadata:
  name: signed-images
spec:
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod]}
