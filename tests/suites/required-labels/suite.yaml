apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: required-labels
tests:
  - name: starter
    template: ../../../templates/required-labels.yaml
    constraint: ../../../constraints/starter/namespaces-have-a-team.yaml
    cases:
      - name: labelled
        object: labelled.yaml
        assertions:
          - violations: 0
      - name: unlabelled
        object: unlabelled.yaml
        assertions:
          - violations: 1
          - message: '"team" .its value must match'
            violations: 1
      - name: pattern-must-match-the-whole-value
        object: pattern-must-match-the-whole-value.yaml
        assertions:
          - violations: 1
          - message: '"team"'
            violations: 1
  - name: values
    template: ../../../templates/required-labels.yaml
    constraint: constraint-values.yaml
    cases:
      - name: listed-value
        object: labelled.yaml
        assertions:
          - violations: 0
      - name: missing-label
        object: unlabelled.yaml
        assertions:
          - violations: 1
          - message: ^set the label "purpose" to production or staging$
            violations: 1
      - name: wrong-value-gives-the-same-message
        object: pattern-must-match-the-whole-value.yaml
        assertions:
          - violations: 1
          - message: ^set the label "purpose" to production or staging$
            violations: 1
  - name: any-value
    template: ../../../templates/required-labels.yaml
    constraint: constraint-any-value.yaml
    cases:
      - name: present
        object: pattern-must-match-the-whole-value.yaml
        assertions:
          - violations: 0
      - name: absent
        object: unlabelled.yaml
        assertions:
          - violations: 1
          - message: ^set the label "team"$
            violations: 1
  - name: no-parameters
    template: ../../../templates/required-labels.yaml
    constraint: constraint-no-parameters.yaml
    cases:
      - name: says-so
        object: labelled.yaml
        assertions:
          - violations: 1
          - message: requires no labels
            violations: 1
  - name: empty-list
    template: ../../../templates/required-labels.yaml
    constraint: constraint-empty-list.yaml
    invalid: true
