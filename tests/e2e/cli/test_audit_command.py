"""portcullis audit on files: totals, exit codes and every report."""
import csv
import io
import json
import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from support.documents import CONFLICT, STARTER, UNLINTED, constraint, deployment, pod, stream, template

FORMATS = ("text", "json", "csv", "sarif", "junit", "policyreport", "html")
ECHO = UNLINTED + 'violation[{"msg": msg}] { msg := input.review.object.metadata.annotations.says[_] }\n'
HOSTILE = ['</script><img src=x onerror="document.title=1">', "<!--<script>", "=HYPERLINK(1)", " +1", "-1", "@a",
           "\t=1", 'a,"b"\r\n=c', "]]>&\x00\x1b[31m\uffff\u2028", "[click](https://example.com)", ""]


def saying(name, *messages):
    item = pod(name)
    item["metadata"]["annotations"] = {"says": list(messages)}
    return item


def owned(name, kind, owner, **labels):
    item = pod(name, **labels)
    item["metadata"]["ownerReferences"] = [{"kind": "Other", "name": "other"},
                                           {"kind": kind, "name": owner, "controller": True}]
    return item


@pytest.fixture
def audit(portcullis, write, tmp_path):
    """Audits the documents, as the file "all.yaml", with no cluster to fall back on."""
    def run(documents, *arguments, command="audit"):
        write("all.yaml", stream(*documents))
        return portcullis(command, "-f", "all.yaml", *arguments, cwd=tmp_path,
                          env={"KUBECONFIG": str(tmp_path / "none"), "KUBERNETES_SERVICE_HOST": ""})

    return run


def test_it_reports_the_violations_that_test_does(portcullis):
    inputs = (*STARTER, "-f", "tests/samples/denied.yaml", "-f", "tests/samples/warned.yaml",
              "-f", "tests/samples/admitted.yaml", "-f", "tests/samples/namespace.yaml", "--expand-workloads")
    tested = json.loads(portcullis("test", *inputs, "-o", "json").stdout)
    audited = json.loads(portcullis("audit", *inputs, "-o", "json").stdout)["violations"]
    assert {each["enforcementAction"] for each in tested} == {"deny", "warn"}
    assert (sorted((each["constraint"]["name"], each["object"]["name"], each["message"]) for each in audited) ==
            sorted((each["constraint"]["metadata"]["name"], each["violatingObject"]["metadata"]["name"], each["msg"])
                   for each in tested))


def test_json_has_totals_and_places(audit):
    stored = {**deployment(), "metadata": {"name": "web", "uid": "1"}}
    done = audit([pod("bad"), pod("good", owner="me"), stored, template(), constraint(),
                  constraint("idle", match={"namespaces": ["nowhere"], "kinds": [{"kinds": ["Pod"]}]})], "-o", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["complete"], report["objects"], report["gaps"]) == (1, True, 2, [])
    assert re.fullmatch("[0-9a-f]{32}", report["violations"][0].pop("fingerprint"))
    assert report["violations"] == [{
        "constraint": {"kind": "Rule", "name": "owned"}, "enforcementAction": "deny", "actions": ["deny"],
        "object": {"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "bad", "file": "all.yaml",
                   "line": 2},
        "message": 'needs an "owner" <label>', "details": {"label": "owner"}}]
    totals = [[each.get(key) for key in ("name", "matched", "passed", "violating", "errors", "caveat")]
              for each in report["constraints"]]
    assert totals == [["idle", 0, 0, 0, 0, "matched nothing"], ["owned", 2, 1, 1, 0, None]]
    assert "1 constraint matched nothing: idle" in done.stderr


@pytest.mark.parametrize("field", ["userInfo.username", "oldObject.spec.nodeName", "operation"])
def test_a_constraint_that_reads_the_request_is_called_out(audit, field):
    done = audit([template(f'violation[{{"msg": "no"}}] {{ input.review.{field} == "UPDATE" }}\n'),
                  constraint(), pod()])
    assert done.returncode == 0
    assert f"cannot be audited faithfully (reads {field.split('.')[0]}): owned" in done.stderr


def test_a_constraint_for_another_point_is_called_out(audit):
    scoped = [{"action": "deny", "enforcementPoints": [{"name": "validation.gatekeeper.sh"}]}]
    done = audit([template(), constraint("warns", enforcementAction="warn"), pod(),
                  constraint(enforcementAction="scoped", scopedEnforcementActions=scoped)])
    assert done.returncode == 0
    assert "not evaluated at audit.gatekeeper.sh: owned" in done.stderr


@pytest.mark.parametrize("command", ["audit", "test"])
@pytest.mark.parametrize("action, codes", [("deny", [1, 1, 1, 0]), ("warn", [0, 1, 1, 0]), ("dryrun", [0, 0, 1, 0])])
def test_fail_on_sets_the_exit_code_and_hides_nothing(audit, command, action, codes):
    documents = [template(), constraint(enforcementAction=action), pod()]
    runs = [audit(documents, "--fail-on", level, command=command) for level in ("deny", "warn", "dryrun", "never")]
    assert [run.returncode for run in runs] == codes
    assert all("needs an" in run.stdout for run in runs)


@pytest.mark.parametrize("output", FORMATS)
def test_a_template_that_does_not_load_is_named_and_the_rest_is_audited(audit, output):
    broken = template("violation[x] { y }\n").replace("Rule", "Broken").replace("rule", "broken")
    done = audit([broken, {**constraint(), "kind": "Broken"}, template(), constraint(), pod()],
                 "-o", output, "--fail-on", "never")
    assert done.returncode == 2
    assert re.search(r"gap: all.yaml:15: .*unsafe", done.stderr) and "INCOMPLETE" in done.stderr
    assert all(f"{name} cannot be loaded" in done.stderr for name in ('ConstraintTemplate "broken"', 'Broken "owned"'))
    assert "needs an" in done.stdout and "all.yaml:15" in done.stdout


@pytest.mark.parametrize("output", FORMATS)
def test_an_error_is_neither_a_pass_nor_a_violation(audit, output):
    done = audit([template(CONFLICT), constraint(enforcementAction="dryrun"), pod()], "-o", output)
    assert done.returncode == 2
    assert "Pod shop/web: error: constraint owned could not be decided" in done.stderr
    assert "0 violations, 1 error" in done.stderr
    assert re.search(r"dryrun +1 +0 +0 +1 +0\n" if output == "text" else "conflict", done.stdout)


@pytest.mark.parametrize("documents, arguments, words", [
    ([template(), pod()], [], "there are no constraints"),
    ([template(), constraint(), pod()], ["-n", "shpo"], "the namespace shpo: is in none of the files"),
    ([template(), constraint(), {**pod(), "kind": "Service"}], [], "no objects that a constraint could match"),
    ([template(), constraint(), pod()], ["-n", ""], "--namespace needs a name"),
    ([template(), constraint(), pod()], ["-o", "xml"], "policyreport"),
    ([template(), constraint(), pod(), "kind: [\n"], [], "all.yaml:"),
    ([template(), constraint()], [], "the files hold no objects"),
    ([pod()], [], "the files hold no templates or constraints"),
])
def test_an_audit_that_checks_nothing_is_not_clean(audit, documents, arguments, words):
    done = audit(documents, *arguments)
    assert done.returncode == 2 and words in done.stderr, done.stderr


def test_namespaces_narrow_the_objects_but_not_the_inventory(audit):
    twin = 'violation[{"msg": ns}] { data.inventory.namespace[ns].v1.Pod.web; ns != input.review.namespace }\n'
    elsewhere = {**pod(), "metadata": {"name": "web", "namespace": "lab"}}
    report = json.loads(audit([template(twin), constraint(), pod(), elsewhere], "-n", "shop", "-o", "json").stdout)
    assert [(each["object"]["namespace"], each["message"]) for each in report["violations"]] == [("shop", "lab")]


def test_the_summary_folds_pods_under_their_owners(audit):
    pods = [owned(f"web-{tag}-{n}", "ReplicaSet", f"web-{tag}", **{"pod-template-hash": tag})
            for tag in ("5d9", "7c4") for n in range(2)]
    others = [owned("db-0", "StatefulSet", "db"), owned("bare-1", "ReplicaSet", "bare"), pod("alone")]
    done = audit([*pods, *others, template(), constraint()])
    assert re.findall(r"^  (\w.*)", done.stdout, re.MULTILINE) == [
        "Pod shop/alone (all.yaml:14)", "Deployment shop/web (4 Pods in all.yaml)",
        "ReplicaSet shop/bare (1 Pod in all.yaml)", "StatefulSet shop/db (1 Pod in all.yaml)"]
    assert re.search(r"^shop +7 +0 +0$", done.stdout, re.MULTILINE)


def test_the_summary_says_what_it_leaves_out(audit):
    documents = [template(), constraint(), *(pod(f"p{n}") for n in range(13))]
    assert "... and 3 more: --all shows them" in audit(documents).stdout
    assert audit(documents, "--all").stdout.count("  Pod shop/") == 13


def test_progress_shows_only_on_a_terminal(portcullis_binary, audit, tmp_path):
    assert "reviewed" not in audit([template(), constraint(), *(pod(f"p{n}", owner="me") for n in range(600))]).stderr
    reader, writer = pty.openpty()
    subprocess.run([portcullis_binary, "audit", "-f", tmp_path / "all.yaml"], stdout=subprocess.DEVNULL, stderr=writer,
                   check=True)
    assert b"\r512 objects reviewed..." in os.read(reader, 4096)
    os.close(reader)
    os.close(writer)


@pytest.fixture
def hostile(audit):
    documents = [template(ECHO), constraint(), saying("=web<b>", *HOSTILE)]
    return lambda output: audit(documents, "-o", output).stdout


def test_hostile_text_stays_text(hostile):
    assert [each["message"] for each in json.loads(hostile("json"))["violations"]] == sorted(HOSTILE)
    assert [each["message"] for each in yaml.safe_load(hostile("policyreport"))["results"]] == sorted(HOSTILE)
    assert not re.search("[\x00\x1b\r]", hostile("text"))
    assert HOSTILE[0] in ElementTree.fromstring(hostile("junit")).find(".//failure").text
    messages = [each["message"]["text"] for each in json.loads(hostile("sarif"))["runs"][0]["results"]]
    assert r"Pod shop/=web<b>: \[click\](https://example.com)" in messages
    assert "Pod shop/=web<b>: (no message)" in messages
    page = hostile("html")
    assert page.count("<script") == page.count("</script") == 2 and "<img" not in page and "<!--" not in page


def test_no_cell_becomes_a_formula(hostile):
    heading, *rows = csv.reader(io.StringIO(hostile("csv"), newline=""))
    assert len(rows) == len(HOSTILE) and {len(row) for row in rows} == {len(heading)}
    assert not [cell for row in rows for cell in row if re.match(r"\s*[=+\-@]", cell)]
    assert {row[heading.index("name")] for row in rows} == {"'=web<b>"}
    assert "'=HYPERLINK(1)" in [row[heading.index("message")] for row in rows]


@pytest.mark.parametrize("command", ["audit", "test"])
def test_sarif_has_rules_levels_and_lines(portcullis, write, tmp_path, command):
    actions = ("deny", "warn", "dryrun")
    write("p.yaml", stream(template(), *(constraint(action, enforcementAction=action) for action in actions)))
    write("my pods/#1.yaml", stream(pod("good", owner="me"), pod("bad")))
    log = json.loads(portcullis(command, "-f", "p.yaml", "-f", "my pods", "-o", "sarif", cwd=tmp_path).stdout)
    run, = log["runs"]
    assert log["version"] == "2.1.0" and run["tool"]["driver"]["name"] == "Portcullis"
    assert run["invocations"][0]["executionSuccessful"] is True
    levels = {"Rule/deny": "error", "Rule/warn": "warning", "Rule/dryrun": "note"}
    assert {rule["id"]: rule["defaultConfiguration"]["level"] for rule in run["tool"]["driver"]["rules"]} == levels
    assert {result["ruleId"]: result["level"] for result in run["results"]} == levels
    for result in run["results"]:
        assert result["message"] == {"text": 'Pod shop/bad: needs an "owner" <label>'}
        assert result["locations"] == [{
            "physicalLocation": {"artifactLocation": {"uri": "my%20pods/%231.yaml"}, "region": {"startLine": 4}},
            "logicalLocations": [{"fullyQualifiedName": "Pod shop/bad", "kind": "resource"}]}]


@pytest.mark.parametrize("command", ["audit", "test"])
def test_an_error_fails_the_sarif_run_and_is_a_junit_error(audit, command):
    documents = [template(CONFLICT), constraint(), pod()]
    run, = json.loads(audit(documents, "-o", "sarif", command=command).stdout)["runs"]
    assert (run["results"], run["invocations"][0]["executionSuccessful"]) == ([], False)
    root = ElementTree.fromstring(audit(documents, "-o", "junit", command=command).stdout)
    assert (root.get("errors"), root.get("failures")) == ("1", "0")


@pytest.mark.parametrize("command", ["audit", "test"])
def test_junit_fails_what_fail_on_fails(audit, command):
    documents = [pod("bad"), pod("good", owner="me"), template(), constraint(),
                 constraint("warns", enforcementAction="warn"), constraint("idle", match={"name": "none"})]
    root = ElementTree.fromstring(audit(documents, "-o", "junit", command=command).stdout)
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "1", "0", "1"]
    failed, = root.findall(".//testcase[failure]")
    assert [failed.get(key) for key in ("classname", "name", "file", "line")] == ["Rule/owned", "Pod shop/bad",
                                                                                  "all.yaml", "2"]
    stricter = audit(documents, "-o", "junit", "--fail-on", "warn", command=command)
    assert ElementTree.fromstring(stricter.stdout).get("failures") == "2"


def test_policy_reports_go_by_namespace_and_are_split(audit):
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "annotations": {"says": ["hello"]}}}
    pods = [saying(f"p{n}", "x" * 9000) for n in range(60)]
    done = audit([template(ECHO), constraint(match={}, enforcementAction="warn"), node, *pods], "-o", "policyreport")
    reports = list(yaml.safe_load_all(done.stdout))
    assert [(each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]) for each in reports] == [
        ("ClusterPolicyReport", None, "portcullis"), ("PolicyReport", "shop", "portcullis"),
        ("PolicyReport", "shop", "portcullis-2")]
    assert all(len(json.dumps(each)) < 256 * 1024 and each["summary"]["warn"] == len(each["results"])
               for each in reports)
    assert sum(len(each["results"]) for each in reports) == 61
