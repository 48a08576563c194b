apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-host-namespaces
tests:
  - name: starter
    template: ../../../templates/no-host-namespaces.yaml
    constraint: ../../../constraints/starter/baseline-host-namespaces.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: shared
        object: shared.yaml
        assertions:
          - violations: 3
          - message: spec.hostNetwork
            violations: 1
          - message: spec.hostPID
            violations: 1
          - message: spec.hostIPC
            violations: 1
      - name: switched-off
        object: switched-off.yaml
        assertions:
          - violations: 0
