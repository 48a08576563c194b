apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: pinned-jobs
tests:
  - name: rollout
    template: ../../../templates/pinned-jobs.yaml
    constraint: ../../../constraints/rollout/backup-jobs.yaml
    cases:
      - name: empty-fields-are-not-set
        object: in-shape.yaml
        assertions:
          - violations: 0
      - name: out-of-shape
        object: out-of-shape.yaml
        assertions:
          - violations: 4
          - message: "^remove (volumes|hostNetwork): a backup"
            violations: 2
          - message: '"(setup|backup)" may run as root'
            violations: 2
      - name: user-unset
        object: user-unset.yaml
        assertions:
          - violations: 1
          - message: may run as root
            violations: 1
      - name: null-takes-the-pods-setting
        object: null-takes-the-pods-setting.yaml
        assertions:
          - violations: 0
      - name: another-creator
        object: another-creator.yaml
        assertions:
          - violations: 0
  - name: no-parameters
    template: ../../../templates/pinned-jobs.yaml
    constraint: constraint-no-parameters.yaml
    cases:
      - name: says-so
        object: in-shape.yaml
        assertions:
          - message: pins nobody
            violations: 1
