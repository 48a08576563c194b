"""`pattern` and `anyPattern`: operators, anchors, and the path at which a failure is reported."""
import pytest
from support.kyverno_policies import kinds, policy, results_of, rule

PASS, SKIP, ERROR = "pass", "skip", "error"

# The pattern, the value, and the result: for a failure, its path below /spec/.
CASES = [
    ({"a": "x*"}, {"a": "xyz"}, PASS), ({"a": "x?"}, {"a": "xyz"}, "a/"), ({"a": "?*"}, {"a": ""}, "a/"),
    ({"a": "?*"}, {}, "a/"), ({"a": "*"}, {"a": {}}, PASS), ({"a": "*"}, {}, ""), ({"a": "!x"}, {}, "a/"),
    ({"a": "!*:latest"}, {"a": "a:1"}, PASS), ({"a": "x | y"}, {"a": "y"}, PASS), ({"a": ">1 & <3"}, {"a": 3}, "a/"),
    ({"a": "<5"}, {}, PASS), ({"a": "1-5"}, {"a": 5}, PASS), ({"a": "1!-5"}, {"a": 5}, "a/"),
    ({"a": "<=1Gi"}, {"a": "1024Mi"}, PASS), ({"a": "<=1Gi"}, {"a": "1025Mi"}, "a/"),
    ({"a": "<2h"}, {"a": "90m"}, PASS),
    ({"a": False}, {"a": "false"}, "a/"), ({"a": "false"}, {"a": False}, PASS), ({"a": 1}, {"a": "1"}, PASS),
    ({"a": None}, {"a": 0}, PASS), ({"a": None}, {"a": 1}, "a/"), ({"a": 2**53 + 1}, {"a": 2**53}, "a/"),
    ({"a": {}}, {"a": None}, "a/"), ({"a": [{"b": 1}]}, {"a": []}, PASS), ({"a": [{"b": 1}]}, {}, "a/"),
    ({"a": [{"b": 1}]}, {"a": [{"b": 1}, {"b": 2}]}, "a/1/b/"), ({"a": "x*"}, {"a": ["x1", "y"]}, "a/"),
    ({"=(a)": 1}, {}, PASS), ({"=(a)": 1}, {"a": 2}, "a/"),
    ({"X(a)": "null"}, {}, PASS), ({"X(a)": None}, {"a": None}, "a/"),
    ({"^(a)": [{"b": 1}]}, {"a": [{"b": 2}, {"b": 1}]}, PASS), ({"^(a)": [{"b": 1}]}, {"a": [{"b": 2}]}, "a/"),
    ({"(a)": 1, "b": 1}, {"a": 2}, SKIP), ({"(a)": 1, "b": 1}, {}, SKIP), ({"(a)": 1, "b": 1}, {"a": 1}, "b/"),
    ({"l": [{"(a)": 1, "b": 1}]}, {"l": [{"a": 2}, {"a": 1, "b": 1}]}, PASS),
    ({"l": [{"(a)": 1, "b": 1}]}, {"l": [{"a": 2}, {"a": 1}]}, "l/1/b/"),
    ({"<(a)": 1, "b": 1}, {"a": 2}, SKIP), ({"<(a)": 1, "b": 1}, {}, "b/"),
    ({"^(a)": [{"b": 1}], "c": 1}, {"c": 2}, ERROR),
    ({"b": 1, "a": 1, "X(c)": "null"}, {"c": 1}, "c/"), ({"b": 1, "a": 1}, {}, "a/"),
    ({"a": "{{request.object.spec.b}}"}, {"a": 1, "b": 1}, PASS), ({"a": "{{request.object.spec.b}}"}, {"a": 1}, ERROR),
    ({"a": "<=$(./../b)", "b": 3}, {"a": 4, "b": 3}, "a/"), ({"a": "\\{{x}}"}, {"a": "{{x}}"}, PASS),
    # What an object says is never evaluated.
    ({"a": "{{request.object.spec.b}}"}, {"a": "CREATE", "b": "{{request.operation}}"}, "a/"),
]


def thing(name, spec, **metadata):
    return {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": name, **metadata}, "spec": spec}


def for_thing(validate, name):
    return rule(validate, name, kinds("Thing", names=[name]))


def outcome(result, message):
    return message.rpartition(" failed at path /spec/")[2] if result == "fail" else result


def test_each_pattern(portcullis, write):
    rules = [for_thing({"pattern": {"spec": case[0]}}, f"n{i}") for i, case in enumerate(CASES)]
    found = results_of(portcullis, write, [policy(*rules)], [thing(f"n{i}", case[1]) for i, case in enumerate(CASES)])
    assert [(*case[:2], outcome(*found["p", f"n{i}", f"n{i}"])) for i, case in enumerate(CASES)] == CASES


@pytest.mark.parametrize("spec, expected", [
    ({"a": 1, "b": 1}, ("pass", "validation rule 'it' anyPattern[0] passed.")),
    ({"a": 1, "c": 1}, ("pass", "validation rule 'it' anyPattern[1] passed.")),
    ({"a": 1}, ("fail", "validation error: No. rule it[0] failed at path /spec/b/ rule it[1] failed at path /spec/c/")),
])
def test_any_pattern(portcullis, write, spec, expected):
    validate = {"message": "No", "anyPattern": [{"spec": {"<(a)": 1, key: 1}} for key in "bc"]}
    found = results_of(portcullis, write, [policy(for_thing(validate, "it"))], [thing("it", spec)])
    assert found == {("p", "it", "it"): expected}


def test_any_pattern_is_skipped_if_every_item_is(portcullis, write):
    validate = {"anyPattern": [{"spec": {"<(a)": 1, key: 1}} for key in "bc"]}
    found = results_of(portcullis, write, [policy(for_thing(validate, "it"))], [thing("it", {"a": 2})])
    assert found["p", "it", "it"][0] == "skip"


@pytest.mark.parametrize("bad", "ab")
def test_a_wildcard_key_is_held_to_every_label_that_fits(portcullis, write, bad):
    validate = {"pattern": {"metadata": {"labels": {"=(team/*)": "ok"}}}}
    labels = {"team/a": "ok", "team/b": "ok", f"team/{bad}": "no"}
    found = results_of(portcullis, write, [policy(for_thing(validate, "it"))], [thing("it", {}, labels=labels)])
    assert found["p", "it", "it"] == ("fail", f"validation error: rule it failed at path /metadata/labels/team/{bad}/")
