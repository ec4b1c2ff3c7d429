"""Runs clang-tidy on the given sources, many to a translation unit.

Nearly all of clang-tidy's time goes to the standard headers, so sharing them makes it about ten times faster.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

LARGEST_BATCH = 30
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DECLARED_NAME = re.compile(r"^(?![\s/#}]|template).*?(\w+)(?:\(|\[|;| ?\{| =| :)", re.MULTILINE)


@dataclass
class Batch:
    sources: list[Path] = field(default_factory=list)
    private_names: set[str] = field(default_factory=set)


def batches_of(sources: list[Path]) -> list[Batch]:
    """Sources share a batch if they have the same compiler flags and no private name in common."""
    by_group: dict[str, list[Batch]] = {}
    for source in sorted(sources):
        text = source.read_text()
        names = {name for body in ANONYMOUS_NAMESPACE.findall(text) for name in DECLARED_NAME.findall(body)}
        names -= {"TEST", "TEST_F", "TEST_P", "RC_GTEST_PROP"}
        # A macro would reach into the other files, and a test that includes ONNX has flags of its own.
        stands_alone = (
            "int main(" in text
            or "#define" in text
            or (source.parts[0] == "tests" and "onnx_pb.h" in text)
            or source.name == "version.cpp"
            or source.parts[0] == "fuzz"
        )
        batches = by_group.setdefault(str(source) if stands_alone else source.parts[0], [])
        batch = next((b for b in batches if len(b.sources) < LARGEST_BATCH and not b.private_names & names), None)
        if batch is None:
            batch = Batch()
            batches.append(batch)
        batch.sources.append(source)
        batch.private_names |= names
    return [batch for batches in by_group.values() for batch in batches]


def complaints(sources: list[Path]) -> str:
    command = ["clang-tidy-19", "-p", "build/lint", "--quiet", "--extra-arg=-fno-caret-diagnostics", str(sources[0])]
    command += [f"--extra-arg=-include{source.resolve()}" for source in sources[1:]]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if "clang-diagnostic-error" in run.stdout and len(sources) > 1:
        # One file's private name may clash with a header that only another includes.
        print(f"tidy: splitting a batch: {run.stdout.splitlines()[0]}", file=sys.stderr)
        middle = len(sources) // 2
        return complaints(sources[:middle]) + complaints(sources[middle:])
    return run.stdout + run.stderr if run.returncode != 0 else ""


def main() -> int:
    batches = sorted(
        (batch.sources for batch in batches_of([Path(arg) for arg in sys.argv[1:]])), key=len, reverse=True
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        text = "".join(pool.map(complaints, batches))
    print(text, end="")
    return 1 if text else 0


if __name__ == "__main__":
    sys.exit(main())
