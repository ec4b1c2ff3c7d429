"""Large parts of requests and replies go by path. passes/foreign/request.cpp is the other side."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path

from ..targets.adapter import Adapter, Header, Reply, UsageError

LEAST_BY_PATH = 4 << 20


def identity_of(part: Path | bytes) -> object:
    if isinstance(part, bytes):
        return part
    status = part.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class Files:
    """A pass gets copies, and so cannot harm the user's files."""

    def __init__(self) -> None:
        # A search runs one large model on many inputs, and reading it takes longer than a run.
        self.last: tuple[object, bytes] = (None, b"")

    def program(self, main: Path | bytes, files: dict[str, Path | bytes], adapter: Adapter) -> bytes:
        if isinstance(main, bytes) and not files:
            return main
        key = [identity_of(main), {name: identity_of(file) for name, file in files.items()}]
        if self.last[0] != key:
            self.last = (None, b"")
            data = main if isinstance(main, bytes) else main.read_bytes()
            self.last = (key, adapter.as_one_file(data, files) if files else data)
        return self.last[1]

    def parts_of(self, header: Header, sent: list[bytes], adapter: Adapter) -> list[bytes]:
        parts: list[Path | bytes] = list(sent)
        for position, path in header.get("paths", []):
            parts[position] = Path(os.fsdecode(bytes(path)))
        files = {name: parts.pop() for name in reversed(header.get("files", []))}
        try:
            first = [self.program(main, files, adapter) for main in parts[:1]]
            return first + [part if isinstance(part, bytes) else part.read_bytes() for part in parts[1:]]
        except OSError as error:
            raise UsageError(f"cannot read {error.filename}: {error.strerror}") from error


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
