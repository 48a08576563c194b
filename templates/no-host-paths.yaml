apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nohostpaths
  annotations:
    metadata.gatekeeper.sh/title: No host paths
    description: >-
      Refuses hostPath volumes. With no parameters this is a Pod Security baseline control.
spec:
  crd:
    spec:
      names:
        kind: NoHostPaths
      validation:
        openAPIV3Schema:
          type: object
          properties:
            except:
              description: Folders of the node that may be mounted, with all that is below them.
              type: array
              items:
                type: string
                pattern: '^/'
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package nohostpaths

              violation contains {"msg": msg, "details": {"volume": volume.name, "path": path}} if {
                some volume in input.review.object.spec.volumes
                path := object.get(volume.hostPath, "path", "")
                not excepted(path)
                msg := sprintf("volume %q mounts %s from the node: use an emptyDir or a PersistentVolumeClaim", [volume.name, path])
              }

              excepted(path) if {
                not ".." in split(path, "/")
                some folder in input.parameters.except
                startswith(concat("", [path, "/"]), concat("", [trim_suffix(folder, "/"), "/"]))
              }
