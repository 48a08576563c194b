apiVersion: constraints.gatekeeper.sh/v1beta1
kind: PinnedJobs
metadata:
  name: nobody
