"""Which requests a Kyverno policy concerns, what it does about them, and its exceptions."""
import pytest
from support.kyverno_policies import (deny, findings_of, kinds, namespace, pod, policy, request, results_of, rule,
                                      stream,
                                      validating, workload)

NEVER = {"message": "no", "deny": {}}
NO_PID = {"pattern": {"spec": {"=(hostPID)": False}}}
BAD = pod(hostPID=True)
LABELLED = pod(labels={"app": "web"}, annotations={"team/owner": "us"})
SHOP = namespace("shop", tier="gold")
BINDING = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
           "metadata": {"name": "b", "namespace": "shop"},
           "roleRef": {"kind": "Role", "name": "editor"}, "subjects": [{"kind": "Group", "name": "staff"}]}
EXEC = request("CONNECT", {"apiVersion": "v1", "kind": "PodExecOptions"}, name="web", namespace="shop",
               subResource="exec",
               resource={"group": "", "version": "v1", "resource": "pods"})
STATUS = request("UPDATE", BAD, pod(), subResource="status",
                 resource={"group": "", "version": "v1", "resource": "pods"})


def actions(portcullis, *documents):
    return [action for action, _ in findings_of(portcullis, *documents)]


def pods_of(**user):
    return {"any": [{"resources": {"kinds": ["Pod"]}, **user}]}


@pytest.mark.parametrize("match, subject, matches", [
    (kinds("v1/Pod"), None, True), (kinds("*/v1/P?d"), None, True), (kinds("apps/v1/Pod"), None, False),
    (kinds("v2/Pod"), None, False),
    (kinds("Pod", names=["w*"]), None, True), (kinds("Pod", name="db"), None, False),
    (kinds("Pod", namespaces=["s?op"]), None, True), (kinds("Pod", namespaces=["kube-*"]), None, False),
    (kinds("Pod", annotations={"team/*": "u*"}), None, True),
    (kinds("Pod", annotations={"team/*": "them"}), None, False),
    (kinds("Pod", selector={"matchLabels": {"app": "w*"}}), None, True),
    (kinds("Pod", selector={"matchLabels": {"app": "db"}}), None, False),
    (kinds("Pod", namespaceSelector={"matchLabels": {"tier": "gold"}}), None, True),
    (kinds("Pod", namespaceSelector={"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}), None, False),
    (kinds("Pod", operations=["UPDATE"]), None, False), (kinds("Pod"), request("DELETE", old=LABELLED), True),
    (kinds("Pod/exec", names=["web"]), EXEC, True), (kinds("Pod"), EXEC, False), (kinds("Pod/exec"), None, False),
    (kinds("Pod"), STATUS, False), (kinds("Pod.status"), STATUS, True),
    (pods_of(subjects=[{"kind": "User", "name": "a*"}]), None, True),
    (pods_of(subjects=[{"kind": "Group", "name": "alice"}]), None, False),
    (pods_of(subjects=[{"kind": "ServiceAccount", "namespace": "ci", "name": "*"}]),
     request("CREATE", BAD, user="system:serviceaccount:ci:x"), True),
    (pods_of(roles=["shop:editor"]), None, True), (pods_of(clusterRoles=["editor"]), None, False),
    ({"all": [{"resources": {"kinds": ["Pod"]}}, {"resources": {"names": ["db"]}}]}, None, False),
    ({"resources": {"kinds": ["Pod"]}}, None, True),
])
def test_a_filter_matches_and_excludes(portcullis, match, subject, matches):
    others = subject or request("CREATE", LABELLED, groups=["staff"]), SHOP, BINDING
    everything = kinds("Pod", "Pod/*")
    policies = [policy(rule({**NEVER, "message": "matched", "allowExistingViolations": False}, match=match), name="a"),
                policy(rule({**NEVER, "message": "kept", "allowExistingViolations": False}, match=everything,
                            exclude=match), name="b")]
    assert findings_of(portcullis, *policies, *others) == [("deny", "matched" if matches else "kept")]


def test_a_namespace_that_is_needed_and_missing_is_an_error(portcullis):
    only = policy(rule(NEVER, match=kinds("Pod", namespaceSelector={"matchLabels": {"tier": "gold"}})))
    for options in ((), ("--as-written",)):
        done = portcullis("test", "-f", "-", *options, stdin=stream(only, pod()))
        assert done.returncode == 2 and 'needs the Namespace "shop"' in done.stderr


def test_a_policy_sees_only_its_namespace(portcullis):
    only = policy(rule(NEVER, match=kinds("Pod", "Namespace")), namespace="shop")
    twin = policy(rule({**NEVER, "message": "twin"}), namespace="other")
    assert findings_of(portcullis, only, twin, pod(), pod(namespace="third"), SHOP) == [("deny", "no")]


def test_autogen(portcullis, write):
    policies = [policy(rule(NO_PID)),
                policy(rule(deny("{{request.object.spec.hostPID}}", "Equals", True)), name="text"),
                policy(rule({"cel": {"expressions": [{"expression": "!object.spec.hostPID"}]}}), name="cel"),
                policy(rule(NO_PID), name="jobs",
                       annotations={"pod-policies.kyverno.io/autogen-controllers": "CronJob"}),
                policy(rule(NO_PID), rule(NO_PID, "named", kinds("Service", names=["a"])), name="off")]
    resources = [workload(kind, pod(kind.lower(), hostPID=True)) for kind in ("Deployment", "CronJob")]
    found = results_of(portcullis, write, policies, resources)
    both = [("autogen-r", "deployment"), ("autogen-cronjob-r", "cronjob")]
    assert set(found) == {(name, *form) for name in ("p", "text", "cel") for form in both} | {("jobs", *both[1])}
    assert {result for result, _ in found.values()} == {"fail"}
    assert found["p", *both[1]][1].endswith("failed at path /spec/jobTemplate/spec/template/spec/hostPID/")


def test_without_autogen_a_manifests_pods_are_still_reviewed(portcullis):
    only = policy(rule(NO_PID), annotations={"pod-policies.kyverno.io/autogen-controllers": "none"})
    assert actions(portcullis, only, workload("Deployment", BAD)) == ["deny"]
    assert actions(portcullis, policy(rule(NO_PID)), workload("Deployment", BAD)) == ["deny"]


GOLD = {"matchLabels": {"tier": "gold"}}


@pytest.mark.parametrize("spec, validate, action", [
    ({"validationFailureAction": None}, {}, "dryrun"), ({"validationFailureAction": "enforce"}, {}, "deny"),
    ({}, {"failureAction": "Audit"}, "dryrun"), ({"emitWarning": True}, {"failureAction": "Audit"}, "warn"),
    ({"validationFailureActionOverrides": [{"action": "Audit", "namespaces": ["s*"]}]}, {}, "dryrun"),
    ({"validationFailureActionOverrides": [{"action": "Audit", "namespaces": ["other"]}]}, {}, "deny"),
    ({}, {"failureAction": "Audit", "failureActionOverrides": [{"action": "Enforce", "namespaceSelector": GOLD}]},
     "deny"),
    ({}, {"failureAction": "Audit", "failureActionOverrides": [{"action": "Enforce", "namespaces": ["other"],
                                                                "namespaceSelector": GOLD}]}, "dryrun"),
    ({}, {"failureActionOverrides": [{"action": "Audit", "namespaces": ["other"], "namespaceSelector": GOLD}]},
     "dryrun"),
])
def test_actions(portcullis, spec, validate, action):
    assert actions(portcullis, policy(rule({**NO_PID, **validate}), **spec), BAD, SHOP) == [action]


@pytest.mark.parametrize("only, old, denies", [
    (policy(rule(NO_PID)), BAD, False), (policy(rule(NO_PID)), pod(), True),
    (policy(rule({**NO_PID, "allowExistingViolations": False})), BAD, True),
    (policy(rule(NO_PID), allowExistingViolations=False), BAD, True),
    (policy(rule({**NO_PID, "allowExistingViolations": True}), allowExistingViolations=False), BAD, False),
    (policy(rule(NO_PID, match=kinds("Pod", operations=["UPDATE"]))), BAD, True),
    (policy(rule(NO_PID, match=pods_of(subjects=[{"kind": "User", "name": "alice"}]))), BAD, True),
    (policy(rule({"podSecurity": {"level": "baseline", "version": "latest"}})), BAD, False),
    (policy(rule({"cel": {"expressions": [{"expression": "false"}]}})), BAD, True),
])
def test_existing_violations(portcullis, only, old, denies):
    assert actions(portcullis, only, request("UPDATE", pod(hostPID=True, labels={"a": "b"}), old)) == ["deny"] * denies


def test_only_the_first_rule_that_applies(portcullis):
    rules = [rule(NEVER, "other", kinds("Service")), rule({**NEVER, "message": "first"}, "a"), rule(NEVER, "b")]
    assert findings_of(portcullis, policy(*rules, applyRules="One"), pod()) == [("deny", "first")]


def test_match_conditions(portcullis):
    conditions = [{"name": "n", "expression": "object.metadata.name == 'db'"}]
    only = policy(rule(NEVER), webhookConfiguration={"matchConditions": conditions})
    assert actions(portcullis, only, pod(), pod("db")) == ["deny"]


def test_background_decides_what_is_audited(portcullis):
    policies = [policy(rule({**NEVER, "message": "scanned"}), name="a", admission=False),
                policy(rule({**NEVER, "message": "not scanned"}), name="b", background=False)]
    done = portcullis("audit", "-f", "-", stdin=stream(*policies, pod()))
    assert "scanned" in done.stdout and "not scanned" not in done.stdout


def exception(rules=("r",), match=None, **spec):
    return {"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "e", "namespace": "policy"},
            "spec": {"exceptions": [{"policyName": "p", "ruleNames": list(rules)}],
                     "match": match or kinds("Pod", "Deployment", names=["web"]), **spec}}


def test_an_exception_covers_what_it_names(portcullis, write):
    resources = [BAD, pod("db", hostPID=True), workload("Deployment", BAD)]
    found = results_of(portcullis, write, [policy(rule(NO_PID), rule(NO_PID, "other")), exception()], resources)
    assert found.pop(("p", "r", "web")) == ("skip", "rule is skipped due to policy exceptionspolicy/e")
    assert len(found) == 5 and {result for result, _ in found.values()} == {"fail"}


@pytest.mark.parametrize("more, covers", [
    ({"conditions": {"all": [{"key": "{{request.object.spec.hostPID}}", "operator": "Equals", "value": True}]}}, True),
    ({"conditions": {"all": [{"key": "{{request.object.absent}}", "operator": "NotEquals", "value": True}]}}, False),
    ({"match": kinds("Pod", operations=["UPDATE"])}, False),
    ({"match": pods_of(subjects=[{"kind": "User", "name": "bob"}])}, False),
    ({"podSecurity": [{"controlName": "Host Namespaces"}]}, True),
    ({"podSecurity": [{"controlName": "Sysctls"}]}, False),
])
def test_an_exceptions_conditions(portcullis, more, covers):
    only = policy(rule({"podSecurity": {"level": "baseline", "version": "latest"}}))
    assert actions(portcullis, only, exception(**more), request("CREATE", BAD)) == ["deny"] * (not covers)


NOT_PID = "!object.spec.?hostPID.orValue(false)"


@pytest.mark.parametrize("only, subject, expected", [
    (validating("true", NOT_PID, "false"), BAD, [("deny", "CEL expression validation failed at index 1")]),
    (validating(NOT_PID, validationActions=["Audit", "Warn"]), workload("CronJob", BAD),
     [("warn", "CEL expression validation failed at index 0")]),
    (validating("object.metadata.namespace == 'shop'"), workload("Deployment", BAD), []),
    (validating("object.spec.absent == 1", failurePolicy="Ignore"), BAD, [("deny", "error: no such key: absent")]),
    (validating("false", matchConditions=[{"name": "n", "expression": "object.absent == 1"}], failurePolicy="Ignore"),
     BAD, []),
    (validating(validations=[{"expression": "false", "messageExpression": "variables.it"}],
                variables=[{"name": "it", "expression": "'a' + 'b'"}]),
     BAD, [("deny", "ab")]),
    ({**validating("false"), "kind": "NamespacedValidatingPolicy", "metadata": {"name": "v", "namespace": "other"}},
     BAD, []),
])
def test_a_validating_policy(portcullis, only, subject, expected):
    assert findings_of(portcullis, only, subject) == expected


@pytest.mark.parametrize("spec, covers", [
    ({}, True), ({"expiresAt": "2999-01-01T00:00:00Z"}, True), ({"expiresAt": "2001-01-01T00:00:00Z"}, False),
    ({"images": ["nginx:1.27"]}, True), ({"images": ["other"]}, False),
    ({"matchConditions": [{"name": "n", "expression": "object.metadata.name == 'db'"}]}, False),
    ({"matchConditions": [{"name": "n", "expression": "object.absent == 1"}]}, False),
    ({"policyRefs": [{"name": "v", "kind": "MutatingPolicy"}]}, False),
])
def test_a_validating_policys_exception(portcullis, spec, covers):
    excepting = {"apiVersion": "policies.kyverno.io/v1", "kind": "PolicyException",
                 "metadata": {"name": "e", "namespace": "a"},
                 "spec": {"policyRefs": [{"name": "v", "kind": "ValidatingPolicy"}], **spec}}
    only = validating("object.spec.containers.all(c, c.image in exceptions.allowedImages)")
    assert actions(portcullis, only, excepting, pod()) == ["deny"] * (not covers)
    if "expiresAt" in spec:
        assert not findings_of(portcullis, only, excepting, pod(), options=("--now", "2000-01-01T00:00:00Z"))


def beside_a_good_rule(**bad):
    return policy(rule(NO_PID, "good"), {**rule(NEVER), **bad})


def with_entry(**entry):
    return beside_a_good_rule(context=[{"name": "it", **entry}])


@pytest.mark.parametrize("document, error", [
    (beside_a_good_rule(mutate={"patchesJson6902": "[]"}), "`mutate` is not supported"),
    (beside_a_good_rule(generate={"kind": "Secret"}), "`generate` is not supported"),
    (beside_a_good_rule(verifyImages=[{"image": "*"}]), "`verifyImages` is not supported"),
    (beside_a_good_rule(validate={"assert": {"object": {"a": 1}}}), "`assert` is not supported"),
    (beside_a_good_rule(validate={"cel": {"paramKind": {"kind": "A"}}}), "`paramKind` is not supported"),
    (beside_a_good_rule(validate=deny("{{random('a')}}", "Equals", 1)), "random"),
    (with_entry(imageRegistry={"reference": "a"}), "`imageRegistry` is not supported"),
    (with_entry(apiCall={"service": {"url": "https://a"}}), "`service` is not supported"),
    (with_entry(apiCall={"urlPath": "/api/v1/pods", "method": "POST"}), "POST is not supported"),
    (validating("true", evaluation={"mode": "JSON"}), 'the mode "JSON" is not supported'),
    (validating("resource.List('v1', 'pods', '') != null"), "does not support"),
    ({**validating("true"), "kind": "MutatingPolicy"}, 'MutatingPolicy "v" is refused'),
    ({**policy(rule(NEVER)), "apiVersion": "kyverno.io/v3"}, "did you mean kyverno.io/v1?"),
    ({**policy(rule(NEVER)), "apiVersion": "kyvrno.io/v1"}, "did you mean kyverno.io/v1?"),
    ({**policy(rule(NEVER)), "kind": "ClusterPolcy"}, "did you mean ClusterPolicy in kyverno.io/v1?"),
    (beside_a_good_rule(validate={"patern": {}}), 'did you mean "pattern"?'),
    (beside_a_good_rule(validate={"deny": {}, **NO_PID}), "needs exactly one of"),
    (beside_a_good_rule(validate={"deny": {"all": []}}), "deny.all"),
    (beside_a_good_rule(validate=deny("a", "Equels", 1)), 'did you mean "Equals"?'),
    (beside_a_good_rule(validate=deny("{{request.operation}}", "Equals", "Create")), "CREATE"),
    (beside_a_good_rule(validate=deny("{{element.a}}", "Equals", 1)), 'there is no variable "element"'),
    (beside_a_good_rule(validate=deny("{{request.[}}", "Equals", 1)), "invalid-jmespath"),
    (beside_a_good_rule(validate={"pattern": {"+(a)": 1}}), "+("),
    (beside_a_good_rule(match=kinds("Pod", names=["{{a}}"])), "variables cannot be used here"),
    (beside_a_good_rule(match={"any": [{"resources": {"names": ["a"]}}]}), "must have resources.kinds"),
    (beside_a_good_rule(match={**kinds("Pod"), "resources": {"kinds": ["Job"]}}), "just one of"),
    (beside_a_good_rule(validate=deny("{{" * 9 + "request" + "}}" * 9, "Equals", 1)), "nested more than 8 deep"),
    (beside_a_good_rule(name="good"), "another rule has this name"),
    (policy(rule(NEVER), admission=False, background=False), "would never run"),
    (policy(rule(NEVER), validationFailureAction="Deny"), "Enforce"),
])
def test_a_policy_is_refused_as_a_whole(portcullis, document, error):
    done = portcullis("test", "-f", "-", stdin=stream(document, BAD))
    assert (done.returncode, done.stdout) == (2, "") and error in done.stderr and "<stdin>:1" in done.stderr


def test_what_kyverno_leaves_in_a_stored_policy_changes_nothing(portcullis):
    stored = rule(NO_PID, match={**kinds("Pod"), "resources": {}}, exclude={"resources": {}}, mutate={},
                  generate={"clone": {}})
    assert actions(portcullis, {**policy(stored), "status": {"ready": True}}, BAD) == ["deny"]
