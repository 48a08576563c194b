apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: confinedprofiles
  annotations:
    metadata.gatekeeper.sh/title: Confined profiles
    description: >-
      Refuses Pods and containers that switch off seccomp or AppArmor, or choose their own SELinux user,
      role or type. These are three of the Pod Security baseline controls.
spec:
  crd:
    spec:
      names:
        kind: ConfinedProfiles
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package confinedprofiles

              violation contains {"msg": msg} if {
                some [owner, context] in contexts
                some profile in ["seccompProfile", "appArmorProfile"]
                chosen := context[profile].type
                not chosen in {"RuntimeDefault", "Localhost"}
                msg := sprintf("%s has securityContext.%s.type %v: set it to RuntimeDefault or Localhost", [owner, profile, chosen])
              }

              violation contains {"msg": msg} if {
                some key, profile in input.review.object.metadata.annotations
                startswith(key, "container.apparmor.security.beta.kubernetes.io/")
                not profile in {"", "runtime/default"}
                not startswith(profile, "localhost/")
                msg := sprintf("the annotation %s is %v: set it to runtime/default or localhost/PROFILE", [key, profile])
              }

              violation contains {"msg": msg} if {
                some [owner, context] in contexts
                some field, allowed in selinux_options
                chosen := context.seLinuxOptions[field]
                not chosen in {"", null}
                not chosen in allowed
                msg := sprintf("%s has the SELinux %s %v: remove securityContext.seLinuxOptions.%s", [owner, field, chosen, field])
              }

              selinux_options := {
                "user": [],
                "role": [],
                "type": ["container_t", "container_init_t", "container_kvm_t", "container_engine_t"],
              }

              contexts contains ["the Pod", input.review.object.spec.securityContext]

              contexts contains [sprintf("container %q", [container.name]), container.securityContext] if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
              }
