# Deny wherever a team has opted in.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allowed-registries-labelled
spec:
  policyName: allowed-registries
  validationActions: [Deny, Audit]
  matchResources:
    namespaceSelector:
      matchLabels:
        image-policy: enforce
