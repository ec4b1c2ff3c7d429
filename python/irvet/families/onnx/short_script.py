"""A `repro.py` to paste into an issue: the model as text, the call of the target, and one check.

Text cannot say all that a model's bytes can, so each form of the script is tried before it is given.
"""

from __future__ import annotations

import itertools
import os
import re
import signal
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
import onnx.parser
import onnx.printer

if TYPE_CHECKING:
    from .adapter import OnnxAdapter

LONGEST_MODEL = 3000
MOST_INPUT_ELEMENTS = 100
SECONDS_FOR_A_TRIAL = 10
WIDTH = 116

EXIT_2_ON_ERRORS = "sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(2))"
# The parser puts elements into typed fields, where exporters write bytes.
AS_RAW_DATA = """\
for tensor in before.graph.initializer:
    tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))"""
RUN = """\
def run(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)"""
GUARDED = """\
try:
{}
except Exception as error:
    sys.exit(f"the bug is there: {{error}}")"""
IN_A_CHILD = """\
child = multiprocessing.get_context("fork").Process(target=optimize, args=[before])
child.start()
child.join()
sys.exit(f"the bug is there: it ended with {child.exitcode}" if child.exitcode else 0)"""
COMPARED = "for was, now in zip(expected, run(optimize(before))):\n    "


def tensors(beside: dict[str, bytes], kind: str) -> dict[str, Any]:
    found = [onnx.load_tensor_from_string(data) for name, data in beside.items() if f"/{kind}_" in name]
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in found}


def array_source(array: Any) -> str:
    elements = np.array2string(array, separator=", ", floatmode="unique", threshold=MOST_INPUT_ELEMENTS)
    elements = re.sub(r"\b(inf|nan)\b", r"np.\1", " ".join(elements.split())).replace("[ ", "[").replace(" ,", ",")
    return f'np.array({elements}, "{array.dtype}")' if array.size else f'np.zeros({array.shape}, "{array.dtype}")'


def checks(broken: str, beside: dict[str, bytes]) -> list[tuple[bool, str]]:
    """The statements that may show it, each with whether they run the models."""
    if broken == "no-crash":
        return [(False, guarded("optimize(before)")), (False, IN_A_CHILD)]
    same_types = COMPARED + 'assert (now.dtype, now.shape) == (was.dtype, was.shape), f"{was!r} became {now!r}"'
    if broken in ("well-formed", "well-typed"):
        checked = guarded("onnx.checker.check_model(optimize(before), full_check=True)")
        return [(False, checked), (True, guarded(same_types))]
    if broken in ("runs", "same-shapes", "same-dtypes"):
        return [(True, guarded(same_types))]
    if broken not in ("same-values", "same-specials"):
        return []
    # The runtime's own run of the original may be as far from the exact result as a correct pass's.
    allowed = 2 * max((each.max(initial=0) for each in tensors(beside, "tolerance").values()), default=np.inf)
    close = f"np.testing.assert_allclose(now, was, rtol=0, atol={allowed:.2g})"
    return [(True, guarded(COMPARED + close))] if np.isfinite(allowed) else []


def guarded(statements: str) -> str:
    return GUARDED.format(textwrap.indent(statements, "    "))


def assembled(parts: list[str]) -> str:
    """With the imports of all parts first."""
    lines = "\n".join(parts).splitlines()
    used = {"os", "sys", "onnx.parser"} | set(re.findall(r"\b(multiprocessing|onnxruntime)\.", "\n".join(lines)))
    plain = used | {line[len("import ") :] for line in lines if line.startswith("import ")}
    plain |= {"numpy as np"} if any("np." in line for line in lines) else set()
    others = [line for line in lines if line.startswith("from ")]
    body = [line for line in lines if line and not line.startswith(("import ", "from "))]
    return "\n".join([f"import {', '.join(sorted(plain - {'onnx'}))}", *others, EXIT_2_ON_ERRORS, "", *body, ""])


def scripts(adapter: OnnxAdapter, request: dict[str, Any], beside: dict[str, bytes]) -> Iterator[str]:
    model = onnx.load_from_string(beside["before.onnx"])
    model.ClearField("producer_name")
    text = re.sub(r"(?<=[<,])\n\s*(?=ir_version|opset_import)|\n(?=>)| +$", "", onnx.printer.to_text(model), flags=re.M)
    text = text.replace(",opset_import", ", opset_import")
    inputs = tensors(beside, "input")
    # Anything that could end the string keeps the model in its own file.
    if len(text) > LONGEST_MODEL or not text.isascii() or re.search(r'"""|\\|^(import|from) ', text, re.M):
        return
    given = ", ".join(f"{name!a}: {array_source(array)}" for name, array in inputs.items())
    running = [f"inputs = {{{given}}}", RUN, "expected = run(before)"]
    can_run = sum(array.size for array in inputs.values()) <= MOST_INPUT_ELEMENTS
    forms = [[], [AS_RAW_DATA]] if any(tensor.raw_data for tensor in model.graph.initializer) else [[]]
    for (runs, check), example, form in itertools.product(
        checks(request["property"], beside), adapter.examples(request["passes"]), forms
    ):
        if can_run or not runs:
            parse = f'before = onnx.parser.parse_model("""\n{text}""")'
            yield assembled([parse, *form, example, *(running if runs else []), check])


def exit_code(script: str, names: dict[str, Any]) -> int:
    try:
        exec(script, names)
    except SystemExit as end:
        return int(bool(end.code))
    return 0


def shows_it(script: str, after: bytes | None) -> bool:
    """It must fail, and with the result that irvet saw, and must pass with a target that does nothing."""
    names: dict[str, Any] = {"__file__": os.path.abspath("repro.py"), "__name__": "repro"}
    if exit_code(script, names) != 1:
        return False
    if after is not None:
        results = names["optimize"](names["before"]), onnx.load_from_string(after)
        ours, theirs = (sorted(node.op_type for node in result.graph.node) for result in results)
        if ours != theirs:
            return False
    return exit_code(script.replace("def optimize(model):", "def optimize(model):\n    return model"), names) == 0


def in_a_child(script: str, after: bytes | None) -> bool:
    """A crash or a hang is a no."""
    if (pid := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(SECONDS_FOR_A_TRIAL)
            for output in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), output)
            os._exit(42 if shows_it(script, after) else 1)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 42


def short_script(adapter: OnnxAdapter, request: dict[str, Any], beside: dict[str, bytes]) -> str | None:
    if "before.onnx" not in beside or request["megabytes"] or request["numerics"] == "exact":
        return None
    after = beside.get("after.onnx") if request["property"] != "no-crash" else None
    return next((script for script in scripts(adapter, request, beside) if in_a_child(script, after)), None)


def word_list(name: str, words: list[str]) -> str:
    """An assignment of many names, in few lines."""
    return f'{name} = """' + "\n".join(textwrap.wrap(" ".join(words), WIDTH)) + '""".split()'
