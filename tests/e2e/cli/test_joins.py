"""Each spelling of a join in tests/cases/joins gives, through the indexes of an audit, what opa gives by scanning."""
import json
import random
import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from support.documents import constraint_of, kinds, template_of

KIND = {"group": "networking.k8s.io", "version": "v1", "kind": "Ingress"}
API_VERSION = "networking.k8s.io/v1"
PARAMETERS = {"field": "port"}
SCHEMA = {"type": "object", "properties": {"field": {"type": "string"}}}
COUNT = 12


def ingresses(crowded):
    """Unless they are crowded, no two have a host or a port in common, so an object that is keyed by those builds."""
    draw = random.Random(1)
    hosts = draw.choices(range(12), k=2 * COUNT) if crowded else range(2 * COUNT)
    return [{"apiVersion": API_VERSION, "kind": "Ingress",
             "metadata": {"name": f"i{number}", "namespace": f"n{number % 3}", "uid": str(number)},
             "spec": {"rules": [{"host": f"h{host}"} for host in hosts[2 * number:][:draw.choice((1, 1, 2))]],
                      "port": draw.randrange(8) if crowded else 7 + number, "backend": f"i{draw.randrange(20)}"}}
            for number in range(COUNT)]


def audit(portcullis, modules, objects):
    """The messages, and the errors, by the number of the module and the name of the object."""
    documents = list(objects)
    for number, module in enumerate(modules):
        documents += [template_of(f"P{number}", SCHEMA, rego=module),
                      constraint_of(f"P{number}", str(number), parameters=PARAMETERS,
                                    match={"kinds": kinds(KIND["group"], "Ingress")})]
    done = portcullis("audit", "-f", "-", "-o", "json", stdin="\n".join(map(json.dumps, documents)))
    report = json.loads(done.stdout)
    messages = defaultdict(list)
    for each in report["violations"]:
        messages[int(each["constraint"]["name"]), each["object"]["name"]].append(each["message"])
    return messages, {(int(each["constraint"]["name"]), each["object"]["name"]) for each in report["errors"]}


@pytest.mark.skipif(not shutil.which("opa"), reason="needs opa")
@pytest.mark.parametrize("crowded", [False, True])
def test_an_audit_agrees_with_opa(portcullis, repository, write, tmp_path, crowded):
    text = (repository / "tests/cases/joins/spellings.cases").read_text()
    cases = re.findall(r"^== ([^\n]*)\n(.*?)(?=^== |\Z)", text, re.MULTILINE | re.DOTALL)
    modules = [f"# portcullis:ignore-file unknown-path\npackage p{number}\nimport future.keywords\n{rules}"
               for number, (_, rules) in enumerate(cases)]
    objects = ingresses(crowded)
    messages, errors = audit(portcullis, modules, objects)
    assert len(messages) > 100 and errors

    # Each of our answers becomes a test for opa, so that a conflict ends only that one.
    inventory = defaultdict(lambda: {API_VERSION: {"Ingress": {}}})
    tests = ["package answers"]
    for each in objects:
        name = each["metadata"]["name"]
        inventory[each["metadata"]["namespace"]][API_VERSION]["Ingress"][name] = each
        tests.append(f"{name} := " + json.dumps({"parameters": PARAMETERS, "review": {"kind": KIND, "object": each}}))
        tests += [f"test_{number}_{name} {{ all := data.p{number}.violation with input as {name}\n"
                  f"sort([each.msg | all[each]]) == sort({json.dumps(messages[number, name])}) }}"
                  for number in range(len(modules))]
    write("data.json", json.dumps({"inventory": {"namespace": inventory}}))
    for number, module in enumerate([*modules, "\n".join(tests)]):
        write(f"p{number}.rego", module)
    results = json.loads(subprocess.run(["opa", "test", "--v0-compatible", "--timeout=60s", "-f", "json", tmp_path],
                                        capture_output=True, text=True).stdout)

    assert len(results) == len(cases) * COUNT
    differences = []
    for result in results:
        _, number, name = result["name"].split("_")
        theirs = result["error"]["code"] if "error" in result else "other messages" if result.get("fail") else None
        if theirs != ("eval_conflict_error" if (int(number), name) in errors else None):
            differences.append((cases[int(number)][0], name, theirs))
    assert not differences
