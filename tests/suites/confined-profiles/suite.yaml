apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: confined-profiles
tests:
  - name: starter
    template: ../../../templates/confined-profiles.yaml
    constraint: ../../../constraints/starter/baseline-profiles.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: confined
        object: confined.yaml
        assertions:
          - violations: 0
      - name: defaults-written-out
        object: defaults-written-out.yaml
        assertions:
          - violations: 0
      - name: unconfined
        object: unconfined.yaml
        assertions:
          - violations: 3
          - message: the Pod.*seccompProfile
            violations: 1
          - message: '"setup".*appArmorProfile'
            violations: 1
          - message: the annotation
            violations: 1
      - name: selinux
        object: selinux.yaml
        assertions:
          - violations: 3
          - message: type spc_t
            violations: 1
          - message: user system_u
            violations: 1
          - message: role system_r
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug".*seccompProfile'
            violations: 1
