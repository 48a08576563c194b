apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-privileged-containers
tests:
  - name: starter
    template: ../../../templates/no-privileged-containers.yaml
    constraint: ../../../constraints/starter/baseline-privileged-containers.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: privileged
        object: ../../samples/denied.yaml
        assertions:
          - violations: 1
          - message: '"web" is privileged'
            violations: 1
      - name: switched-off
        object: switched-off.yaml
        assertions:
          - violations: 0
      - name: init-container
        object: init-container.yaml
        assertions:
          - violations: 2
          - message: '"setup" is privileged'
            violations: 1
          - message: '"setup" unmasks /proc'
            violations: 1
      - name: host-process
        object: host-process.yaml
        assertions:
          - violations: 2
          - message: '"web" runs on the host'
            violations: 1
          - message: the Pod runs on the host
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug" is privileged'
            violations: 1
