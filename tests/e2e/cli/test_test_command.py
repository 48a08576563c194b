"""portcullis test: its formats, its exit codes, and the input that people really have."""
import json
import os
import pty
import subprocess

import pytest
import yaml

from support.documents import (CONFLICT, STARTER, admission_review, constraint, deployment, expansion, pod, stream,
                               template)

LINE = 'v1/Pod shop/web: ["owned"] Message: "needs an \\"owner\\" <label>"\n'
POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  namespace: shop\n"
SCOPED = {"enforcementAction": "scoped", "scopedEnforcementActions": [
    {"action": "warn", "enforcementPoints": [{"name": "*"}]},
    {"action": "deny", "enforcementPoints": [{"name": "gator.gatekeeper.sh"}]}]}


@pytest.fixture
def policies(write):
    return write("policies.yaml", stream(constraint(), template()))


@pytest.fixture
def review(portcullis):
    """Pipes a template and the documents to the command."""
    return lambda *documents, rules=(), options=(): portcullis("test", *options,
                                                               stdin=stream(template(*rules), *documents))


@pytest.mark.parametrize("spec, code", [({}, 1), ({"enforcementAction": "warn"}, 0),
                                        ({"enforcementAction": "dryrun"}, 0), (SCOPED, 1)])
def test_only_a_denial_exits_1(review, spec, code):
    done = review(constraint(**spec), pod())
    assert (done.returncode, done.stdout) == (code, LINE)
    assert review(constraint(**spec), pod(), options=["--deny-only"]).stdout == LINE * code


@pytest.mark.parametrize("options, output", [([], ""), (["-o", "json"], "null"), (["-o", "YAML"], "[]\n")])
def test_a_clean_run(review, options, output):
    done = review(constraint(), pod(owner="me"), options=options)
    assert (done.returncode, done.stdout, done.stderr) == (0, output, "1 object, 1 constraint: 0 violations\n")


def test_json_has_gators_keys_and_layout(review):
    want = [{"target": "admission.k8s.gatekeeper.sh", "msg": 'needs an "owner" <label>',
             "metadata": {"details": {"label": "owner"}},
             "constraint": json.loads(json.dumps(constraint(**SCOPED), sort_keys=True)),
             "enforcementAction": "scoped", "scopedActions": ["deny", "warn"],
             "violatingObject": json.loads(json.dumps(item, sort_keys=True)), "trace": None}
            for item in (pod("b"), {**pod("a"), "status": {"unread": 9007199254740993}})]
    done = review(constraint(**SCOPED), *(each["violatingObject"] for each in want), options=["-o", "json"])
    assert done.stdout == json.dumps(want, indent=4).replace("<", "\\u003c").replace(">", "\\u003e")


def test_yaml_has_gators_other_shape(review):
    done = review(constraint(enforcementAction="deny"), pod(), options=["--output=yaml"])
    assert done.stdout.startswith("- result:\n    target: admission.k8s.gatekeeper.sh\n    msg: ")
    assert yaml.safe_load(done.stdout) == [{
        "result": {"target": "admission.k8s.gatekeeper.sh", "msg": 'needs an "owner" <label>',
                   "metadata": {"details": {"label": "owner"}},
                   "constraint": {"object": constraint(enforcementAction="deny")},
                   "enforcementaction": "deny", "scopedenforcementactions": []},
        "violatingObject": pod(), "trace": None}]


@pytest.mark.parametrize("name, load, key", [("json", json.loads, "statsFor"), ("yaml", yaml.safe_load, "statsfor")])
def test_stats_sit_beside_the_results(review, name, load, key):
    plain, timed = (load(review(constraint(), pod("a"), pod("b"), options=["-o", name, *more]).stdout)
                    for more in ([], ["--stats"]))
    assert timed["results"] == plain
    assert [(entry[key], [stat["name"] for stat in entry["stats"]]) for entry in timed["stats"]] == [
        ("Rule", ["templateRunTimeNS", "constraintCount"])]


def test_an_unknown_format_is_the_default_with_a_warning(review):
    done = review(constraint(), pod(), options=["-o", "table", "--enable-k8s-native-validation=false", "-d", "x"])
    assert done.stdout == LINE
    assert '"table" is no output format' in done.stderr


def test_order_is_by_action_then_message_then_input(portcullis, write):
    rules = 'violation[{"msg": input.review.object.metadata.labels.say}] { true }\n'
    policies = write("p.yaml", stream(template(rules), constraint("a", enforcementAction="warn"), constraint("b")))
    numbers = range(3000, 0, -1)
    done = portcullis("test", "-f", policies, stdin="".join(json.dumps(pod(f"p{n}", say=str(n % 2))) for n in numbers))
    assert done.stdout.splitlines() == [f'v1/Pod shop/p{n}: ["{name}"] Message: "{say}"'
                                        for name in "ba" for say in (0, 1) for n in numbers if n % 2 == say]


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_file_and_line(portcullis_binary, policies, write, tmp_path, no_colour):
    write("pod.yaml", "# A comment.\n" + POD.replace("web", '"w\\e[2Jb"'))
    screen, terminal = pty.openpty()
    subprocess.run([portcullis_binary, "test", "-f", policies, "-f", "pod.yaml"], cwd=tmp_path, stdin=terminal,
                   stdout=terminal, stderr=subprocess.DEVNULL,
                   env={**os.environ, "TERM": "xterm", "NO_COLOR": no_colour})
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "pod.yaml:2: Pod shop/w\\u001b[2Jb" in shown
    assert 'needs an "owner" <label>' in shown
    assert ("\x1b[" in shown) == (not no_colour)


INPUTS = {
    "helm template": ("a.yaml", "---\n# Source: empty.yaml\n---\n\n---\n# Source: pod.yaml\n" + POD + "---\n"),
    "kubectl get -o yaml": ("a.yaml", yaml.dump({"apiVersion": "v1", "kind": "List", "items": [pod()]})),
    "the API's PodList": ("a.json", json.dumps({"apiVersion": "v1", "kind": "PodList",
                                                "items": [{"metadata": pod()["metadata"]}]})),
    "a top-level array": ("a.json", json.dumps([pod("fine", owner="me"), pod()])),
    "a JSON stream": ("a.json", json.dumps(pod("fine", owner="me"), indent=2) + json.dumps(pod())),
    "AdmissionReviews": ("a.jsonl", json.dumps(admission_review(pod())) + "\n"),
    "anchors and merge keys": ("a.yml", "x: &m {name: web, namespace: shop}\napiVersion: v1\nkind: Pod\n"
                                        "metadata:\n  <<: *m\n"),
    "CRLF and a BOM": ("a.yaml", "\ufeff" + POD.replace("\n", "\r\n")),
    "UTF-16 from PowerShell": ("a.yaml", POD.replace("\n", "\r\n").encode("utf-16")),
    "large UTF-16": ("a.yaml", (POD + ("# é😀" * 20 + "\n") * 90000).encode("utf-16")),
    "an odd name": ("my files [old]/POD.YAML", POD),
}


@pytest.mark.parametrize("name, content", INPUTS.values(), ids=INPUTS.keys())
def test_real_input_in_a_file_or_a_pipe(portcullis, policies, write, name, content):
    for done in (portcullis("test", "-f", policies, "-f", write(name, content)),
                 portcullis("test", "-f", policies, stdin=content)):
        assert (done.returncode, done.stdout) == (1, LINE), done.stderr


def test_policies_may_be_in_a_list_among_the_objects(portcullis):
    items = [pod(), constraint(), yaml.safe_load(template())]
    for encode in (json.dumps, yaml.dump):
        assert portcullis("test", stdin=encode({"apiVersion": "v1", "kind": "List", "items": items})).stdout == LINE


def test_folders_are_searched_and_stdin_is_read_once(portcullis, policies, write, tmp_path):
    write("deep/er/pod.yaml", POD)
    write("deep/README.md", "not: [yaml")
    done = portcullis("test", "-f", tmp_path, "-f", "-", stdin=stream(pod("piped")))
    assert done.stdout == LINE + LINE.replace("web", "piped")


BAD_INPUTS = {
    "broken YAML": ("a.yaml", POD + "  labels: [a\nspec: {}\n", "a.yaml:7:"),
    "UTF-16 with no byte order mark": ("a.yaml", POD.encode("utf-16-le"), "UTF-16"),
    "a tab": ("a.yaml", POD + "\tlabels: {}\n", "a.yaml:6:"),
    "truncated JSON": ("a.json", json.dumps(pod(), indent=1)[:-20], "a.json:"),
    "no kind": ("a.yaml", POD + "---\napiVersion: v1\nmetadata: {}\n", "a.yaml:7"),
    "not an object": ("a.yaml", "hello\n", "a.yaml:1"),
    "another extension": ("a.txt", POD, "a.txt"),
    "a request with no object": ("a.yaml", stream(admission_review(pod(), object=None)), "a.yaml:2"),
    "an unknown action": ("a.yaml", stream(pod(), constraint("c", enforcementAction="Deny")), "a.yaml:4:"),
    "an unknown parameter": ("a.yaml", stream(pod(), constraint("c", parameters={"limt": 1})), "limt"),
    "no template": ("a.yaml", stream(pod(), {**constraint(), "kind": "Other"}), "a.yaml:4:"),
}


@pytest.mark.parametrize("name, content, message", BAD_INPUTS.values(), ids=BAD_INPUTS.keys())
def test_bad_input_names_the_place_and_exits_2(portcullis, policies, write, name, content, message):
    done = portcullis("test", "-f", policies, "-f", write(name, content))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert len(set(done.stderr.splitlines())) == len(done.stderr.splitlines())


def test_a_missing_file_exits_2(portcullis, policies):
    done = portcullis("test", "-f", policies, "-f", "absent.yaml", stdin=POD)
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.yaml" in done.stderr


def test_an_error_in_rego_shows_the_line_of_the_yaml_file(portcullis, write):
    path = write("t.yaml", template('violation[{"msg": "x"}] {\n  missing > 1\n}\n'))
    done = portcullis("test", "-f", path, stdin=stream(constraint(), pod()))
    assert done.returncode == 2
    assert "t.yaml:15:11: rego_unsafe_var_error" in done.stderr
    assert "missing > 1\n" in done.stderr


@pytest.mark.parametrize("documents, message", [([pod()], "no constraints"), ([constraint()], "no objects")])
def test_a_run_that_checks_nothing_exits_2(review, documents, message):
    done = review(*documents)
    assert done.returncode == 2
    assert message in done.stderr


def test_an_evaluation_error_is_neither_a_pass_nor_a_violation(review):
    done = review(constraint(enforcementAction="dryrun"), pod(), rules=[CONFLICT])
    assert (done.returncode, done.stdout) == (2, "")
    assert "Pod shop/web: error: constraint owned could not be decided" in done.stderr
    assert "eval_conflict_error" in done.stderr


def test_stderr_names_duplicates_and_constraints_that_match_nothing(review):
    done = review(constraint(), constraint("idle", match={"name": "absent"}), pod(), pod())
    assert done.stdout == LINE * 2
    assert "Pod shop/web is already defined at <stdin>:" in done.stderr
    assert "1 constraint matched nothing: idle\n" in done.stderr


def test_namespaces_and_inventory_may_come_after_the_object(review):
    rules = 'violation[{"msg": data.inventory.namespace.shop["apps/v1"].Deployment[_].metadata.name}] { true }\n'
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "a"}}}
    match = {"kinds": [{"kinds": ["Pod"]}], "name": "web", "namespaceSelector": {"matchLabels": {"tier": "a"}}}
    documents = (pod(), constraint(match=match), deployment("other"), namespace)
    assert review(*documents, rules=[rules]).stdout == 'v1/Pod shop/web: ["owned"] Message: "other"\n'
    assert review(*documents).stdout == LINE


def test_workloads_as_written_are_expanded_on_request(review):
    def run(*documents, options=()):
        return review(constraint(), deployment(), *documents, options=["--as-written", *options]).stdout

    implied = 'apps/v1/Deployment shop/web: ["owned"] Message: "[Implied by '
    assert run() == ""
    assert run(expansion()).startswith(implied + "pods] needs")
    assert run(options=["--expand-workloads"]).startswith(implied)


def test_print_and_trace(review):
    rules = ['violation[{"msg": "no"}] {\n  name := input.review.name\n  print("saw", name)\n}\n']
    quiet, verbose, traced = (review(constraint(), pod(), rules=rules, options=options)
                              for options in ([], ["-v"], ["-t", "-o", "json"]))
    assert "saw web" not in quiet.stderr
    assert "saw web" in verbose.stderr and verbose.stdout == quiet.stdout
    assert "saw web" in traced.stderr
    assert '<stdin>:15: violation[{"msg": "no"}]\n' in json.loads(traced.stdout)[0]["trace"]


def test_trace_explains_a_pass_on_stderr(review):
    done = review(constraint(), pod(owner="a"), options=["--trace"])
    assert (done.returncode, done.stdout) == (0, "")
    assert 'what it negates holds: input.review.object.metadata.labels.owner = "a"' in done.stderr


SKIPPED = "1 Pod constraint (owned) skipped 1 workload (Deployment shop/web): add --expand-workloads"


@pytest.mark.parametrize("documents, remark", [
    ([constraint(), constraint("idle", match={"name": "absent"})], "1 constraint matched nothing: idle"),
    ([constraint(), {**deployment(), "metadata": {"name": "web", "namespace": "shop", "uid": "1"}}], SKIPPED),
])
def test_what_went_unchecked_is_said_and_fails_only_under_strict(review, documents, remark):
    plain, strict = (review(*documents, pod(owner="a"), options=options) for options in ([], ["--strict"]))
    assert (plain.returncode, plain.stdout, strict.returncode, strict.stdout) == (0, "", 1, "")
    assert remark in plain.stderr and remark in strict.stderr


@pytest.mark.parametrize("match, options", [
    ({}, ["--expand-workloads"]), ({"source": "Original"}, []), ({"excludedNamespaces": ["other"]}, [])])
def test_a_workload_that_no_constraint_misses_passes_strict(review, match, options):
    workload = {**deployment(), "metadata": {"name": "web", "namespace": "other"},
                "spec": {"template": {"metadata": {"labels": {"owner": "a"}}}}}
    done = review(constraint(match={"kinds": [{"kinds": ["Pod"]}], **match}), workload, pod(owner="a"),
                  options=["--strict", *options])
    assert (done.returncode, done.stderr) == (0, "2 objects, 1 constraint: 0 violations\n")


@pytest.mark.parametrize("name, code, constraints", [
    ("admitted", 0, []), ("warned", 0, ["approved-registries"]), ("denied", 1, ["baseline-privileged-containers"])])
def test_the_samples_and_their_reviews_do_as_they_are_named(portcullis, name, code, constraints):
    plain, wrapped = (portcullis("test", *STARTER, "-f", f"tests/samples/{path}")
                      for path in (f"{name}.yaml", f"reviews/{name}.json"))
    assert (plain.returncode, plain.stdout) == (wrapped.returncode, wrapped.stdout)
    assert (plain.returncode, [line.split('"')[1] for line in plain.stdout.splitlines()]) == (code, constraints)


def test_a_lint_error_stops_the_run(review):
    done = review(constraint(), pod(), rules=['violation[{"msg": "too many"}] { input.parameters.limt > 1 }\n'])
    assert (done.returncode, done.stdout) == (2, "")
    assert "limt" in done.stderr and "limit" in done.stderr


def test_a_warning_about_a_template_s_yaml_is_given_once(portcullis):
    odd = template().replace("  name: rule\n", "  name: rule\n  labels: {a:\u00a0b}\n")
    done = portcullis("test", stdin=stream(odd, constraint(), pod()))
    assert (done.stdout, done.stderr.count("no-break space")) == (LINE, 1)


def test_a_constraint_on_templates_reviews_them(review):
    done = review(constraint(match={"kinds": [{"apiGroups": ["*"], "kinds": ["ConstraintTemplate"]}]}), pod())
    assert done.returncode == 1 and "ConstraintTemplate rule:" in done.stdout
