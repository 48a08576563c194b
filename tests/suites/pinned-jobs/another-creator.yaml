apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  operation: CREATE
  kind: {group: batch, version: v1, kind: Job}
  userInfo: {username: "system:serviceaccount:shop:scheduler"}
  object:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: nightly, namespace: backups}
    spec:
      template:
        spec:
          hostNetwork: true
          volumes: [{name: node, hostPath: {path: /}}]
          securityContext: {runAsNonRoot: true}
          initContainers: [{name: setup, image: backup, securityContext: {runAsUser: 0}}]
          containers: [{name: backup, image: backup, securityContext: {runAsNonRoot: false}}]
