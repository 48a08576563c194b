apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.connection.gatekeeper.sh
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kapp.k14s.io/delete-strategy: orphan
    kustomize.toolkit.fluxcd.io/prune: disabled
    portcullis/revision: "1"
spec:
  group: connection.gatekeeper.sh
  scope: Namespaced
  names: {kind: Connection, plural: connections}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: Where the audit exports violations, under --enable-violation-export.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [driver, config]
              # No rules in CEL: those would also refuse the status of an invalid Connection that is already stored.
              properties:
                driver: {description: Portcullis has no dapr driver., type: string, enum: [disk]}
                config:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [path, maxAuditResults]
                  properties:
                    path:
                      description: An absolute path with no .. in it. The files go in its folder --audit-channel.
                      type: string
                      maxLength: 4095
                      pattern: '^/(\.?[^.])*\.?$'
                    maxAuditResults:
                      description: How many passes' files to keep.
                      type: integer
                      minimum: 1
                      maximum: 5
                    closedConnectionTTL:
                      description: From 1m to 10m. Kept for Gatekeeper; it has no effect.
                      type: string
                      format: duration
            status:
              type: object
              properties:
                byPod:
                  description: What the replica that audits made of it.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
