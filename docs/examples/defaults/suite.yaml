apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
tests:
  - name: defaults
    mutators: mutators.yaml
    cases:
      - name: bare-pod
        object: pod.yaml
        assertions:
          - mutated: yes
          - at: "spec.containers[name: web].image"
            equals: registry.example.com/shop/web:1.4.2
