"""portcullis explain: the line that it names, and the reason that it gives, are true."""
import json
import re

import pytest
import yaml
from support.documents import (CONFLICT, STARTER, UNLINTED, admission_review, constraint, deployment, pod, stream,
                               template)
from test_lint_values import cel_template, denies, kyverno, native, validates

POD = {**pod(team="a"), "spec": {"replicas": 3, "volumes": [], "containers": [
    {"name": "web", "image": "nginx", "ports": [{"port": 80}, {"port": 443}]}, {"name": "log", "image": "tail"}]}}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "gold"}}}
CONTAINER = "c := input.review.object.spec.containers[_]"


@pytest.fixture
def explain(portcullis, write, tmp_path):
    def run(*documents, rules=None, options=("--object", "Pod/web")):
        write("t.yaml", template(rules) if rules else template())
        return portcullis("explain", "--as-written", "t.yaml", *options, stdin=stream(*documents), cwd=tmp_path)

    return run


def violation(*body):
    """Its head is on line 14, and its body starts on line 15."""
    return 'violation[{"msg": "no"}] {\n' + "".join(f"  {line}\n" for line in body) + "}\n"


@pytest.mark.parametrize("rules, lines", {
    "a misspelt key": (violation("c := input.review.object.spec.contianers[_]", "c.image"), [
        "t.yaml:15: c := input.review.object.spec.contianers[_]",
        '  is undefined: input.review.object.spec has no "contianers", though it has "containers"']),
    "the first missing key": (violation(CONTAINER, "c.securityContext.privileged"), [
        "t.yaml:16: c.securityContext.privileged",
        '  is undefined: c has no "securityContext", only "image", "name", "ports"; c.name = "web";',
        "    first of 2 tries to end here"]),
    "the furthest of several tries": (violation(CONTAINER, 'c.name == "log"', 'c.image == "nginx"'), [
        't.yaml:17: c.image == "nginx"', '  does not hold: c.image = "tail"; c.name = "log"']),
    "a comparison": (violation("input.review.object.spec.replicas > input.parameters.limit"), [
        "t.yaml:15: input.review.object.spec.replicas > input.parameters.limit",
        "  does not hold: input.review.object.spec.replicas = 3; input.parameters.limit = 5"]),
    "an empty list": (violation("v := input.review.object.spec.volumes[_]", "v.hostPath"), [
        "t.yaml:15: v := input.review.object.spec.volumes[_]",
        "  is undefined: input.review.object.spec.volumes is empty"]),
    "every value of a wildcard": (violation("s := input.review.object.spec", "s.containers[_].ports[_].port == 22"), [
        "t.yaml:16: s.containers[_].ports[_].port == 22",
        "  does not hold: s.containers[_].ports[_].port = 80 or 443"]),
    "a negation": (violation('not input.review.object.metadata["labels"].team'), [
        't.yaml:15: not input.review.object.metadata["labels"].team',
        '  what it negates holds: input.review.object.metadata["labels"].team = "a"']),
    "an undefined argument under not": (violation('not startswith(input.parameters.limt, "a")'), [
        't.yaml:15: not startswith(input.parameters.limt, "a")',
        '  is undefined despite `not`, because an argument is: input.parameters has no "limt", though it has "limit"']),
    "the turn that held under not": (violation('not known("b")') + 'known(x) {\n  y := ["a", "b"][_]\n  x == y\n}\n', [
        't.yaml:15: not known("b")', "  what it negates holds", "  line 17: known(x)", "    line 19: x == y",
        '      holds: x = "b"; y = "b"']),
    "inside a function": (violation("big(2)") + "big(n) { n > 10 }\n", [
        "t.yaml:15: big(2)", "  does not hold", "  line 17: n > 10", "    does not hold: n = 2"]),
    "a rule that is read twice": (violation("on") + violation("on") + "on { input.review.name == `a` }\n", [
        "t.yaml:15: on", "  does not hold", "  line 20: input.review.name == `a`",
        '    does not hold: input.review.name = "web"', "t.yaml:18: on", "  does not hold", "  for the reasons above"]),
    "a rule's value": (violation("most < 1") + "default most = 0\nmost = 7 { input.review }\n", [
        "t.yaml:15: most < 1", "  does not hold: most = 7"]),
    "where an empty set came from": (violation("gone := {k | input.parameters.keys[k]}", "count(gone) > 0"), [
        "t.yaml:16: count(gone) > 0", "  does not hold: gone = set()",
        "  line 15: gone := {k | input.parameters.keys[k]}", '    from: input.parameters has no "keys", only "limit"']),
    "a variable that a closure hides": (violation("x := 1", "count([x | x := [2][_]; x > 5]) == 1"), [
        "t.yaml:16: count([x | x := [2][_]; x > 5]) == 1", "  does not hold"]),
    "an input that is replaced": (violation("on with input as 1") + "on { input == 2 }\n", [
        "t.yaml:15: on with input as 1", "  does not hold", "  line 17: input == 2", "    does not hold"]),
    "every": ("import future.keywords.every\n" + violation("every n in [1, 9, 2] { n < 5 }"), [
        "t.yaml:16: every n in [1, 9, 2] { n < 5 }", "  does not hold for all of them", "  line 16: n < 5",
        "    does not hold: n = 9"]),
}.values())
def test_a_pass_names_the_line_and_the_reason(explain, rules, lines):
    done = explain(constraint(parameters={"limit": 5}), POD, rules=rules + UNLINTED)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[1:-1] == ["  pass      owned (Rule)", *(f"    {line}" for line in lines)]


def test_an_error_that_rego_hides_is_shown(explain):
    done = explain(constraint(), POD, rules=violation("to_number(input.review.name) > 1"))
    assert re.search(r'input.review.name = "web";\s+a call is undefined because of an error: .*to_number', done.stdout)


@pytest.mark.parametrize("match, reason", [
    ({"kinds": [{"apiGroups": ["v1"], "kinds": ["Pod"]}]}, 'the object is of kind "Pod" in the group ""'),
    ({"scope": "Cluster"}, 'the object is in the namespace "shop"'),
    ({"namespaces": ["prod-*"]}, 'the object is in the namespace "shop"'),
    ({"excludedNamespaces": ["sh*"]}, 'the object is in the namespace "shop"'),
    ({"labelSelector": {"matchLabels": {"team": "b"}}}, 'the object has the labels {"team": "a"}'),
    ({"namespaceSelector": {"matchLabels": {"tier": "tin"}}}, 'the Namespace "shop" has the labels {"tier": "gold"}'),
    ({"name": "db"}, 'the object\'s name is "web"'),
    ({"source": "Generated"}, "the object is an original"),
])
def test_a_miss_names_the_field_and_both_sides(explain, match, reason):
    [(field, value)] = match.items()
    done = explain(constraint(match=match), POD, NAMESPACE)
    assert done.stdout.splitlines()[1:-1] == ["  no match  owned",
                                              f"    match.{field} is {json.dumps(value)}, and {reason}"]


def test_a_violation_shows_its_conditions_and_what_was_printed(explain):
    rules = violation(CONTAINER, "print(c.name)", 'c.image == "tail"')
    done = explain(constraint(), admission_review(POD), rules=rules)
    assert done.returncode == 1
    assert "  deny      owned (Rule)\n    message: no\n    t.yaml:14: violation[" in done.stdout
    assert done.stdout.endswith('      line 17: c.image == "tail"\n        holds: c.image = "tail"; c.name = "log"\n'
                                "    printed: web\n    printed: log\n\n")


def test_an_evaluation_error_exits_2(explain):
    done = explain(constraint(), POD, rules=CONFLICT)
    assert done.returncode == 2
    assert re.search("error     owned .*\n.*eval_conflict_error", done.stdout)


def test_a_workload_is_explained_through_its_pod(explain):
    assert "--expand-workloads would review its Pod" in explain(constraint(), deployment(), options=()).stdout
    done = explain(constraint(), deployment(), options=["--expand-workloads"])
    assert "it implies the Pod web-pod, by deployment-pods\n  deny      owned" in done.stdout


@pytest.mark.parametrize("options, shown", [
    ([], ["web", "a", "b", "db", "a", "b"]),
    (["--constraint", "b"], ["web", "b", "db", "b"]),
    (["--constraint", "Rule/a", "--object", "pod/shop/db"], ["db", "a"]),
])
def test_selecting(explain, options, shown):
    done = explain(constraint("a"), constraint("b"), pod(), pod("db"), options=options)
    assert re.findall(r"(?:Pod shop/|deny +)(\w+)", done.stdout) == shown


@pytest.mark.parametrize("options, message", [
    (["--constraint", "owner"], "did you mean owned?"), (["--object", "Pod/db"], 'no object "Pod/db"'),
    (["--object", "web"], "write KIND/NAME")])
def test_selecting_nothing_exits_2(explain, options, message):
    done = explain(constraint(), pod(), options=options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_each_starter_rule_is_explained_by_a_line_of_its_file_and_true_facts(portcullis, repository):
    done = portcullis("explain", *STARTER, "-f", "tests/samples/admitted.yaml", "--as-written")
    admitted = yaml.safe_load((repository / "tests/samples/admitted.yaml").read_text())
    passes = re.findall(r"^  pass .*\n((?:    .*\n)+)", done.stdout, re.M)
    assert len(passes) == sum("Pod" in path.read_text() for path in (repository / "constraints/starter").iterdir())
    for text in passes:
        stops = re.findall(r"^    (templates/\S+):(\d+): (.*)\n      \S", text, re.M)
        source = (repository / stops[0][0]).read_text()
        assert len(stops) == len(re.findall(r"^ +violation\b", source, re.M))
        for line, code in [stop[1:] for stop in stops] + re.findall(r"line (\d+): (.*)", text):
            assert code.removesuffix(" ...") in source.splitlines()[int(line) - 1]
    roots = {"input.review.object": admitted, "container": admitted["spec"]["containers"][0]}
    absences = re.findall(r' (input.review.object|container)((?:\.\w+)*) has no "(\w+)"', done.stdout)
    assert len(absences) > 8
    for root, path, key in absences:
        value = roots[root]
        for step in path.split(".")[1:]:
            value = value[step]
        assert key not in value


def lines_of(done):
    return [line.strip() for line in done.stdout.splitlines()]


def test_a_denial_is_followed_into_a_negated_rule(explain):
    rules = violation("not labelled") + 'labelled { input.review.object.metadata.labels.team == "b" }'
    assert lines_of(explain(constraint(), POD, rules=rules))[-4:-1] == [
        "holds", 'line 17: input.review.object.metadata.labels.team == "b"',
        'does not hold: input.review.object.metadata.labels.team = "a"']


@pytest.mark.parametrize("condition, reason", [("not is_web(c)", "does not hold"), ("is_log(c)", "holds")])
def test_a_denial_shows_the_call_that_led_to_it_and_not_an_earlier_one(explain, condition, reason):
    rules = violation(CONTAINER, condition,
                      "true") + 'is_web(x) { x.image == "nginx" }\nis_log(x) { x.image == "tail" }'
    lines = lines_of(explain(constraint(), POD, rules=rules))
    assert f'{reason}: x.image = "tail"; x.name = "log"' in lines
    assert not any('x.name = "web"' in line for line in lines)


def test_a_policy_that_never_fired_says_where_the_objects_stopped(explain):
    pods = [{**POD, "metadata": {"name": f"p{index}", "namespace": "shop"}} for index in range(300)]
    pods[7] = {**pods[7], "spec": {"containers": []}}
    rules = violation(CONTAINER, "c.securityContxt.privileged") + violation("input.review.object.spec.hostPID")
    lines = lines_of(explain(constraint(), *pods, rules=rules, options=()))
    assert lines[-8].endswith("matched 300 objects, and never fired")
    assert lines[-7:-1] == [
        f"t.yaml:15: {CONTAINER}", "1 stopped here",
        "t.yaml:16: c.securityContxt.privileged", '299 stopped here, for want of the key "securityContxt"',
        "t.yaml:19: input.review.object.spec.hostPID", 'all 300 stopped here, for want of the key "hostPID"']
    pods[200] = {**pods[200], "spec": {"hostPID": True}}
    assert "never fired" not in explain(constraint(), *pods, rules=rules, options=()).stdout


def test_a_not_that_was_never_tried_is_named(explain):
    rules = violation("notes := input.review.object.metadata.annotations", "not notes.team")
    assert "so `not notes.team` (line 16) is never tried: give notes a default with object.get" in lines_of(
        explain(constraint(), POD, rules=rules))


def test_a_rule_with_several_definitions_is_explained_by_each(explain):
    rules = violation("risky(input.review.object.kind)") + 'risky("Job")\nrisky(kind) { startswith(kind, "Cron") }'
    other = {**POD, "metadata": {"name": "other", "namespace": "shop"}}
    lines = lines_of(explain(constraint(), POD, other, rules=rules, options=()))
    assert 'does not hold: input.review.object.kind = "Pod"; none of 2 definitions of risky holds' in lines
    assert lines[lines.index('line 17: risky("Job")') + 1] == "this definition is for other arguments"
    assert lines[-5:-1] == ['t.yaml:17: risky("Job")', "all 2 stopped here",
                            't.yaml:18: startswith(kind, "Cron")', "all 2 stopped here"]


PRIVILEGED = "has(c.securityContext) && c.securityContext.?privileged.orValue(false)"
WITHOUT_CONTEXT = 'all 3 stopped here, for want of the key "securityContext"'


@pytest.mark.parametrize("policy, place, count", [
    (native(f"size(object.spec.containers.filter(c, {PRIVILEGED})) == 0"), ": has(c.securityContext)", WITHOUT_CONTEXT),
    (cel_template("object.spec.volumes.all(v, !has(v.hostPath))"), ": object.spec.volumes", "all 3 stopped here"),
    (validates(f'cel: {{expressions: [{{expression: "!object.spec.containers.exists(c, {PRIVILEGED})"}}]}}'),
     ": has(c.securityContext)", WITHOUT_CONTEXT),
    (kyverno("{spec: {containers: [{=(securityContext): {privileged: false}}]}}"),
     "/spec/containers/*/=(securityContext)", WITHOUT_CONTEXT),
    (kyverno("{spec: {containers: [{(name): db, image: a}]}}"), "/spec/containers/*/(name)", "all 3 stopped here"),
    (denies('"{{ request.object.kind }}"', "a"), '"{{ request.object.kind }}" AnyIn ["a"]', "all 3 stopped here"),
    (validates("foreach: [{list: request.object.spec.volumes, deny: {}}]"),
     "foreach request.object.spec.volumes, which is empty", "all 3 stopped here"),
], ids=["vap", "template", "kyverno's cel", "absent anchor", "conditional anchor", "deny", "foreach"])
def test_cel_and_kyverno_that_never_fired_say_where_the_objects_stopped(portcullis, write, policy, place, count):
    pods = [{**POD, "metadata": {"name": f"p{index}", "namespace": "shop"}} for index in range(3)]
    lines = lines_of(portcullis("explain", "--as-written", write("policy.yaml", policy), "-", stdin=stream(*pods)))
    assert lines[-4].endswith("matched 3 objects, and never fired")
    assert lines[-3].endswith(place) and lines[-2] == count


def test_an_anchor_gives_its_path_and_no_secret(portcullis, write):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"key": "aHVudGVyMg=="}}
    policy = write("policy.yaml", kyverno("{data: {(key): x, other: x}}", "kinds: [Secret]"))
    shown = portcullis("explain", policy, "-", stdin=stream(secret)).stdout
    assert "at /data/ the anchor (key) does not hold" in shown and "aHVudGVyMg" not in shown
