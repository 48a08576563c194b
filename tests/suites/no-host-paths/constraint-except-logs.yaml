apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoHostPaths
metadata:
  name: except-logs
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
  parameters:
    except:
      - /var/log
