"""`gatekeeper-refuses` says what OPA's compiler says. Each row is some rules in Rego v0, with " ;; " between them."""
import json
import shutil
import subprocess

import pytest
from support.documents import template

REFUSED = {
    "an index with a fraction": "r { o := [1, 2]; o[1.0] }",
    "a negative index": 'r { split(input.a, "/")[-1] }',
    "an index past a tuple": "r { x := time.date(1); x[3] }",
    "a call of a rule": "z := 1 ;; r { z() }",
    "a call with no arguments": "z() := 1 ;; r { z() == 1 }",
    "a field of violation": "r { violation.a }",
    "a part of a split string as a number": 'r { o := split(input.a, "/"); o[0] + 1 }',
    "a sum as a collection": "x := input.a + 1 ;; r { count(x) }",
    "iterating over a number": "r { y := 1; some x in y }",
    "an argument that a comparison types": 'f(x) { x == "a" } ;; r { f(1) }',
    "an argument that the head types": 'f(x) := x + 1 ;; r { f("a") }',
    "an argument of two types": 'f(x) { x == "a"; x == 1 }',
    "an argument that is a pattern": "f([a, b]) := a ;; r { f([1]) }",
    "none of the definitions": 'f("a") := 1 ;; f("b") := 2 ;; r { f(1) }',
    "a function's result": 'f(x) { x } ;; r { f(1) == "true" }',
    "a set for an array": 's := {"a"} ;; r { s == ["a"] }',
    "arrays of two lengths": 's := ["a"] ;; r { s == ["a", "b"] }',
    "a comprehension's items": 's := [x | x := count(input.a[_])] ;; r { concat(",", s) }',
    "a member's key": 's[{"a": 1}] { true } ;; r { s[x]; x.b }',
    "a partial object's key": "s[k] = 1 { k := lower(input.a) } ;; r { s[1] }",
    "a dotted rule's parent": 'a.b.c := 1 ;; r { startswith(a.b, "a") }',
    "a pattern with other keys": 'r { {"a": x, "c": y} := {"a": 1, "b": input.a} }',
    "a key in a comprehension": 'r { [1 | o := {"a": 1}; o.b] }',
    "a variable that a later line binds": 'r { x == "a"; x = count(input.a) }',
    "walk's path": 'r { walk(input, [p, _]); p == "a" }',
    "a set of an untyped argument": "f(x) { count({x | true}) }",
    "an unused variable of every": "r { every k, x in [1] { x } }",
    "a reference inside every": "r { y := 1; every x in input.a { x; y.a } }",
}
ACCEPTED = {
    "a key with a fraction": "r { o := {1: 2}; o[1.0] }",
    "a call of a rule of any type": "z := input.a ;; r { z() }",
    "an ordering": 'r { o := split(input.a, "/"); o[0] > 1 }',
    "an inequality": 'f(x) { x != "a" } ;; r { f(1) }',
    "an argument that is looked into first": 'f(x) { x.a; x == "a" } ;; r { f(1) }',
    "an argument that a closure types": 'f(x) { [1 | x == "a"] } ;; r { f(1) }',
    "a default function": 'default f(_) := 1 ;; f(x) = 2 { x == "a" } ;; r { f(1) }',
    "an else of another type": 'f(x) = 1 { x == "a" } else = "b" ;; r { f(1) == "b" }',
    "one of a set's definitions": 's[{"a": 1}] { true } ;; s[{"b": 1}] { true } ;; r { s[x]; x.b }',
    "a closure's own variable": 'r { y := [x | x = 1]; x := "a"; x == "a" }',
    "an untyped argument inside a member": "f(x) { count({[x] | true}) }",
    "a closure that waits": "r { count({n | true}) > 0; plus(input.a, 1, n) }",
    "a variable that a literal widens": 'f(x) { x == 1; count([x]); x == "a" }',
    "the body of every": 'r { every x in [1] { x == "a" } }',
}
VIOLATIONS = {"violation.a { true }": True, "violation = [] { true }": True, 'violation[{"text": "a"}] { true }': True,
              "violation[x] { x := input.a }": False, 'violation[{"msg": x}] = 1 { x := input.a }': False}
ROWS = {**{name: (rules, name in REFUSED) for name, rules in {**REFUSED, **ACCEPTED}.items()},
        **{rules: (rules, is_refused) for rules, is_refused in VIOLATIONS.items()}}


def module(rules):
    rest = "" if rules in VIOLATIONS else 'violation[{"msg": "no"}] { true }\n'
    return "import future.keywords\n" + rules.replace(" ;; ", "\n") + "\n" + rest


@pytest.mark.parametrize("name", ROWS)
def test_lint_says_whether_gatekeeper_would_refuse(portcullis, name):
    rules, is_refused = ROWS[name]
    found = json.loads(portcullis("lint", "-o", "json", stdin=template(module(rules))).stdout)["findings"]
    codes = {each["code"] for each in found}
    assert "invalid-rego" not in codes and ("gatekeeper-refuses" in codes) == is_refused, found


def test_what_is_printed_is_not_checked(portcullis):
    """Gatekeeper drops the call before it checks types, where `opa check` keeps it."""
    done = portcullis("lint", stdin=template(module('r { x := {"a": 1}; print(x.b) }')))
    assert done.returncode == 0 and "gatekeeper-refuses" not in done.stdout


@pytest.mark.skipif(not shutil.which("opa"), reason="opa is not on the PATH")
def test_opa_gives_the_same_answers(write):
    """Gatekeeper compiles each template with a rule that reads its messages."""
    paths = {name: write(f"row{index}.rego",
                         f"package row{index}\n{module(rules)}shown {{ violation[each]; each.msg }}\n")
             for index, (name, (rules, _)) in enumerate(ROWS.items())}
    refused = set()
    while True:  # Its compiler stops after the first stage that finds anything.
        rest = [path for name, path in paths.items() if name not in refused]
        done = subprocess.run(["opa", "check", "--v0-compatible", "--max-errors=0", "--format=json", *rest],
                              capture_output=True, text=True, timeout=60)
        if done.returncode == 0:
            break
        files = {error["location"]["file"] for error in json.loads(done.stderr)["errors"]}
        blamed = {name for name, path in paths.items() if str(path) in files}
        assert blamed, done.stderr
        refused |= blamed
    assert refused == {name for name, (_, is_refused) in ROWS.items() if is_refused}
