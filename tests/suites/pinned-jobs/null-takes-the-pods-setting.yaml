apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  operation: CREATE
  kind: {group: batch, version: v1, kind: Job}
  userInfo: {username: "system:serviceaccount:backups:scheduler"}
  object:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: nightly, namespace: backups}
    spec:
      template:
        spec:
          securityContext: {runAsNonRoot: true}
          containers: [{name: backup, image: backup, securityContext: {runAsNonRoot: null}}]
