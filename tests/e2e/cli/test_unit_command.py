"""portcullis unit."""
import base64
import json
import re
from xml.etree import ElementTree

import pytest

RULE = "-" * 80 + "\n"

POLICY = """package p

default allow := false

allow if {
    input.user.name == "ada"
    input.level > 1
}

size(x) := "big" if {
    x > 9
} else := "small"

clash := 1
clash := 2
"""

TEMPLATE = """apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: owned}
spec:
  crd: {spec: {names: {kind: Owned}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package owned
        import data.lib.labels
        violation[{"msg": "no owner"}] {
          not labels.has("owner")
        }
      libs:
        - |
          package lib.labels
          has(name) {
            input.review.object.metadata.labels[name]
          }
"""

TEMPLATE_TEST = "package owned\ntest_denies { count(violation) == 1 with input as {} }\n"


@pytest.fixture
def unit(portcullis, tmp_path):
    """Runs the command in the test's folder, and leaves the durations out of its output."""

    def run(*arguments):
        done = portcullis("unit", *arguments, cwd=tmp_path)
        done.stdout = re.sub(r" \([0-9.]+[nµm]?s\)", "", done.stdout)
        return done

    return run


@pytest.fixture
def run_rules(unit, write):
    def run(rules, *arguments):
        write("p.rego", POLICY)
        write("t.rego", "package p\n" + rules)
        return unit(*arguments, "p.rego", "t.rego")

    return run


def test_a_clean_run_prints_one_line(run_rules):
    done = run_rules('test_a if not allow\ntest_b if { print("quiet"); size(1) == "small" }\nhelper if false')
    assert (done.returncode, done.stdout, done.stderr) == (0, "PASS: 2/2\n", "")


def test_verbose_shows_what_passed_and_printed(run_rules):
    done = run_rules('test_a if print("a", 1)', "-v")
    assert done.stdout == f"t.rego:2:\ndata.p.test_a: PASS\n\n  a 1\n\n{RULE}PASS: 1/1\n"


def test_a_failure_shows_its_expression_its_values_and_its_output(run_rules):
    done = run_rules('test_a if true\ntest_b if {\n  n := 3\n  other := 4\n  print("\\u001b")\n  size(n) == "big"\n}')
    assert done.returncode == 1
    assert done.stdout == ('t.rego:3:\ndata.p.test_b: FAIL\n  t.rego:7: size(n) == "big"\n    n = 3\n'
                           "    p.rego:11: x > 9\n      x = 3\n\n  \\u001b\n\n"
                           f"{RULE}PASS: 1/2\nFAIL: 1/2\n")


@pytest.mark.parametrize("body, want", [
    ('allow with input as {"user": {"nmae": "ada"}}',
     '    p.rego:6: input.user.name == "ada"\n      input.user.name is undefined: there is no "name", only "nmae"\n'),
    ("every n in [1, 20, 3] { n < 9 }", "    t.rego:2: n < 9\n      n = 20\n"),
    ("some n in [1, 2]; n > 1; n > 2", "  t.rego:2: n > 2\n    n = 2\n"),
    ("n := 0; 1 / n", "    n = 0\n    div: divide by zero\n"),
    ("long := numbers.range(1, 9999); long == []", " ...\n"),
], ids=["called rule", "every", "furthest", "builtin error", "long value"])
def test_explanations(run_rules, body, want):
    assert want in run_rules(f"test_a if {{ {body} }}").stdout


def test_only_true_passes(run_rules):
    done = run_rules("test_a := 3")
    assert done.returncode == 1 and "its value is 3, not true" in done.stdout


def test_rules_with_one_name_are_separate_tests(run_rules):
    done = run_rules("test_a if true\ntest_a if false\ngroup.test_a if true", "-v")
    assert re.findall(r"data\.p\.(.*)", done.stdout) == ["test_a: PASS", "test_a#01: FAIL", "group.test_a: PASS"]


def test_a_case_whose_body_fails_is_a_failure(run_rules):
    done = run_rules('test_a[name] if {\n  some name, n in {"one": 1, "ten": 10, "two": 2}\n  size(n) == "small"\n}')
    assert done.returncode == 1
    assert done.stdout == ('t.rego:2:\ndata.p.test_a: FAIL\n  ten: FAIL\n  t.rego:4: size(n) == "small"\n    n = 10\n\n'
                           f"{RULE}PASS: 2/3\nFAIL: 1/3\n")


def test_cases_may_be_nested_and_computed(run_rules):
    done = run_rules('test_a[a][sprintf("n%d", [b.n])] if { some a in ["x"]; some b in [{"n": 1}, {"n": 2}]; b.n < 2 }',
                     "-f", "json")
    assert json.loads(done.stdout)[0]["sub_results"] == {"x": {"name": "x", "fail": True, "sub_results": {
        "n1": {"name": "n1"}, "n2": {"name": "n2", "fail": True}}}}


def test_skipped_tests_are_a_finding_unless_allowed(run_rules):
    done = run_rules("todo_test_a if false")
    assert (done.returncode, done.stdout) == (1, f"t.rego:2:\ndata.p.todo_test_a: SKIPPED\n{RULE}SKIPPED: 1/1\n")
    assert run_rules("todo_test_a if false", "-z").returncode == 0


@pytest.mark.parametrize("rule, words", [
    ("test_a if clash", "p.rego:15:1: eval_conflict_error"),
    ("test_a(x) if x", "a function cannot be a test"),
    ("test_a if numbers.range(1, 1e12)", "eval_cancel_error"),
])
def test_an_error_exits_2_and_the_other_tests_still_run(run_rules, rule, words):
    done = run_rules(rule + "\ntest_b if true", "--memory", "8Mi")
    assert done.returncode == 2 and words in done.stdout
    assert done.stdout.endswith("PASS: 1/2\nERROR: 1/2\n")


def test_run_selects_by_full_name(run_rules):
    assert run_rules("test_a if true\ntest_ab if false", "-r", r"^data\.p\.test_a$").stdout == "PASS: 1/1\n"


@pytest.mark.parametrize("rules, arguments, words", [
    ("helper := 1", [], "no tests were found"),
    ("test_a if true", ["-r", "other"], "matches --run"),
    ("test_a if true", ["-r", "("], "--run: error parsing regexp"),
    ("test_a if x > 1", [], "t.rego:2:11: rego_unsafe_var_error"),
    ("test_a { true }", [], "pass --v0-compatible"),
    ("test_a if true", ["absent"], "absent"),
])
def test_a_run_that_tests_nothing_exits_2(run_rules, rules, arguments, words):
    done = run_rules(rules, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_json(run_rules):
    done = run_rules('test_a if print("hi")\ntest_b if false\ntodo_test_c if false\ntest_d if clash', "-f", "json")
    results = json.loads(done.stdout)
    assert all(isinstance(result.pop("duration"), int) for result in results)
    assert [result.pop("location") for result in results] == [
        {"file": "t.rego", "row": row, "col": 1} for row in (2, 3, 4, 5)]
    assert results.pop()["error"]["code"] == "eval_conflict_error"
    assert results == [
        {"package": "data.p", "name": "test_a", "output": base64.b64encode(b"hi\n").decode()},
        {"package": "data.p", "name": "test_b", "fail": True, "explanation": "  t.rego:3: false\n"},
        {"package": "data.p", "name": "todo_test_c", "skip": True}]


def rows(*pairs):
    return [{"start": {"row": first}, "end": {"row": last}} for first, last in pairs]


def test_coverage(run_rules):
    done = run_rules('test_a if size(1) == "small"', "--coverage")
    assert done.returncode == 0
    assert json.loads(done.stdout) == {
        "files": {
            "p.rego": {"covered": rows((11, 12)), "not_covered": rows((3, 3), (5, 7), (10, 10), (14, 15)),
                       "covered_lines": 2, "not_covered_lines": 7, "coverage": 200 / 9},
            "t.rego": {"covered": rows((2, 2)), "covered_lines": 1, "coverage": 100}},
        "covered_lines": 3, "not_covered_lines": 7, "coverage": 30}


def test_threshold(run_rules):
    assert run_rules('test_a if size(1) == "small"', "--threshold", "30").returncode == 0
    done = run_rules('test_a if size(1) == "small"', "--threshold", "30.5", "-v")
    assert done.returncode == 1
    assert done.stderr == ("Code coverage threshold not met: got 30.00 instead of 30.50\nLines not covered:\n"
                           "\tp.rego:3\n\tp.rego:5-7\n\tp.rego:10\n\tp.rego:14-15\n")


def test_a_failure_is_shown_in_place_of_coverage(run_rules):
    done = run_rules("test_a if false", "--coverage")
    assert done.returncode == 1 and done.stdout.endswith("FAIL: 1/1\n")


def test_data_and_ignore(unit, write):
    write("d/fixtures/pods.yaml", "apiVersion: v1\nkind: Pod")
    write("d/t.rego", 'package p\ntest_a if data.fixtures.kind == "Pod"')
    write("d/old/t.rego", "package p\ntest_b if false")
    assert unit("d", "--ignore", "old").stdout == "PASS: 1/1\n"


def test_rego_is_read_out_of_a_template_beside_its_samples(unit, write):
    write("d/template.yaml", TEMPLATE)
    write("d/samples.yaml", "apiVersion: v1\nkind: Pod\n---\napiVersion: v1\nkind: Service")
    write("d/t.rego", TEMPLATE_TEST)
    assert unit("--v0-compatible", "d").stdout == "PASS: 1/1\n"
    report = json.loads(unit("--v0-compatible", "-c", "d").stdout)["files"]["d/template.yaml"]
    assert (report["covered"], report["not_covered"]) == (rows((11, 12), (18, 18)), rows((17, 17)))


def test_a_v1_test_of_a_v0_template_names_the_lines_of_the_yaml(unit, write):
    write("template.yaml", TEMPLATE)
    write("t.rego", 'package owned\ntest_a if data.lib.labels.has("x") with input as {"review": {}}')
    assert "    template.yaml:18: input.review.object.metadata.labels[name]\n" in unit(".").stdout


def test_an_error_in_a_template_names_the_line_of_the_yaml(unit, write):
    write("template.yaml", TEMPLATE.replace('not labels.has("owner")', '"owner" in input.labels'))
    done = unit("template.yaml")
    assert done.returncode == 2
    assert "template.yaml:12:19: rego_parse_error" in done.stderr and "version: v1" in done.stderr


def test_a_rego_file_stands_in_for_the_templates_copy(unit, write):
    write("template.yaml", TEMPLATE)
    write("src.rego", 'package owned\nviolation[{"msg": "newer"}] { true }')
    write("t.rego", TEMPLATE_TEST)
    done = unit("--v0-compatible", ".")
    assert done.stdout == "PASS: 1/1\n" and "left out" in done.stderr


def test_templates_may_share_a_lib_but_not_a_package(unit, write):
    write("a.yaml", TEMPLATE)
    write("b.yaml", TEMPLATE.replace("package owned", "package other"))
    write("t.rego", TEMPLATE_TEST)
    assert unit("--v0-compatible", ".").stdout == "PASS: 1/1\n"
    write("b.yaml", TEMPLATE.replace("no owner", "another message"))
    done = unit("--v0-compatible", ".")
    assert done.returncode == 2 and "load one at a time" in done.stderr


def test_later_lines_of_an_expression_count_only_once_they_have_run(run_rules):
    done = run_rules("test_a if [\n  1,\n  count([]),\n]\nunused := [\n  count([]),\n]", "-c")
    report = json.loads(done.stdout)["files"]["t.rego"]
    assert (report["covered"], report["not_covered"]) == (rows((2, 2), (4, 4)), rows((6, 6)))


def test_junit(portcullis, write):
    rules = 'test_good if true\ntest_bad if {\n print("<a>")\n 1 == 2\n}\ntodo_test_later if true\n'
    done = portcullis("unit", "-f", "junit", write("a.rego", f"package a\n{rules}"),
                      write("b.rego", "package b\ntest_it if true\n"))
    cases = {(case.get("classname"), case.get("name")): case
             for case in ElementTree.fromstring(done.stdout).iter("testcase")}
    assert done.returncode == 1 and {key: [part.tag for part in case] for key, case in cases.items()} == {
        ("data.a", "test_good"): [], ("data.a", "test_bad"): ["failure"], ("data.a", "todo_test_later"): ["skipped"],
        ("data.b", "test_it"): []}
    assert "<a>" in cases["data.a", "test_bad"][0].text and cases["data.a", "test_bad"].get("line") == "3"
