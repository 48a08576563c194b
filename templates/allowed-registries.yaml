apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: allowedregistries
  annotations:
    metadata.gatekeeper.sh/title: Allowed registries
    description: >-
      Requires every image to come from a listed registry or repository. Names are completed as a
      container runtime does it, so nginx:1.29.4 is docker.io/library/nginx. They are compared by whole
      path segments, so registry.example.com does not admit registry.example.com.evil.test.
spec:
  crd:
    spec:
      names:
        kind: AllowedRegistries
      validation:
        openAPIV3Schema:
          type: object
          required: [registries]
          properties:
            registries:
              description: Such as registry.example.com, registry.example.com/payments or docker.io/library/nginx.
              type: array
              minItems: 1
              items:
                type: string
                pattern: '^[A-Za-z0-9.-]+(:[0-9]+)?(/[a-z0-9._-]+)*/?$'
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package allowedregistries

              violation contains {"msg": msg, "details": {"container": container.name, "image": container.image}} if {
                some container in containers
                name := full_name(container.image)
                not allowed(name)
                msg := sprintf("container %q pulls %s from %s: use an image from %s", [
                  container.name, container.image, name, concat(" or ", registries),
                ])
              }

              registries := object.get(input.parameters, "registries", [])

              allowed(name) if {
                some registry in registries
                startswith(concat("", [name, "/"]), concat("", [trim_suffix(registry, "/"), "/"]))
              }

              # The registry and repository, without the tag or digest.
              full_name(image) := concat("/", completed(split(name, "/"))) if {
                name := regex.replace(split(image, "@")[0], ":[^/]*$", "")
              }

              completed(parts) := ["docker.io", "library", parts[0]] if {
                count(parts) == 1
              } else := array.concat(["docker.io"], parts) if {
                not is_host(parts[0])
              } else := parts if {
                not parts[0] in {"docker.io", "index.docker.io"}
              } else := ["docker.io", "library", parts[1]] if {
                count(parts) == 2
              } else := array.concat(["docker.io"], array.slice(parts, 1, count(parts)))

              is_host("localhost")

              is_host(part) if regex.match("[.:A-Z]", part)

              containers contains container if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
