"""Assembles a `repro.py`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from .checkout import without_folders
from .excerpt import Excerpt, excerpt

if TYPE_CHECKING:
    from ..targets.adapter import Adapter

EXITS = "# Exits 1 while the bug is there, 0 once it is fixed, and 2 if this script cannot tell."
PREAMBLE = f"""\
{EXITS}
from __future__ import annotations

import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(2))"""

OPTIMIZE = """\
def optimize(program):
    return transform(program, {passes!a})"""

MAIN = """\
before = load_before()
# A bug that reads stray memory may not show each time.
problem = next(filter(None, ({check} for _ in range({tries}))), None)
print(problem or "the bug is not there")
sys.exit(1 if problem else 0)"""

VALUE_PROPERTIES = ("same-values", "same-specials")
TRIES = 5
SLOW_CHECKS = ("deterministic", "terminates")
PASS_CHECKS = {"deterministic": "varies", "idempotent": "changes_again"}


def check_call(adapter: Adapter, request: dict[str, Any]) -> str | None:
    """None for a condition that only irvet can check."""
    broken = request["property"]
    if request["megabytes"]:
        return f"eats_memory(optimize, before, megabytes={math.ceil(request['megabytes'])})"
    if broken in ("no-crash", "terminates"):
        return f"crashes(optimize, before, seconds={math.ceil(request['timeout'])})"
    if broken in PASS_CHECKS:
        return f"{PASS_CHECKS[broken]}(optimize, before)"
    if broken in VALUE_PROPERTIES:
        return f"{'changes_bits' if request['numerics'] == 'exact' else 'changes_values'}(before, optimize(before))"
    return adapter.check_call(broken)


def as_comment(text: str) -> str:
    """Escaped, so that nothing in the text can end the comment."""
    return "\n".join("# " + line.encode("unicode_escape").decode() for line in without_folders(text).splitlines())


def repro_script(adapter: Adapter, request: dict[str, Any], beside: dict[str, bytes]) -> str:
    """Empty if no script can show the failure without irvet. `beside` has the finding's files, if they are small."""
    heading = as_comment(f"{adapter.description.version} breaks {request['property']}:\n{request['detail']}")
    if beside and (body := adapter.short_script(request, beside)):
        return f"#!/usr/bin/env python3\n{EXITS}\n{heading.splitlines()[0][:-1]}\n{body}"
    if request["passes"] == ["kernels"] and adapter.reference():
        call, whole = "kernels_fail(before)", Excerpt([], [])
    elif (check := check_call(adapter, request)) and (transform := adapter.transform_source()):
        call, whole = check, transform + Excerpt([], [OPTIMIZE.format(passes=request["passes"])])
    else:
        return ""
    whole += excerpt(adapter.checks, "load_before", call.partition("(")[0])
    # Python reads a declaration of the encoding from a comment in the first two lines, so those are ours.
    preamble = f"#!/usr/bin/env python3\n#\n{heading}\n#\n{PREAMBLE}"
    statements = set(whole.imports) - {"import os", "import sys"}
    imports = "\n".join(sorted(statements, key=lambda statement: (statement.startswith("from"), statement)))
    main = MAIN.format(check=call, tries=1 if request["property"] in SLOW_CHECKS else TRIES)
    return "\n\n\n".join([f"{preamble}\n\n{imports}", *whole.definitions, main]) + "\n"
