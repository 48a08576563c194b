"""`deny`, `preconditions`, `foreach`, variables and context."""
import pytest
from support.kyverno_policies import deny, findings_of, kinds, pod, policy, results_of, rule, stream

MANY = [f"item{i}" for i in range(300)]

OPERATORS = [
    ("a", "Equals", "a*", True), ("a*", "Equals", "ab", False), (1, "Equals", "1", True), ("1", "Equals", 1, False),
    ("1Gi", "Equals", "1024Mi", True), ("1h", "Equals", 3600, True), ("5", "Equals", "?*", True),
    (True, "NotEquals", "true", True), ({"a": [1]}, "Equal", {"a": [1]}, True), ("a", "notequals", "b", True),
    (None, "NotEquals", "a", False), (None, "AnyNotIn", ["a"], False),
    ("2Gi", "GreaterThan", "500Mi", True), ("90s", "LessThan", "2m", True), ("10", "GreaterThan", 9, True),
    ("1.10.0", "GreaterThan", "1.9.0", True), (1, "LessThanOrEquals", 1.0, True), ("a", "LessThan", "b", False),
    (2**53 + 1, "GreaterThan", 2**53, True), ("2h", "DurationGreaterThan", 3600, True),
    (["a", "b"], "AnyIn", ["b"], True), (["a", "b"], "AllIn", ["b"], False), (["a", "b"], "AnyNotIn", ["b"], True),
    (["a", "b"], "AllNotIn", ["b"], False), ([], "AllIn", ["b"], True), ([], "AnyNotIn", ["b"], False),
    ("ab", "AnyIn", ["a*"], True), ("*", "AnyIn", ["get"], True), (80, "AnyIn", ["80"], True),
    ([1, 11], "AnyNotIn", "1-10", True), (["x"], "AnyNotIn", "1-10", True), (5, "AllIn", "1-10", True),
    ("a", "AnyIn", '["a", "b"]', True), ("ab", "AnyIn", '["a*"]', False), (["ab"], "AnyIn", '["a*"]', True),
    ("a", "AnyNotIn", "5", False), ([5], "AnyIn", 5, True), ([5], "AllIn", 5, False),
    ("a", "In", ["a"], True), (["ab"], "In", ["a*"], False), (["a", "b"], "NotIn", ["a"], True),
    ("a", "NotIn", "b", False),
    (MANY, "AllIn", MANY[::-1], True), ([*MANY, "other"], "AllIn", MANY, False),
    ([*MANY, "xy"], "AllIn", [*MANY, "x*"], True),
]


def result(portcullis, write, only, resource=None, **more):
    return results_of(portcullis, write, [policy(only)], [resource or pod()], **more).get(("p", "r", "web"))


def test_each_operator(portcullis, write):
    rules = [rule(deny(f"{{{{request.object.spec.keys[{i}]}}}}", operator, value), f"n{i}")
             for i, (_, operator, value, _) in enumerate(OPERATORS)]
    found = results_of(portcullis, write, [policy(*rules)], [pod(keys=[case[0] for case in OPERATORS])])
    held = {"fail": True, "pass": False}
    assert [(*case[:3], held[found["p", f"n{i}", "web"][0]]) for i, case in enumerate(OPERATORS)] == OPERATORS


def condition(holds, message=None):
    return {"key": holds, "operator": "Equals", "value": True, "message": message}


@pytest.mark.parametrize("validate, expected", [
    ({"deny": {}}, ("fail", "validation error: rule r failed")),
    ({"deny": {"conditions": {"any": []}}}, ("pass", "validation rule 'r' passed.")),
    ({"deny": {"conditions": [condition(True), condition(False)]}}, ("pass", "validation rule 'r' passed.")),
    ({"message": "{{request.object.metadata.name}} is bad",
      "deny": {"conditions": {"any": [condition(False, "no"), condition(True, "one")],
                              "all": [condition(True, "two")]}}},
     ("fail", "web is bad; one; two")),
    ({"message": "{{request.object.absent}} is bad", "deny": {}}, ("fail", "{{request.object.absent}} is bad")),
    (deny("{{request.object.absent}}", "Equals", 1),
     ("error", "failed to check deny conditions: failed to substitute variables in condition key: failed to resolve "
               'request.object.absent at path : JMESPath query failed: Unknown key "absent" in path')),
    (deny("{{images.containers.main.registry}}/{{images.containers.main.tag}}", "Equals", "*.io/1.27", message="it"),
     ("fail", "it")),
])
def test_deny(portcullis, write, validate, expected):
    assert result(portcullis, write, rule(validate)) == expected


def test_preconditions(portcullis, write):
    only = rule({"deny": {}}, preconditions={"all": [condition(False, "not today")]})
    assert result(portcullis, write, only) == ("skip", "preconditions not met; not today")


CONTAINERS = "request.object.spec.containers"
TWO = pod(containers=[{"name": "a", "image": "a", "ports": [{"p": 1}]},
                      {"name": "b", "image": "b", "ports": [{"p": 2}]}])


@pytest.mark.parametrize("loop, expected", [
    ({"list": CONTAINERS, "pattern": {"image": "?"}}, ("pass", "rule passed")),
    ({"list": CONTAINERS, "pattern": {"image": "a"}},
     ("fail", "validation failure: validation error: at 1. rule r failed at path /image/")),
    ({"list": CONTAINERS, "elementScope": False, "pattern": {"kind": "Pod"}}, ("pass", "rule passed")),
    ({"list": CONTAINERS,
      "foreach": [{"list": "element.ports", **deny("{{element0.name}}{{element.p}}", "Equals", "b2")}]},
     ("fail", "validation failure: validation failure: at 0")),
    ({"list": CONTAINERS, "preconditions": [condition(False)], "deny": {}}, None),
    ({"list": "request.object.spec.absent", "deny": {}}, None),
    ({"list": f"{CONTAINERS}[].name", "elementScope": True, "deny": {}},
     ("error", "failed to process foreach: cannot use elementScope=true foreach rules for elements that are not maps")),
])
def test_foreach(portcullis, write, loop, expected):
    assert result(portcullis, write, rule({"message": "at {{elementIndex}}", "foreach": [loop]}), TWO) == expected


def test_an_element_that_a_broken_precondition_passes_over_is_counted(portcullis):
    loop = {"list": CONTAINERS, "preconditions": [condition("{{element.absent}}")], "deny": {}}
    done = portcullis("test", "-f", "-", stdin=stream(policy(rule({"foreach": [loop]})), pod()))
    assert done.returncode == 0 and "that element is passed over" in done.stderr


def test_context_entries_load_only_when_they_are_named(portcullis, write):
    context = [{"name": "broken", "variable": {"jmesPath": "request.absent"}},
               {"name": "first", "variable": {"jmesPath": "request.absent", "default": {"n": 2}}},
               {"name": "second", "variable": {"value": "{{first}}", "jmesPath": "add(n, `1`)"}}]
    assert result(portcullis, write, rule({"message": "{{second}}", "deny": {}}, context=context)) == ("fail", "3")


def test_a_value_cannot_rewrite_the_expression_that_it_is_put_in(portcullis, write):
    only = rule(deny("{{ contains(['a'], '{{request.object.spec.it}}') }}", "Equals", False, message="not listed"))
    assert result(portcullis, write, only, pod(it="x') || contains('a', 'a")) == ("fail", "not listed")


def config_map(name, home, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": home}, "data": data}


def looking_up(entry, **more):
    return policy(rule({"message": "{{found}}", **deny("{{found}}", "NotEquals", "-")},
                       context=[{"name": "found", **entry}]), **more)


def test_lookups_are_answered_from_the_files(portcullis):
    maps = [config_map("a", "shop", x="1"), config_map("b", "shop", x="2"), config_map("a", "other", x="3")]
    call = {"urlPath": "/api/v1/namespaces/{{request.namespace}}/configmaps", "jmesPath": "items[].data.x"}
    assert findings_of(portcullis, looking_up({"apiCall": call}), pod(), *maps) == [("deny", '["1","2"]')]
    (_, message), = findings_of(portcullis, looking_up({"configMap": {"name": "a", "namespace": "other"}}), pod(),
                                *maps)
    assert message.startswith('{"data":{"x":"3"}')
    call = {"urlPath": "/api/v1/namespaces/shop/configmaps/c", "default": "none"}
    assert findings_of(portcullis, looking_up({"apiCall": call}), pod(), *maps) == [("deny", "none")]


@pytest.mark.parametrize("name", ["../../other/configmaps/a", "..", "a?watch=1", "", "a%2Fb", "a#"])
def test_a_value_cannot_change_which_path_is_read(portcullis, name):
    call = {"urlPath": "/api/v1/namespaces/shop/configmaps/{{request.object.spec.it}}"}
    done = portcullis("test", "-f", "-",
                      stdin=stream(looking_up({"apiCall": call}), pod(it=name), config_map("a", "other", x="3")))
    assert (done.returncode, done.stdout) == (2, "") and "the context entry found does not load" in done.stderr


@pytest.mark.parametrize("entry, error", [
    ({"configMap": {"name": "a", "namespace": "other"}}, "only its own namespace"),
    ({"configMap": {"name": "a", "namespace": "{{request.object.spec.it}}"}}, "only its own namespace"),
    ({"apiCall": {"urlPath": "/api/v1/configmaps"}}, "only its own namespace"),
    ({"apiCall": {"urlPath": "/api/v1/namespaces/{{request.object.spec.it}}/configmaps"}}, "only its own namespace"),
    ({"apiCall": {"urlPath": "/api/v1/namespaces/shop/secrets"}}, "reads no Secrets"),
])
def test_a_policy_reads_only_its_own_namespace(portcullis, entry, error):
    documents = looking_up(entry, namespace="shop"), pod(it="other"), config_map("a", "other", x="3")
    done = portcullis("test", "-f", "-", stdin=stream(*documents))
    assert (done.returncode, done.stdout) == (2, "") and error in done.stderr


@pytest.mark.parametrize("validate", [
    {"message": "it is {{base64_decode(request.object.data.key)}} {{request.object.data}}", "deny": {}},
    {"pattern": {"data": {"(key)": "other"}, "type": "x"}},
    {"anyPattern": [{"data": {"key": "other", "^(absent)": [{"a": 1}]}}]},
    {"cel": {"expressions": [{"expression": "false", "messageExpression": "'it is ' + object.data.key"}]}},
])
def test_a_secrets_values_are_hidden(portcullis, validate):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "shop"},
              "data": {"key": "aHVudGVyMg=="}}
    done = portcullis("explain", "-f", "-", stdin=stream(policy(rule(validate, match=kinds("Secret"))), secret))
    assert "[hidden]" in done.stdout
    assert "aHVudGVy" not in done.stdout + done.stderr and "hunter" not in done.stdout + done.stderr
