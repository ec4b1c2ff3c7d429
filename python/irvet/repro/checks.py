"""What the checks of every family share. A check says what is wrong, or gives None once the bug is fixed."""

from __future__ import annotations

import os
import resource
import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent


def crashes(optimize: Callable[[Any], Any], before: Any, seconds: int) -> str | None:
    returned = 42
    if (pid := os.fork()) == 0:
        signal.alarm(seconds)
        try:
            optimize(before)
            os._exit(returned)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code == -signal.SIGALRM:
        return f"it did not end in {seconds} seconds"
    if code < 0:
        return f"it was killed by {signal.Signals(-code).name}"
    return None if code == returned else "it gave no result"


def eats_memory(optimize: Callable[[Any], Any], before: Any, megabytes: int) -> str | None:
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    limit = data_pages * resource.getpagesize() + megabytes * 10**6
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    return crashes(optimize, before, seconds=300) and f"it did not return a model within {megabytes} MB"


def stored_arrays(kind: str) -> list[Any]:
    data = np.load(HERE / "data.npz")
    return [data[name] for name in data if name.startswith(kind)]


def first_difference(expected: list[Any], actual: list[Any], tolerances: list[Any]) -> str | None:
    if [np.shape(output) for output in expected] != [np.shape(output) for output in actual]:
        return "the outputs have other shapes"
    for index, (was, now) in enumerate(zip(expected, actual)):
        was, now = np.asarray(was, np.longdouble), np.asarray(now, np.longdouble)
        allowed = tolerances[index] if tolerances else 1e-3 * np.abs(was[np.isfinite(was)]).max(initial=0)
        with np.errstate(invalid="ignore"):
            agrees = (was == now) | (np.abs(was - now) <= allowed) | np.isinf(allowed) | np.isnan(was)
        if not agrees.all():
            at = tuple(np.argwhere(~agrees)[0].tolist())
            shown = np.asarray(actual[index])[at]
            return f"output {index} at {list(at)} was {np.asarray(expected[index])[at]!s}, and is now {shown!s}"
    return None
