"""What an adapter tells irvet. Adapters translate and declare; they never judge."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

from ..repro.excerpt import Excerpt, excerpt


class UsageError(Exception):
    """The user's file or name is at fault. The message is one line."""


class NotAModel(Exception):
    """A pass returned something else."""


@dataclass
class PassSpec:
    name: str
    summary: str = ""
    numerics: str = "rounding"
    waives: list[str] = field(default_factory=list)
    # False for a pass that leaves ONNX on purpose, which is then tested only when it is named.
    in_group: bool = True


@dataclass
class Description:
    version: str
    passes: list[PassSpec]
    default_pipeline: list[str]
    # Whether `transform` runs any set of passes, even none, as one unit, and ["default"] as the target's users do.
    runs_sets: bool = True
    # The contract of a run with no pass, which every other run includes.
    control: PassSpec = field(default_factory=lambda: PassSpec(""))
    # Whether results may have operators that the target adds to ONNX's own domain.
    extends_onnx: bool = False
    # Whether the passes are Python, so that their results may depend on the interpreter's hash seed.
    in_python: bool = True
    # Operators, each with a dtype, that the target cannot run.
    missing_kernels: list[tuple[str, str]] = field(default_factory=list)


class Adapter:
    """An adapter whose module has a function `transform(data, passes)`, from a serialized model to another."""

    def __init__(self, module_name: str, description: Description) -> None:
        self.module = sys.modules[module_name]
        self.description = description

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        result: bytes = self.module.transform(data, passes)
        return result

    def transform_source(self) -> Excerpt:
        """Defines the same `transform` without irvet."""
        return excerpt(self.module.__name__, "transform")

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        """Why the target need not take the model on which it raised, if so. The exception is then nobody's bug."""
        import onnx

        try:
            onnx.checker.check_model(data)
        except onnx.checker.ValidationError as fault:
            return f"onnx {onnx.__version__} rejects the input: {str(fault).splitlines()[0]}"
        return None
