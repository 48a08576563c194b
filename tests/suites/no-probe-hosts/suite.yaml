apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: no-probe-hosts
tests:
  - name: starter
    template: ../../../templates/no-probe-hosts.yaml
    constraint: ../../../constraints/starter/baseline-probe-hosts.yaml
    cases:
      - name: well-behaved-pod
        object: ../../samples/admitted.yaml
        assertions:
          - violations: 0
      - name: empty-host
        object: empty-host.yaml
        assertions:
          - violations: 0
      - name: hosts
        object: hosts.yaml
        assertions:
          - violations: 2
          - message: livenessProbe.httpGet.host
            violations: 1
          - message: '"proxy".*lifecycle.preStop.tcpSocket.host'
            violations: 1
