"""`verify --mutants` finds tests that cannot fail."""
import re

import pytest
from support.documents import stream

TEMPLATE = """apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: big}
spec:
  crd: {spec: {names: {kind: Big}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
"""
REGO = """        - engine: Rego
          source:
            rego: |
              package big
              violation[{"msg": "a < b"}] {
                size = input.review.object.size
                size > 3
                not input.review.object.excused
              }
"""
CEL = """        - engine: K8sNativeValidation
          source:
            validations:
              - expression: |
                  // a < b
                  object.size <= 3 ||
                  !!has(object.excused) && 'a < b'.startsWith('a')
"""
BIG, SMALL, EXCUSED = ({"size": 5}, 1), ({"size": 1}, 0), ({"size": 5, "excused": "a < b"}, 0)


@pytest.fixture
def mutants(portcullis, write, tmp_path):
    def run(code, *suites, options=()):
        write("template.yaml", TEMPLATE + code)
        write("constraint.yaml",
              stream({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Big", "metadata": {"name": "it"}}))
        for i, cases in enumerate(suites):
            for j, (fields, _) in enumerate(cases):
                write(f"{i}/{j}.yaml",
                      stream({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "it"}, **fields}))
            write(f"{i}/suite.yaml", stream({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{
                "name": "it", "template": f"../{i}/../template.yaml", "constraint": "../constraint.yaml",
                "cases": [{"name": str(j), "object": f"{j}.yaml", "assertions": [{"violations": count}]} for j,
                          (_, count) in enumerate(cases)]}]}))
        return portcullis("verify", "--mutants", *options, "./...", cwd=tmp_path)

    return run


def survivors(done):
    return re.findall(r"^template.yaml:(\d+): no case notices if you (.*)", done.stdout, re.M)


def test_what_no_case_notices_is_listed_by_line(mutants):
    done = mutants(REGO, [BIG])
    assert done.returncode == 1 and "4 mutants of 1 template: 2 noticed, 2 survived" in done.stderr
    assert survivors(done) == [("15", "drop `size > 3`"), ("16", "drop `not input.review.object.excused`")]


def test_cel(mutants):
    assert survivors(mutants(CEL, [SMALL]))[0][1].startswith("drop `")
    assert survivors(mutants(CEL.replace("!!", "!!!!"), [BIG])) == [("14", "make || into && in `object.size <= 3 ||`")]


@pytest.mark.parametrize("code, count", [(REGO, 4), (CEL, 6)])
def test_all_the_suites_of_a_template_count_together(mutants, code, count):
    done = mutants(code, [BIG], [SMALL, EXCUSED])
    assert done.returncode == 0 and f"{count} mutants of 1 template: {count} noticed, 0 survived" in done.stderr


def test_a_line_can_be_marked(mutants):
    done = mutants(REGO.replace("> 3", "> 3 # portcullis:equivalent"), [BIG, EXCUSED])
    assert done.returncode == 0 and "0 survived, 1 marked as equivalent" in done.stderr


def test_a_suite_that_fails_is_not_mutated(mutants):
    done = mutants(REGO, [({"size": 5}, 0)])
    assert done.returncode == 1 and "mutant" not in done.stderr


def test_junit_stays_xml(mutants):
    done = mutants(REGO, [BIG], options=("-o", "junit"))
    assert done.returncode == 1 and "no case notices" in done.stderr and "no case notices" not in done.stdout


def test_no_mutant_of_the_starter_templates_survives(portcullis, repository):
    done = portcullis("verify", "--mutants", "tests/suites/...")
    count = len(list(repository.glob("templates/*.yaml")))
    assert done.returncode == 0 and f"of {count} templates" in done.stderr, done.stdout
