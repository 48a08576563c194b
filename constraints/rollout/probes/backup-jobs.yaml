# portcullis probe constraints/rollout/probes --as system:serviceaccount:backups:scheduler
apiVersion: portcullis/v1
kind: Probe
metadata:
  name: backup-jobs
object:
  apiVersion: batch/v1
  kind: Job
  metadata:
    name: probe
    namespace: backups
  spec:
    template:
      spec:
        restartPolicy: Never
        securityContext:
          runAsUser: 1000
        containers:
          - name: backup
            image: registry.example.com/backup:1.4.2
defects:
  - name: root user
    constraint: backup-jobs
    message: may run as root
    patch:
      - {op: add, path: /spec/template/spec/containers/0/securityContext, value: {runAsUser: 0}}
  - name: hostPath volume
    constraint: backup-jobs
    message: remove volumes
    patch:
      spec:
        template:
          spec:
            volumes:
              - {name: node, hostPath: {path: /}}
  - name: host network
    constraint: backup-jobs
    message: remove hostNetwork
    patch:
      spec: {template: {spec: {hostNetwork: true}}}
