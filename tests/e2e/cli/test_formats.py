"""YAML is read as the real kubectl reads it, and written as the real opa writes it."""
import itertools
import json
import random
import shutil
import subprocess

import pytest

HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\nspec:\n"

WORDS = """y Y yes Yes YES yEs n N no NO on On oN off OFF true TRUE tRue false False ~ null Null NULL nULL = << 1:30
    2001-12-14 2001-12-14T21:59:43Z 1e400 .infinity 9223372036854775807 -9223372036854775808 9007199254740993
    1.10 3.14159265358979 100000.0 1e21 1e-7 0b-1 -0b11 0x1p2 1.2.3 100m 1Gi""".split()
NUMBER_PARTS = ["0", "1", "8", "_", ".", "-", "+", "e", "0x", "0o", "0b"]

STRUCTURES = [
    "[!!str 3, !!int '3', !!float 3, !!binary aGk=, !x 3, ! 3, !!bool 'yes', !!null '', !!timestamp 2001-12-14]",
    "{a: 0, <<: {a: 1, b: 1}, b: 2}",
    "{<<: [{a: 1}, {a: 2, b: 2}], '<<': 3}",
    "[&a {b: &c 1}, *a, {<<: *a, *c : 2}]",
    "{a: 1, a: 2}",
    "|+\n    a\n\n",
    ">\n    a\n    b\n\n    c",
    '"\\0\\e\\x80\\u00e9\\U0001F600"',
]
REFUSED = [".inf", "-.INF", ".nan", "{~: 1}", "{[a]: 1}", "{<<: 1}", "*a", "&a [*a]", "!!int a", "!!binary a",
           "'a", "a: b"]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def kubectl_reads(path):
    # --local reads the file and asks no server.
    return subprocess.run([program("kubectl"), "annotate", "--local", "--kubeconfig=/dev/null", "-f", path, "a=b",
                           "-o", "json"], stdin=subprocess.DEVNULL, capture_output=True, text=True)


def value_of(output):
    return json.loads(output)["result"][0]["expressions"][0]["value"]


def test_yaml_means_what_it_means_to_kubectl(portcullis, write):
    numbers = ["".join(parts) for count in (1, 2, 3, 4) for parts in itertools.product(NUMBER_PARTS, repeat=count)]
    scalars = [text for text in WORDS + numbers if text.strip("-.")]
    keys = [f"{text}: 1" for text in scalars if text.lower() not in ("~", "null", "<<")]
    items = scalars + keys + STRUCTURES
    path = write("sample.yaml", HEAD + "".join(f"- {item}\n" for item in items))
    theirs = kubectl_reads(path)
    assert theirs.returncode == 0, theirs.stderr
    ours = value_of(portcullis("eval", "-i", path, "input.spec").stdout)
    assert len(ours) == len(items)
    assert [(item, got, want) for item, got, want in zip(items, ours, json.loads(theirs.stdout)["spec"])
            if (got, type(got)) != (want, type(want))] == []


@pytest.mark.parametrize("text", REFUSED)
def test_what_kubectl_refuses_is_refused(portcullis, write, text):
    path = write("sample.yaml", f"{HEAD}  a: {text}\n")
    assert kubectl_reads(path).returncode != 0
    done = portcullis("eval", "-i", path, "input")
    assert done.returncode == 2
    assert "sample.yaml:" in done.stderr + done.stdout


def random_document(rng, depth):
    parts = ["a", "B", "_", " ", " ", "\n", "\t", '"', "'", "\\", "#", ": ", "- ", "0", "12", ".", "no", "é", "😀",
             "---", "?", ":", "*", "\r", "some words that fill a line"]

    def text():
        if rng.random() < 0.2:
            return rng.choice([word for word in WORDS if word != "<<"])
        return "".join(rng.choices(parts if rng.random() < 0.5 else ["word", " ", " ", "'", "x"],
                                   k=rng.choice([0, 1, 2, 3, 60])))

    if depth and rng.random() < 0.7:
        items = [random_document(rng, depth - 1) for _ in range(rng.randrange(4))]
        return items if rng.random() < 0.4 else {text(): item for item in items}
    return text() if rng.random() < 0.8 else rng.choice([None, True, 7, -2.5, 1e-5, 1234567.5, 2**63, 10**20])


def test_yaml_is_written_as_opa_writes_it(portcullis, write):
    rng = random.Random(1)
    documents = [random_document(rng, 3) for _ in range(1000)]
    arguments = ["eval", "-i", write("input.json", json.dumps(documents)),
                 "{i: yaml.marshal(document) | some i, document in input}"]
    theirs = value_of(subprocess.run([program("opa"), *arguments], capture_output=True, text=True, check=True).stdout)
    ours = value_of(portcullis(*arguments).stdout)
    assert len(theirs) > len(documents) * 0.9
    assert [(ours[index], want) for index, want in theirs.items() if ours[index] != want] == []
