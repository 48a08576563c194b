"""portcullis lint: its formats, its exit codes, and the comments that silence it."""
import json
import re

import pytest

from support.documents import STARTER, constraint, pod, stream, template

TYPO = 'violation[{"msg": "no"}] {\n  input.review.object.spec.hostPid; not input.parameters.limit\n}\n'
SOUND = TYPO.replace("hostPid", "hostPID")
POLICY = stream(template(TYPO), constraint())
BAD_GROUP = """\
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Rule
metadata: {name: owned}
spec:
  match:
    kinds:
      - {apiGroups: [core], kinds: [Pod]}
"""


def summary(portcullis, path):
    counts = json.loads(portcullis("lint", "-f", path, "-o", "json").stdout)["summary"]
    return counts["errors"], counts["warnings"], counts["silenced"]


def codes(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return {finding["code"] for finding in json.loads(done.stdout)["findings"]}


def test_our_own_policies_have_no_error(portcullis, repository):
    assert codes(portcullis("lint", *STARTER, "-o", "json")) <= {"unused-template"}

    # The phases of a rollout replace each other, so they go one at a time. One template is about who asks.
    for phase in (repository / "constraints/rollout").glob("phase-*"):
        everything = portcullis("lint", "templates", "constraints", phase, "--ignore", "phase-*", "-o", "json")
        assert codes(everything) <= {"never-in-audit"}


def test_text_shows_the_place_the_line_and_the_fix(portcullis, write, tmp_path):
    write("policy.yaml", POLICY)
    done = portcullis("lint", "-f", "policy.yaml", cwd=tmp_path)
    assert done.stdout == """\
policy.yaml:16:36: error: unknown-path: `input.review.object.spec.hostPid` does not exist in Pod
    input.review.object.spec.hostPid; not input.parameters.limit
                             ^
    fix: did you mean `hostPID`?
"""
    assert (done.returncode, done.stderr) == (1, "1 template and 1 constraint: 1 error, 0 warnings\n")


def test_sarif_has_the_rule_and_the_place(portcullis, write, tmp_path):
    write("policy.yaml", POLICY)
    run = json.loads(portcullis("lint", "-f", "policy.yaml", "-o", "sarif", cwd=tmp_path).stdout)["runs"][0]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["unknown-path"]
    [result] = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("unknown-path", "error")
    assert (place["artifactLocation"]["uri"], place["region"]) == ("policy.yaml", {"startLine": 16, "startColumn": 36})
    assert "`hostPID`" in result["message"]["text"]


def test_warnings_fail_only_a_strict_run(portcullis):
    assert portcullis("lint", stdin=template(SOUND)).returncode == 0
    assert portcullis("lint", "--strict", stdin=template(SOUND)).returncode == 1


@pytest.mark.parametrize("content", [None, "a: [", "a: 1"])
def test_a_file_that_cannot_be_read_is_trouble_and_hides_nothing(portcullis, write, tmp_path, content):
    bad = write("bad.yaml", content) if content else tmp_path / "bad.yaml"
    done = portcullis("lint", "-f", bad, "-f", write("policy.yaml", POLICY), "-o", "json")
    report = json.loads(done.stdout)
    assert (done.returncode, len(report["findings"]), report["summary"]["complete"]) == (2, 1, False)
    assert "bad.yaml" in done.stderr


def test_no_policies_is_trouble(portcullis):
    done = portcullis("lint", stdin=stream(pod()))
    assert done.returncode == 2 and "no templates and no constraints" in done.stderr


def test_a_broken_template_hides_nothing_in_its_constraint(portcullis):
    done = portcullis("lint", stdin=stream(template("violation[\n"), BAD_GROUP))
    assert re.findall("error: ([a-z-]+):", done.stdout) == ["invalid-rego", "impossible-match"]


@pytest.mark.parametrize("rules, expected", [
    (TYPO.replace("limit\n", "limit  # portcullis:ignore unknown-path it is newer than the table\n"), (0, 0, 1)),
    (TYPO.replace("{\n", "{\n  # portcullis:ignore invalid-regex, unknown-path\n  # Because.\n\n"), (0, 0, 1)),
    (TYPO + "# portcullis:ignore-file unknown-path\n", (0, 0, 1)),
    (TYPO.replace("{\n", "{  # portcullis:ignore unknown-path\n"), (1, 0, 0)),
    (TYPO.replace("limit\n", "limit  # portcullis:ignore invalid-regex\n"), (1, 0, 0)),
    (TYPO.replace("limit\n", "limit  # portcullis:ignore\n"), (1, 1, 0)),
    ("violation[x] { true }  # portcullis:ignore invalid-rego\n", (1, 0, 0)),
])
def test_a_comment_in_rego_silences_its_code_on_its_line(portcullis, write, rules, expected):
    assert summary(portcullis, write("policy.yaml", stream(template(rules), constraint()))) == expected


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_a_comment_in_yaml_silences(portcullis, write, encode):
    text = stream(template(SOUND), BAD_GROUP)
    assert summary(portcullis, write("loud.yaml", encode(text))) == (1, 0, 0)
    text = text.replace("[Pod]}", "[Pod]}  # portcullis:ignore impossible-match")
    assert summary(portcullis, write("quiet.yaml", encode(text))) == (0, 0, 1)


def test_control_characters_do_not_reach_the_terminal(portcullis):
    done = portcullis("lint", stdin=stream(template(SOUND), BAD_GROUP.replace("[Pod]", '["\\e[2J"]')))
    assert done.returncode == 1 and "\x1b" not in done.stdout


def test_the_manual_describes_every_code(repository):
    rules = (repository / "engine/lint/rules.inc").read_text()
    shared = dict(re.findall(r'#define (\w+) "(.*)"', (repository / "engine/policy/resource.h").read_text()))
    codes = {shared.get(code, code.strip('"')) for code in re.findall(r"^RULE\(\w+, (\S+),", rules, re.MULTILINE)}
    manual = (repository / "docs/reference/lint.md").read_text()
    assert codes == set(re.findall(r"^\| `([a-z][a-z-]+)` \|", manual, re.MULTILINE))
