"""Serves passes that exist in this process, such as closures and a notebook's functions, from a fork of it."""

from __future__ import annotations

import contextlib
import inspect
import os
import socket
import sys
from collections.abc import Iterator
from typing import Any

from .targets.user_file import UserPasses
from .worker.imports import announce_imports
from .worker.server import serve
from .worker.service import Service


def name_in_a_file(value: Any) -> str | None:
    """`FILE.py:NAME`, if some module has the value, so that a finding can be replayed."""
    own_module = sys.modules.get(getattr(value, "__module__", ""))
    spaces = [vars(own_module)] if own_module and inspect.isfunction(value) else []
    for space in spaces + [frame.frame.f_globals for frame in inspect.stack(0)]:
        file = str(space.get("__file__"))
        name = next((name for name, other in space.items() if other is value), None)
        if name is not None and file.endswith(".py") and "," not in file:
            return f"{os.path.relpath(file)}:{name}"
    return None


@contextlib.contextmanager
def served(passes: Any) -> Iterator[tuple[str, dict[str, int]]]:
    """Gives PASSES for the command line, and the socket of the server that has them."""
    if isinstance(passes, str):
        yield passes, {}
        return
    found = name_in_a_file(passes)
    own_name = str(getattr(passes, "__name__", ""))
    target = found or f"in-memory.py:{own_name if own_name.isidentifier() else 'passes'}"
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    sys.stdout.flush()
    sys.stderr.flush()
    if (pid := os.fork()) == 0:
        try:
            ours.close()
            # Ctrl-C must reach irvet alone, and what a pass prints must go to its report.
            os.setsid()
            sys.stdout, sys.stderr = (open(fd, "w", buffering=1, closefd=False) for fd in (1, 2))  # noqa: SIM115
            announce_imports()
            serve(
                target,
                theirs.detach(),
                lambda name: Service(name, lambda _: UserPasses(name, passes, bool(found)).adapter()),
            )
        finally:
            os._exit(1)
    theirs.close()
    with ours:
        try:
            yield target, {target: ours.fileno()}
        finally:
            ours.shutdown(socket.SHUT_WR)
            os.waitpid(pid, 0)
