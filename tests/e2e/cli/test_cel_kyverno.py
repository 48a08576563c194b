"""The CEL of Kyverno's ValidatingPolicy, through `eval --cel --kyverno`.

The answers are those of Kyverno's CLI at 1.17.1. Those marked NEWER follow the sources of 1.19 and its CEL library.
"""
import pytest
from support.documents import stream, thing

POD = thing("v1", "Pod", spec={"containers": [{"name": "a", "image": "nginx:1"}]})
TOO_DEAR = "lists.range(2000).all(a, lists.range(600).all(b, b >= 0))"

VALUES = [
    ("cel.bind(x, 2, cel.bind(y, x * x, [x, y]))", "[2, 4]"),
    ("cel.bind(x, 1, cel.bind(x, x + 1, x) + x)", "3"),
    ("cel.bind(x, object.absent, true)", "true"),
    ("cel.bind(x, object.absent, x == 1 || true)", "true"),
    (f"cel.bind(x, {TOO_DEAR}, object.kind == 'Pod' || x)", "true"),
    ("cel.bind(x, lists.range(2000), lists.range(2000).all(i, x[i] == i))", "true"),
    ("[1, 2].map(i, cel.bind(x, i * 2, x + x))", "[4, 8]"),
    ("cel.bind(spec, object.?spec, spec.absent.hasValue())", "false"),
    ("object.kind.orValue('none')", '"Pod"'),
    ("object.spec.?hostPID.orValue(false)", "false"),
    ("object.?absent.or(object.?kind).value()", '"Pod"'),
    ("exceptions.allowedImages + exceptions.allowedValues", "[]"),
    ("object.spec.containers.map(image, image.image)", '["nginx:1"]'),
    ("['ab'].map(time, ['c'].map(resource, time.size() + resource.size()))", "[[3]]"),
    ("[-1].map(math, math.abs(math))", "[1]"),
    ("base64.encode(b'\\xfb\\xff')", '"+/8="'),
    ("['aGk=', 'aGk', 'aG\\nk', ''].map(each, string(base64.decode(each)))", '["hi", "hi", "hi", ""]'),
    ("math.least(dyn(-3), 2.5)", "-3"),
    ("math.greatest(1, 5, 3, 4, 2)", "5"),
    ("math.greatest(dyn(1u), dyn(1), dyn(1.0))", "1u"),
    ("math.sign(dyn(-3))", "-1"),
    ("math.sqrt(16u)", "4.0"),
    ("[math.round(-2.5), math.round(1.256, 2), math.round(1250.0, -2)]", "[-3.0, 1.26, 1300.0]"),
    ("[math.bitShiftRight(-1, 60), math.bitShiftLeft(1, 64)]", "[15, 0]"),
]
NEWER_VALUES = [
    ("'a'.orValue(1)", '"a"'),
    ("[request.object.kind == 'Pod', request.oldObject == null]", "[true, true]"),
    ("{'a.io/b-c': 1}.`a.io/b-c` - 1", "0"),
    ("has(object.`a b`) || object.?`a-b`.hasValue()", "false"),
    ("regex.extract(object.spec.containers[0].image, ':(.*)').value()", '"1"'),
    ("[regex.extract('a', 'b'), regex.extract('a=,b=c', '=(c?)')].exists(each, each.hasValue())", "false"),
    ("regex.extractAll('a=1,b=,c=3', '=([0-9]*)')", '["1", "3"]'),
    ("regex.extractAll('ab', 'b*')", '["", "b"]'),
    (r"regex.replace('k=v', '(k)=(x)?(v)', r'\3\2\\\1:\0$1')", r'"v\\k:k=v$1"'),
    ("[-1, 0, 2].map(count, regex.replace('ooo', 'o', 'é', count))", '["ééé", "ooo", "ééo"]'),
    ("regex.replace('a', '(', '', 0) + regex.replace('b', 'c', '\\\\')", '"ab"'),
    ("regex.extract('a', '(').hasValue() || true", "true"),
]
ERRORS = [
    (f"cel.bind(x, {TOO_DEAR}, x)", "actual cost limit exceeded"),
    ("cel.bind(x, object.absent, x)", "no such key: absent"),
    ("object.absent.orValue(1)", "no such key: absent"),
    ("base64.decode('aGk==')", "illegal base64 data at input byte 3"),
    ("base64.decode('aGkhX')", "illegal base64 data at input byte 4"),
    ("base64.decode('a_k=')", "illegal base64 data at input byte 1"),
    ("math.abs(-9223372036854775808)", "integer overflow"),
    ("math.ceil(dyn(-3))", "no such overload: math.ceil(int)"),
    ("math.least([1].filter(x, false))", "math.@min(list) argument must not be empty"),
    ("math.greatest(1.0, 0.0 / 0.0)", "NaN values cannot be ordered: math.@max"),
    ("math.greatest([dyn(1), dyn('a')])", "no such overload: math.@max"),
    ("math.bitShiftLeft(1, -1)", "math.bitShiftLeft() negative offset: -1"),
]
NEWER_ERRORS = [
    ("object.?kind.orValue(object.absent)", "no such key: absent"),
    ("object.kind.or(optional.of(1))", "no such overload"),
    ("regex.extractAll('a', '(')", "missing closing )"),
    ("regex.extract('ab', '(a)(b)')", 'more than one capturing group: "(a)(b)"'),
    (r"regex.replace('a', '(a)', r'\2')", "references group 2 but regex has only 1 group(s)"),
    (r"regex.replace('a', 'a', r'\n')", "must be followed by a digit"),
    (r"regex.replace('a', 'a', 'b\\')", "not allowed at end"),
]
REFUSALS = [
    ("cel.bind(a.b, 1, 2)", "must be a simple name"),
    ("cel.bind(x, x, 1)", "undeclared reference to 'x'"),
    ("cel.bind(x, 1, x + 'a')", "no matching overload"),
    ("math.least()", "requires at least one number"),
    ("math.least([])", "requires at least one number"),
    ("math.least(1, 2.5, 3)", "expected type 'int' but found 'double'"),
    ("exceptions.allowedImage", "did you mean 'allowedImages'?"),
    ("params", "undeclared reference to 'params'"),
    ("[1, 'a']", "expected type 'int' but found 'string'"),
]


@pytest.fixture
def evaluate(portcullis, write):
    def run(expression, *options, document=POD):
        return portcullis("eval", "--cel", "--kyverno", "-i", write("in.yaml", stream(document)), *options, expression)

    return run


@pytest.mark.parametrize("expression, value", VALUES + NEWER_VALUES)
def test_values(evaluate, expression, value):
    done = evaluate(expression)
    assert (done.stdout, done.stderr) == (value + "\n", "")


@pytest.mark.parametrize("expression, words", ERRORS + NEWER_ERRORS)
def test_errors(evaluate, expression, words):
    done = evaluate(expression)
    assert done.returncode == 1 and words in done.stderr


@pytest.mark.parametrize("expression, words", REFUSALS)
def test_refusals(evaluate, expression, words):
    done = evaluate(expression)
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("expression", [
    "cel.bind(x, 1, x)", "math.abs(1)", "math.least(1, 2, 3)", "base64.encode(b'')", "regex.extract('a', 'a')",
    "'a'.orValue('b')", "exceptions", "request.object", "{'a': 1}.`a`"])
def test_kubernetes_has_none_of_it(portcullis, evaluate, expression):
    assert (portcullis("eval", "--cel", expression).returncode, evaluate(expression).returncode) == (2, 0)


def test_the_flag_needs_cel(portcullis):
    done = portcullis("eval", "--kyverno", "1")
    assert done.returncode == 2 and "--kyverno needs --cel" in done.stderr


@pytest.mark.parametrize("expression", [
    "string(base64.decode(object.data.token))", "base64.decode(object.data.token)",
    "base64.encode(base64.decode(object.data.token))", "cel.bind(x, object.data, [x.token.orValue('')])",
    "regex.extract(object.data.token, '.{8}')", "regex.extractAll(object.data.token, '.{8}')",
    "regex.replace('a', 'a', object.data.token)", "regex.extract('a', '(' + object.data.token)"])
def test_a_secret_is_not_shown(evaluate, expression):
    secret = thing("v1", "Secret", data={"token": "aHVudGVyMg=="})
    hidden, shown = (evaluate(expression, *options, document=secret) for options in ([], ["--show-secrets"]))
    leaks = [any(part in done.stdout + done.stderr for part in ("aHVudGVy", "hunter2")) for done in (hidden, shown)]
    assert leaks == [False, True] and "[hidden]" in hidden.stdout + hidden.stderr


@pytest.mark.parametrize("expression", [
    "lists.range(60).map(each, base64.decode(object.spec.text))",
    "regex.replace(object.spec.text, '', object.spec.text)"], ids=["base64", "regex"])
def test_what_is_cheap_to_kyverno_is_held_to_the_budget(evaluate, expression):
    done = evaluate(expression, "--memory", "16Mi", document=thing("v1", "Pod", spec={"text": "a" * 500_000}))
    assert done.returncode == 2 and "memory" in done.stderr
