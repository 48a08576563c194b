"""What will not work is said when it is applied: a workload whose Pods will be denied, and a policy that is dead."""
import pytest

from cluster_policies import deployment, on_pods, rule, service_down, violator, wait_for_denial, wait_for_entry
from installation import Installation, collection_of
from support.documents import PODS, constraint_of, template_of
from support.puppet import pod, template
from support.webhook import wait_until

SIZED = template_of("Sized", {"type": "object", "required": ["limit"], "properties": {"limit": {"type": "integer"}}},
                    rego='package sized\n'
                         'violation[{"msg": "long"}] { count(input.review.name) > input.parameters.limit }')
NAMED = template_of("Named", {"type": "object", "properties": {"pattern": {"type": "string"}}},
                    rego='package named\n'
                         'violation[{"msg": "no"}] { regex.match(input.parameters.pattern, input.review.name) }')
MISSPELT = rule("Misspelt", 'input.review.object.spec.hostPid; msg := "no"')


@pytest.fixture(scope="module")
def running(cluster, webhook_binary, tmp_path_factory):
    with Installation(cluster, webhook_binary, tmp_path_factory.mktemp("warnings")) as installation:
        installation.start()
        installation.create(template(), SIZED, NAMED, MISSPELT)
        for each in (SIZED, NAMED, MISSPELT):
            wait_until(lambda: installation.status(each).get("created"), "the template's CRD")
        yield installation


@pytest.fixture
def installed(running):
    yield running
    running.delete_constraints()


def submit(installed, document):
    def reply():
        found = installed.cluster.request("POST", collection_of(document), document)
        assert found.status != 404 and "missing ConstraintTemplate" not in found.message
        return found

    return wait_until(reply, "the constraint's API")


def test_a_workload_is_admitted_with_a_warning_and_on_the_open_lane(installed):
    installed.enforce(on_pods("strict"))
    wait_for_denial(installed, violator("strict"), "strict")
    doomed = deployment("web", {"strict": "violate"})
    reply = installed.try_create(doomed)
    assert reply.ok and len(reply.warnings) == 1 and "[strict] [Implied by deployment-pods]" in reply.warnings[0]
    assert installed.try_create(deployment("web", {"app": "web"})).warnings == []
    with service_down(installed):
        wait_for_denial(installed, pod(namespace="default"), "failed calling webhook")
        assert installed.try_create(doomed).ok


@pytest.mark.parametrize("dead, words", [
    (constraint_of("Misspelt", "misspelt", match={"kinds": PODS}), "did you mean `hostPID`"),
    (constraint_of("Named", "glob", match={"kinds": PODS}, parameters={"pattern": "*-test"}),
     "no valid regular expression"),
])
def test_a_dead_policy_gets_a_warning_and_an_error_in_its_status(installed, dead, words):
    reply = submit(installed, dead)
    assert reply.ok and words in " ".join(reply.warnings)
    wait_for_entry(installed, dead, True, words)


@pytest.mark.parametrize("ambiguous, words", [
    (constraint_of("Sized", "unsized", match={"kinds": PODS}), "is required"),
    (constraint_of("Sized", "unswitched", match={"kinds": PODS}, parameters={"limit": 60},
                   scopedEnforcementActions=[{"action": "warn", "enforcementPoints": [{"name": "*"}]}]),
     "has no effect"),
])
def test_an_ambiguous_constraint_is_refused_unless_it_is_already_stored(installed, ambiguous, words):
    reply = submit(installed, ambiguous)
    assert not reply.ok and words in reply.message
    with service_down(installed):
        wait_until(lambda: submit(installed, ambiguous).ok, "the constraint to get past the check")
    wait_for_entry(installed, ambiguous, True, words)
    assert installed.try_create(pod(namespace="default")).ok
