"""MLIR as a hosted family, and what its targets share."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import random
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...targets.adapter import Description, PassSpec, Untranslatable, UsageError
from ...worker.tensors import DTYPE_NAMES
from ..hosted import Made
from ..hosted_family import HostedFamily
from ..own.adapter import Comparing, Failure, OwnAdapter
from ..own.outline import outline
from ..own.values import Sighting
from . import EXTENSION, comparison
from .attributes import DTYPES
from .drawing.defined import register_definitions
from .drawing.draft import FAILURES
from .drawing.edits import Editor, dialect_of, keep, mutate, shrinking_steps
from .drawing.programs import Aim, draw_program
from .lit import lit_test
from .meaning.defined import DEFINED
from .program import NOTES, Program, program_from, steps_of
from .syntax import MOST_BYTES, Unreadable
from .tool import Tool
from .witnesses import second_opinion

# Of a package, and the program in it.
SHIPPED = {"torch_mlir": "torch-mlir-opt", "iree.compiler": "iree-opt"}
BYTECODE = b"ML\xefR"


def shipped_tool(package: str) -> Tool:
    """The native program, since the command that pip puts on the path is a slow wrapper."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(name=package)
    return Tool(str(Path(next(iter(spec.submodule_search_locations or ()))) / "_mlir_libs" / SHIPPED[package]))


def system_tool() -> Tool | None:
    """The one that --opt names, else mlir-opt, else the newest mlir-opt-N."""
    names = ["mlir-opt", *(f"mlir-opt-{release}" for release in range(60, 19, -1))]
    path = os.environ.get("IRVET_OPT") or next(filter(None, map(shutil.which, names)), None)
    return Tool(path) if path else None


def installed_tools() -> Iterator[Tool]:
    yield from filter(None, [system_tool()])
    for package in SHIPPED:
        with contextlib.suppress(ModuleNotFoundError):
            yield shipped_tool(package)


def gist_of(message: str) -> str:
    """The operation that a verifier names, and the first words of what it says."""
    named = re.match(r"'([\w.]+)' op", message)
    words = re.findall(r"\b[a-z]{2,}\b", re.sub(r"'[^']*'|tensor<[^>]*>", "", message))
    return " ".join([*(named.groups() if named else ()), *words[bool(named) :][:5]])


def params_of(program: Program) -> list[str]:
    """In irvet's IR, so that a user can give inputs. None if it cannot say one of them."""
    params = program.entries[0].block().params if program.is_given and len(program.entries) == 1 else []
    if any(param.type.element not in DTYPES or param.type.element == "bf16" for param in params):
        return []
    shapes = [",".join("?" if size is None else str(size) for size in param.type.shape or ()) for param in params]
    dtypes = [DTYPE_NAMES[DTYPES[param.type.element]] for param in params]
    return [f"%arg{place}: {dtype}[{shape}]" for place, (dtype, shape) in enumerate(zip(dtypes, shapes))]


def outline_of(program: Program) -> str:
    return outline(steps_of(program), program.body, params_of(program)).decode()


def cannot_say(_: Any) -> Any:
    raise Untranslatable("irvet's IR and MLIR are not translated into each other")


class MlirAdapter(OwnAdapter):
    def __init__(self, module_name: str, version: str, specs: list[PassSpec], pipeline: list[str]) -> None:
        for spec in specs:
            spec.own_share = 1
        description = Description(version, specs, pipeline, False, in_python=False, has_own_programs=True, slowness=3)
        family = HostedFamily(
            name="mlir",
            extension=EXTENSION,
            operators=[],
            lower=cannot_say,
            lift=cannot_say,
            run=lambda program, inputs: [each.elements for each in comparison.run(program, program.entries[0], inputs)],
            save=lambda program: self.show(program).encode(),
            load=self.load,
            check=lambda program: program.fault,
            show=self.show,
            same=lambda first, second: first.dataflow == second.dataflow,
            lift_signature=outline_of,
        )
        super().__init__(module_name, description, family, str)
        self.name = "irvet's evaluator of MLIR"

    def read_ops_files(self) -> None:
        """Once the adapter can read MLIR."""
        for path in map(Path, filter(None, os.environ.get("IRVET_OPS_FILES", "").split("\n"))):
            try:
                DEFINED.add(self.in_generic_form(path.read_text("utf-8-sig")))
            except (ValueError, Unreadable, Untranslatable) as error:
                raise UsageError(f"{path.name} cannot define operations: {error}") from error
        register_definitions()

    def readers(self) -> Iterator[Tool]:
        return installed_tools()

    def aim_of(self, name: str) -> Aim:
        raise NotImplementedError

    def transformed(self, name: str, program: Program) -> Program:
        raise NotImplementedError

    def run_pass(self, name: str, before: Made) -> Made:
        result = self.transformed(name, before.program)
        result.sizes, result.is_given, result.is_shrunk = (
            before.program.sizes,
            before.program.is_given,
            before.program.is_shrunk,
        )
        return Made(self.hosted, result)

    def in_generic_form(self, text: str) -> str:
        """Raises ValueError with what the first tool says, if none reads it."""
        complaints = []
        for tool in self.readers():
            if (outcome := tool.read(text)).kind == "done":
                return outcome.text
            complaints.append(f"{tool.name} says: {outcome.message}")
        raise ValueError(
            complaints[0] if complaints else "no *-opt program is installed to read it; give one with --opt"
        )

    def load(self, file: bytes) -> Program:
        if file.startswith(NOTES.encode()):
            return program_from(file.decode())
        if len(file) > MOST_BYTES or file.startswith(BYTECODE):
            raise ValueError(
                "it is bytecode, and not text"
                if file.startswith(BYTECODE)
                else f"it is larger than {MOST_BYTES >> 20} MB"
            )
        program = Program(self.in_generic_form(file.decode("utf-8-sig")), is_given=True)
        if not program.functions:
            raise ValueError("it has no function")
        return program

    def show(self, program: Program) -> str:
        outcomes = (tool.read(program.body, generic=False) for tool in self.readers() if not program.fault)
        text = next((outcome.text for outcome in outcomes if outcome.kind == "done"), program.body).strip()
        lines = text.splitlines()
        return "".join(line[2:] + "\n" for line in lines[1:-1]) if lines[0] == "module {" else text + "\n"

    def gist_of(self, message: str) -> str:
        return gist_of(message)

    def draw(self, name: str | None, parent: Program | None, rng: random.Random, ops: int) -> Program:
        if name is None and parent is not None:
            return mutate(parent, Aim([dialect_of(parent.entries[0])]), rng)
        aim = self.aim_of(str(name))
        with contextlib.suppress(Untranslatable):
            if parent is not None:
                return mutate(parent, aim, rng)
        return draw_program(aim, rng, ops)

    def seeds_in(self, file: bytes) -> Iterable[Program]:
        """Each function of a lit test that irvet can run. Such files hold invalid ones too, on purpose."""
        for chunk in re.split(r"^// -----\s*$", file[:MOST_BYTES].decode("utf-8-sig", "replace"), flags=re.MULTILINE):
            with contextlib.suppress(*FAILURES):
                whole = Program(self.in_generic_form(chunk))
                for function in whole.functions:
                    with contextlib.suppress(*FAILURES):
                        editor = Editor(whole, function, random.Random(0))
                        results = editor.replay(keep, keeps_types=True)
                        yield editor.draft.finished(results)

    def smaller(self, program: Program, structure_only: bool) -> Sequence[Callable[[], Any]]:
        return shrinking_steps(program, structure_only)

    def written(self, program: Program) -> tuple[bytes, bytes]:
        return program.text.encode(), outline_of(program).encode()

    def compare(self, original: Program, given: Program, after: Program, comparing: Comparing) -> list[Sighting]:
        return comparison.compare(given, after, comparing, None if self.rehearses else second_opinion)

    def impact(self, failure: Failure) -> tuple[bool, list[str]]:
        steps = steps_of(self.made(failure.recipe).program)
        needs = [each for each in ("an empty tensor", "a dynamic dim") if any(each in marks for _, marks in steps)]
        needs += ["a special value"] * bool(re.search(r"^input .*\b(nan|inf)\b", failure.detail, re.MULTILINE))
        return "." not in failure.passes[-1], needs

    def command_for(self, name: str) -> tuple[str, str] | None:
        """The program and the pipeline with which a lit test runs a pass."""
        return None

    def files(self, failure: Failure) -> dict[str, str]:
        original = self.made(failure.recipe).program
        # An operation's own syntax may not say all that the generic form does.
        try:
            is_faithful = Program(self.in_generic_form(before := self.show(original))).dataflow == original.dataflow
        except ValueError:
            is_faithful = False
        before = before if is_faithful else original.body
        after = None if failure.property in ("no-crash", "terminates") else self.pair_of(failure)[2]
        files = {"before": before, **({"after": self.show(after)} if after else {})}
        if len(failure.passes) == 1 and (command := self.command_for(failure.passes[0])):
            heading = f"{self.description.version}, {failure.passes[0]} breaks {failure.property}\n{failure.detail}"
            files["repro"] = lit_test(*command, heading, before, None if failure.property == "well-formed" else after)
        return {name + EXTENSION: text for name, text in files.items()}
