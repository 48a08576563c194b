"""Rolling the shipped policies out through kubectl, with `plan`, `drift` and `probe` beside a real API server."""
import base64
import copy
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from audit_world import REPORTS, install_report_crds
from image_root import make_image_root
from installation import REGISTRATION, Installation, collection_of, manifest_documents, path_of
from support.webhook import wait_until

ROOT = Path(__file__).resolve().parents[2]
ROLLOUT = ROOT / "constraints/rollout"
TEMPLATES = [ROOT / "templates" / f"{name}.yaml" for name in ("required-labels", "allowed-registries", "pinned-jobs")]
PHASES = sorted(ROLLOUT.glob("phase-*.yaml"))
BACKUP_JOBS = ROLLOUT / "backup-jobs.yaml"
PROBES = ROLLOUT / "probes/backup-jobs.yaml"
SCHEDULER = "system:serviceaccount:backups:scheduler"
ADMISSION = "/apis/admissionregistration.k8s.io/v1"


def read(path):
    return manifest_documents(path.read_text())


def each_after(option, paths):
    return [word for path in paths for word in (option, path)]


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def pod(where, name, image):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": where},
            "spec": {"containers": [{"name": "main", "image": image}]}}


def edited(path, change):
    document, = read(path)
    change(document)
    return document


@pytest.fixture(scope="module")
def installation(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("rollout")) as installed:
        installed.start()
        cluster.kubectl("apply", *each_after("-f", [*TEMPLATES, ROLLOUT / "post-sync"]))
        cluster.must("DELETE", "/apis/batch/v1/namespaces/policy-checks/jobs?propagationPolicy=Background")
        for path in TEMPLATES:
            wait_until(lambda: installed.status(read(path)[0]).get("created"), path.name)
        yield installed


@pytest.fixture
def apply(installation, cluster):
    """Applies constraints with kubectl and waits until the replicas have them. They go when the test ends."""
    def run(*documents, options=()):
        wait_until(lambda: cluster.apply(list(documents), *options), "kubectl to find the kind")
        for document in documents:
            installation.status(document)

    yield run
    installation.delete_constraints()


@pytest.fixture
def against(portcullis, cluster, installation):
    return lambda *arguments, kubeconfig=cluster.kubeconfig: portcullis(*arguments, "--kubeconfig", kubeconfig)


@pytest.fixture
def drift(against, write):
    def run(*documents, options=(), **credentials):
        written = write("written.yaml", yaml.safe_dump_all(documents))
        return against("drift", *each_after("-f", [*TEMPLATES, written]), *options, **credentials)

    return run


@pytest.fixture
def probe(against, write):
    """The shipped Probe, changed if need be. Gives the exit code and each check by its name."""
    def run(*options, change=lambda document: None, **credentials):
        path = write("probe.yaml", yaml.safe_dump(edited(PROBES, change)))
        done = against("probe", path, "-o", "json", *options, **credentials)
        assert done.stdout, done.stderr
        result, = json.loads(done.stdout)["probes"]
        return done.returncode, {check.get("name", "good"): check for check in (result["object"], *result["defects"])}

    return run


def outcomes(checks):
    return [check["outcome"] for check in checks.values()]


def findings(done):
    """What `drift -o json` says of each policy that has drifted."""
    return {policy["name"]: [policy["state"], *(f"{field['change']} {field['path']}" for field in policy["fields"]),
                             *policy["notEnforced"]]
            for policy in json.loads(done.stdout)["policies"] if policy["drifted"]}


@pytest.fixture
def checker(cluster, installation):
    """The credentials of the shipped post-sync Job."""
    token = cluster.service_account_token("policy-checks", "policy-checks")
    return cluster.write_kubeconfig("policy-checks", {"token": token})


@pytest.fixture
def pinned(apply, probe):
    apply(*read(BACKUP_JOBS))
    wait_until(lambda: probe("--as", SCHEDULER)[0] == 0, "the constraint to be in force")


def test_existing_violators(cluster, installation, apply):
    def kubectl(*arguments):
        return cluster.kubectl(*arguments, check=False)

    def purpose(action="deny", allow="true"):
        document, = read(ROLLOUT / "namespace-purpose.yaml")
        document["spec"]["enforcementAction"] = action
        document["metadata"]["annotations"]["portcullis/allow-existing-violations"] = allow
        return document

    message = '[namespace-purpose] set the label "purpose" to production'
    apply(purpose())
    wait_until(lambda: not installation.try_create(namespace("aimless")).ok, "the registration")
    refused = kubectl("create", "namespace", "aimless")
    assert refused.returncode == 1 and message in refused.stderr
    relabelled = kubectl("label", "namespace", "default", "purpose=test")
    assert (relabelled.returncode, relabelled.stderr) == (0, f"Warning: {message}\n")

    apply(purpose(allow="false"))
    wait_until(lambda: not cluster.request("PATCH", "/api/v1/namespaces/default?dryRun=All",
                                           {"metadata": {"labels": {"team": "dev"}}}).ok, "the annotation")
    refused = kubectl("label", "namespace", "default", "team=dev")
    assert refused.returncode == 1 and message in refused.stderr
    cluster.kubectl("label", "namespace", "default", "purpose=production", "--overwrite")
    assert cluster.kubectl("label", "namespace", "default", "team=dev").stderr == ""

    apply(purpose("warn"))
    assert cluster.kubectl("create", "namespace", "warned").stderr == f"Warning: {message}\n"

    apply(purpose("dryrun"))
    assert cluster.kubectl("create", "namespace", "aimless").stderr == ""
    cluster.must("PATCH", "/api/v1/namespaces/default", {"metadata": {"labels": {"purpose": None, "team": None}}})

    def audited():
        listed = cluster.get(path_of(purpose()))["status"].get("violations", [])
        assert ("aimless", "dryrun") in [(each["name"], each["enforcementAction"]) for each in listed]
        reports = cluster.get(f"{REPORTS}/clusterpolicyreports")["items"]
        return [result["message"] for report in reports for result in report["results"]
                if result["resources"][0]["name"] == "aimless"]

    install_report_crds(cluster)
    auditor = installation.launch("--emit-policy-reports", "--constraint-violations-limit=1000",
                                  f"--kubeconfig={cluster.kubeconfig}", component="audit")
    try:
        assert wait_until(audited, "the audit") == ['set the label "purpose" to production']
    finally:
        installation.stop(auditor)
        cluster.must("DELETE", f"{REPORTS}/clusterpolicyreports")


def test_phases(cluster, installation, apply, against, portcullis, write):
    violators = [pod("storefront", "bare", "nginx:1.29.4"), pod("storefront", "cache", "quay.io/redis:8"),
                 pod("legacy", "old", "ghcr.io/a/b:1"), pod("lab", "lookalike", "registry.example.com.example.net/a:1")]
    others = [pod("payments", "ledger", "registry.example.com/ledger:2"), pod("kube-system", "dns", "coredns:1")]
    namespaces = [namespace(name) for name in ("storefront", "legacy", "lab", "payments", "search")]
    installation.create(*namespaces, *violators, *others)
    ours = each_after("-n", ["kube-system", *(each["metadata"]["name"] for each in namespaces)])

    def replies(*pods):
        """What the API server says to creating each again."""
        return {(each["metadata"]["namespace"], each["metadata"]["name"]): installation.try_create(each)
                for each in pods}

    def denied():
        return {key for key, reply in replies(*violators, *others).items() if "[registries-deny]" in reply.message}

    def plan(documents):
        done = against("plan", *each_after("--to", [*TEMPLATES, write("to.yaml", yaml.safe_dump_all(documents))]),
                       "-o", "json", *ours)
        report = json.loads(done.stdout)
        assert done.returncode == bool(report["newlyDenied"]), done.stderr
        return {(each["namespace"], each["object"]["name"]) for each in report["newlyDenied"]}, report

    def stranger(where):
        return installation.try_create(pod(where, "stranger", "nginx:1.29.4"))

    first, second, third = map(read, PHASES)
    done = portcullis("test", "-f", "templates", "-f", PHASES[0], stdin=yaml.safe_dump_all(violators + others))
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 4)
    assert all(f"{where}/{name}:" in done.stdout for where, name in replies(*violators))
    assert len(plan(first)[1]["newlyWarned"]) == 4
    apply(*first)
    wait_until(lambda: stranger("payments").warnings, "the registration")
    warned = cluster.kubectl("run", "-n", "storefront", "newcomer", "--image=nginx:1.29.4")
    assert warned.stderr.startswith("Warning: [registries-warn]") and "docker.io/library/nginx" in warned.stderr
    cluster.must("DELETE", "/api/v1/namespaces/storefront/pods/newcomer")
    wait_until(lambda: any(event["objectRef"].get("name") == "newcomer" and key.endswith("gatekeeper.sh/violations")
                           and value.startswith("warn [registries-warn]") for event in cluster.audit_events()
                           for key, value in event.get("annotations", {}).items()), "the audit log")

    assert plan(first)[1]["constraints"][0]["cleanNamespaces"] == second[0]["spec"]["match"]["namespaces"]
    hasty = copy.deepcopy(second)
    hasty[0]["spec"]["match"]["namespaces"].append("legacy")
    for documents, expected in ((hasty, {("legacy", "old")}), (second, set())):
        assert plan(documents)[0] == expected
        apply(*documents)
        wait_until(lambda: not stranger("payments").ok and denied() == expected, "phase 2")
    assert stranger("storefront").ok and stranger("storefront").warnings

    cluster.kubectl("label", "namespace", "payments", "storefront", "image-policy=enforce")
    predicted, report = plan(third)
    assert predicted == {("storefront", "bare"), ("storefront", "cache")}
    assert report["constraints"][0]["noLongerDeniesIn"] == ["search"]
    apply(*third)
    wait_until(lambda: denied() == predicted and stranger("search").ok, "phase 3")
    cluster.kubectl("label", "namespace", "lab", "image-policy=enforce")
    wait_until(lambda: denied() == predicted | {("lab", "lookalike")}, "the label")
    assert "[registries-deny]" in cluster.kubectl("run", "-n", "lab", "a", "--image=nginx:1.29.4", check=False).stderr
    assert "Warning: [registries-warn]" in cluster.kubectl("run", "-n", "legacy", "a", "--image=nginx:1.29.4").stderr
    for each in (*violators, *others, pod("legacy", "a", "")):
        cluster.must("DELETE", path_of(each))


def test_stored_is_not_written(cluster, apply, drift, probe, against):
    bare = edited(BACKUP_JOBS, lambda document: document["spec"]["parameters"].update(
        forbidden={"volumes": None, "hostNetwork": None}))
    lost = {"backup-jobs": ["stored", "pruned spec.parameters.forbidden.hostNetwork",
                            "pruned spec.parameters.forbidden.volumes"]}
    assert findings(drift(bare, options=("--dry-run", "-o", "json"))) == lost
    assert cluster.request("GET", path_of(bare)).status == 404
    refused = cluster.apply(bare, "--server-side", check=False)
    assert refused.returncode == 1 and "must be of type string" in refused.stderr
    apply(bare)
    assert cluster.get(path_of(bare))["spec"]["parameters"]["forbidden"] == {}

    wait_until(lambda: probe("--as", SCHEDULER)[1]["root user"]["outcome"] == "passed", "the registration")
    code, checks = probe("--as", SCHEDULER)
    assert (code, checks["hostPath volume"]["outcome"]) == (1, "admitted")
    done = drift(bare, options=("-o", "json"))
    assert (done.returncode, findings(done)) == (1, lost)
    assert "pruned        spec.parameters.forbidden.volumes (line 18): a bare null" in drift(bare).stdout

    apply(*read(BACKUP_JOBS))
    assert drift(*read(BACKUP_JOBS)).returncode == 0
    code, checks = probe("--as", SCHEDULER)
    assert (code, outcomes(checks)) == (0, ["passed"] * 4)

    done = against("probe", PROBES)
    assert done.returncode == 1
    assert done.stdout.count(": admitted, though") == done.stdout.count("ran as admin (groups: system:masters") == 3
    assert cluster.get("/apis/batch/v1/namespaces/backups/jobs")["items"] == []


def only_defect(patch):
    return lambda document: document.update(defects=[{"name": "it", "constraint": "backup-jobs", "patch": patch}])


def pod_patch(**fields):
    return {"spec": {"template": {"spec": fields}}}


def test_a_probe_that_another_constraint_denies(cluster, installation, pinned, apply, probe):
    expansion = {"apiVersion": "expansion.gatekeeper.sh/v1beta1", "kind": "ExpansionTemplate",
                 "metadata": {"name": "jobs"},
                 "spec": {"applyTo": [{"groups": ["batch"], "versions": ["v1"], "kinds": ["Job"]}],
                          "templateSource": "spec.template", "generatedGVK": {"version": "v1", "kind": "Pod"}}}
    containers = [{"name": "backup", "image": "busybox:1.37"}]
    installation.enforce(expansion)
    try:
        apply(edited(PHASES[0], lambda document: document["spec"].update(enforcementAction="deny")))
        code, checks = probe("--as", SCHEDULER, change=only_defect(pod_patch(containers=containers)))
        assert (code, outcomes(checks)) == (1, ["passed", "other-constraint"])
        assert [result["constraint"] for result in checks["it"]["results"]] == ["registries-warn"]
        code, checks = probe("--as", SCHEDULER, change=lambda document: document["object"]["spec"]["template"][
            "spec"].update(containers=containers))
        assert (code, outcomes(checks)) == (1, ["other-constraint", "skipped", "skipped", "skipped"])
    finally:
        cluster.must("DELETE", path_of(expansion))


def test_a_probe_says_who_else_refused(cluster, installation, pinned, probe, checker):
    def check(patch, *options, name="it", **credentials):
        code, checks = probe(*(options or ("--as", SCHEDULER)), change=only_defect(patch), **credentials)
        return code, checks[name]["outcome"], checks[name].get("refusedBy"), checks[name].get("message", "")

    hostile = {"metadata": {"name": 'A is forbidden: User "a"'}}
    for patch, words in ((pod_patch(hostNetwrok=True), 'unknown field "spec.template.spec.hostNetwrok"'),
                         (pod_patch(restartPolicy="Always"), "restartPolicy"), (hostile, "metadata.name")):
        code, outcome, _, message = check(patch)
        assert (code, outcome) == (1, "invalid") and words in message
    elsewhere = {"metadata": {"namespace": "default"}}
    assert check(elsewhere)[1:] == ("forbidden", None, f'User "{SCHEDULER}" cannot create resource "jobs" in API '
                                                       'group "batch" in the namespace "default"')
    code, outcome, _, message = check(elsewhere, "--as", "alice", name="good", kubeconfig=checker)
    assert (code, outcome) == (1, "forbidden") and "cannot impersonate" in message

    # Our own server under another name stands in for another webhook. Mutating ones are called first.
    ours = installation.webhooks()["validation.gatekeeper.sh"]
    selector = {"matchExpressions": [{"key": "refuser", "operator": "In", "values": ["webhook", "down"]}]}
    other = {"name": "other.example.com", "objectSelector": selector, "sideEffects": "None", "rules": ours["rules"],
             "admissionReviewVersions": ["v1"], "clientConfig": ours["clientConfig"]}
    distrusted = {**ours["clientConfig"], "caBundle": base64.b64encode(cluster.ca_file.read_bytes()).decode()}
    down = {**other, "name": "down.example.com", "objectSelector": {"matchLabels": {"refuser": "down"}},
            "clientConfig": distrusted}
    jobs = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}
    made = {"mutatingwebhookconfigurations": {"webhooks": [down, other]},
            "validatingadmissionpolicies": {"spec": {
                "matchConstraints": {"resourceRules": [jobs], "objectSelector": {"matchLabels": {"refuser": "policy"}}},
                "validations": [{"expression": "false"}]}},
            "validatingadmissionpolicybindings": {"spec": {"policyName": "other", "validationActions": ["Deny"]}}}

    def refused_by(refuser):
        return {"metadata": {"labels": {"refuser": refuser}}, **pod_patch(hostNetwork=True)}

    try:
        for collection, body in made.items():
            cluster.must("POST", f"{ADMISSION}/{collection}", {"metadata": {"name": "other"}, **body})
        wait_until(lambda: check(refused_by("webhook"))[:3] == (1, "other-webhook", "other.example.com"), "the webhook")
        assert check(refused_by("webhook"), "--as", SCHEDULER, "--webhook", "other.example.com")[:2] == (0, "passed")
        code, outcome, _, message = check(refused_by("down"))
        assert (code, outcome) == (2, "error") and 'failed calling webhook "down.example.com"' in message
        wait_until(lambda: check(refused_by("policy"))[:3] == (
            1, "other-admission", "ValidatingAdmissionPolicy 'other'"), "the policy")
    finally:
        for collection in made:
            cluster.request("DELETE", f"{ADMISSION}/{collection}/other")


def test_a_good_object_may_exist_already(cluster, pinned, probe):
    job = read(PROBES)[0]["object"]
    cluster.must("POST", collection_of(job), job)
    try:
        assert probe("--as", SCHEDULER)[0] == 0
    finally:
        cluster.must("DELETE", f"{path_of(job)}?propagationPolicy=Background")


def test_the_post_sync_job_passes_with_a_pods_credentials(cluster, pinned, portcullis_binary, write, tmp_path):
    """No kubelet runs it, so its commands run in a chroot of the image's files."""
    root = tmp_path / "root"
    jail = make_image_root(portcullis_binary, root)
    job, = read(ROLLOUT / "post-sync/job.yaml")
    spec = job["spec"]["template"]["spec"]
    account = "root/var/run/secrets/kubernetes.io/serviceaccount"
    write(f"{account}/token", cluster.service_account_token(job["metadata"]["namespace"], spec["serviceAccountName"]))
    write(f"{account}/namespace", job["metadata"]["namespace"])
    write(f"{account}/ca.crt", cluster.ca_file.read_text())
    service = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port)}
    volumes = {"policies": [*TEMPLATES, BACKUP_JOBS], "probes": [PROBES]}
    for container in (*spec["initContainers"], *spec["containers"]):
        mount, = container["volumeMounts"]
        for path in volumes[mount["name"]]:
            write(f"root{mount['mountPath']}/..data/{path.name}", path.read_text())
            (root / mount["mountPath"][1:] / path.name).symlink_to(f"..data/{path.name}")
        subprocess.run(["chmod", "-R", "a+rX", root], check=True)
        done = subprocess.run([*jail, *container["command"], *container["args"]], capture_output=True, text=True,
                              env=service)
        assert done.returncode == 0 and "warning" not in done.stderr, done.stdout + done.stderr
    assert done.stderr.startswith("4 passed, 0 failed") and f" as {SCHEDULER} " in done.stderr
    assert done.stdout.endswith("Rules that no defect trips\n  ConstraintTemplate/pinnedjobs: template:17: "
                                "not input.parameters.creators\n")


def test_drift_can_wait_for_a_sync(apply, drift):
    written, = read(BACKUP_JOBS)
    assert drift(written, options=("--wait=1ms",)).returncode == 1
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(drift, written, options=("--wait=1m",))
        apply(written)
        assert waiting.result().returncode == 0


def test_drift_names_each_difference(cluster, pinned, drift):
    def stored_after(patch):
        cluster.must("PATCH", path_of(written), patch)
        return findings(drift(written, options=("-o", "json"))).get("backup-jobs", [])

    written = edited(BACKUP_JOBS, lambda document: document["spec"].pop("enforcementAction"))
    done = drift(written)
    assert done.returncode == 0
    assert 'defaulted spec.enforcementAction: stored "deny" PinnedJobs/backup-jobs' in " ".join(done.stdout.split())
    assert stored_after({"metadata": {"labels": {"tool": "a"}, "annotations": {"example.com/tool": "a"}}}) == []
    assert stored_after({
        "metadata": {"annotations": {"portcullis/failure-policy": "Ignore"}},
        "spec": {"enforcementAction": "dryrun", "match": {"excludedNamespaces": ["backups"]},
                 "parameters": {"creators": ["nobody"], "forbidden": {"volumes": None}}}})[:6] == [
        "stored", "added spec.match.excludedNamespaces", "changed spec.parameters.creators[0]",
        "removed spec.parameters.forbidden.volumes", "added spec.enforcementAction",
        'added metadata.annotations["portcullis/failure-policy"]']

    version = cluster.get(path_of(written))["metadata"]["generation"]
    assert drift(written, options=("--dry-run",)).returncode == 0
    written["spec"]["parameters"]["forbiden"] = {"volumes": "no"}
    assert "the schema does not declare it; did you mean forbidden?" in drift(written, options=("--dry-run",)).stdout
    written["spec"]["enforcementAction"] = "Deny"
    assert findings(drift(written, options=("--dry-run", "-o", "json"))) == {"backup-jobs": ["refused"]}
    assert cluster.get(path_of(written))["metadata"]["generation"] == version


def test_drift_names_what_is_missing_or_extra(pinned, drift):
    absent = read(ROLLOUT / "namespace-purpose.yaml")[0]
    misspelt = {**absent, "apiVersion": "constraints.gatekeeper.sh/v1", "metadata": {"name": "misspelt"}}
    done = drift(absent, misspelt, options=("-o", "json"))
    assert findings(done) == {"namespace-purpose": ["missing"], "misspelt": ["missing"], "backup-jobs": ["extra"]}
    assert "did you mean constraints.gatekeeper.sh/v1beta1?" in done.stdout
    assert drift(options=("--ignore-extra",)).returncode == 0


def test_a_dry_run_judges_a_constraint_by_the_template_beside_it(against, write, cluster):
    def dry_run(template, constraint):
        path = write("both.yaml", yaml.safe_dump_all([template, constraint]))
        return findings(against("drift", "-f", path, "--dry-run", "--ignore-extra", "-o", "json"))

    template, constraint = read(TEMPLATES[2])[0], read(BACKUP_JOBS)[0]
    constraint["spec"]["parameters"]["limit"] = 1
    assert dry_run(template, constraint) == {"backup-jobs": ["stored", "pruned spec.parameters.limit"]}
    template["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["properties"]["limit"] = {"type": "integer"}
    assert dry_run(template, constraint) == {}
    constraint["spec"]["parameters"]["limit"] = None
    assert dry_run(template, constraint) == {"backup-jobs": ["stored", "pruned spec.parameters.limit"]}

    template["spec"]["targets"][0]["code"][0]["source"]["rego"] += "# More.\n"
    done = against("drift", "-f", write("template.yaml", yaml.safe_dump(template)), "--ignore-extra")
    assert 'from its line 36: written "# More.", stored ""' in done.stdout


def test_what_cannot_be_read_never_looks_clean(cluster, pinned, drift, probe, against, checker):
    scheduler = cluster.write_kubeconfig("scheduler", {"token": cluster.service_account_token("backups", "scheduler")})
    done = drift(*read(BACKUP_JOBS), kubeconfig=scheduler)
    assert (done.returncode, done.stdout) == (2, "") and "cannot be listed" in done.stderr
    done = drift(*read(BACKUP_JOBS), options=("--dry-run",), kubeconfig=checker)
    assert done.returncode == 2 and "cannot patch" in done.stderr
    done = against("plan", *each_after("--to", [*TEMPLATES, PHASES[0]]), kubeconfig=checker)
    assert done.returncode == 2 and "pods: cannot be listed" in done.stderr and "clean" not in done.stdout
    assert probe(kubeconfig=scheduler)[0] == 0


def test_a_role_that_was_written_for_constraints_is_enough_for_them(cluster, pinned, drift, against):
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    role = read(ROLLOUT / "post-sync/checks-rbac.yaml")[2]
    role["metadata"]["name"] = "constraints-only"
    role["rules"][0]["apiGroups"] = [group for group in role["rules"][0]["apiGroups"]
                                     if not group.startswith(("mutations.", "externaldata."))]
    role["rules"].append({"apiGroups": ["batch", ""], "resources": ["jobs", "namespaces"], "verbs": ["list"]})
    cluster.must("POST", f"{rbac}/clusterroles", role)
    cluster.kubectl("create", "serviceaccount", "older", "-n", "backups")
    cluster.kubectl("create", "clusterrolebinding", "constraints-only", "--clusterrole=constraints-only",
                    "--serviceaccount=backups:older")
    older = cluster.write_kubeconfig("older", {"token": cluster.service_account_token("backups", "older")})
    wait_until(lambda: drift(*read(BACKUP_JOBS), options=("--ignore-extra",), kubeconfig=older).returncode == 0, "RBAC")
    done = drift(*read(BACKUP_JOBS), options=("--ignore-extra",), kubeconfig=older)
    assert "warning: assign.mutations.gatekeeper.sh: you may not list them" in done.stderr
    done = against("audit", kubeconfig=older)
    assert done.returncode == 0 and "assign are left out, since they cannot be listed" in done.stderr
    mutator = {"apiVersion": "mutations.gatekeeper.sh/v1", "kind": "AssignMetadata", "metadata": {"name": "owner"},
               "spec": {"location": "metadata.labels.owner", "parameters": {"assign": {"value": "us"}}}}
    done = drift(mutator, options=("--ignore-extra",), kubeconfig=older)
    assert done.returncode == 2 and "assignmetadata.mutations.gatekeeper.sh: cannot be listed" in done.stderr


def test_stored_but_not_enforced(cluster, installation, pinned, drift, probe):
    """This stops the replica, so it comes last."""
    name, = installation.replicas
    installation.replicas[name].kill()
    cluster.must("DELETE", REGISTRATION)
    written = edited(BACKUP_JOBS, lambda document: document["spec"]["parameters"]["creators"].append("alice"))
    unseen = {**written, "metadata": {"name": "unseen"}}
    cluster.apply([written, unseen])
    unregistered = "the API server calls no webhook named validation.gatekeeper.sh"
    assert findings(drift(written, unseen, options=("-o", "json"))) == {
        "backup-jobs": ["stored", f"{name} has not loaded this version", unregistered],
        "unseen": ["stored", "no replica has reported loading it", unregistered]}
    wait_until(lambda: "the webhook is not called" in probe("--as", SCHEDULER)[1]["root user"].get("hint", ""), "probe")
    installation.stop(installation.replicas[name], kill=True)
