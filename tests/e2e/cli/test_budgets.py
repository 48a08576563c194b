"""What is costly to compile, search, keep or print ends in the right answer or a clear message."""
import json
import random

import pytest
import yaml

from support.documents import constraint, pod, stream, template

LEFT_OUT = {"portcullis/left-out": "too large"}
EACH_VARIABLE = """violation[{"msg": e.name, "details": {"container": c}}] {
  c := input.review.object.spec.containers[_]
  e := c.env[_]
}
"""
DOUBLING = ('violation[{"msg": "m", "details": v40}] {\n  v0 := input.review.object.metadata.name\n' +
            "".join(f"  v{n + 1} := [v{n}, v{n}]\n" for n in range(40)) + "}\n")


def pod_with_variables(count):
    variables = [{"name": f"E{n}", "value": "v"} for n in range(count)]
    return {**pod(), "spec": {"containers": [{"name": "c", "env": variables}]}}


@pytest.fixture
def review(portcullis, write):
    def run(rules, item, *arguments, command="test"):
        return portcullis(command, "-f", write("all.yaml", stream(template(rules), constraint(), item)), *arguments)

    return run


@pytest.mark.parametrize("text, query, cause", [
    ("\\pL" * 3000, "regex.is_valid(input.s)", "budget is spent"),
    ("a?" * 100000, "regex.is_valid(input.s)", "budget is spent"),
    ("".join(f"%TAG !t{n}! x\n" for n in range(40000)) + "---\na: 1", "yaml.is_valid(input.s)", "time budget is spent"),
    ("[" * 11000 + "a," * 200000, "yaml.is_valid(input.s)", "time budget is spent"),
], ids=["classes", "optional parts", "directives", "brackets"])
def test_library_calls_are_stopped(portcullis, text, query, cause):
    done = portcullis("eval", "--timeout=100ms", "--memory=16Mi", "-I", query, stdin=json.dumps({"s": text}))
    assert done.returncode == 2 and cause in done.stderr


def test_compiling_a_pattern_is_held_to_the_memory_alone(portcullis):
    done = portcullis("eval", "--timeout=0", "--memory=16Mi", "-I", "regex.is_valid(input.s)",
                      stdin=json.dumps({"s": "\\pL" * 3000}))
    assert done.returncode == 2 and "the memory budget is spent" in done.stderr


def test_what_searches_cache_counts_as_memory(portcullis):
    subject = "".join("ab"[byte & 1] for byte in random.Random(1).randbytes(20000))
    query = 'count([n | some n in numbers.range(1, %d); regex.match(sprintf("a[ab]{18}c%%d", [n]), input.s)])'
    run = [portcullis("eval", "--timeout=0", "--memory=16Mi", "-I", query % count, stdin=json.dumps({"s": subject}))
           for count in (2, 200)]
    assert [done.returncode for done in run] == [0, 2] and "the memory budget is spent" in run[1].stderr


@pytest.mark.parametrize("text, status", [("x" * 30000, 0), ("é" * 300000, 0), ("!" + "x" * 30000, 1)],
                         ids=["letters", "wide letters", "no letter first"])
def test_a_counted_unicode_class_is_decided_on_a_long_value(review, text, status):
    rules = r'violation[{"msg": "m"}] { not regex.match(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]{1,256}`, input.review.object.t) }'
    assert review(rules + "\n", {**pod(), "t": text}).returncode == status


@pytest.mark.parametrize("text, cause", [
    ("".join(f"%TAG !t{n}! x\n" for n in range(40000)) + "---\na: 1", "more than 1,000 %TAG directives"),
    ("a: " + "{a: " * 11000 + "}" * 11000, "brackets are nested more than 1,000 deep"),
], ids=["directives", "brackets"])
def test_files_that_would_be_slow_to_parse_are_refused(portcullis, write, text, cause):
    done = portcullis("test", "--starter", "-f", write("slow.yaml", text))
    assert done.returncode == 2 and "slow.yaml:" in done.stderr and cause in done.stderr


def test_yaml_at_the_limit_of_brackets_is_read(review):
    text = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: " + "{a: " * 1000 + "7" + "}" * 1000 + "\n"
    assert review('violation[{"msg": "found"}] { walk(input.review.object, [_, 7]) }\n', text).returncode == 1


def test_every_violation_is_reported_though_not_all_their_details_fit(review):
    done = review(EACH_VARIABLE, pod_with_variables(3000), "-o", "json", command="audit")
    violations = json.loads(done.stdout)["violations"]
    whole = [each for each in violations if each["details"] != LEFT_OUT]
    assert {each["message"] for each in violations} == {f"E{n}" for n in range(3000)}
    assert 0 < len(whole) < 100 and len(whole[0]["details"]["container"]["env"]) == 3000


def test_a_large_object_is_not_repeated_for_each_of_very_many_violations(review):
    item = pod_with_variables(3000)
    shown = [result["violatingObject"] for result in json.loads(review(EACH_VARIABLE, item, "-o", "json").stdout)]
    outline = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, **LEFT_OUT}
    assert len(shown) == 3000 and 0 < shown.count(item) < 100 and shown.count(item) + shown.count(outline) == 3000


@pytest.mark.parametrize("command, form", [("test", "default"), ("test", "json"), ("test", "yaml"), ("test", "sarif"),
                                           ("audit", "json"), ("audit", "csv"), ("audit", "html")])
def test_details_that_share_their_parts_leave_a_violation(review, command, form):
    done = review(DOUBLING, pod(), "-o", form, command=command)
    assert done.returncode == 1 and ("too large" in done.stdout) == (form != "default")


def test_violations_beyond_what_a_constraint_may_return_are_counted(review):
    rules = 'violation[{"msg": m}] { m := sprintf("%50000d", [numbers.range(count(input.review.name), 1002)[_]]) }\n'
    done = review(rules, pod())
    [count] = [line for line in done.stdout.splitlines() if "more violations are left out" in line]
    assert done.returncode == 1 and int(count.split('"')[3].split()[0]) + len(done.stdout.splitlines()) - 1 == 1000


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_deep_object_is_printed_whole_but_not_indented_all_the_way(review, form):
    def printed(depth):
        spec = '{"a": [' * depth + '"on\\u007f", 1.5, {}' + "]}" * depth
        text = json.dumps({**pod(), "spec": "DEEP"}).replace('"DEEP"', spec) + "\n"
        return spec, review('violation[{"msg": "m"}] { input.review }\n', text, "-o", form).stdout

    spec, output = printed(100)
    assert (json.loads if form == "json" else yaml.safe_load)(output)[0]["violatingObject"]["spec"] == json.loads(spec)
    assert len(printed(5500)[1]) < 150000


def test_an_object_that_aliases_blow_up_is_printed_in_outline(review):
    levels = "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(17))
    text = f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  a0: &a0 x\n{levels}"
    [result] = json.loads(review('violation[{"msg": "m"}] { input.review }\n', text, "-o", "json").stdout)
    assert result["violatingObject"] == {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, **LEFT_OUT}


def test_expand_refuses_what_aliases_blow_up(portcullis, write):
    levels = "".join(f"    a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(17))
    text = f"apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: w}}\nspec:\n  template:\n    a0: &a0 x\n{levels}"
    done = portcullis("expand", "--expand-workloads", "--filename", write("large.yaml", text))
    assert done.returncode == 2 and "large.yaml:1" in done.stderr and "too large to print" in done.stderr


ZONE_RULE = 'violation[{"msg": "evening"}] { time.clock([count(input.review.name), "%s"])[0] == %d }\n'


@pytest.mark.parametrize("zone, hour", [("US/Eastern", 19), ("Asia/Calcutta", 5), ("Europe/Kiev", 3), ("EST5EDT", 19)])
def test_the_older_names_of_time_zones_are_known(review, zone, hour):
    assert review(ZONE_RULE % (zone, hour), pod()).returncode == 1


def test_a_zone_that_does_not_exist_is_undefined(review):
    assert review(ZONE_RULE % ("US/Nowhere", 19), pod()).returncode == 0
