"""Lint holds policies against what Kubernetes serves and sends. Rows are written as in test_lint_findings.py."""
import pytest
from support.documents import stream
from test_lint_findings import (CONTAINERS, DEPLOYMENT, OBJECT, POD, SCOPED, WIDGET_CRD, check_twins, choose,
                                constraint, findings, policy, uses_helper, v1_policy)

SCALE = "{apiGroups: [autoscaling], kinds: [Scale]}"
AUTOSCALER = "{apiGroups: [autoscaling], kinds: [HorizontalPodAutoscaler]}"
AUDITED = SCOPED.replace("validation.", "audit.")
LIMIT = f"{OBJECT}.spec.replicas > 3"
INGRESSES = '["networking.k8s.io/v1"].Ingress[_]'


def listing(operations, text):
    return text.replace("      rego: |", f"      {operations}\n      rego: |")


def for_requests(operations, body, rules="", kinds=POD):
    return listing(operations, policy(body, rules, kinds=kinds, spec=SCOPED)).replace("violation[", "‸violation[", 1)


def looks_up(path):
    return policy("data.inventory." + path)


def with_limits(test, rules=""):
    return policy(f"limits := containers[_].resources.limits; {test}", CONTAINERS + rules)


def beside(document):
    return policy() + "\n---\n" + document


def expansion(source, group="apps", kinds="Deployment"):
    return f"""\
apiVersion: expansion.gatekeeper.sh/v1beta1
kind: ExpansionTemplate
metadata: {{name: first}}
spec:
  applyTo: [{{groups: [{group}], versions: [v1], kinds: [{kinds}]}}]
  templateSource: {source}
  generatedGVK: {{group: "", version: v1, kind: Pod}}
---
""" + policy()


NEVER_SENT, REFUSED, UNKNOWN = "warning never-sent", "warning gatekeeper-refuses", "warning unknown-field"
IMPOSSIBLE, DOUBTFUL = "error impossible-match", "warning impossible-match"
MISTAKES = {
    "DELETE is not listed": (NEVER_SENT, "[CREATE, UPDATE, DELETE]", for_requests(
        "«¦operations: [CREATE, UPDATE, DELETE]»", 'input.review.operation == "DELETE"')),
    "DELETE through a helper, under a star": (NEVER_SENT, "never be deleted", for_requests(
        "operations: [«'*'¦DELETE»]", "leaves", 'leaves { {"DELETE"}[_] = input.review.operation }')),
    "CREATE is not listed": (NEVER_SENT, "only for CREATE", for_requests(
        "operations: [«UPDATE¦CREATE»]", 'input.review.operation == "CREATE"')),
    "CONNECT to a Pod": (NEVER_SENT, "PodExecOptions", for_requests(
        "operations: [CREATE, CONNECT]", 'input.review.operation == "CONNECT"',
        kinds='{apiGroups: [""], kinds: [«Pod¦PodExecOptions»]}')),
    "a connection without CONNECT": (NEVER_SENT, "[CREATE, UPDATE, CONNECT]", listing(
        "«¦operations: [CREATE, UPDATE, CONNECT]»",
        policy(f"{OBJECT}.tty", kinds='{apiGroups: [""], kinds: [‸PodExecOptions]}'))),
    "a Scale without UPDATE": (NEVER_SENT, "only with UPDATE", listing(
        "operations: [CREATE«¦, UPDATE»]", policy(LIMIT, kinds=SCALE.replace("[Scale", "[‸Scale")))),
    "a webhook configuration": (NEVER_SENT, "only an audit", policy(
        kinds="{apiGroups: [admissionregistration.k8s.io], kinds: [‸MutatingWebhookConfiguration]}",
        spec=f"«¦{AUDITED}»")),

    "inventory: no group": (IMPOSSIBLE, '"networking.k8s.io"', looks_up(
        'namespace[_]["«¦networking.k8s.io/»v1"].‸Ingress[_]')),
    "inventory: core as a group": (IMPOSSIBLE, '["v1"].Service', looks_up('namespace[_]["«core/¦»v1"].‸Service[_]')),
    "inventory: a plural": (IMPOSSIBLE, ".Service[NAME]", looks_up("namespace[_].v1.‸«services¦Service»[_]")),
    "inventory: a plural in any version": (IMPOSSIBLE, ".Pod[NAME]", looks_up("namespace[_][_].‸«Pods¦Pod»[_]")),
    "inventory: a retired version": ("warning unknown-kind", "not served", looks_up(
        'namespace[_]["networking.k8s.io/v1«beta1¦»"].‸Ingress[_]')),
    "inventory: a retired group": ("warning unknown-kind", "networking.k8s.io/v1", looks_up(
        'namespace[_]["«extensions/v1beta1¦networking.k8s.io/v1»"].‸Ingress[_]')),
    "inventory: namespaced": (IMPOSSIBLE, "is namespaced", looks_up(
        "«cluster¦namespace[_]»" + INGRESSES.replace("Ing", "‸Ing"))),
    "inventory: cluster-scoped": (IMPOSSIBLE, "is cluster-scoped", looks_up("«namespace[_]¦cluster».v1.‸Node[_]")),
    "inventory: a CRD's scope": (IMPOSSIBLE, "is namespaced", looks_up(
        '«cluster¦namespace[_]»["example.com/v1"].‸Widget[_]') + WIDGET_CRD),
    "inventory: a Namespace's metadata": ("error unknown-path", 'cluster["v1"].Namespace', looks_up(
        "«namespace¦cluster.v1.Namespace»[input.review.namespace].‸metadata.annotations.a")),
    "inventory: no apiVersion": ("error unknown-path", '["v1"].Node', looks_up("cluster«¦.v1».‸Node[_]")),
    "inventory: a group with no version": ("error unknown-path", '"apps/v1"', looks_up(
        'namespace[_][‸"apps«¦/v1»"].Deployment[_]')),
    "inventory: no namespace": (IMPOSSIBLE, "[NAMESPACE]", looks_up("namespace«¦[_]»[‸" + INGRESSES[1:])),

    "an empty namespace": (IMPOSSIBLE, "can be called", policy(match='namespaces: [‸"«¦shop»"]')),
    "a bad namespace beside a good one": (DOUBTFUL, "can be called", policy(match='namespaces: [a-*, ‸"«¦b»"]')),
    "every namespace is excluded": (DOUBTFUL, "every namespace", policy(match='‸excludedNamespaces: ["«¦kube-»*"]')),
    "two values for one label": (DOUBTFUL, '"tier"', policy(
        match="‸namespaceSelector: {matchLabels: {tier: a}, "
              "matchExpressions: [{key: tier, operator: In, values: [b«¦, a»]}]}")),
    "a label that is needed and forbidden": (DOUBTFUL, '"tier"', policy(
        match="‸labelSelector: {matchLabels: {tier: a}, matchExpressions: [{key: «tier¦b», operator: DoesNotExist}]}")),
    "labels of a Scale": (DOUBTFUL, "no labels", policy(
        LIMIT, kinds=SCALE, match="«‸labelSelector: {matchLabels: {app: a}}¦name: a»")),

    "a workload beside Pods": ("warning unread-kind", "match only Pods", policy(
        "containers[_].securityContext.privileged", CONTAINERS,
        kinds='{apiGroups: ["", apps], kinds: [Pod«, ‸Deployment¦»]}')),
    "a CronJob beside Deployments": ("warning unread-kind", "`spec.template`", policy(
        f"{OBJECT}.spec.template.spec.hostPID", kinds=DEPLOYMENT + ", {apiGroups: [batch], kinds: [‸«Cron¦»Job]}")),
    "a Scale that is asked for labels": ("warning unread-kind", "`metadata.labels`", policy(
        f"{LIMIT}«; not {OBJECT}.metadata.labels.big¦»", kinds=f"{DEPLOYMENT}, " + SCALE.replace("[Scale", "[‸Scale"))),
    "a field of v2": ("warning one-version-only", "not in autoscaling/v1", policy(
        f"{OBJECT}.spec.‸metrics[_].external", '«¦violation[{"msg": "v2"}] { input.review.kind.version != "v2" }»',
        kinds=AUTOSCALER)),
    "a field of v1": ("warning one-version-only", "not in autoscaling/v2", policy(
        f"{OBJECT}.spec.‸targetCPUUtilizationPercentage > 80",
        f'«¦violation[{{"msg": "v2"}}] {{ {OBJECT}.spec.metrics[_].resource.target.averageUtilization > 80 }}»',
        kinds=AUTOSCALER)),

    "cpu as bytes": ("warning misread-quantity", "a million", with_limits("‸units.parse«_bytes¦»(limits.cpu) > 2")),
    "memory as a number": ("warning misread-quantity", "to_number", with_limits(
        "size(limits.memory) > 2", "size(x) = ‸«to_number¦units.parse»(x)")),
    "a quantity as text": ("warning misread-quantity", "as text", with_limits(
        '‸«limits.memory > "1Gi"¦units.parse(limits.memory) > units.parse("1Gi")»')),

    "a CronJob's template": ("error unknown-path", "spec.jobTemplate.spec.template", expansion(
        "‸spec.«¦jobTemplate.spec.»template", "batch", "CronJob")),
    "one kind of two lacks the source": ("warning unknown-path", "CronJob", expansion(
        "‸spec.template", "batch", "Job«, CronJob¦»")),
    "a source that is too deep": ("warning unknown-path", "`templateSource: spec.template`", expansion(
        "‸spec.template«.spec¦»")),
    "an expansion's group": (IMPOSSIBLE, '"apps"', expansion("spec.template", "«batch¦apps»", "‸Deployment")),

    "a field of a manifest": (UNKNOWN, "`imagePullPolicy`", beside(
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{‸imagePull«¦Pol»icy: Never}]}")),
    "a field of a custom resource": (UNKNOWN, "`colour`", beside(
        "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {‸col«¦o»ur: a, extra: {a: 1}}\n")
        + WIDGET_CRD),
    "a field of a Secret": (UNKNOWN, "no such field", beside(
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n‸«hunter2¦data»: {}")),
    "a policy's metadata": (UNKNOWN, "`annotations`", policy().replace(
        "  name: first", "  name: first\n  ‸annotation«¦s»: {a: b}")),
    "a policy's root": (UNKNOWN, "kubectl apply", "«‸libs: []¦status: {}»\n" + policy().removeprefix("---\n")),
    "a Config's sync": (UNKNOWN, "syncOnly", beside(
        "apiVersion: config.gatekeeper.sh/v1alpha1\nkind: Config\n"
        "metadata: {name: config, namespace: gatekeeper-system}\nspec: {sync: {‸sync«o¦O»nly: []}}")),

    "one suffix of a quantity": ("warning misread-quantity", "only one of its suffixes", with_limits(
        '‸«to_number(trim_suffix(limits.memory, "Mi"))¦units.parse(limits.memory)» > 512')),
    "an item that lacks a parameter": ("warning missing-parameter", "`parameters.ranges[_].most`", policy(
        f"{OBJECT}.spec.priority > input.parameters.ranges[_].most",
        properties="{ranges: {type: array, items: {type: object, properties: {most: {type: integer}}}}}",
        spec="parameters: {ranges: [{most: 1}, ‸{«¦most: 2»}]}")),
    "a generated kind in the wrong group": ("warning unknown-kind", 'group: ""', expansion("spec.template").replace(
        'generatedGVK: {group: ""', '‸generatedGVK: {group: «apps¦""»')),
    "a v0 head in v1": (REFUSED, "contains", v1_policy('‸violation«[{"msg": "no"}]¦ contains {"msg": "no"}» if true')),
    "a repeated import": (REFUSED, "repeated", v1_policy(
        'import future.keywords.in\n«‸import future.keywords.in¦»\nviolation contains {"msg": "no"} if true')),
    "the newer not": (REFUSED, "newer", policy(imports="«‸import future.keywords.not¦»")),
    "a template string": (REFUSED, "sprintf", v1_policy('violation contains {"msg": ‸«$"no {1}"¦"no"»} if true')),
    "a newer builtin": (REFUSED, "newer", policy("‸array.«flatten¦reverse»([1])")),
    "an argument called input": (REFUSED, "rename", policy("fits([1])", "fits([‸«input¦_»]) { true }")),
    "a constant's key": (REFUSED, "`strict`",
                         policy("settings.a.‸«strcit¦strict»", 'settings := {"a": {"strict": 1}}')),
    "a local constant's key": (REFUSED, "no such key", policy('own := {"a": 1}; not own.‸«b¦a»')),
    "a lib's constant": (REFUSED, "`most`", uses_helper(
        "helpers.limits.‸«mots¦most»", 'limits := {"most": 1}')),
    "a list as a set": (REFUSED, "array", policy('names[‸"a"]', 'names := «["a"]¦{"a"}»')),
    "a rule of another type": (REFUSED, "number", policy('most == ‸«"1"¦1»', "most := 1")),
}

SOUND = {
    "a holder that is also tested": policy(f"notes := {OBJECT}.metadata.annotations; notes.kept; not notes.owner"),
    "a PodTemplate's containers in a message": policy(
        f"msg := {OBJECT}.template.spec.dnsPolicy", head='{"msg": msg}', kinds=POD.replace("Pod", "PodTemplate")),
    "versions that are tried in turn": policy(
        'data.inventory.namespace[_][["extensions/v1beta1", "networking.k8s.io/v1"][_]].Ingress[_]'),
    "a helper for both scopes": policy(
        'stored("Node"); stored("Pod")', "stored(kind) { data.inventory.cluster.v1[kind][_] }\n"
                                         "stored(kind) { data.inventory.namespace[_].v1[kind][_] }"),
    "a custom kind in the inventory": looks_up('namespace[_]["example.com/v1"].Service[_]'),
    "a custom kind in any version": looks_up("namespace[_][_].Route[_]"),
    "a lib's definition for another caller": policy(
        "helpers.adds(containers[_])", CONTAINERS, imports="import data.lib.helpers",
        lib="adds(x) { x.securityContext.capabilities.add[_] }\nadds(x) { x.spec.extra[_] }"),
    "kinds that each have a path": policy(
        "spec.hostPID", f"spec = {OBJECT}.spec.template.spec {{ true }} else = {OBJECT}.spec",
        kinds=f"{POD}, {DEPLOYMENT}"),
    "a quantity that is taken apart": with_limits(
        "cores(limits.cpu) > 2", 'cores(x) = to_number(x) { not endswith(x, "m") }\n'
                                 'cores(x) = to_number(trim(x, "m")) / 1000 { endswith(x, "m") }'),
    "a Suite, which is never applied": beside(
        "apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\nmetadata: {name: a}\ntests: []"),
    "a count of devices": with_limits('to_number(limits["example.com/gpu"]) > 2'),
    "a deletion that is passed over": policy('input.review.operation != "DELETE"'),
    "a label that a Scale is to lack": policy(
        LIMIT, kinds=f"{DEPLOYMENT}, {SCALE}",
        match="labelSelector: {matchExpressions: [{key: big, operator: DoesNotExist}]}"),
    "a constant that a variable shadows": policy(
        "named(input.review.object.metadata)", 'own := {"a": 1}\nnamed(own) { own.name }'),
    "a key of one definition": policy("own.b", 'default own = {"a": 1}\nown = {"b": 1} { input.review.name }'),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_about_kubernetes_is_found_and_its_twin_is_clean(portcullis, name):
    check_twins(portcullis, *MISTAKES[name])


@pytest.mark.parametrize("name", SOUND)
def test_what_suits_kubernetes_has_no_finding(portcullis, name):
    assert findings(portcullis, SOUND[name], "--strict") == (0, [])


def denied(portcullis, text, *objects):
    done = portcullis("test", "--as-written", stdin=text + "\n---\n" + stream(*objects))
    assert done.returncode != 2, done.stderr
    return done.returncode == 1


def scale(replicas):
    return {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web", "namespace": "shop"},
            "spec": {"replicas": replicas}}


ANOTHER_TEMPLATE = "---\n" + policy(LIMIT, kinds=SCALE).replace("Rule", "Most").replace("name: rule", "name: most")


@pytest.mark.parametrize("body, match, words, added", [
    (LIMIT, "", "also match", None),
    (f"not {OBJECT}.spec.template.metadata.labels.small; {LIMIT}", "", "in another", ANOTHER_TEMPLATE),
    (f'{OBJECT}.kind == "Deployment"; {LIMIT}', "", "tests for other kinds", ANOTHER_TEMPLATE),
    (LIMIT, "labelSelector: {matchLabels: {app: a}}", "no labels",
     constraint(SCALE, "name: web").replace("first", "second")),
], ids=["the same constraint", "a field", "a kind", "a selector"])
def test_the_advice_about_scales_leaves_a_working_policy(portcullis, body, match, words, added):
    before = policy(body, kinds=DEPLOYMENT, match=match)
    assert [words in each["fix"] for each in findings(portcullis, before)[1]] == [True]
    after = before + added if added else policy(body, kinds=f"{DEPLOYMENT}, {SCALE}")
    assert findings(portcullis, after, "--strict") == (0, [])
    assert [denied(portcullis, after, scale(replicas)) for replicas in (2, 9)] == [False, True]


def test_the_advice_about_quantities_leaves_a_working_policy(portcullis):
    after = choose(MISTAKES["cpu as bytes"][2], r"\2").replace("‸", "")
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"},
             "spec": {"containers": [{"resources": {"limits": {"cpu": cpu}}}]}} for cpu in ("500m", "2500m", "3")]
    assert [denied(portcullis, after, pod) for pod in pods] == [False, True, True]
