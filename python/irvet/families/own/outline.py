"""How an own program stands in irvet's IR."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Sequence

# An operator, and what is unusual about its use.
Step = tuple[str, Iterable[str]]


def outline(steps: Sequence[Step], content: str, params: Sequence[str] = ()) -> bytes:
    """Two outlines are alike only if their contents are. Each of `params` is as `%x: f32[2]`."""
    calls = [f"name={json.dumps(name)}, node={json.dumps(','.join(sorted(set(marks))))}" for name, marks in steps]
    calls = calls or ['name="return"']
    calls[-1] += f", seed={zlib.crc32(content.encode())}"
    lines = [
        f'%step{at}: bool[] = opaque {f"%step{at - 1}, " if at else ""}domain="irvet.own", {call}'
        for at, call in enumerate(calls)
    ]
    return "\n".join([f"func @main({', '.join(params)}) {{", *lines, f"return %step{len(calls) - 1}", "}"]).encode()
