"""Frames: the number of parts and the size of each, as 64-bit integers, then the parts."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import BinaryIO

WORD = struct.Struct("=Q")


def read_frame(stream: BinaryIO) -> list[bytes] | None:
    """None once the other end has closed."""
    head = stream.read(WORD.size)
    if not head:
        return None
    (count,) = WORD.unpack(head)
    return [stream.read(size) for (size,) in WORD.iter_unpack(stream.read(count * WORD.size))]


def write_frame(stream: BinaryIO, parts: Sequence[bytes]) -> None:
    stream.write(struct.pack(f"={len(parts) + 1}Q", len(parts), *map(len, parts)))
    stream.writelines(parts)
    stream.flush()
