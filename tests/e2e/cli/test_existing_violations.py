"""portcullis/allow-existing-violations with the shipped templates, as `test` and `verify` see it."""
import json

import pytest
import yaml
from support.documents import admission_review, pod, stream

PURPOSE = ("required-labels", "rollout/namespace-purpose")
LIMITS = ("resource-limits", "starter/resource-limits")


def namespace(**labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}}


def limited(memory, **labels):
    container = {"name": "a", "resources": {"limits": {"cpu": 1, "memory": memory}}}
    return {**pod(**labels), "spec": {"containers": [container]}}


@pytest.mark.parametrize("policy, match, old, new, action", [
    (PURPOSE, {}, namespace(), namespace(purpose="test"), "warn"),
    (PURPOSE, {}, namespace(purpose="production"), namespace(purpose="test"), "deny"),
    (PURPOSE, {"namespaceSelector": {"matchLabels": {"a": "b"}}}, namespace(), namespace(a="b"), "deny"),
    (LIMITS, {}, limited("9Gi"), limited("9Gi", team="dev"), "warn"),
    (LIMITS, {}, limited("9Gi"), limited("90Gi"), "deny"),
], ids=["missing to wrong", "right to wrong", "labelled into scope", "the same limit", "a higher limit"])
def test_an_update(portcullis, write, repository, tmp_path, policy, match, old, new, action):
    template = write("template.yaml", (repository / f"templates/{policy[0]}.yaml").read_text())
    constraint = yaml.safe_load((repository / f"constraints/{policy[1]}.yaml").read_text())
    constraint["metadata"]["annotations"] = {"portcullis/allow-existing-violations": "true"}
    constraint["spec"]["enforcementAction"] = "deny"
    constraint["spec"]["match"].update(match)
    request = admission_review(new, operation="UPDATE", oldObject=old, kind={"version": "v1", "kind": new["kind"]})
    done = portcullis("test", "-o", "json", "-f", template, "-f", write("constraint.yaml", stream(constraint)),
                      "-f", write("request.yaml", stream(request)))
    assert [result["enforcementAction"] for result in json.loads(done.stdout)] == [action]
    assert done.returncode == (action == "deny")

    suite = {"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{
        "name": "update", "template": "template.yaml", "constraint": "constraint.yaml",
        "cases": [{"name": "it", "object": "request.yaml", "assertions": [{"violations": int(action == "deny")}]}]}]}
    done = portcullis("verify", write("suite.yaml", stream(suite)))
    assert done.returncode == 0, done.stdout
