"""Mutators and Providers in a cluster: the registration, statuses, outages and the audit."""
import base64
import json
import subprocess

import pytest
import yaml

from cluster_policies import deployment, service_down, wait_for_denial
from installation import (DEPLOY, MUTATING_REGISTRATION, REGISTRATION, SECRET, Installation, collection_of,
                          manifest_documents, path_of, run_documented)
from support.documents import PODS, config, constraint_of, expansion, kinds, stream, thing
from support.mutators import FAILS_CLOSED, applying_to, asking, assign, assign_image, default, label, modify_set
from support.providers import Provider, asking_constraint, asking_template, pod_with, scan
from support.webhook import wait_until

ON_PODS = {"match": {"kinds": PODS}}


@pytest.fixture
def installed(cluster, webhook_binary, tmp_path):
    with Installation(cluster, webhook_binary, tmp_path) as installation:
        yield installation


def web(namespace="default", image="web:1", **labels):
    return pod_with(image, namespace=namespace, **labels)


def labels_given(installed, document):
    reply = installed.try_create(document)
    assert reply.ok, reply
    return set(reply.body["metadata"].get("labels", {}))


def wait_for_labels(installed, document, wanted):
    wait_until(lambda: labels_given(installed, document) == wanted, f"the labels {wanted}")


def wait_for_entries(installed, document, field, value, error=""):
    def says_so():
        for entry in installed.status(document)["byPod"]:
            assert entry[field] == value and (error in json.dumps(entry["errors"]) if error else "errors" not in entry)
        return True

    wait_until(says_so, "the status")


def test_a_denied_pod_is_mutated_and_stored_as_the_command_prints_it(installed, portcullis, repository, write):
    cluster = installed.cluster
    policies = [*manifest_documents((repository / "templates/run-as-non-root.yaml").read_text()),
                constraint_of("RunAsNonRoot", "non-root", **ON_PODS)]
    mutators = [*manifest_documents((repository / "docs/examples/defaults/mutators.yaml").read_text()),
                label("owner", "shop", **ON_PODS), default("deadline", "spec.activeDeadlineSeconds", 2**31 - 1),
                assign("proxy", "spec.initContainers[name: proxy]", {"name": "proxy", "image": "proxy", "resources": {
                    "limits": {"cpu": 0.5}}}),
                modify_set("verbose", "spec.containers[name: *].args", ["-v"]),
                assign("grace", "spec.terminationGracePeriodSeconds", 2**53 + 1)]
    replica = installed.start()
    installed.enforce(*policies)
    assert "[non-root]" in installed.try_create(web()).message and installed.webhooks(MUTATING_REGISTRATION) == {}
    installed.enforce(*mutators)
    cluster.must("POST", collection_of(web()), web())
    stored = cluster.must("DELETE", path_of(web()) + "?gracePeriodSeconds=0")

    path = write("all.yaml", stream(*policies, *mutators, web()))
    printed = yaml.safe_load(portcullis("mutate", path).stdout)
    for field in ("uid", "resourceVersion", "creationTimestamp", "managedFields", "deletionTimestamp",
                  "deletionGracePeriodSeconds"):
        del stored["metadata"][field]
    del stored["spec"]["priority"], stored["spec"]["preemptionPolicy"]
    assert {**stored, "metadata": {**stored["metadata"], "generation": 1}} == printed
    assert printed["spec"]["terminationGracePeriodSeconds"] == 2**53 + 1 and portcullis("test", path).returncode == 0

    def drift(*documents):
        return portcullis("drift", "--kubeconfig", cluster.kubeconfig, "-f", write("policies.yaml", stream(*documents)))

    assert drift(*policies, *mutators).returncode == 0
    done = drift(*policies, *mutators[:-1], assign("grace", "spec.terminationGracePeriodSeconds", 2**53))
    assert done.returncode == 1 and "spec.parameters.assign.value" in done.stdout
    done = portcullis("plan", "--kubeconfig", cluster.kubeconfig, "--to", write("to.yaml", stream(*policies)),
                      "-f", write("pod.yaml", stream(web())))
    assert done.returncode == 1 and "Assign/non-root: removed" in done.stdout
    assert not replica.logs(level="error")


def test_only_what_a_mutator_applies_to_is_sent_and_only_the_annotated_fail_closed(installed, portcullis, write):
    cluster = installed.cluster
    cluster.create_namespace("unmutated")
    replica = installed.start()
    closed = label("closed", annotations=FAILS_CLOSED,
                   match={"kinds": PODS, "labelSelector": {"matchLabels": {"tier": "gold"}}})
    immutable = assign("sealed", "immutable", True, applyTo=applying_to("v1", "ConfigMap", operations=["CREATE"]))
    installed.create(config("portcullis-system", match=[
        {"processes": ["mutation-webhook"], "excludedNamespaces": ["unmutated"]}]))
    installed.enforce(label("open", **ON_PODS), closed, immutable)
    webhooks = installed.webhooks(MUTATING_REGISTRATION)
    assert {name: each["failurePolicy"] for name, each in webhooks.items()} == {
        "fail.mutation.gatekeeper.sh": "Fail", "mutation.gatekeeper.sh": "Ignore"}
    assert {(resource, *rule["operations"]) for rule in webhooks["mutation.gatekeeper.sh"]["rules"]
            for resource in rule["resources"] if "/" not in resource} == {("pods", "CREATE", "UPDATE"),
                                                                          ("configmaps", "CREATE")}
    assert labels_given(installed, web(tier="gold")) == {"tier", "open", "closed"}
    wait_for_labels(installed, web("unmutated", tier="gold"), {"tier"})
    calls = replica.metric("gatekeeper_mutation_request_count_total")
    assert installed.try_create(thing("v1", "Secret")).ok and labels_given(installed, web("portcullis-system") | {
        "spec": cluster.get("/api/v1/namespaces/portcullis-system/pods/webhook-1")["spec"]}) == set()
    assert replica.metric("gatekeeper_mutation_request_count_total") == calls

    def bypass(*words):
        assert portcullis("bypass", "--kubeconfig", cluster.kubeconfig, *words).returncode == 0

    bypass("--all")
    wait_for_labels(installed, web(), set())
    wait_for_entries(installed, closed, "enforced", False, "bypassed")
    assert "bypassed" in portcullis("drift", "--kubeconfig", cluster.kubeconfig, "--ignore-extra", "-f",
                                    write("closed.yaml", stream(closed))).stdout
    bypass("--end")
    wait_for_entries(installed, closed, "enforced", True)

    installed.stop(replica)
    wait_for_denial(installed, web(tier="gold"), "fail.mutation.gatekeeper.sh")
    for spared in (web(), web("kube-system", tier="gold"), web("unmutated", tier="gold")):
        assert "open" not in labels_given(installed, spared)
    bypass("--namespace", "default")
    wait_for_labels(installed, web(tier="gold"), {"tier"})


def test_mutators_that_do_not_load_or_that_conflict(installed):
    cluster, replica = installed.cluster, installed.start()
    tag, clashing = assign_image("tag", assignTag=":2"), assign("clashing", "spec.containers.image", "a")
    installed.enforce(tag, label("seen", **ON_PODS))
    assert "conflicting schemas" in installed.try_create(clashing).message
    assert "invalid location format" in installed.try_create(assign("a", "spec.", 1)).message

    broken, idle = assign("broken", "spec.", 1), assign("idle", "spec.hostname", "a",
                                                        match={"kinds": kinds("", "Node")})
    with service_down(installed):
        installed.create(clashing, broken, idle)
    for each in (tag, clashing):
        wait_for_entries(installed, each, "enforced", False, "ErrConflictingSchema")
    wait_for_entries(installed, broken, "enforced", False, "invalid location format")
    wait_for_entries(installed, idle, "enforced", False, "fits both its applyTo and its match")
    assert installed.try_create(web()).body["spec"]["containers"][0]["image"] == "web:1"
    assert labels_given(installed, web()) == {"seen"}
    assert (replica.metric("gatekeeper_mutator_conflicting_count"),
            replica.metric("gatekeeper_mutators", status="error"),
            replica.metric("portcullis_mutators_not_enforced")) == (2, 3, 4)

    cluster.must("DELETE", path_of(clashing))
    wait_for_entries(installed, tag, "enforced", True)
    [entry] = installed.status(tag)["byPod"]
    assert (entry["mutatorUID"], entry["operations"]) == (cluster.get(path_of(tag))["metadata"]["uid"],
                                                          ["mutation-webhook", "webhook"])
    assert installed.try_create(web()).body["spec"]["containers"][0]["image"] == "web:2"


def test_the_certificate_rotates_with_no_failed_mutation(installed):
    installed.start("--ca-lifetime=8s", "--cert-lifetime=8s", "--cert-renew-before=4s")
    installed.enforce(label("closed", annotations=FAILS_CLOSED, **ON_PODS))
    installed.service.connection_seconds = 0.5
    leaves, answers = set(), []

    def has_rotated_twice():
        answers.extend(installed.try_create(web()) for _ in range(5))
        leaves.add(installed.cluster.get(SECRET)["data"]["tls.crt"])
        return len(leaves) > 2

    wait_until(has_rotated_twice, "two rotations")
    assert [each.message for each in answers if "x509" in each.message or "tls:" in each.message] == []
    wait_for_labels(installed, web(), {"closed"})


def test_the_emergency_switch_ends_mutation_until_the_install_is_applied_again(fresh_cluster, webhook_binary, tmp_path):
    cluster, closed = fresh_cluster, label("closed", annotations=FAILS_CLOSED, **ON_PODS)
    with Installation(cluster, webhook_binary, tmp_path) as installed:
        cluster.start_controllers()
        replica = installed.start(has_pod=False)
        installed.enforce(closed)
        cluster.must("DELETE", MUTATING_REGISTRATION)
        wait_until(lambda: "NOTHING IS MUTATED" in replica.log_text(), "the complaint")
        wait_for_entries(installed, closed, "enforced", False, "not_registered")
        registrations = [each for each in manifest_documents((DEPLOY / "install.yaml").read_text())
                         if each["kind"].endswith("WebhookConfiguration")]
        cluster.apply(registrations)
        wait_for_labels(installed, web(), {"closed"})

        installed.stop(replica)
        wait_for_denial(installed, web(), "failed calling webhook")
        run_documented(cluster, "emergency", tmp_path)
        wait_for_labels(installed, web(), set())
        assert [cluster.request("GET", path).status for path in (REGISTRATION, MUTATING_REGISTRATION)] == [404, 404]


def test_with_mutation_off_a_stored_mutator_stays_asleep(installed):
    cluster, path = installed.cluster, "/apis/apps/v1/namespaces/portcullis-system/deployments/portcullis-webhook"
    installed.create(label("stored", **ON_PODS))
    chart = manifest_documents(subprocess.run([DEPLOY / "make-install", "--set", "disableMutation=true"], check=True,
                                              capture_output=True, text=True).stdout)
    assert "MutatingWebhookConfiguration" not in [each["kind"] for each in chart]
    cluster.must("DELETE", MUTATING_REGISTRATION)
    cluster.apply([each for each in chart if each["kind"] in ("Deployment", "ClusterRole")])
    assert "mutation" not in json.dumps(cluster.get(path)["spec"]["template"]["spec"]["containers"][0]["args"])
    replica = installed.start()
    assert labels_given(installed,
                        web()) == set() and "mutation is off" in installed.try_create(label("new")).warnings[0]
    assert not replica.logs(level="error") and not replica.logs(level="warn")


def test_a_provider_gets_our_certificate_and_its_status_says_whether_it_answers(installed, tmp_path):
    replica = installed.start()
    authority = base64.b64decode(installed.cluster.get(SECRET)["data"]["ca.crt"]).decode()
    with Provider(tmp_path, client_authority=authority) as provider:
        resource = provider.resource()
        assert "only HTTPS" in installed.try_create(provider.resource(url="http://127.0.0.1/")).message
        installed.enforce(resource, asking_template(), asking_constraint(),
                          asking("pin", "scanner", failurePolicy="Ignore"))
        wait_for_entries(installed, resource, "active", True)
        assert installed.try_create(web()).body["spec"]["containers"][0]["image"] == "web:1@pinned"
        assert "[images] bad: is unsigned" in installed.try_create(web(image="bad")).message

        provider.answer = lambda keys: (503, {}, b"")
        assert installed.try_create(web(image="other")).status == 500
        wait_for_entries(installed, resource, "active", False, "HTTP status 503")
        assert replica.metric("portcullis_provider_up", name="scanner") == 0
        provider.answer = scan
        assert installed.try_create(web(image="other")).ok
        wait_for_entries(installed, resource, "active", True)


def test_audits_ask_for_each_image_once_and_mutate_only_what_is_generated(installed, portcullis, tmp_path):
    cluster, namespace = installed.cluster, "scanned"
    cluster.create_namespace(namespace)
    for number in range(600):
        subject = pod_with(f"{'bad' if number % 50 == 7 else 'good'}-{number % 50}", name=f"p{number}",
                           namespace=namespace)
        cluster.must("POST", collection_of(subject), subject)
    installed.create(deployment("web", {"app": "web"}, 0, namespace))
    replica = installed.start()
    authority = base64.b64decode(cluster.get(SECRET)["data"]["ca.crt"]).decode()
    images = asking_constraint(namespaces=[namespace])
    with Provider(tmp_path, client_authority=authority) as strict, Provider(tmp_path / "open") as provider:
        installed.enforce(strict.resource(), asking_template(), images, expansion(),
                          assign_image("spoil", assignPath="bad-generated"))
        installed.stop(replica)
        auditor = installed.launch("--audit-interval=1h", "--external-data-provider-response-cache-ttl=0",
                                   component="audit").wait_until_ready()
        wait_until(lambda: cluster.get(path_of(images))["status"].get("totalViolations") == 13, "the audit")
        assert len(strict.keys()) == len(set(strict.keys())) == 51 and len(strict.calls) <= 4

        cluster.must("PATCH", path_of(strict.resource()), provider.resource())
        wait_until(lambda: len(provider.keys()) == 51, "the new Provider to be asked")
        installed.stop(auditor)
        provider.calls.clear()
        done = portcullis("audit", "--kubeconfig", cluster.kubeconfig, "-n", namespace, "--call-providers", "-o", "csv")
        assert (done.returncode, done.stdout.count("is unsigned"), len(provider.keys())) == (1, 13, 51), done.stderr
    cluster.must("DELETE", f"/api/v1/namespaces/{namespace}/pods")
    cluster.must("DELETE", f"/apis/apps/v1/namespaces/{namespace}/deployments")
