"""A Secret with a marker in each of its values, and rules that quote those in every way."""
import base64
import json
import re
from typing import Any

from support.documents import UNLINTED, Document, constraint_of, kinds, template_of

MARKER = "Zq7marker"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SHORT = "x9Q"  # Too short to be looked for in a text.
VALUES = {
    "password": f"{MARKER}-plain",
    "quoted": f'"{MARKER}"\\<\t>é',
    "lines": "".join(f"line {n} of {MARKER}, long enough to be folded when it is written as YAML\n" for n in range(9)),
    "config": json.dumps({"auths": {f"{MARKER}.example.com": {"password": f"{MARKER}-inner", "pin": 73917391}}}),
    "short": SHORT,
    "pin": "73917391",
}

# Each is a message, in terms of the rules below.
QUOTES = {
    "raw": "secret.data.password",
    "whole": 'sprintf("%v", [secret])',
    "review": 'sprintf("%v", [input.review])',
    "decoded": 'concat(" ", ["before", decoded.password, "after"])',
    "all-decoded": 'sprintf("%v", [decoded])',
    "string-data": 'sprintf("%q", [secret.stringData.token])',
    "encoded": "base64.encode(secret.stringData.token)",
    "encoded-in-larger": 'base64.encode(concat("", ["a", decoded.password]))',
    "hex": 'sprintf("%x %v", [decoded.password, hex.encode(decoded.password)])',
    "json": "json.marshal(decoded)",
    "json-twice": "json.marshal(json.marshal(secret))",
    "yaml": "yaml.marshal(decoded)",
    "query": "urlquery.encode_object(decoded)",
    "upper": "upper(decoded.password)",
    "part": 'split(decoded.password, "-")[0]',
    "inner": 'sprintf("%v", [json.unmarshal(decoded.config)])',
    "number": 'sprintf("%v", [to_number(decoded.pin) + 0])',
    "short": 'sprintf("short is %v", [decoded.short])',
    "annotation": f'sprintf("%v", [secret.metadata.annotations["{LAST_APPLIED}"]])',
    "from-annotation": f'json.unmarshal(secret.metadata.annotations["{LAST_APPLIED}"]).data.earlier',
    "through-a-function": "wrap(decoded.password)",
    "by-default": 'object.get(secret, ["data", "password"], "")',
    "as-format": "sprintf(decoded.password, [])",
}
OTHER_RULES = {
    "details": 'violation[{"msg": "m", "details": {"object": secret, "decoded": decoded}}] { true }',
    "details-key": 'violation[{"msg": "m", "details": {decoded.password: {decoded.short}}}] { true }',
    "no-msg": 'violation[{"message": "m", "details": decoded}] { true }',
    "msg-not-string": 'violation[{"msg": decoded}] { true }',
    "not-a-set": "violation = decoded.lines { true }",
    "printed": 'violation[{"msg": "m"}] { print(decoded, secret); trace(decoded.password) }',
    "builtin-error": 'violation[{"msg": "m"}] { p := decoded.password; to_number(p) > 0 }',
    "bad-pattern": 'violation[{"msg": "m"}] { regex.match(concat("", ["(", decoded.password]), "") }',
    "missing-key": 'violation[{"msg": "m"}] { d := decoded; d[d.password] }',
    "stopped": 'violation[{"msg": "m"}] { base64.decode(input.review.object.data.password) == "other" }',
    "old": 'violation[{"msg": sprintf("%v", [input.review.oldObject])}] { input.review.oldObject.data }',
    "keys": 'violation[{"msg": sprintf("keys: %v", [sort(object.keys(secret.data))])}] { true }',
}
PRELUDE = """package quoting
decoded := {key: base64.decode(value) | value := secret.data[key]}
wrap(text) = sprintf("<%s>", [text])
"""
FROM_REVIEW = "secret := input.review.object\n"
FROM_INVENTORY = 'secret := data.inventory.namespace[input.review.object.metadata.namespace].v1.Secret.db\n'


def encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def secret(namespace: str = "shop") -> Document:
    data = {key: encode(value) for key, value in VALUES.items()}
    applied = json.dumps({"kind": "Secret", "data": {**data, "earlier": encode(f"{MARKER}-earlier")}})
    return {"apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": "db", "namespace": namespace, "annotations": {LAST_APPLIED: applied}},
            "data": data, "stringData": {"token": f"{MARKER}-token"}}


def rules(source: str = FROM_REVIEW) -> dict[str, str]:
    quoting = {name: f'violation[{{"msg": msg}}] {{ msg := {quote} }}' for name, quote in QUOTES.items()}
    return {name: f"{PRELUDE}{source}{rule}\n{UNLINTED}" for name, rule in {**quoting, **OTHER_RULES}.items()}


def policies(source: str = FROM_REVIEW, matched: str = "Secret", prefix: str = "Q", **spec: Any) -> list[Document]:
    """A template and a constraint for each rule."""
    templates, constraints = [], []
    for name, rego in rules(source).items():
        kind = prefix + name.replace("-", "")
        templates.append(template_of(kind, rego=rego))
        constraints.append(constraint_of(kind, name, match={"kinds": kinds("", matched)}, **spec))
    return templates + constraints


def find_leaks(output: str) -> list[str]:
    """The marker in any case, in hexadecimal, or at any offset in base64; and the values that have none."""
    forms = [MARKER, MARKER.encode().hex(), "73917391", encode("73917391"), SHORT, encode(SHORT),
             *(encode("..."[:offset] + MARKER)[4 if offset else 0:-4] for offset in range(3))]
    pattern = "|".join(rf"(?i:{re.escape(form)})" if form == MARKER else
                       rf"\b{form}\b" if len(form) < 5 else re.escape(form) for form in forms)
    return [output[max(found.start() - 100, 0):found.end() + 20] for found in re.finditer(pattern, output)]
