"""A libFuzzer target, through Atheris, for the reader of MLIR.

Given a folder that does not exist, it first writes generated programs there.
"""

import contextlib
import random
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["irvet"]):
    from irvet.families.mlir.comparison import numbers_in
    from irvet.families.mlir.drawing.programs import DIALECTS, Aim, draw_program
    from irvet.families.mlir.program import Program, steps_of
    from irvet.targets.adapter import Untranslatable


def read(data: bytes) -> None:
    with contextlib.suppress(Untranslatable):
        program = Program(data.decode(errors="replace"))
        steps_of(program)
        numbers_in(program)
        assert program.dataflow == Program(program.body).dataflow
        assert program.content == Program(program.body).content


def main() -> None:
    corpus = Path(sys.argv[-1])
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for seed in range(300):
            (corpus / f"{seed}.mlir").write_text(draw_program(Aim(list(DIALECTS)), random.Random(seed), 0).body)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
