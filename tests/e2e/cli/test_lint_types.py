"""Lint's findings about types and missing values, written as in test_lint_findings.py.

Every rule here is meant to deny POD. Each twin is what the finding's fix says to write, and must deny it.
"""
import json
import re
import textwrap

import pytest
from test_lint_findings import ALSO_REFUSED, without_refusal

POD = json.dumps({
    "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web"}},
    "spec": {"hostPID": True, "restartPolicy": "Never", "priority": 5,
             "volumes": [{"name": "host", "hostPath": {"path": "/etc"}}],
             "containers": [{"name": "web", "image": "evil.example/web:1", "ports": [{"containerPort": 22}],
                             "securityContext": {"privileged": True}}]}})
SCHEMA = {"prefixes": {"type": "array", "items": {"type": "string"}}, "most": {"type": "integer"},
          "mode": {"type": "string", "enum": ["strict", "lax"]}, "note": {"type": "string"},
          "labels": {"type": "array", "items": {"type": "object", "properties": {"key": {"type": "string"}}}}}
GIVEN = "{prefixes: [evil.example/], most: 1, mode: strict, labels: [{key: owner}]}"
HELPERS = """
pod := input.review.object  # portcullis:ignore unreached-rule
containers contains c if {  # portcullis:ignore unreached-rule
  some field in ["containers", "initContainers", "ephemeralContainers"]
  some c in input.review.object.spec[field]
}
"""
EACH = "some c in containers; "


def policy(body, rules="", message='"refused"', given=GIVEN, kinds='[{apiGroups: [""], kinds: [Pod]}]'):
    rego = f'package rule\nviolation contains {{"msg": msg}} if {{\n  {body}\n  msg := {message}\n}}\n{rules}{HELPERS}'
    return f"""\
# portcullis:ignore-file unread-parameter, never-in-audit
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {{name: rule}}
spec:
  crd:
    spec:
      names: {{kind: Rule}}
      validation: {{openAPIV3Schema: {json.dumps({"type": "object", "properties": SCHEMA})}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
{textwrap.indent(rego, " " * 14)}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Rule
metadata: {{name: first}}
spec:
  match: {{kinds: {kinds}}}
  {"" if "‸" in rego or "‸" in given else "‸"}parameters: {given}
"""


PRIVILEGED = EACH + "c.securityContext.privileged"
REQUIRED = "required := {label.key | some label in input.parameters.labels}; "

MISTAKES = {
    # Comparisons.
    "a boolean and a string": ("error type-mismatch", "write `true`, without quotes", policy(
        EACH + '‸c.securityContext.privileged == «"true"¦true»')),
    "by unification": ("error type-mismatch", "write `true`", policy('‸pod.spec.hostPID = «"True"¦true»')),
    "the request's kind": ("error type-mismatch", "`input.review.kind.kind`", policy(
        '‸input.review.kind«¦.kind» == "Pod"')),
    "through a function and a default": ("error type-mismatch", "write `true`", policy(
        'is_on(object.get(pod.spec, "hostPID", false))', 'is_on(flag) if ‸flag == «"true"¦true»')),
    "through a default of null": ("error type-mismatch", "write `true`", policy(
        '‸object.get(pod, ["spec", "hostPID"], null) == «"true"¦true»')),
    "a builtin's result": ("error type-mismatch", "is a number", policy(
        '‸count(pod.spec.volumes) == input.parameters.«mode¦most»')),
    "in a comprehension": ("warning type-mismatch", "write `22`", policy(
        'count([p | some c in containers; some p in c.ports; ‸p.containerPort == «"22"¦22»]) > 0')),
    "among a set": ("error type-mismatch", "write `22`", policy(EACH + '‸c.ports[_].containerPort in {«"22"¦22»}')),
    "an order": ("warning type-mismatch", "their types decide", policy('‸pod.spec.priority > «"1"¦1»')),
    "an order of a list": ("warning type-mismatch", "`count(pod.spec.volumes)`", policy(
        "‸«pod.spec.volumes¦count(pod.spec.volumes)» <= input.parameters.most")),
    "an inequality": ("warning type-mismatch", "always differ", policy('‸pod.spec.hostPID != «"false"¦false»')),
    "a string as an index": ("error type-mismatch", "`pod.metadata.name in [\"web\"]`", policy(
        '«["web"][‸pod.metadata.name]¦pod.metadata.name in ["web"]»')),
    "a list and its item": ("warning type-mismatch", '`not "a" in input.parameters.prefixes`', policy(
        '‸«input.parameters.prefixes != "a"¦not "a" in input.parameters.prefixes»')),
    "an order of a string": ("warning type-mismatch", "`to_number(tag)`", policy(
        EACH + 'tag := split(c.image, ":")[1]; ‸«tag¦to_number(tag)» < 2')),
    "sets of different things": ("warning type-mismatch", "nothing in common", policy(
        'count(‸{label«¦.key» | some label in input.parameters.labels} & {"owner"}) > 0')),

    # Arguments.
    "an array for a string": ("error wrong-argument", "strings.any_prefix_match", policy(
        EACH + "«startswith¦strings.any_prefix_match»(c.image, ‸input.parameters.prefixes)")),
    "an array for a set": ("error wrong-argument", "{item | item := input.parameters.prefixes[_]}", policy(
        'count({"a"} - ‸«input.parameters.prefixes¦{item | item := input.parameters.prefixes[_]}») > 0')),
    "no array for sprintf": ("error wrong-argument", "`[c.name]`", policy(
        PRIVILEGED, message='sprintf("%s is privileged", ‸«c.name¦[c.name]»)')),
    "a record for its name": ("error wrong-argument", "`v.name`", policy(
        'some v in pod.spec.volumes; startswith(‸v«¦.name», "h")')),
    "a string in arithmetic": ("error wrong-argument" + ALSO_REFUSED, 'to_number(split(c.image, ":")[1])', policy(
        EACH + '‸«split(c.image, ":")[1]¦to_number(split(c.image, ":")[1])» * 2 > 1')),
    "a holder that is assigned before the not": (
        "warning undefined-negation", 'object.get(pod.metadata, ["annotations"], {})', policy(
            'notes := ‸«pod.metadata.annotations¦object.get(pod.metadata, ["annotations"], {})»; not notes.owner')),
    "items of the wrong type": ("warning wrong-argument", "each item", policy(
        "pod.spec.hostPID",
        message='concat(", ", ‸«[v | some v in pod.spec.volumes]¦[v.name | some v in pod.spec.volumes]»)')),
    "one item of the wrong type": ("error wrong-argument", 'sprintf("%v", [p.containerPort])', policy(
        EACH + "some p in c.ports",
        message='concat(" ", ["port", ‸«p.containerPort¦sprintf("%v", [p.containerPort])»])')),
    "a string as a collection": ("error wrong-argument", "contains()", policy(
        EACH + '«"evil" in ‸c.image¦contains(c.image, "evil")»')),
    "an index for its item": ("error wrong-argument", "take the item", policy(
        "«pod.spec.volumes[v]¦v := pod.spec.volumes[_]»; ‸v.hostPath")),
    "a list among items": ("warning wrong-argument", "add `[_]`", policy(
        'named[_].name == "host"',
        "named contains v if v := pod.spec.‸volumes«¦[_]»\nnamed contains v if v := pod.spec.imagePullSecrets[_]")),

    # Values.
    "a near miss of an enum": ("error unknown-value", '`"Never"`',
                               policy('pod.spec.restartPolicy == ‸"«never¦Never»"')),
    "a value that may be newer": ("warning unknown-value", '"OnFailure"', policy(
        'pod.spec.restartPolicy == ‸"«Rarely¦Never»"')),
    "an operation": ("error unknown-value", '"CREATE"', policy('input.review.operation == ‸"«POST¦CREATE»"')),
    "one operation of two": ("warning unknown-value", '`"CREATE"`', policy(
        'input.review.operation in {‸"«Create¦CREATE»", "UPDATE"}')),
    "a parameter's enum": ("error unknown-value", '`"strict"`', policy('input.parameters.mode == ‸"«Strict¦strict»"')),
    "a kind": ("error unknown-value", '`"Pod"`', policy('pod.kind == ‸"«pods¦Pod»"')),
    "a group": ("error unknown-value", '`""`', policy('input.review.kind.group == ‸"«core¦»"')),
    "an apiVersion": ("error unknown-value", '`"v1"`', policy('pod.apiVersion == ‸"«core/¦»v1"')),
    "another case": ("error unknown-value", "lower case", policy('lower(pod.kind) == ‸"«Pod¦pod»"')),
    "a constraint's value": ("warning unknown-value", '`"Never"`', policy(
        "pod.spec.restartPolicy in input.parameters.prefixes", given="{prefixes: [‸«never¦Never»]}")),

    # Missing values.
    "an optional field in the message": ("warning undefined-message", '(c.securityContext, ["runAsUser"], 0)', policy(
        PRIVILEGED, message='sprintf("as %v", [‸«c.securityContext.runAsUser¦'
                            'object.get(c.securityContext, ["runAsUser"], 0)»])')),
    "by way of a variable": ("warning undefined-message", '["labels", "team"]', policy(
        'pod.spec.hostPID; team := ‸«pod.metadata.labels.team¦object.get(pod.metadata, ["labels", "team"], "")»',
        message='concat(" ", ["ask", team])')),
    "by way of a function": ("warning undefined-message", '["workingDir"]', policy(
        PRIVILEGED, 'describe(c) := sprintf("in %v", [‸«c.workingDir¦object.get(c, ["workingDir"], "")»])',
        message="describe(c)")),
    "the field that is missing": ("warning undefined-message", '["runtimeClassName"]', policy(
        "not pod.spec.runtimeClassName",
        message='sprintf("%v", [‸«pod.spec.runtimeClassName¦object.get(pod.spec, ["runtimeClassName"], "")»])')),
    "not of a call": ("warning undefined-negation", 'object.get(pod.metadata, ["labels", "team"], "")', policy(
        'not startswith(‸«pod.metadata.labels.team¦object.get(pod.metadata, ["labels", "team"], "")», "t-")')),
    "not of a membership in a helper": ("warning undefined-negation", '["labels", "a/b"]', policy(
        "is_bad(pod.metadata)",
        'is_bad(m) if not ‸«m.labels["a/b"]¦object.get(m, ["labels", "a/b"], "")» in {"x"}')),
    "not of a function": ("warning undefined-negation", '["affinity"], {}', policy(
        'not is_safe(‸«pod.spec.affinity¦object.get(pod.spec, ["affinity"], {})»)', "is_safe(a) if a.nodeAffinity")),
    "not of a function of a label": ("warning undefined-negation", '["labels", "team"]', policy(
        'not is_known(‸«pod.metadata.labels.team¦object.get(pod.metadata, ["labels", "team"], "")»)',
        'is_known(team) if team == "a"')),
    "not of a rule's value": ("warning undefined-negation", '["runtimeClassName"]', policy(
        'not {"safe"}[class]',
        'class := ‸«pod.spec.runtimeClassName¦object.get(pod.spec, ["runtimeClassName"], "")»')),
    "a parameter that every rule needs": ("warning missing-parameter", "never finds", policy(
        EACH + "startswith(c.image, input.parameters.prefixes[_])", given="{«¦prefixes: [evil]»}")),
    "a parameter that fills a set": ("warning missing-parameter", "`parameters.labels`", policy(
        REQUIRED + "count(required - object.keys(pod.metadata.labels)) > 0", given="{«¦labels: [{key: a}]»}")),
    "a parameter that one rule needs": ("warning missing-parameter", "`parameters.most`", policy(
        "pod.spec.priority > input.parameters.most", 'violation contains {"msg": "no"} if pod.spec.hostIPC',
        given="{«¦most: 1»}")),
    "a parameter in a message": ("warning missing-parameter", "violation is dropped", policy(
        "pod.spec.hostPID", 'violation contains {"msg": "no"} if pod.spec.hostIPC', "input.parameters.note",
        "{«¦note: a»}")),
    "violations": ("warning unreached-rule", "rename it to `violation`", policy(
        "pod.spec.hostIPC", '‸«violations¦violation» contains {"msg": "no"} if pod.spec.hostPID')),
    "deny": ("warning unreached-rule", '{"msg": msg}', policy(
        "pod.spec.hostIPC", '‸«deny contains "no"¦violation contains {"msg": "no"}» if pod.spec.hostPID')),
    "a helper that is never called": ("warning unreached-rule", "`is_bad`", policy(
        "«pod.spec.hostIPC¦is_bad(pod)»", "‸is_bad(p) if shares(p)\nshares(p) if p.spec.hostPID")),
}

SOUND = {
    "a function for several types": policy(
        "size(input.parameters.most) < size(input.parameters.mode)",
        "size(x) := x * 2 if { is_number(x) } else := count(x)"),
    "a function for a type that it is never given": policy(
        "size(count(pod.kind)) > 0", "size(x) := x if { is_number(x) } else := units.parse(x)"),
    "a comparison that fits one call": policy(
        'is(pod.spec.priority, 5); not is(pod.kind, 5)', "is(a, b) if a == b"),
    "a comparison with null": policy("pod.spec.hostPID != null"),
    "a number or a string": policy(EACH + 'c.livenessProbe.httpGet.port in {"http"}; c.resources.limits.cpu == 1'),
    "an audit's operation": policy('input.review.operation in {"CREATE", ""}'),
    "another kind": policy('pod.kind in {"Pod", "Deployment", "Rollout"}'),
    "a value of an unknown kind's field": policy('pod.spec.type == "Blue"', kinds="[]"),
    "a field that a later condition tests": policy(
        EACH + "user := c.securityContext.runAsUser; user < 1000", message='sprintf("%v", [user])'),
    "a field that a helper tests": policy(
        EACH + 'has(c, "workingDir")', "has(x, name) if x[name]", 'sprintf("%v", [c.workingDir])'),
    "a field that is not missing": policy(
        EACH + "not lacks(c)", "lacks(c) if not c.workingDir", 'sprintf("%v", [c.workingDir])'),
    "a field that a comprehension tests": policy(
        "some c in {c | some c in containers; c.workingDir}", message='sprintf("%v", [c.workingDir])'),
    "an assignment as the only test": policy("class := pod.spec.runtimeClassName", message='sprintf("%v", [class])'),
    "required and defaulted fields": policy(
        "some v in pod.spec.volumes; v.hostPath",
        message='sprintf("%v %v %v %v", [v.name, v.hostPath.path, pod.spec.dnsPolicy, pod.metadata.name])'),
    "a message with a fallback": policy(
        "pod.spec.hostPID", 'team := pod.metadata.labels.team if true\nelse := "nobody"', "team"),
    "not of an equality": policy("not pod.spec.hostUsers == false"),
    "not after a test": policy('pod.metadata.labels.team; not startswith(pod.metadata.labels.team, "t-")'),
    "not beside a rule for the missing field": policy(
        'not startswith(pod.metadata.labels.team, "t-")',
        'violation contains {"msg": "no"} if not pod.metadata.labels.team'),
    "not within not": policy("not is_good", 'is_good if not startswith(pod.metadata.labels.team, "x")'),
    "not of the unset values": policy('not pod.spec.nodeName in {null, ""}'),
    "a rule that a parameter turns on": policy(
        "input.parameters.note; pod.spec.priority > input.parameters.most",
        'violation contains {"msg": "no"} if pod.spec.hostIPC', given="{}"),
    "a parameter with a default": policy('pod.spec.priority > object.get(input.parameters, "most", 1)', given="{}"),
    "a parameter with a default in the schema": policy("pod.spec.priority > input.parameters.most", given="{}").replace(
        '"integer"', '"integer", "default": 1'),
    "an empty list of exemptions": policy("not pod.metadata.name in {p | some p in input.parameters.prefixes}",
                                          given="{}"),
    "a test beside the rules": policy("pod.spec.hostPID", "test_nothing if true"),
}


def findings(portcullis, text):
    done = portcullis("lint", "-o", "json", stdin=text.replace("‸", ""))
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)["findings"]


def choose(text, side):
    return re.sub("«(.*?)¦(.*?)»", side, text, flags=re.DOTALL)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_and_its_fix_works(portcullis, write, name):
    label, words, text = MISTAKES[name]
    wrong, right = choose(text, r"\1"), choose(text, r"\2").replace("‸", "")
    lines_before = wrong[:wrong.index("‸")].split("\n")
    label, found = without_refusal(label, findings(portcullis, wrong))
    assert [(f"{each['severity']} {each['code']}", each["line"], each["column"]) for each in found] == [
        (label, len(lines_before), len(lines_before[-1]) + 1)], found
    assert words in found[0]["message"] + found[0]["fix"]
    assert findings(portcullis, right) == []
    done = portcullis("test", "-f", write("policy.yaml", right), "-f", write("pod.json", POD))
    assert done.returncode == 1, done.stdout + done.stderr


@pytest.mark.parametrize("name", SOUND)
def test_what_is_sound_has_no_finding(portcullis, name):
    assert findings(portcullis, SOUND[name]) == []


@pytest.mark.parametrize("guard, codes", [("", ["misread-quantity"]), ("is_number(cpu); ", [])])
def test_a_test_of_a_quantitys_type_guards_only_its_own_rule(portcullis, guard, codes):
    other = 'violation contains {"msg": "no"} if is_string(containers[_].resources.limits.cpu)'
    text = policy(f"{EACH}cpu := c.resources.limits.cpu; {guard}to_number(cpu) > 2", other)
    assert [each["code"] for each in findings(portcullis, text)] == codes


def test_the_import_that_cures_a_negation_is_one_that_gatekeeper_refuses(portcullis, write):
    text = policy('not startswith(pod.metadata.labels.team, "t-")').replace("‸", "").replace(
        "package rule\n", "package rule\n              import future.keywords.not\n")
    assert [each["code"] for each in findings(portcullis, text)] == ["gatekeeper-refuses"]
    assert portcullis("test", "-f", write("policy.yaml", text), "-f", write("pod.json", POD)).returncode == 1


@pytest.mark.parametrize("text", [
    policy("is_on(pod.spec.hostPID)", 'is_on(x) if x == true\nis_on(x) if x == "true"'),
    policy("pod.spec.hostPID == true", 'violation contains {"msg": "no"} if pod.spec.hostPID == "true"'),
    policy("pod.spec.hostPID; not is_exempt", "is_exempt if startswith(pod.kind, input.parameters.prefixes)"),
    policy('pod.spec.hostPID == "true"', kinds="[]"),
], ids=["another definition", "another rule", "an exemption", "open kinds"])
def test_a_policy_that_may_still_work_gets_only_a_warning(portcullis, text):
    assert [each["severity"] for each in findings(portcullis, text)] == ["warning"]
