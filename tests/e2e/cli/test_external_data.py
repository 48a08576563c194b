"""External data on the command line: see docs/reference/external-data.md."""
import json

import pytest
import yaml

from support.certificates import make_pair
from support.documents import deployment, stream, thing
from support.mutators import applying_to, asking, assign_image, mutator
from support.providers import ASKS, SEES_OUTAGES, Provider, asking_constraint, asking_template, pod_with

POLICY = (asking_template(), asking_constraint())
ANSWERS = {"scanner": {"items": [{"key": "good", "value": "good@pinned"}, {"key": "bad", "error": "is unsigned"},
                                 {"key": "good:2", "value": "good:2@pinned"}, {"key": "number", "value": 1}]}}


@pytest.fixture
def provider(tmp_path):
    with Provider(tmp_path) as started:
        yield started


@pytest.fixture
def answered(portcullis, write):
    def run(command, *documents, answers=ANSWERS, options=()):
        return portcullis(command, "--filename=-", "--provider-answers", write("answers.yaml", yaml.safe_dump(answers)),
                          *options, stdin=stream(*documents))

    return run


@pytest.mark.parametrize("command", ["test", "explain", "audit"])
def test_answers_come_from_a_file_and_a_missing_one_is_an_error(answered, provider, command):
    policy = (*POLICY, provider.resource())
    assert answered(command, *policy, pod_with("good")).returncode == 0
    done = answered(command, *policy, pod_with("good", "bad"))
    assert done.returncode == 1 and "bad: is unsigned" in done.stdout
    done = answered(command, *policy, pod_with("good", "other"))
    assert done.returncode == 2 and 'asked for "other": there is no answer' in done.stdout + done.stderr
    assert provider.connections == 0


def test_with_no_file_nothing_is_called_or_passed(portcullis, provider):
    done = portcullis("test", stdin=stream(*POLICY, provider.resource(), pod_with("good")))
    assert (done.returncode, provider.connections) == (2, 0) and "--call-providers" in done.stderr


def test_an_outage_is_an_error_unless_the_template_looks_for_it(answered):
    down = {"scanner": {"systemError": "it is down"}}
    done = answered("test", *POLICY, pod_with("good"), answers=down)
    assert done.returncode == 2 and "it is down" in done.stderr
    done = answered("test", asking_template(rego=SEES_OUTAGES), asking_constraint(), pod_with("good"), answers=down)
    assert done.returncode == 1 and "outage 200: it is down" in done.stdout


def test_an_answer_may_lead_to_another_question(answered):
    rego = ASKS + """violation[{"msg": concat(" ", second.errors[_])}] {
      second := external_data({"provider": "other", "keys": [answer.responses[_][1]]})
    }"""
    answers = {**ANSWERS, "other": {"items": [{"key": "good@pinned", "error": "is revoked"}]}}
    done = answered("test", asking_template(rego=rego), asking_constraint(), pod_with("good"), answers=answers)
    assert done.returncode == 1 and "good@pinned is revoked" in done.stdout


@pytest.mark.parametrize("answers, words", [
    ([], "a mapping"), ({"scanner": []}, "`items`"), ({"scanner": {"item": []}}, "`items`"),
    ({"scanner": {"items": [{"key": 1}]}}, "a `key`"),
    ({"scanner": {"items": [{"key": "a", "eror": "b"}]}}, "`error`")])
def test_a_bad_file_of_answers_is_refused_with_its_place(answered, answers, words):
    done = answered("test", *POLICY, pod_with("good"), answers=answers or ["a"])
    assert done.returncode == 2 and "answers.yaml:" in done.stderr and words in done.stderr, done.stderr


def test_a_file_of_answers_may_lie_among_the_policies(portcullis, write):
    answers = write("p/scanner-answers.yaml", yaml.safe_dump(ANSWERS))
    write("p/all.yaml", stream(*POLICY, pod_with("bad")))
    assert portcullis("test", answers.parent, "--provider-answers", answers).returncode == 1


@pytest.mark.parametrize("spec, words", [
    ({"url": "http://127.0.0.1/"}, "only HTTPS"), ({"url": "https:///a"}, "no host"), ({"url": None}, "spec.url"),
    ({"caBundle": None}, "spec.caBundle"), ({"caBundle": "-----BEGIN CERTIFICATE-----"}, "base64"),
    ({"caBundle": "YWJj"}, "certificates in PEM"), ({"timeout": -1}, "not negative"), ({"timeout": "3s"}, "seconds"),
    ({"timeoutSeconds": 1}, "timeoutSeconds")])
def test_an_invalid_provider_is_refused(answered, provider, spec, words):
    done = answered("test", *POLICY, provider.resource(**spec), pod_with("good"))
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize("image, source, wanted", [
    ("good", {}, "good@pinned"), ("bad", {}, None), ("number", {}, None), ("bad", {"failurePolicy": "Ignore"}, "bad"),
    ("bad", {"failurePolicy": "UseDefault", "default": "safe"}, "safe"), ("other", {"failurePolicy": "Ignore"}, None)])
def test_a_mutator_writes_the_answer_or_follows_its_failure_policy(answered, image, source, wanted):
    done = answered("mutate", asking("pin", "scanner", **source), pod_with(image, "good"))
    assert done.returncode == (0 if wanted else 2), done.stderr
    if wanted:
        assert [each["image"] for each in yaml.safe_load(done.stdout)["spec"]["containers"]] == [wanted, "good@pinned"]


def test_a_mutator_asks_about_what_the_others_wrote_and_about_the_user(answered):
    by_user = mutator("AssignMetadata", "team", "metadata.labels.team",
                      {"assign": {"externalData": {"provider": "teams", "dataSource": "Username"}}})
    documents = (asking("pin", "scanner"), assign_image("tag", assignTag=":2"), by_user, pod_with("good"))
    answers = {**ANSWERS, "teams": {"items": [{"key": "author", "value": "web"}]}}
    stored = yaml.safe_load(answered("mutate", *documents, answers=answers, options=["--as", "author"]).stdout)
    assert (stored["spec"]["containers"][0]["image"], stored["metadata"]["labels"]) == ("good:2@pinned",
                                                                                        {"team": "web"})
    assert "--as" in answered("mutate", *documents, answers=answers).stderr


def test_a_workloads_pod_is_mutated_by_one_answer_and_reviewed_by_the_next(answered):
    answers = {"mirror": {"items": [{"key": "nginx", "value": "bad"}]}, **ANSWERS}
    for command in ("test", "audit"):
        done = answered(command, *POLICY, asking("mirror", "mirror"), deployment(), answers=answers)
        assert done.returncode == 1 and "[Implied by deployment-pods] bad: is unsigned" in done.stdout


def test_a_secrets_value_is_in_no_error(answered):
    secret = thing("v1", "Secret", data={"key": "c2VjcmV0LXZhbHVl"})
    rule = asking_template(rego=ASKS.replace("container.image | container := input.review.object.spec.containers[_]",
                                             "input.review.object.data.key"))
    unwrap = asking("a", "scanner", "data.key")
    unwrap["spec"]["applyTo"] = applying_to("v1", "Secret")
    for done in (answered("test", rule, asking_constraint(kinds=[]), secret), answered("mutate", unwrap, secret)):
        assert done.returncode == 2 and "[hidden]" in done.stderr and "c2VjcmV0" not in done.stderr


def test_a_suite_has_answers_for_a_test_and_for_a_case(portcullis, write):
    write("policy.yaml", stream(*POLICY))
    write("answers.yaml", yaml.safe_dump(ANSWERS))
    write("revoked.yaml", yaml.safe_dump({"scanner": {"items": [{"key": "good", "error": "is revoked"}]}}))
    write("good.yaml", stream(pod_with("good")))
    write("other.yaml", stream(pod_with("other")))

    def verify(**case):
        return portcullis("verify", write("suite.yaml", yaml.safe_dump({
            "apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{
                "name": "t", "template": "policy.yaml", "constraint": "policy.yaml", "providerAnswers": "answers.yaml",
                "cases": [{"name": "c", "assertions": [{"violations": "no"}], **case}]}]}))).returncode

    assert (verify(object="good.yaml"), verify(object="good.yaml", providerAnswers="revoked.yaml"),
            verify(object="other.yaml")) == (0, 1, 2)


def test_providers_are_called_for_what_no_file_answers(answered, provider):
    done = answered("test", *POLICY, provider.resource(), pod_with("good", "bad-2"), options=["--call-providers"])
    assert (done.returncode, provider.calls) == (1, [["bad-2"]])


def test_a_client_certificate_is_offered(portcullis, tmp_path):
    authority = make_pair(tmp_path / "clients", "clients")
    own = make_pair(tmp_path / "own", "own", authority, "clientAuth")
    with Provider(tmp_path, client_authority=authority.with_suffix(".crt").read_text()) as provider:
        documents = stream(*POLICY, provider.resource(), pod_with("good"))
        assert portcullis("test", "--call-providers", stdin=documents).returncode == 2
        assert portcullis("test", "--call-providers", f"--provider-client-cert={own}.crt",
                          f"--provider-client-key={own}.key", stdin=documents).returncode == 0


def many_pods(count, images):
    return [pod_with(f"{'bad' if number % images == 7 else 'good'}-{number % images}", name=f"p{number}")
            for number in range(count)]


@pytest.mark.parametrize("command", ["audit", "test", "mutate"])
def test_10000_pods_with_50_images_ask_for_each_once(portcullis, write, provider, command):
    policies = (asking("pin", "scanner", failurePolicy="Ignore"),) if command == "mutate" else POLICY
    path = write("all.json", "\n".join(map(json.dumps, [*policies, provider.resource(), *many_pods(10000, 50)])))
    done = portcullis(command, "-f", path, "--call-providers", *(["-o", "csv"] if command == "audit" else []))
    assert done.stdout.count("good-0@pinned" if command == "mutate" else "bad-7: is unsigned") == 200, done.stderr
    assert len(provider.keys()) == len(set(provider.keys())) == 50
    assert command == "test" or len(provider.calls) <= 4


def test_an_audit_gives_up_on_a_provider_that_keeps_failing(portcullis, write, provider):
    provider.answer = lambda keys: b"<html>"
    path = write("all.json", "\n".join(map(json.dumps, [*POLICY, provider.resource(), *many_pods(5000, 5000)])))
    done = portcullis("audit", "-f", path, "--call-providers")
    assert done.returncode == 2 and "it is not JSON" in done.stdout + done.stderr
    assert len(provider.keys()) <= 1500 and max(map(len, provider.calls)) == 100
