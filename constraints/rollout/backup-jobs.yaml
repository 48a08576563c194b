# Pins the Jobs of one service account. probes/backup-jobs.yaml proves that it does.
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: PinnedJobs
metadata:
  name: backup-jobs
spec:
  enforcementAction: deny
  match:
    kinds:
      - apiGroups: [batch]
        kinds: [Job]
  parameters:
    creators:
      - system:serviceaccount:backups:scheduler
    # Each field needs its value. A bare `volumes:` is a null, which `kubectl apply` drops without a word.
    forbidden:
      volumes: a backup reads from the database, not from a disk
      hostNetwork: a backup has no need of the node's network
