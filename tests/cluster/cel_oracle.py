"""Asks a real API server whether expressions give what Portcullis says that they do.

The expressions are the variables of one ValidatingAdmissionPolicy, and the object under review picks those to check.
The policy is written straight to etcd. That way the server takes expressions that do not compile, and says why when
they are used, and it takes the list functions that it would refuse in a new policy.
"""
import json
import re
from typing import Any, NamedTuple

from control_plane import Cluster, Reply
from support.documents import Document, custom_resource_definition
from support.webhook import wait_until

GROUP = "cel.example.com"
COST_LIMIT = 1_000_000
OVERSPENT = "running out of cost budget"  # What one that is priced at over ten times the limit gives.
CANCELLED = "operation cancelled: actual cost limit exceeded"

STRING = r'b?"(?:[^"\\]|\\.)*"'
TOKEN = re.compile(rf"optional\.none\(\)|optional\.of\(|[\w.]+\((?:{STRING})?\)|{STRING}|[-+\w.]+|[^\s,:]")


class Answer(NamedTuple):
    kind: str  # "value", "error" or "refusal", which is at compile time.
    text: str
    cost: int = 0


def is_exactly(term: str, tokens: list[str]) -> str:
    """CEL that tests `term` against the literal that the tokens start with, and takes those. == alone is too lax."""
    token = tokens.pop(0)
    if token == "optional.of(":
        test = f"{term}.hasValue() && {is_exactly(f'dyn({term}.value())', tokens)}"
        tokens.pop(0)
        return test
    if token in "[{":
        tests: list[str] = []
        while tokens[0] not in "]}":
            key = tokens[0] if token == "{" else str(len(tests))
            if token == "{":
                is_exactly("", tokens)
            test = is_exactly(f"dyn({term}[{key}])", tokens)
            tests.append(test if re.match(r'["\d-]|true|false', key) else "true")  # No other key can be looked up.
        tokens.pop(0)
        return " && ".join([f"type({term}) == {'map' if token == '{' else 'list'}", f"size({term}) == {len(tests)}",
                            *tests])
    if re.match(r"double\(|timestamp\(|-?0\.0$", token):
        return f"type({term}) == type({token}) && string({term}) == string({token})"
    return f"type({term}) == type({token}) && {term} == {token}"


def padding(cost: int) -> Document:
    """Strings with which PADDED costs that much more than with empty ones: a tenth of each length, rounded up."""
    def text(letter: str, price: int) -> str:
        return letter * max(0, 10 * price - 5)
    return {"long": text("a", cost // 1000), "sought": text("b", 1000), "rest": text("a", cost % 1000)}


PADDED = "!object.pad.long.contains(object.pad.sought) && !object.pad.rest.startsWith('b') && [{}].size() > 0"


class Oracle:
    def __init__(self, cluster: Cluster, fields: Document) -> None:
        self.cluster = cluster
        self.object = {"apiVersion": f"{GROUP}/v1", "kind": "Sample", "metadata": {"name": "sample"},
                       "pad": padding(0), **fields}
        self.generation = 0
        definition = custom_resource_definition(GROUP, "Sample", "samples")
        cluster.apply([definition, {
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
            "metadata": {"name": "oracle"}, "spec": {"policyName": "oracle", "validationActions": ["Deny"]}}])

    def review(self) -> Document:
        """The AdmissionReview that the server's expressions see, as far as the generator's look."""
        return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": "CREATE", "name": "sample", "object": self.object,
            "kind": {"group": GROUP, "version": "v1", "kind": "Sample"}}}

    def create(self, picks: list[int], **fields: Any) -> Reply:
        return self.cluster.request("POST", f"/apis/{GROUP}/v1/namespaces/default/samples?dryRun=All",
                                    {**self.object, "picks": {f"p{pick}": True for pick in picks}, **fields})

    def install(self, expressions: list[str], tests: list[str]) -> None:
        self.generation += 1
        marker = f"generation {self.generation}."
        validations = [{"expression": f"!has(object.picks.p{index}) || {test}", "message": f"<{index}> something else",
                        "messageExpression": f"!has(object.picks.p{index}) ? '' : "
                                             f"'<{index}> %s'.format([[variables.v{index}]])"}
                       for index, test in enumerate(tests)]
        self.cluster.store("validatingadmissionpolicies/oracle", {
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicy",
            "metadata": {"name": "oracle", "uid": "oracle", "generation": self.generation}, "spec": {
                "matchConstraints": {"resourceRules": [
                    {"apiGroups": [GROUP], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["*"]}]},
                "variables": [{"name": f"v{index}", "expression": each} for index, each in enumerate(expressions)],
                "validations": [{"expression": "!has(object.ready)", "message": marker}, *validations]}})
        wait_until(lambda: marker in self.create([], ready=True).message, "the policy")

    @staticmethod
    def answer_in(reply: Reply) -> tuple[int, Answer]:
        failed = re.search(r'composited variable "v(\d+)" fails to (evaluate|compile): (.*)', reply.message, re.S)
        if failed:
            cause = re.sub(r"^compilation failed: ERROR: <input>:-?\d+:\d+: (.*)(?s:.*)", r"\1", failed[3])
            return int(failed[1]), Answer("error" if failed[2] == "evaluate" else "refusal", cause)
        other = re.search(r"denied request: (?:<|expression '!has\(object.picks.p)(\d+)\W(.*)", reply.message, re.S)
        assert other, reply.message
        return int(other[1]), Answer("value", other[2][-300:])

    def answers(self, expressions: list[str], ours: list[Answer]) -> list[Answer]:
        """The server's answer to each. Where that is our value, it is our answer itself."""
        self.install(expressions, [is_exactly(f"dyn(variables.v{index})", TOKEN.findall(answer.text))
                                   if answer.kind == "value" else f"[variables.v{index}].size() == 0"
                                   for index, answer in enumerate(ours)])
        theirs = list(ours)
        values = [index for index, answer in enumerate(ours) if answer.kind == "value"]
        requests = [values, *([index] for index, answer in enumerate(ours) if answer.kind != "value")]
        for picks in requests:
            while picks and not (reply := self.create(picks)).ok:
                if OVERSPENT not in reply.message:
                    index, theirs[index] = self.answer_in(reply)
                    picks.remove(index)
                elif len(picks) > 1:
                    requests += [[index] for index in picks]
                    break
                else:
                    theirs[picks.pop()] = Answer("error", CANCELLED)
        return theirs

    def wrong_costs(self, padded: list[str], costs: list[int]) -> list[str]:
        """Each expression must fit the limit when it is padded up to that, and not with one more."""
        self.install(padded, [f"variables.v{index}" for index in range(len(padded))])
        wrong = []
        for index, cost in enumerate(costs):
            for extra, complaint in ((0, "more"), (1, "less")):
                reply = self.create([index], pad=padding(COST_LIMIT - cost + extra))
                if (CANCELLED in reply.message) != bool(extra):
                    wrong.append(f"it costs {complaint} than {cost}: {json.dumps(padded[index], ensure_ascii=False)}")
        return wrong
