"""A Secret's values are in no command's output, whatever a rule does with them, unless --show-secrets is given."""
import json

import pytest
import yaml

from support.documents import admission_review, constraint, stream, template
from support.secret_policies import (FROM_INVENTORY, LAST_APPLIED, MARKER, QUOTES, VALUES, encode, find_leaks, policies,
                                     rules, secret)

SECRETS = {"kinds": [{"apiGroups": [""], "kinds": ["Secret"]}]}
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}}
KIND = {"group": "", "version": "v1", "kind": "Secret"}
INPUTS = {
    "object": (policies(), [secret()]),
    "list": (policies(), [{"apiVersion": "v1", "kind": "SecretList", "items": [
        {key: value for key, value in secret().items() if key not in ("apiVersion", "kind")}]}]),
    "update": (policies(), [admission_review(secret(), kind=KIND, operation="UPDATE", oldObject=secret())]),
    "inventory": (policies(FROM_INVENTORY, "ConfigMap"), [secret(), CONFIG_MAP]),
}
COMMANDS = [
    *(["test", "-o", form, "--verbose", "--trace"] for form in ("default", "text", "json", "yaml", "sarif", "junit")),
    ["test"], ["test", "-o", "json"], ["explain"], ["test", "-o", "json", "--as-written"], ["explain", "--as-written"],
    *(["audit", "--all", "-o", form] for form in ("text", "json", "csv", "sarif", "junit", "policyreport", "html")),
]


def output_of(done):
    return done.stdout + done.stderr


def assert_hidden_unless_asked(run):
    hidden, shown = run(), run("--show-secrets")
    assert find_leaks(output_of(hidden)) == []
    assert find_leaks(output_of(shown)) and hidden.returncode == shown.returncode


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
@pytest.mark.parametrize("name", INPUTS)
def test_reviews_and_audits(portcullis, write, name, command):
    path = write("all.yaml", stream(*INPUTS[name][0], *INPUTS[name][1]))
    assert_hidden_unless_asked(lambda *more: portcullis(*command, "-f", path, *more))


def test_each_quote_would_leak(portcullis, write):
    done = portcullis("audit", "-o", "json", "--show-secrets", "--as-written",
                      "-f", write("all.yaml", stream(*policies(), secret())))
    violations = json.loads(done.stdout)["violations"]
    assert {each["constraint"]["name"] for each in violations if find_leaks(each["message"])} == set(QUOTES)


def test_all_else_still_shows(portcullis, write):
    path = write("all.yaml", stream(*policies(), secret()))
    results = json.loads(portcullis("test", "-o", "json", "--as-written", "-f", path).stdout)
    messages = {result["constraint"]["metadata"]["name"]: result["msg"] for result in results}
    assert messages["decoded"] == "before [hidden] after" and messages["through-a-function"] == "<[hidden]>"
    assert messages["keys"] == f"keys: {json.dumps(sorted(VALUES))}"
    assert json.loads(messages["json"]) == dict.fromkeys(VALUES, "[hidden]")
    assert results[0]["violatingObject"] == {
        "apiVersion": "v1", "kind": "Secret", "data": dict.fromkeys(VALUES, "[hidden]"),
        "stringData": {"token": "[hidden]"},
        "metadata": {"name": "db", "namespace": "shop", "annotations": {LAST_APPLIED: "[hidden]"}}}


@pytest.mark.parametrize("rule, message", [
    ('m := sprintf("%v has %d keys", [o.metadata.name, count(o.data)])', "db has 3 keys"),
    ('m := sprintf("%v is %d long", [k, count(base64.decode(o.data[k]))]); k == "user"', "user is 2 long"),
    ('w := ["letmein", "hunter2"][_]; base64.decode(o.data[_]) == w; m := sprintf("%v is weak", [w])',
     "[hidden] is weak"),
    ("m := o.metadata.annotations.copy; o.data", '{"password": "[hidden]"}'),
])
def test_what_merely_equals_a_value_is_hidden_only_if_it_is_long(portcullis, write, rule, message):
    item = {"apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": "db", "annotations": {"copy": json.dumps({"password": encode("hunter2")})}},
            "data": {"user": encode("db"), "replicas": encode("3"), "password": encode("hunter2")}}
    rego = template(f'violation[{{"msg": m}}] {{ o := input.review.object; {rule} }}\n')
    done = portcullis("test", "-o", "json", "-f", write("all.yaml", stream(rego, constraint(match=SECRETS), item)))
    assert [result["msg"] for result in json.loads(done.stdout)] == [message]
    assert "hunter2" not in json.dumps(json.loads(done.stdout)[0]["violatingObject"]) + done.stderr
    assert encode("hunter2") not in output_of(done)


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_plan(portcullis, write, form):
    before, after = write("before.yaml", stream(*policies(enforcementAction="dryrun"))), write("after.yaml", stream(
        *policies()))
    objects = write("secret.yaml", stream(secret()))
    assert_hidden_unless_asked(
        lambda *more: portcullis("plan", "--from", before, "--to", after, "-f", objects, "-o", form, *more))


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("in_defect", [False, True], ids=["the good object is denied", "a defect is denied"])
def test_probe(portcullis, write, form, in_defect):
    documents = policies()
    for each in documents[len(documents) // 2:]:
        each["spec"]["match"]["labelSelector"] = {"matchLabels": {"quoted": "yes"}} if in_defect else {}
    patch = {"metadata": {"labels": {"quoted": "yes"}}, "stringData": {"token": f"{MARKER}-patched"}}
    probe = {"apiVersion": "portcullis/v1", "kind": "Probe", "metadata": {"name": "p"}, "object": secret(),
             "defects": [{"name": "d", "constraint": "decoded", "message": "no such message", "patch": patch}]}
    done = portcullis("probe", write("probe.yaml", stream(probe)), "-f", write("all.yaml", stream(*documents)),
                      "-o", form)
    assert "before [hidden] after" in done.stdout and find_leaks(output_of(done)) == []


@pytest.mark.parametrize("form", ["table", "json", "yaml"])
def test_bench(portcullis, write, form):
    """One rule at a time, since it stops at the first that cannot be decided."""
    documents, outputs = policies(), {}
    for rego, parameters in zip(documents, documents[len(documents) // 2:]):
        done = portcullis("bench", "-n", "1", "-o", form, "-f", write("all.yaml", stream(rego, parameters, secret())))
        assert parameters["metadata"]["name"] in output_of(done) and find_leaks(output_of(done)) == []
        outputs[parameters["metadata"]["name"]] = done
    assert outputs["decoded"].returncode == 0 and "[hidden]" in outputs["not-a-set"].stderr


@pytest.mark.parametrize("options", [[], ["--verbose", "--trace"], ["-o", "junit"]], ids=" ".join)
def test_verify_matches_the_real_message_and_shows_the_masked_one(portcullis, write, options):
    documents = policies()
    write("secret.yaml", stream(secret()))
    tests = []
    for index, (rego, parameters) in enumerate(zip(documents, documents[len(documents) // 2:])):
        write(f"t{index}.yaml", stream(rego))
        write(f"c{index}.yaml", stream(parameters))
        tests.append({"name": parameters["metadata"]["name"], "template": f"t{index}.yaml",
                      "constraint": f"c{index}.yaml",
                      "cases": [{"name": "fails", "object": "secret.yaml", "assertions": [{"violations": 9}]},
                                {"name": "passes", "object": "secret.yaml", "assertions": [{"message": "Z.*-plain"}]}]})
    suite = write("suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite",
                                        "metadata": {"name": "s"}, "tests": tests}))
    assert_hidden_unless_asked(lambda *more: portcullis("verify", suite, *options, *more))
    assert portcullis("verify", suite, "--run", "^decoded$//passes", *options).returncode == 0


@pytest.mark.parametrize("name", [*QUOTES, "details", "printed", "builtin-error"])
def test_eval(portcullis, write, name):
    arguments = ["--v0-compatible", "--strict-builtin-errors", "-d", write("rule.rego", rules()[name]),
                 "-i", write("input.json", json.dumps({"review": {"object": secret()}}))]
    assert_hidden_unless_asked(lambda *more: portcullis("eval", *arguments, *more, "data.quoting.violation"))


def test_unit(portcullis, write):
    write("fixtures/data.json", json.dumps(secret()))
    path = write("a_test.rego", """package a
test_stops if { d := data.fixtures.data; print(d); base64.decode(d.data.password) == "other" }
test_stops_too if { password := base64.decode(data.fixtures.data.password); password == "other" }
test_value := data.fixtures.stringData.token
test_cases[value] if { some value in data.fixtures.data; false }
""")
    assert_hidden_unless_asked(lambda *more: portcullis("unit", "--verbose", path.parent, *more))


def test_expand(portcullis, write):
    expansion = {"apiVersion": "expansion.gatekeeper.sh/v1beta1", "kind": "ExpansionTemplate",
                 "metadata": {"name": "e"},
                 "spec": {"applyTo": [{"groups": ["example.com"], "versions": ["v1"], "kinds": ["Wrapped"]}],
                          "templateSource": "spec.template", "generatedGVK": KIND}}
    wrapped = {"apiVersion": "example.com/v1", "kind": "Wrapped", "metadata": {"name": "w", "namespace": "shop"},
               "spec": {"template": secret()}}
    path = write("all.yaml", stream(expansion, wrapped, *policies()))
    assert_hidden_unless_asked(lambda *more: portcullis("expand", "--filename", path, *more))
    assert_hidden_unless_asked(lambda *more: portcullis("explain", "-f", path, *more))


@pytest.mark.parametrize("command", ["lint", "test", "audit"])
@pytest.mark.parametrize("lines", [
    "pin: 73917391", f"a: {MARKER}\n  a: {MARKER}", f"on: {MARKER}", f"a: !!int {MARKER}", f"a: [{MARKER}",
    f"a:\u00a0{MARKER}", f'a: "{MARKER}\\q"',
])
def test_faults_in_a_secrets_file(portcullis, write, command, lines):
    text = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\nstringData:\n  {lines}\n"
    done = portcullis(command, "-f", write("all.yaml", stream(template(), constraint(match=SECRETS), text)))
    assert find_leaks(output_of(done)) == [] and output_of(done)
    if command == "lint" and "\u00a0" not in lines:
        assert "all.yaml:2" in output_of(done)


@pytest.mark.parametrize("header", [{"kind": "secret"}, {"apiVersion": "core/v1"}], ids=["kind", "apiVersion"])
def test_a_secret_with_a_mistyped_header(portcullis, write, header):
    path = write("all.yaml", stream(template(), constraint(match={"name": "db"}), {**secret(), **header}))
    assert_hidden_unless_asked(lambda *more: portcullis("test", "-o", "json", "-f", path, *more))


def test_yaml_output_reads_back(portcullis, write):
    path = write("all.yaml", stream(template(), constraint(match=SECRETS), secret()))
    done = portcullis("test", "-o", "yaml", "-f", path)
    assert yaml.safe_load(done.stdout)[0]["violatingObject"]["stringData"] == {"token": "[hidden]"}
