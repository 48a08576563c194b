"""What `test` reviews of a manifest is what a real API server sends a webhook. SEED chooses other manifests."""
import json
import os
import re
from collections import Counter

from listener import USER, listening
from manifest_generator import Generator, widget_definition
from support.documents import constraint_of, stream, template_of
from support.webhook import wait_until

COUNT = 2000
ECHO = [template_of("Echo", rego='package echo\nviolation[{"msg": "m", "details": input.review}] { true }'),
        constraint_of("Echo", "echo")]


def without_the_unknowable(request, manifest):
    """Takes out what docs/reference/manifests.md says that only a cluster knows."""
    text = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UID", json.dumps(request))
    if not manifest["metadata"].get("name"):
        text = text.replace(request["object"]["metadata"]["name"], "NAME")
    request = json.loads(text)
    for field in ("uid", "dryRun"):
        del request[field]
    request["options"].pop("dryRun", None)
    sent = request["object"]
    spec = sent.get("spec", {})
    for field in ("uid", "creationTimestamp", "managedFields"):
        sent["metadata"].pop(field, None)
    if sent["kind"] == "Namespace":
        request.pop("namespace", None)  # Gatekeeper takes it out too.
    if sent["kind"] == "Pod":
        for field in ("priority", "preemptionPolicy"):
            spec.pop(field, None)
        for condition in sent["status"].get("conditions", []):
            condition.pop("lastTransitionTime", None)
    if sent["kind"] == "Service":
        for field in ["healthCheckNodePort"] + ["clusterIP", "clusterIPs"] * (not manifest["spec"].get("clusterIP")):
            spec.pop(field, None)
        for port in spec.get("ports", []):
            port.pop("nodePort", None)
    return request


def differences(ours, theirs, path=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return [line for key in {*ours, *theirs}
                for line in differences(ours.get(key, "ABSENT"), theirs.get(key, "ABSENT"), f"{path}.{key}")]
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return [line for pair in zip(ours, theirs) for line in differences(*pair, f"{path}[]")]
    return [] if json.dumps(ours) == json.dumps(theirs) else [f"{path}: {ours!r}, but the server sends {theirs!r}"]


def test_generated_manifests(cluster, portcullis, write, tmp_path):
    cluster.apply(widget_definition())
    try:
        wait_until(lambda: cluster.request("GET", "/apis/sent.example.com/v1/widgets").ok, "the CRD")
        generator = Generator(int(os.environ.get("SEED") or 1), cluster.get("/openapi/v2")["definitions"])
        accepted = []
        with listening(cluster, tmp_path) as listener:
            for number in range(3 * COUNT):
                manifest = generator.manifest(number)
                request = listener.request_for(manifest) if len(accepted) < COUNT else None
                accepted += [(manifest, request)] * bool(request)
    finally:
        cluster.kubectl("delete", "-f", "-", input=widget_definition())
    assert len(accepted) == COUNT
    assert len({manifest["kind"] for manifest, _ in accepted}) == 23

    manifests = write("manifests.yaml", stream(*ECHO, widget_definition(), *(each for each, _ in accepted)))
    done = portcullis("test", manifests, "-n", "default", "--as", USER, "--as-group", "system:masters",
                      "--show-secrets", "-o", "json")
    reviews = {json.dumps(result["violatingObject"], sort_keys=True): result["metadata"]["details"]
               for result in json.loads(done.stdout)}
    found, examples = Counter(), {}
    for manifest, request in accepted:
        ours = without_the_unknowable(reviews[json.dumps(manifest, sort_keys=True)], manifest)
        for line in differences(ours, without_the_unknowable(request, manifest), manifest["kind"]):
            found[line] += 1
            examples[line] = manifest["metadata"].get("name")
    assert not found, "\n".join(f"{count} such as {examples[line]}: {line}" for line, count in found.most_common(60))
