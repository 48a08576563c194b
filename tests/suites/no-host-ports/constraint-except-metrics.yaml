apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostPorts
metadata:
  name: except-metrics
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    except:
      - from: 9000
        to: 9100
