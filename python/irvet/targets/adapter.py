"""What an adapter tells irvet. Adapters translate and declare; they never judge."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..repro.excerpt import Excerpt, excerpt

Header = dict[str, Any]
Reply = tuple[Header, list[bytes]]

OLDEST_PROBED_OPSET = 13


class UsageError(Exception):
    """The user's file or name is at fault. The message is one line."""


class Failed(Exception):
    """A pass failed in a way that its adapter can name, which then serves as the site."""

    def __init__(self, message: str, site: str) -> None:
        super().__init__(message)
        self.site = site


class Untranslatable(Exception):
    """One side says something that the other cannot. It is irvet's gap, and never a pass's bug."""


class OwnFault(Exception):
    """irvet's own code failed while it served a pass."""


class Runtime(Protocol):
    name: str

    def run(self, model: bytes, inputs: list[Header], data: list[bytes]) -> Reply: ...

    def load_error(self, model: bytes) -> str | None: ...


@dataclass
class PassSpec:
    name: str
    summary: str = ""
    numerics: str = "rounding"
    waives: list[str] = field(default_factory=list)
    # False for a pass that leaves ONNX on purpose, which is then tested only when it is named.
    in_group: bool = True
    # Conditions by name: the adapter's own, or irvet's.
    needs: list[str] = field(default_factory=list)
    ensures: list[str] = field(default_factory=list)
    preserves: list[str] = field(default_factory=list)
    idempotent: bool = False
    # Its work is on names, order or spelling, so any change at all counts as firing.
    changes_form: bool = False
    # Passes to run before it, which meet its needs or give it something to do.
    requires: list[str] = field(default_factory=list)
    # The time of a case with it, beside one with a plain pass.
    cost: float = 1
    # Operators that its code names.
    mentions: list[str] = field(default_factory=list)


@dataclass
class Description:
    version: str
    passes: list[PassSpec]
    default_pipeline: list[str]
    # Whether `transform` runs any set of passes, even none, as one unit, and ["default"] as the target's users do.
    runs_sets: bool = True
    # The contract of a run with no pass, which every other run includes.
    control: PassSpec = field(default_factory=lambda: PassSpec(""))
    # What the usual call needs, and changes on purpose, beyond the passes of its pipeline.
    default: PassSpec = field(default_factory=lambda: PassSpec(""))
    # Whether results may have operators that the target adds to ONNX's own domain.
    extends_onnx: bool = False
    # Whether the passes are Python, so that their results may depend on the interpreter's hash seed.
    in_python: bool = True
    # Operators, each with a dtype, that the target cannot run.
    missing_kernels: list[tuple[str, str]] = field(default_factory=list)
    # Whether a run with no pass rewrites some programs, which must then not count as each pass's doing.
    control_rewrites: bool = False
    # The only operators that such a run may remove from live, straight-line code, if that is known.
    control_removes: list[str] | None = None
    # Those that `Adapter.unmet` checks, each with its summary.
    conditions: dict[str, str] = field(default_factory=dict)
    format: str = "onnx"
    # For another format: the tensor operators that it has, and each choice of spelling with its values and weights.
    operators: list[str] = field(default_factory=list)
    spellings: list[tuple[str, list[str], list[float]]] = field(default_factory=list)


def form_passes(names: str) -> list[PassSpec]:
    return [PassSpec(name, changes_form=True) for name in names.split()]


class Adapter:
    """An adapter whose module has a function `transform(data, passes)`, from a serialized model to another."""

    def __init__(self, module_name: str, description: Description) -> None:
        self.module = sys.modules[module_name]
        self.description = description

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        result: bytes = self.module.transform(data, passes)
        return result

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        """With no part if nothing changed. `again` says that the answer must not come from a cache."""
        result = self.transform(data, passes)
        return {}, [] if result == data else [result]

    def newest_opset(self) -> int:
        """The last one in which the target loads and saves a plain model, or 0 if that cannot be asked."""
        if self.description.format != "onnx" or not self.description.runs_sets:
            return 0
        import onnx.parser

        for opset in range(onnx.defs.onnx_opset_version(), OLDEST_PROBED_OPSET - 1, -1):
            version = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
            text = f'<ir_version: {version}, opset_import: ["": {opset}]> g (float x) => (float y) {{y = Relu(x)}}'
            with contextlib.suppress(Exception):
                self.transform(onnx.parser.parse_model(text).SerializeToString(), [])
                return opset
        return 0

    def unmet(self, data: bytes) -> list[str]:
        return []

    def lift(self, data: bytes) -> list[bytes]:
        """For another format than ONNX: the program in irvet's text, or nothing, and then its signature alone."""
        raise NotImplementedError

    def show(self, data: bytes) -> list[bytes]:
        """For another format than ONNX: the program as the target prints it, and as it saves it."""
        raise NotImplementedError

    def runtime(self) -> Runtime | None:
        if importlib.util.find_spec("onnxruntime") is None:
            return None
        from ..worker.runtime import PlainOnnxRuntime

        return PlainOnnxRuntime()

    def crash_site(self, error: BaseException) -> str:
        """What tells two crashes at one place apart."""
        return ""

    def transform_source(self) -> Excerpt | None:
        """Defines the same `transform` without irvet, if that can be done."""
        return excerpt(self.module.__name__, "transform")

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        """Why the target need not take the model on which it raised, if so. The exception is then nobody's bug."""
        import onnx

        try:
            onnx.checker.check_model(data)
        except onnx.checker.ValidationError as fault:
            return f"onnx {onnx.__version__} rejects the input: {str(fault).splitlines()[0]}"
        return None
