"""A template's schema must mean the same in a file as it does to a real API server."""
import json

import pytest
import yaml
from support.webhook import wait_until

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

SCHEMAS = yaml.safe_load("""
- {type: object}
- {description: untyped}
- {type: "null"}
- {type: string, $ref: other}
- {type: string, pattern: "(a"}
- {type: string, default: 1}
- {type: string, format: unheard-of}
- {type: string, properties: {a: {type: string}}}
- {type: string, maxLength: 1.5}
- {type: object, default: {a: 1}}
- {type: object, required: [undeclared]}
- {type: object, additionalProperties: false}
- {type: object, additionalProperties: true, properties: {a: {type: string}}}
- {type: object, additionalProperties: false, properties: {a: {type: string}}}
- {type: object, additionalProperties: {type: string}, properties: {a: {type: string}}}
- {type: object, x-kubernetes-preserve-unknown-fields: false}
- {type: object, x-kubernetes-map-type: atomic}
- {type: object, x-kubernetes-map-type: loose}
- {type: string, x-kubernetes-map-type: atomic}
- {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
- {type: string, x-kubernetes-embedded-resource: true}
- {type: array, items: [{type: string}]}
- {type: array, items: {type: string}, uniqueItems: true}
- {type: array, items: {type: string}, x-kubernetes-list-type: set}
- {type: array, items: {type: string}, x-kubernetes-list-type: bag}
- {type: array, items: {type: object}, x-kubernetes-list-type: map}
- {type: string, x-kubernetes-list-type: set}
- {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
- {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {pattern: a}]}
- {x-kubernetes-int-or-string: true, x-kubernetes-preserve-unknown-fields: true}
- {type: string, anyOf: [{type: string}]}
- {type: string, oneOf: [{description: text}]}
- {type: string, allOf: [{default: a}]}
- {type: string, not: {nullable: true}}
- {type: object, properties: {a: {type: string}}, anyOf: [{required: [a]}, {properties: {a: {minLength: 1}}}]}
""")

VALUES = yaml.safe_load("""
- [{type: integer}, [1, 1.0, 1.5, "1", 9007199254740993, 1.0e+30]]
- [{type: number, minimum: 1, maximum: 2, exclusiveMaximum: true}, [0.5, 1, 1.5, 2]]
- [{type: number, multipleOf: 0.1}, [0.3, 0.35]]
- [{type: string, minLength: 2, maxLength: 2}, [é, éé, abc]]
- [{type: string, nullable: true, enum: [a]}, [a, b, null]]
- [{type: string, pattern: b}, [abc, ac]]
- [{type: string, format: ipv4}, [10.0.0.1, 10.0.0, "::1"]]
- [{type: string, format: ipv6}, ["::1", 10.0.0.1]]
- [{type: string, format: cidr}, [10.0.0.0/8, 10.0.0.0/33, 10.0.0.0, "fd00::/64"]]
- [{type: string, format: date}, ["2026-01-31", "2026-13-01"]]
- [{type: string, format: date-time}, ["2026-01-31T10:00:00.5+01:00", "2026-01-31"]]
- [{type: string, format: uuid}, [8a9a021e-a648-47dd-8683-9eb905b6e6e3, 8a9a021e]]
- [{x-kubernetes-int-or-string: true}, [1, a, 1.5, true]]
- [{x-kubernetes-preserve-unknown-fields: true}, [1, {a: {b: 1}}, [{a: 1}]]]
- [{type: object}, [{}, {a: 1}]]
- [{type: object, additionalProperties: false}, [{}, {a: 1}]]
- [{type: object, additionalProperties: true}, [{a: 1}, {a: {b: 1}}, {a: [{b: 1}]}]]
- [{type: object, additionalProperties: true, x-kubernetes-preserve-unknown-fields: true}, [{a: 1}, {a: {b: 1}}]]
- [{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}}, [{b: 1}, {a: {b: 1}}]]
- [{type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}, [[{a: 1}]]]
- [{type: array, items: {type: string}, maxItems: 1}, [[a], [a, b], [null]]]
- [{type: integer, oneOf: [{maximum: 5}, {minimum: 5}], not: {enum: [0]}}, [0, 4, 5]]
""")


def holding(properties):
    return {"type": "object", "properties": properties}


def crd(properties):
    schema = holding({"spec": holding({"parameters": holding(properties)})})
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "probes.schemas.example.com"},
            "spec": {"group": "schemas.example.com", "scope": "Cluster", "names": {"kind": "Probe", "plural": "probes"},
                     "versions": [{"name": "v1", "served": True, "storage": True,
                                   "schema": {"openAPIV3Schema": schema}}]}}


@pytest.fixture
def loads(portcullis):
    def run(schema, parameters):
        documents = [
            {"apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "probe"},
             "spec": {"crd": {"spec": {"names": {"kind": "Probe"},
                                       "validation": {"openAPIV3Schema": holding({"p": schema})}}},
                      "targets": [{"target": "admission.k8s.gatekeeper.sh",
                                   "rego": 'package p\nviolation[{"msg": "m"}] { false }'}]}},
            {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "Probe", "metadata": {"name": "c"},
             "spec": {"parameters": parameters}},
            {"apiVersion": "v1", "kind": "Pod"}]
        return portcullis("test", stdin=json.dumps(documents)).returncode == 0

    return run


def test_the_same_schemas_are_refused(cluster, loads):
    replies = [(schema, cluster.request("POST", CRDS + "?dryRun=All", crd({"p": schema}))) for schema in SCHEMAS]
    assert {reply.ok for _, reply in replies} == {True, False}
    assert [f"{schema}: {reply.ok or reply.message}" for schema, reply in replies
            if reply.ok != loads(schema, {})] == []


def test_the_same_parameters_are_refused(cluster, loads):
    def create(parameters):
        return cluster.request("POST", "/apis/schemas.example.com/v1/probes?dryRun=All&fieldValidation=Strict",
                               {"apiVersion": "schemas.example.com/v1", "kind": "Probe", "metadata": {"name": "c"},
                                "spec": {"parameters": parameters}})

    cluster.must("POST", CRDS, crd({f"p{index}": schema for index, (schema, _) in enumerate(VALUES)}))
    try:
        wait_until(lambda: create({}).ok, "the CRD to be served")
        replies = [(schema, value, create({f"p{index}": value}))
                   for index, (schema, values) in enumerate(VALUES) for value in values]
    finally:
        cluster.must("DELETE", CRDS + "/probes.schemas.example.com")
    assert {reply.ok for _, _, reply in replies} == {True, False}
    assert [f"{schema} {value!r}: {reply.ok or reply.message}" for schema, value, reply in replies
            if reply.ok != loads(schema, {"p": value})] == []
