# Fails unless the cluster stores what was written, and denies what the probes say it must.
# It reads both from ConfigMaps, which keep each file as text: see docs/guides/rollout.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: policy-checks
  namespace: policy-checks
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    spec:
      serviceAccountName: policy-checks
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      # drift goes first, since it waits until the replicas have loaded the change.
      initContainers:
        - name: drift
          image: &image registry.example.com/portcullis:0.2.0
          command: [/usr/bin/portcullis]
          args: [drift, --filename=/checks/policies, --wait=1m]
          volumeMounts:
            - {name: policies, mountPath: /checks/policies, readOnly: true}
          resources: &resources
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      containers:
        - name: probe
          image: *image
          command: [/usr/bin/portcullis]
          args: [probe, /checks/probes, "--as=system:serviceaccount:backups:scheduler"]
          volumeMounts:
            - {name: probes, mountPath: /checks/probes, readOnly: true}
          resources: *resources
          securityContext: *confined
      volumes:
        - name: policies
          configMap:
            name: policies
        - name: probes
          configMap:
            name: probes
