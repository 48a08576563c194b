apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: pinnedjobs
  annotations:
    metadata.gatekeeper.sh/title: Pinned Jobs
    description: >-
      Pins the shape of the Jobs that certain users or service accounts write: no container may run as root,
      and the Pod may set none of the forbidden fields. Whoever may create a Job can otherwise take over a
      node with it. It reads who is asking, so an audit finds nothing.
spec:
  crd:
    spec:
      names:
        kind: PinnedJobs
      validation:
        openAPIV3Schema:
          type: object
          required: [creators]
          properties:
            creators:
              description: User names, such as system:serviceaccount:backups:scheduler.
              type: array
              minItems: 1
              items:
                type: string
            forbidden:
              description: >-
                Maps each forbidden field of the Pod's spec to the reason that the creator is given. A field
                with no value is a null, which `kubectl apply` drops.
              type: object
              additionalProperties:
                type: string
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package pinnedjobs

              violation contains {"msg": msg, "details": {"field": field, "value": pod[field]}} if {
                some field, reason in input.parameters.forbidden
                not pod[field] in {null, false, "", [], {}}
                msg := sprintf("remove %s: %s", [field, reason])
              }

              violation contains {"msg": msg, "details": {"container": container.name}} if {
                some field in ["containers", "initContainers"]
                some container in pod[field]
                not is_non_root(container)
                msg := sprintf("container %q may run as root: set runAsNonRoot, or a runAsUser above 0", [container.name])
              }

              # The schema's `required` is not checked when a constraint has no parameters at all.
              violation contains {"msg": "the constraint pins nobody: list users in spec.parameters.creators"} if {
                not input.parameters.creators
              }

              pod := input.review.object.spec.template.spec if {
                input.review.userInfo.username in input.parameters.creators
              }

              is_non_root(container) if setting(container, "runAsUser") > 0

              is_non_root(container) if {
                setting(container, "runAsNonRoot") == true
                setting(container, "runAsUser") != 0
              }

              setting(container, name) := value if {
                value := container.securityContext[name]
                value != null
              } else := object.get(pod, ["securityContext", name], null)
