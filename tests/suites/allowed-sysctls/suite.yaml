apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: allowed-sysctls
tests:
  - name: starter
    template: ../../../templates/allowed-sysctls.yaml
    constraint: ../../../constraints/starter/baseline-sysctls.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: one-safe-one-not
        object: one-safe-one-not.yaml
        assertions:
          - violations: 1
          - message: net.core.somaxconn
            violations: 1
  - name: also
    template: ../../../templates/allowed-sysctls.yaml
    constraint: constraint-also.yaml
    cases:
      - name: adds-to-the-baseline
        object: one-safe-one-not.yaml
        assertions:
          - violations: 0
