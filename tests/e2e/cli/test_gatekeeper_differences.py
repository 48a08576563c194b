"""The rows of docs/reference/compatibility.md that `test`, `verify` and `eval` reach, in the order of its tables."""
import json
import random

import pytest
from support.documents import (CONFLICT, UNLINTED, admission_review, constraint, deployment, expansion, pod, stream,
                               template, template_of)

ALWAYS = 'violation[{"msg": "no"}] { true }\n'
SCHEMA = "{type: object, properties: {limit: {type: integer}}}"
CEL = {"engine": "K8sNativeValidation", "source": {"validations": [{"expression": "false", "message": "from CEL"}]}}
SUITE = """\
apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
tests:
  - name: rule
    template: template.yaml
    constraint: constraint.yaml
    cases:
      - name: case
        object: object.yaml
        assertions:
          - violations: yes
"""


def line(message, name="web", by="owned"):
    return f'v1/Pod shop/{name}: ["{by}"] Message: "{message}"\n'


def saying(expression):
    return template(f'violation[{{"msg": sprintf("%v", [{expression}])}}] {{ true }}\n')


def with_target(**fields):
    return template_of("Rule", **fields)


@pytest.fixture
def review(portcullis, write):
    return lambda *documents: portcullis("test", "-f", write("all.yaml", stream(*documents)))


@pytest.fixture
def verify(portcullis, write):
    def run(rules, suite=SUITE, item=None):
        write("template.yaml", rules)
        write("constraint.yaml", json.dumps(constraint()))
        write("object.yaml", item or json.dumps(pod()))
        return portcullis("verify", write("suite.yaml", suite))

    return run


@pytest.mark.parametrize("number", [1000680000, 9007199254740993])
def test_a_large_integer_is_exact(review, portcullis, write, number):
    item = {**pod(), "spec": {"securityContext": {"runAsUser": number}}}
    done = review(saying("[input.review.object.spec.securityContext.runAsUser, input.parameters.limit]"),
                  constraint(parameters={"limit": number}), item)
    assert done.stdout == line(f"[{number}, {number}]")
    done = portcullis("eval", "-i", write("input.json", json.dumps(item)),
                      'sprintf("%d", [input.spec.securityContext.runAsUser])')
    assert json.loads(done.stdout)["result"][0]["expressions"][0]["value"] == str(number)


@pytest.mark.parametrize("wrapped", [
    {"apiVersion": "v1", "kind": "List", "items": [pod()]},
    {"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": pod()["metadata"]}]},
    [pod()],
    admission_review(pod()),
], ids=["List", "PodList", "array", "AdmissionReview"])
def test_wrapped_objects_are_reviewed(review, wrapped):
    done = review(template(ALWAYS), constraint(), wrapped)
    assert (done.returncode, done.stdout) == (1, line("no"))


@pytest.mark.parametrize("action", ["Deny", "enforce", ""])
def test_an_unknown_action_is_refused(review, action):
    done = review(template(ALWAYS), constraint(enforcementAction=action), pod())
    assert (done.returncode, done.stdout) == (2, "")
    assert f'must be "deny", "dryrun", "warn" or "scoped", not "{action}"' in done.stderr


@pytest.mark.parametrize("schema", ["{properties: {limit: {type: array, items: {type: integer}}}}",
                                    "{type: object, properties: {limit: {type: array}}}"])
def test_an_incomplete_v1_schema_is_completed(review, schema):
    rules = saying("input.parameters.limit").replace(SCHEMA, schema)
    done = review(rules, constraint(parameters={"limit": [1]}), pod())
    assert (done.returncode, done.stdout) == (1, line("[1]"))
    assert "all.yaml:10:" in done.stderr and "Gatekeeper would refuse" in done.stderr


def test_import_rego_v1_is_accepted(review):
    done = review(template('import rego.v1\nviolation contains {"msg": "no"} if true\n'), constraint(), pod())
    assert (done.returncode, done.stdout) == (1, line("no"))


@pytest.mark.parametrize("term", ["lower(data.lib.a.word)", "[data.lib.a.word][0]", 'data.lib.a.same("no")'])
def test_a_lib_works_without_an_import(review, term):
    rules = with_target(rego=f'package p\nviolation[{{"msg": {term}}}] {{ true }}',
                        libs=['package lib.a\nword := "no"\nsame(x) := x'])
    assert review(rules, constraint(), pod()).stdout == line("no")


def test_match_name_may_have_a_dot(review):
    done = review(template(ALWAYS), constraint(match={"name": "web.v2"}), pod("web.v2"), pod("web-v2"))
    assert (done.returncode, done.stdout) == (1, line("no", "web.v2"))


def test_an_evaluation_error_is_no_violation(review, verify):
    done = review(template(CONFLICT), constraint(), pod())
    assert (done.returncode, done.stdout) == (2, "")
    assert "eval_conflict_error" in done.stderr
    assert verify(template(ALWAYS)).returncode == 0
    assert verify(template(CONFLICT)).returncode == 2


def test_an_error_spares_the_other_constraints_of_its_template(review):
    rules = template('violation[{"msg": object.get(input.parameters, "limit", "no")}] { true }\n')
    done = review(rules, constraint(), constraint("numeric", parameters={"limit": 1}), pod())
    assert (done.returncode, done.stdout) == (2, line("no"))
    assert "`msg` must be a string" in done.stderr


def test_a_violation_with_no_msg_is_an_error(review):
    done = review(template('violation[{"message": "no"}] { true }\n' + UNLINTED), constraint(), pod())
    assert done.returncode == 2
    assert "must be an object with a `msg`" in done.stderr


def test_a_missing_expansion_source_concerns_only_what_would_have_matched(review):
    hollow = {**deployment(), "metadata": {"name": "web", "uid": "1"}, "spec": {}}
    done = review(template(ALWAYS), constraint(), expansion(), hollow)
    assert done.returncode == 2
    assert 'could not find source field "spec.template"' in done.stderr
    on_nodes = constraint(match={"kinds": [{"kinds": ["Node"]}]})
    assert review(template(ALWAYS), on_nodes, expansion(), hollow).returncode == 0


def test_namespace_object_is_supplied(review):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"team": "sales"}}}
    done = review(saying("input.review.namespaceObject.metadata.labels.team"), constraint(), pod(), namespace)
    assert done.stdout == line("sales")


@pytest.mark.parametrize("documents", [(template(), pod()), (template(), constraint())],
                         ids=["no constraints", "no objects"])
def test_a_run_with_nothing_to_check_exits_2(review, documents):
    assert review(*documents).returncode == 2


def test_yaml_is_kubectls_everywhere(review, verify):
    rules = template('violation[{"msg": "no"}] {\n'
                     '  input.review.object.spec == {"a": false, "b": "2001-12-14", "c": 2} }\n')
    item = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, namespace: shop, uid: a}\n"
    item += "spec: {a: no, b: 2001-12-14, c: 1, c: 2}\n"
    tested, verified = review(rules, constraint(), item), verify(rules, item=item)
    assert (tested.stdout, verified.returncode) == (line("no"), 0)
    for done in tested, verified:
        assert "warning" in done.stderr and '"c"' in done.stderr


@pytest.mark.parametrize("right, wrong", [("violations", "violation"), ("cases", "case")])
def test_a_misspelt_suite_field_is_named(verify, right, wrong):
    done = verify(template(ALWAYS), SUITE.replace(right, wrong))
    assert done.returncode == 2
    assert "did you mean" in done.stdout + done.stderr and right in done.stdout + done.stderr


def test_a_run_of_no_cases_is_an_error(verify):
    assert verify(template(ALWAYS), SUITE[:SUITE.index("tests:")] + "tests: []\n").returncode == 2


def test_a_load_error_exits_2(review, verify):
    broken = template("violation[x] { true }\n")
    assert review(broken, constraint(), pod()).returncode == 2
    assert verify(broken).returncode == 2


def test_ties_have_one_order(review):
    names = [f"c{number:02}" for number in range(30)]
    shuffled = random.Random(1).sample(names, len(names))
    done = review(template(ALWAYS), *map(constraint, shuffled), pod())
    assert done.stdout == "".join(line("no", by=name) for name in names)


def test_rego_runs_in_place_of_cel(review):
    both = with_target(code=[CEL, {"engine": "Rego", "source": {"rego": "package p\n" + ALWAYS}}])
    assert review(both, constraint(), pod()).stdout == line("no")
    assert review(with_target(code=[CEL]), constraint(), pod()).stdout == line("from CEL")


@pytest.mark.parametrize("name", [
    "http.send", "net.lookup_ip_addr", "crypto.x509.parse_certificates", "crypto.parse_private_keys",
    "json.match_schema", "json.verify_schema", "graphql.is_valid", "providers.aws.sign_req", "rego.metadata.rule",
    "rego.parse_module", "strings.render_template", "io.jwt.encode_sign", "io.jwt.encode_sign_raw"])
def test_some_builtins_are_refused_by_name(review, portcullis, name):
    done = review(saying(f"{name}(input)"), constraint(), pod())
    assert done.returncode == 2
    assert "all.yaml:15:" in done.stderr
    assert name in done.stderr.splitlines()[0] and "undefined function" not in done.stderr
    assert portcullis("eval", f"{name}(input)").returncode == 2


def test_a_resource_with_no_effect_is_named(review):
    done = review(template(), constraint(), pod(owner="me"),
                  {"apiVersion": "future.gatekeeper.sh/v1", "kind": "Novelty", "metadata": {"name": "idle"}})
    assert done.returncode == 0
    assert 'Novelty "idle" has no effect' in done.stderr
