"""One replica, installed from install.yaml: policies, statuses, CRDs, inventory and Events."""
import pytest

from cluster_policies import deployment, on_pods, rule, violator, wait_for_admission, wait_for_denial, wait_for_entry
from installation import CRDS, NAMESPACE, OTHER_POLICIES, OWN_USER, REGISTRATION, Installation, path_of
from support.documents import PODS, config, custom_resource_definition, kinds, sync_set, thing
from support.puppet import constraint, pod, template
from support.webhook import wait_until

# The API server holds each create for two seconds while a CRD is new, so the templates come first, together.
TEMPLATES = {each["spec"]["crd"]["spec"]["names"]["kind"]: each for each in [
    template(),
    template("Fleeting"),
    template("Evolving"),
    rule("Undeletable", 'input.review.object.metadata.labels.keep; msg := "it is kept"', operations=["DELETE"]),
    rule("NoShell", 'msg := sprintf("ran %v", [input.review.object.command])', operations=["CONNECT"]),
    rule("FewReplicas", 'input.review.object.spec.replicas > 3; msg := "too many"'),
    rule("UniqueHost", '''host := input.review.object.spec.rules[_].host
  other := data.inventory.namespace[namespace][_].Ingress[name]
  other.spec.rules[_].host == host
  name != input.review.name
  msg := sprintf("%s is taken by %s/%s", [host, namespace, name])'''),
    rule("Listed", '''found := data.inventory.namespace[_].v1.ConfigMap[input.review.name]
  msg := sprintf("found %v", [found.data[input.parameters.label]])'''),
    rule("Secretive", 'data.inventory.namespace[_].v1.Secret[input.review.name]; msg := "there is such a Secret"'),
    rule("Vague", 'data.inventory.namespace[_][_][kind][input.review.name]; msg := sprintf("a %s has it", [kind])'),
    rule("Gadgets", 'data.inventory.namespace[_]["example.com/v1"].Gadget[name]; msg := sprintf("saw %s", [name])'),
]}


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("controller")) as installation:
        installation.start("--emit-admission-events", "--exempt-namespace=label-exempt")
        installation.create(*TEMPLATES.values())
        for each in TEMPLATES.values():
            wait_until(lambda: installation.status(each).get("created"), "the template's CRD")
        yield installation


@pytest.fixture
def installed(running):
    yield running
    running.delete_constraints()
    for collection in OTHER_POLICIES:
        for item in running.cluster.get(collection)["items"]:
            running.cluster.must("DELETE", path_of(item))


def only_replica(installed):
    return next(iter(installed.replicas.values()))


def ingress(name, host, namespace="default"):
    return thing("networking.k8s.io/v1", "Ingress", name, namespace, spec={"rules": [{"host": host}]})


def test_a_template_gets_a_crd_that_it_owns(installed):
    crd = installed.cluster.get(f"{CRDS}/puppet.constraints.gatekeeper.sh")
    stored = installed.cluster.get(path_of(TEMPLATES["Puppet"]))
    assert [(owner["uid"], owner["controller"]) for owner in crd["metadata"]["ownerReferences"]] == [
        (stored["metadata"]["uid"], True)]
    assert crd["metadata"]["labels"] == {"gatekeeper.sh/constraint": "yes"}
    assert [(version["name"], version["storage"]) for version in crd["spec"]["versions"]] == [
        ("v1beta1", True), ("v1alpha1", False)]
    assert stored["status"] == {"created": True, "byPod": [{
        "id": "webhook-1", "templateUID": stored["metadata"]["uid"], "observedGeneration": 1,
        "operations": ["webhook"]}]}


def test_editing_the_action_changes_what_kubectl_shows(installed):
    cluster = installed.cluster
    installed.enforce(on_pods("phased", "dryrun"))

    def attempt():
        return cluster.apply(violator("phased"), "--dry-run=server", check=False)

    wait_until(lambda: installed.try_create(violator("phased")).ok and only_replica(installed).metric(
        "portcullis_constraint_violated_total", name="phased"), "a review")
    assert (attempt().returncode, attempt().stderr) == (0, "")

    cluster.apply(on_pods("phased", "warn"))
    wait_for_entry(installed, on_pods("phased"), enforced=True)
    warned = attempt()
    assert (warned.returncode, warned.stderr) == (0, "Warning: [phased] ordered to violate\n")

    cluster.apply(on_pods("phased", "deny"))
    wait_for_entry(installed, on_pods("phased"), enforced=True)
    denied = attempt()
    assert denied.returncode == 1
    assert 'validation.gatekeeper.sh" denied the request: [phased] ordered to violate' in denied.stderr
    assert cluster.kubectl("get", "constraints").stdout.split() == [
        "NAME", "ENFORCEMENT-ACTION", "TOTAL-VIOLATIONS", "puppet.constraints.gatekeeper.sh/phased", "deny"]


def test_deleting_a_template_ends_its_enforcement_and_leaves_the_crd(installed):
    installed.enforce(constraint("fleeting", kind="Fleeting", match={"kinds": PODS}))
    wait_for_denial(installed, violator("fleeting"), "[fleeting]")
    installed.cluster.must("DELETE", path_of(TEMPLATES["Fleeting"]))
    wait_for_admission(installed, violator("fleeting"))
    crd = f"{CRDS}/fleeting.constraints.gatekeeper.sh"
    assert "deletionTimestamp" not in installed.cluster.get(crd)["metadata"]

    installed.create(TEMPLATES["Fleeting"])
    wait_for_denial(installed, violator("fleeting"), "[fleeting]")
    uid = installed.cluster.get(path_of(TEMPLATES["Fleeting"]))["metadata"]["uid"]
    wait_until(lambda: installed.cluster.get(crd)["metadata"]["ownerReferences"][0]["uid"] == uid, "the new owner")


def test_only_what_changed_is_compiled(installed):
    replica = only_replica(installed)
    installed.enforce(constraint("evolving", kind="Evolving", match={"kinds": PODS}))
    compiled = replica.metric("gatekeeper_constraint_template_ingestion_count_total")
    installed.enforce(on_pods("bystander"))
    changed = rule("Evolving", 'msg := sprintf("%v", [input.parameters.colour])')
    changed["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["properties"] = {
        "colour": {"type": "string", "default": "green"}}
    installed.cluster.must("PATCH", path_of(changed), {"spec": changed["spec"]})
    wait_for_denial(installed, violator("evolving"), "[evolving] green")
    assert replica.metric("gatekeeper_constraint_template_ingestion_count_total") == compiled + 1
    assert len(replica.logs(msg="policy loaded", name="bystander")) == 1
    wait_until(lambda: "colour" in str(installed.cluster.get(f"{CRDS}/evolving.constraints.gatekeeper.sh")), "the CRD")


@pytest.mark.parametrize("document, complaint", [
    (rule("Broken", 'msg := "x"\n  nothing == 1'), "5:3: rego_unsafe_var_error"),
    (constraint("misspelt", "Deny"), "enforcementAction"),
    (constraint("misjudged", policy="Open"), "portcullis/failure-policy"),
    (on_pods("selective", namespaceSelector={"matchLabels": {"no spaces": "x"}}), "no spaces"),
], ids=["Rego", "action", "annotation", "selector"])
def test_a_bad_policy_is_refused(installed, document, complaint):
    result = installed.cluster.apply(document, check=False)
    assert result.returncode == 1 and "denied the request" in result.stderr and complaint in result.stderr


def test_a_constraint_only_for_vap_is_reported_as_not_enforced(installed):
    scoped = constraint("for-vap", "scoped", scopedEnforcementActions=[
        {"action": "deny", "enforcementPoints": [{"name": "vap.k8s.io"}]}])
    installed.create(scoped)
    wait_for_entry(installed, scoped, enforced=False, error="vap.k8s.io")
    assert only_replica(installed).metric("portcullis_constraints_not_enforced") == 1
    assert installed.try_create(violator("for-vap")).ok


def test_kube_system_is_reviewed_and_exempt_namespaces_are_not(installed):
    installed.enforce(on_pods("everywhere"))
    wait_for_denial(installed, violator("everywhere", "kube-system"), "[everywhere]")
    ignore = {"admission.gatekeeper.sh/ignore": "yes"}
    assert "Only exempt namespace" in installed.try_create(thing("v1", "Namespace", "sly", None, ignore)).message
    installed.cluster.create_namespace("label-exempt", ignore)
    wait_for_admission(installed, violator("everywhere", "label-exempt"))
    assert "[everywhere]" not in installed.try_create(violator("everywhere", NAMESPACE)).message


def test_an_old_violator_can_be_deleted_while_another_template_guards_deletion(installed):
    old, kept = violator("late"), pod({"keep": "yes"}, name="kept", namespace="default")
    installed.create(old, kept)
    installed.enforce(on_pods("late"), constraint("guard", kind="Undeletable", match={"kinds": PODS}))
    wait_until(lambda: "[guard] it is kept" in installed.cluster.request(
        "DELETE", f"{path_of(kept)}?dryRun=All").message, "the guard")
    assert "[late]" in installed.cluster.request("PATCH", path_of(old), {"metadata": {"labels": {"a": "b"}}}).message
    installed.cluster.must("DELETE", path_of(old))
    installed.delete_constraints()
    wait_until(lambda: installed.cluster.request("DELETE", path_of(kept)).ok, "the guard to go")


def test_subresources_are_reviewed_as_the_kind_that_they_send(installed):
    shell, scaled = pod(name="shell", namespace="default"), deployment("scaled", {"app": "scaled"})
    shell["spec"]["nodeName"] = "node"
    installed.create(shell, scaled)
    installed.enforce(constraint("few", kind="FewReplicas", match={"kinds": kinds("autoscaling", "Scale")}),
                      constraint("no-shell", kind="NoShell", match={"kinds": kinds("", "PodExecOptions")}))
    wait_until(lambda: "[few] too many" in installed.cluster.request(
        "PATCH", f"{path_of(scaled)}/scale?dryRun=All", {"spec": {"replicas": 4}}).message, "a denial of scale")
    wait_until(lambda: '[no-shell] ran ["sh"]' in installed.cluster.request(
        "POST", f"{path_of(shell)}/exec?command=sh&stdout=true").message, "a denial of exec")
    installed.cluster.must("DELETE", path_of(scaled))
    installed.cluster.must("DELETE", f"{path_of(shell)}?gracePeriodSeconds=0")


def test_kinds_that_expand_into_a_matched_kind_are_reviewed(installed):
    expansion = thing("expansion.gatekeeper.sh/v1alpha1", "ExpansionTemplate", "deployments", None, spec={
        "applyTo": [{"groups": ["apps"], "versions": ["v1"], "kinds": ["Deployment"]}],
        "templateSource": "spec.template", "generatedGVK": {"group": "", "version": "v1", "kind": "Pod"}})
    installed.enforce(on_pods("implied", labelSelector={"matchLabels": {"implied": "violate"}}), expansion)
    wait_for_denial(installed, deployment("parent", {"implied": "violate"}),
                    '"validation.gatekeeper.sh" denied the request: [implied] [Implied by deployments]')


def test_a_kind_that_is_not_served_yet_has_no_gap(installed):
    installed.enforce(constraint("early", match={"kinds": kinds("example.com", "Cactus")}))
    wait_until(lambda: "example.com" in str(installed.webhooks().get("validation.gatekeeper.sh")), "the registration")
    crd = custom_resource_definition("example.com", "Cactus", "cacti")
    installed.create(crd)
    cactus = thing("example.com/v1", "Cactus", labels={"early": "violate"})
    first = wait_until(lambda: (reply := installed.cluster.request(
        "POST", "/apis/example.com/v1/namespaces/default/cacti", cactus)).status != 404 and reply, "the new kind")
    assert "[early]" in first.message
    installed.cluster.must("DELETE", path_of(crd))


def test_a_namespace_is_matched_from_the_moment_it_exists(installed):
    installed.enforce(on_pods("tiered", namespaceSelector={"matchLabels": {"tier": "gold"}}))
    wait_until(lambda: "tier" in str(installed.webhooks()), "the registration")
    for number in range(5):
        installed.cluster.create_namespace(f"gold-{number}", {"tier": "gold"})
        assert "[tiered] ordered" in installed.try_create(violator("tiered", f"gold-{number}")).message
    installed.cluster.must("PATCH", "/api/v1/namespaces/gold-0", {"metadata": {"labels": {"tier": None}}})
    wait_for_admission(installed, violator("tiered", "gold-0"))


def test_our_config_wins_over_the_one_in_gatekeeper_system(installed):
    installed.cluster.create_namespace("gatekeeper-system")
    installed.enforce(on_pods("configured"))
    wait_for_denial(installed, violator("configured"), "[configured]")
    installed.create(config("gatekeeper-system", match=[{"excludedNamespaces": ["def*"], "processes": ["webhook"]}]))
    wait_for_admission(installed, violator("configured"))
    installed.create(config(NAMESPACE, match=[{"excludedNamespaces": ["default"], "processes": ["audit"]}]))
    wait_for_denial(installed, violator("configured"), "[configured]")


def test_a_config_gets_a_status_and_its_warnings_are_logged(installed):
    """Nothing in our own namespace is validated at admission."""
    misspelt = config(NAMESPACE, match=[{"excludedNamespaces": ["default"], "processes": ["webhooks"]}])
    installed.create(misspelt)
    assert installed.status(misspelt)["byPod"][0]["configUID"]
    [warning] = wait_until(lambda: only_replica(installed).logs(kind="Config", level="warn"), "the warning")
    assert "unknown process" in warning["msg"]


def test_a_duplicate_ingress_host_is_denied_with_no_config(installed):
    first, second = ingress("first", "shop.example.com", "kube-public"), ingress("second", "shop.example.com")
    installed.create(first)
    installed.enforce(constraint("unique", kind="UniqueHost", match={"kinds": kinds("networking.k8s.io", "Ingress")}))
    wait_for_denial(installed, second, "[unique] shop.example.com is taken by kube-public/first")
    assert installed.try_create(ingress("second", "blog.example.com")).ok
    assert only_replica(installed).metric("gatekeeper_sync", kind="Ingress") == 1

    unsynced = config(NAMESPACE, match=[{"excludedNamespaces": ["kube-public"], "processes": ["sync"]}])
    installed.create(unsynced)
    wait_for_admission(installed, second)
    installed.cluster.must("DELETE", path_of(unsynced))
    wait_for_denial(installed, second, "is taken")
    installed.cluster.must("DELETE", path_of(first))
    wait_for_admission(installed, second)


def test_the_inventory_widens_for_a_constraint_that_reads_more(installed):
    source = thing("v1", "ConfigMap", "listed", data={"narrow": "one", "wide": "two"})
    subject = pod(name="listed", namespace="default")
    installed.create(source)
    installed.enforce(constraint("narrow", kind="Listed", match={"kinds": PODS}))
    wait_for_denial(installed, subject, "[narrow] found one")
    installed.enforce(constraint("wide", kind="Listed", match={"kinds": PODS}))
    wait_for_denial(installed, subject, "[narrow] found one\n[wide] found two")
    installed.cluster.must("DELETE", path_of(source))


@pytest.mark.parametrize("kind, cause, synced, verdict", [
    ("Secretive", "only when a Config or SyncSet names them", "Secret", "there is such a Secret"),
    ("Vague", "cannot tell which kinds", "ServiceAccount", "a ServiceAccount has it"),
])
def test_missing_inventory_is_an_error_until_a_sync_set_names_it(installed, kind, cause, synced, verdict):
    reader, source = constraint("reader", kind=kind, match={"kinds": PODS}), thing("v1", synced, "needle")
    installed.create(source, reader)
    wait_for_entry(installed, reader, enforced=False, error=cause)
    assert wait_for_denial(installed, pod(name="other", namespace="default"), cause).status == 500

    installed.create(sync_set("needles", "", "v1", synced))
    wait_for_entry(installed, reader, enforced=True)
    assert verdict in installed.try_create(pod(name="needle", namespace="default")).message
    assert installed.try_create(pod(name="other", namespace="default")).ok
    installed.cluster.must("DELETE", path_of(source))


def test_a_kind_is_empty_until_it_is_served(installed):
    reader = constraint("gadgets", kind="Gadgets", match={"kinds": PODS})
    installed.create(reader)
    wait_for_entry(installed, reader, enforced=True)
    assert installed.try_create(violator("none")).ok
    crd = custom_resource_definition("example.com", "Gadget", "gadgets")
    installed.create(crd, thing("example.com/v1", "Gadget", "sprocket"))
    wait_for_denial(installed, violator("none"), "[gadgets] saw sprocket")
    installed.cluster.must("DELETE", path_of(crd))
    wait_for_admission(installed, violator("none"))


def test_a_denial_becomes_an_event_unless_it_is_a_dry_run(installed):
    installed.enforce(on_pods("eventful"))
    wait_for_denial(installed, violator("eventful"), "[eventful]")
    assert installed.cluster.request("POST", "/api/v1/namespaces/default/pods", violator("eventful")).status == 403
    events = wait_until(lambda: [event for event in installed.cluster.get(
        f"/api/v1/namespaces/{NAMESPACE}/events")["items"] if "eventful" in event["message"]], "the Event")
    assert [(event["type"], event["reason"], event["message"]) for event in events] == [(
        "Warning", "FailedAdmission", 'Admission webhook "validation.gatekeeper.sh" denied request, '
        "Resource Namespace: default, Constraint: eventful, Message: ordered to violate")]
    assert events[0]["metadata"]["annotations"]["request_username"] == "admin"


def test_an_edited_registration_is_put_right(installed):
    installed.cluster.must("PATCH", REGISTRATION, {"webhooks": None, "metadata": {"annotations": None}})
    wait_until(installed.webhooks, "the webhooks")
    assert installed.cluster.get(REGISTRATION)["metadata"]["annotations"]["admissions.enforcer/disabled"] == "true"
    assert {(each["matchPolicy"], each["timeoutSeconds"]) for each in installed.webhooks().values()} == {("Exact", 10)}


def test_at_rest_it_writes_only_its_lease(installed):
    installed.enforce(on_pods("restful", namespaceSelector={"matchLabels": {"a": "b"}}), on_pods("calm", "warn"),
                      constraint("unique", kind="UniqueHost", match={"kinds": kinds("networking.k8s.io", "Ingress")}))

    writes = installed.writes

    def renewal_after(count):
        return wait_until(lambda: "leases" in (now := writes())[count:] and len(now), "a renewal", interval=0.2)

    wait_until(lambda: "ingresses" in str(installed.webhooks()), "the registration")
    start = renewal_after(len(writes()))
    renewal_after(renewal_after(start))
    assert set(writes()[start:]) == {"leases"}
    assert not only_replica(installed).logs(level="error", logger="controller")


@pytest.mark.parametrize("verb, group, resource, name, allowed", [
    ("list", "example.com", "anything", "", True),
    ("deletecollection", "apiextensions.k8s.io", "customresourcedefinitions", "", False),
    ("delete", "templates.gatekeeper.sh", "constrainttemplates", "", False),
    ("patch", "templates.gatekeeper.sh", "constrainttemplates", "", False),
    ("create", "admissionregistration.k8s.io", "validatingwebhookconfigurations", "", False),
    ("patch", "admissionregistration.k8s.io", "validatingwebhookconfigurations", "another", False),
    ("patch", "", "secrets", "another", False),
    ("create", "", "pods", "", False),
])
def test_the_service_account_writes_only_what_it_owns(running, verb, group, resource, name, allowed):
    attributes = {"verb": verb, "group": group, "resource": resource, "name": name, "namespace": NAMESPACE}
    review = running.cluster.must("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                  {"spec": {"user": OWN_USER, "resourceAttributes": attributes}})
    assert review["status"]["allowed"] == allowed
