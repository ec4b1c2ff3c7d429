"""Compares irvet's evaluator of MLIR with each dialect's own, on generated programs with fixed shapes.

It needs the torch-mlir wheel, `tosa-tools` and Debian's `mlir-22-tools`, and `python` on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter

from irvet.families.mlir.comparison import fitting_sizes, inputs_at, listed, run
from irvet.families.mlir.drawing.programs import Aim, draw_program
from irvet.families.mlir.meaning.machine import Invalid, Machine
from irvet.families.mlir.witnesses import WITNESSES, bindings, second_opinion
from irvet.families.own.values import Shaken, compare_values


def judge(dialect: str, seed: int) -> tuple[str, str]:
    program = draw_program(Aim([dialect]), random.Random(seed), 0)
    main = program.entries[0]
    if "?" in program.body or "bf16" in program.body:
        return "dynamic or bf16", ""
    arrays = inputs_at(main, fitting_sizes(program, main)[0], seed)

    def shake(number: int) -> Shaken:
        machine = Machine(program.functions, number)
        try:
            return Shaken(run(program, main, arrays, machine), machine.is_open)
        except Invalid:
            return Shaken(None, True)

    if shake(0).is_open:
        return "left open", ""
    ours = run(program, main, arrays)
    if (opinion := second_opinion(program, arrays, ours)) is None:
        return "the witness cannot run it", ""
    seen = compare_values(ours, opinion[1], shake, "rounding", ())
    if not seen.convicts():
        return "in doubt" if seen.differs else "agree", ""
    return "disagree", f"// seed {seed}\n{program.body}\n{seen.detail}{listed('input {}', arrays)}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialect", choices=WITNESSES)
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    # A witness ends its process on what it lacks, and the next should not have to import them again.
    bindings()
    counts: Counter[str] = Counter()
    for seed in range(options.first_seed, options.first_seed + options.programs):
        kind, report = judge(options.dialect, seed)
        counts[kind] += 1
        print(report, end="")
    print(dict(counts))
    return int(counts["disagree"] > 0)


if __name__ == "__main__":
    sys.exit(main())
