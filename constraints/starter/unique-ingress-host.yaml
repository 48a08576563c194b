apiVersion: constraints.gatekeeper.sh/v1beta1
kind: UniqueIngressHost
metadata:
  name: unique-ingress-host
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: ["networking.k8s.io"]
        kinds: [Ingress]
    excludedNamespaces: [kube-system, portcullis-system]
