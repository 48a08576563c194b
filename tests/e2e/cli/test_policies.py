"""Policies through `test` and `verify`, starting with the examples of docs/reference/gatekeeper.md."""
import json
import re

import pytest
from support.documents import constraint, deployment, pod, stream, template


@pytest.fixture
def review(portcullis, write):
    return lambda *documents, options=(): portcullis("test", "-f", write("all.yaml", stream(*documents)), *options)


def test_the_examples_of_the_manual_work_together(review, repository):
    manual = (repository / "docs/reference/gatekeeper.md").read_text()
    examples = re.findall(r"```yaml\n(apiVersion.*?)```", manual, re.DOTALL)
    workload = deployment()
    workload["spec"]["template"]["spec"]["containers"] *= 3
    done = review(*examples, workload)
    assert done.stdout == ('apps/v1/Deployment shop/web: ["at-most-two"] Message: '
                           '"[Implied by deployments] use at most 2 containers"\n')
    assert done.returncode == 1
    assert "warning" not in done.stderr and "refuse" not in done.stderr


def test_a_namespace_that_is_not_among_the_files_is_an_error(review):
    done = review(template(), constraint(match={"namespaceSelector": {"matchLabels": {"a": "b"}}}), pod())
    assert done.returncode == 2
    assert 'needs the Namespace "shop"' in done.stderr


def test_only_actions_at_gators_point_count(review):
    def scoped(point):
        return constraint(enforcementAction="scoped",
                          scopedEnforcementActions=[{"action": "deny", "enforcementPoints": [{"name": point}]}])

    assert review(template(), scoped("gator.gatekeeper.sh"), pod()).returncode == 1
    done = review(template(), scoped("audit.gatekeeper.sh"), pod())
    assert (done.returncode, done.stdout) == (0, "")


def test_every_error_of_a_load_is_reported_with_its_line(review):
    done = review(template(), constraint("a", parameters={"limit": "one"}),
                  constraint("b", parameters={"limt": 1}), pod())
    assert done.returncode == 2
    assert re.search(r'all.yaml:19:\d+: .*Rule "a": spec.parameters.limit: must be of type integer', done.stderr)
    assert re.search(r'all.yaml:21:\d+: Rule "b": spec.parameters.limt: unknown field; did you mean "limit"',
                     done.stderr)


def test_an_object_nested_as_deep_as_an_api_server_allows_is_reviewed(portcullis, write):
    deep = json.dumps({**pod(), "spec": "DEEP"}).replace('"DEEP"', '{"a":' * 9990 + "1" + "}" * 9990)
    rules = template('violation[{"msg": "no"}] { data.inventory.namespace.shop.v1.Pod.web == input.review.object }\n')
    done = portcullis("test", "-f", write("policies.yaml", stream(rules, constraint())), "-f", write("pod.json", deep))
    assert (done.returncode, done.stdout) == (1, 'v1/Pod shop/web: ["owned"] Message: "no"\n')
