"""portcullis sync test."""
import json

import pytest

from support.documents import config, constraint, stream, sync_set, template_of, thing

HEADING = "the following requirements were not met:\n"


def product(groups, versions, kinds):
    return {"groups": groups.split(","), "versions": versions.split(","), "kinds": kinds.split(",")}


def needing(kind, annotation):
    """Its Rego does not compile, which must not matter."""
    template = template_of(kind, rego="not Rego")
    text = annotation if isinstance(annotation, str) else f'"{json.dumps(annotation, indent=2)}"\n'
    template["metadata"]["annotations"] = {"metadata.gatekeeper.sh/requires-sync-data": text}
    return template


def manifest(groups):
    return thing("gvkmanifest.gatekeeper.sh/v1alpha1", "GVKManifest", "cluster", None, spec={"groups": groups})


def syncing_services(namespace="gatekeeper-system"):
    return config(namespace, sync={"syncOnly": [{"version": "v1", "kind": "Service"}]})


TEMPLATE = needing("Unique", [[product("networking.k8s.io", "v1beta1,v1", "Ingress"),
                               product("extensions", "v1beta1", "Ingress")], [product("", "v1", "Service")]])
INGRESSES = sync_set("ingresses", "networking.k8s.io", "v1", "Ingress")
SERVED = manifest({"networking.k8s.io": {"v1": ["Ingress"]}, "": {"v1": ["Pod", "Service"]}})
NO_INGRESS = "- extensions/v1beta1:Ingress OR networking.k8s.io/v1:Ingress OR networking.k8s.io/v1beta1:Ingress\n"
NO_SERVICE = "- /v1:Service\n"


@pytest.fixture
def check(portcullis, write):
    """Its standard input is an empty pipe, as in CI."""
    return lambda *documents, options=(): portcullis("sync", "test", "-n", write("in.yaml", stream(*documents)),
                                                     *options, stdin="")


@pytest.mark.parametrize("documents, unmet", [
    ([INGRESSES, syncing_services()], ""),
    ([INGRESSES, sync_set("services", "", "v1", "Service"), INGRESSES, SERVED, TEMPLATE], ""),
    ([INGRESSES], NO_SERVICE),
    ([syncing_services()], NO_INGRESS),
    ([TEMPLATE], NO_INGRESS + NO_SERVICE),
    ([syncing_services(), sync_set("old", "extensions", "v1beta1", "Ingress")], NO_INGRESS),
    ([INGRESSES, syncing_services("tenant")], NO_SERVICE),
])
def test_each_requirement_needs_a_kind_that_is_synced_and_served(check, documents, unmet):
    done = check(TEMPLATE, SERVED, *documents)
    assert (done.returncode, done.stdout) == ((1, f"{HEADING}unique:\n{unmet}") if unmet else (0, ""))


def test_the_order_is_fixed_and_remarks_go_to_stderr(portcullis):
    documents = [TEMPLATE, needing("Another", [[product("b,a", "v1", "Y,X")]]), template_of("Plain"), constraint(),
                 SERVED]
    for order in (documents, documents[::-1]):
        done = portcullis("sync", "test", stdin=stream(*order))
        assert done.stdout == (f"{HEADING}another:\n- a/v1:X OR a/v1:Y OR b/v1:X OR b/v1:Y\n"
                               f"unique:\n{NO_INGRESS}{NO_SERVICE}")
        assert done.stderr == "3 templates with 3 requirements: 3 not met; 1 other object played no part\n"


def test_only_the_flag_excuses_a_missing_manifest(check):
    documents = [TEMPLATE, INGRESSES, syncing_services()]
    done = check(*documents)
    assert (done.returncode, done.stdout) == (2, "") and "has no GVKManifest" in done.stderr
    done = check(*documents, options=["-f"])
    assert (done.returncode, done.stdout) == (0, "") and "taken to be served" in done.stderr


def test_a_manifest_counts_even_with_the_flag(check):
    done = check(TEMPLATE, INGRESSES, syncing_services(), manifest({"": {"v1": ["Service"]}}), options=["-f"])
    assert (done.returncode, done.stdout) == (1, f"{HEADING}unique:\n{NO_INGRESS}")
    assert "networking.k8s.io/v1:Ingress is synced, but the GVKManifest does not list it" in done.stderr


MANY = ",".join(map(str, range(50)))


@pytest.mark.parametrize("document, message", [
    (needing("Bad", "[[{"), "requires-sync-data: is not JSON, at its line 1"),
    (needing("Bad", "[] []"), "is not JSON"),
    (needing("Bad", ""), "is not JSON"),
    (needing("Bad", "{}"), "must be of type array"),
    (needing("Bad", [product("", "v1", "Pod")]), "requires-sync-data[0]: must be of type array"),
    (needing("Bad", [[]]), "nothing could meet it"),
    (needing("Bad", [[{**product("", "v1", "Pod"), "kind": []}]]), '[0][0].kind: unknown field; did you mean "kinds"'),
    (needing("Bad", [[{"versions": ["v1"], "kinds": ["Pod"]}]]), "[0][0].groups: is required"),
    (needing("Bad", [[{**product("", "v1", "Pod"), "versions": [1]}]]), "versions[0]: must be of type string"),
    (needing("Bad", [[product(MANY, MANY, MANY)]]), "more than 100,000 kinds"),
    (manifest({"apps": {"v1": ["Deployment"]}}), "there is another GVKManifest"),
    (manifest({"apps": ["v1"]}), "spec.groups.apps: must be of type object"),
    (config("gatekeeper-system"), "differs from another of that name"),
    (sync_set("ingresses", "", "v1", "Pod"), "differs from another of that name"),
    (sync_set("more", "", "", "Pod"), "spec.gvks[0].version: is required"),
    ({**TEMPLATE, "apiVersion": "template.gatekeeper.sh/v1"}, "did you mean templates.gatekeeper.sh/v1"),
])
def test_bad_input_exits_2_and_names_its_place(check, document, message):
    done = check(TEMPLATE, SERVED, INGRESSES, syncing_services(), document)
    assert (done.returncode, done.stdout) == (2, "")
    assert "in.yaml:10" in done.stderr and message in done.stderr


@pytest.mark.parametrize("arguments, message", [
    ([], "the usage is portcullis sync test"), (["templates"], "the usage is portcullis sync test"),
    (["test", "-f"], "has no templates"), (["test", "-f", "constraints/starter"], "has no templates"),
    (["test", "-f", "templates", "absent.yaml"], "absent.yaml: cannot read it"),
])
def test_nothing_to_check_exits_2(portcullis, arguments, message):
    done = portcullis("sync", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
