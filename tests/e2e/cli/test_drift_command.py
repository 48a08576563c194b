"""portcullis drift with no cluster to ask. tests/cluster/test_rollout.py has the rest."""
import socket

import pytest
from support.documents import constraint, pod, stream


@pytest.fixture
def kubeconfig(write):
    """Of a server that is not there: its port is held, and nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield write("kubeconfig", stream({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": f"https://127.0.0.1:{held.getsockname()[1]}"}}],
            "users": [{"name": "a", "user": {"token": "a"}}]}))


@pytest.mark.parametrize("documents, error", [
    ([pod()], "no policies"),
    ([{"apiVersion": "future.gatekeeper.sh/v1", "kind": "Novelty"}], "does not implement Novelty"),
    ([{"apiVersion": "kyverno.io/v2", "kind": "CleanupPolicy"}], "unsupported-policy: CleanupPolicy"),
    ([constraint(), "kind: [\n"], "policies.yaml:"),
])
def test_files_that_cannot_be_compared(portcullis, write, kubeconfig, documents, error):
    done = portcullis("drift", "-f", write("policies.yaml", stream(*documents)), "--kubeconfig", kubeconfig)
    assert (done.returncode, done.stdout) == (2, "")
    assert error in done.stderr
