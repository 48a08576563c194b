apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: tidy-pods
spec:
  validationFailureAction: Enforce
  rules:
    - name: no-host
      match: &pods
        any:
          - resources: {kinds: [Pod]}
      validate:
        message: A Pod keeps to itself.
        pattern:
          spec:
            =(hostNetwork): "false"
            =(volumes):
              - X(hostPath): "null"
            =(initContainers): &unprivileged
              - =(securityContext):
                  =(privileged): "false"
                  =(procMount): Default
            containers: *unprivileged
    - name: profile
      match: *pods
      validate:
        message: A Pod has a seccomp profile and is not root.
        anyPattern:
          - spec:
              securityContext:
                =(runAsUser): ">0"
                seccompProfile: {type: RuntimeDefault | Localhost}
          - spec:
              containers:
                - securityContext:
                    seccompProfile: {type: "?*"}
    - name: capabilities
      match: *pods
      preconditions:
        all:
          - {key: "{{ request.operation || 'BACKGROUND' }}", operator: NotEquals, value: DELETE}
      validate:
        message: A container adds no capability.
        foreach:
          - list: request.object.spec.[initContainers, containers][]
            deny:
              conditions:
                any:
                  - key: "{{ element.securityContext.capabilities.add[] || `[]` }}"
                    operator: AnyNotIn
                    value: [NET_BIND_SERVICE]
    - name: volumes
      match: *pods
      validate:
        message: A volume is a Secret or a ConfigMap.
        deny:
          conditions:
            all:
              - key: "{{ request.object.spec.volumes[].keys(@)[] }}"
                operator: AnyNotIn
                value: [name, secret, configMap]
