apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nomutabletags
  annotations:
    metadata.gatekeeper.sh/title: No mutable tags
    description: >-
      Refuses images with no tag, or with a tag that is known to move. An image with a digest always
      passes.
spec:
  crd:
    spec:
      names:
        kind: NoMutableTags
      validation:
        openAPIV3Schema:
          type: object
          properties:
            tags:
              description: The tags to refuse. Without it they are latest, main, master, stable, edge, nightly and dev.
              type: array
              items:
                type: string
            requireDigest:
              description: Refuses every image that has no digest.
              type: boolean
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nomutabletags

              violation contains {"msg": msg, "details": {"container": container.name, "image": container.image}} if {
                some container in containers
                not contains(container.image, "@")
                msg := sprintf("container %q uses the image %s, %s", [container.name, container.image, fault(container.image)])
              }

              fault(image) := "which has no digest: add @sha256:DIGEST" if {
                input.parameters.requireDigest
              } else := "which has no tag: add a version or a digest" if {
                not regex.match(":[^/]+$", image)
              } else := "whose tag can move: use a version or a digest" if {
                some tag in object.get(input.parameters, "tags", usual_tags)
                endswith(image, concat("", [":", tag]))
              }

              usual_tags := ["latest", "main", "master", "stable", "edge", "nightly", "dev"]

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
