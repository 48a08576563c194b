"""The options that shape the registrations: shadow mode, exclusions, selectors and match conditions."""
import json
import subprocess

import pytest

from cluster_policies import on_pods, service_down, violator, wait_for_admission, wait_for_denial, wait_for_entry
from installation import MUTATING_REGISTRATION, REGISTRATION, Installation
from support.cel_documents import BINDINGS, cel_template, scoped
from support.documents import constraint_of, kinds, stream, thing
from support.mutators import FAILS_CLOSED, label
from support.puppet import pod, template
from support.webhook import wait_until

NOT_BAD = cel_template("NotBad", "!('bad' in object.metadata.?labels.orValue({}))")
BY_VAP = constraint_of("NotBad", "by-vap", match={"kinds": kinds("", "ConfigMap")}, **scoped(deny=["vap"]))
AT_ONCE = "--default-wait-for-vapb-generation=0"


@pytest.fixture
def installed(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installation:
        yield installation


def bindings(cluster):
    return [item for item in cluster.get(BINDINGS)["items"] if item["metadata"]["name"] == "gatekeeper-by-vap"]


def test_shadow_mode_denies_and_changes_nothing_and_counts_what_enforcing_denies(installed, portcullis, write):
    cluster = installed.cluster
    shadow = installed.launch("--shadow", AT_ONCE)
    installed.service.ports = [shadow.wait_until_ready().port()]
    closed, marker = on_pods("closed"), label("seen", annotations=FAILS_CLOSED)
    installed.create(template(), NOT_BAD, closed, BY_VAP, marker)
    for policy in (closed, BY_VAP, marker):
        wait_for_entry(installed, policy, enforced=False, error="shadow mode")
    wait_until(lambda: installed.try_create(violator("closed")).ok and shadow.metric("portcullis_shadow_denials_total")
               and shadow.metric("portcullis_shadow_mutations_total"), "both registrations")
    drift = portcullis("drift", "--kubeconfig", cluster.kubeconfig, "-f", write("policy.yaml", stream(closed)))
    assert drift.returncode == 1 and "shadow mode" in drift.stdout and not bindings(cluster)

    requests = [violator("closed"), violator("closed", "kube-system"), pod(namespace="default"),
                pod({"closed": "conflict"}, namespace="default"), pod({"closed": "conflict"}, namespace="kube-system"),
                thing("v1", "Namespace", "sly", None, {"admission.gatekeeper.sh/ignore": "yes"})]

    def all_pass_unchanged():
        replies = [installed.try_create(request) for request in requests]
        return all(reply.ok and not reply.warnings and "seen" not in reply.body["metadata"].get("labels", {})
                   for reply in replies)

    before = shadow.metric("portcullis_shadow_denials_total")
    assert all_pass_unchanged()
    counted = shadow.metric("portcullis_shadow_denials_total") - before
    with service_down(installed):
        assert all_pass_unchanged()

    # While one replica that may answer is in shadow mode, another cannot say that anything is enforced.
    enforcing = installed.launch().wait_until_ready()
    wait_for_entry(installed, closed, enforced=False, error="shadow mode")
    installed.cluster.must("DELETE", "/apis/constraints.gatekeeper.sh/v1beta1/notbad/by-vap")
    installed.stop(shadow)
    installed.enlist(enforcing)
    wait_for_entry(installed, closed, enforced=True)
    assert sum(not installed.try_create(request).ok for request in requests) == counted == 4
    assert "portcullis/shadow" not in cluster.get(REGISTRATION)["metadata"]["annotations"]


def test_exclusions_selectors_and_conditions_narrow_all_that_can_deny(installed):
    cluster = installed.cluster
    for name, labels in (("unsent", {}), ("unselected", {"review": "off"})):
        cluster.create_namespace(name, labels)
    not_off = {"matchExpressions": [{"key": "review", "operator": "NotIn", "values": ["off"]}]}
    condition = {"name": "has-a-policy", "expression": "object.metadata.name != 'waved-through'"}
    installed.start("--exclude-namespace=unsent", f"--namespace-selector={json.dumps(not_off)}",
                    f"--object-selector={json.dumps(not_off)}", f"--match-condition={json.dumps(condition)}",
                    '--mutation-object-selector={"matchLabels": {"mutate": "on"}}', "--mutation-timeout=3s",
                    "--mutation-failure-policy=Fail", "--mutation-reinvocation-policy=IfNeeded", AT_ONCE)
    closed, void = on_pods("closed"), on_pods("void", namespaces=["unsent"])
    installed.enforce(template(), NOT_BAD, closed, void, label("seen"))
    wait_for_entry(installed, void, enforced=False, error="never reviewed")
    wait_for_denial(installed, violator("closed"), "[closed]")
    for passing in (violator("closed", "unsent"), violator("closed", "unselected"), violator("closed", review="off"),
                    pod({"closed": "violate"}, name="waved-through", namespace="default")):
        assert installed.try_create(passing).ok, passing
    sly = thing("v1", "Namespace", "waved-through", None, {"admission.gatekeeper.sh/ignore": "yes", "review": "off"})
    assert "Only exempt namespace" in installed.try_create(sly).message

    def is_mutated(namespace, **labels):
        return "seen" in installed.try_create(pod(labels, namespace=namespace)).body["metadata"].get("labels", {})

    wait_until(lambda: is_mutated("default", mutate="on"), "mutation")
    assert is_mutated("unselected", mutate="on") and not is_mutated("unsent", mutate="on") and not is_mutated("default")
    with service_down(installed):
        assert "fail.mutation" in installed.try_create(pod({"mutate": "on"}, namespace="unselected")).message
    assert {(each["timeoutSeconds"], each["reinvocationPolicy"])
            for each in installed.webhooks(MUTATING_REGISTRATION).values()} == {(3, "IfNeeded")}

    installed.create(BY_VAP)
    wait_until(lambda: bindings(cluster), "the binding")
    generated = cluster.get(f"{BINDINGS.replace('policybindings', 'policies')}/gatekeeper-notbad")["spec"]
    assert generated["matchConditions"][-1] == {**condition, "name": "given/has-a-policy"}
    assert generated["matchConstraints"]["objectSelector"] == not_off
    assert generated["matchConstraints"]["namespaceSelector"]["matchExpressions"][2:] == [
        *not_off["matchExpressions"], {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["unsent"]}]
    installed.delete_constraints()
    wait_until(lambda: not bindings(cluster), "the binding to go")
    wait_for_admission(installed, thing("v1", "ConfigMap"))


@pytest.mark.parametrize("options, cause", [
    (["--namespace-selector=team=a"], "not JSON"),
    (["--object-selector=[]"], "must be of type object"),
    (['--object-selector={"matchLabel": {"a": "b"}}'], 'did you mean "matchLabels"'),
    (['--mutation-namespace-selector={"matchExpressions": [{"key": "a", "operator": "In"}]}'], "need `values`"),
    (['--match-condition={"name": "a"}'], "expression"),
    (['--match-condition={"name": "a b", "expression": "true"}'], "spelt as a label's key"),
    (['--match-condition={"name": "a", "expression": "params.b"}'], "params"),
    (['--match-condition={"name": "a", "expression": "true"}'] * 2, "another condition is named"),
    (['--match-condition={"name": "a", "expression": "true"}'] * 49, "may be given 48 times"),
    (["--exclude-namespace=kube-*"], "for patterns, use a Config"),
    (["--mutation-timeout=500ms"], "whole seconds"),
])
def test_an_option_that_an_api_server_would_refuse_or_misread_stops_the_start(webhook_binary, options, cause):
    done = subprocess.run([webhook_binary, "--host=127.0.0.1", "--health-addr=0", "--prometheus-port=0",
                           "--kubeconfig=/dev/null", *options], capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and cause in json.loads(done.stderr.splitlines()[-1])["msg"], done.stderr
