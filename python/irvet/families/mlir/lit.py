"""A finding as a lit test, which fails while the bug is there."""

from __future__ import annotations

import re
import shlex

from ...repro.checkout import without_folders
from .program import Program
from .tool import GENERIC, NO_HEX

MOST_CHECKS = 40


def as_comment(text: str) -> str:
    """Nothing in it can end the comment, or be a directive of lit's or FileCheck's."""
    lines = (line.encode("unicode_escape").decode() for line in without_folders(text).splitlines())
    return "".join("// " + re.sub(r"([A-Z}])([:.])", r"\1 \2", line) + "\n" for line in lines)


def lit_test(tool: str, pipeline: str, heading: str, program: str, wrong: Program | None) -> str:
    """`wrong` is a result that is valid. Lit cannot run it, so the test is that the pass no longer gives it."""
    command = f"{shlex.quote(tool)} %s --pass-pipeline={shlex.quote(pipeline)}"
    if wrong is None:
        return f"// RUN: {command}\n//\n{as_comment(heading)}\n{program}"
    calls = re.findall(r'^ *(?:%.* = )?("[\w.]+"\(.*?)(?: \(\{)?$', wrong.body, re.MULTILINE)[1 : 1 + MOST_CHECKS]
    checks = "".join(f"// CHECK{{LITERAL}}: {call}\n" for call in calls)
    # The test must print as the result was printed, and bindings write a large constant in hex.
    flags = [flag for flag in GENERIC if flag != NO_HEX or 'dense<"0x' not in wrong.body]
    run = f"// RUN: {command} {' '.join(flags)} -o %t\n// RUN: not FileCheck %s < %t\n"
    return f"{run}//\n{as_comment(heading)}\n{program}\n// The wrong result, which must not come:\n{checks}"
