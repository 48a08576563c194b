apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-host-paths
tests:
  - name: starter
    template: ../../../templates/no-host-paths.yaml
    constraint: ../../../constraints/starter/baseline-host-paths.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: other-volumes
        object: other-volumes.yaml
        assertions:
          - violations: 0
      - name: logs
        object: logs.yaml
        assertions:
          - violations: 2
          - message: '"logs"'
            violations: 1
          - message: '"pods"'
            violations: 1
  - name: except-logs
    template: ../../../templates/no-host-paths.yaml
    constraint: constraint-except-logs.yaml
    cases:
      - name: inside
        object: logs.yaml
        assertions:
          - violations: 0
      - name: outside
        object: outside.yaml
        assertions:
          - violations: 2
          - message: '"sibling"'
            violations: 1
          - message: '"climbing"'
            violations: 1
