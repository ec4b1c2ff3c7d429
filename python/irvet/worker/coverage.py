"""Which branches of its own code a pass takes. driver/campaign/coverage.cpp is the other side."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
import zlib
from array import array
from collections.abc import Callable
from pathlib import PurePath
from types import CodeType, FrameType
from typing import Any

SITE_FOLDERS = ("site-packages", "dist-packages")
# Their branches tell of the model, and not of what the pass makes of it.
LIBRARIES = {"google", "ml_dtypes", "mpmath", "numpy", "onnx", "onnx_ir", "sympy", "torch", "tvm", "tvm_ffi"}
OWN_FOLDER = os.path.dirname(os.path.dirname(sys._getframe().f_code.co_filename)) + "/"
STANDARD_FOLDER = sysconfig.get_path("stdlib")


@functools.cache
def package_of(file: str) -> str | None:
    """Empty for a file of the user's own, and None for one that is not watched."""
    parts = PurePath(file).parts
    package = next((parts[at + 1] for at, part in enumerate(parts[:-1]) if part in SITE_FOLDERS), "")
    is_other = file.startswith(("<", OWN_FOLDER)) or (not package and file.startswith(STANDARD_FOLDER))
    return None if is_other or package in LIBRARIES else package


class Watcher:
    def __init__(self) -> None:
        self.steps: dict[CodeType, set[int]] = {}
        self.numbers: set[float] = set()

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        package = package_of(code.co_filename)
        if package is None:
            return None
        if code not in self.steps:
            named: list[Any] = [*code.co_consts, *map(frame.f_globals.get, code.co_names)]
            self.numbers |= {each for each in named if type(each) in (int, float) and 1e-30 < abs(each) < 1e30}
        # One line often holds several conditions. A whole package would take too long to watch so closely.
        frame.f_trace_opcodes = not package
        steps, last = self.steps.setdefault(code, set()), 0

        def on_step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last
            if frame.f_lasti != last + 2:
                steps.add(last << 16 ^ frame.f_lasti)
            last = frame.f_lasti
            return on_step

        return on_step

    def branches(self) -> bytes:
        """The same on any machine, and in any order of calls."""
        found = array("Q")
        for code, steps in self.steps.items():
            place = zlib.crc32(
                os.fsencode(f"{os.path.basename(code.co_filename)}:{code.co_firstlineno}:{code.co_name}")
            )
            found.extend(place << 32 | step & 0xFFFFFFFF for step in steps)
        return array("Q", sorted(found)).tobytes()


def watched(call: Callable[[], object]) -> Watcher:
    watcher, earlier = Watcher(), sys.gettrace()
    sys.settrace(watcher.on_call)
    try:
        call()
    except (Exception, SystemExit):
        # Only the calls that are judged count against a pass.
        pass
    finally:
        sys.settrace(earlier)
    return watcher
