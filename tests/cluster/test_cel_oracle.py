"""Generated expressions give the value, or the kind of error, that a real API server gives, at the same cost.

SEED chooses other expressions, and EXPRESSIONS how many. `make fuzz-cel-oracle` runs many.
"""
import json
import os
import random
import re
from collections import Counter
from functools import partial

from cel_generator import GUARDED, GUARDED_PATHS, OBJECT, Generator, guard
from cel_oracle import COST_LIMIT, PADDED, Answer, Oracle

COUNT = int(os.environ.get("EXPRESSIONS") or 600)
SEED = int(os.environ.get("SEED") or 1)
BATCH = 300
COSTED_SHARE = 5

# The server's code panics when it prices .distinct(), .sort(), .sortBy() or .flatten() of an error. That is no answer.
PANIC = "internal error: interface conversion"


def kind_of(answer):
    """Of a refusal, only that it is one: an expression may have several faults, and we name the first."""
    if answer.kind != "error":
        return answer.kind, answer.text if answer.kind == "value" else ""
    return answer.kind, re.match(r"[A-Za-z .()/-]*", answer.text)[0]


def our_answer(portcullis, review, expression):
    done = portcullis("eval", "--cel", "--cost", "-i", review, "--", expression)
    if done.returncode == 2:
        return Answer("refusal", done.stderr)
    value, cost = re.fullmatch(r"(.*?)\n?cost: (\d+)\n", done.stdout, re.S).groups()
    return Answer("error", done.stderr.split(": ", 1)[1][:-1], int(cost)) if done.returncode else \
        Answer("value", value, int(cost))


def test_guards_along_a_path(fresh_cluster, portcullis, write):
    """The evaluator takes short cuts through these."""
    oracle = Oracle(fresh_cluster, GUARDED)
    evaluate = partial(our_answer, portcullis, write("review.json", json.dumps(oracle.review())))
    chance = random.Random(SEED)
    expressions = [guard(chance, 2, chance.choice(GUARDED_PATHS).split(".")) for _ in range(BATCH)]
    ours = list(map(evaluate, expressions))
    theirs = oracle.answers(expressions, ours)
    assert [(each, our, their) for each, our, their in zip(expressions, ours, theirs) if our[:2] != their[:2]] == []
    assert {our[:2] for our in ours} > {("value", "true"), ("value", "false")}
    padded = [PADDED.format(expression) for expression in expressions[::COSTED_SHARE]]
    assert oracle.wrong_costs(padded, [evaluate(each).cost for each in padded]) == []


def test_corners_that_are_seldom_generated(fresh_cluster, portcullis, write):
    oracle = Oracle(fresh_cluster, OBJECT)
    evaluate = partial(our_answer, portcullis, write("review.json", json.dumps(oracle.review())))
    cheap = ['quantity("8Ei").add(1)', 'quantity("100Ti").sub(quantity("10E"))', 'quantity("7Ei").add(quantity("1Pi"))',
             'dyn("text that is no network").containsCIDR("10.0.0.0/8")', 'dyn([1, 2, 3, 4, 5, 6]).containsIP("::1")']
    expressions = [*cheap, "[[1], [2, 3]].flatten(-9223372036854775808)"]
    ours = list(map(evaluate, expressions))
    assert list(map(kind_of, ours)) == list(map(kind_of, oracle.answers(expressions, ours)))
    padded = list(map(PADDED.format, cheap))
    assert oracle.wrong_costs(padded, [evaluate(each).cost for each in padded]) == []


def test_generated_expressions(fresh_cluster, portcullis, write):
    oracle = Oracle(fresh_cluster, OBJECT)
    evaluate = partial(our_answer, portcullis, write("review.json", json.dumps(oracle.review())))
    generator = Generator(SEED)
    kinds, differences = Counter(), []
    for start in range(0, COUNT, BATCH):
        expressions = [generator.expression() for _ in range(min(BATCH, COUNT - start))]
        ours = list(map(evaluate, expressions))
        padded = []
        for expression, our, their in zip(expressions, ours, oracle.answers(expressions, ours)):
            if their.text.startswith(PANIC):
                kinds["panics"] += 1
                continue
            if our.kind != "refusal" and our.cost < COST_LIMIT:  # Nothing can be padded up to less than it costs.
                padded.append(PADDED.format(expression))
            kinds[their.kind] += 1
            kinds["errors with the same text"] += our.kind == "error" and our.text == their.text
            if kind_of(our) != kind_of(their):
                differences.append(f"{expression}\n    ours:   {our[:2]}\n    theirs: {their[:2]}")
            elif our.kind == "error" and our.text != their.text:
                print(f"worded differently: {our.text!r} {their.text!r}")
        padded = padded[::COSTED_SHARE]
        differences += oracle.wrong_costs(padded, [evaluate(each).cost for each in padded])
        kinds["costs"] += len(padded)
    print(dict(kinds))
    assert not differences, f"{len(differences)} of {COUNT} differ:\n" + "\n".join(sorted(differences, key=len)[:60])
    assert kinds["panics"] < COUNT / 100
    assert kinds["value"] > COUNT / 3 and kinds["error"] > COUNT / 8 and kinds["refusal"] > COUNT / 50
