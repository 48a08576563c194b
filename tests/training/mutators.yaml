apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata:
  name: read-only-root
spec:
  applyTo:
    - {groups: [""], versions: [v1], kinds: [Pod]}
  location: "spec.containers[name: *].securityContext.readOnlyRootFilesystem"
  parameters:
    assign: {value: true}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: AssignMetadata
metadata:
  name: owner
spec:
  location: metadata.annotations.owner
  parameters:
    assign: {value: shop}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: ModifySet
metadata:
  name: no-raw-sockets
spec:
  applyTo:
    - {groups: [""], versions: [v1], kinds: [Pod]}
  location: "spec.containers[name: *].securityContext.capabilities.drop"
  parameters:
    values: {fromList: [NET_RAW]}
