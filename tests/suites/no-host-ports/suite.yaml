apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-host-ports
tests:
  - name: starter
    template: ../../../templates/no-host-ports.yaml
    constraint: ../../../constraints/starter/baseline-host-ports.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: zero-is-no-port
        object: zero-is-no-port.yaml
        assertions:
          - violations: 0
      - name: open-ports
        object: open-ports.yaml
        assertions:
          - violations: 2
          - message: '"web" opens port 9100'
            violations: 1
          - message: '"setup" opens port 80'
            violations: 1
  - name: except-metrics
    template: ../../../templates/no-host-ports.yaml
    constraint: constraint-except-metrics.yaml
    cases:
      - name: above-the-range
        object: above-the-range.yaml
        assertions:
          - violations: 1
      - name: admits-the-range
        object: open-ports.yaml
        assertions:
          - violations: 1
          - message: '"setup"'
            violations: 1
