apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: required-probes
tests:
  - name: starter
    template: ../../../templates/required-probes.yaml
    constraint: ../../../constraints/starter/required-probes.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: no-probes
        object: no-probes.yaml
        assertions:
          - violations: 2
          - message: no readinessProbe
            violations: 1
          - message: no livenessProbe
            violations: 1
      - name: probe-without-a-handler
        object: probe-without-a-handler.yaml
        assertions:
          - violations: 1
          - message: no readinessProbe
            violations: 1
      - name: sidecar
        object: sidecar.yaml
        assertions:
          - violations: 1
          - message: '"proxy" has no livenessProbe'
            violations: 1
      - name: runs-to-completion
        object: runs-to-completion.yaml
        assertions:
          - violations: 0
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 0
  - name: startup
    template: ../../../templates/required-probes.yaml
    constraint: constraint-startup.yaml
    cases:
      - name: is-required
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 1
          - message: no startupProbe
            violations: 1
