"""What each mutator makes of an object, and which mutators are refused: see docs/reference/mutation.md."""
import json

import pytest

from support.documents import admission_review, config, stream, thing
from support.mutators import applying_to, asking, assign, assign_image, default, label, label_chain, modify_set, mutator

IMAGE = "spec.containers[name: *].image"
DIGEST = "@sha256:" + "a" * 64


def boxes(*containers):
    return {"containers": list(containers)}


def pod(spec, **metadata):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop", **metadata},
            "spec": spec}


@pytest.fixture
def mutate(portcullis):
    def run(*documents):
        done = portcullis("mutate", "--as-written", "-o", "json", stdin=stream(*documents))
        assert done.returncode == 0, done.stderr
        return json.JSONDecoder().raw_decode(done.stdout)[0]

    return run


# The mutators, the spec before, and the spec after.
EFFECTS = {
    "missing fields are created": ([assign("a", "spec.a.b", 1)], {}, {"a": {"b": 1}}),
    "a value is replaced, not merged": ([assign("a", "spec.a", {"x": 1})], {"a": {"y": 2}}, {"a": {"x": 1}}),
    "false and empty values are values": (
        [assign("a", "spec.a", False), assign("b", "spec.b", ""), assign("c", "spec.c", [])], {},
        {"a": False, "b": "", "c": []}),
    "a large integer stays exact": ([assign("a", "spec.a", 2**63 - 1)], {"b": 2**53 + 1},
                                    {"a": 2**63 - 1, "b": 2**53 + 1}),
    "quoted names": ([assign("a", r"""spec."a.b/c".'d\'e' . "0" """, 1)], {}, {"a.b/c": {"d'e": {"0": 1}}}),
    "a star takes items without the key": ([assign("a", "spec.l[k: *].v", 1)], {"l": [{"k": "a"}, {}]},
                                           {"l": [{"k": "a", "v": 1}, {"v": 1}]}),
    "a star creates nothing": ([assign("a", "spec.m.l[k: *].v", 1)], {}, {}),
    "a key takes each item that has it": ([assign("a", "spec.l[k: a].v", 1)],
                                          {"l": [{"k": "a"}, {"k": "b"}, {"k": "a"}]},
                                          {"l": [{"k": "a", "v": 1}, {"k": "b"}, {"k": "a", "v": 1}]}),
    "a missing item is appended": ([assign("a", "spec.l[k: a].v", 1)], {"l": [{"k": "b"}]},
                                   {"l": [{"k": "b"}, {"k": "a", "v": 1}]}),
    "digits select an integer": ([assign("a", "spec.l[k: 80].v", 1)], {"l": [{"k": "80"}, {"k": 80}]},
                                 {"l": [{"k": "80"}, {"k": 80, "v": 1}]}),
    "an item replaces the first of its key": (
        [assign("a", "spec.l[k: 81]", {"k": 81, "v": 1})], {"l": [{"k": 81, "w": 1}, {"k": 81}]},
        {"l": [{"k": 81, "v": 1}, {"k": 81}]}),
    "an item starts a list": ([assign("a", "spec.l[k: a]", {"k": "a"})], {}, {"l": [{"k": "a"}]}),
    "a null is absent": ([assign("a", "spec.m.x", 1), assign("b", "spec.l[k: a].v", 1), default("c", "spec.n", 1)],
                         {"m": None, "l": None, "n": None}, {"m": {"x": 1}, "l": [{"k": "a", "v": 1}], "n": 1}),
    "a null that nothing is written to stays": ([assign("a", "spec.l[k: *].v", 1)], {"l": None}, {"l": None}),
    "items do not share what they were given": (
        [default("a", "spec.l[k: *].m", {"x": 1}), assign("b", "spec.l[k: a].m.x", 2)], {"l": [{"k": "a"}, {"k": "b"}]},
        {"l": [{"k": "a", "m": {"x": 2}}, {"k": "b", "m": {"x": 1}}]}),
    "each item is tested alone": ([default("a", "spec.l[k: *].v", 1)], {"l": [{"v": 0}, {}]},
                                  {"l": [{"v": 0}, {"v": 1}]}),
    "MustExist keeps a parent from being made": ([assign("a", "spec.m.x", 1, tests={"spec.m": "MustExist"})], {}, {}),
    "MustExist keeps an item from being appended": (
        [assign("a", "spec.l[k: a].v", 1, tests={"spec.l[k: a]": "MustExist"})], {"l": []}, {"l": []}),
    "MustNotExist on an item": ([assign("a", "spec.l[k: a].v", 1, tests={"spec.l[k: a]": "MustNotExist"})],
                                {"l": [{"k": "a"}]}, {"l": [{"k": "a"}]}),
    "tests may come in any order": (
        [assign("a", "spec.m.x", 1, tests={"spec.m.x": "MustNotExist", "spec.m": "MustExist"})], {"m": {}},
        {"m": {"x": 1}}),
    "from the metadata": ([mutator("Assign", field, f"spec.{field}", {"assign": {"fromMetadata": {"field": field}}})
                           for field in ("name", "namespace")], {}, {"name": "web", "namespace": "shop"}),
    "merge appends what is missing, once": ([modify_set("a", "spec.l", ["c", "a", "c", {"d": 1}])],
                                            {"l": ["a", "b", "a"]},
                                            {"l": ["a", "b", "a", "c", {"d": 1}]}),
    "merge starts a list": ([modify_set("a", "spec.m.l", [2, 1])], {}, {"m": {"l": [2, 1]}}),
    "merge is the default": ([mutator("ModifySet", "a", "spec.l", {"values": {"fromList": [1]}})], {}, {"l": [1]}),
    "prune removes every copy": ([modify_set("a", "spec.l", ["a", {"d": 1}], "prune")], {"l": ["a", {"d": 1}, "a"]},
                                 {"l": []}),
    "prune creates nothing": ([modify_set("a", "spec.m.l", ["a"], "prune")], {}, {}),
    "a domain is added or replaced": (
        [assign_image("a", assignDomain="r.io")],
        boxes(*({"image": each} for each in ("nginx", "a/b:1", "x.io:5000/a", "localhost/a", "host:1/a"))),
        boxes(*({"image": each} for each in ("r.io/nginx", "r.io/a/b:1", "r.io/a", "r.io/a", "r.io/a")))),
    "a tag replaces the digest too": ([assign_image("a", assignTag=":2")], boxes({"image": f"x.io:1/a:1{DIGEST}"}),
                                      boxes({"image": "x.io:1/a:2"})),
    "a path and a digest": ([assign_image("a", assignPath="b/c", assignTag=DIGEST)], boxes({"image": "x.io/a:1"}),
                            boxes({"image": f"x.io/b/c{DIGEST}"})),
    "no image gets no tag": ([assign_image("a", assignTag=":2")], boxes({}), boxes({})),
    "the later name wins": ([assign("b", "spec.a", 2), assign("a", "spec.a", 1)], {}, {"a": 2}),
    "Assign runs before ModifySet": ([modify_set("a", "spec.l", [2]), assign("z", "spec.l", [1])], {}, {"l": [1, 2]}),
    "a later pass sees an appended item": (
        [assign("a", "spec.l[k: *].w", 2), assign("b", "spec.l[k: a].v", 1)], {}, {"l": [{"k": "a", "v": 1, "w": 2}]}),
    "an added label selects for another": (
        [label("tier"), assign("a", "spec.a", 1, match={"labelSelector": {"matchLabels": {"tier": "yes"}}})], {},
        {"a": 1}),
    "another type, version or operation": (
        [assign("a", "spec.a", 1, applyTo=applying_to("apps/v1", "Pod")),
         assign("b", "spec.b", 1, applyTo=applying_to("v2", "Pod")),
         assign("c", "spec.c", 1, applyTo=applying_to("v1", "Pod", operations=["UPDATE"]))], {}, {}),
    "a match that misses": (
        [assign("a", "spec.a", 1, match={"namespaces": ["bank"]}), assign("b", "spec.b", 1, match={"name": "db*"}),
         assign("c", "spec.c", 1, match={"source": "Generated"}), assign("d", "spec.d", 1, match={"scope": "Cluster"}),
         assign("e", "spec.e", 1, match={"namespaces": ["sh*"], "source": "Original"})], {}, {"e": 1}),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_the_effect_on_an_object_which_a_second_run_leaves_alone(mutate, name):
    """On a kind that lint knows nothing of."""
    def as_widget(document):
        return json.loads(json.dumps(document).replace('"Pod"', '"Widget"').replace('[""]', '["example.com"]').replace(
            '"apiVersion": "v1"', '"apiVersion": "example.com/v1"'))

    mutators, before, after = as_widget(EFFECTS[name])
    once = mutate(*mutators, as_widget(pod(before)))
    assert once["spec"] == after
    assert mutate(*mutators, once) == once


def test_metadata_is_only_added(mutate):
    note = mutator("AssignMetadata", "note", 'metadata.annotations."example.com/from"',
                   {"assign": {"fromMetadata": {"field": "namespace"}}})
    got = mutate(label("kept"), label("added"), note, pod({}, labels={"kept": ""}, annotations=None))["metadata"]
    assert (got["labels"], got["annotations"]) == ({"kept": "", "added": "yes"}, {"example.com/from": "shop"})


@pytest.mark.parametrize("kind, version", [(kind, version) for kind in ("Assign", "AssignMetadata", "ModifySet")
                                           for version in ("v1", "v1beta1", "v1alpha1")])
def test_each_version_runs(mutate, kind, version):
    document = {"Assign": assign("a", "spec.hostname", "a"), "AssignMetadata": label("a"),
                "ModifySet": modify_set("a", "spec.tolerations", [{"key": "a"}])}[kind]
    assert mutate({**document, "apiVersion": f"mutations.gatekeeper.sh/{version}"}, pod({})) != pod({})


def test_a_namespace_is_selected_by_its_labels_or_excluded_by_the_config(portcullis):
    by_label = label("gold", match={"namespaceSelector": {"matchLabels": {"tier": "gold"}}, "scope": "Namespaced"})
    excluding = config("gatekeeper-system", match=[{"processes": ["mutation-webhook"], "excludedNamespaces": ["ba*"]}])
    namespaces = [thing("v1", "Namespace", name, None, {"tier": tier})
                  for name, tier in (("shop", "gold"), ("lab", "tin"), ("bank", "gold"))]
    pods = [pod({}, namespace=name) for name in ("shop", "lab", "bank")]
    done = portcullis("mutate", "--diff", stdin=stream(by_label, excluding, *pods, *namespaces))
    assert [line.split()[-1] for line in done.stdout.splitlines() if "Pod" in line] == ["shop/web"]
    done = portcullis("mutate", stdin=stream(by_label, *pods))
    assert (done.returncode, done.stdout) == (2, "") and 'needs the Namespace "shop"' in done.stderr


def test_an_update_keeps_what_cannot_change(mutate):
    old = pod(boxes({"name": "a", "image": "a"}))
    mutators = [assign("env", "spec.containers[name: *].env[name: A].value", "1"), assign_image("tag", assignTag=":2"),
                label("seen")]
    got = mutate(*mutators, admission_review(old, operation="UPDATE", oldObject=old))
    assert got == pod(boxes({"name": "a", "image": "a:2"}), labels={"seen": "yes"})


def with_parameters(document, **parameters):
    return {**document, "spec": {**document["spec"], "parameters": parameters}}


def located(location):
    return assign("a", location, "a")


REFUSALS = [
    (located(""), "spec.location"), (located("spec."), "at its end: expected a field's name"),
    (located("spec.a[0]"), "not by position"), (located("spec.a[k: v][k: v].b"), "at character 13"),
    (located("spec.*"), "at character 6"), (located('spec."a'), "not closed"),
    (located("spec.a[k v].b"), "expected ':'"),
    (located("spec.a[k: 99999999999999999999].b"), "too large"), (located("spec.a/b"), "goes in quotes"),
    (located("a" + ".a" * 100), "more than 100 steps"),
    (located("metadata.labels.a"), "can't change metadata"), (located("kind"), "can't change what an object is"),
    (located("spec.l[k: a].k"), "changing the item key"), (located("spec.l[k: *]"), "globbed list"),
    (assign("a", "spec.l[k: a]", {"k": "b"}), 'has "k": "a"'), (located("spec.l[k: a]"), "ends in an item"),
    (assign("a", "spec.a", None), "must set one of"),
    (with_parameters(located("spec.a"), assign={"value": 1, "fromMetadata": {"field": "name"}}), "only one"),
    (with_parameters(located("spec.a"), assign={"fromMetadata": {"field": "uid"}}), "namespace"),
    (with_parameters(located("spec.a"), assign={"value": 1}, pathTest=[]), "pathTests"),
    (assign("a", "spec.a", 1, tests={"spec.b": "MustExist"}), "not a prefix"),
    (assign("a", "spec.l[k: *].v", 1, tests={"spec.l[k: a]": "MustExist"}), "not a prefix"),
    (assign("a", "spec.a", 1, tests={"spec.a": "Exists"}), "MustExist"),
    (assign("a", "spec.a", 1, tests={"spec.a": "MustExist", "spec .a": "MustNotExist"}), "conflicting path test"),
    (assign("a", "spec.a.b", 1, tests={"spec.a.b": "MustExist", "spec.a": "MustNotExist"}), "would never write"),
    (assign("a", "spec.l[k: *].v", 1, tests={"spec.l": "MustNotExist"}), "would never write"),
    (assign("a", "spec.a", 1, applyTo=[]), "applyTo"),
    (assign("a", "spec.a", 1, applyTo=[{"groups": [""], "kinds": ["Pod"]}]), "versions"),
    (assign("a", "spec.a", 1, applyTo=applying_to("v1", "*")), "no wildcard"),
    (assign("a", "spec.a", 1, applyTo=applying_to("v1", "Pod", operations=["DELETE"])), "CREATE"),
    (assign("a", "spec.a", 1,
            applyTo=[dict.fromkeys(("groups", "versions", "kinds"), list("abcdefghijklmnopqrstuvw"))]),
     "more than 10000 combinations"),
    (assign("a", "spec.a", 1, match={"namespace": ["a"]}), "namespaces"),
    (assign("a", "spec.a", 1, match={"scope": "namespaced"}), "Namespaced"),
    (assign("a", "spec.a", 1, annotations={"portcullis/failure-policy": "fail"}), "Fail"),
    (assign("a" * 64, "spec.a", 1), "63"),
    (label("a", "not a label"), "not a valid label value"), (label("a", 1), "string"),
    (label("a", applyTo=applying_to("v1", "Pod")), "applyTo"),
    (mutator("AssignMetadata", "a", "metadata.labels.example.com", {"assign": {"value": "a"}}), "dots in quotes"),
    (mutator("AssignMetadata", "a", "metadata.labels.'a b'", {"assign": {"value": "a"}}), "not a valid key"),
    (mutator("AssignMetadata", "a", "metadata.labels.a", {"assign": {"externalData": {"provider": "p"}}}), "Username"),
    (asking("a", "p", failurePolicy="UseDefault"), "default"),
    (modify_set("a", "spec.l[k: a]", [1]), "a list's name"), (modify_set("a", "spec.l", []), "fromList"),
    (modify_set("a", "spec.l", [1], "add"), "merge"),
    (assign_image("a"), "must set assignDomain"), (assign_image("a", assignDomain="reg:5000"), "a dot in it"),
    (assign_image("a", assignTag="latest"), "starts with ':'"), (assign_image("a", assignPath="Upper"), "lower case"),
    (assign_image("a", assignPath="r.io/a"), "starts like a domain"),
    (assign_image("a", "spec.containers[name: a]", assignTag=":1"), "holds an image"),
]


@pytest.mark.parametrize("document, words", REFUSALS)
def test_an_invalid_mutator_is_refused_with_its_place(portcullis, write, document, words):
    done = portcullis("mutate", write("all.yaml", stream(pod({}), document)))
    assert (done.returncode, done.stdout) == (2, "")
    assert "all.yaml:4:" in done.stderr and words in done.stderr, done.stderr


@pytest.mark.parametrize("other, conflicts", [
    (assign("b", "spec.containers.image", "a"), True), (assign("b", "spec.containers[image: a].name", "a"), True),
    (modify_set("b", "spec.containers", [{"name": "a"}]), True), (assign("b", IMAGE + ".x", "a"), True),
    (assign("b", "spec.containers.image", "a", match={"namespaces": ["elsewhere"]}), True),
    (assign("b", "spec.containers.image", "a", applyTo=applying_to("example.com/v1", "Widget")), False),
    (assign("b", "spec.containers", [{"name": "a", "image": "a"}]), False), (assign("b", IMAGE, "a"), False)])
def test_mutators_that_take_a_field_for_different_things_conflict(portcullis, other, conflicts):
    done = portcullis("mutate", stdin=stream(assign_image("a", assignTag=":1"), other, pod({})))
    assert done.returncode == 2 * conflicts, done.stderr
    assert done.stderr.count("conflicting schemas: [") == 2 * conflicts
    assert not conflicts or "AssignImage.mutations.gatekeeper.sh /a" in done.stderr


def test_an_object_of_another_shape_is_an_error(portcullis, write):
    path = write("all.yaml", stream(assign("a", "spec.securityContext.runAsUser", 1), pod({"securityContext": "no"})))
    done = portcullis("mutate", "--as-written", path)
    assert (done.returncode, done.stdout) == (2, "")
    assert ("all.yaml:4: the mutator Assign/a could not be applied: it needs a map at spec.securityContext, and the "
            "object has a string there") in done.stderr


@pytest.mark.parametrize("count, code", [(99, 0), (100, 2)])
def test_the_passes_are_bounded(portcullis, count, code):
    done = portcullis("mutate", stdin=stream(*label_chain(count), pod({}, labels={f"l{count:03}": "yes"})))
    assert (done.returncode, "l000" in done.stdout) == (code, not code)
    assert ("AssignMetadata/l000 could not be applied: mutation not converging" in done.stderr) == bool(code)
