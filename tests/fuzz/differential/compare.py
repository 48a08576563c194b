#!/usr/bin/env python3
"""Generate Rego programs, and compare what Portcullis and opa make of them. Each seed gives one program.

A difference is shrunk, and printed in the form of the cases under tests/cases/rego.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from engines import EngineFailure, Opa, Outcome, Portcullis
from fragments import Json, Program, with_rules_rotated
from programs import DEFINITION_LIMIT, generate


@dataclass(frozen=True)
class Verdict:
    kind: str
    is_difference: bool = False
    detail: str = ""


# These are tallied, and count neither for us nor against. docs/internals/development.md explains them.
LENIENT = "only opa refuses it"
SKIPPED_CONFLICT = "a conflict that opa reports only without its shortcuts"
LATER_CONFLICT = "a conflict that we report only when another definition comes first"
MISORDERED = "a shuffled body on which opa gives our answer only unshuffled"
UNANSWERED = "not answered by opa"

CONFLICT = {"error": "eval_conflict_error"}


def spelling(answer: Json) -> str:
    """Unlike ==, this tells true from 1."""
    return json.dumps(answer, sort_keys=True, ensure_ascii=False)


def judge_refusal(theirs: Outcome, ours: Outcome) -> Verdict:
    if not theirs.refused:
        return Verdict(f"only we refuse it, with {ours.refused[0]}", True, ours.message)
    if not ours.refused:
        return Verdict(f"{LENIENT}, with {theirs.refused[0]}", detail=theirs.message)
    return Verdict("refused by both", detail=theirs.message)


class Comparison:
    def __init__(self, portcullis: Portcullis, opa: dict[bool, Opa]) -> None:
        self.portcullis = portcullis
        self.opa = opa

    def judge_conflict(self, program: Program, document: Json, wanted: Json, got: Json) -> Verdict | None:
        """A conflict that the result does not depend on is met or not, by what an engine skips or tries first."""
        if got == CONFLICT and self.opa[program.v1].conflicts_without_shortcuts(program, document):
            return Verdict(SKIPPED_CONFLICT)
        for steps in range(1, DEFINITION_LIMIT) if wanted == CONFLICT else ():
            rotated = replace(program, modules=with_rules_rotated(program.modules, steps), inputs=[document])
            if [row["optimised"] for row in self.portcullis.run(rotated).answers] == [CONFLICT]:
                return Verdict(LATER_CONFLICT)
        return None

    def judge(self, program: Program, theirs: Outcome, ours: Outcome) -> Verdict:
        if theirs.refused or ours.refused:
            return judge_refusal(theirs, ours)
        verdict = Verdict("agreed, with an error" if any("error" in row["opa"] for row in theirs.answers) else "agreed")
        for document, row, answers in zip(program.inputs, theirs.answers, ours.answers, strict=True):
            wanted = row["opa"]
            wrong = {way: answer for way, answer in answers.items() if spelling(answer) != spelling(wanted)}
            if not wrong:
                continue
            got = next(iter(wrong.values()))
            unanimous = all(spelling(answer) == spelling(got) for answer in answers.values())
            known = self.judge_conflict(program, document, wanted, got) if unanimous else None
            if not known:
                ways = "every way" if unanimous else ", ".join(wrong)
                return Verdict(f"{got.get('error', 'an answer')} for opa's {wanted.get('error', 'answer')}: {ways}",
                               True, f"opa: {spelling(wanted)}\nours: {spelling(got)}")
            verdict = known
        return verdict

    def verdict(self, program: Program, equivalent: Program | None = None) -> Verdict:
        """With `equivalent`, opa is given that in place of the program."""
        try:
            ours = self.portcullis.run(program)
        except EngineFailure as failure:
            return Verdict("we crash", True, str(failure))
        try:
            theirs = self.opa[program.v1].run(equivalent or program)
        except EngineFailure as failure:
            return Verdict(UNANSWERED, detail=str(failure))
        return self.judge(program, theirs, ours)

    def shrink(self, program: Program, verdict: Verdict) -> tuple[Program, Verdict]:
        """After a cut it goes on from the same place, and it stops after a whole round with none."""
        position, cut_this_round = 0, False
        while True:
            for candidate in itertools.islice(program.simpler(), position, None):
                found = self.verdict(candidate)
                if found.kind == verdict.kind:
                    program, verdict, cut_this_round = candidate, found, True
                    break
                position += 1
            else:
                if not cut_this_round:
                    return program, verdict
                position, cut_this_round = 0, False


def report(seed: int, program: Program, verdict: Verdict) -> None:
    print(f"== seed {seed}: {verdict.kind}", *(f"# {line}" for line in verdict.detail.splitlines()), sep="\n")
    print(f"version: v{int(program.v1)}\nerrors: lenient\ninput: {json.dumps(program.inputs[0])}")
    if program.data:
        print(f"data: {json.dumps(program.data)}")
    print(*(line for text in program.texts() for line in text.splitlines() if line), sep="\n")
    print(f"? data.{'.'.join(program.entry)} => ?\n", flush=True)


def compare(comparison: Comparison, first_seed: int, wanted: int, difference_limit: int) -> int:
    tally: Counter[str] = Counter()
    counted = differences = 0
    seed = first_seed
    while counted < wanted and differences < difference_limit:
        program = generate(seed)
        verdict = comparison.verdict(program)
        if verdict.is_difference and comparison.verdict(program, generate(seed, in_order=True)).kind == "agreed":
            verdict = Verdict(MISORDERED)
        tally[verdict.kind] += 1
        counted += not verdict.kind.startswith((LENIENT, SKIPPED_CONFLICT, LATER_CONFLICT, MISORDERED, UNANSWERED))
        if verdict.is_difference:
            differences += 1
            report(seed, *comparison.shrink(program, verdict))
        if tally[UNANSWERED] > 10 + counted:
            sys.exit(verdict.detail)
        seed += 1
    print(f"seeds {first_seed} to {seed - 1}:", *(f"{count:7} {kind}" for kind, count in tally.most_common()), sep="\n")
    print(f"{counted - differences} passed, {differences} failed")
    return 1 if differences else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, required=True, help="the program built from driver.c")
    parser.add_argument("--opa", default="opa")
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--programs", type=int, default=20000)
    parser.add_argument("--differences", type=int, default=5, help="stop after this many")
    arguments = parser.parse_args()
    if not shutil.which(arguments.opa):
        parser.error(f"cannot find {arguments.opa}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        portcullis = Portcullis(arguments.driver)
        stack.callback(portcullis.stop)
        opa = {v1: Opa(arguments.opa, folder, v1) for v1 in (False, True)}
        for server in opa.values():
            stack.callback(server.stop)
        status = compare(Comparison(portcullis, opa), arguments.seed, arguments.programs, arguments.differences)
        if portcullis.stop():  # The sanitisers report leaks as the driver ends.
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
