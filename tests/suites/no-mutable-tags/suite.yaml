apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-mutable-tags
tests:
  - name: starter
    template: ../../../templates/no-mutable-tags.yaml
    constraint: ../../../constraints/starter/no-mutable-tags.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: moving-tags
        object: moving-tags.yaml
        assertions:
          - violations: 3
          - message: '"latest".*can move'
            violations: 1
          - message: '"branch".*can move'
            violations: 1
          - message: '"port".*no tag'
            violations: 1
      - name: pinned
        object: pinned.yaml
        assertions:
          - violations: 0
      - name: init-container
        object: init-container.yaml
        assertions:
          - violations: 1
          - message: '"setup"'
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug".*no tag'
            violations: 1
  - name: digests
    template: ../../../templates/no-mutable-tags.yaml
    constraint: constraint-digests.yaml
    cases:
      - name: a-version-is-not-enough
        object: pinned.yaml
        assertions:
          - violations: 1
          - message: '"version".*no digest'
            violations: 1
  - name: own-tags
    template: ../../../templates/no-mutable-tags.yaml
    constraint: constraint-own-tags.yaml
    cases:
      - name: replace-the-usual-ones
        object: moving-tags.yaml
        assertions:
          - violations: 2
          - message: '"branch"'
            violations: 1
          - message: '"port"'
            violations: 1
