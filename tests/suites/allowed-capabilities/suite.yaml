apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: allowed-capabilities
tests:
  - name: starter
    template: ../../../templates/allowed-capabilities.yaml
    constraint: ../../../constraints/starter/baseline-capabilities.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: baseline
        object: baseline.yaml
        assertions:
          - violations: 0
      - name: beyond-the-baseline
        object: beyond-the-baseline.yaml
        assertions:
          - violations: 2
          - message: '"web".* ALL'
            violations: 1
          - message: '"setup".* NET_ADMIN'
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug".* SYS_PTRACE'
            violations: 1
  - name: own-list
    template: ../../../templates/allowed-capabilities.yaml
    constraint: constraint-own-list.yaml
    cases:
      - name: replaces-the-baseline
        object: baseline.yaml
        assertions:
          - violations: 1
          - message: CHOWN
            violations: 1
