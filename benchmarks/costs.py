"""Runs a program, and says what it cost."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Run:
    code: int
    output: str
    # Of the CPU, with those of its children.
    seconds: float
    # The peak of its largest process, mapped files included.
    gigabytes: float


def measured(*command: str | Path) -> Run:
    # GNU time forks from a small process. A child of this one would count our memory in its peak.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["time", "--quiet", "--format", "%U %S %M", "--output", usage.name, *command]
        run = subprocess.run(timed, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, check=False)
        user, system, kibibytes = map(float, usage.read().split())
    return Run(run.returncode, run.stdout, user + system, kibibytes * 1024 / 1e9)
