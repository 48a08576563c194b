apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: requiredlabels
  annotations:
    metadata.gatekeeper.sh/title: Required labels
    description: >-
      Requires labels, each with any value, one of a list of values, or a value that matches a pattern. A
      missing label and a wrong value give the same violation, so an object that already breaks the rule
      can still be edited where existing violations are allowed.
spec:
  crd:
    spec:
      names:
        kind: RequiredLabels
      validation:
        openAPIV3Schema:
          type: object
          required: [labels]
          properties:
            labels:
              type: array
              minItems: 1
              items:
                type: object
                required: [key]
                properties:
                  key:
                    type: string
                  values:
                    description: The values that the label may have.
                    type: array
                    minItems: 1
                    items:
                      type: string
                  pattern:
                    description: An RE2 pattern that the whole value must match.
                    type: string
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package requiredlabels

              violation contains {"msg": msg, "details": {"label": label.key}} if {
                some label in input.parameters.labels
                not satisfied(label)
                msg := sprintf("set the label %q%s%s", [label.key, values_advice(label), pattern_advice(label)])
              }

              # The schema's `required` is not checked when a constraint has no parameters at all.
              violation contains {"msg": "the constraint requires no labels: list them in spec.parameters.labels"} if {
                not input.parameters.labels
              }

              satisfied(label) if {
                value := input.review.object.metadata.labels[label.key]
                value in object.get(label, "values", [value])
                regex.match(sprintf("^(?:%s)$", [object.get(label, "pattern", ".*")]), value)
              }

              values_advice(label) := sprintf(" to %s", [concat(" or ", label.values)]) if {
                label.values # portcullis:equivalent, since the head is undefined without it
              } else := ""

              pattern_advice(label) := sprintf(" (its value must match %s)", [label.pattern]) if {
                label.pattern # portcullis:equivalent, likewise
              } else := ""
