apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: allowedservicetypes
  annotations:
    metadata.gatekeeper.sh/title: Allowed Service types
    description: >-
      Limits the types of Service. With no parameters it refuses NodePort and LoadBalancer.
spec:
  crd:
    spec:
      names:
        kind: AllowedServiceTypes
      validation:
        openAPIV3Schema:
          type: object
          properties:
            types:
              description: The types to allow. Without it they are ClusterIP and ExternalName.
              type: array
              minItems: 1
              items:
                type: string
                enum: [ClusterIP, ExternalName, NodePort, LoadBalancer]
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package allowedservicetypes

              violation contains {"msg": msg, "details": {"type": service_type}} if {
                allowed := object.get(input.parameters, "types", ["ClusterIP", "ExternalName"])
                not service_type in allowed
                msg := sprintf("the Service is of type %s: set spec.type to %s", [service_type, concat(" or ", allowed)])
              }

              service_type := input.review.object.spec.type if {
                not input.review.object.spec.type in {"", null}
              } else := "ClusterIP"
