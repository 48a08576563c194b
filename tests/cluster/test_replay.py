"""What `plan --add`, `plan --requests` and `test --cluster` predict is what a real API server then does."""
import json
import re
from pathlib import Path

import pytest

from control_plane import Cluster, require_programs
from installation import NAMESPACE, Installation, collection_of, path_of
from support.cel_documents import binding, resource_rule, vap
from support.documents import config, constraint_of, custom_resource_definition, kinds, stream, template_of, thing
from support.kyverno_documents import cluster_policy, needs_label
from support.webhook import wait_until
from test_kyverno import apply_chart, delete_policies, enforce

MANUAL = Path(__file__).resolve().parents[2] / "docs/guides/rollout.md"
RBAC = "rbac.authorization.k8s.io"
ROBOT = "system:serviceaccount:ci:robot"
APPLY = "application/apply-patch+yaml"


def policy(kind, condition, on, operations=None, **match):
    rego = f'package p\nreview := input.review\nviolation[{{"msg": "not by {kind}"}}] {{ {condition} }}'
    target = {"rego": rego, **({"operations": operations} if operations else {})}
    return [template_of(kind, **target), constraint_of(kind, kind.lower(), match={"kinds": on, **match})]


def config_map(name, where=None, labels=None, **data):
    return thing("v1", "ConfigMap", name, where, labels, data=data)


def pod(name, where=None, image="good:1", **labels):
    return thing("v1", "Pod", name, where, labels, spec={"containers": [{"name": "main", "image": image}]})


def deployment(name, replicas, image="good:1"):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, image=image)["spec"]}
    return thing("apps/v1", "Deployment", name, None,
                 spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template})


def grant(cluster, name, users, role, where=None):
    subjects = [{"kind": "User", "name": user, "apiGroup": RBAC} for user in users]
    document = thing(f"{RBAC}/v1", "RoleBinding" if where else "ClusterRoleBinding", name, where, subjects=subjects,
                     roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role})
    cluster.must("POST", collection_of(document), document)


MAPS, PODS = kinds("", "ConfigMap"), kinds("", "Pod")
GUARDED = {"namespaceSelector": {"matchLabels": {"guarded": "yes"}}}
NEW_POLICIES = [
    *policy("KeepsOwner", 'review.oldObject.data.owner != review.object.data.owner; '
                          'not review.userInfo.username == "alice"', MAPS),
    *policy("NoRobots", f'review.userInfo.username == "{ROBOT}"; not review.dryRun; startswith(review.name, "hand-")',
            MAPS, **GUARDED),
    *policy("NoInterns", 'review.userInfo.groups[_] == "interns"', MAPS, labelSelector={"matchLabels": {"tier": "1"}}),
    *policy("Protected", "review.oldObject.metadata.labels.protected", MAPS + PODS, ["DELETE"]),
    *policy("GoodImages", 'startswith(review.object.spec[["containers", "ephemeralContainers"][_]][_].image, "bad")',
            PODS),
    *policy("GoodWorkloads", 'startswith(review.object.spec.template.spec.containers[_].image, "bad")',
            kinds("apps", "Deployment")),
    *policy("SlowGrowth", "review.object.spec.replicas > 2 * review.oldObject.spec.replicas",
            kinds("autoscaling", "Scale")),
    *policy("NoShell", 'review.object.command[_] == "sh -i"; review.object.tty', kinds("", "PodExecOptions"),
            ["CONNECT"]),
    *policy("NoEviction", 'review.userInfo.username == "bob"', kinds("policy", "Eviction")),
    vap("no-failures", "object.status.phase != 'Failed' || request.userInfo.username == 'alice'",
        on=resource_rule("pods/status", operations=["UPDATE"])),
    binding("no-failures", "Deny"),
]
KYVERNO = cluster_policy("teams", needs_label("team", "ConfigMap", names=["team-*"]))


def populate(cluster, where):
    cluster.create_namespace(where, {"guarded": "yes"})
    for document in [*(config_map(name, owner="a") for name in ("put", "merged", "mine", "applied", "dry", "twice")),
                     config_map("tiered", labels={"tier": "1"}), config_map("loose"),
                     config_map("team-old"), config_map("team-good", labels={"team": "a"}),
                     config_map("kept", labels={"protected": "yes"}),
                     config_map("batch-1", labels={"batch": "1"}),
                     config_map("batch-2", labels={"batch": "2", "protected": "yes"}),
                     pod("plain"), pod("evicted"), pod("held", protected="yes"), pod("old", image="bad:1"),
                     deployment("web", 2), deployment("legacy", 3, "bad:1")]:
        document["metadata"]["namespace"] = where
        cluster.must("POST", collection_of(document), document)


def requests(where):
    """Each is a name, whether the new policies deny it, a user, a method, a path, a body and a content type."""
    maps, pods = (f"/api/v1/namespaces/{where}/{plural}" for plural in ("configmaps", "pods"))
    workloads = f"/apis/apps/v1/namespaces/{where}/deployments"
    new_owner = {"data": {"owner": "b"}}
    generated = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "hand-"}}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted"}}
    return [
        ("put", True, "bob", "PUT", f"{maps}/put", config_map("put", owner="b")),
        ("merge", True, "bob", "PATCH", f"{maps}/merged", new_owner),
        ("by-alice", False, "alice", "PATCH", f"{maps}/mine", new_owner),
        ("after-alice", False, "bob", "PATCH", f"{maps}/mine", {"data": {"owner": "b", "more": "1"}}),
        ("json-patch", True, "bob", "PATCH", f"{maps}/twice", [{"op": "add", "path": "/data/owner", "value": "c"}],
         "application/json-patch+json"),
        ("apply", True, "bob", "PATCH", f"{maps}/applied?fieldManager=m&force=true",
         config_map("applied", owner="b"), APPLY),
        ("dry-by-alice", False, "alice", "PATCH", f"{maps}/dry?dryRun=All", new_owner),
        ("after-dry-run", True, "bob", "PATCH", f"{maps}/dry", new_owner),
        ("create", True, ROBOT, "POST", maps, config_map("hand-made")),
        ("create-other", False, ROBOT, "POST", maps, config_map("machine-made")),
        ("create-dry", False, ROBOT, "POST", f"{maps}?dryRun=All", config_map("hand-dry")),
        ("generated", True, ROBOT, "POST", maps, generated),
        ("apply-creates", True, ROBOT, "PATCH", f"{maps}/hand-applied?fieldManager=m", config_map("hand-applied"),
         APPLY),
        ("invalid", False, ROBOT, "POST", maps, config_map("hand-Invalid_")),
        ("forbidden", False, "mallory", "POST", pods, pod("sneaky", image="bad:1")),
        ("exists", True, "bob", "POST", pods, pod("plain", image="bad:1")),
        ("conflict", False, "bob", "PUT", f"{maps}/put",
         {**config_map("put", owner="z"), "metadata": {"name": "put", "resourceVersion": "1"}}),
        ("old-labels", True, "ivan", "PATCH", f"{maps}/tiered", {"metadata": {"labels": {"tier": None}}}),
        ("no-labels", False, "ivan", "PATCH", f"{maps}/loose", {"data": {"a": "b"}}),
        ("delete-dry", True, "bob", "DELETE", f"{maps}/kept", {"dryRun": ["All"]}),
        ("delete", True, "bob", "DELETE", f"{maps}/kept", None),
        ("delete-other", False, "bob", "DELETE", f"{maps}/loose", None),
        ("delete-absent", False, "bob", "DELETE", f"{maps}/absent", None),
        ("delete-pod", True, "bob", "DELETE", f"{pods}/held", None),
        ("collection", False, "bob", "DELETE", f"{maps}?labelSelector=batch%3D1", None),
        ("collection-kept", True, "bob", "DELETE", f"{maps}?labelSelector=batch%3D2", None),
        ("pod", True, "alice", "POST", pods, pod("new", image="bad:1")),
        ("violator-edited", True, "alice", "PATCH", f"{pods}/old", {"metadata": {"labels": {"a": "b"}}}),
        ("violator-status", False, "bob", "PATCH", f"{pods}/old/status", {"status": {"phase": "Running"}}),
        ("ephemeral", True, "bob", "PATCH", f"{pods}/plain/ephemeralcontainers",
         {"spec": {"ephemeralContainers": [{"name": "debug", "image": "bad:1"}]}}),
        ("status", True, "bob", "PATCH", f"{pods}/plain/status", {"status": {"phase": "Failed"}}),
        ("winds-down", False, "bob", "PATCH", f"{workloads}/legacy", {"spec": {"replicas": 2}}),
        ("winds-down-and-more", True, "bob", "PATCH", f"{workloads}/legacy",
         {"spec": {"replicas": 1, "minReadySeconds": 5}}),
        ("scale", False, "bob", "PATCH", f"{workloads}/web/scale", {"spec": {"replicas": 4}}),
        ("scale-again", False, "bob", "PATCH", f"{workloads}/web/scale", {"spec": {"replicas": 8}}),
        ("scale-far", True, "bob", "PATCH", f"{workloads}/web/scale", {"spec": {"replicas": 17}}),
        ("exec", True, "bob", "POST", f"{pods}/plain/exec?command=sh+-i&tty=true&stdout=1", None),
        ("exec-get", True, "bob", "GET", f"{pods}/plain/exec?command=env&command=sh%20-i&tty=1&stdout=1", None),
        ("exec-no-tty", False, "bob", "POST", f"{pods}/plain/exec?command=sh+-i&tty=false&stdout=1", None),
        ("evict", True, "bob", "POST", f"{pods}/evicted/eviction", eviction),
        ("kyverno", True, "alice", "POST", maps, config_map("team-new")),
        ("kyverno-existing", False, "alice", "PATCH", f"{maps}/team-old", {"data": {"a": "b"}}),
        ("kyverno-worse", True, "alice", "PATCH", f"{maps}/team-good", {"metadata": {"labels": {"team": None}}}),
        ("read", False, "bob", "GET", f"{pods}/old", None),
    ]


def send(cluster, where):
    """The names of the requests that a policy denied. Each has its name for its auditID."""
    denied = set()
    for name, _, user, method, path, body, *content_type in requests(where):
        headers = {"Impersonate-User": user, "Audit-ID": f"sent:{name}",
                   **({"Impersonate-Group": "interns"} if user == "ivan" else {})}
        reply = cluster.request(method, path, body, *content_type, more_headers=headers)
        assert 0 < reply.status < 500, (name, reply)
        if re.search("denied (the )?request", reply.message):
            denied.add(name)
    return denied


def named_in(changes):
    return {each["request"]["id"][len("sent:"):] for each in changes if each["request"]["id"].startswith("sent:")}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It has the audit policy of the manual."""
    require_programs()
    folder = tmp_path_factory.mktemp("cluster")
    [audit_policy] = re.findall(r"<!-- test: audit-policy -->\n```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (folder / "audit-policy.yaml").write_text(audit_policy)
    started = Cluster(folder)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def installation(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("replay")) as installed:
        apply_chart(cluster, "kyverno.enabled=true")
        installed.start()
        yield installed


@pytest.fixture
def against(portcullis, cluster, installation):
    yield lambda *arguments, kubeconfig=cluster.kubeconfig: portcullis(*arguments, "--kubeconfig", kubeconfig)
    installation.delete_policies()
    delete_policies(cluster)


def logged_since(cluster, start, rounds):
    """Once it has the last write of so many rounds of send()."""
    def read():
        events = cluster.audit_events()[start:]
        return events if sum(event["auditID"] == "sent:kyverno-worse" for event in events) == rounds else None

    return "".join(json.dumps(event) + "\n" for event in wait_until(read, "the audit log"))


def test_a_replay_predicts_exactly_the_requests_that_are_then_denied(cluster, installation, against, write):
    grant(cluster, "writers", ["alice", "bob", "ivan", ROBOT], "cluster-admin")
    start = len(cluster.audit_events())
    populate(cluster, "second")
    populate(cluster, "first")
    assert send(cluster, "first") == set()
    log = write("audit.log", logged_since(cluster, start, 1))
    policies = write("new.yaml", stream(*NEW_POLICIES, KYVERNO))

    done = against("plan", "--add", policies, "--requests", log, "-o", "json")
    plan = json.loads(done.stdout)
    assert (done.returncode, plan["complete"]) == (1, True), (done.stderr, plan["requests"], plan["errors"])

    installation.create(*NEW_POLICIES[:-2:2])  # The templates first, so that their CRDs are made side by side.
    cluster.apply(NEW_POLICIES[-2:])
    installation.enforce(*NEW_POLICIES[1:-2:2])
    enforce(cluster, KYVERNO)
    failing = ("PATCH", "/api/v1/namespaces/second/pods/plain/status?dryRun=All", {"status": {"phase": "Failed"}})
    wait_until(lambda: not cluster.request(*failing).ok, "the binding")
    denied = send(cluster, "second")
    assert named_in(plan["newlyDenied"]) == denied == {name for name, is_denied, *_ in requests("") if is_denied}
    users = {each["user"]: each["count"] for each in plan["requests"]["deniedUsers"] if each["user"] != "admin"}
    assert users == {user: sum(name in denied and asker == user for name, _, asker, *_ in requests(""))
                     for user in ("alice", "bob", "ivan", ROBOT)}

    # The way back: the log now has the denials, which a plan without the policies ends.
    events = [json.loads(line) for line in logged_since(cluster, start, 2).splitlines()]
    log = write("denials.log", "".join(json.dumps(each) + "\n" for each in events if "/second" in each["requestURI"]))
    lenient = write("lenient.yaml", stream(*({**each, "spec": {**each["spec"], "enforcementAction": "dryrun"}}
                                             for each in NEW_POLICIES if each["apiVersion"].startswith("constraints"))))
    done = against("plan", "--add", lenient, "--requests", log, "-o", "json")
    plan = json.loads(done.stdout)
    assert named_in(plan["noLongerEnforced"]) >= {"put", "create", "generated", "exists", "delete", "pod", "exec"}
    assert done.returncode == 2 and any("patch that was refused" in each["cause"]
                                        for each in plan["requests"]["obstacles"])
    cluster.kubectl("delete", "-f", "-", input=NEW_POLICIES[-2:])


BAD_IMAGES = policy("BadImages", 'startswith(review.object.spec.containers[_].image, "bad")', PODS, **GUARDED)


def test_adding_a_constraint_finds_its_template_and_keeps_the_config_and_the_others(cluster, installation, against,
                                                                                    write):
    for where in ("spared", "covered"):
        cluster.create_namespace(where, {"added": "yes"})
        cluster.must("POST", f"/api/v1/namespaces/{where}/pods", pod("old", where, "bad:1"))
    sparing = config(NAMESPACE, match=[{"excludedNamespaces": ["spared"], "processes": ["*"]}])
    installation.enforce(sparing, *BAD_IMAGES)
    added = constraint_of("BadImages", "more", match={"kinds": PODS, "namespaces": ["spared", "covered"]})

    done = against("plan", "--add", write("more.yaml", stream(added)), "-o", "json")
    plan = json.loads(done.stdout)
    assert {each["name"]: each["change"] for each in plan["constraints"]} == {"badimages": "unchanged", "more": "added"}
    assert (done.returncode, [each["namespace"] for each in plan["newlyDenied"]]) == (1, ["covered"])
    installation.enforce(added)
    assert [installation.try_create(pod("new", where, "bad:1")).ok for where in ("spared", "covered")] == [True, False]

    unsparing = write("config.yaml", stream(config(None, match=[])))
    plan = json.loads(against("plan", "--add", unsparing, "-o", "json").stdout)
    assert [each["namespace"] for each in plan["newlyDenied"]] == ["spared"]


def test_a_developer_gets_the_clusters_verdict_or_is_told_what_is_missing(cluster, installation, against, write):
    cluster.create_namespace("mine", {"guarded": "yes"})
    cluster.create_namespace("theirs")
    cluster.must("POST", "/api/v1/namespaces/theirs/configmaps", config_map("taken", "theirs"))
    definition = custom_resource_definition("example.com", "Goose", "geese")
    definition["spec"]["scope"] = "Cluster"
    cluster.must("POST", collection_of(definition), definition)
    installation.enforce(*BAD_IMAGES,
                         *policy("UniqueNames", "data.inventory.namespace[other].v1.ConfigMap[review.name]; "
                                                "other != review.namespace", MAPS),
                         *policy("NoGeese", "true", kinds("example.com", "Goose"), scope="Cluster"))
    bad, taken = write("pod.yaml", stream(pod("new", image="bad:1"))), write("map.yaml", stream(config_map("taken")))
    goose = write("goose.yaml", stream(thing("example.com/v1", "Goose", "one", None)))

    def verdicts(*arguments, **credentials):
        done = against("test", "--cluster", *arguments, **credentials)
        return done.returncode, re.findall(r'\["(\w+)"\] Message', done.stdout), done.stderr

    assert verdicts("-n", "mine", bad, taken)[:2] == (1, ["badimages", "uniquenames"])
    assert verdicts("-n", "theirs", bad, taken)[:2] == (0, [])
    assert [installation.try_create(pod("new", where, "bad:1")).ok for where in ("mine", "theirs")] == [False, True]
    milder = write("milder.yaml", stream(constraint_of("BadImages", "badimages", enforcementAction="warn",
                                                       match={"kinds": PODS})))
    assert verdicts("-n", "mine", bad, milder)[:2] == (0, ["badimages"])
    assert "nowhere is neither in the cluster nor in the files" in verdicts("-n", "nowhere", taken)[2]
    cluster.store("namespaces/ignored",
                  thing("v1", "Namespace", "ignored", None, {"admission.gatekeeper.sh/ignore": "x"}))
    assert "the webhook will not review" in verdicts("-n", "ignored", taken)[2]
    explained = against("explain", "--cluster", "-n", "theirs", bad)
    assert explained.returncode == 0 and "namespaceSelector" in explained.stdout

    developer = cluster.write_kubeconfig("developer", {"token": cluster.token, "as": "dev"})
    code, found, told = verdicts("-n", "mine", bad, kubeconfig=developer)
    assert (code, found) == (2, []) and "constrainttemplates" in told and "no policies that you may read" in told

    def allow(name, groups, resources, where=None):
        role = thing(f"{RBAC}/v1", "ClusterRole", name, None,
                     rules=[{"apiGroups": groups, "resources": resources, "verbs": ["get", "list"]}])
        cluster.must("POST", collection_of(role), role)
        grant(cluster, name, ["dev"], name, where)

    def eventually(code, *arguments):
        return wait_until(lambda: (result := verdicts(*arguments, kubeconfig=developer))[0] == code and result, "RBAC")

    allow("constraints", ["templates.gatekeeper.sh", "constraints.gatekeeper.sh"], ["*"])
    allow("own", [""], ["namespaces", "configmaps"], "mine")
    wait_until(lambda: verdicts("-n", "mine", bad, kubeconfig=developer)[1] == ["badimages"], "RBAC")
    assert "configs.config.gatekeeper.sh: cannot be listed" in eventually(2, "-n", "mine", bad)[2]
    groups = [each["name"] for each in cluster.get("/apis")["groups"]
              if re.search("gatekeeper|portcullis", each["name"])]
    allow("policies", groups, ["*"])
    assert eventually(1, "-n", "mine", bad)[1] == ["badimages"]
    assert "it reads configmaps, which cannot be listed" in eventually(2, "-n", "mine", taken)[2]
    assert 'needs the Namespace "theirs"' in eventually(2, "-n", "theirs", bad)[2]
    _, found, told = eventually(1, goose)
    assert found == ["nogeese"] and "geese.example.com are reviewed without their defaults" in told
    cluster.must("DELETE", path_of(definition))
