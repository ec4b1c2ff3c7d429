"""Prints those of a target's passes that change one of the first programs that are drawn for them."""

import contextlib
import random
import sys

from irvet.worker.service import open_adapter

adapter = open_adapter(sys.argv[1])
adapter.rehearses = True


def fires(name, seed):
    with contextlib.suppress(Exception):
        file, _ = adapter.offered(None, [adapter.draw(name, None, random.Random(seed), 0)])[1]
        return bool(adapter.apply(b"saved\0" + file + b"\0", [name], False)[1])
    return False


print(*(name for name in sys.argv[2:] if any(fires(name, seed) for seed in range(300))))
