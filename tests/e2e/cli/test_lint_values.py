"""CEL and Kyverno's patterns get the checks that Rego gets. Rows are written as in test_lint_findings.py."""
import pytest
from test_lint_findings import DEPLOYMENT, POD, check_twins, constraint, findings, template

SPEC = "object.spec"
EACH = f"({SPEC}.containers + {SPEC}.?initContainers.orValue([])).all(c, "


def native(test="true", resources="pods", operations="CREATE", group='""', rule="", match=""):
    return f"""\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: first}}
spec:
  matchConstraints:
    resourceRules:
      - {{apiGroups: [{group}], apiVersions: [v1], operations: [{operations}], resources: [{resources}]{rule}}}
    {match}
  validations:
    - expression: |
        {test}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: first}}
spec: {{policyName: first, validationActions: [Deny]}}
"""


def cel_template(test, kinds=POD, operations="", properties="{}", spec=""):
    return template(properties=properties).split("      rego: |")[0] + f"""\
      {operations}
      code:
        - engine: K8sNativeValidation
          source:
            validations:
              - expression: |
                  {test}
""" + constraint(kinds, spec=spec)


def kyverno(pattern="{metadata: {name: a}}", resources="kinds: [Pod]"):
    return f"""\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {{name: first}}
spec:
  rules:
    - name: first
      match: {{any: [{{resources: {{{resources}}}}}]}}
      validate:
        pattern: {pattern}
"""


def validates(validate, resources="kinds: [Pod]"):
    return kyverno(resources=resources).replace("pattern: {metadata: {name: a}}", validate)


def denies(key, value, resources="kinds: [Pod]", mark=""):
    return validates(f"deny: {{{mark}conditions: {{any: [{{key: {key}, operator: AnyIn, value: [{value}]}}]}}}}",
                     resources)


LIMITS = "{limits: {type: object, properties: {most: {type: integer}}}}"
UNGUARDED = "warning unguarded-field"
TYPE, VALUE, NEVER_SENT = "warning type-mismatch", "warning unknown-value", "warning never-sent"
IMPOSSIBLE = "warning impossible-match"
MISTAKES = {
    "a boolean in quotes": (TYPE, "no quotes", native(
        EACH + "c.?securityContext.?privileged.orValue(false) != ‸«'true'¦true»)")),
    "a label with no quotes": (TYPE, "in quotes", native("object.metadata.?labels.a.orValue('') == ‸«true¦'true'»")),
    "a number's order": (TYPE, "orders", native(f"‸{SPEC}.?priority.orValue(0) < «'3'¦3»")),
    "two fields": (TYPE, "compares", native(f"‸{SPEC}.«containers¦dnsPolicy» != object.metadata.name")),
    "an item's type": (TYPE, "a string", native(EACH + "!(‸«1¦'1'» in c.?args.orValue([])))")),
    "a list for a string": ("warning wrong-argument", "its items", native(
        EACH + "!has(c.args) || !‸c.«args¦image».contains('a'))")),
    "an enum": (VALUE, "`Always`", native(EACH + "c.imagePullPolicy in ‸['Never', '«always¦Always»'])")),
    "the operation": (VALUE, "`CREATE`", native("request.operation == ‸'«Create¦CREATE»'", operations="'*'")),
    "a quantity": ("warning misread-quantity", "quantity()", native(
        EACH + "«int¦quantity»(‸c.?resources.?limits.?cpu.orValue('0'))«¦.asInteger()» < 2)")),
    "an operation that no rule lists": (NEVER_SENT, "DELETE", native(
        "‸request.operation != 'DELETE' || oldObject.metadata.name != 'a'", operations="CREATE«¦, DELETE»")),
    "a subresource's operation": (NEVER_SENT, "CONNECT", native(resources="‸pods/exec", operations="«CREATE¦CONNECT»")),
    "a misspelt subresource": ("warning unknown-kind", '"evict"', native(resources="‸pods/evict«¦ion»")),
    "a policy about policies": (NEVER_SENT, "RBAC", native(
        group="admissionregistration.k8s.io", resources="‸validating«admissionpolicies¦webhookconfigurations»")),
    "a rule's scope": (IMPOSSIBLE, "namespaced", native(resources="‸pods", rule=", scope: «Cluster¦Namespaced»")),
    "a binding beside its policy": (IMPOSSIBLE, "only narrow", native().replace(
        "[Deny]", '[Deny], ‸matchResources: {resourceRules: '
                  '[{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [«services¦pods»]}]}')),
    "a Scale's labels": (IMPOSSIBLE, "no labels", native(
        group="apps", resources="‸deployments«/scale¦»", operations="UPDATE",
        match="objectSelector: {matchLabels: {a: b}}")),

    "a template's operations": (NEVER_SENT, "[CREATE, UPDATE, DELETE]", cel_template(
        "‸!(request.operation in ['DELETE'])", operations="«¦operations: [DELETE]»")),
    "a template's kinds": ("warning unread-kind", "Deployment", cel_template(
        f"!has({SPEC}.hostPID)", POD + "«, {apiGroups: [apps], kinds: [‸Deployment]}¦»")),
    "a template's versions": ("warning one-version-only", "autoscaling/v1", cel_template(
        f"«¦object.apiVersion == 'autoscaling/v2' && »!has(‸{SPEC}.behavior)",
        "{apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}")),
    "a template's Scales": ("warning scale-bypass", "also match", cel_template(
        f"{SPEC}.?replicas.orValue(0) < 4", DEPLOYMENT + "«¦, {kinds: [Scale]}»").replace("    kinds:", "    ‸kinds:")),

    "a pattern's boolean": (TYPE, "true or false", kyverno('{spec: {=(hostPID): ‸"«False¦false»"}}')),
    "a pattern's string": (TYPE, "in quotes", kyverno('{metadata: {annotations: {a: ‸«true¦"true"»}}}')),
    "a pattern's list": (TYPE, "a map", kyverno("{spec: {securityContext: ‸«[{runAsUser: 1}]¦{runAsUser: 1}»}}")),
    "a pattern's enum": (VALUE, "`Never`", kyverno(
        '{spec: {containers: [{imagePullPolicy: ‸"Always | !«never¦Never»"}]}}')),
    "a filter's operations": (NEVER_SENT, "CONNECT", kyverno(
        resources="kinds: [‸Pod/exec], operations: [«CREATE¦CONNECT»]")),
    "a filter's selector": (IMPOSSIBLE, "no labels", kyverno(
        resources="kinds: [‸Deployment«/scale¦»], selector: {matchLabels: {a: b}}")),
    "a nested parameter that CEL needs": ("warning missing-parameter", "`parameters.limits.most`", cel_template(
        "!variables.params.?limits.?most.hasValue() || object.spec.containers.size() <= variables.params.limits.most",
        properties=LIMITS, spec="‸parameters: {limits: {«¦most: 1»}}")),
    "a parameter that CEL never reads": ("warning unread-parameter", "`limits`", cel_template(
        "«true¦variables.params.?limits.orValue({}).size() > 0»", properties=LIMITS.replace("limits", "‸limits"))),
    "a PodTemplate's optional field": (UNGUARDED, "may be absent", native(
        "«¦!has(object.template.spec.hostPID) || »!‸object.template.spec.hostPID", resources="podtemplates")),
    "a PodTemplate beside Pods": (UNGUARDED, "every PodTemplate", native(
        "«¦object.kind != 'Pod' || »‸object.spec.containers.size() < 9", resources="pods, podtemplates")),
    "an optional field in Kyverno's CEL": (UNGUARDED, "may be absent", validates(
        f'cel: {{expressions: [{{expression: ‸"«¦!has({SPEC}.hostPID) || »!{SPEC}.hostPID"}}]}}')),
    "a condition on an operation that is not matched": (NEVER_SENT, "only for DELETE", denies(
        '"{{ request.operation }}"', "DELETE", "kinds: [Pod], operations: [«CREATE¦DELETE»]", "‸")),
    "Kyverno's CEL on an operation that is not matched": (NEVER_SENT, "filters", validates(
        """cel: {expressions: [{expression: ‸"request.operation != 'DELETE'"}]}""",
        "kinds: [Pod], operations: [«CREATE¦DELETE»]")),
    "a pattern for deletions": (NEVER_SENT, "use `deny`", kyverno(
        resources="kinds: [Pod], operations: [«DELETE¦CREATE»]").replace("pattern", "‸pattern")),
    "a connection to a Pod": (NEVER_SENT, "sent only with", validates(
        "deny: {}", "kinds: [‸Pod«¦/exec»], operations: [CONNECT]")),
    "a filter for webhook configurations": (NEVER_SENT, "only an audit", kyverno(
        resources="kinds: [‸«ValidatingWebhookConfiguration¦ConfigMap»]")),
    "a path in a condition": ("error unknown-path", "`hostNetwork`", denies(
        '‸"{{ request.object.spec.«hostnetwork¦hostNetwork» || `false` }}"', "true")),
    "a value in a condition": (VALUE, "`NodePort`", denies(
        '"{{ request.object.spec.type }}"', "‸«Nodeport¦NodePort»", "kinds: [Service]")),
    "a foreach's list": ("error unknown-path", "`containers`", validates(
        "foreach: [{list: ‸request.object.spec.«contianers¦containers», deny: {}}]")),
    "an element's field": ("error unknown-path", "`image`", validates(
        "foreach: [{list: request.object.spec.containers, deny: {conditions: "
        '[{key: ‸"{{ element.«imgae¦image» }}", operator: Equals, value: a}]}}]')),
}

SOUND = {
    "a field that differs from its fallback": native(f"{SPEC}.?nodeName.orValue('') == '' || {SPEC}.nodeName != 'a'"),
    "a list that is not its empty fallback": native(
        f"size({SPEC}.?volumes.orValue([])) == 0 || {SPEC}.volumes[0].name != 'a'"),
    "a condition's own default": denies('"{{ request.object.spec.dnsPolicy || \'unset\' }}"', "unset"),
    "a function after a path": denies('"{{ request.object.metadata.keys(@) }}"', "a"),
    "a PodTemplate's template": native("object.template.spec.containers[0].name != object.template.spec.dnsPolicy",
                                       resources="podtemplates"),
    "a default of its own": native(f"{SPEC}.?preemptionPolicy.orValue('unset') == 'unset'"),
    "a longer string": native(f"{SPEC}.dnsPolicy + 'x' != 'Defaultx'"),
    "a number or a name": native(f"{SPEC}.?ports.orValue([]).all(p, p.targetPort != 'web')", resources="services"),
    "a map's keys": native("object.metadata.?labels.orValue({}).all(key, key != 'a')"),
    "a deletion that is passed over": native(f"request.operation == 'DELETE' || !has({SPEC}.hostPID)"),
    "patterns that are text": kyverno(
        '{spec: {X(hostPID): "null", priority: ">0 & 3", dnsPolicy: "Cluster*", hostIPC: "{{ request.dryRun }}"}}'),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_outside_rego_is_found_and_its_twin_is_clean(portcullis, name):
    check_twins(portcullis, *MISTAKES[name])


@pytest.mark.parametrize("name", SOUND)
def test_sound_cel_and_patterns_have_no_finding(portcullis, name):
    assert findings(portcullis, SOUND[name], "--strict") == (0, [])
