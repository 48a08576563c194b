apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: allowed-service-types
tests:
  - name: starter
    template: ../../../templates/allowed-service-types.yaml
    constraint: ../../../constraints/starter/internal-services-only.yaml
    cases:
      - name: no-type
        object: no-type.yaml
        assertions:
          - violations: 0
      - name: empty-type
        object: empty-type.yaml
        assertions:
          - violations: 0
      - name: node-port
        object: node-port.yaml
        assertions:
          - violations: 1
          - message: 'type NodePort: set spec.type to ClusterIP or ExternalName'
            violations: 1
      - name: load-balancer
        object: load-balancer.yaml
        assertions:
          - violations: 1
          - message: type LoadBalancer
            violations: 1
  - name: load-balancers-only
    template: ../../../templates/allowed-service-types.yaml
    constraint: constraint-load-balancers-only.yaml
    cases:
      - name: listed
        object: load-balancer.yaml
        assertions:
          - violations: 0
      - name: no-type-is-cluster-ip
        object: no-type.yaml
        assertions:
          - violations: 1
          - message: type ClusterIP
            violations: 1
