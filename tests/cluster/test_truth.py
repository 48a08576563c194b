"""`enforced: true` means enforced, and whatever keeps failing shows in a status and a metric."""
import json

import pytest

from cluster_policies import on_pods, refusing, rule, violator, wait_for_denial, wait_for_entry
from installation import CRDS, LEASES, NAMESPACE, OTHER_POLICIES, REGISTRATION, Installation, Relay, path_of
from support.documents import PODS, config, custom_resource_definition, kinds, thing
from support.puppet import constraint, pod, template
from support.webhook import wait_until

ADMISSION = "admissionregistration.k8s.io"
TEMPLATES = [template(), template("HostDenyList"), template("Orphan"),
             rule("Keeper", 'input.review.operation == "DELETE"; msg := "it is kept"'),
             rule("Scaler", 'input.review.object.spec.replicas > 3; msg := "too many"')]


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    cluster.create_namespace("gatekeeper-system")
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("truth")) as installation:
        installation.start()
        installation.create(*TEMPLATES)
        for each in TEMPLATES:
            wait_until(lambda: installation.status(each).get("created"), "the template's CRD")
        yield installation


@pytest.fixture
def installed(running):
    yield running
    for name in list(running.replicas)[1:]:
        running.stop(running.replicas[name])
    running.delete_constraints()
    for item in running.cluster.get(OTHER_POLICIES[0])["items"]:
        running.cluster.must("DELETE", path_of(item))


@pytest.fixture
def leader(running):
    return running.replicas["webhook-1"]


@pytest.fixture
def drift(cluster, portcullis, write):
    def run(*documents):
        return portcullis("drift", "--kubeconfig", cluster.kubeconfig, "--ignore-extra",
                          "-f", write("policies.json", "\n".join(map(json.dumps, documents))))
    return run


def wait_for_metric(replica, name, value, **labels):
    wait_until(lambda: replica.metric(name, **labels) == value, f"{name} {labels} to be {value}")


def test_a_registration_that_cannot_be_written(installed, leader, drift):
    old, alike = on_pods("old"), on_pods("alike", namespaces=["default"])
    new, advisory = (constraint(name, action, match={"kinds": kinds("", "ConfigMap")})
                     for name, action in (("new", "deny"), ("advisory", "warn")))
    installed.enforce(old)
    installed.launch(component="audit")
    with refusing(installed.cluster, ADMISSION, "validatingwebhookconfigurations", REGISTRATION):
        installed.create(new, advisory, alike)
        for each in (new, advisory):
            wait_for_entry(installed, each, enforced=False, error="does not send all that it matches")
        for each in (old, alike):
            wait_for_entry(installed, each, enforced=True)
        assert "[alike]" in installed.try_create(violator("alike")).message
        assert installed.try_create(thing("v1", "ConfigMap", labels={"new": "violate"})).ok
        for replica in installed.replicas.values():
            wait_for_metric(replica, "portcullis_constraints_not_enforced", 2)
        assert leader.metric("portcullis_writes_failing", resource="registration") == 1
        assert drift(old).returncode == 0 and "does not send all" in drift(new).stdout
    wait_for_entry(installed, new, enforced=True)
    assert "[new]" in installed.try_create(thing("v1", "ConfigMap", labels={"new": "violate"})).message
    wait_for_metric(leader, "portcullis_writes_failing", 0)


def test_a_registration_that_is_edited_emptied_or_deleted(installed):
    cluster, guard = installed.cluster, on_pods("guard")
    installed.enforce(guard)
    with refusing(cluster, ADMISSION, "validatingwebhookconfigurations", REGISTRATION):
        narrowed = [{**each, "objectSelector": {"matchLabels": {"a": "b"}}} for each in installed.webhooks().values()]
        cluster.must("PATCH", REGISTRATION, {"webhooks": narrowed})
        wait_for_entry(installed, guard, enforced=False, error="is not as Portcullis wrote it")
        cluster.must("PATCH", REGISTRATION, {"webhooks": None})
        wait_for_entry(installed, guard, enforced=False, error="has no webhooks")
    cluster.must("DELETE", REGISTRATION)
    wait_for_entry(installed, guard, enforced=False, error="does not exist")
    cluster.apply(thing(f"{ADMISSION}/v1", "ValidatingWebhookConfiguration", "portcullis", None))
    wait_for_entry(installed, guard, enforced=True)


@pytest.mark.parametrize("kind, match, cause", [
    ("Puppet", {"kinds": kinds(ADMISSION, "ValidatingWebhookConfiguration")}, "never sends its kinds"),
    ("Puppet", {"kinds": kinds("*", "MutatingWebhookConfiguration")}, "never sends its kinds"),
    ("Puppet", {"kinds": kinds("apps", "Pod")}, "never sends its kinds"),
    ("Puppet", {"kinds": kinds("", "PodExecOptions")}, "only with CONNECT"),
    ("Puppet", {"kinds": PODS, "namespaces": [NAMESPACE]}, "never reviewed"),
    ("Puppet", {"kinds": PODS, "source": "Generated"}, "nothing expands"),
    ("Keeper", {"kinds": PODS}, "list DELETE or CONNECT"),
    ("Puppet", {"kinds": PODS + kinds(ADMISSION, "ValidatingWebhookConfiguration")}, ""),
])
def test_a_constraint_for_what_is_never_sent(installed, kind, match, cause):
    idle = constraint("idle", kind=kind, match=match)
    audited = constraint("audited", "scoped", kind=kind, match=match, scopedEnforcementActions=[
        {"action": "deny", "enforcementPoints": [{"name": "audit.gatekeeper.sh"}]}])
    installed.create(idle, audited)
    wait_for_entry(installed, idle, enforced=not cause, error=cause)
    is_impossible = match["kinds"] == kinds("apps", "Pod")
    wait_for_entry(installed, audited, enforced=True, error="impossible-match" * is_impossible)


def test_nothing_is_enforced_until_every_replica_has_it(installed):
    cluster, link = installed.cluster, Relay([installed.cluster.port])
    lagging = installed.enlist(installed.launch(link=link))
    installed.enforce(on_pods("early"))
    link.ports = []
    wait_until(lambda: lagging.metric("portcullis_watches_failing"), "the watches to fail")
    installed.create(on_pods("late"))
    [entry] = wait_until(lambda: [each for each in cluster.get(path_of(on_pods("late"))).get("status", {}).get(
        "byPod", []) if "pending" in str(each)], "the leader's entry")
    assert not entry["enforced"] and installed.name_of(lagging) in entry["errors"][0]["message"]
    wait_for_entry(installed, on_pods("early"), enforced=True)
    link.ports = [cluster.port]
    wait_for_entry(installed, on_pods("late"), enforced=True)
    installed.stop(lagging)
    link.close()


def test_statuses_that_cannot_be_written(installed, leader):
    installed.enforce(on_pods("sample"))
    with refusing(installed.cluster, "constraints.gatekeeper.sh", "*/status", f"{path_of(on_pods('sample'))}/status"):
        auditor = installed.launch(component="audit")
        installed.create(on_pods("unsung"))
        wait_for_metric(leader, "portcullis_writes_failing", 1, resource="status")
        wait_for_metric(auditor, "portcullis_writes_failing", 1, resource="audit_status")
    for replica in (leader, auditor):
        wait_for_metric(replica, "portcullis_writes_failing", 0)


def test_a_config_that_another_shadows_says_so(installed, leader, drift):
    old, new = config("gatekeeper-system", match=[]), config(NAMESPACE, match=[])
    installed.create(old)
    assert "errors" not in installed.status(old)["byPod"][0]
    installed.create(new)
    [error] = wait_until(lambda: installed.status(old)["byPod"][0].get("errors"), "the error")
    assert "shadows it" in error["message"] and "errors" not in installed.status(new)["byPod"][0]
    assert leader.metric("portcullis_configs_shadowed") == 1
    wait_until(lambda: "gatekeeper-system/config: this Config has no effect" in leader.log_text(), "the log")
    assert "shadows it" in str(installed.cluster.request("PATCH", path_of(old), {}).warnings)
    found = drift(old, new)
    assert found.returncode == 1 and found.stdout.count("shadows it") == 1


def test_a_crd_whose_names_conflict(installed, leader):
    second = template("HostDeny")
    installed.create(second)
    [error] = wait_until(lambda: installed.status(second)["byPod"][0].get("errors"), "the error")
    assert error["code"] == "create_error" and "ListKindConflict" in error["message"]
    wait_for_metric(leader, "portcullis_writes_failing", 1, resource="crd")
    installed.cluster.must("DELETE", path_of(template("HostDenyList")))
    installed.cluster.must("DELETE", f"{CRDS}/hostdenylist.constraints.gatekeeper.sh")
    wait_until(lambda: installed.status(second).get("created"), "the names to be free")
    wait_for_metric(leader, "portcullis_writes_failing", 0)


def test_an_orphaned_crd_is_adopted(installed):
    """The API server runs with OwnerReferencesPermissionEnforcement."""
    cluster, crd, changed = installed.cluster, f"{CRDS}/orphan.constraints.gatekeeper.sh", template("Orphan")
    cluster.must("DELETE", path_of(changed))
    cluster.must("PATCH", crd, {"metadata": {"ownerReferences": None}})
    changed["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["properties"]["colour"] = {"type": "string"}
    installed.create(changed)
    wait_until(lambda: "colour" in str(cluster.get(crd)) and installed.status(changed)["created"], "the new schema")
    assert cluster.get(crd)["metadata"]["ownerReferences"][0]["uid"] == cluster.get(path_of(changed))["metadata"]["uid"]


@pytest.mark.parametrize("arguments, writes", [
    ([], False), (["--operation=mutation-webhook", "--operation=mutation-status"], False),
    (["--operation=audit", "--operation=status"], True)])
def test_only_a_gatekeeper_that_writes_statuses_stops_ours(installed, leader, arguments, writes):
    theirs = pod({"gatekeeper.sh/system": "yes"}, name="gatekeeper", namespace="gatekeeper-system")
    theirs["spec"]["containers"][0]["args"] = arguments
    installed.create(theirs, on_pods("beside"))
    wait_for_denial(installed, violator("beside"), "[beside]")
    if not writes:
        wait_for_entry(installed, on_pods("beside"), enforced=True)
    wait_for_metric(leader, "portcullis_standing_aside", writes)
    installed.cluster.must("DELETE", path_of(theirs))
    wait_for_entry(installed, on_pods("beside"), enforced=True)


def test_the_scale_of_a_custom_resource_is_reviewed(installed):
    crd = custom_resource_definition("scale.example.com", "Fleet", "fleets")
    crd["spec"]["versions"][0]["subresources"] = {
        "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}}
    fleet = thing("scale.example.com/v1", "Fleet", spec={"replicas": 1})
    installed.enforce(constraint("few", kind="Scaler", match={"kinds": kinds("autoscaling", "Scale")}))
    installed.create(crd, fleet)
    assert "[few] too many" in installed.cluster.request(
        "PATCH", f"{path_of(fleet)}/scale", {"spec": {"replicas": 9}}).message
    installed.cluster.must("DELETE", path_of(crd))


def test_a_replica_that_does_not_lead_is_ready_only_once_it_is_registered(installed, leader):
    cluster = installed.cluster
    installed.enforce(on_pods("guard"))
    installed.stop(leader)
    cluster.must("PATCH", f"{LEASES}/portcullis-webhook",
                 {"spec": {"holderIdentity": "an-old-replica", "leaseDurationSeconds": 3600}})
    cluster.must("PATCH", REGISTRATION, {"webhooks": None})
    with refusing(cluster, ADMISSION, "validatingwebhookconfigurations", REGISTRATION):
        replica = installed.launch("--leader-lease-duration=1h")
        wait_for_entry(installed, on_pods("guard"), enforced=False, error="has no webhooks")
        wait_for_metric(replica, "portcullis_writes_failing", 1, resource="registration")
        assert "not registered" in replica.get("/readyz")[1]
        assert replica.metric("portcullis_constraints_not_enforced") == 1
    installed.service.ports = [replica.wait_until_ready().port()]
    assert "[guard]" in installed.try_create(violator("guard")).message and not replica.metric("portcullis_leader")
