"""Compares irvet's evaluator of MLIR with each dialect's own, on generated programs with fixed shapes.

It needs the torch-mlir wheel, `tosa-tools` and Debian's `mlir-22-tools`, and `python` on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import functools
import random
import sys
from collections import Counter

from irvet.families.mlir.comparison import fitting_sizes, inputs_at, listed, run
from irvet.families.mlir.drawing.programs import Aim, draw_program
from irvet.families.mlir.meaning.machine import Invalid, Machine
from irvet.families.mlir.program import Program, function_of
from irvet.families.mlir.syntax import printed
from irvet.families.mlir.witnesses import WITNESSES, bindings, second_opinion
from irvet.families.own.values import Result, Shaken, compare_values

# Starting a witness costs more than running one program, so several are joined into one function.
JOINED = {"stablehlo": 1, "tosa": 8, "linalg": 8}


class Sample:
    def __init__(self, dialect: str, seed: int) -> None:
        self.seed = seed
        self.program = draw_program(Aim([dialect]), random.Random(seed), 0)
        self.main = self.program.entries[0]
        self.inputs = inputs_at(self.main, fitting_sizes(self.program, self.main)[0], seed)

    @functools.cached_property
    def ours(self) -> list[Result]:
        return run(self.program, self.main, self.inputs)

    def shake(self, number: int) -> Shaken:
        machine = Machine(self.program.functions, number)
        try:
            return Shaken(run(self.program, self.main, self.inputs, machine), machine.is_open)
        except Invalid:
            return Shaken(None, True)

    def verdict_on(self, theirs: list[Result]) -> str:
        seen = compare_values(self.ours, theirs, self.shake, "rounding", ())
        if seen.differs:
            print(f"// seed {self.seed}\n{self.program.body}\n{seen.detail}{listed('input {}', self.inputs)}\n")
        return "disagree" if seen.convicts() else "in doubt" if seen.differs else "agree"


def verdicts(samples: list[Sample]) -> list[str]:
    blocks = [sample.main.block() for sample in samples]
    joined = function_of(
        [param for block in blocks for param in block.params],
        [op for block in blocks for op in block.ops[:-1]],
        [value for block in blocks for value in block.ops[-1].operands],
    )
    inputs, likes = [each for one in samples for each in one.inputs], [each for one in samples for each in one.ours]
    if opinion := second_opinion(Program(printed([joined]), parsed=[joined]), inputs, likes):
        theirs = iter(opinion[1])
        return [sample.verdict_on([next(theirs) for _ in sample.ours]) for sample in samples]
    half = len(samples) // 2
    return verdicts(samples[:half]) + verdicts(samples[half:]) if half else ["the witness cannot run it"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialect", choices=WITNESSES)
    parser.add_argument("--programs", type=int, default=20_000)
    options = parser.parse_args()
    # A witness ends its process on what it lacks, and the next should not have to import them again.
    bindings()
    counts: Counter[str] = Counter()
    waiting: list[Sample] = []
    for seed in range(1, 1 + options.programs):
        sample = Sample(options.dialect, seed)
        if "?" in sample.program.body or "bf16" in sample.program.body:
            counts["dynamic or bf16"] += 1
        elif sample.shake(0).is_open:
            counts["left open"] += 1
        else:
            waiting.append(sample)
        if waiting and (len(waiting) == JOINED[options.dialect] or seed == options.programs):
            counts.update(verdicts(waiting))
            waiting = []
    print(dict(counts))
    return int(counts["disagree"] > 0)


if __name__ == "__main__":
    sys.exit(main())
