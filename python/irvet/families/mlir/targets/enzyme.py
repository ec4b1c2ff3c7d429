"""Enzyme-JAX's optimizer of StableHLO, through its bindings."""

from __future__ import annotations

import importlib.metadata
import os
import re
import tempfile

from enzyme_ad.jax import enzyme_call
from jax._src.interpreters.mlir import make_ir_context
from jaxlib.mlir import ir

from ....targets.adapter import PassSpec, Untranslatable
from ..adapter import MlirAdapter
from ..drawing.programs import Aim
from ..program import Program
from ..tool import first_error

SUMMARY = "Enzyme-JAX's optimizer of StableHLO"
PACKAGES = "enzyme-ad==0.0.16 jax==0.10.2 jaxlib==0.10.2"


def run_pipeline(text: str, pipeline: str) -> tuple[str, str]:
    """The result, or else what was printed, which is where the verifier's words go."""
    with tempfile.TemporaryFile() as printed:
        standard_error = os.dup(2)
        os.dup2(printed.fileno(), 2)
        try:
            return enzyme_call.run_pass_pipeline([], text, pipeline)[1], ""
        except Exception as error:
            printed.seek(0)
            return "", f"{printed.read().decode(errors='replace')}\n{error}"
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


class Enzyme(MlirAdapter):
    def __init__(self) -> None:
        version = f"Enzyme-JAX {importlib.metadata.version('enzyme-ad')}"
        super().__init__(
            __name__, version, [PassSpec("enzyme-hlo-opt", "Its rewrites of StableHLO")], ["enzyme-hlo-opt"]
        )
        self.context = make_ir_context()
        self.context.allow_unregistered_dialects = True
        self.context.enable_multithreading(False)
        self.read_ops_files()

    def command_for(self, name: str) -> tuple[str, str]:
        """The wheel lacks this program, which a build of Enzyme-JAX has."""
        return "enzymexlamlir-opt", f"builtin.module({name})"

    def written_anew(self, text: str, generic: bool) -> str:
        try:
            module = ir.Module.parse(text, self.context)
        except ir.MLIRError as error:
            raise ValueError(first_error(str(error))) from None
        return str(module.operation.get_asm(print_generic_op_form=generic, use_local_scope=True))

    def in_generic_form(self, text: str) -> str:
        return self.written_anew(text, True)

    def show(self, program: Program) -> str:
        text = program.body if program.fault else self.written_anew(program.body, False)
        return re.sub(r" ?\{enzymexla[^}]*\}", "", text).strip() + "\n"

    def aim_of(self, name: str) -> Aim:
        return Aim(["stablehlo"])

    def transformed(self, name: str, program: Program) -> Program:
        try:
            self.written_anew(program.body, True)
            result, printed = run_pipeline(program.body, name)
            if result:
                return Program(self.written_anew(result, True))
        except ValueError as error:
            raise Untranslatable(f"JAX's StableHLO cannot read one of the two: {error}") from error
        if "Pipeline failed" not in printed or "error: " not in printed:
            raise Untranslatable(f"Enzyme refuses it: {first_error(printed)}")
        return Program("// The pipeline gave no module.\n", fault=first_error(printed.replace("Pipeline failed", "")))


def open_target(name: str) -> Enzyme:
    return Enzyme()
