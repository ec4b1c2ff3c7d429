"""`irvet.test`, `irvet.check` and `irvet.shrink`. Their options are the flags of the commands of those names."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from .families import families

if TYPE_CHECKING:
    import onnx

# An `onnx.ModelProto`, an `onnx_ir.Model`, TVM's `IRModule`, or the path of a MODEL.
Model = Union[str, "os.PathLike[str]", Any]

DEFAULT_CASES = 2000


class Error(Exception):
    """Bad usage or input, a target that is not installed, or a failure of irvet itself."""


@dataclass(frozen=True)
class Finding:
    id: str
    passes: list[str]
    property: str
    ops: int
    count: int
    path: Path
    report: str = field(repr=False)


@dataclass(frozen=True)
class Result:
    """True if everything held, and some pass changed a program."""

    held: bool
    seed: int
    cases: int
    verdicts: dict[str, int]
    findings: list[Finding]
    report: str = field(repr=False)
    # All that `irvet test --json` gives.
    json: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        return self.held

    def __str__(self) -> str:
        return self.report


@dataclass(frozen=True)
class Comparison:
    """True if the verdict is `proved` or `tested`."""

    verdict: str
    property: str | None
    report: str

    def __bool__(self) -> bool:
        return self.verdict in ("proved", "tested")

    def __str__(self) -> str:
        return self.report


def flags_for(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, given in options.items():
        values = given if isinstance(given, (list, tuple, set)) else [given]
        flag = "--" + name.replace("_", "-")
        flags += [
            flag if value is True else f"{flag}={value}" for value in values if value is not None and value is not False
        ]
    return flags


def run(words: list[str], options: Mapping[str, Any], servers: Mapping[str, int]) -> tuple[int, str, dict[str, Any]]:
    # Not at the top, so that `irvet.contract` costs a user's pass nothing to import.
    from . import _core

    verb, *positional = words
    arguments = [os.fsencode(word) for word in [verb, *flags_for(options), "--", *positional]]
    result = _core.run(arguments, sys.executable, servers)
    if result.is_error:
        raise Error(result.text)
    return result.exit_code, result.text, json.loads(result.json)


def path_of(model: Model, stem: Path) -> str:
    """Saves a model that is in memory."""
    if isinstance(model, (str, os.PathLike)):
        return os.fspath(model)
    for family in families():
        if (file := family.file_of(model)) is not None:
            stem.with_suffix(family.EXTENSION).write_bytes(file)
            return str(stem.with_suffix(family.EXTENSION))
    raise Error(f"expected a model or its path, but got {type(model).__name__}")


def test(
    passes: Any,
    models: Iterable[Model] = (),
    *,
    cases: int | None = None,
    time: float | None = None,
    seed: int | None = None,
    **options: Any,
) -> Result:
    """Tests a pass, a list of passes or a PASSES of the command line, on these models or else on generated ones.

    A pass is a function from `onnx.ModelProto` to `onnx.ModelProto`, a pass of onnx_ir, a rewrite rule of ONNX Script,
    a TVM or FX pass, or a function on MLIR's text. With no limit and no model it runs 2,000 cases.
    """
    from .in_memory import served

    with tempfile.TemporaryDirectory() as scratch, served(passes) as (name, servers):
        paths = [path_of(model, Path(scratch, f"model{index}")) for index, model in enumerate(models)]
        if cases is None and time is None and not paths:
            cases = DEFAULT_CASES
        code, report, summary = run(
            ["test", name, *paths], {"cases": cases, "time": time, "seed": seed, **options}, servers
        )
    findings = []
    for found in summary["findings"]:
        folder = Path(found["path"])
        text = (folder / "report.txt").read_text(errors="replace")
        findings.append(
            Finding(found["id"], found["passes"], found["property"], found["ops"], found["count"], folder, text)
        )
    return Result(code == 0, summary["seed"], summary["cases"], summary["verdicts"], findings, report, summary)


# Pytest would collect it from a test file that imports it.
test.__test__ = False  # type: ignore[attr-defined]


def check(before: Model, after: Model, *, numerics: str = "rounding", **options: Any) -> Comparison:
    """Judges whether one model is a correct transformation of another."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [path_of(before, Path(scratch, "before")), path_of(after, Path(scratch, "after"))]
        _, report, summary = run(["check", *paths], {"numerics": numerics, **options}, {})
    return Comparison(summary["verdict"], summary.get("property"), report)


def shrink(
    model: Model, passes: Any = None, *, predicate: Callable[[onnx.ModelProto], object] | None = None, **options: Any
) -> onnx.ModelProto:
    """The smallest part of the model on which the passes still fail, or of which the predicate is still true."""
    import onnx

    from .in_memory import served

    def interesting(candidate: onnx.ModelProto) -> onnx.ModelProto:
        if predicate is not None and predicate(candidate):
            raise AssertionError("the predicate is true")
        return candidate

    if (passes is None) == (predicate is None):
        raise Error("give either passes or a predicate")
    with tempfile.TemporaryDirectory() as scratch, served(interesting if passes is None else passes) as (name, servers):
        out = Path(scratch, "shrunk.onnx")
        run(["shrink", path_of(model, Path(scratch, "model"))], {"passes": name, "out": out, **options}, servers)
        return onnx.load(out)
