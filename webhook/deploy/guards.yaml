---
# Deleting one of the CRDs deletes every policy of its kind. The finalizers keep these guards in force after
# `kubectl delete -f`, so that running it twice loses nothing either. docs/guides/cluster.md says how to remove them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portcullis-keep-policies
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [customresourcedefinitions]
  validations:
    - expression: >-
        !(oldObject.metadata.name in ["configs.config.gatekeeper.sh", "constrainttemplates.templates.gatekeeper.sh",
        "expansiontemplate.expansion.gatekeeper.sh", "syncsets.syncset.gatekeeper.sh",
        "assign.mutations.gatekeeper.sh", "assignimage.mutations.gatekeeper.sh", "assignmetadata.mutations.gatekeeper.sh",
        "modifyset.mutations.gatekeeper.sh", "providers.externaldata.gatekeeper.sh",
        "connections.connection.gatekeeper.sh", "exemptions.portcullis.internal"]) ||
        (has(oldObject.metadata.annotations) && "portcullis/may-delete" in oldObject.metadata.annotations)
      message: it is kept, since every policy of its kind would go with it; if you mean that, annotate it portcullis/may-delete=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portcullis-keep-policies
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: portcullis-keep-policies
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: portcullis-keep-config
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces], resourceNames: [portcullis-system]}
  validations:
    - expression: "false"
      message: it is kept, since the Config would go with it; if you mean that, delete the Config first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: portcullis-keep-config
  finalizers: [portcullis.internal/keep]
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  policyName: portcullis-keep-config
  paramRef: {name: config, namespace: portcullis-system, parameterNotFoundAction: Allow}
  validationActions: [Deny]
