"""CEL in `eval`, and in a ConstraintTemplate."""
import json

import pytest
from support.cel_documents import cel_template, named
from support.documents import admission_review, constraint, deployment, kinds, pod, stream, thing
from support.puppet import write_policies
from support.webhook import Webhook

PREFER_CEL = "--enable-k8s-native-validation=true"
SAYS_REGO = 'package rule\n\nviolation[{"msg": "in Rego"}] { true }'
SAYS_CEL = {"expression": "false", "message": "in CEL"}
LIMIT = {"type": "object", "properties": {"limit": {"type": "integer", "default": 2}}}


@pytest.fixture
def messages(portcullis):
    def review(*documents, options=()):
        done = portcullis("test", "-o", "json", *options, stdin=stream(*documents))
        assert done.returncode != 2, done.stderr
        return sorted(result["msg"] for result in json.loads(done.stdout) or [])

    return review


@pytest.mark.parametrize("expression, status, output", [
    ("[1, 2].map(x, x * 2)", 0, "[2, 4]"),
    ("quantity('1Gi').isGreaterThan(quantity('1G'))", 0, "true"),
    ("1 / 0 == 1 || true", 0, "true"),
    ("{'a': 1}.b", 1, "no such key: b"),
    ("lists.range(2000).all(x, lists.range(2000).size() > 0)", 1, "actual cost limit exceeded"),
    ("authorizer.path('/').check('get').allowed()", 1, "needs an API server"),
    ("1 == 1.0", 2, "found no matching overload for '_==_' applied to '(int, double)'"),
    ("1 ==\u00a01", 2, "no-break space"),
    ("\u201ca\u201d", 2, "write a straight quote"),
    ("(" * 300 + "1" + ")" * 300, 2, "250"),
    ("'" + "a" * 100_001 + "'", 2, "100000"),
], ids=lambda value: str(value)[:30])
def test_eval(portcullis, expression, status, output):
    done = portcullis("eval", "--cel", expression)
    assert done.returncode == status and output in (done.stderr if status else done.stdout)


@pytest.mark.parametrize("annotation, options, message", [
    (None, [], "in Rego"), (None, [PREFER_CEL], "in CEL"), (None, ["--enable-k8s-native-validation=false"], "in Rego"),
    ("CEL", [], "in CEL"), ("Rego", [PREFER_CEL], "in Rego")])
def test_which_of_two_engines_runs(messages, annotation, options, message):
    both = cel_template("Rule", SAYS_CEL, rego=SAYS_REGO)
    both["metadata"]["annotations"] = {"portcullis/engine": annotation} if annotation else {}
    assert messages(both, constraint(), pod(), options=options) == [message]


def test_cel_alone_always_runs_and_equal_messages_stay_apart(messages):
    assert messages(cel_template("Rule", SAYS_CEL, "true", SAYS_CEL), constraint(), pod(),
                    options=["--enable-k8s-native-validation=false"]) == ["in CEL", "in CEL"]


@pytest.mark.parametrize("spec, message", [({}, "web 3 owned"), ({"parameters": {"limit": 6}}, "web 7 owned")])
def test_parameters_and_variables(messages, spec, message):
    says = "'%s %d %s'.format([variables.anyObject.metadata.name, variables.params.limit + 1, variables.name])"
    template = cel_template("Rule", {"expression": "false", "messageExpression": says}, schema=LIMIT,
                            variables=named(name="params.metadata.name"))
    assert messages(template, constraint(**spec), pod()) == [message]


def test_alike_variables_are_shared_only_where_they_are_the_same(messages):
    """By the same parameters, and for the same object: a Deployment is reviewed along with its Pod."""
    found = named(found="object.metadata.?labels.orValue({}).filter(key, key == variables.params.label)")
    check = {"expression": "size(variables.found) == 0",
             "messageExpression": "'%s: %s'.format([object.kind, variables.found])"}
    schema = {"type": "object", "properties": {"label": {"type": "string"}}}
    constraints = [constraint(f"c{index}", match={"kinds": kinds("*", kind)}, parameters={"label": label})
                   for index, (kind, label) in enumerate(zip(("Deployment", "Pod", "Pod", "Pod"), "babb"))]
    workload = deployment()
    workload["spec"]["template"]["metadata"] = {"labels": {"b": ""}}
    found = messages(cel_template("Rule", check, schema=schema, variables=found), *constraints, workload)
    assert [message[-10:] for message in found] == ['Pod: ["b"]'] * 2


@pytest.mark.parametrize("length, overspends", [(30_000, False), (45_000, True)])
def test_a_shared_variable_is_paid_for_by_each_constraint(messages, length, overspends):
    """Each of the five costs 5 for an item, and a constraint has 1,000,000."""
    variables = named(**{f"v{index}": f"object.numbers.all(each, each > {-index})" for index in range(5)})
    template = cel_template("Rule", " && ".join(f"variables.v{index}" for index in range(5)), variables=variables)
    found = messages(template, constraint("a"), constraint("b"), {**pod(), "numbers": [1] * length})
    assert ["running out of cost budget" in message for message in found] == [True] * 2 * overspends


def test_a_condition_narrows_the_match(messages):
    template = cel_template("Rule", SAYS_CEL, matchCondition=named(is_web="object.metadata.name == 'web'"))
    assert messages(template, constraint(), pod("web"), pod("other")) == ["in CEL"]


@pytest.mark.parametrize("source, options, fails", [
    ({}, [], True), ({"failurePolicy": "Ignore"}, [], False),
    ({}, ["--default-k8s-native-validation-failure-policy=Ignore"], False),
    ({"failurePolicy": "Fail"}, ["--default-k8s-native-validation-failure-policy=Ignore"], True)])
def test_an_error_goes_by_the_failure_policy(messages, source, options, fails):
    error = "expression 'object.absent == 1' resulted in error: no such key: absent"
    assert messages(cel_template("Rule", "object.absent == 1", SAYS_CEL, **source), constraint(), pod(),
                    options=options) == [error] * fails + ["in CEL"]


@pytest.mark.parametrize("opening, closing", [("|", ""), (">- # objekt", ""), ("", ""), ('"', '"'), ("'", "'")])
def test_an_expression_that_does_not_compile_is_refused_at_its_line(portcullis, write, opening, closing):
    text = f"""\
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {{name: rule}}
spec:
  crd: {{spec: {{names: {{kind: Rule}}}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: K8sNativeValidation
          source:
            validations:
              - expression: {opening}
                  has(object.spec) &&
                  objekt.spec.hostPID{closing}
"""
    done = portcullis("test", "-f", write("template.yaml", text), "-f", write("rest.yaml", stream(constraint(), pod())))
    assert done.returncode == 2 and "template.yaml:14:19: " in done.stderr
    assert "undeclared reference to 'objekt'" in done.stderr


@pytest.mark.parametrize("check", [
    {"expression": "false", "messageExpression": "'it is ' + object.data.token.upperAscii()"},
    {"expression": "false", "messageExpression": "'%s'.format([object.data])"},
    "object.metadata.labels[object.data.token] == 'a'", "quantity(object.data.token) == quantity('1')"])
@pytest.mark.parametrize("command", ["test", "explain", "audit"])
def test_a_secret_is_not_shown(portcullis, write, command, check):
    secret = thing("v1", "Secret", labels={"a": "b"}, data={"token": "aHVudGVyMg=="})
    done = portcullis(command, "-f",
                      write("all.yaml", stream(cel_template("Rule", check), constraint(match={}), secret)))
    assert done.returncode == 1 and "ahvudgvymg" not in (done.stdout + done.stderr).lower()


def test_at_the_webhook(webhook_binary, tmp_path):
    check = {"expression": "request.userInfo.username == object.metadata.name", "message": "in CEL"}
    policies = write_policies(tmp_path / "policies/all.json",
                              [cel_template("Rule", check, rego=SAYS_REGO), constraint()])
    webhook = Webhook(webhook_binary, tmp_path, "--policies", policies, PREFER_CEL).wait_until_ready()
    try:
        assert webhook.review(admission_review(pod()))["status"]["message"] == "[owned] in CEL"
        assert webhook.review(admission_review(pod(), userInfo={"username": "web"}))["allowed"]
    finally:
        webhook.stop()


@pytest.mark.parametrize("items, overspends", [(10, False), (1000, True)])
def test_the_size_of_a_list_that_is_only_compared_still_costs(webhook_binary, tmp_path, items, overspends):
    """The webhook decodes only what is read. A comparison costs a tenth of the shorter side's size."""
    check = f"lists.range(20000).all(i, object.spec.volumes != '{'x' * 1000}')"
    policies = write_policies(tmp_path / "policies/all.json", [cel_template("Rule", check), constraint()])
    webhook = Webhook(webhook_binary, tmp_path, "--policies", policies).wait_until_ready()
    try:
        response = webhook.review(admission_review(thing("v1", "Pod", spec={"volumes": [{}] * items})))
        assert (response["allowed"], "cost" in str(response)) == (not overspends, overspends)
    finally:
        webhook.stop()
