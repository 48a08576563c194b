apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: run-as-non-root
tests:
  - name: starter
    template: ../../../templates/run-as-non-root.yaml
    constraint: ../../../constraints/starter/run-as-non-root.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: unset
        object: unset.yaml
        assertions:
          - violations: 1
          - message: may run as root
            violations: 1
      - name: set-on-the-pod
        object: set-on-the-pod.yaml
        assertions:
          - violations: 0
      - name: container-overrides-the-pod
        object: container-overrides-the-pod.yaml
        assertions:
          - violations: 2
          - message: '"web" runs as root'
            violations: 1
          - message: '"setup" may run as root'
            violations: 1
      - name: null-does-not-override
        object: null-does-not-override.yaml
        assertions:
          - violations: 1
          - message: runs as root
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug" runs as root'
            violations: 1
