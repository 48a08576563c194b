apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: unique-ingress-host
tests:
  - name: starter
    template: ../../../templates/unique-ingress-host.yaml
    constraint: ../../../constraints/starter/unique-ingress-host.yaml
    cases:
      - name: new-host
        object: new-host.yaml
        inventory:
          - inventory.yaml
        assertions:
          - violations: 0
      - name: any-host
        object: any-host.yaml
        inventory:
          - inventory-any-host.yaml
        assertions:
          - violations: 0
      - name: itself
        object: itself.yaml
        inventory:
          - inventory.yaml
        assertions:
          - violations: 0
      - name: same-name-in-another-namespace
        object: same-name-in-another-namespace.yaml
        inventory:
          - inventory.yaml
        assertions:
          - violations: 1
          - message: shop/web already has the host shop.example.com
            violations: 1
      - name: same-namespace
        object: same-namespace.yaml
        inventory:
          - inventory.yaml
        assertions:
          - violations: 1
          - message: shop/web
            violations: 1
