"""portcullis probe, against policies in files. tests/cluster/test_rollout.py runs it against a cluster."""
import json

import pytest
from support.documents import CONFLICT, constraint, pod, stream, template

SCHEDULER = "system:serviceaccount:backups:scheduler"
SHIPPED = ("constraints/rollout/probes", "-f", "templates", "-f", "constraints/rollout/backup-jobs.yaml")
RULES = """\
violation[{"msg": "needs an owner"}] {
  not input.review.object.metadata.labels.owner
}
violation[{"msg": "no tests"}] {
  input.review.object.metadata.labels.tier == "test"
}
"""
NO_OWNER = {"metadata": {"labels": {"owner": None}}}


def defect(name="no owner", **fields):
    return {"name": name, "constraint": "owned", "patch": NO_OWNER, **fields}


def probe_of(*defects, **fields):
    return {"apiVersion": "portcullis/v1", "kind": "Probe", "metadata": {"name": "pods"}, "object": pod(owner="me"),
            "defects": list(defects), **fields}


@pytest.fixture
def probe(portcullis, write, tmp_path):
    def run(document, *policies, options=(), rules=RULES):
        write("probe.yaml", stream(document))
        write("policies.yaml", stream(template(rules), *(policies or [constraint()])))
        return portcullis("probe", "probe.yaml", "-f", "policies.yaml", *options, cwd=tmp_path)

    return run


def outcomes(done):
    result, = json.loads(done.stdout)["probes"]
    return [check["outcome"] for check in (result["object"], *result["defects"])]


def test_a_pass_lists_what_is_left_unproven(probe):
    done = probe(probe_of(defect()), constraint(), constraint("spare", enforcementAction="warn"))
    assert (done.returncode, done.stdout) == (0, """\
pods (probe.yaml:2)
  ok    the good object: admitted
  ok    no owner: denied by owned

Rules that no defect trips
  policies.yaml:18: input.review.object.metadata.labels.tier == "test"

Constraints with no probe
  Rule/spare (warn)
""")
    assert done.stderr.startswith("2 passed, 0 failed, 0 skipped; ran locally as portcullis-probe")


def test_the_shipped_probe_needs_its_user(portcullis):
    assert portcullis("probe", *SHIPPED, "--as", SCHEDULER).returncode == 0
    done = portcullis("probe", *SHIPPED, "--as", "alice", "--as-group", "dev")
    assert done.returncode == 1
    assert done.stdout.count("admitted, though backup-jobs must deny it") == 3
    assert done.stdout.count("ran as alice (groups: dev, system:authenticated)") == 3


@pytest.mark.parametrize("flaw, policies, outcome, said", [
    (defect(message="^needs an"), [constraint()], "passed", "denied by owned"),
    (defect(constraint="Rule/owned"), [constraint()], "passed", "denied by owned"),
    (defect(), [constraint(), constraint("other")], "passed", "denied by owned"),
    (defect(message="tests"), [constraint()], "wrong-message", "deny [owned] needs an owner"),
    (defect(), [constraint(enforcementAction="warn")], "admitted", "its action at the webhook is warn"),
    (defect(), [constraint(enforcementAction="dryrun")], "admitted", "dryrun [owned] needs an owner"),
    (defect(), [constraint(match={"namespaces": ["bank"]})], "admitted", "because of its `namespaces`"),
    (defect(patch={"spec": {"a": 1}}), [constraint()], "admitted", "finds nothing wrong"),
    (defect(), [constraint(enforcementAction="warn"), constraint("other")], "other-constraint", "deny [other] needs"),
    (defect(constraint="onwed"), [constraint()], "other-constraint", "no constraint onwed; did you mean owned?"),
    (defect(constraint="Law/owned"), [constraint()], "other-constraint", "owned is of kind Rule, not Law"),
    (defect(), [constraint(), {"apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config",
                               "metadata": {"name": "config"},
                               "spec": {"match": [{"excludedNamespaces": ["shop"], "processes": ["*"]}]}}],
     "admitted", "the Config excludes"),
])
def test_only_the_named_constraints_denial_passes(probe, flaw, policies, outcome, said):
    assert outcomes(probe(probe_of(flaw), *policies, options=("-o", "json"))) == ["passed", outcome]
    done = probe(probe_of(flaw), *policies)
    assert done.returncode == (outcome != "passed")
    assert said in done.stdout


@pytest.mark.parametrize("named, outcome", [("owned", "denied"), ("absent", "other-constraint")])
def test_no_defect_is_tried_unless_the_good_object_is_admitted(probe, named, outcome):
    done = probe(probe_of(defect(constraint=named), object=pod(owner="me", tier="test")), options=("-o", "json"))
    assert (done.returncode, outcomes(done)) == (1, [outcome, "skipped"])


def test_an_error_is_no_denial(probe):
    rules = CONFLICT.replace("{ name == 3 }", "{ not input.review.object.metadata.labels.owner; name == 3 }")
    done = probe(probe_of(defect()), rules=rules, options=("-o", "json"))
    assert (done.returncode, outcomes(done)) == (2, ["passed", "error"])


BOTH = {"metadata": {"labels": {"owner": None, "tier": "test"}}}
CHAINED = RULES.replace('}\nviolation[{"msg": "no tests"}] {', "} {")


@pytest.mark.parametrize("flaw, rules, lines", [
    (defect(patch=BOTH), RULES, []),
    (defect(patch=BOTH, message="tests"), RULES, [15]),
    (defect(message="tests"), RULES, [15, 18]),
    (defect(), CHAINED, [17]),
], ids=["both", "a pattern picks one", "a failure proves none", "chained bodies"])
def test_the_rules_that_no_defect_trips(probe, flaw, rules, lines):
    report = json.loads(probe(probe_of(flaw), rules=rules, options=("-o", "json")).stdout)
    assert [rule["line"] for rule in report["untrippedRules"]] == lines


def test_a_service_account_gets_the_groups_of_its_namespace(probe):
    rules = ('violation[{"msg": "no"}] { input.review.userInfo.groups[_] == "system:serviceaccounts:backups"\n'
             '  input.review.operation == "CREATE"; not input.review.object.metadata.labels.owner }\n')
    assert probe(probe_of(defect()), rules=rules, options=("--as", SCHEDULER)).returncode == 0
    assert probe(probe_of(defect()), rules=rules, options=("--as", SCHEDULER, "--as-group", "a")).returncode == 1


def test_json_patch_operations_apply_in_order(probe):
    patch = [{"op": "move", "from": "/metadata/labels/owner", "path": "/metadata/labels/tier"},
             {"op": "replace", "path": "/metadata/labels/tier", "value": "test"}]
    assert probe(probe_of(defect(patch=patch, message="no tests"))).returncode == 0


@pytest.mark.parametrize("document, error", [
    (probe_of(defect(mesage="x")), 'defects[0].mesage: unknown field; did you mean "message"?'),
    (probe_of(defect(), defect=[]), 'defect: unknown field; did you mean "defects"?'),
    (probe_of(defect(), kind="Probes"), 'did you mean "Probe"?'),
    (probe_of(defect(), apiVersion="portcullis/v2"), 'must be "portcullis/v1"'),
    (probe_of(defect(), object={"kind": "Pod"}), "object.metadata.name: is required"),
    (probe_of(defect(), object=None), "object: is required"),
    (probe_of(), "defects: is required"),
    (probe_of("text"), "defects[0]: must be of type object"),
    (probe_of(defect(), defect()), 'another defect is called "no owner"'),
    (probe_of(defect(constraint=None)), "constraint: is required"),
    (probe_of(defect(constraint="Rule/")), "must be a constraint's name, or Kind/name"),
    (probe_of(defect(message="(")), "is not a regular expression"),
    (probe_of(defect(patch=None)), "must be a mapping (a merge patch) or a list (a JSON Patch)"),
    (probe_of(defect(patch={"metadata": {"name": "web"}})), "changes nothing"),
    (probe_of(defect(patch={"kind": "Job"})), "may not change the apiVersion or the kind"),
    (probe_of(defect(patch=[{"op": "remove", "path": "/spec/a"}])), 'patch[0]: cannot be applied at "/spec/a"'),
    (probe_of(defect(patch=[{"op": "remvoe", "path": "/a"}])), 'did you mean "remove"?'),
    (probe_of(defect(patch=[{"op": "add", "path": "/a"}])), "patch[0].value: is required"),
])
def test_a_mistake_in_the_file_is_named_with_its_line(probe, document, error):
    done = probe(document)
    assert (done.returncode, done.stdout) == (2, "")
    assert "probe.yaml:2:" in done.stderr and error in done.stderr


@pytest.mark.parametrize("options, error", [(("--as-group", "dev"), "--as-group needs --as"),
                                            (("--as=",), "--as needs"), (("--context", "a"), "choose one")])
def test_options_that_cannot_work(probe, options, error):
    done = probe(probe_of(defect()), options=options)
    assert done.returncode == 2 and error in done.stderr


def test_an_empty_file_proves_nothing(probe):
    done = probe("# nothing\n")
    assert done.returncode == 2 and "no Probe" in done.stderr


def test_names_cannot_drive_a_terminal(probe):
    assert "\x1b" not in probe(probe_of(defect("\x1b[2J", message="\x1b"))).stdout
