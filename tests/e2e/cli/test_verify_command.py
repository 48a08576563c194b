"""portcullis verify, and through it the starter templates."""
import re
import subprocess
import threading
from xml.etree import ElementTree

import pytest
import yaml

from support.documents import (CONFLICT, NEEDS_OWNER, admission_review, constraint, deployment, expansion, pod, stream,
                               template)

SUITE = """\
apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
tests:
  - name: owners
    template: template.yaml
    constraint: constraint.yaml
    cases:
      - name: good
        object: good.yaml
        assertions:
          - violations: no
      - name: bad
        object: bad.yaml
        assertions:
          - violations: yes
            message: needs an .owner.
"""


@pytest.fixture
def verify(portcullis, write, tmp_path):
    """Runs SUITE after the replacements in `edit`. The other keywords replace or add files."""

    def run(*arguments, edit=None, **files):
        suite = SUITE
        for old, new in (edit or {}).items():
            assert old in suite
            suite = suite.replace(old, new, 1)
        write("a/suite.yaml", suite)
        defaults = {"template": template(), "constraint": constraint(), "good": pod(owner="me"), "bad": pod()}
        for name, content in {**defaults, **files}.items():
            write(f"a/{name}.yaml", stream(content))
        done = portcullis("verify", *(arguments or ["a"]), cwd=tmp_path)
        done.stdout = re.sub(r"\b\d+\.\d{3}s", "TIME", done.stdout)
        return done

    return run


def test_every_starter_template_has_a_suite_that_passes(portcullis, repository):
    done = portcullis("verify", "tests/suites/...")
    assert done.returncode == 0, done.stdout + done.stderr
    deliberate = r"\S+/constraint-no-parameters.yaml:1:1: warning: only a Suite runs this constraint: .* is required\n"
    assert re.fullmatch(rf"({deliberate}){{2}}\d+ suites: \d+ cases passed, 0 failed\n", done.stderr)
    assert re.findall(r"(?m)^ok\ttests/suites/(.*)/suite.yaml", done.stdout) == sorted(
        path.stem for path in (repository / "templates").glob("*.yaml"))


def test_every_starter_template_is_used_and_documented(portcullis, repository):
    kinds = {document["kind"] for path in (repository / "constraints").glob("*/*.yaml")
             for document in yaml.safe_load_all(path.read_text())}
    manual = (repository / "docs/reference/templates.md").read_text()
    for path in (repository / "templates").glob("*.yaml"):
        kind = yaml.safe_load(path.read_text())["spec"]["crd"]["spec"]["names"]["kind"]
        assert kind in kinds and f"`{kind}`" in manual


@pytest.mark.parametrize("path", ["a", "a/", "a/suite.yaml", "a/..."])
def test_a_pass(verify, path):
    done = verify(path)
    assert (done.returncode, done.stdout) == (0, "ok\ta/suite.yaml\tTIME\nPASS\n\n")


def test_only_three_dots_search_deeper(verify):
    assert verify("./...").stdout == "ok\ta/suite.yaml\tTIME\nPASS\n\n"
    done = verify(".")
    assert done.returncode == 2
    assert "FOLDER/..." in done.stderr


def test_verbose_lines_are_gators(verify):
    done = verify("a", "-v", edit={"name: good": "name: no\n        skip: true"})
    assert done.stdout == ("=== RUN   owners\n    === SKIP  no\n    === RUN   bad\n    --- PASS: bad\t(TIME)\n"
                           "--- PASS: owners\t(TIME)\nok\ta/suite.yaml\tTIME\nPASS\n\n")


@pytest.mark.parametrize("edit, text", [
    ({"violations: yes": "violations: no"}, 'got 1 violations containing "needs an .owner." but want none'),
    ({"needs an .owner.": "other"}, 'got 0 violations containing "other" but want at least 1'),
    ({"yes\n            message: needs an .owner.": "2"}, "got 1 violations but want exactly 2"),
])
def test_a_failure_exits_1_in_gators_words(verify, edit, text):
    done = verify(edit=edit)
    assert done.returncode == 1
    assert done.stdout == (f"    --- FAIL: bad\t(TIME)\n        unexpected number of violations: {text}: got messages "
                           '[needs an "owner" <label>]\n--- FAIL: owners\t(TIME)\nFAIL\ta/suite.yaml\tTIME\nFAIL\n\n')
    assert done.stderr.endswith("1 case passed, 1 failed\nError: FAIL\n")


@pytest.mark.parametrize("pattern, cases", [("own", ["good", "bad"]), ("^ba", ["bad"]), ("own//oo", ["good"]),
                                            ("//bad", ["bad"]), ("bad//", []), ("absent", [])])
def test_run_selects_cases_and_none_is_an_error(verify, pattern, cases):
    done = verify("a", "-v", "--run", pattern)
    assert re.findall(r"    --- PASS: (\w+)", done.stdout) == cases
    assert done.returncode == (0 if cases else 2)


@pytest.mark.parametrize("pattern", ["a//b//c", "(", "a//("])
def test_a_bad_filter(verify, pattern):
    done = verify("a", "-r", pattern)
    assert done.returncode == 2
    assert "--run cannot be" in done.stderr


MISTAKES = {
    "violation": ({"violations: no": "violation: no"}, "suite.yaml:11:13: .* did you mean `violations`"),
    "case": ({"cases:": "case:"}, "suite.yaml:7:5: .* did you mean `cases`"),
    "test": ({"tests:": "test:"}, "suite.yaml:3:1: .* did you mean `tests`"),
    "true": ({"violations: yes": "violations: true"}, "suite.yaml:15:.* must be yes, no, or a count"),
    "a quoted count": ({"violations: yes": 'violations: "1"'}, "suite.yaml:15:.* must be yes, no, or a count"),
    "no dash": ({"- violations: no": "violations: no"}, "suite.yaml:10:.* must be a list"),
    "no assertions": ({"- violations: no": ""}, "suite.yaml:8:.* needs `assertions`"),
    "a bad pattern": ({".owner.": "(owner"}, "suite.yaml:16:.* not a regular expression"),
    "a missing file": ({"good.yaml": "absent.yaml"}, "suite.yaml:9:.* a/absent.yaml: No such file"),
    "swapped files": ({"template: template": "template: constraint"}, "suite.yaml:5:.* holds no ConstraintTemplate"),
    "broken YAML": ({"name: owners": "name: [owners"}, r"suite.yaml:\d+:"),
    "a misspelt group": ({"test.gatekeeper": "tests.gatekeeper"}, "suite.yaml:1:.* this cannot be run"),
    "all skipped": ({"kind: Suite": "kind: Suite\nskip: true"}, "no case ran"),
}


@pytest.mark.parametrize("edit, message", MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_in_a_suite_exits_2(verify, edit, message):
    done = verify(edit=edit)
    assert done.returncode == 2
    assert re.search(message, done.stdout + done.stderr)
    assert done.stdout.endswith("FAIL\n\n")


@pytest.mark.parametrize("files, message", [
    ({"template": template(CONFLICT)}, "eval_conflict_error"),
    ({"template": template("violation[x] {\n")}, "rego_parse_error"),
    ({"constraint": {**constraint(), "kind": "Other"}}, "the test's template defines Rule"),
    ({"bad": stream(pod("a"), pod("b"))}, "holds 2 objects"),
    ({"bad": "# Nothing.\n"}, "holds no objects"),
])
def test_an_error_satisfies_no_assertion(verify, files, message):
    done = verify("a", "-r", "bad", edit={"\n            message: needs an .owner.": ""}, **files)
    assert done.returncode == 2
    assert message in done.stdout


@pytest.mark.parametrize("parameters, code", [({"limit": "many"}, 0), ({"limit": 1}, 1), ({"unknown": 1}, 2)])
def test_invalid_wants_a_schema_error(verify, parameters, code):
    done = verify(edit={"cases:": "invalid: true\n    cases:"}, constraint=constraint(parameters=parameters))
    assert done.returncode == code


def test_each_case_has_its_own_inventory(verify):
    rules = 'violation[{"msg": "needs an [owner]"}] { not data.inventory.namespace.shop }\n'
    edit = {"object: good.yaml": "object: good.yaml\n        inventory: [bad.yaml]"}
    assert verify(edit=edit, template=template(rules)).returncode == 0


def test_an_admission_review_supplies_the_request(verify):
    rules = 'violation[{"msg": "needs an [owner]"}] { input.review.userInfo.username == "eve" }\n'
    bad = admission_review(pod(), userInfo={"username": "eve"})
    assert verify(template=template(rules), bad=bad).returncode == 0


def test_expansion(verify):
    assert verify(bad=deployment()).returncode == 1
    assert verify(edit={"cases:": "expansion: pods.yaml\n    cases:"}, bad=deployment(),
                  pods=expansion()).returncode == 0


def test_a_case_that_the_constraint_does_not_match_is_noted(verify):
    done = verify(good=deployment())
    assert done.returncode == 0
    assert 'suite.yaml:8:9: note: the case "good" passes without running any Rego: match.kinds is' in done.stderr


def test_print_and_trace(verify):
    done = verify("a", "-vt", template=template('violation[{"msg": "x"}] {\n  print("hello")\n  count(input) > 5\n}\n'))
    assert "        === PRINT ===\n        hello\n" in done.stdout
    assert re.search(r"TRACE: good\n(.*\n)*.*template.yaml:17: count.input. > 5\n +does not hold", done.stdout)


TWO_RULES = NEEDS_OWNER + """\
violation[{"msg": msg}] {
  input.review.object.metadata.labels.debug
  msg := "debugging"
}
violation[{"msg": "one line"}] { input.review.name == "other" }
"""


def test_coverage_names_the_lines_and_rules_that_no_case_tries(verify):
    done = verify("a", "--coverage", template=template(TWO_RULES))
    assert done.returncode == 0
    assert done.stdout.split("PASS\n\n")[1] == (
        "a/template.yaml: 4 of 6 lines (66%), 1 of 3 violation rules\n"
        "  no case reaches:\n\ta/template.yaml:18\n\ta/template.yaml:20\n"
        '  no case trips:\n\ta/template.yaml:18: violation[{"msg": msg}]\n'
        '\ta/template.yaml:22: violation[{"msg": "one line"}]\n'
        "coverage: 4 of 6 lines (66%), 1 of 3 violation rules\n")


def test_coverage_adds_up_the_suites_that_share_a_template(verify, write):
    write("b/other.yaml", stream(pod("other", debug="yes")))
    write("b/suite.yaml", re.sub(r": (\w+\.yaml)", r": ../a/\1", SUITE).replace("../a/bad", "other"))
    done = verify("a", "b", "--coverage", template=template(TWO_RULES))
    assert done.stdout.endswith("PASS\n\na/template.yaml: 6 of 6 lines (100%), 3 of 3 violation rules\n"
                                "coverage: 6 of 6 lines (100%), 3 of 3 violation rules\n")


def test_the_starter_suites_trip_every_rule(portcullis):
    done = portcullis("verify", "tests/suites/...", "--coverage")
    assert re.search(r"\ncoverage: .*, (\d\d+) of \1 violation rules\n", done.stdout), done.stdout


@pytest.mark.parametrize("edit, code, cases", [
    ({}, 0, {"owners/good": [], "owners/bad": []}),
    ({"violations: yes": "violations: no", "name: good": "name: <&>\n        skip: true"}, 1,
     {"owners/<&>": ["skipped"], "owners/bad": ["failure"]}),
    ({"template.yaml": "absent.yaml"}, 2, {"owners": ["error"]}),
    ({"tests:": "test:"}, 2, {"a/suite.yaml": ["error"]}),
])
def test_junit(verify, edit, code, cases):
    done = verify("a", "-o", "junit", "--coverage", edit=edit)
    found = ElementTree.fromstring(done.stdout).iter("testcase")
    assert (done.returncode, {case.get("name"): [part.tag for part in case] for case in found}) == (code, cases)


def test_watch_runs_again_when_a_file_outside_the_path_is_saved(verify, write, portcullis_binary, tmp_path):
    verify()
    command = [portcullis_binary, "verify", "--watch", "a/suite.yaml"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as watch:
        deadline = threading.Timer(60, watch.kill)
        deadline.start()
        try:
            totals = (line for line in watch.stderr if line.startswith("1 suite"))
            assert next(totals) == "1 suite: 2 cases passed, 0 failed\n"
            write("saved", stream(pod())).rename(tmp_path / "a/good.yaml")
            assert next(totals) == "1 suite: 1 case passed, 1 failed\n"
            write("saved", stream(pod(owner="me"))).rename(tmp_path / "a/good.yaml")
            assert next(totals) == "1 suite: 2 cases passed, 0 failed\n"
        finally:
            deadline.cancel()
            watch.kill()


def test_allow_empty_accepts_only_the_lack_of_suites(portcullis, write, tmp_path):
    write("other.yaml", "apiVersion: v1\nkind: ConfigMap\n")
    assert [portcullis("verify", *more, tmp_path).returncode for more in ((), ("--allow-empty",))] == [2, 0]
    assert portcullis("verify", "--allow-empty", tmp_path / "absent").returncode == 2
    write("suite.yaml", "apiVersion: test.gatekeeper.sh/v1alpha1\nkind: Suite\nskip: true\n")
    assert portcullis("verify", "--allow-empty", tmp_path).returncode == 2
