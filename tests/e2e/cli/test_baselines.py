"""--baseline on audit and test: what is new, what was fixed, and what a run cannot vouch for."""
import csv
import hashlib
import io
import json
import re
from xml.etree import ElementTree

import pytest
import yaml

from support.documents import config, stream, thing
from support.teams import DIALECTS, REGO, exemption, gatekeeper, job_run, namespace, replicas, stored

HOST = DIALECTS["gatekeeper"]
LAST_WEEK = [*replicas("web", "5d9", hostPID=True), *job_run("nightly", 111, hostPID=True),
             stored("Pod", "db-0", "lab", ("StatefulSet", "db"), hostPID=True)]
ROLLED_OUT = [*replicas("web", "7c4", 3, hostPID=True), *job_run("nightly", 222, hostPID=True),
              *job_run("nightly", 333, hostPID=True), stored("Pod", "db-1", "lab", ("StatefulSet", "db"), hostPID=True)]
ONE_MORE = [*ROLLED_OUT, *replicas("web", "8b2", 1, hostPID=True, hostIPC=True)]


@pytest.fixture
def run(portcullis, write, tmp_path):
    def run_on(documents, *arguments, command="audit", file="all.yaml"):
        write(file, stream(*documents))
        return portcullis(command, "-f", file, *arguments, cwd=tmp_path)

    return run_on


@pytest.fixture
def since(run, write):
    """Saves a report of `before`, and gives the exit code and the report of `after` against that."""
    def compare(before, after, *arguments, command="audit", file="all.yaml"):
        output = "json" if command == "audit" else "report"
        write("old.json", run(before, "-o", output, command=command).stdout)
        done = run(after, "--baseline", "old.json", "-o", output, *arguments, command=command, file=file)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return compare


def changes(report):
    return [report["baseline"][key] for key in ("new", "fixed", "unchecked")]


@pytest.mark.parametrize("command, output", [("audit", "json"), ("test", "report"), ("test", "json")])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_rollout_is_not_new_and_one_more_violation_is(run, write, dialect, command, output):
    policies = DIALECTS[dialect]
    first = run([*policies, *LAST_WEEK], "-o", output, command=command)
    assert first.returncode == 1, first.stderr
    write("old.json", first.stdout)

    rolled = run([*policies, *ROLLED_OUT], "--baseline", "old.json", command=command)
    assert rolled.returncode == 0 and "is set" not in rolled.stdout
    assert ": 0 new, 6 known, 0 fixed\n" in rolled.stderr

    worse = run([*policies, *ONE_MORE], "--baseline", "old.json", command=command)
    listed, = [line for line in worse.stdout.splitlines() if "is set" in line]
    assert worse.returncode == 1 and "hostIPC is set, pod: web-8b2-2b80" in listed and "new" in listed
    assert ": 1 new, 7 known, 0 fixed\n" in worse.stderr


def test_a_fingerprint_never_changes(run):
    """Saved reports and open alerts hold it."""
    documents = [*HOST, *replicas("web", "5d9", hostPID=True)]
    found = {each["fingerprint"] for each in json.loads(run(documents, "-o", "json").stdout)["violations"]}
    results = json.loads(run(documents, "-o", "sarif").stdout)["runs"][0]["results"]
    hashed = b"4:Host4:host4:shop10:Deployment3:webhostPID is set, pod: \0"
    assert found == {each["partialFingerprints"]["portcullis/v1"] for each in results}
    assert found == {hashlib.sha256(hashed).hexdigest()[:32]}


@pytest.mark.parametrize("other", [
    replicas("web", "7c4", 1, "lab", hostPID=True), replicas("web2", "7c4", 1, hostPID=True),
    [stored("Pod", "web", hostPID=True)], [stored("Pod", "web-0", owner=("StatefulSet", "web"), hostPID=True)],
    [stored("Job", "nightly-29000000"), stored("Pod", "x", owner=("Job", "nightly-29000000"), hostPID=True)]])
def test_the_same_violation_in_another_workload_is_new(since, other):
    code, report = since([*HOST, *LAST_WEEK], [*HOST, *LAST_WEEK, *other])
    assert (code, changes(report)) == (1, [1, 0, 0])


def test_all_that_a_rollout_renames_is_left_out_of_the_message(since):
    rego = ('package host\nviolation[{"msg": sprintf("%v %v %v", [about.uid, about.ownerReferences[0].name, volume])}] '
            '{ about := input.review.object.metadata; volume := input.review.object.spec.volumes[_].name }')
    before, after, more = ([*gatekeeper(rego=rego), *replicas("web", revision, 1, volumes=[{"name": volume}])]
                           for revision, volume in (("5d9", "kube-api-access-x7k2p"), ("7c4", "kube-api-access-9zzqb"),
                                                    ("7c4", "webcache")))
    assert changes(since(before, after)[1]) == [0, 0, 0]
    assert changes(since(before, more)[1]) == [1, 1, 0]


def test_a_chain_of_owners_is_followed_to_its_top(run):
    chain = [stored("Pod", "p", owner=("ReplicaSet", "r"), hostPID=True), stored("ReplicaSet", "r", owner=("Rollout", "o")),
             stored("Rollout", "o", owner=("App", "top")), stored("Pod", "loop", owner=("Pod", "loop"), hostPID=True),
             stored("Pod", "timed", owner=("Job", "backup-29000000"), hostPID=True),
             stored("Pod", "dated", owner=("Job", "migrate-20270109"), hostPID=True), *job_run("nightly", 1, hostPID=True)]
    found = json.loads(run([*HOST, *chain], "-o", "json").stdout)["violations"]
    assert [" ".join([each["object"]["owner"]["kind"], *each["object"]["topOwner"].values()]) for each in found] == [
        "ReplicaSet App top", "Pod Pod loop", "Job CronJob backup", "Job Job migrate-20270109", "Job CronJob nightly"]
    assert re.findall(r"(?m)^  (\w.*)", run([*HOST, *ROLLED_OUT[3:7]]).stdout) == ["CronJob shop/nightly (2 Pods in all.yaml)"]


def test_a_longer_chain_in_one_run_makes_nothing_new(since):
    operated = [*HOST, *LAST_WEEK, stored("Deployment", "web", owner=("App", "store"))]
    assert changes(since([*HOST, *LAST_WEEK], operated)[1]) == changes(since(operated, [*HOST, *LAST_WEEK])[1]) == [0, 0, 0]


def test_a_report_of_the_last_release_is_a_baseline(run, write):
    def record(name, kind, owner, home="shop"):
        return {"constraint": {"kind": "Host", "name": "host"}, "enforcementAction": "deny", "actions": ["deny"],
                "object": {"apiVersion": "v1", "kind": "Pod", "namespace": home, "name": name, "uid": "1",
                           "owner": {"kind": kind, "name": owner}},
                "message": f"hostPID is set, pod: {name}", "details": {}}

    write("old.json", json.dumps({
        "complete": True, "source": "https://127.0.0.1:6443", "objects": 3, "excluded": 0, "gaps": [], "constraints": [],
        "errors": [], "violations": [record("web-5d9-x", "Deployment", "web"), record("nightly-111-x", "Job", "nightly-111"),
                                     record("db-0", "StatefulSet", "db", "lab")]}))
    done = run([*HOST, *ROLLED_OUT], "--baseline", "old.json")
    assert done.returncode == 0 and "Since old.json: 0 new, 6 known, 0 fixed\n" in done.stderr


def test_an_audit_is_a_baseline_for_the_manifests_of_its_workloads(run, write):
    rego = 'package host\nviolation[{"msg": sprintf("container %s", [input.review.object.spec.containers[_].name])}] { true }'
    spec = {"containers": [{"name": "web", "image": "nginx"}]}
    write("old.json", run([*gatekeeper(rego=rego), *replicas("web", "5d9", **spec), *replicas("other", "5d9", **spec)],
                          "-o", "json").stdout)
    manifest = thing("apps/v1", "Deployment", "web", "shop", spec={"template": {"spec": spec}})
    done = run([*gatekeeper(rego=rego), manifest], "--baseline", "old.json", command="test", file="web.yaml")
    assert done.returncode == 0 and "0 new, 1 known, 0 fixed, 1 not checked by this run" in done.stderr


@pytest.mark.parametrize("output", ["json", "report"])
def test_manifests_with_no_name_or_namespace_are_told_apart(run, write, output):
    def runner(stem):
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": stem}, "spec": {"hostPID": True}}

    policies = gatekeeper(rego='package host\nviolation[{"msg": "no"}] { input.review.object.spec.hostPID }')
    write("old.json", run([*policies, runner("a-")], "-o", output, "-n", "shop", command="test").stdout)
    done = run([*policies, runner("a-"), runner("b-")], "--baseline", "old.json", "-n", "shop", command="test")
    assert done.returncode == 1 and "1 new, 1 known, 0 fixed" in done.stderr


@pytest.mark.parametrize("file", ["all.yaml", "today.yaml"])
@pytest.mark.parametrize("web", [replicas("web", "7c4"), []])
def test_what_was_mended_or_deleted_is_fixed_once(since, web, file):
    code, report = since([*HOST, *LAST_WEEK], [*HOST, *web, *LAST_WEEK[2:]], file=file)
    fixed, = report["fixed"]
    assert (code, changes(report), fixed["object"]["topOwner"]) == (0, [0, 1, 0], {"kind": "Deployment", "name": "web"})
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", report["baseline"]["time"])


CLEAN_SHOP = [*replicas("web", "7c4", labels={"tier": "front"}), *job_run("nightly", 222)]
FAILS = REGO + "name = 1 { input.review }\nname = 2 { input.review }\nviolation[{\"msg\": \"\"}] { name == 3 }\n"
BY_USER = REGO.replace("  field :=", '  input.review.userInfo.username == "eve"\n  field :=')


@pytest.mark.parametrize("after, arguments, expected", [
    ([*HOST, *CLEAN_SHOP], [], (0, [0, 3, 0])),
    ([*HOST, *CLEAN_SHOP, LAST_WEEK[-1]], ["-n", "shop"], (0, [0, 2, 1])),
    ([*HOST, *CLEAN_SHOP, LAST_WEEK[-1]], ["-n", "sh*"], (0, [0, 2, 1])),
    ([*HOST, *CLEAN_SHOP, LAST_WEEK[-1]], ["-l", "tier=front"], (0, [0, 1, 2])),
    ([*HOST, *CLEAN_SHOP, LAST_WEEK[-1],
      config("gatekeeper-system", match=[{"excludedNamespaces": ["lab"], "processes": ["audit"]}])], [], (0, [0, 2, 1])),
    ([*gatekeeper(name="renamed"), *CLEAN_SHOP], [], (0, [0, 0, 3])),
    ([*HOST, *CLEAN_SHOP], ["-n", "shop", "-n", "typo"], (2, [0, 0, 3])),
    ([*gatekeeper(rego=FAILS), *LAST_WEEK], [], (2, [0, 0, 3])),
    ([*gatekeeper(rego=BY_USER), *LAST_WEEK], [], (0, [0, 0, 3])),
], ids=["whole", "namespace", "glob", "selector", "excluded", "no policy", "gap", "error", "skipped"])
def test_what_a_run_did_not_look_at_is_not_fixed(since, after, arguments, expected):
    code, report = since([*HOST, *LAST_WEEK], after, *arguments)
    assert (code, changes(report)) == expected


def test_a_test_of_some_files_says_nothing_of_the_others(since):
    code, report = since([*HOST, *LAST_WEEK], [*HOST, *CLEAN_SHOP[:2]], command="test", file="web.yaml")
    assert (code, changes(report)) == (0, [0, 1, 2])


@pytest.mark.parametrize("command", ["audit", "test"])
def test_an_error_is_never_known(since, command):
    documents = [*gatekeeper(rego=FAILS), *LAST_WEEK]
    code, report = since(documents, documents, command=command)
    assert (code, len(report["errors"])) == (2, 4)


@pytest.mark.parametrize("command, output", [("audit", "json"), ("test", "json")])
def test_an_exemption_fixes_nothing_and_its_end_is_new(run, write, command, output):
    plain = [*HOST, *LAST_WEEK, namespace("lab")]
    exempted = [*plain, exemption(namespaces=["lab"])]
    write("old.json", run(plain, "-o", output, command=command).stdout)
    assert "0 new, 3 known, 0 fixed\n" in run(exempted, "--baseline", "old.json", command=command).stderr
    write("old.json", run(exempted, "-o", output, command=command).stdout)
    done = run(exempted, "--baseline", "old.json", "--now", "2999-01-02", command=command)
    assert done.returncode == 1 and "1 new, 3 known" in done.stderr
    assert "the exemption grace (ops@example.com) ended at 2999-01-01T00:00:00Z" in done.stdout


def test_every_format_tells_new_from_known(run, write):
    write("old.json", run([*HOST, *LAST_WEEK], "-o", "json").stdout)
    after = [*HOST, *replicas("web", "8b2", 1, hostPID=True, hostIPC=True), *job_run("nightly", 2, hostPID=True)]

    def output(name, *arguments, command="audit"):
        return run(after, "--baseline", "old.json", "-o", name, *arguments, command=command).stdout

    expected = ["known", "known", "new"]
    assert sorted(each["baseline"] for each in json.loads(output("json"))["violations"]) == expected
    assert sorted(each["portcullis"]["baseline"] for each in json.loads(output("json", command="test"))) == expected
    assert sorted(each["properties"]["baseline"] for each in yaml.safe_load(output("policyreport"))["results"]) == expected
    assert sorted(each["baselineState"] for each in json.loads(output("sarif"))["runs"][0]["results"]) == [
        "new", "unchanged", "unchanged"]
    assert sorted((row["result"], row["baseline"]) for row in csv.DictReader(io.StringIO(output("csv")))) == [
        ("fixed", ""), *(("violation", each) for each in expected)]
    root = ElementTree.fromstring(output("junit"))
    assert [each.get("message") for each in root.iter("failure")] == ["hostIPC is set, pod: web-8b2-2b80"]
    assert [each.get("name") for each in root.find("testsuite[@name='fixed']")] == ["Host/host: StatefulSet lab/db"]
    assert "fixed: StatefulSet lab/db: hostPID is set, pod: db-0 [host]\n" in output("text")
    for command in ("audit", "test"):
        assert sorted(re.findall(r"(new|known): host", output("text", "--all", command=command))) == expected


@pytest.mark.parametrize("command", ["audit", "test"])
@pytest.mark.parametrize("content, words", [
    ("", "it is empty"), ('{"complete": true,\n "violations": [', "old.json:2:"), ("result,action\r\n", "it is not JSON"),
    ("{}", "no list of violations"), ('"text"', "no list of violations"), ('{"complete": true}', "no list of violations"),
    ('{"version": "2.1.0", "runs": []}', "no list of violations"), (json.dumps([LAST_WEEK[0]]), "violation 1 lacks"),
    ('{"complete": true, "violations": [{"message": "x"}]}', "violation 1 lacks"), (None, "No such file")])
def test_a_file_that_is_no_report_is_refused(run, write, command, content, words):
    if content is not None:
        write("old.json", content)
    done = run([*HOST, *CLEAN_SHOP], "--baseline", "old.json", command=command)
    assert (done.returncode, done.stdout) == (2, "") and "old.json" in done.stderr and words in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_powershell_saved_is_read(run, write, encoding):
    write("old.json", run([*HOST, *LAST_WEEK], "-o", "json").stdout.replace("\n", "\r\n").encode(encoding))
    assert run([*HOST, *ROLLED_OUT], "--baseline", "old.json").returncode == 0


@pytest.mark.parametrize("arguments", [[], ["--stats"]])
def test_a_clean_test_is_a_baseline(run, write, arguments):
    write("old.json", run([*HOST, *CLEAN_SHOP], "-o", "json", *arguments, command="test").stdout)
    done = run([*HOST, *LAST_WEEK], "--baseline", "old.json", command="test")
    assert done.returncode == 1 and "4 new, 0 known" in done.stderr
