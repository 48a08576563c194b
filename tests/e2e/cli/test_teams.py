"""Whose findings they are: groups, narrowing, rankings and exemptions in every format, and SARIF for code scanning."""
import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
import yaml

from support.documents import stream, thing
from support.teams import DIALECTS, HELP, exemption, gatekeeper, namespace, replicas, stored

HOST = DIALECTS["gatekeeper"]
WORLD = [stored("Pod", "stray", "lab", hostPID=True), *replicas("web", "5d9", 3, "team-a", {"tier": "front"}, hostPID=True),
         *replicas("pay", "7c4", 2, "team-a", {"team": "money", "tier": "back"}, hostPID=True),
         namespace("team-a", team="store"), namespace("team-empty"), namespace("lab")]
FORMATS = [*(("audit", name) for name in ("text", "json", "csv", "sarif", "junit", "policyreport", "html")),
           *(("test", name) for name in ("default", "text", "json", "yaml", "sarif", "junit", "report"))]


@pytest.fixture
def run(portcullis):
    return lambda documents, *arguments, command="audit": portcullis(command, "-f", "-", *arguments, stdin=stream(*documents))


@pytest.mark.parametrize("command, output", [("audit", "json"), ("test", "report")])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_groups_and_workloads_are_ranked(run, dialect, command, output):
    report = json.loads(run([*DIALECTS[dialect], *WORLD], "--group-by", "team", "-o", output, command=command).stdout)
    assert [(each["group"], each["deny"]) for each in report["groups"]] == [("store", 3), ("money", 2), ("", 1)]
    assert [[each[key] for key in ("kind", "namespace", "name", "group", "violations")] for each in report["workloads"]] == [
        ["Deployment", "team-a", "web", "store", 3], ["Deployment", "team-a", "pay", "money", 2], ["Pod", "lab", "stray", "", 1]]


def test_every_format_has_the_group(run):
    def output(name, command="audit"):
        return run([*HOST, *WORLD], "--group-by", "team", "-o", name, command=command).stdout

    groups = ["", "money", "money", "store", "store", "store"]
    spelt = ["no team", *(f"team={each}" for each in groups[1:])]
    assert sorted(row["group"] for row in csv.DictReader(io.StringIO(output("csv")))) == groups
    assert sorted(each["properties"]["group"] for each in json.loads(output("sarif"))["runs"][0]["results"]) == groups
    assert sorted(each["properties"]["group"] for report in yaml.safe_load_all(output("policyreport"))
                  for each in report["results"]) == groups
    for name in ("json", "yaml"):
        assert sorted(each["portcullis"]["group"] for each in yaml.safe_load(output(name, "test"))) == groups
    assert sorted(re.findall(r'(?m)" \((.*)\)$', output("default", "test"))) == spelt
    assert sorted(each.get("classname") for each in ElementTree.fromstring(output("junit")).iter("testcase")) == [
        f"{each}.Host/host" for each in spelt]
    for command in ("audit", "test"):
        sections = re.split(r"(?m)^== (.*)$", output("text", command))
        assert sections[1::2] == ["team=store: 3 violations", "team=money: 2 violations", "no team: 1 violation"]
        assert [set(re.findall(r"pod: ([a-z]+)", each)) for each in sections[2::2]] == [{"web"}, {"pay"}, {"stray"}]
    assert re.search(r"WORKLOAD .*\nDeployment team-a/web +3 .*\nDeployment team-a/pay +2 ", output("text"))


@pytest.mark.parametrize("command, output", [("audit", "json"), ("test", "report")])
@pytest.mark.parametrize("arguments, expected", [
    (["-l", "tier=front"], {"web"}), (["-l", "tier in (front, back),team!=money"], {"web"}), (["-l", "!tier"], {"stray"}),
    (["-l", "tier notin (front)"], {"pay", "stray"}), (["-n", "team-*"], {"web", "pay"}), (["-n", "l?b"], {"stray"}),
    (["-n", "*", "-l", "team"], {"pay"})])
def test_a_run_is_narrowed_and_says_so(run, command, output, arguments, expected):
    done = run([*HOST, *WORLD], *arguments, "-o", output, command=command)
    report = json.loads(done.stdout)
    assert {each["name"] for each in report["workloads"]} == expected
    assert report["constraints"][0]["matched"] == len(report["violations"])
    assert arguments[-1] in done.stderr and arguments[-1] in [report.get("selector"), *report["namespaces"]]


def test_a_glob_may_meet_only_empty_namespaces(run):
    assert run([*HOST, *WORLD], "-n", "team-e*", "-n", "lab", "--fail-on", "never").returncode == 0


@pytest.mark.parametrize("command", ["audit", "test"])
@pytest.mark.parametrize("arguments, words", [
    (["-n", "taem-*"], "the namespace taem-*: matches none"), (["-l", "tier=frnot"], "leaves no object"),
    (["-l", ""], "is no label selector"), (["-l", "tier in (a"], "is no label selector"),
    (["-l", "tier=a b"], 'no label has the value "a b"'), (["-l", "tier:front"], "is no label selector"),
    (["--group-by", "team=a"], "--group-by needs the key of one label"), (["--baseline", ""], "--baseline needs a file")])
def test_a_slip_is_not_a_clean_run(run, command, arguments, words):
    done = run([*HOST, *WORLD], *arguments, "--fail-on", "never", command=command)
    assert done.returncode == 2 and words in done.stderr, done.stderr


@pytest.mark.parametrize("command, output", FORMATS)
def test_an_exempt_finding_is_listed_counted_apart_and_fails_nothing(run, command, output):
    documents = [*gatekeeper({"portcullis/help": HELP}), WORLD[0], namespace("lab"), exemption(namespaces=["lab"])]
    done = run(documents, "-o", output, "--fail-on", "dryrun", command=command)
    assert done.returncode == 0 and ": 0 violations, 1 exempt\n" in done.stderr
    assert all(each in done.stdout for each in ("hostPID is set", "grace", "ops@example.com", "2999-01-01T00:00:00Z"))
    plain = run(documents[:-1], "-o", output, command=command)
    assert plain.returncode == 1 and "grace" not in plain.stdout
    if output not in ("json", "yaml") or command == "audit":  # Those hold the whole constraint anyway.
        assert "https://wiki.example.com/host?a=1" in plain.stdout


@pytest.mark.parametrize("dialect, kind", [("gatekeeper", "Host"), ("kyverno", "ClusterPolicy")])
def test_each_format_has_its_own_word_for_exempt(run, dialect, kind):
    def output(name, command="audit"):
        return run([*DIALECTS[dialect], WORLD[0], namespace("lab"), exemption(kind=kind, namespaces=["lab"])],
                   "-o", name, command=command).stdout

    report = json.loads(output("json"))
    assert report["violations"] == [] and sum(each["exempt"] for each in report["constraints"]) == 1
    assert report["exempt"][0]["exemption"] == {"name": "grace", "owner": "ops@example.com",
                                                "reason": "the fix ships soon", "expires": "2999-01-01T00:00:00Z"}
    assert [row["result"] for row in csv.DictReader(io.StringIO(output("csv")))] == ["exempt"]
    result, = json.loads(output("sarif"))["runs"][0]["results"]
    assert (result["level"], result["suppressions"][0]["status"]) == ("note", "accepted")
    assert yaml.safe_load(output("policyreport"))["summary"] == {"pass": 0, "fail": 0, "warn": 0, "error": 0, "skip": 1}
    assert [ElementTree.fromstring(output("junit")).get(key) for key in ("failures", "skipped")] == ["0", "1"]
    assert [each["enforcementAction"] for each in json.loads(output("json", "test"))] == ["exempt"]


@pytest.mark.parametrize("command", ["audit", "test"])
@pytest.mark.parametrize("dialect, words", [("gatekeeper", "1 constraint:"), ("vap", "1 rule:"), ("kyverno", "2 rules:")])
def test_summaries_say_constraint_only_of_constraints(run, command, dialect, words):
    done = run([*DIALECTS[dialect], *WORLD], "-o", "text", command=command)
    assert words in done.stderr and ("constraint" in (done.stdout + done.stderr).lower()) == (dialect == "gatekeeper")


def places(log):
    found = [each["locations"][0]["physicalLocation"] for each in json.loads(log)["runs"][0]["results"]]
    return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in found]


@pytest.mark.parametrize("command", ["audit", "test"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_sarif_points_at_the_template_that_helm_names(portcullis, write, command, newline):
    def pod(name):
        return yaml.safe_dump(thing("v1", "Pod", name, spec={"hostPID": True}))

    rendered = ("---\n# Source: web/templates/a.yaml\n# A comment.\n" + pod("a") +
                "---\n# Source: web/templates/empty.yaml\n---\n# Source: web/charts/db/templates/b c.yaml\n" + pod("b") +
                "---\n# Source: web/templates/empty.yaml\n---\n" + pod("c") +
                "---\n# Source: https://example.com/templates/d.yaml\n" + pod("d")).replace("\n", newline)
    arguments = (command, "-f", write("p.yaml", stream(*HOST)), "-f", "-", "-o", "sarif")
    assert places(portcullis(*arguments, stdin=rendered).stdout) == [
        ("web/templates/a.yaml", 1), ("web/charts/db/templates/b%20c.yaml", 1), ("stdin", 27), ("stdin", 37)]
    assert places(portcullis(*arguments, "--chart", "./deploy/chart/", stdin=rendered).stdout)[0] == (
        "deploy/chart/templates/a.yaml", 1)


def test_sarif_keeps_the_gravest_25000_and_says_so(run):
    rego = 'package host\nviolation[{"msg": sprintf("%d", [n])}] { n := numbers.range(1, 2501)[_] }'
    documents = [*gatekeeper(rego=rego), gatekeeper(name="a-warning", enforcementAction="warn")[1], *WORLD[1:6]]
    done = run(documents, "-o", "sarif")
    log, = json.loads(done.stdout)["runs"]
    levels = [each["level"] for each in log["results"]]
    assert (done.returncode, len(levels), levels.count("error")) == (1, 25000, 12505)
    invocation, = log["invocations"]
    notice, = invocation["toolExecutionNotifications"]
    assert invocation["executionSuccessful"] and "only the gravest 25000 of 25010" in done.stderr
    assert "10 of 25010 results are left out (0 deny, 10 warn, 0 dryrun, 0 exempt)" in notice["message"]["text"]
