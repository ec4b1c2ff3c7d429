"""What the targets that work on ONNX share."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ...targets.adapter import Adapter, Header, Reply, UsageError

if TYPE_CHECKING:
    from .runtime import PlainOnnxRuntime

OLDEST_PROBED_OPSET = 13
# Most any optimizer would take something out of this.
REDUNDANT_MODEL = """
<ir_version: 8, opset_import: ["": 13]> g (float[2] x) => (float[2] y) <float two = {2}> {
  a = Neg(x)  b = Neg(x)  four = Mul(two, two)  sum = Sum(a, b, four)  same = Identity(sum)  y = Abs(same)
}"""


def with_onnx(question: Callable[[Any], Header]) -> Reply:
    """An interpreter that lacks onnx has nothing to say."""
    if importlib.util.find_spec("onnx") is None:
        return {"rejected": False}, []
    return question(importlib.import_module(".tools", __package__)), []


class OnnxAdapter(Adapter):
    """Its module has a function `transform(data, passes)`, from a serialized model to another."""

    checks = f"{__package__}.checks"
    pair_checks: ClassVar[dict[str, str]] = {
        "well-formed": "is_invalid",
        "well-typed": "is_invalid",
        "runs": "fails_to_run",
        "same-interface": "changes_interface",
        "same-dtypes": "changes_dtypes",
        "same-shapes": "changes_shapes",
    }
    # Whether results may have operators that the target adds to ONNX's own domain.
    adds_operators = False

    def family(self) -> Header:
        return {"name": "onnx"}

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        result: bytes = self.module.transform(data, passes)
        return result

    def apply(self, data: bytes, passes: list[str], again: bool) -> Reply:
        result = self.transform(data, passes)
        return {"extended": self.adds_operators}, [] if result == data else [result]

    def as_one_file(self, data: bytes, files: dict[str, Path | bytes]) -> bytes:
        from .files import with_external_data

        return with_external_data(data, files)

    def deafness(self) -> str | None:
        description = self.description
        if not description.runs_sets or (description.control_rewrites and description.control_removes is None):
            return None
        import onnx.parser

        model = onnx.parser.parse_model(REDUNDANT_MODEL)
        try:
            result = onnx.load_from_string(self.transform(model.SerializeToString(), []))
        except Exception:
            # A campaign reports that, with the program.
            return None
        was, now = (Counter(node.op_type for node in each.graph.node) for each in (model, result))
        gone = sorted(set(was - now) - set(description.control_removes or []))
        return f"with every pass switched off it still removes {' and '.join(gone)}" if gone else None

    def newest_edition(self) -> int:
        """The last one in which the target loads and saves a plain model, or 0 if that cannot be asked."""
        if not self.description.runs_sets:
            return 0
        import onnx.parser

        for opset in range(onnx.defs.onnx_opset_version(), OLDEST_PROBED_OPSET - 1, -1):
            version = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)])
            text = f'<ir_version: {version}, opset_import: ["": {opset}]> g (float x) => (float y) {{y = Relu(x)}}'
            with contextlib.suppress(Exception):
                self.transform(onnx.parser.parse_model(text).SerializeToString(), [])
                return opset
        return 0

    @functools.cached_property
    def plain_runtime(self) -> PlainOnnxRuntime | None:
        if importlib.util.find_spec("onnxruntime") is None:
            return None
        from .runtime import PlainOnnxRuntime

        return PlainOnnxRuntime()

    def runtime(self) -> PlainOnnxRuntime | None:
        return self.plain_runtime

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        import onnx

        try:
            onnx.checker.check_model(data)
        except onnx.checker.ValidationError as fault:
            return f"onnx {onnx.__version__} rejects the input: {str(fault).splitlines()[0]}"
        return None

    def check_call(self, broken: str) -> str | None:
        if self.adds_operators and self.pair_checks.get(broken) == "is_invalid":
            return "is_invalid(before, optimize(before), adds_operators=True)"
        return super().check_call(broken)

    def examples(self, passes: list[str]) -> list[str]:
        """Ways to define `optimize(model)` as a user of the target would, the plainest first, each with its imports."""
        if hasattr(self.module, "examples"):
            return list(self.module.examples(passes))
        source = self.transform_source()
        call = f"    return onnx.load_from_string(transform(model.SerializeToString(), {passes!a}))"
        return ["\n".join([*source.imports, *source.definitions, "def optimize(model):", call])] if source else []

    def short_script(self, request: Header, beside: dict[str, bytes]) -> str | None:
        if self.plain_runtime is None or importlib.util.find_spec("onnx") is None:
            return None
        from .short_script import short_script

        return short_script(self, request, beside)

    def answer_print(self, data: bytes) -> Reply:
        return with_onnx(lambda tools: tools.printed(data))

    def answer_load(self, data: bytes) -> Reply:
        runtime = self.plain_runtime
        if runtime is None or (reason := runtime.load_error(data)) is None:
            return {}, []
        return {"refusals": [{"property": "runs", "tool": runtime.name, "reason": reason}]}, []

    def answer_parse(self, text: bytes, extension: bytes) -> Reply:
        if importlib.util.find_spec("onnx") is None:
            raise UsageError("reading ONNX's text forms takes onnx; install that, or give another --python")
        from .files import parsed

        return {}, [parsed(text, extension.decode())]

    def answer_check(self, data: bytes) -> Reply:
        return with_onnx(lambda tools: tools.check(data))

    def answer_infer(self, data: bytes) -> Reply:
        return with_onnx(lambda tools: {"types": tools.types_from_scratch(data)})

    def answer_infer_strictly(self, data: bytes) -> Reply:
        return with_onnx(lambda tools: {"rejected": tools.rejects_types(data)})

    def answer_observe(self, data: bytes) -> Reply:
        return with_onnx(lambda tools: {"types": tools.observed_types(data)})
