"""Tells irvet when a pass is importing a module, so that the time does not count against it."""

from __future__ import annotations

import ctypes
import importlib
from typing import Any

PR_SET_NAME = 15
PR_GET_NAME = 16
# passes/foreign/time_watch.cpp reads it from /proc.
IMPORTING = b"irvet-import"


def announce_imports() -> None:
    """From now on, the process has another name while it loads a module."""
    prctl = ctypes.CDLL(None).prctl
    # Both the statement and `import_module` call this, and only for a module that is not loaded yet.
    bootstrap: Any = importlib.import_module("importlib._bootstrap")
    find_and_load = bootstrap._find_and_load_unlocked

    def announced(*arguments: Any) -> Any:
        name = ctypes.create_string_buffer(16)
        prctl(PR_GET_NAME, name)
        prctl(PR_SET_NAME, IMPORTING)
        try:
            return find_and_load(*arguments)
        finally:
            prctl(PR_SET_NAME, name)

    bootstrap._find_and_load_unlocked = announced
