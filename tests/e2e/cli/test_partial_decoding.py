"""Commands decode and keep only what the policies can read, and that must never change a verdict."""
import pytest
from support.documents import constraint, pod, stream, template

OTHERS = [
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"tier": "gold"}}},
    {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "all", "namespace": "shop"}},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "blog"}},
    {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}},
]

TRUE_CONDITIONS = {
    "a kind is present in a namespace": 'data.inventory.namespace.shop["networking.k8s.io/v1"].NetworkPolicy',
    "a kind is present in the cluster": 'data.inventory.cluster["storage.k8s.io/v1"].StorageClass',
    "a kind is absent": 'not data.inventory.namespace.blog["networking.k8s.io/v1"].NetworkPolicy',
    "the namespaces are counted": "count(data.inventory.namespace) == 2",
    "a namespace holds none of a kind": "space := data.inventory.namespace.blog; not space.v1.ResourceQuota.main",
    "the inventory goes through a builtin": 'object.get(data.inventory, ["namespace", "blog", "v1"], false)',
    "the Namespace is read beside all of the input":
        'json.marshal(input); input.review.namespaceObject.metadata.labels.tier == "gold"',
    "the Namespace is read from a copy of the review":
        'copy := object.union(input.review, {"a": 1}); copy.namespaceObject.metadata.labels.tier == "gold"',
}


@pytest.mark.parametrize("command", ["test", "audit"])
@pytest.mark.parametrize("condition", TRUE_CONDITIONS.values(), ids=TRUE_CONDITIONS.keys())
def test_a_rule_sees_all_that_it_depends_on(portcullis, tmp_path, command, condition):
    path = tmp_path / "all.yaml"
    path.write_text(stream(template(f'violation[{{"msg": "it holds"}}] {{ {condition} }}\n'), constraint(), pod(),
                           *OTHERS))
    done = portcullis(command, "-f", str(path))
    assert done.returncode == 1, done.stderr
    assert "it holds" in done.stdout


def test_few_objects_get_the_report_that_many_do(portcullis, tmp_path):
    """Only a template that is not specialised seems to read the user, so it must be specialised for one Pod too."""
    rules = ('violation[{"msg": "who"}] { input.parameters.limit > 5; input.review.userInfo.username }\n'
             'violation[{"msg": "it holds"}] { input.review.object.metadata.name == "web" }\n')
    policy = [template(rules), constraint(parameters={"limit": 1})]
    reports = []
    for others in (0, 40):
        path = tmp_path / "all.yaml"
        path.write_text(stream(*policy, pod(), *(pod(f"other-{number}") for number in range(others))))
        done = portcullis("test", "-f", str(path))
        assert done.returncode == 1 and "it holds" in done.stdout, done.stderr
        reports.append((done.stdout, done.stderr.splitlines()[:-1]))
    assert reports[0] == reports[1]
