apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: allowed-registries
tests:
  - name: starter
    template: ../../../templates/allowed-registries.yaml
    constraint: ../../../constraints/starter/approved-registries.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: bare-name
        object: ../../samples/warned.yaml
        assertions:
          - violations: 1
          - message: 'nginx:1.29.4 from docker.io/library/nginx: use an image from registry.example.com$'
            violations: 1
      - name: lookalikes
        object: lookalikes.yaml
        assertions:
          - violations: 4
          - message: '"suffix"'
            violations: 1
          - message: '"path"'
            violations: 1
          - message: '"port"'
            violations: 1
          - message: '"no-slash"'
            violations: 1
      - name: init-container
        object: init-container.yaml
        assertions:
          - violations: 1
          - message: '"setup"'
            violations: 1
      - name: ephemeral-container-on-update
        object: ../debug-session.yaml
        assertions:
          - violations: 1
          - message: '"debug"'
            violations: 1
  - name: repositories
    template: ../../../templates/allowed-registries.yaml
    constraint: constraint-repositories.yaml
    cases:
      - name: spellings-of-an-allowed-name
        object: spellings-of-an-allowed-name.yaml
        assertions:
          - violations: 0
      - name: neighbours
        object: neighbours.yaml
        assertions:
          - violations: 3
          - message: '"longer"'
            violations: 1
          - message: '"user".* docker.io/evil/nginx:'
            violations: 1
          - message: '"team"'
            violations: 1
  - name: wildcard
    template: ../../../templates/allowed-registries.yaml
    constraint: constraint-wildcard.yaml
    invalid: true
