apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: resource-limits
tests:
  - name: starter
    template: ../../../templates/resource-limits.yaml
    constraint: ../../../constraints/starter/resource-limits.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: no-limits
        object: no-limits.yaml
        assertions:
          - violations: 2
          - message: no cpu limit
            violations: 1
          - message: no memory limit
            violations: 1
      - name: at-the-maximum
        object: at-the-maximum.yaml
        assertions:
          - violations: 0
      - name: too-high
        object: too-high.yaml
        assertions:
          - violations: 2
          - message: 'cpu limit of 4.5: lower it to 4 '
            violations: 1
          - message: 'memory limit of 9G: lower it to 8Gi '
            violations: 1
      - name: zero-is-no-limit
        object: zero-is-no-limit.yaml
        assertions:
          - violations: 1
          - message: no cpu limit
            violations: 1
      - name: init-container
        object: init-container.yaml
        assertions:
          - violations: 1
          - message: '"setup" has no memory'
            violations: 1
      - name: limits-on-the-pod
        object: limits-on-the-pod.yaml
        assertions:
          - violations: 1
          - message: memory limit of 16Gi
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 0
  - name: memory-only
    template: ../../../templates/resource-limits.yaml
    constraint: constraint-memory-only.yaml
    cases:
      - name: needs-no-cpu-limit
        object: no-limits.yaml
        assertions:
          - violations: 1
          - message: no memory limit
            violations: 1
