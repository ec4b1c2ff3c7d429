"""Large parts of requests and replies go by path. passes/foreign/request.cpp is the other side."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from ..targets.adapter import Adapter, Header, Reply, UsageError

LEAST_BY_PATH = 4 << 20


def parts_of(header: Header, sent: list[bytes], adapter: Adapter) -> list[bytes]:
    """A pass gets copies, and so cannot harm the user's files."""
    parts: list[Path | bytes] = list(sent)
    for position, path in header.get("paths", []):
        parts[position] = Path(os.fsdecode(bytes(path)))
    files = {name: parts.pop() for name in reversed(header.get("files", []))}
    try:
        contents = [part if isinstance(part, bytes) else part.read_bytes() for part in parts]
        if files:
            contents[0] = adapter.as_one_file(contents[0], files)
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error
    return contents


class LargeParts:
    """Holds those of the last reply as files with no name, of which a kill leaves nothing behind."""

    def __init__(self) -> None:
        self.held = ExitStack()

    def by_path(self, header: Header, parts: list[bytes]) -> Reply:
        self.held.close()
        descriptors = []
        for position, part in enumerate(parts):
            if len(part) >= LEAST_BY_PATH:
                file = self.held.enter_context(os.fdopen(os.memfd_create("irvet"), "wb"))
                file.write(part)
                file.flush()
                descriptors.append([position, os.getpid(), file.fileno()])
        if not descriptors:
            return header, parts
        return {**header, "descriptors": descriptors}, [b"" if len(part) >= LEAST_BY_PATH else part for part in parts]
